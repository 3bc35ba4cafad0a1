"""Training in a run folder: metrics, checkpoints, and going on where the same command stopped."""

import json
import time
from typing import Any

import numpy as np
import pandas as pd
import xxhash

from labelmend.engine.checkpoint import load_checkpoint, read_record, save_checkpoint
from labelmend.engine.forecast import announce
from labelmend.engine.training import Training
from labelmend.errors import InputError
from labelmend.files import atomic
from labelmend.models import ranks
from labelmend.progress import log
from labelmend.run_folder import RunFolder

_FREE_TO_CHANGE = {"compile", "precision"}
_SAVE_COST = 20
"""Train this many times as long as a checkpoint takes to write before writing the next."""


def train_in(folder: RunFolder, training: Training, *, restart: bool) -> list[dict[str, Any]]:
    """Train to the last epoch, and return every epoch's metrics."""
    identity, total = _identity(training), training.settings.epochs
    history = [] if restart else _history_so_far(folder, identity)
    if ranks.is_writer():
        announce(training, total - len(history))
    engine = training.engine
    if history:
        if ranks.is_writer():
            log.info("Resuming after epoch %d of %d.", len(history), total)
        load_checkpoint(folder.checkpoint, engine.method, engine.optimizers)
        engine.steps = history[-1]["steps"]
        if scale := read_record(folder.checkpoint).get("loss_scale"):
            engine.scaler.load_state_dict(scale)
    next_checkpoint = 0.0
    for metrics in training.epochs(len(history)):
        history.append(metrics)
        if not ranks.is_writer():
            continue
        log.info(_describe(metrics, total))
        if (began := time.monotonic()) >= next_checkpoint or len(history) == total:
            record = identity | {"history": history, "loss_scale": engine.scaler.state_dict()}
            save_checkpoint(folder.checkpoint, engine.method, engine.optimizers, record)
            next_checkpoint = began + _SAVE_COST * (time.monotonic() - began) - 1
        with atomic(folder.metrics_jsonl) as draft:
            draft.write_text(as_lines(history), encoding="utf-8")
    return history


def as_lines(history: list[dict[str, Any]]) -> str:
    return "".join(json.dumps(metrics) + "\n" for metrics in history)


def resolved_settings(training: Training) -> dict[str, Any]:
    """Everything that was asked for or chosen, flat, as a `--config` file would have it."""
    unused = set() if training.settings.image_size else {"image_size"}
    return training.settings.model_dump(exclude=unused) | training.options.model_dump()


def _history_so_far(folder: RunFolder, identity: dict[str, Any]) -> list[dict[str, Any]]:
    if not folder.checkpoint.exists():
        return []
    record = read_record(folder.checkpoint)
    cure = "Give --restart to train from the start here, or --out another folder."
    if record["data"] != identity["data"]:
        raise InputError(f"The images or labels have changed since {folder.path} began. {cure}")
    if record["decisions"] != identity["decisions"]:
        log.warning("The review's decisions have changed, so training starts again with them.")
        return []
    for name, value in identity["settings"].items():
        if (before := record["settings"].get(name)) != value and name not in _FREE_TO_CHANGE:
            raise InputError(
                f"{folder.path} began with {name} {before!r}, not {value!r}, and goes on with "
                f"--set {name}={before}. {cure}"
            )
    for name in ("groups", "encoder's weights"):
        if record.get(name, identity[name]) != identity[name]:
            raise InputError(f"The {name} have changed since {folder.path} began. {cure}")
    return record["history"]


def _identity(training: Training) -> dict[str, Any]:
    """What a checkpoint must agree on: the settings, the data as read, and the decisions on it."""
    dataset, source = training.dataset, training.source
    spelled = np.array([*dataset.classes, None], object)
    labels = spelled[dataset.labels] if dataset.review is None else dataset.review.source_labels
    content = source.digests if source.digests is not None else source.embeddings
    starts_from_weights = training.settings.pretrained or training.settings.freeze
    return {
        "settings": resolved_settings(training),
        "groups": dataset.groups is not None and _hash(pd.factorize(dataset.groups)[0]),
        "encoder's weights": starts_from_weights and source.encoder.fingerprint(),
        "data": _hash(content, labels.tolist(), dataset.splits == "train", dataset.trusted),
        "decisions": _hash(dataset.classes, dataset.targets, dataset.verified, dataset.removed),
    }


def _hash(*parts: Any) -> str:
    digest = xxhash.xxh3_128()
    for part in parts:
        is_array = isinstance(part, np.ndarray)
        digest.update(np.ascontiguousarray(part).data if is_array else json.dumps(part).encode())
    return digest.hexdigest()


def _describe(metrics: dict[str, Any], total: int) -> str:
    hidden = ("epoch", "steps", "seconds", "val_balanced_accuracy")
    figures = [
        f"{name.replace('_', ' ')} {value:.3f}"
        for name, value in metrics.items()
        if name not in hidden and value is not None
    ]
    return f"Epoch {metrics['epoch']}/{total} in {metrics['seconds']:.1f} s: {', '.join(figures)}"
