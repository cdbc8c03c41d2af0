"""The stages of a recorded test: waiting, deformation and release."""

import numpy as np

# Loading is over within this strain even on a soft machine.
EARLY_STRAIN = 0.1
# Under this share of its greatest stress, a specimen carries no more than a preload.
CONTACT = 0.2
# From this share on, the specimen surely carries the test's own load, whatever its preload.
_LOADED = 0.5
# The rate is measured between these shares of the travel, clear of the ram's start and braking.
_STEADY_TRAVEL = np.array([0.25, 0.75])
# From this many points on, a median of five does not flatten a real feature.
_DENSE = 50
# Noise never takes the strain back by this share of its span in one step.
_STEP_BACK = 0.05
# A wait puts this many times the usual number of points into one of this many early bins, each
# about as wide as an elastic strain.
_CROWDING, _EARLY_BINS = 3.0, 50
# Fewer points, or fewer falls back to them, could be a yield plateau or its serrations.
_LEAST_CROWD, _LEAST_FALLS = 20, 3
# A servo holds a preload within this ratio, and a load cell's noise within this many median
# deviations (3.4 standard ones).
_PRELOAD_RATIO, _PRELOAD_DEVIATIONS = 1.15, 5.0
# As shares of the test's rate: thermal drift stays under the first, and at the second the ram is
# braking, so the stress no longer belongs to that rate.
_STARTED, _BRAKING = 0.02, 0.5
# A step of this strain would load any metal, so one that adds no load is a gauge being zeroed.
_ZEROING = 0.02
# A clock that advances by less (s) has stood still.
_SHORTEST_TIME = 1e-12


def running_median(values: np.ndarray, half_window: int) -> np.ndarray:
    """It leaves a rising curve as it is."""
    window = np.arange(-half_window, half_window + 1)
    neighbours = (np.arange(len(values))[:, None] + window).clip(0, len(values) - 1)
    return np.sort(values[neighbours], axis=1)[:, half_window]


def smooth(values: np.ndarray) -> np.ndarray:
    """A running median of five or three, by comparisons: sorting is ten times as slow."""
    padded = np.concatenate([values[:1], values[:1], values, values[-1:], values[-1:]])
    low, high = padded[1:-3], padded[3:-1]
    if len(values) > _DENSE:
        left, right = (padded[:-4], low), (high, padded[4:])
        low = np.maximum(np.minimum(*left), np.minimum(*right))
        high = np.minimum(np.maximum(*left), np.maximum(*right))
    return np.maximum(np.minimum(low, high), np.minimum(np.maximum(low, high), values))


def loaded(stress: np.ndarray) -> np.ndarray:
    """The points that carry half of the test's greatest load."""
    size = np.abs(smooth(stress))
    return size >= _LOADED * size.max()


def positive(strain: np.ndarray, stress: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Compression may be recorded with either sign."""
    under_load = loaded(stress)
    first, second = (-v if v[under_load].mean() < 0.0 else v for v in (strain, stress))
    return first, second


def in_order(strain: np.ndarray, time: np.ndarray | None) -> np.ndarray:
    """Indices in order of time: as recorded, unless the rows were reversed or shuffled."""
    if time is not None:
        return np.argsort(time, kind="stable")
    steps, span = np.diff(strain), np.ptp(strain)
    shuffled = -steps[steps < -_STEP_BACK * span].sum() > span
    half = len(strain) // 2
    backwards = half > 0 and strain[:half].mean() > strain[half:].mean() and strain[0] > strain[-1]
    return np.argsort(strain, kind="stable") if shuffled or backwards else np.arange(len(strain))


def waiting(strain: np.ndarray, stress: np.ndarray) -> np.ndarray:
    """The points taken under the preload, where sorting by strain has mixed them into the flow.

    They show as a crowd at one low stress, to which the record keeps falling back.
    """
    early = strain <= strain[0] + EARLY_STRAIN
    none = np.zeros(len(strain), dtype=bool)
    if early.all() or np.any(np.diff(strain) < 0.0):
        return none
    width = EARLY_STRAIN / _EARLY_BINS
    bins = ((strain[early] - strain[0]) / width).astype(int)
    usual = np.sum(~early) * width / max(strain[-1] - strain[0] - EARLY_STRAIN, 1e-9)
    crowd = stress[early][np.bincount(bins)[bins] > _CROWDING * (usual + 1.0)]
    if len(crowd) < _LEAST_CROWD:
        return none
    preload = np.median(crowd)
    scatter = np.median(np.abs(crowd - preload))
    ceiling = max(_PRELOAD_RATIO * preload, preload + _PRELOAD_DEVIATIONS * scatter)
    before, after = stress[early][:-1], stress[early][1:]
    falls = np.sum((before > ceiling) & (after <= ceiling) & (_PRELOAD_RATIO * after < before))
    flows_above = np.median(stress[~early][:_LEAST_CROWD]) > ceiling
    return early & (stress <= ceiling) if falls >= _LEAST_FALLS and flows_above else none


def deformation(strain: np.ndarray, stress: np.ndarray, time: np.ndarray | None) -> tuple[int, int]:
    """The slice of an ordered record in which the ram advances: no heating, holding or release."""
    steady = smooth(stress)
    under_load = np.flatnonzero(steady >= CONTACT * steady.max())
    if len(under_load) < 2:
        return 0, len(strain)
    # Half of the work has been done at a point that is surely part of the deformation.
    travel = smooth(strain)
    work = np.cumsum(np.diff(travel, prepend=travel[0]) * steady.clip(min=0.0) ** 2)
    middle = int(np.argmax(work >= 0.5 * (work.min() + work[under_load[-1]])))
    middle = min(max(middle, 1), under_load[-1])
    start = _after_zeroing(strain[: middle + 1], steady[: middle + 1])
    start += int(strain[start : middle + 1].argmin())
    end = middle + int(strain[middle : under_load[-1] + 1].argmax()) + 1
    pressed = slice(start + contact(steady[start:end]), end)
    if time is not None and (rate := mean_rate(strain[pressed], time[pressed])):
        end = middle + int((strain - _BRAKING * rate * time)[middle:end].argmax()) + 1
        start += int((strain - _STARTED * rate * time)[start : middle + 1].argmin())
    return start, end


def evened(stress: np.ndarray) -> np.ndarray:
    """For `deformation` of a jump test, whose slowest stretch may carry as little as a preload."""
    return np.sqrt(stress.clip(min=0.0))


def deforming_rows(strain: np.ndarray, stress: np.ndarray, time: np.ndarray | None) -> np.ndarray:
    """The rows of a record in any order, from contact to the end of the deformation."""
    rows = in_order(strain, time)
    rows = rows[slice(*deformation(strain[rows], stress[rows], at(time, rows)))]
    return rows[contact(smooth(stress[rows])) :]


def at(values: np.ndarray | None, rows: np.ndarray | slice) -> np.ndarray | None:
    """These rows of a signal that may not have been recorded."""
    return None if values is None else values[rows]


def contact(stress: np.ndarray) -> int:
    """The last point before the load rises past a preload."""
    return max(int(np.argmax(stress >= CONTACT * stress.max())) - 1, 0)


def _after_zeroing(strain: np.ndarray, stress: np.ndarray) -> int:
    """The first point after the gauge was last set, before the load rose."""
    rise = int(np.argmax(stress > _LOADED * stress.max()))
    leaps = np.abs(np.diff(strain[:rise])) > _ZEROING
    found = np.flatnonzero(leaps & (stress[1:rise] <= _PRELOAD_RATIO * stress[:rise][:-1]))
    return int(found[-1]) + 1 if len(found) and abs(strain[found[-1] + 1]) < _ZEROING else 0


def mean_rate(strain: np.ndarray, time: np.ndarray) -> float | None:
    """From a quarter to three quarters of the way through a deformation."""
    reached = np.maximum.accumulate(strain)
    marks = reached[0] + _STEADY_TRAVEL * (reached[-1] - reached[0])
    first, last = np.searchsorted(reached, marks).clip(max=len(strain) - 1)
    rise, duration = strain[last] - strain[first], time[last] - time[first]
    return float(rise / duration) if rise > 0.0 and duration > _SHORTEST_TIME else None
