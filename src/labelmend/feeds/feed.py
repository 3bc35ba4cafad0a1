"""Two feeds behind one interface: data resident on the device, and data streamed to it."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from labelmend.feeds.views import Views

_HOST_BUDGET = 2**31


class Feed(ABC):
    def __init__(self, views: Views, device: torch.device) -> None:
        self.views, self.device = views, device

    @abstractmethod
    def batches(self, rows: Tensor, batch_size: int) -> Iterator[Tensor]:
        """The stored form of `rows` (on the CPU), a batch at a time, on the device."""


class ResidentFeed(Feed):
    def __init__(self, array: NDArray[Any], views: Views, device: torch.device) -> None:
        super().__init__(views, device)
        self.data = torch.from_numpy(np.require(array, requirements=("C", "W"))).to(device)

    def batches(self, rows: Tensor, batch_size: int) -> Iterator[Tensor]:
        return (self.data[part] for part in rows.to(self.device).split(batch_size))


class StreamingFeed(Feed):
    """Reads a memory-mapped array in threads, a few batches ahead of the device."""

    ahead = 4

    def __init__(self, array: NDArray[Any], views: Views, device: torch.device) -> None:
        super().__init__(views, device)
        self.array = array

    def batches(self, rows: Tensor, batch_size: int) -> Iterator[Tensor]:
        parts: Sequence[Tensor] = rows.split(batch_size)
        with ThreadPoolExecutor(self.ahead) as pool:
            pending = [pool.submit(self._read, part) for part in parts[: self.ahead]]
            for step in range(len(parts)):
                upcoming = parts[step + self.ahead : step + self.ahead + 1]
                pending += [pool.submit(self._read, part) for part in upcoming]
                yield pending.pop(0).result().to(self.device, non_blocking=self._pinned)

    @property
    def _pinned(self) -> bool:
        return self.device.type == "cuda"

    def _read(self, rows: Tensor) -> Tensor:
        batch = torch.from_numpy(np.take(self.array, rows.numpy(), axis=0))
        return batch.pin_memory() if self._pinned else batch


def make_feed(array: NDArray[Any], views: Views, device: torch.device) -> Feed:
    """Keep the data on the device if it takes under a third of the free memory there."""
    budget = torch.cuda.mem_get_info(device)[0] // 3 if device.type == "cuda" else _HOST_BUDGET
    return (ResidentFeed if array.nbytes <= budget else StreamingFeed)(array, views, device)
