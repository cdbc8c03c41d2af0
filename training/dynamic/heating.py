"""The temperature of a specimen that keeps its heat: dT/dp = β σ / (ρ c(T))."""

from collections.abc import Callable, Mapping

import numpy as np
from numpy.typing import ArrayLike

from flowstress.plugin import FlowstressError, Law, Property
from flowstress.plugin.properties import USUAL_HEAT_FRACTION
from flowstress.training.curves.curve import BAR_RATE, LATEST_SETTLED, Curve
from flowstress.training.dynamic.options import check_heat_fraction

HEAT_PROPERTIES = ("density", "specific_heat")
# Steps are finest at yield, where pⁿ is steep.
_STEPS = np.linspace(0.0, 1.0, 257) ** 2
_TOLERANCE = 1e-4
_MOST_SWEEPS = 300
# An unsettled bar reads too low, so its work counts at least this share of the settled stress.
_LEAST_UNSETTLED = 0.8
# J/m³/K. Metals hold 1 to 6 million, and a slip of unit is a factor of a thousand.
_HEAT_CAPACITIES = (1e5, 1e8)


def adiabatic_curve(
    law: Law,
    strain: ArrayLike,
    rate: float,
    temperature: float,
    fraction: float = USUAL_HEAT_FRACTION,
) -> tuple[np.ndarray, np.ndarray]:
    """The stress (MPa) and temperature (K) at these plastic strains, in a test at a constant rate.

    The test starts at zero strain and `temperature`, and `fraction` of its plastic work stays in
    it as heat. Any law will do that has a density and a specific heat.
    """
    check_heat_fraction(fraction)
    strains = np.asarray(strain, dtype=float)
    isothermal = law.evaluate(strains, rate, temperature).stress
    if fraction == 0.0:
        return isothermal, np.full(strains.shape, float(temperature))
    law.require(*HEAT_PROPERTIES)
    path = _STEPS * strains.max(initial=0.0)
    along = _integrate(
        path,
        lambda now: law.evaluate(path, rate, now).stress,
        temperature,
        fraction,
        law.properties,
    )
    temperatures = np.interp(strains, path, along)
    return law.evaluate(strains, rate, temperatures).stress, temperatures


def specimen_temperature(
    curve: Curve, strain: np.ndarray, fraction: float, properties: Mapping[str, Property]
) -> np.ndarray:
    """The temperature at these strains, from the work that was measured on the specimen."""
    if fraction == 0.0:
        return np.full(strain.shape, curve.temperature)
    path = np.union1d(curve.strain, 0.0)
    stress = curve.stress_at(path)
    if curve.rate >= BAR_RATE:
        least = _LEAST_UNSETTLED * np.interp(LATEST_SETTLED, path, stress)
        stress = np.where(path < LATEST_SETTLED, np.maximum(stress, least), stress)
    along = _integrate(path, lambda _: stress, curve.temperature, fraction, properties)
    return np.interp(strain, path, along)


def _check_heat_capacity(properties: Mapping[str, Property]) -> None:
    """A table may fall to nothing near 0 K or peak with a latent heat, so one value is enough."""
    density, heats = max(properties["density"].values), properties["specific_heat"].values
    if density * max(heats) < _HEAT_CAPACITIES[0] or density * min(heats) > _HEAT_CAPACITIES[1]:
        heat = heats[0]
        raise FlowstressError(
            f"no metal has a density of {density:g} kg/m³ and a specific heat of {heat:g} J/kg/K; "
            "give them in these units, as 7850 and 470 for steel"
        )


def _integrate(
    strain: np.ndarray,
    stress_at: Callable[[np.ndarray], np.ndarray],
    start: float,
    fraction: float,
    properties: Mapping[str, Property],
) -> np.ndarray:
    """The trapezium rule, by Picard's iteration: each sweep is one call on the whole path."""
    _check_heat_capacity(properties)
    # MPa is MJ/m³.
    heat_per_work = 1e6 * fraction / float(properties["density"](start))
    half_steps = 0.5 * np.diff(strain)
    temperature = np.full(strain.shape, float(start))
    for _ in range(_MOST_SWEEPS):
        slope = heat_per_work * stress_at(temperature) / properties["specific_heat"](temperature)
        previous = temperature
        temperature = start + np.append(0.0, np.cumsum(half_steps * (slope[1:] + slope[:-1])))
        if np.abs(temperature - previous).max() < _TOLERANCE:
            return temperature
    raise FlowstressError(
        f"the adiabatic temperature does not settle up to strain {strain[-1]:g}; check the "
        "strain, the density (kg/m³) and the specific heat (J/kg/K)"
    )
