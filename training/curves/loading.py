"""Lab files in; clean curves out, with an account of what was done to them."""

import dataclasses
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from flowstress.plugin import FlowstressError, Property
from flowstress.plugin.files import PathLike
from flowstress.plugin.units import ZERO_CELSIUS
from flowstress.training.curves.cleaning import UnusableCurve, clean, shows_loading
from flowstress.training.curves.corrections.applying import assumptions, correct, correction_notes
from flowstress.training.curves.corrections.compliance import compliance_notes, correct_compliance
from flowstress.training.curves.curve import BAR_RATE, Curve, Test
from flowstress.training.curves.flags import Flag, find_flags, flag_notes
from flowstress.training.curves.grid import on_grid
from flowstress.training.curves.notes import counted, some, spanned
from flowstress.training.curves.options import DataOptions
from flowstress.training.curves.readers.conditions import to_test
from flowstress.training.curves.readers.files import LabFiles
from flowstress.training.curves.selection import of_one_material, without_copies, without_excluded

__all__ = ["CurveSet", "Data", "DataOptions", "data_paths", "load_curves"]

Data = PathLike | Sequence[PathLike]


@dataclass(frozen=True)
class CurveSet:
    curves: list[Curve]
    notes: list[str]
    """What was read, dropped, assumed or found suspect, for the user."""
    provenance: dict[str, Any]
    """The files and the corrections, as the law file records them."""
    flags: list[Flag] = field(default_factory=list)
    left_out: list[tuple[Test, str]] = field(default_factory=list)
    """The tests that gave no curve, each with the cause."""
    correct_only: Callable[[list[Curve]], list[Curve]] = list
    """Corrects some of the curves again as if the others had not been measured.

    The heating correction takes its slope from neighbouring curves, which must not be held out.
    """
    files: LabFiles | None = None
    """What the files held, and how they were laid out."""


def data_paths(data: Data) -> list[Path]:
    return [Path(path) for path in ([data] if isinstance(data, str | os.PathLike) else data)]


def load_curves(data: Data, properties: Mapping[str, Property], options: DataOptions) -> CurveSet:
    """Read, clean, correct and check the curves, which come in order of temperature and rate."""
    files = LabFiles.read(data_paths(data), options)
    remarks: set[str] = set()
    recordings = of_one_material(files.recordings, options.select)
    tests, grid_notes = on_grid([to_test(recording, options, remarks) for recording in recordings])
    tests.sort(key=lambda test: (test.temperature, test.rate))
    tests, excluded = without_excluded(tests, options.exclude)
    tests, copies = without_copies(tests)
    tests, loading_notes = _checked_for_loading(tests)
    left_out = [(test, "excluded") for test in excluded]
    left_out += [(test, "a copy of another test") for test in copies]

    curves = []
    for test in tests:
        try:
            curves.append(_flow_curve(test, properties, options))
        except UnusableCurve as cause:
            left_out.append((test, str(cause)))
    if not curves:
        causes = [f"{test.source}: {cause}" for test, cause in left_out]
        raise FlowstressError(f"no curve is left to fit: {some(causes, 2)}")
    cleaned, curves = curves, correct(curves, properties, options)

    def correct_only(chosen: list[Curve]) -> list[Curve]:
        if not any("heating" in curve.corrections for curve in chosen):
            return chosen
        wanted = set(map(id, chosen))
        pairs = zip(cleaned, curves, strict=True)
        return correct([raw for raw, curve in pairs if id(curve) in wanted], properties, options)

    flags = find_flags(curves)
    uncorrected_give = options.compliance_mm_per_kn is None

    notes = [
        _summary(curves),
        *files.notes,
        *sorted(remarks),
        *grid_notes,
        *loading_notes,
        *_left_out_notes(left_out),
        *_yield_notes(curves),
        *correction_notes(curves, options),
        *(compliance_notes(curves, properties.get("young")) if uncorrected_give else []),
        *flag_notes(flags),
    ]
    provenance = {
        "files": [{"name": name, "sha256": digest} for digest, name in files.hashes.items()],
        "options": _given(options),
        "left_out": [{"test": test.label, "cause": cause} for test, cause in left_out],
        "corrections": [{"test": c.test.label, **c.corrections} for c in curves if c.corrections],
        "flags": [{"kind": flag.kind, "text": flag.text} for flag in flags],
        "assumptions": assumptions(curves, options),
    }
    return CurveSet(curves, notes, provenance, flags, left_out, correct_only, files)


def _flow_curve(test: Test, properties: Mapping[str, Property], options: DataOptions) -> Curve:
    curve = clean(test, properties.get("young"))
    if options.compliance_mm_per_kn is None:
        return curve
    return correct_compliance(curve, options.compliance_mm_per_kn, properties.get("young"))


def _summary(curves: list[Curve]) -> str:
    celsius = sorted({curve.temperature - ZERO_CELSIUS for curve in curves})
    rates = sorted({curve.rate for curve in curves})
    missing = len(celsius) * len(rates) - len({(c.temperature, c.rate) for c in curves})
    points = sum(len(curve.test.strain) for curve in curves)
    dropped = sum(sum(curve.removed.values()) for curve in curves)
    return (
        f"Read {counted(len(curves), 'curve')} at {counted(len(celsius), 'temperature')} "
        f"({spanned(celsius)} °C) and {counted(len(rates), 'rate')} ({spanned(rates)} /s)"
        + (f", with {counted(missing, 'combination')} untested" if missing else "")
        + f". Dropped {dropped:,} of {points:,} points as loading, spikes or unloading."
    )


def _left_out_notes(left_out: list[tuple[Test, str]]) -> list[str]:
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


def _given(options: DataOptions) -> dict[str, Any]:
    """The options that differ from their defaults, ready for JSON."""
    given = {
        **dataclasses.asdict(options),
        "columns": dict(options.columns),
        "units": dict(options.units),
        "exclude": list(options.exclude),
    }
    del given["layout"]  # A path of this machine; the file itself is among those that were read.
    defaults = {**dataclasses.asdict(DataOptions()), "exclude": []}
    return {name: value for name, value in given.items() if value != defaults[name]}
