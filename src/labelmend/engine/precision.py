"""Running the encoder in half precision, while views, heads and losses stay in float32."""

import torch
from torch import Tensor, nn

from labelmend.engine.settings import Settings
from labelmend.models.devices import has_fast_bfloat16


class MixedPrecision(nn.Module):
    def __init__(self, encoder: nn.Module, dtype: torch.dtype) -> None:
        super().__init__()
        self.encoder, self.dtype = encoder, dtype

    def forward(self, x: Tensor) -> Tensor:
        if x.ndim == 4:
            x = x.contiguous(memory_format=torch.channels_last)
        if self.dtype == torch.float32:
            return self.encoder(x)
        with torch.autocast(x.device.type, self.dtype):
            return self.encoder(x).float()


def choose_dtype(settings: Settings, device: torch.device) -> torch.dtype:
    if settings.precision != "auto":
        return getattr(torch, settings.precision)
    if settings.freeze:
        return torch.float32
    if has_fast_bfloat16(device):
        return torch.bfloat16
    return torch.float16 if device.type == "cuda" else torch.float32
