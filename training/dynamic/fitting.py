"""Curves in; an isothermal Johnson-Cook or JC-P4 law out."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from flowstress.plugin import Box, FlowstressError, Law, Property
from flowstress.plugin.properties import preset_names
from flowstress.training.curves.curve import BAR_RATE, EARLIEST_SETTLED, Curve, tested_box
from flowstress.training.dynamic.calibration import Calibration, calibrate
from flowstress.training.dynamic.forms import TITLES
from flowstress.training.dynamic.heating import HEAT_PROPERTIES, specimen_temperature
from flowstress.training.dynamic.notes import law_notes, parameter_notes, treatment_notes
from flowstress.training.dynamic.options import DynamicOptions
from flowstress.training.dynamic.result import ClosedFormFit
from flowstress.training.dynamic.samples import Sample, take_sample
from flowstress.training.dynamic.scoring import curve_errors, held_out_errors


def fit_closed_form(
    curves: Sequence[Curve],
    kind: str,
    properties: Mapping[str, Property],
    options: DynamicOptions | None = None,
    *,
    hold_out: bool = True,
) -> ClosedFormFit:
    """Fit "jc-p4" or "johnson-cook" to fast and slow curves together.

    Each fast curve is compared with the law at the temperature that its own work has raised it to.
    `hold_out` false skips the refits that measure the error on held-out rates.
    """
    options = options or DynamicOptions()
    if kind not in TITLES:
        raise FlowstressError(f"the closed-form laws are {' and '.join(TITLES)}, not {kind!r}")
    properties = _thermal_properties(curves, kind, properties, options)
    melting = properties["melting_temperature"].values[0]
    samples, notes = _samples(curves, properties, options)

    def refit(some: list[Sample]) -> Law:
        return calibrate(some, kind, melting, options).law.with_properties(**properties)

    calibration = calibrate(samples, kind, melting, options)
    law = calibration.law.with_properties(**properties)
    errors = curve_errors(law, samples, options)
    validation = {"fitted_error": float(np.mean(errors)), "from_strain": options.scored_from}
    validation |= held_out_errors(samples, refit, options) if hold_out else {}
    law = law.replace(
        tested_box=_heated_box(samples),
        model=_model_section(kind, calibration, options),
        validation=validation,
    )
    notes += treatment_notes(samples, calibration, options)
    notes += parameter_notes(samples, calibration)
    notes += law_notes(samples, calibration, errors)
    isothermal = [make_isothermal(curve, law, options) for curve in curves]
    return ClosedFormFit(
        law, calibration.parameters, notes, isothermal, options, calibration.settled_strain
    )


def _thermal_properties(
    curves: Sequence[Curve], kind: str, given: Mapping[str, Property], options: DynamicOptions
) -> dict[str, Property]:
    properties = dict(given)
    if options.melting_temperature is not None:
        properties["melting_temperature"] = Property.constant(options.melting_temperature)
    heated = any(options.heat_kept(curve) for curve in curves)
    needed = (*(HEAT_PROPERTIES if heated else ()), "melting_temperature")
    if missing := [name for name in needed if name not in properties]:
        only_melting = missing == ["melting_temperature"]
        raise FlowstressError(
            f"fitting {TITLES[kind]} to these curves needs the material's {' and '.join(missing)}; "
            f"give --material with {', '.join(preset_names())}, or a TOML file that has "
            f"{', '.join(needed)}" + (", or --melting-temperature" if only_melting else "")
        )
    return properties


def _samples(
    curves: Sequence[Curve], properties: Mapping[str, Property], options: DynamicOptions
) -> tuple[list[Sample], list[str]]:
    """The samples, and a note for each curve that gives none."""
    melting = properties["melting_temperature"].values[0]
    too_short = f"ends before it has settled, at plastic strain {options.scored_from:g}"
    samples, notes = [], []
    for curve in curves:
        sample = take_sample(curve, properties, options)
        if sample is None:
            notes.append(f"Left out {curve.test.label}: it {too_short}.")
        elif sample.temperature[-1] >= melting:
            raise FlowstressError(
                f"{curve.test.source}: {curve.test.label} reaches {sample.temperature[-1]:.0f} K, "
                f"past melting at {melting:g} K; give the --material that was tested, and "
                "check its density and specific heat, and the units of temperature and stress"
            )
        else:
            samples.append(sample)
    if not samples:
        raise FlowstressError(f"every curve {too_short}; {_advice_on_short(curves, options)}")
    return samples, notes


def _advice_on_short(curves: Sequence[Curve], options: DynamicOptions) -> str:
    ends = [curve.strain[-1] for curve in curves]
    for share in (0.5, 0.0):
        strain = min(EARLIEST_SETTLED, round(share * min(ends), 3))
        earlier = dataclasses.replace(options, settled_strain=strain, heat_fraction=0.0)
        if any(take_sample(curve, {}, earlier) for curve in curves):
            return f"give --settled-strain {strain:g}"
    return (
        f"the longest ends at {max(ends):.2g}, too soon to show any hardening. Check the unit of "
        "strain, or add a longer test"
    )


def _heated_box(samples: Sequence[Sample]) -> Box:
    """The tests reached higher temperatures than they started from."""
    box = tested_box([sample.curve for sample in samples])
    hottest = max(sample.temperature[-1] for sample in samples)
    return dataclasses.replace(box, temperature=(box.temperature[0], hottest))


def _model_section(kind: str, calibration: Calibration, options: DynamicOptions) -> dict[str, Any]:
    parameters = calibration.parameters
    return {
        "kind": kind,
        "parameters": {name: dataclasses.asdict(entry) for name, entry in parameters.items()},
        "undetermined": [name for name, entry in parameters.items() if not entry.determined],
        "confidence": options.confidence,
        "heat_fraction": options.heat_fraction,
        "adiabatic_rate": options.adiabatic_rate,
        "settled_strain": calibration.settled_strain,
    }


def make_isothermal(curve: Curve, law: Law, options: DynamicOptions) -> Curve:
    """The curve without the softening by its own heat. Its unsettled start follows the law."""
    heated = specimen_temperature(curve, curve.strain, options.heat_kept(curve), law.properties)
    cold, hot = (
        law.evaluate(curve.strain, curve.rate, t).stress for t in (curve.temperature, heated)
    )
    settled = law.document["model"]["settled_strain"] if curve.rate >= BAR_RATE else 0.0
    ratio = np.interp(np.maximum(curve.strain, settled), curve.strain, curve.stress / hot)
    return dataclasses.replace(curve, stress=cold * ratio)
