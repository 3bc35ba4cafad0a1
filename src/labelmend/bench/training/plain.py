"""LC-CPC as most people would write it, timed beside the engine.

The objective is the engine's own module, so the maths cannot differ. The rest is plain: eager
PyTorch, and torchvision's transforms on PIL images in DataLoader workers on all cores.
"""

import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from joblib import cpu_count
from PIL import Image
from torch import Tensor
from torch.utils.data import DataLoader
from torchvision import transforms

from labelmend.bench.training.cells import Cell
from labelmend.bench.training.problems import Prepared
from labelmend.bench.training.results import Result, hardware
from labelmend.engine.resume import resolved_settings
from labelmend.engine.settings import Settings, read_request
from labelmend.engine.training import Training
from labelmend.methods.base import Batch
from labelmend.models.devices import has_fast_bfloat16, seeded
from labelmend.models.encoders import build_encoder


def time_against_plain(cell: Cell, seed: int, prepared: Prepared, device: torch.device) -> Result:
    """Seconds an epoch, as the median of all but the first, which compiles and starts workers."""
    settings, options = read_request(cell.settings | {"seed": seed})
    training = Training(
        prepared.take(prepared.dataset.learnable).dataset, settings, options, device
    )
    first, *later = (epoch["seconds"] for epoch in training.engine.epochs())
    ours = statistics.median(later)
    plain = {"float32_seconds": statistics.median([*plain_epochs(training, autocast=False)][1:])}
    if has_fast_bfloat16(device):
        plain["autocast_seconds"] = statistics.median([*plain_epochs(training, autocast=True)][1:])
    figures = {
        "epoch_seconds": ours,
        "compile_seconds": max(first - ours, 0),
        "speed_up": min(plain.values()) / ours,
    }
    return Result(
        cell=cell,
        seed=seed,
        hardware=hardware(device),
        settings=resolved_settings(training),
        figures=figures | plain,
    )


def plain_epochs(training: Training, *, autocast: bool) -> Iterator[float]:
    """Train a new model on the same task, and yield the seconds of each epoch."""
    settings, device = training.settings, training.device
    encoder = build_encoder(settings.encoder, pretrained=False, size=settings.image_size)
    with seeded(settings.seed, device), torch.backends.cudnn.flags(enabled=True, benchmark=True):
        method = training.method_type(encoder, training.engine.method.task, training.options)
        method.to(device)
        optimizer = torch.optim.SGD(
            method.parameters(), settings.learning_rate, 0.9, weight_decay=settings.weight_decay
        )
        augmented, unaugmented = _loaders(training)

        def scan(rows: Tensor | None = None) -> Tensor:
            return torch.cat([encoder(x.to(device, non_blocking=True)) for _, x in unaugmented])

        for epoch in range(settings.epochs):
            began = time.perf_counter()
            with torch.no_grad(), torch.autocast(device.type, torch.bfloat16, autocast):
                method.eval().begin_epoch(epoch, scan)
            method.train()
            for rows, views in augmented:
                batch = Batch(rows.to(device), views.to(device, non_blocking=True), _Stacked())
                with torch.autocast(device.type, torch.bfloat16, autocast):
                    loss = method(batch)
                optimizer.zero_grad()
                loss.backward()
                optimizer.step()
            loss.item()  # The clock must wait for the device.
            yield time.perf_counter() - began


class _Stacked:
    """Hands out the two views that the workers have made."""

    def weak(self, x: Tensor) -> Tensor:
        return x[:, 0]

    def strong(self, x: Tensor) -> Tensor:
        return x[:, 1]

    plain = weak


@dataclass
class _Pictures(torch.utils.data.Dataset[tuple[int, Tensor]]):
    pixels: np.ndarray
    views: list[Callable[[Image.Image], Tensor]]

    def __len__(self) -> int:
        return len(self.pixels)

    def __getitem__(self, row: int) -> tuple[int, Tensor]:
        picture = Image.fromarray(self.pixels[row])
        return row, torch.stack([view(picture) for view in self.views]).squeeze(0)


def _loaders(training: Training) -> tuple[DataLoader[Any], DataLoader[Any]]:
    rows, settings = torch.from_numpy(training.rows), training.settings
    pixels = next(training.source.feed.batches(rows, len(rows))).cpu().numpy()
    common: dict[str, Any] = {
        "num_workers": cpu_count(),
        "persistent_workers": True,
        "pin_memory": training.device.type == "cuda",
    }
    plain = transforms.Compose([transforms.Resize(settings.image_size), transforms.ToTensor()])
    return (
        DataLoader(_Pictures(pixels, _views(settings)), settings.batch_size, True, **common),
        DataLoader(_Pictures(pixels, [plain]), 2 * settings.batch_size, **common),
    )


def _views(settings: Settings) -> list[Callable[[Image.Image], Tensor]]:
    side, jitter = settings.image_size, settings.jitter
    weak = [transforms.Resize(side), transforms.RandomCrop(side, side // 8, padding_mode="reflect")]
    strong = [
        transforms.RandomResizedCrop(side, (settings.smallest_crop, 1)),
        transforms.RandomApply([transforms.ColorJitter(jitter, jitter, jitter, jitter / 4)], 0.8),
        transforms.RandomGrayscale(jitter / 2),
    ]
    ending = [transforms.RandomHorizontalFlip(), transforms.ToTensor()]
    return [transforms.Compose(steps + ending) for steps in (weak, strong)]
