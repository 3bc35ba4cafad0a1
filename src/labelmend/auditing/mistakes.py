"""The audit's estimate of the noise, which must not take the classes' overlap for mistakes."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from labelmend.auditing.blend import Blend
from labelmend.auditing.evidence import Evidence
from labelmend.dataset import Floats, Ints
from labelmend.ops.belief import Belief
from labelmend.ops.posterior import Noise, estimate_noise

_SURENESS = 3
_SHARP_START = 3
_CAUTION = 30
"""The rows' worth of shared noise for a class that is confused as often as it is recognised."""
_MINORITY = 0.25, 0.5
"""A class of these shares of its rivals' size counts as small: fully, not at all."""
_BLURRED = 0.15, 0.3
"""A class that loses these shares to others than its main rival is blurred: not at all, fully."""


def noise_of(
    belief: Belief, given: Ints, n_classes: int, start: Noise | None, steps: int = 4
) -> Noise:
    """Estimate the noise mostly from sure rows, where overlap cannot be mistaken for it.

    A class that is lost among larger ones has no sure rows, and a noise of its own would explain
    away its overlap with them, so it is pulled toward the shared noise. Classes of one size are
    not: swapped labels make those look confused as well.
    """
    confidence, (confused, smallness) = belief.best()[1], _standing(belief, n_classes)
    weights = (confidence / confidence.max()) ** _SURENESS
    caution = _CAUTION * (confused / (1 - confused)) ** 2 * smallness
    noise = estimate_noise(
        belief, given, n_classes, start=start, steps=steps, weights=weights, caution=caution
    )
    return _without_blur(noise, belief) if confused.max() > _BLURRED[0] else noise


def first_noise(blend: Blend, evidence: Evidence, given: Ints) -> Noise:
    """A start for the fit, from a belief that is too sharp.

    From a soft belief, or from little noise, the fit settles where overlap explains all and stays
    there. Small classes are held back, or they would claim rows of the large ones as sure.
    """
    n_classes = len(blend.prior)
    plain = replace(blend, offset=np.zeros(n_classes))
    smallness = _standing(plain(evidence), n_classes)[1]
    prior = blend.prior * (blend.prior / blend.prior.max()) ** (_SHARP_START * smallness)
    sharp = replace(blend.sharpened(_SHARP_START), prior=prior)
    return noise_of(sharp(evidence), given, n_classes, None, steps=8)


def _standing(belief: Belief, n_classes: int) -> tuple[Floats, Floats]:
    """Each class's share that is taken for others, and from 0 to 1 its smallness beside them."""
    classes, p = belief.classes, belief.probabilities
    sizes = belief.sizes(n_classes) + 1e-9
    recognised = Belief(classes, p**2).sizes(n_classes) + 1e-9
    confused = np.maximum(sizes - recognised, 1e-9)
    met = Belief(classes, p * (p * sizes[classes]).sum(1, keepdims=True)).sizes(n_classes)
    rivals_size = np.maximum(met - recognised * sizes, 1e-9) / confused
    return confused / (confused + recognised), np.interp(sizes / rivals_size, _MINORITY, (1, 0))


def _without_blur(noise: Noise, belief: Belief) -> Noise:
    """Believe no habit that a blurred class's overlap could explain, and spread it evenly.

    A weak encoder is wrong about images that it is sure of. Its errors would pass for habits, and
    the next round would learn them. A swap has a single rival, so it does not count as blur.
    """
    members = belief.matrix(len(noise.rate)).astype(np.float64)
    overlap = (members.T @ members / (members.sum(0)[:, None] + 1e-9)).tocsr()
    own = overlap.diagonal()
    main_rival = (overlap - sparse.diags_array(own)).max(1).toarray().ravel()
    blurred = np.interp(1 - own - main_rival, _BLURRED, (0, 1))
    explained = noise.habits.minimum(overlap * blurred[:, None])
    return replace(noise, habits=noise.habits - explained, scatter=noise.scatter + explained.sum(1))
