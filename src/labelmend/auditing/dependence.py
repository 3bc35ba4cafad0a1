"""Two signs, which need no true label, that mistakes in the labels follow the image."""

import numpy as np
from scipy import sparse
from scipy.optimize import brentq

from labelmend.auditing.blend import Blend
from labelmend.auditing.evidence import Evidence
from labelmend.auditing.folds import Roles
from labelmend.auditing.linear import Linear
from labelmend.dataset import Floats, Ints
from labelmend.ops.belief import Belief
from labelmend.ops.chunks import chunks
from labelmend.ops.packed import UnitVectors, weighted_sums

_SURE_SHARE = 0.4
_FEWEST_WRONG = 10
_CLEAR_LEAN = 0.15
"""In standard deviations."""
_CLEAR_EXCESS = 0.3, 0.8
"""The overlap is a rough figure. Doubt that exceeds it by these shares counts not at all, fully."""


def excess_doubt(blend: Blend, evidence: Evidence, overlap: float) -> tuple[float, float]:
    """Compare the error that the blend expects with the `overlap` that the images show.

    Returns the sharpening that makes them equal, and from 0 to 1 how clearly it is needed.
    """

    def excess(log_factor: float) -> float:
        doubt = 1 - blend.sharpened(np.exp(log_factor))(evidence).best()[1].mean()
        return float(doubt) / max(overlap, 1e-4) - 1

    if (start := excess(0)) <= 0:
        return 1.0, 0.0
    # Where the prior decides most rows, sharpening hardly moves the doubt, and must not run away.
    most = np.log(min(1 + start, 10))
    log_factor = most if excess(most) > 0 else brentq(excess, 0, most, xtol=0.02)
    return float(np.exp(log_factor)), float(np.interp(start, _CLEAR_EXCESS, (0, 1)))


def leaning(
    belief: Belief, rows: Ints, features: UnitVectors, roles: Roles, models: list[Linear]
) -> float:
    """From 0 to 1: how clearly wrong labels name a class that their image leans toward.

    It is measured on the sure ones of `rows`, against the other sure rows of their class, so that
    a confusion which ignores the image, however lopsided, gives zero. `models` has one a fold.
    """
    best, confidence = belief.best()
    sure = confidence >= np.quantile(confidence, 1 - _SURE_SHARE)
    disputed = roles.given[rows] != best
    wrong = sure & disputed
    if wrong.sum() < _FEWEST_WRONG:
        return 0.0
    shares = 1 / np.bincount(best[sure])[best[sure]].astype(np.float32)
    members = shares, (best[sure], rows[sure])
    means = weighted_sums(sparse.csr_array(members, (roles.n_classes, len(features))), features)
    weights = np.stack([model.weight for model in models])

    def lean(at: Ints, labels: Ints) -> Floats:
        leans = np.empty(len(at))
        for part in chunks(len(at), features.shape[1]):
            row, own = rows[at[part]], best[at[part]]
            toward = weights[roles.fold[row], labels[part]] - weights[roles.fold[row], own]
            leans[part] = np.einsum("ij,ij->i", features[row] - means[own], toward)
        return leans

    some = np.flatnonzero(sure)[:2000]
    any_other = (best[some] + 1 + some % (roles.n_classes - 1)) % roles.n_classes
    usual = lean(some, any_other).std() + 1e-9
    effect = np.clip(lean(np.flatnonzero(wrong), roles.given[rows[wrong]]) / usual, -1, 1).mean()
    # Right labels on misjudged images lean too, and a few rows lean by chance.
    misjudged, rate = 1 - confidence[sure].mean(), wrong.sum() / sure.sum()
    effect -= 2 * misjudged / rate + wrong.sum() ** -0.5
    # If sure rows are hardly ever wrong, the disagreement elsewhere is overlap.
    noisy = np.interp((rate - misjudged) / disputed.mean(), (0.05, 0.25), (0, 1))
    return float(np.clip(effect / _CLEAR_LEAN, 0, 1) * noisy)
