"""From a problem and a seed to a noisy dataset. Each label set is drawn once, and saved."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch

from labelmend.bench.training.cells import Problem
from labelmend.bench.training.shelf import Shelf
from labelmend.data import noise
from labelmend.data.archives import load_arrays
from labelmend.data.images import ArrayImages, DiskImages
from labelmend.data.label_files import apply_label_set
from labelmend.data.pair_maps import pair_map
from labelmend.data.splits import stratified_splits, trusted_share
from labelmend.dataset import NONE, SPLITS, Dataset, Floats, Ints, Mask
from labelmend.engine.settings import read_request
from labelmend.engine.training import Training
from labelmend.errors import InputError
from labelmend.files import atomic
from labelmend.run_folder import FORMAT_VERSION, check_format

_FASHION_PAIRS = {0: 6, 2: 4, 4: 3, 5: 7, 9: 7}
"""T-shirt to shirt, pullover to coat, coat to dress, and sandal and ankle boot to sneaker."""
_BRIEF_TRAINING = {"method": "ce", "pretrained": False, "encoder": "small-cnn", "epochs": 5}


@dataclass(frozen=True)
class Prepared:
    dataset: Dataset
    """Its training labels are the noisy ones."""
    true: Ints
    embeddings: Floats | None

    def take(self, keep: Mask) -> "Prepared":
        rows, dataset, images = np.flatnonzero(keep), self.dataset, self.dataset.images
        if isinstance(images, ArrayImages):
            images = ArrayImages(images.array[rows], images.span)
        elif images is not None:
            assert isinstance(images, DiskImages)
            images = images.take(rows)
        part = Dataset(
            ids=dataset.ids[rows],
            labels=dataset.labels[rows],
            classes=dataset.classes,
            splits=dataset.splits[rows],
            trusted=dataset.trusted[rows],
            groups=None if dataset.groups is None else dataset.groups[rows],
            images=images,
        )
        vectors = None if self.embeddings is None else self.embeddings[rows]
        return Prepared(part, self.true[rows], vectors)

    def changed(self, **fields: np.ndarray) -> "Prepared":
        return replace(self, dataset=replace(self.dataset, **fields))  # type: ignore[arg-type]


def prepare(
    problem: Problem, seed: int, shelf: Shelf, folder: Path, device: torch.device
) -> Prepared:
    """`folder` holds the noisy label sets."""
    name = problem.dataset
    whole, vectors = (
        shelf.embeddings(name, device) if problem.frozen else (shelf.images(name), None)
    )
    splits, true = _splits(problem, whole, seed), whole.labels
    given, usable = true, true != NONE
    if problem.noise == "file":
        published = shelf.label_set(name, problem.label_set or "")
        given = apply_label_set(true, whole.classes, published, splits == "train")
        usable &= (np.arange(len(true)) < len(published)) | (splits != "train")
    keep = _thin(problem, np.where(usable, splits, ""), true)
    clean = Prepared(whole, true, vectors).changed(splits=splits).take(keep)
    trusted = trusted_share(clean.true, problem.trusted, where=clean.dataset.learnable, seed=seed)
    clean = clean.changed(trusted=trusted)

    path = folder / f"{name}-{problem.noise}-{problem.key()}-seed{seed}.npz"
    if not path.exists():
        drawn = given[keep] if problem.noise == "file" else _draw(problem, clean, seed, device)
        _save(path, problem, seed, clean, np.where(trusted, clean.true, drawn))
    return clean.changed(labels=_load(path, clean))


def _splits(problem: Problem, dataset: Dataset, seed: int) -> np.ndarray:
    if problem.split == "given":
        if not (dataset.splits == "test").any():
            raise InputError(f"{problem.dataset} has no test split. Give its test images too.")
        return dataset.splits
    if problem.split == "group" and dataset.groups is None:
        raise InputError(f"{problem.dataset} has no groups to split by. Add a column `group`.")
    groups = dataset.groups if problem.split == "group" else None
    return stratified_splits(dataset.labels, groups=groups, seed=seed)


def _thin(problem: Problem, splits: np.ndarray, labels: Ints) -> Mask:
    """The rows that stay. The run's seed has no say, so a given split is the same for all seeds."""
    random = np.random.default_rng(0)
    order = random.permutation(len(labels))
    chance = problem.imbalance ** -(labels / labels.max())
    splits = np.where((splits == "train") & (random.random(len(labels)) > chance), "", splits)
    keep = np.zeros(len(labels), bool)
    for split in SPLITS:
        most = problem.train_rows if split == "train" else problem.held_out_rows
        keep[order[splits[order] == split][:most]] = True
    return keep


def _draw(problem: Problem, clean: Prepared, seed: int, device: torch.device) -> Ints:
    dataset, rate = clean.dataset, problem.rate
    true, where = clean.true, dataset.learnable & ~dataset.trusted
    match problem.noise:
        case "none":
            return true
        case "symmetric" | "symmetric-all":
            keep = problem.noise == "symmetric-all"
            classes = len(dataset.classes)
            return noise.symmetric(true, rate, classes, seed=seed, may_keep=keep, where=where)
        case "pairs":
            return noise.pairs(true, rate, _pairs(problem.dataset, dataset), seed=seed, where=where)
    probabilities, kind = _brief_opinion(clean, seed, device), int(problem.noise[-1])
    return noise.instance_dependent(true, rate, probabilities, kind, seed=seed, where=where)


def _pairs(name: str, dataset: Dataset) -> dict[int, int]:
    if name == "fashion-mnist":
        return _FASHION_PAIRS
    return pair_map(dataset.classes, name if name in ("cifar10", "cifar100") else None)


def _brief_opinion(clean: Prepared, seed: int, device: torch.device) -> Floats:
    """(N, K) probabilities of a model that was briefly trained on the true labels."""
    settings, options = read_request(_BRIEF_TRAINING | {"seed": seed})
    training = Training(clean.dataset, settings, options, device, clean.embeddings)
    list(training.engine.epochs())
    with torch.no_grad():
        logits = training.engine.method.logits(training.features(np.arange(len(clean.true))))
    return logits.softmax(1).cpu().numpy()


def _save(path: Path, problem: Problem, seed: int, clean: Prepared, labels: Ints) -> None:
    with atomic(path) as draft:
        np.savez_compressed(
            draft,
            format_version=FORMAT_VERSION,
            problem=problem.model_dump_json(),
            seed=seed,
            id=clean.dataset.ids.astype(str),
            split=clean.dataset.splits,
            trusted=clean.dataset.trusted,
            true_label=clean.true,
            label=labels,
        )


def _load(path: Path, clean: Prepared) -> Ints:
    saved = load_arrays(path)
    check_format(int(saved["format_version"]), path)
    if not np.array_equal(saved["true_label"], clean.true):
        raise InputError(
            f"{path} was drawn for other rows, or in another order. "
            "Give the same --data, or --out another folder."
        )
    return np.array(saved["label"])
