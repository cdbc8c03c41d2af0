"""One curve past its end: whether it still hardens, and Swift's and Voce's laws fitted to it.

Swift   σ = K (p₀ + p)ⁿ            hardens for ever
Voce    σ = σₛ − Δσ exp(−p / pᵥ)   saturates
"""

from dataclasses import dataclass

import numpy as np

from flowstress.training.curves.curve import WARM, Curve

_POINTS = 36
# The bounds keep a straight curve from being continued as a straight line. Even austenitic steel
# and brass stay within them.
_OFFSETS, _MOST_EXPONENT = np.geomspace(1e-4, 1.0, 160), 0.7
_LONGEST_VOCE_STRAIN = 1.0
# ∂ ln σ / ∂ ln p: a saturated curve drifts by the first, and the strongest alloys reach the second.
_LEVEL_EXPONENT, _HARDENING_EXPONENT = 0.005, 0.025
# Friction's share of the load grows enough to pass for hardening between these strains.
_FRICTION_STRAINS = (0.2, 0.4)
# No load cell is trusted beyond this, in ln σ.
_LEAST_MISFIT = 2e-4


@dataclass(frozen=True)
class Tail:
    end: float
    """The curve's last plastic strain."""
    rising: float
    """From 0 for a curve that has saturated or softened, to 1 for one that rises to its end."""
    friction: float
    """From 0 to 1: how much that rise looks like friction's."""
    swift: tuple[float, float, float]
    """K (MPa), p₀ and n."""
    voce: tuple[float, float, float]
    """σₛ (MPa), Δσ (MPa) and pᵥ."""
    best_share: float
    """Swift's share in the blend that fits the curve best. Scatter can put it outside 0 to 1."""
    precision: float
    """One over that share's variance."""

    @classmethod
    def of(cls, curve: Curve) -> "Tail":
        end = float(curve.strain[-1])
        strain = np.linspace(_past_yield(curve), end, _POINTS)
        stress = curve.stress_at(strain)
        log_stress = np.log(stress)
        if strain[0] >= end or not (rising := _rising(strain, log_stress)):
            level = float(stress[-1])
            return cls(end, 0.0, 0.0, (level, 1.0, 0.0), (level, 0.0, 1.0), 0.5, 0.0)
        swift, voce = _fit_swift(strain, log_stress), _fit_voce(strain, stress)
        upper, lower = _log_laws(swift, voce, strain)
        gap, rest = upper - lower, log_stress - lower
        share = gap @ rest / (gap @ gap + 1e-30)
        misfit = rest - np.clip(share, 0.0, 1.0) * gap
        # A smooth misfit is one error, and not one for each point.
        likeness = np.clip(misfit[1:] @ misfit[:-1] / (misfit @ misfit + 1e-30), 0.0, 0.9)
        variance = np.mean(misfit**2) * (1.0 + likeness) / (1.0 - likeness) + _LEAST_MISFIT**2
        friction = _like_friction(curve, strain, log_stress)
        return cls(end, rising, friction, swift, voce, float(share), float(gap @ gap / variance))

    def rises(self, strain: np.ndarray) -> np.ndarray:
        """Two rows: what Swift's and Voce's laws add to ln σ between the curve's end and here."""
        values = _log_laws(self.swift, self.voce, np.append(self.end, np.maximum(strain, self.end)))
        return values[:, 1:] - values[:, :1]


def _log_laws(swift: tuple[float, ...], voce: tuple[float, ...], strain: np.ndarray) -> np.ndarray:
    (strength, offset, exponent), (saturation, gain, length) = swift, voce
    stresses = (
        strength * (offset + strain) ** exponent,
        saturation - gain * np.exp(-strain / length),
    )
    return np.log(np.maximum(stresses, 1e-9))


def _past_yield(curve: Curve) -> float:
    """Where the fits start: a tenth of the way along, or later if a Lüders plateau ends later."""
    first, end = curve.strain[[0, -1]]
    starts = np.maximum(np.linspace(0.1, 0.4, 13) * end, first)
    gains = curve.stress_at(starts + 0.1 * end) - curve.stress_at(starts)
    return float(starts[gains.argmax() if gains.max() > 1.3 * gains[0] else 0])


def _slopes(strain: np.ndarray, log_stress: np.ndarray, parts: int) -> np.ndarray:
    """∂ ln σ / ∂p in equal parts of the last 24 points, where yielding is long over."""
    along, values = (points[-24:].reshape(parts, -1) for points in (strain, log_stress))
    along = along - along.mean(axis=1, keepdims=True)
    return np.sum(along * values, axis=1) / np.sum(along**2, axis=1)


def _rising(strain: np.ndarray, log_stress: np.ndarray) -> float:
    exponents = _slopes(strain, log_stress, 2) * strain[[-18, -6]]
    return _ramp(exponents.min(), _LEVEL_EXPONENT, _HARDENING_EXPONENT)


def _like_friction(curve: Curve, strain: np.ndarray, log_stress: np.ndarray) -> float:
    """A warm metal's hardening slows down, while friction's share of the load speeds up.

    From one half to the next, Swift's slope falls to 0.65 of itself, and between the last two
    thirds to 0.8. Voce's falls further.
    """
    if curve.test.specimen.in_tension or curve.temperature < WARM:
        return 0.0
    halves, thirds = (np.maximum(_slopes(strain, log_stress, parts), 1e-9) for parts in (2, 3))
    steady = max(_ramp(halves[1] / halves[0], 0.75, 0.95), _ramp(thirds[2] / thirds[1], 0.9, 1.1))
    return steady * _ramp(strain[-1], *_FRICTION_STRAINS)


def _ramp(value: float, low: float, high: float) -> float:
    return float(np.clip((value - low) / (high - low), 0.0, 1.0))


def _fit_swift(strain: np.ndarray, log_stress: np.ndarray) -> tuple[float, float, float]:
    terms = np.log(_OFFSETS[:, None] + strain)
    best, intercept, slope = _best_line(terms, log_stress, np.ones_like(strain), _MOST_EXPONENT)
    return float(np.exp(intercept)), float(_OFFSETS[best]), slope


def _fit_voce(strain: np.ndarray, stress: np.ndarray) -> tuple[float, float, float]:
    lengths = np.geomspace(0.05 * min(strain[-1], 1.0), _LONGEST_VOCE_STRAIN, 240)
    terms = -np.exp(-strain / lengths[:, None])
    best, saturation, gain = _best_line(terms, stress, stress**-2.0, np.inf)
    return saturation, gain, float(lengths[best])


def _best_line(
    terms: np.ndarray, values: np.ndarray, weights: np.ndarray, steepest: float
) -> tuple[int, float, float]:
    """The row of `terms` in which `values` are nearest a rising line; its intercept and slope."""
    weights = weights / weights.sum()
    centred, rest = terms - (terms @ weights)[:, None], values - values @ weights
    slopes = np.clip(centred @ (weights * rest) / (centred**2 @ weights + 1e-300), 0.0, steepest)
    best = int(((rest - slopes[:, None] * centred) ** 2 @ weights).argmin())
    return best, float((values - slopes[best] * terms[best]) @ weights), float(slopes[best])
