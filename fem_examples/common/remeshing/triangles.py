"""Triangles that fill an outline, by MMG."""

from collections.abc import Callable

import numpy as np
import scipy
import shapely

Sizes = Callable[[np.ndarray], np.ndarray]
"""The length of edge that is wanted at each of some points."""

# The first pass knows the sizes only on the outline.
_PASSES = 3


class MeshingFailed(Exception):
    """The message is the cause."""


def triangulate(outline: np.ndarray, sizes: Sizes) -> tuple[np.ndarray, np.ndarray]:
    """Points and anticlockwise cells. The outline's points and edges stay as they are."""
    from mmgpy import MmgMesh2D

    polygon = shapely.Polygon(outline)
    if not polygon.is_valid:
        raise MeshingFailed(f"its outline is faulty ({shapely.is_valid_reason(polygon)})")
    fans = shapely.get_coordinates(shapely.constrained_delaunay_triangles(polygon))
    tree = scipy.spatial.KDTree(outline)
    points, cells = outline, tree.query(fans.reshape(-1, 4, 2)[:, :3])[1]
    lengths = np.linalg.norm(np.roll(outline, -1, axis=0) - outline, axis=1)
    spacing = 2.0 / (1.0 / lengths + 1.0 / np.roll(lengths, 1))
    for _ in range(_PASSES):
        wanted, at_outline = sizes(points), scipy.spatial.KDTree(points).query(outline)[1]
        wanted[at_outline] = spacing
        mesh = MmgMesh2D(points, anticlockwise(points, cells).astype(np.int32))
        mesh["metric"] = wanted[:, None]
        try:
            mesh.remesh(nosurf=1, hgrad=1.5, verbose=-1)
        except RuntimeError as error:
            raise MeshingFailed(str(error)) from error
        points, cells = mesh.get_vertices(), mesh.get_triangles().astype(np.int64)
    # MMG scales and unscales, and a point on a mirror plane must be there exactly.
    points[scipy.spatial.KDTree(points).query(outline)[1]] = outline
    return points, cells


def anticlockwise(points: np.ndarray, cells: np.ndarray) -> np.ndarray:
    turned = np.linalg.det(points[cells[:, 1:]] - points[cells[:, :1]]) < 0.0
    return np.where(turned[:, None], cells[:, ::-1], cells)


def boundary_loop(points: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """The nodes round a mesh of triangles, anticlockwise."""
    cells, count = anticlockwise(points, cells).astype(np.int64), len(points)
    starts, stops = cells.ravel(), np.roll(cells, -1, axis=1).ravel()
    outer = ~np.isin(starts * count + stops, stops * count + starts)
    following = dict(zip(starts[outer].tolist(), stops[outer].tolist(), strict=True))
    loop = [min(following)]
    while (node := following.pop(loop[-1], loop[0])) != loop[0]:
        loop.append(node)
    if len(loop) != outer.sum():
        raise MeshingFailed("its section has a hole, or is in several pieces")
    return np.array(loop)
