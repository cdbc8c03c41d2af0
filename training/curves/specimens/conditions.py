"""A test's temperature and rate: as stated, or else as measured."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from flowstress.plugin import FlowstressError
from flowstress.plugin.advice import option
from flowstress.plugin.tables.headers import require_units
from flowstress.plugin.units import ZERO_CELSIUS
from flowstress.training.curves.curve import SAME_RATE, SAME_TEMPERATURE
from flowstress.training.curves.readers.labels import rates_in, temperatures_in
from flowstress.training.curves.readers.recording import Recording
from flowstress.training.curves.specimens.jumps import is_stated, local_rates
from flowstress.training.curves.stages import mean_rate

_HOTTEST = 4000.0
_RATES = (1e-12, 1e9)
# The temperature is read in this first share of the strain, before the work has heated the metal.
_UNHEATED = 0.01
# This many rows before it still belong to the hold at the set temperature.
_HOLD_ROWS = 10
# A machine holds its set temperature within this (K), and its set rate within this share.
_HELD_TEMPERATURE, _HELD_RATE = 4.0, 0.08
# The times and strains in files are rounded, which blurs a rate by about this share.
_ROUNDING = 1e-4


class Condition(NamedTuple):
    value: float
    readings: tuple[float, float] | None = None
    """For a measured value, the range of readings in which the set value may lie."""


def measured_temperature(
    strain: np.ndarray, thermocouple: np.ndarray, rows: np.ndarray
) -> Condition:
    """At the start of the deformation, which is in these rows."""
    reached = np.maximum.accumulate(strain[rows])
    early = rows[reached <= reached[0] + _UNHEATED * np.ptp(reached)]
    readings = np.append(thermocouple[: rows[0]][-_HOLD_ROWS:], thermocouple[rows])
    return _among(float(np.median(thermocouple[early])), _HELD_TEMPERATURE, readings)


def clocked_rate(strain: np.ndarray, time: np.ndarray) -> Condition | None:
    """Strain over time."""
    if (rate := mean_rate(strain, time)) is None:
        return None
    readings = np.append(local_rates(strain, time, None, 20)[1], rate)
    return _among(rate, _HELD_RATE * rate, np.outer(readings, [1.0 - _ROUNDING, 1.0 + _ROUNDING]))


def column_rate(rates: np.ndarray) -> Condition:
    """From a column that states the rate in each row, or that measures it."""
    rate = float(np.median(rates))
    if is_stated(rates):
        return Condition(float(np.quantile(rates, 0.5, method="higher")))
    # The median's standard error is 1.86 median deviations over the root of the count.
    error = 1.86 * float(np.median(np.abs(rates - rate))) / math.sqrt(len(rates))
    return _among(rate, max(_HELD_RATE * rate, min(4.0 * error, 0.5 * rate)), rates)


def _among(value: float, margin: float, readings: np.ndarray) -> Condition:
    low, high = max(value - margin, readings.min()), min(value + margin, readings.max())
    return Condition(value, (float(low), float(high)))


def temperature_of(
    recording: Recording, measured: Condition | None, remarks: set[str]
) -> Condition:
    stated = recording.facts.get("temperature")
    found = None
    if stated is None:

        def agrees(value: float) -> bool:
            return measured is None or abs(value - measured.value) <= SAME_TEMPERATURE

        # A name may give the temperature of a soak, so the thermocouple overrules it.
        named = _named(recording, temperatures_in, agrees, measured is not None)
        found = _from_name(named, remarks) if named and agrees(named) else measured
    elif not stated.column.unit and measured is not None:
        for zero, name in ((ZERO_CELSIUS, "°C"), (0.0, "kelvin")):
            value = stated.numbers + zero
            if abs(value - measured.value) < 4.0 * SAME_TEMPERATURE:
                remarks.add(f"'{stated.column.header}' is in {name}, as the thermocouples show.")
                found = Condition(value)
    if found is None and stated is not None:
        found = Condition(stated.value)
    if found is None:
        raise _missing(recording, "temperature")
    if not 0.0 < found.value < _HOTTEST:
        raise FlowstressError(
            f"{recording.source}: the temperature, {found.value - ZERO_CELSIUS:g} °C, is not "
            f"between 0 and {_HOTTEST:g} K"
        )
    return found


def rate_of(
    recording: Recording, column: Condition | None, clocked: Condition | None, remarks: set[str]
) -> Condition:
    """The rate of a test without jumps."""
    measured = _best_rate(column, clocked)

    def agrees(value: float) -> bool:
        return measured is None or same_rate(value, measured.value)

    found = measured
    if stated := recording.facts.get("strain_rate"):
        found = Condition(abs(stated.value))
    elif measured is None or measured.readings is not None:
        named = _named(recording, rates_in, agrees, measured is not None)
        found = measured if named is None else _from_name(named, remarks)
    return _required_rate(recording, found)


def stretch_rate(
    recording: Recording, column: Condition | None, clocked: Condition | None
) -> Condition:
    """The rate of one stretch of a jump test, which no name or single fact can give."""
    return _required_rate(recording, _best_rate(column, clocked))


def _required_rate(recording: Recording, rate: Condition | None) -> Condition:
    if rate is None:
        if "time" in recording.signals:
            require_units([recording.signals["time"].column])
        raise _missing(recording, "strain_rate")
    return rate


def _best_rate(column: Condition | None, clocked: Condition | None) -> Condition | None:
    """A column's rate, unless it is a measured one and the clock gives the same more sharply."""
    if column and clocked and column.readings and same_rate(column.value, clocked.value):
        margin = _HELD_RATE * clocked.value
        return _among(clocked.value, margin, np.array([column.readings, clocked.readings]))
    return column or clocked


def same_rate(first: float, second: float, ratio: float = SAME_RATE) -> bool:
    return first <= ratio * second and second <= ratio * first


def require_possible_rate(recording: Recording, rate: float) -> None:
    if not _RATES[0] <= rate <= _RATES[1]:
        raise FlowstressError(f"{recording.source}: the strain rate cannot be {rate:g} /s")


def _named(
    recording: Recording,
    values_in: Callable[[str], list[float]],
    agrees: Callable[[float], bool],
    measured: bool,
) -> float | None:
    """The value in the nearest name that has one; a measurement picks among several."""
    alone = None
    for text in recording.names:
        try:
            values = set(values_in(text))
        except FlowstressError:
            if measured:  # It settles what the name leaves open.
                continue
            raise
        if fitting := set(filter(agrees, values)):
            return fitting.pop() if len(fitting) == 1 else None
        if alone is None and len(values) == 1:
            alone = values.pop()
    return alone


def _from_name(value: float, remarks: set[str]) -> Condition:
    remarks.add("Conditions were read from names and labels.")
    return Condition(value)


def _missing(recording: Recording, quantity: str) -> FlowstressError:
    return FlowstressError(
        f"{recording.source}: no {quantity} for this test; give a column "
        f"({option('columns', {quantity: 'HEADER'})}), a row in a list of tests, or a name "
        "such as 900C_0.1s-1"
    )
