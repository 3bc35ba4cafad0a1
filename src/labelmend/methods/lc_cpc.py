"""LC-CPC: Xu, Lin, Cai and Wang 2023, "Label correction using contrastive prototypical classifier
for noisy label learning"."""

from typing import Literal

import torch
from pydantic import Field
from torch import Tensor, nn

from labelmend.dataset import NONE
from labelmend.methods.base import Scan, Task, label_figures, pick
from labelmend.methods.prototypical import Prototypical, PrototypicalOptions
from labelmend.ops.disks import class_means


class LcCpcOptions(PrototypicalOptions):
    low_threshold: float | None = Field(None, ge=0, le=1)
    """By default chance level, 1 / K: the paper's value for symmetric noise on CIFAR-10."""
    high_threshold: float = Field(0.9, ge=0, le=1)
    prototypes: Literal["learned", "class-mean"] = "learned"
    correction: bool = True


class LcCpc(Prototypical):
    options_type = LcCpcOptions
    options: LcCpcOptions

    def __init__(self, encoder: nn.Module, task: Task, options: LcCpcOptions) -> None:
        super().__init__(encoder, task, options)
        self.prototypes.requires_grad_(options.prototypes == "learned")
        self.labels = nn.Buffer(task.labels.clone())
        """The clean set's labels, and `NONE` for the rows outside it."""

    def targets(self, rows: Tensor) -> Tensor:
        return self.one_hot(self.labels[rows])

    def begin_epoch(self, epoch: int, scan: Scan) -> None:
        self.set_decay(epoch)
        correcting = self.options.correction and epoch >= self.task.warmup_epochs
        if not correcting and self.prototypes.requires_grad:
            return
        features = scan()
        if not self.prototypes.requires_grad:
            clean = self.labels != NONE
            z = self.projection(features[clean])
            self.prototypes.copy_(class_means(z, self.labels[clean], self.task.classes))
        if correcting:
            labels = self._clean_labels(self.both_heads(features), self.given)
            self.labels.copy_(torch.where(self.trusted, self.given, labels))

    def judge(self, features: Tensor, labels: Tensor, rows: Tensor | None) -> tuple[Tensor, Tensor]:
        if not self.options.correction:
            return super().judge(features, labels, rows)
        probabilities = self.both_heads(features)
        clean = self._clean_labels(probabilities, labels)
        return probabilities, torch.where(clean == NONE, labels, clean)

    def figures(self) -> dict[str, float]:
        return label_figures(self.labels, self.given)

    def _clean_labels(self, probabilities: Tensor, given: Tensor) -> Tensor:
        low = self.options.low_threshold
        low = 1 / self.task.classes if low is None else low
        return clean_labels(probabilities, given, low, self.options.high_threshold)


def clean_labels(probabilities: Tensor, given: Tensor, low: float, high: float) -> Tensor:
    """Eq. 13: each row's label in the clean set, or `NONE`. A confident prediction comes first."""
    confidence, predicted = probabilities.max(1)
    plausible = torch.where(pick(probabilities, given) > low, given, NONE)
    return torch.where(confidence > high, predicted, plausible)
