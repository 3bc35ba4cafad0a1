"""`bench lc-cpc`: the LC-CPC paper's Tables 1 and 2, its ablations and its Figs. 2 to 6."""

from typing import Any

from labelmend.bench.training import published
from labelmend.bench.training.cells import ABOUT_SMOKE, SMOKE, Cell, Problem, Scale
from labelmend.bench.training.figures import Confusions, Curves, Drawing
from labelmend.bench.training.runner import Suite
from labelmend.bench.training.tables import Entry, Table, method_title
from labelmend.methods.registry import METHODS

_SMALL = Cell(
    problem=Problem(dataset="fashion-mnist", train_rows=3000, held_out_rows=4000),
    settings={"encoder": "small-cnn", "pretrained": False, "epochs": 12, "batch_size": 64},
)
_ABOUT = {
    "paper": "CIFAR under the paper's protocol: 300 epochs of SGD for every method.",
    "small": "3,000 training and 4,000 test images of Fashion-MNIST; small-cnn for 12 epochs.",
    "smoke": ABOUT_SMOKE,
}
_CORRECTED = list(published.LC_CPC_CORRECTION)
_ABLATED = ["symmetric-40", "symmetric-60", "symmetric-80"]
_VARIANTS: dict[str, dict[str, Any]] = {
    "learned prototypes": {},
    "class-mean prototypes": {"prototypes": "class-mean"},
    "no correction": {"correction": False},
}
_TRUSTED_FOR_PROTO_DISK = 0.05


def suite(scale: Scale) -> Suite:
    drawings: dict[str, Drawing] = {
        "fig2": Curves("test_accuracy", "Test accuracy (%)", _ablations(scale)),
        "fig3": Curves("noise_rate", "Wrong among the labels trained on (%)", _ablations(scale)),
    }
    for number, column in enumerate(_CORRECTED, 4):
        drawings[f"fig{number}"] = Confusions(_corrections(scale, column))
    tables = [*_accuracy_tables(scale), _ablation_table(scale), _correction_table(scale)]
    seeds = (1, 2, 3) if scale == "paper" else (1,)
    return Suite(f"lc-cpc-{scale}", _ABOUT[scale], tables, drawings, seeds)


def paper_cell(scale: Scale, method: str, column: str, dataset: str = "cifar10") -> Cell:
    """`column` is `symmetric-RATE`, `pairs-RATE` or `instance-TYPE`."""
    kind, number = column.split("-")
    noise: dict[str, Any] = {"noise": kind, "rate": int(number) / 100}
    if kind == "symmetric":
        noise["noise"] = "symmetric-all"
    elif kind == "instance" and scale == "paper":
        noise = {"noise": "file", "label_set": f"pmd{number}"}
    elif kind == "instance":
        noise = {"noise": column, "rate": 0.35}

    if scale == "paper":
        preset = f"lc-cpc-{'instance' if kind == 'instance' else dataset}"
        preset += "-pairs" * (kind == "pairs" and dataset == "cifar10")
        cell = Cell(problem=Problem(dataset=dataset), settings={"preset": preset})
    else:
        cell = _SMALL if scale == "small" else SMOKE
        if method == "lc-cpc":
            cell = cell.using(low_threshold=0.4 if kind == "pairs" else 0.1)
    trusted = _TRUSTED_FOR_PROTO_DISK if method == "proto-disk" else 0
    curve = "test" if method == "lc-cpc" and column in _ABLATED else None
    problem = cell.problem.but(trusted=trusted, **noise)
    return cell.but(problem=problem, curve=curve).using(method=method)


def _accuracy_tables(scale: Scale) -> list[Table]:
    if scale != "paper":
        return [_accuracy_table(scale, "accuracy", "", _CORRECTED, {})]
    return [
        _accuracy_table(scale, f"{name}-{dataset}", dataset, columns, grids[dataset])
        for name, columns, grids in (
            ("table1", published.TABLE_1_COLUMNS, published.LC_CPC_TABLE_1),
            ("table2", published.TABLE_2_COLUMNS, published.LC_CPC_TABLE_2),
        )
        for dataset in grids
    ]


def _accuracy_table(
    scale: Scale, name: str, dataset: str, columns: list[str], paper: published.Grid
) -> Table:
    table = Table(name, "Test accuracy (%) after the last epoch.")
    for method in dict.fromkeys(["lc-cpc", "ce", *METHODS]):
        title = method_title(method) + " (5% trusted)" * (method == "proto-disk")
        table.rows[title] = {
            column: Entry(
                paper_cell(scale, method, column, dataset),
                published=paper.get(method, {}).get(column),
            )
            for column in columns
        }
    table.rows["given labels that are right"] = {
        column: Entry(paper_cell(scale, "lc-cpc", column, dataset), "right_before")
        for column in columns
    }
    return table


def _ablations(scale: Scale) -> dict[str, dict[str, Cell]]:
    return {
        column: {
            variant: paper_cell(scale, "lc-cpc", column).using(**changes)
            for variant, changes in _VARIANTS.items()
        }
        for column in _ABLATED
    }


def _ablation_table(scale: Scale) -> Table:
    cells = _ablations(scale)
    return Table(
        "ablation",
        "LC-CPC's test accuracy (%) after the last epoch. Figs. 2 and 3 show every epoch.",
        {name: {column: Entry(cells[column][name]) for column in cells} for name in _VARIANTS},
    )


def _corrections(scale: Scale, column: str) -> dict[str, Entry]:
    papers = {"clc": None, "lc-cpc": published.LC_CPC_CORRECTION[column]}
    return {
        method_title(method): Entry(paper_cell(scale, method, column), "right_after", paper)
        for method, paper in papers.items()
    }


def _correction_table(scale: Scale) -> Table:
    table = Table(
        "correction",
        "Training labels (%) that are right after correction; a row outside the clean set keeps "
        "its given label. The paper's figures are for CIFAR-10.",
    )
    for column in _CORRECTED:
        cell = paper_cell(scale, "lc-cpc", column)
        entries = {
            "before": Entry(cell, "right_before"),
            **_corrections(scale, column),
            "lc-cpc: rows in the clean set": Entry(cell, "kept"),
            "lc-cpc: wrong among those": Entry(cell, "noise_rate"),
        }
        for row, entry in entries.items():
            table.rows.setdefault(row, {})[column] = entry
    return table
