"""Classifying new embeddings with what an audit has learned."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from labelmend.auditing.blend import Blend, fit_blend
from labelmend.auditing.evidence import Evidence, Panel, gather
from labelmend.auditing.folds import Roles
from labelmend.auditing.linear import Linear
from labelmend.auditing.mending import Mended
from labelmend.auditing.survey import NEIGHBOURS, Survey
from labelmend.dataset import NONE, Floats, Ints
from labelmend.ops.chunks import chunks
from labelmend.ops.neighbours import nearest_cells, search
from labelmend.ops.posterior import uniform_noise

_SAMPLE = 10_000


@dataclass(frozen=True)
class Predictor:
    """All the kinds of evidence, the neighbours included, so it holds the training features."""

    found: Survey
    panel: Panel
    blend: Blend

    def __call__(self, embeddings: Floats) -> Floats:
        """(rows, classes) Calibrated probabilities."""
        found = self.found
        features = found.projection(embeddings, np.arange(len(embeddings)))
        probes = nearest_cells(features, found.centres)
        near = search(features, probes, found.features, found.homes, NEIGHBOURS)
        weights = near.weights(found.falloff)
        probabilities = np.empty((len(features), len(self.blend.prior)))
        for part in chunks(*probabilities.shape):
            scores = self.panel.scores(features[part], near.rows[part], weights[part])
            logits = np.tensordot(self.blend.weights[: len(scores)], scores, 1) + self.blend.bias
            probabilities[part] = softmax(logits, axis=1)
        return probabilities


def mean_panel(panels: list[Panel]) -> Panel:
    targets = sum((panel.targets for panel in panels[1:]), panels[0].targets) / len(panels)
    return Panel(_mean_linear(panels), targets, panels[0].prior)


def _mean_linear(panels: list[Panel]) -> list[Linear]:
    return [Linear.mean(kind) for kind in zip(*(p.linear for p in panels), strict=True)]


def linear_layer(found: Survey, roles: Roles, mended: Mended, labels: Ints) -> Linear:
    """The linear evidence as one layer on the raw embedding.

    A layer cannot scale its input to unit length, so the kinds are weighed again without that
    step: each fold's models against the mended `labels` of the rows that they never saw.
    """
    rows, projection = np.flatnonzero(roles.targets != NONE)[:_SAMPLE], found.projection
    usual = np.float32(1 / np.hypot(1, projection.lift))
    features = found.features[rows] * (usual * projection.lift / found.features[rows, -1:])
    classes = mended.evidence.classes[rows]
    scores = np.empty((len(mended.panels[0].linear), *classes.shape), np.float32)
    for fold, panel in enumerate(mended.panels):
        inside = np.flatnonzero(roles.fold[rows] == fold)
        for at in (inside[part] for part in chunks(len(inside), roles.n_classes)):
            scores[:, at] = gather([m(features[at]) for m in panel.linear], classes[at]).scores
    evidence, prior = Evidence(classes, scores), mended.panels[0].prior
    start = Blend(1 / evidence.spread(), prior, np.zeros(len(prior)))
    blend, _ = fit_blend(evidence, labels[rows], uniform_noise(len(prior), 1e-3), start)

    kinds = _mean_linear(mended.panels)
    weight = np.tensordot(blend.weights, [kind.weight for kind in kinds], 1) * usual
    bias = blend.weights @ np.array([kind.bias for kind in kinds]) + blend.bias
    raw = weight[:, :-1] @ projection.axes.T
    bias += weight[:, -1] * projection.lift - raw @ projection.centre
    return Linear(raw.astype(np.float32), bias.astype(np.float32))
