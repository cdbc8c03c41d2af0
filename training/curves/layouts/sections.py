"""A sheet as sections: rows of labels, which may be numbers too, each over a body of numbers."""

from dataclasses import dataclass

import numpy as np

from flowstress.plugin.tables.cells import is_blank, split_unit, to_number, to_text
from flowstress.plugin.tables.headers import Headers
from flowstress.plugin.tables.sheet import HEADER_SEARCH_ROWS, Sheet
from flowstress.training.curves.layouts.roles import AXES
from flowstress.training.curves.readers.labels import read_label

_MOST_SAMPLES = 500
_MOST_NUMERIC_LABEL_ROWS = 3


@dataclass
class Section:
    sheet: Sheet
    columns: list[int]
    """Those that hold numbers."""
    labels: list[int]
    body: list[int]
    stop: int | None = None

    def values(self, column: int) -> np.ndarray:
        """A sample of a column, with NaN for whatever is no number."""
        cells = self.sheet.cells(self.body[:: len(self.body) // _MOST_SAMPLES + 1], column)
        return np.array([to_number(split_unit(cell)[0]) for cell in cells], dtype=float)


def sections_of(sheet: Sheet, headers: Headers) -> list[Section]:
    rows = sheet.filled_rows()
    asides = sheet.asides
    rows = [row for row in rows if asides.get(row) != "summary"]
    plain, with_units = _numeric_columns(sheet, rows[:HEADER_SEARCH_ROWS])
    columns = sorted([*plain, *with_units])
    if len(columns) < 2:
        return []
    worded = {
        row
        for row in sheet.worded_rows(rows)
        if row in asides or _is_worded_label(sheet, row, plain, headers)
    }
    sections = [Section(sheet, columns, [], [])]
    numeric_labels = 0
    for row, following in zip(rows, [*rows[1:], None], strict=True):
        section = sections[-1]
        is_label = row in worded
        after_gap = bool(section.body) and row > section.body[-1] + 1
        if not is_label and (after_gap or not section.body) and following is not None:
            # One row of numbers between rows of words is no body.
            is_label = numeric_labels < _MOST_NUMERIC_LABEL_ROWS and (
                _is_numeric_label(sheet, row, columns, after_gap)
                or (following in worded and not section.body and len(sections) == 1)
            )
            numeric_labels += is_label
        if not is_label:
            section.body.append(row)
            numeric_labels = 0
        elif section.body:
            section.stop = row
            sections.append(Section(sheet, columns, [row], []))
        else:
            section.labels.append(row)
    return [section for section in sections if section.body]


def _numeric_columns(sheet: Sheet, rows: list[int]) -> tuple[list[int], list[int]]:
    """Those of plain numbers, and those of numbers with units, such as "0.1 /s"."""
    table = [sheet.rows[row] for row in rows]
    plain, with_units = [], []
    for i in range(max(map(len, table), default=0)):
        cells = [row[i] for row in table if i < len(row) and not is_blank(row[i])]
        numbers = sum(to_number(cell) is not None for cell in cells)
        quantities = sum(bool(split_unit(cell)[1]) for cell in cells)
        if numbers >= max(2, quantities, len(cells) / 3):
            plain.append(i)
        elif quantities >= max(2, len(cells) / 2):
            with_units.append(i)
    return plain, with_units


def _is_worded_label(sheet: Sheet, row: int, plain: list[int], headers: Headers) -> bool:
    """A word among the numbers of a body is a fault, which reading will name."""
    cells = sheet.rows[row]
    words = {i: to_text(c) for i, c in enumerate(cells) if not is_blank(c) and to_number(c) is None}
    numbers = [i for i in plain if i < len(cells) and to_number(cells[i]) is not None]
    if not numbers:
        return bool(words)
    roles = (headers.read(word) for i, word in words.items() if i < numbers[0])
    return (
        any(role and role.quantity in AXES for role in roles)
        or bool(read_label(words.get(plain[0], "")).values)
        or sum(i in plain for i in words) >= len(numbers)
    )


def _is_numeric_label(sheet: Sheet, row: int, columns: list[int], after_gap: bool) -> bool:
    """It has no number in the first column, or one number for each pair of columns."""
    cells = [sheet.cells([row], i)[0] for i in columns]
    filled = [to_number(split_unit(cell)[0]) is not None for cell in cells]
    pairs = [
        {to_number(c) for c in cells[k : k + 2] if not is_blank(c)} for k in range(0, len(cells), 2)
    ]
    if len(cells) % 2 == 0 and all(len(pair) < 2 and 0.0 not in pair for pair in pairs):
        return True
    if after_gap:  # Further down, an empty first cell may only continue a merged one.
        return not (filled[0] or (filled[1] and is_blank(cells[0]))) and any(filled)
    return not filled[0] and any(filled)
