"""Lab files and a forward model in; the law whose simulated tests match them, out."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from flowstress.plugin import FlowstressError, Property, load_properties
from flowstress.plugin.advice import option
from flowstress.plugin.experiment import ForwardModel
from flowstress.plugin.files import PathLike
from flowstress.plugin.properties import preset_names
from flowstress.training import fitting, learning
from flowstress.training.calibration import account
from flowstress.training.calibration.flow_curves import flow_curves
from flowstress.training.calibration.measurements import Measurement, read_measurements
from flowstress.training.calibration.result import Calibration, mean_force_error
from flowstress.training.calibration.rig import Rig, read_rig
from flowstress.training.calibration.rounds import Rounds
from flowstress.training.calibration.verdict import Verdict
from flowstress.training.compilation.hardening import Choice
from flowstress.training.curves.corrections.applying import correct
from flowstress.training.curves.curve import Curve
from flowstress.training.curves.loading import Data, DataOptions, data_paths
from flowstress.training.forms import forms

_NEEDED = ("young", "poisson", "density", "specific_heat", "conductivity")


def calibrate(
    data: Data,
    forward_model: ForwardModel,
    *,
    material: PathLike | None = None,
    rig: PathLike | None = None,
    model: str = "physicsinit",
    recipe: str = "default",
    prior: str = "arrhenius",
    seed: int = 0,
    name: str | None = None,
    credit: str | None = None,
    allow_temperature_anomaly: bool = False,
    continuation: Choice = "auto",
    progress: bool = False,
    **options: Any,
) -> Calibration:
    """Fit a law through simulations of its compression tests; save it with `.law.save(path)`.

    `forward_model` is a `flowstress.fem_examples.specimens.Simulator`, and `rig` a TOML file that
    describes the machine. The other arguments are those of `fit`.
    """
    fitting.check_choices(model, recipe, prior, seed)
    continuation = fitting.checked_continuation(continuation, model)
    properties, paths = _properties(material), data_paths(data)
    machine = Rig() if rig is None else read_rig(rig)
    form = next((choice for choice in (model, prior) if choice in forms()), None)
    data_options, dynamic = fitting.split_options(_of_rig(machine) | options, form is not None)
    loaded, measurements = read_measurements(paths, properties, data_options, machine)
    if all(m.experiment.surroundings.mode == "isothermal" for m in measurements):
        data_options = replace(data_options, heating="none")
        dynamic = replace(dynamic, heat_fraction=0.0)
    tune = not machine.transfer_is_given and data_options.heating != "computed"
    rounds = Rounds(measurements, forward_model, machine, tune, progress)

    def fitted(curves: Sequence[Curve], kind: str, **choices: Any) -> fitting.Fit:
        try:
            if model not in ("arrhenius", *forms()) and not allow_temperature_anomaly:
                learning.check_temperature_order(curves)
            return fitting.fit_curves(
                curves,
                properties=properties,
                dynamic_options=dynamic,
                allow_temperature_anomaly=allow_temperature_anomaly,
                model=kind,
                continuation="auto" if kind in forms() else continuation,
                **choices,
            )
        except FlowstressError as error:
            raise FlowstressError(f"{paths[0]}: {error}") from error

    first = fitted(_plainly_corrected(rounds, properties, data_options), form or "prior")
    rounds.run(first, partial(fitted, kind="prior"), allow_temperature_anomaly, continuation)
    verdict = Verdict(paths[0], rig, first.law.document["validation"]["fitted_error"])
    verdict.require_settled(rounds)
    curves = flow_curves(rounds, dynamic.heating(properties) if form else None)
    fit = fitted(curves, model, recipe=recipe, prior=prior, seed=seed, progress=progress)
    tests = rounds.compared(rounds.simulate_tests(fit.law, "Check"))
    # The regressions and the paper's recipe may miss good curves widely, as they do in a fit.
    stiff = model == "arrhenius" or recipe == "paper"
    verdict.require_agreement(rounds.compared(rounds.responses) if stiff else tests)

    assumed, warnings = account.assumptions(rounds, machine), account.warnings(rounds, tests)
    provenance = fitting.provenance_of(loaded, model, recipe, prior, seed, credit)
    provenance |= {"assumptions": assumed, "notes": warnings}
    provenance["calibration"] = account.record(rounds, tests)
    sections = {
        "name": name or paths[0].stem,
        "provenance": provenance,
        "uncertainty": account.widened_band(fit.law, rounds),
        # The error against the tests is that of their simulations, not of the curves made here.
        "validation": fit.law.document["validation"] | {"fitted_error": mean_force_error(tests)},
    }
    fit = replace(fitting.finished(fit, sections), data=loaded)
    notes = loaded.notes + assumed + warnings + fit.notes
    return Calibration(fit, curves, rounds.friction, tests, notes)


def _properties(material: PathLike | None) -> dict[str, Property]:
    properties = {} if material is None else load_properties(material)
    if missing := [name for name in _NEEDED if name not in properties]:
        raise FlowstressError(
            ("" if material is None else f"{material}: ")
            + f"simulating the tests needs the metal's {', '.join(missing)}; give "
            f"{option('material')} with {', '.join(preset_names())}, or a TOML file that has them"
        )
    return properties


def _of_rig(rig: Rig) -> dict[str, float]:
    """The options that a rig file may give too."""
    given = {
        "friction": rig.friction,
        "compliance_mm_per_kn": rig.compliance,
        "heat_fraction": rig.heat_fraction,
    }
    return {name: value for name, value in given.items() if value is not None}


def _plainly_corrected(
    rounds: Rounds, properties: Mapping[str, Property], options: DataOptions
) -> list[Curve]:
    """The curves with the corrections of a plain fit, from which the first law is made."""

    def with_friction(measured: Measurement) -> Curve:
        assert measured.curve is not None
        test = measured.curve.test
        specimen = replace(test.specimen, friction=rounds.friction.of(measured))
        return replace(measured.curve, test=replace(test, specimen=specimen))

    return correct([with_friction(measured) for measured in rounds.recorded], properties, options)
