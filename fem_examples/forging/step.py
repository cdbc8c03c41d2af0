"""One step of the forging: equilibrium at the forecast temperatures, then heat flow.

Every work is summed by the trapezoid rule. With one rule for all, they balance however fast the
load changes within a step, and what is left over measures the mesh.
"""

import dataclasses
from typing import Any, NamedTuple

import numpy as np

from flowstress.fem_examples.common import coverage
from flowstress.fem_examples.common.body import Body
from flowstress.fem_examples.common.fields import determinant
from flowstress.fem_examples.common.workpiece import STATE_COLUMNS, Workpiece
from flowstress.fem_examples.forging.case import ForgingCase
from flowstress.fem_examples.forging.contact import Touch
from flowstress.fem_examples.forging.heat import HeatFlow
from flowstress.fem_examples.forging.mechanics import Mechanics
from flowstress.fem_examples.forging.presses.press import Motion, Ram

# The rest of the frictional heat goes into the dies. With no conduction, the billet's share would
# stay in a skin as thin as the mesh allows and heat it without limit, so then it has none.
_BILLET_SHARE_OF_FRICTION = {"coupled": 0.5, "adiabatic": 0.0, "isothermal": 0.0}
# A step is solved again while its friction is out of date by this share of the press's work.
_FRICTION_LAG, _MOST_PASSES = 3e-3, 8
# And, a few times, while a die's plane is out by this share of the nodes' spacing.
_PLANE_ERROR, _MOST_PASSES_FOR_SHAPE = 0.01, 4
# Between shaped dies the first solve only corrects the forecast, so it can be rough.
_SHAPED_TOLERANCES = 3e-2, 3e-4
_MOST_REVISIONS = 12
# A node of a new mesh that is within this share of its spacing from a die is pressed against it.
_TOUCHING = 0.05
_IN_MOTION = ("velocity", "heating_rate", "flow_stress", "friction_MPa")
_SHARE_OF_LARGEST_CHANGE = 0.5
ENERGIES = ("press_work", "plastic_work", "friction_work", "heat_to_dies", "heat_to_air")
# Kelvin. Equilibrium is found at the last rate of heating, carried on by no more than this.
_MOST_FORECAST = 50.0


class StepFailed(Exception):
    """The step was not taken, and a shorter one may succeed."""


class _Work(NamedTuple):
    """The work of a step: by volume at the quadrature points, and for friction at the surface."""

    strain: np.ndarray
    """The plastic strain."""
    plastic: np.ndarray
    elastic: np.ndarray
    """It includes that of the pressure on metal that shrinks as it cools."""
    friction: np.ndarray
    pointwise: dict[str, np.ndarray]
    """The values at the step's end, from which the next starts."""


class Forging:
    """All that carries over to the next step is in `nodal`, `cellwise` and `totals`."""

    def __init__(self, case: ForgingCase, body: Body, totals: dict[str, Any] | None = None) -> None:
        """`totals` are those of the same run on its last mesh."""
        self._case, self._body = case, body
        self._friction_share = _BILLET_SHARE_OF_FRICTION[case.heat.mode]
        self.mechanics = mechanics = Mechanics(case, body)
        self.heat = None if case.heat.mode == "isothermal" else HeatFlow(case, body, mechanics)
        count, material = len(body.points), mechanics.material
        by_cell = len(body.cells), len(material.points)
        state = material.state.reshape(*by_cell, material.state.shape[1])
        self.cellwise = {name: state[:, :, columns] for name, columns in STATE_COLUMNS.items()}
        given = {name: x[body.node_numbers] for name, x in case.workpiece.nodal.items()}
        body.scatter(case.workpiece.pointwise, {}, self.cellwise)
        mechanics.displacement[:] = given.get("displacement_mm", 0.0)
        mechanics.mean_stress = -given.get("pressure_MPa", np.zeros(count))
        self.nodal = {
            "values": mechanics.values.copy(),
            "velocity": given.get("velocity", np.zeros_like(mechanics.values)),
            "temperature": case.workpiece.temperatures[body.node_numbers],
            "heating_rate": given.get("heating_rate", np.zeros(count)),
            "flow_stress": given.get("flow_stress", np.full(count, mechanics.typical_stress)),
        }
        self.totals = dict(totals) if totals else self._first_totals()
        self.refresh()
        self._pointwise = mechanics.pointwise()
        self._pointwise["drift"] = self._drift(self._pointwise)
        self.cellwise |= {name: x.reshape(by_cell) for name, x in self._pointwise.items()}
        self._take_up_load(given)

    def _first_totals(self) -> dict[str, Any]:
        case, stress = self._case, self.mechanics.typical_stress
        return {
            **dict.fromkeys((*Ram._fields, *ENERGIES, "elastic_work", "iterations"), 0.0),
            "held_force": 0.0,
            "blow": 1,
            "billet_height": case.height,
            "height": case.height,
            "stress_scale": stress,
            "pressure_scale": stress,
            "first_heat": self.heat.content(self.nodal["temperature"]) if self.heat else 0.0,
            "work_outside": np.zeros(len(coverage.SIDES) + 1),
        }

    def _take_up_load(self, given: dict[str, np.ndarray]) -> None:
        """Start from the pressure that a last run or mesh left on the surface, or from a guess."""
        mechanics, nodal, contact = self.mechanics, self.nodal, self.mechanics.contact
        touch = mechanics.touch()
        nodal.update(gap=self._on_nodes(np.maximum(-touch.penetration, 0.0)))
        nodal.update(areas=mechanics.areas())
        facing = self._on_nodes(nodal["areas"][contact.nodes, 1])
        if self._case.sizing:
            facing[contact.nodes] *= -touch.penetration < _TOUCHING * contact.spacing
        forces = given.get("contact_pressure_MPa", 0.0) * facing
        nodal.update(normal_force=forces, friction_force=given.get("friction_MPa", 0.0) * facing)
        if self.totals["time"]:
            return
        # The press works against this from the start, though no row has shown it yet.
        held = -self._body.total(forces[contact.nodes] * touch.lift * touch.normal[:, -1])
        self.totals["held_force"] = held
        if held:
            self._raise_scales()
        else:
            touching = nodal["gap"] < 1e-9 * self._case.height
            nodal["normal_force"] = mechanics.typical_stress * facing * touching

    @property
    def ram(self) -> Ram:
        return Ram(*(self.totals[name] for name in Ram._fields))

    def workpiece(self, in_motion: bool = False) -> Workpiece:
        """Fields that the forging knows nothing of are carried along.

        `in_motion` adds those that the next step needs in order to go on as the last did.
        """
        body, nodal, given = self._body, self.nodal, self._case.workpiece
        areas = np.maximum(nodal["areas"][:, 1], np.finfo(float).tiny)
        loaded = bool(self.totals["held_force"])
        fields = {
            "displacement_mm": self.mechanics.displacement,
            "temperature_K": nodal["temperature"],
            "pressure_MPa": -self.mechanics.mean_stress,
            "contact_pressure_MPa": loaded * nodal["normal_force"] / areas,
        }
        if in_motion:
            moving = nodal | {"friction_MPa": nodal["friction_force"] / areas}
            fields |= {name: moving[name] for name in _IN_MOTION}
        carried = {name: x for name, x in given.nodal.items() if name not in _IN_MOTION}
        state = body.gather_cells({name: self.cellwise[name] for name in STATE_COLUMNS})
        return dataclasses.replace(
            given, nodal=carried | body.gather_nodes(fields), pointwise=given.pointwise | state
        )

    def refresh(self) -> None:
        """Bring the solver and stresses into line with the state, at the start or on resuming."""
        mechanics = self.mechanics
        mechanics.values[:] = self.nodal["values"]
        mechanics.set_conditions(self.nodal["temperature"], 0.0)
        mechanics.material.update(0.0)
        self._move_dies(self.totals["height"])

    def advance(self, motion: Motion, most_heating: float, most_strain: float) -> float:
        """Take a step, or the one that the press makes of it, and return its `_heating`.

        Raises StepFailed.
        """
        mechanics, pressing = self.mechanics, motion.activity == "press"
        loads, supplied = self.nodal, np.zeros(len(self._body.points))
        if pressing:
            ram, loads, touch = self._press(motion)
            motion = motion._replace(time=ram.time)
            work = self._work(loads, touch)
            if self._body.largest(work.strain) > most_strain:
                mechanics.problem.rollback()
                mechanics.values[:] = self.nodal["values"]
                raise StepFailed("a cell is strained too far in one step")
            supplied = self._body.accumulate(self._on_nodes(self._friction_share * work.friction))
            supplied += self._case.heat.fraction * mechanics.project.integrate(work.plastic)

        old = temperature = self.nodal["temperature"]
        time_step, to_dies, to_air = motion.time - self.totals["time"], 0.0, 0.0
        if self.heat is not None:
            surface, facing = loads["areas"].T
            facing = facing * (motion.activity != "transfer")
            if motion.activity == "rest":
                facing = facing * (1.0 - self._on_nodes(mechanics.touch().lift))
            exposed = surface - facing * (loads["normal_force"] > 0.0)
            temperature, to_dies, to_air = self.heat.advance(
                old, time_step, supplied, facing, loads["gap"], exposed
            )
        heating = self._heating(np.abs(temperature - old))
        if not heating <= most_heating:
            mechanics.values[:] = self.nodal["values"]
            raise StepFailed("the temperature changes too fast")

        if pressing:
            self._accept_equilibrium(ram, loads, touch, work)
        else:
            self.totals["idle"] += time_step
        self.nodal.update(temperature=temperature, heating_rate=(temperature - old) / time_step)
        self.totals["heat_to_dies"] += to_dies
        self.totals["heat_to_air"] += to_air
        self.totals["time"] = motion.time
        return heating

    def strain_increments(self) -> tuple[float, float]:
        """The plastic strain of the last step that pressed: its mean by work, and its largest."""
        material, total = self.mechanics.material, self._body.total
        work = material.trial.plastic_work * material.volumes
        strain = material.trial.plastic_work / np.maximum(self._pointwise["von_mises"], 1e-300)
        return total(work * strain) / max(total(work), 1e-300), self._body.largest(strain)

    def _heating(self, change: np.ndarray) -> float:
        """The mean change of temperature, or a part of the largest: a skin holds little heat."""
        body = self._body
        volumes = self.mechanics.project.nodal_volumes[: body.owned]
        mean = body.total(volumes * change[: body.owned]) / body.total(volumes)
        return max(_SHARE_OF_LARGEST_CHANGE * body.largest(change), mean)

    def _press(self, motion: Motion) -> tuple[Ram, dict[str, np.ndarray], Touch]:
        """Solve the step, and again for as long as the press could not have taken it."""
        mechanics, ram, total = self.mechanics, self.ram, self._body.total
        shift = self.nodal["velocity"][:, :-1] / (ram.speed or 1.0)
        for _ in range(_MOST_REVISIONS):
            loads, touch = self._find_equilibrium(motion, shift)
            force, travel = total(mechanics.contact.press_forces(touch)), ram.height - motion.height
            shortening = self.totals["billet_height"] - self._billet_height(
                motion.height, force, touch
            )
            trial = Ram(
                motion.time,
                motion.height,
                travel / (motion.time - ram.time),
                force,
                ram.press_work + 0.5 * (force + self.totals["held_force"]) * shortening,
                self._sensitivity() if self._case.press.yields else 0.0,
                motion.blow,
                0.0,
            )
            if (revised := self._case.press.revised(ram, trial)) is None:
                return trial, loads, touch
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
        self._move_dies(motion.height)
        if case.sizing:
            strain = self.cellwise["plastic_strain_rate"].ravel() * travel / (ram.speed or np.inf)
            softness = strain / mechanics.project.at_points(nodal["flow_stress"])
            mechanics.set_conditions(
                nodal["temperature"] + rise, softness, self._pointwise["drift"]
            )
            if going_on:
                mechanics.seat(nodal["normal_force"])
        else:
            strain = np.log(case.shape.height(case.shape.points) / motion.height)
            softness = strain / self.totals["stress_scale"]
            mechanics.set_conditions(nodal["temperature"] + rise, softness)
        return self._solve(time_step, motion.height)

    def _move_dies(self, height: float) -> None:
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
                problem.tolerance = _SHAPED_TOLERANCES[done > 1]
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
            bound = self._friction_bound(loads)
            change = contact.friction_forces(touch, bound) - contact.friction_forces(touch)
            lag = total(change * touch.distance)
            settled = abs(lag) <= _FRICTION_LAG * 0.5 * total(loads["normal_force"]) * travel
            if shaped and done < _MOST_PASSES_FOR_SHAPE:
                nearest = mechanics.nearest_dies(height)
                error = contact.plane_error(nearest, mechanics.displacement[contact.nodes])
                settled = settled and done > 1 and self._body.largest(error) <= _PLANE_ERROR
                if not settled:
                    mechanics.face_dies(nearest)
                    mechanics.seat(loads["normal_force"])
            if settled:
                break
        return loads, touch

    def _loads(self, touch: Touch) -> dict[str, np.ndarray]:
        """The nodal values of the last solve that friction and the loss of heat depend on."""
        mechanics = self.mechanics
        stress = self._case.law.evaluate(*self._conditions(), threads=1).stress
        return {
            "normal_force": self._on_nodes(touch.normal_force),
            "friction_force": self._on_nodes(mechanics.contact.friction_forces(touch)),
            "gap": self._on_nodes(np.maximum(-touch.penetration, 0.0)),
            "flow_stress": mechanics.project(stress),
            "areas": mechanics.areas(),
        }

    def _sensitivity(self) -> float:
        """d ln σ / d ln ṗ of the last solve, as a mean by work."""
        material, total = self.mechanics.material, self._body.total
        flow = self._case.law.evaluate(*self._conditions(), threads=1)
        work = material.trial.plastic_work * material.volumes
        slopes = flow.d_rate * material.trial.plastic_rate / np.maximum(flow.stress, 1e-300)
        return total(work * slopes) / max(total(work), 1e-300)

    def _drift(self, pointwise: dict[str, np.ndarray]) -> np.ndarray:
        """The change of volume that neither heat nor pressure accounts for. It sums to nothing."""
        return determinant(self.mechanics.material.deformation) - 1.0 - pointwise["dilatation"]

    def _on_nodes(self, on_surface: np.ndarray) -> np.ndarray:
        values = np.zeros(len(self._body.points))
        values[self.mechanics.contact.nodes] = on_surface
        return values

    def _work(self, loads: dict[str, np.ndarray], touch: Touch) -> _Work:
        mechanics, nodes = self.mechanics, self.mechanics.contact.nodes
        material = mechanics.material
        old, new = self._pointwise, mechanics.pointwise()
        mean = {name: 0.5 * (old[name] + new[name]) for name in new}
        new["drift"] = self._drift(new)
        flow = material.trial.plastic_work / np.maximum(new["von_mises"], np.finfo(float).tiny)
        friction = 0.5 * (self.nodal["friction_force"] + loads["friction_force"])[nodes]
        return _Work(
            flow,
            mean["von_mises"] * flow,
            mean["von_mises"] * (new["elastic_strain"] - old["elastic_strain"])
            + mean["mean_stress"] * (new["dilatation"] - old["dilatation"]),
            friction * touch.distance,
            new,
        )

    def _conditions(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        material = self.mechanics.material
        return material.trial.plastic_strain, material.trial.plastic_rate, material.temperatures()

    def _friction_bound(self, loads: dict[str, np.ndarray]) -> np.ndarray:
        contact, nodes = self.mechanics.contact, self.mechanics.contact.nodes
        strength = loads["flow_stress"][nodes] / np.sqrt(3.0) * loads["areas"][nodes, 1]
        return contact.friction_bound(loads["normal_force"][nodes], strength)

    def _squeeze_evenly(self, height: float) -> None:
        """A first guess that just fits between the dies."""
        levels = self._body.points[:, -1] + self.mechanics.displacement[:, -1]
        top = self._body.largest(levels) * (2 if self._case.shape.mirrored else 1)
        self.mechanics.displacement[:, -1] += levels * min(height / top - 1.0, 0.0)

    def _accept_equilibrium(
        self, ram: Ram, loads: dict[str, np.ndarray], touch: Touch, work: _Work
    ) -> None:
        mechanics, body, totals = self.mechanics, self._body, self.totals
        material, time_step = mechanics.material, ram.time - totals["time"]
        mechanics.problem.commit()
        totals.update(ram._asdict(), held_force=ram.force)
        totals["billet_height"] = self._billet_height(ram.height, ram.force, touch)
        totals["friction_work"] += body.total(work.friction)
        totals["elastic_work"] += body.total(work.elastic * material.volumes)
        plastic = work.plastic * material.volumes
        totals["plastic_work"] += body.total(plastic)
        for name, values in work.pointwise.items():
            self._pointwise[name][:] = values
        if self._case.law.tested_box is not None:
            beyond = coverage.outside(self._case.law.tested_box, *self._conditions())
            outside = body.comm.allreduce(coverage.work_outside(beyond, plastic))
            totals["work_outside"] = totals["work_outside"] + body.shape.copies * outside
        self.nodal.update(
            velocity=(mechanics.values - self.nodal["values"]) / time_step,
            values=mechanics.values.copy(),
            **loads,
        )
        self._raise_scales()

    def _billet_height(self, between_dies: float, force: float, touch: Touch) -> float:
        """The press works over this, and not while it crosses a gap to the billet."""
        body = self._body
        if force:
            return between_dies + body.total(touch.normal_force * touch.penetration) / force
        if self._case.sizing:
            return between_dies
        levels = body.points[:, -1] + self.mechanics.displacement[:, -1]
        return body.largest(levels) + body.largest(levels if body.shape.mirrored else -levels)

    def _raise_scales(self) -> None:
        """Keep up with a billet that chills or a friction hill that grows far past the start."""
        nodal, totals, total = self.nodal, self.totals, self._body.total
        volumes = self.mechanics.project.nodal_volumes[: self._body.owned]
        stress = total(volumes * nodal["flow_stress"][: len(volumes)]) / total(volumes)
        totals["stress_scale"] = max(totals["stress_scale"], 0.5 * stress)
        if area := total(nodal["areas"][nodal["normal_force"] > 0.0, 1]):
            pressure = total(nodal["normal_force"]) / area
            totals["pressure_scale"] = max(totals["pressure_scale"], 0.5 * pressure)

    def heat_supplied(self) -> float:
        plastic = self._case.heat.fraction * self.totals["plastic_work"]
        return plastic + self._friction_share * self.totals["friction_work"]
