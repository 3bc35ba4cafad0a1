"""The pieces that several methods are built from."""

import torch
from scipy.special import betaincinv
from torch import Tensor, nn
from torch.nn import functional as F

from labelmend.feeds.views import uniform
from labelmend.models import ranks
from labelmend.ops.losses import interpolate, simclr


class Projection(nn.Module):
    """From features to unit vectors, through one hidden layer."""

    def __init__(self, width: int, dimensions: int = 128) -> None:
        super().__init__()
        hidden = min(width, 512)
        self.layers = nn.Sequential(
            nn.Linear(width, hidden), nn.ReLU(), nn.Linear(hidden, dimensions)
        )

    def forward(self, features: Tensor) -> Tensor:
        return F.normalize(self.layers(features), dim=1)


class Mixer(nn.Module):
    """Mixup (LC-CPC's Eq. 14 and 15) among the batch's rows that have a target."""

    def __init__(self, alpha: float) -> None:
        super().__init__()
        # Not every device can draw from a Beta distribution, but all can index its quantiles.
        quantiles = betaincinv(alpha, alpha, (torch.arange(1024).numpy() + 0.5) / 1024)
        self.shares = nn.Buffer(torch.tensor(quantiles, dtype=torch.float32), persistent=False)

    def forward(self, x: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        """Mixed inputs and (N, K) targets. Rows with a zero target give their place to others.

        If no row has a target, all the mixed targets are zero.
        """
        share = self.shares[(uniform(x) * len(self.shares)).long()]
        x, targets = ranks.gather(x), ranks.gather(targets)
        first = cycle_through(targets.sum(1) > 0)
        second = first[torch.rand(len(first), device=x.device).argsort()]
        first, second = ranks.shard(first), ranks.shard(second)
        mixed = interpolate(x[first], x[second], share)
        return mixed, interpolate(targets[first], targets[second], share)


def cycle_through(chosen: Tensor) -> Tensor:
    """The indices where an (N,) mask holds, repeated in turn to length N."""
    chosen_first = (~chosen).int().argsort(stable=True)
    places = torch.arange(len(chosen), device=chosen.device)
    return chosen_first[places % chosen.sum().clamp_min(1)]


def encode_together(encoder: nn.Module, *views: Tensor) -> tuple[Tensor, ...]:
    """The features of each view, from one pass."""
    return encoder(torch.cat(views)).chunk(len(views))


def contrast(z: Tensor, other: Tensor, temperature: float) -> Tensor:
    """The SimCLR loss of every rank's rows, with each view as the anchor in turn."""
    z, other = ranks.gather(z), ranks.gather(other)
    return (simclr(z, other, temperature) + simclr(other, z, temperature)) / 2
