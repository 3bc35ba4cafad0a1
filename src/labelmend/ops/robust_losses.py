"""The baselines' losses. Targets are (N, K), and all zero for a row that has none."""

import torch
from torch import Tensor

from labelmend.ops.losses import cross_entropy

_LOG_OF_ZERO = -4.0


def generalised_cross_entropy(logits: Tensor, targets: Tensor, q: float) -> Tensor:
    """(N,) values of (1 - p_y^q) / q: cross-entropy as q nears 0, and 1 - p_y at 1."""
    # As a power of p, the gradient would be infinite wherever p has underflowed to zero.
    return -(targets * (q * logits.log_softmax(1)).expm1()).sum(1) / q


def symmetric_cross_entropy(logits: Tensor, targets: Tensor, alpha: float, beta: float) -> Tensor:
    """(N,) values of alpha CE(y, p) + beta CE(p, y) for one-hot y, with log 0 taken as -4."""
    reverse = -_LOG_OF_ZERO * (targets * (1 - logits.softmax(1))).sum(1)
    return alpha * cross_entropy(logits, targets) + beta * reverse


def supervised_contrast(z: Tensor, other: Tensor, targets: Tensor, temperature: float) -> Tensor:
    """Khosla et al. 2020: each of two views' (N, d) unit vectors must pick out its class.

    Gives (2N,) values. A row's own other view is always a positive, so that a row with no target
    gets SimCLR's loss.
    """
    views = torch.cat([z, other])
    itself = torch.eye(len(views), dtype=torch.bool, device=z.device)
    positive = ((targets @ targets.T > 0).repeat(2, 2) | itself.roll(len(z), 1)) & ~itself
    similarity = views @ views.T / temperature
    pull = (similarity * positive).sum(1) / positive.sum(1)
    return similarity.masked_fill(itself, -torch.inf).logsumexp(1) - pull


def confident_pair_contrast(
    predicted: Tensor, target: Tensor, probabilities: Tensor, threshold: float
) -> Tensor:
    """CTRR's (N,) regulariser, from two views' (N, d) unit vectors and (N, K) predictions.

    A row is drawn to its own other view by -similarity, and by log(1 - similarity) to each row
    whose prediction agrees with its own by at least `threshold`.
    """
    itself = torch.eye(len(predicted), dtype=torch.bool, device=predicted.device)
    agreement = (probabilities @ probabilities.T).detach().masked_fill(itself, 1)
    weights = agreement * (agreement >= threshold)
    similarity = predicted @ target.detach().T
    losses = torch.where(itself, -similarity, (1 - similarity).clamp_min(1e-4).log())
    return (weights * losses).sum(1) / weights.sum(1)


def structure_divergence(z: Tensor, outputs: Tensor, width: float) -> Tensor:
    """Co-learning's (N,) term: how far the outputs' Gaussian similarities are from those of `z`.

    It is the KL divergence for values that need not sum to one, so it is least where they agree.
    """
    wanted, found = _log_similarity(z.detach(), width), _log_similarity(outputs, width)
    return (wanted.exp() * (wanted - found - 1) + found.exp()).mean(1)


def _log_similarity(x: Tensor, width: float) -> Tensor:
    squares = x.square().sum(1)
    return (2 * x @ x.T - squares[:, None] - squares) / (2 * width**2)
