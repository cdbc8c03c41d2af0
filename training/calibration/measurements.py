"""Lab files as experiments to simulate, each with what was measured in it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from flowstress.plugin import FlowstressError, Property
from flowstress.plugin.experiment import Experiment, Response
from flowstress.training.calibration.rig import Rig
from flowstress.training.calibration.sizes import (
    Sizes,
    as_plain_cylinder,
    sizes_of,
    unit_shown,
    with_unit,
)
from flowstress.training.curves.corrections.heating import starting_temperature
from flowstress.training.curves.curve import BAR_RATE, LATEST_SETTLED, Curve
from flowstress.training.curves.layouts.block import Block
from flowstress.training.curves.layouts.survey import Survey
from flowstress.training.curves.loading import (
    CurveSet,
    DataOptions,
    curves_of,
    given_options,
    with_files,
)
from flowstress.training.curves.readers.blocks import numbers_of, texts_of
from flowstress.training.curves.readers.files import LabFiles
from flowstress.training.curves.readers.recording import Reading, Recording
from flowstress.training.curves.selection import of_one_material
from flowstress.training.curves.specimens.conditions import same_rate
from flowstress.training.curves.specimens.measures import specimen_of

MOST_TESTS = 150
# The ram keeps one rate over this strain, which is two of the solver's steps.
_STAGE = 0.04
# A clock is followed if its mean rate is within this ratio of the test's measured rate, and then
# each stage's rate is kept within the second ratio, for a stalled clock gives no rate at all.
_SAME_CLOCK, _WIDEST_SWING = 2.0, 20.0
# Before this plastic strain, a record shows the seating of the specimen as much as its flow.
_SEATED = 0.004
# Specimens whose proportions are within this ratio deform alike.
_SAME_SHAPE = 1.2
# A point between these shares of the first flow stress lies on the loading line.
_LOADING = (0.1, 0.9)


@dataclass(frozen=True)
class Measurement:
    label: str
    experiment: Experiment
    sizes: Sizes
    friction: float | None
    """The factor that the user or the files give."""
    curve: Curve | None
    """As recorded, less the machine's give. A ring may have been measured only afterwards."""
    modulus: float
    """The slope of the elastic part that the height's strain has beside the curve's own."""

    @property
    def shape(self) -> tuple[int, int]:
        """The same for specimens that deform alike."""
        sizes = self.sizes
        squatness = math.log(sizes.diameter / sizes.height, _SAME_SHAPE)
        return round(squatness), math.ceil(10.0 * sizes.bore / sizes.diameter)

    @property
    def stress(self) -> np.ndarray:
        assert self.curve is not None
        return self.curve.history.stress if self.curve.history else self.curve.stress

    @property
    def strain(self) -> np.ndarray:
        """That of the specimen's height, at each point of its curve."""
        assert self.curve is not None
        return self.curve.strain + self.stress / self.modulus

    def compared(self, response: Response) -> np.ndarray:
        """The points of the curve that show steady flow, and that the simulation reached."""
        assert self.curve is not None
        steady = self.curve.strain >= (LATEST_SETTLED if self.curve.rate >= BAR_RATE else _SEATED)
        if self.curve.history:  # The simulation has no transient after a jump of rate.
            jumps = self.curve.strain[1:][np.abs(np.diff(np.log(self.curve.history.rate))) > 0.01]
            steady &= ~(np.abs(np.subtract.outer(self.curve.strain, jumps)) < _STAGE).any(axis=1)
        reached = (self.strain >= response.strain[0]) & (self.strain <= response.strain[-1] + 1e-6)
        return np.flatnonzero(steady & reached)


def typical_of_shapes(measurements: Sequence[Measurement]) -> dict[tuple[int, int], Measurement]:
    """For each shape the middle test in order of condition, of those that went about furthest."""
    typical = {}
    for shape in dict.fromkeys(measured.shape for measured in measurements):
        tests = [measured for measured in measurements if measured.shape == shape]
        far = 0.95 * max(test.experiment.strain[-1] for test in tests)
        longest = [test for test in tests if test.experiment.strain[-1] >= far]
        typical[shape] = longest[len(longest) // 2]
    return typical


def read_measurements(
    paths: list[Path], properties: Mapping[str, Property], options: DataOptions, rig: Rig
) -> tuple[CurveSet, list[Measurement]]:
    """The curves with their friction and heat left in, and a measurement for each of them.

    Ring tests without a record come last.
    """
    survey = Survey.of(paths, options)
    files, blocks = LabFiles.of(survey, paths), survey.blocks
    if files.peaks_only:
        raise FlowstressError(f"{paths[0]}: a simulation needs whole curves, not peak stresses")
    recordings = of_one_material(files.recordings, options.select)
    if len(recordings) > MOST_TESTS:
        raise FlowstressError(
            f"{paths[0]}: {len(recordings)} tests are more than the limit of {MOST_TESTS} "
            "for a calibration; give fewer, or use `flowstress fit`"
        )
    unit = unit_shown(recordings, blocks, paths, options)
    recordings = [replace(each, facts=with_unit(each.facts, unit)) for each in recordings]
    data, specimens = _raw_curves(recordings, properties, options)
    isothermal = options.heating == "none" or files.free_of_heat(options.heating == "auto")

    def measurement(
        label: str,
        sizes: Sizes,
        friction: float | None,
        condition: list[float],
        curve: Curve | None,
    ) -> Measurement:
        temperature, rate = condition
        modulus = _modulus(curve, float(properties["young"](temperature)))
        adiabatic = rate >= (options.adiabatic_rate or math.inf)
        mode = "isothermal" if isothermal else "adiabatic" if adiabatic else rig.surroundings.mode
        # After a dwell, the reading is no longer that of the whole specimen.
        if curve and not (isothermal or options.heating == "computed" or rig.surroundings.dwell):
            temperature = starting_temperature(curve)
        experiment = Experiment(
            sizes.height,
            sizes.diameter,
            sizes.bore,
            temperature,
            *_path(curve, rate, sizes.final_strain, modulus),
            surroundings=replace(rig.surroundings, mode=mode, heat_fraction=options.heat_fraction),
            divisions=rig.divisions,
        )
        return Measurement(label, experiment, sizes, friction, curve, modulus)

    found = [
        measurement(curve.test.label, *specimen, [curve.temperature, curve.rate], curve)
        for curve, specimen in zip(data.curves, specimens, strict=True)
    ]
    recorded = {recording.test_id for recording in files.recordings}
    for name, place, facts in _listed_rings(blocks):
        if name not in recorded and name not in options.exclude:
            condition = [float(facts[key].value) for key in ("temperature", "strain_rate")]
            if not min(condition) > 0.0:
                raise FlowstressError(f"{place}: the temperature and rate must be above 0")
            sizes = sizes_of(with_unit(facts, unit), options, place)
            found.append(measurement(f"ring {name}", sizes, options.friction, condition, None))
    notes = [f"The sizes are in {unit}, as force over stress shows."] if unit else []
    data = replace(data, provenance=data.provenance | {"options": given_options(options)})
    return with_files(data, files, notes), found


def _raw_curves(
    recordings: list[Recording], properties: Mapping[str, Property], options: DataOptions
) -> tuple[CurveSet, list[tuple[Sizes, float | None]]]:
    """Cleaned curves, and for each its specimen's sizes and the friction factor that is given."""
    specimens: dict[tuple[str, str], tuple[Sizes, float | None]] = {}
    faults: dict[tuple[str, str], FlowstressError] = {}
    plain = []
    for recording in recordings:
        key, sizes = (recording.source, recording.test_id), None
        try:
            specimen = specimen_of(recording, options)
            if specimen.in_tension:
                raise FlowstressError(
                    f"{recording.source}: this is a tension test, and only compression is "
                    "simulated; use `flowstress fit`, for tension has no friction to take out"
                )
            sizes = sizes_of(recording.facts, options, recording.source)
            specimens[key] = sizes, specimen.friction
        except FlowstressError as fault:  # It does not matter in a test that is excluded.
            if not options.exclude:
                raise
            faults[key] = fault
        plain.append(as_plain_cylinder(recording, sizes))
    raw = replace(options, heating="none", friction=None, barrel_diameter_mm=None)
    data = curves_of(plain, properties, raw)
    keys = [(curve.test.source, curve.test.test_id) for curve in data.curves]
    for key in filter(faults.__contains__, keys):
        raise faults[key]
    return data, [specimens[key] for key in keys]


def _modulus(curve: Curve | None, young: float) -> float:
    """Young's, unless the record leapt from no load to flow.

    The slope that cleaning took off was then only that of the leap, so its strain is put back.
    """
    if curve is None or curve.elastic_slope is None:
        return young
    early = curve.test.stress[np.abs(curve.recorded_strain) < _STAGE] / curve.stress[0]
    shows_line = np.any((early > _LOADING[0]) & (early < _LOADING[1]))
    return young if shows_line else curve.elastic_slope


def _listed_rings(blocks: list[Block]) -> list[tuple[str, str, dict[str, Reading]]]:
    """The name, place and facts of each row of a list of tests that gives a final bore."""
    rings = []
    for block in (block for block in blocks if not block.curve and "final_bore" in block.columns):
        rows, numbers = numbers_of(block)
        for index, name in enumerate(texts_of(block, rows, "test_id")):
            place = block.sheet.place(rows[index])
            facts = block.constants | {
                quantity: Reading(float(values[index]), block.columns[quantity][1])
                for quantity, values in numbers.items()
                if not np.isnan(values[index])
            }
            if "final_bore" not in facts:
                continue
            if missing := [
                key for key in ("bore", "temperature", "strain_rate") if key not in facts
            ]:
                raise FlowstressError(
                    f"{place}: a ring test also needs its {' and '.join(missing)}"
                )
            rings.append((name, place, facts))
    return rings


def _path(
    curve: Curve | None, rate: float, final_strain: float, modulus: float
) -> tuple[np.ndarray, np.ndarray]:
    """Strain and time, to the end of the curve or to the final height, whichever is later."""
    end = max(final_strain, curve.strain[-1] + curve.stress[-1] / modulus if curve else 0.0)
    strain = np.linspace(0.0, end, math.ceil(end / _STAGE) + 1)
    middles = 0.5 * (strain[1:] + strain[:-1])
    rates = np.full(len(middles), rate)
    if curve and curve.history:
        rates = np.interp(middles, curve.strain, curve.history.rate)
    elif curve and (clocked := _clocked_rates(curve)):
        rates = np.interp(middles, *clocked)
    return strain, np.append(0.0, np.cumsum(np.diff(strain) / rates))


def _clocked_rates(curve: Curve) -> tuple[np.ndarray, np.ndarray] | None:
    """Plastic strains, and the rate at each by the test's own clock, if it has one."""
    test, marks = curve.test, np.arange(curve.strain[0] + _SEATED, curve.strain[-1], _STAGE)
    if test.time is None or test.measured_rate is None or len(marks) < 2:
        return None
    order = np.argsort(test.time, kind="stable")
    # Going back from where the curve ends leaves out whatever the gauge read before contact.
    last = np.argmax(curve.recorded_strain[order] >= marks[-1])
    rows = order[: last + 1]
    reached = np.minimum.accumulate(curve.recorded_strain[rows][::-1])[::-1]
    durations = np.diff(np.interp(marks, reached, test.time[rows]))
    if not durations.sum() > 0.0:
        return None
    mean = np.ptp(marks) / durations.sum()
    if not same_rate(mean, test.measured_rate, _SAME_CLOCK):
        return None
    durations = durations.clip(_STAGE / mean / _WIDEST_SWING, _STAGE / mean * _WIDEST_SWING)
    return marks[1:] - 0.5 * _STAGE, _STAGE / durations
