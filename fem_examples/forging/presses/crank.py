"""A crank press, which ends at bottom dead centre. At an angle θ before it, the ram is higher by

s = r (1 − cos θ) + l − √(l² − r² sin² θ)
"""

import math

from flowstress.fem_examples.forging.presses.press import Motion, Press, Ram, Stroke
from flowstress.plugin.settings import Setting

# The load peaks shortly before the ram comes to rest, so the last steps shrink: each takes at most
# this share of the angle that is left, down to this share of the whole.
_SHARE_OF_ANGLE, _LAST_ANGLE = 0.25, 0.03
_PER_TURN = ("rpm", "rps", "rev", "turn", "cycle", "rad", "deg")


class Crank(Press):
    def __init__(self, table: Setting, stroke: Stroke) -> None:
        table.table("kind", "radius", "rod", "speed")
        self._stroke = stroke
        self._radius, self._rod = table["radius"].positive("mm"), table["rod"].positive("mm")
        if self._rod <= self._radius:
            raise table["rod"].error("must be longer than the crank's radius")
        if stroke.length > 2.0 * self._radius:
            raise table["radius"].error(
                f"the ram travels twice this, which is less than the stroke of "
                f"{stroke.length:.4g} mm"
            )
        # "60 / min" and "1 Hz" count strokes, though a library of units takes them for radians.
        angular = any(word in str(table["speed"].value).lower() for word in _PER_TURN)
        self._turning = table["speed"].positive("rad / s") * (1.0 if angular else 2.0 * math.pi)
        self._first_angle = self._angle(stroke.length)
        self.typical_rate = stroke.length * self._turning / self._first_angle / stroke.first_height

    def motion(self, ram: Ram, fraction: float) -> Motion | None:
        if not (left := self._stroke.left(ram)):
            return None
        now, angle = self._angle(left), self._angle(left - self._stroke.travel(ram, fraction))
        if now > _LAST_ANGLE * self._first_angle:
            angle = max(angle, (1.0 - _SHARE_OF_ANGLE) * now)
        time = ram.time + (now - angle) / self._turning
        return Motion("press", time, self._stroke.last_height + self._rise(angle))

    def progress(self, ram: Ram) -> float:
        return self._stroke.progress(ram)

    def _rise(self, angle: float) -> float:
        radius, rod = self._radius, self._rod
        leaning = rod - math.sqrt(rod**2 - (radius * math.sin(angle)) ** 2)
        return radius * (1.0 - math.cos(angle)) + leaning

    def _angle(self, rise: float) -> float:
        """By the law of cosines, in the triangle of crank, rod and line of travel."""
        reach = self._radius + self._rod - rise
        half_sine_squared = rise * (2.0 * self._rod - rise) / (4.0 * self._radius * reach)
        return 2.0 * math.asin(math.sqrt(min(max(half_sine_squared, 0.0), 1.0)))
