"""PLC: Zhang, Zheng, Wu, Goswami and Chen 2021, "Learning with feature-dependent label noise: a
progressive approach"."""

from typing import ClassVar

import torch
from pydantic import Field
from torch import Tensor, nn

from labelmend.methods.base import Options, Task
from labelmend.methods.likelihood_ratio import LikelihoodRatio

_SETTLED = 0.001
"""The threshold rises after an epoch that changes a smaller share of the labels."""


class PlcOptions(Options):
    """Epochs are those of a run of 180."""

    start: int = Field(8, gt=0)
    window: int = Field(5, gt=0)
    first_threshold: float = Field(0.3, ge=0, le=1)
    threshold_step: float = Field(0.1, ge=0)
    last_threshold: float = Field(0.9, ge=0, le=1)


class Plc(LikelihoodRatio):
    options_type: ClassVar[type[Options]] = PlcOptions
    options: PlcOptions

    def __init__(self, encoder: nn.Module, task: Task, options: PlcOptions) -> None:
        super().__init__(encoder, task, options)
        self.threshold = nn.Buffer(torch.tensor(options.first_threshold))

    def thresholds(self) -> Tensor:
        """One for all rows, or (N,)."""
        return self.threshold

    def relabel(self, epoch: int) -> None:
        if self.apply_test(self.thresholds()) < _SETTLED:
            self.threshold.add_(self.options.threshold_step).clamp_(max=self.options.last_threshold)

    def figures(self) -> dict[str, float]:
        return super().figures() | {"threshold": self.threshold.item()}
