"""Synthetic test curves from a known law, for the demonstration and for tests."""

import itertools
from collections.abc import Sequence

import numpy as np

from flowstress.plugin import Law
from flowstress.plugin.files import PathLike
from flowstress.plugin.outputs import write_file


def write_synthetic_curves(
    path: PathLike,
    law: Law,
    temperatures: Sequence[float],
    rates: Sequence[float],
    *,
    strain: float = 0.6,
    noise: float = 0.01,
    seed: int = 0,
    force: bool = False,
) -> None:
    """A plain table of total strain, with an elastic rise, at these temperatures (K) and rates.

    `noise` is the relative deviation of each point, and again of each specimen as a whole.
    """
    law.require("young")
    generator = np.random.default_rng(seed)
    plastic = strain * np.linspace(0.0, 1.0, 200) ** 1.5
    lines = ["Synthetic curves free of heating: computed from a law and not measured"]
    lines.append("temperature_K,strain_rate,strain,stress_MPa")
    for temperature, rate in itertools.product(temperatures, rates):
        flow = law.evaluate(plastic, rate, temperature).stress * generator.normal(1.0, noise)
        stress = np.append(np.linspace(0.0, flow[0], 10, endpoint=False), flow)
        total = np.pad(plastic, (10, 0)) + stress / law.properties["young"](temperature)
        stress *= generator.normal(1.0, noise, len(stress))
        rows = zip(total, stress, strict=True)
        lines += [f"{temperature:g},{rate:g},{point[0]:.6g},{point[1]:.6g}" for point in rows]
    write_file(path, "\n".join(lines) + "\n", force=force)
