"""Saying beforehand what will be trained, and that a run on a CPU will be long."""

import copy
import time

import torch

from labelmend.engine.precision import MixedPrecision, choose_dtype
from labelmend.engine.training import Training
from labelmend.models.devices import seeded
from labelmend.progress import log

_LONG_SECONDS = 600
_PIXELS_TIMED = 512 * 512


def announce(training: Training, epochs: int) -> None:
    """Times a few steps of a copy of the encoder, and scales that up to `epochs`."""
    settings, encoder = training.settings, training.source.encoder
    model = "frozen" if settings.freeze else f"{settings.encoder}, {settings.image_size} px"
    log.info(f"Training {settings.method} ({model}) on {training.device}.")
    views = len(training.rows) * epochs * training.method_type.views
    if training.device.type != "cpu" or settings.freeze or views < 1000 or not encoder.has_weights:
        return
    seconds = views * _seconds_a_view(training)
    if seconds > _LONG_SECONDS:
        span = f"{seconds / 3600:.1f} hours" if seconds > 5400 else f"{seconds / 60:.0f} minutes"
        log.warning(
            f"Training will take about {span} on this CPU. `labelmend audit` finds wrong labels "
            "and fits a classifier from a single pass over the images, as does --freeze."
        )


def _seconds_a_view(training: Training) -> float:
    size = training.settings.image_size
    dtype = choose_dtype(training.settings, training.device)
    encoder = MixedPrecision(copy.deepcopy(training.source.encoder), dtype).train()
    encoder.to(memory_format=torch.channels_last)
    with seeded(0):
        x = torch.rand(min(max(_PIXELS_TIMED // size**2, 4), 64), 3, size, size)
        for _ in range(2):  # The first step also prepares the kernels.
            began = time.perf_counter()
            encoder(x).sum().backward()
    return (time.perf_counter() - began) / len(x)
