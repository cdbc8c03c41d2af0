"""The heat of plastic work, and what a test specimen keeps of it:

    dT/dp = β σ / (ρ c(T)) − (T − T₀) / (τ ṗ),        τ = ρ c (H / 2) (1 / h + H / (6 k))

T is the specimen's mean temperature, H its current height and k its conductivity. The heat leaves
through the metal and then across both anvils, which stay at T₀. Units are MPa, mm, s and K.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from flowstress.plugin.errors import FlowstressError
from flowstress.plugin.law import Law
from flowstress.plugin.properties import USUAL_HEAT_FRACTION, Property

__all__ = ["HEAT_PROPERTIES", "USUAL_HEAT_FRACTION", "Heating", "adiabatic_curve", "heat_capacity"]

HEAT_PROPERTIES = ("density", "specific_heat")
ANVIL_CONDUCTANCE = 1e4
"""h, in W/m²/K."""
# Without a conductivity or a height there is no τ. A test of 1 /s is over in a small part of any.
_FAST_RATE = 1.0
# J/m³/K. Metals hold 1 to 6 million, and a slip of unit is a factor of a thousand.
_HEAT_CAPACITIES = (1e5, 1e8)
# Steps are finest at yield, where pⁿ is steep.
_STEPS = np.linspace(0.0, 1.0, 257) ** 2
_TOLERANCE, _MOST_SWEEPS = 1e-4, 300


def heat_capacity(
    properties: Mapping[str, Property], start: float, temperature: ArrayLike
) -> np.ndarray:
    """ρ c(T) in MPa/K. The density is that at `start` K, where the body's sizes were measured."""
    return 1e-6 * properties["density"](start) * properties["specific_heat"](temperature)


@dataclass(frozen=True)
class Heating:
    """How specimens of one metal heat."""

    properties: Mapping[str, Property]
    fraction: float = USUAL_HEAT_FRACTION
    """β, the share of plastic work that becomes heat."""
    adiabatic_rate: float | None = None
    """From this rate on a test loses no heat. By default all lose what the equation says."""
    usual_height: float | None = 15.0
    """For a specimen whose own is not known; that of one 10 mm across. None assumes no height."""

    def __post_init__(self) -> None:
        if not 0.0 <= self.fraction <= 1.0:
            raise FlowstressError(
                f"the heat fraction must lie between 0 and 1, such as 0.9, not {self.fraction:g}"
            )

    def warms(self, rate: float, height: float | None = None) -> bool:
        """Where τ is not known, a test that is not adiabatic is isothermal."""
        conducts = self._conducts(height or self.usual_height)
        return self.fraction > 0.0 and (conducts or rate >= self._lossless_rate(conducts))

    def temperature(
        self,
        strain: np.ndarray,
        stress: np.ndarray | Callable[[np.ndarray], np.ndarray],
        rate: ArrayLike,
        start: float,
        height: float | None = None,
        in_tension: bool = False,
    ) -> np.ndarray:
        """At plastic strains that rise from 0, with the stress and rate at each.

        `stress` may be a function of those temperatures; each of Picard's sweeps is one call of it.
        `height` is the specimen's before the test.
        """
        temperature, steps = np.full(strain.shape, float(start)), np.diff(strain)
        if not self.warms(np.asarray(rate).max(), height):
            return temperature
        self._check_units()
        height = height or self.usual_height
        heights = height * np.exp(strain if in_tension else -strain) if height else None
        for _ in range(_MOST_SWEEPS):
            work = stress(temperature) if callable(stress) else stress
            slopes = self.slopes(work, rate, start, temperature, heights)
            gain, loss = (0.5 * steps * (slope[1:] + slope[:-1]) for slope in slopes)
            previous, temperature = temperature, start + np.append(0.0, _kept(gain, loss))
            if np.abs(temperature - previous).max() < _TOLERANCE:
                return temperature
        raise FlowstressError(
            f"the specimen's temperature does not settle up to strain {strain[-1]:g}; check the "
            "strain, the density (kg/m³) and the specific heat (J/kg/K)"
        )

    def slopes(
        self,
        stress: ArrayLike,
        rate: ArrayLike,
        start: float,
        temperature: ArrayLike,
        height: np.ndarray | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """The equation's β σ / (ρ c) and 1 / (τ ṗ), at the current `height`."""
        capacity = heat_capacity(self.properties, start, temperature)
        gain = self.fraction * np.divide(stress, capacity)
        conducts = self._conducts(height)
        slow = np.less(rate, self._lossless_rate(conducts))
        if height is None or not conducts or not slow.any():
            return gain * ~slow, np.zeros_like(gain)
        metres, conductivity = 1e-3 * height, self.properties["conductivity"]
        resistance = 1.0 / ANVIL_CONDUCTANCE + metres / (6.0 * conductivity(temperature))
        return gain, slow / (0.5e6 * capacity * metres * resistance * np.asarray(rate))

    def curve(
        self,
        law: Law,
        strain: ArrayLike,
        rate: float,
        start: float,
        height: float | None = None,
        in_tension: bool = False,
    ) -> tuple[np.ndarray, np.ndarray]:
        """A law's stress and temperature at these plastic strains, in a test at one rate."""
        strains = np.asarray(strain, dtype=float)
        path = _STEPS * strains.max(initial=0.0)
        along = self.temperature(
            path, lambda now: law.evaluate(path, rate, now).stress, rate, start, height, in_tension
        )
        temperatures = np.interp(strains, path, along)
        return law.evaluate(strains, rate, temperatures).stress, temperatures

    def _conducts(self, height: ArrayLike | None) -> bool:
        return height is not None and {*HEAT_PROPERTIES, "conductivity"} <= self.properties.keys()

    def _lossless_rate(self, conducts: bool) -> float:
        if self.adiabatic_rate is not None:
            return self.adiabatic_rate
        return math.inf if conducts else _FAST_RATE

    def _check_units(self) -> None:
        """A table may fall to nothing near 0 K or peak with a latent heat: one value is enough."""
        densities, heats = (self.properties[name].values for name in HEAT_PROPERTIES)
        density, (least, most) = max(densities), _HEAT_CAPACITIES
        if density * max(heats) < least or density * min(heats) > most:
            raise FlowstressError(
                f"no metal has a density of {density:g} kg/m³ and a specific heat of {heats[0]:g} "
                "J/kg/K; give them in these units, as 7850 and 470 for steel"
            )


def adiabatic_curve(
    law: Law,
    strain: ArrayLike,
    rate: float,
    temperature: float,
    fraction: float = USUAL_HEAT_FRACTION,
) -> tuple[np.ndarray, np.ndarray]:
    """The stress (MPa) and temperature (K) at these plastic strains, in a test that loses no heat.

    It starts at zero strain and `temperature`, and `fraction` of its plastic work becomes heat.
    """
    heating = Heating(law.properties, fraction, adiabatic_rate=0.0)
    if fraction:
        law.require(*HEAT_PROPERTIES)
    return heating.curve(law, strain, rate, temperature)


def _kept(gain: np.ndarray, loss: np.ndarray) -> np.ndarray:
    """The rise after each step. Each step's gain decays exactly, so slow tests are stable too."""
    if not loss.any():
        return np.cumsum(gain)
    loss = np.maximum(loss, 1e-300)
    lost, left = np.cumsum(loss), np.maximum(gain * (-np.expm1(-loss) / loss), 1e-300)
    return np.exp(np.logaddexp.accumulate(np.log(left) + lost) - lost)
