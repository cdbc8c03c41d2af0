"""A chain of points that remembers where in its file each came from, and the checks on it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from flowstress.fem_examples.common.drawn_error import DrawnError
from flowstress.plugin.errors import FlowstressError

FACET_TURN = math.radians(2.0)
POINT_LIMIT = 20_000
LARGEST_SIZE = 10_000.0
"""In mm. No press takes a larger die, so a drawing beyond it has the wrong unit."""
SAME_POINT = 1e-7
"""Of the drawing's size: a facet of the smallest fillet that can be cut is longer."""

# In radians: more than arithmetic leaves, and too little to add up along a curve.
_STRAIGHT = 1e-8
# In radians: a turn this near to a half turn goes back along the same line, to a table's digits.
_HAIRPIN = 1e-4
# Segments searched at a time, so that a scribble is refused before all its crossings are found.
_BATCH = 100


def size_of(points: np.ndarray) -> float:
    return float(np.ptp(points, axis=0).max())


def facet_count(angle: float) -> int:
    """For an arc. A right angle has 45 however it was rounded."""
    return max(math.ceil(abs(angle) / FACET_TURN - 1e-9), 1)


def require_few(count: int, path: Path | str) -> None:
    if count > POINT_LIMIT:
        raise FlowstressError(
            f"{path}: more than the limit of {POINT_LIMIT:,} points, counting one for every "
            f"{math.degrees(FACET_TURN):g} degrees of a curve; keep only the section, "
            "with fewer points"
        )


def spelled(point: np.ndarray) -> str:
    x, z = np.round(point, 6) + 0.0
    return f"x = {x:.6g} mm, z = {z:.6g} mm"


@dataclass(frozen=True)
class Polyline:
    path: Path | str
    """Its file, or the place of its list in a case."""
    points: np.ndarray
    """(x, z) in mm. If it is closed, the first is not repeated."""
    sources: np.ndarray
    """For each point, the row or entity of the segment that starts there."""
    name_source: Callable[[int], str]
    """As in "line 7"."""
    closed: bool = False

    @classmethod
    def through(
        cls, path: Path | str, points: np.ndarray, name_source: Callable[[int], str], close: bool
    ) -> "Polyline":
        """Closed if asked, or if it ends where it began. Each point is its own source."""
        meets = len(points) > 3 and math.dist(points[0], points[-1]) <= SAME_POINT * size_of(points)
        return cls(path, points, np.arange(len(points)), name_source, close or meets)

    @property
    def size(self) -> float:
        return size_of(self.points)

    @property
    def drawn(self) -> np.ndarray:
        """The points, with the first again if it is closed."""
        return np.vstack([self.points, self.points[:1]]) if self.closed else self.points

    @property
    def steps(self) -> np.ndarray:
        return np.diff(self.drawn, axis=0)

    @property
    def area(self) -> float:
        """Positive if it runs anticlockwise."""
        x, z = (self.points - self.points[0]).T
        return 0.5 * float(x @ np.roll(z, -1) - z @ np.roll(x, -1))

    @property
    def turns(self) -> np.ndarray:
        """The angle at each point, positive to the left, and 0 at an open end."""
        steps = self.steps @ np.array([1.0, 1.0j])
        if self.closed:
            return np.angle(steps * np.roll(steps, 1).conj())
        return np.pad(np.angle(steps[1:] * steps[:-1].conj()), 1)

    def taking(self, selection: Any) -> "Polyline":
        return replace(self, points=self.points[selection], sources=self.sources[selection])

    def without_repeats(self) -> "Polyline":
        """The last of each run of equal points stays."""
        moves = np.hypot(*self.steps.T) > SAME_POINT * self.size
        line = self.taking(moves if self.closed else np.append(moves, True))
        if len(line.points) < (3 if self.closed else 2):
            needs = "closed section needs three" if self.closed else "profile needs two"
            raise FlowstressError(f"{self.path}: a {needs} different points or more")
        return line

    def corners(self) -> "Polyline":
        """Without repeated points, or those within a straight run. It may not double back."""
        line = self.without_repeats()
        turns = np.abs(line.turns)
        if len(back := np.flatnonzero(turns > math.pi - _HAIRPIN)):
            raise line.error(
                back[:1],
                f"the line doubles back on itself at {spelled(line.points[back[0]])}; "
                "give its points in order along it, each stretch once",
                line.points[back],
            )
        kept = turns > _STRAIGHT
        kept[[0, -1]] |= not self.closed
        return line.taking(kept)

    def require_simple(self) -> None:
        """It neither crosses nor touches itself."""
        import shapely

        drawn = self.drawn
        segments = shapely.linestrings(np.stack([drawn[:-1], drawn[1:]], axis=1))
        tree, touching = shapely.STRtree(segments), 0.5 * SAME_POINT * self.size
        for start in range(0, len(segments), _BATCH):
            first, second = tree.query(segments[start : start + _BATCH], "dwithin", touching)
            apart = second - (first := first + start)
            meet = (apart > 1) & (apart < len(segments) - self.closed)
            if meet.any():
                pairs = np.unique(np.column_stack([first, second])[meet], axis=0)
                links = shapely.shortest_line(*segments[pairs.T])
                marks = shapely.get_coordinates(links)[::2]
                verb = "crosses" if shapely.crosses(*segments[pairs[0]]) else "touches"
                raise self.error(
                    pairs[0],
                    f"the line {verb} itself at {spelled(marks[0])}, in the stretches that start "
                    "there; correct these points or their order",
                    marks,
                )

    def error(self, at: Sequence[int] | np.ndarray, cause: str, marks: Any = None) -> DrawnError:
        """`at` are the points whose places in the file are named, and ringed if no others are."""
        names = " and ".join(dict.fromkeys(self.name_source(int(self.sources[i])) for i in at))
        marks = self.points[list(at)] if marks is None else marks
        place = f"{self.path}, {names}" if names else self.path
        label = self.path.name if isinstance(self.path, Path) else self.path.rpartition(" ")[2]
        return DrawnError(f"{place}: {cause}", {label: self.drawn}, marks)
