"""Rounds of learning from the labels as mended so far, and mending them again.

Each fold has its own copy of the mended labels, made without that fold's labels. So no label comes
back to its row through the rows that it helped to mend, and held-out likelihood stays honest.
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
from labelmend.auditing.weighing import Weigher, Weighing
from labelmend.dataset import NONE, Floats, Ints
from labelmend.ops.belief import SHORTLIST, Belief
from labelmend.ops.chunks import chunks
from labelmend.ops.posterior import posterior
from labelmend.progress import progress

_FEWEST_ROUNDS, _MOST_ROUNDS = 4, 10
_SETTLED = 0.02
"""Further rounds are made while each moves the doubt by more than this share."""
_VERIFIED_VOTES = 4


@dataclass(frozen=True)
class Mended:
    evidence: Evidence
    """On every row, from the models that never saw its fold."""
    panels: list[Panel]
    weighing: Weighing
    informative: bool
    """Whether the embeddings predict the labels better than chance."""

    @property
    def for_unlabelled(self) -> Blend:
        """With no label to overrule, a row may belong to any class, however small."""
        return replace(self.weighing.calibrated, prior=self.panels[0].prior)


def mend(found: Survey, roles: Roles, pred_probs: Floats | None, seed: int) -> Mended:
    mender = _Mender(found, roles, pred_probs, seed)
    with progress("Weighing the evidence", _FEWEST_ROUNDS) as advance:
        # A regression would learn people's mistakes from labels that are not yet mended.
        panels = mender.learn(regress=False)
        evidence, favourites = mender.hear(panels)
        given, weigh = roles.given[roles.fair], Weigher(found, roles, panels)
        informative = any(_beats_chance(picks[roles.fair], given) for picks in favourites)
        weighing = weigh(evidence, panels[0].prior)
        for done in range(1, _MOST_ROUNDS):
            advance(1)
            if informative:
                mender.relabel(panels, evidence, weighing)
            del evidence
            panels, doubt = mender.learn(regress=True), weighing.doubt
            evidence = mender.hear(panels)[0]
            weighing = weigh(evidence, panels[0].prior)
            settled = abs(weighing.doubt - doubt) < _SETTLED * doubt + 1e-4
            if (settled and done + 1 >= _FEWEST_ROUNDS) or not informative:
                break
    return Mended(evidence, panels, weighing, informative)


class _Mender:
    def __init__(self, found: Survey, roles: Roles, pred_probs: Floats | None, seed: int) -> None:
        self.found, self.roles, self.pred_probs = found, roles, pred_probs
        self.prototypes = Prototypes(found.features, roles)
        self.regressions = Regressions(found.features, roles, seed)
        self.votes = found.neighbours.weights(found.falloff)
        self.votes[roles.anchored[found.neighbours.rows]] *= _VERIFIED_VOTES
        self.targets = [self._as_targets(None)] * roles.n_folds
        self.present = self.targets[0].sum(0) > 0

    def learn(self, *, regress: bool) -> list[Panel]:
        """Fit each fold's models to its copy of the labels."""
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
        return panels

    def relabel(self, panels: list[Panel], heard: Evidence, weighing: Weighing) -> None:
        """Mend each fold's copy of the labels. Prototypes leave out the row's fold as well."""
        roles, classes = self.roles, heard.classes
        for fold, panel in enumerate(panels):
            truth = np.empty(classes.shape, np.float32)
            for other in range(roles.n_folds):
                if other != fold:
                    prototypes = self.prototypes.fit(self.moments[fold], {fold, other})
                    inner = replace(panel, linear=[prototypes, *panel.linear[1:]])
                for rows in self._batches(other):
                    if other == fold:
                        evidence = heard[rows]
                    else:
                        evidence = gather(self._scores(inner, rows, hidden=fold), classes[rows])
                    belief = weighing.teaching(evidence)
                    truth[rows] = posterior(belief, roles.given[rows], weighing.noise).probabilities
            self.targets[fold] = self._as_targets(Belief(classes, truth))

    def hear(self, panels: list[Panel]) -> tuple[Evidence, Ints]:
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
    variance = max(float(chance + chance**2 - (first * second) @ (first + second)), 0)
    return bool((predicted == given).sum() - rows * chance > 3 * np.sqrt(rows * variance) + 1)
