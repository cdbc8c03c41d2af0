"""Curves in; an isothermal closed-form law out, fitted through the heating of each test."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

from flowstress.plugin import FlowstressError, Law, Property
from flowstress.plugin.advice import option
from flowstress.plugin.heating import HEAT_PROPERTIES
from flowstress.plugin.properties import preset_names
from flowstress.training.curves.corrections.heating import made_isothermal, with_own_heating
from flowstress.training.curves.curve import EARLIEST_SETTLED, Curve
from flowstress.training.curves.loading import CurveSet
from flowstress.training.dynamic.calibration import Calibration, calibrate
from flowstress.training.dynamic.laws import heated_box, make_law
from flowstress.training.dynamic.notes import law_notes, parameter_notes, treatment_notes
from flowstress.training.dynamic.options import DynamicOptions
from flowstress.training.dynamic.result import ClosedFormFit
from flowstress.training.dynamic.samples import Sample, take_sample
from flowstress.training.forms import forms
from flowstress.training.method import Fit, Fitted, where_possible
from flowstress.training.validation import GROUPS, validate


def fit_closed_form(
    curves: Sequence[Curve],
    kind: str,
    properties: Mapping[str, Property],
    options: DynamicOptions | None = None,
    *,
    hold_out: bool = True,
) -> ClosedFormFit:
    """Fit the form named `kind` to fast and slow curves together.

    Each curve is compared with the law at the temperature that its own work has raised it to.
    `hold_out` false skips the refits that measure the error on held-out curves.
    """
    method = ClosedForm(kind, properties, options or DynamicOptions())
    fit, sections, *_ = validate(method, CurveSet(list(curves), [], {}), hold_out)
    assert fit.closed_form is not None
    return dataclasses.replace(fit.closed_form, law=fit.law.replace(**sections), notes=fit.notes)


class ClosedForm:
    """The method that finds a form's constants."""

    groups = GROUPS

    def __init__(
        self, kind: str, properties: Mapping[str, Property], options: DynamicOptions
    ) -> None:
        if kind not in forms():
            raise FlowstressError(f"the closed-form laws are {', '.join(forms())}, not {kind!r}")
        self._kind, self._options, self.scored_from = kind, options, options.scored_from
        self.properties = dict(properties)
        if options.melting_temperature is not None:
            self.properties["melting_temperature"] = Property.constant(options.melting_temperature)
        self._heating = options.heating(self.properties)
        self._heated: dict[int, tuple[Curve, Curve]] = {}

    def with_temperatures(self, curves: Sequence[Curve]) -> list[Curve]:
        """A specimen's heating depends on no other curve, so it is found once for all refits."""
        uncorrected = [curve for curve in curves if "heating" not in curve.corrections]
        warm = any(self._heating.warms(c.rate, c.test.specimen.height) for c in uncorrected)
        needed = (*(HEAT_PROPERTIES if warm else ()), "melting_temperature")
        if missing := [name for name in needed if name not in self.properties]:
            raise FlowstressError(
                f"fitting {forms()[self._kind].title} to these curves needs the material's "
                f"{' and '.join(missing)}; give {option('material')} with "
                f"{', '.join(preset_names())}, or a TOML file that has {', '.join(needed)}"
                + f", or {option('melting_temperature')}"
                * (missing == ["melting_temperature"])
            )
        for curve in curves:
            if id(curve) not in self._heated:  # The curve is kept, so its id is not used again.
                self._heated[id(curve)] = curve, with_own_heating(curve, self._heating)
        return [self._heated[id(curve)][1] for curve in curves]

    def fit(self, curves: Sequence[Curve], subsets: Sequence[Sequence[Curve]]) -> Fitted:
        samples, notes = self._samples(curves)
        calibration = self._calibrate(samples)
        law, sections = make_law(calibration, samples)
        law = law.replace(tested_box=heated_box(samples), model=self._model_section(calibration))
        law = law.with_properties(**self.properties)
        notes += treatment_notes(samples, calibration, self._heating)
        notes += parameter_notes(samples, calibration)
        notes += law_notes(samples, calibration, law, self._kind)
        isothermal = [made_isothermal(c, law, calibration.settled_strain) for c in curves]
        closed = ClosedFormFit(
            law,
            calibration.parameters,
            notes,
            isothermal,
            self._options,
            calibration.settled_strain,
            calibration.form,
        )
        refits = where_possible(lambda some: self.refit(some)[0], subsets)
        return Fitted(Fit(law, isothermal, notes, closed_form=closed), sections, refits)

    def refit(self, curves: Sequence[Curve]) -> tuple[Law, float]:
        """The same law and its settled strain, without the intervals and the notes."""
        samples, _ = self._samples(curves)
        calibration = self._calibrate(samples, intervals=False)
        law, _ = make_law(calibration, samples)
        return law.replace(tested_box=heated_box(samples)), calibration.settled_strain

    def _calibrate(self, samples: list[Sample], intervals: bool = True) -> Calibration:
        melting = self.properties["melting_temperature"].values[0]
        return calibrate(samples, forms()[self._kind], melting, self._options, intervals)

    def _samples(self, curves: Sequence[Curve]) -> tuple[list[Sample], list[str]]:
        """The samples, and a note for each curve that gives none."""
        melting = self.properties["melting_temperature"].values[0]
        too_short = f"ends before it has settled, at plastic strain {self.scored_from:g}"
        samples, notes = [], []
        for curve in curves:
            sample = take_sample(curve, self.scored_from)
            if sample is None:
                notes.append(f"Left out {curve.test.label}: it {too_short}.")
            elif (hottest := sample.temperature.max()) >= melting:
                raise FlowstressError(
                    f"{curve.test.source}: {curve.test.label} reaches {hottest:.0f} K, past "
                    f"melting at {melting:g} K; give the {option('material')} that was tested, and "
                    "check its density and specific heat, and the units of temperature and stress"
                )
            else:
                samples.append(sample)
        if not samples:
            raise FlowstressError(f"every curve {too_short}; {_advice_on_short(curves)}")
        return samples, notes

    def _model_section(self, calibration: Calibration) -> dict[str, Any]:
        parameters = calibration.parameters
        return {
            "kind": self._kind,
            "parameters": {name: dataclasses.asdict(entry) for name, entry in parameters.items()},
            "undetermined": [name for name, entry in parameters.items() if not entry.determined],
            **calibration.form.references,
            "confidence": self._options.confidence,
            "heat_fraction": self._heating.fraction,
            "adiabatic_rate": self._heating.adiabatic_rate,
            "settled_strain": calibration.settled_strain,
        }


def _advice_on_short(curves: Sequence[Curve]) -> str:
    ends = [curve.strain[-1] for curve in curves]
    for share in (0.5, 0.0):
        strain = min(EARLIEST_SETTLED, round(float(share * min(ends)), 3))
        if any(take_sample(curve, strain) for curve in curves):
            return f"give {option('settled_strain', strain)}"
    return (
        f"the longest ends at {max(ends):.2g}, too soon to show any hardening. Check the unit of "
        "strain, or add a longer test"
    )
