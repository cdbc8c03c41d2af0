"""A sheet's header, of one row or several, and the rows of data under it."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from flowstress.plugin.advice import option
from flowstress.plugin.errors import FlowstressError
from flowstress.plugin.tables.cells import (
    Row,
    count_numbers,
    is_blank,
    may_be_garbled,
    split_unit,
    to_text,
)
from flowstress.plugin.tables.headers import OTHER, Column, require_units, scale_of, unit_text
from flowstress.plugin.tables.lines import Lines, counts_up
from flowstress.plugin.tables.sheet import HEADER_SEARCH_ROWS, Sheet
from flowstress.plugin.units import is_lab_unit

# Rows of a header above and below its best-known row: a group's name, and units and comments.
_ROWS_ABOVE, _ROWS_BELOW = 2, 3
# Units that look like numbers: those of a strain and of a rate, with or without a power of ten.
_ONE = re.compile(r"1|1[/_].*|10[\^⁻⁰¹²³⁴⁵⁶-].*")


class Vocabulary(Protocol):
    """Whatever knows one kind of table's headers, as `Headers` does for tests."""

    def read(self, cell: Any, position: int = -1) -> Column | None: ...

    def count_known(self, row: Row) -> int: ...


@dataclass(frozen=True)
class Header:
    sheet: Sheet
    rows: range
    """Empty, at the first row of numbers, where the columns have no header."""
    names: list[str]
    """With the parts from lower rows in brackets: "Stress (MPa)"."""
    columns: dict[str, list[tuple[int, Column]]]
    """For each quantity, the position and meaning of its best columns."""

    @classmethod
    def find(
        cls,
        sheet: Sheet,
        vocabulary: Vocabulary,
        suffices: Callable[[Collection[str]], object] = bool,
    ) -> "Header | None":
        """The best-known header, of those whose quantities suffice; None if there is no table."""
        head = sheet.rows[:HEADER_SEARCH_ROWS]
        counts = [vocabulary.count_known(row) for row in head]
        anchors = sorted((i for i, count in enumerate(counts) if count), key=lambda i: -counts[i])
        headers = [cls.at(sheet, vocabulary, anchor) for anchor in anchors[:10]]
        if known := [header for header in headers if header.count > 1]:
            return max(known, key=lambda h: (bool(suffices(h.columns)), h.count))
        numbers = [count_numbers(row) for row in head]
        if max(numbers, default=0) < 2:
            return None
        first = next(i for i, count in enumerate(numbers) if 2 * count > max(numbers))
        widths = [sum(not is_blank(cell) for cell in row) for row in head[:first]]
        if max(widths, default=0) >= max(2, max(numbers) - 1):
            return cls.at(sheet, vocabulary, widths.index(max(widths)))
        return cls._of(sheet, vocabulary, range(first, first), [[""] * len(head[first])])

    @classmethod
    def at(cls, sheet: Sheet, vocabulary: Vocabulary, anchor: int) -> "Header":
        """The header of that row, with as many of its neighbours as make it better known."""
        above = sheet.filled_rows(max(anchor - _ROWS_ABOVE, 0), anchor)
        below = sheet.filled_rows(anchor + 1, anchor + 2 * _ROWS_BELOW + 1)[:_ROWS_BELOW]
        values = (_without_ones(sheet.rows[i]) for i in below)
        numeric = (count_numbers([split_unit(cell)[0] for cell in row]) for row in values)
        worded = next((k for k, count in enumerate(numeric) if count), len(below))
        data, below = sheet.filled_rows(anchor + worded + 1, anchor + worded + 9), below[:worded]
        # R leaves out the heading of the column that numbers the rows.
        width, first_rows = len(sheet.rows[anchor]), [sheet.rows[i] for i in data[:3]]
        shift = counts_up(first_rows) and all(
            len(row) == width + 1 and not is_blank(row[-1]) for row in first_rows
        )
        # A row of units belongs to the header even where it makes a name unknown.
        least = max((k + 1 for k, i in enumerate(below) if _holds_units(sheet.rows[i])), default=0)
        choices = []
        for top in range(len(above), -1, -1):
            for bottom in range(least, len(below) + 1):
                rows = [*above[top:], anchor, *below[:bottom]]
                parts = [[*[""] * shift, *sheet.rows[i]] for i in rows]
                if rows[0] == anchor or not count_numbers(parts[0]):
                    choices.append(cls._of(sheet, vocabulary, range(rows[0], rows[-1] + 1), parts))
                    # A lone cell above is the table's title, whatever it says of heat or humidity.
                    titled = rows[0] < anchor and sum(not is_blank(c) for c in parts[0]) == 1
                    if titled and choices[-1].others > choices[0].others:
                        choices.pop()
        if not any(choice.count for choice in choices):
            return choices[0]
        return max(choices, key=lambda h: (h.count, h.count_with_unit, len(h.rows)))

    @classmethod
    def _of(cls, sheet: Sheet, vocabulary: Vocabulary, rows: range, parts: list[Any]) -> "Header":
        width = max(map(len, parts))
        names = [joined([row[i] for row in parts if i < len(row)]) for i in range(width)]
        columns: dict[str, list[tuple[int, Column]]] = {}
        for position, name in enumerate(names):
            if column := vocabulary.read(name, position):
                column = replace(column, place=sheet.place(rows.start))
                columns.setdefault(column.quantity, []).append((position, column))
        return cls(sheet, rows, names, columns)

    @property
    def count(self) -> int:
        return sum(map(len, self.columns.values()))

    @property
    def others(self) -> int:
        return len(self.columns.get(OTHER, []))

    @property
    def count_with_unit(self) -> int:
        known = (column for rivals in self.columns.values() for _, column in rivals)
        return sum(column.quantity == OTHER or column.has_unit for column in known)

    def __contains__(self, quantity: str) -> bool:
        return quantity in self.columns

    def best(self, quantity: str) -> list[tuple[int, Column]]:
        """The columns of lowest rank for a quantity."""
        rivals = self.columns.get(quantity, [])
        lowest = min((column.rank for _, column in rivals), default=0)
        return [rival for rival in rivals if rival[1].rank == lowest]

    def only(self, quantity: str) -> tuple[int, Column]:
        if quantity not in self:
            raise self.missing(quantity)
        first, *others = self.best(quantity)
        if others:
            raise self.error(
                f"'{first[1].header}' and '{others[0][1].header}' both give the {quantity}; "
                f"choose with {option('columns', {quantity: first[0] + 1})} "
                f"or {option('columns', {quantity: others[0][0] + 1})}"
            )
        return first

    def error(self, cause: str) -> FlowstressError:
        return FlowstressError(f"{self.sheet.place(self.rows.start)}: {cause}")

    def missing(self, *quantities: str) -> FlowstressError:
        wanted = " or ".join(quantities)
        options = option("columns", dict.fromkeys(quantities, "HEADER" if self.rows else "NUMBER"))
        if not self.rows:
            return self.error(f"no header tells which column is the {wanted}; say {options}")
        found = ", ".join(f"'{name[:40]}'" for name in self.names[:20] if name)
        if may_be_garbled(found):
            options += f" (or, if these are garbled, name the {option('encoding')})"
        return self.error(f"no column of {wanted} among {found}; say {options}")

    def require_width(self, rows: Sequence[int]) -> None:
        """No row is wider than the header."""
        width, table = len(self.names), self.sheet.rows
        if isinstance(table, Lines) and (separator := table.separator):
            rows = [i for i in rows if table.lines[i].count(separator) >= width]
        for i in rows:
            if len(row := table[i]) > width and count_numbers(row[width:]):
                raise FlowstressError(
                    f"{self.sheet.place(i)}: more cells than headers; "
                    "with decimal commas, separate the columns with semicolons"
                )


def _without_ones(row: Row) -> Row:
    """Beside other cells a 1 may be a unit, but a row of ones is data: the point (1, 1)."""
    if {to_text(cell) for cell in row if not is_blank(cell)} == {"1"}:
        return row
    return [cell for cell in row if not _ONE.fullmatch(to_text(cell))]


def _holds_units(row: Row) -> bool:
    cells = [text for text in map(to_text, row) if text and text.lower() != "nan"]
    units = sum(text.startswith(("(", "[")) or is_lab_unit(unit_text(text)) for text in cells)
    return 2 * units >= len(cells) > 0


def joined(parts: Sequence[Any]) -> str:
    """One column's cells in the rows of a header, as one text."""
    first, *lower = [to_text(part) for part in parts if not is_blank(part)] or [""]
    # A row of units may only say again what the name does.
    lower = [
        part for part in lower if not re.search(rf"[\W_]{re.escape(part.strip('()[]'))}\W*$", first)
    ]
    return " ".join([first, *(part if part[0] in "([" else f"({part})" for part in lower)])


def with_unit_of_cells(sheet: Sheet, rows: Sequence[int], position: int, column: Column) -> Column:
    """Cells such as "12 %" give the unit, which must be the header's if that has one."""
    unit = unit_text(sheet.unit_in_cells(rows, position))
    if not unit:
        return column
    stated = scale_of(column.unit, column.kind) if column.unit else None
    if scale_of(unit, column.kind) is None or stated not in (None, scale_of(unit, column.kind)):
        raise FlowstressError(
            f"{sheet.place(rows[0])}: the cells under '{column.header}' are in '{unit}', which is "
            "not its unit"
        )
    return replace(column, unit=unit)


@dataclass(frozen=True)
class Table:
    """A header with one row a record under it."""

    header: Header
    rows: list[int]
    summaries: list[int]
    """Rows such as a total or a mean, which are left out."""

    @classmethod
    def under(cls, header: Header) -> "Table":
        """Without comments, summaries, closing remarks, or the header where it stands again."""
        sheet = header.sheet
        rows, asides = sheet.filled_rows(header.rows.stop), sheet.asides
        texts = sheet.rows.lines if isinstance(sheet.rows, Lines) else sheet.rows
        repeated = [texts[i] for i in header.rows]
        rows = [i for i in rows if i not in asides and texts[i] not in repeated]
        while rows and _is_remark(sheet.rows[rows[-1]], len(header.names)):
            rows.pop()
        if not rows:
            raise header.error("no rows under the header")
        header.require_width(rows)
        return cls(header, rows, [i for i in asides if asides[i] == "summary" and i > rows[0]])

    @property
    def sheet(self) -> Sheet:
        return self.header.sheet

    def values(self, *quantities: str) -> list[np.ndarray]:
        """These columns in the product's units. A blank is an error that names its row."""
        found = dict(map(self.header.only, quantities))
        columns = [with_unit_of_cells(self.sheet, self.rows, *item) for item in found.items()]
        require_units(columns)
        numbers = self.sheet.numbers(self.rows, {i: column.header for i, column in found.items()})
        for position, column in found.items():
            self.require(~np.isnan(numbers[position]), f"{column.header} is blank or not a number")
        return [column.convert(numbers[i]) for i, column in zip(found, columns, strict=True)]

    def require(self, valid: np.ndarray, cause: str) -> None:
        """Name the first row that is not valid."""
        if not valid.all():
            raise FlowstressError(f"{self.sheet.place(self.rows[int(valid.argmin())])}: {cause}")


def _is_remark(row: Row, width: int) -> bool:
    """A closing line of words, which spaces may have parted as if it were cells."""
    cells = [cell for cell in row if to_text(cell)]
    return (len(cells) == 1 and not count_numbers(cells)) or (
        len(cells) != width
        and (not any(map(is_blank, cells)) and 3 * count_numbers(cells) < len(cells) - 1)
    )
