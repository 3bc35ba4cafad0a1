"""Exporting a run's corrected dataset or its model, and importing Label Studio's answers."""

import os
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from labelmend.data.stored import open_images
from labelmend.errors import InputError
from labelmend.exporting import label_studio, layouts, tables
from labelmend.exporting.answers import Imported, record_answers
from labelmend.exporting.corrections import Corrected, Policy, correct
from labelmend.exporting.destination import Destination
from labelmend.exporting.image_files import FOR_BROWSERS, FOR_TRAINING, ImageFiles
from labelmend.run_folder import RunFolder
from labelmend.spreadsheet import write_csv

_TABLES = {"csv": write_csv, "parquet": tables.write_parquet}
_FOLDERS = {
    "folders": layouts.write_class_folders,
    "huggingface": layouts.write_hugging_face,
    "label-studio": label_studio.write_project,
    "fiftyone": layouts.write_fiftyone,
}
FORMATS = (*_TABLES, *_FOLDERS, "onnx")
_KNOWN_SUFFIXES = {".csv", ".tsv", ".parquet", ".xlsx", ".xls", ".json", ".jsonl", ".onnx"}


@dataclass(frozen=True)
class Export:
    """What was written. For a model, only `path` is set."""

    path: Path
    change_log: Path | None = None
    rows: int = 0
    relabelled: int = 0
    dropped: int = 0
    document_root: Path | None = None
    """The folder from which Label Studio must serve the images."""


def export(
    run: str | Path | RunFolder,
    format: str,
    out: str | Path,
    *,
    reviewed_only: bool = False,
    min_confidence: float = 0.0,
    drop: bool = False,
    link: bool = False,
) -> Export:
    """Write the corrected dataset with its change log, or the model, whole or not at all.

    The decisions of review are always applied. Suggestions are applied to flagged training rows.

    Args:
        format: One of `FORMATS`.
        out: A new file, or for the formats that hold images a new folder.
        reviewed_only: Apply no suggestion.
        min_confidence: Apply only the suggestions that are at least this probable.
        drop: Leave a flagged row out, in place of relabelling it.
        link: Make symbolic links to image files, in place of copies.
    """
    if format not in FORMATS:
        raise InputError(f"There is no format {format!r}. Choose one of {', '.join(FORMATS)}.")
    suffix = Path(out).suffix.lower()
    if format in (*_TABLES, "onnx") and suffix in _KNOWN_SUFFIXES - {f".{format}"}:
        raise InputError(f"{out} would hold {format}. Give --out a name that ends in .{format}.")
    policy = Policy(reviewed_only, min_confidence, drop)
    folder = run if isinstance(run, RunFolder) else RunFolder.finished(run)
    tasks_only = format == "label-studio" and suffix == ".json"
    holds_images = format in _FOLDERS and not tasks_only
    destination = Destination(out, folder, is_folder=holds_images)
    if format == "onnx":
        return _export_model(folder, destination)
    corrected = correct(folder, policy)
    if holds_images:
        return _export_folder(corrected.without_unreadable(), folder, format, destination, link)
    if tasks_only:
        return _export_tasks(corrected.without_unreadable(), folder, destination)
    with destination.draft() as draft:
        _TABLES[format](tables.corrected_table(corrected, folder, destination.path), draft)
        return _log_changes(corrected, draft, destination.path)


def import_answers(
    run: str | Path | RunFolder, file: str | Path, *, replace: bool = False
) -> Imported:
    """Record the annotations of a Label Studio export as decisions, all in one step.

    A decision that was made elsewhere and says otherwise stays, unless `replace` is set.
    """
    folder = run if isinstance(run, RunFolder) else RunFolder.finished(run)
    return record_answers(folder, Path(file).expanduser(), replace=replace)


def _export_model(folder: RunFolder, destination: Destination) -> Export:
    from labelmend.exporting.onnx_model import write_onnx

    with destination.draft() as draft:
        write_onnx(folder.model, draft)
    return Export(destination.path)


def _export_folder(
    corrected: Corrected, folder: RunFolder, format: str, destination: Destination, link: bool
) -> Export:
    for_studio = format == "label-studio"
    files = ImageFiles.of(folder, link=link, suffixes=FOR_BROWSERS if for_studio else FOR_TRAINING)
    with destination.draft() as draft:
        draft.mkdir()
        _FOLDERS[format](corrected, files, draft)
        return _log_changes(
            corrected, draft, destination.path, destination.path if for_studio else None
        )


def _export_tasks(corrected: Corrected, folder: RunFolder, destination: Destination) -> Export:
    images, rows = open_images(folder), corrected.kept.index
    if images is None or images.path(rows[0]) is None:
        raise InputError(
            "This run's images are not files that tasks could point to. Give --out a folder."
        )
    paths = pd.Series([os.path.normpath(str(images.path(row))) for row in rows], rows)
    with destination.draft() as draft:
        root = label_studio.write_tasks(corrected, paths, draft)
        return _log_changes(corrected, draft, destination.path, root)


def _log_changes(corrected: Corrected, draft: Path, out: Path, root: Path | None = None) -> Export:
    """Write the change log inside a folder or beside a file."""
    name = Path(out.name, "changes.csv") if draft.is_dir() else f"{out.name}.changes.csv"
    changes, dropped = corrected.changes(), int(corrected.rows["dropped"].sum())
    write_csv(changes, draft.parent / name)
    rows = len(corrected.rows) - dropped
    return Export(out, out.parent / name, rows, len(changes) - dropped, dropped, root)
