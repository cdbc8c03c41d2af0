"""The points that a closed-form law is fitted to."""

from dataclasses import dataclass

import numpy as np

from flowstress.training.curves.curve import BAR_RATE, Curve
from flowstress.training.forms._form import PROOF_STRAIN
from flowstress.training.validation import SHORTEST_SPAN

POINTS_PER_SAMPLE = 48
_MIDPOINTS = (np.arange(POINTS_PER_SAMPLE) + 0.5) / POINTS_PER_SAMPLE


@dataclass(frozen=True)
class Sample:
    """The settled part of a curve, in equal steps of strain so that waves average out."""

    curve: Curve
    strain: np.ndarray
    stress: np.ndarray
    temperature: np.ndarray
    """The specimen's, with its own heating."""

    @property
    def end(self) -> float:
        return float(self.curve.strain[-1])

    def settled_at(self, strain: float) -> "Sample":
        """A bar curve from a later strain on, though never without its second half."""
        start = min(strain, 0.5 * self.end)
        if self.curve.rate < BAR_RATE or start <= self.strain[0]:
            return self
        later = start + (self.end - start) * _MIDPOINTS
        temperature = np.interp(later, self.strain, self.temperature)
        return Sample(self.curve, later, self.curve.stress_at(later), temperature)


def take_sample(curve: Curve, settled: float) -> Sample | None:
    """Bar curves are taken from the strain `settled`. None if the curve ends too soon after it."""
    first = settled if curve.rate >= BAR_RATE else 0.0
    # A cleaned curve is drawn back to zero strain, also where nothing was recorded.
    start = max(first, PROOF_STRAIN, curve.strain[0], curve.recorded_strain.min())
    if curve.strain[-1] < max(start, settled) + SHORTEST_SPAN:
        return None
    strain = start + (curve.strain[-1] - start) * _MIDPOINTS
    return Sample(curve, strain, curve.stress_at(strain), curve.temperature_at(strain))
