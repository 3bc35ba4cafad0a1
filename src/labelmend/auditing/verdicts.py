"""From a posterior over the true classes to a verdict on each row."""

import numpy as np

from labelmend.dataset import NONE, Dataset, Floats, Ints, Mask
from labelmend.findings import Judgement, Verdict
from labelmend.ops.belief import Belief

_SURE = 0.75
"""A label that stays with a lower score is ambiguous."""
_SMALL_CLASS_CAUTION = 0.3
"""Moving a row to a class r times as large takes odds of r to this power, not even odds."""


def conclude(
    dataset: Dataset,
    posterior: Belief,
    *,
    duplicate_group: Ints,
    outliers: Mask,
    too_few: Mask | None = None,
    mended: Ints | None = None,
    notes: tuple[str, ...] = (),
) -> Judgement:
    """Each array has an entry for each row of the dataset.

    Args:
        too_few: The rows whose labels are kept without a score.
        mended: The labels as a training method leaves them, in place of the posterior's choice.
    """
    given = dataset.targets
    labelled = given != NONE
    unjudged = np.zeros(len(given), bool) if too_few is None else too_few
    best, score = posterior.best()[0], posterior.of(given)
    mended = _mend(given, posterior, dataset) if mended is None else mended
    change = labelled & (mended != given) & (mended != NONE) & ~(outliers | unjudged)
    suggested = np.select([change, labelled & (outliers | unjudged)], [mended, given], best)
    verdict = np.select(
        [~labelled, unjudged, outliers, change, score < _SURE],
        [
            Verdict.UNLABELLED,
            Verdict.TOO_FEW_TO_JUDGE,
            Verdict.OUTLIER,
            Verdict.WRONG,
            Verdict.AMBIGUOUS,
        ],
        Verdict.OK,
    )
    confidence = posterior.of(suggested)
    # A look puts right the label that an export would give the row.
    gain: Floats = 1 - np.where((change & dataset.learnable) | ~labelled, confidence, score)
    return Judgement(
        label_score=np.where(labelled & ~unjudged, np.minimum(score, 1), np.nan),
        suggested=suggested,
        confidence=np.where(unjudged, np.nan, np.minimum(confidence, 1)),
        rival=posterior.best(but=given)[0],
        verdict=verdict.astype(np.int8),
        duplicate_group=duplicate_group,
        gain=np.select([unjudged, outliers], [0, np.maximum(gain, 0.5)], np.maximum(gain, 0)),
        notes=notes,
    )


def _mend(given: Ints, posterior: Belief, dataset: Dataset) -> Ints:
    """The likeliest class, unless a close call would drain a small class into a large one."""
    best, confidence = posterior.best()
    learned = posterior[dataset.learnable & (given != NONE)]
    sizes = 1 + np.bincount(
        learned.classes.ravel(), learned.probabilities.ravel(), len(dataset.classes)
    )
    odds = np.maximum(sizes[best] / sizes[given], 1) ** _SMALL_CLASS_CAUTION
    return np.where(confidence > odds * posterior.of(given), best, given)
