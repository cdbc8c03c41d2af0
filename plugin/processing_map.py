"""Prasad's processing map, from the dynamic materials model. At a fixed strain and temperature:

m = ∂ ln σ / ∂ ln ṗ                     rate sensitivity
η = 2m / (m + 1)                        efficiency of power dissipation
ξ = ∂ ln(m / (m + 1)) / ∂ ln ṗ + m      flow is unstable where ξ < 0
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from flowstress.plugin.advice import option
from flowstress.plugin.errors import FlowstressError
from flowstress.plugin.law import Law

# The core gives m exactly. Its slope is a central difference over this step in ln ṗ.
_STEP = 1e-4
# Below this, m is the rounding error of a law that is flat in rate.
_LEAST_SENSITIVITY = 1e-7


@dataclass(frozen=True)
class ProcessingMap:
    """Arrays of one shape. Rates are in 1/s and temperatures in kelvin."""

    strain: np.ndarray
    rate: np.ndarray
    temperature: np.ndarray
    rate_sensitivity: np.ndarray
    efficiency: np.ndarray
    instability: np.ndarray
    """ξ; NaN where the stress does not rise with rate, as its logarithm is then undefined."""

    @property
    def unstable(self) -> np.ndarray:
        """Where ξ < 0, or where no rate hardening at all resists localisation."""
        return ~(self.instability >= 0.0)


def processing_map(
    law: Law, strain: ArrayLike, rate: ArrayLike, temperature: ArrayLike
) -> ProcessingMap:
    """m, η and ξ at plastic strains, rates (1/s) and temperatures (K), which broadcast."""
    strains, rates, temperatures = np.broadcast_arrays(
        *(np.asarray(values, dtype=float) for values in (strain, rate, temperature))
    )
    for values, valid, rule in (
        (strains, strains >= 0.0, "strains of zero or more"),
        (rates, rates > 0.0, "rates above zero"),
        (temperatures, temperatures > 0.0, "temperatures above absolute zero"),
    ):
        if not np.all(valid & np.isfinite(values)):
            raise FlowstressError(f"a processing map needs finite {rule}")

    def sensitivity(at: np.ndarray) -> np.ndarray:
        flow = law.evaluate(strains, at, temperatures)
        return np.asarray(at * flow.d_rate / flow.stress)

    slower, m, faster = (sensitivity(rates * np.exp(step)) for step in (-_STEP, 0.0, _STEP))
    positive = np.where(m > _LEAST_SENSITIVITY, m, np.nan)
    instability = (faster - slower) / (2.0 * _STEP * positive * (positive + 1.0)) + positive
    return ProcessingMap(strains, rates, temperatures, m, 2.0 * m / (m + 1.0), instability)


def map_grid(
    law: Law,
    strains: ArrayLike | None = None,
    rates: tuple[float, float] | None = None,
    temperatures: tuple[float, float] | None = None,
    points: int = 121,
) -> ProcessingMap:
    """Maps with axes (strain, rate, temperature). What is not given comes from the tested box."""
    tested = law.tested_box
    if tested is not None:
        if strains is None:
            low, high = tested.strain
            strains = [float(f"{low + share * (high - low):.2g}") for share in (0.3, 0.6, 0.9)]
        rates, temperatures = rates or tested.rate, temperatures or tested.temperature
    if strains is None or rates is None or temperatures is None:
        raise FlowstressError(
            f"the law '{law.name}' records no tested range; "
            f"give {option('strains')}, {option('rates')} and {option('temperatures')}"
        )
    advice = [
        f"give {option(keyword, ['LOW', 'HIGH'])}"
        for keyword, (low, high) in (("rates", rates), ("temperatures", temperatures))
        if low == high
    ]
    if advice:
        raise FlowstressError(
            f"a map needs a range of both rate and temperature, and that of '{law.name}' would "
            f"hold a single value; {', and '.join(advice)}"
        )
    for (low, high), name, unit in ((rates, "rate", "/s"), (temperatures, "temperature", "K")):
        if not 0.0 < low < high < np.inf:
            raise FlowstressError(
                f"a map needs a range of {name} that is finite, positive and rising, "
                f"not {low:g} to {high:g} {unit}"
            )
    axes = np.ravel(strains), np.geomspace(*rates, points), np.linspace(*temperatures, points)
    return processing_map(law, *np.ix_(*axes))
