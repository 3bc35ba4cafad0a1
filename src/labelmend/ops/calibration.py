"""Calibrating a network's probabilities against labels that are themselves noisy."""

from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from labelmend.dataset import NONE, Floats, Ints, Mask
from labelmend.ops.belief import Belief
from labelmend.ops.posterior import Noise, estimate_noise

_ROWS_TO_FIT = 10_000
_ROWS_A_CLASS = 100


class Calibration(NamedTuple):
    """softmax(sharpness * log p + shift)."""

    sharpness: float
    shift: Floats
    """(classes,)"""

    def __call__(self, belief: Belief) -> Belief:
        log_p = _log(belief, len(self.shift))
        return Belief(belief.classes, self.apply(log_p, belief.classes)[:, :-1].astype(np.float32))

    def apply(self, log_p: Floats, classes: Any) -> Floats:
        """The last column of `log_p` stands for each class that is not listed."""
        with np.errstate(divide="ignore"):
            shifts = np.c_[self.shift[classes], np.log(self.unlisted(classes))]
        return softmax(self.sharpness * log_p + shifts, axis=1)

    def unlisted(self, classes: Any) -> Floats:
        """(rows,) The sum of exp(shift) over the classes that a row does not list.

        A row always lists its label, so a shift that missed the others would give the label away.
        """
        if classes.shape[1] == len(self.shift):
            return np.zeros(len(classes))
        factors = np.exp(self.shift)
        return np.maximum(factors.sum() - factors[classes].sum(1), factors.min())


def calibrate_with_noise(
    belief: Belief, given: Ints, trusted: Mask, n_classes: int
) -> tuple[Calibration, Noise]:
    """Fit the calibration and the noise in turn, each by the likelihood of the given labels.

    Sharpening by a fixed power would confirm the network's own mistakes. This sharpens only as
    far as the labels bear out, and shifts back a class that the network has begun to absorb.
    """
    wanted = max(_ROWS_TO_FIT, _ROWS_A_CLASS * n_classes)
    rows = np.sort(np.random.default_rng(0).permutation(np.flatnonzero(given != NONE))[:wanted])
    belief, given, trusted = belief[rows], given[rows], trusted[rows]
    noise = estimate_noise(belief[~trusted], given[~trusted], n_classes)
    for _ in range(2):
        calibration = fit_calibration(belief, given, trusted, noise)
        noise = estimate_noise(calibration(belief[~trusted]), given[~trusted], n_classes)
    return calibration, noise


def fit_calibration(
    belief: Belief, given: Ints, trusted: Mask, noise: Noise, *, sharpness_only: bool = False
) -> Calibration:
    """The calibration under which the labels are likeliest.

    Sharper probabilities with more noise explain labels almost as well as softer ones with less,
    so a factor on the noise is fitted along. Normal priors steady a small sample.
    """
    classes, n_classes = belief.classes, len(noise.rate)
    log_p = _log(belief, n_classes)
    clean = np.c_[classes == given[:, None], np.zeros(len(given))]
    noisy = np.c_[
        noise.likelihood(*np.broadcast_arrays(classes, given[:, None])), noise.stray(given)
    ]
    change = (noisy - clean) * ~trusted[:, None]
    precision = np.r_[4.0, 1.0, np.ones(n_classes)]

    def cost(theta: Floats) -> tuple[float, Floats]:
        (sharpness, factor), shift = np.exp(theta[:2]), theta[2:]
        calibration = Calibration(sharpness, shift)
        prior = calibration.apply(log_p, classes)
        joint = prior * (clean + factor * change + 1e-12)
        evidence = joint.sum(1, keepdims=True)
        pull = prior - joint / evidence
        # The last column's pull acts on every class, less those that the row lists.
        beyond = pull[:, -1] / np.maximum(calibration.unlisted(classes), 1e-30)
        listed = pull[:, :-1] - beyond[:, None] * np.exp(shift)[classes]
        gradient = np.r_[
            sharpness * (pull * log_p).sum(),
            -factor * (prior * change / evidence).sum(),
            np.bincount(classes.ravel(), listed.ravel(), n_classes) + beyond.sum() * np.exp(shift),
        ]
        return precision @ theta**2 / 2 - np.log(evidence).sum(), gradient + precision * theta

    most_noise = max(np.log(0.95 / max(noise.rate.max(), 1e-3)), 0)
    free = [(-2, most_noise)] + [(None, None)] * n_classes
    bounds = [(-3, 3), *([(0, 0)] * len(free) if sharpness_only else free)]
    start, effort = np.zeros(len(bounds)), {"maxiter": 25}
    theta = minimize(cost, start, jac=True, method="L-BFGS-B", bounds=bounds, options=effort).x
    return Calibration(float(np.exp(theta[0])), theta[2:])


def _log(belief: Belief, n_classes: int) -> Floats:
    """With one more column, for an equal part of what the classes not listed share."""
    each_unlisted = belief.rest / max(n_classes - belief.classes.shape[1], 1)
    return np.log(np.maximum(np.c_[belief.probabilities, each_unlisted], 1e-20))
