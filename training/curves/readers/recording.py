"""A test as its file holds it, before units, measures and conditions are settled."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from flowstress.plugin.tables.headers import Column

# What holds for a whole test, and so may stand in a list of tests or above a table.
FACTS = (
    "temperature",
    "strain_rate",
    "height",
    "diameter",
    "final_height",
    "barrel_diameter",
    "bore",
    "final_bore",
    "friction",
)


class Reading(NamedTuple):
    """A number or an array as written. Its unit is asked for only when it is needed."""

    numbers: Any
    column: Column

    @property
    def value(self) -> Any:
        return self.column.convert(self.numbers)


@dataclass
class Recording:
    source: str
    signals: dict[str, Reading]
    facts: dict[str, Reading] = field(default_factory=dict)
    test_id: str = ""
    names: tuple[str, ...] = ()
    """Those of its test, sheet and file, which may give its conditions or its row in a list."""
    material: str = ""
