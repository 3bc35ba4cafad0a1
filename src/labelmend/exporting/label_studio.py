"""Label Studio tasks, with the corrected labels as predictions, and their labelling interface."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote
from xml.etree import ElementTree

import numpy as np
import pandas as pd

from labelmend.dataset import Label
from labelmend.errors import InputError, some
from labelmend.exporting.corrections import Corrected
from labelmend.exporting.image_files import ImageFiles
from labelmend.exporting.layouts import write_metadata

ID, DIGEST = "labelmend_id", "labelmend_digest"
"""The fields by which a task names its image."""
LABEL, REMOVE = "label", "remove"
"""The names of the two controls."""

_SHOWN = ["id", "digest", "split", "verdict", "source_label", "suggested_label"]
_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_BATCH, _FEW_CLASSES = 10_000, 20


def write_project(corrected: Corrected, files: ImageFiles, out: Path) -> None:
    """A folder with `tasks.json`, `config.xml` and `images/`: Label Studio's document root."""
    names = files.place(out, corrected.kept["id"], "images")
    _write(corrected, names, out / "tasks.json", out / "config.xml")
    write_metadata(corrected.kept, names, out)


def write_tasks(corrected: Corrected, paths: pd.Series, out: Path) -> Path:
    """Tasks for images that stay where they are. Returns the document root that they assume."""
    folders = paths.str.replace(r"[^/\\]*$", "", regex=True).unique()
    # Label Studio serves only from storage that lies below its document root.
    root = Path(os.path.commonpath(list(folders))).parent
    names = paths.str[len(str(root).rstrip(os.sep)) + 1 :].str.replace(os.sep, "/")
    _write(corrected, names, out, out.with_name(f"{out.name}.config.xml"))
    return root


def _write(corrected: Corrected, names: pd.Series, tasks: Path, config: Path) -> None:
    config.write_text(interface(corrected.classes), encoding="utf-8")
    with tasks.open("w", encoding="ascii") as file:
        file.write("[")
        for number, task in enumerate(_tasks(corrected.kept, names)):
            file.write(f"{',' if number else ''}\n{json.dumps(task, allow_nan=False)}")
        file.write("\n]\n")


def _tasks(rows: pd.DataFrame, names: pd.Series) -> Iterator[dict[str, Any]]:
    """The most doubtful labels first."""
    label = rows["label"].fillna(rows["suggested_label"])
    is_suggested = (label == rows["suggested_label"]).fillna(False)
    score = rows["label_score"].mask(is_suggested, rows["suggestion_confidence"])
    scores = pd.DataFrame(
        {"label_score": rows["label_score"], "score": score.mask(rows["trusted"], 1)}
    )
    table = rows[_SHOWN].assign(label=label, name=names).join(scores.astype(float).round(4))
    order = np.argsort(table["label_score"].to_numpy(), kind="stable")
    for start in range(0, len(order), _BATCH):
        batch = table.iloc[order[start : start + _BATCH]].astype(object)
        yield from map(_task, batch.where(batch.notna(), None).itertuples())


def _task(row: Any) -> dict[str, Any]:
    data = {
        "image": f"/data/local-files/?d={quote(row.name)}",
        ID: row.id,
        DIGEST: _text(row.digest),
        "given_label": _text(row.source_label),
        "suggested_label": _text(row.suggested_label),
        "label_score": row.label_score,
        "verdict": row.verdict,
        "split": row.split,
    }
    if row.label is None:
        return {"data": data, "predictions": []}
    value = {"choices": [str(row.label)]}
    result = {"from_name": LABEL, "to_name": "image", "type": "choices", "value": value}
    prediction = {"model_version": "labelmend", "score": row.score or 0.0, "result": [result]}
    return {"data": data, "predictions": [prediction]}


def _text(label: Label | None) -> str:
    return "" if label is None else str(label)


def interface(classes: Sequence[Label]) -> str:
    """The labelling interface: one choice among the classes, and a box that removes the image."""
    if unfit := [label for label in classes if _NOT_XML.search(str(label))]:
        raise InputError(f"Label Studio's XML cannot hold the class {some(unfit)}. Rename it.")
    add = ElementTree.SubElement
    view = ElementTree.Element("View")
    add(view, "Image", name="image", value="$image", zoom="true", maxWidth="640px")
    add(view, "Text", name="given", value="Given label: $given_label")
    layout = "inline" if len(classes) <= _FEW_CLASSES else "select"
    choices = add(view, "Choices", name=LABEL, toName="image", choice="single-radio", layout=layout)
    for name in map(str, classes):
        # In a value, a dollar sign names a field of the task. An alias is answered as it is.
        plain = name.replace("$", "\N{FULLWIDTH DOLLAR SIGN}")
        add(choices, "Choice", {"value": plain} | ({} if plain == name else {"alias": name}))
    add(add(view, "Choices", name=REMOVE, toName="image"), "Choice", value="Remove this image")
    ElementTree.indent(view)
    return ElementTree.tostring(view, encoding="unicode") + "\n"
