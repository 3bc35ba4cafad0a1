"""LC-CPC's Section 3.2: how much symmetric noise can cost the prototypical loss.

L_C(z) is the loss of Eq. 8 summed over all K labels, with unit prototypes and z no longer than
`bound`, the paper's B. For unit embeddings at a temperature, B is 1 / temperature.
"""

import math

from torch import Tensor


def summed_loss_gradient(z: Tensor, prototypes: Tensor) -> Tensor:
    """Eq. 9 with its sign put right: the (N, d) gradient of L_C, the sum of (K p_j - 1) c_j."""
    return (len(prototypes) * (z @ prototypes.T).softmax(1) - 1) @ prototypes


def aligned_gradient_norm(classes: int, bound: float, along: int = 1) -> float:
    """The gradient's norm if `along` prototypes point along z and the rest against it.

    With one, this is Eq. 10.
    """
    against, ratio = classes - along, math.exp(-2 * bound)
    return 2 * along * against * (1 - ratio) / (along + against * ratio)


def lipschitz_constant(classes: int, bound: float) -> float:
    """The largest norm that the gradient of L_C has for any prototypes and any z.

    The norm is at most the sum of |K p_j - 1|. That sum is quasi-convex in the exponentials of
    the logits, so it peaks with every logit at +B or -B, and there the norm equals it.
    """
    return max(aligned_gradient_norm(classes, bound, along) for along in range(1, classes))


def equation_10_is_maximum(classes: int, bound: float) -> bool:
    """Whether Eq. 10 is the Lipschitz constant: 2 exp(2B) >= (K - 1)(K - 2)."""
    return (classes - 1) * (classes - 2) * math.exp(-2 * bound) <= 2


def risk_bound(classes: int, bound: float, rate: float) -> float:
    """Eq. 7: the most clean risk that is lost by minimising the noisy risk in its place.

    `rate` is the share of labels that are wrong. From (K - 1) / K on, there is no bound.
    """
    margin = (1 - rate) * classes - 1
    if margin <= 0:
        return math.inf
    return 2 * rate * lipschitz_constant(classes, bound) * bound / margin
