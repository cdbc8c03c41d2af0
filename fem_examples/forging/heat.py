"""Backward-Euler heat flow in the deformed billet, in mm, seconds and mJ.

    V_a (H(T_a) − H(T_a,old)) + Δt (K T)_a + Δt × surface losses = plastic and frictional heat

The heat content is lumped at the nodes, so a sudden chill causes no overshoot below the skin.
"""

from typing import Any, NamedTuple

import numpy as np
import ufl
from dolfinx import fem
from dolfinx.fem import petsc
from petsc4py import PETSc

from flowstress.fem_examples.common.body import Body
from flowstress.fem_examples.common.enthalpy import Enthalpy
from flowstress.fem_examples.forging.case import ForgingCase
from flowstress.fem_examples.forging.mechanics import Mechanics

STEFAN_BOLTZMANN = 5.670374419e-11  # mW/mm²/K⁴
_AIR_CONDUCTIVITY = 0.05  # mW/mm/K, at about 700 K


class HeatStep(NamedTuple):
    temperature: np.ndarray
    lost_to_dies: float
    lost_to_air: float


class HeatFlow:
    def __init__(self, case: ForgingCase, body: Body, mechanics: Mechanics) -> None:
        self._settings, self._body, self._mechanics = case.heat, body, mechanics
        self._enthalpy = Enthalpy(case.law, case.temperature)
        self._volumes = mechanics.project.nodal_volumes
        if case.heat.mode != "coupled":
            return
        material = mechanics.material
        self._conductivity_of = case.law.properties["conductivity"]
        self._conductivity = material.quadrature_function()
        self._form = fem.form(self._conduction(body, mechanics))
        self._matrix = petsc.create_matrix(self._form)
        self._solution = fem.Function(body.scalars).x
        self._solver = PETSc.KSP().create(body.comm)
        self._solver.setType("cg")
        self._solver.getPC().setType("jacobi")
        self._solver.setTolerances(rtol=1e-10, max_it=10_000)

    def content(self, temperature: np.ndarray) -> float:
        """The billet's heat, counted from its reference temperature."""
        return self._body.total((self._volumes * self._enthalpy(temperature))[: self._body.owned])

    def advance(
        self,
        old: np.ndarray,
        time_step: float,
        supplied: np.ndarray,
        die_areas: np.ndarray,
        gaps: np.ndarray,
        air_areas: np.ndarray,
    ) -> HeatStep:
        """One step from nodal temperatures, given the heat supplied to each node.

        `die_areas` face a die across `gaps`, whose air adds its resistance to the contact's:
        1/h = 1/h_contact + gap/k_air. If heat flow were cut off as a node lifts, a chilled face
        would shrink away, warm up and touch again without end.
        """
        content = self._volumes * self._enthalpy(old) + supplied
        if self._settings.mode == "adiabatic":
            return HeatStep(self._enthalpy.temperature(content / self._volumes), 0.0, 0.0)

        settings, mechanics, owned = self._settings, self._mechanics, slice(self._body.owned)
        conductivity = self._conductivity_of(mechanics.project.at_points(old))
        mechanics.material.assign(self._conductivity, time_step * conductivity)
        self._matrix.zeroEntries()
        petsc.assemble_matrix(self._matrix, self._form)
        self._matrix.assemble()
        diagonal, right_side = self._matrix.getDiagonal(), self._matrix.createVecLeft()
        conduction_diagonal = diagonal.array.copy()

        transfer = settings.die_transfer / (1.0 + settings.die_transfer * gaps / _AIR_CONDUCTIVITY)
        to_dies = time_step * (transfer * die_areas)[owned]
        exposure, radiation = time_step * air_areas[owned], settings.emissivity * STEFAN_BOLTZMANN
        new = old[owned]
        # Heat content and radiation are linearised about the last iterate.
        for _ in range(20):
            flux = settings.convection * (new - settings.ambient)
            flux += radiation * (new**4 - settings.ambient**4)
            lost = to_dies * (new - settings.die_temperature), exposure * flux
            slope = self._volumes[owned] * self._enthalpy.capacity(new) + to_dies
            slope += exposure * (settings.convection + 4.0 * radiation * new**3)
            held = self._volumes[owned] * self._enthalpy(new)
            diagonal.array[:] = conduction_diagonal + slope
            right_side.array[:] = content[owned] - held - sum(lost) + slope * new
            self._matrix.setDiagonal(diagonal)
            self._solver.setOperators(self._matrix)
            self._solver.solve(right_side, self._solution.petsc_vec)
            change, new = self._solution.array[owned] - new, self._solution.array[owned].copy()
            if self._body.largest(np.abs(change)) < 1e-3:
                break
        self._solution.scatter_forward()
        return HeatStep(self._solution.array.copy(), *map(self._body.total, lost))

    def _conduction(self, body: Body, mechanics: Mechanics) -> Any:
        """Fourier's law in the deformed body, pulled back to the mesh."""
        gradient, span = mechanics.deformation_gradient, range(body.dimension)
        inverse = ufl.inv(ufl.as_matrix([[gradient[i, j] for j in span] for i in span]))
        trial, test = (
            ufl.dot(ufl.grad(function(body.scalars)), inverse)
            for function in (ufl.TrialFunction, ufl.TestFunction)
        )
        material = mechanics.material
        flux = self._conductivity * ufl.dot(trial, test) * ufl.det(gradient)
        return flux * material.weight * material.dx
