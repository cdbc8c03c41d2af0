"""Repeated hits on one specimen: the load falls away while the ram waits, and then returns."""

import numpy as np

from flowstress.training.curves.stages import CONTACT, smooth

# Between hits the stress is under this share of that before and after, even if it only relaxes.
_TROUGH = 0.6
# Where the ram is seen to wait, a short relaxation to this share is enough. A lost
# signal also returns above it at once.
_RELAXED = 0.85
# A ram that waits adds less strain than this; a slow stretch of a jump test adds more.
_STALL = 0.004
# A hit has at least this strain and this many rows under load. Less is the seating of a specimen.
_LEAST_STRAIN, _LEAST_ROWS = 0.02, 8
# A preload stays under this share of the greatest stress.
_LEAST_LOAD = 0.3
# Under this share of the stress, a specimen is free of the ram.
_NO_LOAD = 0.02
# A lost signal returns at once, but reloading puts this many rows on its way.
_RELOADING_ROWS = 2
# Sorting by strain can mix the wait into the flow, in more than this share of the rows.
_DROPOUTS = 0.05
# A pause lasts this many usual steps of time.
_PAUSE_STEPS = 20.0
# A clock that runs back in more than this share of the rows has not restarted: they are shuffled.
_SHUFFLED = 0.1


def split_hits(strain: np.ndarray, stress: np.ndarray, time: np.ndarray | None) -> list[np.ndarray]:
    """The rows of each hit. The strain and the clock may go on, or start again from zero."""
    rows = np.arange(len(strain))
    if len(rows) < 2 * _LEAST_ROWS:
        return [rows]
    order = rows
    if time is not None and np.mean(np.diff(time) < 0.0) > _SHUFFLED:
        order = np.argsort(time, kind="stable")
        strain, stress, time = strain[order], stress[order], time[order]
    steady = smooth(stress)
    around = np.minimum(np.maximum.accumulate(steady), np.maximum.accumulate(steady[::-1])[::-1])
    least = _LEAST_LOAD * steady.max()
    low = (stress < _TROUGH * around) & (around > least)
    starts = [
        start
        for first, end in _runs(low)
        if (start := _reloading(strain, stress, time, first, end, around[first]))
    ]
    if not starts:
        relaxed = (stress < _RELAXED * around) & (around > least)
        # Without a clock, the rows count the time.
        starts = _after_waits(strain, stress, rows if time is None else time, relaxed)
    cuts = [0]
    for start, end in zip(starts, [*starts[1:], len(rows)], strict=False):
        # The later part is the shorter to look at, where a noisy record has many troughs.
        sides = (slice(start, end), slice(cuts[-1], start))
        if all(_is_hit(strain[side], steady[side] > least, low[side]) for side in sides):
            cuts.append(start)
    return np.split(order, cuts[1:]) if len(cuts) > 1 else [rows]


def _runs(marked: np.ndarray) -> np.ndarray:
    """The first row and the end of each run of marked rows that lies inside the record."""
    runs = np.flatnonzero(np.diff(marked, prepend=False, append=False)).reshape(-1, 2)
    return runs[(runs[:, 0] > 0) & (runs[:, 1] < len(marked))]


def _after_waits(
    strain: np.ndarray, stress: np.ndarray, time: np.ndarray, relaxed: np.ndarray
) -> list[int]:
    """The rows at which the ram moves on, after standing for as long as the shortest hit takes."""
    starts: list[int] = []
    if not relaxed.any():
        return starts
    reached = np.maximum.accumulate(smooth(strain))
    for first, end in _runs(relaxed):
        stood = reached[first - 1]
        before, arrives, leaves = np.searchsorted(
            reached, [stood - _STALL - _LEAST_STRAIN, stood - _STALL, stood + _STALL]
        )
        if not before < arrives < leaves < len(time) - _LEAST_ROWS:
            continue
        # The faster side would make a slow stretch of a jump test look like a wait.
        after = min(np.searchsorted(reached, reached[leaves] + _LEAST_STRAIN), len(time) - 1)
        sides = ((max(min(before, arrives - 2), 0), arrives - 1), (leaves, after))
        pace = max((time[b] - time[a]) / max(reached[b] - reached[a], 1e-12) for a, b in sides)
        lost = time[leaves] - time[arrives] - pace * (reached[leaves] - reached[arrives])
        if lost > pace * _LEAST_STRAIN > 0.0:
            starts.append(first + int(stress[first : min(end, leaves + 1)].argmin()))
    return starts


def _reloading(
    strain: np.ndarray,
    stress: np.ndarray,
    time: np.ndarray | None,
    first: int,
    end: int,
    level: float,
) -> int | None:
    """The row from which the load returns, if the trough in these rows lies between two hits."""
    trough = stress[first:end]
    floor = trough.min() + 0.1 * (_TROUGH * level - trough.min())
    start = first + int(np.flatnonzero(trough <= floor)[-1])
    advance = strain[start] - strain[first - 1]
    stalls = advance <= _STALL
    paused = stalls and start - first >= _LEAST_ROWS
    if time is not None and stalls:
        step = np.median(np.diff(time[max(first - _LEAST_ROWS, 0) : first + 1]))
        paused |= time[start] - time[first - 1] > _PAUSE_STEPS * step > 0.0
    springs_back = advance < -0.25 * _STALL or (advance <= 0.0 and start > first)
    rises = np.diff(stress[start : end + 1]) > 0.0
    # A specimen that slips also reloads gradually, but from part of its load.
    reloads = trough.min() < CONTACT * level and len(rises) > _RELOADING_ROWS
    # A very slow stretch of a jump test is a deep trough too, but it flows under some load.
    reloads &= advance < _LEAST_STRAIN or trough.min() < _NO_LOAD * level
    # With few points to a hit, or much noise, reloading shows only in where it leads.
    softened = stalls and trough.min() < _NO_LOAD * level and stress[end] < _RELAXED * level
    between_hits = paused or springs_back or softened or (reloads and rises.mean() > 0.75)
    return start if between_hits else None


def _is_hit(strain: np.ndarray, under_load: np.ndarray, low: np.ndarray) -> bool:
    """Whether the strain advances in order, and under a load that seldom drops out."""
    pressed = strain[under_load]
    if len(pressed) < _LEAST_ROWS:
        return False
    middle = np.abs(strain - 0.5 * (pressed[0] + pressed[-1])) < 0.4 * np.ptp(pressed)
    if low[middle & (np.cumsum(under_load) < len(pressed))].sum() > _DROPOUTS * middle.sum() + 1:
        return False
    steps = np.diff(pressed[:: max(len(pressed) // (4 * _LEAST_ROWS), 1)])
    return bool(steps.sum() > max(_LEAST_STRAIN, 0.5 * np.abs(steps).sum()))


def pause_between(
    strain: np.ndarray, stress: np.ndarray, time: np.ndarray, before: np.ndarray, after: np.ndarray
) -> float | None:
    """From the end of one hit's advance to the start of the next, unless the clock restarted."""
    pressed = before[stress[before] > _TROUGH * stress[before].max()]
    pause = float(time[after[0]] - time[pressed[strain[pressed].argmax()]])
    return pause if pause > 0.0 else None
