"""A form's constants, as the user has fixed or bounded them."""

import math

from flowstress.plugin import FlowstressError
from flowstress.training.dynamic.options import DynamicOptions
from flowstress.training.forms._form import Constant, Form


def restricted_constants(form: Form, options: DynamicOptions) -> dict[str, Constant]:
    constants = form.constants()
    ranges = {**{name: (value, value) for name, value in options.fixed.items()}, **options.bounds}
    for name, (low, high) in ranges.items():
        if name not in constants:
            raise FlowstressError(
                f"{form.title} has no parameter {name}; it has {', '.join(constants)}"
            )
        if name in options.fixed and name in options.bounds:
            raise FlowstressError(f"{name} is both fixed and bounded; choose one")
        constants[name] = _restrict(name, constants[name], low, high)
    return constants


def _restrict(name: str, constant: Constant, low: float | None, high: float | None) -> Constant:
    # An open end keeps its default, unless the given end has passed that.
    if low is None:
        low = constant.low if high is None or high > constant.low else -math.inf
    if high is None:
        high = constant.high if low < constant.high else math.inf
    if low > high:
        raise FlowstressError(
            f"the lower bound of {name}, {low:g}, is above its upper, {high:g}; swap them"
        )
    low, high = max(low, constant.allowed.least), min(high, constant.allowed.most)
    if not (low <= high and low < math.inf and high > -math.inf):
        raise FlowstressError(f"{name} must be {constant.allowed.text}")
    return constant._replace(start=min(max(constant.start, low), high), low=low, high=high)
