"""Clean curves in; a model, compiled to a spline law with its errors and its band, out."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from flowstress.plugin import Box, FlowstressError, Law
from flowstress.plugin.properties import preset_names
from flowstress.plugin.units import ZERO_CELSIUS
from flowstress.training.compilation.spline import compile_model
from flowstress.training.curves.curve import BAR_RATE, Curve, grouped, tested_box
from flowstress.training.dynamic import ClosedFormFit
from flowstress.training.dynamic.fitting import make_isothermal
from flowstress.training.models import arrhenius
from flowstress.training.models.conditions import ConditionTable
from flowstress.training.models.domain import domain_of
from flowstress.training.models.model import LogStress, Model
from flowstress.training.models.prior.surface import fit_prior
from flowstress.training.uncertainty import tabulate_band
from flowstress.training.validation import EDGES, curve_errors, held_out_errors, misfit_notes

LEAST_CONDITIONS, MOST_CONDITIONS = 4, 1000
# Three curves show a trend and its bend; the default prior supplies the rest.
_LEAST_WITH_PRIOR = 3
# A rise of ln σ with temperature that is past specimens' scatter, if two rates or more agree on it.
_REAL_RISE = 0.1
# Smaller ones are left to the report and the law file.
_NOTABLE_OVERRIDE = 0.01


@dataclass(frozen=True)
class Learner:
    """How a model is made from curves."""

    model: str = "physicsinit"
    paper_recipe: bool = False
    seed: int = 0
    progress: bool = False
    allow_temperature_anomaly: bool = False

    def learn(self, curves: Sequence[Curve], backbone: Law | None = None) -> tuple[Law, Model]:
        """`backbone` is a law to centre the prior on, in place of Arrhenius."""
        self._require_enough(curves, backbone is not None)
        tested = (backbone.tested_box if backbone else None) or tested_box(curves)
        domain = domain_of(tested)
        prior = fit_prior(curves, backbone, domain)
        model = self._train(curves, prior.log_stress, domain)
        flow, record = compile_model(model, domain, self.allow_temperature_anomaly)
        law = Law.create(self.model, flow)
        errors = _errors(law, curves)
        sections = {
            "tested_box": tested,
            "domain": domain,
            "validation": {"fitted_error": errors.mean(), "spline": record},
            "uncertainty": tabulate_band(law, prior),
            "model": model.to_document(),
        }
        return Law.create(self.model, flow, **sections), model

    def validate(
        self,
        curves: Sequence[Curve],
        correct_only: Callable[[list[Curve]], list[Curve]] = list,
        fit_backbone: Callable[[Sequence[Curve]], ClosedFormFit] | None = None,
    ) -> dict[str, Any]:
        """Errors on held-out curves. A refit sees none of their stresses; its domain spans them.

        Beyond the tests the default network follows its prior closely, so the prior, which is many
        times as quick to refit, stands in for it.
        """
        by_prior = self._is_default
        spanning = fit_backbone is None and _spans(curves)

        def score(training: list[Curve], held_out: list[Curve]) -> float:
            if len(_conditions(training)) < _LEAST_WITH_PRIOR or (
                spanning and not _spans(training)
            ):
                raise FlowstressError("too few curves are left to stand for the whole fit")
            training, domain = correct_only(training), domain_of(tested_box(curves))
            if fit_backbone is not None:
                closed = fit_backbone(training)
                model: Any = fit_prior(closed.isothermal_curves, closed.law, domain)
                held_out = [
                    make_isothermal(curve, closed.law, closed.options) for curve in held_out
                ]
            else:
                model = (
                    fit_prior(training, None, domain)
                    if by_prior
                    else self._train(training, None, domain)
                )
            return float(curve_errors(model.log_stress, held_out).mean())

        # The paper's recipe takes long enough with one more fit.
        groups = (
            EDGES[:1] if self.paper_recipe and self.model != "arrhenius" else (*EDGES, "scattered")
        )
        errors = held_out_errors(curves, score, groups)
        return {
            "held_out_error": np.mean(list(errors.values())) if errors else None,
            "held_out": errors,
            "held_out_model": "prior" if by_prior else self.model,
        }

    @property
    def _is_default(self) -> bool:
        return self.model == "physicsinit" and not self.paper_recipe

    def _require_enough(self, curves: Sequence[Curve], has_backbone: bool) -> None:
        """A refusal names every change to the command that these curves need."""
        conditions = _conditions(curves)
        if len(conditions) > MOST_CONDITIONS:
            raise FlowstressError(
                f"{len(conditions)} pairs of temperature and rate are more than the limit of "
                f"{MOST_CONDITIONS}; give each test's nominal values"
            )
        if has_backbone or (len(conditions) >= LEAST_CONDITIONS and _spans(curves)):
            return
        # Bar curves soften by their own heat, which only a closed form takes out without a grid.
        fast = any(curve.rate >= BAR_RATE for curve in curves)
        needs_closed_form = fast or len(conditions) < _LEAST_WITH_PRIOR
        if self._is_default and not needs_closed_form:
            return
        changes = [] if self._is_default else ["leave out --model and --recipe"]
        if needs_closed_form:
            changes.append(
                "add --prior jc-p4 --material NAME, where NAME is the metal: "
                f"{', '.join(preset_names())}, or a TOML file of its properties"
            )
        tested = [f"{t - ZERO_CELSIUS:.5g} °C at {r:g} /s" for t, r in sorted(conditions)]
        raise FlowstressError(
            f"too few tests ({'; '.join(tested[:3])}{'; …' * (len(tested) > 3)}) for a model that "
            f"needs {LEAST_CONDITIONS} conditions over two temperatures and two rates. To fit "
            f"these as they are, {', and '.join(changes)}"
        )

    def _train(self, curves: Sequence[Curve], prior: LogStress | None, domain: Box) -> Model:
        if self.model == "arrhenius":
            return arrhenius.calibrate(curves)
        # Imported here because torch takes a second to load.
        if self.paper_recipe:
            from flowstress.training.models.paper_recipe import train_paper

            return train_paper(
                curves, domain, self.seed, variant=self.model, progress=self.progress
            )
        from flowstress.training.models.physicsinit import train

        taught = prior if self.model == "physicsinit" else None
        return train(curves, taught, domain, self.seed, self.progress)


def _errors(law: Law, curves: Sequence[Curve]) -> np.ndarray:
    return curve_errors(lambda *at: np.log(law.evaluate(*at).stress), curves)


def _conditions(curves: Sequence[Curve]) -> set[tuple[float, float]]:
    return {(curve.temperature, curve.rate) for curve in curves}


def _spans(curves: Sequence[Curve]) -> bool:
    """Whether there are the two temperatures and two rates that the Arrhenius law needs."""
    return all(len(grouped(curves, condition)) > 1 for condition in ("temperature", "rate"))


def learning_notes(law: Law, curves: Sequence[Curve]) -> list[str]:
    """Where the law is not its curves, or not its model."""
    record, notes = law.document["validation"]["spline"], misfit_notes(curves, _errors(law, curves))
    if len(grouped(curves, "temperature")) == 1:
        notes.append(_one_value_note("temperature", f"{curves[0].temperature - ZERO_CELSIUS:g} °C"))
    if len(grouped(curves, "rate")) == 1:
        notes.append(_one_value_note("rate", f"{curves[0].rate:g} /s"))
    if record["largest_error"] > record["tolerance"]:
        notes.append(
            f"The model is so rough that the spline is up to {record['largest_error']:.2%} off."
        )
    if record["overridden"] and record["overridden"][0]["largest_change"] >= _NOTABLE_OVERRIDE:
        worst = record["overridden"][0]
        cold, hot = (value - ZERO_CELSIUS for value in worst["temperature"])
        notes.append(
            f"In {record['overridden_fraction']:.1%} of its domain the model fell with rate or "
            f"rose with temperature, and the law was kept in order instead. The largest "
            f"change, {worst['largest_change']:.1%}, is within {cold:.0f}–{hot:.0f} °C and "
            f"{worst['rate'][0]:.2g}–{worst['rate'][1]:.2g} /s."
        )
        if any(rise.max() > 0.0 for *_, rise in _rises(curves)) and not _rises_with_temperature(
            law
        ):
            notes[-1] += (
                " If the material really strengthens with temperature there, use "
                "--allow-temperature-anomaly."
            )
    return notes


def _one_value_note(condition: str, value: str) -> str:
    return (
        f"Every test is at {value}, so the law's change with {condition} is its prior's and was "
        f"not measured. Add tests at another {condition} before you use it far from there."
    )


def _rises_with_temperature(law: Law) -> bool:
    flow = law.document["flow"]
    lines = np.reshape(flow["coefficients"], (-1, len(flow["temperature_knots"]) + 2))
    return bool((np.diff(lines) > 0.0).any())


def check_temperature_order(curves: Sequence[Curve]) -> None:
    """Ask about curves that strengthen with temperature, which an ordered law would miss."""
    for cold, hot, rise in _rises(curves):
        if len(rise) > 1 and rise.min() > 0.0 and np.median(rise) > _REAL_RISE:
            raise FlowstressError(
                f"the tests at {hot - ZERO_CELSIUS:g} °C are {np.expm1(np.median(rise)):.0%} "
                f"stronger than those at {cold - ZERO_CELSIUS:g} °C, at all {len(rise)} rates. If "
                "the metal is, as in strain ageing or from ferrite to austenite, add "
                "--allow-temperature-anomaly; if not, correct those tests' temperatures"
            )


def _rises(curves: Sequence[Curve]) -> Iterator[tuple[float, float, np.ndarray]]:
    """Each two temperatures, with the rise of the mean ln σ at each rate that they share."""
    table = ConditionTable.of(curves)
    levels: dict[float, dict[float, float]] = {}
    for temperature, rate, level in zip(table.temperature, table.rate, table.level, strict=True):
        levels.setdefault(temperature, {})[rate] = level
    for cold, hot in itertools.combinations(sorted(levels), 2):
        if rates := levels[cold].keys() & levels[hot].keys():
            yield cold, hot, np.array([levels[hot][rate] - levels[cold][rate] for rate in rates])
