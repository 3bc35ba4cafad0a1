"""Losses, each with a value for every row. Equation numbers are LC-CPC's."""

import torch
from torch import Tensor
from torch.nn import functional as F


def one_hot(labels: Tensor, classes: int) -> Tensor:
    """(N,) to (N, K) floats. An unlabelled row is all zero, so it adds nothing to a loss."""
    return (labels[:, None] == torch.arange(classes, device=labels.device)).float()


def cross_entropy(logits: Tensor, targets: Tensor) -> Tensor:
    """Eq. 2 and 16, from (N, K) logits and (N, K) hard or soft targets."""
    return -(targets * logits.log_softmax(1)).sum(1)


def entropy(logits: Tensor) -> Tensor:
    """The entropy of the softmax of (N, K) logits."""
    return cross_entropy(logits, logits.softmax(1))


def prototype_logits(z: Tensor, prototypes: Tensor, temperature: float) -> Tensor:
    """The logits of Eq. 1, from (N, d) unit vectors and (K, d) prototypes of any length."""
    return z @ F.normalize(prototypes, dim=1).T / temperature


def simclr(z: Tensor, other: Tensor, temperature: float) -> Tensor:
    """Eq. 17: each of the (N, d) unit vectors `z` must pick out its other view."""
    itself = torch.eye(len(z), dtype=torch.bool, device=z.device)
    across = z @ other.T / temperature
    within = (z @ z.T / temperature).masked_fill(itself, -torch.inf)
    return torch.cat([across, within], 1).logsumexp(1) - across.diagonal()


def interpolate(first: Tensor, second: Tensor, share: Tensor) -> Tensor:
    """Eq. 14 and 15: `share` (N,) of each row of `first`, and the rest from `second`."""
    return torch.lerp(second, first, share.view(-1, *[1] * (first.ndim - 1)))
