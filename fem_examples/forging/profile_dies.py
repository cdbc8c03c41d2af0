"""A pair of dies whose faces are profiles, revolved or drawn out along the billet's length."""

import functools
from typing import NamedTuple

import numpy as np
import shapely

from flowstress.fem_examples.forging.dies import Nearest

UPPER, LOWER = 1.0, -1.0
"""The way that each die's body lies from its face, along z."""
FLAT_REACH = 50.0
"""A flat die reaches this many times the billet's size from the axis."""
# Radians. A sharper turn between facets is a corner, and a rounded one gets facets of the second.
_CORNER, _FACET = np.radians(6.0), np.radians(3.0)


class Die(NamedTuple):
    face: np.ndarray
    """In rising x from end to end, with its mirror image if it has one."""
    side: float
    border: np.ndarray
    """Round its body, anticlockwise and closed."""

    @classmethod
    def of(cls, face: np.ndarray, side: float, size: float) -> "Die":
        """The body reaches `size` behind the face. A wall at either end gets that thickness."""
        back, ends = side * (np.max(side * face[:, 1]) + size), []
        for end, inner, outward in ((face[-1], face[-2], size), (face[0], face[1], -size)):
            wall = side * (inner[1] - end[1]) > abs(inner[0] - end[0])
            ends.append([(end[0] + wall * outward, z) for z in (end[1], back)][not wall :])
        border = np.vstack([face, ends[0], ends[1][::-1], face[:1]])
        return cls(face, side, border[:: int(side)])

    @property
    def solid(self) -> shapely.Polygon:
        return shapely.Polygon(self.border)

    def moved(self, rise: float) -> "Die":
        shift = np.array([0.0, rise])
        return Die(self.face + shift, self.side, self.border + shift)


class ProfileDies:
    """The dies as they first touch a billet of this `height`. The lower one stays there."""

    def __init__(self, upper: Die, lower: Die, height: float, drawn: tuple[Die, Die]) -> None:
        self.upper, self.lower, self.height = upper, lower, height
        self.drawn = drawn
        """As the user gave them, with their sharp edges."""
        self._surfaces = _Surface(upper), _Surface(lower)

    def at(self, height: float) -> tuple[Die, Die]:
        return self.upper.moved(height - self.height), self.lower

    def nearest(self, positions: np.ndarray, height: float) -> Nearest:
        upper, lower = self.each(positions, height)
        nearer = upper.gap < lower.gap
        normal = np.where(nearer[:, None], upper.normal, lower.normal)
        return Nearest(np.minimum(upper.gap, lower.gap), normal, 1.0 * nearer)

    def each(self, positions: np.ndarray, height: float) -> tuple[Nearest, Nearest]:
        upper, lower = self._surfaces
        return upper.nearest(positions - [0.0, height - self.height]), lower.nearest(positions)

    def bends(self, height: float) -> tuple[np.ndarray, np.ndarray]:
        """Points where the faces are curved, and the radius there, negative in a hollow."""
        (upper, first), (lower, second) = (surface.bends for surface in self._surfaces)
        shift = np.array([0.0, height - self.height])
        return np.vstack([upper + shift, lower]), np.append(first, second)


class _Surface:
    def __init__(self, die: Die) -> None:
        self._die, self._solid = die, die.solid
        width, depth = np.ptp(die.border, axis=0)
        self._is_plane = (
            len(die.face) == 2 and not np.ptp(die.face[:, 1]) and width > FLAT_REACH * depth
        )
        self._starts, self._spans = die.border[:-1], np.diff(die.border, axis=0)
        self._lengths = np.linalg.norm(self._spans, axis=1)
        self._normals = self._spans[:, ::-1] * [1.0, -1.0] / self._lengths[:, None]
        self._tree = shapely.STRtree(
            shapely.linestrings(np.stack([die.border[:-1], die.border[1:]], axis=1))
        )
        shapely.prepare(self._solid)

    def nearest(self, points: np.ndarray) -> Nearest:
        if self._is_plane:
            side = self._die.side
            normal = np.zeros_like(points) - [0.0, side]
            return Nearest(side * (self._die.face[0, 1] - points[:, 1]), normal, 1.0 * (side > 0))
        facet = self._tree.query_nearest(shapely.points(points), all_matches=False)[1]
        offset, span = points - self._starts[facet], self._spans[facet]
        along = (np.sum(offset * span, axis=1) / self._lengths[facet] ** 2).clip(0.0, 1.0)
        away = offset - along[:, None] * span
        distance = np.linalg.norm(away, axis=1)
        gap = np.where(shapely.contains_xy(self._solid, *points.T), -distance, distance)
        normal = self._normals[facet]
        off_corner = (np.abs(along - 0.5) == 0.5) & (distance > 1e-7 * self._lengths[facet])
        normal[off_corner] = away[off_corner] / gap[off_corner, None]
        return Nearest(gap, normal, 1.0 * (self._die.side == UPPER))

    @functools.cached_property
    def bends(self) -> tuple[np.ndarray, np.ndarray]:
        """A corner has the radius 0, with the sign of its turn."""
        line = np.vstack([self._die.border[-2:-1], self._die.border])
        turns, before, after = _corners(line)
        radii = np.where(np.abs(turns) > _CORNER, 1e-12, np.minimum(before, after))
        bent = np.abs(turns) > 1e-3
        return line[1:-1][bent], radii[bent] / turns[bent]


def rounded(face: np.ndarray, side: float, depth: float, longest: float) -> np.ndarray:
    """The face with each sharp edge rounded, so that it loses at most `depth` of its height.

    Nodes cannot slide round an edge that is sharper than their spacing, and no real die has one.
    A point on the mirror plane stays: the metal parts there.
    """
    turns, before, after = _corners(face)
    pieces = [face[:1]]
    for corner, previous, turn, room in zip(
        face[1:-1], face[:-2], turns, 0.45 * np.minimum(before, after), strict=True
    ):
        if side * turn <= _CORNER or corner[0] == 0.0:
            pieces.append(corner[None])
            continue
        half = 0.5 * abs(turn)
        tangent = min(depth / np.tan(0.5 * half), room, longest)
        heading = np.exp(1j * np.angle((corner - previous) @ [1.0, 1.0j]))
        angles = np.linspace(0.0, turn, int(abs(turn) / _FACET) + 2)
        arc = heading * (1j * side * tangent / np.tan(half) * (1.0 - np.exp(1j * angles)) - tangent)
        pieces.append(corner + np.column_stack([arc.real, arc.imag]))
    return np.vstack([*pieces, face[-1:]])


def _corners(line: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """At each inner point: the turn to the left, and the lengths before and after."""
    spans = np.diff(line, axis=0) @ [1.0, 1.0j]
    return np.angle(spans[1:] / spans[:-1]), np.abs(spans[:-1]), np.abs(spans[1:])
