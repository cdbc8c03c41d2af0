"""What the fit of a closed form is told, beyond its curves."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

from flowstress.plugin import FlowstressError, Property
from flowstress.plugin.heating import USUAL_HEAT_FRACTION, Heating
from flowstress.training.curves.curve import EARLIEST_SETTLED


@dataclass(frozen=True)
class DynamicOptions:
    """Units are MPa, 1/s and K."""

    fixed: Mapping[str, float] = field(default_factory=dict)
    """Parameters that are given and not fitted, such as {"m": 1.0}."""
    bounds: Mapping[str, tuple[float | None, float | None]] = field(default_factory=dict)
    """The lowest and highest value of a parameter. None leaves that end as it is."""
    heat_fraction: float = USUAL_HEAT_FRACTION
    """The share of plastic work that becomes heat; 0 for curves already made isothermal."""
    adiabatic_rate: float | None = None
    """From this rate on a test loses no heat. By default 1 /s, if its height is not known."""
    settled_strain: float | None = None
    """The plastic strain from which bar curves are fitted. By default found, from 0.02 to 0.05."""
    reference_rate: float | None = None
    """By default 0.01 /s, or the slowest test if that is slower."""
    reference_temperature: float | None = None
    """By default the coldest test's; or the room's, if that is warm but below half of melting."""
    melting_temperature: float | None = None
    """By default the material's."""
    confidence: float = 0.95

    def __post_init__(self) -> None:
        self.heating({})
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

    def heating(self, properties: Mapping[str, Property]) -> Heating:
        """No height is assumed: from one temperature, m would rest on that guess."""
        return Heating(properties, self.heat_fraction, self.adiabatic_rate, usual_height=None)

    @property
    def scored_from(self) -> float:
        """The plastic strain from which errors are counted. The fit has no say in it."""
        return EARLIEST_SETTLED if self.settled_strain is None else self.settled_strain


def check_positive(name: str, value: float) -> None:
    if not 0.0 < value < math.inf:
        raise FlowstressError(
            f"the {name.replace('_', ' ')} must be positive and finite, not {value:g}"
        )
