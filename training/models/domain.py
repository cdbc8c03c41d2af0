"""The box in which a model is trusted to extrapolate."""

import numpy as np

from flowstress.plugin import Box
from flowstress.training.models.model import features, unwarp

RATE_FACTOR = 100.0
# Powers of the root of x⁴ = x + 1, which is to three dimensions what the golden ratio is to one.
_STRIDES = 1.2207440846057596 ** -np.arange(1.0, 4.0)


def domain_of(tested: Box) -> Box:
    """The tested box from first yield, two decades wider in rate and a step in temperature.

    The step is half of the tested span, within 4% to 12% of the absolute temperature.
    """
    cold, hot = tested.temperature
    below, above = (np.clip(0.5 * (hot - cold), 0.04 * edge, 0.12 * edge) for edge in (cold, hot))
    return Box(
        (0.0, tested.strain[1]),
        (tested.rate[0] / RATE_FACTOR, tested.rate[1] * RATE_FACTOR),
        (cold - below, hot + above),
    )


def from_unit_cube(box: Box, fractions: np.ndarray) -> np.ndarray:
    """Strain, rate and temperature (3, n), evenly in warped strain, ln rate and temperature."""
    low, high = _corners(box)
    warped, log_rate, temperature = (low + fractions * (high - low)).T
    return np.array([unwarp(warped), np.exp(log_rate), temperature])


def to_unit_cube(
    box: Box, strain: np.ndarray, rate: np.ndarray, temperature: np.ndarray
) -> np.ndarray:
    """The reverse of `from_unit_cube`: fractions (n, 3)."""
    low, high = _corners(box)
    return (features(strain, rate, temperature) - low) / (high - low)


def _corners(box: Box) -> np.ndarray:
    return features(*np.array([box.strain, box.rate, box.temperature]))


def sample(box: Box, count: int, generator: np.random.Generator) -> np.ndarray:
    """Points of a box, some of them on its faces, where errors are largest.

    They are a Kronecker sequence from a random start, so any run of them fills the box evenly.
    """
    fractions = (generator.random(3) + np.arange(count)[:, None] * _STRIDES) % 1.0
    return from_unit_cube(box, (1.06 * fractions - 0.03).clip(0.0, 1.0))
