"""A t-SNE for the few hundred points of the map.

Every run draws one, and at this size dense arrays take a tenth of the time of scikit-learn's tree.
"""

import numpy as np

from labelmend.dataset import Floats

NEIGHBOURS = 12
_EXAGGERATED_STEPS, _STEPS = 50, 200


def project(vectors: Floats) -> Floats:
    """Lay unit vectors (points, dimensions) out in the plane, (points, 2), neighbours together."""
    count = len(vectors)
    affinity = _affinity(vectors)
    points = np.random.default_rng(0).normal(0, 1e-2, (count, 2)).astype(np.float32)
    velocity = np.zeros_like(points)
    for step in range(_STEPS):
        exaggeration, momentum = (6, 0.5) if step < _EXAGGERATED_STEPS else (1, 0.8)
        # The step size of Belkina et al. 2019, the points over the exaggeration.
        rate = count / exaggeration / 4
        velocity = momentum * velocity - rate * gradient(points, exaggeration * affinity)
        points += velocity
    points -= points.mean(axis=0)
    # The long axis goes across the page.
    return points @ np.linalg.eigh(points.T @ points)[1][:, ::-1]


def gradient(points: Floats, affinity: Floats) -> Floats:
    """Eq. 5 of van der Maaten and Hinton 2008, for points (n, 2) and affinities (n, n)."""
    squares = np.square(points).sum(axis=1, keepdims=True)
    ones = np.ones_like(squares)
    # One product gives 1 + |a - b|^2 for every pair.
    kernel = np.hstack([points, squares + 1, ones]) @ np.hstack([-2 * points, ones, squares]).T
    np.reciprocal(kernel, out=kernel)
    np.fill_diagonal(kernel, 0)
    force = kernel * (-1 / kernel.sum())
    force += affinity
    force *= kernel
    pulled = force @ np.hstack([points, ones])
    return 4 * (pulled[:, 2:] * points - pulled[:, :2])


def _affinity(vectors: Floats) -> Floats:
    """Equal weight on each point's nearest neighbours, made symmetric and summing to one."""
    similarity = vectors @ vectors.T
    np.fill_diagonal(similarity, -np.inf)
    neighbours = min(NEIGHBOURS, max(1, len(vectors) // 4))
    nearest = np.argpartition(-similarity, neighbours - 1, axis=1)[:, :neighbours]
    linked = np.zeros_like(similarity)
    np.put_along_axis(linked, nearest, 1, axis=1)
    return (linked + linked.T) / (2 * linked.sum())
