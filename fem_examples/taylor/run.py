"""The steps of an impact run: when it ends, and the summary."""

import copy
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from flowstress.fem_examples.common import coverage
from flowstress.fem_examples.common.body import Body
from flowstress.fem_examples.common.loop import Observer, Process, Results, Stopped, march
from flowstress.fem_examples.common.workpiece import STATE_COLUMNS, Workpiece
from flowstress.fem_examples.taylor.case import LONGEST_RUN, TaylorCase
from flowstress.fem_examples.taylor.impact import Impact
from flowstress.fem_examples.taylor.readings import Readings, profile

STEP_SAFETY = 0.9
_ROWS, _ROWS_PER_FRAME = 200, 10
_LEAST_STEPS_PER_ROW = 5  # A row costs more than a step.
_MOST_STEP_SHRINKAGE = 300
# Shares of the initial kinetic energy: the plastic work of one round trip of the elastic wave that
# counts as none, and the error in total energy that ends a run.
_NEGLIGIBLE, _MOST_ENERGY_ERROR = 1e-4, 0.05
# A run with no end time finishes by damping out the bar's ringing, which can be a tenth of a stiff
# alloy's shortening: for this many round trips, at this damping ratio of the slowest mode.
_SETTLING_TRIPS, _SETTLING_RATIO = 1.5, 0.7
_ADVICE = "the bar deforms more than a mesh without remeshing or damage can follow"


def run_impact(case: TaylorCase, body: Body, observers: Sequence[Observer]) -> Results:
    # BLAS threads only slow such small products down. The NaN of an inverted cell is caught.
    with threadpool_limits(1), np.errstate(invalid="ignore", divide="ignore"):
        return march(_Taylor(case, body), observers)


class _Taylor(Process):
    """Steps from one row of the history to the next, and back to the last one if a cell fails."""

    kind, frame_spacing = "taylor", _ROWS_PER_FRAME

    def __init__(self, case: TaylorCase, body: Body) -> None:
        self._case, self.body = case, body
        self._impact = Impact(case, body)
        self._readings = Readings(case, body, self._impact)
        self._shortest_step = self._impact.clock["stable_step"] / _MOST_STEP_SHRINKAGE
        self._interval = (case.end or case.expected_duration) / _ROWS
        self._end = case.end or math.inf
        self.rows = [self._readings.history_row(None)]

    def advance(self) -> None:
        self._to_next_row()
        self.rows.append(self._readings.history_row(self.rows[-1]))

    def check(self) -> None:
        case, row = self._case, self.rows[-1]
        if self._impact.clock["stable_step"] < self._shortest_step:
            raise Stopped(
                f"an element is crushed so flat that the stable step is {_MOST_STEP_SHRINKAGE} "
                f"times shorter than at first; {_ADVICE}"
            )
        if self._end == math.inf and self._stopped_deforming():
            self._end = row["time_s"] + _SETTLING_TRIPS * case.round_trip
        if abs(row["total_energy_J"] / self.rows[0]["total_energy_J"] - 1) > _MOST_ENERGY_ERROR:
            raise Stopped(
                f"the total energy is out by over {_MOST_ENERGY_ERROR:.0%}; refine the mesh"
            )
        if self._end == math.inf and row["time_s"] > LONGEST_RUN * case.expected_duration:
            raise Stopped("the bar is still deforming long after it should have; set [time] end")

    @property
    def finished(self) -> bool:
        return self._impact.clock["time"] >= self._end * (1.0 - 1e-12)

    @property
    def progress(self) -> float:
        case, row = self._case, self.rows[-1]
        return row["time_s"] / case.end if case.end else 1 - 1e3 * row["speed_m_s"] / case.speed

    def _to_next_row(self) -> None:
        case, impact, now, end = self._case, self._impact, self._impact.clock, self._end
        damping = 4.0 * math.pi * _SETTLING_RATIO / case.round_trip
        drift = 0.0 if case.wall.held else -1e3 * self.rows[-1]["speed_m_s"]
        arrays = [*impact.nodal.values(), *impact.cellwise.values()]
        before = [array.copy() for array in arrays], copy.deepcopy(impact.sums), now.copy()
        target = (math.floor(now["time"] / self._interval) + 1) * self._interval
        earliest = now["steps"] + _LEAST_STEPS_PER_ROW
        while now["stable_step"] >= self._shortest_step:
            step = STEP_SAFETY * now["stable_step"]
            if end < math.inf:
                # Equal steps to the end leave no sliver for the last.
                step = (end - now["time"]) / math.ceil((end - now["time"]) / step)
                if case.end is None:
                    impact.damp(math.exp(-damping * step), drift)
            impact.advance(step)
            if (now["time"] >= target and now["steps"] >= earliest) or self.finished:
                break

        quality, place = self._readings.worst_cell()
        if now["stable_step"] == 0.0 or not quality > 0.0:
            failed = now["time"]
            for array, old in zip(arrays, before[0], strict=True):
                array[:] = old
            impact.sums.update(before[1])
            now.update(before[2])
            raise Stopped(
                f"by {1e6 * failed:.4g} µs the element that began {place} inverts; {_ADVICE}"
            )

    def _stopped_deforming(self) -> bool:
        """Whether the wall has let go, and a whole round trip has done no plastic work."""
        last, negligible = self.rows[-1], _NEGLIGIBLE * self.rows[0]["total_energy_J"]
        released = last["kinetic_energy_J"] + last["elastic_energy_J"] < negligible
        for row in reversed(self.rows):
            released |= row["wall_force_kN"] <= 0.0 and row["speed_m_s"] <= 0.0
            if row["time_s"] <= last["time_s"] - self._case.round_trip:
                return released and last["plastic_work_J"] - row["plastic_work_J"] < negligible
        return False

    def fields(self) -> dict[str, np.ndarray]:
        return self._readings.fields()

    def workpiece(self) -> Workpiece:
        fields, state = self.fields(), self._impact.elements.update.state
        return Workpiece(
            self._case.shape,
            self._case.temperature,
            {name: fields[name] for name in ("displacement_mm", "temperature_K", "pressure_MPa")},
            self.body.gather_cells({name: state[:, None, k] for name, k in STATE_COLUMNS.items()}),
        )

    def checkpoint(self) -> dict[str, Any]:
        body, impact = self.body, self._impact
        sums = {name: body.comm.allreduce(value) for name, value in impact.sums.items()}
        arrays = body.collect(impact.nodal, impact.cellwise)
        return {**arrays, **sums, **impact.clock, "end": self._end}

    def restore(self, saved: dict[str, np.ndarray]) -> None:
        body, impact = self.body, self._impact
        body.scatter(saved, impact.nodal, impact.cellwise)
        impact.sums.update({name: saved[name] * (body.comm.rank == 0) for name in impact.sums})
        impact.clock.update({name: saved[name].item() for name in impact.clock})
        self._end = float(saved["end"])

    def place(self) -> str:
        return f"{1e6 * self.rows[-1]['time_s']:.4g} µs"

    def summary(self) -> dict[str, Any]:
        case, rows, sums = self._case, self.rows, self._impact.sums
        outside, work = (
            self.body.comm.allreduce(sums[k]) for k in ("work_outside", "plastic_work")
        )
        initial = rows[0]["total_energy_J"]
        outline, undeformed = profile(case.shape, self.fields())
        return {
            "law": case.law.name,
            "peak_wall_force_kN": max(row["wall_force_kN"] for row in rows),
            "initial_energy_J": initial,
            "energy_error": max((row["total_energy_J"] / initial - 1.0 for row in rows), key=abs),
            "work_outside_tested_box": case.law.tested_box and coverage.fractions(outside, work),
            "steps": self._impact.clock["steps"],
            "undeformed_length_mm": undeformed,
            "measured": case.measured,
            "profile": outline,
        }
