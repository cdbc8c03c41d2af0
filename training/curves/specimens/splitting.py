"""One specimen's recording as tests, each in the product's units at one temperature and rate."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from flowstress.plugin import FlowstressError
from flowstress.plugin.advice import option
from flowstress.plugin.tables.headers import require_units
from flowstress.training.curves.curve import LaterHit, Stretch, Test
from flowstress.training.curves.options import DataOptions
from flowstress.training.curves.readers.recording import Reading, Recording
from flowstress.training.curves.specimens import conditions
from flowstress.training.curves.specimens.hits import pause_between, split_hits
from flowstress.training.curves.specimens.jumps import split_jumps
from flowstress.training.curves.specimens.measures import assumptions, specimen_of, true_measures
from flowstress.training.curves.stages import at, deforming_rows
from flowstress.training.curves.yielding import find_yield

# Measured stretches of one specimen this close in rate were meant to be at the same.
_SAME_STRETCH = 1.3
_LARGEST_SIGNAL = 1e15


def to_tests(
    recording: Recording, options: DataOptions, remarks: set[str]
) -> tuple[list[Test], list[LaterHit]]:
    """The first hit, as one test for each of its rates, and the later hits.

    `remarks` gains what the user should know about the way in which the recording was read.
    """
    whole = _converted(recording, options, remarks)
    rates = _signal(recording.signals.get("strain_rate"))
    rates = None if rates is None else np.abs(rates)
    hits = split_hits(whole.strain, whole.stress, whole.time)

    def tests_in(rows: np.ndarray | slice) -> list[Test]:
        hit = replace(whole, strain=whole.strain[rows], stress=whole.stress[rows])
        hit = replace(hit, time=at(whole.time, rows), thermocouple=at(whole.thermocouple, rows))
        return _at_conditions(hit, at(rates, rows), recording, options, remarks)

    later, prior_strain = [], 0.0
    for number, (before, rows) in enumerate(pairwise(hits), 2):
        prior_strain += _advance(whole.strain[before], whole.stress[before])
        pause = None
        if whole.time is not None and _has_clock(recording):
            pause = pause_between(whole.strain, whole.stress, whole.time, before, rows)
        later.append(LaterHit(tests_in(rows)[0], number, prior_strain, pause))
    return tests_in(hits[0] if later else slice(None)), later


def _converted(recording: Recording, options: DataOptions, remarks: set[str]) -> Test:
    """The whole recording in true measures, still without its conditions."""
    signals = recording.signals
    thermometer = signals.get("thermocouple") or recording.facts.get("temperature")
    needed = [thermometer, *map(signals.get, ("strain", "stress", "stroke", "force"))]
    require_units([reading.column for reading in needed if reading])
    time = _signal(signals.get("time"), keep_scale=True)
    specimen = specimen_of(recording, options)
    strain, stress, converted = true_measures(recording, specimen, time, options)
    if converted:
        loading = "tension" if specimen.in_tension else "compression"
        remarks.add(
            f"Converted to true stress and strain, as {loading} tests ({option('loading')})."
        )
    in_header = "strain" in signals and signals["strain"].column.measure == "plastic"
    return Test(
        np.nan,
        np.nan,
        strain,
        stress,
        recording.source,
        recording.test_id,
        time,
        _signal(signals.get("thermocouple")),
        specimen,
        options.strain == "plastic" or in_header,
        converted=converted,
        assumed=assumptions(recording, options),
    )


def _at_conditions(
    hit: Test,
    rates: np.ndarray | None,
    recording: Recording,
    options: DataOptions,
    remarks: set[str],
) -> list[Test]:
    """The hit at its temperature, once for each of its rates."""
    strain, clock = hit.strain, hit.time if _has_clock(recording) else None
    parts = split_jumps(strain, hit.stress, hit.time, rates)
    if parts and rates is not None and len({rates[part[-1]] for part in parts}) == 1:
        rates = None  # The column states one rate, and the clock shows several.
    rows = np.arange(0)
    if parts:
        opening = parts[0]
        rows = opening[deforming_rows(strain[opening], hit.stress[opening], at(hit.time, opening))]
    elif hit.time is not None or hit.thermocouple is not None or rates is not None:
        rows = deforming_rows(strain, hit.stress, hit.time)
    measured = None
    if hit.thermocouple is not None:
        measured = conditions.measured_temperature(strain, hit.thermocouple, rows)
    temperature, readings = conditions.temperature_of(recording, measured, remarks)
    estimated = {"temperature": readings} if readings else {}

    tests = []
    for part in [rows, *parts[1:]]:
        column = None if rates is None else conditions.column_rate(rates[part])
        clocked = None if clock is None else conditions.clocked_rate(strain[part], clock[part])
        check = clocked or column
        if options.rates == "measured" and check:
            rate = check
        elif parts:
            rate = conditions.stretch_rate(recording, column, clocked)
        else:
            rate = conditions.rate_of(recording, column, clocked, remarks)
        conditions.require_possible_rate(recording, rate.value)
        tests.append(
            replace(
                hit,
                temperature=temperature,
                rate=rate.value,
                measured_rate=check.value if check else None,
                estimated=estimated | ({"rate": rate.readings} if rate.readings else {}),
            )
        )
    return _one_for_each_rate(tests, parts) if parts else tests


def _one_for_each_rate(tests: list[Test], parts: list[np.ndarray]) -> list[Test]:
    """The stretches at one rate are one test, named by the longest of them."""
    leaders: list[Test] = []
    leader_of = {}
    for index in sorted(range(len(parts)), key=lambda index: -len(parts[index])):
        test = tests[index]
        ratio = _SAME_STRETCH if "rate" in test.estimated else 1.0
        alike = [other for other in leaders if conditions.same_rate(other.rate, test.rate, ratio)]
        leader_of[index] = alike[0] if alike else test
        leaders += [] if alike else [test]
    return [
        replace(
            leader,
            stretches=tuple(
                Stretch(rows, tests[index].rate, leader_of[index] is leader)
                for index, rows in enumerate(parts)
            ),
        )
        for leader in leaders
    ]


def _advance(strain: np.ndarray, stress: np.ndarray) -> float:
    """The plastic strain of a hit."""
    rows = deforming_rows(strain, stress, None)
    _, slope, origin = find_yield(strain[: rows[-1] + 1], stress[: rows[-1] + 1])
    if slope is None:
        return float(strain[rows[-1]] - strain[rows[0]])
    return float(strain[rows[-1]] - stress[rows[-1]] / slope - origin)


def _has_clock(recording: Recording) -> bool:
    return "time" in recording.signals and recording.signals["time"].column.has_unit


def _signal(reading: Reading | None, keep_scale: bool = False) -> np.ndarray | None:
    """With gaps bridged; None for a channel that is blank, or all zero as if not connected."""
    if reading is None or not np.nan_to_num(reading.numbers).any():
        return None
    values = reading.numbers if keep_scale and not reading.column.has_unit else reading.value
    if np.nanmax(np.abs(values)) > _LARGEST_SIGNAL:
        raise FlowstressError(f"{reading.column.place}: '{reading.column.header}' is out of range")
    known = np.flatnonzero(~np.isnan(values))
    return np.interp(np.arange(len(values)), known, values[known])
