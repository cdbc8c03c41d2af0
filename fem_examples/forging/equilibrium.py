"""A step's equilibrium, with friction, the dies' shape and the press in line with it."""

from typing import Any, NamedTuple

import numpy as np

from flowstress.fem_examples.common.body import Body
from flowstress.fem_examples.forging.case import ForgingCase
from flowstress.fem_examples.forging.contact import Touch
from flowstress.fem_examples.forging.mechanics import Mechanics
from flowstress.fem_examples.forging.presses.press import Motion, Ram

# A step is solved again while its friction is out of date by this share of the press's work.
_FRICTION_LAG, _MOST_PASSES = 3e-3, 8
# And, a few times, while a die's plane is out by this share of the nodes' spacing.
_PLANE_ERROR, _MOST_PASSES_FOR_SHAPE = 0.01, 4
# Between shaped dies the first solve only corrects the forecast, so it can be rough.
_SHAPED_TOLERANCES = 3e-2, 3e-4
_MOST_REVISIONS = 12
# Kelvin. Equilibrium is found at the last rate of heating, carried on by no more than this.
_MOST_FORECAST = 50.0


class StepFailed(Exception):
    """The step was not taken, and a shorter one may succeed."""


class StepTooLong(StepFailed):
    """It was solved, so the mesh is not at fault."""


class PressHeld(Exception):
    """The press can take no further step."""


class Solution(NamedTuple):
    ram: Ram
    billet_height: float
    loads: dict[str, np.ndarray]
    touch: Touch


class Equilibrium:
    """`nodal`, `cellwise` and `totals` are the state before the step, which it reads as it goes."""

    def __init__(
        self,
        case: ForgingCase,
        body: Body,
        mechanics: Mechanics,
        nodal: dict[str, np.ndarray],
        cellwise: dict[str, np.ndarray],
        totals: dict[str, Any],
    ) -> None:
        self._case, self._body, self.mechanics = case, body, mechanics
        self.nodal, self.cellwise, self.totals = nodal, cellwise, totals

    @property
    def ram(self) -> Ram:
        return Ram(*(self.totals[name] for name in Ram._fields))

    def find(self, motion: Motion) -> Solution:
        """Solve the step, and again for as long as the press could not have taken it."""
        mechanics, ram, total = self.mechanics, self.ram, self._body.total
        shift = self.nodal["velocity"][:, :-1] / (ram.speed or 1.0)
        for _ in range(_MOST_REVISIONS):
            loads, touch = self._find_equilibrium(motion, shift)
            force, travel = total(mechanics.contact.press_forces(touch)), ram.height - motion.height
            billet_height = self._billet_height(motion.height, force, touch)
            shortening = self.totals["billet_height"] - billet_height
            trial = Ram(
                motion.time,
                motion.height,
                travel / (motion.time - ram.time),
                force,
                ram.press_work + 0.5 * (force + self.totals["held_force"]) * shortening,
                self._sensitivity() if self._case.press.yields else 0.0,
                motion.blow,
                0.0,
                False,
            )
            if (revised := self._case.press.revised(ram, trial)) is None:
                return Solution(trial, billet_height, loads, touch)
            if revised.height == ram.height:
                raise PressHeld
            motion, shift = revised, (mechanics.values - self.nodal["values"])[:, :-1] / travel
            mechanics.values[:] = self.nodal["values"]
        raise StepFailed("the press finds no motion that keeps within its force or energy")

    def _find_equilibrium(
        self, motion: Motion, shift: np.ndarray
    ) -> tuple[dict[str, np.ndarray], Touch]:
        """Solve the step, and return its `_loads` and its contact.

        `shift` is how the nodes are likely to move for each mm of the dies' travel.
        """
        mechanics, nodal, ram, case = self.mechanics, self.nodal, self.ram, self._case
        time_step, travel = motion.time - ram.time, ram.height - motion.height
        if going_on := travel * ram.speed > 0.0:
            # Going on as in the last step is a far better start than standing still.
            mechanics.displacement[:] += shift * travel
        elif travel > 0.0 and ram.force == 0.0 and not case.sizing:
            self._squeeze_evenly(motion.height)
        rise = np.clip(nodal["heating_rate"] * time_step, -_MOST_FORECAST, _MOST_FORECAST)
        self.move_dies(motion.height)
        self._temperature = nodal["temperature"] + rise
        if case.sizing:
            rate = self.cellwise["plastic_strain_rate"].ravel()
            self._stabilise(rate * travel / (ram.speed or np.inf), nodal["flow_stress"])
            if going_on:
                mechanics.seat(nodal["normal_force"])
        else:
            strain = np.log(case.shape.height(case.shape.points) / motion.height)
            softness = strain / self.totals["stress_scale"]
            mechanics.set_conditions(self._temperature, softness)
        return self._solve(time_step, motion.height)

    def _stabilise(self, strain: np.ndarray, flow_stress: np.ndarray) -> None:
        """For a step of this plastic strain at the quadrature points."""
        softness = np.abs(strain) / self.mechanics.project.at_points(flow_stress)
        self.mechanics.set_conditions(self._temperature, softness, self.cellwise["drift"].ravel())

    def move_dies(self, height: float) -> None:
        contact, totals = self.mechanics.contact, self.totals
        start = self.nodal["values"][contact.nodes, :-1]
        contact.begin_step(height, totals["height"] - height, start, totals["pressure_scale"])
        self.mechanics.face_dies(self.mechanics.nearest_dies(height))

    def _solve(self, time_step: float, height: float) -> tuple[dict[str, np.ndarray], Touch]:
        """Friction and the dies' planes start from a forecast, and catch up if that matters."""
        mechanics, contact, total = self.mechanics, self.mechanics.contact, self._body.total
        bound, travel = self._friction_bound(self.nodal), self.totals["height"] - height
        shaped, problem = self._case.sizing is not None, mechanics.problem
        if shaped:
            squares = total(self.nodal["normal_force"] ** 2) / self._body.shape.copies
            problem.least_force = np.sqrt(squares) * bool(self.totals["force"])
        for done in range(1, _MOST_PASSES + 1):
            if shaped:
                problem.tolerance = _SHAPED_TOLERANCES[bool(done > 1 or travel <= 0.0)]
            contact.bound_friction(bound)
            converged = problem.solve(time_step)
            self.totals["iterations"] += max(len(problem.residual_norms) - 1, 0)
            if not converged:
                mechanics.values[:] = self.nodal["values"]
                raise StepFailed(problem.failure)
            touch = mechanics.touch()
            loads = self._loads(touch)
            if travel <= 0.0 or done == _MOST_PASSES:
                break
            last_bound, bound = bound, self._friction_bound(loads)
            change = contact.friction_forces(touch, bound) - contact.friction_forces(touch)
            lag = total(change * touch.distance)
            settled = abs(lag) <= _FRICTION_LAG * 0.5 * total(loads["normal_force"]) * travel
            if shaped and done < _MOST_PASSES_FOR_SHAPE:
                nearest = mechanics.nearest_dies(height)
                error = contact.plane_error(nearest, mechanics.displacement[contact.nodes])
                settled = settled and done > 1 and self._body.largest(error) <= _PLANE_ERROR
                if not settled:
                    strain = mechanics.material.trial.plastic_rate * time_step
                    self._stabilise(strain, loads["flow_stress"])
                    mechanics.face_dies(nearest)
                    mechanics.seat(loads["normal_force"])
            if settled:
                break
            if shaped and done > 1:  # A wall's pressure and its friction can overshoot in turn.
                bound = 0.5 * (bound + last_bound)
        return loads, touch

    def _loads(self, touch: Touch) -> dict[str, np.ndarray]:
        """The nodal values of the last solve that friction and the loss of heat depend on."""
        mechanics = self.mechanics
        stress = self._case.law.evaluate(*self.mechanics.conditions(), threads=1).stress
        return {
            "normal_force": mechanics.on_nodes(touch.normal_force),
            "friction_force": mechanics.on_nodes(mechanics.contact.friction_forces(touch)),
            "gap": mechanics.on_nodes(np.maximum(-touch.penetration, 0.0)),
            "flow_stress": mechanics.project(stress),
            "areas": mechanics.areas(),
        }

    def _sensitivity(self) -> float:
        """d ln σ / d ln ṗ of the last solve, as a mean by work."""
        material, total = self.mechanics.material, self._body.total
        flow = self._case.law.evaluate(*self.mechanics.conditions(), threads=1)
        work = material.trial.plastic_work * material.volumes
        slopes = flow.d_rate * material.trial.plastic_rate / np.maximum(flow.stress, 1e-300)
        return total(work * slopes) / max(total(work), 1e-300)

    def _friction_bound(self, loads: dict[str, np.ndarray]) -> np.ndarray:
        contact, nodes = self.mechanics.contact, self.mechanics.contact.nodes
        strength = loads["flow_stress"][nodes] / np.sqrt(3.0) * loads["areas"][nodes, 1]
        return contact.friction_bound(loads["normal_force"][nodes], strength)

    def _squeeze_evenly(self, height: float) -> None:
        """A first guess that just fits between the dies."""
        levels = self._body.points[:, -1] + self.mechanics.displacement[:, -1]
        top = self._body.largest(levels) * (2 if self._case.shape.mirrored else 1)
        self.mechanics.displacement[:, -1] += levels * min(height / top - 1.0, 0.0)

    def _billet_height(self, between_dies: float, force: float, touch: Touch) -> float:
        """The press works over this, and not while it crosses a gap to the billet."""
        body = self._body
        if force:
            return between_dies + body.total(touch.normal_force * touch.penetration) / force
        if self._case.sizing:
            return between_dies
        levels = body.points[:, -1] + self.mechanics.displacement[:, -1]
        return body.largest(levels) + body.largest(levels if body.shape.mirrored else -levels)
