"""mixup: Zhang, Cisse, Dauphin and Lopez-Paz 2018, "mixup: Beyond empirical risk minimization"."""

from typing import ClassVar

from pydantic import Field
from torch import Tensor, nn

from labelmend.methods.base import Batch, Method, Options, Task
from labelmend.methods.parts import Mixer
from labelmend.methods.prototypical import target_loss


class MixupOptions(Options):
    mixup_alpha: float = Field(5.0, gt=0)


class Mixup(Method):
    options_type: ClassVar[type[Options]] = MixupOptions

    def __init__(self, encoder: nn.Module, task: Task, options: MixupOptions) -> None:
        super().__init__(encoder, task, options)
        self.mixer = Mixer(options.mixup_alpha)

    def forward(self, batch: Batch) -> Tensor:
        mixed, targets = self.mixer(batch.weak(), self.one_hot(self.given[batch.rows]))
        return target_loss(self.predict(mixed), targets)
