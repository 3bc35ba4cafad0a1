"""What LRT, PLC and BLC share: relabelling by a test on the mean of recent predictions."""

import math
from typing import Any

import torch
from torch import Tensor, nn

from labelmend.dataset import NONE
from labelmend.methods.base import Batch, Method, Scan, Task, pick, share
from labelmend.methods.prototypical import target_loss
from labelmend.ops.chunks import chunks

STATED_EPOCHS = 180
"""The authors state their schedules for a run of this length. They stretch to any other."""
_LIKELIEST = 10
"""How many classes of each prediction are remembered, so that memory does not grow with K."""


class LikelihoodRatio(Method):
    """Cross-entropy on labels that change for good once they fail the test.

    Its options have `start` and `window`, in epochs of `STATED_EPOCHS`.
    """

    def __init__(self, encoder: nn.Module, task: Task, options: Any) -> None:
        super().__init__(encoder, task, options)
        self.start = max(self.stretched(options.start), task.warmup_epochs)
        self.window = self.stretched(options.window)
        shape = (len(task.labels), self.window, min(task.classes, _LIKELIEST))
        self.labels = nn.Buffer(task.labels.clone())
        self.recent_classes = nn.Buffer(torch.zeros(shape, dtype=torch.int32))
        self.recent_probabilities = nn.Buffer(torch.zeros(shape, dtype=torch.float16))

    def relabel(self, epoch: int) -> None:
        """Call `apply_test` with this epoch's threshold."""
        raise NotImplementedError

    def forward(self, batch: Batch) -> Tensor:
        return target_loss(self.predict(batch.weak()), self.one_hot(self.labels[batch.rows]))

    def begin_epoch(self, epoch: int, scan: Scan) -> None:
        if epoch > max(self.start - self.window, 0):
            self._remember(scan(), epoch % self.window)
        if epoch >= self.start:
            self.relabel(epoch)

    def apply_test(self, threshold: Tensor | float) -> float:
        """Relabel to the argmax where f[y] / max f < threshold. Gives the share that changed."""
        rows = torch.arange(len(self.labels), device=self.labels.device)
        parts = [self._ratio(rows[part]) for part in chunks(len(rows), self.task.classes)]
        ratio, best = map(torch.cat, zip(*parts, strict=True))
        changed = (ratio < threshold) & (best != self.labels) & ~self.trusted & (self.given != NONE)
        self.labels.copy_(torch.where(changed, best, self.labels))
        return share(changed)

    def stretched(self, stated: int) -> int:
        return math.ceil(stated * self.task.epochs / STATED_EPOCHS)

    def judge(self, features: Tensor, labels: Tensor, rows: Tensor | None) -> tuple[Tensor, Tensor]:
        probabilities, by_prediction = super().judge(features, labels, rows)
        return probabilities, by_prediction if rows is None else self.labels[rows]

    def figures(self) -> dict[str, float]:
        return {"relabelled": share(self.labels != self.given)}

    def _remember(self, features: Tensor, slot: int) -> None:
        for rows in chunks(len(features), self.task.classes):
            top = self.logits(features[rows]).softmax(1).topk(self.recent_classes.shape[2])
            self.recent_probabilities[rows, slot], self.recent_classes[rows, slot] = top

    def _ratio(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        probabilities = self.recent_probabilities[rows].flatten(1).float()
        total = probabilities.new_zeros(len(rows), self.task.classes)
        total.scatter_add_(1, self.recent_classes[rows].flatten(1).long(), probabilities)
        most, best = total.max(1)
        return pick(total, self.labels[rows]) / most, best
