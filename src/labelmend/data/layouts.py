"""Recognising how a dataset is laid out on disk, and reading it that way."""

from dataclasses import replace
from pathlib import Path

from labelmend.data.cifar import find_cifar, read_cifar
from labelmend.data.columns import Columns
from labelmend.data.decode import UNSUPPORTED
from labelmend.data.folders import names_classes, read_class_folders, tables_at_top
from labelmend.data.imagefolder import metadata_files, read_image_folder
from labelmend.data.listing import Listing, list_files
from labelmend.data.npz import read_npz
from labelmend.data.parquet import embedded_columns, read_parquet_shards
from labelmend.data.source import Source
from labelmend.data.tables import TABLE_SUFFIXES, read_table
from labelmend.data.webdataset import read_webdataset
from labelmend.data.words import split_named_in
from labelmend.errors import InputError, some

_FOLDERS = ("class-folders", "split-folders", "class-split-folders")
LAYOUTS = (*_FOLDERS, "imagefolder", "table", "npz", "parquet", "webdataset", "cifar")


def read_path(path: Path, asked: Columns, layout: str | None = None) -> Source:
    if layout is not None and layout not in LAYOUTS:
        raise InputError(f"There is no layout {layout!r}. Choose one of {', '.join(LAYOUTS)}.")
    if path.is_dir():
        return _read_folder(list_files(path), asked, layout)
    if not path.is_file():
        raise InputError(f"{path} does not exist. Give a folder, a table or an .npz file.")
    layout = layout or _layout_of_file(path)
    if layout == "table":
        return read_table(path, asked)
    if layout == "npz":
        return read_npz(path, asked)
    if layout not in ("parquet", "webdataset"):
        raise InputError(f"The layout {layout} is a folder, and {path} is a file. Give the folder.")
    read = read_parquet_shards if layout == "parquet" else read_webdataset
    return replace(read(path.parent, [path.name], asked), home=path)


def container_in(listing: Listing) -> str | None:
    """The layout of a folder whose images are packed. A stray picture or two does not count."""
    if find_cifar(listing):
        return "cifar"
    if sum(map(len, listing.images.values())) > 3:
        return None
    if listing.with_suffix(".tar"):
        return "webdataset"
    return "parquet" if _parquet_shards(listing) else None


def _layout_of_file(path: Path) -> str:
    suffix = path.suffix.lower()
    if suffix == ".parquet" and embedded_columns(path):
        return "parquet"
    if suffix in (*TABLE_SUFFIXES, ".txt", ".tab"):
        return "table"
    if suffix in (".npz", ".tar"):
        return "npz" if suffix == ".npz" else "webdataset"
    if suffix in (".zip", ".gz", ".tgz", ".bz2", ".xz", ".7z", ".rar"):
        raise InputError(f"{path} is compressed. Unpack it first.")
    if suffix in UNSUPPORTED:
        raise InputError(f"{path} is in a format that cannot be read. Convert it to PNG or JPEG.")
    raise InputError(
        f"{path} is not a dataset. Give a folder, an .npz or .tar file, or a table saved as "
        f"{', '.join(TABLE_SUFFIXES)}."
    )


def _read_folder(listing: Listing, asked: Columns, layout: str | None) -> Source:
    root = listing.root
    match layout or container_in(listing) or _labelled_by(listing):
        case "cifar":
            source = read_cifar(listing, asked)
        case "parquet":
            source = read_parquet_shards(root, _some(listing, _parquet_shards(listing)), asked)
        case "webdataset":
            source = read_webdataset(root, _some(listing, listing.with_suffix(".tar")), asked)
        case "imagefolder":
            source = read_image_folder(listing, asked)
            if layout is None and source.columns.label is None and names_classes(listing):
                source = read_class_folders(listing, asked)
        case "table":
            source = read_path(_only(listing, tables_at_top(listing)), asked)
        case "npz":
            source = read_npz(_only(listing, listing.with_suffix(".npz")), asked)
        case _:
            source = read_class_folders(listing, asked, layout)
    used = [file.relative_to(root).as_posix() for file in source.files]
    ignored = source.ignored + listing.ignored(used)
    return replace(source, home=source.home or root, ignored=ignored)


def _labelled_by(listing: Listing) -> str | None:
    """A table gives the labels if it has Hugging Face's name, or if the folders cannot."""
    files = metadata_files(listing)
    if not files:
        return "table" if tables_at_top(listing) and not names_classes(listing) else None
    covered = tuple(file[: file.rfind("/") + 1] for file in files)
    outside = [f for f, names in listing.images.items() if names and not f.startswith(covered)]
    if not all(map(split_named_in, outside)):
        raise InputError(
            f"{listing.root} holds {some(files)}, and images elsewhere, in {some(outside)}. "
            "Give the one folder, or choose with --layout imagefolder or --layout class-folders."
        )
    return "imagefolder"


def _parquet_shards(listing: Listing) -> list[str]:
    files = listing.with_suffix(".parquet")
    return [file for file in files if embedded_columns(listing.root / file)]


def _some(listing: Listing, files: list[str]) -> list[str]:
    if not files:
        raise InputError(f"{listing.root} holds no files of this layout. Choose another --layout.")
    return files


def _only(listing: Listing, files: list[str]) -> Path:
    if len(_some(listing, files)) > 1:
        raise InputError(f"{listing.root} holds {some(files)}. Give one of them as DATA.")
    return listing.root / files[0]
