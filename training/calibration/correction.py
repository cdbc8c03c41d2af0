"""A smooth correction δ(p, ṗ, T) to ln σ of the first law, by regularised Gauss-Newton steps.

Each point of each test asks for a weighted mean of δ (see sensitivity.py). With W those weights,

    asked = W δ + the specimen's own scatter + the errors of record and mesh

δ and the scatter are Gaussian processes. Their sizes are the most probable ones for what the tests
ask, so δ follows the forces only as far as the tests agree on them. Every step solves for the whole
of δ, which is why more rounds cannot drift: they only bring W up to date.
"""

import itertools
from collections.abc import Sequence

import numpy as np
import scipy

from flowstress.plugin import Box, Law
from flowstress.plugin.experiment import Work
from flowstress.training.calibration.sensitivity import Evidence
from flowstress.training.models.prior.discrepancy import matern

_NODES = np.array([22, 16, 14])
"""Of the grid that holds δ, along strain, rate and temperature."""
# Strain is measured as √(p + this), for curves bend most near yield.
_STRAIN_OFFSET = 0.01
# Correlation lengths: broad and narrow in that measure of strain, and that of the scatter.
_STRAIN_LENGTHS, _SCATTER_LENGTH = (0.7, 0.2), 0.4
# Broad and narrow in ln ṗ and in ln T together; and in ln σ, where rate and temperature trade.
_CONDITION_LENGTHS, _LEVEL_LENGTH = ((7.0, 0.3), (3.0, 0.1)), 1.0
# The usual sizes in ln σ of the broad and narrow parts of δ and of the scatter, and the factor
# within which each is expected.
_BROAD, _NARROW, _SCATTER, _SIZE_FACTOR = 0.02, 0.006, 0.006, 4.0
# A record's noise, and the extra while the specimen seats, which fades over this strain.
_NOISE, _SEATING, _SEATING_STRAIN = 0.003, 0.03, 0.015
# The simulated force ripples by this much per unit strain, over this strain, as nodes roll onto
# the anvil. Half of its variance is alike in all tests. No law should be bent to follow it.
_RIPPLE, _RIPPLE_LENGTH = 0.012, 0.07
# After this many rounds the sizes stay. With few tests, two sets of them can take turns for ever.
_SIZED_ROUNDS = 3


class Correction:
    """The first law times exp(δ), as a model that can be compiled over `domain`."""

    def __init__(self, first: Law, domain: Box) -> None:
        self.first, self.domain = first, domain
        self._ends = _coordinates(*np.array([domain.strain, domain.rate, domain.temperature]))
        self._values = np.zeros(_NODES)
        self._coefficients = self._values
        self.scatter: list[np.ndarray] = []
        """Each specimen's own departure in ln σ, at the strains of its evidence."""
        self._variances: list[np.ndarray] = []

    def log_stress(
        self, strain: np.ndarray, rate: np.ndarray, temperature: np.ndarray
    ) -> np.ndarray:
        places = self._on_grid(strain, rate, temperature).T
        change = scipy.ndimage.map_coordinates(
            self._coefficients, places, mode="nearest", prefilter=False
        )
        return np.log(self.first.evaluate(strain, rate, temperature).stress) + change

    def to_document(self) -> dict[str, str]:
        return {"kind": "correction"}

    def update(self, tests: Sequence[Evidence]) -> float:
        """Take a step, and give the root mean square of the change that it makes to ln F."""
        weights = np.vstack([test.steps @ self._weights(test.work) for test in tests])
        sparse = scipy.sparse.csr_array(weights)
        asked = np.concatenate([test.wanted for test in tests]) + sparse @ self._values.ravel()
        strain = np.concatenate([test.strain for test in tests])
        specimen = np.repeat(np.arange(len(tests)), [len(test.strain) for test in tests])
        same = specimen[:, None] == specimen

        kernels = self._kernels()
        parts = [sparse @ _applied(weights, *kernel).T for _, *kernel in kernels]
        parts += [same * 1.0, same * _matern(np.sqrt(strain + _STRAIN_OFFSET) / _SCATTER_LENGTH)]
        usual = np.array([size for size, *_ in kernels] + [_SCATTER] * 2)
        ripple = _RIPPLE**2 * np.outer(strain, strain) * _matern(strain / _RIPPLE_LENGTH)
        noise = np.diag(_NOISE**2 + (_SEATING * np.exp(-strain / _SEATING_STRAIN)) ** 2)
        noise += 0.5 * (1 + same) * ripple
        if len(self._variances) < _SIZED_ROUNDS:
            self._variances.append(_most_probable(asked, parts, usual, noise))
        variances = self._variances[-1]
        gains = np.linalg.solve(noise + np.tensordot(variances, np.array(parts), 1), asked)

        pull = (gains @ weights)[None]
        values = sum(
            variance * _applied(pull, *kernel)
            for variance, (_, *kernel) in zip(variances, kernels, strict=False)
        )
        change = sparse @ (np.ravel(values) - self._values.ravel())
        self._values = np.reshape(values, _NODES)
        self._coefficients = scipy.ndimage.spline_filter(self._values, mode="nearest")
        own = (variances[-2] * parts[-2] + variances[-1] * parts[-1]) @ gains
        self.scatter = [own[specimen == index] for index in range(len(tests))]
        return float(np.sqrt(np.mean(change**2)))

    def _on_grid(self, *conditions: np.ndarray) -> np.ndarray:
        low, high = self._ends
        return ((_coordinates(*conditions) - low) / (high - low)).clip(0.0, 1.0) * (_NODES - 1)

    def _weights(self, work: Work) -> np.ndarray:
        """Each step's work, shared among the grid's nodes by linear interpolation."""
        places = self._on_grid(*(np.ravel(values) for values in work[1:]))
        cells = np.minimum(places.astype(int), _NODES - 2)
        steps, size = len(work.share), _NODES.prod()
        rows = size * np.repeat(np.arange(steps), work.share.shape[1])
        total = np.zeros(steps * size)
        for corner in itertools.product((0, 1), repeat=3):
            shares = work.share.ravel() * np.prod(1.0 - np.abs(places - cells - corner), axis=1)
            nodes = np.ravel_multi_index(tuple((cells + corner).T), tuple(_NODES))
            total += np.bincount(rows + nodes, shares, len(total))
        return total.reshape(steps, size)

    def _kernels(self) -> list[tuple[float, np.ndarray, np.ndarray]]:
        """The parts of δ: a usual size, and correlations along strain and among conditions."""
        strain, *others = map(np.linspace, *self._ends, _NODES)
        log_rate, log_temperature = (axis.ravel() for axis in np.meshgrid(*others, indexing="ij"))
        middle = 0.25 * self.domain.strain[1]
        level = self.first.evaluate(middle, np.exp(log_rate), np.exp(log_temperature)).stress
        among = [np.ones((len(level), len(level))), _matern(np.log(level) / _LEVEL_LENGTH)]
        among += [
            _matern(log_rate / a) * _matern(log_temperature / b) for a, b in _CONDITION_LENGTHS
        ]
        return [
            (size, _matern(strain / length), conditions)
            for size, length in zip((_BROAD, _NARROW), _STRAIN_LENGTHS, strict=True)
            for conditions in among
        ]


def _coordinates(strain: np.ndarray, rate: np.ndarray, temperature: np.ndarray) -> np.ndarray:
    log_rate = np.log(np.maximum(rate, np.finfo(float).tiny))
    return np.column_stack([np.sqrt(strain + _STRAIN_OFFSET), log_rate, np.log(temperature)])


def _matern(places: np.ndarray) -> np.ndarray:
    """Matérn's 5/2 correlation among places that are measured in its length."""
    return matern(np.abs(np.subtract.outer(places, places)))


def _applied(rows: np.ndarray, along_strain: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Each row times the Kronecker product of the two correlations."""
    mixed = (rows.reshape(-1, len(among)) @ among).reshape(len(rows), -1, len(among))
    return (along_strain @ mixed).reshape(rows.shape)


def _most_probable(
    asked: np.ndarray, parts: list[np.ndarray], usual: np.ndarray, noise: np.ndarray
) -> np.ndarray:
    """The variance of each part."""
    spread, stacked = np.log(_SIZE_FACTOR), np.array(parts)

    def solved(scaled: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
        variances = (usual * np.exp(spread * scaled)) ** 2
        factor = scipy.linalg.cho_factor(noise + np.tensordot(variances, stacked, 1))
        inverse = scipy.linalg.cho_solve(factor, np.eye(len(asked)))
        return variances, inverse, np.log(np.diag(factor[0])).sum()

    def improbability(scaled: np.ndarray) -> tuple[float, np.ndarray]:
        variances, inverse, log_root = solved(scaled)
        gains = inverse @ asked
        slopes = spread * variances * np.tensordot(stacked, inverse - np.outer(gains, gains))
        return 0.5 * (asked @ gains + scaled @ scaled) + log_root, slopes + scaled

    best = scipy.optimize.minimize(
        improbability,
        np.zeros(len(usual)),
        jac=True,
        bounds=[(-3.0, 3.0)] * len(usual),
        options={"gtol": 0.05},
    )
    return solved(best.x)[0]
