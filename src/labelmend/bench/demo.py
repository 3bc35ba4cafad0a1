"""The demo: an audit whose right answers are known."""

from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits

from labelmend.api.audit import audit
from labelmend.api.run import Run
from labelmend.data.noise import symmetric
from labelmend.dataset import Ints
from labelmend.models.encoders import PIXELS

NOISE_RATE = 0.2


def run_demo(out: Path, *, seed: int = 0, device: str = "auto") -> tuple[Run, list[str]]:
    """Audit scikit-learn's digits under label noise. Returns the run, and its score in words."""
    digits = load_digits()
    images = np.round(digits.images * (255 / 16)).astype(np.uint8)
    given = symmetric(digits.target, NOISE_RATE, len(digits.target_names), seed=seed)
    run = audit(images, given, out=out, encoder=PIXELS, seed=seed, device=device)
    return run, _score(run, given, digits.target)


def _score(run: Run, given: Ints, true: Ints) -> list[str]:
    flagged = run.findings["is_label_issue"].to_numpy()
    mended = np.where(flagged, run.findings["suggested_label"].to_numpy(np.int64), given)
    wrong, left = given != true, mended != true
    found = flagged & wrong
    return [
        f"Gave {wrong.sum():,} of {len(true):,} handwritten digits a wrong label, "
        "and audited them without knowing which or how many.",
        f"  Flagged:   {flagged.sum():,}, of which {found.sum():,} really were wrong "
        f"(precision {found.sum() / max(flagged.sum(), 1):.1%}, "
        f"recall {found.sum() / wrong.sum():.1%}).",
        f"  Corrected: {(found & ~left).sum():,} got their true label back.",
        f"  Left:      {left.sum():,} wrong labels ({left.mean():.1%}, from {wrong.mean():.1%}).",
    ]
