"""`corrupt`: a dataset's table with seeded synthetic label noise."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from labelmend import __version__
from labelmend.data import noise as models
from labelmend.data.columns import CLEAN_COLUMN
from labelmend.data.label_files import apply_label_set, read_label_set
from labelmend.data.matrices import read_matrix
from labelmend.data.pair_maps import pair_map
from labelmend.data.read import as_path, read_with_source
from labelmend.data.source import Source
from labelmend.data.write import check_target, write_table
from labelmend.dataset import NONE, SPLITS, Dataset, Ints, Mask
from labelmend.errors import InputError
from labelmend.files import write_json
from labelmend.run_folder import FORMAT_VERSION

_INSTANCE = ("rate", "pred_probs", "embeddings", "encoder")
_SETTINGS = {
    "symmetric": ("rate",),
    "symmetric-all": ("rate",),
    "pairs": ("rate", "pairs"),
    "instance-1": _INSTANCE,
    "instance-2": _INSTANCE,
    "instance-3": _INSTANCE,
    "matrix": ("matrix",),
    "file": ("label_file", "key"),
}
"""Each kind of noise and the settings that it takes, the first of which it needs."""
_ALIASES = {"asymmetric": "pairs", "pair": "pairs"}


@dataclass(frozen=True)
class Corrupted:
    table: pd.DataFrame
    """The data's table with noisy labels, and the former ones in `label_before_noise`."""
    record: dict[str, Any]
    """The settings and the seed, and `eligible`, `changed` and `real_rate`."""


def corrupt(
    data: Any,
    labels: Any = None,
    *,
    noise: str,
    rate: float | None = None,
    out: str | Path | None = None,
    pairs: str | None = None,
    matrix: Any = None,
    label_file: str | Path | None = None,
    key: str | None = None,
    pred_probs: Any = None,
    embeddings: Any = None,
    encoder: str | None = None,
    splits: Sequence[str] = ("train",),
    seed: int = 0,
    device: str = "auto",
    **read_options: Any,
) -> Corrupted:
    """Change the labels of untrusted rows in `splits`, and write the table to `out` if given.

    Args:
        noise: `symmetric`, `symmetric-all`, `pairs`, `instance-1` to `-3`, `matrix` or `file`.
        rate: The share of these rows that is drawn.
        pairs: As `data.pair_maps.pair_map` takes them.
        matrix: (K, K) shares, a row for each true class.
        label_file: Labels of the first rows, and `key` the name of the set if it holds several.
        pred_probs: (N, K), for instance-dependent noise. By default they come from a linear probe
            on `embeddings`, or on those of `encoder`.
        read_options: As `read_dataset` takes them.
    """
    noise = _ALIASES.get(noise, noise)
    given = {"rate": rate, "pairs": pairs, "matrix": matrix, "label_file": label_file, "key": key}
    given |= {"pred_probs": pred_probs, "embeddings": embeddings, "encoder": encoder}
    settings = {name: value for name, value in given.items() if value is not None}
    _check(noise, settings, splits)
    embeds = noise.startswith("instance") and pred_probs is None and embeddings is None
    dataset, source = read_with_source(data, labels, need_images=embeds, **read_options)
    if target := as_path(out):
        inputs = [*source.files, *filter(None, map(as_path, settings.values()))]
        check_target(target, inputs, marks=[CLEAN_COLUMN])
    where = np.isin(dataset.splits, splits) & ~dataset.trusted & (dataset.labels != NONE)
    if not where.any():
        raise InputError(f"No untrusted row in {', '.join(splits)} has a label. Check --splits.")
    noisy = _draw(noise, settings, dataset, where, seed, device)
    source = _relabelled(source, dataset.labels, noisy)
    changed, eligible = int((noisy != dataset.labels).sum()), int(where.sum())
    record = {
        "format_version": FORMAT_VERSION,
        "labelmend_version": __version__,
        "data": dataset.source["path"],
        "noise": noise,
        **{name: _recorded(value) for name, value in settings.items()},
        "splits": list(splits),
        "seed": int(seed),
        "rows": len(dataset),
        "eligible": eligible,
        "changed": changed,
        "real_rate": changed / eligible,
    }
    if target:
        write_table(source, target, marks=[CLEAN_COLUMN])
        write_json(record_path(target), record)
    return Corrupted(source.table.reset_index(drop=True), record)


def record_path(out: Path) -> Path:
    return out.with_name(f"{out.name}.noise.json")


def _check(noise: str, settings: dict[str, Any], splits: Sequence[str]) -> None:
    if noise not in _SETTINGS:
        raise InputError(f"There is no noise {noise!r}. Choose one of {', '.join(_SETTINGS)}.")
    if (needed := _SETTINGS[noise][0]) not in settings:
        raise InputError(f"--noise {noise} needs --{needed.replace('_', '-')}. Give it.")
    if unused := [name for name in settings if name not in _SETTINGS[noise]]:
        raise InputError(f"--noise {noise} takes no --{unused[0].replace('_', '-')}. Leave it out.")
    models.check_rate(settings.get("rate", 0))
    if not splits or not {*splits} <= {*SPLITS}:
        raise InputError(f"The splits are {splits!r}. List some of train, val and test.")


def _draw(
    noise: str, settings: dict[str, Any], dataset: Dataset, where: Mask, seed: int, device: str
) -> Ints:
    labels, classes, rate = dataset.labels, dataset.classes, settings.get("rate", 0)
    match noise:
        case "symmetric" | "symmetric-all":
            keep = noise == "symmetric-all"
            return models.symmetric(
                labels, rate, len(classes), seed=seed, may_keep=keep, where=where
            )
        case "pairs":
            flips = pair_map(classes, settings.get("pairs"))
            return models.pairs(labels, rate, flips, seed=seed, where=where)
        case "matrix":
            matrix = read_matrix(settings["matrix"], classes)
            return models.transition(labels, matrix, seed=seed, where=where)
        case "file":
            given = read_label_set(Path(settings["label_file"]).expanduser(), settings.get("key"))
            return apply_label_set(labels, classes, given, where)
    from labelmend.api.probe import class_probabilities  # No other noise waits for torch.

    evidence = {name: settings.get(name) for name in _INSTANCE[1:]}
    probabilities, readable = class_probabilities(dataset, **evidence, device=device, seed=seed)
    kind = int(noise[-1])
    return models.instance_dependent(
        labels, rate, probabilities, kind, seed=seed, where=where & readable
    )


def _relabelled(source: Source, clean: Ints, noisy: Ints) -> Source:
    """A changed row takes the cell of a row of its new class, and so the user's own spelling."""
    classes, first_rows = np.unique(clean, return_index=True)
    rows = np.where(noisy == clean, np.arange(len(clean)), first_rows[classes.searchsorted(noisy)])
    cells = source.table[source.columns.label]
    new = {cells.name: cells.array.take(rows), CLEAN_COLUMN: source.table.get(CLEAN_COLUMN, cells)}
    return replace(source, table=source.table.assign(**new))


def _recorded(value: Any) -> Any:
    if isinstance(value, str | Path):
        return str(value)
    return float(value) if np.ndim(value) == 0 else "an array"
