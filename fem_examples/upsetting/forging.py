"""One step of the forging: equilibrium at the forecast temperatures, then heat flow.

Every work is summed by the trapezoid rule. With one rule for all, they balance however fast the
load changes within a step, and what is left over measures the mesh.
"""

from typing import Any, NamedTuple

import numpy as np

from flowstress.fem_examples.common import coverage
from flowstress.fem_examples.common.body import Body
from flowstress.fem_examples.upsetting.case import UpsettingCase
from flowstress.fem_examples.upsetting.heat import HeatFlow
from flowstress.fem_examples.upsetting.mechanics import Mechanics
from flowstress.fem_examples.upsetting.press import Stage

# The rest of the frictional heat goes into the dies. With no conduction, the billet's share would
# stay in a skin as thin as the mesh allows and heat it without limit, so then it has none.
_BILLET_SHARE_OF_FRICTION = {"coupled": 0.5, "adiabatic": 0.0, "isothermal": 0.0}
# A step is solved again while its friction is out of date by this share of the press's work.
_FRICTION_LAG, _MOST_FRICTION_PASSES = 3e-3, 8
_SHARE_OF_LARGEST_CHANGE = 0.5
ENERGIES = ("press_work", "plastic_work", "friction_work", "heat_to_dies", "heat_to_air")
_POINTWISE = ("von_mises", "elastic_strain", "mean_stress", "dilatation")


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
    """All that carries over to the next step is in the dictionaries and `material.state`."""

    def __init__(self, case: UpsettingCase, body: Body) -> None:
        self._case, self._body = case, body
        self._friction_share = _BILLET_SHARE_OF_FRICTION[case.heat.mode]
        self.mechanics = mechanics = Mechanics(case, body)
        self.heat = None if case.heat.mode == "isothermal" else HeatFlow(case, body, mechanics)
        count = len(body.points)
        self.nodal = {
            "values": mechanics.values.copy(),
            "velocity": np.zeros_like(mechanics.values),
            "temperature": np.full(count, case.temperature),
            "heating_rate": np.zeros(count),
            "normal_force": np.zeros(count),
            "friction_force": np.zeros(count),
            "gap": self._gaps(),
            "areas": mechanics.areas(),
            "flow_stress": np.full(count, mechanics.typical_stress),
        }
        points = len(mechanics.material.state)
        self.pointwise = {name: np.zeros(points) for name in _POINTWISE}
        self.totals: dict[str, Any] = {
            **dict.fromkeys(("time", "force", "strain_rate", "iterations", *ENERGIES), 0.0),
            "elastic_work": 0.0,
            "billet_height": case.height,
            "height": case.height,
            "stress_scale": mechanics.typical_stress,
            "pressure_scale": mechanics.typical_stress,
            "work_outside": np.zeros(len(coverage.SIDES) + 1),
        }
        nodes = mechanics.contact.nodes
        touching = nodes[
            mechanics.contact.penetration(mechanics.surface_values) > -1e-9 * case.height
        ]
        self.nodal["normal_force"][touching] = (
            mechanics.typical_stress * self.nodal["areas"][touching, 1]
        )
        self.refresh()

    def refresh(self) -> None:
        """Bring the solver and stresses into line with the state, at the start or on resuming."""
        self.mechanics.values[:] = self.nodal["values"]
        self.mechanics.set_conditions(self.nodal["temperature"], 0.0, self.totals["stress_scale"])
        self.mechanics.material.update(0.0)

    def advance(self, stage: Stage, time: float, most_heating: float) -> float:
        """Step to `time`, and return its `_heating`. Raises StepFailed."""
        mechanics, time_step = self.mechanics, time - self.totals["time"]
        pressing = stage.name == "press"
        supplied = np.zeros(len(self._body.points))
        loads = self._find_equilibrium(stage, time) if pressing else self.nodal
        if pressing:
            work = self._work(loads)
            supplied[mechanics.contact.nodes] = self._friction_share * work.friction
            supplied = self._body.accumulate(supplied)
            supplied += self._case.heat.fraction * mechanics.project.integrate(work.plastic)

        old = temperature = self.nodal["temperature"]
        to_dies = to_air = 0.0
        if self.heat is not None:
            surface, facing = (
                loads["areas"][:, 0],
                loads["areas"][:, 1] * (stage.name != "transfer"),
            )
            exposed = surface - facing * (loads["normal_force"] > 0.0)
            temperature, to_dies, to_air = self.heat.advance(
                old, time_step, supplied, facing, loads["gap"], exposed
            )
        heating = self._heating(np.abs(temperature - old))
        if not heating <= most_heating:
            mechanics.values[:] = self.nodal["values"]
            raise StepFailed("the temperature changes too fast")

        if pressing:
            self._accept_equilibrium(stage, time, loads, work)
        self.nodal.update(temperature=temperature, heating_rate=(temperature - old) / time_step)
        self.totals["heat_to_dies"] += to_dies
        self.totals["heat_to_air"] += to_air
        self.totals["time"] = time
        return heating

    def _heating(self, change: np.ndarray) -> float:
        """The mean change of temperature, or a part of the largest: a skin holds little heat."""
        body = self._body
        volumes = self.mechanics.project.nodal_volumes[: body.owned]
        mean = body.total(volumes * change[: body.owned]) / body.total(volumes)
        return max(_SHARE_OF_LARGEST_CHANGE * body.largest(change), mean)

    def _find_equilibrium(self, stage: Stage, time: float) -> dict[str, np.ndarray]:
        """Solve the step, and return its `_loads`."""
        mechanics, nodal, case = self.mechanics, self.nodal, self._case
        contact, time_step = mechanics.contact, time - self.totals["time"]
        share = 1.0 if self._body.dimension - 1 not in case.shape.mirrors else 0.5
        height, last_height = stage.height(time), self.totals["height"]
        rate, last_rate = np.log(last_height / height) / time_step, self.totals["strain_rate"]

        if rate * last_rate > 0.0:
            # Going on as in the last step is a far better start than standing still.
            travel = (last_height - height) / (last_height * last_rate)
            mechanics.displacement[:] += nodal["velocity"][:, :-1] * travel
        elif height < last_height and self.totals["force"] == 0.0:
            self._squeeze_evenly(share * height)
        forecast = nodal["temperature"] + np.clip(nodal["heating_rate"] * time_step, -50.0, 50.0)
        mechanics.set_conditions(
            forecast, np.log(case.height / height), self.totals["stress_scale"]
        )
        start, travel = nodal["values"][contact.nodes, :-1], last_height - height
        contact.begin_step(share * height, travel, start, self.totals["pressure_scale"])
        return self._solve(time_step, travel)

    def _solve(self, time_step: float, travel: float) -> dict[str, np.ndarray]:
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
            loads, values = self._loads(), mechanics.surface_values
            if travel <= 0.0:
                break
            bound = self._friction_bound(loads)
            change = contact.friction_forces(values, bound) - contact.friction_forces(values)
            lag = total(change * contact.slips(values))
            if abs(lag) <= _FRICTION_LAG * 0.5 * total(loads["normal_force"]) * travel:
                break
        return loads

    def _loads(self) -> dict[str, np.ndarray]:
        """The nodal values of the last solve that friction and the loss of heat depend on."""
        mechanics, contact = self.mechanics, self.mechanics.contact
        normal_force, friction_force = np.zeros((2, len(self._body.points)))
        friction_force[contact.nodes] = contact.friction_forces(mechanics.surface_values)
        normal_force[contact.nodes] = contact.normal_forces(mechanics.surface_values)
        stress = self._case.law.evaluate(*self._conditions(), threads=1).stress
        return {
            "normal_force": normal_force,
            "friction_force": friction_force,
            "gap": self._gaps(),
            "flow_stress": mechanics.project(stress),
            "areas": mechanics.areas(),
        }

    def _gaps(self) -> np.ndarray:
        """How far each node of the surface is from the nearer die."""
        contact, gaps = self.mechanics.contact, np.zeros(len(self._body.points))
        gaps[contact.nodes] = np.maximum(-contact.penetration(self.mechanics.surface_values), 0.0)
        return gaps

    def _work(self, loads: dict[str, np.ndarray]) -> _Work:
        mechanics, nodes = self.mechanics, self.mechanics.contact.nodes
        material = mechanics.material
        old, new = self.pointwise, mechanics.pointwise()
        mean = {name: 0.5 * (old[name] + new[name]) for name in old}
        flow = material.trial.plastic_work / np.maximum(new["von_mises"], np.finfo(float).tiny)
        friction = 0.5 * (self.nodal["friction_force"] + loads["friction_force"])[nodes]
        return _Work(
            mean["von_mises"] * flow,
            mean["von_mises"] * (new["elastic_strain"] - old["elastic_strain"])
            + mean["mean_stress"] * (new["dilatation"] - old["dilatation"]),
            friction * mechanics.contact.slips(mechanics.surface_values),
            new,
        )

    def _conditions(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        material = self.mechanics.material
        return material.trial.plastic_strain, material.trial.plastic_rate, material.temperatures()

    def _friction_bound(self, loads: dict[str, np.ndarray]) -> np.ndarray:
        contact, nodes = self.mechanics.contact, self.mechanics.contact.nodes
        strength = loads["flow_stress"][nodes] / np.sqrt(3.0) * loads["areas"][nodes, 1]
        return contact.friction_bound(loads["normal_force"][nodes], strength)

    def _squeeze_evenly(self, upper: float) -> None:
        """A first guess that just fits between the dies."""
        heights = self._body.points[:, -1] + self.mechanics.displacement[:, -1]
        self.mechanics.displacement[:, -1] += heights * min(
            upper / self._body.largest(heights) - 1, 0
        )

    def _accept_equilibrium(
        self, stage: Stage, time: float, loads: dict[str, np.ndarray], work: _Work
    ) -> None:
        mechanics, body, totals = self.mechanics, self._body, self.totals
        material, height = mechanics.material, stage.height(time)
        mechanics.problem.commit()
        # Both dies are counted, whether as mirror images or as two.
        force = 0.5 * body.total(loads["normal_force"])
        travel, time_step = totals["height"] - height, time - totals["time"]
        billet_height = self._billet_height(height, loads["normal_force"])
        shortening = totals["billet_height"] - billet_height
        totals["press_work"] += 0.5 * (force + totals["force"]) * shortening
        totals["billet_height"] = billet_height
        totals["friction_work"] += body.total(work.friction)
        totals["elastic_work"] += body.total(work.elastic * material.volumes)
        plastic = work.plastic * material.volumes
        totals["plastic_work"] += body.total(plastic)
        self.pointwise = work.pointwise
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

    def _billet_height(self, between_dies: float, normal_force: np.ndarray) -> float:
        """The press works over this, and not while it crosses a gap to the billet."""
        body, mechanics, contact = self._body, self.mechanics, self.mechanics.contact
        if force := body.total(normal_force):
            sunk = normal_force[contact.nodes] * contact.penetration(mechanics.surface_values)
            return between_dies + 2.0 * body.total(sunk) / force
        levels = body.points[:, -1] + mechanics.displacement[:, -1]
        mirrored = body.dimension - 1 in self._case.shape.mirrors
        return body.largest(levels) + body.largest(levels if mirrored else -levels)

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
