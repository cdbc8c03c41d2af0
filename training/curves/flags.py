"""Curves a little at odds with their neighbours, as real metals can be. They are pointed out."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from flowstress.plugin.advice import option
from flowstress.training.curves.corrections.heating import has_credible_temperature
from flowstress.training.curves.curve import (
    BAR_RATE,
    EARLIEST_SETTLED,
    LATEST_SETTLED,
    SAME_RATE,
    SAME_TEMPERATURE,
    Curve,
    in_series,
)
from flowstress.training.curves.notes import some

KINDS = {
    "duplicate": "Nearly the same curve at different conditions",
    "temperature order": "Stronger at the higher temperature",
    "rate order": "Weaker at the higher rate",
    "repeats": "Repeats that disagree",
    "condition": "Not measured at the stated condition",
}
# All in ln(stress).
_OUT_OF_ORDER = 0.04
_REPEATS_APART = 0.1
_COPIED = 1e-4
_TRACED_TWICE = 0.03


@dataclass(frozen=True)
class Flag:
    kind: str
    curves: tuple[Curve, ...]
    text: str


def find_flags(curves: list[Curve]) -> list[Flag]:
    flags = [*_copies(curves), *_off_condition(curves)]
    copied = {frozenset(map(id, flag.curves)) for flag in flags}
    for same, varied in (("rate", "temperature"), ("temperature", "rate")):
        for series in in_series(curves, same).values():
            steps = list(in_series(series, varied).values())
            found = _out_of_order(steps, varied)
            flags += [flag for flag in found if frozenset(map(id, flag.curves)) not in copied]
            if same == "rate":
                flags += filter(None, map(_disagreeing, steps))
    return sorted(flags, key=lambda flag: list(KINDS).index(flag.kind))


def flag_notes(flags: list[Flag]) -> list[str]:
    """One line for each kind."""
    texts = {kind: [flag.text for flag in flags if flag.kind == kind] for kind in KINDS}
    notes = [f"Suspect. {KINDS[kind]}: {some(found, 8)}." for kind, found in texts.items() if found]
    if notes:
        notes[-1] += f" All are kept unless you {option('exclude')} them."
    return notes


def _log_ratio(first: list[Curve], second: list[Curve]) -> np.ndarray:
    """ln(second / first), repeats averaged, over the strains that all share; may be empty."""
    rings = any(curve.rate >= BAR_RATE for curve in first + second)
    settled = LATEST_SETTLED if rings else EARLIEST_SETTLED
    start = max(settled, *(curve.strain[0] for curve in first + second))
    end = min(curve.strain[-1] for curve in first + second)
    strains = np.linspace(start, end, 24 if end > start else 0)
    below, above = (
        np.log([curve.stress_at(strains) for curve in side]).mean(axis=0)
        for side in (first, second)
    )
    return above - below


def _differ_by_less(ratio: np.ndarray, tolerance: float) -> bool:
    return len(ratio) > 0 and bool(np.sqrt(np.mean(ratio**2)) < tolerance)


def _copies(curves: list[Curve]) -> Iterator[Flag]:
    for first, second in pairwise(sorted(curves, key=lambda curve: curve.stress.mean())):
        apart = (first.temperature, first.rate) != (second.temperature, second.rate)
        # A jump test's curves are the same where the metal is not sensitive to the rate.
        apart &= not first.test.stretches
        if apart and _differ_by_less(np.log(second.stress / first.stress), _COPIED):
            yield Flag("duplicate", (first, second), f"{first.test.label} and {second.test.label}")


def _out_of_order(steps: list[list[Curve]], varied: str) -> Iterator[Flag]:
    """Compares neighbours in a series of rising temperature or rate."""
    pairs = [(low, high, _log_ratio(low, high)) for low, high in pairwise(steps)]
    pairs = [pair for pair in pairs if len(pair[2])]
    spacings = [
        np.log(getattr(high[0], varied) / getattr(low[0], varied)) for low, high, _ in pairs
    ]
    slopes = [abs(pair[2].mean()) / spacing for pair, spacing in zip(pairs, spacings, strict=True)]
    usual_slope = np.mean(slopes or [0.0])
    for (low, high, ratio), spacing in zip(pairs, spacings, strict=True):
        names = low[0].test.label, high[0].test.label
        # Over a quarter of the strain, so that an oscillation does not count.
        worst = ((ratio if varied == "temperature" else -ratio).reshape(4, -1).mean(axis=1)).max()
        usual_gap = usual_slope * spacing
        if usual_gap > 0.1 and _differ_by_less(ratio, min(0.1 * usual_gap, _TRACED_TWICE)):
            yield Flag("duplicate", (*low, *high), " and ".join(names))
        elif worst > _OUT_OF_ORDER:
            strong, weak = names[::-1] if varied == "temperature" else names
            text = f"{strong} is up to {np.expm1(worst):.0%} above {weak}"
            yield Flag(f"{varied} order", (*low, *high), text)


def _disagreeing(repeats: list[Curve]) -> Flag | None:
    if len(repeats) < 2:
        return None
    ratios = [_log_ratio(repeats[:1], [curve]) for curve in repeats]
    spread = np.ptp([ratio.mean() if len(ratio) else 0.0 for ratio in ratios])
    text = f"{repeats[0].test.label} and its repeats, by {np.expm1(spread):.0%}"
    return Flag("repeats", tuple(repeats), text) if spread > _REPEATS_APART else None


def _off_condition(curves: list[Curve]) -> Iterator[Flag]:
    for curve in curves:
        label, rate = curve.test.label, curve.test.measured_rate
        if rate and not 1.0 / SAME_RATE <= rate / curve.rate <= SAME_RATE:
            yield Flag("condition", (curve,), f"{label} ran at {rate:.2g} /s")
        if curve.actual_temperature is not None:
            offsets = curve.actual_temperature - curve.temperature
            # Deformation can only heat, and a corrected curve has had its drift taken out.
            offset = offsets[0]
            drifted = "heating" not in curve.corrections and has_credible_temperature(curve)
            if drifted and abs(offset) <= SAME_TEMPERATURE:
                offset = offsets.min()
            if abs(offset) > SAME_TEMPERATURE:
                yield Flag("condition", (curve,), f"{label} was off by {offset:+.0f} K")
