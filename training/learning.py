"""Clean curves in; a model, compiled to a spline law with its errors and its band, out."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from flowstress.plugin import Box, FlowstressError, Law
from flowstress.plugin.advice import option
from flowstress.plugin.properties import preset_names
from flowstress.plugin.units import ZERO_CELSIUS
from flowstress.training.compilation.hardening import Choice, Hardening
from flowstress.training.compilation.spline import SCORING_TOLERANCE, compile_model
from flowstress.training.curves.corrections.applying import BAR_PRIOR
from flowstress.training.curves.corrections.heating import made_isothermal
from flowstress.training.curves.curve import (
    BAR_RATE,
    EARLIEST_SETTLED,
    MOST_CONDITIONS,
    WARM,
    Curve,
    grouped,
    tested_box,
)
from flowstress.training.dynamic.fitting import ClosedForm
from flowstress.training.method import Fit, Fitted, where_possible
from flowstress.training.models import arrhenius
from flowstress.training.models.conditions import ConditionTable
from flowstress.training.models.domain import domain_of
from flowstress.training.models.model import Model
from flowstress.training.models.prior.surface import Prior, fit_prior
from flowstress.training.validation import GROUPS, LEAST_CONDITIONS

# Without a prior to supply the rest, a model needs a grid of two temperatures and two rates.
_LEAST_GRID = 4
# A rise of ln σ with temperature that is past specimens' scatter, if two rates or more agree on it.
_REAL_RISE = 0.1
# With fewer curves, the scatter that the prior finds is mostly what it assumed.
_LEAST_FOR_SCATTER = 9
# Smaller ones are left to the report and the law file.
_NOTABLE_OVERRIDE = 0.01


class Lesson(NamedTuple):
    """Isothermal curves, with what was found from them and from no others."""

    curves: Sequence[Curve]
    tested: Box
    domain: Box
    prior: Prior
    hardening: Hardening


Trainer = Callable[[list[Lesson]], Sequence[Model | None]]
"""A model for each lesson. The first is the fit's own; a later one that fails is None."""


def one_by_one(train: Callable[[Lesson], Model]) -> Trainer:
    return lambda lessons: [train(lessons[0]), *where_possible(train, lessons[1:])]


def arrhenius_trainer() -> Trainer:
    return one_by_one(lambda lesson: arrhenius.calibrate(lesson.curves))


def prior_trainer() -> Trainer:
    return one_by_one(lambda lesson: lesson.prior)


def network_trainer(with_prior: bool, seed: int, progress: bool) -> Trainer:
    def train(lessons: list[Lesson]) -> Sequence[Model]:
        from flowstress.training.models import physicsinit  # torch takes a second to load.

        taught = [
            physicsinit.Lesson(_without_scatter(curves, prior), prior.log_stress, domain)
            if with_prior
            else physicsinit.Lesson(curves, None, domain)
            for curves, _, domain, prior, _ in lessons
        ]
        return physicsinit.train_many(taught, seed, progress)

    return train


def _without_scatter(curves: Sequence[Curve], prior: Prior) -> Sequence[Curve]:
    return curves if len(curves) < _LEAST_FOR_SCATTER else list(map(prior.without_scatter, curves))


def paper_trainer(variant: str, seed: int, progress: bool) -> Trainer:
    def train(lesson: Lesson) -> Model:
        from flowstress.training.models.paper_recipe import train_paper

        return train_paper(lesson.curves, lesson.domain, seed, variant=variant, progress=progress)

    return one_by_one(train)


@dataclass(frozen=True)
class Learner:
    """The method that trains a model and compiles it."""

    name: str
    train: Trainer
    allow_temperature_anomaly: bool = False
    needs_grid: bool = True
    backbone: ClosedForm | None = None
    """A form to centre the prior on, in place of Arrhenius. It takes out the curves' heating."""
    groups: Sequence[str] = GROUPS
    continuation: Choice = "auto"

    @property
    def scored_from(self) -> float:
        return self.backbone.scored_from if self.backbone else EARLIEST_SETTLED

    def with_temperatures(self, curves: Sequence[Curve]) -> list[Curve]:
        if self.backbone:
            return self.backbone.with_temperatures(curves)
        return [replace(curve, actual_temperature=None) for curve in curves]

    def fit(self, curves: Sequence[Curve], subsets: Sequence[Sequence[Curve]]) -> Fitted:
        self._require_enough(curves)
        closed = self.backbone.fit(curves, []).fit.closed_form if self.backbone else None
        own = self._lesson(closed.isothermal_curves, closed.law) if closed else self._lesson(curves)
        others = where_possible(self._refit_lesson, subsets)
        model, *rest = self.train([own, *filter(None, others)])
        assert model is not None
        flow, record = compile_model(
            model, own.domain, self.allow_temperature_anomaly, hardening=own.hardening
        )
        law = Law.create(self.name, flow)

        def compiled(lesson: Lesson) -> Law | None:
            if (refit := rest.pop(0)) is None:
                return None
            anomaly = self.allow_temperature_anomaly
            return Law.create(
                "",
                compile_model(refit, lesson.domain, anomaly, SCORING_TOLERANCE, lesson.hardening)[
                    0
                ],
            )

        sections: dict[str, Any] = {
            "tested_box": own.tested,
            "domain": own.domain,
            "validation": {"spline": record},
            "model": model.to_document(),
            "continuation": own.hardening.to_document(),
        }
        notes = [f"Prior: {note}" for note in closed.notes] if closed else []
        notes += _notes(law, record, own.curves) + _hardening_notes(own.hardening)
        if not self.needs_grid and len(own.curves) >= _LEAST_FOR_SCATTER:
            sections["validation"] = {"spline": record, "specimen_scatter": own.prior.scatter}
            notes.append(
                f"Specimens scatter by about {own.prior.scatter:.1%}, and the law follows them "
                "no closer."
            )
        fit = Fit(law, list(own.curves), notes, model, closed)
        return Fitted(fit, sections, where_possible(compiled, others), own.prior)

    def _lesson(self, curves: Sequence[Curve], backbone: Law | None = None) -> Lesson:
        tested = (backbone.tested_box if backbone else None) or tested_box(curves)
        domain, hardening = domain_of(tested), Hardening.of(curves, self.continuation)
        prior = fit_prior(hardening.lengthened(curves), backbone, domain)
        return Lesson(curves, tested, domain, prior, hardening)

    def _refit_lesson(self, curves: Sequence[Curve]) -> Lesson:
        if self.backbone is None:
            return self._lesson(curves)
        law, settled = self.backbone.refit(curves)
        return self._lesson([made_isothermal(curve, law, settled) for curve in curves], law)

    def _require_enough(self, curves: Sequence[Curve]) -> None:
        """A refusal names every change to the command that these curves need."""
        conditions = {(curve.temperature, curve.rate) for curve in curves}
        if len(conditions) > MOST_CONDITIONS:
            raise FlowstressError(
                f"{len(conditions)} pairs of temperature and rate are more than the limit of "
                f"{MOST_CONDITIONS}; give each test's nominal values"
            )
        spans = all(len(grouped(curves, axis)) > 1 for axis in ("temperature", "rate"))
        if self.backbone or (len(conditions) >= _LEAST_GRID and spans):
            return
        changes = [f"leave out {option('model')} and {option('recipe')}"] * self.needs_grid
        # Bar curves soften by their own heat, which only a closed form takes out without a grid.
        # One or two curves cannot show the trends of hot work, but those of cold work are small.
        too_few = len(conditions) < LEAST_CONDITIONS and max(conditions)[0] >= WARM
        if too_few or any(curve.rate >= BAR_RATE for curve in curves):
            changes.append(
                f"add {option('prior', BAR_PRIOR)} {option('material', 'NAME')}, where NAME is "
                f"the metal: {', '.join(preset_names())}, or a TOML file of its properties"
            )
        if changes:
            tested = [f"{t - ZERO_CELSIUS:.5g} °C at {r:g} /s" for t, r in sorted(conditions)]
            raise FlowstressError(
                f"too few tests ({'; '.join(tested[:3])}{'; …' * (len(tested) > 3)}) for a model "
                f"that needs {_LEAST_GRID} conditions over two temperatures and two rates. To fit "
                f"these as they are, {', and '.join(changes)}"
            )


def _hardening_notes(hardening: Hardening) -> list[str]:
    if not (still := hardening.degrees > 0.5).any():
        return []
    share = hardening.shares[still].mean()
    how = f"goes on as {share:.0%} Swift's law and {1.0 - share:.0%} Voce's"
    return [
        f"Curves that still harden at their ends: {still.sum()}. Beyond them nothing was measured; "
        f"the law {'stays level' if hardening.choice == 'level' else how}, and its band spans "
        f"Swift's and Voce's. To choose, use {option('continuation')}."
    ]


def _notes(law: Law, record: dict[str, Any], curves: Sequence[Curve]) -> list[str]:
    """Where the law is not measured, or is not its model."""
    notes = []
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
                f"{option('allow_temperature_anomaly', True)}."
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
                f"{option('allow_temperature_anomaly', True)}; if not, correct those tests' "
                "temperatures"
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
