"""How far to trust the images against the labels.

The blend that best predicts the labels is right if mistakes do not depend on the image. People's
do: they err where an image looks like another class, so that blend takes their mistakes for
overlap between the classes. Two signs that need no true label correct for this.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.optimize import brentq

from labelmend.auditing.blend import Blend, fit_blend
from labelmend.auditing.evidence import Evidence
from labelmend.auditing.linear import Linear
from labelmend.dataset import Floats, Ints
from labelmend.ops.belief import Belief
from labelmend.ops.posterior import Noise, estimate_noise

_SURE_SHARE = 0.4
_PW = 6
_TM = 1.5
_EQ = 0.7
_SP = 1
_DZ = 1.3
_D0 = 0.3
_ITS = 2


@dataclass(frozen=True)
class Weighing:
    likeliest: Blend
    """Predicts the given labels best."""
    calibrated: Blend
    """Predicts the true class from the image alone."""
    decisive: Blend
    """The one to join with a label. Sharper, as far as labels are poor where images are hard."""
    noise: Noise


def noise_of(
    belief: Belief, given: Ints, n_classes: int, start: Noise | None, steps: int = 4
) -> Noise:
    """Estimate the noise mostly from sure rows, where overlap cannot be mistaken for it."""
    weights = belief.best()[1] ** _PW
    weights /= weights.max()
    return estimate_noise(belief, given, n_classes, start=start, steps=steps, weights=weights)


def fit_labels(evidence: Evidence, given: Ints, blend: Blend, noise: Noise) -> tuple[Blend, Noise]:
    """The blend and the noise under which the labels are likeliest, from a start near them."""
    for _ in range(_ITS):
        blend, noise = fit_blend(evidence, given, noise, blend)
        noise = noise_of(blend(evidence), given, len(blend.prior), noise)
    return blend, noise


def sharpness(blend: Blend, evidence: Evidence, overlap: float) -> float:
    """The factor that brings the blend's expected error down to the overlap that the images show.

    The overlap is a rough figure, so only a clear excess counts.
    """

    def excess(log_factor: float) -> float:
        doubt = 1 - blend.sharpened(np.exp(log_factor))(evidence).best()[1].mean()
        return float(doubt) / max(overlap, 1e-4) - 1

    clear = np.clip((excess(0) + 1 - _DZ) / 0.5, 0, 1)
    if not clear:
        return 1.0
    most = np.log(10)
    return float(np.exp(clear * (most if excess(most) > 0 else brentq(excess, 0, most, xtol=0.02))))


def dependence(
    belief: Belief, given: Ints, features: Floats, models: list[Linear], fold: Ints
) -> float:
    """From 0 to 1: how clearly wrong labels name a class that their image leans toward.

    It is measured on sure rows, against the other sure rows of their class, so that a confusion
    which ignores the image, however lopsided, gives zero.
    """
    best, confidence = belief.best()
    sure = np.flatnonzero(confidence >= np.quantile(confidence, 1 - _SURE_SHARE))
    wrong = given[sure] != best[sure]
    if wrong.sum() < 2:
        return 0.0
    own, weights = best[sure], np.stack([model.weight for model in models])
    members = sparse.csr_array((np.ones(len(sure), np.float32), (own, np.arange(len(sure)))))
    residual = features[sure] - (members @ features[sure])[own] / members.sum(1)[own, None]

    def lean(labels: Ints) -> Floats:
        toward = weights[fold[sure], labels] - weights[fold[sure], own]
        return np.einsum("ij,ij->i", residual, toward)[labels != own]

    others = (own + 1 + np.arange(len(sure)) % (weights.shape[1] - 1)) % weights.shape[1]
    effect = lean(given[sure]).sum() / (wrong.sum() + 10) / (lean(others).std() + 1e-9)
    # Right labels on misjudged images lean too, and far more; and a few rows lean by chance.
    misjudged = 1 - confidence[sure].mean()
    effect -= 4 * misjudged / wrong.mean() + wrong.sum() ** -0.5
    # If sure rows are hardly ever wrong, the disagreement elsewhere is overlap.
    noisy = 5 * (wrong.mean() - misjudged) / (given != best).mean() - 0.25
    return float(np.clip(effect / _D0, 0, 1) * np.clip(noisy, 0, 1))


def decisive(blend: Blend, evidence: Evidence, factor: float, leaning: float) -> Blend:
    """Sharpen, and even out weights and offsets that were fitted to image-dependent mistakes."""
    distrust, spread = max(leaning, 1 - 1 / factor), evidence.spread()
    even = (blend.weights * spread).mean() / spread
    weights = blend.weights + _EQ * distrust * (even - blend.weights)
    evened = replace(blend, weights=weights, offset=(1 - distrust) * blend.offset)
    return evened.sharpened(factor**_SP * (1 + _TM * leaning))
