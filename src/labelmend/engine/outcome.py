"""A trained method's opinion of every row, as findings."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch

from labelmend.auditing.folds import assign_roles
from labelmend.auditing.survey import survey
from labelmend.auditing.verdicts import conclude, withheld
from labelmend.dataset import NONE, SPLITS, Floats, Ints
from labelmend.engine.training import Training
from labelmend.findings import Judgement
from labelmend.ops.belief import Belief, concatenate, shortlist
from labelmend.ops.chunks import even_parts


class Opinion(NamedTuple):
    """A row for each row of the dataset."""

    belief: Belief
    mended: Ints
    """The labels as the method would leave them."""
    features: Floats


@torch.no_grad()
def final_opinion(training: Training) -> Opinion:
    """Let the method finish, and ask it about every row."""
    training.engine.method.eval().finish(training.engine.scan)
    return opinion(training)


@torch.no_grad()
def opinion(training: Training) -> Opinion:
    dataset, method = training.dataset, training.engine.method.eval()
    labels, frozen = dataset.targets, training.source.embeddings
    width = training.source.encoder.spec.width
    features = np.zeros((len(dataset), width), np.float16) if frozen is None else frozen
    mended, beliefs, order = np.full(len(dataset), NONE), [], []
    for rows, in_task in _chunks(training):
        found = training.features(rows)
        given = torch.from_numpy(labels[rows]).to(found.device)
        task_rows = None if in_task is None else torch.from_numpy(in_task).to(found.device)
        probabilities, kept = method.judge(found, given, task_rows)
        beliefs.append(shortlist(probabilities, given))
        order.append(rows)
        mended[rows] = kept.cpu().numpy()
        if frozen is None:
            features[rows] = found.clamp(-6e4, 6e4).cpu().numpy() * training.readable[rows, None]
    return Opinion(concatenate(beliefs)[np.concatenate(order).argsort()], mended, features)


def _chunks(training: Training) -> Iterator[tuple[Ints, Ints | None]]:
    """Rows of the dataset, with their places in the task if they were trained on.

    No chunk mixes splits, since a method may estimate the noise of a chunk's labels.
    """
    for places in even_parts(np.arange(len(training.rows))):
        yield training.rows[places], places
    others = np.setdiff1d(np.arange(len(training.dataset)), training.rows)
    for split in SPLITS:
        for rows in even_parts(others[training.dataset.splits[others] == split]):
            yield rows, None


def judgement(training: Training, opinion: Opinion) -> Judgement:
    """The method's verdicts, with the copies and outliers that its features show."""
    dataset, digests = training.dataset, training.source.digests
    found = survey(opinion.features, dataset, readable=training.readable, digests=digests)
    too_few = np.zeros(len(dataset), bool)
    too_few[found.order] = assign_roles(dataset, found).too_few
    verdicts = conclude(
        dataset,
        opinion.belief,
        duplicate_group=found.duplicate_group,
        outliers=found.outliers,
        too_few=too_few,
        mended=dataset.targets if training.has_no_signal else opinion.mended,
    )
    return withheld(verdicts, dataset.targets != NONE) if training.has_no_signal else verdicts
