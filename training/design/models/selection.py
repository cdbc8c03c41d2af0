"""The key features, in three stages: redundancy, forest importance and exhaustive subsets.

The test conditions are in every model, so the stages choose among elements and descriptors only.
"""

import itertools
from dataclasses import dataclass

import numpy as np
from sklearn.feature_selection import mutual_info_regression

from flowstress.training.design.models.regressors import PROBES, Trial

REDUNDANT_CORRELATION = 0.8
IMPORTANCE_SHARE = 0.9
# A smaller subset wins unless a larger one has a mean square error this much lower.
_WORTHWHILE_GAIN = 0.05
_TREES, _FINALISTS = 16, 3


@dataclass(frozen=True)
class Selection:
    """What each stage measured, best first.

    `redundant` maps a dropped feature to the one that stands for it, and `subsets` holds 1 − R².
    `key` is `best_subset`, with any dropped feature that did clearly better put back.
    """

    information: dict[str, float]
    redundant: dict[str, str]
    importance: dict[str, float]
    shortlist: list[str]
    subsets: list[tuple[list[str], float]]
    best_subset: list[str]
    key: list[str]


def select_features(
    trial: Trial, rows: np.ndarray, residuals: np.ndarray, conditions: list[str], most: int
) -> Selection:
    """`residuals` is what the conditions leave unexplained of the target on the training `rows`."""
    candidates = [name for name in trial.names if name not in conditions]
    information, redundant = _redundancy(trial.using(candidates), rows, residuals)
    kept = [name for name in information if name not in redundant]
    forest = trial.using(kept + conditions).fit("random-forest", rows, {"n_estimators": 100})
    shares = forest.feature_importances_[: len(kept)] + 1e-12
    importance = _ranked(kept, shares / shares.sum())
    enough = np.searchsorted(np.cumsum(list(importance.values())), IMPORTANCE_SHARE) + 1
    shortlist = list(importance)[: min(int(enough), most)]
    subsets = _subsets(trial, shortlist, conditions)
    good = [names for names, error in subsets if error <= subsets[0][1] * (1 + _WORTHWHILE_GAIN)]
    best = min(good, key=len)
    twins = {name: other for name, other in redundant.items() if other in shortlist}
    key = _reconsider(trial, best, twins, conditions)
    return Selection(information, redundant, importance, shortlist, subsets, best, key)


def _subsets(
    trial: Trial, shortlist: list[str], conditions: list[str]
) -> list[tuple[list[str], float]]:
    """Every subset with its error, best first."""
    subsets = []
    for size in range(1, len(shortlist) + 1):
        tried = [
            (trial.using([*x, *conditions]).error("random-forest", n_estimators=_TREES), list(x))
            for x in itertools.combinations(shortlist, size)
        ]
        for rank, (error, names) in enumerate(sorted(tried)):
            # A spare feature smooths a forest's steps, and so seems to help. A network that is
            # smooth already gives the best of each size a second hearing.
            if rank < _FINALISTS:
                error = min(error, trial.using(names + conditions).error("ann"))
            subsets.append((names, error))
    return sorted(subsets, key=lambda subset: subset[1])


def _reconsider(
    trial: Trial, key: list[str], twins: dict[str, str], conditions: list[str]
) -> list[str]:
    """Try each redundant feature in the place of the one that stood for it.

    Mutual information sees one feature at a time, and often ranks two close ones wrongly.
    """
    least = min(trial.using(key + conditions).error(name, **x) for name, x in PROBES.items())
    for twin, other in twins.items():
        names = [name for name in key if twins.get(name, name) != other] + [twin]
        error = trial.using(names + conditions).error("ann")
        if error * trial.margin < least:
            key, least = names, error
    return key


def _redundancy(
    trial: Trial, rows: np.ndarray, residuals: np.ndarray
) -> tuple[dict[str, float], dict[str, str]]:
    # One point an alloy. With repeated rows, any descriptor names the alloy, and so seems to hold
    # all the information that there is.
    members = trial.alloys[rows] == np.unique(trial.alloys[rows])[:, None]
    members = members / members.sum(axis=1, keepdims=True)
    inputs, target = members @ trial.inputs[rows], members @ residuals
    neighbours = max(min(5, len(target) // 3), 1)
    estimates = mutual_info_regression(
        inputs, target, n_neighbors=neighbours, random_state=trial.seed
    )
    information = _ranked(trial.names, estimates)
    with np.errstate(invalid="ignore", divide="ignore"):
        correlation = np.abs(np.atleast_2d(np.corrcoef(inputs.T)))
    kept: list[int] = []
    redundant = {}
    for i in map(trial.names.index, information):
        twins = [j for j in kept if correlation[i, j] > REDUNDANT_CORRELATION]
        if twins:
            redundant[trial.names[i]] = trial.names[max(twins, key=correlation[i].__getitem__)]
        else:
            kept.append(i)
    return information, redundant


def _ranked(names: list[str], values: np.ndarray) -> dict[str, float]:
    return {names[i]: float(values[i]) for i in np.argsort(-values, kind="stable")}
