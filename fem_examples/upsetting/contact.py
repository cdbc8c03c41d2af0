"""Contact and friction between the surface nodes and flat rigid dies.

The normal force is a penalty. The friction force is f = −b s / √(|s|² + ε²), where s is the
step's slip and the bound b comes from an earlier solution. With b fixed, each solve minimises an
energy, so its matrix is symmetric and a line search is sure to help.
"""

import numpy as np

from flowstress.fem_examples.upsetting.case import Friction

# A pressure equal to the stress scale sinks a node into the die by this fraction of the height.
_PENETRATION = 2e-5
# Slip below this fraction of the dies' travel in the step counts as sticking.
_STICKING_SLIP = 2e-3


class DieContact:
    """The NodalForces of the dies. A node's unknowns are its displacement, then the pressure."""

    def __init__(
        self,
        nodes: np.ndarray,
        points: np.ndarray,
        areas: np.ndarray,
        friction: Friction,
        stress: float,
        height: float,
        lower_die: bool,
    ) -> None:
        self.nodes = nodes
        self._heights, self._friction = points[:, -1], friction
        self._lower_die, self._height = lower_die, height
        self._areas, self._stress = areas, stress
        # Springs too weak to matter hold a billet that nothing else holds in some direction.
        self._spring = 1e-7 * areas * stress / height
        self._start = np.zeros_like(points)
        self._bound = np.zeros(len(nodes))
        self._smoothing = 1.0
        self._previous: tuple[np.ndarray, np.ndarray] | None = None
        self.upper = float(height if lower_die else 0.5 * height)

    @property
    def _stiffness(self) -> np.ndarray:
        return self._areas * self._stress / (_PENETRATION * self._height)

    def begin_step(self, upper: float, travel: float, start: np.ndarray, stress: float) -> None:
        """Place the upper die, and make it stiff enough for pressures of the order of `stress`."""
        self.upper, self._start, self._stress = upper, start, stress
        self._smoothing = max(_STICKING_SLIP * abs(travel), 1e-8 * self._height)

    def bound_friction(self, bound: np.ndarray) -> None:
        self._bound, self._previous = bound, None

    def friction_bound(self, normal_forces: np.ndarray, shear_strength: np.ndarray) -> np.ndarray:
        """The largest friction force at each node."""
        if self._friction.sticking:
            return np.where(normal_forces > 0.0, shear_strength, 0.0)
        coulomb, shear = self._friction.coulomb, self._friction.shear
        return np.minimum(coulomb * normal_forces, shear * shear_strength)

    def penetration(self, values: np.ndarray) -> np.ndarray:
        """How far each node is inside the nearer die; negative where there is a gap."""
        position = self._heights + values[:, -2]
        return np.maximum(position - self.upper, -position if self._lower_die else -np.inf)

    def normal_forces(self, values: np.ndarray) -> np.ndarray:
        return self._stiffness * np.maximum(self.penetration(values), 0.0)

    def on_upper_half(self, values: np.ndarray) -> np.ndarray:
        return self._heights + values[:, -2] > 0.5 * self.upper

    def slips(self, values: np.ndarray) -> np.ndarray:
        """How far each node has moved along the dies in this step."""
        return np.linalg.norm(self._slip(values)[0], axis=1)

    def friction_forces(self, values: np.ndarray, bound: np.ndarray | None = None) -> np.ndarray:
        """Their size at each node; or what the same slip would meet under another bound."""
        mobilised = self.slips(values) / self._slip(values)[1][:, 0]
        return (self._bound if bound is None else bound) * mobilised

    def residual(self, values: np.ndarray) -> np.ndarray:
        slip, length = self._slip(values)
        result = np.zeros_like(values)
        result[:, :-2] = self._bound[:, None] * slip / length
        result[:, -2] = self.normal_forces(values) * np.where(self.on_upper_half(values), 1, -1)
        result[:, :-1] += self._spring[:, None] * (values[:, :-1] - self._start)
        return result

    def jacobian(self, values: np.ndarray) -> np.ndarray:
        """Friction is linearised as in primal-dual Newton methods for total variation.

        The direction of the force is an unknown of its own, kept within the unit ball. Plain
        Newton has no stiffness while sliding, and throws nodes back and forth across sticking.
        """
        slip, length = self._slip(values)
        unit = direction = slip / length
        if self._previous is not None:
            old_slip, old_direction = self._previous
            old_length = np.sqrt(np.sum(old_slip**2, axis=1, keepdims=True) + self._smoothing**2)
            stretch = np.sum(old_slip * (slip - old_slip), axis=1, keepdims=True) / old_length
            direction = (slip - old_direction * stretch) / old_length
            direction /= np.maximum(np.linalg.norm(direction, axis=1, keepdims=True), 1.0)
        self._previous = (slip, direction)

        outer = direction[:, :, None] * unit[:, None, :]
        sliding = np.eye(slip.shape[1]) - 0.5 * (outer + outer.swapaxes(1, 2))
        blocks = np.zeros((*values.shape, values.shape[1]))
        blocks[:, :-2, :-2] = (self._bound[:, None] / length)[:, :, None] * sliding
        blocks[:, -2, -2] = self._stiffness * (self.penetration(values) > -1e-12 * self._height)
        blocks[:, :-1, :-1] += self._spring[:, None, None] * np.eye(values.shape[1] - 1)
        return blocks

    def _slip(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        slip = values[:, :-2] - self._start[:, :-1]
        return slip, np.sqrt(np.sum(slip**2, axis=1, keepdims=True) + self._smoothing**2)
