"""One export: the law, where it goes and the user's options; and what a target makes of it."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from flowstress.export.common.units import Units
from flowstress.plugin import FlowstressError, Law
from flowstress.plugin.advice import option
from flowstress.plugin.properties import USUAL_HEAT_FRACTION
from flowstress.plugin.temperatures import flow_depends_on_temperature
from flowstress.plugin.units import ROOM_TEMPERATURE

SHARED_OPTIONS = ("units", "temperature_scale", "material")
ELEMENTS = {"solid": 0, "plane-stress": 1}
"""The VUMAT's constant for each."""
_LIMITS = {
    "heat_fraction": (0.0, 1.0, ""),
    "tolerance": (1e-4, 0.1, "; it is a fraction, so 0.01 is 1%"),
    "max_strain": (0.01, 100.0, ""),
    "max_rate": (1e-6, 1e9, " /s"),
    "at_rate": (0.0, 1e9, " /s"),
    "at_temperature": (0.0, 1e4, " K"),
}


@dataclass(frozen=True)
class Job:
    """Options are in MPa, seconds and kelvin."""

    law: Law
    target: str
    path: Path
    units: Units
    name: str = "flowstress"
    float32: bool = False
    network: bool = False
    heat_fraction: float = USUAL_HEAT_FRACTION
    tolerance: float = 0.01
    max_strain: float | None = None
    max_rate: float | None = None
    temperature_range: tuple[float, float] | None = None
    at_rate: float | None = None
    at_temperature: float | None = None
    tabulate: bool = False
    table_3d: bool = False
    elements: str = "solid"

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,39}", self.name):
            raise FlowstressError("a name is a letter and up to 39 letters, digits or underscores")
        for keyword, (low, high, hint) in _LIMITS.items():
            value = getattr(self, keyword)
            if value is not None and not low <= value <= high:
                raise FlowstressError(
                    f"{keyword} is {value:g}, but must lie between {low:g} and {high:g}{hint}"
                )
        if self.elements not in ELEMENTS:
            raise FlowstressError(f"elements is not one of {', '.join(ELEMENTS)}")
        span = self.temperature_range
        if span is not None and not (len(span) == 2 and 0.0 <= span[0] < span[1] <= 1e4):
            raise FlowstressError("temperature_range must be two rising temperatures up to 10000 K")
        for whole, part in (("temperature_range", "at_temperature"), ("max_rate", "at_rate")):
            if getattr(self, whole) is not None and getattr(self, part) is not None:
                raise FlowstressError(f"give {whole} or {part}, not both")

    @property
    def flow(self) -> dict[str, Any]:
        return self.law.document["flow"]

    @property
    def last_strain(self) -> float:
        return self.max_strain or 3.0

    @property
    def reference_temperature(self) -> float:
        return self.flow.get("reference_temperature", ROOM_TEMPERATURE)

    @property
    def element_constant(self) -> int:
        return ELEMENTS[self.elements]

    @property
    def refuses_zero(self) -> bool:
        """Whether a temperature of 0, which a solver passes when the model sets none, is an error.

        A closed form is level below its reference temperature, so it is right for a cold job.
        """
        in_kelvin = self.units.scale.absolute_zero == 0.0
        return in_kelvin and self.flow["kind"] == "spline" and flow_depends_on_temperature(self.law)

    @property
    def is_elastic(self) -> bool:
        return {"young", "poisson"} <= self.law.properties.keys()

    def beside(self, ending: str) -> Path:
        """A companion file. Its name has one dot, as Abaqus demands, and no other export's name."""
        return self.path.with_name(re.sub(r"\W", "_", self.path.name) + "_" + ending)

    def property_table(self, name: str) -> tuple[list[float], list[float]]:
        """A property's temperatures and values, in the solver's units."""
        table, factor = self.law.properties[name], self.units.factor(name)
        return (
            [self.units.temperature(temperature) for temperature in table.temperatures],
            [value * factor for value in table.values],
        )

    def elastic_table(self) -> list[tuple[float, float, float]]:
        """Rows of Young's modulus, Poisson's ratio and temperature, in the solver's units."""
        tables = [self.law.properties[name].temperatures for name in ("young", "poisson")]
        kinks = sorted({kelvin for table in tables if len(table) > 1 for kelvin in table})
        return [
            (
                self.property_at("young", T),
                self.property_at("poisson", T),
                self.units.temperature(T),
            )
            for T in kinks or [ROOM_TEMPERATURE]
        ]

    def property_at(self, name: str, kelvin: float) -> float:
        return float(self.law.properties[name](kelvin)) * self.units.factor(name)

    def require(self, *names: str) -> None:
        if missing := [name for name in names if name not in self.law.properties]:
            raise FlowstressError(
                f"{self.target} needs {', '.join(missing)}, which the law lacks; "
                f"give {option('material')} with a preset or a TOML file"
            )


@dataclass(frozen=True)
class Product:
    """The export, its companions by the endings of their names, and remarks for the user."""

    content: str | bytes
    companions: dict[str, str]
    remarks: list[str] = field(default_factory=list)
