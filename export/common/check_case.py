"""The one-element test that every check deck runs, and its answer by the core."""

import warnings
from dataclasses import dataclass

import numpy as np

from flowstress.export.common.job import Job
from flowstress.export.common.notes import typical_conditions
from flowstress.plugin import Law, TemperatureWarning, drive_uniaxial

_STEPS = 100
# A check deck needs these, but its answer hardly depends on them.
_STAND_INS = {"young": 200e3, "poisson": 0.3, "density": 7800.0}


@dataclass(frozen=True)
class CheckCase:
    """A cube of side one, pressed at constant speed and temperature. All in the solver's units."""

    reduction: float
    duration: float
    steps: int
    temperature: float
    properties: dict[str, float]
    stress: float
    plastic_strain: float
    tolerance: float


def check_case(job: Job, table_error: float = 0.0, temperature: float | None = None) -> CheckCase:
    """`table_error` widens the tolerance; `temperature` (K) is for cards that fix their own."""
    rate, typical = typical_conditions(job)
    temperature = typical if temperature is None else temperature
    law = _with_stand_ins(job.law)
    reduction = min(0.2, 0.9 * job.last_strain / (1.0 + job.last_strain))
    # The true rate grows as the cube shortens, and ends at `rate`.
    duration = reduction / (1.0 - reduction) / max(rate, 1e-15)
    progress = np.linspace(0.0, 1.0, _STEPS + 1)[1:]
    # The temperature is the card's own, so it cannot be in the wrong unit.
    with warnings.catch_warnings(action="ignore", category=TemperatureWarning):
        history = drive_uniaxial(
            law, np.log1p(-reduction * progress), temperature, time=duration * progress
        )
    # Most solvers let the Cauchy stress yield, where the core lets the Kirchhoff stress.
    stress = history.axial_stress[-1] * np.linalg.det(history.deformation_gradient[-1])
    units = job.units
    return CheckCase(
        reduction=reduction,
        duration=units.time(duration if rate > 0.0 else 1.0),
        steps=_STEPS,
        temperature=units.temperature(temperature),
        properties={
            name: float(law.properties[name](temperature)) * units.factor(name)
            for name in _STAND_INS
        },
        stress=units.stress(float(stress)),
        plastic_strain=float(history.plastic_strain[-1]),
        tolerance=float(np.ceil(1000.0 * (0.01 + table_error)) / 1000.0),
    )


def _with_stand_ins(law: Law) -> Law:
    return law.with_properties(**{k: v for k, v in _STAND_INS.items() if k not in law.properties})
