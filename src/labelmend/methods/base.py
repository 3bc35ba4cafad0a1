"""What every training method is, and what it is given."""

from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Protocol

import torch
from pydantic import BaseModel, ConfigDict
from torch import Tensor, nn

from labelmend.dataset import NONE, Ints, Mask
from labelmend.feeds.views import Views
from labelmend.models import ranks
from labelmend.models.classifier import Head
from labelmend.ops.belief import Belief
from labelmend.ops.losses import one_hot


class Options(BaseModel):
    """A method's own settings."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


@dataclass(frozen=True)
class Start:
    """What an audit of the pretrained encoder's features concluded."""

    posterior: Belief
    head: Head


@dataclass(frozen=True)
class Task:
    """All that a method knows of the training rows. True labels have no place here."""

    labels: Tensor
    """(N,) given classes, `NONE` for an unlabelled row."""
    trusted: Tensor
    classes: int
    width: int
    """The length of the encoder's feature vector."""
    epochs: int
    warmup_epochs: int
    """The epochs before a method starts to doubt labels."""
    start: Start | None = None
    as_read: tuple[Ints, Mask] | None = None
    """The labels and trusted marks before any review. Reviewed rows were picked for being
    doubtful, so only these show how noisy the labels are."""


class Batch(NamedTuple):
    """Always of the same size. Each call of `weak` or `strong` draws a new view."""

    rows: Tensor
    stored: Tensor
    views: Views

    def weak(self) -> Tensor:
        return self.views.weak(self.stored)

    def strong(self) -> Tensor:
        return self.views.strong(self.stored)


class Scan(Protocol):
    def __call__(self, rows: Tensor | None = None) -> Tensor:
        """The encoder's (len(rows), width) features of unaugmented rows; by default of all."""


class Method(nn.Module):
    """A module whose forward is the objective.

    It never sees an optimizer, a loader or a file. All state that changes is in buffers updated
    in place, so that checkpoints need no code here. `forward` keeps its shapes static and never
    waits for the device: it selects rows by weight or by index, not by a boolean mask.
    """

    options_type: ClassVar[type[Options]] = Options
    views: ClassVar[int] = 1
    """How many views of each row a step encodes."""
    starts_from_audit: ClassVar[bool] = False

    def __init__(self, encoder: nn.Module, task: Task, options: Any) -> None:
        super().__init__()
        self.encoder, self.task, self.options = encoder, task, options
        self.linear = nn.Linear(task.width, task.classes)
        # A random head would first have to be unlearned, at a pretrained encoder's expense.
        nn.init.zeros_(self.linear.weight)
        nn.init.zeros_(self.linear.bias)
        self.given = nn.Buffer(task.labels.clone(), persistent=False)
        self.trusted = nn.Buffer(task.trusted.clone(), persistent=False)

    @classmethod
    def check_trusted(cls, count: int) -> None:
        """Raise `InputError` if so few trusted rows will not do. Asked before any image is read."""

    def forward(self, batch: Batch) -> Tensor:
        raise NotImplementedError

    def begin_epoch(self, epoch: int, scan: Scan) -> Tensor | None:
        """Update the buffers. May return the rows to train on, repeats allowed, in place of all."""
        return None

    def finish(self, scan: Scan) -> None:
        """Called after the last epoch, before `judge` and `head`."""

    def figures(self) -> dict[str, float]:
        """The method's own entries in the epoch's metrics."""
        return {}

    def logits(self, features: Tensor) -> Tensor:
        return self.linear(features)

    def predict(self, x: Tensor) -> Tensor:
        """(N, K) logits of the head that is used at test time."""
        return self.logits(self.encoder(x))

    def head(self) -> Head:
        return Head(self.linear.weight, self.linear.bias)

    def judge(self, features: Tensor, labels: Tensor, rows: Tensor | None) -> tuple[Tensor, Tensor]:
        """(N, K) probabilities of the true class, and (N,) labels as the method would leave them.

        `rows` are indices into the task, or None for rows that were not trained on. By default
        the prediction replaces a label that it scores under one half.
        """
        probabilities = self.logits(features).softmax(1)
        doubted = pick(probabilities, labels) < 0.5
        return probabilities, torch.where(doubted, probabilities.argmax(1), labels)

    def one_hot(self, labels: Tensor) -> Tensor:
        return one_hot(labels, self.task.classes)


def pick(values: Tensor, labels: Tensor) -> Tensor:
    """Each row's entry of (N, K) values for its label, or zero if it has none."""
    return values.gather(1, labels.clamp_min(0)[:, None])[:, 0] * (labels != NONE)


def mean_over(losses: Tensor, weights: Tensor) -> Tensor:
    """The weighted mean over the whole batch, across ranks; zero if nothing has weight."""
    weights = weights.to(losses.dtype)
    return ranks.gather(losses * weights).sum() / ranks.gather(weights).sum().clamp_min(1e-6)


def share(mask: Tensor) -> float:
    return mask.float().mean().item()


def label_figures(labels: Tensor, given: Tensor) -> dict[str, float]:
    """The shares of the rows that are trained on, and that are trained towards another class."""
    kept = labels != NONE
    return {"kept": share(kept), "relabelled": share(kept & (labels != given))}
