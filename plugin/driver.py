"""One material point taken through a history at finite strain, with no mesh.

A history is given at instants; the point starts undeformed, and takes one implicit step to each.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from flowstress.plugin.errors import FlowstressError
from flowstress.plugin.heating import HEAT_PROPERTIES, Heating
from flowstress.plugin.law import Law
from flowstress.plugin.temperatures import check_above_zero, warn_if_far
from flowstress.plugin.update import Status, Update, initial_state, run_kernel


@dataclass(frozen=True)
class PointHistory:
    """One row an instant: time (s), F, Cauchy stress (3 × 3, MPa), p, ṗ (1/s) and T (K)."""

    time: np.ndarray
    deformation_gradient: np.ndarray
    stress: np.ndarray
    plastic_strain: np.ndarray
    plastic_rate: np.ndarray
    temperature: np.ndarray

    @property
    def axial_stress(self) -> np.ndarray:
        return self.stress[:, 0, 0]


def drive_deformation(
    law: Law,
    deformation_gradient: ArrayLike,
    temperature: ArrayLike,
    time: ArrayLike,
    *,
    heat_fraction: float = 0.0,
) -> PointHistory:
    """Follow deformation gradients (n, 3, 3) at these temperatures (K) and times (s).

    `heat_fraction` of the plastic work stays in the point, and adds to those temperatures.
    """
    gradients = np.array(deformation_gradient, dtype=float)
    if gradients.shape[1:] != (3, 3):
        raise FlowstressError(f"the deformation has shape {gradients.shape}, not (n, 3, 3)")
    return _drive(law, gradients, temperature, time, heat_fraction, free_sides=False)


def drive_uniaxial(
    law: Law,
    strain: ArrayLike,
    temperature: ArrayLike,
    *,
    rate: ArrayLike | None = None,
    time: ArrayLike | None = None,
    heat_fraction: float = 0.0,
) -> PointHistory:
    """Follow true axial strains, negative in compression, with the sides free of stress.

    Give either the size of the strain `rate` (1/s) on the way to each instant, or the instants'
    `time` (s), which also allows holds. `heat_fraction` is as for `drive_deformation`.
    """
    strains = np.asarray(strain, dtype=float).reshape(-1)
    if rate is not None and time is None:
        rates = _history(rate, len(strains), "rate")
        if np.any(rates == 0.0):
            raise FlowstressError("the rate must be above zero; give `time` to hold the strain")
        time = np.cumsum(np.abs(np.diff(strains, prepend=0.0)) / rates)
    elif rate is not None or time is None:
        raise FlowstressError("give either `rate` or `time`")
    gradients = np.exp(strains[:, None, None] * np.array([1.0, -0.5, -0.5])) * np.eye(3)
    return _drive(law, gradients, temperature, time, heat_fraction, free_sides=True)


def _history(values: ArrayLike, count: int, name: str) -> np.ndarray:
    history = np.asarray(values, dtype=float)
    if history.shape not in ((), (count,)):
        raise FlowstressError(f"the {name} has {history.size} values for {count} instants")
    if not np.all(np.isfinite(history) & (history >= 0.0)):
        raise FlowstressError(f"the {name} must be finite and not negative")
    return np.broadcast_to(history, count)


def _drive(
    law: Law,
    gradients: np.ndarray,
    temperature: ArrayLike,
    time: ArrayLike,
    heat_fraction: float,
    free_sides: bool,
) -> PointHistory:
    count = len(gradients)
    temperatures = _history(temperature, count, "temperature").copy()
    if count:
        check_above_zero(law, temperatures.min())
        warn_if_far(law, temperatures.min(), temperatures.max(), stacklevel=3)
    times = _history(time, count, "time")
    steps = np.diff(times, prepend=0.0)
    if np.any(steps < 0.0):
        raise FlowstressError("the time must not run backwards")

    heating = Heating(law.properties, heat_fraction, adiabatic_rate=0.0)
    law.require("young", "poisson", *(HEAT_PROPERTIES if heat_fraction else ()))
    stress, plastic = np.empty((count, 3, 3)), np.empty((2, count))
    state = initial_state(1)
    for i, gradient in enumerate(gradients):
        if free_sides:
            result = _free_the_sides(law, gradient, temperatures[i], steps[i], state)
        else:
            result = run_kernel(law, (3, 3), ([gradient], temperatures[i], steps[i], state))
        if not result.ok:
            cause = Status(result.status[0]).name.lower().replace("_", " ")
            raise FlowstressError(f"the stress update failed at instant {i}: {cause}")
        state = result.state
        stress[i] = result.stress[0] @ gradient.T / np.linalg.det(gradient)
        plastic[:, i] = result.plastic_strain[0], result.plastic_rate[0]
        if heat_fraction:  # A step's heat acts from the next step on.
            flow = law.evaluate(plastic[0, i], plastic[1, i], temperatures[i]).stress
            warming, _ = heating.slopes(flow, plastic[1, i], temperatures[0], temperatures[i])
            temperatures[i + 1 :] += warming * (plastic[0, i] - (plastic[0, i - 1] if i else 0.0))
    return PointHistory(np.array(times), gradients, stress, plastic[0], plastic[1], temperatures)


def _free_the_sides(
    law: Law, gradient: np.ndarray, temperature: float, time_step: float, state: np.ndarray
) -> Update:
    """Newton's method on the lateral Kirchhoff stress; changes `gradient` to the solution."""
    for _ in range(50):
        result = run_kernel(law, (3, 3), ([gradient], temperature, time_step, state))
        if not result.ok or result.tangent is None:
            return result
        stretch, tangent = gradient[1, 1], result.tangent[0]
        kirchhoff = result.stress[0, 1, 1] * stretch
        slope = kirchhoff + (tangent[1, 1, 1, 1] + tangent[1, 1, 2, 2]) * stretch**2
        if abs(kirchhoff) <= 1e-13 * slope:
            return result
        gradient[1, 1] = gradient[2, 2] = stretch * np.exp(-kirchhoff / slope)
    result.status[:] = Status.NOT_CONVERGED
    return result
