"""The papers' figures, drawn from whichever of their cells have been run."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from labelmend.bench.training.cells import Cell
from labelmend.bench.training.results import Results
from labelmend.bench.training.tables import NOT_MEASURED, Entry


class Drawing(Protocol):
    def draw(self, results: Results) -> Figure | None:
        """None if no cell has been run."""


@dataclass(frozen=True)
class Curves:
    """A figure of the history against the epoch, as the mean of the seeds."""

    figure: str
    label: str
    panels: dict[str, dict[str, Cell]]

    def draw(self, results: Results) -> Figure | None:
        canvas, axes = _panels(list(self.panels))
        for axis, lines in zip(axes, self.panels.values(), strict=True):
            for colour, (name, cell) in enumerate(lines.items()):
                runs = [[e.get(self.figure) for e in run.history] for run in results.of(cell)]
                if runs:
                    mean = 100 * np.array(runs, float).mean(0)
                    axis.plot(1 + np.arange(len(mean)), mean, f"C{colour}", label=name)
            axis.set_xlabel("Epoch")
            axis.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes[0].set_ylabel(self.label)
        return _finished(canvas)


@dataclass(frozen=True)
class AcrossRates:
    """A figure against the noise rate with its spread, and the published one dashed."""

    panels: dict[str, dict[str, dict[float, Entry]]]

    def draw(self, results: Results) -> Figure | None:
        canvas, axes = _panels(list(self.panels))
        for axis, lines in zip(axes, self.panels.values(), strict=True):
            for colour, (name, entries) in enumerate(lines.items()):
                _plot_entries(axis, name, f"C{colour}", entries, results)
                axis.set(xlabel="Noise rate of the untrusted labels", xticks=list(entries))
        return _finished(canvas)


@dataclass(frozen=True)
class Confusions:
    """True class against label, before correction and after each method's, summed over seeds."""

    methods: dict[str, Entry]

    def draw(self, results: Results) -> Figure | None:
        runs = {name: results.of(entry.cell) for name, entry in self.methods.items()}
        measured = next(filter(None, runs.values()), None)
        if measured is None:
            return None
        matrices = {"Before correction": [run.confusions["before"] for run in measured]}
        matrices |= {name: [run.confusions["after"] for run in each] for name, each in runs.items()}
        published = [None, *(entry.published for entry in self.methods.values())]
        canvas, axes = _panels(list(matrices))
        for axis, counts, paper in zip(axes, matrices.values(), published, strict=True):
            if counts:
                _plot_confusion(axis, np.sum(counts, 0), paper)
            else:
                _mark_unmeasured(axis)
        axes[0].set_ylabel("True class")
        return canvas


def _plot_entries(
    axis: Any, name: str, colour: str, entries: dict[float, Entry], results: Results
) -> None:
    values = {
        rate: [100 * run.figures[entry.figure] for run in runs]
        for rate, entry in entries.items()
        if (runs := results.of(entry.cell))
    }
    if not values:
        return
    means = [np.mean(each) for each in values.values()]
    spreads = [np.std(each, ddof=len(each) > 1) for each in values.values()]
    axis.errorbar(list(values), means, spreads, color=colour, marker="o", capsize=3, label=name)
    paper = {rate: float(e.published.split()[0]) for rate, e in entries.items() if e.published}
    if paper:
        axis.plot(list(paper), list(paper.values()), f"{colour}--", label=f"{name}, published")


def _plot_confusion(axis: Any, counts: np.ndarray, published: str | None) -> None:
    shares = 100 * counts / counts.sum(1, keepdims=True).clip(1)
    axis.imshow(shares, cmap="Blues", vmin=0, vmax=100)
    for (row, column), value in np.ndenumerate(shares):
        if value >= 0.5:
            ink = "white" if value > 55 else "black"
            axis.text(column, row, f"{value:.0f}", ha="center", va="center", size=7, color=ink)
    right = f"{np.trace(counts) / counts.sum():.1%} right"
    title = f"{axis.get_title()}\n{right}" + (f" (the paper: {published}%)" if published else "")
    axis.set(title=title, xlabel="Label", xticks=range(len(counts)), yticks=range(len(counts)))


def _panels(titles: list[str]) -> tuple[Figure, Any]:
    canvas = Figure((3.8 * len(titles), 3.8), layout="constrained")
    axes = canvas.subplots(1, len(titles), squeeze=False)[0]
    for axis, title in zip(axes, titles, strict=True):
        axis.set_title(title)
    return canvas, axes


def _finished(canvas: Figure) -> Figure | None:
    drawn = [axis for axis in canvas.axes if axis.has_data()]
    for axis in canvas.axes:
        if axis in drawn:
            axis.grid(alpha=0.3)
        else:
            _mark_unmeasured(axis)
    if not drawn:
        return None
    lines = (zip(*axis.get_legend_handles_labels(), strict=True) for axis in drawn)
    handles = {label: handle for each in lines for handle, label in each}
    canvas.legend(handles.values(), handles, loc="outside lower center", ncols=3, frameon=False)
    return canvas


def _mark_unmeasured(axis: Any) -> None:
    axis.set(xticks=[], yticks=[])
    axis.text(0.5, 0.5, NOT_MEASURED, ha="center", color="grey", transform=axis.transAxes)
