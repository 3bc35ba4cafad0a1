"""A run of any size with made-up findings, for timing what reads a run."""

from pathlib import Path

import numpy as np
import pyarrow as pa
from PIL import Image

from labelmend.data.images import FileImages
from labelmend.data.stored import save_images
from labelmend.dataset import NONE, Dataset, Ints
from labelmend.files import write_json
from labelmend.findings import Judgement, Verdict, tabulate
from labelmend.ops.chunks import chunks
from labelmend.run_folder import FORMAT_VERSION, RunFolder

_FILES, _PHOTO, _WIDTH = 500, (500, 375), 384


def make_run(root: Path, rows: int, classes: int, random: np.random.Generator) -> RunFolder:
    """A run with a fifth of its labels flagged. Its rows share a few hundred JPEG files."""
    (root / "data").mkdir()
    for number in range(_FILES):
        blots = Image.fromarray(random.integers(0, 256, (48, 64, 3), np.uint8))
        blots.resize(_PHOTO, Image.Resampling.BICUBIC).save(root / "data" / f"{number}.jpg")
    files = pa.table({"file": [f"{row % _FILES}.jpg" for row in range(rows)]})
    true = random.integers(classes, size=rows)
    wrong = random.random(rows) < 0.2
    rival = (true + random.integers(1, classes, rows)) % classes
    dataset = Dataset(
        ids=np.array([f"train/photos/{row:08}.jpg" for row in range(rows)], object),
        labels=np.where(wrong, rival, true),
        classes=tuple(f"class {number}" for number in range(classes)),
        splits=np.full(rows, "train"),
        trusted=np.zeros(rows, bool),
    )
    confidence = random.uniform(0.5, 1, rows)
    judgement = Judgement(
        label_score=np.where(wrong, 1 - confidence, confidence),
        suggested=true,
        confidence=confidence,
        rival=np.where(wrong, true, rival),
        verdict=np.where(wrong, Verdict.WRONG, Verdict.OK).astype(np.int8),
        duplicate_group=np.full(rows, NONE),
        gain=1 - confidence,
    )
    folder = RunFolder(root / "run")
    with folder.claim():
        digests = [random.bytes(16).hex() for _ in range(rows)]
        tabulate(dataset, judgement, {}).assign(digest=digests).to_parquet(folder.rows_parquet)
        save_images(FileImages(root / "data", files), folder)
        write_embeddings(folder.embeddings_npy, true, _WIDTH, 1.0, random)
        summary = {"format_version": FORMAT_VERSION, "classes": dataset.classes, "notes": []}
        write_json(folder.summary_json, summary)
    return folder


def write_embeddings(
    path: Path, true: Ints, width: int, separation: float, random: np.random.Generator
) -> None:
    """Unit Gaussians in float16, around class centres whose spread is `separation`."""
    centres = separation * random.standard_normal((true.max() + 1, width), np.float32)
    file = np.lib.format.open_memmap(path, "w+", np.float16, (len(true), width))
    for part in chunks(len(true), width):
        file[part] = centres[true[part]] + random.standard_normal(file[part].shape, np.float32)
    file.flush()
