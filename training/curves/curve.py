"""A test as it was recorded, and as it is fitted. Units are MPa, seconds and kelvin."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from flowstress.plugin import Box
from flowstress.plugin.units import ZERO_CELSIUS

# From this rate (1/s) on, stress waves take a noticeable strain to even out in a specimen.
BAR_RATE = 100.0
MOST_CONDITIONS = 1000
"""The pairs of temperature and rate that one law can be fitted to."""
EARLIEST_SETTLED, LATEST_SETTLED = 0.02, 0.05
# A stated and a measured condition this close (K, and as a ratio) mean the same test.
SAME_TEMPERATURE, SAME_RATE = 25.0, 1.5
# Below this (K), structural metals neither recover nor recrystallise while they flow.
WARM = 470.0
# Tests this close (K, and as a ratio) belong to one series, though each keeps its own condition.
_SERIES_TEMPERATURE, _SERIES_RATE = 8.0, 1.18
OTHER_RATES = "at other rates"


@dataclass(frozen=True)
class Specimen:
    """A cylinder's sizes in mm, before and after the test, as far as they are known."""

    height: float | None = None
    diameter: float | None = None
    final_height: float | None = None
    barrel_diameter: float | None = None
    friction: float | None = None
    in_tension: bool = False


class Stretch(NamedTuple):
    """The rows of a jump test that ran at one rate."""

    rows: np.ndarray
    rate: float
    own: bool
    """Whether that is the rate of the test that holds it."""


class History(NamedTuple):
    """The rate and the stress that a jump test's specimen really had, at each strain."""

    rate: np.ndarray
    stress: np.ndarray


@dataclass(frozen=True)
class Test:
    """True stress against true strain at one temperature and rate, in the order recorded."""

    __test__ = False  # The name would otherwise make pytest collect it.

    temperature: float
    rate: float
    strain: np.ndarray
    stress: np.ndarray
    source: str = ""
    test_id: str = ""
    time: np.ndarray | None = None
    thermocouple: np.ndarray | None = None
    specimen: Specimen = Specimen()
    plastic: bool = False
    """Whether the elastic part has been taken off the strain already."""
    measured_rate: float | None = None
    estimated: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    """The range of readings of a "temperature" or "rate" that was measured and not stated."""
    converted: bool = False
    """Whether the true stress was found here, from the area that the strain implies."""
    assumed: frozenset[str] = frozenset()
    """Which of "loading", "measures" and "strain unit" nobody gave."""
    kept: bool = False
    """Whether the user vouches for it, whatever the other tests show."""
    stretches: tuple[Stretch, ...] = ()
    """Those of a jump test, whose whole record stands in one Test for each of its rates."""
    extended: bool = True
    """Whether a jump test's curve runs on before and after the stretches at its rate."""

    @property
    def label(self) -> str:
        condition = f"{self.temperature - ZERO_CELSIUS:.6g} °C, {self.rate:g} /s"
        return f"{condition} ({self.test_id})" if self.test_id else condition


@dataclass(frozen=True)
class LaterHit:
    """A hit after the first. The metal has softened in the pause, so it is no flow curve."""

    test: Test
    number: int
    """2 for the second hit."""
    prior_strain: float
    """The plastic strain of the hits before it."""
    pause: float | None
    """In seconds, where the time was recorded."""


@dataclass(frozen=True)
class Curve:
    """Flow stress against plastic strain, at as many points as every other curve."""

    test: Test
    strain: np.ndarray
    stress: np.ndarray
    recorded_strain: np.ndarray
    """The plastic strain of each of the test's points, whether it was kept or not."""
    removed: dict[str, int]
    """How many of the test's points were left out, by cause."""
    elastic_slope: float | None
    """The slope of loading, specimen and machine together, where the test shows one."""
    actual_temperature: np.ndarray | None = None
    """The specimen's temperature at each strain, where it was measured or computed."""
    cut_share: float = 0.0
    """The share of the strain under load that was dropped as lying past a crack."""
    history: History | None = None
    corrections: Mapping[str, Any] = field(default_factory=dict)
    """Each correction that was applied, with the figure that it used or found."""
    uncorrected: "Curve | None" = None
    """The same curve before its corrections, if it has any."""

    @property
    def temperature(self) -> float:
        return self.test.temperature

    @property
    def rate(self) -> float:
        return self.test.rate

    def corrected(self, correction: str, record: Any, **changes: Any) -> "Curve":
        """A copy with these fields changed by a correction."""
        corrections = {**self.corrections, correction: record}
        original = self.uncorrected or self
        return replace(self, corrections=corrections, uncorrected=original, **changes)

    def temperature_at(self, strain: np.ndarray) -> np.ndarray:
        """The specimen's, which is the test's unless another is known."""
        if self.actual_temperature is None:
            return np.full(np.shape(strain), self.temperature)
        return np.interp(strain, self.strain, self.actual_temperature)

    def stress_at(self, strain: np.ndarray) -> np.ndarray:
        """Interpolated, and constant beyond the curve's ends."""
        return np.interp(strain, self.strain, self.stress)


def tested_box(curves: Sequence[Curve]) -> Box:
    rates = [curve.rate for curve in curves]
    temperatures = [curve.temperature for curve in curves]
    return Box(
        (min(curve.strain[0] for curve in curves), max(curve.strain[-1] for curve in curves)),
        (min(rates), max(rates)),
        (min(temperatures), max(temperatures)),
    )


def as_points(curves: Sequence[Curve]) -> np.ndarray:
    """Strain, rate, temperature and stress, each with one row a curve."""
    rows = [np.broadcast_arrays(c.strain, c.rate, c.temperature, c.stress) for c in curves]
    return np.stack(rows, axis=1)


def grouped(curves: Iterable[Curve], condition: str) -> dict[float, list[Curve]]:
    """The curves at each "temperature" or "rate", from the lowest to the highest."""
    groups: dict[float, list[Curve]] = {}
    for curve in curves:
        groups.setdefault(getattr(curve, condition), []).append(curve)
    return dict(sorted(groups.items()))


def in_series(curves: Iterable[Curve], condition: str) -> dict[float, list[Curve]]:
    """As `grouped`, but conditions that hardly differ go under the lowest of them."""
    groups: dict[float, list[Curve]] = {}
    first, limit = 0.0, -np.inf
    for value, members in grouped(curves, condition).items():
        if value > limit:
            first = value
            limit = value * _SERIES_RATE if condition == "rate" else value + _SERIES_TEMPERATURE
        groups.setdefault(first, []).extend(members)
    return groups
