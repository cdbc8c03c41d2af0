"""The law beyond the model's domain, written into the spline's outer coefficients.

Rate and temperature start from the domain's edge with slopes taken from its whole face. So a
model's local quirks are not amplified, and the order in the other direction is kept. docs/law.md
gives the physics.
"""

import numpy as np

from flowstress.training.compilation.axes import Axis
from flowstress.training.compilation.hardening import Hardening
from flowstress.training.compilation.ordering import LEAST_RATE_SLOPE, LEAST_TEMPERATURE_SLOPE

# −∂ ln σ / ∂ ln T = Q / (nRT) in creep by lattice diffusion: Q ≈ 18 R Tm, n ≈ 5 and T ≈ 0.7 Tm.
_CREEP_EXPONENT = 5.0


def continue_in_strain(
    fitted: np.ndarray,
    axis: Axis,
    hardening: Hardening | None,
    conditions: tuple[np.ndarray, np.ndarray],
) -> np.ndarray:
    """Level: the last slope dies away over a fifth of the tested strain, and adds at most 20%.

    As far as the curves still harden, their blend takes its place. `conditions` are the rates and
    temperatures at which the coefficients act.
    """
    inside, _, beyond = _positions(axis)
    length = 0.2 * axis.inner[-1]
    change = np.clip(length * _edge_slope(fitted, inside, -1), -0.2, 0.2)
    added = -np.expm1(-(beyond - inside[-1]) / length)[:, None, None] * change
    if hardening is not None:
        rise = hardening.rise(np.append(inside[-1], beyond), *conditions)
        added = (1.0 - hardening.degree(*conditions)) * added + rise[1:] - rise[0]
    return np.concatenate([fitted, fitted[-1] + _flat_at_end(added)])


def continue_in_rate(fitted: np.ndarray, axis: Axis) -> np.ndarray:
    """Slower: a power law, down to rest. Faster: σ linear in ln ṗ, as the sinh law becomes."""
    inside, below, above = _positions(axis)
    values = np.moveaxis(fitted, 1, 0)
    slow, fast = (
        _slope_by_level(values[end], _edge_slope(values, inside, end), above[-1] - inside[-1])
        for end in (0, -1)
    )
    slower = slow * (below - inside[0])[:, None, None]
    faster = _flat_at_end(np.log1p(fast * (above - inside[-1])[:, None, None]))
    return np.moveaxis(np.concatenate([values[0] + slower, values, values[-1] + faster]), 0, 1)


def _slope_by_level(level: np.ndarray, slopes: np.ndarray, reach: float) -> np.ndarray:
    """The rate sensitivity as a line in ln σ, because cold, strong metal has less than hot.

    The line is never so steep that one point could overtake another within `reach` in ln ṗ.
    """
    spread = level - level.mean()
    tilt = np.clip(np.mean(spread * slopes) / (np.mean(spread**2) + 1e-6), -0.9 / reach, 0.0)
    return np.maximum(slopes.mean() + tilt * spread, 10.0 * LEAST_RATE_SLOPE)


def continue_in_temperature(
    fitted: np.ndarray, axis: Axis, domain: tuple[slice, slice]
) -> np.ndarray:
    """σ goes on linearly in T; but when hotter it falls no faster than T⁻⁵, as in creep.

    `domain` selects the strains and rates from which the slopes are taken.
    """
    inside, below, above = _positions(axis)
    values = np.moveaxis(fitted, 2, 0)
    known = values[:, domain[0], domain[1]]
    least = 10.0 * LEAST_TEMPERATURE_SLOPE

    strengthening = -np.median(_edge_slope(np.exp(known), inside, 0))
    coldest = np.exp(values[0])
    strengthening = np.maximum(strengthening, least * coldest)
    colder = np.log(coldest + strengthening * (inside[0] - below)[:, None, None])

    softening = max(-np.median(_edge_slope(known, inside, -1)), least)
    path = np.linspace(inside[-1], above[-1], 1000)
    linear = softening / np.maximum(1.0 - softening * (path - path[0]), 1e-9)
    loss = np.cumsum(np.minimum(linear, _CREEP_EXPONENT / path)) * (path[1] - path[0])
    hotter = values[-1] - _flat_at_end(np.interp(above, path, loss - loss[0]))[:, None, None]
    return np.moveaxis(np.concatenate([colder, values, hotter]), 0, 2)


def _positions(axis: Axis) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Where the fitted coefficients act, and those below and above them."""
    positions, fitted = axis.positions, axis.fitted
    return positions[fitted], positions[: fitted.start], positions[fitted.stop :]


def _edge_slope(values: np.ndarray, positions: np.ndarray, end: int) -> np.ndarray:
    """The secant along the first dimension, over the outer fifth at its first or last end."""
    inner = np.abs(np.abs(positions - positions[end]) - 0.2 * np.ptp(positions)).argmin()
    return (values[end] - values[inner]) / (positions[end] - positions[inner])


def _flat_at_end(change: np.ndarray) -> np.ndarray:
    """The law is constant past its last knot, so it arrives there with next to no slope."""
    return np.concatenate([change[:-1], [change[-2] + 1e-3 * (change[-1] - change[-2])]])
