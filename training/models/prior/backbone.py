"""The physical law at the centre of the prior: the level of ln σ against rate and temperature."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import scipy

from flowstress.plugin import Law
from flowstress.training.models.arrhenius import log_asinh_exp
from flowstress.training.models.conditions import ConditionTable
from flowstress.training.models.prior.settings import SETTINGS, centres_and_spreads

# 1/s. About here, drag on dislocations begins to strengthen metals faster than ln ṗ.
_DRAG_RATE = 1e4


@dataclass(frozen=True)
class Backbone:
    """A law linearised in its parameters, which are scaled so that each has a unit prior."""

    log_stress: Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]
    """Takes the parameters, then vectors of rate and temperature."""
    parameters: np.ndarray
    coldness: Callable[[np.ndarray], np.ndarray]
    """The measure of temperature in which the law's trends are straightest."""
    shifts: bool
    """Whether a change of temperature acts like one of rate, as it does in the Arrhenius law."""

    def __call__(self, rate: np.ndarray, temperature: np.ndarray) -> np.ndarray:
        return self.log_stress(self.parameters, rate, temperature)

    def sensitivity(self, rate: np.ndarray, temperature: np.ndarray) -> np.ndarray:
        """What a shift along the rate axis is worth in ln σ, up to a factor."""
        if not self.shifts:
            return np.ones_like(rate)
        return self(1.001 * rate, temperature) - self(rate, temperature)

    def jacobian(self, rate: np.ndarray, temperature: np.ndarray) -> np.ndarray:
        nudged = self.parameters + 1e-6 * np.eye(len(self.parameters))
        columns = np.array([self.log_stress(values, rate, temperature) for values in nudged])
        return (columns - self(rate, temperature)).T / 1e-6


def physical_backbone(table: ConditionTable) -> Backbone:
    """The law of hot work or that of cold work, whichever the curves make more probable."""
    candidates = (_arrhenius_backbone(table), _cold_backbone(table))
    return min(candidates, key=lambda law: np.sum(_residuals(law.parameters, law, table) ** 2))


def _residuals(scaled: np.ndarray, backbone: Backbone, table: ConditionTable) -> np.ndarray:
    misfit = backbone.log_stress(scaled, table.rate, table.temperature) - table.level
    return np.append(misfit / SETTINGS["surface"]["backbone_misfit"], scaled)


def _fitted(backbone: Backbone, table: ConditionTable) -> Backbone:
    best = scipy.optimize.least_squares(_residuals, backbone.parameters, args=(backbone, table))
    return replace(backbone, parameters=best.x)


def _arrhenius_backbone(table: ConditionTable) -> Backbone:
    """σ = exp(b u) asinh((Z / A)^(1/n)) / α, with u = T₀ / T − 1.

    The plain law can only slide one curve of σ against ln ṗ along the rate axis. The factor in b
    also scales it, as a falling shear modulus or a growing share of a soft phase does.
    """
    middle, log_middle = 1.0 / np.mean(1.0 / table.temperature), np.log(table.rate).mean()
    level, (centre, spread) = table.level, centres_and_spreads("hot_backbone")

    def coldness(temperature: np.ndarray) -> np.ndarray:
        return middle / temperature - 1.0

    def log_stress(scaled: np.ndarray, rate: np.ndarray, temperature: np.ndarray) -> np.ndarray:
        log_scale, log_n, activation, offset, b = centre + spread * scaled
        cold = coldness(temperature)
        power = (np.log(rate) - log_middle + activation * cold) / np.exp(log_n) + offset
        return level.mean() + log_scale + b * cold + log_asinh_exp(power)

    return _fitted(Backbone(log_stress, np.zeros(len(centre)), coldness, shifts=True), table)


def _cold_backbone(table: ConditionTable) -> Backbone:
    """σ = σ₀ exp(b v) (ṗ / ṗ₀)^(m − k v), with v = 1 − T / T₀, for cold work.

    The Arrhenius law cannot be this flat in rate, and rises like 1 / T towards the cold.
    """
    middle, log_middle = table.temperature.mean(), np.log(table.rate).mean()
    level, (centre, spread) = table.level.mean(), centres_and_spreads("cold_backbone")

    def coldness(temperature: np.ndarray) -> np.ndarray:
        return 0.5 * (1.0 - temperature / middle)

    def log_stress(scaled: np.ndarray, rate: np.ndarray, temperature: np.ndarray) -> np.ndarray:
        log_scale, m, b, k = centre + spread * scaled
        cold = 1.0 - temperature / middle
        return level + log_scale + b * cold + (m - k * cold) * (np.log(rate) - log_middle)

    unfitted = Backbone(log_stress, np.zeros(len(centre)), coldness, shifts=False)
    return _fitted(unfitted, table)


def law_backbone(table: ConditionTable, law: Law) -> Backbone:
    """A law fitted beforehand, such as Johnson-Cook, free to shift, tilt and turn upwards."""
    middle, log_middle = table.temperature.mean(), np.log(table.rate).mean()

    def coldness(temperature: np.ndarray) -> np.ndarray:
        return 0.5 * (1.0 - temperature / middle)

    def log_stress(scaled: np.ndarray, rate: np.ndarray, temperature: np.ndarray) -> np.ndarray:
        stress = law.evaluate(table.strain, rate[:, None], temperature[:, None], threads=1).stress
        shift, in_rate, in_temperature, drag = centres_and_spreads("given_backbone")[1] * scaled
        tilt = in_rate * (np.log(rate) - log_middle) + in_temperature * coldness(temperature)
        return np.log(stress) @ table.weights + shift + tilt + drag * np.log1p(rate / _DRAG_RATE)

    return Backbone(log_stress, np.zeros(4), coldness, shifts=False)
