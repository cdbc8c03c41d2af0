"""A text table, or one sheet of a workbook: which rows hold what, and columns as numbers."""

import math
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np

from flowstress.plugin.errors import FlowstressError
from flowstress.plugin.tables.cells import (
    Row,
    count_numbers,
    decimal_marks,
    doubtful_mark,
    is_blank,
    split_unit,
    to_number,
    to_text,
)
from flowstress.plugin.tables.lines import Lines

HEADER_SEARCH_ROWS = 200
_PADDING = " \t\xa0;|,"
_SUMMARY_WORD = (
    r"(?:grand |sub)?totals?|sum|summe|gesamt|mean|mittelwert|average|avg|median|count|"
    r"min(?:imum)?|max(?:imum)?|sd|std|stdev|std\.? ?dev|standard deviation|合计|平均值?"
)
_SUMMARY = re.compile(rf"(?:(?:{_SUMMARY_WORD})[\s.:/±]*)+", re.IGNORECASE)
_COMMENT = re.compile(r"\s*(?:#(?!\d|N/A|NUM|NAME|DIV|VALUE|REF)|//)")
# Whatever `_SUMMARY` or `_COMMENT` finds in a row, this finds in its line.
_MAYBE_ASIDE = re.compile(rf"[{_PADDING}]*(?:#|//|{_SUMMARY_WORD})", re.IGNORECASE)
_WORDED = re.compile(r"[^\d\s.,;|eE+-]")


@dataclass(frozen=True)
class Sheet:
    """Rows of text or numbers. Row i is line i + 1 of the file, or row i + 1 of the sheet."""

    file: Path
    name: str | None
    rows: Sequence[Row]
    separator: str = ""
    transposed: bool = False

    def place(self, row: int | None = None) -> str:
        where = f"{self.file}" if self.name is None else f"{self.file}, sheet '{self.name}'"
        unit = "column" if self.transposed else "line" if self.name is None else "row"
        return where if row is None else f"{where}, {unit} {row + 1}"

    def turned(self) -> "Sheet":
        """With its columns as rows."""
        return replace(self, rows=list(zip_longest(*self.rows, fillvalue="")), transposed=True)

    def cells(self, rows: Sequence[int], column: int) -> list[Any]:
        return [
            row[column] if column < len(row) else "" for row in map(self.rows.__getitem__, rows)
        ]

    def line(self, row: int) -> str:
        """A row's cells as one text."""
        return "  ".join(filter(None, map(to_text, self.rows[row][:100])))

    def filled_rows(self, start: int = 0, stop: int | None = None) -> list[int]:
        rows = self._filled_rows
        return rows[bisect_left(rows, start) : None if stop is None else bisect_left(rows, stop)]

    @cached_property
    def _filled_rows(self) -> list[int]:
        if isinstance(self.rows, Lines):
            return [i for i, line in enumerate(self.rows.lines) if line.strip(_PADDING)]
        return [i for i, row in enumerate(self.rows) if any(map(_is_filled, row))]

    def worded_rows(self, rows: Sequence[int]) -> list[int]:
        """Those that may hold more than plain numbers."""
        if isinstance(self.rows, Lines):
            return [i for i in rows if _WORDED.search(self.rows.lines[i])]
        texts = ("".join(cell for cell in self.rows[i] if type(cell) is str) for i in rows)
        return [i for i, text in zip(rows, texts, strict=True) if text and _WORDED.search(text)]

    @cached_property
    def asides(self) -> dict[int, str]:
        """The rows that are no data: each is a "comment", or a "summary" such as a total."""
        rows = self._filled_rows
        if isinstance(self.rows, Lines):
            lines = self.rows.lines
            rows = [i for i in rows if not lines[i][0].isdigit()]
            firsts = {
                i: lines[i].lstrip(_PADDING).split(self.rows.separator)[0]
                for i in rows
                if _MAYBE_ASIDE.match(lines[i])
            }
        else:
            firsts = {i: next(filter(_is_filled, self.rows[i])) for i in rows}
        kinds = {
            cell: _kind_of_aside(cell) for cell in set(firsts.values()) if isinstance(cell, str)
        }
        return {i: kind for i, cell in firsts.items() if (kind := kinds.get(cell))}

    def without_numbers(self, rows: Sequence[int], columns: Sequence[int]) -> list[int]:
        """The rows in which any of these columns is blank or holds words."""
        if isinstance(self.rows, Lines) and self.rows.numbers(rows, columns) is not None:
            return []
        found: set[int] = set()
        for column in columns:
            cells = self.cells(rows, column)
            if (values := _floats(cells)) is not None:
                found.update(rows[i] for i in np.flatnonzero(np.isnan(values)).tolist())
            else:
                unit = self.unit_in_cells(rows, column)
                for row, (number, own_unit) in zip(rows, map(split_unit, cells), strict=True):
                    if own_unit != unit or to_number(number) is None:
                        found.add(row)
        return sorted(found)

    def unit_in_cells(self, rows: Sequence[int], column: int) -> str:
        """That of most values, in a column with cells such as "12 %"."""
        cells = self.cells(rows[:HEADER_SEARCH_ROWS], column)
        values = [split_unit(cell) for cell in cells if not is_blank(cell)]
        units = Counter(unit for number, unit in values if to_number(number) is not None)
        return max(units, key=units.__getitem__, default="")

    def numbers(self, rows: Sequence[int], names: Mapping[int, str]) -> dict[int, np.ndarray]:
        """Columns as they are written, with NaN where a cell is blank. `names` are for errors."""
        columns = list(names)
        if (
            isinstance(self.rows, Lines)
            and (values := self.rows.numbers(rows, columns)) is not None
        ):
            return dict(zip(columns, values, strict=True))
        return {column: self._column(rows, column, name) for column, name in names.items()}

    def _column(self, rows: Sequence[int], column: int, name: str) -> np.ndarray:
        cells = [
            cell if type(cell) is float or not is_blank(cell) else ""
            for cell in self.cells(rows, column)
        ]
        text = "".join(cell for cell in cells if type(cell) is str)
        marks = set(".,") & set(text)
        sample = cells[:: len(cells) // 100 + 1]
        settled = not marks or (len(marks) == 1 and marks <= decimal_marks(sample))
        if settled and (values := _floats(cells)) is not None:
            return values
        unit = self.unit_in_cells(rows, column)
        distinct = {cell: split_unit(cell) for cell in dict.fromkeys(cells) if not is_blank(cell)}
        marks = decimal_marks(number for number, _ in distinct.values())
        if not marks and any(doubtful_mark(number) for number, _ in distinct.values()):
            marks = decimal_marks(c for i in rows[:: len(rows) // 200 + 1] for c in self.rows[i])
        # With no sign either way, 1.050 is taken as every program but a spreadsheet writes it.
        mark = next(iter(marks)) if len(marks) == 1 else ""
        known = {}
        for cell, (number, own_unit) in distinct.items():
            known[cell] = to_number(number, mark) if own_unit == unit else None
            if known[cell] is None:
                cause = f"not a number in {unit} as the others" if unit else "not a finite number"
            elif not mark and (doubt := doubtful_mark(number)) and (marks or doubt == ","):
                cause = (
                    "whose mark may be decimal or a thousands separator; save the numbers without "
                    "thousands separators, and with one decimal mark"
                )
            else:
                continue
            place = self.place(rows[cells.index(cell)])
            raise FlowstressError(f"{place}: {name} is '{to_text(cell)[:60]}', {cause}")
        return np.array([known.get(cell, math.nan) for cell in cells], dtype=float)

    def holds_numbers(self) -> bool:
        """Whether it has a table of numbers, and not only notes."""
        return sum(count_numbers(row) > 1 for row in self.rows[: 2 * HEADER_SEARCH_ROWS]) > 3


def _is_filled(cell: Any) -> bool:
    return not isinstance(cell, str) or bool(cell.strip())


def _kind_of_aside(first_cell: str) -> str:
    if _COMMENT.match(first_cell):
        return "comment"
    return "summary" if _SUMMARY.fullmatch(first_cell.strip()[:60]) else ""


def _floats(cells: list[Any]) -> np.ndarray | None:
    """The quick way, for cells that are plain numbers or empty. A date or TRUE is no number."""
    try:
        values = np.array(
            [
                cell
                if type(cell) in (float, int)
                else float(cell.replace(",", ".").replace("_", "?") or "nan")
                for cell in cells
            ],
            dtype=float,
        )
    except (ValueError, TypeError, AttributeError):
        return None
    return None if np.isinf(values).any() else values
