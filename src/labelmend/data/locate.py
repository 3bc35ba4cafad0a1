"""Finding the files that a table's cells name."""

import os
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from labelmend.data.cells import short_text, without_point
from labelmend.data.decode import SUFFIXES
from labelmend.data.images import FileImages
from labelmend.data.listing import list_files
from labelmend.dataset import Mask
from labelmend.errors import InputError, some
from labelmend.progress import log

_SAMPLE = 200
_MOST = 0.5
_LONGEST_START = 32
_SEARCH_DEPTH = 2
"""How many folders a cell may leave out, such as `images/` or `train/cat/`."""
_SUFFIX = rf"(?i)\.(?:{'|'.join(sorted(suffix[1:] for suffix in SUFFIXES))})$"


def locate_files(cells: pd.Series, root: Path) -> FileImages:
    """Take cells as paths from `root`, or else as paths that say too little or too much.

    Only a sample is checked, so that a million rows cost no million look-ups. A file that is
    missing shows when it is opened.
    """
    spelled = clean_paths(cells)
    share = _share_found(spelled, root)
    if share >= _MOST:
        doubtful = (share < 1) | ~spelled.str.contains(_SUFFIX)
        paths = spelled.mask(doubtful, _search(spelled[doubtful], root, 0))
    else:
        readings = _other_readings(spelled, root)
        paths = next((each for each in readings if _share_found(each, root) >= _MOST), None)
    if paths is None:
        example = next((path for path in spelled if path and not _exists(root, path)), "")
        cure = "Download them first" if "://" in example else "Say where they are with --images"
        raise InputError(
            f"Most images of the column {cells.name!r} are missing, such as "
            f"{str(root / example)[:300]!r}. {cure}, or choose another column with --image-column."
        )
    if len(moved := np.flatnonzero(paths != spelled)):
        log.info(f"Found {spelled.iloc[moved[0]]!r} as {str(root / paths.iloc[moved[0]])!r}.")
    return FileImages(root, pa.table({"file": paths}))


def clean_paths(cells: pd.Series) -> pd.Series:
    text = without_point(short_text(cells).str.strip())
    if text.str.contains(r"\\|^\./").any():
        return text.str.replace("\\", "/", regex=False).str.removeprefix("./")
    return text


def _exists(root: Path, path: str) -> bool:
    return os.path.isfile(root / path)  # noqa: PTH113 (Path.is_file raises on a long name)


def _share_found(paths: pd.Series, root: Path) -> float:
    named = np.flatnonzero(paths != "")
    rows = np.random.default_rng(0).choice(named, min(len(named), _SAMPLE), replace=False)
    return sum(_exists(root, path) for path in paths.iloc[rows]) / max(len(rows), 1)


def _other_readings(paths: pd.Series, root: Path) -> Iterator[pd.Series]:
    """The paths with what they leave out, and then without more and more of their shared start.

    A table that was written in another folder or on another machine has such a start.
    """
    yield _search(paths, root, _SEARCH_DEPTH)
    named = paths[paths != ""]
    if named.empty:
        return
    start, last = named.min(), named.max()  # What these two share, all share.
    if start.startswith("~/") and last.startswith("~/"):
        yield paths.mask(paths != "", Path.home().as_posix() + paths.str[1:])
    for slash in islice(re.finditer("/+", start), _LONGEST_START):
        if last.startswith(start[: slash.end()]):
            yield paths.str[slash.end() :]


def _search(paths: pd.Series, root: Path, extra_depth: int) -> pd.Series:
    """Replace each path with the image that it names, give or take `extra_depth` first folders."""
    relative = paths[~paths.str.contains(r"^/|:|^\.\./") & (paths != "")]
    if relative.empty or not root.is_dir():
        return paths
    listing = list_files(root, relative.str.count("/").max() + extra_depth, strict=False)
    files = pd.Series(listing.image_paths(), dtype="str")
    relative = relative[~_among(relative, files)]
    # As Windows and macOS do, the second pass overlooks case.
    for spell in (pd.Series, _folded):
        for depth, wanted in relative.groupby(relative.str.count("/")):
            near = files[files.str.count("/").between(depth, depth + extra_depth)]
            found = _match(spell(wanted), spell(near).set_axis(near.array), depth, root)
            paths = paths.mask(paths.index.isin(found.index), found)
            relative = relative.drop(found.index)
        if relative.empty:
            break
        files = files[~_among(files, paths)]  # `aB` must not be given the image of the row `ab`.
    return paths


def _folded(names: pd.Series) -> pd.Series:
    return names.str.normalize("NFC").str.lower()


def _match(wanted: pd.Series, files: pd.Series, depth: int, root: Path) -> pd.Series:
    """The file that ends in each wanted path of `depth` folders, with or without its suffix.

    `files` holds spellings, indexed by the true paths. A whole path wins over those that end alike.
    """
    ends = files.str.replace(rf"^.*/((?:[^/]+/){{{depth}}}[^/]+)$", r"\1", regex=True)
    stems = ends.str.replace(_SUFFIX, "", regex=True)
    keys = pd.concat([ends, stems[stems != ends]])
    keys = keys[_among(keys, wanted)]
    whole = keys.index.str.count("/") == depth
    keys = keys[whole | ~_among(keys, keys[whole])]
    if len(twice := keys[keys.duplicated()]):
        raise InputError(
            f"{twice.iloc[0]!r} could be any of {some(keys.index[keys == twice.iloc[0]])} in "
            f"{root}. Write whole paths, or give the right folder with --images."
        )
    return pd.Series(keys.index, keys.array).reindex(wanted).set_axis(wanted.index).dropna()


def _among(names: pd.Series, others: pd.Series) -> Mask:
    # Series.isin would make a Python string of each.
    return np.asarray(pc.is_in(pa.array(names), pa.array(others.unique())))
