"""From embeddings and labels to a judgement of every row. docs/methods/audit.md has the method."""

from dataclasses import dataclass

import numpy as np

from labelmend.auditing.folds import Roles, assign_roles
from labelmend.auditing.mending import Mended, mend
from labelmend.auditing.mistakes import noise_of
from labelmend.auditing.predicting import Predictor, linear_layer, mean_panel
from labelmend.auditing.survey import Digests, Survey, survey
from labelmend.auditing.verdicts import conclude, withheld
from labelmend.dataset import NONE, Dataset, Floats, Ints, Mask
from labelmend.errors import InputError, some
from labelmend.findings import Judgement
from labelmend.ops.belief import Belief
from labelmend.ops.posterior import posterior

_FEWEST_FOR_OWN_NOISE = 100


@dataclass(frozen=True)
class Audit:
    judgement: Judgement
    weight: Floats
    """(classes, dimensions) With `bias`, the logits of a calibrated classifier on embeddings."""
    bias: Floats
    posterior: Belief
    """Over each row's true class, given its image and its label."""
    predictor: Predictor
    """More accurate than the linear classifier, since it also asks the neighbours."""
    informative: bool
    """Whether the embeddings predict the labels better than chance."""


def judge(
    embeddings: Floats,
    dataset: Dataset,
    *,
    readable: Mask,
    digests: Digests | None = None,
    pred_probs: Floats | None = None,
    seed: int = 0,
) -> Audit:
    """Judge each row's label. Only readable, learnable rows are learned from.

    Args:
        embeddings: (rows, dimensions) Of any float type, and perhaps memory-mapped.
        digests: A hash of each image's content, or None.
        pred_probs: (rows, classes) Another model's out-of-sample probabilities, as more evidence.

    Raises:
        InputError: If the arrays do not fit the dataset, or fewer than two classes have rows.
    """
    expected = len(dataset), len(dataset.classes)
    if pred_probs is not None and pred_probs.shape != expected:
        raise InputError(
            f"The probabilities have shape {pred_probs.shape}. Give {expected}: a row for each "
            "row of the data, and a column for each class."
        )
    found = survey(embeddings, dataset, readable=readable, digests=digests, seed=seed)
    roles = assign_roles(dataset, found)
    mended = mend(found, roles, pred_probs, seed)
    truth = _posterior(dataset, found, roles, mended)
    layer = linear_layer(found, roles, mended, truth.best()[0])
    predictor = Predictor(found, mean_panel(mended.panels), mended.for_unlabelled)

    truth, too_few = _in_dataset_order(truth, found.order, len(dataset)), np.zeros_like(readable)
    too_few[found.order] = roles.too_few
    judgement = conclude(
        dataset,
        truth,
        duplicate_group=found.duplicate_group,
        outliers=found.outliers,
        too_few=too_few,
        notes=_too_few_note(dataset, too_few),
    )
    if not mended.informative:
        judgement = withheld(judgement, dataset.targets != NONE)
    return Audit(judgement, layer.weight, layer.bias, truth, predictor, mended.informative)


def _posterior(dataset: Dataset, found: Survey, roles: Roles, mended: Mended) -> Belief:
    evidence, weighing, given = mended.evidence, mended.weighing, roles.given
    truth = posterior(weighing.decisive(evidence), given, weighing.noise)
    splits = dataset.splits[found.order]
    # Validation and test labels are often made with more care, so each has a noise of its own.
    for rows in (splits == "val", splits == "test"):
        belief, labels, noise = weighing.calibrated(evidence[rows]), given[rows], weighing.noise
        fair = (labels != NONE) & ~roles.too_few[rows] & ~dataset.trusted[found.order][rows]
        if fair.sum() >= _FEWEST_FOR_OWN_NOISE:
            noise = noise_of(belief[fair], labels[fair], roles.n_classes, None, steps=20)
        truth.probabilities[rows] = posterior(belief, labels, noise).probabilities
    unlabelled = given == NONE
    truth.probabilities[unlabelled] = mended.for_unlabelled(evidence[unlabelled]).probabilities

    targets = dataset.targets[found.order]
    settled = np.flatnonzero(roles.anchored if mended.informative else targets != NONE)
    unlisted = settled[(truth.classes[settled] != targets[settled, None]).all(1)]
    truth = Belief(truth.classes.copy(), truth.probabilities)
    truth.classes[unlisted, -1] = targets[unlisted]
    truth.probabilities[settled] = truth.classes[settled] == targets[settled, None]
    return truth


def _in_dataset_order(truth: Belief, order: Ints, rows: int) -> Belief:
    """Unreadable rows get no probability for any class."""
    width = truth.classes.shape[1]
    classes = np.tile(np.arange(width, dtype=np.int32), (rows, 1))
    probabilities = np.zeros((rows, width), np.float32)
    classes[order], probabilities[order] = truth.classes, truth.probabilities
    return Belief(classes, probabilities)


def _too_few_note(dataset: Dataset, too_few: Mask) -> tuple[str, ...]:
    names = [dataset.classes[index] for index in np.unique(dataset.targets[too_few])]
    note = (
        f"Kept and not judged, for having under three training images from different groups: "
        f"{some(names)}."
    )
    return (note,) if names else ()
