"""One belief from several kinds of evidence, weighed by how well they predict unseen labels."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import ndtri

from labelmend.auditing.evidence import EDGE, Evidence
from labelmend.dataset import Floats, Ints
from labelmend.ops.belief import SHORTLIST, Belief
from labelmend.ops.posterior import Noise

_OFFSET_SPREAD = 0.6
_WEIGHT_SPREAD = 10.0
"""The standard deviations of the normal priors on offsets, and on standardised weights."""
_BANDS = 6


@dataclass(frozen=True)
class Blend:
    """p(k | image) ~ prior[k] exp(offset[k] + sum over kinds of weight x score[k])."""

    weights: Floats
    prior: Floats
    offset: Floats

    @property
    def bias(self) -> Floats:
        return (np.log(self.prior) + self.offset).astype(np.float32)

    def sharpened(self, factor: float) -> "Blend":
        return replace(self, weights=self.weights * factor)

    def __call__(self, evidence: Evidence) -> Belief:
        bias = self.bias
        listed = bias[evidence.classes]
        weights = self.weights.astype(np.float32)
        logits = np.tensordot(weights, evidence.scores, 1) + listed
        # With the classes first, numpy reduces over a dozen long rows, which is far faster.
        top = np.maximum(np.ascontiguousarray(logits.T).max(0), -20)
        odds = np.exp(np.maximum(logits - top[:, None], -40))
        total = _row_sums(odds)
        if listed.shape[1] < len(bias):
            others = np.maximum(np.exp(bias).sum() - _row_sums(np.exp(listed)), 0)
            usual = _unlisted(weights @ evidence.edge, len(bias))[0]
            total += others * np.exp(np.clip(usual - top, -40, 40))
        return Belief(evidence.classes, odds / total[:, None])


def fit_blend(evidence: Evidence, given: Ints, noise: Noise, start: Blend) -> tuple[Blend, Noise]:
    """Maximise the labels' likelihood over the blend and the overall level of the noise.

    A softer belief and more noise both explain disagreement, so the two must move together. The
    noise matrix goes along the line I + level (T - I).
    """
    kinds, rows = len(start.weights), len(given)
    exact = (evidence.classes == given[:, None]).astype(np.float32)
    change = noise.likelihood(*np.broadcast_arrays(evidence.classes, given[:, None])) - exact
    stray, scores = noise.stray(given), evidence.scores.reshape(kinds, -1)
    # Units in which the curvature is similar for all parameters.
    level_unit = 1 / (3 * max(float(noise.rate @ start.prior), 0.003) ** 0.5)
    offset_unit = np.minimum(1 / np.sqrt(10 * start.prior), 3)
    units = np.concatenate([1 / evidence.spread(), [level_unit], offset_unit])
    spreads = [_WEIGHT_SPREAD * units[:kinds], [np.inf], np.full(len(offset_unit), _OFFSET_SPREAD)]
    precision = np.concatenate(spreads) ** -2

    def unpack(values: Floats) -> tuple[Blend, float]:
        return Blend(values[:kinds], start.prior, values[kinds + 1 :]), float(values[kinds])

    def loss(scaled: Floats) -> tuple[float, Floats]:
        values = scaled * units
        blend, level = unpack(values)
        belief = blend(evidence).probabilities
        moved = _row_sums(belief * change) + np.maximum(1 - _row_sums(belief), 0) * stray
        likelihood = np.maximum(_row_sums(belief * exact) + level * moved, 1e-12)
        error = (belief * (1 - (exact + level * change) / likelihood[:, None])).ravel()
        by_class = np.bincount(evidence.classes.ravel(), error, len(start.prior))
        by_class -= by_class.sum() * start.prior
        by_kind = scores @ error
        if exact.shape[1] < len(start.prior):
            slope = _unlisted(blend.weights.astype(np.float32) @ evidence.edge, len(start.prior))[1]
            by_kind -= evidence.edge @ (slope * _row_sums(error.reshape(rows, -1)))
        gradient = np.concatenate([by_kind, [-(moved / likelihood).sum()], by_class])
        total = 0.5 * precision @ values**2 - np.log(likelihood).sum(dtype=np.float64)
        return total / rows, (gradient + precision * values) * units / rows

    # Were a class's own label no longer its most common, any belief would explain the labels.
    commonest = noise.habits.max(1).toarray().ravel() + noise.scatter * noise.attraction.max()
    highest = np.clip(0.98 / (noise.rate + commonest).max(), 1, 5)
    # The first kind keeps a little weight, so that a few rows a class still give a classifier.
    bounds = (
        [(0.02, None)] + [(0, None)] * (kinds - 1) + [(0.05 / level_unit, highest / level_unit)]
    )
    best = minimize(
        loss,
        np.concatenate([start.weights, [1], start.offset]) / units,
        jac=True,
        method="L-BFGS-B",
        bounds=bounds + [(None, None)] * len(offset_unit),
        options={"maxiter": 25, "ftol": 1e-6},
    )
    blend, level = unpack(best.x * units)
    return blend, noise.scaled(level)


def _unlisted(edge: Floats, n_classes: int) -> tuple[Floats, Floats]:
    """The log of the mean odds of the classes off the shortlist, and its slope by `edge`.

    A row's scores are taken to fall with their rank as a normal sample's do, from `edge` at the
    end of the list to zero at the median. Among thousands of classes this is most of the belief.
    """
    ranks = np.geomspace(SHORTLIST - 1, n_classes - 1, _BANDS + 1)
    height = -ndtri((SHORTLIST - EDGE / 2 - 1) / n_classes)
    drops = (height + ndtri(np.sqrt(ranks[1:] * ranks[:-1]) / n_classes)) / max(height, 1)
    drops, shares = drops.astype(np.float32), np.diff(ranks / np.ptp(ranks)).astype(np.float32)
    odds = np.exp(-np.minimum(np.outer(drops, np.maximum(edge, 0)), 40))
    mean = shares @ odds
    return edge + np.log(mean), 1 - (edge > 0) * ((shares * drops) @ odds) / mean


def _row_sums(values: Floats) -> Floats:
    return values @ np.ones(values.shape[1], values.dtype)
