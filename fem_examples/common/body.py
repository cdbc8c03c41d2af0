"""A shape as a partitioned DOLFINx mesh, with its data as arrays over nodes and cells."""

import functools
from typing import Any

import basix
import basix.ufl
import numpy as np
import scipy
import ufl
from dolfinx import fem, la
from dolfinx.mesh import (
    create_mesh,
    entities_to_geometry,
    exterior_facet_indices,
    locate_entities_boundary,
    meshtags,
)
from mpi4py import MPI

from flowstress.fem_examples.common.shapes import Shape

Fields = dict[str, np.ndarray]


class Body:
    """Nodal arrays hold this rank's own nodes first, then its ghosts."""

    def __init__(self, shape: Shape, comm: MPI.Comm) -> None:
        self.shape, self.comm = shape, comm
        self.dimension = shape.points.shape[1]
        self.geometry = shape.geometry
        element = basix.ufl.element("P", shape.cell_type, 1, shape=(self.dimension,))
        share = slice(None if comm.rank == 0 else 0)
        cells = shape.cells[share].astype(np.int64)
        self.mesh = create_mesh(comm, cells, ufl.Mesh(element), shape.points[share])

        self.scalars = fem.functionspace(self.mesh, ("P", 1))
        self.owned = self.scalars.dofmap.index_map.size_local
        cell_count = self.mesh.topology.index_map(self.dimension).size_local
        self.cells = self.scalars.dofmap.list[:cell_count]
        self.cell_numbers = self.mesh.topology.original_cell_index[:cell_count]
        self._scratch = fem.Function(self.scalars).x
        self.node_numbers = np.zeros(len(self._scratch.array), dtype=np.int64)
        """The index of each local node in `shape.points`."""
        geometry = self.mesh.geometry
        self.node_numbers[self.cells] = geometry.input_global_indices[
            geometry.dofmaps[0][:cell_count]
        ]
        self.points = shape.points[self.node_numbers]

    @property
    def edges(self) -> np.ndarray:
        """The two nodes of every edge of every cell."""
        return self.cells[:, basix.topology(self.mesh.basix_cell())[1]].reshape(-1, 2)

    def spacing(self) -> np.ndarray:
        """The mean length of the edges at each node."""
        edges, count = self.edges, len(self.points)
        lengths = np.linalg.norm(np.diff(self.points[edges], axis=1)[:, 0], axis=1)
        sums, counts = (np.bincount(edges.ravel(), x, count) for x in (np.repeat(lengths, 2), None))
        return self.accumulate(sums) / self.accumulate(counts)

    def vectors(self, width: int) -> fem.FunctionSpace:
        """The space with `width` unknowns at each node, numbered like `scalars`."""
        space = fem.functionspace(self.mesh, ("P", 1, (width,)))
        assert np.array_equal(space.dofmap.list, self.scalars.dofmap.list)
        return space

    def surface(self) -> ufl.Measure:
        """The measure of the real surface: the boundary without the mirror planes."""
        tags = meshtags(self.mesh, self.dimension - 1, self._real_facets, 1)
        return ufl.ds(1, domain=self.mesh, subdomain_data=tags, degree=2)

    def surface_edges(self) -> np.ndarray:
        """The two nodes of each of this rank's edges of a section's real surface."""
        geometry = self.mesh.geometry.dofmaps[0][: len(self.cells)]
        node_of = np.zeros(len(self.mesh.geometry.x), np.int64)
        node_of[geometry] = self.cells
        return node_of[entities_to_geometry(self.mesh, 1, self._real_facets)]

    @functools.cached_property
    def _real_facets(self) -> np.ndarray:
        facets = self.dimension - 1
        self.mesh.topology.create_connectivity(facets, self.dimension)
        real = exterior_facet_indices(self.mesh.topology)
        for direction in self.shape.mirrors:
            mirror = locate_entities_boundary(
                self.mesh, facets, lambda x, k=direction: np.abs(x[k]) < 1e-9
            )
            real = np.setdiff1d(real, mirror)
        return real.astype(np.int32)

    def spreading(self, reference_points: np.ndarray) -> Any:
        """The sparse matrix of shape functions (local nodes, points in all cells)."""
        values = self.scalars.element.basix_element.tabulate(0, reference_points)[0, :, :, 0]
        rows = np.repeat(self.cells, len(values), axis=0)
        entries = (np.tile(values, (len(self.cells), 1)).ravel(), rows.ravel())
        starts = np.arange(len(rows) + 1) * rows.shape[1]
        return scipy.sparse.csc_array((*entries, starts), (len(self.points), len(rows)))

    def accumulate(self, values: np.ndarray) -> np.ndarray:
        """Nodal sums over all ranks, from each rank's part."""
        self._scratch.array[:] = values
        self._scratch.scatter_reverse(la.InsertMode.add)
        self._scratch.scatter_forward()
        return self._scratch.array.copy()

    def total(self, values: np.ndarray) -> float:
        """The sum over the whole body, mirror images included, of what this rank owns."""
        return self.shape.copies * self.comm.allreduce(float(np.add.reduce(values, None)))

    def largest(self, values: np.ndarray) -> float:
        return self.comm.allreduce(float(values.max(initial=-np.inf)), MPI.MAX)

    def gather_nodes(self, fields: Fields) -> Fields:
        """Copies in the order of `shape.points`, whole on every rank."""
        return self._gather(fields, self.node_numbers[: self.owned], self.comm.allgather)

    def gather_cells(self, fields: Fields) -> Fields:
        """Copies in the order of `shape.cells`, whole on every rank."""
        return self._gather(fields, self.cell_numbers, self.comm.allgather)

    def collect(self, nodal: Fields, cellwise: Fields) -> Fields:
        """As those two, but for the first rank alone."""
        nodes = self._gather(nodal, self.node_numbers[: self.owned], self.comm.gather)
        return nodes | self._gather(cellwise, self.cell_numbers, self.comm.gather)

    def scatter(self, whole: Fields, nodal: Fields, cellwise: Fields) -> None:
        """The reverse: fill this rank's arrays from any of the same name in `whole`."""
        for fields, numbers in ((nodal, self.node_numbers), (cellwise, self.cell_numbers)):
            for name in fields.keys() & whole.keys():
                fields[name][:] = whole[name][numbers]

    def _gather(self, fields: Fields, numbers: np.ndarray, exchange: Any) -> Fields:
        own = numbers, {name: values[: len(numbers)] for name, values in fields.items()}
        if (received := exchange(own) if self.comm.size > 1 else [own]) is None:
            return {}
        places, parts = zip(*received, strict=True)
        order = np.argsort(np.concatenate(places))
        return {name: np.concatenate([part[name] for part in parts])[order] for name in fields}
