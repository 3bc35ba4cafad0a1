"""`report.html`: one file, with no scripts, that opens offline."""

from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from labelmend.dataset import Images
from labelmend.files import atomic
from labelmend.findings import COLUMNS
from labelmend.report import map as maps
from labelmend.report.classes import count_mixups, most_confused, noise_matrix, rank_classes
from labelmend.report.curves import read_curves
from labelmend.report.galleries import Galleries
from labelmend.report.prototypes import find_prototypes
from labelmend.report.thumbnails import Thumbnails
from labelmend.report.wording import as_argument, count_labels
from labelmend.run_folder import RunFolder

_PICTURED_CLASSES, _LISTED_CLASSES, _TYPICAL = 20, 2000, 4


def write_report(folder: RunFolder, images: Images | None) -> None:
    """Write the report from the run's summary, rows, embeddings and training metrics."""
    with ThreadPoolExecutor(4) as threads:
        content = _gather(folder, Thumbnails(images, threads))
        page = _template().render(content, has_images=images is not None)
    with atomic(folder.report_html) as draft:
        draft.write_text(page, encoding="utf-8", errors="replace")


def _gather(folder: RunFolder, thumbnails: Thumbnails) -> dict[str, Any]:
    summary = folder.summary()
    rows = folder.rows([*COLUMNS, "rival_label", "group", "removed", "problem"])
    metrics, classes = summary["metrics"], summary["classes"]
    flagged = rows[rows["is_label_issue"]]
    held_out = flagged["split"][~flagged["trusted"] & ~flagged["removed"]] != "train"
    counts = count_mixups(flagged)
    ranked = rank_classes(metrics["per_class"], counts)
    galleries = Galleries(rows, thumbnails)

    # How many typical images the page shows of each class that it shows at all.
    wanted = {row["label"]: 1 for row in ranked[:_PICTURED_CLASSES]}
    for card in galleries.suspects.shown:
        wanted |= {card["given_label"]: 1, card["suggested_label"]: 1}
    for mixup in galleries.mixups:
        wanted |= {mixup.given: _TYPICAL, mixup.suggested: _TYPICAL}
    mapped = most_confused(metrics["noise_matrix"], classes, maps.CLASSES)
    prototypes = find_prototypes(rows, folder, [*wanted, *mapped])
    typical = {
        label: [thumbnails.request(row) for row in prototype.typical[: wanted.get(label, 0)]]
        for label, prototype in prototypes.items()
    }
    return {
        "summary": summary,
        "metrics": metrics,
        "labels": count_labels(metrics),
        "run": as_argument(folder.path.parent if folder.path.name == ".staging" else folder.path),
        "name": Path(summary["data"].get("path") or "").name,
        "confirmed": int(flagged["trusted"].sum()),
        "held_out": int(held_out.sum()),
        "applied": int((~held_out).sum()),
        "removed": int(rows["removed"].sum()),
        "counts": counts,
        "galleries": galleries,
        "typical": typical,
        "ranked": ranked[:_PICTURED_CLASSES],
        "other_classes": ranked[_PICTURED_CLASSES:_LISTED_CLASSES],
        "matrix": noise_matrix(metrics["noise_matrix"], classes),
        "map": maps.draw_map(rows, folder, mapped, prototypes),
        "curves": read_curves(folder.metrics_jsonl),
    }


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("labelmend.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"number": "{:,}".format, "percent": _percent, "clip": _clip}
    environment.tests["missing"] = pd.isna
    return environment.get_template("page.html")


def _percent(share: float, digits: int = 0) -> str:
    """A share that is neither none nor all is never rounded to either."""
    step = 10.0**-digits
    rounded = round(100 * share, digits)
    if rounded == 0 and share > 0:
        return f"<{step:g}%"
    if rounded == 100 and share < 1:
        return f">{100 - step:g}%"
    return f"{rounded:.{digits}f}%"


def _clip(value: object, most: int = 120) -> str:
    """Shorten in the middle, as both ends of a path or a name tell it from the others."""
    text = str(value)
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-(most // 2 - 1) :]}"
