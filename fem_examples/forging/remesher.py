"""When a forging needs a new mesh, and that mesh. It works on the whole workpiece."""

import dataclasses
import functools

import numpy as np

from flowstress.fem_examples.common.remeshing.outline import (
    Outliner,
    Walls,
    edge_lengths,
    turning,
    welded,
)
from flowstress.fem_examples.common.remeshing.simplices import Simplices
from flowstress.fem_examples.common.remeshing.triangles import Sizes, boundary_loop, triangulate
from flowstress.fem_examples.common.shapes import Shape
from flowstress.fem_examples.common.workpiece import Workpiece
from flowstress.fem_examples.forging.presses.press import Ram
from flowstress.fem_examples.forging.profile_dies import ProfileDies
from flowstress.fem_examples.forging.sizing import Sizing

# A mesh is worn out once a cell has fallen to this quality, or the mean by power to the second.
_WORST_QUALITY, _MEAN_QUALITY = 0.25, 0.8
# Or once an edge of the surface is this many times too long, or this share more cells is wanted.
_TOO_LONG, _MORE_CELLS = 2.2, 0.15
# Or once a die cuts an edge by this share of its length.
_CUT = 0.1
# In finest cells: a fold is off a die beyond the first, and a bore is shut within the second.
_OFF_DIE, _SHUT = 0.5, 0.5
_BILLET_CORNER = 0.5  # Radians.
# The surface is looked at this many steps ahead, and is free if it is this many cells from a die.
_STEPS_AHEAD, _FREE = 3.0, 0.02


def first_mesh(
    outline: np.ndarray, geometry: Shape, volume: float, dies: ProfileDies, sizing: Sizing
) -> Shape:
    """`geometry` is any shape with the mirrors and the length that the mesh is to have."""
    touching = dies.nearest(outline, dies.height).gap < sizing.finest
    corners = outline[touching & (turning(outline) > _BILLET_CORNER) & (outline[:, 0] != 0.0)]
    sizes = sizing.along_dies(dies, dies.height, list(corners))
    return _filled(outline, geometry, volume, sizes, dies, dies.height, curved=False)


class Remesher:
    """For one mesh."""

    def __init__(self, shape: Shape, dies: ProfileDies, sizing: Sizing) -> None:
        self.dies, self.sizing = dies, sizing
        self.loop = boundary_loop(shape.points, shape.cells)
        self.first = Simplices(shape, shape.points)


class Inspection:
    """The state of a mesh after a step of this `travel`. The workpiece has its fields of motion."""

    def __init__(self, remesher: Remesher, workpiece: Workpiece, ram: Ram, travel: float) -> None:
        self.workpiece, self.mesh = workpiece, Simplices(workpiece.shape, workpiece.positions)
        self.dies, self.sizing, self.loop = remesher.dies, remesher.sizing, remesher.loop
        self.mesh.edges, self.first_qualities = remesher.first.edges, remesher.first.qualities
        self.height, self._ahead = ram.height, _STEPS_AHEAD * travel
        self._shift = workpiece.nodal["velocity"][self.loop, :-1] / (ram.speed or np.inf)
        flow_stress = workpiece.nodal["flow_stress"][self.mesh.cells].mean(axis=1)
        self.power = flow_stress * workpiece.pointwise["plastic_strain_rate"][:, 0]

    def wear(self) -> float:
        """By its worst cause, from 0 for a new mesh to 1 for one that is worn out."""
        if len(self._welded[1]):
            return np.inf
        mesh, outline = self.mesh, self._outline
        qualities, first, lengths = mesh.qualities, self.first_qualities, edge_lengths(outline)
        loss = np.log(first / qualities)
        work = self.power * mesh.measures + 1e-300
        wanted = np.minimum(self._at_nodes, self._along_dies(mesh.positions))
        along = 0.5 * (wanted[self.loop] + wanted[np.roll(self.loop, -1)])
        more = ((mesh.sizes / wanted[mesh.cells].mean(axis=1)) ** mesh.dimension - 2.0).clip(0.0)
        middles = 0.5 * (outline + np.roll(outline, -1, axis=0))
        cut = -self.dies.nearest(middles, self.height).gap / np.maximum(lengths, along)
        distortion = max(
            np.max(loss / np.log(first / np.minimum(_WORST_QUALITY, 0.5 * first))),
            np.average(loss, weights=work) / -np.log(_MEAN_QUALITY),
        )
        coarseness = max(
            np.log(np.max(lengths / along) / 1.4) / np.log(_TOO_LONG / 1.4),
            more.mean() / _MORE_CELLS,
        )
        return max(distortion, coarseness, 2.0 * cut.max() / _CUT - 1.0)

    @property
    def laps(self) -> np.ndarray:
        """Where the surface has folded. Nodes that overtake one another on a die are no lap."""
        folds = self._welded[1]
        if not len(folds):
            return folds
        return folds[self.dies.nearest(folds, self.height).gap > _OFF_DIE * self.sizing.finest]

    def new_mesh(self, roughening: float = 1.0) -> Shape:
        """`roughening` scales the sizes, for a mesh that differs from one that has failed."""
        mesh = self.mesh

        def sizes(places: np.ndarray) -> np.ndarray:
            from_flow = mesh.interpolate(self._at_nodes, mesh.locate(places))
            return roughening * np.minimum(from_flow, self._along_dies(places))

        outline, volume = self._welded[0], mesh.volumes.sum()
        on_axis = mesh.shape.axisymmetric and np.sum(outline[:, 0] == 0.0) > 1
        shape = dataclasses.replace(mesh.shape, mirrors=(0,)) if on_axis else mesh.shape
        return _filled(outline, shape, volume, sizes, self.dies, self.height, curved=True)

    @functools.cached_property
    def _outline(self) -> np.ndarray:
        return self.mesh.positions[self.loop]

    @functools.cached_property
    def _welded(self) -> tuple[np.ndarray, np.ndarray]:
        outline, shape = self._outline.copy(), self.mesh.shape
        walls = _walls(self.dies, self.height)
        if shape.axisymmetric:
            # A bore narrows ever more slowly, and never gets across the axis by itself.
            across, down = (np.roll(outline, 1, axis=0) - np.roll(outline, -1, axis=0)).T
            shut = (outline[:, 0] > 0.0) & (outline[:, 0] < _SHUT * self.sizing.finest)
            if (shut := shut & (down > np.abs(across))).any():
                shut[shut] = walls(outline[shut])[0] > self.sizing.finest
                outline[shut, 0] *= -1.0
        return welded(outline, shape.axisymmetric or 0 in shape.mirrors, walls)

    @functools.cached_property
    def _along_dies(self) -> Sizes:
        return self.sizing.along_dies(self.dies, self.height)

    @functools.cached_property
    def _at_nodes(self) -> np.ndarray:
        outline, dies = self._outline, self.dies
        gaps = np.array([die.gap for die in dies.each(outline, self.height)])
        free = np.flatnonzero(gaps.min(axis=0) > _FREE * edge_lengths(outline))
        later = outline[free] + self._ahead * self._shift[free]
        landing = self.loop[free[dies.nearest(later, self.height - self._ahead).gap < 0.0]]
        room = np.abs(gaps).sum(axis=0)
        return self.sizing.at_nodes(self.mesh, self.power, self.loop, room, landing)


def _walls(dies: ProfileDies, height: float) -> Walls:
    return lambda points: dies.nearest(points, height)[:2]


def _filled(
    outline: np.ndarray,
    geometry: Shape,
    volume: float,
    sizes: Sizes,
    dies: ProfileDies,
    height: float,
    curved: bool,
) -> Shape:
    outliner = Outliner(geometry, sizes, _walls(dies, height))
    points, cells = triangulate(outliner.refitted(outline, volume, curved), sizes)
    return dataclasses.replace(geometry, points=points, cells=cells, cell_type="triangle")
