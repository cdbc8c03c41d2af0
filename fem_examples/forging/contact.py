"""Contact and friction between the surface nodes and rigid dies.

The normal force is a penalty. The friction force is f = −b s / √(|s|² + ε²), where s is the
step's slip and the bound b comes from an earlier solution. With b fixed, each solve minimises an
energy, so its matrix is symmetric and a line search is sure to help.
"""

from typing import NamedTuple

import numpy as np

from flowstress.fem_examples.forging.case import UpsettingCase

# A pressure equal to the stress scale sinks a node into the die by this fraction of the height.
_PENETRATION = 2e-5
# Slip below this fraction of the dies' travel in the step counts as sticking.
_STICKING_SLIP = 2e-3


class Touch(NamedTuple):
    """Each node of the surface against the nearer die."""

    penetration: np.ndarray
    """Negative where there is a gap."""
    normal: np.ndarray
    lift: np.ndarray | float
    normal_force: np.ndarray
    slip: np.ndarray
    """The motion along the die in this step."""
    smoothed: np.ndarray
    """√(|s|² + ε²), as a column."""

    @property
    def distance(self) -> np.ndarray:
        return np.sqrt(_dot(self.slip, self.slip)[:, 0])


class DieContact:
    """The NodalForces of the dies. A node's unknowns are its displacement, then the pressure."""

    def __init__(
        self,
        case: UpsettingCase,
        nodes: np.ndarray,
        points: np.ndarray,
        areas: np.ndarray,
        stress: float,
    ) -> None:
        self.nodes, self._points, self._areas = nodes, points, areas
        self._dies, self._friction, self._size = case.dies, case.friction, case.height
        # Springs too weak to matter hold a billet that nothing else holds in some direction.
        self._spring = 1e-7 * areas * stress / case.height
        self.begin_step(case.height, 0.0, np.zeros_like(points), stress)
        self.bound_friction(np.zeros(len(nodes)))

    def begin_step(self, height: float, travel: float, start: np.ndarray, stress: float) -> None:
        """Place the dies, and make them stiff enough for pressures of the order of `stress`."""
        self._height, self._travel, self._start = height, travel, start
        self._stiffness = self._areas * stress / (_PENETRATION * self._size)
        self._smoothing = max(_STICKING_SLIP * abs(travel), 1e-8 * self._size)

    def bound_friction(self, bound: np.ndarray) -> None:
        self._bound = bound
        self._previous: tuple[Touch, np.ndarray] | None = None

    def friction_bound(self, normal_forces: np.ndarray, shear_strength: np.ndarray) -> np.ndarray:
        """The largest friction force at each node."""
        if self._friction.sticking:
            return np.where(normal_forces > 0.0, shear_strength, 0.0)
        coulomb, shear = self._friction.coulomb, self._friction.shear
        return np.minimum(coulomb * normal_forces, shear * shear_strength)

    def touch(self, values: np.ndarray) -> Touch:
        gap, normal, lift = self._dies.nearest(self._points + values[:, :-1], self._height)
        slip = values[:, :-1] - self._start
        slip[:, -1] += lift * self._travel
        slip -= normal * _dot(slip, normal)
        force = self._stiffness * np.maximum(-gap, 0.0)
        smoothed = np.sqrt(_dot(slip, slip) + self._smoothing**2)
        return Touch(-gap, normal, lift, force, slip, smoothed)

    def friction_forces(self, touch: Touch, bound: np.ndarray | None = None) -> np.ndarray:
        """Their size at each node; or what the same slip would meet under another bound."""
        return (self._bound if bound is None else bound) * touch.distance / touch.smoothed[:, 0]

    def press_forces(self, touch: Touch) -> np.ndarray:
        """Each node's share of the load: the work done on it for each mm that the press closes."""
        return touch.lift * self._on_dies(touch)[:, -1]

    def residual(self, values: np.ndarray) -> np.ndarray:
        result, springs = np.zeros_like(values), self._spring[:, None]
        result[:, :-1] = self._on_dies(self.touch(values)) + springs * (
            values[:, :-1] - self._start
        )
        return result

    def _on_dies(self, touch: Touch) -> np.ndarray:
        friction = self._bound[:, None] / touch.smoothed * touch.slip
        return friction - touch.normal_force[:, None] * touch.normal

    def jacobian(self, values: np.ndarray) -> np.ndarray:
        """Friction is linearised as in primal-dual Newton methods for total variation.

        The direction of the force is an unknown of its own, kept within the unit ball. Plain
        Newton has no stiffness while sliding, and throws nodes back and forth across sticking.
        The curvature of the dies is left out.
        """
        touch = self.touch(values)
        unit = direction = touch.slip / touch.smoothed
        if self._previous is not None:
            old, old_direction = self._previous
            stretch = _dot(old.slip, touch.slip - old.slip) / old.smoothed
            direction = (touch.slip - old_direction * stretch) / old.smoothed
            direction /= np.maximum(np.sqrt(_dot(direction, direction)), 1.0)
        self._previous = (touch, direction)

        identity, outer = np.eye(unit.shape[1]), direction[:, :, None] * unit[:, None, :]
        across = touch.normal[:, :, None] * touch.normal[:, None, :]
        sliding = identity - across - 0.5 * (outer + outer.swapaxes(1, 2))
        pressing = self._stiffness * (touch.penetration > -1e-12 * self._size)
        blocks = np.zeros((*values.shape, values.shape[1]))
        blocks[:, :-1, :-1] = (
            (self._bound[:, None] / touch.smoothed)[:, :, None] * sliding
            + pressing[:, None, None] * across
            + self._spring[:, None, None] * identity
        )
        return blocks


def _dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("ni,ni->n", first, second)[:, None]
