"""The geometry of quadrilaterals and hexahedra, for many cells at once.

The cell is always the last axis of an array, so that NumPy runs along it. A cell's position is
x(ξ) = Σ m_k φ_k(ξ) on [−1, 1]ᵈ. The modes m_k belong to φ = 1; then to ξ, η, ζ, which make the
Jacobian J at the centre; then to ξη, ξζ, ηζ, ξηζ, which are the hourglass modes.
"""

import functools
import itertools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import ufl
from dolfinx import fem

from flowstress.fem_examples.common.body import Body

# A hexahedron's volume is a weighted sum of the determinants of these sets of modes. For a ring,
# 2π ∫ r dA, the determinants are also multiplied by the radial parts of modes 0, 1 and 2.
_VOLUME_TERMS: dict[int, dict[tuple[int, ...], float]] = {
    3: {(1, 2, 3): 8.0, (1, 4, 5): 8 / 3, (4, 2, 6): 8 / 3, (5, 6, 3): 8 / 3},
    2: {(1, 2): 8 * np.pi, (1, 3): 8 * np.pi / 3, (3, 2): 8 * np.pi / 3},
}
# With its columns in this order, all cofactors of a 3 × 3 matrix come from shifted slices.
_CYCLE = np.array([1, 2, 0, 1])
_SIGNS = np.array([[1.0, -1.0], [-1.0, 1.0]])[:, :, None, None]


Scratch = Callable[[str, tuple[int, ...]], np.ndarray]
"""Gives the array of this name and shape, to be written over."""


def fresh(name: str, shape: tuple[int, ...]) -> np.ndarray:
    return np.empty(shape)


def reused() -> Scratch:
    """For the large arrays of a step. New memory for them would cost as much as their sums."""
    return functools.cache(fresh)


class Geometry(NamedTuple):
    volume: np.ndarray
    """Exact, and negative if the corners go round the other way."""
    gradient: np.ndarray
    """∂ ln volume / ∂x, as (direction, corner, cell)."""
    inverse: np.ndarray
    """J⁻ᵀ"""


class ReferenceCell:
    """Modes and corners are arrays (direction, mode or corner, cell). A flat cell is a ring."""

    def __init__(self, dimension: int) -> None:
        self._dimension = dimension
        self._corners = np.array(list(itertools.product((-1.0, 1.0), repeat=dimension)))[:, ::-1]
        self._products = [
            list(axes)
            for size in range(dimension + 1)
            for axes in itertools.combinations(range(dimension), size)
        ]
        self.basis = np.array([self._corners[:, axes].prod(axis=1) for axes in self._products])
        """φ_k at each corner."""
        self.to_modes = self.basis / len(self.basis)
        self._columns = np.array(list(_VOLUME_TERMS[dimension])).T
        self._weights = np.array(list(_VOLUME_TERMS[dimension].values()))
        weighted = self.to_modes[self._columns] * self._weights[:, None]
        self._cofactors_to_corners = weighted.reshape(-1, len(self.basis)).T.copy()
        self._radii_to_corners = self.to_modes[: len(self._weights)].T * self._weights

    def measure(self, modes: np.ndarray, scratch: Scratch = fresh) -> Geometry:
        cofactors, determinants = _cofactors(modes, self._columns, scratch)
        inverse = cofactors[:, :, 0] * (1.0 / determinants[0])
        terms = determinants
        if self._dimension == 2:
            cofactors *= modes[0, :3]
            terms = determinants * modes[0, :3]
        volume = self._weights @ terms
        listed = cofactors.reshape(len(modes), -1, len(volume))
        gradient = np.matmul(self._cofactors_to_corners, listed, scratch("gradient", modes.shape))
        if self._dimension == 2:
            gradient[0] += self._radii_to_corners @ determinants
        gradient *= 1.0 / volume
        return Geometry(volume, gradient, inverse)

    def gauss_jacobians(self, modes: np.ndarray) -> np.ndarray:
        """det ∂x/∂ξ at each Gauss point. A cell has folded where one changes sign."""
        points = self._corners / np.sqrt(3.0)
        slopes = [
            [
                (j in axes) * points[:, [k for k in axes if k != j]].prod(axis=1)
                for axes in self._products
            ]
            for j in range(self._dimension)
        ]
        tangents = np.hstack(slopes).T @ modes
        return _cofactors(tangents, np.arange(tangents.shape[1]).reshape(len(modes), -1))[1]


def _cofactors(
    vectors: np.ndarray, columns: np.ndarray, scratch: Scratch = fresh
) -> tuple[np.ndarray, np.ndarray]:
    """det M · M⁻ᵀ and det M of the matrices M = vectors[:, columns]: (row, column, set, cell)."""
    size, count = len(vectors), vectors.shape[-1]
    cofactors = scratch("cofactors", (size, *columns.shape, count))
    order = columns if size == 2 else columns[_CYCLE]
    matrices = vectors.take(order, 1, scratch("matrices", (size, *order.shape, count)), "clip")
    if size == 2:
        np.multiply(matrices[::-1, ::-1], _SIGNS, cofactors)
    else:
        product = scratch("product", cofactors.shape[1:])
        for row in range(3):
            above, below = matrices[row - 2], matrices[row - 1]
            np.multiply(above[:3], below[1:], cofactors[row])
            cofactors[row] -= np.multiply(above[1:], below[:3], product)
    first_column = matrices[:, 0 if size == 2 else 2]
    return cofactors, np.einsum("jkn,jkn->kn", first_column, cofactors[:, 0])


def shape_integrals(body: Body) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """∫ N, ∫ N / r and ∫ ∇N over the undeformed volume, as ([direction,] corner, cell).

    The second is the hoop term, which is zero in 3D.
    """
    space = fem.functionspace(body.mesh, ("DG", 1, (body.dimension + 2,)))
    test = ufl.TestFunction(space)
    hoop = 2.0 * np.pi * body.shape.axisymmetric
    weight = hoop * ufl.SpatialCoordinate(body.mesh)[0] if hoop else 1.0
    slopes = sum(test[2 + j].dx(j) for j in range(body.dimension))
    form = ((test[0] + slopes) * weight + hoop * test[1]) * ufl.dx(degree=3)
    values = fem.assemble_vector(fem.form(form)).array.reshape(-1, body.dimension + 2)
    integrals = np.ascontiguousarray(values[space.dofmap.list[: len(body.cells)]].T)
    return integrals[0], integrals[1], integrals[2:]
