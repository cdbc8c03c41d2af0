"""Heat content per volume, H(T) = ρ ∫ c dT, in MJ/m³ (which is MPa)."""

import numpy as np

from flowstress.plugin import Law
from flowstress.plugin.heating import heat_capacity


class Enthalpy:
    """The density is that at the starting temperature, where the mesh was measured."""

    def __init__(self, law: Law, start: float) -> None:
        corners = law.properties["specific_heat"].temperatures
        self._temperatures = np.union1d(np.arange(0.0, 6000.0), corners)
        middles = 0.5 * (self._temperatures[1:] + self._temperatures[:-1])
        self._capacities = heat_capacity(law.properties, start, middles)
        heat = np.append(0.0, np.cumsum(self._capacities * np.diff(self._temperatures)))
        self._heat = heat - np.interp(start, self._temperatures, heat)

    def __call__(self, temperature: np.ndarray) -> np.ndarray:
        """The heat taken up since the start."""
        return np.interp(temperature, self._temperatures, self._heat)

    def capacity(self, temperature: np.ndarray) -> np.ndarray:
        """dH/dT, in MPa/K."""
        return np.interp(temperature, self._temperatures[1:], self._capacities)

    def temperature(self, heat: np.ndarray) -> np.ndarray:
        return np.interp(heat, self._heat, self._temperatures)
