"""One step of the forging: equilibrium at the forecast temperatures, then heat flow.

Every work is summed by the trapezoid rule. With one rule for all, they balance however fast the
load changes within a step, and what is left over measures the mesh.
"""

import dataclasses
from typing import Any, NamedTuple

import numpy as np

from flowstress.fem_examples.common import coverage
from flowstress.fem_examples.common.body import Body
from flowstress.fem_examples.common.workpiece import STATE_COLUMNS, Workpiece
from flowstress.fem_examples.forging.case import UpsettingCase
from flowstress.fem_examples.forging.contact import Touch
from flowstress.fem_examples.forging.heat import HeatFlow
from flowstress.fem_examples.forging.mechanics import Mechanics
from flowstress.fem_examples.forging.press import Motion, Ram

# The rest of the frictional heat goes into the dies. With no conduction, the billet's share would
# stay in a skin as thin as the mesh allows and heat it without limit, so then it has none.
_BILLET_SHARE_OF_FRICTION = {"coupled": 0.5, "adiabatic": 0.0, "isothermal": 0.0}
# A step is solved again while its friction is out of date by this share of the press's work.
_FRICTION_LAG, _MOST_FRICTION_PASSES = 3e-3, 8
_SHARE_OF_LARGEST_CHANGE = 0.5
ENERGIES = ("press_work", "plastic_work", "friction_work", "heat_to_dies", "heat_to_air")
# Kelvin. Equilibrium is found at the last rate of heating, carried on by no more than this.
_MOST_FORECAST = 50.0


class StepFailed(Exception):
    """The step was not taken, and a shorter one may succeed."""


class _Work(NamedTuple):
    """The work of a step: by volume at the quadrature points, and for friction at the surface."""

    plastic: np.ndarray
    elastic: np.ndarray
    """It includes that of the pressure on metal that shrinks as it cools."""
    friction: np.ndarray
    pointwise: dict[str, np.ndarray]
    """The values at the step's end, from which the next starts."""


class Forging:
    """All that carries over to the next step is in `nodal`, `cellwise` and `totals`."""

    def __init__(self, case: UpsettingCase, body: Body) -> None:
        self._case, self._body = case, body
        self._friction_share = _BILLET_SHARE_OF_FRICTION[case.heat.mode]
        self.mechanics = mechanics = Mechanics(case, body)
        self.heat = None if case.heat.mode == "isothermal" else HeatFlow(case, body, mechanics)
        self._first_height = case.shape.height(case.shape.points)
        count, material = len(body.points), mechanics.material
        state = material.state.reshape(
            len(body.cells), len(material.points), material.state.shape[1]
        )
        self.cellwise = {name: state[:, :, columns] for name, columns in STATE_COLUMNS.items()}
        given, zeros = case.workpiece.nodal, np.zeros(len(case.shape.points))
        body.scatter(given, {"displacement_mm": mechanics.displacement}, {})
        body.scatter(case.workpiece.pointwise, {}, self.cellwise)
        mechanics.mean_stress = -given.get("pressure_MPa", zeros)[body.node_numbers]
        self.nodal = {
            "values": mechanics.values.copy(),
            "velocity": np.zeros_like(mechanics.values),
            "temperature": case.workpiece.temperatures[body.node_numbers],
            "heating_rate": np.zeros(count),
            "friction_force": np.zeros(count),
            "gap": self._on_nodes(np.maximum(-mechanics.touch().penetration, 0.0)),
            "areas": mechanics.areas(),
            "flow_stress": np.full(count, mechanics.typical_stress),
        }
        self.totals: dict[str, Any] = {
            **dict.fromkeys(("time", "force", "strain_rate", "iterations", *ENERGIES), 0.0),
            "elastic_work": 0.0,
            "billet_height": case.height,
            "height": case.height,
            "stress_scale": mechanics.typical_stress,
            "pressure_scale": mechanics.typical_stress,
            "work_outside": np.zeros(len(coverage.SIDES) + 1),
        }
        self.refresh()
        self._pointwise = mechanics.pointwise()
        self.cellwise |= {name: x.reshape(state.shape[:2]) for name, x in self._pointwise.items()}
        self._take_up_load(given.get("contact_pressure_MPa", zeros)[body.node_numbers])

    def _take_up_load(self, pressure: np.ndarray) -> None:
        """Start from the `pressure` that a last run left on the surface, or else from a guess."""
        mechanics, nodal, nodes = self.mechanics, self.nodal, self.mechanics.contact.nodes
        facing = self._on_nodes(nodal["areas"][nodes, 1])
        # The press works against this from the start, though no row has shown it yet.
        self.totals["held_force"] = 0.5 * self._body.total(pressure * facing)
        if self.totals["held_force"]:
            nodal["normal_force"] = pressure * facing
            self._raise_scales()
        else:
            touching = nodal["gap"] < 1e-9 * self._case.height
            nodal["normal_force"] = mechanics.typical_stress * facing * touching

    @property
    def ram(self) -> Ram:
        return Ram(*(self.totals[name] for name in Ram._fields))

    def workpiece(self) -> Workpiece:
        """Fields that the forging knows nothing of are carried along."""
        body, nodal, given = self._body, self.nodal, self._case.workpiece
        areas = np.maximum(nodal["areas"][:, 1], np.finfo(float).tiny)
        loaded = bool(self.totals["held_force"])
        fields = {
            "displacement_mm": self.mechanics.displacement,
            "temperature_K": nodal["temperature"],
            "pressure_MPa": -self.mechanics.mean_stress,
            "contact_pressure_MPa": loaded * nodal["normal_force"] / areas,
        }
        state = body.gather_cells({name: self.cellwise[name] for name in STATE_COLUMNS})
        return dataclasses.replace(
            given, nodal=given.nodal | body.gather_nodes(fields), pointwise=given.pointwise | state
        )

    def refresh(self) -> None:
        """Bring the solver and stresses into line with the state, at the start or on resuming."""
        self.mechanics.values[:] = self.nodal["values"]
        self.mechanics.set_conditions(self.nodal["temperature"], 0.0, self.totals["stress_scale"])
        self.mechanics.material.update(0.0)

    def advance(self, motion: Motion, most_heating: float) -> float:
        """Take a step, and return its `_heating`. Raises StepFailed."""
        mechanics, time_step = self.mechanics, motion.time - self.totals["time"]
        pressing = motion.activity == "press"
        loads, supplied = self.nodal, np.zeros(len(self._body.points))
        if pressing:
            loads, touch = self._find_equilibrium(motion)
            work = self._work(loads, touch)
            supplied = self._body.accumulate(self._on_nodes(self._friction_share * work.friction))
            supplied += self._case.heat.fraction * mechanics.project.integrate(work.plastic)

        old = temperature = self.nodal["temperature"]
        to_dies = to_air = 0.0
        if self.heat is not None:
            surface, facing = loads["areas"].T
            facing = facing * (motion.activity != "transfer")
            exposed = surface - facing * (loads["normal_force"] > 0.0)
            temperature, to_dies, to_air = self.heat.advance(
                old, time_step, supplied, facing, loads["gap"], exposed
            )
        heating = self._heating(np.abs(temperature - old))
        if not heating <= most_heating:
            mechanics.values[:] = self.nodal["values"]
            raise StepFailed("the temperature changes too fast")

        if pressing:
            self._accept_equilibrium(motion, loads, touch, work)
        self.nodal.update(temperature=temperature, heating_rate=(temperature - old) / time_step)
        self.totals["heat_to_dies"] += to_dies
        self.totals["heat_to_air"] += to_air
        self.totals["time"] = motion.time
        return heating

    def _heating(self, change: np.ndarray) -> float:
        """The mean change of temperature, or a part of the largest: a skin holds little heat."""
        body = self._body
        volumes = self.mechanics.project.nodal_volumes[: body.owned]
        mean = body.total(volumes * change[: body.owned]) / body.total(volumes)
        return max(_SHARE_OF_LARGEST_CHANGE * body.largest(change), mean)

    def _find_equilibrium(self, motion: Motion) -> tuple[dict[str, np.ndarray], Touch]:
        """Solve the step, and return its `_loads` and its contact."""
        mechanics, nodal = self.mechanics, self.nodal
        contact, time_step = mechanics.contact, motion.time - self.totals["time"]
        height, last_height = motion.height, self.totals["height"]
        rate, last_rate = np.log(last_height / height) / time_step, self.totals["strain_rate"]

        if rate * last_rate > 0.0:
            # Going on as in the last step is a far better start than standing still.
            travel = (last_height - height) / (last_height * last_rate)
            mechanics.displacement[:] += nodal["velocity"][:, :-1] * travel
        elif height < last_height and self.totals["force"] == 0.0:
            self._squeeze_evenly(height)
        rise = np.clip(nodal["heating_rate"] * time_step, -_MOST_FORECAST, _MOST_FORECAST)
        strain = np.log(self._first_height / height)
        mechanics.set_conditions(nodal["temperature"] + rise, strain, self.totals["stress_scale"])
        start, travel = nodal["values"][contact.nodes, :-1], last_height - height
        contact.begin_step(height, travel, start, self.totals["pressure_scale"])
        return self._solve(time_step, travel)

    def _solve(self, time_step: float, travel: float) -> tuple[dict[str, np.ndarray], Touch]:
        """Friction starts from the last step's pressures, and catches up if that matters."""
        mechanics, contact, total = self.mechanics, self.mechanics.contact, self._body.total
        bound = self._friction_bound(self.nodal)
        for _ in range(_MOST_FRICTION_PASSES):
            contact.bound_friction(bound)
            converged = mechanics.problem.solve(time_step)
            self.totals["iterations"] += max(len(mechanics.problem.residual_norms) - 1, 0)
            if not converged:
                mechanics.values[:] = self.nodal["values"]
                raise StepFailed(mechanics.problem.failure)
            touch = mechanics.touch()
            loads = self._loads(touch)
            if travel <= 0.0:
                break
            bound = self._friction_bound(loads)
            change = contact.friction_forces(touch, bound) - contact.friction_forces(touch)
            lag = total(change * touch.distance)
            if abs(lag) <= _FRICTION_LAG * 0.5 * total(loads["normal_force"]) * travel:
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

    def _on_nodes(self, on_surface: np.ndarray) -> np.ndarray:
        values = np.zeros(len(self._body.points))
        values[self.mechanics.contact.nodes] = on_surface
        return values

    def _work(self, loads: dict[str, np.ndarray], touch: Touch) -> _Work:
        mechanics, nodes = self.mechanics, self.mechanics.contact.nodes
        material = mechanics.material
        old, new = self._pointwise, mechanics.pointwise()
        mean = {name: 0.5 * (old[name] + new[name]) for name in old}
        flow = material.trial.plastic_work / np.maximum(new["von_mises"], np.finfo(float).tiny)
        friction = 0.5 * (self.nodal["friction_force"] + loads["friction_force"])[nodes]
        return _Work(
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
        self, motion: Motion, loads: dict[str, np.ndarray], touch: Touch, work: _Work
    ) -> None:
        mechanics, body, totals = self.mechanics, self._body, self.totals
        material, height = mechanics.material, motion.height
        mechanics.problem.commit()
        force = body.total(mechanics.contact.press_forces(touch))
        travel, time_step = totals["height"] - height, motion.time - totals["time"]
        billet_height = self._billet_height(height, force, touch)
        shortening = totals["billet_height"] - billet_height
        totals["press_work"] += 0.5 * (force + totals["held_force"]) * shortening
        totals.update(billet_height=billet_height, held_force=force)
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
        totals.update(force=force, height=height, strain_rate=travel / height / time_step)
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
