"""What a press is: the next motion from the last force. Units are mm, seconds and N."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, NamedTuple

DEFAULT_STEP = 0.02
# At the default step, a stroke has at least this many steps, of at most this share of the height.
_LEAST_STEPS, _LONGEST_TRAVEL = 30, 0.02


class Ram(NamedTuple):
    """The press after a step."""

    time: float
    height: float
    """The billet's at first touch, less the stroke."""
    speed: float
    """The mean of the last step that moved, positive while the dies close."""
    force: float
    press_work: float
    """In mJ, since the start."""
    sensitivity: float
    """d ln force / d ln speed."""
    blow: int
    idle: float
    """The time since the dies last pressed."""
    held: bool
    """Whether the metal has been found to allow no further step."""


class Motion(NamedTuple):
    """Where the press is to be at the end of a step."""

    activity: str
    """"press", "dwell" (between both dies), "rest" (on the lower one) or "transfer" (in air)."""
    time: float
    height: float
    frame_spacing: int = 1
    blow: int = 1


class Press(ABC):
    """It keeps no state, so a step can be tried again and a run resumed."""

    typical_rate: float
    """A true strain rate, for the scale of stress."""
    yields = False
    """Whether the metal can stop it."""

    @abstractmethod
    def motion(self, ram: Ram, fraction: float) -> Motion | None:
        """This `fraction` of the longest step that its motion allows; None once it has done."""

    def revised(self, ram: Ram, trial: Ram) -> Motion | None:
        """The step to take instead, if the press could not have gone from `ram` to `trial`.

        One that stays at the height of `ram` says that it is held there.
        """
        return None

    def turns(self, ram: Ram) -> bool:
        """Whether it is about to start, stop or reverse, which needs short steps."""
        return ram.time == 0.0

    @abstractmethod
    def progress(self, ram: Ram) -> float:
        """From 0 to 1."""

    def outcome(self, ram: Ram) -> dict[str, Any]:
        """Entries for the summary of its operation."""
        return {}


@dataclass(frozen=True)
class Stroke:
    """The travel that an operation asks of its press. `step` is that of [solver]."""

    first_height: float
    last_height: float
    step: float

    @property
    def length(self) -> float:
        return self.first_height - self.last_height

    def left(self, ram: Ram) -> float:
        left = ram.height - self.last_height
        return left if left > 1e-9 * self.length else 0.0

    def travel(self, ram: Ram, fraction: float) -> float:
        """Equal steps to the end leave no sliver for the last."""
        longest = min(self.length / _LEAST_STEPS, _LONGEST_TRAVEL * self.first_height)
        longest *= fraction * self.step / DEFAULT_STEP
        return self.left(ram) / -(-self.left(ram) // (longest * (1.0 + 1e-9)))

    def progress(self, ram: Ram) -> float:
        return 1.0 - self.left(ram) / self.length
