"""Tests whose measured conditions scatter round set values, grouped at those values.

A stated condition never moves. A measured one moves only to a value among its group's readings.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from flowstress.plugin.units import ZERO_CELSIUS
from flowstress.training.curves.curve import Test

# In kelvin and in ln(rate): the gap that parts two set values, and the widest scatter round one.
_TEMPERATURE = (8.0, 12.0)
_RATE = (math.log(1.2), math.log(1.25))


def on_grid(tests: list[Test]) -> tuple[list[Test], list[str]]:
    temperatures = _nominal(tests, "temperature", float, _TEMPERATURE, _round_temperatures)
    rates = _nominal(tests, "rate", math.log, _RATE, _round_rates)
    moved = [
        replace(test, temperature=_like_celsius(temperature), rate=float(f"{math.exp(rate):.9g}"))
        for test, temperature, rate in zip(tests, temperatures, rates, strict=True)
    ]
    shift = max(abs(a.temperature - b.temperature) for a, b in zip(tests, moved, strict=True))
    factor = max(abs(a.rate / b.rate - 1.0) for a, b in zip(tests, moved, strict=True))
    changes = [f"temperatures by up to {shift:.2g} K"] * (shift > 0.05)
    changes += [f"rates by up to {100.0 * factor:.2g}%"] * (factor > 1e-3)
    note = f"Grouped the tests at nominal conditions, moving measured {' and '.join(changes)}."
    return moved, [note] if changes else []


def _like_celsius(kelvin: float) -> float:
    """The very number that a user gets from `celsius + 273.15`, so 900 °C is 1173.15 K."""
    return round(kelvin - ZERO_CELSIUS, 6) + ZERO_CELSIUS


def _nominal(
    tests: list[Test],
    condition: str,
    scale: Callable[[float], float],
    tolerances: tuple[float, float],
    round_numbers: Callable[[float], Iterator[float]],
) -> list[float]:
    """Each cluster of measured values becomes a stated or round one that lies in its readings."""
    gap, widest = tolerances
    values = np.array([scale(getattr(test, condition)) for test in tests])
    is_measured = np.array([condition in test.estimated for test in tests])
    stated, measured = np.unique(values[~is_measured]), np.flatnonzero(is_measured)
    order = measured[np.argsort(values[measured])]
    for cluster in np.split(order, np.flatnonzero(np.diff(values[order]) > gap) + 1):
        if not len(cluster):
            continue
        low, high = np.transpose([list(map(scale, tests[i].estimated[condition])) for i in cluster])
        # Wider, and with no reading that all share, it is a sweep of conditions.
        together = np.ptp(values[cluster]) <= widest or low.max() <= high.min()
        for members in [slice(None)] if together else [[i] for i in range(len(cluster))]:
            middle = float(np.quantile(values[cluster[members]], 0.5, method="lower"))
            nearest = stated[np.argsort(np.abs(stated - middle))[:1]]
            least, most = low[members].min() - 1e-9, high[members].max() + 1e-9
            choices = (n for n in (*nearest, *round_numbers(middle)) if least <= n <= most)
            values[cluster[members]] = next(choices, middle)
    return values.tolist()


def _round_temperatures(kelvin: float) -> Iterator[float]:
    steps = ((50, ZERO_CELSIUS), (10, ZERO_CELSIUS), (50, 0.0), (5, ZERO_CELSIUS))
    for step, zero in (*steps, (1, ZERO_CELSIUS)):
        yield round((kelvin - zero) / step) * step + zero


def _round_rates(log_rate: float) -> Iterator[float]:
    yield round(log_rate / math.log(10.0)) * math.log(10.0)
    for digits in range(1, 6):
        yield math.log(float(f"{math.exp(log_rate):.{digits}g}"))
