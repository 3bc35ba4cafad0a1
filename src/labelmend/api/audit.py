"""`labelmend.audit`: embed once, judge every label, and write the run."""

import os
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from labelmend.api import stored
from labelmend.api.inputs import claimed
from labelmend.api.publish import publish
from labelmend.api.run import Run
from labelmend.auditing.judge import judge
from labelmend.data.read import read_dataset
from labelmend.dataset import NONE, Dataset, Floats, Ints, Mask
from labelmend.decisions import reviewed
from labelmend.embedding.embed import embed
from labelmend.embedding.inference import arithmetic
from labelmend.embedding.supplied import read_embeddings, read_probabilities
from labelmend.errors import InputError, some
from labelmend.models import ranks
from labelmend.models.classifier import Classifier, Head
from labelmend.models.devices import resolve_device
from labelmend.models.encoders import DEFAULT_ENCODER, Encoder, build_encoder, embeddings_encoder
from labelmend.ops.scores import classification_scores
from labelmend.progress import log
from labelmend.run_folder import RunFolder

_MODEL_KEPT = (
    "These findings are an audit of the trained model's features, with your decisions. "
    "The model is unchanged: run `labelmend train` again to learn from them."
)


class _Features(NamedTuple):
    vectors: Floats
    digests: list[str | None] | None
    unreadable: dict[int, str]


def audit(
    data: Any,
    labels: Any = None,
    *,
    out: str | Path | None = None,
    encoder: str | Path = DEFAULT_ENCODER,
    embeddings: Any = None,
    pred_probs: Any = None,
    fast: bool = False,
    seed: int = 0,
    device: str = "auto",
    **read_options: Any,
) -> Run:
    """Find and correct wrong labels, and fit a classifier that they do not spoil.

    Args:
        data: A folder of class folders, a table, an `.npz` file, a DataFrame, an array of images
            (with `labels`), a torch Dataset or a Hugging Face dataset.
        out: The run folder; its review decisions are used. By default, a temporary one.
        encoder: A timm model, a folder that holds one, or `pixels`.
        embeddings: Your own (rows, width) array or `.npy` file, in place of the images.
        pred_probs: Your own out-of-sample (rows, classes) probabilities, as more evidence.
        fast: Give the encoder smaller images. This costs accuracy.
        read_options: `images`, `image_column`, `label_column`, `group_column`, `trusted_column`,
            `split_column` and `layout`, as on the command line.
    """
    if embeddings is not None and (fast or encoder != DEFAULT_ENCODER):
        raise InputError("--embeddings takes the encoder's place. Leave out --encoder and --fast.")
    target = resolve_device(device)
    with ranks.joined(target), claimed(out) as folder:
        _refuse_training_run(folder)
        as_read = read_dataset(data, labels, need_images=embeddings is None, **read_options)
        dataset = reviewed(as_read, folder)
        probabilities = None if pred_probs is None else read_probabilities(pred_probs, as_read)
        if embeddings is None:
            model = build_encoder(encoder, fast=fast, seed=seed)
            features = _embedded(dataset, model, target)
            origin = {"encoder": str(encoder), "size": model.spec.size, "fast": fast}
            origin |= {"device": str(target), "arithmetic": arithmetic(model, target)}
        else:
            features = _Features(read_embeddings(embeddings, dataset), None, {})
            model = embeddings_encoder(features.vectors.shape[1])
            is_path = isinstance(embeddings, str | os.PathLike)
            origin = {"embeddings": str(embeddings) if is_path else "array"}
        if ranks.is_writer():
            settings = origin | {"seed": seed, "pred_probs": None}
            if probabilities is not None:
                settings["pred_probs"] = stored.save_probabilities(folder, probabilities, as_read)
            _conclude(folder, dataset, features, model, settings)
    return Run(folder)


def update(run: RunFolder | str | Path) -> Run:
    """Judge a finished run again, with its current decisions. No image is read or embedded.

    An audit's classifier is fitted again. A training run keeps its model and that model's scores.
    """
    folder = RunFolder.finished(run.path if isinstance(run, RunFolder) else run)
    with folder.claim():
        summary, rows = folder.summary(), folder.rows()
        # Windows cannot replace a file while it is mapped.
        vectors = np.array(folder.embeddings()) if sys.platform == "win32" else folder.embeddings()
        digests = rows["digest"].to_numpy(object, na_value=None).tolist()
        unreadable = rows["problem"].dropna().to_dict()
        features = _Features(vectors, digests if any(digests) else None, unreadable)
        model = Classifier.load(folder.model).encoder if summary["command"] == "audit" else None
        dataset = stored.stored_dataset(folder, rows)
        _conclude(folder, dataset, features, model, summary["settings"], updating=True)
    return Run(folder)


def _refuse_training_run(folder: RunFolder) -> None:
    trained = folder.summary_json.exists() and folder.summary()["command"] != "audit"
    if trained or folder.checkpoint.exists():
        raise InputError(
            f"{folder.path} holds a training run, whose model an audit would replace. "
            "Give --out another folder."
        )


def _embedded(dataset: Dataset, encoder: Encoder, device: torch.device) -> _Features:
    assert dataset.images is not None
    result = embed(dataset.images, encoder, device=device, gather=ranks.is_writer())
    if broken := result.unreadable:
        examples = some((f"{dataset.ids[row]}: {cause}" for row, cause in broken.items()), 2)
        if not (dataset.learnable & dataset.readable(broken)).any():
            raise InputError(f"No training image can be read ({examples}). Check the files.")
        log.warning(f"Unreadable images: {len(broken):,} of {len(dataset):,} ({examples}).")
    return _Features(result.vectors, result.digests, broken)


def _conclude(
    folder: RunFolder,
    dataset: Dataset,
    features: _Features,
    encoder: Encoder | None,
    settings: dict[str, Any],
    *,
    updating: bool = False,
) -> None:
    """Judge and publish. With no `encoder`, the run keeps its model, scores and history."""
    readable, entry = dataset.readable(features.unreadable), settings.get("pred_probs")
    result = judge(
        features.vectors,
        dataset,
        readable=readable,
        digests=features.digests,
        pred_probs=entry and stored.load_probabilities(folder, entry, dataset),
        seed=settings["seed"],
    )
    judgement, classifier, command, history = result.judgement, None, "audit", ""
    if encoder is None:
        judgement = replace(judgement, notes=(*judgement.notes, _MODEL_KEPT))
        command, metrics = folder.summary()["command"], folder.summary()["metrics"]
        if folder.metrics_jsonl.exists():
            history = folder.metrics_jsonl.read_text(encoding="utf-8")
    else:
        head = Head(torch.tensor(result.weight), torch.tensor(result.bias))
        classifier = Classifier(encoder, head, dataset.classes)
        metrics = _held_out_scores(classifier, features.vectors, dataset, readable)
    del result  # It holds the features of all rows.
    publish(
        folder,
        dataset,
        judgement,
        command=command,
        unreadable=features.unreadable,
        digests=features.digests,
        embeddings=features.vectors,
        classifier=classifier,
        settings=settings,
        metrics=metrics,
        history=history,
        keep_images=updating,
    )
    stored.drop_other_probabilities(folder, entry)


def _held_out_scores(
    classifier: Classifier, vectors: Floats, dataset: Dataset, readable: Mask
) -> dict[str, Any]:
    """The classifier's scores on `val` and `test`, against their given or reviewed labels."""
    targets = dataset.targets
    usable = readable & ~dataset.removed & (targets != NONE)

    def scores(rows: Ints) -> dict[str, Any]:
        return classification_scores(
            lambda part: classifier.probabilities(torch.tensor(vectors[rows[part]]).float()),
            targets[rows],
            dataset.classes,
        )

    rows_of = {name: np.flatnonzero(usable & (dataset.splits == name)) for name in ("val", "test")}
    return {name: scores(rows) for name, rows in rows_of.items() if len(rows)}
