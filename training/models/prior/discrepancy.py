"""A Gaussian process for what the backbone misses, over the tested conditions.

Its covariance is a sum of the ways in which real metals leave a simple law:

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
from typing import NamedTuple

import numpy as np

from flowstress.training.models.prior.settings import centres_and_spreads

_ROUNDS, _DRAWS, _MEMBERS = 3, 192, 24
_MOST_FOR_WEIGHING = 64


class Places(NamedTuple):
    """Conditions in the coordinates of the covariance, one row each."""

    coldness: np.ndarray
    log_rate: np.ndarray
    backbone: np.ndarray
    sensitivity: np.ndarray
    """The backbone's ∂ ln σ / ∂ ln ṗ, over its mean at the tests: what a shift is worth."""
    basis: np.ndarray
    """Linear terms, whose coefficients have unit priors."""

    def take(self, rows: np.ndarray) -> "Places":
        return Places(*(values[rows] for values in self))


@dataclass(frozen=True)
class Discrepancy:
    places: Places
    values: np.ndarray
    """One row a place. The columns share the covariance, each at a scale of its own."""
    weights: np.ndarray
    members: np.ndarray
    """One row a setting: the six sizes, then the three ranges."""

    @classmethod
    def fit(
        cls, places: Places, values: np.ndarray, weights: np.ndarray, table: str
    ) -> "Discrepancy":
        """Draws from the posterior of this table of settings, by adaptive importance sampling."""
        generator = np.random.default_rng(0)
        some = generator.permutation(len(values))[:_MOST_FOR_WEIGHING]
        moments = (values[some] * weights) @ values[some].T
        centre, log_spread = centres_and_spreads(table)
        mean, spread = np.zeros(len(centre)), np.ones(len(centre))
        for _ in range(_ROUNDS):
            unit = generator.standard_normal((_DRAWS // 2, len(centre)))
            unit = np.vstack([unit, -unit])
            draws = mean + spread * unit
            settings = centre * np.exp(log_spread * draws)
            evidence = _log_likelihood(settings, places.take(some), moments)
            evidence += 0.5 * np.sum(unit**2 - draws**2, axis=1)
            # Tempered, so that one lucky draw cannot narrow the next round to itself.
            tempered = _normalised(0.5 * evidence)
            variance = tempered @ (draws - tempered @ draws) ** 2
            mean, spread = tempered @ draws, np.sqrt(0.8 * variance + 0.2 * spread**2)
        quantiles = (np.arange(_MEMBERS) + 0.5) / _MEMBERS
        chosen = np.searchsorted(np.cumsum(_normalised(evidence)), quantiles)
        return cls(places, values, weights, settings[chosen])

    def predict(self, at: Places) -> tuple[np.ndarray, np.ndarray]:
        """The mean, and the variance of a new test about it; one row a place."""
        first = second = np.zeros((len(at.log_rate), self.values.shape[1]))
        for setting, count in zip(
            *np.unique(self.members, axis=0, return_counts=True), strict=True
        ):
            inverse = np.linalg.inv(_observed_covariance(setting[None], self.places)[0])
            between = _covariance(setting[None], at, self.places)[0]
            gains = between @ inverse
            mean = gains @ self.values
            own = np.sum(at.basis**2, axis=1) + (setting[0] * at.sensitivity) ** 2
            variance = own + np.sum(setting[1:6] ** 2) - np.sum(gains * between, axis=1)
            misfit = np.sum(self.values * (inverse @ self.values), axis=0) + 1e-9
            scales = misfit / (misfit @ self.weights)
            share = count / len(self.members)
            first = first + share * mean
            second = second + share * (mean**2 + np.outer(variance, scales))
        return first, np.maximum(second - first**2, 0.0)


def _normalised(log_weights: np.ndarray) -> np.ndarray:
    weights = np.exp(log_weights - log_weights.max())
    return weights / weights.sum()


def _log_likelihood(settings: np.ndarray, places: Places, moments: np.ndarray) -> np.ndarray:
    covariance = _observed_covariance(settings, places)
    misfit = np.einsum("dij,ij->d", np.linalg.inv(covariance), moments)
    return -0.5 * (misfit + np.linalg.slogdet(covariance)[1])


def _observed_covariance(settings: np.ndarray, places: Places) -> np.ndarray:
    scatter = settings[:, 5, None, None] ** 2 * np.eye(len(places.log_rate))
    return _covariance(settings, places, places) + scatter


def _covariance(settings: np.ndarray, first: Places, second: Places) -> np.ndarray:
    """One matrix a setting. Matérn's 3/2 kernel carries a trend on, and then lets it go."""
    shift, scale, master, rate, both = settings.T[:5, :, None, None] ** 2
    kernels = []
    for a, b, length in zip(first[:3], second[:3], settings.T[6:, :, None, None], strict=True):
        distance = np.sqrt(3.0) * np.abs(np.subtract.outer(a, b)) / length
        kernels.append((1.0 + distance) * np.exp(-distance))
    in_temperature, in_rate, in_backbone = kernels
    with_temperature = (
        shift * np.outer(first.sensitivity, second.sensitivity) + scale + both * in_rate
    )
    smooth = with_temperature * in_temperature + master * in_backbone + rate * in_rate
    return first.basis @ second.basis.T + smooth
