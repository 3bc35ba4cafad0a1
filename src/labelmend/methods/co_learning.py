"""Co-learning: Tan, Xia, Wu and Li 2021, "Co-learning: Learning from noisy labels with
self-supervision"."""

from pydantic import Field
from torch import Tensor, nn

from labelmend.methods.base import Batch, Task
from labelmend.methods.mixup import Mixup, MixupOptions
from labelmend.methods.parts import Projection, contrast, encode_together
from labelmend.methods.prototypical import target_loss
from labelmend.models import ranks
from labelmend.ops.robust_losses import structure_divergence


class CoLearningOptions(MixupOptions):
    temperature: float = Field(0.5, gt=0)
    dimensions: int = Field(128, gt=0)
    structure_weight: float = Field(1.0, ge=0)
    similarity_width: float = Field(0.5, gt=0)
    """The standard deviation of the Gaussian that turns a distance into a similarity."""


class CoLearning(Mixup):
    options_type = CoLearningOptions
    options: CoLearningOptions
    views = 3

    def __init__(self, encoder: nn.Module, task: Task, options: CoLearningOptions) -> None:
        super().__init__(encoder, task, options)
        self.projection = Projection(task.width, options.dimensions)

    def forward(self, batch: Batch) -> Tensor:
        options = self.options
        mixed_view, targets = self.mixer(batch.weak(), self.one_hot(self.given[batch.rows]))
        mixed, first, second = encode_together(
            self.encoder, mixed_view, batch.strong(), batch.strong()
        )
        z, outputs = self.projection(first), self.linear(first).softmax(1)
        structure = structure_divergence(
            ranks.gather(z), ranks.gather(outputs), options.similarity_width
        )
        return (
            target_loss(self.linear(mixed), targets)
            + contrast(z, self.projection(second), options.temperature).mean()
            + options.structure_weight * structure.mean()
        )
