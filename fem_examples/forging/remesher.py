"""When a forging needs a new mesh, and that mesh. It works on the whole workpiece, on one rank."""

import dataclasses
import functools

import numpy as np

from flowstress.fem_examples.common.remeshing.outline import Outliner, edge_lengths, welded
from flowstress.fem_examples.common.remeshing.simplices import Simplices
from flowstress.fem_examples.common.remeshing.triangles import Sizes, boundary_loop, triangulate
from flowstress.fem_examples.common.shapes import Shape
from flowstress.fem_examples.common.workpiece import Workpiece
from flowstress.fem_examples.forging.profile_dies import ProfileDies
from flowstress.fem_examples.forging.sizing import Sizing

# A mesh is worn out once a cell has fallen to this quality, or the mean by power to the second.
_WORST_QUALITY, _MEAN_QUALITY = 0.25, 0.8
# Or once an edge of the surface is this many times too long, or this share more cells is wanted.
_TOO_LONG, _MORE_CELLS = 2.2, 0.15
# Or once a die cuts an edge by this share of its length.
_CUT = 0.1


def first_mesh(
    outline: np.ndarray, geometry: Shape, volume: float, dies: ProfileDies, sizing: Sizing
) -> Shape:
    """`geometry` is any shape with the mirrors and the length that the mesh is to have."""
    sizes = sizing.along_dies(dies, dies.height)
    return _filled(outline, geometry, volume, sizes, dies, dies.height, curved=False)


class Remesher:
    """For one mesh. `power` is the plastic power by volume in each cell."""

    def __init__(self, shape: Shape, dies: ProfileDies, sizing: Sizing) -> None:
        self._shape, self._dies, self._sizing = shape, dies, sizing
        self.loop = boundary_loop(shape.points, shape.cells)
        first = Simplices(shape, shape.points)
        self._first_qualities, self._edges = first.qualities, first.edges

    def look(self, workpiece: Workpiece, power: np.ndarray, height: float) -> "Inspection":
        mesh = Simplices(self._shape, workpiece.positions)
        mesh.edges = self._edges
        return Inspection(
            workpiece,
            mesh,
            self.loop,
            self._first_qualities,
            power,
            self._dies,
            height,
            self._sizing,
        )


@dataclasses.dataclass
class Inspection:
    """The state of a mesh after a step."""

    workpiece: Workpiece
    mesh: Simplices
    loop: np.ndarray
    first_qualities: np.ndarray
    power: np.ndarray
    dies: ProfileDies
    height: float
    sizing: Sizing

    def wear(self) -> dict[str, float]:
        """By each cause, from 0 for a new mesh to 1 for one that is worn out."""
        mesh, outline = self.mesh, self._outline
        qualities, first, lengths = mesh.qualities, self.first_qualities, edge_lengths(outline)
        loss = np.log(first / qualities)
        work = self.power * mesh.measures + 1e-300
        wanted = np.minimum(self._at_nodes, self._along_dies(mesh.positions))
        along = 0.5 * (wanted[self.loop] + wanted[np.roll(self.loop, -1)])
        more = ((mesh.sizes / wanted[mesh.cells].mean(axis=1)) ** mesh.dimension - 2.0).clip(0.0)
        middles = 0.5 * (outline + np.roll(outline, -1, axis=0))
        cut = -self.dies.nearest(middles, self.height).gap / np.maximum(lengths, along)
        return {
            "distortion": max(
                np.max(loss / np.log(first / np.minimum(_WORST_QUALITY, 0.5 * first))),
                np.average(loss, weights=work) / -np.log(_MEAN_QUALITY),
            ),
            "coarseness": max(
                np.log(np.max(lengths / along) / 1.4) / np.log(_TOO_LONG / 1.4),
                more.mean() / _MORE_CELLS,
            ),
            "cutting": 2.0 * cut.max() / _CUT - 1.0,
            "lap": np.inf if len(self.laps) else 0.0,
        }

    @property
    def laps(self) -> np.ndarray:
        """The places where the surface has folded."""
        return self._welded[1]

    def new_mesh(self, roughening: float = 1.0) -> Shape:
        """`roughening` scales the sizes, for a mesh that differs from one that has failed."""
        mesh = self.mesh

        def sizes(places: np.ndarray) -> np.ndarray:
            from_flow = mesh.interpolate(self._at_nodes, mesh.locate(places))
            return roughening * np.minimum(from_flow, self._along_dies(places))

        outline, volume = self._welded[0], mesh.volumes.sum()
        return _filled(outline, mesh.shape, volume, sizes, self.dies, self.height, curved=True)

    @functools.cached_property
    def _outline(self) -> np.ndarray:
        return self.mesh.positions[self.loop]

    @functools.cached_property
    def _welded(self) -> tuple[np.ndarray, np.ndarray]:
        return welded(self._outline, 0 in self.mesh.shape.mirrors)

    @functools.cached_property
    def _along_dies(self) -> Sizes:
        return self.sizing.along_dies(self.dies, self.height)

    @functools.cached_property
    def _at_nodes(self) -> np.ndarray:
        gaps = sum(np.abs(die.gap) for die in self.dies.each(self._outline, self.height))
        return self.sizing.at_nodes(self.mesh, self.power, self.loop, np.asarray(gaps))


def _filled(
    outline: np.ndarray,
    geometry: Shape,
    volume: float,
    sizes: Sizes,
    dies: ProfileDies,
    height: float,
    curved: bool,
) -> Shape:
    outliner = Outliner(geometry, sizes, lambda points: dies.nearest(points, height)[:2])
    points, cells = triangulate(outliner.refitted(outline, volume, curved), sizes)
    return dataclasses.replace(geometry, points=points, cells=cells, cell_type="triangle")
