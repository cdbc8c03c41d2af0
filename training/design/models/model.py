"""One property's model: its features, regressor, settings and intervals, all chosen from data."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.model_selection import ParameterGrid

from flowstress.training.design.alloys.elements import SYMBOLS
from flowstress.training.design.models.intervals import Spread, calibrate, regime_of
from flowstress.training.design.models.regressors import PROBES, Split, Trial, alloy_folds, grid_of
from flowstress.training.design.models.selection import Selection, select_features
from flowstress.training.design.options import ModelOptions
from flowstress.training.design.tables.dataset import Conditions, Dataset, features
from flowstress.training.design.tables.headers import RATE

_INNER_FOLDS, _CALIBRATION_FOLDS = 3, 5


class Scaling:
    """Between a dataset's units and the standardised features and target."""

    def __init__(self, data: Dataset) -> None:
        columns = features(data.weights, data.conditions)
        self.ranges = {name: (x.min(), x.max()) for name, x in columns.items() if np.ptp(x) > 1e-9}
        self._moments = {name: (columns[name].mean(), columns[name].std()) for name in self.ranges}
        self._logarithmic = data.logarithmic
        self.mean, self.deviation = data.target.mean(), data.target.std() or 1.0

    def inputs(self, names: list[str], weights: np.ndarray, conditions: Conditions) -> np.ndarray:
        """Each feature is held to its tested range, so that no search rides a trend beyond it."""
        columns = features(weights, conditions)
        held = np.column_stack([np.clip(columns[name], *self.ranges[name]) for name in names])
        means, deviations = np.array([self._moments[name] for name in names]).T
        return (held - means) / deviations

    def values(self, standard: np.ndarray) -> np.ndarray:
        target = self.mean + self.deviation * np.asarray(standard, dtype=float)
        return np.exp(target) if self._logarithmic else np.maximum(target, 0.0)


@dataclass(frozen=True)
class Choice:
    """What was chosen, and the 1 − R² of all that was tried, on the splits that decided."""

    selection: Selection
    feature_sets: dict[str, tuple[list[str], str, float]]
    feature_set: str
    regressors: dict[str, float]
    regressor: str
    grid: list[tuple[dict[str, Any], float]]

    @property
    def features(self) -> list[str]:
        return self.feature_sets[self.feature_set][0]

    @property
    def settings(self) -> dict[str, Any]:
        return self.grid[0][0]

    @property
    def error(self) -> float:
        return self.grid[0][1]


@dataclass(frozen=True)
class Model:
    """`rows` of `trial` trained it. `factors` scale the spread in each regime, if calibrated."""

    choice: Choice
    scaling: Scaling
    trial: Trial
    rows: np.ndarray
    estimator: Any
    spread: Spread
    edges: list[float]
    factors: np.ndarray | None = None

    def predict(self, weights: np.ndarray, conditions: Conditions) -> np.ndarray:
        """The property of each row of wt%."""
        inputs = self.scaling.inputs(self.choice.features, weights, conditions)
        return self.scaling.values(self.estimator.predict(inputs))

    def interval(self, weights: np.ndarray, conditions: Conditions) -> np.ndarray:
        """The lower ends and the upper ends of the 95% interval for one new test."""
        inputs = self.scaling.inputs(self.choice.features, weights, conditions)
        centre = self.estimator.predict(inputs)
        if self.factors is None:
            low, high = self.spread.bounds(inputs)
            return self.scaling.values(np.array([np.fmin(low, centre), np.fmax(high, centre)]))
        factor = self.factors[regime_of(self.edges, conditions.get(RATE, 1.0))]
        reach = factor * self.spread.shape(inputs, self.choice.error)
        return self.scaling.values(centre + np.outer([-1, 1], reach))

    def predict_with(self, feature_set: str, other: Dataset) -> np.ndarray:
        """What another of the feature sets predicts, with its best probe."""
        names, probe, _ = self.choice.feature_sets[feature_set]
        estimator = self.trial.using(names).fit(probe, self.rows, PROBES[probe])
        inputs = self.scaling.inputs(names, other.weights, other.conditions)
        return self.scaling.values(estimator.predict(inputs))


def fit_model(
    data: Dataset, options: ModelOptions, edges: list[float], split: Split | None = None
) -> Model:
    """Choose everything by folds of whole alloys, and calibrate the intervals on fresh folds.

    Given a `split`, do as the paper does: choose on its test rows, and leave the intervals raw.
    """
    rows = split[0] if split else np.arange(len(data.values))
    training = data.take(rows)
    scaling = Scaling(training)
    names = list(scaling.ranges)
    trial = Trial(
        names,
        scaling.inputs(names, data.weights, data.conditions),
        (data.target - scaling.mean) / scaling.deviation,
        data.alloys,
        [split] if split else alloy_folds(data.alloys, _INNER_FOLDS, options.seed),
        options.seed,
    )
    conditions = [name for name in names if name in data.conditions]
    residuals = training.residuals()
    selection = select_features(trial, rows, residuals, conditions, options.most_key_features)
    choice = _choose(trial, selection, conditions, options)
    chosen = trial.using(choice.features)

    def fitted(train: np.ndarray) -> tuple[Any, Spread]:
        estimator = chosen.fit(choice.regressor, train, choice.settings)
        return estimator, Spread(chosen, train, choice.regressor, estimator)

    model = Model(choice, scaling, trial, rows, *fitted(rows), edges)
    if split:
        return model
    ratios = np.empty(len(rows))
    for train, test in alloy_folds(data.alloys, _CALIBRATION_FOLDS, options.seed + 1):
        (estimator, spread), inputs = fitted(train), chosen.inputs[test]
        errors = np.abs(estimator.predict(inputs) - trial.target[test])
        ratios[test] = errors / spread.shape(inputs, choice.error)
    regimes = regime_of(edges, data.conditions.get(RATE, np.ones(len(rows))))
    return replace(model, factors=calibrate(ratios, data.alloys, regimes, len(edges) + 1))


def _choose(
    trial: Trial, selection: Selection, conditions: list[str], options: ModelOptions
) -> Choice:
    elements = [name for name in trial.names if name in SYMBOLS]
    members = {
        "composition": elements,
        "key": selection.key,
        "both": list(dict.fromkeys(elements + selection.key)),
    }
    if conditions:
        members["conditions"] = []  # No candidate: it shows what the composition adds.
    sets = {}
    for name, names in members.items():
        using = trial.using(names + conditions)
        error, probe = min((using.error(probe, **x), probe) for probe, x in PROBES.items())
        sets[name] = (using.names, probe, error)
    # The key features were picked on these same splits, so they must win by more than chance.
    handicap = {"composition": 1.0, "key": trial.margin, "both": 1.0}
    feature_set = options.features or min(handicap, key=lambda x: sets[x][2] * handicap[x])
    chosen = trial.using(sets[feature_set][0])
    errors = {name: chosen.error(name) for name in options.regressors}
    regressor = min(errors, key=errors.__getitem__)
    grid = [({}, errors[regressor])] + [
        (settings, chosen.error(regressor, **settings))
        for settings in ParameterGrid(grid_of(regressor))
    ]
    return Choice(selection, sets, feature_set, errors, regressor, sorted(grid, key=lambda x: x[1]))
