"""The outline of a section, made fit for a new mesh. It runs anticlockwise.

Nodes are kept wherever their spacing allows, so the shape and its contact with the tools change as
little as they can. What volume is lost all the same goes back onto the free surface.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import shapely

from flowstress.fem_examples.common.remeshing.triangles import Sizes
from flowstress.fem_examples.common.shapes import Shape

Walls = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
"""The gap from each point to the tools, negative inside them, and the normal out of them."""

# As multiples of the wanted size: an edge is split above the first; a node goes if that leaves an
# edge below the second; and an edge below the third goes whatever its corners.
_LONG, _MERGED, _TINY = 1.4, 1.3, 0.25
# Radians. A node that turns by less than the first is part of a smooth run, and one that turns by
# more than the second is a corner.
_SMOOTH, _CORNER = 0.2, 0.7
# A notch that has closed to this angle is a fold, and a point that is as sharp is a burr.
_FOLD = np.radians(12.0)
# A node within this share of its edge from a tool touches it.
_TOUCHING = 0.1
# No node is moved by more than this share of its edge to restore the volume.
_MOST_OFFSET = 0.1
_MOST_HALVINGS = 16


@dataclass(frozen=True)
class Outliner:
    shape: Shape
    """Any shape with the geometry and the mirrors of the section."""
    sizes: Sizes
    walls: Walls

    def refitted(self, outline: np.ndarray, volume: float, curved: bool) -> np.ndarray:
        """If `curved`, the nodes are taken to lie on a smooth surface between its corners."""
        outline = self._thinned(outline)
        for _ in range(_MOST_HALVINGS):
            if len(longer := self._split(outline, curved)) == len(outline):
                break
            outline = self._outside_tools(longer)
        outline = self._thinned(outline)
        for _ in range(2):
            outline = self._with_volume(outline, volume)
        return outline

    def _split(self, outline: np.ndarray, curved: bool) -> np.ndarray:
        following = np.roll(outline, -1, axis=0)
        lengths, middles = edge_lengths(outline), 0.5 * (outline + following)
        at_nodes = self.sizes(outline)
        wanted = np.minimum(self.sizes(middles), 0.5 * (at_nodes + np.roll(at_nodes, -1)))
        if not (long := lengths > _LONG * wanted).any():
            return outline
        if curved:
            turns = turning(outline)
            bends = np.where(np.abs(turns) < _CORNER, turns, 0.0) / (lengths + np.roll(lengths, 1))
            ends = np.stack([bends, np.roll(bends, -1), np.zeros_like(bends)])
            # The median with zero is the lesser bend of the two ends, and none if they disagree.
            bulge = 0.25 * np.median(ends, axis=0) * lengths * long
            outline, middles = self._bulged(outline, middles, bulge)
        return np.insert(outline, np.flatnonzero(long) + 1, middles[long], axis=0)

    def _bulged(
        self, outline: np.ndarray, middles: np.ndarray, bulge: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The middle of each edge goes out by `bulge` times its length, and the ends give way."""
        outward = (np.roll(outline, -1, axis=0) - outline)[:, ::-1] * [1.0, -1.0]
        shifts = bulge[:, None] * outward
        back = (shifts + np.roll(shifts, 1, axis=0)) / 4.0
        back[self._mirrored(outline), 0] = 0.0
        return outline - back, middles + 0.5 * shifts

    def _thinned(self, outline: np.ndarray) -> np.ndarray:
        sizes = self.sizes(outline)
        while len(outline) > 4:
            after = edge_lengths(outline)
            before, turns = np.roll(after, 1), np.abs(turning(outline))
            on_mirror = self._mirrored(outline)
            turns[on_mirror & ~(np.roll(on_mirror, 1) & np.roll(on_mirror, -1))] = np.inf
            spare = (turns < _SMOOTH) & (before + after < _MERGED * sizes)
            spare |= (after < _TINY * sizes) & (turns <= np.roll(turns, -1)) & (turns < np.inf)
            spare |= (before < _TINY * sizes) & (turns < np.roll(turns, 1))
            # Of neighbours, only the one between the shortest edges goes at a time. A little
            # disorder keeps an even row from going one node to a pass.
            order = (before + after) / sizes * (1.0 + 0.1 * np.cos(2.4 * np.arange(len(sizes))))
            order[~spare] = np.inf
            gone = spare & (order < np.roll(order, 1)) & (order <= np.roll(order, -1))
            if not gone.any():
                break
            outline, sizes = self._without(outline, gone, turns < _CORNER), sizes[~gone]
        return outline

    def _without(self, outline: np.ndarray, gone: np.ndarray, smooth: np.ndarray) -> np.ndarray:
        """The ends of each new edge move out by as much area as was cut off, unless at a corner."""
        before, after = np.roll(outline, 1, axis=0), np.roll(outline, -1, axis=0)
        outward = (after - before)[:, ::-1] * [1.0, -1.0]
        depth = np.sum((outline - before) * outward, axis=1) / np.sum(outward**2, axis=1)
        shifts = (gone * smooth * depth / 3.0)[:, None] * outward
        shifts = np.roll(shifts, 1, axis=0) + np.roll(shifts, -1, axis=0)
        return (outline + shifts * (smooth & ~self._mirrored(outline))[:, None])[~gone]

    def _outside_tools(self, outline: np.ndarray) -> np.ndarray:
        """The contact sees to a shallow cut itself, and keeps the volume as it does."""
        gaps, normals = self.walls(outline)
        deep = (gaps < -_TOUCHING * self.sizes(outline)) & ~self._mirrored(outline)
        return outline - (deep * gaps)[:, None] * normals

    def _with_volume(self, outline: np.ndarray, volume: float) -> np.ndarray:
        lengths = edge_lengths(outline)
        spacing = np.minimum(lengths, np.roll(lengths, 1))
        across = 0.5 * (np.roll(outline, -1, axis=0) - np.roll(outline, 1, axis=0))
        slopes = across[:, ::-1] * [1.0, -1.0]
        moves = slopes / np.linalg.norm(slopes, axis=1, keepdims=True)
        moves *= (self.walls(outline)[0] - _TOUCHING * spacing).clip(0.0, spacing)[:, None]
        moves[self._mirrored(outline), 0] = 0.0
        gain = np.sum(moves * slopes, axis=1) @ self.shape.weight(outline)
        missing = volume - enclosed_volume(self.shape, outline)
        return outline + moves * np.clip(missing / max(gain, 1e-300), -_MOST_OFFSET, _MOST_OFFSET)

    def _mirrored(self, points: np.ndarray) -> np.ndarray:
        return (points[:, 0] == 0.0) & (0 in self.shape.mirrors)


def welded(outline: np.ndarray, mirrored: bool, walls: Walls) -> tuple[np.ndarray, np.ndarray]:
    """The outline with its laps closed, and the places where they were.

    A lap is where the surface has passed through itself or the mirror plane, or a notch has all
    but shut with no tool in it.
    """
    places = [outline[outline[:, 0] < 0.0]] if mirrored else []
    polygon = shapely.Polygon(outline)
    if not polygon.is_valid or any(map(len, places)):
        whole = shapely.make_valid(polygon, method="structure", keep_collapsed=False)
        if mirrored:
            whole = whole.intersection(shapely.box(0.0, *np.add(polygon.bounds[1:], [-1, 1, 1])))
        largest = max(shapely.get_parts(whole), key=shapely.area)
        ring = shapely.remove_repeated_points(largest.exterior, 1e-9 * largest.length)
        kept = shapely.get_coordinates(ring if ring.is_ccw else ring.reverse())[:-1]
        buried = shapely.distance(shapely.points(outline), ring) > 1e-8 * largest.length
        places.append(outline[buried])
        outline = kept
    while len(outline) > 4:
        turns, on_mirror = turning(outline), mirrored & (outline[:, 0] == 0.0)
        # With its image, a corner on the mirror plane has twice its angle.
        turns = np.where(on_mirror & (np.abs(turns) > 1e-9), 2.0 * turns - np.pi, turns)
        sharp = np.flatnonzero(turns < _FOLD - np.pi)
        if len(sharp):
            held = walls(outline[sharp])[0] < _TOUCHING * edge_lengths(outline)[sharp]
            turns[sharp[held]] = 0.0
        worst = int(np.abs(turns).argmax())
        if abs(turns[worst]) < np.pi - _FOLD:
            break
        if turns[worst] < 0.0:
            places.append(outline[[worst]])
        if on_mirror[worst]:
            free = (
                worst - 1 if on_mirror[(worst + 1) % len(outline)] else (worst + 1) % len(outline)
            )
            outline = outline.copy()
            outline[free, 0] = 0.0
        outline = np.delete(outline, worst, axis=0)
    return outline, np.vstack([np.empty((0, 2)), *places])


def enclosed_volume(shape: Shape, outline: np.ndarray) -> float:
    """By Pappus's theorem if the shape is axisymmetric; otherwise the area."""
    following = np.roll(outline, -1, axis=0)
    areas = 0.5 * (outline[:, 0] * following[:, 1] - outline[:, 1] * following[:, 0])
    return float(areas @ shape.weight((outline + following) / 3.0))


def edge_lengths(outline: np.ndarray) -> np.ndarray:
    """From each node to the next."""
    return np.linalg.norm(np.roll(outline, -1, axis=0) - outline, axis=1)


def turning(outline: np.ndarray) -> np.ndarray:
    """The angle at each node, positive to the left."""
    edges = (np.roll(outline, -1, axis=0) - outline) @ [1.0, 1.0j]
    return np.angle(edges * np.roll(edges, 1).conj())
