"""CTRR: Yi, Liu, She, McLeod and Wang 2022, "On learning contrastive representations for learning
with noisy labels"."""

from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional as F

from labelmend.methods.base import Batch, Method, Options, Task
from labelmend.methods.parts import encode_together
from labelmend.methods.prototypical import target_loss
from labelmend.models import ranks
from labelmend.ops.robust_losses import confident_pair_contrast


class CtrrOptions(Options):
    contrast_weight: float = Field(50.0, ge=0)
    pair_threshold: float | None = Field(None, ge=0, le=1)
    """By default 4 / K, up to 0.8. The authors' lowest are 0.4 and 0.05, for 10 and 100 classes."""
    dimensions: int = Field(128, gt=0)


class Ctrr(Method):
    options_type = CtrrOptions
    options: CtrrOptions
    views = 3

    def __init__(self, encoder: nn.Module, task: Task, options: CtrrOptions) -> None:
        super().__init__(encoder, task, options)
        self.projector = _normalised_mlp(task.width, options.dimensions)
        self.predictor = _normalised_mlp(options.dimensions, options.dimensions)
        asked = options.pair_threshold
        self.threshold = min(4 / task.classes, 0.8) if asked is None else asked

    def forward(self, batch: Batch) -> Tensor:
        weak, *strong = encode_together(self.encoder, batch.weak(), batch.strong(), batch.strong())
        logits = self.linear(weak)
        probabilities = ranks.gather(logits.detach().softmax(1))
        # Gathered first, so that the heads' batch norm sees the whole batch on every rank.
        first, second = (self.projector(ranks.gather(view)) for view in strong)
        both_ways = self._pull(first, second, probabilities) + self._pull(
            second, first, probabilities
        )
        fit = target_loss(logits, self.one_hot(self.given[batch.rows]))
        return fit + self.options.contrast_weight * both_ways / 2

    def _pull(self, z: Tensor, target: Tensor, probabilities: Tensor) -> Tensor:
        predicted, target = F.normalize(self.predictor(z), dim=1), F.normalize(target, dim=1)
        return confident_pair_contrast(predicted, target, probabilities, self.threshold).mean()


def _normalised_mlp(inputs: int, outputs: int, hidden: int = 512) -> nn.Module:
    """The loss has no negatives. Batch norm helps the stopped gradient to prevent a collapse."""
    return nn.Sequential(
        nn.Linear(inputs, hidden, bias=False),
        nn.BatchNorm1d(hidden, track_running_stats=False),
        nn.ReLU(),
        nn.Linear(hidden, outputs),
    )
