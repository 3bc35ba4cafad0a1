"""Folders of images for training: class folders, Hugging Face's layout and FiftyOne's."""

import json
from pathlib import Path

import pandas as pd

from labelmend.data.names import folder_names
from labelmend.errors import some
from labelmend.exporting.corrections import Corrected
from labelmend.exporting.image_files import ImageFiles
from labelmend.exporting.tables import label_table
from labelmend.progress import log


def write_class_folders(corrected: Corrected, files: ImageFiles, out: Path) -> None:
    """`[split/]class/image`. Unlabelled images lie beside the class folders."""
    rows = corrected.kept
    names = folder_names(corrected.classes)
    own = rows["label"].astype(object).map(names).astype("str").fillna("")
    files.place(out, rows["id"], (_split_folders(rows) + own).str.rstrip("/"))
    splits = rows.groupby("label")["split"].nunique()
    if len(partial := splits.index[splits < splits.max()]):
        log.warning(
            f"Some splits have no image of {some(partial)}. ImageFolder numbers the classes that "
            "it finds, so match them across splits by name."
        )


def write_hugging_face(corrected: Corrected, files: ImageFiles, out: Path) -> None:
    """`split/image`, and in each split a `metadata.parquet`.

    From CSV or JSON Lines, `datasets` would guess the labels' type, and misread `007` or a date.
    """
    rows = corrected.kept
    folders = rows["split"].replace("val", "validation")
    names = files.place(out, rows["id"], folders).str.replace("^[a-z]+/", "", regex=True)
    table = label_table(rows, file_name=names).drop(columns="split")
    for folder, part in table.groupby(folders):
        part.to_parquet(out / folder / "metadata.parquet", index=False)


def write_fiftyone(corrected: Corrected, files: ImageFiles, out: Path) -> None:
    """FiftyOneImageClassificationDataset: `data/[split/]image` and `labels.json`."""
    rows = corrected.kept
    names = files.place(out, rows["id"], ("data/" + _split_folders(rows)).str.rstrip("/"))
    keys = names.str.removeprefix("data/").str.replace(r"\.[^.]+$", "", regex=True)
    targets = pd.Index(corrected.classes).get_indexer(rows["label"]).tolist()
    content = {
        "classes": [str(label) for label in corrected.classes],
        "labels": {k: None if t < 0 else t for k, t in zip(keys.tolist(), targets, strict=True)},
    }
    # Escaped to ASCII, as FiftyOne opens the file in the system's own encoding.
    (out / "labels.json").write_text(json.dumps(content, indent=1), encoding="ascii")
    write_metadata(rows, names, out)


def write_metadata(rows: pd.DataFrame, names: pd.Series, out: Path) -> None:
    """Beside another tool's own file: the splits, groups and marks for which it has no place."""
    label_table(rows, file_name=names).to_parquet(out / "metadata.parquet", index=False)


def _split_folders(rows: pd.DataFrame) -> pd.Series:
    """`train/` and so on, or nothing if all rows are for training."""
    if (rows["split"] == "train").all():
        return pd.Series("", rows.index)
    return rows["split"] + "/"
