"""Which rows of a long table belong to one specimen."""

from collections.abc import Iterator

import numpy as np

# A test has at least this many points, and a stretch of a jump test one fewer.
_LEAST_ROWS = 4
# From point to point a measured temperature moves by less (K), and a rate by less than this share.
_TEMPERATURE_NOISE, _RATE_NOISE = 15.0, 0.4
_LOAD_NOISE = 0.05


def is_measured(
    name: str, values: np.ndarray, travel: np.ndarray, load: np.ndarray, time: np.ndarray | None
) -> bool:
    """A stated condition changes between tests or stretches, and a measured one at every point."""
    change, step, rise = np.diff(values), np.abs(np.diff(travel)), np.diff(load)
    changes = np.abs(change) > 0.0
    within = changes & (step < 0.25 * np.nanmax(travel))
    within &= (step > 0.0) if time is None else (np.diff(time) != 0.0)
    if within.sum() <= max(5, 0.6 * changes.sum()):
        return False
    if name == "temperature":
        slight = np.abs(change) < _TEMPERATURE_NOISE
        return bool(np.sum(within & slight) > 0.6 * changes.sum())
    # A jump test's steps are within it too, but they are far apart.
    if changes.mean() < 0.2:
        return bool(np.mean((np.abs(change) < _RATE_NOISE * np.abs(values[1:]))[within]) > 0.6)
    # Where the rows of several tests were sorted together, the load zigzags with the rate.
    follows = abs(np.mean(np.sign(change[within]) * np.sign(np.nan_to_num(rise[within])))) > 0.8
    smooth = np.nanmedian(np.abs(rise[within])) < _LOAD_NOISE * np.nanmedian(load)
    return bool(len(np.unique(values)) > len(values) / 3 or (smooth and not follows))


def in_steps(name: str, values: np.ndarray) -> np.ndarray:
    """A measured condition in a unit by which one test differs from another: 25 K, or twofold."""
    return values / 25.0 if name == "temperature" else np.log2(np.abs(values) + 1e-300)


def specimens(
    rows: np.ndarray,
    names: list[np.ndarray],
    conditions: list[np.ndarray],
    measured: list[np.ndarray],
    travel: np.ndarray,
    time: np.ndarray | None,
    load: np.ndarray | None,
) -> Iterator[np.ndarray]:
    """The rows of each specimen.

    `names` are codes of test names and materials. `conditions` are stated, and `measured` are
    the others, as `in_steps` gives them. A specimen whose stated condition steps while its strain
    goes on stays whole. So does a named one, whose `load` is given, when it is loaded again.
    """
    keys = [*names, *_as_at_start(rows, names, conditions, travel)]
    groups = [rows]
    if keys:
        rows = rows[np.lexsort([key[rows] for key in keys])]
        changes = np.any([np.diff(key[rows]) != 0 for key in keys], axis=0)
        groups = np.split(rows, np.flatnonzero(changes) + 1)
    for group in sorted(groups, key=lambda group: group[0]):
        restarts = _restarts(travel[group])
        if time is not None:
            clock = _clock_restarts(time[group], travel[group])
            # Where the clock runs on at one condition, a strain from zero is a further hit.
            moved = [i for i in restarts if _moves(measured, group, i) and i not in clock]
            running = np.mean(np.diff(time[group]) >= 0.0) > 0.7 if len(group) > 1 else True
            restarts = sorted({*clock, *moved}) if running else _restarts(time[group]) or restarts
        elif load is not None:
            unloaded = 0.5 * np.median(load[group])
            restarts = [i for i in restarts if load[group[i]] > unloaded]
        yield from np.split(group, restarts)


def _as_at_start(
    rows: np.ndarray, names: list[np.ndarray], conditions: list[np.ndarray], travel: np.ndarray
) -> list[np.ndarray]:
    """The conditions, with each stretch that carries a deformation on given those of its first."""
    if not conditions:
        return []
    steps = [np.diff(key[rows]) != 0 for key in (*conditions, *names)]
    starts = np.r_[0, np.flatnonzero(np.any(steps, axis=0)) + 1]
    if np.median(np.diff(starts, append=len(rows))) < _LEAST_ROWS - 1:  # Tests sorted together.
        return conditions
    path = travel[rows]
    low, high = np.minimum.reduceat(path, starts), np.maximum.reduceat(path, starts)
    # The next stretch starts about where this one ends, and covers new strain.
    overlap = np.minimum(high[1:], high[:-1]) - np.maximum(low[1:], low[:-1])
    shorter = np.minimum((high - low)[1:], (high - low)[:-1])
    gap = np.abs(path[starts[1:]] - path[starts[1:] - 1])
    carries_on = (overlap < 0.3 * shorter) & (gap < 0.5 * np.maximum(high[1:], high[:-1]))
    for step in steps[len(conditions) :]:
        carries_on &= ~step[starts[1:] - 1]
    if not carries_on.any():
        return conditions
    chains = np.cumsum(np.r_[False, ~carries_on])
    # A key of its own keeps a jump test from a plain test at its first condition.
    lengths = np.diff(starts, append=len(rows))
    chained = np.where(np.bincount(chains)[chains] > 1, chains + 1, 0)
    key = np.zeros(len(travel))
    key[rows] = np.repeat(chained, lengths)
    return [key, *(np.where(key > 0, 0.0, values) for values in conditions)]


def _moves(measured: list[np.ndarray], group: np.ndarray, i: int) -> bool:
    """Whether a measured condition is another after this row than before it."""
    before, after = group[max(i - 20, 0) : i], group[i : i + 20]
    return any(
        abs(np.median(values[before]) - np.median(values[after])) > 1.0 for values in measured
    )


def _clock_restarts(time: np.ndarray, travel: np.ndarray) -> list[int]:
    """Time runs back only between tests, however short one is beside the others."""
    back = np.flatnonzero(np.diff(time) < 0.0) + 1
    restarts, start = [], 0
    for i in back.tolist():
        is_reset = time[i - 1] - time[i] > 0.5 * (time[i - 1] - time[start])
        # One wrong reading is no new test, whose strain would start again.
        anew = (
            travel[i] < 0.5 * travel[start:i].max() or time[min(i + 2, len(time) - 1)] < time[i - 1]
        )
        if is_reset and anew and min(i - start, len(time) - i) >= _LEAST_ROWS:
            restarts.append(start := i)
    return restarts


def _restarts(progress: np.ndarray) -> list[int]:
    """Repeats without a name show as the strain starting again."""
    count, greatest = len(progress), progress.max()
    if count < 2 * _LEAST_ROWS or np.mean(np.abs(np.diff(progress)) > 0.3 * greatest) > 0.3:
        return []  # Shuffled rows.
    if np.mean(np.diff(progress) < 0.0) > 0.7:  # Reversed rows.
        return [count - i for i in reversed(_restarts(progress[::-1]))]
    before, after, later = progress[:-2], progress[1:-1], progress[2:]
    falls = (after < 0.5 * before) & (later < 0.75 * before) & (before - after > 0.1 * greatest)
    highest_after = np.maximum.accumulate(progress[::-1])[::-1]
    restarts, start = [], 0
    for i in (np.flatnonzero(falls) + 1).tolist():
        rose = progress[i - 1] - progress[start] > 0.1 * greatest
        if rose and i - start >= _LEAST_ROWS and highest_after[i] - progress[i] > 0.1 * greatest:
            restarts.append(start := i)
    return restarts
