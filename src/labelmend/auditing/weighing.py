"""How far to trust each kind of evidence, and the images against the labels.

The blend that best predicts the labels is right if mistakes do not depend on the image. People's
do: they err where an image looks like another class, so that blend takes their mistakes for
overlap between the classes. It is corrected as far as the data shows this to be so.
"""

from dataclasses import dataclass, replace

import numpy as np

from labelmend.auditing.blend import Blend, fit_blend
from labelmend.auditing.dependence import excess_doubt, leaning
from labelmend.auditing.evidence import Evidence, Panel
from labelmend.auditing.folds import Roles
from labelmend.auditing.mistakes import first_noise, noise_of
from labelmend.auditing.survey import Survey
from labelmend.dataset import Floats
from labelmend.ops.belief import Belief
from labelmend.ops.posterior import Noise

_ROWS_FOR_BLEND = 12_000
_ROWS_FOR_LEANING = 50_000
_ROWS_FOR_NOISE = 250_000
_RULED_OUT = 1e-36
"""The prior of an untested class. A single vote is a landslide for so small a class, and as no fair
row has its label, the votes of all classes would lose their weight for it."""
_DECISIVENESS = 1.5
_PRESUMED_LEANING = 0.6
_HEAVY_NOISE = 0.2, 0.35


@dataclass(frozen=True)
class Weighing:
    likeliest: Blend
    """Predicts the given labels best."""
    calibrated: Blend
    """Predicts the true class from the image alone."""
    decisive: Blend
    """The one to join with a label. Sharper, as far as labels are poor where images are hard."""
    teaching: Blend
    """The one that mends labels to learn from. If most are right, it leaves them more say."""
    noise: Noise
    doubt: float
    """The error that the likeliest blend expects of itself."""


class Weigher:
    """Weighs each round's evidence, going on from where the last round ended."""

    def __init__(self, found: Survey, roles: Roles, first: list[Panel]) -> None:
        self._found, self._roles = found, roles
        self._sample = roles.fair[:_ROWS_FOR_BLEND]
        # Learned from the labels as they came, these know best where the mistakes lean.
        self._unmended = [panel.linear[0] for panel in first]
        self._last: Weighing | None = None

    def __call__(self, evidence: Evidence, prior: Floats) -> Weighing:
        roles, seen = self._roles, evidence[self._sample]
        prior = np.where(roles.untested, _RULED_OUT, prior)
        prior /= prior.sum()
        blend, noise = self._likeliest(seen, prior)
        factor, clear = excess_doubt(blend, seen, self._overlap(blend, evidence))
        rows = roles.fair[:_ROWS_FOR_LEANING]
        sharp = blend.sharpened(factor)(evidence[rows])
        lean = leaning(sharp, rows, self._found.features, roles, self._unmended)
        lean = max(lean, _presumed_leaning(sharp, float(noise.rate @ prior)))
        factor **= max(clear, lean)
        calibrated, rows = blend.sharpened(factor), roles.fair[:_ROWS_FOR_NOISE]
        noise = noise_of(calibrated(evidence[rows]), roles.given[rows], len(prior), noise)
        evened = _evened(calibrated, seen, max(lean, 1 - 1 / factor))
        decisive = evened.sharpened(1 + _DECISIVENESS * lean)
        heavy = float(np.interp(noise.rate @ prior, _HEAVY_NOISE, (0.25, 1)))
        teaching = evened.sharpened(1 + _DECISIVENESS * lean * heavy)
        self._last = Weighing(blend, calibrated, decisive, teaching, noise, _doubt(blend(seen)))
        return self._last

    def _likeliest(self, seen: Evidence, prior: Floats) -> tuple[Blend, Noise]:
        given, last, kinds = self._roles.given[self._sample], self._last, len(seen.scores)
        blend = Blend(3 / kinds / seen.spread(), prior, np.zeros(len(prior)))
        if last is not None:
            blend = replace(blend, offset=last.likeliest.offset)
            if len(last.likeliest.weights) == kinds:
                blend = replace(blend, weights=last.likeliest.weights)
        noise = first_noise(blend, seen, given)
        for _ in range(2):
            blend, noise = fit_blend(seen, given, noise, blend)
            noise = noise_of(blend(seen), given, len(prior), noise)
        return blend, noise

    def _overlap(self, blend: Blend, evidence: Evidence) -> float:
        """How often close neighbours are classed apart, or the Gaussians' own error if larger."""
        gaussian = Blend(np.eye(len(blend.weights))[0], blend.prior, np.zeros(len(blend.prior)))
        close = self._found.neighbours.rows[self._sample, :3]
        own, theirs = evidence[self._sample], evidence[close.ravel()]
        apart = min(
            np.mean(model(own).best()[0] != model(theirs).best()[0].reshape(close.shape).T)
            for model in (blend, gaussian)
        )
        return max(float(apart), _doubt(gaussian(own)))


def _presumed_leaning(belief: Belief, noise_rate: float) -> float:
    """A few rows cannot show a leaning, and presuming one costs little if classes are distinct."""
    few = np.interp(len(belief.classes), (1000, 3000), (1, 0))
    distinct = np.interp(_doubt(belief), (0.08, 0.14), (1, 0))
    return float(_PRESUMED_LEANING * few * distinct * min(noise_rate / 0.02, 1))


def _evened(blend: Blend, evidence: Evidence, distrust: float) -> Blend:
    """Even out the weights, and drop the offsets, as far as they fit people's mistakes."""
    spread = evidence.spread()
    even = (blend.weights * spread).mean() / spread
    weights = blend.weights + distrust * (even - blend.weights)
    return replace(blend, weights=weights, offset=(1 - distrust) * blend.offset)


def _doubt(belief: Belief) -> float:
    return 1 - float(belief.best()[1].mean())
