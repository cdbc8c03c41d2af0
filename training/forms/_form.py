"""What a closed form says about itself. Units are MPa, 1/s and K."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from flowstress.plugin import Law
from flowstress.plugin.units import ROOM_TEMPERATURE

Values = Mapping[str, float]
Points = tuple[np.ndarray, float, np.ndarray, np.ndarray]
"""One curve's strains, rate, temperatures and stresses."""

PROOF_STRAIN = 0.002
# Curves that start later than this do not show first yield.
YIELD_SHOWN = 0.015
# A laboratory is this warm (K).
ROOM = (288.0, 303.0)


class Allowed(NamedTuple):
    """The values for which the equation makes sense, in words and as a closed range."""

    text: str = "finite"
    least: float = -math.inf
    most: float = math.inf


POSITIVE, NOT_NEGATIVE = Allowed("above 0", 1e-6), Allowed("0 or more", 0.0)


class Constant(NamedTuple):
    """A constant before the fit, with its usual range. It is fixed if that is one value."""

    start: float
    size: float
    """A change of this much alters the stress greatly."""
    low: float = -math.inf
    high: float = math.inf
    unit: str = ""
    allowed: Allowed = Allowed()

    def nearest(self, value: float) -> float:
        return min(max(value, self.low), self.high)


class Usual(NamedTuple):
    """By general knowledge, a constant lies within `spread` of `value` for most metals."""

    name: str
    value: float
    spread: float
    unseen: bool = False
    """No curve shows it, so a fitted value far from this one is no evidence against it."""


@dataclass(frozen=True)
class Form(ABC):
    """All of a law but its constants. A new one needs `title`, `constants` and `stress_at`."""

    title: ClassVar[str]
    usual_rate: ClassVar[Usual | None] = None
    usual_softening: ClassVar[Usual | None] = None
    """The one constant that sets the change with rate, or with temperature, if there is one."""

    mean_stress: float = 1.0
    strain_limit: float = 1.0
    """The mean stress and the largest strain of the curves."""
    reference_rate: float = 1.0
    reference_temperature: float = ROOM_TEMPERATURE
    melting_temperature: float = math.inf

    @abstractmethod
    def constants(self) -> dict[str, Constant]: ...

    @abstractmethod
    def stress_at(
        self, strain: np.ndarray, rate: np.ndarray, temperature: np.ndarray
    ) -> Callable[[Values], np.ndarray]:
        """The equation at these points, as a function of the constants."""

    def core_law(self, values: Values, curves: Sequence[Points]) -> Law | None:
        """The law, if the core has this form. Otherwise it is compiled to the spline."""
        return None

    def usual_yield(self, values: Values, first: float, last: float) -> Usual | None:
        """What stands in for first yield, where curves over these strains leave it vague."""
        return None

    def notes(self, law: Law, slowest: float) -> Iterator[str]:
        """What the user should know about this form, fitted to rates from `slowest` up."""
        return iter(())

    @property
    def references(self) -> dict[str, float]:
        names = ("reference_rate", "reference_temperature", "melting_temperature")
        return {name: getattr(self, name) for name in names}

    def first_yield(self) -> Constant:
        """The constant that is the stress at zero strain."""
        mean = self.mean_stress
        return Constant(0.7 * mean, mean, 0.01 * mean, unit="MPa", allowed=POSITIVE)


class Factored(Form):
    """σ = H(p) (1 + C ln(ṗ / ṗ₀)) (1 − θᵐ), θ = (T − Tr) / (Tm − Tr), as Johnson-Cook."""

    usual_rate, usual_softening = Usual("C", 0.015, 0.015), Usual("m", 1.0, 0.5)

    @abstractmethod
    def hardening_constants(self) -> dict[str, Constant]: ...

    @abstractmethod
    def hardening(self, values: Values, strain: np.ndarray) -> np.ndarray:
        """H(p), even for values that the core refuses: a search passes through them."""

    def constants(self) -> dict[str, Constant]:
        return self.hardening_constants() | {
            "C": Constant(0.015, 0.1, 0.0, 10.0, allowed=NOT_NEGATIVE),
            "m": Constant(1.0, 1.0, 0.1, 5.0, allowed=POSITIVE),
        }

    def stress_at(
        self, strain: np.ndarray, rate: np.ndarray, temperature: np.ndarray
    ) -> Callable[[Values], np.ndarray]:
        cold, melting = self.reference_temperature, self.melting_temperature
        faster = np.log(np.maximum(rate / self.reference_rate, 1.0))
        hotter = np.maximum(temperature - cold, 0.0) / (melting - cold)
        return lambda values: (
            self.hardening(values, strain)
            * (1.0 + values["C"] * faster)
            * (1.0 - hotter ** values["m"])
        )

    def early_line(self, values: Values, first: float, last: float) -> tuple[float, float]:
        """The line through the first third of H, back at zero strain; and H where that starts."""
        early = np.linspace(first, first + (last - first) / 3.0, 16)
        hardening = self.hardening(values, early)
        return float(np.polyfit(early, hardening, 1)[1]), float(hardening[0])

    def notes(self, law: Law, slowest: float) -> Iterator[str]:
        if slowest < self.reference_rate:
            yield "Some curves are slower than the reference rate; below it the law ignores rate."
        if self.reference_temperature > ROOM[1]:
            yield (
                f"The equation grows no stronger below its reference temperature, "
                f"{self.reference_temperature:g} K, so it underrates colder metal."
            )
