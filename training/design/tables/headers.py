"""What a column of an alloy table holds, from the words of its header."""

import itertools
import re
import unicodedata
from dataclasses import dataclass
from typing import Any

from flowstress.plugin.tables import vocabulary
from flowstress.plugin.tables.cells import Row, to_text
from flowstress.plugin.tables.headers import UNCLEAR, Column, recognise, unit_in
from flowstress.training.design.alloys.elements import SYMBOLS
from flowstress.training.design.options import TableOptions

RATE, TEMPERATURE = "strain_rate", "temperature_K"
UNITS = {"strength": "MPa", "ductility": "%"}


def _set(words: str) -> set[str]:
    return set(words.split())


# Met in titanium alloys, but without descriptors. Ignoring their columns would misread the alloy.
OTHER_ELEMENTS = _set("Ag Au B Be Bi Ce Co Er Ga Gd Ge H La Li Mg Nd P Pd Pt Re Ru S Sb Sc Y Zn")
_NAMES = (
    "titanium aluminium vanadium molybdenum zirconium iron silicon tin niobium chromium tantalum "
    "manganese tungsten copper nickel hafnium oxygen nitrogen carbon"
)
_ELEMENTS = {
    **{symbol.lower(): symbol for symbol in (*SYMBOLS, *OTHER_ELEMENTS)},
    **dict(zip(_NAMES.split(), SYMBOLS, strict=True)),
    "aluminum": "Al",
}
_BY_WEIGHT, _BY_ATOM = _set("wt weight mass ppm"), _set("at atomic atom mol mole")
_PERCENT = _set("% pct percent")
_NOT_A_RESULT = _set("± sd std stdev deviation error uncertainty specific fatigue ratio")
_ABOUT_THE_TEST = re.compile(
    "(?<![a-z])(?:test(?:ing)?|deformation|initial|average|mean|experimental|dynamic|impact|shpb"
    "|loading)(?![a-z])",
    re.IGNORECASE,
)
_OF_A_RATE = _set("sensitivity exponent coefficient hardening effect regime")
_OF_AN_AMOUNT = _set("fraction frac concentration conc amount")


_SHARE = vocabulary.RATIO._replace(unit="%", implied=False)
_KINDS = {
    RATE: vocabulary.RATE,
    TEMPERATURE: vocabulary.TEMPERATURE,
    "strength": vocabulary.STRESS,
    **dict.fromkeys(["ductility", *SYMBOLS, *OTHER_ELEMENTS], _SHARE),
}


@dataclass(frozen=True)
class AlloyColumn(Column):
    """It converts to wt% or at%, 1/s, K, MPa or %. A user's own condition stays as it is."""

    basis: str | None = None

    @property
    def kind(self) -> vocabulary.Kind:
        return _KINDS.get(self.quantity, vocabulary.RATIO)


@dataclass(frozen=True)
class AlloyHeaders:
    """Reads headers, with the user's choice of columns."""

    options: TableOptions

    def read(self, cell: Any, position: int = -1) -> AlloyColumn | None:
        words, chosen = words_of(cell), self.options.chosen_columns()
        for quantity, label in chosen.items():
            if words == words_of(label):
                return _property_column(quantity, to_text(cell))
        for label in self.options.conditions:
            if words == words_of(label):
                return AlloyColumn(label, to_text(cell))
        column = read_header(to_text(cell))
        return None if column is None or column.quantity in chosen else column

    def count_known(self, row: Row) -> int:
        return sum(self.read(cell) is not None for cell in row[:1000] if isinstance(cell, str))


def words_of(cell: Any) -> list[str]:
    return re.findall(r"[^\W\d_]+|\d+|[%±]", unicodedata.normalize("NFKC", str(cell)[:200]).lower())


def read_header(cell: str) -> AlloyColumn | None:
    """The quantity is an element's symbol, a condition, a property, or "name"."""
    ordered = words_of(cell)
    words = set(ordered)
    if not words or words & _NOT_A_RESULT:
        return None
    if words & _set("rate strainrate t temp temperature"):
        known = recognise(_ABOUT_THE_TEST.sub(" ", cell))
        if known and known.quantity in ("strain_rate", "temperature"):
            quantity = RATE if known.quantity == "strain_rate" else TEMPERATURE
            column = AlloyColumn(quantity, cell, known.unit, logarithm=known.logarithm)
            # "T (solution)" is no condition of the test.
            if quantity == RATE or column.has_unit or not column.unit:
                return column
        # Passing over a strain rate that is not understood would pool fast tests with slow ones.
        doubtful = "rate" in words and words & _set("strain log") and not words & _OF_A_RATE
        return AlloyColumn(RATE, cell, UNCLEAR) if doubtful else None
    if words & _set("strength stress uts ys"):
        return _property_column("strength", cell)
    fracture = "strain" in words and words & _set("fracture failure break")
    if fracture or words & _set("ductility elongation el"):
        return _property_column("ductility", cell)
    return _composition_column(cell, ordered)


def _property_column(quantity: str, cell: str) -> AlloyColumn:
    if quantity == "ductility":
        return AlloyColumn(quantity, cell, "%" if _PERCENT & set(words_of(cell)) else "")
    # The unit need not come last, as in "UTS (MPa) at 3000 /s".
    parts = [cell, *(f"x {part}" for part in re.split(r"[\s_()\[\],]+", cell))]
    columns = (AlloyColumn(quantity, cell, unit_in(part, vocabulary.STRESS)) for part in parts)
    return next((column for column in columns if column.has_unit), AlloyColumn(quantity, cell))


def title_basis(cell: Any) -> str | None:
    """What text above the header, such as "Composition (at.%)", says that the elements are in."""
    for word, following in itertools.pairwise(words_of(cell)):
        if following in _PERCENT and word in _BY_ATOM | _BY_WEIGHT:
            return "at%" if word in _BY_ATOM else "wt%"
    return None


def _composition_column(cell: str, words: list[str]) -> AlloyColumn | None:
    basis = "at%" if _BY_ATOM & set(words) else "wt%" if _BY_WEIGHT & set(words) else None
    rest = [word for word in words if word not in _BY_ATOM | _BY_WEIGHT | _PERCENT | {"content"}]
    if len(rest) == 2 and rest[0] == "w":  # As in w(Al)/%.
        rest, basis = rest[1:], "wt%"
    if len(rest) == 1 and rest[0] in _ELEMENTS:
        return AlloyColumn(_ELEMENTS[rest[0]], cell, "ppm" if "ppm" in words else "%", basis=basis)
    named = [word for word in rest if word not in _OF_AN_AMOUNT | {"x"}]
    if len(named) == 1 and named[0] in _ELEMENTS:
        if basis and _PERCENT & set(words):
            return AlloyColumn(_ELEMENTS[named[0]], cell, "%", basis=basis)
        # "Mo fraction" is an element in an unknown unit, but "V fraction" may be a volume.
        return AlloyColumn(_ELEMENTS[named[0]], cell) if basis or len(named[0]) > 1 else None
    if rest and set(rest) <= _set("alloy material composition nominal name"):
        return AlloyColumn("name", cell, basis=basis)
    return None
