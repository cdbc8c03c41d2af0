"""Which of several unlabelled numbers is the strain, the rate or the temperature.

Their spacing proposes the answer, and the stress checks it: it must rise with a rate and fall with
a temperature. An answer counts only if it is the only one.
"""

from collections.abc import Collection, Sequence
from itertools import permutations

import numpy as np

AXES = ("strain", "strain_rate", "temperature")
_GREATEST_STRAIN = 5.0
# Rates are tested over a decade or so at least, in steps that the numbers of specimens soon lack.
_LEAST_RATE_SPAN, _LEAST_RATE_STEP = 9.0, 1.15
_COLDEST, _HOTTEST, _LEAST_TEMPERATURE_STEP = -273.0, 4000.0, 5.0
# The least change of ln(stress) over the tested range that shows a direction.
_LEAST_EFFECT = 0.01


def could_be(quantity: str, values: np.ndarray) -> bool:
    levels = np.unique(values[~np.isnan(values)])
    if len(levels) < 2:
        return False
    if quantity == "temperature":
        in_range = levels[0] >= _COLDEST and levels[-1] < _HOTTEST
        return bool(in_range and np.diff(levels).min() >= _LEAST_TEMPERATURE_STEP)
    steps = levels[1:] / levels[:-1] if levels[0] > 0.0 else np.ones(1)
    if quantity == "strain_rate":
        return bool(steps.min() >= _LEAST_RATE_STEP and steps.prod() >= _LEAST_RATE_SPAN)
    return bool(len(levels) > 2 and np.abs(levels).max() <= _GREATEST_STRAIN and steps.min() < 3.0)


def find_roles(
    axes: Sequence[np.ndarray], stress: np.ndarray, quantities: Collection[str]
) -> tuple[str, ...] | None:
    """One of `quantities` for each axis, which has a value for each stress."""
    known = np.isfinite([*axes, stress]).all(axis=0) & (stress != 0.0)
    axes, stress = [axis[known] for axis in axes], np.abs(stress[known])
    possible = [{name for name in quantities if could_be(name, axis)} for axis in axes]
    answers = [
        roles
        for roles in permutations(sorted(quantities), len(axes))
        if all(role in own for role, own in zip(roles, possible, strict=True))
        and _stress_agrees(roles, axes, stress)
    ]
    return answers[0] if len(answers) == 1 else None


def _stress_agrees(roles: Sequence[str], axes: Sequence[np.ndarray], stress: np.ndarray) -> bool:
    terms = [np.log(x) if role == "strain_rate" else x for role, x in zip(roles, axes, strict=True)]
    design = np.column_stack([*(term / np.ptp(term) for term in terms), np.ones(len(stress))])
    effects = dict(zip(roles, np.linalg.lstsq(design, np.log(stress))[0], strict=False))
    return bool(
        effects.get("strain_rate", 1.0) > _LEAST_EFFECT
        and effects.get("temperature", -1.0) < -_LEAST_EFFECT
    )
