"""Scores on tests that a model has not seen, by whole alloys and by the paper's random split."""

import itertools
from dataclasses import dataclass

import numpy as np
from sklearn.model_selection import train_test_split

from flowstress.training.design.models.intervals import LEVEL, regime_of
from flowstress.training.design.models.model import Model
from flowstress.training.design.models.regressors import Split
from flowstress.training.design.tables.dataset import Dataset
from flowstress.training.design.tables.headers import RATE

_RESAMPLES = 2000


@dataclass(frozen=True)
class HeldOut:
    """One model's answers for `rows`. `rivals` has the training mean's and each feature set's."""

    rows: np.ndarray
    predicted: np.ndarray
    interval: np.ndarray
    rivals: dict[str, np.ndarray]
    regressor: str
    key: list[str]


@dataclass(frozen=True)
class Score:
    """Pooled over all held-out rows, in the property's unit.

    `rivals` holds the R² of the training mean and of each feature set, and `beats` the rivals whose
    square error is higher in 95% of resamples of the alloys. `regimes` gives the number of rows,
    coverage and mean width of the intervals in each strain-rate regime.
    """

    data: Dataset
    predicted: np.ndarray
    interval: np.ndarray
    r2: float
    rmse: float
    coverage: float
    regimes: dict[str, tuple[int, float, float]]
    rivals: dict[str, float]
    beats: list[str]
    folds: list[HeldOut]

    def shortfall(self) -> float:
        """How many times wider the intervals had to be to cover 95% of these rows; at least 1."""
        ends = np.array([self.data.values, self.predicted, self.interval[1]])
        values, centre, upper = np.log(ends) if self.data.logarithmic else ends
        ratios = np.abs(values - centre) / np.maximum(upper - centre, 1e-12)
        return max(float(np.quantile(ratios, LEVEL, method="inverted_cdf")), 1.0)


def paper_split(values: np.ndarray, seed: int) -> Split:
    """80% and 20% of the rows at random, stratified by up to five bands of the property."""
    bands = np.argsort(np.argsort(values, kind="stable")) * min(len(values) // 10, 5) // len(values)
    rows = np.arange(len(values))
    train, test = train_test_split(rows, test_size=0.2, random_state=seed, stratify=bands)
    return train, test


def hold_out(model: Model, data: Dataset, split: Split) -> HeldOut:
    train, rows = split
    test = data.take(rows)
    rivals = {name: model.predict_with(name, test) for name in model.choice.feature_sets}
    return HeldOut(
        rows,
        model.predict(test.weights, test.conditions),
        model.interval(test.weights, test.conditions),
        {"mean": np.full(len(rows), data.values[train].mean()), **rivals},
        model.choice.regressor,
        model.choice.selection.key,
    )


def score(data: Dataset, folds: list[HeldOut], edges: list[float], seed: int) -> Score:
    test = data.take(np.concatenate([fold.rows for fold in folds]))
    predicted = np.concatenate([fold.predicted for fold in folds])
    interval = np.hstack([fold.interval for fold in folds])
    errors = (predicted - test.values) ** 2
    rivals = {
        # A condition can be constant in one fold's training rows, which leaves it only the mean.
        name: (np.concatenate([f.rivals.get(name, f.rivals["mean"]) for f in folds]) - test.values)
        ** 2
        for name in dict.fromkeys(name for fold in folds for name in fold.rivals)
    }
    inside = (interval[0] <= test.values) & (test.values <= interval[1])
    regimes = regime_of(edges, test.conditions.get(RATE, np.ones(len(inside))))
    variance = max(test.values.var(), 1e-12)
    return Score(
        test,
        predicted,
        interval,
        r2=float(1.0 - errors.mean() / variance),
        rmse=float(np.sqrt(errors.mean())),
        coverage=float(inside.mean()),
        regimes={
            name: (int(rows.sum()), inside[rows].mean(), np.ptp(interval, axis=0)[rows].mean())
            for i, name in enumerate(regime_names(edges))
            if (rows := regimes == i).any()
        },
        rivals={name: float(1.0 - theirs.mean() / variance) for name, theirs in rivals.items()},
        beats=[name for name, x in rivals.items() if _surely_above_zero(x - errors, test, seed)],
        folds=folds,
    )


def regime_names(edges: list[float]) -> list[str]:
    if not edges:
        return ["all tests"]
    middle = [f"{low:g} to {high:g} /s" for low, high in itertools.pairwise(edges)]
    last = f"above {edges[-1]:g} /s" if middle else f"from {edges[0]:g} /s"
    return [f"below {edges[0]:g} /s", *middle, last]


def _surely_above_zero(gains: np.ndarray, test: Dataset, seed: int) -> bool:
    by_alloy = np.bincount(np.unique(test.alloys, return_inverse=True)[1], gains)
    resamples = np.random.default_rng(seed).choice(by_alloy, (_RESAMPLES, len(by_alloy)))
    return bool(np.quantile(resamples.sum(axis=1), 1.0 - LEVEL) > 0.0)
