"""The prior over the model's domain: backbone plus discrepancy, on a grid."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import scipy

from flowstress.plugin import Box, Law
from flowstress.training.curves.curve import Curve, tested_box
from flowstress.training.models.conditions import ConditionTable, likeness
from flowstress.training.models.domain import domain_of, from_unit_cube, to_unit_cube
from flowstress.training.models.prior.belief import Belief
from flowstress.training.models.prior.settings import SETTINGS

_GRID = 25
_SURFACE = SETTINGS["surface"]


@dataclass(frozen=True)
class Prior:
    """Values (strain, rate, temperature), evenly spaced over the domain's unit cube."""

    domain: Box
    mean: np.ndarray
    deviation: np.ndarray
    """The standard deviation of ln σ in a new test."""
    scatter: float
    """That of the level of ln σ between specimens at one condition."""

    def log_stress(
        self, strain: np.ndarray, rate: np.ndarray, temperature: np.ndarray
    ) -> np.ndarray:
        return self._mean_spline(self._places(strain, rate, temperature))

    def deviation_at(
        self, strain: np.ndarray, rate: np.ndarray, temperature: np.ndarray
    ) -> np.ndarray:
        indices = self._places(strain, rate, temperature) * (np.array(self.deviation.shape) - 1.0)
        return scipy.ndimage.map_coordinates(self.deviation, indices.T, order=1, mode="nearest")

    def without_scatter(self, curve: Curve) -> Curve:
        """The curve less its specimen's own deviation. What is too sharp for the prior stays."""
        at = np.broadcast_arrays(curve.strain, curve.rate, curve.temperature)
        deviation = np.log(curve.stress) - self.log_stress(*at)
        return replace(
            curve, stress=curve.stress * np.exp(-_smoothed(deviation, self._places(*at)[:, 0]))
        )

    def to_document(self) -> dict[str, Any]:
        return {"kind": "prior", "specimen_scatter": self.scatter}

    def _places(self, *conditions: np.ndarray) -> np.ndarray:
        return to_unit_cube(self.domain, *conditions).clip(0.0, 1.0)

    @cached_property
    def _mean_spline(self) -> Callable[[np.ndarray], np.ndarray]:
        """Cubic, so that the slopes have no steps."""
        values = self.mean
        knots: list[np.ndarray] = []
        for axis, count in enumerate(self.mean.shape):
            spline = scipy.interpolate.make_interp_spline(
                np.linspace(0, 1, count), values, axis=axis
            )
            values, knots = np.moveaxis(spline.c, 0, axis), [*knots, spline.t]
        return scipy.interpolate.NdBSpline(tuple(knots), values, 3)


def fit_prior(curves: Sequence[Curve], law: Law | None = None, domain: Box | None = None) -> Prior:
    """`law` replaces the usual backbone."""
    table, tested = ConditionTable.of(curves), tested_box(curves)
    domain = domain or domain_of((law.tested_box if law else None) or tested)
    belief = Belief.fit(table, law)
    fractions = np.stack(np.meshgrid(0.0, *[np.linspace(0, 1, _GRID)] * 2, indexing="ij"), -1)
    _, rate, temperature = from_unit_cube(domain, fractions.reshape(-1, 3))
    mean, variance = belief.predict(rate, temperature)

    alike = likeness(mean @ table.weights, table.level)
    unmeasured = alike @ table.unmeasured / alike.sum(axis=1, keepdims=True)
    variance += table.repeat_variance + (_SURFACE["unmeasured_slope"] * unmeasured) ** 2
    mean = _smoothed(mean.T, np.linspace(0.0, 1.0, mean.shape[1])).reshape(-1, _GRID, _GRID)
    box = to_unit_cube(domain, *np.array([tested.strain, tested.rate, tested.temperature]))
    simple = belief.frame.backbone(rate, temperature).reshape(1, _GRID, _GRID)
    mean = _ordered_outwards(mean, simple, box * (_GRID - 1))
    return Prior(domain, mean, np.sqrt(variance).T.reshape(mean.shape), belief.level.scatter)


def _smoothed(values: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Least-squares cubic splines along the first dimension, which lies at these places."""
    knots = np.pad(np.linspace(0.0, 1.0, _SURFACE["strain_intervals"] + 1), 3, mode="edge")
    basis = scipy.interpolate.BSpline.design_matrix(places, knots, 3).toarray()
    return basis @ (np.linalg.pinv(basis) @ values)


def _ordered_outwards(mean: np.ndarray, backbone: np.ndarray, box: np.ndarray) -> np.ndarray:
    """A trend towards faster being no stronger, or hotter no weaker, stops at the last test.

    `box` holds the grid indices of the tested box's two corners.
    """
    for direction, sign in ((1, 1.0), (2, -1.0)):
        steps = sign * np.moveaxis(np.diff(mean, axis=direction), direction, -1)
        physical = sign * np.moveaxis(np.diff(backbone, axis=direction), direction, -1)
        middles = np.arange(_GRID - 1) + 0.5
        lack = np.maximum(_SURFACE["least_slope_share"] * np.maximum(physical, 0.0) - steps, 0.0)
        below, above = lack * (middles < box[0, direction]), lack * (middles > box[1, direction])
        change = np.cumsum(np.pad(below + above, ((0, 0), (0, 0), (1, 0))), axis=-1)
        mean = mean + sign * np.moveaxis(change - below.sum(axis=-1, keepdims=True), -1, direction)
    return mean
