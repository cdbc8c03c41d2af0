"""The twelve regressors, their grids, and cross-validation. Inputs and target are standardised."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import sklearn
from lightgbm import LGBMRegressor
from sklearn import ensemble
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Ridge
from sklearn.model_selection import GroupKFold
from sklearn.neighbors import KNeighborsRegressor
from sklearn.neural_network import MLPRegressor
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeRegressor
from xgboost import XGBRegressor

Split = tuple[np.ndarray, np.ndarray]

_FOREST_GRID: dict[str, list[Any]] = {
    "max_depth": [6, 15],
    "min_samples_leaf": [1, 3],
    "min_samples_split": [2, 8],
}
_BOOSTING_GRID: dict[str, list[Any]] = {
    "n_estimators": [100, 200],
    "learning_rate": [0.05, 0.1],
    "max_depth": [2, 4],
}
# Each entry is the class, the settings that it is compared with, and the grid of the winner.
# Forests have 50 trees, past which the paper's errors are flat.
_REGRESSORS: dict[str, tuple[Any, dict[str, Any], dict[str, list[Any]]]] = {
    "knn": (KNeighborsRegressor, {}, {"n_neighbors": [2, 5], "weights": ["uniform", "distance"]}),
    "svr": (SVR, {}, {"C": [1, 10, 100], "gamma": [0.01, 0.03, 0.1, 0.3], "epsilon": [0.03, 0.1]}),
    "decision-tree": (DecisionTreeRegressor, {}, _FOREST_GRID),
    "extra-trees": (ensemble.ExtraTreesRegressor, {"n_estimators": 50}, _FOREST_GRID),
    "random-forest": (ensemble.RandomForestRegressor, {"n_estimators": 50}, _FOREST_GRID),
    "bagging": (ensemble.BaggingRegressor, {}, {"n_estimators": [50], "max_samples": [0.6, 1.0]}),
    "adaboost": (
        ensemble.AdaBoostRegressor,
        {},
        {"learning_rate": [0.3, 1.0], "loss": ["linear", "square"]},
    ),
    "gbrt": (ensemble.GradientBoostingRegressor, {}, _BOOSTING_GRID),
    "xgboost": (XGBRegressor, {"n_jobs": 1}, _BOOSTING_GRID),
    # The default of 20 rows a leaf leaves a small table unsplit.
    "lightgbm": (
        LGBMRegressor,
        {"n_jobs": 1, "verbose": -1, "min_child_samples": 5},
        _BOOSTING_GRID,
    ),
    "stacking": (ensemble.StackingRegressor, {}, {"svr__C": [1, 10], "ridge__alpha": [1, 10]}),
    # On a few hundred rows L-BFGS converges where the default, Adam, stops short.
    "ann": (
        MLPRegressor,
        {"hidden_layer_sizes": (16,), "activation": "tanh", "solver": "lbfgs", "alpha": 0.3},
        {"hidden_layer_sizes": [(8,), (32,)], "alpha": [0.03, 0.3, 1.0, 3.0]},
    ),
}
# A feature set is judged by the better of a stepped and a smooth regressor.
PROBES: dict[str, dict[str, Any]] = {"random-forest": {"n_estimators": 25}, "ann": {}}


def grid_of(name: str) -> dict[str, list[Any]]:
    return _REGRESSORS[name][2]


def alloy_folds(alloys: np.ndarray, count: int, seed: int) -> list[Split]:
    """Training and held-out rows of folds that never part an alloy."""
    folds = GroupKFold(min(count, len(np.unique(alloys))), shuffle=True, random_state=seed)
    return list(folds.split(alloys, groups=alloys))


@dataclass(frozen=True)
class Trial:
    """Standardised rows, and the splits that decide between the things tried on them."""

    names: list[str]
    inputs: np.ndarray
    target: np.ndarray
    alloys: np.ndarray
    splits: list[Split]
    seed: int

    @property
    def margin(self) -> float:
        """The ratio of two errors that chance could give: one standard error, √(2 / alloys)."""
        return 1.0 + float(np.sqrt(2.0 / len(np.unique(self.alloys))))

    def using(self, names: list[str]) -> "Trial":
        columns = [self.names.index(name) for name in names]
        return replace(self, names=names, inputs=self.inputs[:, columns])

    def fit(self, regressor: str, rows: np.ndarray, settings: Mapping[str, Any]) -> Any:
        """A scikit-learn estimator fitted to these rows."""
        kind, defaults, _ = _REGRESSORS[regressor]
        if regressor == "stacking":
            trees = ensemble.ExtraTreesRegressor(20, random_state=self.seed)
            members = [("trees", trees), ("svr", SVR()), ("ridge", Ridge())]
            # Folds of rows would reward the member that best remembers an alloy.
            estimator = kind(members, Ridge(), cv=alloy_folds(self.alloys[rows], 3, self.seed))
        else:
            seeded = {} if regressor in ("knn", "svr") else {"random_state": self.seed}
            estimator = kind(**defaults, **seeded)
        estimator.set_params(**settings)
        if regressor == "knn":
            estimator.n_neighbors = min(estimator.n_neighbors, len(rows))
        # Checking its arguments again for every tree costs a small forest a third of its time.
        quick = sklearn.config_context(assume_finite=True, skip_parameter_validation=True)
        with quick, warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            return estimator.fit(self.inputs[rows], self.target[rows])

    def error(self, regressor: str, **settings: Any) -> float:
        """The mean square error on the held-out rows, as a share of their variance: 1 − R²."""
        errors = [
            self.fit(regressor, train, settings).predict(self.inputs[test]) - self.target[test]
            for train, test in self.splits
        ]
        held_out = self.target[np.concatenate([test for _, test in self.splits])]
        return float(np.mean(np.concatenate(errors) ** 2) / max(held_out.var(), 1e-12))
