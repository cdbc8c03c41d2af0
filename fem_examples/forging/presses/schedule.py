"""An upsetting press, which keeps to its stages whatever the force. Units are mm and seconds."""

import bisect
import math
from dataclasses import dataclass

from flowstress.fem_examples.forging.presses.press import DEFAULT_STEP, Motion, Press, Ram
from flowstress.plugin.settings import Setting

MOST_TABLE_ROWS = 2000
# At the default step: the steps of a wait, of a hold under load, and the fewest of a stroke.
_STEPS_OF_WAIT, _STEPS_OF_HOLD, _LEAST_STEPS_OF_STROKE = 100, 20, 5
# A dense stroke table takes a step a row, but its fields are saved only about this many times.
_MOST_SAVED_STAGES, _STEPS_PER_FRAME_OF_WAIT = 100, 10


@dataclass(frozen=True)
class Stage:
    """A stretch of time with one kind of motion. Steps end at the ends of stages."""

    name: str
    """"transfer" (in air), "dwell" (between the dies, unloaded) or "press"."""
    start: float
    end: float
    first_height: float
    last_height: float
    exponential: bool = False
    """The true strain rate is constant, instead of the speed."""

    def height(self, time: float) -> float:
        progress = (time - self.start) / (self.end - self.start)
        if self.exponential:
            return self.first_height * (self.last_height / self.first_height) ** progress
        return self.first_height + (self.last_height - self.first_height) * progress

    def strain_rate(self, time: float) -> float:
        """Positive while the dies close."""
        if self.exponential:
            return math.log(self.first_height / self.last_height) / (self.end - self.start)
        return (self.first_height - self.last_height) / (self.end - self.start) / self.height(time)


class Schedule(Press):
    """`step` is a true strain."""

    def __init__(self, stages: list[Stage], step: float) -> None:
        self.stages, self._step = stages, step
        self.typical_rate = max(stage.strain_rate(stage.start) for stage in stages)
        strain = math.log(stages[0].first_height / min(stage.last_height for stage in stages))
        self._strain_step = step * min(1.0, strain / _LEAST_STEPS_OF_STROKE / DEFAULT_STEP)

    def motion(self, ram: Ram, fraction: float) -> Motion | None:
        if (stage := self._stage(ram)) is None:
            return None
        pressing, duration = stage.name == "press", stage.end - stage.start
        if rate := abs(stage.strain_rate(ram.time)):
            longest = self._strain_step / rate
        else:
            steps = _STEPS_OF_HOLD if pressing else _STEPS_OF_WAIT
            longest = duration * self._step / DEFAULT_STEP / steps
        # Equal steps to the end of the stage leave no sliver for the last.
        count = math.ceil((stage.end - ram.time) / (fraction * min(longest, duration)) - 1e-9)
        time = stage.end if count <= 1 else ram.time + (stage.end - ram.time) / count
        spacing = 1 if pressing or count <= 1 else _STEPS_PER_FRAME_OF_WAIT
        spacing += len(self.stages) // _MOST_SAVED_STAGES
        return Motion(stage.name, time, stage.height(time), spacing)

    def turns(self, ram: Ram) -> bool:
        if (stage := self._stage(ram)) is None or ram.time != stage.start:
            return False
        return stage.strain_rate(stage.start) * ram.speed <= 0.0

    def progress(self, ram: Ram) -> float:
        return ram.time / self.stages[-1].end

    def _stage(self, ram: Ram) -> Stage | None:
        index = bisect.bisect_right(self.stages, ram.time, key=lambda stage: stage.end)
        return self.stages[index] if index < len(self.stages) else None


def read_stages(press: Setting, height: float) -> list[Stage]:
    press.table("reduction", "strain_rate", "speed", "stroke", "transfer", "dwell")
    stages: list[Stage] = []

    def add(name: str, duration: float, last_height: float, exponential: bool = False) -> None:
        start, first = (stages[-1].end, stages[-1].last_height) if stages else (0.0, height)
        stages.append(Stage(name, start, start + duration, first, last_height, exponential))

    for name in ("transfer", "dwell"):
        duration = press.get(name, "0 s").number("s")
        if duration < 0.0:
            raise press[name].error("must not be negative")
        if duration > 0.0:
            add(name, duration, height)

    if sum(key in press for key in ("strain_rate", "speed", "stroke")) != 1:
        raise press.error("give one of strain_rate, speed and stroke")
    if "stroke" in press:
        if "reduction" in press:
            raise press["reduction"].error("the stroke table already sets it; leave it out")
        for duration, stroke in _read_table(press["stroke"], height):
            # Until the dies first move, the billet rests between them.
            waiting = stroke == 0.0 and all(stage.name != "press" for stage in stages)
            add("dwell" if waiting else "press", duration, height - stroke)
        return stages

    reduction = press["reduction"].number()
    if not 0.0 < reduction < 1.0:
        raise press["reduction"].error("must be a fraction of the height, between 0 and 1")
    last = height * (1.0 - reduction)
    if "speed" in press:
        add("press", (height - last) / press["speed"].positive("mm / s"), last)
    else:
        add("press", math.log(height / last) / press["strain_rate"].positive("1 / s"), last, True)
    return stages


def _read_table(table: Setting, height: float) -> list[tuple[float, float]]:
    """The duration of each stretch of the table, and the stroke at its end."""
    rows = table.items()
    if len(rows) > MOST_TABLE_ROWS:
        raise table.error(f"has more than the limit of {MOST_TABLE_ROWS} rows")
    stretches, previous = [], 0.0
    for row in rows:
        if len(row.items()) != 2:
            raise row.error('must be [time, stroke], such as ["0.5 s", "10 mm"]')
        time, stroke = row.items()[0].number("s"), row.items()[1].number("mm")
        if row is rows[0] and time == stroke == 0.0:
            continue
        if time <= previous:
            raise row.error("the times must rise, from no stroke at 0 s")
        if not 0.0 <= stroke < height:
            raise row.error(f"the stroke must lie between 0 and the height, {height:g} mm")
        stretches.append((time - previous, stroke))
        previous = time
    if not any(stroke > 0.0 for _, stroke in stretches):
        raise table.error("the dies never move")
    return stretches
