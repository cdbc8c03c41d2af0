"""Prasad's processing map, from the dynamic materials model. At a fixed strain and temperature:

m = ∂ ln σ / ∂ ln ṗ                     rate sensitivity
η = 2m / (m + 1)                        efficiency of power dissipation
ξ = ∂ ln(m / (m + 1)) / ∂ ln ṗ + m      flow is unstable where ξ < 0

ξ ≥ 0 says that σ m / (m + 1) = ∂σ / ∂ ln(σṗ) does not fall with rate: σ is convex in ln(σṗ). So a
stable law fits within a band exactly if the convex hull of its upper edge clears its lower edge.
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
# Below this, a fitted law is flat because it was kept from falling with rate.
_KEPT_FLAT = 1e-4
# The band is examined at this many rates, over all that its table covers.
_BAND_RATES = 161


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
    supported: np.ndarray | bool = True
    """Whether the law's band rules out stable flow. Without a band, ξ is taken at its word."""

    @property
    def unstable(self) -> np.ndarray:
        """Where ξ < 0, or where no rate hardening at all resists localisation, beyond doubt."""
        return ~(self.instability >= 0.0) & self.supported

    @property
    def undecided(self) -> np.ndarray:
        """Where the law is unstable, but a stable one would fit within its band."""
        return ~(self.instability >= 0.0) & ~self.unstable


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

    m, instability = _criterion(law, strains, rates, temperatures)
    supported = np.ones(m.shape, dtype=bool)
    if law.document["uncertainty"] is not None:
        suspect = ~(instability >= 0.0)
        supported[...] = False
        supported[suspect] = _supported(
            law, strains[suspect], rates[suspect], temperatures[suspect]
        )
    efficiency = 2.0 * m / (m + 1.0)
    return ProcessingMap(strains, rates, temperatures, m, efficiency, instability, supported)


def _criterion(
    law: Law, strains: ArrayLike, rates: np.ndarray, temperatures: ArrayLike
) -> tuple[np.ndarray, np.ndarray]:
    """m and ξ."""

    def sensitivity(at: np.ndarray) -> np.ndarray:
        flow = law.evaluate(strains, at, temperatures)
        return np.asarray(at * flow.d_rate / flow.stress)

    slower, m, faster = (sensitivity(rates * np.exp(step)) for step in (-_STEP, 0.0, _STEP))
    least = _LEAST_SENSITIVITY if law.document["uncertainty"] is None else _KEPT_FLAT
    positive = np.where(m > least, m, np.nan)
    instability = (faster - slower) / (2.0 * _STEP * positive * (positive + 1.0)) + positive
    return m, instability


def _supported(
    law: Law, strains: np.ndarray, rates: np.ndarray, temperatures: np.ndarray
) -> np.ndarray:
    """Whether each point is in an unstable stretch of rates that no stable law can pass."""
    covered = law.document["uncertainty"]["rate"]
    along = np.geomspace(covered[0], covered[-1], _BAND_RATES)
    lines: dict[tuple[float, float], list[int]] = {}
    for index, line in enumerate(zip(strains, temperatures, strict=True)):
        lines.setdefault(line, []).append(index)
    supported = np.zeros(len(rates), dtype=bool)
    for (strain, temperature), points in lines.items():
        low, high = law.band(strain, along, temperature)
        if not (missed := low > _highest_stable(along, high, np.log(low * along))).any():
            continue
        suspect = ~(_criterion(law, strain, along, temperature)[1] >= 0.0)
        stretch = np.cumsum(~suspect)
        marked = suspect & np.isin(stretch, stretch[suspect & missed])
        supported[points] = np.interp(rates[points], along, marked, left=0.0, right=0.0) > 0.0
    return supported


def _highest_stable(rates: np.ndarray, ceiling: np.ndarray, log_power: np.ndarray) -> np.ndarray:
    """The highest σ at each ln(σṗ) of a stable law that stays below `ceiling` at `rates`."""
    ceiling = np.minimum.accumulate(ceiling[::-1])[::-1]
    hull: list[tuple[float, float]] = []
    for x, y in zip(np.log(ceiling * rates).tolist(), ceiling.tolist(), strict=True):
        while len(hull) > 1:
            (x0, y0), (x1, y1) = hull[-2:]
            if (y1 - y0) * (x - x0) < (y - y0) * (x1 - x0):
                break
            hull.pop()
        hull.append((x, y))
    places, stresses = np.transpose(hull)
    return np.asarray(np.interp(log_power, places, stresses))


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
