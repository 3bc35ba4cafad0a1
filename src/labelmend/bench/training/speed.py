"""`bench speed`: an LC-CPC epoch on the engine, beside the plain baseline."""

from labelmend.bench.training.cells import ABOUT_SMOKE, SMOKE, Cell, Problem, Scale
from labelmend.bench.training.runner import Suite
from labelmend.bench.training.tables import Entry, Table

_COLUMNS = {
    "plain, float32": "float32_seconds",
    "plain, autocast": "autocast_seconds",
    "engine": "epoch_seconds",
    "speed-up": "speed_up",
    "compile and start": "compile_seconds",
}


def speed_cells(scale: Scale) -> dict[str, Cell]:
    """With no warm-up, every epoch includes the pass that scores all rows."""
    settings = {"preset": "lc-cpc-cifar10", "warmup_epochs": 0, "epochs": 4}
    problem = Problem(dataset="cifar10", noise="symmetric-all", rate=0.6)
    cell = Cell(problem=problem, settings=settings, against_plain=True)
    if scale == "paper":
        return {"preact-resnet18, 50,000 rows, batch 256": cell.using(epochs=6, compile=True)}
    if scale == "smoke":
        tiny = cell.but(problem=SMOKE.problem).using(batch_size=32, **SMOKE.settings)
        return {"pixels, 96 rows, batch 32": tiny}
    return {
        f"{encoder}, {rows:,} rows, batch {batch}": cell.but(
            problem=problem.but(train_rows=rows)
        ).using(encoder=encoder, batch_size=batch)
        for encoder, rows, batch in (("small-cnn", 2048, 256), ("preact-resnet18", 128, 64))
    }


def suite(scale: Scale) -> Suite:
    table = Table(
        "speed",
        "Seconds an LC-CPC epoch, the scoring pass included. The speed-up is over the faster plain "
        "run. What the engine's first epoch takes beyond the others is in the last column.",
        {
            row: {column: Entry(cell, figure) for column, figure in _COLUMNS.items()}
            for row, cell in speed_cells(scale).items()
        },
    )
    about = ABOUT_SMOKE if scale == "smoke" else "CIFAR-10 under the paper's SGD."
    return Suite(f"speed-{scale}", about, [table], seeds=(1,))
