"""A closed-form law's best parameters, and what the curves can say about each."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from flowstress.plugin import FlowstressError, Law
from flowstress.training.dynamic.forms import Form, Unknown
from flowstress.training.dynamic.options import ROOM_TEMPERATURE, DynamicOptions
from flowstress.training.dynamic.problem import Problem
from flowstress.training.dynamic.samples import Sample, temperature_groups
from flowstress.training.dynamic.settling import find_settled_strain
from flowstress.training.dynamic.tail import with_supported_tail
from flowstress.training.dynamic.usual import (
    USUAL_C,
    USUAL_M,
    WIDE_RATE_SPAN,
    Usual,
    is_vague,
    vaguest,
)

_USUAL_REFERENCE_RATE = 0.01
_COLDEST_ROOM = 288.0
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
    law: Law
    parameters: dict[str, Parameter]
    scatter_assumed: bool
    settled_strain: float
    bends_in_rate: bool
    """The rates span enough to determine C, but no one value of it fits them."""


def calibrate(
    samples: Sequence[Sample], kind: str, melting_temperature: float, options: DynamicOptions
) -> Calibration:
    """Minimise the squared relative error, with the same weight for each tested condition.

    Where the curves say less about C, m or first yield than is known of metals in general, the
    usual value stands in: a free one would fit no better, and be wild outside the tests.
    """
    form = _form(samples, kind, melting_temperature, options)
    unknowns = form.unknowns(float(np.mean([sample.stress for sample in samples])), options)
    free = [name for name, unknown in unknowns.items() if unknown.low < unknown.high]
    one_start = len(temperature_groups([sample.curve for sample in samples])) == 1
    assumed: dict[str, Usual] = {}
    heated_alike = one_start and len({options.heat_kept(s.curve) for s in samples}) == 1
    if heated_alike and "m" in free and set(free) - {"C", "m"}:
        # Every curve passes through the same temperatures, so softening is just less hardening.
        assumed["m"] = USUAL_M.within(unknowns)
        free.remove("m")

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
    measured = ["C"] if max(rates) >= WIDE_RATE_SPAN * min(rates) else []
    bends_in_rate = bool(measured) and "C" in free and is_vague(problem, values, free, USUAL_C)
    # From several temperatures, the levels are needed at full weight to determine m.
    if bends_in_rate and one_start:
        problem = Problem(late, form, unknowns, _MISSED_LEVEL_WEIGHT)
        values = best(problem)
    while vague := vaguest(problem, values, free, measured):
        assumed[vague.name] = vague
        free.remove(vague.name)
        values = best(problem)

    widths, scatter_assumed = problem.half_widths(values, free, options.confidence)
    for name, usual in assumed.items():
        widths[name] = usual.spread
        for other, slope in problem.response(values, free, name).items():
            widths[other] = float(np.hypot(widths[other], slope * usual.spread))
    # Curves from one temperature show m only through their heating, and so its assumed fraction.
    parameters = {
        name: _parameter(
            unknown, values[name], widths.get(name), name in assumed, one_start and name == "m"
        )
        for name, unknown in unknowns.items()
    }
    law = form.law(values)
    if kind == "jc-p4":
        law = with_supported_tail(law, samples)
    return Calibration(law, parameters, scatter_assumed, settled, bends_in_rate)


def _form(
    samples: Sequence[Sample], kind: str, melting_temperature: float, options: DynamicOptions
) -> Form:
    """The law is flat below its references, so by default they lie at or below every test."""
    curves = [sample.curve for sample in samples]
    coldest = min(curve.temperature for curve in curves)
    rate = options.reference_rate or min(_USUAL_REFERENCE_RATE, *(curve.rate for curve in curves))
    # From room temperature, 1 − θᵐ cannot fall as steeply as the stress does in hot working.
    from_room = _COLDEST_ROOM <= coldest <= 0.5 * melting_temperature
    temperature = options.reference_temperature or (ROOM_TEMPERATURE if from_room else coldest)
    if temperature >= melting_temperature:
        raise FlowstressError(
            f"the reference temperature, {temperature:g} K, is not below melting at "
            f"{melting_temperature:g} K; give --reference-temperature '{coldest:g} K'"
        )
    references = {
        "reference_rate": rate,
        "reference_temperature": temperature,
        "melting_temperature": melting_temperature,
    }
    return Form(kind, float(max(curve.strain[-1] for curve in curves)), references)


def _parameter(
    unknown: Unknown, value: float, width: float | None, assumed: bool, indirect: bool
) -> Parameter:
    if width is None:
        return Parameter(value, unknown.unit, None, "fixed", True)
    at_bound = min(value - unknown.low, unknown.high - value) < _AT_BOUND * unknown.size
    status = "assumed" if assumed else "at bound" if at_bound else "fitted"
    wide = width > max(_WIDEST * abs(value), _NEGLIGIBLE * unknown.size)
    interval = (max(value - width, unknown.low), min(value + width, unknown.high))
    return Parameter(value, unknown.unit, interval, status, not (assumed or wide or indirect))
