"""The heat transfer to the anvils, from thermocouples on the specimens."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from flowstress.plugin.experiment import Experiment, Response, Surroundings
from flowstress.training.calibration.measurements import Measurement
from flowstress.training.curves.corrections.heating import has_credible_temperature

# A thermocouple's error, in K and as a share of the rise, which covers its lag and its own cooling.
_ERROR, _SHARE_OF_RISE = 1.0, 0.05
# The coefficient is expected within this factor of the usual one. A step is at most the second.
_USUAL_FACTOR, _TRIAL_FACTOR = 3.0, 3.0
# So many tests are simulated again with another coefficient: those whose duration is nearest to
# this (s), in which a lab specimen loses about half of its heat.
_TRIED, _TELLING_DURATION = 4, 3.0


def with_thermocouples(measurements: Sequence[Measurement]) -> list[int]:
    """If most of a campaign's records are not credible, the others are not to be trusted either."""
    recorded = {
        index: has_credible_temperature(measured.curve)
        for index, measured in enumerate(measurements)
        if measured.curve and measured.curve.actual_temperature is not None
    }
    credible = [index for index, sound in recorded.items() if sound]
    if 2 * len(credible) <= len(recorded):
        return []
    return [i for i in credible if measurements[i].experiment.surroundings.mode == "coupled"]


def rises(measured: Measurement, response: Response) -> tuple[np.ndarray, np.ndarray]:
    """Measured and simulated, in K since flow began, so that a thermocouple's offset drops out."""
    assert measured.curve is not None and measured.curve.actual_temperature is not None
    points = measured.compared(response)
    read = measured.curve.actual_temperature[points]
    simulated = np.interp(measured.strain[points], response.strain, response.thermocouple)
    return read - read[0], simulated - simulated[0]


def tuned_transfer(
    tests: Sequence[tuple[Measurement, Experiment, Response]],
    simulate: Callable[[list[Experiment]], list[Response]],
) -> float:
    """One Gauss-Newton step in the logarithm of the coefficient, which is in kW/m²/K."""
    telling = sorted(tests, key=lambda test: abs(np.log(test[1].time[-1] / _TELLING_DURATION)))
    measurements, experiments, responses = zip(*telling[:_TRIED], strict=True)
    last, step = experiments[0].surroundings.anvil_transfer, np.log(_TRIAL_FACTOR)
    trials = simulate([with_transfer(each, _TRIAL_FACTOR * last) for each in experiments])
    curvature = np.log(_USUAL_FACTOR) ** -2
    pull = curvature * np.log(Surroundings.anvil_transfer / last)
    for measured, response, trial in zip(measurements, responses, trials, strict=True):
        if trial.strain[-1] < response.strain[-1] - 1e-6:
            continue
        read, simulated = rises(measured, response)
        other = np.interp(response.strain, trial.strain, trial.thermocouple)
        slope = (rises(measured, replace(response, thermocouple=other))[1] - simulated) / step
        # A record's errors are alike along it, so it counts as one reading.
        variance = _ERROR**2 + (_SHARE_OF_RISE * np.abs(read).max()) ** 2
        pull += np.mean(slope * (read - simulated)) / variance
        curvature += np.mean(slope**2) / variance
    return float(last * np.exp(np.clip(pull / curvature, -step, step)))


def with_transfer(experiment: Experiment, transfer: float) -> Experiment:
    return replace(
        experiment, surroundings=replace(experiment.surroundings, anvil_transfer=transfer)
    )
