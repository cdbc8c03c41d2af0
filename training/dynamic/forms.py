"""The parameters of Johnson-Cook and JC-P4: their ranges, and the law that they make."""

import dataclasses
import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from flowstress.plugin import FlowstressError, Law, jc_p4, johnson_cook
from flowstress.training.dynamic.options import DynamicOptions

TITLES = {"jc-p4": "JC-P4", "johnson-cook": "Johnson-Cook"}
QUARTIC = tuple(f"k{power}" for power in range(5))
# The values that the core accepts, as the message states them and as a closed range.
_POSITIVE = ("above 0", 1e-6, math.inf)
_NOT_NEGATIVE = ("0 or more", 0.0, math.inf)
_ALLOWED = {
    "A": _POSITIVE,
    "k0": _POSITIVE,
    "m": _POSITIVE,
    "B": _NOT_NEGATIVE,
    "C": _NOT_NEGATIVE,
    "n": ("above 0 and at most 2", 1e-6, 2.0),
}


@dataclass(frozen=True)
class Unknown:
    """A parameter before the fit. It is fixed if its range is one value."""

    start: float
    size: float
    """A change of this much alters the stress greatly."""
    low: float = -math.inf
    high: float = math.inf
    unit: str = ""

    def nearest(self, value: float) -> float:
        return min(max(value, self.low), self.high)


@dataclass(frozen=True)
class Form:
    """All of a law but its fitted parameters."""

    kind: str
    strain_limit: float
    references: Mapping[str, float]
    """The reference rate, reference temperature and melting temperature, as keywords."""

    def hardening(self, values: Mapping[str, float], strain: np.ndarray) -> np.ndarray:
        """Outside the core, because a search passes through quartics that the core refuses."""
        if self.kind == "jc-p4":
            return np.polynomial.polynomial.polyval(strain, [values[name] for name in QUARTIC])
        return values["A"] + values["B"] * strain ** values["n"]

    def factors(self, C: float, m: float) -> Law:
        """The rate and thermal factors, as the core runs them, on a stress of 1."""
        return johnson_cook(1.0, C=C, m=m, **self.references)

    def law(self, values: Mapping[str, float]) -> Law:
        if self.kind == "johnson-cook":
            return johnson_cook(**values, **self.references)
        quartic = [values[name] for name in QUARTIC]
        try:
            return jc_p4(quartic, self.strain_limit, values["C"], values["m"], **self.references)
        except FlowstressError as error:
            raise FlowstressError(
                f"the best fit is not a usable law: {error}; use johnson-cook in place of jc-p4, "
                "with no --fix or --bound of k0 to k4"
            ) from error

    def unknowns(self, stress: float, options: DynamicOptions) -> dict[str, Unknown]:
        """The parameters for curves of this mean stress, as the user has fixed or bounded them."""
        first = Unknown(0.7 * stress, stress, 0.01 * stress, unit="MPa")
        if self.kind == "jc-p4":
            unknowns = {
                name: Unknown(0.0, stress / self.strain_limit**power, unit="MPa")
                if power
                else first
                for power, name in enumerate(QUARTIC)
            }
        else:
            rise = stress / math.sqrt(self.strain_limit)
            unknowns = {
                "A": first,
                "B": Unknown(0.3 * rise, rise, 0.0, unit="MPa"),
                "n": Unknown(0.5, 1.0, 0.01, 1.0),
            }
        unknowns |= {"C": Unknown(0.015, 0.1, 0.0, 10.0), "m": Unknown(1.0, 1.0, 0.1, 5.0)}

        for name in (*options.fixed, *options.bounds):
            if name not in unknowns:
                raise FlowstressError(
                    f"{TITLES[self.kind]} has no parameter {name}; it has {', '.join(unknowns)}"
                )
            if name in options.fixed and name in options.bounds:
                raise FlowstressError(f"{name} is both fixed and bounded; choose one")
        for name, value in options.fixed.items():
            unknowns[name] = _restrict(name, unknowns[name], value, value)
        for name, (low, high) in options.bounds.items():
            unknowns[name] = _restrict(name, unknowns[name], low, high)
        return unknowns


def _restrict(name: str, unknown: Unknown, low: float | None, high: float | None) -> Unknown:
    allowed, least, most = _ALLOWED.get(name, ("finite", -math.inf, math.inf))
    # An open end keeps its default, unless the given end has passed that.
    if low is None:
        low = unknown.low if high is None or high > unknown.low else -math.inf
    if high is None:
        high = unknown.high if low < unknown.high else math.inf
    if low > high:
        raise FlowstressError(
            f"the lower bound of {name}, {low:g}, is above its upper, {high:g}; swap them"
        )
    low, high = max(low, least), min(high, most)
    if not (low <= high and low < math.inf and high > -math.inf):
        raise FlowstressError(f"{name} must be {allowed}")
    restricted = dataclasses.replace(unknown, low=low, high=high)
    return dataclasses.replace(restricted, start=restricted.nearest(unknown.start))
