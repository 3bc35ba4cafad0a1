"""A method, its data and the engine put together: the part of `train` that writes no results."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from labelmend.auditing.judge import judge
from labelmend.dataset import NONE, Dataset, Floats, Ints
from labelmend.embedding.embed import embed
from labelmend.engine.defaults import choose_schedule
from labelmend.engine.loop import Engine
from labelmend.engine.precision import MixedPrecision, choose_dtype
from labelmend.engine.settings import Settings
from labelmend.engine.source import open_source
from labelmend.errors import InputError
from labelmend.methods.base import Options, Start, Task
from labelmend.methods.registry import find_method
from labelmend.models import ranks
from labelmend.models.classifier import Classifier, Head
from labelmend.models.devices import seeded
from labelmend.ops.scores import classification_scores


class Training:
    def __init__(
        self,
        dataset: Dataset,
        asked: Settings,
        options: Options,
        device: torch.device,
        embeddings: Floats | None = None,
    ) -> None:
        self.dataset, self.options, self.device = dataset, options, device
        self.method_type = find_method(asked.method)
        self._check(dataset.learnable)
        self.source = source = open_source(dataset, asked, device, embeddings)
        self.readable = dataset.readable(source.unreadable)
        self._check(dataset.learnable & self.readable)
        self.rows: Ints = np.flatnonzero(dataset.learnable & self.readable)
        self.settings = choose_schedule(source.settings, source.encoder, len(self.rows), device)

    @cached_property
    def engine(self) -> Engine:
        """Built on first use, since a method's start may take a whole audit."""
        settings = self.settings
        task = Task(
            labels=torch.from_numpy(self.dataset.targets[self.rows]),
            trusted=torch.from_numpy(self.dataset.verified[self.rows]),
            classes=len(self.dataset.classes),
            width=self.source.encoder.spec.width,
            epochs=settings.epochs,
            warmup_epochs=settings.warmup_epochs,
            start=self._start,
            as_read=(self.dataset.labels[self.rows], self.dataset.trusted[self.rows]),
        )
        encoder = MixedPrecision(self.source.trained, choose_dtype(settings, self.device))
        with seeded(settings.seed + 1):
            method = self.method_type(encoder, task, self.options)
        return Engine(method, self.source.feed, torch.from_numpy(self.rows), settings)

    def epochs(self, start: int = 0) -> Iterator[dict[str, Any]]:
        """Train, and yield each epoch's metrics. Validation figures choose nothing."""
        for metrics in self.engine.epochs(start):
            scores = self.scores("val") or {}
            kept = ("accuracy", "balanced_accuracy", "macro_auc")
            yield metrics | {f"val_{name}": scores[name] for name in kept if name in scores}

    @torch.no_grad()
    def scores(self, split: str) -> dict[str, Any] | None:
        """The present model against a split's labels, if it has any."""
        labels = self.dataset.targets
        usable = self.readable & ~self.dataset.removed & (labels != NONE)
        rows = np.flatnonzero(usable & (self.dataset.splits == split))
        if not len(rows):
            return None
        features, logits = self.features(rows), self.engine.method.logits
        return classification_scores(
            lambda part: logits(features[part]).softmax(1).cpu().numpy(),
            labels[rows],
            self.dataset.classes,
        )

    def features(self, rows: Ints) -> Tensor:
        return self.engine.features(torch.from_numpy(rows))

    @torch.no_grad()
    def classifier(self) -> Classifier:
        head = self.source.for_encoder(self.engine.method.head())
        return Classifier(self.source.encoder, head, self.dataset.classes)

    def _check(self, usable: Any) -> None:
        labels = self.dataset.targets[usable]
        if len(np.unique(labels[labels != NONE])) < 2:
            raise InputError(
                "Training needs readable, labelled train rows in at least two classes. "
                "Check the label and split columns, and the images' paths."
            )
        self.method_type.check_trusted(int(self.dataset.verified[usable].sum()))

    @property
    def has_no_signal(self) -> bool:
        """The opening audit found nothing in the embeddings, and training cannot change them."""
        return self.settings.freeze and self._audits and self._start is None

    @property
    def _audits(self) -> bool:
        informed = self.settings.pretrained or self.settings.freeze
        return informed and self.method_type.starts_from_audit

    @cached_property
    def _start(self) -> Start | None:
        if not self._audits:
            return None
        source, embeddings = self.source, self.source.embeddings
        if embeddings is None:
            assert self.dataset.images is not None
            embeddings = embed(self.dataset.images, source.encoder, device=self.device).vectors
        start = ranks.by_writer(lambda: self._audit(embeddings))
        return start and replace(start, head=source.for_method(start.head))

    def _audit(self, embeddings: Floats) -> Start | None:
        digests, seed = self.source.digests, self.settings.seed
        audit = judge(embeddings, self.dataset, readable=self.readable, digests=digests, seed=seed)
        head = Head(torch.tensor(audit.weight).float(), torch.tensor(audit.bias).float())
        return Start(audit.posterior[self.rows], head) if audit.informative else None
