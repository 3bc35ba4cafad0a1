"""Choosing a device, and the precision that is fastest on it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from labelmend.errors import InputError


def resolve_device(name: str | torch.device = "auto") -> torch.device:
    """`auto` is this process's CUDA device, or else MPS, or else the CPU."""
    available = {
        "cuda": torch.cuda.is_available(),
        "mps": torch.backends.mps.is_available(),
        "cpu": True,
    }
    usable = [kind for kind, present in available.items() if present]
    kind, _, number = (usable[0] if name == "auto" else str(name).lower()).partition(":")
    if kind not in usable:
        raise InputError(f"There is no device {str(name)!r} here. Choose {' or '.join(usable)}.")
    if kind != "cuda":
        return torch.device(kind)
    number = number or os.environ.get("LOCAL_RANK", "0")
    if not number.isdecimal() or int(number) >= torch.cuda.device_count():
        last = torch.cuda.device_count() - 1
        raise InputError(f"There is no device cuda:{number} here. The last is cuda:{last}.")
    return torch.device(kind, int(number))


def has_fast_bfloat16(device: torch.device) -> bool:
    """Whether the hardware computes in bfloat16. Emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


@contextmanager
def seeded(seed: int, device: torch.device | None = None) -> Iterator[None]:
    """Seed torch for the block, and give the caller's generators back untouched."""
    devices = [device] if device is not None and device.type != "cpu" else []
    with torch.random.fork_rng(devices, device_type=devices[0].type if devices else "cuda"):
        torch.default_generator.manual_seed(seed)
        for each in devices:
            if each.type == "cuda":
                torch.cuda.default_generators[each.index or 0].manual_seed(seed)
            else:
                torch.mps.manual_seed(seed)
        yield
