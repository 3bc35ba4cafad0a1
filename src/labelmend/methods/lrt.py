"""LRT: Zheng et al. 2020, "Error-bounded correction of noisy labels"."""

import torch
from pydantic import Field
from torch import Tensor, nn

from labelmend.dataset import NONE
from labelmend.methods.base import Batch, Options, Task, mean_over
from labelmend.methods.likelihood_ratio import STATED_EPOCHS, LikelihoodRatio
from labelmend.ops.losses import cross_entropy


class LrtOptions(Options):
    """Epochs are those of a run of 180."""

    start: int = Field(30, gt=0)
    window: int = Field(10, gt=0)
    ratio: float = Field(1.2, ge=1)
    """How many times likelier than the label another class must be, before `growth`."""
    growth: float = Field(0.02, ge=0)
    interval: int = Field(40, gt=0)
    """Epochs between two copies of the labels for the retroactive loss."""


class Lrt(LikelihoodRatio):
    options_type = LrtOptions
    options: LrtOptions

    def __init__(self, encoder: nn.Module, task: Task, options: LrtOptions) -> None:
        super().__init__(encoder, task, options)
        self.earlier_labels = nn.Buffer(torch.full_like(task.labels, NONE))

    def forward(self, batch: Batch) -> Tensor:
        labels, earlier = self.labels[batch.rows], self.earlier_labels[batch.rows]
        targets = self.one_hot(labels) + self.one_hot(earlier)
        return mean_over(cross_entropy(self.predict(batch.weak()), targets), labels != NONE)

    def relabel(self, epoch: int) -> None:
        since_start = epoch - self.start
        if since_start % self.stretched(self.options.interval) == 0:
            self.earlier_labels.copy_(self.labels)
        stated = 1 + since_start * STATED_EPOCHS / self.task.epochs
        self.apply_test(1 / (self.options.ratio + self.options.growth * stated))
