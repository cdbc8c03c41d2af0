"""What a Johnson-Cook or JC-P4 fit is told, beyond its curves."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

from flowstress.plugin import FlowstressError
from flowstress.plugin.properties import USUAL_HEAT_FRACTION
from flowstress.training.curves.curve import EARLIEST_SETTLED, Curve

ROOM_TEMPERATURE = 298.0


@dataclass(frozen=True)
class DynamicOptions:
    """Units are MPa, 1/s and K."""

    fixed: Mapping[str, float] = field(default_factory=dict)
    """Parameters that are given and not fitted, such as {"m": 1.0}."""
    bounds: Mapping[str, tuple[float | None, float | None]] = field(default_factory=dict)
    """The lowest and highest value of a parameter. None leaves that end as it is."""
    heat_fraction: float = USUAL_HEAT_FRACTION
    """The share of plastic work that becomes heat; 0 for curves already made isothermal."""
    adiabatic_rate: float = 1.0
    """Curves at this rate or faster keep their heat, and slower ones are isothermal."""
    settled_strain: float | None = None
    """The plastic strain from which bar curves are fitted. By default found, from 0.02 to 0.05."""
    reference_rate: float | None = None
    """By default 0.01 /s, or the slowest test if that is slower."""
    reference_temperature: float | None = None
    """By default 298 K, or the coldest test if that is below 288 K or above half of melting."""
    melting_temperature: float | None = None
    """By default the material's."""
    confidence: float = 0.95

    def __post_init__(self) -> None:
        check_heat_fraction(self.heat_fraction)
        if not 0.0 <= self.scored_from < 1.0:
            raise FlowstressError(
                "the settled strain must be a fraction, from 0 to below 1, such as 0.03"
            )
        if not 0.5 <= self.confidence < 1.0:
            raise FlowstressError(
                "the confidence must be a fraction, from 0.5 to below 1, such as 0.95"
            )
        for name in (
            "adiabatic_rate",
            "reference_rate",
            "reference_temperature",
            "melting_temperature",
        ):
            if (value := getattr(self, name)) is not None:
                check_positive(name, value)

    @property
    def scored_from(self) -> float:
        """The plastic strain from which errors are counted. The fit has no say in it."""
        return EARLIEST_SETTLED if self.settled_strain is None else self.settled_strain

    def heat_kept(self, curve: Curve) -> float:
        """The share of plastic work whose heat softens this curve; none once it is corrected."""
        adiabatic = curve.rate >= self.adiabatic_rate and "heating" not in curve.corrections
        return self.heat_fraction if adiabatic else 0.0


def check_heat_fraction(fraction: float) -> None:
    if not 0.0 <= fraction <= 1.0:
        raise FlowstressError(
            f"the heat fraction must lie between 0 and 1, such as 0.9, not {fraction:g}"
        )


def check_positive(name: str, value: float) -> None:
    if not 0.0 < value < math.inf:
        raise FlowstressError(
            f"the {name.replace('_', ' ')} must be positive and finite, not {value:g}"
        )
