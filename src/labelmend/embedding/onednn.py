"""Float32 linear layers on oneDNN's kernels, which use AVX-512 on any processor that has it.

PyTorch's own go through MKL, which keeps to AVX2 on AMD's and there takes twice as long.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F


def has_onednn() -> bool:
    x86 = torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
    return x86 and torch.backends.mkldnn.is_available()


def use_onednn(model: nn.Module) -> None:
    """Change `model` in place, for inference on the CPU."""
    if has_onednn():
        for layer in model.modules():
            if type(layer) is nn.Linear:
                layer.__class__ = _Linear


class _Linear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        return F.linear(input.to_mkldnn(), self.weight, self.bias).to_dense()
