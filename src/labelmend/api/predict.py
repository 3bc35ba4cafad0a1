"""A saved classifier on new data."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from labelmend.data.read import read_dataset, read_images
from labelmend.dataset import NONE, Floats, Images
from labelmend.embedding.inference import infer_float32
from labelmend.errors import InputError, some
from labelmend.findings import spell
from labelmend.models.classifier import Classifier
from labelmend.models.devices import resolve_device
from labelmend.ops.chunks import even_parts
from labelmend.ops.scores import classification_scores
from labelmend.progress import log, progress


def predict(model: Classifier, data: Any, *, device: str = "auto", **options: Any) -> pd.DataFrame:
    ids, inputs = _inputs(model, data, options)
    problems: dict[int, str] = {}
    batches = [_classify(model, x) for x in _features(model, inputs, device, problems)]
    confidence, predicted, strange = map(np.concatenate, zip(*batches, strict=True))
    broken = np.isin(np.arange(len(ids)), list(problems))
    return pd.DataFrame(
        {
            "id": ids,
            "predicted_label": spell(np.where(broken, NONE, predicted), model.classes),
            "confidence": np.where(broken, np.nan, confidence),
            "verdict": np.select([broken, strange], ["unreadable", "outlier"], "ok"),
            "problem": pd.Series(problems, index=range(len(ids)), dtype="str"),
        }
    )


def predict_proba(model: Classifier, data: Any, *, device: str = "auto", **options: Any) -> Floats:
    problems: dict[int, str] = {}
    batches = _features(model, _inputs(model, data, options)[1], device, problems)
    probabilities = np.concatenate([model.probabilities(x) for x in batches])
    probabilities[list(problems)] = np.nan
    return probabilities


def evaluate(
    model: Classifier,
    data: Any,
    labels: Any = None,
    *,
    split: str | None = None,
    embeddings: Any = None,
    device: str = "auto",
    **options: Any,
) -> dict[str, Any]:
    takes_images = model.encoder.spec.size > 0
    dataset = read_dataset(data, labels, need_images=takes_images, min_classes=1, **options)
    labelled = dataset.labels != NONE
    present = [name for name in ("test", "val", "train") if any(dataset.splits[labelled] == name)]
    split = split or next((name for name in present if name != "train"), "all")
    rows = np.flatnonzero(labelled & ((dataset.splits == split) | (split == "all")))
    if not len(rows):
        raise InputError(f"No labelled row is in the split {split!r}. There are: {some(present)}.")
    # Classes are matched by their text: a folder spells 7 as "7".
    known = [str(label) for label in model.classes]
    given = np.array([str(label) for label in dataset.classes], object)[dataset.labels[rows]]
    unknown = sorted(set(given) - set(known))
    if len(unknown) == len(set(given)):
        raise InputError(f"The model's classes are {some(known)}, the data's {some(unknown)}.")
    if unknown:
        log.warning("The model does not know %s, so those rows count as errors.", some(unknown))
    inputs = dataset.images if takes_images and dataset.images else _vectors(model, embeddings)
    if len(inputs) != len(dataset):
        raise InputError(f"There are {len(inputs):,} embeddings for {len(dataset):,} labels.")
    problems: dict[int, str] = {}
    features = torch.cat(list(_features(model, inputs, device, problems, rows)))
    readable = ~np.isin(rows, list(problems))
    if not readable.any():
        raise InputError(f"No image of the split {split!r} could be read.")
    kept, truth = np.flatnonzero(readable), pd.Index(known + unknown).get_indexer(given)
    scores = classification_scores(
        lambda part: model.probabilities(features[kept[part]]), truth[kept], known + unknown
    )
    return {"split": split, "unreadable": int((~readable).sum())} | scores


def _classify(model: Classifier, features: Tensor) -> tuple[Any, Any, Any]:
    confidence, predicted = model.logits(features).softmax(1).cpu().max(1)
    strange = np.zeros(len(features), bool)
    if model.familiar is not None:
        strange = model.familiar.strange(features.cpu().numpy())
    return confidence.numpy(), predicted.numpy(), strange


def _inputs(model: Classifier, data: Any, options: dict[str, Any]) -> tuple[Any, Images | Floats]:
    if model.encoder.spec.size:
        return read_images(data, **options)
    vectors = _vectors(model, data)
    return np.arange(len(vectors)), vectors


def _vectors(model: Classifier, data: Any) -> Floats:
    width = model.encoder.spec.width
    try:
        vectors = np.load(data, mmap_mode="r") if isinstance(data, str | Path) else np.asarray(data)
        if vectors.shape[1:] == (width,) and len(vectors) and np.isfinite(vectors).all():
            return vectors
    except (ValueError, TypeError, AttributeError, IsADirectoryError):
        pass
    raise InputError(
        "This run was made from your own embeddings, so its model takes embeddings too. "
        f"Give an array or a .npy file of finite numbers with {width} columns."
    )


@torch.no_grad()
def _features(
    model: Classifier,
    inputs: Images | Floats,
    device: str,
    problems: dict[int, str],
    rows: Any = None,
) -> Iterator[Tensor]:
    """Features in float32, so that every runtime that loads the model picks the same classes."""
    rows = np.arange(len(inputs)) if rows is None else rows
    target, head = resolve_device(device), model.weight.device
    if not isinstance(inputs, Images):
        for part in even_parts(rows):
            yield torch.tensor(inputs[part], dtype=torch.float32, device=head)
        return
    with progress("Predicting", len(rows)) as advance:
        for batch, features in infer_float32(inputs, rows, model.encoder, target):
            problems |= batch.unreadable
            yield features.to(head)
            advance(len(batch.rows))
    if problems:
        log.warning("%d images are unreadable: %s", len(problems), some(problems.values(), 2))
