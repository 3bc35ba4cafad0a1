"""Runs whose findings are dictated, not computed, for tests of what reads a run."""

import io

import numpy as np
from PIL import Image

from labelmend import __version__
from labelmend.data.stored import save_images
from labelmend.dataset import NONE, Dataset, Images
from labelmend.files import write_json
from labelmend.findings import Judgement, Verdict, summarise, tabulate
from labelmend.run_folder import FORMAT_VERSION, RunFolder
from labelmend.spreadsheet import write_csv


class NoiseImages(Images):
    """The pictures that compress worst."""

    def __init__(self, count, side=16):
        self.count, self.side = count, side

    def __len__(self):
        return self.count

    def open(self, row, at_least=None):
        bits = np.random.default_rng(row).integers(0, 2, (self.side, self.side, 3), np.uint8)
        return Image.fromarray(bits * 255)

    def digest(self, row):
        return int(row).to_bytes(16)

    def encoded(self, row):
        content = io.BytesIO()
        self.open(row).save(content, "png")
        return content.getvalue(), ".png"


def make_dataset(classes, labels, **fields):
    count = len(labels)
    usual = {
        "ids": np.array([f"{row}.png" for row in range(count)], object),
        "splits": np.full(count, "train"),
        "trusted": np.zeros(count, bool),
        "images": NoiseImages(count),
    }
    return Dataset(labels=np.asarray(labels), classes=tuple(classes), **usual | fields)


def make_run(path, dataset, suggested=None, *, confidence=0.9, unreadable=None, **judged):
    """A run that flags each row whose `suggested` class is not the given one."""
    count, given = len(dataset), dataset.labels
    suggested = given if suggested is None else np.asarray(suggested)
    wrong = suggested != given
    confidence = np.broadcast_to(confidence, count)
    usual = {
        "label_score": np.where(wrong, 1 - confidence, 0.99),
        "rival": np.where(wrong, suggested, (given + 1) % len(dataset.classes)),
        "verdict": np.where(wrong, Verdict.WRONG, Verdict.OK).astype(np.int8),
        "duplicate_group": np.full(count, NONE),
        "gain": np.zeros(count),
    }
    judgement = Judgement(suggested=suggested, confidence=confidence, **usual | judged)
    rows = tabulate(dataset, judgement, unreadable or {})
    rows["digest"] = None
    summary = {
        "format_version": FORMAT_VERSION,
        "labelmend_version": __version__,
        "command": "audit",
        "data": dataset.source,
        "classes": list(dataset.classes),
        "settings": {"seed": 0},
        "notes": list(judgement.notes),
        "metrics": summarise(rows, dataset.classes),
    }
    random = np.random.default_rng(0)
    centres = random.normal(size=(len(dataset.classes), 16))
    folder = RunFolder(path)
    with folder.claim():
        rows.to_parquet(folder.rows_parquet, index=False)
        write_json(folder.summary_json, summary)
        np.save(folder.embeddings_npy, centres[suggested] + random.normal(0, 0.3, (count, 16)))
        if not isinstance(dataset.images, NoiseImages):
            save_images(dataset.images, folder)
    return folder


def save_table(folder, table, column):
    """Write a table, and a picture of noise at each of its paths."""
    for row, name in enumerate(table[column]):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        NoiseImages(len(table)).open(row).save(folder / name)
    write_csv(table, folder / "labels.csv")
    return folder / "labels.csv"
