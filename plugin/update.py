"""J2 viscoplastic stress updates for batches of points. Units are MPa, seconds and kelvin.

Both solve q_trial − 3G Δp = σ(p + Δp, Δp / Δt, T) at each point. Symmetric tensors are Mandel
vectors (11, 22, 33, √2·12, √2·13, √2·23).
"""

import enum
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from flowstress.plugin import _core
from flowstress.plugin.errors import FlowstressError
from flowstress.plugin.law import Law, as_vector
from flowstress.plugin.temperatures import check_above_zero, is_far, warn_if_far
from flowstress.plugin.threads import thread_count


class Status(enum.IntEnum):
    """A point that is not OK keeps its old state, has NaN stress, and asks for a smaller step."""

    OK = 0
    NOT_CONVERGED = 1
    INVERTED = 2
    INVALID_INPUT = 3


@dataclass
class Update:
    """The results of a step, with one row a point. Pass it back as `out` to reuse its memory."""

    stress: np.ndarray
    state: np.ndarray
    plastic_work: np.ndarray
    """σ Δp in MJ per m³ of undeformed volume: the source of heat."""
    status: np.ndarray
    tangent: np.ndarray | None

    @classmethod
    def allocate(cls, count: int, shape: tuple[int, ...], tangent: bool) -> "Update":
        return cls(
            np.zeros((count, *shape)),
            initial_state(count),
            np.zeros(count),
            np.zeros(count, dtype=np.uint8),
            np.zeros((count, *shape, *shape)) if tangent else None,
        )

    @property
    def ok(self) -> bool:
        return not self.status.any()

    @property
    def plastic_strain(self) -> np.ndarray:
        return self.state[:, _core.STATE_STRAIN]

    @property
    def plastic_rate(self) -> np.ndarray:
        return self.state[:, _core.STATE_RATE]


def initial_state(count: int) -> np.ndarray:
    """The state of `count` undeformed points, for either update."""
    return np.zeros((count, _core.STATE_SIZE))


def update_small_strain(
    law: Law,
    strain_increment: ArrayLike,
    temperature: ArrayLike,
    time_step: float,
    state: ArrayLike,
    *,
    tangent: bool = True,
    with_pressure: bool = True,
    out: Update | None = None,
    threads: int | None = None,
) -> Update:
    """Strain increments (n, 6) in; Cauchy stress (n, 6) and ∂σ/∂Δε (n, 6, 6) out."""
    step = (strain_increment, _screened(law, temperature), time_step, state)
    return run_kernel(law, (6,), step, tangent, with_pressure, out, threads)


def update_finite_strain(
    law: Law,
    deformation_gradient: ArrayLike,
    temperature: ArrayLike,
    time_step: float,
    state: ArrayLike,
    *,
    tangent: bool = True,
    with_pressure: bool = True,
    out: Update | None = None,
    threads: int | None = None,
) -> Update:
    """F (n, 3, 3) in; first Piola-Kirchhoff stress P (n, 3, 3) and ∂P/∂F (n, 3, 3, 3, 3) out.

    F = Fe Fp, with Hencky elasticity, yield on the Kirchhoff stress and the exponential map.
    """
    step = (deformation_gradient, _screened(law, temperature), time_step, state)
    return run_kernel(law, (3, 3), step, tangent, with_pressure, out, threads)


def _screened(law: Law, temperature: ArrayLike) -> np.ndarray:
    """Exactly 0 K was never set. Less, or NaN, is a solver's bad iterate, which `status` tells."""
    values = np.asarray(temperature, dtype=float)
    if not values.size:
        return values
    if np.count_nonzero(values) < values.size:
        check_above_zero(law, 0.0)
    # Nearly always the first point settles it, which spares explicit solvers two passes a step.
    if is_far(law, first := values.item(0), first):
        warn_if_far(law, values.min(), values.max(), stacklevel=3)
    return values


def run_kernel(
    law: Law,
    shape: tuple[int, ...],
    step: tuple[ArrayLike, ArrayLike, float, ArrayLike],
    tangent: bool = True,
    with_pressure: bool = True,
    out: Update | None = None,
    threads: int | None = None,
) -> Update:
    """Either update, by the `shape` of a point's deformation, for callers that check T themselves.

    `step` is the deformation, the temperature, the time step and the state.
    """
    law.require("young", "poisson")
    deformation, temperature, time_step, state = step
    deformation = np.ascontiguousarray(deformation, dtype=float)
    if deformation.shape[1:] != shape:
        wanted = ", ".join(map(str, shape))
        raise FlowstressError(f"the deformation has shape {deformation.shape}, not (n, {wanted})")
    if out is None:
        out = Update.allocate(len(deformation), shape, tangent)
    elif tangent and out.tangent is None:
        raise FlowstressError("`out` has no room for a tangent; pass tangent=False")
    try:
        law.core.update(
            shape == (3, 3),
            deformation,
            as_vector(np.asarray(temperature, dtype=float), deformation.shape[:1]),
            time_step,
            np.ascontiguousarray(state, dtype=float),
            with_pressure,
            out.stress,
            out.state,
            out.plastic_work,
            out.status,
            out.tangent if tangent else None,
            thread_count(threads),
        )
    except ValueError as error:
        raise FlowstressError(str(error)) from error
    return out
