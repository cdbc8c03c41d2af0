"""Compile a model to a cubic B-spline of ln σ over (p, ln(ṗ + ṗ₀), T)."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy

from flowstress.plugin import Box, FlowstressError, Law
from flowstress.training.compilation import continuation
from flowstress.training.compilation.axes import Axis
from flowstress.training.compilation.hardening import FAR_STRAIN, Hardening
from flowstress.training.compilation.ordering import ordered
from flowstress.training.models.domain import sample
from flowstress.training.models.model import Model, unwarp, warp

TOLERANCE = 1e-3
# For a law that is only scored. Much coarser, the coefficients overshoot at a transus, and ordering
# them moves a held-out error by a percentage point.
SCORING_TOLERANCE = 3e-3
_CHECK_POINTS = 30_000
_CHECK_POINTS_PER_LINE = 150


def compile_model(
    model: Model,
    domain: Box,
    allow_temperature_anomaly: bool = False,
    tolerance: float = TOLERANCE,
    hardening: Hardening | None = None,
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The law file's `flow` section, and a record of how closely it follows the model.

    Without `hardening`, the law levels off beyond the domain's strain.
    """
    offset = 0.1 * domain.rate[0]
    # A cubic's error goes as its step⁴, so this keeps as many checks in each of the spline's cells.
    count = round(_CHECK_POINTS * (TOLERANCE / tolerance) ** 0.75)
    checks = sample(domain, count, np.random.default_rng(0))
    expected = model.log_stress(*checks)
    if not np.all(np.abs(expected) < 30.0):
        raise FlowstressError("the model's stress is not finite and positive over its domain")

    hardens = hardening is not None and hardening.followed.any()
    axes = _coarse_axes(domain, offset, FAR_STRAIN if hardens else 0.0)
    axes, fitted, error = _fit(model, axes, offset, checks, expected, tolerance)
    strain, rate, temperature = axes
    log_rates, temperatures = (axis.positions[axis.fitted] for axis in (rate, temperature))
    rates = np.maximum(np.exp(log_rates) - offset, offset)
    wanted = continuation.continue_in_strain(fitted, strain, hardening, (rates, temperatures))
    coefficients = ordered(wanted, log_rates, None if allow_temperature_anomaly else temperatures)
    changes = np.abs(coefficients - wanted)[strain.fitted]
    coefficients = continuation.continue_in_rate(coefficients, rate)
    coefficients = continuation.continue_in_temperature(
        coefficients, temperature, (strain.fitted, rate.fitted)
    )
    flow = {
        "kind": "spline",
        "rate_offset": offset,
        "strain_knots": strain.knots,
        "log_rate_knots": rate.knots,
        "temperature_knots": temperature.knots,
        "coefficients": coefficients.round(9).ravel(),
    }
    departure = np.log(Law.create("", flow).evaluate(*checks).stress) - expected
    record = {
        "tolerance": tolerance,
        "largest_error": error,
        "overridden_fraction": float(np.mean(np.abs(departure) > tolerance)),
        "overridden": _overridden_places(changes, axes, offset),
    }
    return flow, record


def _fit(
    model: Model,
    axes: list[Axis],
    offset: float,
    checks: np.ndarray,
    expected: np.ndarray,
    tolerance: float,
) -> tuple[list[Axis], np.ndarray, float]:
    """Axes and fitted coefficients, refined until the error at the check points is small enough."""

    def log_stress(*coordinates: np.ndarray | float) -> np.ndarray:
        strain, log_rate, temperature = np.broadcast_arrays(*coordinates)
        rate = np.exp(log_rate) - offset
        values = model.log_stress(strain.ravel(), rate.ravel(), temperature.ravel())
        return values.reshape(strain.shape)

    places = np.array([checks[0], np.log(checks[1] + offset), checks[2]])

    def lines(direction: int, through: np.ndarray, along: float) -> np.ndarray:
        return log_stress(*(along if k == direction else through[k] for k in range(3)))

    count = len(expected) // _CHECK_POINTS_PER_LINE
    through = places[:, :count]
    for share in (0.25, 0.15, 0.08, 0.04):
        axes = [
            axis.refined(functools.partial(lines, direction, through), share * tolerance)
            for direction, axis in enumerate(axes)
        ]
        fitted = log_stress(*np.ix_(*(axis.sites for axis in axes)))
        for direction, axis in enumerate(axes):
            fitted = axis.interpolate(fitted, direction)
        knots = tuple(a.clamped_knots[a.fitted.start : a.fitted.stop + 4] for a in axes)
        errors = np.abs(scipy.interpolate.NdBSpline(knots, fitted, 3)(places.T) - expected)
        # The margin covers the points between the checks, and changes too small to report.
        if errors.max() <= 0.6 * tolerance:
            break
        through = places[:, np.argsort(errors)[-count:]]
    return axes, fitted, float(np.expm1(errors.max()))


def _coarse_axes(domain: Box, offset: float, far_strain: float) -> list[Axis]:
    strains = unwarp(np.linspace(0.0, 1.0, 9) * warp(np.array(domain.strain[1])))
    log_rates = np.linspace(np.log(domain.rate[0] + offset), np.log(domain.rate[1] + offset), 9)
    return [
        Axis(strains, (0.0, max(4.0 * strains[-1], far_strain))),
        # The lowest knot is just below rest, so that rounding cannot put rest outside.
        Axis(log_rates, (np.log(offset) - 1e-6, max(np.log(1e9), log_rates[-1] + 7.0))),
        Axis(np.linspace(*domain.temperature, 9), (0.0, max(2.5 * domain.temperature[1], 2500.0))),
    ]


def _overridden_places(
    changes: np.ndarray, axes: Sequence[Axis], offset: float
) -> list[dict[str, Any]]:
    """A box around each patch of coefficients that ordering moved, the largest change first."""
    patches, _ = scipy.ndimage.label(changes > 0.2 * TOLERANCE, np.ones((3, 3, 3)))
    places = []
    for patch in scipy.ndimage.find_objects(patches):
        # Coefficient i acts between the inner knots i − 3 and i + 1.
        strain, log_rate, temperature = (
            axis.inner.take([extent.start - 3, extent.stop], mode="clip")
            for axis, extent in zip(axes, patch, strict=True)
        )
        places.append(
            {
                "strain": strain,
                "rate": np.exp(log_rate) - offset,
                "temperature": temperature,
                "largest_change": float(np.expm1(changes[patch].max())),
            }
        )
    return sorted(places, key=lambda place: -place["largest_change"])
