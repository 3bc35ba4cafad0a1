"""Rounds of learning from the labels as mended so far, and mending them again.

Each fold has its own copy of the mended labels, made without that fold's labels. So no row's
label comes back to it through the rows that it helped to mend, and held-out likelihood stays honest.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from labelmend.auditing.blend import Blend
from labelmend.auditing.evidence import ABSENT, Evidence, Panel, gather
from labelmend.auditing.folds import Roles
from labelmend.auditing.linear import Prototypes, Regressions
from labelmend.auditing.survey import Survey
from labelmend.auditing.weighing import (
    Weighing,
    decisive,
    dependence,
    fit_labels,
    noise_of,
    sharpness,
)
from labelmend.dataset import NONE, Floats, Ints
from labelmend.ops.belief import SHORTLIST, Belief, top_classes
from labelmend.ops.chunks import chunks
from labelmend.ops.posterior import posterior, uniform_noise
from labelmend.progress import progress

_ROUNDS = 5
_ROUNDS_WITHOUT_REGRESSION = 2
"""A regression would learn people's mistakes from labels that are not yet mended."""
_SAMPLE = 12_000
_VERIFIED_VOTES = 4
_HARD = 1
DEBUG = None


@dataclass(frozen=True)
class Mended:
    evidence: Evidence
    """On every row, from the models that never saw its fold."""
    panels: list[Panel]
    weighing: Weighing
    informative: bool
    """Whether the embeddings predict the labels better than chance."""


def mend(found: Survey, roles: Roles, pred_probs: Floats | None, seed: int) -> Mended:
    mender = _Mender(found, roles, pred_probs, seed)
    with progress("Weighing the evidence", _ROUNDS) as advance:
        state = mender.judge(None, regress=False)
        for done in range(1, _ROUNDS):
            advance(1)
            if state.informative:
                mender.relabel(state)
            state = mender.judge(state, regress=done >= _ROUNDS_WITHOUT_REGRESSION)
    return state


class _Mender:
    def __init__(self, found: Survey, roles: Roles, pred_probs: Floats | None, seed: int) -> None:
        self.found, self.roles, self.pred_probs = found, roles, pred_probs
        self.prototypes = Prototypes(found.features, roles)
        self.regressions = Regressions(found.features, roles, seed)
        self.votes = found.neighbours.weights(found.falloff)
        self.votes[roles.anchored[found.neighbours.rows]] *= _VERIFIED_VOTES
        self.targets = [self._as_targets(None)] * roles.n_folds
        self.present = self.targets[0].sum(0) > 0
        self.sample = roles.fair[:_SAMPLE]

    def judge(self, last: Mended | None, *, regress: bool) -> Mended:
        """Fit each fold's models to its targets, and weigh what they say of that fold."""
        roles = self.roles
        counts = sum(targets.sum(0) for targets in self.targets) / roles.n_folds
        prior = np.where(self.present, (counts + 1) / (counts + self.present).sum(), ABSENT)
        prior = prior.astype(np.float32)
        if regress:
            self.regressions.improve(self.targets)
        self.moments = [self.prototypes.moments(targets) for targets in self.targets]
        panels = []
        for fold, targets in enumerate(self.targets):
            linear = [self.prototypes.fit(self.moments[fold], {fold})]
            linear += [self.regressions.without(fold, prior)] if regress else []
            panels.append(Panel(linear, targets, prior))
        evidence, favourites = self._hear(panels)
        informative = (
            last.informative
            if last
            else any(
                _beats_chance(picks[roles.fair], roles.given[roles.fair]) for picks in favourites
            )
        )
        weighing = self._weigh(evidence, favourites[0], panels, last)
        state = Mended(evidence, panels, weighing, informative)
        if DEBUG:
            DEBUG(self, state)
        return state

    def relabel(self, state: Mended) -> None:
        """Mend each fold's copy of the labels. Prototypes leave out the row's fold as well."""
        roles, weighing = self.roles, state.weighing
        classes = state.evidence.classes
        for fold, panel in enumerate(state.panels):
            truth = np.empty(classes.shape, np.float32)
            for other in range(roles.n_folds):
                if other != fold:
                    prototypes = self.prototypes.fit(self.moments[fold], {fold, other})
                    inner = replace(panel, linear=[prototypes, *panel.linear[1:]])
                for rows in self._batches(other):
                    if other == fold:
                        evidence = state.evidence[rows]
                    else:
                        evidence = gather(self._scores(inner, rows, hidden=fold), classes[rows])
                    belief = weighing.decisive(evidence)
                    truth[rows] = posterior(belief, roles.given[rows], weighing.noise).probabilities
            self.targets[fold] = self._as_targets(Belief(classes, truth))

    def _hear(self, panels: list[Panel]) -> tuple[Evidence, Ints]:
        """The evidence on each row's shortlist, and (kinds, rows) each kind's favourite class."""
        roles = self.roles
        kinds = len(panels[0].linear) + 1 + (self.pred_probs is not None)
        shape = len(roles.fold), min(SHORTLIST, roles.n_classes)
        heard = Evidence(np.empty(shape, np.int32), np.empty((kinds, *shape), np.float32))
        favourites = np.empty((kinds, shape[0]), np.int64)
        for fold, panel in enumerate(panels):
            for rows in self._batches(fold):
                scores = self._scores(panel, rows, hidden=NONE)
                heard.classes[rows] = classes = panel.shortlist(scores, roles.given[rows])
                heard.scores[:, rows] = gather(scores, classes).scores
                favourites[:, rows] = [kind.argmax(1) for kind in scores]
        return heard, favourites

    def _weigh(
        self, evidence: Evidence, nearest: Ints, panels: list[Panel], last: Mended | None
    ) -> Weighing:
        roles, sample, prior = self.roles, self.sample, panels[0].prior
        seen, given = evidence[sample], roles.given[sample]
        offset = last.weighing.likeliest.offset if last else np.zeros(roles.n_classes)
        if last and len(last.weighing.likeliest.weights) == len(seen.scores):
            blend = replace(last.weighing.likeliest, prior=prior)
        else:
            blend = Blend(3 / len(seen.scores) / seen.spread(), prior, offset)
        noise = (
            last.weighing.noise
            if last
            else noise_of(blend.sharpened(2)(seen), given, len(prior), None)
        )
        blend, noise = fit_labels(seen, given, blend, noise)

        close = self.found.neighbours.rows[sample, :3]
        best = blend(evidence).best()[0]
        crossing = min((picks[close] != picks[sample, None]).mean() for picks in (best, nearest))
        gaussian = Blend(np.eye(len(blend.weights))[0], prior, np.zeros(len(prior)))
        overlap = max(crossing, 1 - gaussian(seen).best()[1].mean())
        factor = sharpness(blend, seen, overlap)
        calibrated = blend.sharpened(factor)
        noise = noise_of(
            calibrated(evidence[roles.fair]), roles.given[roles.fair], len(prior), noise
        )
        if last is None:
            self.first = [panel.linear[0] for panel in panels]
        wide = roles.fair[:50_000]
        leaning = dependence(
            calibrated(evidence[wide]),
            roles.given[wide],
            self.found.features[wide],
            self.first,
            roles.fold[wide],
        )
        self.info = overlap, 1 - blend(seen).best()[1].mean(), factor, leaning
        return Weighing(blend, calibrated, decisive(blend, seen, factor, leaning), noise)

    def _batches(self, fold: int) -> Iterator[Ints]:
        rows = np.flatnonzero(self.roles.fold == fold)
        width = max(self.roles.n_classes, self.found.features.shape[1])
        return (rows[part] for part in chunks(len(rows), width))

    def _scores(self, panel: Panel, rows: Ints, hidden: int) -> list[Floats]:
        voters = self.found.neighbours.rows[rows]
        weights = self.votes[rows] * (self.roles.fold[voters] != hidden)
        scores = panel.scores(self.found.features[rows], voters, weights)
        if self.pred_probs is not None:
            told = np.asarray(self.pred_probs[self.found.order[rows]], np.float32)
            scores.append(np.log1p(np.nan_to_num(told) / (1e-3 * panel.prior)))
        return scores

    def _as_targets(self, truth: Belief | None) -> sparse.csr_array:
        """(rows, classes) Each row that is learned from sums to one, and the others are empty."""
        roles = self.roles
        fixed = roles.targets != NONE
        shape = len(fixed), roles.n_classes
        soft = sparse.csr_array(shape, dtype=np.float32)
        if truth is not None:
            kept = truth.probabilities * (truth.probabilities >= 0.01)
            free = fixed & ~roles.anchored & kept.any(1)
            kept *= (free / (kept.sum(1) + 1e-30)).astype(np.float32)[:, None]
            soft, fixed = Belief(truth.classes, kept).matrix(roles.n_classes), fixed & ~free
        hard = Belief(np.maximum(roles.targets, 0)[:, None], fixed[:, None].astype(np.float32))
        return soft + hard.matrix(roles.n_classes)


def _beats_chance(predicted: Ints, given: Ints) -> bool:
    """Whether Cohen's kappa is clearly above zero."""
    size, rows = max(predicted.max(), given.max()) + 1, len(given)
    first, second = (np.bincount(labels, minlength=size) / rows for labels in (predicted, given))
    chance = first @ second
    variance = max(chance + chance**2 - (first * second) @ (first + second), 0)
    return bool((predicted == given).sum() - rows * chance > 4 * np.sqrt(rows * variance) + 1)
