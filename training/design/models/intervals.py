"""95% intervals: a spread from a forest or from quantile boosting, scaled on held-out alloys."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from flowstress.training.design.models.regressors import Trial

LEVEL, _NORMAL_POINT = 0.95, 1.96
FORESTS = ("random-forest", "extra-trees")
_PAPER_REGIMES = (2000.0, 4000.0)
# With fewer alloys than this, a regime cannot set its own 95% point, and shares the others'.
_LEAST_ALLOYS = 20


def regime_edges(rates: np.ndarray | None, given: Sequence[float] | None) -> list[float]:
    """The paper's 2,000 and 4,000 /s where the tests reach them; else thirds of ln rate."""
    if rates is None:
        return []
    low, high = rates.min(), rates.max()
    if given is None:
        given = [edge for edge in _PAPER_REGIMES if low < edge < high] or [
            float(f"{edge:.2g}") for edge in np.geomspace(low, high, 4)[1:3]
        ]
    return sorted({edge for edge in given if low < edge < high})


def regime_of(edges: Sequence[float], rates: float | np.ndarray) -> np.ndarray:
    """Counted from 0. As in the paper, a middle regime holds both of its edges."""
    return np.searchsorted([*np.nextafter(edges[:1], 0.0), *edges[1:]], rates)


class Spread:
    """The paper's interval: ±1.96 deviations of a forest's trees, or else boosted quantiles."""

    def __init__(self, trial: Trial, rows: np.ndarray, regressor: str, estimator: Any) -> None:
        self._forest = regressor in FORESTS
        self._members = (
            estimator.estimators_
            if self._forest
            else [
                trial.fit(
                    "lightgbm", rows, {"objective": "quantile", "alpha": tail, "max_depth": 3}
                )
                for tail in ((1 - LEVEL) / 2, (1 + LEVEL) / 2)
            ]
        )

    def bounds(self, inputs: np.ndarray) -> np.ndarray:
        """A row of lower ends and a row of upper ends."""
        answers = np.array([member.predict(inputs) for member in self._members])
        if self._forest:
            return answers.mean(axis=0) + np.outer(
                [-_NORMAL_POINT, _NORMAL_POINT], answers.std(axis=0)
            )
        return np.sort(answers, axis=0)

    def shape(self, inputs: np.ndarray, error: float) -> np.ndarray:
        """The width, plus the one that a typical held-out mean square `error` would give.

        Trees that agree, or quantiles that meet, can still be wrong.
        """
        return np.ptp(self.bounds(inputs), axis=0) + 2 * _NORMAL_POINT * np.sqrt(error + 1e-12)


def calibrate(
    ratios: np.ndarray, alloys: np.ndarray, regimes: np.ndarray, count: int
) -> np.ndarray:
    """For each regime, the ratio of held-out error to spread that 95% of new tests stay under.

    This is conformal prediction, with each alloy given the same weight however many rows it has.
    """

    def bound(rows: np.ndarray) -> float:
        _, alloy, sizes = np.unique(alloys[rows], return_inverse=True, return_counts=True)
        level = min(LEVEL * (len(alloy) + 1) / len(alloy), 1.0)
        return np.quantile(ratios[rows], level, weights=1 / sizes[alloy], method="inverted_cdf")

    everything = np.ones(len(ratios), dtype=bool)
    groups = [regimes == regime for regime in range(count)]
    enough = [len(np.unique(alloys[rows])) >= _LEAST_ALLOYS for rows in groups]
    return np.array(
        [bound(x if own else everything) for x, own in zip(groups, enough, strict=True)]
    )
