"""What the rows above a section's numbers say of each column: its header, and its conditions."""

import re
from dataclasses import replace

import numpy as np

from flowstress.plugin import FlowstressError
from flowstress.plugin.tables.cells import is_blank, to_number, to_text
from flowstress.plugin.tables.headers import OTHER, Column, Headers, scale_of, unit_text
from flowstress.plugin.tables.table import joined
from flowstress.plugin.tables.vocabulary import STRESS
from flowstress.training.curves.layouts.block import constant
from flowstress.training.curves.layouts.roles import AXES, could_be
from flowstress.training.curves.layouts.sections import Section
from flowstress.training.curves.readers.labels import Label, read_label
from flowstress.training.curves.readers.recording import Reading

LOADS = ("stress", "force", "peak_stress")
TRAVELS = ("strain", "stroke")
_MOST_LABEL_ROWS = 8
_WITH_NUMBER = re.compile(r"(.*?)[\s_=]*(?<![\d.])(\d+(?:\.\d+)?(?:e-?\d+)?)((?:\s*[(\[].*)?)")

Tag = dict[str, Reading] | float
"""What one row says over one column: named quantities, or a bare number."""


class Overhead:
    def __init__(self, section: Section, headers: Headers) -> None:
        self._section, self._sheet, self._headers = section, section.sheet, headers
        self.words: dict[int, list[str]] = {i: [] for i in section.columns}
        """Each column's texts, without the conditions in them."""
        self.tags: dict[int, dict[int, Tag]] = {i: {} for i in section.columns}
        """Each column's tags, by their row."""
        self.captions: dict[int, Column] = {}
        """What a row of bare numbers is said to hold."""
        self.unknown_captions: dict[int, str] = {}
        self.load: Column | None = None
        """A caption for all the stresses."""
        self.titles = section.labels[:-_MOST_LABEL_ROWS]
        self._read_rows(section.labels[-_MOST_LABEL_ROWS:])
        self.roles = {i: role for i in section.columns if (role := self._role(i))}

    def name(self, position: int) -> str:
        """A test's name over this column, as "Specimen 3" is, and "N/mm2" or "Stress 2" is not."""
        for word in self.words[position]:
            role = self._headers.read(word)
            is_header = (
                scale_of(unit_text(word), STRESS)
                or (word == "1" and not self.tags[position])
                or (role and role.quantity != "test_id")
            )
            if any(map(str.isdigit, word)) and not is_header:
                return word
        return ""

    def _read_rows(self, rows: list[int]) -> None:
        table = [
            {i: cell for i, cell in enumerate(self._sheet.rows[row]) if not is_blank(cell)}
            for row in rows
        ]
        for k, (row, cells) in enumerate(zip(rows, table, strict=True)):
            labels = self._labels(cells)
            below = (
                [i for i, c in table[k + 1].items() if to_number(c) is not None]
                if table[k + 1 :]
                else []
            )
            over = [i for i in labels if below and i >= below[0] > self._section.columns[0]]
            if len(over) == 1 and len(below) > 1 and not labels[over[0]].values:
                self._caption(rows[k + 1], labels.pop(over[0]).rest)  # It spans those numbers.
                del cells[over[0]]
            meanings = [self._headers.read(label.rest) for label in labels.values()]
            lone = meanings[0] if len(cells) == len(labels) == 1 else None
            if lone and lone.quantity in LOADS and len(self._section.columns) > 2:
                self.load = lone
                self.titles.append(row)
            elif not over and self._is_title(cells, any(meanings)):
                self.titles.append(row)
            else:
                self._read_row(row, cells, labels)

    def _labels(self, cells: dict[int, object]) -> dict[int, Label]:
        """Those of the cells that are not numbers."""
        texts = {i: to_text(cell) for i, cell in cells.items() if to_number(cell) is None}
        labels = {i: read_label(text) for i, text in texts.items()}
        rated = [
            i for i, label in labels.items() if "strain_rate" in {*label.values, *label.doubts}
        ]
        if len(rated) == 1 and len(self.tags) > 2:
            # Beside no other rate, "1/s" or "10⁻³ /s" is the unit of a column or a row.
            role = self._headers.read(text := texts[rated[0]])
            if text == "1/s" or (role and role.quantity == "strain_rate" and role.has_unit):
                labels[rated[0]] = Label(rest=text)
        return labels

    def _caption(self, row: int, text: str) -> None:
        role = self._headers.read(text)
        if role and role.quantity in AXES:
            self.captions[row] = replace(role, place=self._sheet.place(row))
        elif role and role.quantity in LOADS:
            self.load = role
        elif not all(map(self._headers.read, re.split(r"\\| / |/(?![^(\[]*[)\]])", text))):
            self.unknown_captions[row] = text  # Not even a corner such as "T \ rate".

    def _is_title(self, cells: dict[int, object], has_header: bool) -> bool:
        """A title or a setting stands at the left; labels stand over every curve."""
        numbers = [i for i, cell in cells.items() if to_number(cell) is not None]
        columns = self._section.columns
        if len(columns) == 2:
            return len(numbers) < len(cells) and not (has_header and len(cells) == 2)
        narrow = max(cells, default=0) <= columns[0] + 1 + bool(numbers)
        if numbers:
            return narrow and len(numbers) == 1 < len(cells) and columns[-1] > numbers[0] + 1
        return narrow and (len(cells) < 2 or not has_header or len(columns) > 4)

    def _read_row(self, row: int, cells: dict[int, object], labels: dict[int, Label]) -> None:
        place = self._sheet.place(row)
        numbers = {i: x for i, cell in cells.items() if (x := to_number(cell)) is not None}
        for i in numbers.keys() & self.tags.keys():
            self.tags[i][row] = numbers[i]
        for i, label in labels.items():
            role = self._headers.read(label.rest)
            if i < min(numbers, default=0) and not label.values and not self._heads(role, i, row):
                self._caption(row, label.rest)
            elif i in self.tags:
                for doubt in label.doubts.values():
                    raise FlowstressError(f"{place}: {doubt}")
                if values := label.sure():
                    self.tags[i][row] = {q: constant(q, x, place) for q, x in values.items()}
                self.words[i] += [label.rest] if label.rest else []
            elif role and role.quantity in LOADS:
                self.load = role
        if not any(row in tags for tags in self.tags.values()):
            self._read_numbered_headers(row)

    def _read_numbered_headers(self, row: int) -> None:
        """As in "stress_0.01, stress_0.1, stress_1"; but "Stress 1, Stress 2" only count."""
        found = {}
        for i, words in self.words.items():
            parts = _WITH_NUMBER.fullmatch(words[-1]) if words else None
            role = parts and self._headers.read(parts[1] + parts[3])
            if parts and role and role.quantity in (*LOADS, *TRAVELS):
                found[i] = float(parts[2]), parts[1] + parts[3]
        numbers = sorted({number for number, _ in found.values()})
        if len(numbers) > 1 and set(np.diff(numbers)) != {1.0}:
            for i, (number, name) in found.items():
                self.tags[i][row], self.words[i][-1] = number, name

    def _heads(self, role: Column | None, position: int, row: int) -> bool:
        """Whether a name at the start of a row of numbers is of its column, and not of its row."""
        if position not in self.tags or role is None or role.quantity not in AXES:
            return False
        below = self._sheet.cells([i for i in self._section.labels if i > row], position)
        if any(self._headers.read(cell) for cell in below):
            return False
        values = self._section.values(position)
        return role.quantity == "strain" or (
            not could_be("strain", values) or could_be(role.quantity, values)
        )

    def _role(self, position: int) -> Column | None:
        """The meaning of the most rows together that have one."""
        words = self.words[position]
        if (whole := self._headers.read(" ".join(["stress", *words]))) and whole.quantity == OTHER:
            return whole
        spans = [(a, b) for a in range(len(words)) for b in range(a + 1, len(words) + 1)]
        roles = [
            (role.has_unit, b - a, role)
            for a, b in spans
            if (role := self._headers.read(joined(words[a:b]), position))
            and role.quantity not in ("test_id", "material", OTHER)
        ]
        return max(roles, key=lambda r: r[:2])[2] if roles else self._headers.read("", position)
