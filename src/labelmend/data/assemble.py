"""From a reader's table to a checked `Dataset`."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from labelmend.data.cells import name_rows, parse_groups, parse_splits, parse_trusted, short_text
from labelmend.data.columns import missing_column
from labelmend.data.decode import UNSUPPORTED
from labelmend.data.images import FileImages
from labelmend.data.labels import parse_labels
from labelmend.data.source import Source
from labelmend.dataset import NONE, SPLITS, Dataset, Ints, Label
from labelmend.errors import InputError, some
from labelmend.progress import log

_IGNORED_LISTED = 20


def assemble(source: Source, path: Path | None, min_classes: int = 2) -> Dataset:
    """Parse the columns, refuse what makes no dataset, and say what was read."""
    table, columns = source.table, source.columns
    if columns.label is None:
        if len(table.columns) == 1 and path is None:
            raise InputError("The images have no labels. Give `labels`, one for each image.")
        if len(table.columns) == 1 and source.layout == "webdataset":
            raise InputError(f"{path} has no .cls or .json labels. If it holds folders, unpack it.")
        raise missing_column(table, "label")
    labels, classes, notes = parse_labels(table[columns.label], typed=source.typed)
    _check_classes(classes, min_classes, source.layout)
    notes = [*source.notes, *notes, *_check_repeats(source, labels), *_unsupported(source)]
    rows = len(table)
    dataset = Dataset(
        ids=ids_of(source),
        labels=labels,
        classes=classes,
        splits=parse_splits(table[columns.split]) if columns.split else np.full(rows, "train"),
        trusted=parse_trusted(table[columns.trusted]) if columns.trusted else np.zeros(rows, bool),
        groups=parse_groups(table[columns.group]) if columns.group else None,
        images=source.images,
        source={
            "path": path and str(path),
            "layout": source.layout,
            "columns": columns.roles(),
            "ignored": len(source.ignored),
            "ignored_files": source.ignored[:_IGNORED_LISTED],
            "notes": notes,
        },
    )
    notes += _untrained_classes(dataset)
    log.info(_describe(dataset, source))
    for note in notes:
        log.warning(note)
    return dataset


def ids_of(source: Source) -> NDArray[Any]:
    """The image column as it is spelled, or row numbers."""
    if source.columns.image is None:
        return np.arange(len(source.table))
    cells = source.table[source.columns.image]
    if cells.dtype.kind in "iu" and not cells.hasnans:
        return cells.to_numpy(np.int64)
    return short_text(cells).str.strip().to_numpy(object)


def _check_classes(classes: tuple[Label, ...], least: int, layout: str) -> None:
    if len(classes) < least:
        found = f"only one class, {some(classes)}" if classes else "no labels"
        cure = (
            "Give the folder that holds a folder for each class, or a table of labels"
            if layout.endswith("folders")
            else "Label at least two classes (-1 means no label), or check --label-column"
        )
        raise InputError(f"The data, read as {layout}, has {found}. {cure}.")


def _check_repeats(source: Source, labels: Ints) -> list[str]:
    """Refuse an image that is listed with two labels, and mention one listed twice with one."""
    if source.columns.image is None or source.layout.endswith("folders"):
        return []
    cells = source.table[source.columns.image]
    if isinstance(source.images, FileImages):
        keys = pd.Series(source.images.index["file"], dtype="str")
    else:
        keys = short_text(cells).str.strip()
    codes, distinct = keys.factorize()
    if len(distinct) == len(keys):
        return []
    rows = pd.DataFrame({"image": codes, "label": labels})[(keys != "").to_numpy()]
    pairs = rows[rows["label"] != NONE].drop_duplicates()
    if len(conflicts := pairs["image"][pairs["image"].duplicated()].unique()):
        first = codes == conflicts[0]
        others = f", and so have {len(conflicts) - 1:,} other images" * (len(conflicts) > 1)
        raise InputError(
            f"The image {some(cells[first][:1])} has different labels in {name_rows(cells, first)}"
            f"{others}. Keep one row for each image."
        )
    repeated = np.isin(codes, rows["image"][rows["image"].duplicated()])
    if not repeated.any():
        return []
    return [f"Some images are listed more than once, in {name_rows(cells, repeated)}."]


def _unsupported(source: Source) -> list[str]:
    files = [file for file in source.ignored if file.lower().endswith(UNSUPPORTED)]
    note = (
        f"Pictures in formats that cannot be read are left out: {len(files):,}, such as "
        f"{some(files[:1])}. Convert them to PNG or JPEG."
    )
    return [note] if files else []


def _untrained_classes(dataset: Dataset) -> list[str]:
    """Often another spelling of a class, or a folder such as `test/unknown` that is none."""
    train = dataset.splits == "train"
    counts = np.bincount(dataset.labels[train] + 1, minlength=len(dataset.classes) + 1)[1:]
    if counts.all() or not train.any():
        return []
    lacking = (dataset.classes[index] for index in np.flatnonzero(counts == 0))
    return [f"These classes are only in val or test, and cannot be learned: {some(lacking)}."]


def _describe(dataset: Dataset, source: Source) -> str:
    text = f"Read {len(dataset):,} rows in {len(dataset.classes):,} classes as {source.layout}"
    if source.layout in ("table", "imagefolder", "dataframe", "parquet", "huggingface"):
        roles = ", ".join(f"{role}: {name!r}" for role, name in source.columns.roles().items())
        text += f" ({roles})"
    if source.columns.split:
        counts = {name: int((dataset.splits == name).sum()) for name in SPLITS}
        text += "; " + ", ".join(f"{count:,} {name}" for name, count in counts.items() if count)
    if unlabelled := int((dataset.labels == NONE).sum()):
        text += f"; {unlabelled:,} have no label"
    if source.ignored:
        text += f"; ignored {len(source.ignored):,} other files ({some(source.ignored, 3)})"
    return text + "."
