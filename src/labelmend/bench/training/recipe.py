"""`bench recipe`: the default method against its targets on a GPU, and against its peers on a CPU.

No cell has a setting that depends on the noise, and every figure is the last epoch's.
"""

from labelmend.bench.training.cells import ABOUT_SMOKE, SMOKE, Cell, Problem, Scale
from labelmend.bench.training.runner import Suite
from labelmend.bench.training.speed import speed_cells
from labelmend.bench.training.tables import Entry, Table

_LENGTHS = ("short", "long")
_FROM_SCRATCH = {"encoder": "preact-resnet18", "pretrained": False}
_SCHEDULES = {
    "from scratch": (_FROM_SCRATCH, {"short": 60, "long": 220}),
    "cifar10": ({}, {"short": 3, "long": 10}),
    "ham10000": ({}, {"short": 8, "long": 24}),
}
"""Settings and epochs, fixed before any run. From scratch they fit 2 and 8 minutes at 1.85 s."""

_SYMMETRIC = Problem(dataset="cifar10", noise="symmetric-all", rate=0.6)
_PAIRS = Problem(dataset="cifar10", noise="pairs", rate=0.4)
_WORST = Problem(dataset="cifar10", noise="file", label_set="human_worst")
_HAM_CLEAN = Problem(dataset="ham10000", split="image", trusted=0.15)
_HAM_NOISY = _HAM_CLEAN.but(noise="symmetric", rate=0.5)
_PAIRS_100 = _PAIRS.but(dataset="cifar100")

# Each row's problem and figure; then its reference, what it must reach, and the goal.
_TARGETS = {
    "cifar10 symmetric-60, seconds": (
        (_SYMMETRIC, "seconds"),
        ("300 plain epochs, 2,280", "92.04% in 114", "92.04% in 57"),
    ),
    "cifar10 symmetric-60, compile seconds": ((_SYMMETRIC, "compile_seconds"), ("", "", "")),
    "ham10000 noise-50, accuracy": (
        (_HAM_NOISY, "test_accuracy"),
        ("Prototype-Disk 78.9", "82", "83.4"),
    ),
    "ham10000 noise-50, macro-AUC": (
        (_HAM_NOISY, "test_macro_auc"),
        ("Prototype-Disk 92.0", "94.5", "96.6"),
    ),
    "ham10000 clean, accuracy": ((_HAM_CLEAN, "test_accuracy"), ("ce", "no worse", "better")),
    "cifar10N worst, fine-tuned": ((_WORST, "test_accuracy"), ("ProMix 96.34", "97.3", "98.2")),
    "cifar10 symmetric-60": ((_SYMMETRIC, "test_accuracy"), ("LC-CPC 92.04", "94.5", "96.0")),
    "cifar10 pairs-40": ((_PAIRS, "test_accuracy"), ("LC-CPC 91.31", "93.5", "96.6")),
    "cifar100 pairs-40": ((_PAIRS_100, "test_accuracy"), ("LC-CPC 60.63, CLC 70.26", "71", "77.3")),
}

_FROZEN = {
    "cifar10": {
        "symmetric-60": _SYMMETRIC,
        "pairs-40": _PAIRS,
        "human": _WORST,
        "imbalanced": _SYMMETRIC.but(imbalance=10, rate=0.4),
        "clean": Problem(dataset="cifar10"),
    },
    "cifar100": {
        "symmetric-60": _SYMMETRIC.but(dataset="cifar100"),
        "pairs-40": _PAIRS_100,
        "human": Problem(dataset="cifar100", noise="file", label_set="human"),
        "clean": Problem(dataset="cifar100"),
    },
    "ham10000": {"noise-50": _HAM_NOISY.but(split="group"), "clean": _HAM_CLEAN.but(split="group")},
}
_PEERS = ("mend", "lc-cpc", "proto-disk", "ce")


def suite(scale: Scale) -> Suite:
    tables = _frozen_tables() if scale == "small" else [_targets(scale), _by_lesion(scale)]
    about = ABOUT_SMOKE if scale == "smoke" else "No cell has a setting for its noise."
    return Suite(f"recipe-{scale}", about, tables, seeds=(1, 2, 3) if scale == "small" else (1,))


def _cells(scale: Scale, problem: Problem, method: str = "mend") -> dict[str, Cell]:
    """The short and the long run."""
    from_scratch = problem.dataset != "ham10000" and problem.noise != "file"
    settings, lengths = _SCHEDULES["from scratch" if from_scratch else problem.dataset]
    if scale == "smoke":
        tiny = SMOKE.problem.model_dump(exclude_defaults=True)
        problem = (_SYMMETRIC if problem.noise == "file" else problem).but(**tiny)
        settings, lengths = SMOKE.settings, {"short": 2, "long": 3}
    cell = Cell(problem=problem, settings=settings | {"method": method})
    return {name: cell.using(epochs=epochs) for name, epochs in lengths.items()}


def _targets(scale: Scale) -> Table:
    table = Table(
        "targets",
        "mend's test figures (%) after the last epoch of each schedule. The times in the targets "
        "are for one H100 or H200, with compiling apart.",
    )

    def add(row: str, cells: dict[str, Cell], figure: str, *marks: str) -> None:
        table.rows[row] = {k: Entry(cells[k], figure) if k in cells else "" for k in _LENGTHS}
        table.rows[row] |= zip(("reference", "must reach", "goal"), marks, strict=False)

    (timed,) = speed_cells(scale).values()
    add("an lc-cpc epoch, speed-up", {"short": timed}, "speed_up", "plain, 7.7 s", "4.5", "6")
    for row, ((problem, figure), marks) in _TARGETS.items():
        add(row, _cells(scale, problem), figure, *marks)
        if problem == _HAM_CLEAN:
            add(f"{row} of ce", _cells(scale, problem, "ce"), figure)
    return table


def _by_lesion(scale: Scale) -> Table:
    problem = _HAM_NOISY.but(split="group")
    plain = _cells(scale, problem, "ce")
    runs = {
        "mend": _cells(scale, problem),
        "ce": plain,
        "ce on the trusted rows alone": {k: v.but(trusted_only=True) for k, v in plain.items()},
    }
    scores = {"accuracy": "accuracy", "balanced": "balanced_accuracy", "AUC": "macro_auc"}
    return Table(
        "by-lesion",
        "HAM10000 with 50% noise and 15% trusted, split by lesion: test figures (%).",
        {
            f"{name}, {length}": {k: Entry(cell, f"test_{score}") for k, score in scores.items()}
            for name, cells in runs.items()
            for length, cell in cells.items()
        },
    )


def _frozen_tables() -> list[Table]:
    tables = []
    for dataset, problems in _FROZEN.items():
        table = Table(
            f"frozen-{dataset}",
            "Test accuracy (%) on frozen embeddings, with every method's defaults: up to 10,000 "
            "training rows, a random 5% of them trusted.",
        )
        scores = {"": "test_accuracy"}
        if dataset == "ham10000":
            scores[", balanced"] = "test_balanced_accuracy"
        for method in _PEERS:
            table.rows[method] = {
                column + suffix: Entry(_frozen_cell(problem, method), score)
                for column, problem in problems.items()
                for suffix, score in scores.items()
            }
        tables.append(table)
    return tables


def _frozen_cell(problem: Problem, method: str) -> Cell:
    frozen = problem.but(frozen=True, train_rows=10_000, trusted=0.05)
    return Cell(problem=frozen, settings={"method": method})
