"""Lab files in; clean curves out, with an account of what was done to them."""

import dataclasses
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from flowstress.plugin import FlowstressError, Property
from flowstress.plugin.advice import option
from flowstress.plugin.files import PathLike
from flowstress.plugin.units import ZERO_CELSIUS
from flowstress.training.curves.checks.outliers import find_outliers
from flowstress.training.curves.checks.records import check_strain_unit, off_their_rates
from flowstress.training.curves.checks.shapes import check_cuts, check_loading
from flowstress.training.curves.cleaning import UnusableCurve, clean, shows_loading
from flowstress.training.curves.corrections.applying import (
    assumptions,
    correct,
    correction_notes,
    held_heat,
    without_heat,
)
from flowstress.training.curves.corrections.compliance import without_give
from flowstress.training.curves.corrections.friction import correct_frictions
from flowstress.training.curves.curve import BAR_RATE, OTHER_RATES, Curve, LaterHit, Test
from flowstress.training.curves.flags import Flag, find_flags, flag_notes
from flowstress.training.curves.grid import on_grid
from flowstress.training.curves.notes import counted, some, spanned
from flowstress.training.curves.options import DataOptions
from flowstress.training.curves.readers.files import LabFiles
from flowstress.training.curves.readers.recording import Recording
from flowstress.training.curves.selection import (
    named,
    of_one_material,
    without_copies,
    without_excluded,
)
from flowstress.training.curves.specimens.splitting import to_tests

__all__ = ["CurveSet", "Data", "DataOptions", "curves_of", "data_paths", "load_curves"]

Data = PathLike | Sequence[PathLike]
LeftOut = list[tuple[Test, str]]


@dataclass(frozen=True)
class CurveSet:
    curves: list[Curve]
    notes: list[str]
    """What was read, dropped, assumed or found suspect, for the user."""
    provenance: dict[str, Any]
    """The files and the corrections, as the law file records them."""
    flags: list[Flag] = field(default_factory=list)
    left_out: LeftOut = field(default_factory=list)
    """The tests that gave no curve, each with the cause."""
    correct_only: Callable[[list[Curve]], list[Curve]] = list
    """Corrects some of the curves again as if the others had not been measured.

    The heating correction takes its slope from neighbouring curves, which must not be held out.
    """
    files: LabFiles | None = None
    """What the files held, and how they were laid out."""
    later_hits: list[LaterHit] = field(default_factory=list)
    """The hits after each specimen's first, which are not fitted."""
    heated: dict[int, Curve] = field(default_factory=dict)
    """By its index, each curve that was corrected for heating, as it was before that."""


def data_paths(data: Data) -> list[Path]:
    return [Path(path) for path in ([data] if isinstance(data, str | os.PathLike) else data)]


def load_curves(data: Data, properties: Mapping[str, Property], options: DataOptions) -> CurveSet:
    """Read, clean, correct and check the curves, which come in order of temperature and rate."""
    files = LabFiles.read(data_paths(data), options)
    if options.heating == "auto" and (files.peaks_only or files.free_of_heat(bool(properties))):
        options = dataclasses.replace(options, heating="none")
    solids, ring_notes = _without_rings(files.recordings)
    return with_files(curves_of(solids, properties, options), files, ring_notes)


def with_files(loaded: CurveSet, files: LabFiles, notes: list[str]) -> CurveSet:
    """The curves with the record of the files that they came from, and more notes on those."""
    hashes = [{"name": name, "sha256": digest} for digest, name in files.hashes.items()]
    return dataclasses.replace(
        loaded,
        notes=[loaded.notes[0], *files.notes, *notes, *loaded.notes[1:]],
        provenance={"files": hashes, **loaded.provenance},
        files=files,
    )


def _without_rings(recordings: list[Recording]) -> tuple[list[Recording], list[str]]:
    """A ring's force tells of friction more than of the metal."""
    bored = [r for r in recordings if "bore" in r.facts and r.facts["bore"].numbers > 0.0]
    if not bored:
        return recordings, []
    rings = some([ring.test_id or ring.source for ring in bored])
    if len(bored) == len(recordings):
        raise FlowstressError(f"{rings}: ring tests give no flow curve; use `flowstress calibrate`")
    gone = set(map(id, bored))
    note = f"Left out (ring tests, which only `flowstress calibrate` can use): {rings}."
    return [r for r in recordings if id(r) not in gone], [note]


def curves_of(
    recordings: list[Recording], properties: Mapping[str, Property], options: DataOptions
) -> CurveSet:
    """`load_curves` for recordings that have been read."""
    left_out: LeftOut = []
    notes: list[str] = []
    tests, later_hits = _tests(recordings, options, left_out, notes)
    cleaned = _sound_curves(tests, properties.get("young"), options, left_out, notes)
    frictionless = correct_frictions(cleaned)
    curves = without_heat(frictionless, properties, options)

    def correct_only(chosen: list[Curve]) -> list[Curve]:
        if not any({"heating", "friction"} & curve.corrections.keys() for curve in chosen):
            return chosen
        wanted = set(map(id, chosen))
        pairs = zip(cleaned, curves, strict=True)
        return correct([raw for raw, curve in pairs if id(curve) in wanted], properties, options)

    heated = {
        index: dataclasses.replace(raw, actual_temperature=c.actual_temperature)
        for index, (raw, c) in enumerate(zip(frictionless, curves, strict=True))
        if "heating" in c.corrections
    }
    flags = find_flags(curves)
    notes = [
        _summary(curves),
        *notes,
        *_split_notes(curves, later_hits),
        *_left_out_notes(left_out),
        *_yield_notes(curves),
        *correction_notes(curves, options),
        *flag_notes(flags),
    ]
    provenance = {
        "options": given_options(options),
        "left_out": [{"test": test.label, "cause": cause} for test, cause in left_out],
        "corrections": [{"test": c.test.label, **c.corrections} for c in curves if c.corrections],
        "flags": [{"kind": flag.kind, "text": flag.text} for flag in flags],
        "assumptions": assumptions(curves, options),
        **held_heat(curves, options),
    }
    return CurveSet(
        curves, notes, provenance, flags, left_out, correct_only, None, later_hits, heated
    )


def _tests(
    recordings: list[Recording], options: DataOptions, left_out: LeftOut, notes: list[str]
) -> tuple[list[Test], list[LaterHit]]:
    """The tests that count, in order, and the later hits. It adds to `left_out` and `notes`."""
    remarks: set[str] = set()
    split = [to_tests(r, options, remarks) for r in of_one_material(recordings, options.select)]
    tests, grid_notes = on_grid([test for tests, _ in split for test in tests])
    tests.sort(key=lambda test: (test.temperature, test.rate))
    wanted = named(tests, options.keep, option("keep"))
    kept = {id(test) for test, keep in zip(tests, wanted, strict=True) if keep}
    tests, excluded = without_excluded(tests, options.exclude)
    tests, copies = without_copies(tests)
    left_out += [(test, "excluded") for test in excluded]
    left_out += [(test, "a copy of another test") for test in copies]
    check_strain_unit(tests)
    if options.rates is None:
        left_out += off_their_rates([test for test in tests if id(test) not in kept])
    gone = {id(test) for test, _ in left_out}
    tests = [dataclasses.replace(t, kept=id(t) in kept) for t in tests if id(t) not in gone]
    tests, loading_notes = _checked_for_loading(tests)
    notes += [*sorted(remarks), *grid_notes, *loading_notes]
    # A test at one rate shows the rest of the curve better than a jump test's other rates do.
    constant = {(test.temperature, test.rate) for test in tests if not test.stretches}
    tests = [
        dataclasses.replace(test, extended=(test.temperature, test.rate) not in constant)
        for test in tests
    ]
    specimens = {(test.source, test.test_id) for test in tests}
    later = [hit for _, hits in split for hit in hits]
    return tests, [hit for hit in later if (hit.test.source, hit.test.test_id) in specimens]


def _sound_curves(
    tests: list[Test],
    young: Property | None,
    options: DataOptions,
    left_out: LeftOut,
    notes: list[str],
) -> list[Curve]:
    """The cleaned curves that pass the checks. It adds to `left_out` and `notes`."""
    curves = []
    for test in tests:
        try:
            curves.append(clean(test, young, options.drops))
        except UnusableCurve as cause:
            left_out.append((test, str(cause)))
    if not curves:
        causes = [f"{test.source}: {cause}" for test, cause in left_out]
        raise FlowstressError(f"no curve is left to fit: {some(causes, 2)}")
    notes += check_cuts(curves, options.drops)
    wrong = find_outliers(curves)
    left_out += [
        (curves[i].test, f"{cause}; {option('keep')} overrules this") for i, cause in wrong.items()
    ]
    sound = [curve for index, curve in enumerate(curves) if index not in wrong]
    sound, give_notes = without_give(sound, young, options)
    # Only now, for a machine's give also makes a compression curve fall.
    check_loading(sound)
    notes += give_notes
    return sound


def _summary(curves: list[Curve]) -> str:
    celsius = sorted({curve.temperature - ZERO_CELSIUS for curve in curves})
    rates = sorted({curve.rate for curve in curves})
    missing = len(celsius) * len(rates) - len({(c.temperature, c.rate) for c in curves})
    elsewhere = sum(curve.removed.get(OTHER_RATES, 0) for curve in curves)
    points = sum(len(curve.test.strain) for curve in curves) - elsewhere
    dropped = sum(sum(curve.removed.values()) for curve in curves) - elsewhere
    return (
        f"Read {counted(len(curves), 'curve')} at {counted(len(celsius), 'temperature')} "
        f"({spanned(celsius)} °C) and {counted(len(rates), 'rate')} ({spanned(rates)} /s)"
        + (f", with {counted(missing, 'combination')} untested" if missing else "")
        + f". Dropped {dropped:,} of {points:,} points as loading, spikes or unloading."
    )


def _split_notes(curves: list[Curve], later_hits: list[LaterHit]) -> list[str]:
    notes = []
    if jumped := sum(bool(curve.test.stretches) for curve in curves):
        notes.append(
            f"Rate jumps gave {counted(jumped, 'curve')}. Each stretch counts at its own rate, "
            "without its transient; elsewhere a curve runs parallel to the test's other rates."
        )
    if later_hits:
        notes.append(
            f"Only first hits are flow curves. Kept apart {counted(len(later_hits), 'later hit')}, "
            f"after a strain of {spanned([hit.prior_strain for hit in later_hits], '.2g')}."
        )
    return notes


def _left_out_notes(left_out: LeftOut) -> list[str]:
    labels: dict[str, list[str]] = {}
    for test, cause in left_out:
        labels.setdefault(cause, []).append(test.label)
    return [f"Left out ({cause}): {some(names)}." for cause, names in labels.items()]


def _yield_notes(curves: list[Curve]) -> list[str]:
    late = [curve for curve in curves if curve.strain[0] > 0.0]
    if not late:
        return []
    which = "any curve" if len(late) == len(curves) else some([c.test.label for c in late])
    return [
        f"The yield region is not shown by {which}: the data start at a plastic strain of "
        f"{spanned([curve.strain[0] for curve in late], '.2g')}, so first yield is extrapolated."
    ]


def _checked_for_loading(tests: list[Test]) -> tuple[list[Test], list[str]]:
    """A strain said to be plastic is total if most tests show their loading, which is no flow."""
    slow = [test for test in tests if test.plastic and test.rate < BAR_RATE]
    loading = sum(map(shows_loading, slow))
    if 2 * loading <= len(slow):
        return tests, []
    note = (
        "The strain was given as plastic, but a loading line shows in "
        f"{counted(loading, 'curve')}. It was taken off, as for total strain."
    )
    total = set(map(id, slow))
    return [dataclasses.replace(t, plastic=False) if id(t) in total else t for t in tests], [note]


def given_options(options: DataOptions) -> dict[str, Any]:
    """The options that differ from their defaults, ready for JSON."""
    given = {
        **dataclasses.asdict(options),
        "columns": dict(options.columns),
        "units": dict(options.units),
        "exclude": list(options.exclude),
        "keep": list(options.keep),
    }
    del given["layout"]  # A path of this machine; the file itself is among those that were read.
    defaults = {**dataclasses.asdict(DataOptions()), "exclude": [], "keep": []}
    return {name: value for name, value in given.items() if value != defaults[name]}
