"""Why a model answers as it does, and whether more trees or more alloys would help it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import shap

from flowstress.training.design.models.model import Model
from flowstress.training.design.models.regressors import Trial

_EXPLAINED_ROWS, _BACKGROUND_ROWS, _COALITIONS = 120, 16, 128
_SHARES = (0.25, 0.5, 0.75, 1.0)
_TREES = 150


@dataclass(frozen=True)
class Explanation:
    """SHAP values, in ln strength or in % ductility, for a sample of the standardised inputs.

    A learning curve has three rows: the number of alloys or trees, then 1 − R² on the training
    rows and on the held-out rows. The features were chosen on those same splits.
    """

    inputs: np.ndarray
    shap_values: np.ndarray
    curves: dict[str, np.ndarray]


def explain(model: Model) -> Explanation:
    trial = model.trial.using(model.choice.features)
    random = np.random.default_rng(trial.seed)
    inputs = random.permutation(trial.inputs[model.rows])[:_EXPLAINED_ROWS]
    curves = {
        "alloys": np.mean(list(_by_alloys(model, trial, random)), axis=0).T,
        **{name: _by_trees(trial, name) for name in ("random-forest", "gbrt")},
    }
    return Explanation(inputs, model.scaling.deviation * _shap(model, inputs), curves)


def _shap(model: Model, inputs: np.ndarray) -> np.ndarray:
    """Kernel SHAP, which serves all twelve regressors."""
    explainer = shap.KernelExplainer(
        lambda rows: model.estimator.predict(rows), inputs[:_BACKGROUND_ROWS]
    )
    # shap draws from NumPy's global generator, which is the caller's.
    state = np.random.get_state()  # noqa: NPY002
    np.random.seed(model.trial.seed)  # noqa: NPY002
    try:
        return explainer.shap_values(inputs, nsamples=_COALITIONS, l1_reg=False, silent=True)
    finally:
        np.random.set_state(state)  # noqa: NPY002


def _by_alloys(
    model: Model, trial: Trial, random: np.random.Generator
) -> Iterator[list[tuple[float, ...]]]:
    for train, test in trial.splits:
        order = random.permutation(np.unique(trial.alloys[train]))
        curve = []
        for share in _SHARES:
            alloys = order[: max(round(share * len(order)), 3)]
            rows = train[np.isin(trial.alloys[train], alloys)]
            estimator = trial.fit(model.choice.regressor, rows, model.choice.settings)
            curve.append(
                (len(alloys), *_errors(trial, estimator.predict(trial.inputs), rows, test))
            )
        yield curve


def _by_trees(trial: Trial, regressor: str) -> np.ndarray:
    counts = np.arange(1, _TREES + 1)
    curves = []
    for train, test in trial.splits:
        estimator = trial.fit(regressor, train, {"n_estimators": _TREES})
        if regressor == "gbrt":
            stages = np.array(list(estimator.staged_predict(trial.inputs)))
        else:
            answers = [tree.predict(trial.inputs) for tree in estimator.estimators_]
            stages = np.cumsum(answers, axis=0) / counts[:, None]
        curves.append(np.array([counts, *_errors(trial, stages, train, test)]))
    return np.mean(curves, axis=0)


def _errors(trial: Trial, predicted: np.ndarray, *parts: np.ndarray) -> list[Any]:
    return [np.mean((predicted - trial.target)[..., rows] ** 2, axis=-1) for rows in parts]
