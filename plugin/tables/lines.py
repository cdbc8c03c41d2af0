"""Text as rows of cells. Lines are split on demand, which keeps large files small and quick."""

import bisect
import csv
import io
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from flowstress.plugin.tables.cells import Row, count_numbers, split_unit, to_number

SEPARATORS = ";\t|,"
SPACES = " "
# Ways to part the headings over columns of spaces: in quotes; at each space, but for one before a
# unit in brackets; and at wider gaps or spaced slashes.
_HEADINGS = [
    re.compile(r'"([^"]*)"'),
    re.compile(r"(\S+)"),
    re.compile(r"(\S+(?: {1,2}[(\[][^)\]]{0,20}[)\]])?)"),
    re.compile(r"(?<!\S)(?!/\s)(\S+(?: (?!/\s)\S+)*)"),
]
_MOST_HEADING_ROWS = 4


class Lines(Sequence[Sequence[str]]):
    """Text without quoted cells."""

    def __init__(self, lines: list[str], separator: str) -> None:
        self.lines, self.separator = lines, None if separator == SPACES else separator
        self._headings: dict[str, list[str]] = {}

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, row: Any) -> Any:
        if isinstance(row, slice):
            return [self[i] for i in range(*row.indices(len(self)))]
        return self._headings.get(self.lines[row]) or self.lines[row].split(self.separator)

    def numbers(self, rows: Sequence[int], columns: Sequence[int]) -> np.ndarray | None:
        """A row of values for each column; None unless all cells are plain, with one mark."""
        lines = [self.lines[i] for i in rows]
        if self.separator != "," and any("," in line for line in lines):
            # A comma before three digits, and no other, may separate thousands.
            sure = re.search(r"\d,(?!\d{3}(?!\d))\d|(?<!\d)0,\d", "\n".join(lines[:1000]))
            if not sure or any("." in line for line in lines):
                return None
            lines = [line.replace(",", ".") for line in lines]
        if not lines or not all(lines):  # loadtxt would skip the empty lines.
            return None
        try:
            values = np.loadtxt(
                lines, delimiter=self.separator, usecols=columns, comments=None, ndmin=2
            )
        except ValueError:
            return None
        return None if np.isinf(values).any() else values.T.copy()

    def align_headings(self, head: list[str]) -> None:
        """Give each heading and unit to its column. `head` is the first lines, with quotes."""
        counts = [count_numbers(line.replace('"', "").split()) for line in head]
        first = counts.index(max(counts))
        cells = list(re.finditer(r"\S+", self.lines[first]))
        numbered = counts_up([line.split() for line in self.lines[first : first + 3] if line])
        for row in range(max(first - _MOST_HEADING_ROWS, 0), first):
            line = head[row].lstrip().removeprefix("#")
            partings = [pattern.findall(line) for pattern in _HEADINGS]
            if numbered:  # The column that numbers the rows often has no heading.
                partings = [["", *partings[0]], *partings, *(["", *p] for p in partings[:0:-1])]
            fitting = next((parts for parts in partings if len(parts) == len(cells)), None)
            self._headings[self.lines[row]] = fitting or _by_position(self.lines[row], cells)


def _by_position(line: str, cells: list[re.Match[str]]) -> list[str]:
    """In a fixed-width table, each word belongs to the column that it stands over."""
    starts, ends = [cell.start() for cell in cells], [cell.end() for cell in cells]
    words = list(re.finditer(r"\S+", line))
    from_right = sum(w.end() in ends for w in words) >= sum(w.start() in starts for w in words)
    borders = ends[:-1] if from_right else starts[1:]
    headings = [""] * len(cells)
    for word in words:
        column = bisect.bisect(borders, 0.5 * (word.start() + word.end()))
        headings[column] = f"{headings[column]} {word[0]}".strip()
    return headings


def counts_up(rows: Sequence[Row]) -> bool:
    """Whether the first column only numbers these rows."""
    numbers = [to_number(row[0]) if row else None for row in rows]
    return len(rows) > 1 and all(
        number is not None and number % 1 == 0 and number - i == numbers[0]
        for i, number in enumerate(numbers)
    )


def find_separator(head: list[str], count_known: Callable[[Row], int]) -> str:
    """The one that reveals most numbers, then fewest other cells, then most known headers."""

    def revealed(separator: str) -> tuple[float, int, int]:
        if separator == SPACES:
            rows = [line.replace('"', "").split() for line in head]
        else:
            rows = [next(csv.reader([line], delimiter=separator), []) for line in head]
        counts = list(map(_count_unspaced, rows))
        others = sum(len(row) - count for row, count in zip(rows, counts, strict=True) if count)
        known = max(map(count_known, rows))
        # A decimal comma also parts numbers, so a header that is known counts for much.
        return sum(counts) * (1.5 if known > 1 else 1.0), -others, known

    head = [line[: csv.field_size_limit()] for line in head]
    present = [separator for separator in SEPARATORS if any(separator in line for line in head)]
    scores = {separator: revealed(separator) for separator in present or ","}
    best = max(scores, key=scores.__getitem__)
    numbers, others, known = scores[best]
    spaced = revealed(SPACES)
    # Spaces also part the numbers in a label, so they must do far better than a sure separator.
    margin = 1 if best == "," and known < 2 else 2
    return SPACES if spaced[:2] > (margin * numbers, others) else best


def _count_unspaced(row: list[str]) -> int:
    """Spaces may group a number's digits, but are far more often what parts two numbers."""
    numbers = (split_unit(cell)[0].strip() for cell in row)
    return count_numbers([number for number in numbers if " " not in number])


def quoted_rows(text: str, separator: str) -> list[Row]:
    """Row i is line i + 1, even after a cell that spans lines. Raises ValueError with the line."""
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    rows: list[Row] = []
    try:
        for row in reader:
            rows.append(tuple(row))  # The garbage collector soon stops visiting a tuple.
            if reader.line_num > len(rows):
                swallowed = row[-1].split("\n")[1:]
                if any(count_numbers(line.split(separator)) > 1 for line in swallowed):
                    raise ValueError(f"line {len(rows)}: a quote is never closed")
                rows.extend([()] * (reader.line_num - len(rows)))
    except csv.Error as error:
        raise ValueError(f"line {len(rows) + 1}: {error}") from error
    return rows
