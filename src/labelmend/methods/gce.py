"""GCE: Zhang and Sabuncu 2018, "Generalized cross entropy loss for training deep neural networks
with noisy labels"."""

from pydantic import Field
from torch import Tensor

from labelmend.methods.base import Options
from labelmend.methods.ce import CrossEntropy
from labelmend.ops.robust_losses import generalised_cross_entropy


class GceOptions(Options):
    q: float = Field(0.7, gt=0, le=1)


class Gce(CrossEntropy):
    options_type = GceOptions
    options: GceOptions

    def losses(self, logits: Tensor, targets: Tensor) -> Tensor:
        return generalised_cross_entropy(logits, targets, self.options.q)
