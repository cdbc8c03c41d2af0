"""Each curve against the trend of the others.

A curve is wrong if it breaks the order of its neighbours grossly, or if every way of foretelling
it misses on the same side. A transformation moves all the rates at one temperature alike, so the
curves at that temperature still foretell each other, and they stay.
"""

import math
from itertools import pairwise

import numpy as np

from flowstress.plugin import FlowstressError
from flowstress.plugin.advice import option
from flowstress.training.curves.checks.neighbours import Neighbours, Verdict
from flowstress.training.curves.curve import Curve
from flowstress.training.curves.notes import some

# All in ln σ. Specimens, transformations and strain ageing break the order by less than this.
_DISORDER = math.log(1.5)
# A miss counts from this many times the usual miss in its set of curves; never under the least,
# and always over the disorder. Sound public curves reach about six times the usual.
# Repeats are never as far apart as the least.
_USUAL_MISSES, _LEAST_MISS = 8.0, math.log(1.3)
# Of two conditions with the same curve, one is a copy if it is this much the further off trend.
_COPY_MISS = math.log(1.15)
# Neighbours as close as the first are one curve, traced twice. Others may be so close by chance,
# but not as close as the second.
_TRACED_TWICE, _PASTED = 0.02, 1e-3
# With more wrong curves than this share or this number, the rest are no trend to judge by.
_MOST_WRONG_SHARE, _MOST_WRONG = 0.35, 100
# If either of two curves fits as well as this without the other, nothing shows which is wrong.
_TOSS_UP = 0.05
# Among this many of the worst, the culprit is the one without which the others fit best.
_CANDIDATES = 6


def find_outliers(curves: list[Curve]) -> dict[int, str]:
    """The cause for leaving out each wrong curve, by its index."""
    grid = Neighbours(curves)
    verdicts = {i: grid.judge(i) for i, curve in enumerate(curves) if not curve.test.kept}
    if not verdicts:
        return {}
    least_miss = _least_miss(grid, verdicts)

    def fault(verdict: Verdict) -> float:
        """Zero for a sound curve."""
        sizes = (
            (abs(verdict.disorder), _DISORDER),
            (abs(verdict.miss), least_miss),
            (abs(verdict.apart), _LEAST_MISS),
        )
        return sum(size for size, limit in sizes if size > limit)

    causes = {}
    suspects = {index: verdict for index, verdict in verdicts.items() if fault(verdict)}
    while worst := sorted(suspects, key=lambda index: -fault(suspects[index]))[:_CANDIDATES]:
        near = {j for index in worst for j in grid.in_line_with(index)} & set(suspects)
        left = {index: grid.without(index, near) for index in worst}
        culprit = min(worst, key=lambda i: sum(fault(v) + v.size for v in left[i].values()))
        for other in set(worst) - {culprit}:
            either = left[other][culprit], left[culprit][other]
            if not any(map(fault, either)) and abs(either[0].size - either[1].size) < _TOSS_UP:
                raise _undecided(curves[culprit], curves[other])
        verdict = suspects.pop(culprit)
        causes[culprit] = _cause(
            verdict.typical if verdict.miss else max(verdict.disorder, verdict.apart, key=abs)
        )
        grid.remove(culprit)
        if len(causes) > min(max(_MOST_WRONG_SHARE * len(curves), 1), _MOST_WRONG):
            raise _no_trend([curves[index] for index in causes])
        suspects = {i: found for i, found in (suspects | left[culprit]).items() if fault(found)}
    return causes | _copies(curves, grid, set(verdicts) - set(causes))


def _least_miss(grid: Neighbours, verdicts: dict[int, Verdict]) -> float:
    """The worst curve is set aside first, as it spoils the foretelling of its neighbours."""
    worst = max(verdicts, key=lambda index: verdicts[index].size)
    others = verdicts | grid.without(worst, set(grid.in_line_with(worst)) & set(verdicts))
    usual = float(np.median([abs(verdict.typical) for verdict in others.values()]))
    return min(max(_LEAST_MISS, _USUAL_MISSES * usual), _DISORDER)


def _copies(curves: list[Curve], grid: Neighbours, judged: set[int]) -> dict[int, str]:
    """Curves that repeat the one at another condition, where only that one fits the trend."""
    order = sorted(judged, key=lambda index: curves[index].stress.mean())
    pairs = dict.fromkeys(pairwise(order), _PASTED)
    pairs |= {(index, other): _TRACED_TWICE for index in order for other in grid.next_to(index)}
    causes: dict[int, str] = {}
    for pair, tolerance in pairs.items():
        if any(index in causes for index in pair) or grid.distance(*pair) > tolerance:
            continue
        misses = {i: abs(grid.without(j, {i})[i].miss) for i, j in (pair, pair[::-1])}
        original, copy = sorted(pair, key=misses.__getitem__)
        if copy in judged and misses[copy] > misses[original] + _COPY_MISS:
            causes[copy] = f"it repeats the curve of {curves[original].test.label}"
            grid.remove(copy)
    return causes


def _cause(miss: float) -> str:
    return f"its stress is {math.exp(miss):.2g} times what the other curves suggest"


def _no_trend(wrong: list[Curve]) -> FlowstressError:
    return FlowstressError(
        f"{wrong[0].test.source}: too many curves contradict the others to tell which are right, "
        f"among them {some([curve.test.label for curve in wrong])}. Check their conditions and "
        f"units, and {option('exclude')} the wrong ones; "
        f"or say {option('keep', 'all')} if all are right"
    )


def _undecided(first: Curve, second: Curve) -> FlowstressError:
    return FlowstressError(
        f"{first.test.source}: {first.test.label} and {second.test.label} contradict each other, "
        f"and the other tests do not show which is wrong. Say {option('exclude', first.test.label)}"
        f" or {option('exclude', second.test.label)}, or {option('keep', 'all')} if both are right"
    )
