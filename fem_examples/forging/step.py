"""One step of the forging: equilibrium at the forecast temperatures, then heat flow.

Every work is summed by the trapezoid rule. With one rule for all, they balance however fast the
load changes within a step, and what is left over measures the mesh.
"""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from flowstress.fem_examples.common import coverage
from flowstress.fem_examples.common.body import Body
from flowstress.fem_examples.common.workpiece import STATE_COLUMNS, Workpiece
from flowstress.fem_examples.forging.case import ForgingCase
from flowstress.fem_examples.forging.contact import Touch
from flowstress.fem_examples.forging.equilibrium import Equilibrium, Solution, StepTooLong
from flowstress.fem_examples.forging.heat import HeatFlow
from flowstress.fem_examples.forging.mechanics import Mechanics
from flowstress.fem_examples.forging.presses.press import Motion, Ram

# The rest of the frictional heat goes into the dies. With no conduction, the billet's share would
# stay in a skin as thin as the mesh allows and heat it without limit, so then it has none.
_BILLET_SHARE_OF_FRICTION = {"coupled": 0.5, "adiabatic": 0.0, "isothermal": 0.0}
# A node of a new mesh that is within this share of its spacing from a die is pressed against it.
_TOUCHING = 0.05
_IN_MOTION = ("velocity", "heating_rate", "flow_stress", "friction_MPa")
_SHARE_OF_LARGEST_CHANGE = 0.5
ENERGIES = ("press_work", "plastic_work", "friction_work", "heat_to_dies", "heat_to_air")


Vet = Callable[[Ram, float], str | None]
"""Why a step is too long, if it is, given where it ends and its largest plastic strain."""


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
        self._equilibrium = Equilibrium(
            case, body, mechanics, self.nodal, self.cellwise, self.totals
        )
        self.refresh()
        self._pointwise = mechanics.pointwise()
        self._pointwise["drift"] = mechanics.drift(self._pointwise)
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
        nodal.update(gap=mechanics.on_nodes(np.maximum(-touch.penetration, 0.0)))
        nodal.update(areas=mechanics.areas())
        facing = mechanics.on_nodes(nodal["areas"][contact.nodes, 1])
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
        return self._equilibrium.ram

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
        self._equilibrium.move_dies(self.totals["height"])

    def advance(self, motion: Motion, most_heating: float, vet: Vet) -> float:
        """Take a step, or the one that the press makes of it, and return its `_heating`.

        Raises StepFailed.
        """
        mechanics, pressing = self.mechanics, motion.activity == "press"
        loads, supplied = self.nodal, np.zeros(len(self._body.points))
        if pressing:
            solution = self._equilibrium.find(motion)
            motion, loads = motion._replace(time=solution.ram.time), solution.loads
            work = self._work(loads, solution.touch)
            if objection := vet(solution.ram, self._body.largest(work.strain)):
                mechanics.problem.rollback()
                mechanics.values[:] = self.nodal["values"]
                raise StepTooLong(objection)
            supplied = self._body.accumulate(
                mechanics.on_nodes(self._friction_share * work.friction)
            )
            supplied += self._case.heat.fraction * mechanics.project.integrate(work.plastic)

        old = temperature = self.nodal["temperature"]
        time_step, to_dies, to_air = motion.time - self.totals["time"], 0.0, 0.0
        if self.heat is not None:
            surface, facing = loads["areas"].T
            facing = facing * (motion.activity != "transfer")
            if motion.activity == "rest":
                facing = facing * (1.0 - mechanics.on_nodes(mechanics.touch().lift))
            exposed = surface - facing * (loads["normal_force"] > 0.0)
            temperature, to_dies, to_air = self.heat.advance(
                old, time_step, supplied, facing, loads["gap"], exposed
            )
        heating = self._heating(np.abs(temperature - old))
        if not heating <= most_heating:
            mechanics.values[:] = self.nodal["values"]
            raise StepTooLong("the temperature changes too fast")

        if pressing:
            self._accept(solution, work)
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

    def _work(self, loads: dict[str, np.ndarray], touch: Touch) -> _Work:
        mechanics, nodes = self.mechanics, self.mechanics.contact.nodes
        material = mechanics.material
        old, new = self._pointwise, mechanics.pointwise()
        mean = {name: 0.5 * (old[name] + new[name]) for name in new}
        new["drift"] = mechanics.drift(new)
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

    def _accept(self, solution: Solution, work: _Work) -> None:
        ram, billet_height, loads, _ = solution
        mechanics, body, totals = self.mechanics, self._body, self.totals
        material, time_step = mechanics.material, ram.time - totals["time"]
        mechanics.problem.commit()
        totals.update(ram._asdict(), held_force=ram.force, billet_height=billet_height)
        totals["friction_work"] += body.total(work.friction)
        totals["elastic_work"] += body.total(work.elastic * material.volumes)
        plastic = work.plastic * material.volumes
        totals["plastic_work"] += body.total(plastic)
        for name, values in work.pointwise.items():
            self._pointwise[name][:] = values
        if self._case.law.tested_box is not None:
            beyond = self._case.law.tested_box.outside(*mechanics.conditions())
            outside = body.comm.allreduce(coverage.work_outside(beyond, plastic))
            totals["work_outside"] = totals["work_outside"] + body.shape.copies * outside
        self.nodal.update(
            velocity=(mechanics.values - self.nodal["values"]) / time_step,
            values=mechanics.values.copy(),
            **loads,
        )
        self._raise_scales()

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
