"""The embedding stage beside a plain timm loop: its speed, and the wrong labels that it costs."""

import os
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd
import torch
from sklearn.metrics.pairwise import paired_cosine_distances
from torchvision import transforms

from labelmend.auditing.judge import judge
from labelmend.bench.sample import draw
from labelmend.dataset import Dataset, Floats, Images, Ints
from labelmend.embedding.embed import embed
from labelmend.embedding.supplied import read_embeddings
from labelmend.findings import Verdict
from labelmend.models.devices import resolve_device
from labelmend.models.encoders import Encoder, build_encoder

PLAIN = "plain timm, float32"


def speed(data: Path, encoder: str, rows: int, *, seed: int, device: str) -> pd.DataFrame:
    """Images a second, from files to vectors. Ours includes hashing, set-up and the cache."""
    images = draw(data, rows, seed=seed).images
    default, fast = build_encoder(encoder), build_encoder(encoder, fast=True)
    for row in range(len(images)):
        images.digest(row)  # No path should be the one that waits for the disk.
    seconds = {PLAIN: _seconds(partial(plain_loop, images, default, device))}
    for name, model in {"default": default, "--fast": fast}.items():
        with tempfile.TemporaryDirectory() as new, mock.patch.dict(os.environ, LABELMEND_CACHE=new):
            for path in (name, f"{name}, cached"):
                seconds[path] = _seconds(partial(embed, images, model, device=device))
    rates = len(images) / pd.Series(seconds)
    return pd.DataFrame({"images/s": rates.round(1), "speed-up": (rates / rates[PLAIN]).round(2)})


def accuracy(
    data: Path,
    encoder: str,
    rows: int,
    *,
    truth_column: str | None,
    reference: Path | None,
    seed: int,
    device: str,
) -> pd.DataFrame:
    """The share of labels that the audit leaves wrong on each path's embeddings.

    `reference` holds float32 embeddings of all rows, which spares the plain loop.
    """
    noisy, images, true, whole = draw(data, rows, seed=seed, truth_column=truth_column)
    default, fast = build_encoder(encoder), build_encoder(encoder, fast=True)
    vectors = {
        PLAIN: read_embeddings(reference, whole)[noisy.ids]
        if reference
        else plain_loop(images, default, device),
        "default": embed(images, default, device=device).vectors,
        "--fast": embed(images, fast, device=device).vectors,
    }
    return pd.DataFrame(
        {name: _figures(each, vectors[PLAIN], noisy, true, seed) for name, each in vectors.items()}
    ).T


@torch.inference_mode()
def plain_loop(images: Images, encoder: Encoder, device: str) -> Floats:
    """What a user would write: torchvision's transforms, and batches of 32 in float32."""
    spec, target = encoder.spec, resolve_device(device)
    network = encoder.network.to(target)
    transform = transforms.Compose(
        [
            transforms.Resize((spec.size, spec.size), transforms.InterpolationMode.BICUBIC),
            transforms.ToTensor(),
            transforms.Normalize(spec.mean, spec.std),
        ]
    )
    batches: Iterator[torch.Tensor] = (
        torch.stack([transform(images.open(row)) for row in rows.tolist()])
        for rows in torch.arange(len(images)).split(32)
    )
    return torch.cat([network(batch.to(target)).cpu() for batch in batches]).numpy()


def _figures(
    vectors: Floats, reference: Floats, noisy: Dataset, true: Ints, seed: int
) -> dict[str, float]:
    found = judge(
        vectors, noisy, readable=np.count_nonzero(vectors, axis=1) > 0, seed=seed
    ).judgement
    mended = np.where(found.verdict == Verdict.WRONG, found.suggested, noisy.labels)
    return {
        "% wrong before": round(100 * np.mean(noisy.labels != true, where=noisy.learnable), 2),
        "% wrong after": round(100 * np.mean(mended != true, where=noisy.learnable), 2),
        "cosine to float32": round(1 - paired_cosine_distances(vectors, reference).mean(), 4),
    }


def _seconds(work: Callable[[], Any]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start
