"""What a column's header says: its quantity, its unit and its measure."""

import functools
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from flowstress.plugin import FlowstressError
from flowstress.training.curves.readers.vocabulary import MEASURES, QUANTITIES, TRUE_BY_NAME
from flowstress.training.curves.sheets import Row, to_text

_LONGEST_HEADER = 100
_NAMES: dict[str, list[tuple[str, int]]] = {}
for _quantity, (_, _names) in QUANTITIES.items():
    for _rank, _group in enumerate(_names.split("|")):
        for _name in _group.split():
            _NAMES.setdefault(_name, []).append((_quantity, _rank))
_MEASURE_RANKS = {"plastic": -2, "true": -1, "engineering": 1}
# With a unit that does not fit, these short names more likely mean something else.
_OPTIONAL = ("height", "diameter", "final_height", "barrel_diameter", "test_id", "material")
_RESPELLINGS = [
    (r"(?<=[a-z])(?=[A-Z])", " "),
    (r"\u0307|(?<=[iIφ])\*", " dot "),
    # What ² and µ become when a Latin-1 file is read as UTF-8.
    (r"(?<=mm)\ufffd", "2"),
    (r"\ufffd(?=[ms]\b)", "μ"),
    (r"(真实|真|流变|工程|塑性)", r" \1 "),
]


@dataclass(frozen=True)
class Column:
    """The meaning of a header. Of several columns for one quantity, the lowest rank is read."""

    quantity: str
    header: str
    unit: str = ""
    measure: str = ""
    rank: int = 0
    place: str = ""
    loading: str = ""
    """"tension" or "compression", where the header says so."""

    @property
    def has_unit(self) -> bool:
        return self.unit in QUANTITIES[self.quantity][0].units

    def convert(self, numbers: Any) -> Any:
        """In MPa, newtons, millimetres, seconds and kelvin."""
        require_units([self])
        scale, offset = QUANTITIES[self.quantity][0].units[self.unit]
        with np.errstate(over="ignore"):
            return numbers * scale + offset


def require_units(columns: list[Column]) -> None:
    """One message for all the columns whose unit is not known."""
    causes = []
    for column in (column for column in columns if not column.has_unit):
        kind = QUANTITIES[column.quantity][0]
        key = "length" if kind.name == "length" else column.quantity
        options = " or ".join(f"--unit {key}={unit}" for unit in kind.examples)
        fault = "has a unit that is not known" if column.unit else "gives no unit"
        causes.append((column.place, f"'{column.header}' {fault}: say {options}"))
    if causes:
        raise FlowstressError(f"{causes[0][0]}: " + "; ".join(cause for _, cause in causes))


def _words(text: str) -> list[str]:
    text = unicodedata.normalize("NFKC", text)
    for pattern, replacement in _RESPELLINGS:
        text = re.sub(pattern, replacement, text)
    return re.findall(r"[^\W_]+|%", text.casefold())


def unit_key(text: str) -> str:
    return "".join(_words(text))


def is_unit(cell: Any) -> bool:
    key = unit_key(str(cell)[:_LONGEST_HEADER])
    return key not in ("", "1") and any(key in kind.units for kind, _ in QUANTITIES.values())


def _measure_and_rest(text: str) -> tuple[str, list[str]]:
    words = _words(text)
    found = {MEASURES.get(word) for word in words}
    order = ("plastic", "true", "engineering", "tensile", "compressive")
    measure = next((measure for measure in order if measure in found), "")
    return measure, [word for word in words if word not in MEASURES]


@functools.lru_cache(maxsize=4096)
def recognise(header: str) -> Column | None:
    """A known name followed by a known unit, by nothing, or by something else in brackets."""
    measure, words = _measure_and_rest(header)
    before_brackets = len(_measure_and_rest(re.split(r"[(\[（]", header)[0])[1])
    found = []
    for length in range(len(words), 0, -1):
        name, rest = "".join(words[:length]), words[length:]
        unit = "".join(rest[1:] if len(rest) > 1 and rest[0] == "in" != rest[1] else rest)
        for quantity, rank in _NAMES.get(name, []):
            own = "" if quantity not in ("strain", "stress") else measure
            own = own or ("true" if name in TRUE_BY_NAME else "")
            column = Column(quantity, header, unit, own, rank + _MEASURE_RANKS.get(own, 0))
            if column.has_unit:
                return column
            if not unit or (length == before_brackets and quantity not in _OPTIONAL):
                found.append(replace(column, rank=column.rank + 10))
    return found[0] if found else None


@dataclass(frozen=True)
class Headers:
    """Reads headers, with the user's word for those that are not known or give no unit."""

    columns: Mapping[str, str | int] = field(default_factory=dict)
    units: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for option, keys in (("column", self.columns), ("unit", {*self.units} - {"length"})):
            if unknown := sorted(set(keys) - set(QUANTITIES)):
                raise FlowstressError(
                    f"--{option}: '{unknown[0]}' is not one of {', '.join(QUANTITIES)}"
                )
        for key, unit in self.units.items():
            kind = QUANTITIES["height" if key == "length" else key][0]
            if unit_key(unit) not in kind.units:
                raise FlowstressError(
                    f"--unit {key}: '{unit}' is not a known unit; try {' or '.join(kind.examples)}"
                )

    def read(self, cell: Any, position: int = -1, unit_cell: Any = "") -> Column | None:
        """`position` counts from 0, and `unit_cell` is the cell below in a row of units."""
        header, unit = to_text(cell), to_text(unit_cell)
        if len(header) > _LONGEST_HEADER:
            return None
        whole = f"{header} ({unit})" if unit_key(unit) else header
        column = recognise(whole) if header else None
        for quantity, name in self.columns.items():
            if str(name).strip().casefold() in (header.casefold(), str(position + 1)):
                if column is None or column.quantity != quantity:
                    column = _column_named(quantity, whole)
                column = replace(column, rank=-100)
                break
        else:
            if column is None or str(self.columns.get(column.quantity, "")).lower() == "none":
                return None
        return self.with_unit(column)

    def with_unit(self, column: Column) -> Column:
        """The user's unit serves where the header has none."""
        kind = QUANTITIES[column.quantity][0]
        given = self.units.get(column.quantity, self.units.get(kind.name))
        if given is None or (column.unit and column.has_unit):
            return column
        return replace(column, unit=unit_key(given) or "1")

    def count_known(self, row: Row) -> int:
        cells = [cell for cell in row if isinstance(cell, str)]
        if not any(map(str.isalpha, "".join(cells).replace("e", "").replace("E", ""))):
            return 0
        return sum(self.read(cell) is not None for cell in cells)


def _column_named(quantity: str, header: str) -> Column:
    """A header in any language may still end in a unit."""
    measure, words = _measure_and_rest(header)
    kind = QUANTITIES[quantity][0]
    endings = ("".join(words[start:]) for start in range(1, len(words)))
    unit = next((ending for ending in endings if ending in kind.units), "")
    if not unit and kind.name != "text" and (bracket := re.search(r"[(\[](.*)[)\]]$", header)):
        unit = "".join(_measure_and_rest(bracket[1])[1])
    return Column(quantity, header, unit, measure if quantity in ("strain", "stress") else "")
