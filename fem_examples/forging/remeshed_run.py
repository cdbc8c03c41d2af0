"""A forging between shaped dies, which gets a new mesh whenever it has worn one out."""

import dataclasses
from typing import Any

import numpy as np

from flowstress.fem_examples.common.body import Body
from flowstress.fem_examples.common.enthalpy import Enthalpy
from flowstress.fem_examples.common.loop import Stopped, on_first_rank
from flowstress.fem_examples.common.remeshing.transfer import transferred
from flowstress.fem_examples.common.remeshing.triangles import MeshingFailed
from flowstress.fem_examples.common.workpiece import ORIGIN, Workpiece
from flowstress.fem_examples.forging import closing
from flowstress.fem_examples.forging.case import ForgingCase
from flowstress.fem_examples.forging.presses.press import DEFAULT_STEP, Motion, Ram
from flowstress.fem_examples.forging.profile_dies import ProfileDies
from flowstress.fem_examples.forging.remesher import Inspection, Remesher
from flowstress.fem_examples.forging.run import Upsetting
from flowstress.fem_examples.forging.seams import Seams

# At the default step, a step aims at this plastic strain, as a mean by work, and at this in a cell.
_MEAN_STRAIN, _LARGEST_STRAIN = 0.05, 0.5
# And at this change of the load, or of that which would upset the whole billet if that is more.
_LOAD_CHANGE = 0.1
# A step that passes either of the last two by this factor is taken again, unless it is shorter than
# this share of the height, or faster than the last by this factor.
_LEEWAY, _SHORT_TRAVEL, _JUMP_OF_SPEED = 2.0, 1e-4, 1.5
# A step that fails this often is tried on a new mesh, with its sizes scaled by each of the second.
_FAILURES_PER_MESH, _ROUGHENINGS = 3, (0.9, 1.15)
# Folds within this many largest cells of each other are one lap.
_SAME_LAP = 2.0
# A pocket counts as unfilled if it is wider than this many finest cells.
_UNFILLED = 0.25
_SAVED = "workpiece/"


class RemeshedForging(Upsetting):
    def __init__(self, case: ForgingCase, body: Body) -> None:
        assert case.sizing is not None and isinstance(case.dies, ProfileDies)
        self._sizing, self._dies = case.sizing, case.dies
        self._remeshes, self._fresh = 0, True
        self._seams = Seams(case.workpiece.laps)
        super().__init__(case, body)
        self._full_load = self._checks.full_load

    def _build(self, case: ForgingCase, body: Body, totals: dict[str, Any] | None = None) -> None:
        super()._build(case, body, totals)
        self._remesher = Remesher(case.shape, self._dies, self._sizing)

    def advance(self) -> None:
        if not self._fresh:
            inspection = self._inspect()
            if inspection.wear() * self._sizing.frequency >= 1.0:
                self._remesh(inspection)
        super().advance()
        self._fresh = False
        if self.finished:
            self._note_laps(self._inspect())

    def workpiece(self) -> Workpiece:
        return dataclasses.replace(super().workpiece(), laps=self._seams.laps)

    def _after_failure(self, count: int) -> None:
        attempt, rest = divmod(count, _FAILURES_PER_MESH)
        if not rest and attempt <= len(_ROUGHENINGS):
            self._forging.refresh()
            self._remesh(self._inspect(), _ROUGHENINGS[attempt - 1])

    def _vet(self, trial: Ram, strain: float) -> str | None:
        """Dies can fill within a step, and a peak or an energy would then be missed."""
        ram, leeway = self._forging.ram, _LEEWAY * max(self._case.step / DEFAULT_STEP, 1.0)
        if strain > leeway * _LARGEST_STRAIN:
            return "a cell is strained too far in one step"
        # A load also jumps with the speed, as a blow starts, however short the step.
        steady = ram.force and trial.speed < _JUMP_OF_SPEED * ram.speed
        long = ram.height - trial.height > _SHORT_TRAVEL * self._case.height
        rise = (trial.force - ram.force) / max(ram.force, 1e3 * self._full_load)
        if steady and long and rise > leeway * _LOAD_CHANGE:
            return "the load rises too far in one step"
        return None

    def _growth(self, motion: Motion) -> float:
        if motion.activity != "press":
            return np.inf
        mean, largest = self._forging.strain_increments()
        # The rows of a pause have no load.
        loads = (row["force_kN"] for row in reversed(self.rows) if row["force_kN"])
        now, before = next(loads, 0.0), next(loads, 0.0)
        change = abs(now - before) / max(now, before, self._full_load)
        used = max(mean / _MEAN_STRAIN, largest / _LARGEST_STRAIN, change / _LOAD_CHANGE, 1e-9)
        return self._case.step / DEFAULT_STEP / used

    def _inspect(self) -> Inspection:
        strokes = [row["stroke_mm"] for row in self.rows[-2:]]
        workpiece = self._forging.workpiece(in_motion=True)
        return Inspection(self._remesher, workpiece, self._forging.ram, strokes[-1] - strokes[0])

    def _remesh(self, inspection: Inspection, roughening: float = 1.0) -> None:
        case, comm = self._case, self.body.comm
        enthalpy = None if self._forging.heat is None else Enthalpy(case.law, case.temperature)
        try:
            new = on_first_rank(
                comm,
                lambda: transferred(
                    inspection.workpiece, inspection.new_mesh(roughening), enthalpy
                ),
            )
        except MeshingFailed as error:
            raise Stopped(f"the billet cannot be remeshed, because {error}") from error
        self._note_laps(inspection)
        self._seams.move(inspection.workpiece, new)
        self._start_on(new, self._forging.totals)
        self._remeshes, self._fresh = self._remeshes + 1, True

    def _start_on(self, workpiece: Workpiece, totals: dict[str, Any]) -> None:
        case = dataclasses.replace(self._case, workpiece=workpiece)
        self._build(case, Body(workpiece.shape, self.body.comm), totals)

    def _note_laps(self, inspection: Inspection) -> None:
        moment = {key: self.rows[-1][key] for key in ("time_s", "stroke_mm")}
        reach = _SAME_LAP * self._sizing.largest
        self._seams.add(inspection.workpiece, inspection.laps, reach, moment)

    def _row(self) -> dict[str, float]:
        return super()._row() | {"operation": 1, "remeshes": self._remeshes}

    def fields(self) -> dict[str, np.ndarray]:
        fields, given = super().fields(), self._case.workpiece
        moved = given.shape.points + fields["displacement_mm"] - given.nodal[ORIGIN]
        return fields | {"displacement_mm": moved, ORIGIN: given.nodal[ORIGIN]}

    def checkpoint(self) -> dict[str, Any]:
        saved = {_SAVED + name: x for name, x in self.workpiece().arrays().items()}
        counts = {"remeshes": self._remeshes, "fresh": int(self._fresh)}
        return super().checkpoint() | saved | counts

    def restore(self, saved: dict[str, np.ndarray]) -> None:
        arrays = {name.removeprefix(_SAVED): x for name, x in saved.items() if _SAVED in name}
        self._start_on(Workpiece.from_arrays(arrays), self._forging.totals)
        self._remeshes, self._fresh = int(saved["remeshes"]), bool(saved["fresh"])
        self._seams = Seams(self._case.workpiece.laps)
        super().restore(saved)

    def place(self) -> str:
        return f"{self.rows[-1]['time_s']:.4g} s and {self.rows[-1]['stroke_mm']:.4g} mm of stroke"

    def summary(self) -> dict[str, Any]:
        summary, ram, dies = super().summary(), self._forging.ram, self._dies
        stroke, workpiece = self._case.height - ram.height, self.workpiece()
        metal, (upper, lower) = workpiece.positions[self._remesher.loop], dies.drawn
        filled, pockets = closing.filling(
            *dies.at(ram.height), metal, workpiece.shape, _UNFILLED * self._sizing.finest
        )
        operation = {
            "ended": "closed" if self.finished else "stopped",
            **self._case.press.outcome(ram),
            "peak_force_kN": summary["peak_force_kN"],
            "press_work_J": 1e-3 * ram.press_work,
            "stroke_mm": stroke,
            "gap_mm": closing.gap_after(upper, lower, stroke),
            "filled_fraction": filled,
            "unfilled": pockets,
        }
        return summary | {
            "laps": self._seams.summary(workpiece),
            "reached_melting": self._checks.reached_melting(self.rows),
            "operations": [operation],
            "cell_size_mm": self._sizing.largest,
        }
