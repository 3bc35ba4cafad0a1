"""Embeddings with known classes, and audits of them."""

import numpy as np

from labelmend.auditing.judge import judge
from labelmend.dataset import Dataset
from labelmend.findings import tabulate


def clusters(sizes, separation=5.0, dimensions=32, seed=0):
    """Unit Gaussians whose centres are `separation` apart, and their classes."""
    true = np.repeat(np.arange(len(sizes)), sizes)
    centres = np.eye(len(sizes), dimensions) * separation / 2**0.5
    spread = np.random.default_rng(seed).normal(size=(len(true), dimensions))
    return (centres[true] + spread).astype(np.float32), true


def flipped(true, rate, seed=1):
    random, classes = np.random.default_rng(seed), true.max() + 1
    other = (true + random.integers(1, classes, len(true))) % classes
    return np.where(random.random(len(true)) < rate, other, true)


def dataset_of(labels, **fields):
    rows = len(labels)
    defaults = {
        "classes": tuple(range(labels.max() + 1)),
        "splits": np.full(rows, "train"),
        "trusted": np.zeros(rows, bool),
    }
    return Dataset(np.arange(rows), labels, **(defaults | fields))


def audit_of(embeddings, labels, readable=None, digests=None, pred_probs=None, **fields):
    """The audit, and its findings with the column `mended`."""
    dataset = dataset_of(labels, **fields)
    readable = np.ones(len(labels), bool) if readable is None else readable
    audit = judge(embeddings, dataset, readable=readable, digests=digests, pred_probs=pred_probs)
    rows = tabulate(dataset, audit.judgement, dict.fromkeys(np.flatnonzero(~readable), "broken"))
    return audit, rows.assign(
        mended=np.where(rows["is_label_issue"], audit.judgement.suggested, labels)
    )
