"""What a column's header says: its quantity, its unit, and each word that qualifies them.

A header is understood whole or not at all: a word, sign or power left over makes it unknown.
"""

import functools
import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from flowstress.plugin.advice import option
from flowstress.plugin.errors import FlowstressError
from flowstress.plugin.tables import vocabulary
from flowstress.plugin.tables.cells import Row, may_be_garbled, to_text
from flowstress.plugin.tables.vocabulary import QUANTITIES, Kind
from flowstress.plugin.units import Scale, plain_text, scale

OTHER = "other"
"""The quantity of a column that is known to be of no use, such as a shear stress."""

UNCLEAR = "?"
"""The unit of a header whose numbers are scaled in a way that is not understood."""

_LONGEST_HEADER = 100
_NAMES: dict[str, dict[str, int]] = {}
for _quantity, (_, _names) in QUANTITIES.items():
    for _rank, _group in enumerate(_names.split("|")):
        for _name in _group.split():
            _NAMES.setdefault(_name, {})[_quantity] = _rank
_MEASURE_RANKS = {"plastic": -2, "true": -1, "engineering": 1}
_WITHOUT_UNIT_RANK, _CHOSEN_RANK = 10, -100
# With a unit that does not fit, these short names more likely mean something else.
_SIZES = ("height", "diameter", "bore", "final_height", "barrel_diameter", "final_bore")
_OPTIONAL = (*_SIZES, "test_id", "material")
_QUALIFIERS = {
    *vocabulary.MEASURES,
    *vocabulary.LOADINGS,
    *vocabulary.NEUTRAL,
    *vocabulary.MEASURED,
}
_DOT = re.compile(r"\u0307|(?<=[iIφ])(?:[*'′]| \u0301)")
_IDEOGRAPHS = re.compile("|".join(sorted((w for w in _QUALIFIERS if w > "\u3000"), reverse=True)))
# A word also ends where camelCase or ideographs do.
_WORD = re.compile(
    r"[\u3040-\u9fff]+|[^\W_\u3040-\u9fff](?:(?!(?<=[a-z])[A-Z])[^\W_\u3040-\u9fff])*"
)
_NO_UNIT = re.compile(r"[-–—/ ]*|none|dimensionless|unitless|fraction", re.IGNORECASE)
# A rate's unit often loses its power: s for s⁻¹.
_LONE_TIME = re.compile(r"(?:1[. ])?(s|sec|min)[/ .]*1?", re.IGNORECASE)
_MULTIPLE = re.compile(
    r"(?:[x×*/]\s*|\b)10(?:0{2,}(?![\d.])\s*(?:[/*×(\[]|$)|\^)|\b1\s*/\s*T\b|log2"
)
# The number of a channel, or of a repeated header.
_CHANNEL = re.compile(r"[\s.#_]+\d{1,2}(?=\s*(?:$|[(\[]))")


@dataclass(frozen=True)
class Column:
    """The meaning of a header. Of several columns for one quantity, the lowest rank is read."""

    quantity: str
    header: str
    unit: str = ""
    """As written."""
    measure: str = ""
    """"true", "plastic" or "engineering", where the header says so."""
    rank: int = 0
    place: str = ""
    loading: str = ""
    """"tension" or "compression", where the header says so."""
    logarithm: str = ""
    """"10" or "e", where the numbers are logarithms to that base."""

    @property
    def kind(self) -> Kind:
        return QUANTITIES[self.quantity][0]

    @property
    def has_unit(self) -> bool:
        return scale_of(self.unit, self.kind) is not None

    def convert(self, numbers: Any) -> Any:
        """In MPa, newtons, millimetres, seconds and kelvin."""
        require_units([self])
        factor, offset = scale_of(self.unit, self.kind) or Scale(math.nan)
        with np.errstate(over="ignore"):
            if self.logarithm:
                powers = np.power(10.0 if self.logarithm == "10" else math.e, numbers)
                numbers = powers if powers.ndim else float(f"{powers:.6g}")
            return numbers * factor + offset


def scale_of(unit: str, kind: Kind) -> Scale | None:
    """None for a unit that is missing, not known, or of another kind."""
    if not unit:
        return Scale(1.0) if kind.implied else None
    if kind is vocabulary.RATE and (time := _LONE_TIME.fullmatch(unit)):
        unit = f"1/{time[1]}"
    if kind is vocabulary.TEXT or len(unit) > _LONGEST_HEADER:
        return None
    try:
        return scale(unit, kind.unit, lab_symbols_only=True)
    except ValueError:
        return None


def require_units(columns: list[Column]) -> None:
    """One message for all the columns whose unit is not known."""
    causes = []
    for column in (column for column in columns if not column.has_unit):
        key = "length" if column.kind is vocabulary.LENGTH else column.quantity
        options = " or ".join(option("units", {key: unit}) for unit in column.kind.examples)
        fault = "has a unit that is not known" if column.unit else "gives no unit"
        if may_be_garbled(column.unit):
            options += f" (or, if its letters are garbled, name the file's {option('encoding')})"
        if column.unit == UNCLEAR:
            fault = "holds a multiple or a function of its quantity"
            example = option("units", {key: f"10^-3 {column.kind.unit}"})
            options = f"a unit with its power of ten, as {example}"
        causes.append((column.place, f"'{column.header}' {fault}: say {options}"))
    if causes:
        raise FlowstressError(f"{causes[0][0]}: " + "; ".join(cause for _, cause in causes))


def _without_markup(text: str) -> str:
    """LaTeX and Origin spell superscripts, degrees and dots with commands."""
    text = re.sub(r"\^?\{?\\circ\}?|\\\+\(o\)", "°", plain_text(text).replace("$", ""))
    return re.sub(r"\\\+\(([^)]*)\)", r"\1", re.sub(r"\\dot\s*\{?\\(\w+)\}?", r"\1 dot", text))


def unit_text(rest: str) -> str:
    """The unit in what follows a name: in brackets, after "in" or a slash, or after underscores."""
    text = re.sub(r"(?i)(?<=deg)_", "", _without_markup(rest)).strip(" ,;:_/.()[]{}【】")
    text = re.sub(r"^(?:in|en)[\s_]+(?=\S)", "", text).replace("_", "/")
    return "" if _NO_UNIT.fullmatch(text) else text


@dataclass(frozen=True)
class _Words:
    """A header with its qualifiers taken out."""

    text: str
    words: list[re.Match[str]]
    qualifiers: frozenset[str]
    logarithm: str

    @classmethod
    def of(cls, header: str) -> "_Words":
        text = _IDEOGRAPHS.sub(r" \g<0> ", _DOT.sub(" dot ", _without_markup(header)))
        qualifiers, logarithm, words = set(), "", []
        for match in _WORD.finditer(text):
            word = match[0].casefold()
            if word in _QUALIFIERS:
                qualifiers.add(word)
            elif word in vocabulary.LOGARITHMS and not logarithm:
                logarithm = word
            else:
                words.append(match)
                continue
            text = text[: match.start()] + " " * len(match[0]) + text[match.end() :]
        return cls(text, words, frozenset(qualifiers), logarithm)

    def column(self, quantity: str, header: str, unit: str, name: str = "") -> Column | None:
        """None if the qualifiers contradict each other."""
        measures, loadings = (
            {meanings[word] for word in self.qualifiers if word in meanings}
            for meanings in (vocabulary.MEASURES, vocabulary.LOADINGS)
        )
        logarithm = vocabulary.LOGARITHMS.get(self.logarithm, "")
        if quantity == "temperature" and self.qualifiers & vocabulary.MEASURED:
            quantity = "thermocouple"
        if quantity == "strain" and self.logarithm in ("log", "ln"):
            measures, logarithm = measures | {"true"}, ""
        # A sign in front would change a logarithm; strain and stress may have either.
        if logarithm and "-" in self.text[: self.words[0].start() if self.words else 0]:
            return None
        if quantity not in ("strain", "stress", "force", "stroke"):
            # A stated rate comes before a measured one.
            rank = int(quantity == "strain_rate" and bool(self.qualifiers & vocabulary.MEASURED))
            return Column(quantity, header, unit, rank=rank, logarithm=logarithm)
        if len(loadings) > 1 or ("engineering" in measures and len(measures) > 1):
            return None
        measure = min(measures, key=_MEASURE_RANKS.__getitem__, default="")
        measure = measure or vocabulary.MEASURE_BY_NAME.get(name, "")
        if quantity in ("force", "stroke"):
            measure = ""
        rank = _MEASURE_RANKS.get(measure, 0)
        return Column(
            quantity, header, unit, measure, rank, "", min(loadings, default=""), logarithm
        )

    def names(self) -> Iterator[tuple[str, int, str, str]]:
        """Each reading of the first words as a name, longest first: its quantity, its rank, the
        name, and the text after it. A second name may follow the first, as in "Stress σ"."""
        words = [match[0].casefold() for match in self.words[:8]]
        for end in range(len(words), 0, -1):
            for split in range(end, 0, -1):
                name, second = "".join(words[:split]), "".join(words[split:end])
                for quantity, rank in _NAMES.get(name, {}).items():
                    if not second or quantity in _NAMES.get(second, {}):
                        telling = second if second in vocabulary.MEASURE_BY_NAME else name
                        yield quantity, rank, telling, self.text[self.words[end - 1].end() :]


@functools.lru_cache(maxsize=4096)
def recognise(header: str) -> Column | None:
    """A known name, followed by a known unit, by nothing, or by something else in brackets."""
    parts = _Words.of(header)
    words = {match[0].casefold() for match in parts.words}
    if words & vocabulary.FOREIGN:
        return Column(OTHER, header) if words & _NAMES.keys() else None
    without_unit = None
    for quantity, rank, name, rest in parts.names():
        if channel := _CHANNEL.match(rest):
            rest = rest[channel.end() :]
        if not (column := parts.column(quantity, header, unit_text(rest), name)):
            return None
        if column.has_unit:
            return replace(column, rank=column.rank + rank)
        if quantity == "force" and scale_of(column.unit, vocabulary.STRESS):
            # Testing machines divide their force by the first area, and keep its name.
            return replace(column, quantity="stress", measure="engineering", rank=2)
        bracketed = re.match(r"[\s)\]]*[(\[]", rest) and quantity not in _OPTIONAL
        if not without_unit and (bracketed or not column.unit):
            without_unit = replace(column, rank=column.rank + rank + _WITHOUT_UNIT_RANK)
    return without_unit


@dataclass(frozen=True)
class Headers:
    """Reads headers, with the user's word for those that are not known or give no unit."""

    columns: Mapping[str, str | int] = field(default_factory=dict)
    units: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for keyword, keys in (("columns", self.columns), ("units", {*self.units} - {"length"})):
            if unknown := sorted(set(keys) - set(QUANTITIES)):
                raise FlowstressError(
                    f"{option(keyword)}: '{unknown[0]}' is not one of {', '.join(QUANTITIES)}"
                )
        for key, unit in self.units.items():
            kind = vocabulary.LENGTH if key == "length" else QUANTITIES[key][0]
            if scale_of(unit_text(str(unit)), kind) is None:
                raise FlowstressError(
                    f"{option('units')} {key}: '{unit}' is not a known unit; "
                    f"try {' or '.join(kind.examples)}"
                )

    def read(self, cell: Any, position: int = -1) -> Column | None:
        """`position` counts from 0."""
        header = " ".join(to_text(cell).split())
        if len(header) > _LONGEST_HEADER:
            return None
        column = recognise(header) if header else None
        called = {header.casefold(), header.casefold().partition(" (")[0], str(position + 1)}
        for quantity, name in self.columns.items():
            if " ".join(str(name).split()).casefold() in called:
                if column is None or column.quantity != quantity:
                    column = self.named(quantity, header or f"column {position + 1}")
                exact = str(name).casefold() in (header.casefold(), str(position + 1))
                return self.with_unit(replace(column, rank=_CHOSEN_RANK - exact))
        if column is None or column.quantity == OTHER:
            return column
        return None if self.ignores(column.quantity) else self.with_unit(column)

    def named(self, quantity: str, header: str) -> Column:
        """A column that is known to be of this quantity, with whatever else its header says."""
        kind = QUANTITIES[quantity][0]
        has_unit = kind is not vocabulary.TEXT and not re.fullmatch(r"column \d+", header)
        unit = unit_in(header, kind) if has_unit else ""
        if has_unit and _MULTIPLE.search(plain_text(header).replace(unit, "")):
            unit = UNCLEAR  # As in "rate × 1000" and "1000/T".
        column = _Words.of(header).column(quantity, header, unit)
        if column is None:
            raise FlowstressError(
                f"the header '{header}' contradicts itself; use {option('layout')}"
            )
        return self.with_unit(column)

    def ignores(self, quantity: str) -> bool:
        return str(self.columns.get(quantity, "")).lower() == "none"

    def with_unit(self, column: Column) -> Column:
        """The user's unit serves where the header has none."""
        given = self.units.get(column.quantity)
        if given is None and column.quantity != "friction":
            given = self.units.get(column.kind.name)
        if given is None or (column.unit and column.has_unit):
            return column
        return replace(column, unit=unit_text(str(given)) or "1")

    def count_known(self, row: Row) -> int:
        cells = [cell for cell in row if isinstance(cell, str)]
        if not any(map(str.isalpha, "".join(cells).replace("e", "").replace("E", ""))):
            return 0
        return sum(self.read(cell) is not None for cell in cells)


def unit_in(header: str, kind: Kind) -> str:
    """A header in any language may still end in a unit. One in brackets need not be known."""
    parts = _Words.of(header)
    endings = (unit_text(parts.text[word.end() :]) for word in parts.words)
    unit = next((ending for ending in endings if ending and scale_of(ending, kind)), "")
    bracket = re.search(r"[(\[]([^(\[]*)[)\]]\s*$", parts.text)
    return unit or (unit_text(bracket[1]) if bracket else "")
