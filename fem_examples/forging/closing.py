"""How profile dies close: where they first touch, the gap between them, and their cavity."""

import itertools
from typing import Any

import numpy as np
import scipy
import shapely

from flowstress.fem_examples.common.remeshing.outline import enclosed_volume
from flowstress.fem_examples.common.shapes import Shape
from flowstress.fem_examples.forging.profile_dies import Die

# mm. Walls that overlap by less than this are a sliding fit.
FIT = 1e-5
# Faces that near each other at less than this share of the ram's speed are walls: 12° of draft.
_WALL = 0.2
# A pocket is at least this share of the metal.
_LEAST_POCKET = 1e-5
NEARBY = 5.0
"""What is further away than this many times the metal's size is no part of a cavity."""


def headroom(upper: np.ndarray, lower: np.ndarray) -> float:
    """How far one closed line can go down before it meets the other; infinite if it passes by."""
    corners = np.union1d(upper[:, 0], lower[:, 0])
    corners = corners[np.diff(corners, prepend=-np.inf) > 4.0 * FIT]
    places = np.append(corners - 2.0 * FIT, corners + 2.0 * FIT)
    return float(np.min(-_top(upper * [1.0, -1.0], places) - _top(lower, places)))


def distance(upper: Die, lower: Die, stroke: float = 0.0) -> float:
    """The least between the dies, once the upper one has come down by `stroke`."""
    return upper.moved(-stroke).solid.distance(lower.solid)


def gap_after(upper: Die, lower: Die, stroke: float) -> float:
    """The least distance; or that along the press, if it is between walls that slide past."""
    along = headroom(upper.border, lower.border) - stroke
    if np.isfinite(along) and _sliding(upper, lower, stroke):
        return along
    return distance(upper, lower, stroke)


def stroke_to_gap(upper: Die, lower: Die, gap: float) -> float | None:
    """The inverse of `gap_after`; None if no stroke gives this gap."""
    room = headroom(upper.border, lower.border)
    for stroke in (_stroke_to_distance(upper, lower, gap, room), room - gap):
        if 0.0 < stroke < room and abs(gap_after(upper, lower, stroke) - gap) < 1e2 * FIT:
            return stroke
    return None


def _stroke_to_distance(upper: Die, lower: Die, gap: float, room: float) -> float:
    if distance(upper, lower) <= gap:
        return 0.0
    most = min(room, upper.border[:, 1].max() - lower.border[:, 1].min())
    # The distance changes no faster than the stroke, so these steps cannot pass the gap.
    stroke = 0.0
    while (ahead := stroke + max(distance(upper, lower, stroke) - gap, 1e-3 * most)) < 1.01 * most:
        if distance(upper, lower, ahead) <= gap:
            return scipy.optimize.brentq(lambda s: distance(upper, lower, s) - gap, stroke, ahead)
        stroke = ahead
    return 0.0


def closed_volume(upper: Die, lower: Die, shape: Shape, billet: np.ndarray) -> float:
    """That of the space which the dies shut in all round; infinite if the billet is not in it."""
    both = shapely.union(*(die.solid.buffer(FIT, join_style="mitre") for die in (upper, lower)))
    holes = [shapely.Polygon(ring) for part in shapely.get_parts(both) for ring in part.interiors]
    shut = shapely.union_all(holes)
    return _volume(shut, shape) if shut.intersects(shapely.Polygon(billet)) else np.inf


def filling(
    upper: Die, lower: Die, metal: np.ndarray, shape: Shape, tolerance: float
) -> tuple[float, list[dict[str, Any]]]:
    """The filled share of the cavity, and each unfilled pocket that is wider than `tolerance`.

    A pocket lies within the dies' flash land, or if they have none, is shut in by them and the
    metal. Open space beside a billet, above a cup's wall or in a ring's bore is then none.
    """
    body, far = shapely.make_valid(shapely.Polygon(metal)), NEARBY * np.ptp(metal)
    halved = shape.axisymmetric or bool(shape.mirrors)
    middle = metal[:, 1].mean()
    around = shapely.box(0.0 if halved else -far, middle - far, far, middle + far)
    empty = around.difference(shapely.union_all([upper.solid, lower.solid, body]))
    wide = empty.buffer(-tolerance).buffer(tolerance, join_style="mitre").intersection(empty)
    cavity = shapely.box(*np.column_stack([_lands(upper, lower), around.bounds[1::2]]).ravel())
    pockets = []
    for space in shapely.get_parts(wide):
        left, bottom, right, top = space.bounds
        is_open = max(-left, right, middle - bottom, top - middle) > far - 2.0 * tolerance
        is_bore = shape.axisymmetric and metal[:, 0].min() > 0.0 >= left - tolerance
        if cavity.area:
            pockets += list(shapely.get_parts(space.intersection(cavity)))
        elif not (is_open or is_bore):
            pockets.append(space)
    described = [
        {
            "x_mm": pocket.representative_point().x,
            "z_mm": pocket.representative_point().y,
            "volume_mm3": shape.copies * _volume(pocket, shape),
            "outline_mm": np.round(pocket.simplify(0.2 * tolerance).exterior.coords, 4).tolist(),
        }
        for pocket in pockets
        if pocket.area > tolerance**2
        and _volume(pocket, shape) > _LEAST_POCKET * _volume(body, shape)
        and pocket.distance(body) < 2.0 * tolerance
        and np.ptp(pocket.bounds[1::2]) < 0.9 * far
    ]
    filled = shape.copies * _volume(body.intersection(cavity) if cavity.area else body, shape)
    unfilled = sum(pocket["volume_mm3"] for pocket in described)
    return filled / max(filled + unfilled, 1e-300), sorted(
        described, key=lambda p: -p["volume_mm3"]
    )


def _lands(upper: Die, lower: Die) -> tuple[float, float]:
    """The x on each side at which the dies first come their nearest; 0 if they have no land."""
    nearest = distance(upper, lower)
    throats = shapely.get_parts(upper.solid.buffer(1.01 * nearest + FIT).intersection(lower.solid))
    spans = shapely.bounds(throats)[:, ::2]
    if _sliding(upper, lower, 0.0) or np.any((spans[:, 0] <= 0.0) & (spans[:, 1] >= 0.0)):
        return 0.0, 0.0
    left, right = spans[spans[:, 1] < 0.0, 1], spans[spans[:, 0] > 0.0, 0]
    return (left.max(), right.min()) if len(left) and len(right) else (0.0, 0.0)


def _sliding(upper: Die, lower: Die, stroke: float) -> bool:
    """Whether the dies are nearest between walls that slide past one another."""
    before = distance(upper, lower, stroke - 1e2 * FIT)
    return before - distance(upper, lower, stroke) < _WALL * 1e2 * FIT


def _volume(region: Any, shape: Shape) -> float:
    """Of the part that the mesh stands for."""
    if (shape.axisymmetric or shape.mirrors) and not region.is_empty:
        region = region.intersection(shapely.box(0.0, *np.add(region.bounds[1:], [-1, 1, 1])))
    parts = [part for part in shapely.get_parts(shapely.orient_polygons(region)) if part.area]
    rings = shapely.get_rings(parts)
    return sum(enclosed_volume(shape, shapely.get_coordinates(ring)) for ring in rings)


def _top(line: np.ndarray, places: np.ndarray) -> np.ndarray:
    """The highest z of a line at each x."""
    order = np.argsort(places)
    places, top = places[order], np.full(len(places), -np.inf)
    for start, stop in itertools.pairwise(line):
        span = slice(*np.searchsorted(places, sorted((start[0], stop[0]))))
        if span.stop > span.start:
            slope = (stop[1] - start[1]) / (stop[0] - start[0])
            top[span] = np.maximum(top[span], start[1] + slope * (places[span] - start[0]))
    return top[np.argsort(order)]
