"""The files under a folder, without those that systems and tools leave there."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from labelmend.data.decode import SUFFIXES, is_dicom
from labelmend.data.words import is_junk
from labelmend.errors import InputError
from labelmend.run_folder import MARKER

_UNDECODED = re.compile("[\ud800-\udfff]")


@dataclass
class Listing:
    """Paths from `root` with forward slashes, sorted by folder and then by name."""

    root: Path
    images: dict[str, list[str]] = field(default_factory=dict)
    """Every folder's image names. A folder's path ends in a slash, and the root's is ''."""
    others: list[str] = field(default_factory=list)
    junk: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    def image_paths(self) -> list[str]:
        return [folder + name for folder, names in self.images.items() for name in names]

    def with_suffix(self, *suffixes: str) -> list[str]:
        return [path for path in self.others if path.lower().endswith(suffixes)]

    def ignored(self, used: list[str]) -> list[str]:
        """Everything that is neither an image nor among `used`."""
        return sorted({*self.others, *self.junk} - {*used})


def list_files(root: Path, depth: int = 64, *, strict: bool = True) -> Listing:
    """List `root` and `depth` levels of folders below it, following links but not in circles.

    What cannot be listed is an error if `strict`, and is left out otherwise.
    """
    listing = Listing(root)
    _visit(listing, "", depth, frozenset())
    if strict and listing.problems:
        raise InputError(listing.problems[0])
    return listing


def _visit(listing: Listing, folder: str, depth: int, above: frozenset[Path]) -> None:
    path = listing.root / folder
    real = path.resolve()
    try:
        with os.scandir(path) as entries:
            is_folder = {entry.name: _is_folder(entry) for entry in entries}
    except PermissionError:
        listing.problems.append(f"{path} may not be read. Grant access, or move it away.")
        return
    if real in above or (folder and _is_run(is_folder)):
        listing.junk.append(folder)
        return
    images = listing.images[folder] = []
    below = []
    for name in sorted(is_folder):
        if not name.isascii() and _UNDECODED.search(name):
            listing.problems.append(f"The name {name!a} in {path} is not UTF-8. Rename it.")
        elif is_junk(name):
            listing.junk.append(folder + name)
        elif is_folder[name]:
            below.append(name)
        elif name[name.rfind(".") :].lower() in SUFFIXES or _is_bare_dicom(path, name):
            images.append(name)
        else:
            listing.others.append(folder + name)
    for name in below if depth else ():
        _visit(listing, f"{folder}{name}/", depth - 1, above | {real})


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # A link to itself, or into a folder that may not be read.
        return False


def _is_run(names: dict[str, bool]) -> bool:
    # Copying often drops hidden files, so a run is also known by its results.
    return MARKER in names or ("findings.csv" in names and "summary.json" in names)


def _is_bare_dicom(folder: Path, name: str) -> bool:
    """Scanners name their files `IM0001`, or by a dotted number."""
    if "." in name and not name.rpartition(".")[2].isdigit():
        return False
    with suppress(OSError):
        if (folder / name).is_file():
            with (folder / name).open("rb") as file:
                return is_dicom(file.read(132))
    return False
