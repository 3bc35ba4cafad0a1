"""How fast the review page is on a large run, as seen from inside a real browser."""

import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from PIL import Image

from labelmend.data.images import FileImages
from labelmend.data.stored import save_images
from labelmend.dataset import NONE, Dataset, Ints
from labelmend.errors import InputError, import_extra
from labelmend.files import write_json
from labelmend.findings import Judgement, Verdict, tabulate
from labelmend.run_folder import FORMAT_VERSION, RunFolder

_FILES, _PHOTO, _WIDTH = 500, (500, 375), 384
_PAUSE_MS = 400

# Presses `key`, if any, and gives the milliseconds until each sight has been painted.
_WATCH = """async (key) => {
  const all = (selector) => [...document.querySelectorAll(selector)];
  const loaded = (images, least) => images.length >= least && images.every((i) => i.naturalWidth);
  const before = key && all(".canvas img")[0];
  const start = key ? performance.now() : 0;
  if (key) document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
  const painted = async (seen) => {
    do await new Promise(requestAnimationFrame); while (!seen());
    await new Promise(setTimeout);
    return performance.now() - start;
  };
  return Promise.all([
    painted(() => loaded(all(".canvas img").filter((image) => image !== before), 1)),
    painted(() => loaded(all(".evidence img"), 24)),
    painted(() => all(".status.good").length),
  ]);
}"""


def measure(rows: int, classes: int, *, steps: int, opens: int, seed: int) -> pd.DataFrame:
    """Milliseconds for each thing that a person waits for: median, 95th percentile and worst."""
    playwright = import_extra("playwright.sync_api", "dev")
    if (chromium := shutil.which("chromium")) is None:
        raise InputError("This benchmark drives Chromium. Put `chromium` on the PATH.")
    times: dict[str, list[float]] = {}
    with tempfile.TemporaryDirectory() as scratch, playwright.sync_playwright() as driver:
        folder = _make_run(Path(scratch), rows, classes, np.random.default_rng(seed))
        browser = driver.chromium.launch(executable_path=chromium)
        for _ in range(opens):
            # A new server and a new browser profile each time, so that nothing is cached.
            with browser.new_context(viewport={"width": 1440, "height": 900}) as profile:
                page, start = profile.new_page(), time.perf_counter()
                with _served(folder) as url:
                    started = 1000 * (time.perf_counter() - start)
                    for name, value in [("command to link", started), *_visit(page, url, steps)]:
                        times.setdefault(name, []).append(value)
    table = {name: [len(ms), *np.percentile(ms, [50, 95, 100])] for name, ms in times.items()}
    return pd.DataFrame(table, index=["times", "median", "95%", "worst"]).T.round().astype(int)


def _visit(page: Any, url: str, steps: int) -> Iterator[tuple[str, float]]:
    page.goto(url, wait_until="commit")
    image, context, _ = page.evaluate(_WATCH, None)
    yield from [("link to first image", image), ("link to all 25 images", context)]
    for step in range(steps):
        page.wait_for_timeout(_PAUSE_MS)
        image, context, saved = page.evaluate(_WATCH, "ak"[step % 2])
        yield from [("key to next image", image), ("key to all 25 images", context)]
        yield "key to saved", saved


@contextmanager
def _served(folder: RunFolder) -> Iterator[str]:
    command = [sys.executable, "-m", "labelmend", "review", str(folder.path), "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            assert server.stdout is not None
            yield server.stdout.readline().decode().split()[-1]
        finally:
            server.kill()


def _make_run(root: Path, rows: int, classes: int, random: np.random.Generator) -> RunFolder:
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
        _write_embeddings(folder, true, random)
        summary = {"format_version": FORMAT_VERSION, "classes": dataset.classes, "notes": []}
        write_json(folder.summary_json, summary)
    return folder


def _write_embeddings(folder: RunFolder, true: Ints, random: np.random.Generator) -> None:
    centres = random.standard_normal((true.max() + 1, _WIDTH), np.float32)
    stored = np.lib.format.open_memmap(folder.embeddings_npy, "w+", np.float16, (len(true), _WIDTH))
    for start in range(0, len(true), 50_000):
        block = centres[true[start : start + 50_000]]
        stored[start : start + len(block)] = block + random.standard_normal(block.shape, np.float32)
    stored.flush()
