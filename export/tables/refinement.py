"""Choosing a grid on which a solver's interpolation meets a tolerance, with few points to spare."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from flowstress.export.tables.table import Axes, Rates, Table, coordinate, largest_error
from flowstress.plugin import FlowstressError, Law
from flowstress.plugin.advice import option

MOST_VALUES = 2_000_000
_MOST_LINES_A_SIDE = 48
# The rest of the tolerance covers the points between those tested, and a deck's rounding.
_MARGIN = 0.95


def refine(law: Law, seeds: Axes, rules: Sequence[Rates], tolerance: float) -> tuple[Table, float]:
    """A table that meets `tolerance` under every one of `rules`, and its largest error."""
    varying = [direction for direction in range(3) if len(seeds[direction]) > 1]
    axes = list(seeds)
    # The axes' errors add up, but seldom peak at one place. The first pass only finds the lines.
    shares = np.array([1.0, 1.0, 0.85, 0.7, 0.5, 0.25]) * [0.9, 0.55, 0.42][len(varying) - 1]
    for attempt, share in enumerate(shares):
        for direction in varying:
            lines = _Lines(law, axes, direction, rules if direction == 1 else [Rates.LINEAR])
            candidates = _bisect(lines, seeds[direction], share * tolerance / 12.0)
            axes[direction] = _thin(lines, candidates, share * tolerance)
        if math.prod(map(len, axes)) > MOST_VALUES:
            break
        if attempt > 0:
            table = Table.of(law, (axes[0], axes[1], axes[2]))
            error = largest_error(law, [table.reader(rule) for rule in rules], table.axes)
            if error <= _MARGIN * tolerance:
                return table, error
    raise FlowstressError(
        f"no table of up to {MOST_VALUES:,} values is within {100 * tolerance:g}% of the law; "
        f"loosen {option('tolerance')}, or narrow {option('temperature_range')}, "
        f"{option('max_rate')} or {option('max_strain')}"
    )


@dataclass
class _Lines:
    """The law along one direction, through a sample of the other two axes' points."""

    law: Law
    axes: list[np.ndarray]
    direction: int
    rules: Sequence[Rates]

    def __call__(self, along: np.ndarray) -> np.ndarray:
        """One row for each of `along`, and one column a line."""
        axes = [along if k == self.direction else _sample(axis) for k, axis in enumerate(self.axes)]
        stress = self.law.evaluate(*np.ix_(*axes)).stress
        return np.moveaxis(stress, self.direction, 0).reshape(len(along), -1)

    def chord_error(self, along: np.ndarray, stress: np.ndarray) -> float:
        """That of one interval from the first of these points to the last."""
        errors = []
        for rule in self.rules:
            x = coordinate(along, along[[0, -1]], rule)
            fractions = (x - x[0]) / (x[-1] - x[0]) if x[-1] > x[0] else np.ones(len(x))
            chord = stress[0] + fractions[:, None] * (stress[-1] - stress[0])
            errors.append(np.abs(chord / stress - 1.0).max())
        return max(errors)


def _sample(axis: np.ndarray) -> np.ndarray:
    count = min(len(axis), _MOST_LINES_A_SIDE)
    return axis[np.linspace(0, len(axis) - 1, count).round().astype(int)]


def _bisect(lines: _Lines, seeds: np.ndarray, tolerance: float) -> np.ndarray:
    """Points so close that the law is all but straight between them."""
    points, pending = set(seeds), list(itertools.pairwise(seeds))
    while pending:
        low, high = pending.pop()
        # Decades are halved as decades. Six digits keep a deck readable.
        middle = float(f"{math.sqrt(low * high) if low > 0.0 else high / 4.0:.6g}")
        if not low < middle < high:
            middle = float(f"{0.5 * (low + high):.9g}")
        if low * (1.0 + 1e-8) < middle < high * (1.0 - 1e-8) and high > 1e-30:
            points.add(middle)
            three = np.array([low, middle, high])
            if lines.chord_error(three, lines(three)) > 4.0 * tolerance:
                pending += [(low, middle), (middle, high)]
    return np.array(sorted(points))


def _thin(lines: _Lines, candidates: np.ndarray, tolerance: float) -> np.ndarray:
    """From each kept point, the farthest one that a single interval reaches within tolerance."""
    stress, kept = lines(candidates), [0]
    for end in range(2, len(candidates)):
        reach = slice(kept[-1], end + 1)
        if lines.chord_error(candidates[reach], stress[reach]) > tolerance:
            kept.append(end - 1)
    return candidates[[*kept, len(candidates) - 1]]
