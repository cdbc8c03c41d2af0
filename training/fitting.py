"""Lab files in, a law out."""

import dataclasses
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from typing import Any

import numpy as np

from flowstress.plugin import FlowstressError, Law, Property, load_properties
from flowstress.plugin.files import PathLike
from flowstress.training.curves.curve import Curve
from flowstress.training.curves.loading import CurveSet, Data, DataOptions, data_paths, load_curves
from flowstress.training.dynamic import ClosedFormFit, DynamicOptions, fit_closed_form
from flowstress.training.learning import Learner, check_temperature_order, learning_notes
from flowstress.training.models.arrhenius import Arrhenius
from flowstress.training.models.model import Model
from flowstress.training.models.prior.surface import fit_prior
from flowstress.training.uncertainty import tabulate_band

CLOSED_FORMS = ("johnson-cook", "jc-p4")
MODELS = ("physicsinit", "direct", "arrhenius", *CLOSED_FORMS)
PRIORS = ("arrhenius", *CLOSED_FORMS)
RECIPES = ("default", "paper")
_PEAKS_ONLY = (
    "Only peak stresses were given, so the law is the peak at every strain. It has no hardening or "
    "softening, and a load computed with it is an upper bound."
)


@dataclasses.dataclass(frozen=True)
class Fit:
    law: Law
    curves: list[Curve]
    """The isothermal curves that the law should match."""
    notes: list[str]
    model: Model | None = None
    """What a spline law was compiled from."""
    closed_form: ClosedFormFit | None = None
    """The Johnson-Cook or JC-P4 fit, whether it is the law or its prior."""
    data: CurveSet | None = None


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
    progress: bool = False,
    **options: Any,
) -> Fit:
    """Fit a law to the curves in one or more files; save it with `.law.save(path)`.

    `options` are the fields of `DataOptions`, such as strain="plastic", and for Johnson-Cook and
    JC-P4 those of `DynamicOptions`, such as fixed={"m": 1.0}.
    """
    _check_choices(model, recipe, prior, seed)
    data_options, dynamic_options = _split_options(
        options, bool({model, prior} & set(CLOSED_FORMS))
    )
    properties = {} if material is None else load_properties(material)
    loaded = load_curves(data, properties, data_options)
    peaks_only = bool(loaded.files and loaded.files.peaks_only)
    if peaks_only:
        if model not in ("physicsinit", "arrhenius") or prior != "arrhenius":
            raise FlowstressError(
                f"{data_paths(data)[0]}: peak stresses alone give only Arrhenius constants; say "
                "--model arrhenius"
            )
        model = "arrhenius"
    try:
        if model in ("physicsinit", "direct") and not allow_temperature_anomaly:
            check_temperature_order(loaded.curves)
        fitted = fit_curves(
            loaded,
            model=model,
            recipe=recipe,
            prior=prior,
            seed=seed,
            properties=properties,
            dynamic_options=dynamic_options,
            allow_temperature_anomaly=allow_temperature_anomaly,
            hold_out=True,
            progress=progress,
        )
    except FlowstressError as error:
        files = [str(path) for path in data_paths(data)]
        named = any(file in str(error) for file in files)
        raise FlowstressError(
            str(error) if named else f"{', '.join(files[:3])}: {error}"
        ) from error

    provenance = {"flowstress": version("flowstress"), "model": model, **loaded.provenance}
    if model in ("physicsinit", "direct"):
        provenance |= {"recipe": recipe, "seed": seed}
    if model == "physicsinit":
        provenance["prior"] = prior
    if loaded.files and loaded.files.synthetic:
        provenance["synthetic"] = True
    if credit:
        provenance["credit"] = credit
    if peaks_only and isinstance(fitted.model, Arrhenius):
        constants = fitted.model.constants(np.array(0.5))
        provenance["assumptions"] = [_PEAKS_ONLY, *provenance["assumptions"]]
        provenance["arrhenius"] = constants.with_units()
        fitted.notes.extend([_PEAKS_ONLY, constants.text()])
    law = fitted.law.replace(name=name or data_paths(data)[0].stem, provenance=provenance)
    return dataclasses.replace(fitted, law=law, notes=loaded.notes + fitted.notes, data=loaded)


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
    hold_out: bool = False,
    progress: bool = False,
) -> Fit:
    """Fit curves that are already loaded. `hold_out` also measures the error on held-out ones."""
    _check_choices(model, recipe, prior, seed)
    loaded = data if isinstance(data, CurveSet) else CurveSet(list(data), [], {})
    curves, properties = loaded.curves, properties or {}
    if model in CLOSED_FORMS:
        closed = fit_closed_form(curves, model, properties, dynamic_options, hold_out=hold_out)
        band = tabulate_band(closed.law, fit_prior(closed.isothermal_curves, closed.law))
        law = closed.law.replace(uncertainty=band)
        return Fit(law, closed.isothermal_curves, closed.notes, closed_form=closed)

    learner = Learner(model, recipe == "paper", seed, progress, allow_temperature_anomaly)
    if prior == "arrhenius":
        law, fitted = learner.learn(curves)
        result = Fit(
            law.with_properties(**properties), list(curves), learning_notes(law, curves), fitted
        )
        errors = learner.validate(curves, loaded.correct_only) if hold_out else {}
    else:

        def fit_backbone(some: Sequence[Curve]) -> ClosedFormFit:
            return fit_closed_form(some, prior, properties, dynamic_options, hold_out=False)

        closed = fit_backbone(curves)
        law, fitted = learner.learn(closed.isothermal_curves, closed.law)
        law = law.with_properties(**closed.law.properties)
        # The closed form's misses are not the network's.
        notes = [f"Prior: {note}" for note in closed.notes]
        notes += learning_notes(law, closed.isothermal_curves)
        result = Fit(law, closed.isothermal_curves, notes, fitted, closed)
        errors = learner.validate(curves, fit_backbone=fit_backbone) if hold_out else {}
    validation = {**law.document["validation"], **errors}
    return dataclasses.replace(result, law=result.law.replace(validation=validation))


def _split_options(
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
            raise FlowstressError(f"{name} is only for Johnson-Cook and JC-P4, as model or prior")
    if for_data.get("heating") == "none":  # The curves are isothermal already.
        for_model.setdefault("heat_fraction", 0.0)
    for_data["model_integrates_heating"] = integrates_heating
    return DataOptions(**for_data), DynamicOptions(**for_model)


def _check_choices(model: str, recipe: str, prior: str, seed: int) -> None:
    for name, given, known in (
        ("model", model, MODELS),
        ("recipe", recipe, RECIPES),
        ("prior", prior, PRIORS),
    ):
        if given not in known:
            raise FlowstressError(f"the {name} must be one of {', '.join(known)}, not {given!r}")
    if recipe == "paper" and model not in ("physicsinit", "direct", "arrhenius"):
        raise FlowstressError("the paper's recipe is for physicsinit, direct and arrhenius")
    if prior != "arrhenius" and (model, recipe) != ("physicsinit", "default"):
        raise FlowstressError("only physicsinit, with the default recipe, takes another prior")
    if not 0 <= seed < 2**32:
        raise FlowstressError(f"the seed must lie between 0 and {2**32 - 1}, not {seed}")
