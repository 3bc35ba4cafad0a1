"""A finished run, from Python."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from labelmend.dataset import Floats, Label
from labelmend.findings import COLUMNS
from labelmend.run_folder import RunFolder

if TYPE_CHECKING:
    from labelmend.models.classifier import Classifier


class Run:
    """The results of an audit or a training run. Each part is read when it is first used."""

    def __init__(self, folder: RunFolder) -> None:
        self.folder = folder

    def __repr__(self) -> str:
        metrics = self.summary["metrics"]
        return f"<Run {self.path}: {metrics['label_issues']:,} of {metrics['rows']:,} rows flagged>"

    @property
    def path(self) -> Path:
        return self.folder.path

    @cached_property
    def summary(self) -> dict[str, Any]:
        """The content of `summary.json`."""
        return self.folder.summary()

    @cached_property
    def findings(self) -> pd.DataFrame:
        """The content of `findings.csv`, with labels exactly as the data spells them."""
        return self.folder.rows(COLUMNS)

    @property
    def classes(self) -> tuple[Label, ...]:
        """The model's classes, in the order of its outputs."""
        return self.model.classes

    @cached_property
    def model(self) -> "Classifier":
        """A torch module from (N, 3, size, size) images, uint8 or 0 to 1, to logits."""
        from labelmend.models.classifier import Classifier

        return Classifier.load(self.folder.model)

    def predict(self, data: Any, **options: Any) -> pd.DataFrame:
        """`id`, `predicted_label`, `confidence`, `verdict` and `problem`, a row an image."""
        from labelmend.api.predict import predict

        return predict(self.model, data, **options)

    def predict_proba(self, data: Any, **options: Any) -> Floats:
        """(images, classes) probabilities, NaN for an unreadable image."""
        from labelmend.api.predict import predict_proba

        return predict_proba(self.model, data, **options)

    def evaluate(self, data: Any, labels: Any = None, **options: Any) -> dict[str, Any]:
        """Accuracy, balanced accuracy, macro one-vs-rest AUC and per-class recall.

        `split` is `train`, `val`, `test` or `all`; by default `test` if the data has it, or else
        `val`, or else `all`.
        """
        from labelmend.api.predict import evaluate

        return evaluate(self.model, data, labels, **options)

    def export(self, format: str, out: str | Path, **options: Any) -> Any:
        """Write the corrected dataset, or the model, as `labelmend export` does."""
        from labelmend.api.export import export

        return export(self.folder, format, out, **options)


def load(path: str | Path) -> Run:
    """Open the folder of a finished run."""
    return Run(RunFolder.finished(path))
