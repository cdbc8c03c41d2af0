"""The steps of a forging run: their size, and the summary."""

import itertools
from typing import Any

import numpy as np

from flowstress.fem_examples.common import coverage
from flowstress.fem_examples.common.body import Body
from flowstress.fem_examples.common.loop import Process, Stopped
from flowstress.fem_examples.common.workpiece import Workpiece
from flowstress.fem_examples.forging.case import KILONEWTONS_PER_TONNE, ForgingCase
from flowstress.fem_examples.forging.checks import Checks
from flowstress.fem_examples.forging.equilibrium import PressHeld, StepFailed, StepTooLong
from flowstress.fem_examples.forging.presses.press import DEFAULT_STEP, Motion, Ram
from flowstress.fem_examples.forging.readings import Readings
from flowstress.fem_examples.forging.step import Forging

# Kelvin, at the default step. A step aims at this mean change, and fails at twice as much.
_HEATING_PER_STEP = 25.0
# Loading, holding and unloading each start with a transient, so with this share of a step.
_FIRST_FRACTION = 0.125
_CUT, _SHORTEST_FRACTION = 0.4, 1e-4
# After more Newton iterations than this, a longer step would likely fail.
_EASY_STEP = 12


class Upsetting(Process):
    """A forging on one mesh. Each step is a fraction of the longest that the press allows."""

    def __init__(self, case: ForgingCase, body: Body) -> None:
        self.kind, self._checks, self._fraction = case.kind, Checks(case), 1.0
        self._build(case, body)
        self.rows = [self._row()]

    def _build(self, case: ForgingCase, body: Body, totals: dict[str, Any] | None = None) -> None:
        self._case, self.body = case, body
        self._forging = Forging(case, body, totals)
        self._readings = Readings(case, body, self._forging)
        self._checks.watch(body, self._forging, self._readings)

    @property
    def finished(self) -> bool:
        return self._case.press.motion(self._forging.ram, 1.0) is None

    @property
    def progress(self) -> float:
        return self._case.press.progress(self._forging.ram)

    def advance(self) -> None:
        press, aim = self._case.press, _HEATING_PER_STEP * self._case.step / DEFAULT_STEP
        if press.turns(self._forging.ram):
            self._fraction = _FIRST_FRACTION
        if self._fraction < _SHORTEST_FRACTION:
            raise Stopped(f"the steps have become too short to go on; {self._checks.worst_cell()}")
        failures = itertools.count(1)
        while True:
            motion = press.motion(self._forging.ram, self._fraction)
            assert motion is not None
            try:
                heating = self._forging.advance(motion, 2.0 * aim, self._vet)
                break
            except PressHeld:
                self._forging.totals["held"] = 1.0
                self._forging.refresh()
                return
            except StepFailed as failure:
                self._fraction *= _CUT
                if self._fraction < _SHORTEST_FRACTION:
                    self._forging.refresh()
                    cause = f"even very short steps fail, because {failure}"
                    raise Stopped(f"{cause}; {self._checks.worst_cell()}") from failure
                if not isinstance(failure, StepTooLong):
                    self._after_failure(next(failures))
        # A ring's bore may close, but the history keeps its columns.
        row = self._row()
        self.rows.append({name: row.get(name, 0.0) for name in self.rows[0]})
        easy = len(self._forging.mechanics.problem.residual_norms) <= _EASY_STEP
        most = 2.0 if easy or motion.activity != "press" else 1.0
        growth = min(most, aim / max(heating, 1e-9), self._growth(motion))
        self._fraction = min(1.0, self._fraction * growth)
        self.frame_spacing = motion.frame_spacing

    def _vet(self, trial: Ram, strain: float) -> str | None:
        return None

    def _after_failure(self, count: int) -> None:
        """Before a step is tried again, having failed this often."""

    def _growth(self, motion: Motion) -> float:
        """How much longer than the last the mesh allows the next step to be."""
        return np.inf

    def _row(self) -> dict[str, float]:
        return self._readings.history_row()

    def check(self) -> None:
        if cause := self._checks.after_step(self.rows[-1]):
            raise Stopped(cause)
        if self.finished and (cause := self._checks.at_the_end(self.rows)):
            raise Stopped(cause)

    def fields(self) -> dict[str, np.ndarray]:
        return self._readings.fields()

    def workpiece(self) -> Workpiece:
        return self._forging.workpiece()

    def checkpoint(self) -> dict[str, Any]:
        arrays = self.body.collect(self._forging.nodal, self._forging.cellwise)
        return {**arrays, **self._forging.totals, "fraction": self._fraction}

    def restore(self, saved: dict[str, np.ndarray]) -> None:
        forging = self._forging
        self.body.scatter(saved, forging.nodal, forging.cellwise)
        forging.totals.update({name: saved[name][()] for name in forging.totals})
        forging.refresh()
        self._fraction = float(saved["fraction"])

    def place(self) -> str:
        return f"{self.rows[-1]['time_s']:.4g} s and {self.rows[-1]['reduction']:.1%} reduction"

    def summary(self) -> dict[str, Any]:
        case, body, rows, forging = self._case, self.body, self.rows, self._forging
        last, totals, mechanics = rows[-1], forging.totals, forging.mechanics
        peak = max(rows, key=lambda row: row["force_kN"])
        supplied = 1e-3 * forging.heat_supplied()
        lost = last["heat_to_dies_J"] + last["heat_to_air_J"]
        scale = max(supplied, abs(lost))
        heat_error = (supplied - lost - last["heat_stored_J"]) / scale if scale > 0.0 else 0.0
        gaps = case.dies.nearest(body.points + mechanics.displacement, forging.ram.height).gap
        volume, thermal_volume, volume_error = mechanics.volume_changes()
        return {
            "law": case.law.name,
            "peak_force_kN": peak["force_kN"],
            "peak_force_tonnes": peak["force_kN"] / KILONEWTONS_PER_TONNE,
            "reduction_at_peak": peak["reduction"],
            "max_reduction": max(row["reduction"] for row in rows),
            "work_balance_error": self._checks.work_balance(rows),
            "heat_balance_error": None if case.heat.mode == "isothermal" else heat_error,
            "volume_change": volume,
            "thermal_volume_change": thermal_volume,
            "volume_error": volume_error,
            "die_penetration_mm": max(body.largest(-gaps), 0.0),
            "work_outside_tested_box": case.law.tested_box
            and coverage.fractions(totals["work_outside"], totals["plastic_work"]),
            "unknowns": len(case.shape.points) * (body.dimension + 1),
            "steps": len(rows) - 1,
            "newton_iterations": int(totals["iterations"]),
        }
