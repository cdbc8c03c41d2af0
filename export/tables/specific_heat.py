"""The one specific heat that best stands for a law's table of them, on a card that heats itself."""

from typing import NamedTuple

import numpy as np

from flowstress.export.common.job import Job
from flowstress.plugin.heating import Heating

_RATES = (1.0, 1e4)
_STEPS, _CANDIDATES = 300, 201


class SpecificHeat(NamedTuple):
    """With `value` (J/kg/K), the adiabatic stress is within the tolerance up to strain `reach`."""

    value: float
    reach: float
    last_error: float
    """The largest relative error up to the export's last strain."""


def best_specific_heat(job: Job, start: float) -> SpecificHeat:
    """The value that keeps within the tolerance to the largest strain, heating from `start` K."""
    table = job.law.properties["specific_heat"]
    values = np.linspace(min(table.values), max(table.values), _CANDIDATES)
    values = np.append(table(start), values)  # First, so that it wins where none is better.
    errors = np.maximum.accumulate(_errors(job, start, values))
    last = np.flatnonzero(errors.min(axis=1) <= job.tolerance)[-1]
    reach, best = float(job.last_strain * last / _STEPS), errors[last].argmin()
    return SpecificHeat(float(values[best]), reach, float(errors[-1, best]))


def _errors(job: Job, start: float, values: np.ndarray) -> np.ndarray:
    """By strain and value: the stress's error when ρ c dT = β σ dp holds c at that value."""
    law, step = job.law, job.last_strain / _STEPS
    rates = np.array(_RATES if job.at_rate is None else [job.at_rate])[:, None]
    heating = Heating(law.properties, job.heat_fraction, adiabatic_rate=0.0)
    # The last column follows the law's own specific heat.
    temperature = np.full((len(rates), len(values) + 1), start)
    errors = []
    for strain in step * np.arange(_STEPS + 1):
        stress = law.evaluate(strain, rates, temperature).stress
        misses = np.abs(stress[:, :-1] - stress[:, -1:]) / np.maximum(stress[:, -1:], 1e-30)
        errors.append(misses.max(axis=0))
        warming, _ = heating.slopes(stress, rates, start, temperature)
        warming[:, :-1] *= law.properties["specific_heat"](temperature[:, :-1]) / values
        temperature = temperature + step * warming
    return np.array(errors)
