"""From embeddings and labels to a judgement of every row."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import softmax

from labelmend.dataset import NONE, Dataset, Floats, Mask
from labelmend.findings import Judgement, Verdict
from labelmend.ops.belief import Belief, shortlist
from labelmend.ops.posterior import estimate_noise, posterior


@dataclass(frozen=True)
class Audit:
    judgement: Judgement
    weight: Floats
    bias: Floats
    posterior: Belief


def judge(
    embeddings: Floats,
    dataset: Dataset,
    *,
    readable: Mask,
    digests: Any = None,
    pred_probs: Floats | None = None,
    seed: int = 0,
) -> Audit:
    """Judge each row by its distance to the class prototypes."""
    x, given, k = np.asarray(embeddings, np.float32), dataset.targets, len(dataset.classes)
    learn = dataset.learnable & readable & (given != NONE)
    onehot = np.eye(k, dtype=np.float32)[given[learn]]
    means = onehot.T @ x[learn] / np.maximum(onehot.sum(0), 1)[:, None]
    spread = np.atleast_2d(np.cov((x[learn] - means[given[learn]]).T))
    spread += (np.trace(spread) / len(spread) + 1e-6) * np.eye(len(spread))
    weight = np.linalg.solve(spread, means.T).T.astype(np.float32)
    bias = -0.5 * (weight * means).sum(1)
    belief = shortlist(softmax(x @ weight.T + bias, axis=1), given)
    truth = posterior(belief, given, estimate_noise(belief[learn], given[learn], k))
    suggested, confidence = truth.best()
    verdict = np.where(suggested == given, Verdict.OK, Verdict.WRONG).astype(np.int8)
    rival, copies = truth.best(but=given)[0], np.full(len(x), NONE)
    found = Judgement(
        truth.of(given), suggested, confidence, rival, verdict, copies, 1 - confidence
    )
    return Audit(found, weight, bias, truth)
