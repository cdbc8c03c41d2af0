"""The spline's three axes: knots refined inside the model's domain, and spreading out beyond it."""

import functools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy

MOST_INTERVALS = 96


@dataclass(frozen=True)
class Axis:
    """A clamped cubic B-spline basis whose `inner` knots span the domain."""

    inner: np.ndarray
    limits: tuple[float, float]

    @property
    def knots(self) -> np.ndarray:
        below = _spread(self.inner[0], self.inner[0] - self.inner[1], self.limits[0])
        above = _spread(self.inner[-1], self.inner[-1] - self.inner[-2], self.limits[1])
        return np.concatenate([below[::-1], self.inner, above])

    @property
    def clamped_knots(self) -> np.ndarray:
        return np.pad(self.knots, 3, mode="edge")

    @property
    def positions(self) -> np.ndarray:
        """Where each coefficient acts: the Greville abscissae."""
        return np.convolve(self.clamped_knots[1:-1], np.ones(3) / 3.0, mode="valid")

    @property
    def fitted(self) -> slice:
        """The coefficients that shape the spline inside the domain."""
        first = int(np.searchsorted(self.knots, self.inner[0]))
        return slice(first, first + len(self.inner) + 2)

    @property
    def sites(self) -> np.ndarray:
        """Where the spline meets the model: one site for each fitted coefficient."""
        return np.sort(np.append(self.inner, [self.inner[:2].mean(), self.inner[-2:].mean()]))

    def basis(self, coordinates: np.ndarray) -> np.ndarray:
        matrix = scipy.interpolate.BSpline.design_matrix(coordinates, self.clamped_knots, 3)
        return matrix.toarray()[:, self.fitted]

    def interpolate(self, values: np.ndarray, along: int) -> np.ndarray:
        """Replaces values at the sites, along one dimension, by fitted coefficients."""
        inverse = np.linalg.inv(self.basis(self.sites))
        return np.moveaxis(np.tensordot(inverse, values, (1, along)), 0, along)

    def refined(self, lines: Callable[[float], np.ndarray], tolerance: float) -> "Axis":
        """Halves intervals until the spline follows `lines`, the model's values at a coordinate."""
        axis, lines = self, functools.cache(lines)  # Each round's checks are the next one's sites.
        while len(axis.inner) <= MOST_INTERVALS:
            middles = 0.5 * (axis.inner[1:] + axis.inner[:-1])
            # The end intervals already meet the model in their middles.
            checks = middles.copy()
            checks[[0, -1]] = 0.5 * (middles[[0, -1]] + axis.inner[[0, -1]])
            known, wanted = (np.array(list(map(lines, at))) for at in (axis.sites, checks))
            errors = np.abs(axis.basis(checks) @ axis.interpolate(known, 0) - wanted).max(axis=1)
            if errors.max() <= tolerance:
                break
            halved = errors > max(tolerance, 0.25 * errors.max())
            axis = Axis(np.union1d(axis.inner, middles[halved]), axis.limits)
        return axis


def _spread(edge: float, step: float, limit: float) -> np.ndarray:
    """Knots from the domain's edge to the axis's limit, at steps that grow from `step`."""
    if edge == limit:
        return np.empty(0)
    count = max(5, int(np.ceil(np.log1p(0.7 * (limit - edge) / step) / np.log(1.7))))
    distances = np.cumsum(1.7 ** np.arange(count))
    return np.append(edge + (limit - edge) * distances[:-1] / distances[-1], limit)
