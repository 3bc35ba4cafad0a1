"""Keeping with a run how to find each row's image again."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from labelmend.data.cifar import CifarImages
from labelmend.data.images import ArrayImages, DiskImages, FileImages, PackedImages
from labelmend.data.npz import NpzImages
from labelmend.data.parquet import ParquetImages
from labelmend.dataset import Images
from labelmend.errors import InputError, UnreadableImage, some
from labelmend.files import write_array, write_json
from labelmend.progress import log
from labelmend.run_folder import FORMAT_VERSION, RunFolder, check_format

_KINDS: dict[str, type[DiskImages]] = {
    "files": FileImages,
    "packed": PackedImages,
    "parquet": ParquetImages,
    "npz": NpzImages,
    "cifar": CifarImages,
}
_MANIFEST, _INDEX, _PIXELS, _PACK = "images.json", "index.parquet", "pixels.npy", "images.bin"


def save_images(images: Images | None, staged: RunFolder) -> None:
    """Store where the images are, or the images themselves if they exist only in memory."""
    folder = staged.images
    folder.mkdir(parents=True, exist_ok=True)
    manifest: dict[str, Any] = {"kind": None}
    if isinstance(images, ArrayImages):
        write_array(folder / _PIXELS, images.array)
        manifest = {"kind": "array", "span": images.span}
    elif isinstance(images, DiskImages) and not images.root.is_relative_to(_final(staged)):
        pq.write_table(images.index, folder / _INDEX)
        kind = next(name for name, cls in _KINDS.items() if isinstance(images, cls))
        manifest = {"kind": kind, "roots": _roots(images.root, _final(staged))}
        manifest["sizes"] = _container_sizes(images)
    elif images is not None:
        pq.write_table(_pack(images, folder / _PACK), folder / _INDEX)
        manifest = {"kind": "packed", "roots": ["."]}
    write_json(folder / _MANIFEST, {"format_version": FORMAT_VERSION, **manifest})


def open_images(folder: RunFolder) -> Images | None:
    """A run's images, also after the run was moved, with its data or without."""
    path = folder.images / _MANIFEST
    if not path.is_file():
        return None
    try:
        manifest = json.loads(path.read_bytes())
        check_format(manifest["format_version"], path)
        if manifest["kind"] is None:
            return None
        if manifest["kind"] == "array":
            pixels = np.load(folder.images / _PIXELS, mmap_mode="r")
            return ArrayImages(pixels, tuple(manifest["span"]))
        index = pq.read_table(folder.images / _INDEX)
        roots = [Path(os.path.normpath(folder.images.resolve() / r)) for r in manifest["roots"]]
        images = _KINDS[manifest["kind"]](_root_with_files(roots, index), index)
        return images if _unchanged(images, manifest.get("sizes", {})) else None
    except InputError:
        raise
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{folder.images} is damaged. Run the command again.") from error


def _final(staged: RunFolder) -> Path:
    """Where the staged images will be."""
    run = RunFolder(staged.path.parent) if staged.path.name == ".staging" else staged
    return run.images.resolve()


def _roots(root: Path, start: Path) -> list[str]:
    roots = [str(root.resolve())]
    with suppress(ValueError):  # Windows has no path from one drive to another.
        roots.append(Path(os.path.relpath(roots[0], start)).as_posix())
    return roots


def _root_with_files(roots: list[Path], index: pa.Table) -> Path:
    files = [file for file in index["file"][:20].to_pylist() if file]
    return max(roots, key=lambda root: sum(os.path.isfile(root / file) for file in files))  # noqa: PTH113


def _container_sizes(images: DiskImages) -> dict[str, int]:
    files = [] if isinstance(images, FileImages) else images.index["file"].unique().to_pylist()
    paths = {file: images.root / file for file in files}
    return {file: path.stat().st_size for file, path in paths.items() if path.is_file()}


def _unchanged(images: DiskImages, sizes: dict[str, int]) -> bool:
    """In a container that was written anew, the stored places would show other rows' images."""
    changed = [
        file for file, size in _container_sizes(images).items() if sizes.get(file, size) != size
    ]
    if changed:
        log.warning(f"{some(changed)} changed since this run, so its images are not used.")
    return not changed


def _pack(images: Images, path: Path) -> pa.Table:
    sizes = np.zeros(len(images), np.int64)
    with path.open("wb") as file:
        for row in range(len(images)):
            with suppress(UnreadableImage):
                sizes[row] = file.write(images.encoded(row)[0])
    offsets = np.cumsum(sizes) - sizes
    return pa.table({"file": pa.repeat(path.name, len(sizes)), "offset": offsets, "size": sizes})
