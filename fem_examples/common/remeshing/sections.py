"""Any section as a whole body of triangles with one point in each, which is what is remeshed."""

import dataclasses

import numpy as np

from flowstress.fem_examples.common.workpiece import ORIGIN, Workpiece

# What a mirror in the plane z = 0 does to a vector, and to a tensor in Mandel's order.
_IMAGES = {
    "displacement_mm": [1.0, -1.0],
    ORIGIN: [1.0, -1.0],
    "plastic_metric": [1.0, 1.0, 1.0, -1.0, 1.0, -1.0],
}


def in_triangles(workpiece: Workpiece) -> Workpiece:
    shape, nodal = workpiece.shape, workpiece.nodal
    points, cells = shape.points, shape.cells
    pointwise = {name: x.mean(axis=1, keepdims=True) for name, x in workpiece.pointwise.items()}
    if shape.cell_type == "quadrilateral":
        cells = cells[:, [0, 1, 3, 0, 3, 2]].reshape(-1, 3)
        pointwise = {name: np.repeat(x, 2, axis=0) for name, x in pointwise.items()}
    if shape.mirrored:
        above = points[:, 1] > 0.0
        image = np.where(above, len(points) + np.cumsum(above) - 1, np.arange(len(points)))
        points = np.vstack([points, points[above] * [1.0, -1.0]])
        cells = np.vstack([cells, image[cells]])
        nodal = {k: np.concatenate([x, x[above] * _IMAGES.get(k, 1)]) for k, x in nodal.items()}
        pointwise = {k: np.concatenate([x, x * _IMAGES.get(k, 1)]) for k, x in pointwise.items()}
    mirrors = tuple(direction for direction in shape.mirrors if direction == 0)
    whole = dataclasses.replace(
        shape, points=points, cells=cells, cell_type="triangle", mirrors=mirrors
    )
    return Workpiece(whole, workpiece.reference_temperature, nodal, pointwise, workpiece.laps)
