"""Curves moved from the temperature that their specimens had to that of their tests.

At each of a few strains, the prior is fitted to the stresses at the temperatures that the specimens
really had there. Each curve then moves by as much as that law changes between its two temperatures,
so it keeps its own features and its own scatter.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from flowstress.training.curves.curve import Curve
from flowstress.training.models.conditions import ConditionTable
from flowstress.training.models.prior.belief import Frame
from flowstress.training.models.prior.discrepancy import Discrepancy

_STATIONS = 8
# Every third of the members gives the slope as well, in a third of the time.
_THINNING = 3
# A slope is taken over at least this many kelvin.
_LEAST_STEP = 2.0
# No metal softens by more than this fraction a kelvin.
_FASTEST_SOFTENING = 0.03


def isothermal_stresses(curves: Sequence[Curve]) -> list[np.ndarray]:
    """A curve without an `actual_temperature` is at its test's."""
    actual = [curve.temperature_at(curve.strain) for curve in curves]
    table = ConditionTable.of(curves)
    warmth = ConditionTable.of([replace(c, stress=t) for c, t in zip(curves, actual, strict=True)])
    # Each station is a mean over the strains around it, in which waves and noise cancel.
    strains = np.linspace(0.0, table.strain[-1], _STATIONS + 1)[1:]
    windows = np.maximum(1.0 - np.abs(table.strain[:, None] - strains) / strains[0], 0.0)
    windows *= np.gradient(table.strain)[:, None]
    windows /= windows.sum(axis=0)
    levels, temperatures = (table.log_stress @ windows).T, (np.exp(warmth.log_stress) @ windows).T

    shares = table.weights @ (windows > 0.0)
    typical = np.average(temperatures, axis=0, weights=shares)
    mean = np.average(levels, axis=0, weights=shares)[:, None]
    frame = Frame.of(replace(table, temperature=typical, log_stress=mean + 0.0 * table.log_stress))
    centre, places, _ = frame.places(table.rate, typical)
    settings = Discrepancy.fit(places, mean - centre, np.ones(1), "level")
    settings = replace(settings, members=settings.members[1::_THINNING])
    slopes = []
    for level, heated in zip(levels, temperatures, strict=True):
        centre, places, _ = frame.places(table.rate, heated)
        law = replace(settings, places=places, values=level[:, None] - centre)
        rise = heated - table.temperature
        rise = np.where(np.abs(rise) < _LEAST_STEP, _LEAST_STEP, rise)
        ends = [frame.places(table.rate, table.temperature + step) for step in (0.0, rise)]
        cold, hot = (centre + law.mean(places) for centre, places, _ in ends)
        slopes.append(np.clip((cold - hot)[:, 0] / rise, 0.0, _FASTEST_SOFTENING))
    conditions = zip(table.rate, table.temperature, strict=True)
    slopes_at = dict(zip(conditions, np.transpose(slopes), strict=True))
    stresses = []
    for curve, heated in zip(curves, actual, strict=True):
        slope = np.interp(
            curve.strain, table.strain @ windows, slopes_at[curve.rate, curve.temperature]
        )
        stresses.append(curve.stress * np.exp(slope * (heated - curve.temperature)))
    return stresses
