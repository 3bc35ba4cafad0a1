"""The processes that torchrun starts. Without torchrun, there is one and all of this is free."""

import itertools
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, TypeVar

import torch
import torch.distributed as dist
from torch import Tensor

T = TypeVar("T")
_PATIENCE = timedelta(days=2)
"""The others wait while the first rank audits or writes. torchrun ends them if it dies."""
_joins = itertools.count()


@contextmanager
def joined(device: torch.device) -> Iterator[None]:
    """Join torchrun's process group for the block, unless the caller has done so."""
    if int(os.environ.get("WORLD_SIZE", "1")) == 1 or dist.is_initialized():
        yield
        return
    if device.type == "cuda":
        torch.cuda.set_device(device)
    backend = "cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo"
    store, own, size = next(dist.rendezvous("env://", timeout=_PATIENCE))
    # torchrun's store outlives a group, and still holds the addresses of the earlier ones.
    store = dist.PrefixStore(f"labelmend/{_restarts()}/{next(_joins)}", store)
    dist.init_process_group(backend, timeout=_PATIENCE, store=store, rank=own, world_size=size)
    try:
        yield
    finally:
        dist.destroy_process_group()


def _restarts() -> str:
    """Each machine counts its own, so several machines would not agree on a number."""
    alone = os.environ.get("LOCAL_WORLD_SIZE") == os.environ["WORLD_SIZE"]
    return os.environ.get("TORCHELASTIC_RESTART_COUNT", "") if alone else ""


def count() -> int:
    return dist.get_world_size() if dist.is_available() and dist.is_initialized() else 1


def rank() -> int:
    return dist.get_rank() if count() > 1 else 0


def is_writer() -> bool:
    return rank() == 0


def barrier() -> None:
    if count() > 1:
        dist.barrier()


def from_all(value: T) -> list[T]:
    """Every rank's small value, in the order of the ranks."""
    values = [value] * count()
    if count() > 1:
        dist.all_gather_object(values, value)
    return values


def by_writer(work: Callable[[], T]) -> T:
    """Do the work on the first rank alone, and give every rank its result."""
    result: list[Any] = [work() if is_writer() else None]
    if count() > 1:
        dist.broadcast_object_list(result)
    return result[0]


def shard(whole: Tensor) -> Tensor:
    """This rank's equal part of the first dimension."""
    return whole.chunk(count())[rank()] if count() > 1 else whole


def gather(part: Tensor) -> Tensor:
    """The inverse of `shard`. Gradients flow back to the rank that each part came from."""
    return _Gather.apply(part) if count() > 1 else part


class _Gather(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, part: Tensor) -> Tensor:
        parts = [
            torch.empty_like(part, memory_format=torch.contiguous_format) for _ in range(count())
        ]
        dist.all_gather(parts, part.contiguous())
        return torch.cat(parts)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Tensor:
        total = gradient.clone(memory_format=torch.contiguous_format)
        dist.all_reduce(total)
        return shard(total)
