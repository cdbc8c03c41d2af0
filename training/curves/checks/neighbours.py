"""What the other curves foretell of one, in ln σ at the strains that they share."""

import math
import statistics
from bisect import bisect_left
from typing import NamedTuple

import numpy as np

from flowstress.training.curves.curve import LATEST_SETTLED, Curve, in_series

# Past the last test, a trend may steepen this many times, and by this much in all.
_STEEPENING, _SLACK = 3.0, 0.2
# Over a step in ln T under the first, even a transformation takes no more off than the second.
_SMALL_STEP, _TRANSFORMATION = 0.1, 0.5
# Only a superplastic metal, as its other rates show, passes this d ln σ / d ln(rate).
_GREATEST_SENSITIVITY = 0.5
# A miss that only two ways of foretelling show counts for this share: both may share a cause.
_TWO_WAYS = 0.6
# The plane takes this many conditions, nearest by steps in ln T and ln(rate) that change the stress
# about alike. Even where it fits them exactly, it may miss another by this.
_PLANE_CELLS, _PLANE_SCALES, _PLANE_SCATTER = 8, (0.1, 2.3), 0.15
_STRAINS = 32
# A trend with temperature is straight over a change of ln σ up to the first. Beyond it, it may
# bend by the second for each unit of change, as it does from cold to hot.
_FINE_STEP, _BEND = 0.4, 0.4
# More repeats than this add nothing to their median.
_MOST_REPEATS = 8

_Cell = tuple[int, int]
"""The numbers of a temperature and of a rate."""


class Verdict(NamedTuple):
    disorder: float
    """How far the curve lies outside the range that its neighbours allow."""
    miss: float
    """The least of the misses of the ways of foretelling it, if all are on one side."""
    typical: float
    """Their median."""
    apart: float
    """How far it lies from its repeats."""

    @property
    def size(self) -> float:
        return abs(self.disorder) + abs(self.miss) + abs(self.apart)


def _mean(differences: np.ndarray) -> float | None:
    """Over the strains that all of the curves in it reach."""
    shared = differences[~np.isnan(differences)]
    return float(shared.sum() / len(shared)) if len(shared) else None


class Neighbours:
    """Curves by temperature and rate, each known by its index."""

    def __init__(self, curves: list[Curve]) -> None:
        self._curves = curves
        end = float(np.median([curve.strain[-1] for curve in curves]))
        strain = np.linspace(min(LATEST_SETTLED, 0.5 * end), end, _STRAINS)
        self._logs = np.array(
            [np.interp(strain, c.strain, np.log(c.stress), np.nan, np.nan) for c in curves]
        )
        numbers, self._places = [], []
        for condition in ("temperature", "rate"):
            series = in_series(curves, condition)
            numbers.append({id(c): n for n, group in enumerate(series.values()) for c in group})
            self._places.append(np.log(list(series)))
        self._cell_of = [(numbers[0][id(curve)], numbers[1][id(curve)]) for curve in curves]
        self._members: dict[_Cell, list[int]] = {}
        self._levels: dict[_Cell, np.ndarray] = {}
        # The temperatures tested at each rate, and the rates tested at each temperature.
        self._lines: tuple[dict[int, list[int]], ...] = ({}, {})
        for index, cell in enumerate(self._cell_of):
            self._members.setdefault(cell, []).append(index)
        self._cells = sorted(self._members)
        self._cell_places = np.array(
            [(self._places[0][row], self._places[1][column]) for row, column in self._cells]
        )
        for cell in self._cells:
            for axis in (0, 1):
                self._lines[axis].setdefault(cell[1 - axis], []).append(cell[axis])

    def remove(self, index: int) -> None:
        self._members[self._cell_of[index]].remove(index)
        self._levels.pop(self._cell_of[index], None)

    def without(self, index: int, others: set[int]) -> dict[int, Verdict]:
        """The verdicts on the others if this curve were left out."""
        self.remove(index)
        verdicts = {other: self.judge(other) for other in others - {index}}
        self._members[self._cell_of[index]].append(index)
        self._levels.pop(self._cell_of[index], None)
        return verdicts

    def in_line_with(self, index: int) -> list[int]:
        """The curves whose verdicts may rest on this one."""
        cell = self._cell_of[index]
        rows, columns = ([cell[axis], *self._nearest(cell, axis, 3)] for axis in (0, 1))
        return [
            i for row in rows for column in columns for i in self._members.get((row, column), [])
        ]

    def judge(self, index: int) -> Verdict:
        cell, own = self._cell_of[index], self._logs[index]
        repeats = [i for i in self._members[cell][:_MOST_REPEATS] if i != index]
        twins = _median([_mean(own - self._logs[i]) for i in repeats])
        disorders, misses = [], [(miss, 0.0) for miss in twins + self._across(cell, own)]
        for axis in (0, 1):
            disorder, miss = self._along(cell, axis, own)
            disorders.append(disorder)
            misses += [miss] if miss else []
        if len(misses) < 2:
            disorders.append(self._off_plane(cell, own))
        sure = [_beyond(miss, -doubt, doubt) for miss, doubt in misses]
        one_side = len(sure) >= 2 and (min(sure) > 0.0 or max(sure) < 0.0)
        least = min(sure, key=abs) * (_TWO_WAYS if len(sure) == 2 else 1.0) if one_side else 0.0
        typical = statistics.median([miss for miss, _ in misses] or [0.0])
        return Verdict(max(disorders, key=abs), least, typical, sum(twins))

    def next_to(self, index: int) -> list[int]:
        """One curve at each of the nearest temperatures and rates."""
        cell = self._cell_of[index]
        cells = [_moved(cell, axis, n) for axis in (0, 1) for n in self._nearest(cell, axis, 2)]
        return [self._members[other][0] for other in cells]

    def distance(self, first: int, second: int) -> float:
        """The root mean square between two curves; infinite for repeats of one condition."""
        square = _mean((self._logs[first] - self._logs[second]) ** 2)
        repeats = self._cell_of[first] == self._cell_of[second]
        return math.inf if square is None or repeats else math.sqrt(square)

    def _level(self, cell: _Cell) -> np.ndarray:
        """The curve of the middle one of a condition's repeats."""
        if cell not in self._levels:
            members = sorted(self._members[cell], key=lambda i: self._curves[i].stress.mean())
            middle = [members[(len(members) - 1) // 2], members[len(members) // 2]]
            self._levels[cell] = self._logs[middle].mean(axis=0)
        return self._levels[cell]

    def _nearest(self, cell: _Cell, axis: int, count: int) -> list[int]:
        """The nearest other tested numbers on this axis, with one on each side first if it can."""
        line = self._lines[axis][cell[1 - axis]]
        place = bisect_left(line, cell[axis])
        sides = (line[max(place - 2 * count, 0) : place][::-1], line[place + 1 :][: 2 * count])
        below, above = ([n for n in side if self._members[_moved(cell, axis, n)]] for side in sides)
        return [*below[:1], *above[:1], *below[1:2], *above[1:2], *below[2:], *above[2:]][:count]

    def _along(
        self, cell: _Cell, axis: int, own: np.ndarray
    ) -> tuple[float, tuple[float, float] | None]:
        """How far a curve is out of its series' order; and a line's miss, with its doubt."""
        numbers = self._nearest(cell, axis, 2)
        gaps = [_mean(own - self._level(_moved(cell, axis, number))) for number in numbers]
        if not gaps or (gap := gaps[0]) is None:
            return 0.0, None
        steps = (self._places[axis][cell[axis]] - self._places[axis][numbers]).tolist()
        # +1 if the curve should be the stronger: faster, or colder.
        sign = math.copysign(1.0, steps[0] if axis else -steps[0])
        most = _GREATEST_SENSITIVITY * abs(steps[0]) if axis else math.inf
        if len(gaps) < 2 or (other := gaps[1]) is None:
            return sign * _beyond(sign * gap, 0.0, most), None
        miss = (gap * steps[1] - other * steps[0]) / (steps[1] - steps[0])
        change = abs(gap - miss)
        if steps[0] * steps[1] < 0.0:
            between = -_beyond(0.0, min(gap, other), max(gap, other))
            return between, (miss, 0.0 if axis else _bend(max(change, abs(other - miss))))
        if axis:
            most = max(most, change + _SLACK)
        elif sign > 0.0:
            most = _STEEPENING * change + _SLACK
        elif steps[0] < _SMALL_STEP:  # A long step towards melting may take any share of it.
            most = _STEEPENING * change + _SLACK + _TRANSFORMATION
        return sign * _beyond(sign * gap, 0.0, most), (miss, 0.0 if axis else _bend(change))

    def _off_plane(self, cell: _Cell, own: np.ndarray) -> float:
        """On a ragged grid: how far a curve is outside the doubt of a plane through the nearest."""
        places = self._cell_places - [self._places[0][cell[0]], self._places[1][cell[1]]]
        places = places / _PLANE_SCALES
        rows, gaps = [], []
        for index in np.argsort(np.hypot(*places.T))[: _PLANE_CELLS + 1]:
            other = self._cells[index]
            tested = other != cell and self._members[other]
            if tested and (gap := _mean(own - self._level(other))) is not None:
                rows.append([1.0, *places[index]])
                gaps.append(gap)
        if len(rows) <= 3:
            return 0.0
        terms = np.array(rows)
        # The small constant makes the doubt huge along a condition that the others do not vary.
        inverse = np.linalg.inv(terms.T @ terms + 1e-6 * np.eye(3))
        plane = inverse @ terms.T @ gaps
        scatter = _PLANE_SCATTER + 2.0 * np.abs(terms @ plane - gaps).max() + _bend(np.ptp(gaps))
        doubt = scatter * math.sqrt(1.0 + inverse[0, 0])
        melting = plane[0] < 0.0 and terms[:, 1].max() < 0.0
        return 0.0 if melting else _beyond(float(plane[0]), -doubt, doubt)

    def _across(self, cell: _Cell, own: np.ndarray) -> list[float]:
        """The miss of σ(T, r) = σ(T', r) σ(T, r') / σ(T', r'), as the median of the nearest."""
        misses = [
            _mean(
                own
                - self._level((row, cell[1]))
                - self._level((cell[0], column))
                + self._level((row, column))
            )
            for row in self._nearest(cell, 0, 2)
            for column in self._nearest(cell, 1, 2)
            if self._members.get((row, column))
        ]
        return _median(misses)


def _moved(cell: _Cell, axis: int, number: int) -> _Cell:
    return (cell[0], number) if axis else (number, cell[1])


def _median(values: list[float | None]) -> list[float]:
    """That of the known values, or nothing."""
    known = [value for value in values if value is not None]
    return [statistics.median(known)] if known else []


def _beyond(value: float, low: float, high: float) -> float:
    return value - min(max(value, low), high)


def _bend(change: float) -> float:
    return _BEND * max(abs(change) - _FINE_STEP, 0.0)
