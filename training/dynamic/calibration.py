"""A closed-form law's best parameters, and what the curves can say about each."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from flowstress.plugin import FlowstressError
from flowstress.plugin.advice import option
from flowstress.plugin.units import ROOM_TEMPERATURE
from flowstress.training.curves.curve import in_series
from flowstress.training.dynamic.options import DynamicOptions
from flowstress.training.dynamic.problem import Problem
from flowstress.training.dynamic.restrictions import restricted_constants
from flowstress.training.dynamic.samples import Sample
from flowstress.training.dynamic.settling import find_settled_strain
from flowstress.training.forms._form import ROOM, Constant, Form, Usual

_USUAL_REFERENCE_RATE = 0.01
# Over this ratio of rates, the usual spread of C moves the stress by 10%: far more than specimens
# scatter. If C is still vague, the cause is the law's form, and a usual value would only fit worse.
WIDE_RATE_SPAN = 1000.0
# Tests whose heating for the same work differs by less than this factor show nothing through it.
_LIKE_HEATING = 2.0
# Nor do tests that all warm by less than this, in K for each MPa of work: a tenth of adiabatic.
_COOL = 0.03
# The confidence of one standard error.
_ONE_ERROR = 0.68
# A parameter is undetermined if its interval reaches this far from it, relative to its value,
# unless the whole interval is next to nothing, relative to its size.
_WIDEST, _NEGLIGIBLE = 0.5, 0.02
_AT_BOUND = 1e-5
# Where one slope in ln ṗ misses the curves' levels by some 10%, their shapes are still good to 1%.
# At full weight the levels would bend the hardening, as faster tests reach larger strains.
_MISSED_LEVEL_WEIGHT = 0.1


@dataclass(frozen=True)
class Parameter:
    value: float
    unit: str
    interval: tuple[float, float] | None
    """None if the user fixed the value."""
    status: str
    """"fitted", "fixed", "at bound", or "assumed" where a usual value stands in."""
    determined: bool


@dataclass(frozen=True)
class Calibration:
    form: Form
    values: dict[str, float]
    parameters: dict[str, Parameter]
    scatter_assumed: bool
    settled_strain: float
    bends_in_rate: bool
    """The rates span enough to determine the rate's constant, but no one value fits them."""
    error: float
    """The mean absolute relative error on the samples."""


def calibrate(
    samples: Sequence[Sample],
    kind: type[Form],
    melting_temperature: float,
    options: DynamicOptions,
    intervals: bool = True,
) -> Calibration:
    """Minimise the squared relative error, with the same weight for each tested condition.

    Where the curves say less about rate, softening or first yield than is known of metals in
    general, the usual value stands in: a free one would fit no better, and be wild beyond them.
    """
    form = _form(samples, kind, melting_temperature, options)
    unknowns = restricted_constants(form, options)
    free = [name for name, unknown in unknowns.items() if unknown.low < unknown.high]
    one_start = len(in_series([sample.curve for sample in samples], "temperature")) == 1
    rate, softening = form.usual_rate, form.usual_softening
    usuals = [usual for usual in (rate, softening) if usual]
    assumed: dict[str, Usual] = {}

    def assume(usual: Usual) -> None:
        assumed[usual.name] = usual._replace(value=unknowns[usual.name].nearest(usual.value))
        free.remove(usual.name)

    hardens = set(free) - {usual.name for usual in usuals}
    if softening and softening.name in free and hardens and one_start and _heated_alike(samples):
        # Every curve passes through the same temperatures, so softening is just less hardening.
        assume(softening)

    def best(problem: Problem) -> dict[str, float]:
        return problem.solve(free, {name: usual.value for name, usual in assumed.items()})

    settled = options.settled_strain
    if settled is None:
        whole = Problem(samples, form, unknowns)
        settled = find_settled_strain(
            samples, lambda some: whole.errors(best(Problem(some, form, unknowns)))
        )
    late = [sample.settled_at(settled) for sample in samples]
    problem = Problem(late, form, unknowns)
    values = best(problem)
    rates = [sample.curve.rate for sample in samples]
    errors, _ = problem.half_widths(values, free, _ONE_ERROR)
    bends_in_rate = False
    if rate and max(rates) >= WIDE_RATE_SPAN * min(rates):
        usuals.remove(rate)
        bends_in_rate = 2.0 * errors.get(rate.name, 0.0) > rate.spread
    # From several temperatures, the levels are needed at full weight to determine m.
    if bends_in_rate and one_start:
        problem = Problem(late, form, unknowns, _MISSED_LEVEL_WEIGHT)
        values = best(problem)
        errors, _ = problem.half_widths(values, free, _ONE_ERROR)
    while vague := _vaguest(problem, values, errors, usuals):
        assume(vague)
        values = best(problem)
        errors, _ = problem.half_widths(values, free, _ONE_ERROR)
    error = float(np.abs(problem.errors(values)).mean())
    if not intervals:
        return Calibration(form, values, {}, False, settled, bends_in_rate, error)

    widths, scatter_assumed = problem.half_widths(values, free, options.confidence)
    for name, usual in assumed.items():
        widths[name] = usual.spread
        for other, slope in problem.response(values, free, name).items():
            widths[other] = float(np.hypot(widths[other], slope * usual.spread))
    # Curves from one temperature show m only through their heating, and so its assumed fraction.
    indirect = softening.name if softening and one_start else None
    parameters = {
        name: _parameter(unknown, values[name], widths.get(name), name in assumed, name == indirect)
        for name, unknown in unknowns.items()
    }
    return Calibration(form, values, parameters, scatter_assumed, settled, bends_in_rate, error)


def _heated_alike(samples: Sequence[Sample]) -> bool:
    """Whether all specimens stay cool, or all keep about as much of their heat."""
    kept = [(s.temperature[-1] - s.curve.temperature) / (s.stress.mean() * s.end) for s in samples]
    return max(kept) <= _LIKE_HEATING * min(kept) or max(kept) < _COOL


def _vaguest(
    problem: Problem, values: dict[str, float], errors: dict[str, float], usuals: list[Usual]
) -> Usual | None:
    """The free constant that most needs its usual value, if any does.

    One does if two of its standard `errors` exceed its usual spread, and reach its usual value.
    """
    first_yield = problem.form.usual_yield(values, problem.strain.min(), problem.strain.max())
    # First yield comes last, because a vague rate or softening makes it vague too.
    for choices in (usuals, [first_yield] if first_yield else []):
        vague = [
            usual
            for usual in choices
            if (reach := 2.0 * errors.get(usual.name, 0.0)) > usual.spread
            and (usual.unseen or reach > abs(values[usual.name] - usual.value))
        ]
        if vague:
            return max(vague, key=lambda usual: errors[usual.name] / usual.spread)
    return None


def _form(
    samples: Sequence[Sample], kind: type[Form], melting_temperature: float, options: DynamicOptions
) -> Form:
    """The law is flat below its references, so by default they lie at or below every test."""
    curves = [sample.curve for sample in samples]
    coldest = min(curve.temperature for curve in curves)
    rate = options.reference_rate or min(_USUAL_REFERENCE_RATE, *(curve.rate for curve in curves))
    # From room temperature, 1 − θᵐ cannot fall as steeply as the stress does in hot working.
    from_room = ROOM[1] < coldest <= 0.5 * melting_temperature
    temperature = options.reference_temperature or (ROOM_TEMPERATURE if from_room else coldest)
    if temperature >= melting_temperature:
        raise FlowstressError(
            f"the reference temperature, {temperature:g} K, is not below melting at "
            f"{melting_temperature:g} K; give {option('reference_temperature', f'{coldest:g} K')}"
        )
    mean_stress = float(np.mean([sample.stress for sample in samples]))
    limit = max(sample.end for sample in samples)
    return kind(mean_stress, limit, rate, temperature, melting_temperature)


def _parameter(
    unknown: Constant, value: float, width: float | None, assumed: bool, indirect: bool
) -> Parameter:
    if width is None:
        return Parameter(value, unknown.unit, None, "fixed", True)
    at_bound = min(value - unknown.low, unknown.high - value) < _AT_BOUND * unknown.size
    status = "assumed" if assumed else "at bound" if at_bound else "fitted"
    wide = width > max(_WIDEST * abs(value), _NEGLIGIBLE * unknown.size)
    interval = (max(value - width, unknown.low), min(value + width, unknown.high))
    return Parameter(value, unknown.unit, interval, status, not (assumed or wide or indirect))
