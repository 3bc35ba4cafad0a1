"""Prototype-Disk: Khudhair, "Bounded-distance prototype reweighting for noisy-label robustness in
image classification"."""

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional as F

from labelmend.dataset import NONE
from labelmend.errors import InputError
from labelmend.methods.base import Batch, Method, Options, Scan, Task, mean_over
from labelmend.models.classifier import Head
from labelmend.ops import disks
from labelmend.ops.losses import cross_entropy, entropy

_NEAR = 10


class ProtoDiskOptions(Options):
    dimensions: int = Field(128, gt=0)
    logit_scale: float = Field(16.0, gt=0)
    distance: disks.Distance = "bounded"
    saturation: float = Field(1.0, gt=0)
    """Eq. 2's alpha, in median coordinate deviations of the trusted rows."""
    quantile: float = Field(0.99, ge=0, le=1)
    temperature: float = Field(0.5, gt=0)
    """Eq. 3's T, in standard deviations of the trusted rows' distances."""
    minimum_weight: float = Field(0.05, ge=0, le=1)
    purity_weight: float = Field(0.1, ge=0)
    margin_weight: float = Field(0.1, ge=0)
    margin: float = Field(1.0, ge=0)
    """In the same standard deviations."""
    anchor_weight: float = Field(0.3, ge=0)
    """Not in the paper: holds trusted rows in their own disk, or the encoder drifts out of all."""
    warmup_passes: int = Field(6, gt=0)
    """Passes over the trusted rows in each epoch of the warm-up."""
    refresh_every: int = Field(0, ge=0)
    """Epochs between two measurements of the disks. With 0 they are frozen."""


class ProtoDisk(Method):
    options_type = ProtoDiskOptions
    options: ProtoDiskOptions

    def __init__(self, encoder: nn.Module, task: Task, options: ProtoDiskOptions) -> None:
        super().__init__(encoder, task, options)
        self.embedding = nn.Linear(task.width, options.dimensions)
        self.linear = nn.Linear(options.dimensions, task.classes, bias=False)
        self.prototypes = nn.Buffer(torch.zeros(task.classes, options.dimensions))
        self.radii = nn.Buffer(torch.zeros(task.classes))
        self.saturation = nn.Buffer(torch.ones(()))
        self.spread = nn.Buffer(torch.ones(()))
        self.has_disks = nn.Buffer(torch.zeros(()))
        self.weights = nn.Buffer(torch.ones(len(task.labels)), persistent=False)
        """The weight that each row last had on this rank, for the metrics."""

    @classmethod
    def check_trusted(cls, count: int) -> None:
        if not count:
            raise InputError(
                "proto-disk needs training rows whose labels are verified. Mark them in a column "
                "named `trusted` (or --trusted-column), or check some in `labelmend review`."
            )

    def forward(self, batch: Batch) -> Tensor:
        labels, trusted, options = self.given[batch.rows], self.trusted[batch.rows], self.options
        z = self.embed(self.encoder(batch.weak()))
        logits, targets = options.logit_scale * self.linear(z), self.one_hot(labels)
        # Each row's own class comes first. Only the nearest other disks can hold it.
        near = (z @ self.prototypes.T + 4 * targets).topk(min(self.task.classes, _NEAR)).indices
        distances = self._distance(z[:, None], self.prototypes[near])
        own, radius = distances[:, 0], self.radii[labels]

        temperature = options.temperature * self.spread
        weights = disks.disk_weights(own.detach(), radius, temperature, options.minimum_weight)
        weights = torch.where(trusted, 1, weights)
        self.weights[batch.rows] = weights
        fit = mean_over(weights * cross_entropy(logits, targets), labels != NONE)
        purity = mean_over(entropy(logits), (own <= radius) & (labels != NONE))
        depth = disks.intrusion(
            distances[:, 1:], self.radii[near[:, 1:]], options.margin * self.spread
        )
        margin = mean_over(depth / self.spread, trusted)
        anchor = mean_over(((own - radius) / self.spread + options.margin).relu(), trusted)
        extras = options.purity_weight * purity + options.margin_weight * margin
        return fit + self.has_disks * (extras + options.anchor_weight * anchor)

    def begin_epoch(self, epoch: int, scan: Scan) -> Tensor | None:
        trusted_rows = self.trusted.nonzero()[:, 0]
        since_warmup, period = epoch - self.task.warmup_epochs, self.options.refresh_every
        if since_warmup < 0:
            return trusted_rows.repeat(self.options.warmup_passes)
        if since_warmup == 0 or (period and since_warmup % period == 0):
            self._measure_disks(scan, trusted_rows)
        return None

    def embed(self, features: Tensor) -> Tensor:
        return F.normalize(self.embedding(features), dim=1)

    def logits(self, features: Tensor) -> Tensor:
        return self.options.logit_scale * self.linear(self.embed(features))

    def head(self) -> Head:
        linear, embedding = self.options.logit_scale * self.linear.weight, self.embedding
        return Head(
            linear @ embedding.weight, linear @ embedding.bias, embedding.weight, embedding.bias
        )

    def figures(self) -> dict[str, float]:
        untrusted = self.weights[~self.trusted & (self.given != NONE)]
        return {"mean_weight": untrusted.mean().item()} if self.has_disks and len(untrusted) else {}

    def _distance(self, z: Tensor, centres: Tensor) -> Tensor:
        return disks.distance(z, centres, self.saturation, self.options.distance)

    def _measure_disks(self, scan: Scan, rows: Tensor) -> None:
        z, labels, classes = self.embed(scan(rows)), self.given[rows], self.task.classes
        self.prototypes.copy_(disks.class_means(z, labels, classes))
        # A class with no trusted row is centred on the median of the rows given its label.
        for missing in set(self.given.unique().tolist()) - {NONE, *labels.tolist()}:
            members = (self.given == missing).nonzero()[:, 0]
            self.prototypes[missing] = self.embed(scan(members)).median(0).values
        centres = self.prototypes[labels]
        deviation = (z - centres).abs().median().clamp_min(1e-4)
        self.saturation.copy_(self.options.saturation * deviation)
        distances = self._distance(z, centres)
        self.radii.copy_(disks.radii(distances, labels, classes, self.options.quantile, least=5))
        self.spread.copy_(distances.std(correction=0).clamp_min(1e-2))
        self.has_disks.fill_(1)
