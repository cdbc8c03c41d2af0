"""A mesh of triangles or tetrahedra at given positions: its measures, and points in it."""

import functools
import itertools
import math

import numpy as np
import scipy

from flowstress.fem_examples.common.shapes import Shape

# A point is looked for in the cells with the nearest centres: first a few, and then many.
_CANDIDATES = (4, 40)


class Simplices:
    def __init__(self, shape: Shape, positions: np.ndarray) -> None:
        self.shape, self.positions, self.cells = shape, positions, shape.cells
        self.corners = positions[shape.cells]
        self.centres = self.corners.mean(axis=1)
        self.dimension = positions.shape[1]
        self._spans = self.corners[:, 1:] - self.corners[:, :1]
        self.measures = np.abs(np.linalg.det(self._spans)) / math.factorial(self.dimension)
        """Areas, or volumes in 3D."""
        self.volumes = self.measures * shape.weight(self.centres)

    @functools.cached_property
    def edges(self) -> np.ndarray:
        """The two nodes of each edge, once."""
        pairs = np.sort(self.cells[:, list(itertools.combinations(range(self.dimension + 1), 2))])
        count = len(self.positions)
        return np.column_stack(np.divmod(np.unique(pairs @ [count, 1]), count))

    @functools.cached_property
    def sizes(self) -> np.ndarray:
        """The edge of a regular cell of the same measure."""
        d = self.dimension
        return (self.measures * math.factorial(d) * math.sqrt(2**d / (d + 1))) ** (1.0 / d)

    @functools.cached_property
    def qualities(self) -> np.ndarray:
        """1 for a regular cell, and 0 for a flat one."""
        spread = np.sum((self.corners - self.centres[:, None]) ** 2, axis=(1, 2))
        return self.sizes**2 * 0.5 * self.dimension / spread

    def to_nodes(self, values: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        """The mean of the cells about each node, by volume unless `weights` are given."""
        weights = self.volumes if weights is None else weights
        sums = self._incidence @ np.column_stack([weights, (values.T * weights).T])
        return (sums[:, 1:] / sums[:, :1]).reshape(-1, *values.shape[1:])

    @property
    def nodal_volumes(self) -> np.ndarray:
        return self._incidence @ self.volumes / (self.dimension + 1)

    def locate(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The cell of each point, and its corners' weights. One outside gets a cell's border."""
        found, weights = np.zeros(len(points), int), np.zeros((len(points), self.dimension + 1))
        lost = np.arange(len(points))
        for count in _CANDIDATES:
            ranks = list(range(1, min(count, len(self.cells)) + 1))
            near = self._tree.query(points[lost], ranks)[1]
            offsets = points[lost, None] - self.corners[near, 0]
            along = np.einsum("nki,nkij->nkj", offsets, self._inverses[near])
            shares = np.concatenate([1.0 - along.sum(axis=2, keepdims=True), along], axis=2)
            best = np.arange(len(lost)), shares.min(axis=2).argmax(axis=1)
            found[lost], weights[lost] = near[best], shares[best]
            lost = lost[weights[lost].min(axis=1) < -1e-6]
        weights = weights.clip(min=0.0)
        return found, weights / weights.sum(axis=1, keepdims=True)

    def interpolate(self, nodal: np.ndarray, located: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
        return np.einsum("nk,nk...->n...", located[1], nodal[self.cells[located[0]]])

    def graded(self, sizes: np.ndarray, growth: float) -> np.ndarray:
        """The largest nodal sizes within these that grow by at most `growth` a unit of distance."""
        count, (first, second) = len(sizes), self.edges.T
        steps = growth * np.linalg.norm(self.positions[first] - self.positions[second], axis=1)
        # These are the shortest paths from one more node, which is each node's size away from it.
        ends = np.r_[first, second, np.full(count, count)], np.r_[second, first, np.arange(count)]
        graph = scipy.sparse.csr_matrix((np.r_[steps, steps, sizes], ends), (count + 1, count + 1))
        return scipy.sparse.csgraph.dijkstra(graph, indices=count)[:count]

    @functools.cached_property
    def _tree(self) -> scipy.spatial.KDTree:
        return scipy.spatial.KDTree(self.centres)

    @functools.cached_property
    def _inverses(self) -> np.ndarray:
        return np.linalg.inv(self._spans)

    @functools.cached_property
    def _incidence(self) -> scipy.sparse.csc_array:
        cells = self.cells
        starts = np.arange(len(cells) + 1) * cells.shape[1]
        entries = np.ones(cells.size), cells.ravel(), starts
        return scipy.sparse.csc_array(entries, (len(self.positions), len(cells)))
