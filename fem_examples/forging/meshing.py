"""The billet's mesh: finest at the rims of its ends, where strain and chill are sharpest."""

import numpy as np
import scipy

from flowstress.fem_examples.common import shapes
from flowstress.fem_examples.common.case import MeshChoice
from flowstress.fem_examples.common.refinement import refine

_GRADING = 3.0
"""The coarsest cell over the finest."""
# Gripping dies roll most of a flat billet's side onto them. A solid then needs as many layers as a
# section has, though it has only this share of the divisions.
_GRIPPED_LAYER = 0.4
_SAMPLES_PER_RIM_EDGE = 17
# Nodes within this fraction of the height from an end of the billet belong to that end.
_ON_THE_END = 1e-3


def round_billet(
    inner: float, outer: float, height: float, choice: MeshChoice, gripped: bool
) -> shapes.Shape:
    """The upper half of a cylinder or a ring with these radii, `gripped` if friction is high."""
    if inner == 0.0:
        radii = shapes.graded(outer, choice.size, _GRADING)
    else:
        half = shapes.graded(0.5 * (outer - inner), choice.size, 0.5 * _GRADING)
        radii = 0.5 * (inner + outer) + np.append(-half[:0:-1], half)
    # A flat billet still needs cells through its height.
    thinning = _GRIPPED_LAYER if gripped and choice.geometry == "3d" else 1.0
    size = choice.size * min(1.0, thinning * height / (outer - inner))
    heights = shapes.graded(0.5 * height, size, _GRADING)
    return shapes.revolved(radii, heights, choice.geometry, mirrored=True)


def resolved(shape: shapes.Shape, divisions: int) -> shapes.Shape:
    """A whole billet standing on 0, refined to be as fine as a round one of `divisions`.

    Only an edge's reach towards a rim and towards a die counts, for little changes along a rim.
    """
    height = shape.points[:, -1].max()
    rims = scipy.spatial.KDTree(np.vstack([_rim(shape, level) for level in (0.0, height)]))
    places = np.vstack([shape.points, shape.points[shape.cells].mean(axis=1)])
    width = rims.query(places[:, :-1])[0].max()
    # The first of `divisions` lengths that grow evenly by the grading, and add up to 1.
    first = np.log(_GRADING) / (_GRADING - 1.0) / divisions
    finest, depths = first * np.array([width, min(width, height)]), np.array([width, 0.5 * height])

    def excess(ends: np.ndarray) -> np.ndarray:
        along = np.stack([ends[:, 0], ends.mean(axis=1), ends[:, 1]])
        from_rim, levels = rims.query(along[:, :, :-1])[0], along[:, :, -1]
        depth = np.column_stack([from_rim[1], np.minimum(levels[1], height - levels[1])]) / depths
        reach = np.column_stack([np.ptp(from_rim, axis=0), np.ptp(levels, axis=0)])
        return (reach / finest / (1.0 + (_GRADING - 1.0) * depth)).max(axis=1)

    return refine(shape, excess)


def _rim(shape: shapes.Shape, level: float) -> np.ndarray:
    """Points round the end at this height, seen from the die; for a domed end, its tip."""
    flat = shape.points[:, :-1]
    on_end = np.abs(shape.points[:, -1] - level) <= _ON_THE_END * shape.points[:, -1].max()
    if shape.axisymmetric:
        inner, outer = flat[on_end].min(), flat[on_end].max()
        return np.array([[inner or outer], [outer]])
    faces = shape.cell_faces()
    faces = faces[on_end[faces].all(axis=1)]
    edges, uses = np.unique(shapes.polygon_sides(faces), axis=0, return_counts=True)
    if not np.any(uses == 1):
        return flat[on_end]
    starts, stops = flat[edges[uses == 1].T]
    return np.linspace(starts, stops, _SAMPLES_PER_RIM_EDGE).reshape(-1, 2)
