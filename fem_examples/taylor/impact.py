"""The bar's motion by central differences, against a rigid wall at height 0.

Units are N, mm, seconds and tonnes, so that energies are in mJ.
"""

from typing import Any

import numpy as np
from dolfinx import fem, la
from mpi4py import MPI

from flowstress.fem_examples.common import coverage
from flowstress.fem_examples.common.body import Body
from flowstress.fem_examples.common.enthalpy import Enthalpy
from flowstress.fem_examples.taylor.case import TaylorCase
from flowstress.fem_examples.taylor.elements import Elements

LOSSES = (
    "plastic_work",
    "viscous_work",
    "hourglass_work",
    "wall_loss",
    "friction_work",
    "settling_loss",
)


class Impact:
    """All that carries over to the next step is in `nodal`, `cellwise`, `sums` and `clock`.

    Positions and forces belong to the present time, and velocities to the middle of the last step.
    `sums` are those of this rank's part of the mesh, so that a step need not add them up.
    """

    def __init__(self, case: TaylorCase, body: Body) -> None:
        self._case, self._body = case, body
        self.elements = elements = Elements(case.law, body, case.temperature)
        masses = np.bincount(body.cells.T.ravel(), elements.corner_masses.ravel(), len(body.points))
        masses = body.accumulate(masses)
        self._mobility = np.repeat(1.0 / masses[:, None], body.dimension, axis=1)
        for direction in case.shape.mirrors:
            self._mobility[body.points[:, direction] == 0.0, direction] = 0.0
        self._held = (body.points[:, -1] == 0.0) & case.wall.held
        self.masses = masses * (np.arange(len(masses)) < body.owned)
        """Zero at ghost nodes, so that sums over ranks count each node once."""
        self._force_vector = fem.Function(body.vectors(body.dimension)).x

        self.positions, self._velocities = body.points.copy(), np.zeros_like(body.points)
        self._velocities[:, -1] = -case.speed
        self._forces = self._force_vector.array.reshape(body.points.shape)
        self.nodal = {
            "positions": self.positions,
            "velocities": self._velocities,
            "forces": self._forces,
        }
        self._enthalpy = Enthalpy(case.law, case.temperature) if case.heat_fraction else None
        self._work_density = np.zeros(len(body.cells))
        self.cellwise = {**elements.state, "work_density": self._work_density}
        self.sums: dict[str, Any] = {
            **dict.fromkeys((*LOSSES, "wall_impulse"), 0.0),
            "work_outside": np.zeros(len(coverage.SIDES) + 1),
        }
        self.clock = {"time": 0.0, "steps": 0, "last_step": 0.0, "stable_step": 0.0}
        self._find_forces(0.0)

    def advance(self, time_step: float) -> None:
        """Take a step. Afterwards `clock["stable_step"]` is zero on every rank if a cell failed."""
        clock = self.clock
        new, wall = self._accelerate(0.5 * (clock["last_step"] + time_step), time_step)
        self._velocities[:] = new
        for name, value in wall.items():
            self.sums[name] += value
        new *= time_step
        self.positions += new
        clock.update(time=clock["time"] + time_step, steps=clock["steps"] + 1, last_step=time_step)
        self._find_forces(time_step)
        self._take_up_work()

    def damp(self, factor: float, drift: float) -> None:
        """Scale the velocities by `factor`, in a frame that leaves the wall at speed `drift`."""
        before = self.kinetic_energy(self._velocities)
        self._velocities *= factor
        self._velocities[:, -1] += (1.0 - factor) * drift
        self.sums["settling_loss"] += before - self.kinetic_energy(self._velocities)

    def kinetic_energy(self, velocities: np.ndarray) -> float:
        """Of this rank's nodes."""
        return 0.5 * self.masses @ np.einsum("ni,ni->n", velocities, velocities)

    def present_velocities(self) -> tuple[np.ndarray, dict[str, Any]]:
        """The velocities and this rank's sums, brought from half a step ago to the present."""
        step = self.clock["last_step"]
        if step == 0.0:
            return self._velocities, self.sums
        velocities, wall = self._accelerate(0.5 * step, step)
        return velocities, {name: value + wall.get(name, 0.0) for name, value in self.sums.items()}

    def _accelerate(self, duration: float, next_step: float) -> tuple[np.ndarray, dict[str, float]]:
        """The velocities after `duration`, and what the wall took.

        The wall gives each node the least impulse that keeps it out during the next step, and
        pulls only on a held face. Coulomb friction opposes sliding with up to μ times that impulse.
        """
        velocities = self._forces * self._mobility
        velocities *= -duration
        velocities += self._velocities
        overshoot = self.positions[:, -1] * (-1.0 / next_step) - velocities[:, -1]
        nodes = ((overshoot > 0.0) | self._held).nonzero()[0]
        push, masses = overshoot[nodes], self.masses[nodes]
        velocities[nodes, -1] += push
        impulses = masses * push
        wall = {
            "wall_impulse": impulses.sum(),
            "wall_loss": -0.5 * impulses @ (velocities[nodes, -1] + self._velocities[nodes, -1]),
        }
        if self._case.wall.friction > 0.0:
            sliding = velocities[nodes, :-1]
            grip = np.maximum(self._case.wall.friction * push, 1e-300)
            drag = sliding * (grip / np.maximum(np.linalg.norm(sliding, axis=1), grip))[:, None]
            velocities[nodes, :-1] = sliding - drag
            mean = 0.5 * (sliding - drag + self._velocities[nodes, :-1])
            wall["friction_work"] = np.vdot(masses[:, None] * drag, mean)
        return velocities, wall

    def _find_forces(self, time_step: float) -> None:
        self._forces.fill(0.0)
        response = self.elements.advance(self.positions, time_step, self._forces)
        self.sums["viscous_work"] += response.viscous_work
        self.sums["hourglass_work"] += response.hourglass_work
        stable = np.array(response.stable_step)
        if self._body.comm.size > 1:
            self._force_vector.scatter_reverse(la.InsertMode.add)
            self._force_vector.scatter_forward()
            self._body.comm.Allreduce(MPI.IN_PLACE, stable, MPI.MIN)
        self.clock["stable_step"] = float(stable)

    def _take_up_work(self) -> None:
        elements, box = self.elements, self._case.law.tested_box
        update = elements.update
        work = update.plastic_work * elements.volumes
        self.sums["plastic_work"] += work.sum()
        if box is not None:
            conditions = (update.plastic_strain, update.plastic_rate, elements.temperature)
            self.sums["work_outside"] += coverage.work_outside(box.outside(*conditions), work)
        if self._enthalpy is not None:
            self._work_density += update.plastic_work
            heat = self._case.heat_fraction * self._work_density
            elements.temperature[:] = self._enthalpy.temperature(heat)
