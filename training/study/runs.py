"""One model trained once, and the file that lets an interrupted study keep it."""

import hashlib
import json
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import numpy as np

from flowstress.plugin import FlowstressError
from flowstress.plugin.files import MEGABYTE, read_text
from flowstress.plugin.outputs import Outputs
from flowstress.training.study.contenders import Trained
from flowstress.training.study.task import Task

_RUN_FILE_LIMIT = 100 * MEGABYTE
_MOST_BINS = 41
# A stress above e³⁰ MPa is no prediction, and its square would overflow the metrics.
_LARGEST_LOG_STRESS = 30.0


class LayerWeights(NamedTuple):
    """A histogram of equal bins from −largest to largest."""

    deviation: float
    largest: float
    counts: list[int]


@dataclass(frozen=True)
class Run:
    seed: int
    stress: dict[str, np.ndarray]
    """The prediction in MPa at each set of the task's points."""
    layers: list[LayerWeights]


def record(trained: Trained, task: Task, seed: int) -> Run:
    stress = {}
    for part, points in task.points.items():
        log_stress = trained.log_stress(points.strain, points.rate, points.temperature)
        if not np.all(log_stress < _LARGEST_LOG_STRESS):
            raise FlowstressError("its stress is not finite")
        stress[part] = np.exp(log_stress, dtype=float)
    layers = []
    for weights in trained.weights:
        largest = float(np.abs(weights).max()) or 1.0
        bins = min(_MOST_BINS, 2 * round(0.5 * weights.size**0.5) + 1)  # Odd, to centre one on 0.
        counts, _ = np.histogram(weights, bins, (-largest, largest))
        layers.append(LayerWeights(float(weights.std()), largest, counts.tolist()))
    return Run(seed, stress, layers)


class RunFiles:
    """A task's saved runs. One made from other curves, settings or another release is ignored."""

    def __init__(self, folder: Path, task: Task, outputs: Outputs) -> None:
        self._folder, self._task, self._outputs = folder, task, outputs
        digest = hashlib.sha256(f"{version('flowstress')} {task.lesson.settings}".encode())
        for curve in task.lesson.curves:
            digest.update(np.r_[curve.temperature, curve.rate, curve.strain, curve.stress].data)
        digest.update(np.array(task.held_out).tobytes())
        self._fingerprint = digest.hexdigest()

    def save(self, model: str, run: Run) -> None:
        document = {
            "fingerprint": self._fingerprint,
            "stress_MPa": {part: values.tolist() for part, values in run.stress.items()},
            "layers": [layer._asdict() for layer in run.layers],
        }
        self._outputs.write({self.path(model, run.seed): json.dumps(document)})

    def load(self, model: str, seed: int) -> Run | None:
        """None if the run has to be made: its file is missing, stale or damaged."""
        try:
            document = json.loads(read_text(self.path(model, seed), _RUN_FILE_LIMIT))
            if document["fingerprint"] != self._fingerprint:
                return None
            stress = {
                part: np.array(document["stress_MPa"][part], float).reshape(points.stress.shape)
                for part, points in self._task.points.items()
            }
            return Run(seed, stress, [LayerWeights(**layer) for layer in document["layers"]])
        except (ValueError, KeyError, TypeError):
            return None

    def path(self, model: str, seed: int) -> Path:
        return self._folder / f"{self._task.edge}-{model}-seed{seed}.json"
