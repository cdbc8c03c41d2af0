"""What a study found, and the tables that it writes."""

import csv
import io
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from flowstress.plugin.outputs import Outputs
from flowstress.training.curves.curve import Curve
from flowstress.training.study.metrics import Metrics, score
from flowstress.training.study.runs import Run
from flowstress.training.study.task import Task

METRICS_FILE, PREDICTIONS_FILE = "metrics.csv", "predictions.csv"


@dataclass
class Outcome:
    """One model on one task. `part` is "training" or "held_out"."""

    task: Task
    model: str
    runs: list[Run] = field(default_factory=list)
    failure: str | None = None
    """Why the model has no runs. If one restart fails none counts, or the rest would flatter it."""

    def scores(self, part: str) -> np.ndarray:
        """A row of Metrics for each restart."""
        measured = self.task.points[part].stress
        return np.array([score(measured, run.stress[part]) for run in self.runs])

    def mean(self, part: str) -> Metrics:
        """The mean of the restarts' metrics, not the metrics of their mean prediction."""
        return Metrics(*self.scores(part).mean(axis=0).tolist())

    def spread(self, part: str) -> Metrics | None:
        """The sample standard deviation, if there are two restarts or more."""
        if len(self.runs) < 2:
            return None
        return Metrics(*self.scores(part).std(axis=0, ddof=1).tolist())


@dataclass(frozen=True)
class Study:
    curves: list[Curve]
    notes: list[str]
    tasks: dict[str, Task]
    outcomes: dict[str, dict[str, Outcome]]
    """By edge, then by model."""
    provenance: dict[str, Any] = field(default_factory=dict)
    """The files and options, as a law file would record them."""

    def finished(self, edge: str) -> list[Outcome]:
        return [outcome for outcome in self.outcomes[edge].values() if outcome.runs]

    def save_tables(self, folder: Path, outputs: Outputs | None = None) -> None:
        tables = {}
        for name, rows in (METRICS_FILE, self._metrics()), (PREDICTIONS_FILE, self._predictions()):
            text = io.StringIO()
            csv.writer(text, lineterminator="\n").writerows(
                [f"{cell:.8g}" if isinstance(cell, float) else cell for cell in row] for row in rows
            )
            tables[folder / name] = text.getvalue()
        (outputs or Outputs()).write(tables)

    def _metrics(self) -> Iterator[list[Any]]:
        names = [name + suffix for name in Metrics._fields for suffix in ("", "_std")]
        yield ["edge", "model", "set", "restarts", *names, "failure"]
        for edge, outcomes in self.outcomes.items():
            for model, outcome in outcomes.items():
                if outcome.failure:
                    yield [edge, model, "", 0, *[""] * len(names), outcome.failure]
                    continue
                for part in outcome.task.points:
                    spread = outcome.spread(part) or [""] * len(Metrics._fields)
                    pairs = zip(outcome.mean(part), spread, strict=True)
                    cells = [cell for pair in pairs for cell in pair]
                    yield [edge, model, part, len(outcome.runs), *cells, ""]

    def _predictions(self) -> Iterator[list[Any]]:
        point = ["strain", "strain_rate", "temperature_K", "stress_MPa"]
        yield ["edge", "model", "seed", "set", *point, "predicted_MPa"]
        for edge, task in self.tasks.items():
            for outcome in self.finished(edge):
                for run in outcome.runs:
                    for part, points in task.points.items():
                        for values in np.column_stack([*points, run.stress[part]]).tolist():
                            yield [edge, outcome.model, run.seed, part, *values]
