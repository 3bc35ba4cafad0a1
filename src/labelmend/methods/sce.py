"""SCE: Wang et al. 2019, "Symmetric cross entropy for robust learning with noisy labels"."""

from pydantic import Field
from torch import Tensor

from labelmend.methods.base import Options
from labelmend.methods.ce import CrossEntropy
from labelmend.ops.robust_losses import symmetric_cross_entropy


class SceOptions(Options):
    alpha: float = Field(0.1, ge=0)
    """The weight of cross-entropy."""
    beta: float = Field(1.0, ge=0)
    """The weight of reverse cross-entropy."""


class Sce(CrossEntropy):
    options_type = SceOptions
    options: SceOptions

    def losses(self, logits: Tensor, targets: Tensor) -> Tensor:
        return symmetric_cross_entropy(logits, targets, self.options.alpha, self.options.beta)
