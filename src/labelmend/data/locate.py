"""Finding the files that a table's cells name."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from labelmend.data.cells import short_text, without_point
from labelmend.data.decode import SUFFIXES
from labelmend.data.images import FileImages
from labelmend.data.listing import list_files
from labelmend.errors import InputError, some

_SAMPLE = 200
_SEARCH_DEPTH = 2
"""How many folders a cell may leave out, such as `images/` or `train/cat/`."""
_SUFFIX = rf"(?i)\.(?:{'|'.join(sorted(suffix[1:] for suffix in SUFFIXES))})$"


def locate_files(cells: pd.Series, root: Path) -> FileImages:
    """Take cells as paths from `root`, or else as the ends of paths, with or without a suffix.

    Only a sample is checked, so that a million rows cost no million look-ups. A file that is
    missing shows when it is opened.
    """
    paths = clean_paths(cells)
    if not _mostly_exist(paths, root):
        paths = _search(paths, root, _SEARCH_DEPTH)
    elif (bare := ~paths.str.contains(_SUFFIX) & (paths != "")).any():
        paths = paths.mask(bare, _search(paths[bare], root, 0))
    if not _mostly_exist(paths, root):
        example = next((path for path in paths if path and not _exists(root, path)), "")
        cure = "Download them first" if "://" in example else "Say where they are with --images"
        raise InputError(
            f"Most images of the column {cells.name!r} are missing, such as "
            f"{str(root / example)[:300]!r}. {cure}, or choose another column with --image-column."
        )
    return FileImages(root, pa.table({"file": paths}))


def clean_paths(cells: pd.Series) -> pd.Series:
    text = without_point(short_text(cells).str.strip())
    if text.str.contains(r"\\|^\./").any():
        return text.str.replace("\\", "/", regex=False).str.removeprefix("./")
    return text


def _exists(root: Path, path: str) -> bool:
    return os.path.isfile(root / path)  # noqa: PTH113 (Path.is_file raises on a long name)


def _mostly_exist(paths: pd.Series, root: Path) -> bool:
    named = np.flatnonzero(paths != "")
    rows = np.random.default_rng(0).choice(named, min(len(named), _SAMPLE), replace=False)
    return 2 * sum(_exists(root, path) for path in paths.iloc[rows]) >= max(len(rows), 1)


def _search(paths: pd.Series, root: Path, extra_depth: int) -> pd.Series:
    """Replace each path that is the end of exactly one image's path with that path.

    A path that is complete but for its suffix wins over those that merely end alike.
    """
    relative = paths[~paths.str.contains(r"^/|:|^\.\./") & (paths != "")]
    if relative.empty or not root.is_dir():
        return paths
    depths = relative.str.count("/")
    listing = list_files(root, depths.max() + extra_depth, strict=False)
    files = pd.Series(listing.image_paths(), dtype="str")
    found = paths.copy()
    for depth, wanted in relative.groupby(depths):
        ends = files.str.replace(rf"^.*/((?:[^/]+/){{{depth}}}[^/]+)$", r"\1", regex=True)
        stems = ends.str.replace(_SUFFIX, "", regex=True)
        keys = pd.concat([ends, stems[stems != ends]])
        matches = pd.Series(files.take(keys.index).array, keys.array)
        matches = matches[pd.Index(wanted.unique()).get_indexer(matches.index) >= 0]
        whole = matches.str.count("/").to_numpy() == depth
        matches = matches[whole | (matches.index[whole].unique().get_indexer(matches.index) < 0)]
        if matches.index.has_duplicates:
            key = matches.index[matches.index.duplicated()][0]
            raise InputError(
                f"{key!r} could be any of {some(matches[key])} in {root}. "
                "Write whole paths, or give the right folder with --images."
            )
        found.loc[wanted.index] = matches.reindex(wanted).set_axis(wanted.index).fillna(wanted)
    return found
