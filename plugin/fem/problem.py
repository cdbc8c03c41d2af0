"""Quasi-static steps of a weak form that holds materials, solved with PETSc's SNES."""

import itertools
import weakref
from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import numpy as np
import ufl
from dolfinx import fem, la
from dolfinx.fem import petsc
from mpi4py import MPI
from petsc4py import PETSc

from flowstress.plugin.errors import FlowstressError
from flowstress.plugin.fem.coverage import check_coverage, check_listed
from flowstress.plugin.fem.material import Material

_DIRECT_SOLVER = {"ksp_type": "preonly", "pc_type": "lu", "pc_factor_mat_solver_type": "mumps"}
_MOST_ITERATIONS = 40
_MOST_TRIALS = 8
# A Newton step this much smaller than the body and the unknown is rounding error.
_ROUNDING = 1e-13
_serial_numbers = itertools.count()


class NodalForces(Protocol):
    """Forces that depend only on each node's own unknowns, such as contact with a rigid tool."""

    nodes: np.ndarray
    """The local indices of the owned nodes that they act on."""

    def residual(self, values: np.ndarray) -> np.ndarray:
        """Minus the forces (nodes, unknowns a node), given the unknowns in that shape."""
        ...

    def jacobian(self, values: np.ndarray) -> np.ndarray:
        """The residual's derivative (nodes, unknowns, unknowns). Called once an iteration."""
        ...


class Problem:
    """Finds the `unknown` that makes the form `residual` zero.

    The residual is converged once it is `tolerance` times the forces that act on the body, or once
    rounding error is all that is left, as under loads that balance each other. `overlap` lets
    materials share cells, as the layers of an overlay model do.
    """

    def __init__(
        self,
        materials: Material | Sequence[Material],
        residual: Any,
        unknown: fem.Function,
        bcs: Sequence[Any] = (),
        *,
        tolerance: float = 1e-8,
        nodal_forces: NodalForces | None = None,
        petsc_options: Mapping[str, Any] | None = None,
        matrix_type: str | None = None,
        overlap: bool = False,
    ) -> None:
        self.materials = [materials] if isinstance(materials, Material) else list(materials)
        self.unknown, self.tolerance = unknown, tolerance
        self._bcs, self._nodal = list(bcs), nodal_forces
        space = unknown.function_space
        trial = ufl.TrialFunction(space)
        jacobian = ufl.derivative(residual, unknown, trial)
        check_listed(self.materials, residual)
        check_coverage(self.materials, residual, jacobian, space.mesh, overlap)
        for material in self.materials:
            jacobian += material.linearise(residual, unknown, trial)
        options = {"cffi_extra_compile_args": ["-O2", "-ftree-vectorize", "-g0"]}
        self._residual_form = fem.form(residual, jit_options=options)
        self._jacobian_form = fem.form(jacobian, jit_options=options)

        self._comm = space.mesh.comm
        self._width = space.dofmap.index_map_bs
        self._owned = space.dofmap.index_map.size_local * self._width
        self._free = np.ones(len(unknown.x.array), dtype=bool)
        for bc in self._bcs:
            self._free[bc.dof_indices()[0]] = False
        self._committed = unknown.x.array.copy()
        self._residual = fem.Function(space).x
        self._assembled_at: np.ndarray | None = None
        self._time_step = self._force_scale = self._largest_scale = 0.0
        self._on_constraints = self._valid = self._at_rounding = False
        self._body_size = self._largest(space.mesh.geometry.x)

        self.least_force = 0.0
        """The forces on the body count as at least this, as when `nodal_forces` carry them."""
        self.residual_norms: list[float] = []
        """The norm before each iteration of the last solve, and after the last."""
        given = petsc_options or {}
        defaults = {} if given.keys() & {"ksp_type", "pc_type"} else _DIRECT_SOLVER
        self.snes = self._create_snes({**defaults, **given}, matrix_type)

    def step(self, time_step: float) -> None:
        """Solve and commit, or raise an error and leave the last step as it was."""
        if not self.solve(time_step):
            raise FlowstressError(f"the step failed ({self.failure}); take a smaller one")
        self.commit()

    def solve(self, time_step: float) -> bool:
        """Iterate from the unknown's present values. A failed solve is rolled back."""
        self._time_step, self._assembled_at, self.residual_norms = time_step, None, []
        self._at_rounding = False
        solution = self.snes.getSolution()
        solution.array[:] = self.unknown.x.array[: self._owned]
        try:
            self.snes.solve(None, solution)
        except PETSc.Error as error:
            # PETSc wraps whatever a callback raises, bad input and Ctrl-C included.
            self.rollback()
            # It leaves the solution locked, which would fail the next solve.
            self.snes.setSolution(solution.duplicate())
            if error.__cause__ is None:
                raise
            raise error.__cause__ from None
        converged = self.snes.getConvergedReason() > 0
        if converged:
            self._assemble(solution.array_r)
        else:
            self.rollback()
        return converged

    def commit(self) -> None:
        try:
            for material in self.materials:
                material.check_locking()
        except FlowstressError:
            self.rollback()
            raise
        for material in self.materials:
            material.commit()
        self._committed[:] = self.unknown.x.array
        self._largest_scale = max(self._largest_scale, self._force_scale)

    def rollback(self) -> None:
        """Return the unknown and the materials to the last commit."""
        self.unknown.x.array[:] = self._committed
        for material in self.materials:
            material.rollback()

    @property
    def failure(self) -> str:
        """Why the last solve did not converge."""
        if status := max(material.status for material in self.materials):
            return "the stress update reports: " + status.name.lower().replace("_", " ")
        if self.snes.getConvergedReason() == PETSc.SNES.ConvergedReason.DIVERGED_LINEAR_SOLVE:
            return "the linear solver failed"
        return "Newton's method did not converge"

    def _create_snes(self, petsc_options: Mapping[str, Any], matrix_type: str | None) -> Any:
        matrix = petsc.create_matrix(self._jacobian_form, matrix_type)
        snes = PETSc.SNES().create(self._comm)
        # Python cannot see into PETSc, so a cycle through its callbacks would never be freed.
        weak = weakref.proxy(self)
        snes.setFunction(lambda *given: weak._on_residual(*given), matrix.createVecLeft())
        snes.setJacobian(lambda *given: weak._on_jacobian(*given), matrix)
        snes.setSolution(matrix.createVecRight())
        snes.setOptionsPrefix(f"flowstress_{next(_serial_numbers)}_")
        snes.setTolerances(max_it=_MOST_ITERATIONS)
        database = PETSc.Options(snes.getOptionsPrefix())
        for key, value in {"snes_linesearch_type": "basic", **petsc_options}.items():
            database[key] = value
        snes.setFromOptions()
        snes.setLineSearchPreCheck(lambda *given: weak._shorten(*given))
        snes.setConvergenceTest(lambda *given: weak._test_convergence(*given))
        return snes

    def _assemble(self, values: np.ndarray) -> np.ndarray:
        """The owned residual at the owned values given. Collective."""
        residual, owned = self._residual.array, self._owned
        if self._assembled_at is not None and not self._sum(np.any(values != self._assembled_at)):
            return residual[:owned]
        self._assembled_at = values.copy()
        self.unknown.x.array[:owned] = values
        self.unknown.x.scatter_forward()
        self._valid = all([material.update(self._time_step) for material in self.materials])
        residual[:] = 0.0 if self._valid else np.inf
        if not self._valid:
            return residual[:owned]

        fem.assemble_vector(residual, self._residual_form)
        violation = np.zeros_like(residual)
        for bc in self._bcs:
            bc.set(violation, self.unknown.x.array, -1.0)
        size = np.abs(self.unknown.x.array).max(initial=0.0)
        self._on_constraints = not self._sum(np.any(np.abs(violation) > 1e-12 * size))
        if not self._on_constraints:
            fem.apply_lifting(
                residual, [self._jacobian_form], [self._bcs], [self.unknown.x.array], -1.0
            )
        self._residual.scatter_reverse(la.InsertMode.add)
        forces = np.sum(residual[:owned][~self._free[:owned]] ** 2)
        if self._nodal is not None:
            nodal = self._nodal.residual(self._at_nodes(self.unknown.x.array))
            residual.reshape(-1, self._width)[self._nodal.nodes] += nodal
        self._force_scale = np.sqrt(self._sum(forces))
        residual[~self._free] = violation[~self._free]
        return residual[:owned]

    def _on_residual(self, snes: Any, values: Any, result: Any) -> None:
        result.array[:] = self._assemble(values.array_r)

    def _on_jacobian(self, snes: Any, values: Any, matrix: Any, preconditioner: Any) -> None:
        self._assemble(values.array_r)
        matrix.zeroEntries()
        if self._nodal is not None and len(self._nodal.nodes):
            free = self._at_nodes(self._free)
            blocks = self._nodal.jacobian(self._at_nodes(self.unknown.x.array))
            blocks = blocks * free[:, :, None] * free[:, None, :]
            nodes = self._nodal.nodes.astype(PETSc.IntType)[:, None]
            matrix.setValuesBlockedLocalRCV(nodes, nodes, blocks.reshape(len(nodes), -1), True)
        # Last, because it ends by inserting the constrained rows' diagonal.
        petsc.assemble_matrix(matrix, self._jacobian_form, self._bcs)
        matrix.assemble()

    def _shorten(self, values: Any, step: Any) -> bool:
        """Cut Newton's step to where the energy has nearly stopped falling along it.

        The residual's norm is a poor guide here: yielding and contact make it rise on good steps.
        """
        start, direction = values.array_r, step.array
        searching = self._on_constraints
        size = self._body_size + self._largest(start)
        self._at_rounding = self._largest(direction) <= _ROUNDING * size
        first_slope = self._sum(self._assemble(start) @ direction)
        low, low_slope, high, high_slope, length = 0.0, first_slope, 1.0, np.nan, 1.0
        for _ in range(_MOST_TRIALS):
            residual = self._assemble(start - length * direction)
            slope = self._sum(residual @ direction) if self._valid else np.nan
            if self._valid and (not searching or first_slope <= 0.0):
                break
            if abs(slope) <= 0.5 * first_slope or (slope > 0.0 and length == 1.0):
                break
            if slope > 0.0:
                low, low_slope = length, slope
            else:
                high, high_slope = length, slope
            fraction = 0.5 if np.isnan(high_slope) else low_slope / (low_slope - high_slope)
            length = low + (high - low) * np.clip(fraction, 0.2, 0.8)
        direction *= length
        return length != 1.0

    def _test_convergence(self, snes: Any, iteration: int, norms: tuple[float, ...]) -> int:
        reasons, norm = PETSc.SNES.ConvergedReason, norms[2]
        self.residual_norms.append(norm)
        # The earlier forces serve when the body has been unloaded.
        scale = max(self._force_scale, 1e-2 * self._largest_scale, 1e-2 * self.residual_norms[0])
        if self._on_constraints and norm <= self.tolerance * max(scale, self.least_force):
            return reasons.CONVERGED_FNORM_RELATIVE
        if self._on_constraints and self._at_rounding and self._valid:
            return reasons.CONVERGED_SNORM_RELATIVE
        if iteration >= snes.getTolerances()[3]:
            return reasons.DIVERGED_MAX_IT
        return reasons.ITERATING

    def _at_nodes(self, values: np.ndarray) -> np.ndarray:
        assert self._nodal is not None
        return values.reshape(-1, self._width)[self._nodal.nodes]

    def _largest(self, values: np.ndarray) -> float:
        return self._comm.allreduce(float(np.abs(values).max(initial=0.0)), MPI.MAX)

    def _sum(self, value: Any) -> float:
        return self._comm.allreduce(float(value))
