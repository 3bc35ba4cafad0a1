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

from labelmend.bench.made_up import make_run
from labelmend.errors import InputError, import_extra
from labelmend.run_folder import RunFolder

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
        folder = make_run(Path(scratch), rows, classes, np.random.default_rng(seed))
        browser = driver.chromium.launch(executable_path=chromium)
        for _ in range(opens):
            # A new server and a new browser profile each time, so that nothing is cached.
            with browser.new_context(viewport={"width": 1440, "height": 900}) as profile:
                page, start = profile.new_page(), time.perf_counter()
                with served(folder) as url:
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
def served(folder: RunFolder) -> Iterator[str]:
    command = [sys.executable, "-m", "labelmend", "review", str(folder.path), "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            assert server.stdout is not None
            yield server.stdout.readline().decode().split()[-1]
        finally:
            server.kill()
