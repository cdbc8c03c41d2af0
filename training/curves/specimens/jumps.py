"""The stretches of a test in which the strain rate is changed in steps."""

import math
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from flowstress.training.curves.stages import at, contact, deformation, evened, in_order, smooth
from flowstress.training.curves.yielding import find_yield

# The rate is looked at in up to this many equal steps of strain.
_STEPS = 200
# A machine's control holds the rate better than this, in ln(rate); planned jumps are larger.
_LEAST_JUMP = math.log(1.5)
# A jump is this many standard errors of the medians on its two sides, of at least this many steps.
_SIGNIFICANT, _LEAST_STEPS = 5.0, 3
# A stretch shorter than this strain is the ram starting or stopping.
_LEAST_STRAIN = 0.01
# A fast ram may miss its rate by this, in ln(rate), over this share of a test at either end.
_RAM_ERROR, _RAM_SHARE = math.log(4.0), 0.1
# In a stretch, the rates of the first and last thirds agree within this, in ln(rate). A ram that
# starts or brakes does not. One at constant speed adds the strain itself.
_LEVEL = 0.25
# A stretch carries at least this share of what its neighbour's stress and this sensitivity to
# the rate, d ln σ / d ln(rate), would give.
_LEAST_SHARE, _USUAL_SENSITIVITY = 0.4, 0.25
# Stated rates differ by more than this ratio; a measured one may flicker in its last digit.
_LEAST_STATED_JUMP = 1.05


def is_stated(rates: np.ndarray) -> bool:
    """Whether a column holds the rates that were set: constant, but for a few clear steps."""
    changes = np.flatnonzero(np.diff(rates)) + 1
    if rates.min() <= 0.0 or np.diff([0, *changes, len(rates)])[1:-1].min(initial=99) < 3:
        return False
    ratios = np.abs(np.log(rates[changes] / rates[changes - 1]))
    return bool(np.all(ratios > math.log(_LEAST_STATED_JUMP)))


def split_jumps(
    strain: np.ndarray, stress: np.ndarray, time: np.ndarray | None, rates: np.ndarray | None
) -> list[np.ndarray]:
    """The rows of each stretch, the first with the loading. Empty, in a test at one rate."""
    if time is None and rates is None:
        return []
    rows = in_order(strain, time)
    rows = rows[slice(*deformation(strain[rows], evened(stress[rows]), None))]
    if len(rows) < 4 * _LEAST_STEPS:
        return []
    approach, rows = np.split(rows, [contact(smooth(evened(stress[rows])))])
    parts = []
    if rates is not None and is_stated(rates[rows]):
        parts = np.split(np.arange(len(rows)), np.flatnonzero(np.diff(rates[rows])) + 1)
        rates = rates if len(parts) > 1 else None  # The clock may still show jumps.
    if len(parts) < 2 and (time is not None or rates is not None):
        parts = _measured_stretches(strain[rows], at(time, rows), at(rates, rows))
    for outer, inner in ((0, 1), (-1, -2)):
        while len(parts) > 1 and _is_idle(
            rows[parts[outer]], rows[parts[inner]], strain, stress, time, rates
        ):
            del parts[outer]
    if len(parts) < 2:
        return []
    # Loading often runs at a rate of its own.
    opening = np.append(approach, rows[: parts[0][-1] + 1])
    knee = opening[find_yield(strain[opening], stress[opening]).first]
    if strain[opening[-1]] - strain[knee] < 0.5 * _LEAST_STRAIN:
        parts = parts[1:]
    stretches = [np.append(approach, rows[: parts[0][-1] + 1]), *(rows[p] for p in parts[1:])]
    return stretches if len(stretches) > 1 else []


def _speed(strain: np.ndarray, time: np.ndarray | None, rates: np.ndarray | None) -> float:
    if time is not None:
        return float(np.ptp(strain) / max(np.ptp(time), 1e-300))
    assert rates is not None
    return float(np.median(rates))


def _is_idle(
    outer: np.ndarray,
    inner: np.ndarray,
    strain: np.ndarray,
    stress: np.ndarray,
    time: np.ndarray | None,
    rates: np.ndarray | None,
) -> bool:
    """Whether the first or last stretch is the ram's approach, or creep under a preload."""
    level, next_level = (np.quantile(stress[rows], 0.75) for rows in (outer, inner))
    rate, next_rate = (_speed(strain[r], at(time, r), at(rates, r)) for r in (outer, inner))
    slower = min(rate / next_rate, 1.0) if next_rate > 0.0 else 1.0
    brief = np.ptp(strain[outer]) < _RAM_SHARE * np.ptp(strain[inner])
    return bool(level < next_level * _LEAST_SHARE * (1.0 if brief else slower**_USUAL_SENSITIVITY))


def local_rates(
    strain: np.ndarray, time: np.ndarray | None, rates: np.ndarray | None, steps: int = _STEPS
) -> tuple[np.ndarray, np.ndarray]:
    """Rows at about equal steps of strain, and the rate between each and the next."""
    reached = np.maximum.accumulate(smooth(strain))
    marks = np.searchsorted(reached, np.linspace(reached[0], reached[-1], steps + 1))
    marks = np.unique(marks.clip(max=len(strain) - 1))
    if time is not None:
        marks = marks[np.unique(time[marks], return_index=True)[1]]
        return marks, np.diff(reached[marks]) / np.maximum(np.diff(time[marks]), 1e-300)
    assert rates is not None
    return marks, np.diff(np.cumsum(rates)[marks]) / np.diff(marks)


def _measured_stretches(
    strain: np.ndarray, time: np.ndarray | None, rates: np.ndarray | None
) -> list[np.ndarray]:
    marks, local = local_rates(strain, time, rates)
    if len(local) < 4 * _LEAST_STEPS:
        return []
    logs = np.log(np.maximum(local, 1e-300))
    # From neighbouring steps, whose median difference is 0.95 standard deviations.
    noise = float(np.median(np.abs(np.diff(logs)))) / 0.95
    edges = [0, *_jumps(logs, noise), len(logs)]
    found: list[tuple[int, int]] = []
    for first, end in pairwise(edges):
        third, length = max((end - first) // 3, 1), strain[marks[end]] - strain[marks[first]]
        # A median of two cannot ignore the step that holds the jump.
        level = logs[first + 1 : end - 1] if third == 2 else logs[first:end]
        drift = abs(np.median(level[:third]) - np.median(level[-third:]))
        if length < _LEAST_STRAIN or drift > _LEVEL + length + 2.0 * _error(noise, third):
            continue
        if found and abs(np.median(logs[slice(*found[-1])]) - np.median(logs[first:end])) < max(
            _LEAST_JUMP, _SIGNIFICANT * _error(noise, min(end - first, np.ptp(found[-1])))
        ):
            first = found.pop()[0]
        found.append((first, end))
    for outer, inner in ((0, 1), (-1, -2)):
        if len(found) > 1:
            ends = strain[marks[list(found[outer])]]
            change = np.median(logs[slice(*found[outer])]) - np.median(logs[slice(*found[inner])])
            if np.ptp(ends) < _RAM_SHARE * np.ptp(strain) and abs(change) < _RAM_ERROR:
                del found[outer]
    # The step next to a jump may hold some of each rate.
    return [np.arange(marks[first + 1], marks[end - 1] + 1) for first, end in found]


def _jumps(logs: np.ndarray, noise: float) -> list[int]:
    """The steps before which the median of ln(rate) changes abruptly."""
    needed = (_SIGNIFICANT * _error(noise, 1) / (2.0 * _LEAST_JUMP)) ** 2
    width = int(np.clip(needed, _LEAST_STEPS, max(len(logs) // 20, _LEAST_STEPS)))
    windows = sliding_window_view(logs, width)
    medians, means = np.median(windows, axis=1), windows.mean(axis=1)
    change = np.abs(medians[width:] - medians[:-width])
    # Medians ignore a wild reading, but means show better where the change is.
    sharpness = np.abs(means[width:] - means[:-width])
    sharpness[change < max(_LEAST_JUMP, _SIGNIFICANT * _error(noise, width))] = 0.0
    jumps = []
    while sharpness.any():
        place = int(sharpness.argmax())
        jumps.append(place + width)
        sharpness[max(place - width + 1, 0) : place + width] = 0.0
    return sorted(jumps)


def _error(noise: float, count: int) -> float:
    """The standard error of the difference between two medians of `count` readings."""
    return 1.25 * noise * math.sqrt(2.0 / count)
