"""Running an encoder over images, on a processor or an accelerator.

Kernels add in an order that depends on the shape of their input. So every batch for the cache
has one shape, padded if need be, and an image's embedding does not depend on its neighbours.
"""

import copy
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor

from labelmend.data.batches import Decoded, decode, decode_batches, map_batches
from labelmend.dataset import Images, Ints
from labelmend.embedding.cache import Digests, Vectors
from labelmend.embedding.digests import hash_rows
from labelmend.embedding.onednn import use_onednn
from labelmend.embedding.transformer import accelerated, can_accelerate
from labelmend.errors import InputError
from labelmend.models.encoders import Encoder

T = TypeVar("T")

BATCH_PIXELS = {"int8": 224 * 224, "float32": 4 * 224 * 224, "float16": 64 * 224 * 224}
"""By arithmetic. An image at a time keeps a transformer's activations in the core's cache, while
convolutions rearrange their weights for each batch."""
MOST_CPU_WORKERS = 8
"""More would queue for the interpreter lock, so further cores go to each worker's kernels."""


class Batch(NamedTuple):
    rows: Ints
    vectors: Vectors
    digests: Digests
    """Taken again after decoding, which shows an image that has changed since it was hashed."""
    unreadable: dict[int, str]


class _Loaded(NamedTuple):
    decoded: Decoded
    padded: Tensor
    digests: Digests


def arithmetic(encoder: Encoder, device: torch.device) -> str:
    """How `infer` will compute: `int8`, `float16` or `float32`."""
    if device.type != "cpu" and encoder.has_weights:
        return "float16"
    return "int8" if can_accelerate(encoder) else "float32"


def infer(images: Images, rows: Ints, encoder: Encoder, device: torch.device) -> Iterator[Batch]:
    """Embed `rows` in order. The encoder is left as it is, wherever it is."""
    kind = arithmetic(encoder, device)
    batch_size, model = _batch_size(encoder, kind), _own_copy(encoder, device, kind)
    if kind == "float16":
        return _on_accelerator(images, rows, model, batch_size, device)

    def work(batch: Ints) -> Batch:
        loaded = _load(images, batch, encoder.spec.size, batch_size)
        return _finish(loaded, model(loaded.padded))

    return _on_cores(work, rows, batch_size)


def infer_float32(
    images: Images, rows: Ints, encoder: Encoder, device: torch.device
) -> Iterator[tuple[Decoded, Tensor]]:
    """The features that any runtime computes from these weights, on the CPU. None is cached."""
    model, size = _own_copy(encoder, device, "float32"), encoder.spec.size

    @torch.inference_mode()
    def encode(decoded: Decoded) -> tuple[Decoded, Tensor]:
        pixels = torch.from_numpy(decoded.pixels).to(model.mean.device).permute(0, 3, 1, 2)
        return decoded, model(pixels).cpu()

    if model.mean.device.type != "cpu":
        return map(encode, decode_batches(images, rows, size, _batch_size(encoder, "float16")))
    batch_size = _batch_size(encoder, "float32")
    return _on_cores(lambda batch: encode(decode(images, batch, size)), rows, batch_size)


def _batch_size(encoder: Encoder, kind: str) -> int:
    return min(max(BATCH_PIXELS[kind] // encoder.spec.size**2, 1), 1024)


def _own_copy(encoder: Encoder, device: torch.device, kind: str) -> Encoder:
    model = copy.deepcopy(encoder).eval()
    model.to(memory_format=torch.channels_last)
    if device.type != "cpu" and encoder.has_weights:
        return model.to(device)
    model = accelerated(model.cpu()) if kind == "int8" else model.cpu()
    use_onednn(model)
    return model


def _on_cores(work: Callable[[Ints], T], rows: Ints, batch_size: int) -> Iterator[T]:
    """Each worker decodes and encodes its own images, so no core waits for another."""
    cores = torch.get_num_threads()
    threads = math.ceil(cores / MOST_CPU_WORKERS)
    with _kernel_threads(threads):
        yield from map_batches(torch.inference_mode()(work), rows, batch_size, cores // threads)


def _on_accelerator(
    images: Images, rows: Ints, model: Encoder, batch_size: int, device: torch.device
) -> Iterator[Batch]:
    """All cores decode ahead of the device, into pinned memory."""
    size = model.spec.size

    def load(batch: Ints) -> _Loaded:
        loaded = _load(images, batch, size, batch_size)
        if device.type != "cuda":
            return loaded
        # A new thread would otherwise open a context on the first GPU, whichever is this rank's.
        with torch.cuda.device(device):
            return loaded._replace(padded=loaded.padded.pin_memory())

    @torch.inference_mode()
    def run(loaded: _Loaded) -> Batch:
        pixels = loaded.padded.to(device, non_blocking=device.type == "cuda")
        with torch.autocast(device.type, torch.float16):
            features = model(pixels).float()
        overflowed = ~features.isfinite().all(1, keepdim=True)
        if overflowed.any():
            features = torch.where(overflowed, model(pixels), features)
        return _finish(loaded, features)

    return map(run, map_batches(load, rows, batch_size))


def _load(images: Images, rows: Ints, size: int, batch_size: int) -> _Loaded:
    decoded = decode(images, rows, size)
    padded = decoded.pixels
    if len(rows) < batch_size:
        padded = np.pad(padded, [(0, batch_size - len(rows)), (0, 0), (0, 0), (0, 0)])
    channels_last = torch.from_numpy(padded).permute(0, 3, 1, 2)
    return _Loaded(decoded, channels_last, hash_rows(images, rows).digests)


def _finish(loaded: _Loaded, features: Tensor) -> Batch:
    rows, _, unreadable = loaded.decoded
    vectors = features[: len(rows)].half().cpu().numpy()
    vectors[np.isin(rows, list(unreadable))] = 0
    if not np.isfinite(vectors).all():
        raise InputError(
            "The encoder's features are not finite, or too large for float16. Its weights may be "
            "damaged: give another --encoder."
        )
    return Batch(rows, vectors, loaded.digests, unreadable)


@contextmanager
def _kernel_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)
