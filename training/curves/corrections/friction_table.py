"""What friction did to simulated cylinders of a metal with σ = K ṗᴺ.

tools/make_friction_table.py writes friction_table.csv, with a row for each slenderness H₀ / D₀,
friction factor, exponent N and true strain ε of the height.
"""

import functools
from pathlib import Path
from typing import NamedTuple

import numpy as np
import scipy
from numpy.typing import ArrayLike

_AXES = 4


class Unevenness(NamedTuple):
    """The columns, which are 0 without friction. Means are weighted by the plastic power."""

    pressure: np.ndarray
    """The force over the mean area, over σ at the nominal rate, less 1."""
    strain_gain: np.ndarray
    """The mean of ln(p / ε)."""
    rate_gain: np.ndarray
    """The mean of ln(ṗ / ε̇)."""
    barrel: np.ndarray
    """The diameter at mid-height over that of a cylinder of the same volume, less 1, over ε."""
    exponent: np.ndarray
    """The N that these are for: the nearest in the table's range."""


def unevenness(
    slenderness: float, friction: ArrayLike, exponent: ArrayLike, strain: ArrayLike
) -> Unevenness:
    """For one friction factor along a curve, or for several at one strain and exponent.

    Beyond the table its edge holds, but for the pressure. That of a squatter or flatter specimen
    grows as the slab method has it, by m / (3 √3) for each unit of D / H.
    """
    (shapes, frictions, exponents, strains), values = _table()
    shape, nearest = np.clip(slenderness, *shapes[[0, -1]]), np.clip(strain, *strains[[0, -1]])
    values = scipy.interpolate.PchipInterpolator(1.0 / shapes[::-1], values[::-1])(1.0 / shape)
    # Slopes as small as a factor of 1e-300 gives would overflow in the next interpolation.
    values = scipy.interpolate.PchipInterpolator(frictions, values)(np.asarray(friction).round(9))
    values = scipy.interpolate.PchipInterpolator(strains, values, axis=-2)(nearest)
    # A parabola through the three exponents, each point at its own.
    parabola = scipy.interpolate.make_interp_spline(exponents, np.eye(len(exponents)), k=2)
    exponent = np.clip(exponent, *exponents[[0, -1]])
    values = np.moveaxis(values, np.ndim(friction), -2)
    pressure, gain, rate_gain, barrel = np.einsum("...nc,...n->c...", values, parabola(exponent))
    flatter = np.exp(1.5 * np.maximum(strain, nearest)) / min(slenderness, shape)
    beyond = flatter - np.exp(1.5 * nearest) / shape
    pressure = pressure + np.multiply(friction, beyond) / np.sqrt(27.0)
    return Unevenness(pressure, gain, rate_gain, barrel, np.asarray(exponent))


@functools.cache
def _table() -> tuple[list[np.ndarray], np.ndarray]:
    """The axes, and the columns on their grid, from no friction up."""
    rows = np.loadtxt(Path(__file__).with_suffix(".csv"), delimiter=",", skiprows=1)
    axes = [np.unique(column) for column in rows.T[:_AXES]]
    values = rows[:, _AXES:].reshape(*map(len, axes), -1)
    axes[1] = np.append(0.0, axes[1])
    return axes, np.concatenate([np.zeros_like(values[:, :1]), values], axis=1)
