"""What the commands print. Plain text only, since class names are the user's."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

if TYPE_CHECKING:
    from labelmend.api.run import Run


def shown(value: object) -> str:
    """The user's text, with no character that a terminal would obey."""
    return str(value) if str(value).isprintable() else repr(value)


def print_run(run: "Run") -> None:
    """A short summary: the answer, what else needs a look, and what to do next."""
    metrics = run.summary["metrics"]
    issues, rows = metrics["label_issues"], metrics["rows"]
    lines = [f"{issues:,} of {rows:,} labels are probably wrong ({issues / rows:.1%})."]
    wrong = [cell for cell in metrics["noise_matrix"] if cell["true"] != cell["given"]]
    lines += [
        f"  about {cell['rows']:,.0f} of {shown(cell['true'])} labelled {shown(cell['given'])}"
        for cell in sorted(wrong, key=lambda cell: -cell["rows"])[: min(issues, 3)]
    ]
    counts = {
        **{name.replace("_", " "): count for name, count in list(metrics["verdicts"].items())[2:]},
        "copies with conflicting labels": metrics["conflicting_duplicates"],
        "copies across splits": metrics["duplicates_across_splits"],
        "groups across splits": metrics["groups_across_splits"],
    }
    if others := [f"{name}: {count:,}" for name, count in counts.items() if count]:
        lines.append("Also found: " + "; ".join(others) + ".")
    lines += [score_line(split, metrics[split]) for split in ("val", "test") if split in metrics]
    lines += [shown(note) for note in run.summary["notes"]]
    path = run.path.relative_to(Path.cwd()) if run.path.is_relative_to(Path.cwd()) else run.path
    lines += [f"Report: {path / 'report.html'}", f"Next: labelmend review {shlex.quote(str(path))}"]
    typer.echo("\n".join(lines))


def score_line(split: str, scores: dict[str, Any]) -> str:
    auc = "undefined" if scores["macro_auc"] is None else f"{scores['macro_auc']:.4f}"
    return (
        f"On {scores['rows']:,} {split} rows: accuracy {scores['accuracy']:.4f}, "
        f"balanced accuracy {scores['balanced_accuracy']:.4f}, macro-AUC {auc}."
    )
