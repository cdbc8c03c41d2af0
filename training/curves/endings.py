"""Where uniform flow ends: at a neck, at a crack, or where the ram slows.

Each function takes the flowing part of a record, and gives the last strain to keep.
"""

from itertools import pairwise

import numpy as np

from flowstress.training.curves.curve import WARM
from flowstress.training.curves.stages import smooth

# Finer than any feature of a flow curve, and coarse enough to average a dense record.
BIN_WIDTH = 0.002
# A fall is sudden if it takes this share of the stress, for good, within this strain.
_COLLAPSE, _COLLAPSE_STRAIN = 0.25, 0.03
# A yield drop is as sudden, but is over within this strain.
_YIELD_DROP = 0.04
# Recrystallisation needs this much strain for the middle 80% of its fall, and leaves this share
# of the stress. The flow after it changes by less than the third share, over the last strain.
_FASTEST_SOFTENING, _LEAST_LEFT, _STEADY, _STEADY_STRAIN = 0.02, 0.4, 0.1, 0.1
# Softening is over within one of these strains: the first serves short tests.
_SETTLING = (0.09, 0.18)
# The ram brakes in the last part of a test; the trend is taken from the part before it.
_TREND_FROM, _TAIL_FROM = 0.6, 0.85
# A tail falls by more than this share of the stress, and this many times a bar's waves.
_LEAST_TAIL, _WAVES = 0.01, 1.5
# Hot metal, being rate-sensitive, stretches on past its greatest force by at least this strain
# and this many times the strain before it. Cold metal breaks sooner.
_VISCOUS_STRAIN, _VISCOUS_RATIO = 0.15, 2.0
# Slopes, in the stress per unit strain: softening stays under the first, while a growing neck
# adds more than the second in each of this many parts of the record.
_STEEPEST_SOFTENING, _STEEPENING, _PARTS = 1.5, 0.05, 10


def bin_medians(strain: np.ndarray, stress: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The curve in equal steps of strain, so that dense sampling counts for no more."""
    bins = np.floor((strain - strain.min()) / BIN_WIDTH).astype(int)
    counts = np.bincount(bins)
    counts = counts[counts > 0]
    starts = np.cumsum(counts) - counts
    # One sort of bin + a fraction orders the stress within each bin, far faster than `lexsort`.
    low, scale = stress.min(), 2.0 * np.ptp(stress) or 1.0
    fractions = np.sort(bins + (stress - low) / scale) % 1.0
    ordered = np.array([np.sort(strain), low + scale * fractions])
    medians = 0.5 * (ordered[:, starts + (counts - 1) // 2] + ordered[:, starts + counts // 2])
    return medians[0], medians[1]


def start_of_neck(strain: np.ndarray, stress: np.ndarray, temperature: float) -> float:
    """The greatest force (Considère), or for hot metal the start of its last, steepening fall."""
    greatest = float(strain[(smooth(stress) * np.exp(-strain)).argmax()])
    beyond = strain.max() - greatest
    if temperature < WARM or beyond < max(_VISCOUS_STRAIN, _VISCOUS_RATIO * (greatest - strain[0])):
        return greatest
    centres, medians = bin_medians(strain, stress)
    edges = np.linspace(greatest, strain.max(), _PARTS + 1)
    parts = [np.linspace(*ends, 16) for ends in pairwise(edges)]
    slopes = [np.polyfit(part, np.interp(part, centres, medians), 1)[0] for part in parts]
    falls = -np.array(slopes) / medians.max()
    for last in range(_PARTS - 1, 0, -1):
        if falls[last] < min(falls[last - 1] + _STEEPENING, _STEEPEST_SOFTENING):
            return float(edges[last + 1])
    return greatest


def start_of_crack(strain: np.ndarray, stress: np.ndarray, drops: str | None) -> float:
    """Where a specimen cracks, or is released long before its record ends.

    `drops` is the user's word on a sudden fall that leaves much of the load: "cracks" or "flow".
    """
    centres, medians = bin_medians(strain, stress)
    ahead = np.searchsorted(centres, centres + _COLLAPSE_STRAIN, side="right") - 1
    highest_later = np.maximum.accumulate(medians[::-1])[::-1][ahead]
    falls = (highest_later < (1.0 - _COLLAPSE) * medians) & (centres > centres[0] + _YIELD_DROP)
    starts = np.flatnonzero(falls & ~np.append(False, falls[:-1]))
    for first in starts:
        near = (centres > centres[first] - _COLLAPSE_STRAIN) & (centres <= centres[ahead[first]])
        top = np.flatnonzero(near)[(medians + medians[first] * centres)[near].argmax()]
        softens = (_flows_on(centres[top:], medians[top:], s, drops == "flow") for s in _SETTLING)
        if drops == "cracks" or not any(softens):
            return float(centres[top])
    return np.inf


def _flows_on(strain: np.ndarray, stress: np.ndarray, settling: float, said: bool) -> bool:
    """Whether the fall with which this curve starts is softening, with steady flow after it."""
    settled = strain[0] + settling
    after = np.interp(np.linspace(settled, settled + _STEADY_STRAIN, 16), strain, stress)
    left = np.median(after)
    if said:
        return bool(strain[-1] > settled and left > 0.5 * _LEAST_LEFT * stress[0])
    if strain[-1] < settled + _STEADY_STRAIN or left < _LEAST_LEFT * stress[0]:
        return False
    fallen = np.maximum.accumulate(stress[0] - stress)
    start, end = np.interp(np.array([0.1, 0.9]) * (stress[0] - left), fallen, strain)
    return bool(end - start > _FASTEST_SOFTENING and np.abs(after / left - 1.0).max() < _STEADY)


def start_of_tail(strain: np.ndarray, stress: np.ndarray, rings: bool) -> float:
    """Where the ram slows: the stress leaves its trend by more than itself per unit strain.

    A curve that `rings` may end in a trough, so its fall must be deeper than its earlier waves.
    """
    centres, medians = bin_medians(strain, stress)
    progress = (centres - centres[0]) / max(np.ptp(centres), BIN_WIDTH)
    before, late = (progress >= _TREND_FROM) & (progress <= _TAIL_FROM), progress >= _TAIL_FROM
    if before.sum() < 2 or not late.any():
        return np.inf
    trend = np.polyfit(centres[before], medians[before], 1)[0]
    level = np.median(medians[before])
    height = medians + (level - trend) * centres
    waves = np.ptp(medians[before] - trend * centres[before]) if rings else 0.0
    if height[late].max() - height[-1] < max(_LEAST_TAIL * level, _WAVES * waves):
        return np.inf
    return float(centres[late][height[late].argmax()])
