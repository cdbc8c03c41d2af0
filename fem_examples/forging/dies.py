"""Rigid dies, as the contact sees them: a gap and a normal at any point."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np


class Nearest(NamedTuple):
    """The nearer die, from each of some points."""

    gap: np.ndarray
    """In mm, and negative inside the die."""
    normal: np.ndarray
    """The unit vector out of the die."""
    lift: np.ndarray | float
    """How far that die rises for each mm that the press opens."""


class Dies(Protocol):
    def nearest(self, positions: np.ndarray, height: float) -> Nearest:
        """With the press at this `height`, which is the billet's at first touch."""
        ...


@dataclass(frozen=True)
class FlatDies:
    mirrored: bool
    """Whether the plane at 0 lies midway between the dies. If not, it is the lower one."""

    def nearest(self, positions: np.ndarray, height: float) -> Nearest:
        levels, normal = positions[:, -1], np.zeros_like(positions)
        if self.mirrored:
            normal[:, -1] = -1.0
            return Nearest(0.5 * height - levels, normal, 0.5)
        upper = levels > 0.5 * height
        normal[:, -1] = np.where(upper, -1.0, 1.0)
        return Nearest(np.where(upper, height - levels, levels), normal, 1.0 * upper)
