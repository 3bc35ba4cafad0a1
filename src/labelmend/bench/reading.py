"""Reading a large folder, a large table and large photographs, each beside the usual way."""

import tempfile
import timeit
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
from torchvision.datasets import ImageFolder

from labelmend.data.read import read_dataset, read_images

_CLASSES = 100
_SIDE = 224
_Job = tuple[str, Callable[[], object], str, Callable[[], object]]


def speed(files: int, seed: int) -> pd.DataFrame:
    """Seconds, the best of three, on made-up data that is in the system's file cache."""
    with tempfile.TemporaryDirectory() as folder:
        root, random = Path(folder), np.random.default_rng(seed)
        paths = _write_files(root / "images", files)
        table, photo = _write_table(root, paths, random), _write_photo(root, random)
        _, photos = read_images(photo)
        jobs: list[_Job] = [
            (
                f"{files:,} files in class folders",
                lambda: read_dataset(root / "images"),
                "torchvision's ImageFolder",
                lambda: ImageFolder(root / "images"),
            ),
            (
                f"a table of {10 * files:,} rows",
                lambda: read_dataset(table),
                "pandas.read_csv alone",
                lambda: pd.read_csv(table),
            ),
            (
                f"a 12-megapixel JPEG to {_SIDE} pixels",
                lambda: photos.open(0, _SIDE).resize((_SIDE, _SIDE)),
                "Pillow at full size",
                lambda: Image.open(photo).convert("RGB").resize((_SIDE, _SIDE)),
            ),
        ]
        rows = [(job, _seconds(ours), way, _seconds(usual)) for job, ours, way, usual in jobs]
    return pd.DataFrame(rows, columns=["reading", "labelmend", "usual way", "its seconds"])


def _seconds(job: Callable[[], object]) -> float:
    return round(min(timeit.repeat(job, number=1, repeat=3)), 3)


def _write_files(root: Path, files: int) -> list[str]:
    paths = [f"class_{number % _CLASSES}/{number:08}.jpg" for number in range(files)]
    for path in paths[:_CLASSES]:
        (root / path).parent.mkdir(parents=True)
    for path in paths:
        (root / path).touch()
    return paths


def _write_table(root: Path, paths: list[str], random: np.random.Generator) -> Path:
    # Ten ways to each file give distinct paths that exist, without ten times the files.
    cells = [f"images/class_{way}/../{path}" for way in range(10) for path in paths]
    columns = {
        "path": cells,
        "label": np.char.add("class_", random.integers(0, 1000, len(cells)).astype(str)),
        "split": random.choice(["train", "val"], len(cells), p=[0.9, 0.1]),
        "patient_id": random.integers(0, len(cells) // 3, len(cells)),
    }
    pd.DataFrame(columns).to_csv(root / "table.csv", index=False)
    return root / "table.csv"


def _write_photo(root: Path, random: np.random.Generator) -> Path:
    """Smoothed noise, which takes about as many bytes as a phone's photograph."""
    coarse = Image.fromarray(random.integers(0, 256, (378, 504, 3), np.uint8))
    coarse.resize((4032, 3024)).save(root / "photo.jpg", quality=85)
    return root / "photo.jpg"
