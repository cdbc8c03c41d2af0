"""How a set of curves changes with temperature, to move each along that trend.

In hot working, g = ln sinh(α σ) is close to linear in 1 / T at a given strain and rate, while σ
and ln σ are not. That matters at the coldest test: every specimen has become hotter than it, so
the trend is extrapolated there.
"""

from typing import NamedTuple

import numpy as np

from flowstress.training.curves.curve import Curve, in_series

_NEIGHBOURS = 5
_LEAST_SPREAD = 10.0
_FADING_STRAIN = 0.03
# Neighbours count for little beyond this distance, in squared steps of temperature.
_WIDTH = 0.3
# No metal softens by more than this fraction a kelvin.
_FASTEST_SOFTENING = 0.03


class _Path(NamedTuple):
    """The repeats of one condition, averaged."""

    rate: float
    strain: np.ndarray
    inverse_temperature: np.ndarray
    stress: np.ndarray

    def at(self, strain: np.ndarray) -> list[np.ndarray]:
        return [np.interp(strain, self.strain, v) for v in (self.inverse_temperature, self.stress)]


class TemperatureTrend:
    def __init__(self, curves: list[Curve]) -> None:
        """The curves' actual temperatures are used where they have them."""
        self._series: dict[float, dict[float, _Path]] = {}
        for rate, same_rate in in_series(curves, "rate").items():
            levels = in_series(same_rate, "temperature")
            if max(levels) - min(levels) >= _LEAST_SPREAD:
                self._series[rate] = {level: _mean_path(group) for level, group in levels.items()}
        paths = [path for levels in self._series.values() for path in levels.values()]
        if paths:
            self._strain, self._alpha = _straightening_alpha(paths)

    def __bool__(self) -> bool:
        """Whether any rate was tested at two or more temperatures."""
        return bool(self._series)

    def isothermal_stress(self, curve: Curve) -> np.ndarray:
        """The curve's stress, moved from its actual temperature to that of its test."""
        alpha = np.interp(curve.strain, self._strain, self._alpha)
        change = 1.0 / curve.temperature - 1.0 / temperature_at(curve, curve.strain)
        moved = _straight(alpha * curve.stress) + self._slope(curve, alpha) * change
        limit = np.exp(
            _FASTEST_SOFTENING * np.abs(temperature_at(curve, curve.strain) - curve.temperature)
        )
        return np.clip(_unstraight(moved) / alpha, curve.stress / limit, curve.stress * limit)

    def _slope(self, curve: Curve, alpha: np.ndarray) -> np.ndarray:
        """dg / d(1/T), halfway between the actual and the test temperature.

        It is the slope of a line through the nearest temperatures, weighted by nearness.
        """
        levels = self._series[min(self._series, key=lambda rate: abs(np.log(rate / curve.rate)))]
        nearest = sorted(levels, key=lambda level: abs(level - curve.temperature))[:_NEIGHBOURS]
        spacing = max(float(np.median(np.diff(sorted(nearest)))), _LEAST_SPREAD)
        unit = spacing / curve.temperature**2
        paths = [levels[level] for level in nearest]
        inverse, stress = np.swapaxes([path.at(curve.strain) for path in paths], 0, 1)
        distance = (
            inverse - 0.5 / temperature_at(curve, curve.strain) - 0.5 / curve.temperature
        ) / unit
        # A shorter curve fades out past its end, so that the slope has no step.
        beyond = np.array([curve.strain - curve.strain.clip(*p.strain[[0, -1]]) for p in paths])
        weights = (np.exp(-((beyond / _FADING_STRAIN) ** 2)) + 1e-2) / (_WIDTH + distance**2) ** 2
        weights /= weights.sum(axis=0)
        distance -= np.sum(weights * distance, axis=0)
        spread = np.sum(weights * distance**2, axis=0) + 1e-6
        slope = np.sum(weights * distance * _straight(alpha * stress), axis=0) / (spread * unit)
        return np.maximum(slope, 0.0)  # Heat does not strengthen.


def temperature_at(curve: Curve, strain: np.ndarray) -> np.ndarray:
    """The temperature that the specimen had, where it is known, and otherwise its test's."""
    if curve.actual_temperature is None:
        return np.full(len(strain), curve.temperature)
    return np.interp(strain, curve.strain, curve.actual_temperature)


def _mean_path(repeats: list[Curve]) -> _Path:
    strain = max((curve.strain for curve in repeats), key=np.ptp)
    paths = [_Path(c.rate, c.strain, 1.0 / temperature_at(c, c.strain), c.stress) for c in repeats]
    inverse, stress = np.mean([path.at(strain) for path in paths], axis=0)
    return _Path(repeats[0].rate, strain, inverse, stress)


def _straight(x: np.ndarray) -> np.ndarray:
    """ln(2 sinh x), without overflow."""
    return x + np.log(-np.expm1(-2.0 * np.maximum(x, 1e-300)))


def _unstraight(g: np.ndarray) -> np.ndarray:
    return np.arcsinh(0.5 * np.exp(np.minimum(g, 30.0))) + np.maximum(g - 30.0, 0.0)


def _straightening_alpha(paths: list[_Path]) -> tuple[np.ndarray, np.ndarray]:
    """α against strain: that multiple of 1 / (mean stress) which brings g nearest to a plane in
    ln(rate) and 1 / T."""
    strain = np.linspace(0.0, np.median([path.strain[-1] for path in paths]), 15)
    inverse, stress = np.transpose([path.at(strain) for path in paths], (1, 2, 0))
    log_rate = np.log([path.rate for path in paths])
    level = np.exp(np.log(stress).mean(axis=1))
    multiples = np.geomspace(0.05, 20.0, 61)
    # Too few tests to tell leave the usual value, α σ ≈ 1.
    costs = 1e-5 * np.log(multiples) ** 2
    for i in range(2, len(strain), 3):
        plane = np.column_stack([np.ones(len(paths)), log_rate, 1e4 * inverse[i]])
        for j, multiple in enumerate(multiples):
            x = multiple * stress[i] / level[i]
            weights = np.tanh(x) / x  # So that residuals are relative errors of stress.
            design, target = weights[:, None] * plane, weights * _straight(x)
            costs[j] += np.sum((design @ np.linalg.lstsq(design, target)[0] - target) ** 2)
    return strain, multiples[costs.argmin()] / level
