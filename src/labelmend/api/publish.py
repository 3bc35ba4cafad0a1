"""Writing a run's results, the same way for audits and training runs."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from labelmend import __version__
from labelmend.data.stored import open_images, save_images
from labelmend.dataset import Dataset, Floats
from labelmend.files import write_array, write_json
from labelmend.findings import COLUMNS, Judgement, summarise, tabulate
from labelmend.models.classifier import Classifier
from labelmend.ops.familiar import learn_familiar
from labelmend.report.page import write_report
from labelmend.run_folder import FORMAT_VERSION, RunFolder
from labelmend.spreadsheet import write_csv


def publish(
    folder: RunFolder,
    dataset: Dataset,
    judgement: Judgement,
    *,
    command: str,
    unreadable: Mapping[int, str],
    digests: Sequence[str | None] | None,
    embeddings: Floats,
    classifier: Classifier | None,
    settings: dict[str, Any],
    metrics: dict[str, Any],
    history: str = "",
    keep_images: bool = False,
) -> None:
    """Replace the results in a claimed folder, all or none.

    `digests` are in hex. With no `classifier`, the run keeps the one that it has; likewise with
    `keep_images`. `history` is the text of `metrics.jsonl`.
    """
    rows = tabulate(dataset, judgement, unreadable)
    rows["digest"] = pd.Series(digests, index=rows.index, dtype="str")
    summary = {
        "format_version": FORMAT_VERSION,
        "labelmend_version": __version__,
        "command": command,
        "data": dataset.source,
        "classes": list(dataset.classes),
        "settings": settings,
        "notes": [*dataset.source.get("notes", []), *judgement.notes],
        "metrics": metrics | summarise(rows, dataset.classes),
    }
    with folder.staging() as staged:
        write_csv(rows[COLUMNS], staged.findings_csv)
        rows.to_parquet(staged.rows_parquet, index=False)
        write_json(staged.summary_json, summary)
        write_array(staged.embeddings_npy, embeddings)
        if history:
            staged.metrics_jsonl.write_text(history, encoding="utf-8")
        if classifier is not None:
            fitting = ~rows["verdict"].isin(["outlier", "unreadable"]).to_numpy()
            known = np.flatnonzero(dataset.learnable & fitting)
            classifier.familiar = learn_familiar(embeddings, known, judgement.suggested[known])
            classifier.save(staged.model)
        if not keep_images:
            save_images(dataset.images, staged)
        write_report(staged, open_images(folder) if keep_images else dataset.images)
