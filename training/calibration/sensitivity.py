"""What one test says of the law, to first order.

The flow in a specimen makes its power least, so a small change δ of ln σ leaves the flow as it is
and changes the force by the mean of δ over the places where the work is done:

    x = Σ share δ(p, ṗ, T)

A stronger specimen also heats more, and so gives some of that back. With θ the mean change of
ln F over the work so far, and s = Σ share (∂ ln σ / ∂T) (T − T₀) the softening by heat,

    Δ ln F = x + s θ
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from flowstress.plugin import Law
from flowstress.plugin.experiment import Response, Work
from flowstress.training.calibration.measurements import Measurement
from flowstress.training.curves.corrections.heating import correct_heating
from flowstress.training.curves.curve import Curve


class Evidence(NamedTuple):
    strain: np.ndarray
    """Plastic strains of the curve."""
    wanted: np.ndarray
    """The x at each that would bring the simulated force to the measured."""
    steps: np.ndarray
    """A row for each: its weights over the simulation's steps."""
    work: Work


def evidence_of(law: Law, measured: Measurement, response: Response, most: int) -> Evidence:
    """At no more than `most` points, each the mean of its neighbours on the curve."""
    assert measured.curve is not None
    points, work = measured.compared(response), response.work
    strain, stress = measured.strain[points], measured.stress[points]
    steps = np.column_stack(
        [np.interp(strain, response.strain, unit) for unit in np.eye(len(response.strain))]
    )
    misfit = np.log(stress) - steps @ np.log(response.stress)
    flow = law.evaluate(work.strain, work.rate, work.temperature)
    rise = np.maximum(work.temperature - measured.experiment.temperature, 0.0)
    softening = steps @ np.sum(work.share * flow.d_temperature / flow.stress * rise, axis=1)
    done = stress * np.diff(strain, prepend=0.0)
    wanted = misfit - softening * np.cumsum(done * misfit) / np.cumsum(done)

    groups = np.arange(len(points)) * min(most, len(points)) // len(points)
    means = (groups == np.unique(groups)[:, None]) / np.bincount(groups)[:, None]
    return Evidence(means @ measured.curve.strain[points], means @ wanted, means @ steps, work)


def as_simulated(
    law: Law, recorded: Sequence[Measurement], responses: Sequence[Response]
) -> list[Curve]:
    """Isothermal curves, from the law times measured over simulated force.

    That product holds at the mean temperature of the work, from which each curve is then moved.
    """
    curves = []
    for measured, response in zip(recorded, responses, strict=False):
        assert measured.curve is not None
        curve, points, work = measured.curve, measured.compared(response), response.work
        strain = measured.strain[points]
        ratio = measured.stress[points] / np.interp(strain, response.strain, response.stress)
        mean = np.sum(work.share * work.temperature, axis=1)
        temperature = np.interp(measured.strain, response.strain, mean)
        stress = law.evaluate(curve.strain, curve.rate, temperature).stress
        stress *= np.interp(measured.strain, strain, ratio)
        curves.append(replace(curve, stress=stress, actual_temperature=temperature, history=None))
    return correct_heating(curves, [{"source": "simulated"}] * len(curves))
