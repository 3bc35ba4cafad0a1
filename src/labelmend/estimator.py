"""The audit as a scikit-learn classifier over embeddings."""

import warnings
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from labelmend.auditing.judge import judge
from labelmend.dataset import NONE, Dataset, Floats, Ints, Label, Mask
from labelmend.errors import InputError, some
from labelmend.findings import COLUMNS, summarise, tabulate

_FLOATS = [np.float32, np.float64, np.float16]


class MendClassifier(ClassifierMixin, BaseEstimator):
    """A classifier over embeddings that finds and corrects wrong labels as it learns.

    Args:
        random_state: Seeds the folds and the samples. The order of the rows never matters.

    Attributes:
        findings_: A DataFrame with a row for each row of `X`, in order.
        summary_: The estimated noise rate, the noise matrix and the figures of each class.
        notes_: What to know about the findings as a whole. Each is also issued as a warning.
        coef_, intercept_: (classes, dimensions) and (classes,), the logits of a calibrated linear
            classifier. `predict` also asks the neighbours, and is more accurate.
    """

    def __init__(self, random_state: int | np.random.RandomState | None = 0) -> None:
        self.random_state = random_state

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        trusted: ArrayLike | None = None,
    ) -> Self:
        """Audit the labels `y` of the (rows, dimensions) embeddings `X`.

        Args:
            y: None or NaN marks an unlabelled row, which gets a suggestion.
            groups: Rows with one value, such as a patient's, never vouch for each other.
            trusted: True where a person has verified the label.
        """
        embeddings = validate_data(self, X, dtype=_FLOATS, ensure_all_finite=False)
        rows = len(embeddings)
        self.classes_, labels = _encode(y, rows)
        dataset = Dataset(
            ids=np.arange(rows),
            labels=labels,
            classes=_spellings(self.classes_),
            splits=np.full(rows, "train"),
            trusted=_marks(trusted, rows),
            groups=None if groups is None else _column(groups, "groups", rows).astype(object),
        )
        audit = judge(embeddings, dataset, readable=np.ones(rows, bool), seed=self._seed())
        table = tabulate(dataset, audit.judgement, {})
        self.summary_ = summarise(table, dataset.classes)
        self.findings_, self.notes_ = table[COLUMNS], audit.judgement.notes
        if self.classes_.dtype.kind in "fb":
            self._respell(dataset.classes)
        self.coef_, self.intercept_, self._predictor = audit.weight, audit.bias, audit.predictor
        for note in self.notes_:
            warnings.warn(note, stacklevel=2)
        return self

    def predict_proba(self, X: ArrayLike) -> Floats:
        """(rows, classes) The probability of each true class, in the order of `classes_`."""
        check_is_fitted(self, "findings_")
        return self._predictor(validate_data(self, X, dtype=_FLOATS, reset=False))

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        best = self.predict_proba(X).argmax(1)
        return self.classes_[best]

    def _seed(self) -> int:
        if isinstance(self.random_state, int | np.integer):
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31 - 1))

    def _respell(self, spellings: tuple[Label, ...]) -> None:
        """Findings spell labels as text or integers. Give floats and booleans back as they came."""
        own = dict(zip(spellings, self.classes_.tolist(), strict=True))
        for column in ("given_label", "suggested_label"):
            self.findings_[column] = self.findings_[column].astype(object).map(own)


def _encode(y: ArrayLike | None, rows: int) -> tuple[NDArray[Any], Ints]:
    if y is None:
        raise InputError("MendClassifier requires y to be passed, but the target y is None.")
    values = _column(y, "y", rows)
    present = ~pd.isna(values)
    known = values[present]
    if known.dtype == object:
        if pd.api.types.infer_dtype(known) in ("mixed", "mixed-integer"):
            kinds = sorted({type(value).__name__ for value in known})
            raise InputError(f"Unknown label type: y mixes {some(kinds)}. Give text or integers.")
        known = np.array(known.tolist())
    with warnings.catch_warnings(action="ignore"):  # Many classes are no sign of a regression.
        check_classification_targets(known)
    labels = np.full(rows, NONE)
    classes, labels[present] = np.unique(known, return_inverse=True)
    return classes, labels


def _spellings(classes: NDArray[Any]) -> tuple[Label, ...]:
    return tuple(classes.astype(int if classes.dtype.kind in "iufb" else str).tolist())


def _column(values: Any, name: str, rows: int) -> NDArray[Any]:
    # numpy would turn the NaN in a list of strings into the text "nan".
    array = np.asarray(values, object if isinstance(values, list | tuple) else None)
    array = array if array.ndim == 1 else column_or_1d(array, warn=True)
    if len(array) != rows:
        raise InputError(f"X has {rows} rows and {name} has {len(array)}. Give one for each row.")
    return array


def _marks(trusted: ArrayLike | None, rows: int) -> Mask:
    if trusted is None:
        return np.zeros(rows, bool)
    marks = pd.Series(_column(trusted, "trusted", rows)).fillna(0)
    if len(odd := marks[~((marks == 0) | (marks == 1))].unique()):
        raise InputError(f"trusted holds {some(odd)}. Give True or False for each row.")
    return marks.to_numpy(bool)
