"""Each curve against the trend of the others, in ln σ at the strains that they share.

A curve is wrong if it breaks the order of its neighbours grossly, or if every way of foretelling
it misses on the same side. A transformation moves all the rates at one temperature alike, so the
curves at that temperature still foretell each other, and they stay.
"""

import math
from bisect import bisect_left
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from flowstress.plugin import FlowstressError
from flowstress.training.curves.curve import LATEST_SETTLED, Curve, in_series
from flowstress.training.curves.notes import some

# All in ln σ. Specimens, transformations and strain ageing break the order by less than this.
_DISORDER = math.log(1.5)
# A miss counts from this many times the usual miss in its set of curves, but never under the
# least, and always over the disorder. Sound public curves reach six times, and a factor of 1.32.
_USUAL_MISSES, _LEAST_MISS = 8.0, math.log(1.25)
# Of two conditions with the same curve, one is a copy if it is this much the further off trend.
_COPY_MISS = math.log(1.15)
# Neighbours as close as the first are one curve, traced twice. Others may be so close by chance,
# but not as close as the second.
_TRACED_TWICE, _PASTED = 0.02, 1e-3
# Past the last test, a trend may steepen this many times, and by this much in all.
_STEEPENING, _SLACK = 3.0, 0.2
# No metal's stress follows the rate more closely than this, d ln σ / d ln(rate).
_GREATEST_SENSITIVITY = 0.5
# With more wrong curves than this share or this number, the rest are no trend to judge by.
_MOST_WRONG_SHARE, _MOST_WRONG = 0.35, 100
_STRAINS = 32
# Among this many of the worst, the culprit is the one without which the others fit best.
_CANDIDATES = 6

_Cell = tuple[int, int]
"""The numbers of a temperature and of a rate."""


class _Verdict(NamedTuple):
    disorder: float
    """How far the curve lies outside the range that its neighbours allow."""
    miss: float
    """The least of the misses of the ways of foretelling it, if all are on one side."""
    typical: float
    """Their median."""


def find_outliers(curves: list[Curve]) -> dict[int, str]:
    """The cause for leaving out each wrong curve, by its index."""
    grid = _Grid(curves)
    verdicts = {i: grid.judge(i) for i, curve in enumerate(curves) if not curve.test.kept}
    usual = float(np.median([abs(verdict.typical) for verdict in verdicts.values()] or [0.0]))
    least_miss = min(max(_LEAST_MISS, _USUAL_MISSES * usual), _DISORDER)

    def fault(verdict: _Verdict) -> float:
        """Zero for a sound curve."""
        return abs(verdict.disorder) * (abs(verdict.disorder) > _DISORDER) + abs(verdict.miss) * (
            abs(verdict.miss) > least_miss
        )

    def faults_without(index: int, suspects: list[int]) -> dict[int, float]:
        grid.remove(index)
        others = {i: fault(grid.judge(i)) for i in suspects if i != index}
        grid.restore(index)
        return others

    causes = {}
    suspects = [index for index, verdict in verdicts.items() if fault(verdict)]
    faults = {index: fault(verdicts[index]) for index in suspects}
    while any(faults.values()):
        worst = sorted(filter(faults.get, faults), key=lambda index: -faults[index])[:_CANDIDATES]
        near = {j for index in worst for j in grid.in_line_with(index)} & set(faults)
        left = {index: faults_without(index, sorted(near)) for index in worst}
        culprit = min(worst, key=lambda index: sum(left[index].values()))
        for other in worst:
            cleared = other != culprit and not left[other][culprit] and not left[culprit][other]
            if cleared and math.isclose(faults[other], faults[culprit], rel_tol=0.1):
                raise _undecided(curves[culprit], curves[other])
        verdict = grid.judge(culprit)
        causes[culprit] = _cause(verdict.typical if verdict.miss else verdict.disorder)
        grid.remove(culprit)
        if len(causes) > min(max(_MOST_WRONG_SHARE * len(curves), 1), _MOST_WRONG):
            raise _no_trend([curves[index] for index in causes])
        del faults[culprit]
        faults |= left[culprit]
    return causes | grid.copies(set(verdicts) - set(causes))


def _cause(miss: float) -> str:
    return f"its stress is {math.exp(miss):.2g} times what the other curves suggest"


def _no_trend(wrong: list[Curve]) -> FlowstressError:
    return FlowstressError(
        f"{wrong[0].test.source}: too many curves contradict the others to tell which are right, "
        f"among them {some([curve.test.label for curve in wrong])}. Check their conditions and "
        "units, and --exclude the wrong ones; or say --keep all if all are right"
    )


def _undecided(first: Curve, second: Curve) -> FlowstressError:
    return FlowstressError(
        f"{first.test.source}: {first.test.label} and {second.test.label} contradict each other, "
        f'and the other tests do not show which is wrong. Say --exclude "{first.test.label}" or '
        f'--exclude "{second.test.label}", or --keep all if both are right'
    )


def _mean(differences: np.ndarray) -> float | None:
    """Over the strains that all of the curves in it reach."""
    shared = differences[~np.isnan(differences)]
    return float(shared.sum() / len(shared)) if len(shared) else None


class _Grid:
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
        for cell in sorted(self._members):
            for axis in (0, 1):
                self._lines[axis].setdefault(cell[1 - axis], []).append(cell[axis])

    def remove(self, index: int) -> None:
        self._members[self._cell_of[index]].remove(index)
        self._levels.pop(self._cell_of[index], None)

    def restore(self, index: int) -> None:
        self._members[self._cell_of[index]].append(index)
        self._levels.pop(self._cell_of[index], None)

    def in_line_with(self, index: int) -> list[int]:
        """The curves whose verdicts may rest on this one."""
        cell = self._cell_of[index]
        rows, columns = ([cell[axis], *self._nearest(cell, axis, 3)] for axis in (0, 1))
        return [
            i for row in rows for column in columns for i in self._members.get((row, column), [])
        ]

    def judge(self, index: int) -> _Verdict:
        cell, own = self._cell_of[index], self._logs[index]
        along = [self._along(cell, axis, own) for axis in (0, 1)]
        repeats = [_mean(own - self._logs[i]) for i in self._members[cell][:8] if i != index]
        twin = [float(np.median(gaps))] if (gaps := [g for g in repeats if g is not None]) else []
        disorder = max([*twin, *(pair[0] for pair in along if pair)], key=abs, default=0.0)
        misses = [*twin, *(pair[1] for pair in along if pair and pair[1] is not None)]
        misses += self._across(cell, own)
        one_side = len(misses) >= 2 and (min(misses) > 0.0 or max(misses) < 0.0)
        least = min(misses, key=abs) if one_side else 0.0
        return _Verdict(disorder, least, float(np.median(misses)) if misses else 0.0)

    def copies(self, judged: set[int]) -> dict[int, str]:
        """Curves that repeat the one at another condition, where only that one fits the trend."""
        causes = {}
        order = sorted(judged, key=lambda index: self._curves[index].stress.mean())
        pairs = dict.fromkeys(pairwise(order), _PASTED)
        for index in order:
            cell = self._cell_of[index]
            for axis in (0, 1):
                for number in self._nearest(cell, axis, 2):
                    pairs[index, self._members[_moved(cell, axis, number)][0]] = _TRACED_TWICE
        for pair, tolerance in pairs.items():
            if self._cell_of[pair[0]] == self._cell_of[pair[1]] or set(pair) & set(causes):
                continue
            gap = _mean((self._logs[pair[0]] - self._logs[pair[1]]) ** 2)
            if gap is None or gap > tolerance**2:
                continue
            misses = {}
            for index, other in (pair, pair[::-1]):
                self.remove(other)
                misses[index] = abs(self.judge(index).miss)
                self.restore(other)
            original, copy = sorted(pair, key=misses.__getitem__)
            if copy in judged and misses[copy] > misses[original] + _COPY_MISS:
                causes[copy] = f"it repeats the curve of {self._curves[original].test.label}"
                self.remove(copy)
        return causes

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

    def _along(self, cell: _Cell, axis: int, own: np.ndarray) -> tuple[float, float | None] | None:
        """How far a curve is outside its series' order, and how far off the line through it."""
        numbers = self._nearest(cell, axis, 2)
        gaps = [_mean(own - self._level(_moved(cell, axis, number))) for number in numbers]
        if not gaps or gaps[0] is None:
            return None
        gap = gaps[0]
        steps = self._places[axis][cell[axis]] - self._places[axis][numbers]
        # +1 if the curve should be the stronger: faster, or colder.
        sign = float(np.sign(steps[0])) * (1.0 if axis else -1.0)
        most = _GREATEST_SENSITIVITY * abs(steps[0]) if axis else np.inf
        miss = None
        if len(gaps) == 2 and gaps[1] is not None:
            miss = float((gap * steps[1] - gaps[1] * steps[0]) / (steps[1] - steps[0]))
            if steps[0] * steps[1] < 0.0:
                return float(np.clip(0.0, min(gap, gaps[1]), max(gap, gaps[1]))), miss
            # Towards melting the stress may fall as fast as it likes.
            if sign > 0.0 and not axis:
                most = _STEEPENING * abs(gap - miss) + _SLACK
        return sign * (sign * gap - float(np.clip(sign * gap, 0.0, most))), miss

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
        known = [miss for miss in misses if miss is not None]
        return [float(np.median(known))] if known else []


def _moved(cell: _Cell, axis: int, number: int) -> _Cell:
    return (cell[0], number) if axis else (number, cell[1])
