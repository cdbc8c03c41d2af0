"""How large a forging's cells should be, at each place and moment.

They are small where the work is being done, along the dies' curves and in thin flash, and grow
steadily away from there. Every size is in proportion to the case's one cell size.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy

from flowstress.fem_examples.common.remeshing.simplices import Simplices
from flowstress.fem_examples.common.remeshing.triangles import Sizes
from flowstress.fem_examples.forging.profile_dies import ProfileDies

DEFAULT_DIVISIONS = 22
"""The cells along a square with the area of the billet's section."""
MOST_DIVISIONS = 200
_GROWTH = 0.25
# At the default size: a cell over the radius of a die's edge, and of its hollow; the cells across
# the gap between the dies; and those among which the plastic power is shared.
_ROUND_EDGE, _ROUND_HOLLOW, _ACROSS_GAP, _WORKING_CELLS = 0.22, 0.25, 5.5, 1700.0
# The finest cell is at most the largest over the first, the stroke over the second and the last gap
# over the third; but at least the largest over the fourth.
_FINEST = 8.0, 40.0, 5.5, 64.0
# Cells stay fine for this many of their own lengths, so that the metal can move on a while.
_MARGIN = 2.0
# The node under a die's point cannot slide off it, so its cell takes work that the metal does not.
# That matters in plane strain, and not on an axis. These are in finest cells, as is the next.
_AT_A_POINT = {True: 0.4, False: 2.0}
_AT_FIRST_TOUCH = 3.0
# The load rises by a little as each node lands on a die, so those about to are this much closer.
_LANDING = 0.5


@dataclass(frozen=True)
class Sizing:
    largest: float
    finest: float
    at_point: float
    """The cell under a die's point on the mirror plane."""
    scale: float
    """The cell size over the default one."""
    frequency: float = 1.0
    """How often to remesh, as a multiple of the default."""

    @classmethod
    def of(
        cls, default: float, size: float, stroke: float, gap: float, plane: bool, frequency: float
    ) -> "Sizing":
        limits = np.divide([default, stroke, gap, default], _FINEST)
        scale = size / default
        finest = scale * max(limits[:3].min(), limits[3])
        return cls(size, finest, finest * _AT_A_POINT[plane], scale, frequency)

    def along_dies(self, dies: ProfileDies, height: float, corners: Sequence = ()) -> Sizes:
        """`corners` are those of a billet that the dies are about to press."""
        points, radii = dies.bends(height)
        sizes = self.scale * np.where(radii > 0.0, _ROUND_EDGE * radii, -_ROUND_HOLLOW * radii)
        # Metal lies still in a sharp hollow, and needs no more than to reach into it.
        sizes = np.maximum(sizes, np.where(radii > 0.0, 1.0, 2.0) * self.finest)
        sizes[(points[:, 0] == 0.0) & (radii > 0.0) & (radii < 1e-9)] = self.at_point
        points = np.vstack([points, *corners])
        sizes = np.append(sizes, np.full(len(corners), _AT_FIRST_TOUCH * self.finest))
        # One point a cell is enough.
        cells = np.column_stack([np.round(points / sizes[:, None]), np.round(4 * np.log(sizes))])
        chosen = np.unique(cells, axis=0, return_index=True)[1]
        chosen = chosen[sizes[chosen] < self.largest]
        points, sizes = points[chosen], sizes[chosen]

        def wanted(places: np.ndarray) -> np.ndarray:
            beyond = scipy.spatial.distance.cdist(places, points) - _MARGIN * sizes
            return np.min(sizes + _GROWTH * beyond.clip(min=0.0), axis=1, initial=self.largest)

        return wanted

    def at_nodes(
        self,
        mesh: Simplices,
        power: np.ndarray,
        surface: np.ndarray,
        gaps: np.ndarray,
        landing: np.ndarray,
    ) -> np.ndarray:
        """`power` is by volume in each cell, and `gaps` is the room between the dies at `surface`.
        The `landing` nodes will soon meet a die.

        With h ∝ 1 / √power, each cell does an equal share of the work.
        """
        sizes = np.full(len(mesh.positions), self.largest)
        if (total := power @ mesh.measures) > 0.0:
            regular = (mesh.sizes**mesh.dimension / mesh.measures)[0]
            nodal = np.maximum(mesh.to_nodes(power, mesh.measures), 1e-12 * power.max())
            shared = (regular * total / nodal / _WORKING_CELLS) ** (1.0 / mesh.dimension)
            sizes = np.minimum(sizes, self.scale * shared)
        sizes[landing] *= _LANDING
        sizes[surface] = np.minimum(sizes[surface], self.scale * gaps / _ACROSS_GAP)
        return mesh.graded(np.maximum(sizes, self.finest), _GROWTH)
