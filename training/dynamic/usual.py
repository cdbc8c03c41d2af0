"""Values that stand in for parameters on which the curves are silent.

They are general knowledge of metals, not taken from a source.
"""

from typing import NamedTuple

import numpy as np

from flowstress.training.dynamic.forms import Unknown
from flowstress.training.dynamic.problem import Problem
from flowstress.training.dynamic.samples import PROOF_STRAIN

# Curves that start later than this do not show first yield.
YIELD_SHOWN = 0.015
# Over this ratio of rates, the usual spread of C moves the stress by 10%: far more than specimens
# scatter. If C is still vague, the cause is the law's form, and a usual value would only fit worse.
WIDE_RATE_SPAN = 1000.0


class Usual(NamedTuple):
    """Most metals lie within `spread` of `value`."""

    name: str
    value: float
    spread: float
    unseen: bool = False
    """No curve shows it, so a fitted value far from this one is no evidence against it."""

    def within(self, unknowns: dict[str, Unknown]) -> "Usual":
        return self._replace(value=unknowns[self.name].nearest(self.value))


USUAL_C, USUAL_M = Usual("C", 0.015, 0.015), Usual("m", 1.0, 0.5)


def vaguest(
    problem: Problem, values: dict[str, float], free: list[str], measured: list[str]
) -> Usual | None:
    """The free parameter that most needs its usual value, if any does.

    One does if two standard errors exceed its usual spread, and reach its usual value. Those that
    are `measured` never do.
    """
    errors, _ = problem.half_widths(values, free, confidence=0.68)
    # First yield comes last, because a vague C or m makes it vague too.
    for choices in ([USUAL_C, USUAL_M], _usual_yield(problem, values)):
        vague = [
            usual.within(problem.unknowns)
            for usual in choices
            if usual.name in free
            and usual.name not in measured
            and 2.0 * errors[usual.name] > usual.spread
            and (usual.unseen or 2.0 * errors[usual.name] > abs(values[usual.name] - usual.value))
        ]
        if vague:
            return max(vague, key=lambda usual: errors[usual.name] / usual.spread)
    return None


def is_vague(problem: Problem, values: dict[str, float], free: list[str], usual: Usual) -> bool:
    errors, _ = problem.half_widths(values, free, confidence=0.68)
    return 2.0 * errors[usual.name] > usual.spread


def _usual_yield(problem: Problem, values: dict[str, float]) -> list[Usual]:
    """Left free, A sinks as B pⁿ takes its place, and a quartic swings before its data begin."""
    first, last = problem.strain.min(), problem.strain.max()
    if first < YIELD_SHOWN:
        proof = float(problem.form.hardening(values, np.array(PROOF_STRAIN)))
        return [Usual("A", 0.75 * proof, 0.25 * proof)]
    early = np.linspace(first, first + (last - first) / 3.0, 16)
    hardening = problem.form.hardening(values, early)
    straight, level = float(np.polyfit(early, hardening, 1)[1]), float(hardening[0])
    # A power law bends down more than a quartic does, below the straight line back to zero strain.
    return [Usual("A", 0.9 * straight, 0.2 * level, True), Usual("k0", straight, 0.1 * level, True)]
