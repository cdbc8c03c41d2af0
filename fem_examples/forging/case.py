"""A forging, as its solver takes it: checked, and in mm, seconds, MPa and kelvin."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

from flowstress.fem_examples.common import shapes
from flowstress.fem_examples.common.workpiece import Workpiece
from flowstress.fem_examples.forging.dies import Dies
from flowstress.fem_examples.forging.presses.press import Press
from flowstress.plugin import Law

if TYPE_CHECKING:
    from flowstress.fem_examples.forging.sizing import Sizing

KILONEWTONS_PER_TONNE = 9.80665
STEEPEST_COULOMB = 2.0
"""Shear friction fades out once it would be more than this many times the contact pressure."""
MOST_WORK_ERROR = 0.03
"""The work that a mesh may leave unaccounted for. The load is out by about as much, or more."""

# Against a sticking die, the metal shears up to this many times as fast as its cell's mean. Hot
# metal is stronger for it, and holds. If it slipped at the cell's strength, loads would be too low.
_RATE_AT_DIE = 2.0
# Metal that is this much stronger there rolls onto sticking dies instead of slipping. One mesh can
# follow until the billet has spread by this many times its height; at twice that it is 15% low.
_HOLDING, _MOST_SPREAD = 1.03, 1.0


@dataclass(frozen=True)
class Friction:
    """The friction stress is at most min(coulomb × pressure, shear × σ / √3).

    Sticking has no Coulomb limit, and shear = 1: it holds until the metal next to the die shears
    at its own strength, in a layer that is thinner than a cell.
    """

    coulomb: float
    shear: float

    @property
    def sticking(self) -> bool:
        return math.isinf(self.coulomb)

    @property
    def acts(self) -> bool:
        return min(self.shear, self.coulomb) > 0.0

    @property
    def grips(self) -> bool:
        """Whether it passes half the shear strength, at a pressure of σ."""
        return min(self.shear, math.sqrt(3.0) * self.coulomb) > 0.5


@dataclass(frozen=True)
class Heat:
    """Transfer coefficients are in mW/mm²/K, which is kW/m²/K."""

    mode: str
    fraction: float
    die_temperature: float = 0.0
    die_transfer: float = 0.0
    ambient: float = 0.0
    convection: float = 0.0
    emissivity: float = 0.0


@dataclass(frozen=True)
class ForgingCase:
    """Upsetting is the forging that has flat dies, and keeps its mesh."""

    law: Law
    workpiece: Workpiece
    """It stands on the plane at 0: its own mid-plane if mirrored there, or else the lower die."""
    guided: bool
    """Whether something keeps a slender billet from buckling."""
    dies: Dies
    press: Press
    friction: Friction
    heat: Heat
    step: float
    """The largest step, as true strain of the height."""
    linear_solver: str
    default_divisions: int | None
    """Those that the program chose, and answers for; None if the case sets the size of cells."""
    height: float
    """The billet's, as the dies first touch it."""
    sizing: "Sizing | None" = None
    """That of the cells of a forging that is remeshed."""
    kind: str = "upsetting"
    """That of its file and its report."""

    @property
    def shear_factor(self) -> float:
        if not self.friction.sticking:
            return self.friction.shear
        rates = [self.press.typical_rate, _RATE_AT_DIE * self.press.typical_rate]
        usual, at_die = self.law.evaluate(0.1, rates, self.temperature).stress
        return max(float(at_die / usual), 1.0)

    def outruns_one_mesh(self, height: float) -> bool:
        """Whether upsetting to this height rolls more of the side onto the dies than it can."""
        if not self.friction.sticking or self.shear_factor < _HOLDING:
            return False
        shape = self.shape
        spreading = math.sqrt(shape.height(shape.points) / height) - 1.0
        return bool(spreading * shape.radii(shape.points).max() > _MOST_SPREAD * height)

    @property
    def shape(self) -> shapes.Shape:
        return self.workpiece.shape

    @property
    def temperature(self) -> float:
        return self.workpiece.reference_temperature
