"""Tiny training problems that are learned in a second."""

import numpy as np
import torch

from labelmend.data.images import ArrayImages
from labelmend.data.noise import symmetric
from labelmend.dataset import Dataset
from labelmend.engine.settings import read_request
from labelmend.engine.training import Training

CLASSES = ("bars", "stripes", "plain")


def pictures(rows, side=16, seed=0):
    """Images whose class survives crops, flips and colour changes, and their labels."""
    labels = np.arange(rows) % 3
    wave = np.tile(np.arange(side) // 2 % 2, (side, 1))
    patterns = np.stack([wave, wave.T, np.full_like(wave, 0.5, float)])
    grain = np.random.default_rng(seed).integers(0, 60, (rows, side, side, 3))
    return (patterns[labels][..., None] * 180 + grain).astype(np.uint8), labels


def blobs(rows, seed=0, spread=0.5):
    labels = np.arange(rows) % 3
    scatter = np.random.default_rng(seed).normal(0, spread, (rows, 24))
    return (np.eye(3).repeat(8, 1)[labels] + scatter + 3).astype(np.float32), labels


def training(
    method, *, rows=48, noise=0.0, frozen=False, labels=None, trusted=None, spread=0.5, **settings
):
    """A `Training` on the CPU. The first 6 rows are trusted; true labels are `arange(rows) % 3`."""
    x, true = blobs(rows, spread=spread) if frozen else pictures(rows)
    trusted = np.arange(rows) < 6 if trusted is None else trusted
    given = symmetric(true, noise, 3, where=~trusted) if labels is None else labels
    images = None if frozen else ArrayImages(x)
    dataset = Dataset(
        np.arange(rows), given, CLASSES, np.full(rows, "train"), trusted, None, images
    )
    usual = {"epochs": 3, "batch_size": 16, "encoder": "small-cnn", "precision": "float32"}
    asked, options = read_request(usual | {"method": method} | settings)
    return Training(dataset, asked, options, torch.device("cpu"), x if frozen else None)


def fitted(method, **settings):
    run = training(method, **settings)
    run.history = list(run.epochs())
    return run
