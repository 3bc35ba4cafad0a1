"""Augmentation of whole batches on the device, with a separate draw for every row."""

import math
from dataclasses import dataclass
from typing import Protocol

import torch
from torch import Tensor
from torch.nn import functional as F

from labelmend.models import ranks


class Views(Protocol):
    """From a batch as the feed stores it to the encoder's input."""

    def plain(self, x: Tensor) -> Tensor: ...
    def weak(self, x: Tensor) -> Tensor: ...
    def strong(self, x: Tensor) -> Tensor: ...


def uniform(like: Tensor, *shape: int) -> Tensor:
    """(len(like), *shape) draws. Each rank takes its part of what one process would draw."""
    return ranks.shard(torch.rand(len(like) * ranks.count(), *shape, device=like.device))


@dataclass(frozen=True)
class ImageViews:
    """From (N, H, H, 3) uint8 to (N, 3, size, size) floats from 0 to 1."""

    size: int
    flip: bool = True
    smallest_crop: float = 0.2
    """The least share of the image that a strong view shows."""
    jitter: float = 0.4

    def plain(self, x: Tensor) -> Tensor:
        return self._enlarge(_to_float(x))

    def weak(self, x: Tensor) -> Tensor:
        """A flip, with a pad-4 crop of a small image or a mild resized crop of a large one."""
        extent, centre = _shift(x) if x.shape[1] <= 64 else _resized_crop(x, 0.7)
        return self._enlarge(self._crop(x, extent, centre))

    def strong(self, x: Tensor) -> Tensor:
        """A resized crop, a flip, colour jitter (4 times in 5) and grey (1 in 5)."""
        cropped = self._crop(x, *_resized_crop(x, self.smallest_crop))
        factors = 1 + self.jitter * (2 * uniform(x, 4) - 1) * (uniform(x, 1) < 0.8)
        brightness, contrast, saturation, hue = factors.unbind(1)
        saturation = saturation * (uniform(x) >= self.jitter / 2)
        return self._enlarge(recolour(cropped, brightness, contrast, saturation, (hue - 1) / 4))

    def _crop(self, x: Tensor, extent: Tensor, centre: Tensor) -> Tensor:
        mirrored = (uniform(x) < 0.5) & self.flip
        extent = torch.stack([torch.where(mirrored, -extent[:, 0], extent[:, 0]), extent[:, 1]], 1)
        return crop(_to_float(x), extent, centre)

    def _enlarge(self, x: Tensor) -> Tensor:
        if x.shape[-1] != self.size:
            # With antialias, torch uses Pillow's bicubic kernel, as prediction does.
            x = F.interpolate(x, self.size, mode="bicubic", antialias=True).clamp(0, 1)
        return x


@dataclass(frozen=True)
class EmbeddingViews:
    """Standardised (N, D) embeddings. A view loses a random share of its coordinates."""

    centre: Tensor
    scale: float

    def plain(self, x: Tensor) -> Tensor:
        return (x.float() - self.centre) / self.scale

    def weak(self, x: Tensor) -> Tensor:
        return _drop(self.plain(x), 0.1)

    def strong(self, x: Tensor) -> Tensor:
        return _drop(self.plain(x), 0.3)


def crop(x: Tensor, extent: Tensor, centre: Tensor) -> Tensor:
    """Resample a window of each (N, 3, H, H) image to full size, reflecting at the border.

    `extent` and `centre` are (N, 2), as (x, y) where the image spans -1 to 1. A negative extent
    mirrors.
    """
    side = x.shape[-1]
    steps = (2 * torch.arange(side, device=x.device) + 1) / side - 1
    lines = centre[:, :, None] + extent[:, :, None] * steps
    grid = torch.stack(torch.broadcast_tensors(lines[:, 0, None, :], lines[:, 1, :, None]), -1)
    return F.grid_sample(x, grid, padding_mode="reflection", align_corners=False)


def recolour(
    x: Tensor, brightness: Tensor, contrast: Tensor, saturation: Tensor, hue: Tensor
) -> Tensor:
    """Apply (N,) factors, and a hue shift in turns, as one affine map of each image's colours."""
    identity = torch.eye(3, device=x.device)
    to_grey = (0.299 * identity[0] + 0.587 * identity[1] + 0.114 * identity[2]).expand(3, 3)
    cross = (identity.roll(1, 0) - identity.roll(1, 1)) / math.sqrt(3)
    angle = 2 * math.pi * hue[:, None, None]
    rotation = identity * angle.cos() + cross * angle.sin() + (1 - angle.cos()) / 3
    matrix = torch.lerp(to_grey, identity, saturation[:, None, None]) @ rotation
    matrix = matrix * (brightness * contrast)[:, None, None]
    offset = brightness * (1 - contrast) * (x.mean((2, 3)) @ to_grey[0])
    return torch.baddbmm(offset[:, None, None], matrix, x.flatten(2)).clamp(0, 1).view(x.shape)


def _to_float(x: Tensor) -> Tensor:
    return x.permute(0, 3, 1, 2) / 255


def _shift(x: Tensor) -> tuple[Tensor, Tensor]:
    """Whole pixels, up to an eighth of the side each way."""
    most = x.shape[1] // 8
    pixels = (uniform(x, 2) * (2 * most + 1)).floor() - most
    return torch.ones_like(pixels), 2 * pixels / x.shape[1]


def _resized_crop(x: Tensor, smallest: float) -> tuple[Tensor, Tensor]:
    area = smallest + (1 - smallest) * uniform(x)
    aspect = (4 / 3) ** (2 * uniform(x) - 1)
    extent = torch.stack([area * aspect, area / aspect], 1).sqrt().clamp_max(1)
    return extent, (1 - extent) * (2 * uniform(x, 2) - 1)


def _drop(x: Tensor, share: float) -> Tensor:
    return x * (uniform(x, x.shape[1]) >= share) / (1 - share)
