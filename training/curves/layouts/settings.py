"""What the lines above a table say of its tests: "Diameter: 10 mm", or "900 °C, 0.1 /s"."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from flowstress.plugin.tables.cells import count_numbers, split_unit, to_number, to_text
from flowstress.plugin.tables.headers import Headers
from flowstress.plugin.tables.sheet import Sheet
from flowstress.plugin.tables.table import Header, joined
from flowstress.training.curves.layouts.block import CONDITIONS, constant
from flowstress.training.curves.readers.labels import read_label
from flowstress.training.curves.readers.recording import FACTS, Reading

_SETTING = re.compile(
    r"[#\s]*(.{1,60}?)(?:\s*[:=]\s*|\s+)(-?\d+(?:[.,]\d+)?(?:[eE][-+]?\d+)?)(.{0,20})"
)
# One setting ends where the name of the next begins.
_NEXT_SETTING = re.compile(r"(?:[,;]\s+|\s{2,})(?=[^\W\d][^\d]{0,40}?(?:[:=]|\s{2})\s*-?\d)")


def settings_in(sheet: Sheet, rows: Sequence[int], headers: Headers) -> dict[str, Reading]:
    """The facts that these rows name. One that they give two values of is left out."""
    found: dict[str, list[Reading]] = {}
    for row, name, value in (*_in_lines(sheet, rows), *_in_small_tables(sheet, rows, headers)):
        if reading := _reading(name, value, headers, sheet.place(row)):
            found.setdefault(reading.column.quantity, []).append(reading)
    return {
        quantity: readings[0]
        for quantity, readings in found.items()
        if len({reading.numbers for reading in readings}) == 1
    }


def labelled(sheet: Sheet, rows: Sequence[int], headers: Headers) -> dict[str, Reading]:
    """`settings_in`, and also conditions that only their units name. The lowest row counts."""
    facts: dict[str, Reading] = {}
    for row in rows:
        values = read_label(sheet.line(row)).sure()
        facts |= {name: constant(name, value, sheet.place(row)) for name, value in values.items()}
        facts |= settings_in(sheet, [row], headers)
    return facts


def title_of(sheet: Sheet, rows: Sequence[int]) -> str:
    return " ".join(map(sheet.line, rows))[:2000]


def _in_lines(sheet: Sheet, rows: Sequence[int]) -> Iterator[tuple[int, str, str]]:
    for row in rows:
        parts = [""]
        for part in _NEXT_SETTING.split(sheet.line(row)[:500]):
            # A name and its unit, in cells of their own, still wait for their number.
            waiting = not re.search(r"[\s:=]-?\d", parts[-1])
            parts.append(f"{parts.pop()} {part}" if waiting else part)
        for match in filter(None, map(_SETTING.fullmatch, parts)):
            yield row, match[1], match[2] + match[3]


def _in_small_tables(
    sheet: Sheet, rows: Sequence[int], headers: Headers
) -> Iterator[tuple[int, str, str]]:
    """Names in one row and their values under them, as testing machines write a specimen."""
    for row, _ in pairwise(rows):
        if not count_numbers(sheet.rows[row]) and headers.count_known(sheet.rows[row]) > 1:
            header = Header.at(sheet, headers, row)
            records = [i for i in rows if i >= header.rows.stop and count_numbers(sheet.rows[i])]
            if header.rows.stop in records and header.rows.stop + 1 not in records:
                for name, cell in zip(header.names, sheet.rows[records[0]], strict=False):
                    yield records[0], name, to_text(cell)


def _reading(name: str, value: str, headers: Headers, place: str) -> Reading | None:
    number, unit = split_unit(" ".join(value.split()).rstrip(",;"))
    if to_number(number) is None:  # As in "5×10^-3 /s".
        column, label = headers.read(name), read_label(value)
        if column and column.quantity in CONDITIONS and not label.rest and not column.logarithm:
            sure = label.sure().get(column.quantity)
            return None if sure is None else constant(column.quantity, sure, place)
        number, _, unit = value.strip().partition(" ")
        if to_number(number) is None or not unit.strip().startswith(("(", "[")):
            return None
    column = headers.read(joined([name, unit]))
    if column is None or column.quantity not in FACTS or re.fullmatch(r"[1-9]\d?,\d{3}", number):
        return None
    if column.unit and not column.has_unit:  # "Rate: 10 Hz" is not the strain rate.
        return None
    return Reading(to_number(number), replace(column, place=place))
