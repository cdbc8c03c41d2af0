"""The flow curve at one of the rates of a jump test.

Each stretch counts as measured at its own rate. Between two stretches at that rate, the curve
runs parallel in ln σ to what the specimen did at the other rates, and meets both.
"""

from itertools import pairwise

import numpy as np

from flowstress.training.curves.curve import Stretch

# After a jump, the machine and the structure settle within this strain, or this share of the
# stretch: whoever plans a test leaves each stretch long enough to settle.
_TRANSIENT, _TRANSIENT_SHARE = 0.04, 0.4
# A parabola follows a flow curve for this strain on each side of a jump.
_NEAR_JUMP = 0.06
# From this many points on, noise does not bend that parabola.
_POINTS_FOR_PARABOLA = 10


def settled_rows(
    stretches: tuple[Stretch, ...], rows: np.ndarray, strain: np.ndarray
) -> list[np.ndarray]:
    """Those of `rows` in each stretch, without the transient after its jump."""
    parts = []
    for number, stretch in enumerate(stretches):
        part = rows[np.isin(rows, stretch.rows)]
        if number and len(part):
            transient = min(_TRANSIENT, _TRANSIENT_SHARE * np.ptp(strain[part]))
            part = part[strain[part] >= strain[part].min() + transient]
        parts.append(part)
    return parts


def at_own_rate(
    parts: list[np.ndarray], own: list[bool], strain: np.ndarray, stress: np.ndarray
) -> np.ndarray:
    """The stress, with that of the parts at other rates moved to the rate of the `own` parts."""
    steps = [_step(before, after, strain, stress) for before, after in pairwise(parts)]
    offsets = np.cumsum([0.0, *steps])
    anchors = [
        (end, offset)
        for part, offset, is_own in zip(parts, offsets, own, strict=True)
        for end in (strain[part].min(), strain[part].max())
        if is_own
    ]
    moved = stress.copy()
    for part, offset in zip(parts, offsets, strict=True):
        moved[part] *= np.exp(np.interp(strain[part], *np.transpose(anchors)) - offset)
    return moved


def _step(before: np.ndarray, after: np.ndarray, strain: np.ndarray, stress: np.ndarray) -> float:
    """The change of ln σ at a jump: one smooth curve with a step is fitted to both sides."""
    jump = strain[before].max()
    # The first stretch bends too sharply near yield.
    before = before[strain[before] >= max(jump - _NEAR_JUMP, 0.5 * jump)]
    after = after[strain[after] <= strain[after].min() + _NEAR_JUMP]
    rows = np.concatenate([before, after])
    degree = 2 if len(rows) >= _POINTS_FOR_PARABOLA else 1
    smooth_terms = np.vander((strain[rows] - jump) / _NEAR_JUMP, degree + 1)
    terms = np.column_stack([np.arange(len(rows)) >= len(before), smooth_terms])
    return float(np.linalg.lstsq(terms, np.log(stress[rows]))[0][0])
