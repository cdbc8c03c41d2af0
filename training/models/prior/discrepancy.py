"""A Gaussian process for what the backbone misses, over the tested conditions.

Its covariance is a sum of the ways in which real metals leave a simple law:

    linear     the backbone's own constants are other than it found
    shift      the activation energy changes with temperature, as across a transus
    scale      the strength changes with temperature, alike at all rates
    master     σ is another function of the backbone's own prediction
    rate       the strength changes with rate, alike at all temperatures
    both       anything else that is smooth
    scatter    each specimen differs

No one setting of their sizes and ranges is chosen. Many are averaged, each weighted by how well it
predicts the training curves from one another: its marginal likelihood.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from flowstress.training.models.prior.settings import centres_and_spreads

_ROUNDS, _DRAWS, _MEMBERS = 3, 192, 32
_MOST_FOR_WEIGHING = 96
# The draws that must count, in shaping the next round and in the last.
_LEAST_FOR_ROUND, _LEAST_FOR_MEMBERS = 60, 40


class Setting(NamedTuple):
    """The entries of a table in settings.toml, each with one value for each member."""

    linear: np.ndarray
    smooth: np.ndarray
    """A factor on the next five: some metals follow the backbone in every respect."""
    shift: np.ndarray
    scale: np.ndarray
    master: np.ndarray
    rate: np.ndarray
    both: np.ndarray
    scatter: np.ndarray
    temperature_range: np.ndarray
    rate_range: np.ndarray
    master_range: np.ndarray
    both_temperature_range: np.ndarray
    both_rate_range: np.ndarray


class Places(NamedTuple):
    """Conditions in the coordinates of the covariance, one row each."""

    coldness: np.ndarray
    log_rate: np.ndarray
    backbone: np.ndarray
    sensitivity: np.ndarray
    """The backbone's ∂ ln σ / ∂ ln ṗ, over its mean at the tests: what a shift is worth."""
    basis: np.ndarray
    """Linear terms, whose coefficients have like priors."""
    noise: np.ndarray
    """The variance of a test here, as a multiple of the usual scatter's."""

    def take(self, rows: np.ndarray | slice) -> "Places":
        return Places(*(values[rows] for values in self))


@dataclass(frozen=True)
class Discrepancy:
    places: Places
    values: np.ndarray
    """One row a place. The columns share the covariance, each at a scale of its own."""
    weights: np.ndarray
    members: np.ndarray
    """One row a `Setting`. Those that are more probable stand several times."""

    @classmethod
    def fit(
        cls, places: Places, values: np.ndarray, weights: np.ndarray, table: str
    ) -> "Discrepancy":
        """Draws from the posterior of this table of settings, by adaptive importance sampling."""
        generator = np.random.default_rng(0)
        some = generator.permutation(len(values))[:_MOST_FOR_WEIGHING]
        centre, log_spread = centres_and_spreads(table)
        mean, spread = np.zeros(len(centre)), np.ones(len(centre))
        for _ in range(_ROUNDS):
            unit = generator.standard_normal((_DRAWS // 2, len(centre)))
            unit = np.vstack([unit, -unit])
            draws = mean + spread * unit
            settings = centre * np.exp(log_spread * draws)
            evidence = _log_likelihood(settings, places.take(some), values[some], weights)
            evidence += 0.5 * np.sum(unit**2 - draws**2, axis=1)
            shares = tempered(evidence, _LEAST_FOR_ROUND)
            variance = shares @ (draws - shares @ draws) ** 2
            mean, spread = shares @ draws, np.sqrt(0.7 * variance + 0.3 * spread**2)
        quantiles = (np.arange(_MEMBERS) + 0.5) / _MEMBERS
        chosen = np.searchsorted(np.cumsum(tempered(evidence, _LEAST_FOR_MEMBERS)), quantiles)
        return cls(places, values, weights, settings[chosen])

    @property
    def scatter(self) -> float:
        """The standard deviation between specimens."""
        return float(np.sqrt(np.mean(Setting(*self.members.T).scatter ** 2)))

    @cached_property
    def _distinct(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The different members, the share of each, and the inverse of its covariance."""
        settings, counts = np.unique(self.members, axis=0, return_counts=True)
        return settings, counts / counts.sum(), np.linalg.inv(_observed(settings, self.places))

    def mean(self, at: Places) -> np.ndarray:
        """One row a place."""
        settings, shares, inverses = self._distinct
        between = covariance(settings, at, self.places)
        return np.tensordot(shares, between @ (inverses @ self.values), 1)

    def predict(self, at: Places) -> tuple[np.ndarray, np.ndarray]:
        """The mean, and the variance of a new test about it; one row a place."""
        settings, shares, inverses = self._distinct
        between, size = (
            covariance(settings, at, self.places),
            Setting(*settings.T[:, :, None] ** 2),
        )
        gains = between @ inverses
        means = gains @ self.values
        smooth = size.shift * at.sensitivity**2 + size.scale + size.master + size.rate + size.both
        own = (
            size.linear * np.sum(at.basis**2, axis=1)
            + size.smooth * smooth
            + size.scatter * at.noise
        )
        misfit = np.sum(self.values * (inverses @ self.values), axis=1) + 1e-9
        scales = misfit / (misfit @ self.weights)[:, None]
        variances = (own - np.sum(gains * between, axis=2))[:, :, None] * scales[:, None]
        mean = np.tensordot(shares, means, 1)
        return mean, np.tensordot(shares, (means - mean) ** 2 + variances.clip(min=0.0), 1)


def tempered(log_weights: np.ndarray, least_count: float) -> np.ndarray:
    """Weights, flattened until this many draws count: a lucky one must not stand for all."""
    for power in 0.8 ** np.arange(60):
        weights = np.exp(power * (log_weights - log_weights.max()))
        weights /= weights.sum()
        if 1.0 / np.sum(weights**2) >= least_count:
            break
    return weights


def _log_likelihood(
    settings: np.ndarray, places: Places, values: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Of the columns of `values` together, as one weighted observation."""
    observed, moments = _observed(settings, places), (values * weights) @ values.T
    misfit = np.einsum("dij,ij->d", np.linalg.inv(observed), moments)
    return -0.5 * (misfit + np.linalg.slogdet(observed)[1])


def _observed(settings: np.ndarray, places: Places) -> np.ndarray:
    scatter = Setting(*settings.T[:, :, None, None]).scatter
    return covariance(settings, places, places) + scatter**2 * np.diag(places.noise)


def matern(distance: np.ndarray, smooth: bool = True) -> np.ndarray:
    """Matérn's correlation of order 5/2, or else 3/2, at distances measured in its length."""
    x = np.sqrt(5.0 if smooth else 3.0) * distance
    return (1.0 + x + smooth * x**2 / 3.0) * np.exp(-x)


def covariance(settings: np.ndarray, first: Places, second: Places) -> np.ndarray:
    """One matrix a setting. Matérn's kernels carry a trend on, and then let it go."""
    setting = Setting(*settings.T[:, :, None, None])

    def along(coordinate: int, length: np.ndarray, smooth: bool = True) -> np.ndarray:
        """On a grid, few of the distances differ."""
        apart = np.abs(np.subtract.outer(first[coordinate], second[coordinate]))
        distances, where = np.unique(apart, return_inverse=True)
        return matern(distances / length[:, 0], smooth)[:, where]

    of_temperature = setting.shift**2 * np.outer(first.sensitivity, second.sensitivity)
    of_both = along(0, setting.both_temperature_range, False) * along(
        1, setting.both_rate_range, False
    )
    smooth = (
        (of_temperature + setting.scale**2) * along(0, setting.temperature_range)
        + setting.master**2 * along(2, setting.master_range)
        + setting.rate**2 * along(1, setting.rate_range)
        + setting.both**2 * of_both
    )
    return setting.linear**2 * (first.basis @ second.basis.T) + setting.smooth**2 * smooth
