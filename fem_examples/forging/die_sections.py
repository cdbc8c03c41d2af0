"""The dies as they are shown: the solver's reach far beyond anything that a picture should hold."""

import functools
import math

import numpy as np
import shapely

from flowstress.fem_examples.common.workpiece import Workpiece
from flowstress.fem_examples.forging.profile_dies import ProfileDies

# In sizes of the billet: points further than the first from it only close a die's body, and a die
# is shown as deep as the second behind its face.
_FAR, _DEPTH = 20.0, 0.25
# A flat die has no edge. It is shown this many times as wide as the billet, and again if outgrown.
_WIDENING = 2.0


def die_solids(dies: ProfileDies) -> list[shapely.Geometry]:
    """Upper and lower at first touch, with their edges rounded and a ram cut to its container."""
    pairs = zip(dies.at(dies.height), dies.drawn, strict=True)
    return [shapely.intersection(felt.solid, drawn.solid) for felt, drawn in pairs]


class DieMeshes:
    """Triangles that fill both dies, on the side of any mirror that the billet's mesh is on."""

    def __init__(self, dies: ProfileDies, billet: Workpiece) -> None:
        self._solids, metal = die_solids(dies), billet.positions
        self._half = billet.shape.axisymmetric or bool(billet.shape.mirrors)
        size = np.abs(metal).max()
        faces = np.vstack([die.face for die in dies.drawn])
        near = np.vstack([metal, faces[np.abs(faces).max(axis=1) < _FAR * size]])
        self._levels = near[:, 1].min() - _DEPTH * size, near[:, 1].max() + _DEPTH * size
        drawn, first = np.abs(near[:, 0]).max(), np.abs(metal[:, 0]).max()
        self._reach = max(drawn + _DEPTH * size, _WIDENING * first)
        self._triangles = functools.cache(self._triangulate)

    def __call__(self, row: dict[str, float], metal: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Points and cells, at this row of the history and with the metal's nodes at `metal`."""
        outgrown = math.ceil(math.log(np.abs(metal[:, 0]).max() / self._reach, _WIDENING))
        (upper, first), (lower, second) = self._triangles(max(outgrown, 0))
        points = np.vstack([upper - [0.0, row["stroke_mm"]], lower])
        return points, np.vstack([first, second + len(upper)])

    def _triangulate(self, outgrown: int) -> list[tuple[np.ndarray, np.ndarray]]:
        reach, (bottom, top) = self._reach * _WIDENING**outgrown, self._levels
        window = shapely.box(0.0 if self._half else -reach, bottom, reach, top)
        meshes = []
        for solid in self._solids:
            fans = shapely.constrained_delaunay_triangles(solid.intersection(window))
            corners = shapely.get_coordinates(fans).reshape(-1, 4, 2)[:, :3].reshape(-1, 2)
            points, cells = np.unique(corners, axis=0, return_inverse=True)
            meshes.append((points, cells.reshape(-1, 3)))
        return meshes
