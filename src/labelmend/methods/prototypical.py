"""LC-CPC's contrastive prototypical classifier, apart from how its targets are chosen."""

from typing import Any

import torch
from pydantic import Field
from torch import Tensor, nn

from labelmend.methods.base import Batch, Method, Options, Task, mean_over
from labelmend.methods.parts import Mixer, Projection, contrast, encode_together
from labelmend.ops.losses import cross_entropy, prototype_logits


class PrototypicalOptions(Options):
    temperature: float = Field(0.1, gt=0)
    dimensions: int = Field(128, gt=0)
    mixup_alpha: float = Field(5.0, gt=0)


class Prototypical(Method):
    """A linear head and a prototypical head on one encoder, trained by Eq. 18."""

    views = 3

    def __init__(self, encoder: nn.Module, task: Task, options: Any) -> None:
        super().__init__(encoder, task, options)
        self.projection = Projection(task.width, options.dimensions)
        self.prototypes = nn.Parameter(torch.randn(task.classes, options.dimensions))
        self.prototypes.data /= options.dimensions**0.5
        self.mixer = Mixer(options.mixup_alpha)
        self.decay = nn.Buffer(torch.ones(()))

    def targets(self, rows: Tensor) -> Tensor:
        """(N, K) targets. A row's sum is its weight, and zero keeps it out of the clean set."""
        raise NotImplementedError

    def supervised(self, mixed: Tensor, strong: Tensor, targets: Tensor) -> Tensor:
        """Eq. 16. `mixed` is the mixed view's loss, and `strong` the strong view's features."""
        return mixed

    def forward(self, batch: Batch) -> Tensor:
        targets, weak_view = self.targets(batch.rows), batch.weak()
        mixed_view, mixed_targets = self.mixer(weak_view, targets)
        weak, strong, mixed = encode_together(self.encoder, weak_view, batch.strong(), mixed_view)
        z_weak, z_strong = self.projection(weak), self.projection(strong)

        mixup = target_loss(self.linear(mixed), mixed_targets)
        prototypical = target_loss(
            self.prototype_logits(torch.cat([z_weak, z_strong])), targets.repeat(2, 1)
        )
        contrastive = contrast(z_weak, z_strong, self.options.temperature).mean()
        return self.supervised(mixup, strong, targets) + self.decay * (prototypical + contrastive)

    def set_decay(self, epoch: int) -> None:
        """The weights omega and gamma of Eq. 18."""
        self.decay.fill_((self.task.epochs - epoch) / self.task.epochs)

    def prototype_logits(self, z: Tensor) -> Tensor:
        return prototype_logits(z, self.prototypes, self.options.temperature)

    def both_heads(self, features: Tensor) -> Tensor:
        """Eq. 12: the mean of the two heads' (N, K) probabilities."""
        prototypical = self.prototype_logits(self.projection(features))
        return (self.linear(features).softmax(1) + prototypical.softmax(1)) / 2


def target_loss(logits: Tensor, targets: Tensor) -> Tensor:
    """Cross-entropy, averaged with each row weighted by the sum of its target."""
    weights = targets.sum(1)
    return mean_over(cross_entropy(logits, targets) / weights.clamp_min(1e-6), weights)
