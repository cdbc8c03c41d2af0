"""A hammer or a screw press: blows of energy E, of which the share η goes into the metal.

Once the metal has taken the work W of a blow, the ram's speed is v₀ √(1 − W / ηE), with
v₀ = √(2 E / mass). The rest is lost to the machine's give, rebound and bearings.
"""

import math
from typing import Any

from flowstress.fem_examples.forging.presses.press import Motion, Press, Ram, Stroke
from flowstress.plugin.settings import Setting

# A blow is spent to within this share of its energy.
_TOLERANCE = 0.001
# A step takes at most this share of what is left of a blow, until only the second share is left.
_SHARE_OF_REST, _LAST_SHARE = 0.4, 0.03
_STEPS_OF_PAUSE, _MOST_BLOWS = 10, 1000


class Hammer(Press):
    yields = True

    def __init__(self, table: Setting, stroke: Stroke) -> None:
        table.table("kind", "energy", "mass", "speed", "efficiency", "most_blows", "pause")
        energy, efficiency = table["energy"].positive("mJ"), table.get("efficiency", 1.0)
        if not 0.0 < efficiency.number() <= 1.0:
            raise efficiency.error("must be a fraction, above 0 and at most 1")
        if ("mass" in table) == ("speed" in table):
            raise table.error("give either the moving mass, or the ram's speed as it strikes")
        if "speed" in table:
            self._speed = table["speed"].positive("mm / s")
        else:  # A millijoule is a tonne × (mm/s)².
            self._speed = math.sqrt(2e3 * energy / table["mass"].positive("kg"))
        self._stroke, self._energy = stroke, efficiency.number() * energy
        self._most_blows = table.get("most_blows", 1).integer(1, _MOST_BLOWS)
        self._pause = table.get("pause", "0 s").number("s")
        if self._pause < 0.0:
            raise table["pause"].error("must not be negative")
        self.typical_rate = self._speed / stroke.first_height

    def motion(self, ram: Ram, fraction: float) -> Motion | None:
        if not self._stroke.left(ram) or self._exhausted(ram):
            return None
        if self._spent(ram) and (waiting := self._pause - ram.idle) > 1e-9 * self._pause:
            count = math.ceil(waiting * _STEPS_OF_PAUSE / (fraction * self._pause) - 1e-9)
            return Motion("rest", ram.time + waiting / count, ram.height, min(count, 5), ram.blow)
        blow, travel = ram.blow + self._spent(ram), self._stroke.travel(ram, fraction)
        rest = blow * self._energy - ram.press_work
        if ram.force > 0.0:
            work = rest if rest <= _LAST_SHARE * self._energy else _SHARE_OF_REST * rest
            travel = min(travel, work / ram.force)
        return self._motion(ram, blow, travel, ram.force * travel)

    def revised(self, ram: Ram, trial: Ram) -> Motion | None:
        rest = trial.blow * self._energy - ram.press_work
        work = trial.press_work - ram.press_work
        if work <= rest + _TOLERANCE * self._energy:
            return None
        return self._motion(ram, trial.blow, (ram.height - trial.height) * rest / work, rest)

    def turns(self, ram: Ram) -> bool:
        return ram.time == 0.0 or (self._spent(ram) and not 0.0 < ram.idle < 0.999 * self._pause)

    def progress(self, ram: Ram) -> float:
        return max(self._stroke.progress(ram), ram.press_work / self._energy / self._most_blows)

    def outcome(self, ram: Ram) -> dict[str, Any]:
        short = self._stroke.left(ram) and self._exhausted(ram)
        return {"blows": ram.blow} | ({"ended": "out of energy"} if short else {})

    def _spent(self, ram: Ram) -> bool:
        return ram.press_work >= (ram.blow - _TOLERANCE) * self._energy

    def _exhausted(self, ram: Ram) -> bool:
        return ram.blow == self._most_blows and self._spent(ram)

    def _motion(self, ram: Ram, blow: int, travel: float, work: float) -> Motion:
        """Under a steady force, the mean speed is that of the two ends."""
        rests = (blow - (ram.press_work + done) / self._energy for done in (0.0, work))
        speed = 0.5 * self._speed * sum(math.sqrt(min(max(rest, 0.0), 1.0)) for rest in rests)
        return Motion("press", ram.time + travel / speed, ram.height - travel, 1, blow)
