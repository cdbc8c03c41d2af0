"""One compression test of a cylinder or a ring, as an upsetting case."""

import dataclasses
from itertools import pairwise

import numpy as np

from flowstress.fem_examples.common.loop import Observer, Process
from flowstress.fem_examples.forging.case import ForgingCase
from flowstress.fem_examples.forging.presses.schedule import Schedule, Stage
from flowstress.fem_examples.simulation import build_case, run
from flowstress.plugin import Law
from flowstress.plugin.experiment import Experiment, Response, Work

# A step flows once its plastic strain is this share of its travel; before, it mostly loads.
_FLOWING = 0.3


def compress(law: Law, experiment: Experiment) -> Response:
    case, recorder = _case(law, experiment), _Recorder()
    results = run(case, [recorder])
    history = results.history
    strain = -np.log1p(-history["reduction"])
    corners = case.shape.points[case.shape.cells]
    volumes = corners[:, :, 0].mean(axis=1) * np.ptp(corners, axis=1).prod(axis=1)
    conditions = np.reshape(recorder.cells, (-1, 3, len(volumes))).swapaxes(0, 1)
    flow = np.diff(conditions[0], axis=0, prepend=0.0) * volumes / volumes.sum()
    travel = np.diff(strain)
    steps = np.flatnonzero((travel > 0.0) & (flow.sum(axis=1) > _FLOWING * travel))
    power = flow[steps] * law.evaluate(*conditions[:, steps]).stress
    rows = steps + 1
    width = history["bore_diameter_mm"] if experiment.bore else 2.0 * history["mid_radius_mm"]
    return Response(
        strain[rows],
        1e3 * history["force_kN"][rows] / (experiment.area * np.exp(strain[rows])),
        width[rows],
        np.array(recorder.thermocouple)[steps],
        Work(power / power.sum(axis=1, keepdims=True), *conditions[:, steps]),
        results.summary["message"],
    )


def _case(law: Law, experiment: Experiment) -> ForgingCase:
    around, temperature = experiment.surroundings, experiment.temperature
    sizes = {name: f"{getattr(experiment, name)} mm" for name in ("diameter", "bore", "height")}
    case = build_case(
        {
            "kind": "upsetting",
            "material": {"law": law},
            # A test that gave a sound curve did not buckle.
            "billet": {**sizes, "temperature": f"{temperature} K", "support": "guided"},
            "press": {"reduction": 0.5, "strain_rate": "1 / s"},  # Replaced below.
            "dies": {
                "friction": {"shear": experiment.friction},
                "temperature": f"{around.anvil_temperature or temperature} K",
                "heat_transfer": f"{around.anvil_transfer} kW / m^2 / K",
            },
            "heat": {
                "mode": around.mode,
                "fraction": around.heat_fraction,
                "ambient": f"{around.ambient or temperature} K",
                "convection": f"{around.convection} kW / m^2 / K",
                "emissivity": around.emissivity,
            },
            "mesh": {"divisions": experiment.divisions},
        }
    )
    assert isinstance(case, ForgingCase)
    first = experiment.height
    path = zip(around.dwell + experiment.time, first * np.exp(-experiment.strain), strict=True)
    stages = [Stage("dwell", 0.0, around.dwell, first, first)] if around.dwell else []
    stages += [
        Stage("press", start, end, high, low, exponential=True)
        for (start, high), (end, low) in pairwise(path)
    ]
    return dataclasses.replace(case, press=Schedule(stages, case.step))


class _Recorder(Observer):
    """After each step, every cell's strain, rate and temperature, and the thermocouple."""

    def __init__(self) -> None:
        self.cells: list[list[np.ndarray]] = []
        self.thermocouple: list[float] = []

    def step(self, process: Process) -> None:
        workpiece = process.workpiece()
        temperatures, shape = workpiece.temperatures, workpiece.shape
        fields = [workpiece.pointwise[name] for name in ("plastic_strain", "plastic_strain_rate")]
        self.cells.append([field.mean(axis=1) for field in (*fields, temperatures[shape.cells])])
        # The mesh is the upper half, so this is the outermost node at mid-height.
        self.thermocouple.append(temperatures[np.argmax(shape.points @ [1.0, -1.0])])
