"""Class prototypes and the disks around them. Equation numbers are Prototype-Disk's."""

from typing import Literal

import torch
from torch import Tensor

Distance = Literal["bounded", "l1", "l2"]


def class_means(z: Tensor, labels: Tensor, classes: int) -> Tensor:
    """Eq. 1: (K, d) means of (N, d) rows. A class with no row gets zeros."""
    sums = z.new_zeros(classes, z.shape[1]).index_add_(0, labels, z)
    return sums / torch.bincount(labels, minlength=classes).clamp_min(1)[:, None]


def distance(z: Tensor, centres: Tensor, saturation: Tensor | float, kind: Distance) -> Tensor:
    """Eq. 2 over the last dimension, or one of the unbounded distances that it replaces."""
    deviation = (z - centres).abs()
    if kind == "bounded":
        return (deviation / (deviation + saturation)).sum(-1)
    return torch.linalg.vector_norm(deviation, 1 if kind == "l1" else 2, dim=-1)


def radii(distances: Tensor, labels: Tensor, classes: int, quantile: float, least: int) -> Tensor:
    """(K,) quantiles of each class's (N,) distances.

    Fewer than `least` rows lie too close to their own mean to show a class's spread, so such a
    class gets at least the quantile over all rows.
    """
    pooled = distances.quantile(quantile)
    sizes = torch.bincount(labels, minlength=classes)
    by_class = distances[labels.argsort()].split(sizes.tolist())
    own = torch.stack([each.quantile(quantile) if len(each) else pooled for each in by_class])
    return torch.where(sizes < least, own.maximum(pooled), own)


def disk_weights(
    distances: Tensor, radius: Tensor, temperature: Tensor | float, minimum: float
) -> Tensor:
    """Eq. 3."""
    return torch.sigmoid((radius - distances) / temperature).clamp(minimum, 1)


def intrusion(distances: Tensor, radius: Tensor, margin: Tensor | float) -> Tensor:
    """The margin term: how far, on average, each row reaches into (N, others) other disks."""
    return (radius + margin - distances).relu().mean(1)
