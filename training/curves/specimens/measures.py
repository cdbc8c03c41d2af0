"""True stress and strain from what was recorded.

With e the engineering strain and s the engineering stress, both positive, volume is kept if

    compression:  ε = −ln(1 − e),  σ = s (1 − e)
    tension:      ε = ln(1 + e),   σ = s (1 + e)
"""

import numpy as np

from flowstress.plugin import FlowstressError
from flowstress.plugin.advice import option
from flowstress.plugin.tables.headers import Column, require_units
from flowstress.training.curves.curve import Specimen
from flowstress.training.curves.options import DataOptions
from flowstress.training.curves.readers.recording import Recording
from flowstress.training.curves.specimens.hits import split_hits
from flowstress.training.curves.stages import CONTACT, at, deformation, in_order, loaded, positive
from flowstress.training.curves.yielding import find_yield

_SIZES = ("height", "diameter", "final_height", "barrel_diameter")
_GREATEST = {"strain": 10.0, "stress": 2e4, "force": 1e9, "stroke": 1e4}
# Unloading and a parked ram may run past the specimen's whole height.
_GREATEST_REDUCTION = 0.98


def strain_unit_advice() -> str:
    return f"if it is in % or ‰, say {option('units', strain='%')} or {option('units', strain='‰')}"


def specimen_of(recording: Recording, options: DataOptions) -> Specimen:
    """The files' sizes, and the options' where the files have none."""
    listed = {name: recording.facts[name] for name in _SIZES if name in recording.facts}
    given = {name: getattr(options, f"{name}_mm") for name in _SIZES if name not in listed}
    sizes = {name: size for name, size in given.items() if size is not None}
    absolute = "force" in recording.signals or options.compliance_mm_per_kn
    # Friction depends on proportions alone, so sizes that all lack a unit serve as they are.
    proportions = not (absolute or sizes or any(size.column.unit for size in listed.values()))
    for name, size in listed.items():
        sizes[name] = size.numbers if proportions else size.value
        if not 1e-6 < sizes[name] < 1e6:
            raise FlowstressError(f"{recording.source}: '{size.column.header}' is {size.numbers:g}")
    friction = options.friction
    if friction is None and "friction" in recording.facts:
        friction = recording.facts["friction"].value
        if not 0.0 <= friction <= 1.0:
            raise FlowstressError(f"{recording.source}: the friction factor must be from 0 to 1")
    in_tension = _loading(recording, options) == "tension"
    return Specimen(**sizes, friction=friction, in_tension=in_tension)


def _loading(recording: Recording, options: DataOptions) -> str | None:
    """The user's word, or else that of the headers."""
    said = {signal.column.loading for signal in recording.signals.values()} - {""}
    if len(said) > 1 and options.loading is None:
        raise FlowstressError(
            f"{recording.source}: the headers name both tension and compression; say "
            f"{option('loading', 'tension')} or {option('loading', 'compression')}"
        )
    return options.loading or next(iter(said), None)


def assumptions(recording: Recording, options: DataOptions) -> frozenset[str]:
    """Which of "loading", "measures" and "strain unit" neither the file nor the user gave."""
    signals = recording.signals
    columns = [signals[name].column for name in ("strain", "stress") if name in signals]
    said = {
        "loading": _loading(recording, options),
        "measures": options.measures
        or options.strain == "plastic"
        or "force" in signals
        or any(column.measure for column in columns),
        "strain unit": "strain" not in signals or columns[0].unit or "strain" in options.units,
    }
    return frozenset(name for name, word in said.items() if not word)


def require_sizes(specimen: Specimen, source: str, purpose: str) -> tuple[float, float]:
    """The height and diameter before the test."""
    if specimen.height is None or specimen.diameter is None:
        raise FlowstressError(
            f"{source}: {purpose} needs the specimen's size; give {option('height_mm')} and "
            f"{option('diameter_mm')}, or columns height_mm and diameter_mm in the table or the "
            "list of tests"
        )
    return specimen.height, specimen.diameter


def true_measures(
    recording: Recording, specimen: Specimen, time: np.ndarray | None, options: DataOptions
) -> tuple[np.ndarray, np.ndarray, bool]:
    """Strain and stress, both positive, and whether they had to be converted."""
    signals = recording.signals
    travel = signals.get("strain") or signals["stroke"]
    load = signals.get("stress") or signals["force"]
    require_units([travel.column, load.column])
    for signal in (travel, load):
        if (largest := np.abs(signal.value).max()) > _GREATEST[signal.column.quantity]:
            in_percent = signal.column.quantity == "strain" and not signal.column.unit
            raise FlowstressError(
                f"{recording.source}: '{signal.column.header}' reaches "
                f"{np.abs(signal.numbers).max():g}, which is too large for its unit"
                + (f"; {strain_unit_advice()}" if in_percent and largest < 1e4 else "")
            )
    strain, stress = positive(travel.value, load.value)
    if "force" in signals:
        height, diameter = require_sizes(specimen, recording.source, "a record of force")
        stress = stress / (0.25 * np.pi * diameter**2)
        if "stroke" in signals:
            strain = _from_contact(strain / height, stress, time)
    strain_is_true = "strain" in signals and _is_true(travel.column, load.column, options)
    stress_is_true = "stress" in signals and _is_true(load.column, travel.column, options)

    direction = 1.0 if specimen.in_tension else -1.0
    if not strain_is_true:
        if not specimen.in_tension and strain[loaded(stress)].max() > _GREATEST_REDUCTION:
            raise FlowstressError(
                f"{recording.source}: '{travel.column.header}' reaches the specimen's whole "
                f"height; check its unit, {option('height_mm')}, {option('measures')} and "
                f"{option('loading')}"
            )
        strain = direction * np.log(np.maximum(1.0 + direction * strain, 1 - _GREATEST_REDUCTION))
    if not stress_is_true:
        stress = stress * np.exp(direction * strain)
    return strain, stress, not (strain_is_true and stress_is_true)


def _is_true(column: Column, partner: Column, options: DataOptions) -> bool:
    """A header's own word comes first, then the user's, then that of the other column."""
    said = (column.measure, options.measures, partner.measure)
    measure = next((word for word in said if word in ("true", "plastic", "engineering")), None)
    if measure is None and options.strain != "plastic":
        for suspect in (column, partner):
            # Testing machines write engineering measures under such headers.
            if suspect.loading or (suspect.quantity == "strain" and suspect.convert(1.0) != 1.0):
                raise FlowstressError(
                    f"{suspect.place}: '{suspect.header}' could be true or engineering "
                    f"{suspect.quantity}: say {option('measures', 'true')} or "
                    f"{option('measures', 'engineering')}"
                )
    return measure != "engineering"


def _from_contact(travel: np.ndarray, load: np.ndarray, time: np.ndarray | None) -> np.ndarray:
    """A stroke may start anywhere and run either way: count it from where the load starts."""
    order = np.arange(len(travel)) if time is None else in_order(travel, time)
    under_load = travel[order][loaded(load[order])]
    travel = (
        -travel if under_load[-1] < under_load[0] and load[order][0] < 0.5 * load.max() else travel
    )
    order = split_hits(travel, load, time)[0]
    order = order[in_order(travel[order], at(time, order))]
    part = order[slice(*deformation(travel[order], load[order], at(time, order)))]
    if len(part) < 4 or load[part].max() <= 0.0:
        return travel
    _, slope, origin = find_yield(travel[part], load[part])
    shows_start = load[part[0]] < CONTACT * load[part].max() or travel[part[0]] < 0.0
    return travel - (origin if slope else travel[part[0]] if shows_start else 0.0)
