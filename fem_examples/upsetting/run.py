"""The steps of an upsetting run: their size, what is saved, and the summary."""

import time as clock
import warnings
from typing import Any

import numpy as np
from tqdm import tqdm

from flowstress.fem_examples.common import coverage
from flowstress.fem_examples.common.body import Body, on_first_rank
from flowstress.fem_examples.common.output import Output, Results
from flowstress.fem_examples.upsetting.case import (
    DEFAULT_STEP,
    KILONEWTONS_PER_TONNE,
    UpsettingCase,
)
from flowstress.fem_examples.upsetting.checks import Checks
from flowstress.fem_examples.upsetting.forging import Forging, StepFailed
from flowstress.fem_examples.upsetting.press import Stage
from flowstress.fem_examples.upsetting.readings import Readings
from flowstress.plugin.temperatures import TemperatureWarning

# At the default step: the change of temperature aimed for, and the steps of a stage at rest.
_HEATING_PER_STEP = 25.0
_STEPS_AT_REST = 100
_LEAST_STEPS_OF_STROKE = 5
# A dense stroke table takes a step a row, but its fields are saved only about this many times.
_MOST_SAVED_STAGES = 100
_SHORTEST_FRACTION = 1e-4


def run(case: UpsettingCase, body: Body, output: Output, resume: bool, progress: bool) -> Results:
    # A case's temperatures carry their units, and the summary gives the work outside the tests.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", TemperatureWarning)
        return _run(case, body, output, resume, progress)


def _run(case: UpsettingCase, body: Body, output: Output, resume: bool, progress: bool) -> Results:
    forging = Forging(case, body)
    saved = on_first_rank(body.comm, lambda: output.begin(resume))
    march = _March(case, body, forging, output)
    if saved is None:
        march.rows.append(march.readings.history_row())
        march.save()
    else:
        march.restore(saved)
    first_time, started = forging.totals["time"], clock.perf_counter()
    with tqdm(
        total=case.stages[-1].end,
        initial=first_time,
        disable=None if progress and body.comm.rank == 0 else True,
        bar_format="Upsetting {percentage:3.0f}%|{bar}| {elapsed}<{remaining}",
        leave=False,
    ) as bar:
        problem = march.to_the_end(bar) or march.checks.at_the_end(march.rows)
    march.save()
    summary = _summarise(case, body, forging, march, problem)
    summary["resumed_at_s"] = None if saved is None else first_time
    summary["solve_seconds"] = clock.perf_counter() - started
    fields = march.readings.fields()
    return on_first_rank(body.comm, lambda: output.finish(summary, march.rows, fields))


class _March:
    """Each step is a fraction of the longest that the motion of the dies allows."""

    def __init__(self, case: UpsettingCase, body: Body, forging: Forging, output: Output) -> None:
        self._case, self._body, self._forging, self._output = case, body, forging, output
        self.readings = Readings(case, body, forging)
        self.checks = Checks(case, body, forging, self.readings)
        self._fraction, self._rows_saved = 1.0, 0
        strain = np.log(case.height / min(stage.last_height for stage in case.stages))
        self._strain_step = case.step * min(1.0, strain / _LEAST_STEPS_OF_STROKE / DEFAULT_STEP)
        self.rows: list[dict[str, float]] = []

    def to_the_end(self, bar: tqdm) -> str | None:
        """None if the run finishes; else why it could not."""
        totals = self._forging.totals
        aim = _HEATING_PER_STEP * self._case.step / DEFAULT_STEP
        for stage in self._case.stages:
            # Loading, holding and unloading each start with a transient.
            turning = stage.strain_rate(stage.start) * totals["strain_rate"] <= 0
            if turning and totals["time"] == stage.start:
                self._fraction = 0.125
            while totals["time"] < stage.end:
                time = self._next_time(stage)
                try:
                    heating = self._forging.advance(stage, time, 2.0 * aim)
                except StepFailed as failure:
                    self._fraction *= 0.4
                    if self._fraction < _SHORTEST_FRACTION:
                        self._forging.refresh()
                        worst = self.checks.worst_cell()
                        return f"even very short steps fail, because {failure}; {worst}"
                    continue
                effort = (
                    len(self._forging.mechanics.problem.residual_norms)
                    if stage.name == "press"
                    else 0
                )
                growth = min(2.0 if effort <= 12 else 1.0, aim / max(heating, 1e-9))
                self._fraction = min(1.0, self._fraction * growth)
                self.rows.append(self.readings.history_row())
                spacing = 1 if stage.name == "press" or time == stage.end else 10
                spacing += len(self._case.stages) // _MOST_SAVED_STAGES
                if len(self.rows) >= self._rows_saved + spacing:
                    self.save()
                bar.update(time - bar.n)
                if problem := self.checks.after_step(self.rows[-1]):
                    return problem
        return None

    def _next_time(self, stage: Stage) -> float:
        now, step = self._forging.totals["time"], self._case.step
        rate, duration = abs(stage.strain_rate(now)), stage.end - stage.start
        if rate > 0.0:
            longest = self._strain_step / rate
        else:
            steps = _STEPS_AT_REST if stage.name != "press" else 0.2 * _STEPS_AT_REST
            longest = duration * step / DEFAULT_STEP / steps
        # Equal steps to the end of the stage leave no sliver for the last.
        count = np.ceil((stage.end - now) / (self._fraction * min(longest, duration)) - 1e-9)
        return stage.end if count <= 1 else now + (stage.end - now) / count

    def save(self) -> None:
        """Write the fields, the history and a checkpoint, if there is a new row."""
        body, forging = self._body, self._forging
        if self._rows_saved == len(self.rows):
            return
        self._rows_saved = len(self.rows)
        fields = self.readings.fields()
        state = forging.mechanics.material.state
        per_cell = (len(body.cells), len(forging.mechanics.material.points))
        arrays = {
            **{name: body.gather_nodes(values) for name, values in forging.nodal.items()},
            **forging.totals,
            **{
                name: body.gather_cells(values.reshape(*per_cell, *values.shape[1:]))
                for name, values in {**forging.pointwise, "state": state}.items()
            },
            "fraction": self._fraction,
        }
        on_first_rank(body.comm, lambda: self._output.write_step(fields, self.rows, arrays))

    def restore(self, saved: dict[str, np.ndarray]) -> None:
        body, forging = self._body, self._forging
        forging.nodal = {name: saved[name][body.node_numbers] for name in forging.nodal}
        forging.totals.update({name: saved[name][()] for name in forging.totals})
        for name, values in {
            **forging.pointwise,
            "state": forging.mechanics.material.state,
        }.items():
            values[:] = saved[name][body.cell_numbers].reshape(values.shape)
        forging.refresh()
        self._fraction = float(saved["fraction"])
        names = list(self.readings.history_row())
        self.rows = [dict(zip(names, row, strict=True)) for row in saved["history"].tolist()]
        self._rows_saved = len(self.rows)


def _summarise(
    case: UpsettingCase, body: Body, forging: Forging, march: _March, problem: str | None
) -> dict[str, Any]:
    rows = march.rows
    last, totals, mechanics = rows[-1], forging.totals, forging.mechanics
    where = f"at {last['time_s']:.4g} s and {last['reduction']:.1%} reduction"
    peak = max(rows, key=lambda row: row["force_kN"])
    deepest = max(reversed(rows), key=lambda row: row["reduction"])
    supplied, lost = 1e-3 * forging.heat_supplied(), last["heat_to_dies_J"] + last["heat_to_air_J"]
    heat_error = _imbalance(supplied - lost, last["heat_stored_J"], max(supplied, abs(lost)))
    volume, thermal_volume = mechanics.volume_changes()
    penetration = body.largest(mechanics.contact.penetration(mechanics.surface_values))
    return {
        "kind": "upsetting",
        "status": "finished" if problem is None else "stopped",
        "message": None if problem is None else f"stopped {where}: {problem}",
        "law": case.law.name,
        **last,
        "peak_force_kN": peak["force_kN"],
        "peak_force_tonnes": peak["force_kN"] / KILONEWTONS_PER_TONNE,
        "reduction_at_peak": peak["reduction"],
        "max_reduction": deepest["reduction"],
        "work_balance_error": march.checks.work_balance(rows),
        "heat_balance_error": None if case.heat.mode == "isothermal" else heat_error,
        "volume_change": volume,
        "thermal_volume_change": thermal_volume,
        "die_penetration_mm": max(penetration, 0.0),
        "work_outside_tested_box": case.law.tested_box
        and coverage.fractions(totals["work_outside"], totals["plastic_work"]),
        "geometry": body.geometry,
        "cells": len(case.shape.cells),
        "unknowns": len(case.shape.points) * (body.dimension + 1),
        "ranks": body.comm.size,
        "steps": len(rows) - 1,
        "newton_iterations": int(totals["iterations"]),
    }


def _imbalance(first: float, second: float, scale: float) -> float:
    return (first - second) / scale if scale > 0.0 else 0.0
