"""The prior over the model's domain: backbone plus discrepancy, on a grid."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy

from flowstress.plugin import Box, Law
from flowstress.training.curves.curve import Curve, tested_box
from flowstress.training.models.conditions import ConditionTable, likeness
from flowstress.training.models.domain import domain_of, from_unit_cube, to_unit_cube
from flowstress.training.models.prior.backbone import law_backbone, physical_backbone
from flowstress.training.models.prior.discrepancy import Discrepancy, Places
from flowstress.training.models.prior.settings import SETTINGS

_GRID = 41
_SURFACE = SETTINGS["surface"]


@dataclass(frozen=True)
class Prior:
    """Values (strain, rate, temperature), evenly spaced over the domain's unit cube."""

    domain: Box
    mean: np.ndarray
    deviation: np.ndarray
    """The standard deviation of ln σ in a new test."""

    def log_stress(
        self, strain: np.ndarray, rate: np.ndarray, temperature: np.ndarray
    ) -> np.ndarray:
        return self._interpolate(self.mean, strain, rate, temperature)

    def deviation_at(
        self, strain: np.ndarray, rate: np.ndarray, temperature: np.ndarray
    ) -> np.ndarray:
        return self._interpolate(self.deviation, strain, rate, temperature)

    def _interpolate(self, grid: np.ndarray, *conditions: np.ndarray) -> np.ndarray:
        indices = to_unit_cube(self.domain, *conditions) * (np.array(grid.shape) - 1.0)
        return scipy.ndimage.map_coordinates(grid, indices.T, order=1, mode="nearest")


def fit_prior(curves: Sequence[Curve], law: Law | None = None, domain: Box | None = None) -> Prior:
    """`law` replaces the usual backbone. A curve is split into its level and its shape."""
    table, tested = ConditionTable.of(curves), tested_box(curves)
    domain = domain or domain_of((law.tested_box if law else None) or tested)
    backbone = physical_backbone(table) if law is None else law_backbone(table, law)
    count = len(table.rate)

    fractions = np.stack(np.meshgrid(0.0, *[np.linspace(0, 1, _GRID)] * 2, indexing="ij"), -1)
    _, grid_rate, grid_temperature = from_unit_cube(domain, fractions.reshape(-1, 3))
    rate, temperature = (
        np.append(table.rate, grid_rate),
        np.append(table.temperature, grid_temperature),
    )
    simple, jacobian = backbone(rate, temperature), backbone.jacobian(rate, temperature)
    sensitivity = backbone.sensitivity(rate, temperature)
    coordinates = (
        backbone.coldness(temperature),
        np.log(rate),
        simple,
        sensitivity / sensitivity[:count].mean(),
    )

    def explain(
        values: np.ndarray, weights: np.ndarray, basis: np.ndarray, settings: str
    ) -> tuple[np.ndarray, np.ndarray]:
        places, rows = Places(*coordinates, basis), np.arange(len(rate))
        fitted = Discrepancy.fit(places.take(rows[:count]), values, weights, settings)
        return fitted.predict(places.take(rows[count:]))

    centre = (simple - jacobian @ backbone.parameters)[:, None]
    level = table.level[:, None]
    levels, level_variance = explain(level - centre[:count], np.ones(1), jacobian, "level")
    basis = np.column_stack([np.ones_like(simple), 0.1 * (simple - simple[:count].mean())])
    shapes, shape_variance = explain(table.log_stress - level, table.weights, basis, "shape")

    mean = _smoothed((centre[count:] + levels + shapes).T).reshape(-1, _GRID, _GRID)
    alike = likeness((centre[count:] + levels)[:, 0], table.level)
    unmeasured = alike @ table.unmeasured / alike.sum(axis=1, keepdims=True)
    variance = level_variance + shape_variance + table.repeat_variance
    variance = (variance + (_SURFACE["unmeasured_slope"] * unmeasured) ** 2).T.reshape(mean.shape)
    box = to_unit_cube(domain, *np.array([tested.strain, tested.rate, tested.temperature]))
    mean = _ordered_outwards(mean, simple[count:].reshape(1, _GRID, _GRID), box * (_GRID - 1))
    return Prior(domain, mean, np.sqrt(variance))


def _smoothed(values: np.ndarray) -> np.ndarray:
    """Least-squares cubic splines along the first dimension."""
    places = np.linspace(0.0, 1.0, len(values))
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
