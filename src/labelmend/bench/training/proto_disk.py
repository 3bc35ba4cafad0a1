"""`bench proto-disk`: that paper's Table 1 and Figure 1, ablations, and a split by lesion."""

from typing import Any

from labelmend.bench.training.cells import ABOUT_SMOKE, SMOKE, Cell, Problem, Scale
from labelmend.bench.training.figures import AcrossRates, Drawing
from labelmend.bench.training.published import PROTO_DISK_TABLE_1
from labelmend.bench.training.runner import Suite
from labelmend.bench.training.tables import Entry, Table

_RATES = {"noise-0": 0.0, "noise-30": 0.3, "noise-50": 0.5}
_METHODS = ("ce", "proto-disk", "mend")
_SCORES = {"accuracy": "accuracy", "balanced_accuracy": "balanced", "macro_auc": "AUC"}
_VARIANTS: dict[str, dict[str, Any]] = {
    "defaults": {},
    "L1 distance": {"distance": "l1"},
    "L2 distance": {"distance": "l2"},
    "no purity term": {"purity_weight": 0.0},
    "no margin term": {"margin_weight": 0.0},
    "no purity or margin term": {"purity_weight": 0.0, "margin_weight": 0.0},
    "no anchor term": {"anchor_weight": 0.0},
    "disks refreshed each epoch": {"refresh_every": 1},
}
_HAM10000 = Problem(dataset="ham10000", split="image", trusted=0.15, noise="symmetric")
_PAPER = Cell(problem=_HAM10000, settings={"preset": "proto-disk-ham10000"}, curve="val")
_SMALL = _PAPER.but(
    problem=_HAM10000.but(train_rows=1500, held_out_rows=1000),
    settings={"encoder": "resnet18.a1_in1k", "image_size": 64, "epochs": 4},
)
_FROZEN = _PAPER.but(problem=_HAM10000.but(frozen=True), settings={"epochs": 8})
_SMOKE = _FROZEN.but(
    problem=_FROZEN.problem.but(**SMOKE.problem.model_dump(exclude_defaults=True)),
    settings={"epochs": 2},
)
_ABOUT = {
    "paper": "HAM10000 with 15% of the training rows trusted; ResNet-50 at 224 px for 8 epochs.",
    "small": "HAM10000 with 15% of the training rows trusted. On pixels: 1,500 training images, "
    "1,000 scored, ResNet-18 at 64 px, 4 epochs. Frozen: all images' embeddings, 8 epochs.",
    "smoke": ABOUT_SMOKE,
}


def suite(scale: Scale) -> Suite:
    """At `small` scale the ablations are on frozen embeddings, which get the tables too."""
    bases = {
        "paper": {"": _PAPER},
        "small": {"": _SMALL, "frozen-": _FROZEN},
        "smoke": {"": _SMOKE},
    }[scale]
    tables: list[Table] = []
    drawings: dict[str, Drawing] = {}
    for prefix, base in bases.items():
        by_lesion = base.but(problem=base.problem.but(split="group"), curve=None)
        tables.append(_table(f"{prefix}table1", base, _by_method(base), _RATES))
        tables.append(_table(f"{prefix}by-lesion", by_lesion, _by_method(by_lesion), _RATES))
        drawings |= {f"{prefix}fig1": _figure(base), f"{prefix}by-lesion": _figure(by_lesion)}
    for name, cell in (("ablation", base), ("ablation-by-lesion", by_lesion)):
        variants = {row: cell.using(method="proto-disk", **each) for row, each in _VARIANTS.items()}
        tables.append(_table(prefix + name, cell, variants, {"noise-50": 0.5}, published=False))
    seeds = (1,) if scale == "smoke" else (1, 2, 3)
    return Suite(f"proto-disk-{scale}", _ABOUT[scale], tables, drawings, seeds)


def _by_method(base: Cell) -> dict[str, Cell]:
    return {method: base.using(method=method) for method in _METHODS}


def _entry(cell: Cell, column: str, score: str, published: bool = True) -> Entry:
    noisy = cell.but(problem=cell.problem.but(rate=_RATES[column]))
    if cell.curve is None:
        return Entry(noisy, f"test_{score}")
    paper = PROTO_DISK_TABLE_1.get(score, {}).get(cell.settings["method"], {}).get(column)
    return Entry(noisy, f"best_val_{score}", paper if published else None)


def _table(
    name: str, base: Cell, rows: dict[str, Cell], rates: dict[str, float], published: bool = True
) -> Table:
    caption = (
        "The paper's protocol: a split by image, and validation figures (%) at the epoch with the "
        "best AUC."
        if base.curve
        else "A split by lesion, and test figures (%) after the last epoch."
    )
    return Table(
        name,
        caption,
        {
            f"{column}, {row}": {
                title: _entry(cell, column, score, published) for score, title in _SCORES.items()
            }
            for column in rates
            for row, cell in rows.items()
        },
    )


def _figure(base: Cell) -> AcrossRates:
    split = "Validation" if base.curve else "Test"
    return AcrossRates(
        {
            f"{split} {title} (%)": {
                method: {rate: _entry(cell, column, score) for column, rate in _RATES.items()}
                for method, cell in _by_method(base).items()
            }
            for score, title in (("accuracy", "accuracy"), ("macro_auc", "macro-AUC"))
        }
    )
