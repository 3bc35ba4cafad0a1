"""What the commands print. Plain text only, since class names are the user's."""

from typing import TYPE_CHECKING, Any

import typer

from labelmend.report.wording import as_argument, count_labels, from_here

if TYPE_CHECKING:
    from labelmend.api.run import Run


def shown(value: object) -> str:
    """The user's text, with no character that a terminal would obey."""
    return str(value) if str(value).isprintable() else repr(value)


def print_run(run: "Run") -> None:
    """A short summary: the answer, what else needs a look, and what to do next."""
    metrics = run.summary["metrics"]
    issues, labels = metrics["label_issues"], count_labels(metrics)
    lines = [f"{issues:,} of {labels:,} labels are probably wrong ({issues / max(labels, 1):.1%})."]
    wrong = [cell for cell in metrics["noise_matrix"] if cell["true"] != cell["given"]]
    lines += [
        f"  about {cell['rows']:,.0f} labelled {cell['given']!r} should be {cell['true']!r}"
        for cell in sorted(wrong, key=lambda cell: -cell["rows"])[: min(issues, 3)]
    ]
    verdicts = {name.replace("_", " "): count for name, count in metrics["verdicts"].items()}
    counts = {name: count for name, count in verdicts.items() if name not in ("ok", "wrong")} | {
        "copies with conflicting labels": metrics["conflicting_duplicates"],
        "copies across splits": metrics["duplicates_across_splits"],
        "groups across splits": metrics["groups_across_splits"],
    }
    if others := [f"{name}: {count:,}" for name, count in counts.items() if count]:
        lines.append("Also found: " + "; ".join(others) + ".")
    lines += [score_line(split, metrics[split]) for split in ("val", "test") if split in metrics]
    lines += [shown(note) for note in run.summary["notes"]]
    lines.append(f"Report: {shown(from_here(run.folder.report_html))}")
    lines.append(f"Next: labelmend review {shown(as_argument(run.path))}")
    typer.echo("\n".join(lines))


def score_line(split: str, scores: dict[str, Any]) -> str:
    auc = "undefined" if scores["macro_auc"] is None else f"{scores['macro_auc']:.4f}"
    rows = f"{scores['rows']:,} rows" if split == "all" else f"{scores['rows']:,} {split} rows"
    return (
        f"On {rows}: accuracy {scores['accuracy']:.4f}, "
        f"balanced accuracy {scores['balanced_accuracy']:.4f}, macro-AUC {auc}."
    )
