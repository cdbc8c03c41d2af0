"""Whether the billet has folded through itself, which no contact prevents."""

import numpy as np

from flowstress.fem_examples.common.shapes import Shape, polygon_sides


class Laps:
    """A lap counts once it is half a cell deep. In a solid, only those at a mirror are found."""

    def __init__(self, shape: Shape) -> None:
        self._shape = shape
        if shape.axisymmetric:
            sides = polygon_sides(shape.cells)
            _, first, uses = np.unique(sides, axis=0, return_index=True, return_counts=True)
            outer = first[uses == 1]
            self._outline = sides[outer]
            self._outer_cells = shape.cells[outer // shape.cells.shape[1]]

    def find(self, displacement: np.ndarray) -> np.ndarray | None:
        """The middle of a cell that lies in other metal, given the displacement of every node."""
        shape, positions = self._shape, self._shape.points + displacement
        centres = positions[shape.cells].mean(axis=1)
        lapped = centres[(centres[:, list(shape.mirrors)] < 0.0).any(axis=1)]
        if shape.axisymmetric and not len(lapped):
            centres = positions[self._outer_cells].mean(axis=1)
            # From metal that is there twice, a ray leaves the outline an even number of times.
            lapped = centres[_crossings(centres, positions[self._outline]) % 2 == 0]
        return lapped[0] if len(lapped) else None


def _crossings(points: np.ndarray, segments: np.ndarray) -> np.ndarray:
    """How many segments lie across the ray that runs outwards from each point."""
    start, stop = (segments[None, :, end] - points[:, None] for end in (0, 1))
    straddles = (start[..., 1] > 0.0) != (stop[..., 1] > 0.0)
    turn = start[..., 0] * stop[..., 1] - start[..., 1] * stop[..., 0]
    return np.sum(straddles & ((turn > 0.0) == (stop[..., 1] > 0.0)), axis=1)
