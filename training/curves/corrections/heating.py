"""From the temperature that a specimen had, back to the temperature of its test.

That temperature is a thermocouple's, or follows from the measured work by `plugin.heating`.
A curve is made isothermal through a law: a closed form, or the prior of all the curves.
"""

from dataclasses import replace

import numpy as np

from flowstress.plugin import Law
from flowstress.plugin.heating import Heating
from flowstress.plugin.units import ZERO_CELSIUS
from flowstress.training.curves.curve import BAR_RATE, LATEST_SETTLED, Curve, grouped
from flowstress.training.models.prior.cooling import isothermal_stresses

# An unsettled bar reads too low, so its work counts at least this share of the settled stress.
_LEAST_UNSETTLED = 0.8
# A thermocouple that reads this far from the test's temperature has come off the specimen.
_CREDIBLE_OFFSETS = (-100.0, 400.0)
# Nor can a specimen cool faster than this, in K/s, by more than a thermocouple's noise.
_FASTEST_COOLING = 150.0
_NOISE = 5.0
# A class 2 thermocouple reads within this share of its temperature in °C.
_TOLERANCE = 0.0075
# A heater misses its mark by up to this (K), so such a reading counts even if its record fails.
_HEATERS_MISS = 30.0


def with_own_heating(curve: Curve, heating: Heating) -> Curve:
    """The curve with the temperature that its measured work gave the specimen.

    One that has been corrected for heating is at its test's temperature.
    """
    if "heating" in curve.corrections:
        return replace(curve, actual_temperature=None)
    # A curve that starts late has done work before its first point.
    path, specimen = np.union1d(curve.strain, 0.0), curve.test.specimen
    rate, stress = (
        np.interp(path, curve.strain, np.broadcast_to(values, curve.strain.shape))
        for values in curve.history or (curve.rate, curve.stress)
    )
    if curve.rate >= BAR_RATE:
        least = _LEAST_UNSETTLED * np.interp(LATEST_SETTLED, path, stress)
        stress = np.where(path < LATEST_SETTLED, np.maximum(stress, least), stress)
    along = heating.temperature(
        path, stress, rate, curve.temperature, specimen.height, specimen.in_tension
    )
    return replace(curve, actual_temperature=np.interp(curve.strain, path, along))


def made_isothermal(curve: Curve, law: Law, settled: float) -> Curve:
    """The curve moved to its test's temperature, by as much as the law changes between the two.

    A bar curve follows the law before the strain `settled`.
    """
    temperatures = curve.temperature, curve.temperature_at(curve.strain)
    cold, hot = (law.evaluate(curve.strain, curve.rate, at).stress for at in temperatures)
    strain = np.maximum(curve.strain, settled if curve.rate >= BAR_RATE else 0.0)
    ratio = np.interp(strain, curve.strain, curve.stress / hot)
    return replace(curve, stress=cold * ratio, actual_temperature=None)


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


def starting_temperature(curve: Curve) -> float:
    """The test's, unless its thermocouple clearly shows another at first yield."""
    if curve.actual_temperature is None or curve.strain[0] > 0.0:
        return curve.temperature
    read = float(np.median(curve.actual_temperature[:3]))
    miss, error = abs(read - curve.temperature), max(_NOISE, _TOLERANCE * (read - ZERO_CELSIUS))
    trusted = miss < _HEATERS_MISS or has_credible_temperature(curve)
    return read if trusted and miss > error else curve.temperature


def correct_heating(curves: list[Curve], records: list[dict[str, str]]) -> list[Curve]:
    """Corrects each curve that has an actual temperature. `records` say where each came from."""
    corrected = []
    for curve, record, stress in zip(curves, records, isothermal_stresses(curves), strict=True):
        if curve.actual_temperature is not None:
            largest = round(float(max(curve.actual_temperature - curve.temperature, key=abs)), 1)
            curve = curve.corrected("heating", {**record, "largest_K": largest}, stress=stress)
        corrected.append(curve)
    return corrected
