"""From a posterior over the true classes to a verdict on each row."""

from dataclasses import replace

import numpy as np

from labelmend.dataset import NONE, Dataset, Floats, Ints, Mask
from labelmend.findings import Judgement, Verdict
from labelmend.ops.belief import Belief
from labelmend.ops.relabelling import relabel

_SURE = 0.75
"""A label that stays with a lower score is ambiguous."""
_OUTLIER_GAIN = 0.2
"""An outlier is worth a look whatever its score, but after the ambiguous rows."""
_NO_SIGNAL = (
    "The embeddings cannot tell these classes apart, so no label was judged or changed. "
    "Check that each label belongs to its row, or try more images or another encoder."
)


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
    if mended is None:
        sizes = posterior[dataset.learnable & labelled].sizes(len(dataset.classes))
        mended = relabel(given, posterior, sizes)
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
        gain=np.where(unjudged, 0, np.maximum(gain, _OUTLIER_GAIN * outliers)),
        notes=notes,
    )


def withheld(judgement: Judgement, labelled: Mask) -> Judgement:
    """No score, and no verdict of `ok` either: nothing speaks for or against a label."""
    judged = np.isin(judgement.verdict, [Verdict.OK, Verdict.WRONG])
    return replace(
        judgement,
        label_score=np.full(len(labelled), np.nan),
        confidence=np.where(labelled, np.nan, judgement.confidence),
        verdict=np.where(judged, Verdict.AMBIGUOUS, judgement.verdict).astype(np.int8),
        notes=(_NO_SIGNAL, *judgement.notes),
    )
