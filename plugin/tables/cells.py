"""Cells as numbers and as text, however a spreadsheet or a locale has written them."""

import math
import re
from collections.abc import Iterable, Sequence
from typing import Any

from flowstress.plugin.units import plain_text

Row = Sequence[Any]

# What Origin, Excel, R, pandas and people write for "no value".
_NO_VALUE = frozenset(
    ["", "-", "--", "–", "—", "〃", "#n/a", "n/a", "n.a.", "na", "nan", "null", "none"]
)
_SIGN = r"[-+]?"
# Either mark may be the decimal one in 1,050 or 1.050.
_EITHER = re.compile(rf"{_SIGN}[1-9]\d{{0,2}}([.,])\d{{3}}")
_GROUPED = re.compile(
    rf"({_SIGN}[1-9]\d{{0,2}}([.,'’ ])\d{{3}}(?:\2\d{{3}})*)(?:(?!\2)([.,])(\d*))?"
)
_PLAIN = re.compile(
    rf"({_SIGN}(?:\d+([.,]?)\d*|([.,])\d+))(?:(?:[eEdD]|\s*[x×*]\s*10\^)([-+]?\d+))?"
)
_WITH_UNIT = re.compile(r"([-+]?[\d.,]*\d(?:[eE][-+]?\d+)?)\s*((?:[^\W\d]|[%‰°/]|1/)[^,;|\t]{0,8})")
_AS_WRITTEN = re.compile(r"[0-9.eE+-]+")
_LONGEST_NUMBER = 60


def is_blank(cell: Any) -> bool:
    return isinstance(cell, str) and cell.strip().lower() in _NO_VALUE


def may_be_garbled(text: str) -> bool:
    """Whether it has letters that a wrong encoding could have made."""
    return not re.sub("[°µμ²³‰εσ⁻¹℃]", "", text).isascii()


def to_text(cell: Any) -> str:
    """A workbook holds the name 12 as the number 12.0."""
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell).strip()


def to_number(cell: Any, decimal_mark: str = "") -> float | None:
    """A finite number, or else None. In 1,050 the mark is decimal unless the other is given."""
    if not isinstance(cell, str):
        return float(cell) if type(cell) in (int, float) and math.isfinite(cell) else None
    text = _bare(cell)
    if decimal_mark and (either := _EITHER.fullmatch(text)) and either[1] != decimal_mark:
        return float(text.replace(either[1], ""))
    if plain := _PLAIN.fullmatch(re.sub(r"^10\^", "1e", text)):
        value = float(f"{plain[1].replace(',', '.')}e{plain[4] or 0}")
        return value if math.isfinite(value) else None
    if grouped := _GROUPED.fullmatch(text):
        return float(f"{grouped[1].replace(grouped[2], '')}.{grouped[4] or 0}")
    return None


def count_numbers(row: Row) -> int:
    return sum(to_number(cell) is not None for cell in row)


def doubtful_mark(cell: Any) -> str:
    """The mark in a number such as 1,050, which only other cells can settle; else nothing."""
    either = _EITHER.fullmatch(_bare(cell)) if isinstance(cell, str) else None
    return either[1] if either else ""


def decimal_marks(cells: Iterable[Any]) -> set[str]:
    """The marks that these cells show to be decimal."""
    marks = set()
    for text in (_bare(cell) for cell in cells if isinstance(cell, str)):
        if not _EITHER.fullmatch(text):
            if plain := _PLAIN.fullmatch(text):
                marks.add(plain[2] or plain[3])
            elif grouped := _GROUPED.fullmatch(text):
                marks.add(grouped[3] or {",": ".", ".": ","}.get(grouped[2], ""))
    return set(filter(None, marks))


def split_unit(cell: Any) -> tuple[Any, str]:
    """ "12 %" as "12" and "%". Any other cell stays as it is, with no unit."""
    if isinstance(cell, str) and to_number(cell) is None:
        parts = _WITH_UNIT.fullmatch(_bare(cell))
        if parts and to_number(parts[1]) is not None:
            return parts[1], parts[2]
    return cell, ""


def csv_cell(text: str, decimal_mark: str = ".") -> str:
    """A user's text as a cell that a spreadsheet will not run as a formula."""
    if (number := to_number(text, decimal_mark)) is not None:
        return text if _AS_WRITTEN.fullmatch(text) and decimal_mark == "." else to_text(number)
    if text.startswith(("=", "+", "-", "@", "\t", "\r")):
        text = f"'{text}"
    return '"' + text.replace('"', '""') + '"' if re.search(r'[,;"\t\r\n]', text) else text


def _bare(text: str) -> str:
    """Without the marks by which a spreadsheet keeps a number as text."""
    if len(text := text.strip()) > _LONGEST_NUMBER:
        return ""
    return (text if text.isascii() else plain_text(text)).lstrip("'=").strip('"')
