"""A hydraulic press. It keeps its speed up to its force limit, and then slows to hold that force.

Hot metal is weaker when it flows slowly, so the ram creeps on. It has stalled once the limit moves
it at a hundredth of its speed.
"""

import math
from typing import Any

from flowstress.fem_examples.forging.presses.press import Motion, Press, Ram, Stroke
from flowstress.plugin.settings import Setting

_STALLED_SPEED = 0.01
# The force is held to this share of the limit.
_TOLERANCE = 0.002
# Shut dies are so stiff that even this share of the height may pass the limit.
_LEAST_TRAVEL = 2e-5


class Hydraulic(Press):
    def __init__(self, table: Setting, stroke: Stroke) -> None:
        table.table("kind", "speed", "force_limit")
        self._stroke, self._speed = stroke, table["speed"].positive("mm / s")
        self.yields = "force_limit" in table
        self._limit = table["force_limit"].positive("N") if self.yields else math.inf
        self._slowest = _STALLED_SPEED * self._speed
        self.typical_rate = self._speed / stroke.first_height

    def motion(self, ram: Ram, fraction: float) -> Motion | None:
        if not self._stroke.left(ram) or self._stalled(ram):
            return None
        return _motion(ram, self._stroke.travel(ram, fraction), self._speed_for_limit(ram))

    def revised(self, ram: Ram, trial: Ram) -> Motion | None:
        travel, speed = ram.height - trial.height, self._speed_for_limit(trial)
        miss = trial.force / self._limit - 1.0
        crawling = math.isclose(trial.speed, self._slowest)
        if miss <= 0.0 and (miss >= -_TOLERANCE or crawling or math.isclose(speed, trial.speed)):
            return None
        if not crawling:
            return _motion(ram, travel, speed)
        if travel < _LEAST_TRAVEL * self._stroke.first_height:
            return _motion(ram, 0.0, speed)
        before = ram.force and ram.force * (self._slowest / ram.speed) ** trial.sensitivity
        share = ((1.0 - 0.5 * _TOLERANCE) * self._limit - before) / (trial.force - before)
        return _motion(ram, travel * min(max(share, 0.01), 0.95), self._slowest)

    def progress(self, ram: Ram) -> float:
        return self._stroke.progress(ram)

    def outcome(self, ram: Ram) -> dict[str, Any]:
        return {"ended": "stalled"} if self._stroke.left(ram) and self._stalled(ram) else {}

    def _stalled(self, ram: Ram) -> bool:
        at_limit = ram.force >= (1.0 - _TOLERANCE) * self._limit
        return bool(ram.held) or (at_limit and math.isclose(ram.speed, self._slowest))

    def _speed_for_limit(self, ram: Ram) -> float:
        if not self.yields or ram.force <= 0.0:
            return self._speed
        wanted = math.log((1.0 - 0.5 * _TOLERANCE) * self._limit / ram.force)
        change = min(wanted / max(ram.sensitivity, 1e-9), -math.log(_STALLED_SPEED))
        return min(max(ram.speed * math.exp(change), self._slowest), self._speed)


def _motion(ram: Ram, travel: float, speed: float) -> Motion:
    return Motion("press", ram.time + travel / speed, ram.height - travel)
