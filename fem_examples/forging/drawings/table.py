"""A section from a table of x, z and, optionally, the radius of a fillet at each point."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np

from flowstress.fem_examples.forging.drawings.polyline import Polyline, require_few
from flowstress.fem_examples.forging.drawings.rows import through_rows
from flowstress.plugin.errors import FlowstressError
from flowstress.plugin.tables.cells import Row, count_numbers, is_blank, split_unit, to_text
from flowstress.plugin.tables.headers import Column, scale_of, unit_text
from flowstress.plugin.tables.lines import counts_up
from flowstress.plugin.tables.opening import read_sheets
from flowstress.plugin.tables.table import Header, Table, with_unit_of_cells
from flowstress.plugin.tables.vocabulary import LENGTH, Kind

_GAP = r"[\s_-]*"
_COORDINATE = rf"(?:{_GAP}(?:coordinate|coord|position|pos))?"
_NAMES = {
    "fillet": rf"(?:fillet|corner|blend){_GAP}(?:radius|r)|r{_GAP}fillet|fillets?|rounding",
    "x": rf"x{_COORDINATE}",
    "y": rf"y{_COORDINATE}",
    "z": rf"(?:height{_GAP}z|z|height){_COORDINATE}",
    "radius": rf"(?:radius{_GAP}r|radius|r){_COORDINATE}",
    "diameter": "diameter",
}
_PATTERNS = {name: re.compile(rf"(?:{text})(?=[\W_]|$|mm$)") for name, text in _NAMES.items()}
# Columns that may hold numbers and yet say nothing of the shape.
_LABEL = re.compile(r"(?i)\W*(?:(?:point|pt|node|no|nr|number|id|index|name|label|notes?)[\W_]*)*")
_LONGEST_HEADER = 100


class _Length(Column):
    @property
    def kind(self) -> Kind:
        return LENGTH


class _Coordinates:
    """The vocabulary of a section's table."""

    def read(self, cell: Any, position: int = -1) -> Column | None:
        header = " ".join(to_text(cell)[:_LONGEST_HEADER].split())
        text = header.lstrip("#% ").lower()
        for quantity, pattern in _PATTERNS.items():
            if name := pattern.match(text):
                rest = text[name.end() :]
                column = _Length(quantity, header, unit_text(rest))
                if column.has_unit or not column.unit or re.fullmatch(r"\s*[(\[][^(\[]*", rest):
                    return column
        return None

    def count_known(self, row: Row) -> int:
        return sum(self.read(cell) is not None for cell in row if isinstance(cell, str))


def read_table(path: Path, unit: float | None, close: bool) -> Polyline:
    table = Table.under(_find_header(path))
    require_few(len(table.rows), path)
    across, up, fillet = _roles(table)
    _require_all_understood(table)
    points = np.column_stack([_lengths(table, name, unit) for name in (across, up)])
    if across == "diameter":
        points[:, 0] *= 0.5
    radii = _lengths(table, fillet, unit, optional=True) if fillet else np.zeros(len(points))

    def name_row(index: int) -> str:
        return table.sheet.place(table.rows[index]).removeprefix(f"{path}, ")

    return through_rows(path, np.column_stack([points, radii]), name_row, close)


def _find_header(path: Path) -> Header:
    names = _Coordinates()
    sheets = read_sheets(path, names.count_known)
    found = [header for sheet in sheets if (header := Header.find(sheet, names, _is_section))]
    sections = [header for header in found if _is_section(header.columns)]
    if len(sections) > 1:
        raise FlowstressError(
            f"{path}: the sheets '{sections[0].sheet.name}' and '{sections[1].sheet.name}' both "
            "hold a section; save each in a file of its own"
        )
    if not sections:
        place = found[0].sheet.place(found[0].rows.start) if found else path
        raise FlowstressError(
            f"{place}: no header names the coordinates; head the columns x_mm, z_mm and, "
            "optionally, fillet_mm, with a row for each point"
        )
    return sections[0]


def _is_section(quantities: Collection[str]) -> bool:
    return bool({"x", "radius", "diameter"} & {*quantities} and {"y", "z"} & {*quantities})


def _roles(table: Table) -> tuple[str, str, str | None]:
    """The quantities that serve as x, z and the fillet. Beside x, a radius is the fillet's."""
    header = table.header
    across, *others = [name for name in ("x", "diameter", "radius") if name in header]
    fillets = [name for name in ("fillet", *others) if name in header]
    ups = [name for name in ("z", "y") if name in header]
    if len(ups) > 1:  # Points in space, from a section in one plane.
        varying = [name for name in ups if np.ptp(_numbers(table, name)) > 0.0]
        ups = varying or ups[:1]
    if "diameter" in others or (across == "diameter" and others):
        raise header.error(
            f"both {across} and {others[0]} give the distance from the axis; keep one"
        )
    for names in (ups, fillets, [across]):
        if len(rivals := [column for name in names for _, column in header.columns[name]]) > 1:
            raise header.error(
                f"'{rivals[0].header}' and '{rivals[1].header}' both give the {names[0]}; keep one"
            )
    return across, ups[0], next(iter(fillets), None)


def _require_all_understood(table: Table) -> None:
    """A misspelt column of fillets must not leave the corners sharp."""
    known = {position for rivals in table.header.columns.values() for position, _ in rivals}
    for position, name in enumerate(table.header.names):
        if position in known or (name and _LABEL.fullmatch(name)):
            continue
        cells = [split_unit(cell)[0] for cell in table.sheet.cells(table.rows, position)]
        numeric = 2 * count_numbers(cells) > sum(not is_blank(cell) for cell in cells)
        if numeric and not (position == 0 and counts_up([[cell] for cell in cells])):
            raise table.header.error(
                f"column {position + 1}, '{name[:40]}', holds numbers that are not understood; "
                "head it fillet_mm if they are the radii of fillets, or else remove it"
            )


def _numbers(table: Table, quantity: str, optional: bool = False) -> np.ndarray:
    position, column = table.header.columns[quantity][0]
    numbers = table.sheet.numbers(table.rows, {position: column.header})[position]
    table.require(~np.isnan(numbers) | optional, f"{column.header} is blank or not a number")
    return np.nan_to_num(numbers)


def _lengths(table: Table, quantity: str, unit: float | None, optional: bool = False) -> np.ndarray:
    """In mm. A blank in an optional column is 0, and a column of zeros needs no unit."""
    numbers = _numbers(table, quantity, optional)
    column = with_unit_of_cells(table.sheet, table.rows, *table.header.columns[quantity][0])
    if scale := scale_of(column.unit, LENGTH):
        return numbers * scale.factor
    if column.unit:
        raise table.header.error(
            f"the unit of '{column.header}' is not a known length; head it {quantity}_mm, or "
            f"{quantity}_in for inches"
        )
    if unit is None and numbers.any():
        raise table.header.error(
            f"'{column.header}' gives no unit; add it to each header, as in {quantity}_mm, "
            'or give the case a key such as unit = "mm"'
        )
    return numbers * (unit or 1.0)
