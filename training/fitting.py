"""Lab files in, a law out."""

import dataclasses
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from typing import Any

import numpy as np

from flowstress.plugin import FlowstressError, Property, load_properties
from flowstress.plugin.advice import option
from flowstress.plugin.files import PathLike
from flowstress.training import learning
from flowstress.training.compilation.hardening import Choice, Hardening, checked_choice
from flowstress.training.curves.curve import Curve
from flowstress.training.curves.loading import CurveSet, Data, DataOptions, data_paths, load_curves
from flowstress.training.dynamic.fitting import ClosedForm
from flowstress.training.dynamic.options import DynamicOptions
from flowstress.training.forms import forms
from flowstress.training.learning import Learner
from flowstress.training.method import Fit, Method
from flowstress.training.models.arrhenius import Arrhenius
from flowstress.training.models.prior.surface import fit_prior
from flowstress.training.uncertainty import tabulate_band
from flowstress.training.validation import EDGES, validate

__all__ = ["Fit", "fit", "fit_curves"]

NETWORKS, RECIPES = ("physicsinit", "direct"), ("default", "paper")
WITH_PRIOR = ("physicsinit", "prior")
_PEAKS_ONLY = (
    "Only peak stresses were given, so the law is the peak at every strain. It has no hardening or "
    "softening, and a load computed with it is an upper bound."
)


def fit(
    data: Data,
    *,
    model: str = "physicsinit",
    material: PathLike | None = None,
    recipe: str = "default",
    prior: str = "arrhenius",
    seed: int = 0,
    name: str | None = None,
    credit: str | None = None,
    allow_temperature_anomaly: bool = False,
    continuation: Choice = "auto",
    progress: bool = False,
    **options: Any,
) -> Fit:
    """Fit a law to the curves in one or more files; save it with `.law.save(path)`.

    `options` are the fields of `DataOptions`, such as strain="plastic", and for a closed
    form those of `DynamicOptions`, such as fixed={"m": 1.0}.
    """
    check_choices(model, recipe, prior, seed)
    continuation = checked_continuation(continuation, model)
    data_options, dynamic_options = split_options(options, bool({model, prior} & forms().keys()))
    properties = {} if material is None else load_properties(material)
    loaded = load_curves(data, properties, data_options)
    if loaded.provenance["options"].get("heating") == "none" and "heat_fraction" not in options:
        dynamic_options = dataclasses.replace(dynamic_options, heat_fraction=0.0)
    peaks_only = bool(loaded.files and loaded.files.peaks_only)
    if peaks_only:
        if model not in ("physicsinit", "arrhenius") or prior != "arrhenius":
            raise FlowstressError(
                f"{data_paths(data)[0]}: peak stresses alone give only Arrhenius constants; say "
                + option("model", "arrhenius")
            )
        model = "arrhenius"
    method = _method(
        model, recipe, prior, seed, properties, dynamic_options, allow_temperature_anomaly, progress
    )
    try:
        if model in (*NETWORKS, "prior") and not allow_temperature_anomaly:
            learning.check_temperature_order(loaded.curves)
        fitted, sections = _run(method, loaded, properties, continuation, hold_out=True)
    except FlowstressError as error:
        files = [str(path) for path in data_paths(data)]
        named = any(file in str(error) for file in files)
        raise FlowstressError(
            str(error) if named else f"{', '.join(files[:3])}: {error}"
        ) from error

    provenance = provenance_of(loaded, model, recipe, prior, seed, credit)
    if peaks_only and isinstance(fitted.model, Arrhenius):
        constants = fitted.model.constants(np.array(0.5))
        provenance["assumptions"] = [_PEAKS_ONLY, *provenance["assumptions"]]
        provenance["arrhenius"] = constants.with_units()
        fitted.notes.extend([_PEAKS_ONLY, constants.text()])
    sections |= {"name": name or data_paths(data)[0].stem, "provenance": provenance}
    fitted = finished(fitted, sections)
    return dataclasses.replace(fitted, notes=loaded.notes + fitted.notes, data=loaded)


def fit_curves(
    data: CurveSet | Sequence[Curve],
    *,
    model: str = "physicsinit",
    recipe: str = "default",
    prior: str = "arrhenius",
    seed: int = 0,
    properties: Mapping[str, Property] | None = None,
    dynamic_options: DynamicOptions | None = None,
    allow_temperature_anomaly: bool = False,
    continuation: Choice = "auto",
    hold_out: bool = False,
    progress: bool = False,
) -> Fit:
    """Fit curves that are already loaded. `hold_out` also measures the error on held-out ones."""
    check_choices(model, recipe, prior, seed)
    continuation = checked_continuation(continuation, model)
    loaded = data if isinstance(data, CurveSet) else CurveSet(list(data), [], {})
    properties, options = properties or {}, dynamic_options or DynamicOptions()
    method = _method(
        model, recipe, prior, seed, properties, options, allow_temperature_anomaly, progress
    )
    return finished(*_run(method, loaded, properties, continuation, hold_out))


def _method(
    model: str,
    recipe: str,
    prior: str,
    seed: int,
    properties: Mapping[str, Property],
    options: DynamicOptions,
    anomaly: bool,
    progress: bool,
) -> Method:
    """The method that these names stand for."""
    if model in forms():
        return ClosedForm(model, properties, options)
    backbone = ClosedForm(prior, properties, options) if prior in forms() else None
    if model == "prior":
        return Learner(model, learning.prior_trainer(), anomaly, False, backbone)
    if model not in NETWORKS:
        return Learner(model, learning.arrhenius_trainer(), anomaly)
    with_prior = model == "physicsinit"
    if recipe == "paper":  # It takes long enough with one more fit.
        train = learning.paper_trainer(model, seed, progress)
        return Learner(model, train, anomaly, groups=EDGES[:1])
    train = learning.network_trainer(with_prior, seed, progress)
    return Learner(model, train, anomaly, needs_grid=not with_prior, backbone=backbone)


def provenance_of(
    data: CurveSet, model: str, recipe: str, prior: str, seed: int, credit: str | None
) -> dict[str, Any]:
    """What the law file records of the data, and of those choices that bear on this model."""
    record: dict[str, Any] = {"flowstress": version("flowstress"), "model": model}
    if model in NETWORKS:
        record |= {"recipe": recipe, "seed": seed}
    if model in WITH_PRIOR:
        record["prior"] = prior
    record |= data.provenance
    if data.files and data.files.synthetic:
        record["synthetic"] = True
    return record | ({"credit": credit} if credit else {})


def _run(
    method: Method,
    data: CurveSet,
    properties: Mapping[str, Property],
    continuation: Choice,
    hold_out: bool,
) -> tuple[Fit, dict[str, Any]]:
    """The pipeline: the fit, and the sections that its law file is still to have."""
    if learned := isinstance(method, Learner):
        method = dataclasses.replace(method, continuation=continuation)
    fitted, sections, _, prior = validate(method, data, hold_out)
    law, closed = fitted.law, fitted.closed_form
    law = law.with_properties(**(closed.law.properties if closed else properties))
    hardening = Hardening.of(fitted.curves, continuation) if learned else None
    sections["uncertainty"] = tabulate_band(law, prior or fit_prior(fitted.curves, law), hardening)
    return dataclasses.replace(fitted, law=law), sections


def finished(fitted: Fit, sections: dict[str, Any]) -> Fit:
    law, closed = fitted.law.replace(**sections), fitted.closed_form
    if closed and fitted.model is None:
        closed = dataclasses.replace(closed, law=law)
    return dataclasses.replace(fitted, law=law, closed_form=closed)


def split_options(
    options: dict[str, Any], integrates_heating: bool
) -> tuple[DataOptions, DynamicOptions]:
    for_data, for_model = (
        {
            field.name: options[field.name]
            for field in dataclasses.fields(kind)
            if field.name in options
        }
        for kind in (DataOptions, DynamicOptions)
    )
    for name in options.keys() - for_data.keys():
        if name not in for_model:
            raise FlowstressError(f"fit has no option {name!r}")
        if not integrates_heating:
            raise FlowstressError(f"{name} is only for a closed form, as model or prior")
    for_data["model_integrates_heating"] = integrates_heating
    return DataOptions(**for_data), DynamicOptions(**for_model)


def checked_continuation(continuation: Choice, model: str) -> Choice:
    choice = checked_choice(continuation)
    if choice != "auto" and model in forms():
        raise FlowstressError(
            f"{model} goes on by its own equation; leave out {option('continuation')}"
        )
    return choice


def check_choices(model: str, recipe: str, prior: str, seed: int) -> None:
    for name, given, known in (
        ("model", model, (*NETWORKS, "prior", "arrhenius", *forms())),
        ("recipe", recipe, RECIPES),
        ("prior", prior, ("arrhenius", *forms())),
    ):
        if given not in known:
            raise FlowstressError(f"the {name} must be one of {', '.join(known)}, not {given!r}")
    if recipe == "paper" and model in ("prior", *forms()):
        raise FlowstressError("the paper's recipe is for physicsinit, direct and arrhenius")
    if prior != "arrhenius" and (model not in WITH_PRIOR or recipe != "default"):
        raise FlowstressError(
            "only physicsinit, with the default recipe, and prior take another prior"
        )
    if not 0 <= seed < 2**32:
        raise FlowstressError(f"the seed must lie between 0 and {2**32 - 1}, not {seed}")
