"""Where loading ends and flow starts.

Stress is in MPa, though all thresholds but `_SOFT_SLOPE` are relative to the curve's own stress.
A curve's "level" is its greatest stress within `EARLY_STRAIN` of contact.
"""

from typing import NamedTuple

import numpy as np

from flowstress.training.curves.stages import CONTACT, EARLY_STRAIN, smooth

# Metals do not harden faster than this many times their level per unit strain for long.
STEEPEST_HARDENING = 15.0
# One step longer than this joins the origin to a point of flow, and is no loading line.
_LONGEST_ELASTIC_STEP = 0.015
# A record that loads for less strain than this may have stayed elastic.
_SURELY_PLASTIC = 0.025
# Few machines load a specimen less steeply than this (MPa), but annealed metals harden so.
_SOFT_SLOPE = 3000.0
# Shares of the level: under the first a record starts from no load; over the second, under load.
NO_LOAD, _UNDER_LOAD = 0.1, 0.15
# A curve has bent over when it is this many times less steep than its steepest stretch.
_BEND = 3.0
# A record that starts above this share of its knee shows too little of the line to measure it.
_MOSTLY_LOADED = 0.7
# The line is measured between these shares of the knee: above the toe, below the rounding.
_LINE = (0.3, 0.8)
# Less (MPa) is no load at all.
_NO_STRESS = 1e-9
# A gauge that moves by less while the load rises has stuck.
_STUCK = 1e-6
# A usual machine reaches the level within this strain.
_USUAL_LOADING = 0.02
# A first point under this share of the second was taken during loading.
_STILL_LOADING = 0.6
# A stretch is bowed if its upper half takes this many times the strain of its lower half.
_BOWED = 1.4
# After a true yield point, the next step keeps less than this share of the slope.
_STILL_STEEP = 0.2
# The later hardening, as a share of a stretch's slope, from which that stretch was flow too. The
# less the stretch is like a loading line, the less it takes.
_FLOW_IF_BOWED, _FLOW_IF_SOFT, _FLOW_IF_STEEP = 0.03, 0.08, 0.25
# Hardening is measured while the stress is within this share of its peak, over at least this
# strain, and over this last share of a record that stops within this strain of its knee.
_NEAR_PEAK, _SHORTEST_SLOPE, _LAST_SHARE, _STOPS_AT_KNEE = 0.95, 0.005, 0.2, 0.01
# An annealed metal may yield at this share of its level; a rounded line must reach the second.
_LOWEST_YIELD, _ROUNDED_YIELD = 0.05, 0.4
# A kink: the halves of the line below it agree within the first ratio, and the curve above it is
# less steep by the second. A power law's slope changes too evenly to pass both.
_STRAIGHT, _KINK = 1.12, 1.6
# Two points make a line of anything.
_LEAST_ON_LINE = 3


class Yield(NamedTuple):
    first: int
    """The first point of flow."""
    slope: float | None = None
    """That of the loading line, if the record shows one."""
    origin: float = 0.0
    """The strain at no load."""


def find_yield(strain: np.ndarray, stress: np.ndarray, rings: bool = False) -> Yield:
    """Flow starts where the curve has bent over.

    Before that the machine takes up much of the stroke, and the specimen is not yet deforming at
    the test's rate. A curve that `rings` has kinks that are no yield.
    """
    steady = smooth(stress)
    touch = strain[np.argmax(steady >= CONTACT * steady.max())]
    peak = int(np.where(strain <= touch + EARLY_STRAIN, steady, -np.inf).argmax())
    level = steady[peak]
    slack = np.flatnonzero(steady[:peak] < CONTACT * level)
    first = int(slack[-1]) if len(slack) else 0
    rising_strain, rising = strain[first : peak + 1], steady[first : peak + 1]
    early = strain[: peak + 1], steady[: peak + 1]
    least = steady[: first + 1].min()

    def strain_at(stresses: np.ndarray) -> np.ndarray:
        return np.interp(stresses, np.maximum.accumulate(rising), rising_strain)

    bend = STEEPEST_HARDENING * level
    if rising[0] < CONTACT * level and least < NO_LOAD * level:
        # On a very soft machine, loading itself is not much steeper than that.
        stresses = np.linspace(CONTACT, 1.0, 5) * level
        shortest = np.diff(strain_at(stresses)).min()
        bend = min(bend, (stresses[1] - stresses[0]) / max(_BEND * shortest, 1e-12))
    knee = int(np.argmax(rising - bend * rising_strain))
    if rising[knee] < CONTACT * level and knee < len(rising) - 1:
        knee += 1  # So sparse that no step is steep: the first loaded point is flow already.
    if rising[0] > _MOSTLY_LOADED * rising[knee] or rising[knee] <= _NO_STRESS:
        return (None if rings else kinked_yield(*early)) or Yield(first + knee)
    if knee == 1 and rising_strain[1] - rising_strain[0] > _LONGEST_ELASTIC_STEP:
        return Yield(first + knee)

    stresses = np.linspace(max(_LINE[0] * rising[knee], rising[0]), _LINE[1] * rising[knee], 16)
    marks = strain_at(stresses)
    compliance, origin = np.polyfit(stresses, marks, 1)
    if compliance * level < _STUCK:
        return Yield(first + knee, None, float(np.median(marks)))
    unlike_a_machine = compliance * level > _USUAL_LOADING or strain[0] == 0.0 < strain[1:].min()
    starts_loaded = least > _UNDER_LOAD * rising[knee]
    if starts_loaded and rising[knee] < _MOSTLY_LOADED * level and unlike_a_machine:
        # No loading line: a curve that hardens fast from first yield.
        return Yield(first + int(rising[0] < _STILL_LOADING * rising[1]))
    hardening = compliance * _later_slope(strain[first:], steady[first:], knee)
    bowed = marks[15] - marks[8] > _BOWED * (marks[7] - marks[0])
    if len(rising) > 2 and stresses[-1] < 1.1 * rising[1]:
        # The line is hardly more than one step, whose bow only the next step can show.
        bowed |= compliance * (rising[2] - rising[1]) > _STILL_STEEP * np.diff(rising_strain)[1]
    soft = compliance > 1.0 / _SOFT_SLOPE
    if hardening > (_FLOW_IF_BOWED if bowed else _FLOW_IF_SOFT if soft else _FLOW_IF_STEEP):
        # That was no loading line either: an annealed metal yields far below it.
        return (None if rings else kinked_yield(*early)) or _rounded_yield(*early)
    return Yield(first + knee, float(1.0 / compliance), float(origin))


def kinked_yield(strain: np.ndarray, stress: np.ndarray, kink: float = _KINK) -> Yield | None:
    """The end of a straight line from no load, however soft it is and whatever the strain's unit.

    The record must rise to its last point.
    """
    level, rising = stress[-1], np.maximum.accumulate(stress)
    if level <= _NO_STRESS or rising[0] > NO_LOAD * level:
        return None
    tops = level * np.geomspace(_LOWEST_YIELD, 1.0, 120)[:-1]
    middle = 0.5 * (_LINE[0] + 1.0)
    stresses = np.minimum(np.outer([_LINE[0], middle, 1.0, 2.0 - middle], tops), level)
    marks = np.interp(stresses, rising, strain)
    lower, upper, above = np.diff(marks, axis=0) / np.diff(stresses, axis=0)
    points = np.searchsorted(rising, tops) - np.searchsorted(rising, stresses[0])
    straight = (upper < _STRAIGHT * lower) & (lower < _STRAIGHT * upper) & (lower * level > _STUCK)
    straight &= (points >= _LEAST_ON_LINE) & (stresses[0] >= rising[0])
    kinks = np.where(straight, above / np.maximum(upper, 1e-300), 0.0)
    if kinks.max() < kink:
        return None
    best = int(kinks.argmax())
    on_line = np.linspace(*_LINE, 16) * tops[best]
    compliance, origin = np.polyfit(on_line, np.interp(on_line, rising, strain), 1)
    return Yield(int(np.searchsorted(rising, tops[best])), float(1.0 / compliance), float(origin))


def _later_slope(strain: np.ndarray, stress: np.ndarray, knee: int) -> float:
    """The hardening well past the point `knee`, or at the end of a record that stops there."""
    reached = np.maximum.accumulate(strain)
    strong = reached[stress >= _NEAR_PEAK * stress.max()][-1]
    end = min(reached[knee] + 1.5 * EARLY_STRAIN, strong)
    stops = reached[-1] - reached[knee] < _STOPS_AT_KNEE
    start = end - _LAST_SHARE * (end - reached[0]) if stops else 0.5 * (reached[knee] + end)
    if end < max(reached[0] + _SURELY_PLASTIC, start + _SHORTEST_SLOPE):
        return 0.0
    before, after = np.interp([start, end], reached, stress)
    return float((after - before) / (end - start))


def _rounded_yield(strain: np.ndarray, stress: np.ndarray) -> Yield:
    """For a curve that hardens without a kink from far below its level, which is its last stress.

    Only the steepest stretch before yield can be the loading line, if there are points to show it.
    """
    level = stress[-1]
    slack = np.flatnonzero(stress < _LOWEST_YIELD * level)
    first = int(slack[-1]) if len(slack) else 0
    rising_strain, rising = strain[first:], np.maximum.accumulate(stress[first:])
    steep = STEEPEST_HARDENING * level
    knee = int(np.argmax(rising - np.clip(_SOFT_SLOPE, steep, 2.0 * steep) * rising_strain))
    if knee >= _LEAST_ON_LINE and rising[knee] > max(_ROUNDED_YIELD * level, 2.0 * rising[0]):
        stresses = np.linspace(rising[0], rising[knee], 5)
        marks = np.interp(stresses, rising, rising_strain)
        steepest = int(np.diff(marks).argmin())
        compliance = np.diff(marks)[steepest] / (stresses[1] - stresses[0])
        if compliance * level > _STUCK:
            origin = marks[steepest] - compliance * stresses[steepest]
            return Yield(first + knee, float(1.0 / compliance), float(origin))
    if len(slack):
        return Yield(first + max(knee, 1), None, float(strain[first]))
    return Yield(knee)
