"""From a recorded test to a flow curve: no toe, spikes or unloading, on plastic strain.

Thresholds are relative to the curve's own stress, so that they serve any material.
"""

import numpy as np

from flowstress.plugin import FlowstressError, Property
from flowstress.training.curves.bridging import at_own_rate, settled_rows
from flowstress.training.curves.curve import BAR_RATE, OTHER_RATES, Curve, History, Test
from flowstress.training.curves.endings import (
    BIN_WIDTH,
    bin_medians,
    start_of_crack,
    start_of_neck,
    start_of_tail,
)
from flowstress.training.curves.stages import (
    CONTACT,
    at,
    deformation,
    evened,
    in_order,
    positive,
    running_median,
    waiting,
)
from flowstress.training.curves.yielding import NO_LOAD, STEEPEST_HARDENING, find_yield

POINTS_PER_CURVE = 48
LEAST_POINTS = 4
# A curve whose flow starts within this plastic strain is taken to show first yield.
YIELD_REGION = 0.025
# The first step between a curve's points, as a share of an even step: it bends most near yield.
_FIRST_STEP = 0.15
_PROOF_STRAIN = 0.002
# A record whose first point past the proof strain lies beyond this has no proof stress.
_NEAR_PROOF = 0.005
# No metal flows under this share of its proof stress.
_LEAST_OF_PROOF = 0.6
# A loading line's upper half takes under this many times the strain of its lower half.
_STRAIGHT = 1.25
# Spikes are narrower than this strain, and real features are wider.
_SPIKE_WINDOW = 0.04
# Noise stays within this many standard deviations; the second is one in median deviations.
_SPIKE_DEVIATIONS, _NORMAL_DEVIATION = 4.0, 1.4826
# A median flattens a real peak by up to this share of the stress per unit strain of its reach.
_FLATTENING = 1.5
# A yield peak lies within this strain of the start of flow, and within this share of the trend.
_YIELD_PEAK_STRAIN, _YIELD_PEAK = 0.01, 0.25


class UnusableCurve(FlowstressError):
    """A test that shows too little plastic flow to be fitted."""


class _Kept:
    """The rows of a test that still count, and how many were removed for each cause."""

    def __init__(self, test: Test) -> None:
        self.all_strain, self.all_stress = positive(test.strain, test.stress)
        self.rows = in_order(self.all_strain, test.time)
        self.removed: dict[str, int] = {}
        self.keep(slice(None), "loading")

    def keep(self, selection: slice | np.ndarray, cause: str) -> None:
        before, self.rows = len(self.rows), self.rows[selection]
        self.removed[cause] = self.removed.get(cause, 0) + before - len(self.rows)
        self.strain, self.stress = self.all_strain[self.rows], self.all_stress[self.rows]
        if len(self.rows) < LEAST_POINTS or np.ptp(self.strain) <= 0.0 or self.stress.max() <= 0.0:
            raise UnusableCurve(f"fewer than {LEAST_POINTS} points of plastic flow")


def clean(test: Test, young: Property | None = None, drops: str | None = None) -> Curve:
    """The flow curve of a test. `young` serves only a test that does not show its own loading.

    `drops` is the user's word on sudden falls of the stress: "cracks" or "flow".
    """
    kept = _Kept(test)
    kept.keep(~waiting(kept.strain, kept.stress), "loading")
    if test.stretches:  # Its slow stretches are no braking of the ram.
        start, end = deformation(kept.strain, evened(kept.stress), None)
    else:
        start, end = deformation(kept.strain, kept.stress, at(test.time, kept.rows))
    kept.keep(slice(end), "unloading")
    kept.keep(slice(start, None), "loading")
    plastic_strain, slope = _take_off_loading(test, kept, young)
    kept.keep(kept.stress > 0.0, "spikes")
    recorded_stress = kept.all_stress
    if test.stretches:
        _bridge_jumps(test, kept, plastic_strain)
    if test.specimen.in_tension:
        neck = start_of_neck(kept.strain, kept.stress, test.temperature)
        kept.keep(kept.strain <= neck, "necking")
    kept.keep(~_spikes(kept.strain, kept.stress), "spikes")
    under_load = kept.strain[kept.stress > CONTACT * kept.stress.max()].max() - kept.strain.min()
    kept.keep(kept.strain <= start_of_crack(kept.strain, kept.stress, drops), "a crack")
    cut = 1.0 - np.ptp(kept.strain) / max(under_load, np.ptp(kept.strain))
    tail = start_of_tail(kept.strain, kept.stress, rings=test.rate >= BAR_RATE)
    kept.keep(kept.strain <= tail, "unloading")

    flow = np.maximum(plastic_strain[kept.rows], 0.0)
    if np.ptp(flow) < 2.0 * BIN_WIDTH:
        raise UnusableCurve("it ends before plastic flow")
    nodes = _nodes(flow)

    def resampled(signal: np.ndarray) -> np.ndarray:
        return _resample(nodes, flow, signal[kept.rows])

    heat = None if test.thermocouple is None else resampled(test.thermocouple)
    history, removed = None, kept.removed
    if test.stretches:
        rates = np.zeros(len(test.strain))
        for stretch in test.stretches:
            rates[stretch.rows] = stretch.rate
        history = History(resampled(rates), resampled(recorded_stress))
        own = np.concatenate([stretch.rows for stretch in test.stretches if stretch.own])
        if not (used := int(np.isin(kept.rows, own).sum())):
            raise UnusableCurve("its flow ends before the stretch at this rate")
        removed = {"transients": len(own) - used, OTHER_RATES: len(rates) - len(own)}
    stress = resampled(kept.all_stress)
    return Curve(test, nodes, stress, plastic_strain, removed, slope, heat, cut, history)


def _take_off_loading(
    test: Test, kept: _Kept, young: Property | None
) -> tuple[np.ndarray, float | None]:
    """Removes the rows before yield. Gives each row's plastic strain, and the loading slope."""
    opening = np.isin(kept.rows, test.stretches[0].rows) if test.stretches else np.array(False)
    strain, stress = (v[opening] if opening.any() else v for v in (kept.strain, kept.stress))
    before = int(opening.argmax())
    if test.plastic:
        kept.keep(slice(before + _first_plastic_point(strain, stress), None), "loading")
        return kept.all_strain, None
    start, slope, origin = find_yield(strain, stress, rings=test.rate >= BAR_RATE)
    # A total strain is never zero under load.
    starts_at_yield = strain[0] == 0.0 and stress[0] > 0.5 * stress[start]
    kept.keep(slice(before + start, None), "loading")
    modulus = float(young(test.temperature)) if young and not starts_at_yield else np.inf
    return kept.all_strain - origin - kept.all_stress / (slope or modulus), slope


def _bridge_jumps(test: Test, kept: _Kept, plastic_strain: np.ndarray) -> None:
    """Makes the record that of a test at one rate."""
    settled = settled_rows(test.stretches, kept.rows, plastic_strain)
    parts, own = [], []
    for part, stretch in zip(settled, test.stretches, strict=True):
        if len(part) >= 2 and plastic_strain[part].max() > 0.0:
            parts.append(part[~_spikes(kept.all_strain[part], kept.all_stress[part])])
            own.append(stretch.own)
    if not any(own):
        raise UnusableCurve("its stretches at this rate are too short to settle")
    kept.all_stress = at_own_rate(parts, own, plastic_strain, kept.all_stress)
    if not test.extended:
        parts = parts[own.index(True) : len(own) - own[::-1].index(True)]
    kept.keep(np.isin(kept.rows, np.concatenate(parts)), "transients")


def shows_loading(test: Test) -> bool:
    """Whether a record rises from no load along a straight, steep line, as only total strain can.

    A Hopkinson-bar curve's slow start is no such line: the waves have yet to even out.
    """
    if test.rate >= BAR_RATE or len(test.strain) < 2 * LEAST_POINTS:
        return False
    strain, stress = positive(test.strain, test.stress)
    order = in_order(strain, test.time)
    knee, slope, _ = find_yield(strain[order], stress[order])
    if slope is None or knee < 2:
        return False
    strain, stress = strain[order[: knee + 1]], np.maximum.accumulate(stress[order[: knee + 1]])
    low, middle, high = np.interp(np.array([0.2, 0.5, 0.8]) * stress[-1], stress, strain)
    straight = high - middle < _STRAIGHT * (middle - low)
    steep = 0.5 * _PROOF_STRAIN < stress[-1] / slope < 1.0 / STEEPEST_HARDENING
    return bool(straight and steep and stress[0] < NO_LOAD * stress[-1])


def _first_plastic_point(strain: np.ndarray, stress: np.ndarray) -> int:
    """Skips leading points too far below the 0.2% proof stress to be plastic flow."""
    proof = int(np.argmax(strain >= _PROOF_STRAIN))
    if strain[proof] > _NEAR_PROOF:
        return int(np.argmax((strain >= 0.0) & (stress > 0.0)))
    return int(np.argmax((strain >= 0.0) & (stress >= _LEAST_OF_PROOF * stress[proof])))


def _spikes(strain: np.ndarray, stress: np.ndarray) -> np.ndarray:
    """A Hampel filter: points far from the running median, measured against the scatter."""
    centres, medians = bin_medians(strain, stress)
    if len(centres) <= LEAST_POINTS:
        return np.zeros(len(strain), dtype=bool)
    spacing = float(np.median(np.diff(centres)))
    half_window = max(2, round(0.5 * _SPIKE_WINDOW / spacing))
    trend = running_median(medians, half_window)
    expected = np.interp(strain, centres, trend)
    deviation = np.abs(stress - expected) / np.maximum(expected, 1e-3 * stress.max())
    scatter = _NORMAL_DEVIATION * np.median(deviation)
    spikes = deviation > max(_SPIKE_DEVIATIONS * scatter, _FLATTENING * half_window * spacing)
    return spikes & ((strain > centres[0] + _YIELD_PEAK_STRAIN) | (deviation > _YIELD_PEAK))


def _nodes(strain: np.ndarray) -> np.ndarray:
    """A fixed number of strains, closer together near yield."""
    start = 0.0 if strain.min() <= YIELD_REGION else strain.min()
    steps = np.linspace(0.0, 1.0, POINTS_PER_CURVE)
    return start + (strain.max() - start) * steps * (_FIRST_STEP + (1.0 - _FIRST_STEP) * steps)


def _resample(nodes: np.ndarray, strain: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Local means, interpolated to the nodes."""
    cells = np.searchsorted(0.5 * (nodes[1:] + nodes[:-1]), strain)
    counts = np.bincount(cells)
    centres, means = (
        np.bincount(cells, v)[counts > 0] / counts[counts > 0] for v in (strain, values)
    )
    return np.interp(nodes, centres, means)
