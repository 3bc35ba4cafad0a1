"""The one training loop."""

import math
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import BatchNorm2d
from torch.nn.parallel import DistributedDataParallel
from torch.utils._triton import has_triton

from labelmend.engine.optimizers import build_optimizers, rate_factor
from labelmend.engine.precision import choose_dtype
from labelmend.engine.settings import Settings
from labelmend.errors import TrainingError
from labelmend.feeds.feed import Feed
from labelmend.methods.base import Batch, Method
from labelmend.models import ranks
from labelmend.models.devices import seeded
from labelmend.progress import progress

_STEPS_THAT_REPAY_COMPILING = 4000
_STEPS_BETWEEN_CHECKS = 100


class Engine:
    """Trains `method` on the feed's `rows`, which are the rows of its task, in order."""

    def __init__(self, method: Method, feed: Feed, rows: Tensor, settings: Settings) -> None:
        self.feed, self.rows, self.settings, self.device = feed, rows, settings, feed.device
        self.method = method.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        _keep_statistics_fresh(method, steps_per_epoch=len(rows) / settings.batch_size)
        self.objective = self._accelerate(self.method)
        self.optimizers = build_optimizers(self.method, settings)
        half = choose_dtype(settings, self.device) == torch.float16
        self.scaler = torch.amp.GradScaler(self.device.type, enabled=half)
        self.steps = 0

    def epochs(self, start: int = 0) -> Iterator[dict[str, Any]]:
        """Train from epoch `start` to the end, and yield each epoch's metrics."""
        with progress("Training", 100 * self.settings.epochs, 100 * start, counts=False) as advance:
            for epoch in range(start, self.settings.epochs):
                began = time.perf_counter()
                loss = self._epoch(epoch, advance)
                seconds = round(time.perf_counter() - began, 3)
                metrics = {"epoch": epoch + 1, "steps": self.steps, "seconds": seconds}
                yield metrics | {"loss": loss} | self.method.figures()

    @torch.no_grad()
    def features(self, rows: Tensor) -> Tensor:
        """The features of any rows of the feed, unaugmented. Each rank encodes its share."""
        self.method.eval()
        if not len(rows):
            return torch.empty(0, self.method.task.width, device=self.device)
        mine = ranks.shard(_fill_up(rows, ranks.count()))
        size = 8192 if self.settings.freeze else 2 * self.settings.batch_size // ranks.count()
        views = map(self.feed.views.plain, self.feed.batches(mine, size))
        return ranks.gather(torch.cat([self.method.encoder(x) for x in views]))[: len(rows)]

    def scan(self, rows: Tensor | None = None) -> Tensor:
        return self.features(self.rows if rows is None else self.rows[rows.cpu()])

    def _epoch(self, epoch: int, advance: Callable[[float], None]) -> float:
        seed = np.random.SeedSequence([self.settings.seed, epoch]).generate_state(1).item()
        with seeded(seed, self.device), _fastest_kernels():
            with torch.no_grad():
                chosen = self.method.eval().begin_epoch(epoch, self.scan)
            order = self._order(torch.arange(len(self.rows)) if chosen is None else chosen.cpu())
            stored = self.feed.batches(self.rows[order].flatten(), order.shape[1])
            losses = torch.zeros(len(order), device=self.device)
            self.method.train()
            for step, (rows, x) in enumerate(zip(order.to(self.device), stored, strict=True)):
                done = (epoch + (step + 0.5) / len(order)) / self.settings.epochs
                losses[step] = self._step(Batch(rows, x, self.feed.views), done)
                advance(100 / len(order))
                if (step + 1) % _STEPS_BETWEEN_CHECKS == 0:
                    self._check_finite(losses, epoch)
        self._check_finite(losses, epoch)
        self.steps += len(order)
        if not torch.stack([p.isfinite().all() for p in self.method.parameters()]).all():
            raise _diverged(self.steps, epoch)
        self._average_statistics()
        return losses.mean().item()

    def _order(self, rows: Tensor) -> Tensor:
        """(steps, this rank's batch) shuffled rows. The last batch is filled from the first."""
        size = self.settings.batch_size
        batches = _fill_up(rows[torch.randperm(len(rows))], size).view(-1, size)
        return ranks.shard(batches.T).T.contiguous()

    def _step(self, batch: Batch, done: float) -> Tensor:
        if self.objective is not self.method:
            torch.compiler.cudagraph_mark_step_begin()
        loss = self.objective(batch)
        self.scaler.scale(loss).backward()
        factor = rate_factor(done, self.settings)
        for optimizer in self.optimizers:
            for group in optimizer.param_groups:
                group["lr"] = group["peak_lr"] * factor
            self.scaler.step(optimizer)
            optimizer.zero_grad()
        self.scaler.update()
        return loss.detach()

    def _accelerate(self, method: Method) -> Any:
        on_cuda, objective = self.device.type == "cuda", method
        if ranks.count() > 1:
            objective = DistributedDataParallel(method, broadcast_buffers=False)  # type: ignore[assignment]
        steps = self.settings.epochs * len(self.rows) / self.settings.batch_size
        pays = on_cuda and steps >= _STEPS_THAT_REPAY_COMPILING and has_triton()
        if not (pays if self.settings.compile is None else self.settings.compile):
            return objective
        # This mode replays the forward and the backward pass as CUDA graphs.
        mode = "reduce-overhead" if on_cuda and ranks.count() == 1 else None
        return torch.compile(objective, mode=mode, dynamic=False)

    def _check_finite(self, losses: Tensor, epoch: int) -> None:
        if len(bad := (~losses.isfinite()).nonzero()):
            raise _diverged(self.steps + int(bad[0]) + 1, epoch)

    def _average_statistics(self) -> None:
        """Give every rank the same batch-norm statistics, so that one checkpoint resumes all."""
        if ranks.count() > 1:
            for buffer in filter(Tensor.is_floating_point, self.method.encoder.buffers()):
                buffer.copy_(ranks.gather(buffer[None]).mean(0))


def _fill_up(rows: Tensor, multiple: int) -> Tensor:
    """Repeat the first rows at the end, until the length is a multiple."""
    return rows[torch.arange(multiple * math.ceil(len(rows) / multiple)) % len(rows)]


def _keep_statistics_fresh(method: Method, steps_per_epoch: float) -> None:
    """With few steps in an epoch, batch norm's usual average would describe older weights."""
    for layer in method.modules():
        if isinstance(layer, BatchNorm2d) and layer.momentum:
            layer.momentum = max(layer.momentum, min(4 / steps_per_epoch, 0.6))


def _fastest_kernels() -> Any:
    """Shapes are static, so cuDNN's search for the best convolutions runs once."""
    return torch.backends.cudnn.flags(enabled=True, benchmark=True)


def _diverged(step: int, epoch: int) -> TrainingError:
    return TrainingError(
        f"Training diverged at step {step:,}, in epoch {epoch + 1}. The last checkpoint is "
        "intact. Lower --learning-rate, and give --restart."
    )
