"""From the temperature that a specimen had, back to the temperature of its test.

Without a thermocouple, the specimen keeps a fraction η of the heat of plastic work:

    dT = 0.95 η σ dε / (ρ c),    η linear in log(rate), from 0 at 0.001 /s to 1 at 10 /s

At each strain, the tests at one rate give the stress at the temperatures that they
really had. Each curve is moved along that trend, so it keeps its own features and scatter.
"""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from flowstress.plugin import FlowstressError, Property
from flowstress.training.curves.corrections.trend import TemperatureTrend
from flowstress.training.curves.curve import Curve, grouped

HEAT_FRACTION = 0.95
_ISOTHERMAL_RATE = 1e-3
# A thermocouple that reads this far from the test's temperature has come off the specimen.
_CREDIBLE_OFFSETS = (-100.0, 400.0)
# Nor can a specimen cool faster than this, in K/s, by more than a thermocouple's noise.
_FASTEST_COOLING = 150.0
_NOISE = 5.0


def adiabatic_fraction(rate: float, adiabatic_rate: float) -> float:
    fraction = math.log(rate / _ISOTHERMAL_RATE) / math.log(adiabatic_rate / _ISOTHERMAL_RATE)
    return min(max(fraction, 0.0), 1.0)


def with_computed_temperature(
    curve: Curve, properties: Mapping[str, Property], adiabatic_rate: float
) -> Curve:
    if missing := [name for name in ("density", "specific_heat") if name not in properties]:
        raise FlowstressError(f"--heating computed needs {' and '.join(missing)}; give --material")
    rates = curve.history.rate if curve.history else [curve.rate]
    kept = np.array([adiabatic_fraction(rate, adiabatic_rate) for rate in rates])
    heat = HEAT_FRACTION * kept * 1e6 * _work(curve)
    temperature = np.full(len(heat), curve.temperature)
    for _ in range(4):  # The heat capacity changes little, so this converges at once.
        capacity = properties["density"](temperature) * properties["specific_heat"](temperature)
        temperature = curve.temperature + np.cumsum(heat / capacity)
    return replace(curve, actual_temperature=temperature)


def _work(curve: Curve) -> np.ndarray:
    """In each step, in MPa. A curve that starts late has done work before its first point."""
    stress = curve.history.stress if curve.history else curve.stress
    means = np.append(stress[0], 0.5 * (stress[1:] + stress[:-1]))
    return means * np.diff(curve.strain, prepend=0.0)


def with_borrowed_temperatures(curves: list[Curve]) -> tuple[list[Curve], dict[int, str]]:
    """A test whose thermocouple failed heats, for the same work, as the nearest at its rate did.

    One that never had a thermocouple borrows only from a repeat. Also gives the lender's label, by
    the borrower's index.
    """
    sound = [curve for curve in curves if has_credible_temperature(curve) and not curve.history]
    lenders = grouped(sound, "rate")
    filled, borrowed = list(curves), {}
    for index, curve in enumerate(curves):
        if curve.history or curve.rate not in lenders or has_credible_temperature(curve):
            continue
        lender = min(lenders[curve.rate], key=lambda c: abs(c.temperature - curve.temperature))
        if curve.actual_temperature is None and lender.temperature != curve.temperature:
            continue
        assert lender.actual_temperature is not None
        rise = lender.actual_temperature - lender.actual_temperature[0]
        work, done = np.cumsum(_work(curve)), np.cumsum(_work(lender))
        per_work = np.interp(curve.strain, lender.strain[1:], rise[1:] / done[1:])
        filled[index] = replace(curve, actual_temperature=curve.temperature + per_work * work)
        borrowed[index] = lender.test.label
    return filled, borrowed


def has_credible_temperature(curve: Curve) -> bool:
    if curve.actual_temperature is None:
        return False
    offsets = curve.actual_temperature - curve.temperature
    lowest = max(_CREDIBLE_OFFSETS[0], -0.5 * curve.temperature)
    # With the fastest credible cooling added back, a sound record never falls.
    rate = curve.history.rate if curve.history else curve.rate
    warmed = offsets + _FASTEST_COOLING * np.cumsum(np.diff(curve.strain, prepend=0.0) / rate)
    fall = (np.maximum.accumulate(warmed) - warmed).max()
    return bool(lowest < offsets.min() and offsets.max() < _CREDIBLE_OFFSETS[1] and fall < _NOISE)


def correct_heating(curves: list[Curve], source: str) -> list[Curve]:
    """Corrects each curve whose temperature is known, if some rate was tested at two or more."""
    curves, borrowed = with_borrowed_temperatures(curves)
    usable = [has_credible_temperature(curve) for curve in curves]
    pairs = list(zip(curves, usable, strict=True))
    trend = TemperatureTrend([c if ok else replace(c, actual_temperature=None) for c, ok in pairs])
    corrected = []
    for index, (curve, known) in enumerate(pairs):
        if trend and known and curve.actual_temperature is not None:
            offsets = curve.actual_temperature - curve.temperature
            record = {"source": source, "largest_K": round(float(max(offsets, key=abs)), 1)}
            record |= {"borrowed_from": borrowed[index]} if index in borrowed else {}
            curve = curve.corrected("heating", record, stress=trend.isothermal_stress(curve))
        corrected.append(curve)
    return corrected
