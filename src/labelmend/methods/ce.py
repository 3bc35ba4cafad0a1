"""Plain cross-entropy on the given labels: the baseline."""

from torch import Tensor

from labelmend.dataset import NONE
from labelmend.methods.base import Batch, Method, mean_over
from labelmend.ops.losses import cross_entropy


class CrossEntropy(Method):
    def forward(self, batch: Batch) -> Tensor:
        labels = self.given[batch.rows]
        losses = self.losses(self.predict(batch.weak()), self.one_hot(labels))
        return mean_over(losses, labels != NONE)

    def losses(self, logits: Tensor, targets: Tensor) -> Tensor:
        return cross_entropy(logits, targets)
