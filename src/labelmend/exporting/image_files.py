"""Placing the images of an export: under names that are safe everywhere, in formats that load."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Self, TypeGuard

import pandas as pd

from labelmend.data.images import DiskImages
from labelmend.data.stored import open_images
from labelmend.dataset import Images
from labelmend.errors import InputError, UnreadableImage, some
from labelmend.progress import log, progress
from labelmend.run_folder import RunFolder

FOR_BROWSERS = frozenset({".jpg", ".jpeg", ".png", ".bmp", ".webp"})
FOR_TRAINING = FOR_BROWSERS | {".ppm", ".pgm", ".tif", ".tiff"}
"""What torchvision's ImageFolder loads. It skips any other file without a word."""

_SUFFIX = r"\.[A-Za-z][A-Za-z0-9]{1,4}$"
_UNSAFE = r'[\x00-\x1f<>:"|?*~]|^[. ]|^$'
_DEVICE = r"(?i)(con|prn|aux|nul|com[0-9]|lpt[0-9])(\.|$)"
_BATCH = 256


@dataclass(frozen=True)
class ImageFiles:
    images: Images
    digests: pd.Series | None
    """What each image was when it was judged, if it can have changed since."""
    link: bool
    suffixes: frozenset[str]
    """Images of any other kind are written as PNG."""

    @classmethod
    def of(cls, run: RunFolder, *, link: bool, suffixes: frozenset[str]) -> Self:
        images = open_images(run)
        if images is None:
            raise InputError(
                "This run has no images to export. Use --format csv or parquet, or run the audit "
                "again with --images."
            )
        digests = run.rows(["digest"])["digest"] if lie_outside(images, run) else None
        return cls(images, digests, link, suffixes)

    def place(self, root: Path, ids: pd.Series, folders: pd.Series | str) -> pd.Series:
        """Put each row's image in its folder under `root`, and return the paths from there.

        `ids` and `folders` are indexed by row number.
        """
        folders = pd.Series(folders, index=ids.index, dtype="str")
        for folder in folders.unique():
            (root / folder).mkdir(parents=True, exist_ok=True)
        stems = (folders + "/").str.lstrip("/") + _file_stems(ids, folders)

        def place_batch(start: int) -> list[tuple[str, bool]]:
            placed = []
            for row, stem in stems.iloc[start : start + _BATCH].items():
                try:
                    placed.append(self._place(row, f"{root}/{stem}"))
                except UnreadableImage as error:
                    raise InputError(
                        f"{some([ids[row]])} is not as the run saw it ({error}). Put it back, or "
                        "run the audit again."
                    ) from error
            return placed

        suffixes, converted = list[str](), 0
        with ThreadPoolExecutor(4) as threads, progress("Writing images", len(ids)) as advance:
            for batch in threads.map(place_batch, range(0, len(ids), _BATCH)):
                suffixes += [suffix for suffix, _ in batch]
                converted += sum(is_converted for _, is_converted in batch)
                advance(len(batch))
        if converted:
            log.warning(
                f"Images written as 8-bit PNG, since their own kind would not load: {converted:,}."
            )
        return stems + pd.Series(suffixes, index=ids.index, dtype="str")

    def _place(self, row: int, stem: str) -> tuple[str, bool]:
        """Write one image. Returns its suffix, and whether it had to be converted."""
        source = self.images.path(row)
        if self.link and source is not None and source.suffix.lower() in self.suffixes:
            if not source.is_file():
                raise UnreadableImage(f"there is no file {source}")
            Path(stem + source.suffix).symlink_to(source.absolute())
            return source.suffix, False
        judged = None if self.digests is None else self.digests.array[row]
        if isinstance(judged, str) and judged != self.images.digest(row).hex():
            raise UnreadableImage("its content has changed")
        content, suffix = self.images.encoded(row)
        if suffix.lower() in self.suffixes:
            Path(stem + suffix).write_bytes(content)
            return suffix, False
        self.images.open(row).save(stem + ".png")
        return ".png", True


def lie_outside(images: Images | None, run: RunFolder) -> TypeGuard[DiskImages]:
    """Whether these are the user's files, and not pixels that the run itself stores."""
    return isinstance(images, DiskImages) and images.root != run.images.resolve()


def _file_stems(ids: pd.Series, folders: pd.Series) -> pd.Series:
    """Each id's own file name where that is safe and free, or else with `~` and its row number."""
    own = ids.astype("str").str.replace(r"(?s)^.*[/\\]", "", regex=True)
    own = own.str.replace(_SUFFIX, "", regex=True)
    stems = own.str.replace(_UNSAFE, "_", regex=True)
    stems = stems.mask(stems.str.match(_DEVICE), "_" + stems)
    # A name may have 255 bytes, and a character takes up to four.
    stems = stems.str[:200].where(stems.str.isascii(), stems.str[:56])
    # macOS and Windows take names that differ in case or in Unicode form for one.
    taken = (folders + "/" + stems).str.normalize("NFD").str.upper().duplicated()
    return stems.mask(taken, stems + "~" + ids.index.astype("str"))
