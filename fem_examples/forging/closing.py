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
    now, along = distance(upper, lower, stroke), headroom(upper.border, lower.border) - stroke
    sliding = now >= distance(upper, lower, max(stroke - 1e3 * FIT, 0.0)) - 1e-3 * FIT
    return along if sliding and np.isfinite(along) else now


def stroke_to_gap(upper: Die, lower: Die, gap: float) -> float | None:
    """The inverse of `gap_after`; None if no stroke gives this gap."""
    room = headroom(upper.border, lower.border)
    if distance(upper, lower) <= gap:
        return room - gap if gap < room < np.inf else None
    most = min(room, upper.border[:, 1].max() - lower.border[:, 1].min())
    # The distance changes no faster than the stroke, so these steps cannot pass the gap.
    stroke = 0.0
    while (ahead := stroke + max(distance(upper, lower, stroke) - gap, 1e-3 * most)) < 1.01 * most:
        if distance(upper, lower, ahead) <= gap:
            return scipy.optimize.brentq(lambda s: distance(upper, lower, s) - gap, stroke, ahead)
        stroke = ahead
    return None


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

    The cavity reaches out to where the dies come nearest, as at a flash land, or as far as both
    touch the metal if that is further.
    """
    body = shapely.make_valid(shapely.Polygon(metal))
    nearest = distance(upper, lower)
    throat = upper.solid.buffer(1.01 * nearest + FIT).intersection(lower.solid)
    touched = [
        np.abs(metal[shapely.dwithin(shapely.points(metal), die.solid, tolerance), 0])
        for die in (upper, lower)
    ]
    innermost = min(max(p.bounds[0], -p.bounds[2], 0.0) for p in shapely.get_parts(throat))
    reach = max(innermost, min(x.max(initial=0.0) for x in touched), tolerance)
    left = 0.0 if shape.axisymmetric or shape.mirrors else -reach
    levels = np.concatenate([metal[:, 1], upper.face[:, 1], lower.face[:, 1]])
    levels = levels[np.abs(levels - metal[:, 1].mean()) < NEARBY * np.ptp(metal)]
    box = shapely.box(left, levels.min(), reach, levels.max())
    spaces = shapely.get_parts(box.difference(shapely.union(upper.solid, lower.solid)))
    cavity = shapely.union_all(spaces[shapely.area(shapely.intersection(spaces, body)) > 0.0])
    empty = cavity.difference(body).buffer(-tolerance).buffer(tolerance, join_style="mitre")
    pockets = [
        {
            "x_mm": pocket.representative_point().x,
            "z_mm": pocket.representative_point().y,
            "volume_mm3": shape.copies * _volume(pocket, shape),
            "outline_mm": shapely.get_coordinates(pocket.simplify(0.2 * tolerance).exterior)
            .round(4)
            .tolist(),
        }
        for pocket in shapely.get_parts(empty.intersection(cavity))
        if pocket.area > tolerance**2
    ]
    unfilled, whole = sum(p["volume_mm3"] for p in pockets), shape.copies * _volume(cavity, shape)
    return 1.0 - unfilled / whole if whole else 0.0, sorted(pockets, key=lambda p: -p["volume_mm3"])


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
