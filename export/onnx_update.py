"""`onnx-update`: the small-strain stress update and its consistent tangent as an ONNX graph."""

from pathlib import Path

import numpy as np

from flowstress.export.checks.protocol import MANDEL, REPLY, Material
from flowstress.export.common.job import Job, Product
from flowstress.export.common.notes import notes, shear_example
from flowstress.export.graphs.builder import Graph, finite_and_not_negative
from flowstress.export.graphs.model import open_session, serialise
from flowstress.export.graphs.update import Points, update

SUFFIX = ".onnx"
OPTIONS = ()


def build(job: Job) -> Product:
    job.require("young", "poisson")
    graph, units = Graph(np.float64), job.units
    increment = graph.input("strain_increment", ["n", 6])
    old_stress = graph.input("old_stress", ["n", 6]) * units.system.stress
    old_state = graph.input("old_state", ["n", 3])
    temperature = units.kelvin(graph.input("temperature", ["n"]))
    time_step = graph.input("time_step", []) * units.system.time

    strain, rate, old_temperature = (old_state.take(k, axis=1) for k in range(3))
    scalars = (strain, rate / units.system.time, old_temperature, temperature)
    valid = finite_and_not_negative(time_step)
    for values in scalars:
        valid &= finite_and_not_negative(values)
    # An invalid point is worked out at zero, so that it cannot index outside a table.
    strain, rate, old_temperature, temperature = (valid.where(values, 0.0) for values in scalars)
    old_temperature = (old_temperature > 0.0).where(old_temperature, temperature)
    time_step = finite_and_not_negative(time_step).where(time_step, 0.0)
    points = Points(strain, rate, old_temperature, temperature, time_step)
    result = update(job, points, old_stress, increment)

    converged = result.converged & valid
    factor = converged.where(units.stress(1.0), np.nan).expand(1)
    state = graph.stack([result.strain, units.rate(result.rate), temperature], axis=1)
    graph.output("stress", result.stress * factor, ["n", 6])
    graph.output("state", converged.expand(1).where(state, old_state), ["n", 3])
    graph.output("tangent", result.tangent * factor.expand(2), ["n", 6, 6])
    graph.output("converged", converged, ["n"], bool)
    return Product(serialise(job, graph, []), notes(job, [], example=shear_example(job)))


def load(job: Job, folder: Path) -> Material:
    session = open_session(job)

    def step(requests: np.ndarray) -> np.ndarray:
        inputs = {
            "strain_increment": requests["increment"],
            "old_stress": requests["stress"],
            "old_state": requests["state"],
            "temperature": requests["temperature"],
            "time_step": requests["time_step"][0],
        }
        replies = np.zeros(len(requests), REPLY)
        replies["stress"], replies["state"], replies["jacobian"][:, :6, :6], replies["ok"] = (
            session.run(None, {name: np.array(values) for name, values in inputs.items()})
        )
        return replies

    return Material(MANDEL, step)
