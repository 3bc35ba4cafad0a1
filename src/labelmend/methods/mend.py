"""The default recipe: LC-CPC's classifier, with the audit's label posterior for its targets."""

import numpy as np
import pandas as pd
import torch
from pydantic import Field
from torch import Tensor, nn

from labelmend.dataset import NONE, Floats, Ints, Mask
from labelmend.methods.base import Scan, Task, label_figures
from labelmend.methods.prototypical import Prototypical, PrototypicalOptions, target_loss
from labelmend.ops.belief import SHORTLIST, Belief, concatenate, shortlist, to_numpy
from labelmend.ops.calibration import calibrate_with_noise, fit_calibration
from labelmend.ops.chunks import chunks
from labelmend.ops.posterior import Noise, estimate_noise, posterior
from labelmend.ops.relabelling import relabel

_MOST_HELD_OUT = 1000


class MendOptions(PrototypicalOptions):
    mixup_alpha: float = Field(1.0, gt=0)
    relabel_confidence: float = Field(0.8, ge=0, le=1)
    """The posterior that another class needs before a row is trained towards it."""
    first_share: float = Field(0.3, ge=0, le=1)
    """The share of each class, surest first, that may be relabelled at first. It grows to 1."""
    sharpness: float = Field(2.0, gt=0)
    """Targets are the posterior to this power."""
    rebalance: float = Field(0.25, ge=0, le=1)
    """A class is weighted by its size to the minus this power."""
    trusted_weight: float = Field(3.0, gt=0)
    """Trusted rows alone include the hard cases that selection by confidence leaves out."""
    audit_share: float = Field(0.75, ge=0, le=1)
    """The starting audit's part in the posterior. It fades as a fine-tuned encoder outgrows it."""
    held_out: float = Field(0.04, ge=0, le=0.5)
    """The share of rows, at most 1,000, whose labels only calibrate the final probabilities."""


class Mend(Prototypical):
    options_type = MendOptions
    options: MendOptions
    starts_from_audit = True

    def __init__(self, encoder: nn.Module, task: Task, options: MendOptions) -> None:
        super().__init__(encoder, task, options)
        self._given, self._trusted = task.labels.numpy(), task.trusted.numpy()
        self._held_out = hold_out(self._given, ~self._trusted, options.held_out)
        if task.start is None:
            listed = np.arange(min(SHORTLIST, task.classes))
            classes = (self._given[:, None] + listed) % task.classes
            belief = Belief(classes, (classes == self._given[:, None]).astype(np.float32))
        else:
            belief = task.start.posterior
            self.linear.weight.data.copy_(task.start.head.weight)
            self.linear.bias.data.copy_(task.start.head.bias)
        # The posterior, and the targets made of it, over a few classes a row.
        self.classes = nn.Buffer(torch.zeros(belief.classes.shape, dtype=torch.long))
        self.posterior = nn.Buffer(torch.zeros(belief.classes.shape))
        self.weights = nn.Buffer(torch.zeros(belief.classes.shape))
        self.class_weights = nn.Buffer(torch.ones(task.classes))
        self.sizes = nn.Buffer(torch.zeros(task.classes))
        self._adopt(belief, admitted=1)

    def targets(self, rows: Tensor) -> Tensor:
        return self._spread(self.weights, rows) * self.class_weights

    def supervised(self, mixed: Tensor, strong: Tensor, targets: Tensor) -> Tensor:
        return mixed + target_loss(self.linear(strong), targets)

    def begin_epoch(self, epoch: int, scan: Scan) -> None:
        self.set_decay(epoch)
        warmup, first = self.task.warmup_epochs, self.options.first_share
        if epoch >= warmup:
            done = (epoch - warmup) / (self.task.epochs - warmup)
            admitted = 1 if self.task.start else first + (1 - first) * done
            self._adopt(self._infer(scan())[0], admitted)

    def finish(self, scan: Scan) -> None:
        features = scan()
        # Weighting a class in the loss has multiplied its odds by as much.
        self.linear.bias.sub_(self.class_weights.log())
        belief, noise = self._infer(features)
        self._adopt(belief, admitted=1)
        self._calibrate_head(features, noise)

    def judge(self, features: Tensor, labels: Tensor, rows: Tensor | None) -> tuple[Tensor, Tensor]:
        if rows is not None:
            probabilities = self._spread(self.posterior, rows)
        else:
            # Validation and test labels are often cleaner, so they get their own noise estimate.
            belief = shortlist(self.linear(features).softmax(1), labels)
            belief = posterior(belief, labels, estimate_noise(belief, labels, self.task.classes))
            probabilities = features.new_tensor(belief.matrix(self.task.classes).toarray())
        mended = relabel(to_numpy(labels), shortlist(probabilities, labels), to_numpy(self.sizes))
        return probabilities, labels.new_tensor(mended)

    @property
    def labels(self) -> Tensor:
        """The class that each row is mostly trained towards, or `NONE`."""
        weight, place = self.weights.max(1, keepdim=True)
        return torch.where(weight > 0, self.classes.gather(1, place), NONE)[:, 0]

    def figures(self) -> dict[str, float]:
        return label_figures(self.labels, self.given)

    def _infer(self, features: Tensor) -> tuple[Belief, Noise]:
        """The posterior over each row's true class, from both heads and the given label."""
        belief = self._belief(features)
        labels, trusted = self.task.as_read or (self._given, self._trusted)
        calibration, noise = calibrate_with_noise(belief, labels, trusted, self.task.classes)
        own = posterior(calibration(belief), self._given, noise)
        if self.task.start is None:
            return own, noise
        audit, part = self.task.start.posterior.probabilities, self.options.audit_share
        if next(self.encoder.parameters(), None) is not None:
            part *= self.decay.item()
        return Belief(own.classes, part * audit + (1 - part) * own.probabilities), noise

    def _belief(self, features: Tensor) -> Belief:
        """Probabilities for each row's likeliest classes; after an audit, for those it listed."""
        parts = []
        for rows in chunks(len(features), self.task.classes):
            probabilities = self.both_heads(features[rows])
            if self.task.start is None:
                parts.append(shortlist(probabilities, self._given[rows]))
            else:
                listed = self.classes[rows]
                parts.append(Belief(to_numpy(listed), to_numpy(probabilities.gather(1, listed))))
        return concatenate(parts)

    def _adopt(self, belief: Belief, admitted: float) -> None:
        certain = belief.classes == self._given[:, None]
        probabilities = np.where(self._trusted[:, None], certain, belief.probabilities)
        belief = Belief(belief.classes, probabilities)
        kept = select(belief, self._given, admitted, self.options.relabel_confidence)
        importance = np.where(self._trusted, self.options.trusted_weight, kept & ~self._held_out)
        weights = importance[:, None] * sharpen(probabilities, self.options.sharpness)
        sizes = 1 + np.bincount(belief.classes.ravel(), weights.ravel(), self.task.classes)
        for buffer, values in (
            (self.classes, belief.classes),
            (self.posterior, probabilities),
            (self.weights, weights),
            (self.sizes, belief[self._given != NONE].sizes(self.task.classes)),
            (self.class_weights, (sizes.max() / sizes) ** self.options.rebalance),
        ):
            buffer.copy_(torch.tensor(values, dtype=buffer.dtype))

    def _calibrate_head(self, features: Tensor, noise: Noise) -> None:
        """Scale the logits to suit the held-out rows. Those trained on would flatter them."""
        held, given = self._held_out, self._given[self._held_out]
        belief = shortlist(self.linear(features[torch.from_numpy(held)]).softmax(1), given)
        found = fit_calibration(belief, given, self._trusted[held], noise, sharpness_only=True)
        for parameter in self.linear.parameters():
            parameter.mul_(found.sharpness)

    def _spread(self, listed: Tensor, rows: Tensor) -> Tensor:
        """Values for each row's listed classes, as (len(rows), K)."""
        zeros = listed.new_zeros(len(rows), self.task.classes)
        return zeros.scatter(1, self.classes[rows], listed[rows])


def select(belief: Belief, given: Ints, admitted: float, least_confidence: float) -> Mask:
    """The rows to train on: those whose label stands, and each class's surest relabels.

    Ranking within a class gives a small or hard class the same share as an easy one.
    """
    best, confidence = belief.best()
    rank = pd.Series(confidence).groupby(best).rank(method="min", ascending=False, pct=True)
    stands = (best == given) & (confidence > belief.rest)
    return stands | ((rank.to_numpy() <= admitted) & (confidence > least_confidence))


def sharpen(probabilities: Floats, power: float) -> Floats:
    raised = probabilities.astype(np.float64) ** power
    return raised / np.maximum(raised.sum(1, keepdims=True), 1e-300)


def hold_out(given: Ints, eligible: Mask, share: float) -> Mask:
    """Every so many eligible rows of each class, so that a very small class gives none."""
    eligible = eligible & (given != NONE)
    share = min(share, _MOST_HELD_OUT / max(eligible.sum(), 1))
    place = pd.Series(eligible).groupby(given).cumsum().to_numpy()
    return eligible & (np.floor(place * share) > np.floor((place - 1) * share))
