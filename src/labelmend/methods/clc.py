"""CLC, a reconstruction of Huang, Lin and Xu 2022, "Contrastive label correction for noisy label
learning", from LC-CPC's description of it. Its own formulas were not at hand."""

import torch
from pydantic import Field
from torch import Tensor, nn

from labelmend.dataset import NONE
from labelmend.methods.base import Batch, Method, Options, Scan, Task, label_figures
from labelmend.methods.parts import Projection, encode_together
from labelmend.methods.prototypical import target_loss
from labelmend.models import ranks
from labelmend.ops.disks import radii
from labelmend.ops.robust_losses import supervised_contrast

_ROWS_AT_ONCE = 1024


class ClcOptions(Options):
    temperature: float = Field(0.1, gt=0)
    dimensions: int = Field(128, gt=0)
    neighbours: int = Field(200, gt=0)
    """At most; never more than a quarter of the mean class."""
    confident_share: float = Field(0.5, gt=0, le=1)
    """The part of each class, by the size of its majority, in which a vote overrules a label."""


class Clc(Method):
    """Alternates a neighbour vote with training on the rows that the vote is confident of."""

    options_type = ClcOptions
    options: ClcOptions
    views = 2

    def __init__(self, encoder: nn.Module, task: Task, options: ClcOptions) -> None:
        super().__init__(encoder, task, options)
        self.projection = Projection(task.width, options.dimensions)
        self.labels = nn.Buffer(task.labels.clone())
        """The confident rows' labels, and `NONE` for the others."""
        self.has_voted = nn.Buffer(torch.zeros(()))

    def forward(self, batch: Batch) -> Tensor:
        targets = self.one_hot(self.labels[batch.rows])
        weak, strong = encode_together(self.encoder, batch.weak(), batch.strong())
        z, other = ranks.gather(self.projection(weak)), ranks.gather(self.projection(strong))
        confident = self.has_voted * ranks.gather(targets)
        contrastive = supervised_contrast(z, other, confident, self.options.temperature)
        return target_loss(self.linear(weak), targets) + contrastive.mean()

    def begin_epoch(self, epoch: int, scan: Scan) -> None:
        if epoch < self.task.warmup_epochs:
            return
        majority, winners = self._vote(self.projection(scan()))
        bar = radii(majority, winners, self.task.classes, 1 - self.options.confident_share, least=0)
        confident = (winners == self.given) | (majority >= bar[winners])
        voted = torch.where(confident, winners, NONE)
        self.labels.copy_(torch.where(self.trusted, self.given, voted))
        self.has_voted.fill_(1)

    def judge(self, features: Tensor, labels: Tensor, rows: Tensor | None) -> tuple[Tensor, Tensor]:
        probabilities, by_prediction = super().judge(features, labels, rows)
        if rows is None:
            return probabilities, by_prediction
        return probabilities, torch.where(self.labels[rows] == NONE, labels, self.labels[rows])

    def figures(self) -> dict[str, float]:
        return label_figures(self.labels, self.given)

    def _vote(self, z: Tensor) -> tuple[Tensor, Tensor]:
        """The (N,) most votes and their class, among the given labels of each row's neighbours."""
        voters = (self.given != NONE).nonzero()[:, 0]
        count = min(max(len(voters) // (4 * self.task.classes), 1), self.options.neighbours)
        keys, ballots, outcomes = z[voters], self.given[voters], []
        for rows in torch.arange(len(z), device=z.device).split(_ROWS_AT_ONCE):
            nearest = (z[rows] @ keys.T).masked_fill(rows[:, None] == voters, -2).topk(count)
            votes = z.new_zeros(len(rows), self.task.classes)
            outcomes.append(
                votes.scatter_add_(1, ballots[nearest.indices], nearest.values.exp()).max(1)
            )
        majority, winners = map(torch.cat, zip(*outcomes, strict=True))
        return majority, winners
