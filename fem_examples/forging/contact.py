"""Contact and friction between the surface nodes and rigid dies.

The normal force is a penalty. The friction force is f = −b s / √(|s|² + ε²), where s is the
step's slip and the bound b comes from an earlier solution. So does the plane that stands for the
die at each node. With both fixed, each solve minimises an energy, so its matrix is symmetric and a
line search is sure to help.
"""

from typing import NamedTuple

import numpy as np

from flowstress.fem_examples.forging.case import STEEPEST_COULOMB, ForgingCase
from flowstress.fem_examples.forging.dies import Nearest
from flowstress.fem_examples.forging.facing import CORNER_COSINE

# A pressure equal to the stress scale sinks a node into the die by this fraction of the height,
# or of a forging's finest cell.
_PENETRATION, _PENETRATION_OF_CELL = 2e-5, 0.008
# Slip below this fraction of the dies' travel in the step counts as sticking.
_STICKING_SLIP = 2e-3
# A second wall is looked for within this share of a node's spacing.
_REACH = 0.7
_FIRMER_ON_AXIS = 30.0
# A guess moves no node by more than this share of its spacing, which could turn a cell over.
_MOST_SEATING = 0.3


class Touch(NamedTuple):
    """Each node of the surface against the nearer die."""

    penetration: np.ndarray
    """Negative where there is a gap."""
    normal: np.ndarray
    lift: np.ndarray
    normal_force: np.ndarray
    slip: np.ndarray
    """The motion along the die in this step."""
    smoothed: np.ndarray
    """√(|s|² + ε²), as a column."""
    corner_force: np.ndarray
    """That of the second wall on each node in a corner, which has no friction."""

    @property
    def distance(self) -> np.ndarray:
        return np.sqrt(_dot(self.slip, self.slip)[:, 0])


class _Planes(NamedTuple):
    """The gap is `offset` + `normal` · displacement."""

    offset: np.ndarray
    normal: np.ndarray
    lift: np.ndarray

    @classmethod
    def of(cls, nearest: Nearest, displacement: np.ndarray) -> "_Planes":
        gap, normal, lift = nearest
        return cls(gap - _dot(normal, displacement)[:, 0], normal, np.broadcast_to(lift, gap.shape))

    def gap(self, displacement: np.ndarray) -> np.ndarray:
        return self.offset + _dot(self.normal, displacement)[:, 0]


class DieContact:
    """The NodalForces of the dies. A node's unknowns are its displacement, then the pressure."""

    def __init__(
        self,
        case: ForgingCase,
        nodes: np.ndarray,
        points: np.ndarray,
        areas: np.ndarray,
        spacing: np.ndarray,
        stress: float,
    ) -> None:
        self.nodes, self._points, self._areas, self.spacing = nodes, points, areas, spacing
        self._dies, self._friction, self._size = case.dies, case.friction, case.height
        self._depth = (
            _PENETRATION_OF_CELL * case.sizing.finest if case.sizing else _PENETRATION * case.height
        )
        # A node on the axis has next to no area, yet it alone meets the point of a die.
        on_axis = (points[:, 0] == 0.0) & bool(case.sizing) & case.shape.axisymmetric
        self._firmness = areas * np.where(on_axis, _FIRMER_ON_AXIS, 1.0)
        self._shear_factor = case.shear_factor
        self._shaped = case.sizing is not None
        # Springs too weak to matter hold a billet that nothing else holds in some direction.
        self._spring = 1e-7 * areas * stress / case.height
        self.begin_step(case.height, 0.0, np.zeros_like(points), stress)
        self.bound_friction(np.zeros(len(nodes)))

    def begin_step(self, height: float, travel: float, start: np.ndarray, stress: float) -> None:
        """Move the dies, and make them stiff enough for pressures of the order of `stress`."""
        self._height, self._travel, self._start = height, travel, start
        self._stiffness = self._firmness * stress / self._depth
        self._smoothing = max(_STICKING_SLIP * abs(travel), 1e-8 * self._size)

    def face(self, nearest: Nearest, displacement: np.ndarray) -> None:
        """Take these planes for the dies, found with the nodes at this displacement."""
        self._wall = _Planes.of(nearest, displacement)
        self._cornered, self._second = self._second_walls(nearest, displacement)

    def plane_error(self, nearest: Nearest, displacement: np.ndarray) -> np.ndarray:
        """How far the dies are from their planes where either is touched, over the spacing."""
        true, assumed = nearest.gap, self._wall.gap(displacement)
        second = self._second.gap(displacement[self._cornered])
        assumed[self._cornered] = np.minimum(assumed[self._cornered], second)
        return np.abs(true - assumed) * (np.minimum(true, assumed) < 0.0) / self.spacing

    def _second_walls(self, first: Nearest, displacement: np.ndarray) -> tuple[np.ndarray, _Planes]:
        """From a little way off its wall, a node in a corner or a slit is nearer to another."""
        reach = _REACH * self.spacing
        near = np.flatnonzero((first.gap < reach) & self._shaped)
        if not len(near):
            return near, _Planes(*(values[near] for values in self._wall))
        normal = first.normal[near]
        lifted = displacement[near] + (reach - first.gap)[near, None] * normal
        other = self._dies.nearest(self._points[near] + lifted, self._height)
        found = (other.gap < reach[near]) & (_dot(other.normal, normal)[:, 0] < CORNER_COSINE)
        return near[found], _Planes(*(values[found] for values in _Planes.of(other, lifted)))

    def seated(self, displacement: np.ndarray, forces: np.ndarray) -> np.ndarray:
        """A better guess: nodes that had these normal `forces`, or are in a die, put on it."""
        gap = self._wall.gap(displacement)
        sinking = np.where((forces > 0.0) | (gap < 0.0), gap + forces / self._stiffness, 0.0)
        sinking = sinking.clip(-_MOST_SEATING * self.spacing, _MOST_SEATING * self.spacing)
        return displacement - sinking[:, None] * self._wall.normal

    def bound_friction(self, bound: np.ndarray) -> None:
        self._bound = bound
        self._previous: tuple[Touch, np.ndarray] | None = None

    def friction_bound(self, normal_forces: np.ndarray, shear_strength: np.ndarray) -> np.ndarray:
        """The largest friction force at each node."""
        coulomb, shear = self._friction.coulomb, self._shear_factor
        if self._friction.sticking and not self._shaped:
            return np.where(normal_forces > 0.0, shear * shear_strength, 0.0)
        # Between shaped dies, metal that merely brushes a wall would be seized and let go in turn.
        coulomb = min(coulomb, STEEPEST_COULOMB)
        return np.minimum(coulomb * normal_forces, shear * shear_strength)

    def touch(self, values: np.ndarray) -> Touch:
        displacement, (_, normal, lift) = values[:, :-1], self._wall
        gap = self._wall.gap(displacement)
        slip = displacement - self._start
        slip[:, -1] += lift * self._travel
        slip -= normal * _dot(slip, normal)
        force = self._stiffness * np.maximum(-gap, 0.0)
        smoothed = np.sqrt(_dot(slip, slip) + self._smoothing**2)
        corner_force = self._stiffness[self._cornered]
        if len(corner_force):
            corner_force *= np.maximum(-self._second.gap(displacement[self._cornered]), 0.0)
        return Touch(-gap, normal, lift, force, slip, smoothed, corner_force)

    def friction_forces(self, touch: Touch, bound: np.ndarray | None = None) -> np.ndarray:
        """Their size at each node; or what the same slip would meet under another bound."""
        return (self._bound if bound is None else bound) * touch.distance / touch.smoothed[:, 0]

    def press_forces(self, touch: Touch) -> np.ndarray:
        """Each node's share of the load: the work done on it for each mm that the press closes."""
        forces, second = touch.lift * self._on_dies(touch)[:, -1], self._second
        forces[self._cornered] -= second.lift * touch.corner_force * second.normal[:, -1]
        return forces

    def residual(self, values: np.ndarray) -> np.ndarray:
        result, springs, touch = np.zeros_like(values), self._spring[:, None], self.touch(values)
        result[:, :-1] = self._on_dies(touch) + springs * (values[:, :-1] - self._start)
        if len(self._cornered):
            result[self._cornered, :-1] -= touch.corner_force[:, None] * self._second.normal
        return result

    def _on_dies(self, touch: Touch) -> np.ndarray:
        friction = self._bound[:, None] / touch.smoothed * touch.slip
        return friction - touch.normal_force[:, None] * touch.normal

    def jacobian(self, values: np.ndarray) -> np.ndarray:
        """Friction is linearised as in primal-dual Newton methods for total variation.

        The direction of the force is an unknown of its own, kept within the unit ball. Plain
        Newton has no stiffness while sliding, and throws nodes back and forth across sticking.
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
        if len(self._cornered):
            normal = self._second.normal
            pressing = self._stiffness[self._cornered] * (touch.corner_force > 0.0)
            across = normal[:, :, None] * normal[:, None, :]
            blocks[self._cornered, :-1, :-1] += pressing[:, None, None] * across
        return blocks


def _dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("ni,ni->n", first, second)[:, None]
