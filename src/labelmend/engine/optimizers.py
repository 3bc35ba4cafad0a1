"""The optimizers of a run, and their learning-rate schedule."""

import math
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim import SGD, AdamW, Optimizer

from labelmend.engine.settings import Settings
from labelmend.methods.base import Method
from labelmend.models.devices import has_fast_bfloat16


class Muon(Optimizer):
    """Nesterov momentum, orthogonalised (Jordan et al. 2024), for matrices and convolutions.

    torch's Muon takes no convolutions, and timm's computes in bfloat16 even where that is slow.
    """

    def __init__(self, params: Iterable[Tensor], lr: float, weight_decay: float) -> None:
        super().__init__(params, {"lr": lr, "weight_decay": weight_decay, "momentum": 0.9})

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in (each for each in group["params"] if each.grad is not None):
                state = self.state[weight]
                if not state:
                    state["momentum"] = torch.zeros_like(weight)
                momentum = state["momentum"].lerp_(weight.grad, 1 - group["momentum"])
                update = weight.grad.lerp(momentum, group["momentum"]).reshape(len(weight), -1)
                if has_fast_bfloat16(weight.device):
                    update = update.bfloat16()
                rate = group["lr"] * math.sqrt(max(update.shape[0] / update.shape[1], 1))
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                weight.sub_(orthogonalise(update).reshape(weight.shape), alpha=rate)


def orthogonalise(matrix: Tensor) -> Tensor:
    """Bring every singular value near one, by five Newton-Schulz steps."""
    tall = matrix.shape[0] > matrix.shape[1]
    x = matrix.T if tall else matrix
    x = x / x.norm().clamp_min(1e-7)
    for _ in range(5):
        gram = x @ x.T
        x = torch.addmm(
            x, torch.addmm(gram, gram, gram, beta=-4.7750, alpha=2.0315), x, beta=3.4445
        )
    return x.T if tall else x


def build_optimizers(method: Method, settings: Settings) -> list[Optimizer]:
    named = [(name, p) for name, p in method.named_parameters() if p.requires_grad]
    encoder = [p for name, p in named if name.startswith("encoder.")]
    heads = [p for name, p in named if not name.startswith("encoder.")]
    rate, head_rate = settings.learning_rate, settings.head_learning_rate
    decay = settings.weight_decay

    optimizers: list[Optimizer] = []
    if settings.optimizer == "sgd":
        groups = [{"params": encoder, "lr": rate}, {"params": heads, "lr": head_rate}]
        optimizers.append(SGD(groups, momentum=0.9, weight_decay=decay))
    else:
        layers = [m for m in method.encoder.modules() if isinstance(m, nn.Conv2d | nn.Linear)]
        matrices = {m.weight: None for m in layers if settings.optimizer == "muon"}
        if matrices:
            optimizers.append(Muon(matrices, rate, decay))
            encoder, rate = [p for p in encoder if p not in matrices], head_rate
        groups = [
            {"params": [p for p in part if (p.ndim > 1) == decays], "lr": lr, "weight_decay": wd}
            for part, lr in ((encoder, rate), (heads, head_rate))
            for decays, wd in ((True, decay), (False, 0.0))
        ]
        optimizers.append(AdamW(groups, fused=True))
    for optimizer in optimizers:
        for group in optimizer.param_groups:
            group["peak_lr"] = group["lr"]
    return optimizers


def rate_factor(done: float, settings: Settings) -> float:
    """The learning rate as a share of its peak, once the share `done` of the run is over."""
    rise = min(done / settings.ramp, 1) if settings.ramp else 1
    return rise * ((1 + math.cos(math.pi * done)) / 2 if settings.schedule == "cosine" else 1)
