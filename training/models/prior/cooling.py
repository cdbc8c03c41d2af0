"""Curves moved from the temperature that their specimens had to that of their tests.

The prior is fitted to a few points of every curve at once, each at the temperature that its
specimen really had there:

    ln σ = backbone(ṗ, T) + level(ṗ, T) + shape(p, ṗ, T) + the specimen's own level and shape

The level is the same at all strains, so a bend in temperature that the tests show before they have
warmed also holds late in the stroke. Each curve then moves by as much as that law changes between
its two temperatures, so it keeps its own features and its own scatter.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import scipy

from flowstress.training.curves.curve import Curve
from flowstress.training.models.conditions import ConditionTable
from flowstress.training.models.prior.belief import Belief, Frame
from flowstress.training.models.prior.discrepancy import Setting, covariance, matern, tempered

# The points of a curve, as shares of the longest one's strain. The first has hardly warmed.
_STATIONS = np.array([0.04, 0.12, 0.25, 0.4, 0.55, 0.7, 0.85, 1.0])
# Time goes as the square of their number, and a dense grid shows its trends in a part of them.
_MOST_POINTS = 400
# A shape's correlation length in the square root of that share. The prior's shapes have no mean
# along strain and these do, so they are larger by the factor.
_SHAPE_LENGTH, _SHAPE_FACTOR = 0.5, 1.5
# In ln σ: the shape that all curves share, which may be sharp, and the noise of a point.
_SHARED_SHAPE, _NOISE = 0.1, 0.003
# Every second of the prior's settings is weighed, so that this many count. Those with less than
# this share are then passed over.
_THINNING, _LEAST_COUNT, _LEAST_SHARE = 2, 4, 0.02
# A slope is taken over at least this many kelvin.
_LEAST_STEP = 2.0
# No metal softens by more than this fraction a kelvin.
_FASTEST_SOFTENING = 0.03


def isothermal_stresses(curves: Sequence[Curve]) -> list[np.ndarray]:
    """A curve without an `actual_temperature` is at its test's."""
    actual = [curve.temperature_at(curve.strain) for curve in curves]
    table = ConditionTable.of(curves)
    warmth = ConditionTable.of([replace(c, stress=t) for c, t in zip(curves, actual, strict=True)])
    strains, slopes = _softening(table, np.exp(warmth.log_stress))
    slopes_at = dict(zip(zip(table.rate, table.temperature, strict=True), slopes, strict=True))
    stresses = []
    for curve, heated in zip(curves, actual, strict=True):
        slope = np.interp(curve.strain, strains, slopes_at[curve.rate, curve.temperature])
        stresses.append(curve.stress * np.exp(slope * (heated - curve.temperature)))
    return stresses


def _softening(table: ConditionTable, actual: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Some strains, and for each condition and each of them, −Δ ln σ / ΔT over its rise."""
    # Each station is a mean over the strains around it, in which waves and noise cancel.
    shares = table.strain / table.strain[-1]
    windows = np.maximum(1.0 - np.abs(shares[:, None] - _STATIONS) / np.gradient(_STATIONS), 0.0)
    windows *= np.gradient(shares)[:, None]
    windows /= windows.sum(axis=0)
    heated, values = (actual @ windows).ravel(), (table.log_stress @ windows).ravel()
    condition, station = np.divmod(np.arange(len(values)), len(_STATIONS))
    rate, cold = table.rate[condition], table.temperature[condition]

    belief = _belief(table, actual)
    centre, level, shape = belief.frame.places(rate, heated)
    # A short curve's rows go on beyond its end, where they show nothing.
    measured = np.flatnonzero(((table.unmeasured < 1e-9) @ windows).ravel() > 0.5)
    seen = np.random.default_rng(0).permutation(measured)[:_MOST_POINTS]
    level, shape, misses = level.take(seen), shape.take(seen), (values - centre[:, 0])[seen]
    roots = np.sqrt(_STATIONS)[station] / _SHAPE_LENGTH
    along = _SHAPE_FACTOR**2 * matern(np.abs(roots[:, None] - roots[seen]))

    # The members stand in the order of their draws, which the two tables have in common.
    of_level = belief.level.members[1::_THINNING]
    of_shape = np.random.default_rng(0).permutation(belief.shape.members[1::_THINNING])
    own = (condition[seen, None] == condition[seen]) * np.sqrt(np.outer(level.noise, level.noise))
    scatters = [Setting(*each.T[:, :, None, None]).scatter ** 2 for each in (of_level, of_shape)]
    observed = covariance(of_level, level, level) + scatters[0] * own
    observed += along[seen] * (covariance(of_shape, shape, shape) + scatters[1] * own)
    observed += _SHARED_SHAPE**2 * (station[seen, None] == station[seen])
    observed += _NOISE**2 * np.eye(len(seen))
    factors = np.linalg.cholesky(observed)
    gains = np.array([scipy.linalg.cho_solve((factor, True), misses) for factor in factors])
    evidence = -0.5 * gains @ misses - np.log(np.diagonal(factors, 0, 1, 2)).sum(axis=1)
    weights = tempered(evidence, _LEAST_COUNT)
    kept = weights > _LEAST_SHARE
    pulls = weights[kept, None] * gains[kept] / weights[kept].sum()

    def law(temperature: np.ndarray) -> np.ndarray:
        """Less the shared shape, which is alike at both temperatures."""
        mean, at_level, at_shape = belief.frame.places(rate, temperature)
        for rows in np.array_split(np.arange(len(rate)), 1 + len(rate) // _MOST_POINTS):
            between = covariance(of_level[kept], at_level.take(rows), level)
            between += along[rows] * covariance(of_shape[kept], at_shape.take(rows), shape)
            mean[rows, 0] += np.einsum("mij,mj->i", between, pulls)
        return mean[:, 0]

    rise = np.where(np.abs(heated - cold) < _LEAST_STEP, _LEAST_STEP, heated - cold)
    slopes = np.clip((law(cold) - law(cold + rise)) / rise, 0.0, _FASTEST_SOFTENING)
    return table.strain @ windows, slopes.reshape(-1, len(_STATIONS))


def _belief(table: ConditionTable, actual: np.ndarray) -> Belief:
    """Its backbone and settings, from each curve as it would be at its own mean temperature."""
    typical = replace(table, temperature=actual @ table.weights)
    backbone, rate = Frame.of(typical).backbone, table.rate[:, None]
    heated = backbone(np.broadcast_to(rate, actual.shape).ravel(), actual.ravel())
    change = backbone(table.rate, typical.temperature)[:, None] - heated.reshape(actual.shape)
    return Belief.fit(replace(typical, log_stress=table.log_stress + change))
