"""The strain-compensated Arrhenius law,  ṗ = A sinh(ασ)ⁿ exp(−Q / RT).

σ is in MPa, α in 1/MPa, Q in J/mol and T in kelvin. Equation numbers are those of the PhysicsInit
paper (see docs/fitting.md).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import scipy
from numpy.polynomial import polynomial

from flowstress.plugin import FlowstressError
from flowstress.training.curves.curve import Curve, tested_box
from flowstress.training.models.conditions import ConditionTable
from flowstress.training.models.model import warp

GAS_CONSTANT = 8.314462618
_DEGREE = 6
_DISORDER = "the stress does not rise with rate and fall with temperature"


class Constants(NamedTuple):
    alpha: Any
    n: Any
    activation_energy: Any
    log_a: Any

    def log_stress(self, rate: np.ndarray, temperature: np.ndarray) -> np.ndarray:
        """Equation 12: σ = asinh((Z / A)^(1/n)) / α, with Z = ṗ exp(Q / RT)."""
        log_z = np.log(rate) + self.activation_energy / (GAS_CONSTANT * temperature)
        return log_asinh_exp((log_z - self.log_a) / self.n) - np.log(self.alpha)

    def with_units(self) -> dict[str, float]:
        names = ("alpha_per_MPa", "n", "activation_energy_J_per_mol", "ln_A_per_s")
        return dict(zip(names, map(float, self), strict=True))

    def text(self) -> str:
        return (
            f"Arrhenius constants of ṗ = A sinh(ασ)ⁿ exp(−Q / RT): α = {self.alpha:.4g} /MPa, "
            f"n = {self.n:.4g}, Q = {self.activation_energy / 1e3:.4g} kJ/mol, "
            f"ln A = {self.log_a:.5g} with A in 1/s."
        )


def log_asinh_exp(x: np.ndarray) -> np.ndarray:
    """ln asinh(eˣ) without overflow. Outside ±30, asinh(eˣ) is eˣ or x + ln 2 to rounding error."""
    middle = np.arcsinh(np.exp(np.clip(x, -30.0, 30.0))) + np.maximum(x - 30.0, 0.0)
    return np.log(middle) + np.minimum(x + 30.0, 0.0)


@dataclass(frozen=True)
class Arrhenius:
    """Equation 13: the constants are polynomials in warped strain, held beyond `strain_range`."""

    coefficients: np.ndarray
    """One column for each of the Constants, lowest power first."""
    strain_range: tuple[float, float]

    def constants(self, strain: np.ndarray) -> Constants:
        warped = warp(np.clip(strain, *self.strain_range))
        return Constants(*polynomial.polyval(warped, self.coefficients))

    def log_stress(
        self, strain: np.ndarray, rate: np.ndarray, temperature: np.ndarray
    ) -> np.ndarray:
        return self.constants(strain).log_stress(rate, temperature)

    def to_document(self) -> dict[str, Any]:
        columns = dict(zip(Constants._fields, self.coefficients.T, strict=True))
        return {"kind": "arrhenius", "strain_range": self.strain_range, **columns}


def calibrate(curves: Sequence[Curve]) -> Arrhenius:
    """Find the constants at a series of strains, and smooth them with polynomials.

    Where the paper's regressions fail, as on a ragged grid, least squares finds them all at once.
    """
    table = ConditionTable.of(curves)
    first, last = tested_box(curves).strain
    columns = np.flatnonzero(table.strain >= first - 1e-9)
    stresses = np.exp(table.log_stress[:, columns].T)
    if np.ptp(table.log_stress, axis=1).max() < 1e-9:  # Level curves stand for peak stresses.
        best = _best_fit(stresses[0], table.rate, table.temperature)
        return Arrhenius(np.array([best]), (first, last))
    try:
        constants = [regress(stress, table.rate, table.temperature) for stress in stresses]
        return _smoothed(table.strain[columns], constants, (first, last))
    except FlowstressError:
        constants = [_least_squares(stress, table.rate, table.temperature) for stress in stresses]
        return _smoothed(table.strain[columns], constants, (first, last))


def _smoothed(
    strain: np.ndarray, constants: list[Constants], strain_range: tuple[float, float]
) -> Arrhenius:
    degree = min(_DEGREE, len(strain) // 3)
    law = Arrhenius(polynomial.polyfit(warp(strain), np.array(constants), degree), strain_range)
    if np.min(law.constants(np.linspace(*strain_range, 500))[:3]) <= 0.0:
        raise FlowstressError("the Arrhenius law does not describe these curves; try another model")
    return law


def regress(stress: np.ndarray, rate: np.ndarray, temperature: np.ndarray) -> Constants:
    """Equations 5 to 11, from one stress for each test."""
    log_rate = np.log(rate)
    alpha = _mean_slope(stress, log_rate, temperature) / _mean_slope(
        np.log(stress), log_rate, temperature
    )
    if not 0.0 < alpha * stress.max() < 500.0:
        raise FlowstressError(_DISORDER)
    log_sinh = np.log(np.sinh(alpha * stress))
    n = _mean_slope(log_sinh, log_rate, temperature)
    activation_energy = GAS_CONSTANT * n * _mean_slope(1.0 / temperature, log_sinh, rate)
    log_z = log_rate + activation_energy / (GAS_CONSTANT * temperature)
    return Constants(alpha, n, activation_energy, np.polyfit(log_sinh, log_z, 1)[1])


def _mean_slope(x: np.ndarray, y: np.ndarray, groups: np.ndarray) -> float:
    members = (groups == group for group in np.unique(groups))
    slopes = [np.polyfit(x[m], y[m], 1)[0] for m in members if np.ptp(x[m]) > 0 < np.ptp(y[m])]
    if not slopes or np.mean(slopes) <= 0.0:
        raise FlowstressError(_DISORDER)
    return float(np.mean(slopes))


def _best_fit(stress: np.ndarray, rate: np.ndarray, temperature: np.ndarray) -> Constants:
    """The least relative error. The paper's α is only an estimate, which biases n and Q."""

    def misfit(log_multiple: float) -> float:
        constants = _least_squares(stress, rate, temperature, np.exp(log_multiple))
        return float(np.sum((constants.log_stress(rate, temperature) - np.log(stress)) ** 2))

    # Below the first bound the law is a power law, and above the second an exponential one.
    best = scipy.optimize.minimize_scalar(misfit, bounds=np.log([0.03, 10.0])).x
    return _least_squares(stress, rate, temperature, np.exp(best))


def _least_squares(
    stress: np.ndarray, rate: np.ndarray, temperature: np.ndarray, multiple: float = 1.0
) -> Constants:
    """With α a multiple of 1 / (mean stress), ln sinh(ασ) is linear in ln ṗ and 1 / T."""
    alpha = multiple / stress.mean()
    terms = np.column_stack([np.log(rate), 1.0 / (GAS_CONSTANT * temperature), -np.ones_like(rate)])
    # A slope of 1 / 100 stands in for none, which the law cannot have.
    bounds = ([0.01, 1.0, -np.inf], np.inf)
    slopes = scipy.optimize.lsq_linear(terms, np.log(np.sinh(alpha * stress)), bounds, "bvls").x
    return Constants(alpha, 1.0 / slopes[0], slopes[1] / slopes[0], slopes[2] / slopes[0])
