"""A small line chart for each figure that training records an epoch."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

_LEFT, _RIGHT, _TOP, _BOTTOM = 48, 332, 10, 130
_MOST_POINTS = 500


@dataclass(frozen=True)
class Curve:
    name: str
    points: list[tuple[float, float]]
    """In the chart's own coordinates."""
    ticks: list[tuple[float, str]]
    """The height and the text of each grid line."""
    epochs: tuple[int, int]
    last: float


def read_curves(metrics_jsonl: Path) -> list[Curve]:
    if not metrics_jsonl.is_file():
        return []
    epochs = pd.DataFrame(map(json.loads, metrics_jsonl.read_bytes().splitlines()))
    if epochs.empty:
        return []
    figures = (
        epochs.set_index("epoch").select_dtypes("number").drop(columns="steps", errors="ignore")
    )
    figures = figures[sorted(figures, key=lambda name: name == "seconds")]
    finite = {name: values[np.isfinite(values)] for name, values in figures.items()}
    return [_curve(name, values) for name, values in finite.items() if len(values)]


def _curve(name: str, values: pd.Series) -> Curve:
    low, high = values.min(), values.max()
    if low == high:
        low, high = sorted((0, 2 * high or 1))
    first, last = int(values.index[0]), int(values.index[-1])
    shown = values.iloc[np.linspace(0, len(values) - 1, min(len(values), _MOST_POINTS), dtype=int)]
    x = np.interp(shown.index, (first, last), (_LEFT, _RIGHT)).round(1)
    y = np.interp(shown, (low, high), (_BOTTOM, _TOP)).round(1)
    heights, levels = np.linspace(_BOTTOM, _TOP, 3), np.linspace(low, high, 3)
    return Curve(
        name=name,
        points=list(zip(x.tolist(), y.tolist(), strict=True)),
        ticks=[(height, f"{level:.3g}") for height, level in zip(heights, levels, strict=True)],
        epochs=(first, last),
        last=float(values.iloc[-1]),
    )
