"""Meshes as plain arrays: cylinders and rings. The last coordinate is the axis."""

from dataclasses import dataclass

import numpy as np

from flowstress.plugin import FlowstressError

MOST_CELLS = 2_000_000
# Gmsh and VTK go round a face; DOLFINx counts like binary numbers. The order is its own inverse.
CELL_TYPES = {
    "triangle": ("triangle", [0, 1, 2]),
    "quadrilateral": ("quad", [0, 1, 3, 2]),
    "tetrahedron": ("tetra", [0, 1, 2, 3]),
    "hexahedron": ("hexahedron", [0, 1, 3, 2, 4, 5, 7, 6]),
}
_FACES = {
    "tetrahedron": [[1, 2, 3], [0, 2, 3], [0, 1, 3], [0, 1, 2]],
    "hexahedron": [
        [0, 1, 2, 3],
        [0, 1, 4, 5],
        [0, 2, 4, 6],
        [1, 3, 5, 7],
        [2, 3, 6, 7],
        [4, 5, 6, 7],
    ],
}


@dataclass(frozen=True)
class Shape:
    points: np.ndarray
    cells: np.ndarray
    cell_type: str
    mirrors: tuple[int, ...] = ()
    """The directions in which the body goes on as its mirror image in the plane at zero."""
    roundness: float = 1.0
    """How much radii were enlarged to give a polygon the area of its circle."""
    length: float | None = None
    """That of a body in plane strain, of which the mesh is a slice 1 mm thick."""

    @property
    def geometry(self) -> str:
        if self.points.shape[1] == 3:
            return "3d"
        return "plane_strain" if self.length else "axisymmetric"

    @property
    def axisymmetric(self) -> bool:
        return self.geometry == "axisymmetric"

    @property
    def mirrored(self) -> bool:
        """Whether the mesh is the upper half of the body."""
        return self.points.shape[1] - 1 in self.mirrors

    @property
    def copies(self) -> float:
        """How many times the mesh fits into the whole body."""
        images = sum(direction > 0 or not self.axisymmetric for direction in self.mirrors)
        return 2**images * (self.length or 1.0)

    def weight(self, places: np.ndarray) -> np.ndarray:
        """What turns the measure of a cell with this centre into a volume: 2πr, or 1."""
        return 2.0 * np.pi * places[:, 0] if self.axisymmetric else np.ones(len(places))

    def cell_faces(self) -> np.ndarray:
        """The nodes of every face of every cell of a solid mesh."""
        corners = _FACES[self.cell_type]
        return self.cells[:, corners].reshape(-1, len(corners[0]))

    def height(self, positions: np.ndarray) -> float:
        """Of the whole body's top, above the die that it stands on."""
        return float(positions[:, -1].max()) * (2 if self.mirrored else 1)

    def radii(self, positions: np.ndarray) -> np.ndarray:
        return np.linalg.norm(positions[:, :-1], axis=1) / self.roundness


def polygon_sides(polygons: np.ndarray) -> np.ndarray:
    """The two nodes, in rising order, of every side of these triangles or quadrilaterals."""
    sides = [[0, 1], [1, 2], [0, 2]] if polygons.shape[1] == 3 else [[0, 1], [2, 3], [0, 2], [1, 3]]
    return np.sort(polygons[:, sides]).reshape(-1, 2)


def graded(length: float, size: float, ratio: float) -> np.ndarray:
    """Positions from 0 to `length`, `size` apart on average; the last step is 1/ratio the first."""
    count = max(2, round(length / size))
    check_cell_count(count)
    positions = np.append(0.0, np.cumsum(np.geomspace(ratio, 1.0, count)))
    return length * positions / positions[-1]


def revolved(radii: np.ndarray, heights: np.ndarray, geometry: str, mirrored: bool) -> Shape:
    """The section of a cylinder or ring, or in 3D a quarter of it; `mirrored` about height 0."""
    if geometry == "axisymmetric":
        check_cell_count(len(radii) * len(heights))
        points = np.stack(np.meshgrid(radii, heights), axis=-1)
        mirrors = (0,) * bool(radii[0] == 0.0) + (1,) * mirrored
        return Shape(
            points.reshape(-1, 2), _grid_cells(*points.shape[:2]), "quadrilateral", mirrors
        )

    check_cell_count(len(radii) ** 2 * len(heights) * 3 // 4)
    flat, faces, arcs = _quarter_disc(radii) if radii[0] == 0.0 else _quarter_ring(radii)
    angle = 0.5 * np.pi / arcs
    roundness = float(np.sqrt(angle / np.sin(angle)))
    flat = np.where(np.abs(flat) < 1e-12 * radii[-1], 0.0, flat * roundness)
    points = np.column_stack([np.tile(flat, (len(heights), 1)), np.repeat(heights, len(flat))])
    lower = (faces + len(flat) * np.arange(len(heights) - 1)[:, None, None]).reshape(-1, 4)
    cells = np.hstack([lower, lower + len(flat)])
    return Shape(points, cells, "hexahedron", (0, 1) + (2,) * mirrored, roundness)


def check_cell_count(count: int) -> None:
    if count > MOST_CELLS:
        raise FlowstressError(f"the mesh would have {count:,} cells; the limit is {MOST_CELLS:,}")


def _grid_cells(rows: int, columns: int) -> np.ndarray:
    corners = np.arange(rows * columns).reshape(rows, columns)[:-1, :-1].reshape(-1, 1)
    return corners + np.array([0, 1, columns, columns + 1])


def _arc(segments: int) -> np.ndarray:
    angles = np.linspace(0.0, 0.5 * np.pi, segments + 1)
    return np.column_stack([np.cos(angles), np.sin(angles)])


def _quarter_ring(radii: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
    arcs = max(8, len(radii) - 1)
    points = _arc(arcs)[:, None] * radii[:, None]
    return points.reshape(-1, 2), _grid_cells(arcs + 1, len(radii)), arcs


def _quarter_disc(radii: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
    """A rounded square in the middle, and layers that blend its edge into the circle."""
    side = int(np.clip(np.abs(radii - 0.5 * radii[-1]).argmin(), 1, len(radii) - 2))
    x, y = np.meshgrid(*[np.linspace(0.0, 1.0, side + 1)] * 2)
    core = radii[side] * np.stack([x * (1 - 0.15 * y**2), y * (1 - 0.15 * x**2)], -1).reshape(-1, 2)
    numbers = np.arange(len(core)).reshape(x.shape)
    edge = np.append(numbers[:, -1], numbers[-1, -2::-1])

    blend = ((radii[side:] - radii[side]) / (radii[-1] - radii[side]))[:, None]
    layers = (1.0 - blend) * core[edge, None] + blend * radii[-1] * _arc(2 * side)[:, None]
    outer = len(core) + np.arange(layers[:, 1:, 0].size).reshape(len(edge), -1)
    outer_cells = np.column_stack([edge, outer]).ravel()[_grid_cells(*layers.shape[:2])]
    points = np.vstack([core, layers[:, 1:].reshape(-1, 2)])
    return points, np.vstack([_grid_cells(*x.shape), outer_cells]), 2 * side
