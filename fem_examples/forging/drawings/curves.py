"""A DXF entity's curves as runs of points in space, each of which lies exactly on its curve."""

import math
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from ezdxf.math import Matrix44, arc_angle_span_deg, ellipse_param_span
from scipy.interpolate import BSpline, CubicSpline

from flowstress.fem_examples.forging.drawings.polyline import FACET_TURN, POINT_LIMIT, facet_count

KINDS = ("LINE", "ARC", "CIRCLE", "ELLIPSE", "LWPOLYLINE", "POLYLINE", "SPLINE")

Curve = Callable[[np.ndarray], np.ndarray]

# Where along a facet the curve's direction is taken, the outermost pairs being its end tangents.
_PROBES = np.array([0.0, 1e-4, 0.25, 0.5, 0.75, 1.0 - 1e-4, 1.0])
# Two facets that each lean less than this from the tangent between them turn by under FACET_TURN.
_LEAN = 0.495 * FACET_TURN
# Only a cusp needs more, and it is then left as a corner.
_MOST_HALVINGS = 20
# No drawing has such a number, and powers of smaller ones do not overflow.
_HUGE = 1e30


def runs_of(entity: Any, placement: Matrix44) -> Iterator[np.ndarray]:
    """One (n, 3) array for each curve or segment. Raises ValueError with the cause.

    `placement` takes the entity's block to the drawing.
    """
    kind, values = entity.dxftype(), entity.dxf
    # These have their numbers in a plane of their own, which a mirrored entity sees from behind.
    if kind in ("ARC", "CIRCLE", "LWPOLYLINE") or (kind == "POLYLINE" and entity.is_2d_polyline):
        plane = entity.ocs()
        placement = Matrix44.ucs(plane.ux, plane.uy, plane.uz) * placement
    rows = np.array(list(placement.rows()))[:, :3]
    axes, origin = rows[:3], rows[3]

    def placed(points: Any) -> np.ndarray:
        return _finite(np.array([tuple(point) for point in points], float)) @ axes + origin

    if kind == "LINE":
        yield placed([values.start, values.end])
    elif kind in ("ARC", "CIRCLE"):
        start, end = (values.start_angle, values.end_angle) if kind == "ARC" else (0.0, 360.0)
        angles = np.radians([start, arc_angle_span_deg(start, end)])
        yield _ellipse(placed([values.center])[0], abs(values.radius) * axes[:2], *angles)
    elif kind == "ELLIPSE":
        radii = np.array([values.major_axis.xyz, entity.minor_axis.xyz]) @ axes
        span = ellipse_param_span(values.start_param, values.end_param)
        yield _ellipse(placed([values.center])[0], radii, values.start_param, span)
    elif kind == "SPLINE":
        curve, breaks = _spline(entity)
        yield _facets(lambda parameters: curve(parameters) @ axes + origin, breaks)
    else:
        for (*start, bulge), (*end, _) in pairwise(_vertices(entity)):
            run = ends = placed([start, end])
            if facet_count(angle := 4.0 * math.atan(bulge)) > 1:
                # A bulge is the tangent of a quarter of the arc's angle.
                half_chord = 0.5 * np.subtract(end, start)
                to_centre = np.cross([0.0, 0.0, 1.0], half_chord) / math.tan(0.5 * angle)
                radius = -half_chord - to_centre
                radii = np.array([radius, np.cross([0.0, 0.0, np.sign(angle)], radius)]) @ axes
                run = _ellipse(ends[0] - radii[0], radii, 0.0, abs(angle))
                run[[0, -1]] = ends
            yield run


def _finite(numbers: np.ndarray) -> np.ndarray:
    if not (np.abs(numbers) < _HUGE).all():
        raise ValueError("a number is huge or not finite")
    return numbers


def _vertices(polyline: Any) -> list[tuple[float, float, float, float]]:
    """Each is (x, y, z, bulge), with the first again if the polyline is closed."""
    if polyline.dxftype() == "LWPOLYLINE":
        level = polyline.dxf.elevation
        vertices = [(x, y, level, bulge) for x, y, bulge in polyline.get_points("xyb")]
    else:
        # A smoothed polyline also keeps its control points, which are not on the curve.
        drawn = [v.dxf for v in polyline.vertices if not v.dxf.flags & v.SPLINE_FRAME_CONTROL_POINT]
        if polyline.is_2d_polyline:
            vertices = [(*v.location.vec2, polyline.dxf.elevation.z, v.bulge) for v in drawn]
        else:
            vertices = [(*v.location, 0.0) for v in drawn] if polyline.is_3d_polyline else []
    return vertices + vertices[:1] if polyline.is_closed else vertices


def _ellipse(centre: np.ndarray, radii: np.ndarray, start: float, span: float) -> np.ndarray:
    """centre + radii[0] cos t + radii[1] sin t, for t from `start` through `span`."""

    def curve(angles: np.ndarray) -> np.ndarray:
        return centre + np.stack([np.cos(angles), np.sin(angles)], axis=-1) @ radii

    products = _finite(radii) @ radii.T
    if np.abs(products - products[0, 0] * np.eye(2)).max() <= 1e-12 * products[0, 0]:
        return _finite(curve(np.linspace(start, start + span, facet_count(span) + 1)))
    # The tips have points, so that the section keeps its full width.
    tips = 0.5 * math.pi * np.arange(1, 5) - start % (0.5 * math.pi)
    tips = tips[(tips > _LEAN) & (tips < span - _LEAN)]
    return _facets(curve, start + np.array([0.0, *tips, span]))


def _spline(entity: Any) -> tuple[Curve, np.ndarray]:
    """The curve, and the parameters at which its pieces meet."""
    if not entity.control_point_count():
        return _spline_through(entity)
    tool = entity.construction_tool()
    knots, points = np.array(tool.knots()), np.array([p.xyz for p in tool.control_points])
    weights = np.array(tool.weights() or [1.0] * len(points))[:, None]
    if not (weights > 0.0).all():
        raise ValueError("a weight is not positive")
    weighted = BSpline(knots, _finite(np.hstack([points * weights, weights])), tool.degree)

    def curve(parameters: np.ndarray) -> np.ndarray:
        values = weighted(parameters)
        return values[..., :3] / values[..., 3:]

    return curve, np.unique(knots[tool.degree : len(points) + 1])


def _spline_through(entity: Any) -> tuple[Curve, np.ndarray]:
    """CAD programs pass a cubic through fit points, with the chord's length as its parameter."""
    points = _finite(np.array([tuple(point) for point in entity.fit_points]).reshape(-1, 3))
    points = np.vstack([points, points[:1]]) if entity.closed else points
    chords = np.linalg.norm(np.diff(points, axis=0), axis=1)
    if not chords.any():
        raise ValueError("it has too few points")
    points, breaks = points[np.append(True, chords > 0.0)], np.cumsum([0.0, *chords[chords > 0.0]])
    tangents = (entity.dxf.get(name) for name in ("start_tangent", "end_tangent"))
    ends = [(1, np.array(t.normalize().xyz)) if t else "natural" for t in tangents]
    return CubicSpline(breaks, points, bc_type="periodic" if entity.closed else ends), breaks


def _facets(curve: Curve, breaks: np.ndarray) -> np.ndarray:
    """Each stretch between breaks is halved until the curve keeps to its chord's direction."""
    for _ in range(_MOST_HALVINGS):
        if len(breaks) > POINT_LIMIT:
            break
        probes = _finite(curve(breaks[:-1, None] + np.diff(breaks)[:, None] * _PROBES))
        steps, chords = np.diff(probes, axis=1), probes[:, -1:] - probes[:, :1]
        sines = np.linalg.norm(np.cross(steps, chords), axis=-1)
        leaning = np.arctan2(sines, (steps * chords).sum(axis=-1)) > _LEAN
        # A step as small as the rounding of its ends has no direction.
        sure = np.linalg.norm(steps, axis=-1) > 1e-12 * np.abs(probes).max()
        if not (bent := (leaning & sure).any(axis=1)).any():
            break
        breaks = np.union1d(breaks, 0.5 * (breaks[:-1] + breaks[1:])[bent])
    return curve(breaks)
