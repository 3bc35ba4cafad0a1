"""BLC, a reconstruction of Huang et al. 2022, "Balance label correction using contrastive loss",
from LC-CPC's description of it. Its own formulas were not at hand."""

import torch
from pydantic import Field
from torch import Tensor, nn

from labelmend.methods.base import Batch, Scan, Task
from labelmend.methods.parts import Projection, contrast, encode_together
from labelmend.methods.plc import Plc, PlcOptions
from labelmend.methods.prototypical import target_loss
from labelmend.models import ranks


class BlcOptions(PlcOptions):
    temperature: float = Field(0.1, gt=0)
    dimensions: int = Field(128, gt=0)


class Blc(Plc):
    """PLC and SimCLR, with each class's threshold in proportion to its mean contrastive loss."""

    options_type = BlcOptions
    options: BlcOptions
    views = 2

    def __init__(self, encoder: nn.Module, task: Task, options: BlcOptions) -> None:
        super().__init__(encoder, task, options)
        self.projection = Projection(task.width, options.dimensions)
        self.class_losses = nn.Buffer(torch.zeros(task.classes))
        self.class_rows = nn.Buffer(torch.zeros(task.classes))

    def forward(self, batch: Batch) -> Tensor:
        targets, temperature = self.one_hot(self.labels[batch.rows]), self.options.temperature
        weak, strong = encode_together(self.encoder, batch.weak(), batch.strong())
        losses = contrast(self.projection(weak), self.projection(strong), temperature)
        members = ranks.gather(targets)
        self.class_losses.add_(losses.detach() @ members)
        self.class_rows.add_(members.sum(0))
        return target_loss(self.linear(weak), targets) + losses.mean()

    def begin_epoch(self, epoch: int, scan: Scan) -> None:
        super().begin_epoch(epoch, scan)
        self.class_losses.zero_()
        self.class_rows.zero_()

    def thresholds(self) -> Tensor:
        overall = self.class_losses.sum() / self.class_rows.sum()
        scales = self.class_losses / self.class_rows.clamp_min(1) / overall
        return self.threshold * scales[self.labels]
