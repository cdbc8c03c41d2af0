"""Curves side by side, and matrices of stress: conditions stand over the columns."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from flowstress.plugin import FlowstressError
from flowstress.plugin.tables.cells import is_blank, to_number, to_text
from flowstress.plugin.tables.headers import OTHER, Column, Headers
from flowstress.plugin.tables.table import joined, with_unit_of_cells
from flowstress.training.curves.layouts.block import CONDITIONS, Block, constant
from flowstress.training.curves.layouts.roles import AXES, could_be, find_roles
from flowstress.training.curves.layouts.sections import Section
from flowstress.training.curves.layouts.settings import labelled, settings_in, title_of
from flowstress.training.curves.readers.labels import Label, read_label
from flowstress.training.curves.readers.recording import Reading

_LOADS = ("stress", "force", "peak_stress")
_TRAVELS = ("strain", "stroke")
_MOST_LABEL_ROWS = 8
_WITH_NUMBER = re.compile(r"(.*?)[\s_=]*(?<![\d.])(\d+(?:\.\d+)?(?:e-?\d+)?)((?:\s*[(\[].*)?)")
# With such a word over the table, a stress without a header is not taken to be in MPa.
_OTHER_UNIT = re.compile(
    r"(?<![a-z])(?:[gk]?pa|[kp]si|kgf?|k?n(?!/mm)|lbf?)(?![a-z])", re.IGNORECASE
)

Tag = dict[str, Reading] | float
"""What one row says over one column: named quantities, or a bare number."""


@dataclass
class _Curve:
    """The columns of one block, before all their meanings are known."""

    columns: dict[str, int]
    positions: list[int]
    """The columns over which its labels may stand."""
    tags: dict[int, Tag] = field(default_factory=dict)


class WideTable:
    """One section's label rows, read as a header and some tags for each column."""

    def __init__(self, section: Section, headers: Headers, given: set[str]) -> None:
        """`given` are the conditions that a name gives for the whole sheet."""
        self._section, self._sheet, self._headers = section, section.sheet, headers
        self._words: dict[int, list[str]] = {i: [] for i in section.columns}
        self._tags: dict[int, dict[int, Tag]] = {i: {} for i in section.columns}
        self._captions: dict[int, Column] = {}
        self._load: Column | None = None
        self._titles = section.labels[:-_MOST_LABEL_ROWS]
        self._read_labels(section.labels[-_MOST_LABEL_ROWS:])
        self._roles = {
            i: role for i in section.columns if (role := self._role(i)) and role.quantity != OTHER
        }
        self._given = given | read_label(title_of(self._sheet, self._titles)).sure().keys()
        self.is_wide = any(self._tags.values()) or self._count(_TRAVELS) > 1 < self._count(_LOADS)

    def blocks(self, stacked: bool) -> list[Block]:
        """In `stacked` sections, the lines above each are its label and not only a title."""
        sheet, section = self._sheet, self._section
        curves, side = self._curves()
        self._spread_merged_labels(curves)
        self._name_axes(curves, side)
        shared = (labelled if stacked else settings_in)(sheet, self._titles, self._headers)
        title = title_of(sheet, self._titles)
        named = read_label(f"{title}  {sheet.name or ''}").sure()
        blocks = []
        for curve in curves:
            constants = dict(shared)
            if "strain" in named:
                constants.setdefault("strain", constant("strain", named["strain"], sheet.place()))
            for row, tag in curve.tags.items():
                if not isinstance(tag, dict):
                    tag = {self._captions[row].quantity: Reading(tag, self._captions[row])}
                constants |= tag
            positions = {self._roles[i].quantity: i for i in side} | curve.columns
            columns = dict(self._column(name, i) for name, i in positions.items())
            constants = {name: value for name, value in constants.items() if name not in columns}
            block = Block(sheet, section.body[0], section.stop, columns, constants, title=title)
            words = (word for i in curve.positions for word in self._words[i])
            if name := next((word for word in words if self._is_name(word)), ""):
                block.texts["test_id"] = name
            if not (block.curve or "peak_stress" in block):
                raise self._error(
                    "no strain is given for these stresses. If they are peak stresses, write "
                    "'Peak stress (MPa)' above the table"
                )
            blocks.append(block)
        return blocks

    def continuing(self, above: list[Block]) -> list[Block]:
        """Under a label alone, the columns are those of the blocks above."""
        section = self._section
        label = labelled(self._sheet, section.labels, self._headers)
        if not label:
            row = section.labels[0]
            raise FlowstressError(
                f"{self._sheet.place(row)}: '{self._sheet.line(row)[:60]}' stands among the "
                "numbers, and gives no temperature or rate"
            )
        start = section.body[0]
        return [
            replace(block, start=start, stop=section.stop, constants=block.constants | label)
            for block in above
        ]

    def _read_labels(self, rows: list[int]) -> None:
        section, waiting = self._section, None
        for row in rows:
            cells = {i: c for i, c in enumerate(self._sheet.rows[row]) if not is_blank(c)}
            texts = [to_text(cell) for cell in cells.values() if to_number(cell) is None]
            meanings = [self._headers.read(read_label(text).rest) for text in texts]
            lone = meanings[0] if len(cells) == len(texts) == 1 else None
            first = min(cells, default=0)
            if lone and lone.quantity in _LOADS and len(section.columns) > 2:
                self._load = lone
                self._titles.append(row)
            elif lone and lone.quantity in AXES and first > section.columns[0]:
                waiting = lone  # It spans the numbers in the next row.
            elif self._is_title(cells, any(meanings)):
                self._titles.append(row)
            else:
                self._read_row(row, cells, waiting)
                waiting = None if row in self._captions else waiting

    def _is_title(self, cells: dict[int, object], has_header: bool) -> bool:
        """A title or a setting stands at the left; labels stand over every curve."""
        numbers = [i for i, cell in cells.items() if to_number(cell) is not None]
        columns = self._section.columns
        if len(columns) == 2:
            return len(numbers) < len(cells) and not (has_header and len(cells) == 2)
        narrow = max(cells, default=0) <= columns[0] + 1 + bool(numbers)
        if numbers:
            return narrow and len(numbers) == 1 < len(cells) and columns[-1] > numbers[0] + 1
        return (narrow and (len(cells) < 2 or not has_header)) or (narrow and len(columns) > 4)

    def _read_row(self, row: int, cells: dict[int, object], caption: Column | None) -> None:
        place = self._sheet.place(row)
        numbers = {i: x for i, cell in cells.items() if (x := to_number(cell)) is not None}
        labels = {i: read_label(to_text(cell)) for i, cell in cells.items() if i not in numbers}
        rated = [i for i, label in labels.items() if "strain_rate" in label.values]
        if len(rated) == 1 and to_text(cells[rated[0]]).endswith("1/s") and len(self._tags) > 2:
            # Beside no other rate, "1/s" is the unit of a column or a row.
            labels[rated[0]] = Label(rest=to_text(cells[rated[0]]))
        for i in cells:
            if i in numbers:
                if i in self._tags:
                    self._tags[i][row] = numbers[i]
                continue
            label = labels[i]
            role = self._headers.read(label.rest)
            if numbers and role and role.quantity in AXES and not self._heads(role, i, row):
                caption = role
            elif i not in self._tags and role and role.quantity in _LOADS:
                self._load = role
            elif i in self._tags:
                for doubt in label.doubts.values():
                    raise FlowstressError(f"{place}: {doubt}")
                if values := label.sure():
                    self._tags[i][row] = {q: constant(q, x, place) for q, x in values.items()}
                self._words[i].append(label.rest)
        if not numbers and not any(row in tags for tags in self._tags.values()):
            self._read_numbered_headers(row)
        if caption and numbers:
            self._captions[row] = replace(caption, place=place)

    def _read_numbered_headers(self, row: int) -> None:
        """As in "stress_0.01, stress_0.1, stress_1"; but "Stress 1, Stress 2" only count."""
        found = {}
        for i, words in self._words.items():
            parts = _WITH_NUMBER.fullmatch(words[-1]) if words else None
            role = parts and self._headers.read(parts[1] + parts[3])
            if parts and role and role.quantity in (*_LOADS, *_TRAVELS):
                found[i] = float(parts[2]), parts[1] + parts[3]
        numbers = sorted({number for number, _ in found.values()})
        if len(numbers) > 1 and set(np.diff(numbers)) != {1.0}:
            for i, (number, name) in found.items():
                self._tags[i][row], self._words[i][-1] = number, name

    def _heads(self, role: Column, position: int, row: int) -> bool:
        """Whether a name at the start of a row of numbers is of its column, and not of its row."""
        if position not in self._tags:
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
        words = [word for word in self._words[position] if word]
        spans = [(a, b) for a in range(len(words)) for b in range(a + 1, len(words) + 1)]
        roles = [
            (role.quantity == OTHER or role.has_unit, b - a, role)
            for a, b in spans
            if (role := self._headers.read(joined(words[a:b]), position))
            and role.quantity not in ("test_id", "material")
        ]
        return max(roles, key=lambda r: r[:2])[2] if roles else self._headers.read("", position)

    def _is_name(self, word: str) -> bool:
        """As "Specimen 3" is, and "N/mm2" or "Stress 2" is not."""
        role, as_unit = self._headers.read(word), self._headers.read(f"stress ({word})")
        is_header = (role and role.quantity != "test_id") or (
            as_unit and as_unit.unit == word and as_unit.has_unit
        )
        return any(map(str.isdigit, word)) and not is_header

    def _count(self, quantities: tuple[str, ...]) -> int:
        return sum(role.quantity in quantities for role in self._roles.values())

    def _curves(self) -> tuple[list[_Curve], list[int]]:
        """Each curve's own columns, and the columns at the side that all share."""
        columns = self._section.columns
        if self._count(_TRAVELS) > 1 and self._count(_LOADS) > 1:
            return list(self._groups()), []
        first = next(k for k, i in enumerate(columns) if self._tags[i])
        side, rest = columns[:first], columns[first:]
        load = self._load.quantity if self._load else "stress"
        loads = [self._roles[i].quantity in _LOADS if i in self._roles else None for i in rest]
        if side and all(self._tags[i] or known for i, known in zip(rest, loads, strict=True)):
            names = [
                self._roles[i].quantity if known else load
                for i, known in zip(rest, loads, strict=True)
            ]
            return [_Curve({name: i}, [i]) for name, i in zip(names, rest, strict=True)], side
        if len(columns) % 2:
            raise self._error(
                f"{len(columns)} columns cannot be pairs of strain and stress; label each stress "
                "column that shares a strain column"
            )
        curves = []
        for pair in zip(columns[::2], columns[1::2], strict=True):
            named = [self._roles[i].quantity if i in self._roles else "" for i in pair]
            if named[0] and named[0] == named[1]:
                raise self._error(f"columns {pair[0] + 1} and {pair[1] + 1} are both {named[0]}")
            swapped = named[0] in _LOADS or named[1] in _TRAVELS
            usual = ("stress", "strain") if swapped else ("strain", "stress")
            names = [name or default for name, default in zip(named, usual, strict=True)]
            curves.append(_Curve(dict(zip(names, pair, strict=True)), list(pair)))
        return curves, []

    def _groups(self) -> Iterator[_Curve]:
        """A curve's columns end where a quantity comes again."""
        curve = _Curve({}, [])
        for i in self._section.columns:
            if role := self._roles.get(i):
                earlier = self._roles.get(curve.columns.get(role.quantity, -1))
                if earlier and role.rank != earlier.rank:  # As with engineering and true strain.
                    best = min((earlier, role), key=lambda column: column.rank)
                    if best is earlier and not self._starts_group(role):
                        continue
                    earlier = earlier if self._starts_group(role) else None
                if earlier:
                    yield curve
                    curve = _Curve({}, [])
                curve.columns[role.quantity] = i
            curve.positions.append(i)
        yield curve

    def _starts_group(self, role: Column) -> bool:
        first = self._roles[min(self._roles)]
        return (role.quantity, role.measure) == (first.quantity, first.measure)

    def _spread_merged_labels(self, curves: list[_Curve]) -> None:
        """A label holds until the next in its row, where another row tells the curves apart."""
        for curve in curves:
            for i in curve.positions:
                for row, tag in self._tags[i].items():
                    earlier = curve.tags.setdefault(row, tag)
                    if isinstance(tag, dict) and isinstance(earlier, dict):
                        curve.tags[row] = earlier | tag
                    elif earlier != tag:
                        raise FlowstressError(
                            f"{self._sheet.place(row)}, column {curve.positions[0] + 1}: expected "
                            "one strain rate or temperature above a pair of strain and stress "
                            f"columns, not '{earlier}' and '{tag}'"
                        )
        rows = sorted({row for curve in curves for row in curve.tags})
        for before, curve in zip([None, *curves], curves, strict=False):
            missing = [row for row in rows if row not in curve.tags]
            named = any(self._is_name(word) for i in curve.positions for word in self._words[i])
            if missing and not (before and (curve.tags or named)):
                raise FlowstressError(
                    f"{self._sheet.place(missing[0])}: column {curve.positions[0] + 1} has no "
                    "label here, as the others have"
                )
            curve.tags = {row: (before or curve).tags[row] for row in missing} | curve.tags

    def _name_axes(self, curves: list[_Curve], side: list[int]) -> None:
        """Find what the side columns and the rows of bare numbers are, where nothing names them."""
        tags = curves[0].tags
        rows = [r for r, tag in tags.items() if not (isinstance(tag, dict) or r in self._captions)]
        unnamed = [i for i in side if i not in self._roles]
        if not (rows or unnamed):
            return
        if any(isinstance(curve.tags[row], dict) for curve in curves for row in rows):
            raise self._error("some labels have a unit and some have none")
        known = {self._roles[i].quantity for i in side if i in self._roles} | {*curves[0].columns}
        known |= {name for tag in tags.values() if isinstance(tag, dict) for name in tag}
        known |= {caption.quantity for caption in self._captions.values()}
        known |= {"strain"} if known & {"stroke", "peak_stress"} else set()
        missing = [name for name in AXES if name not in known]
        loads = [next(i for q, i in curve.columns.items() if q in _LOADS) for curve in curves]
        stress = np.array([self._section.values(i) for i in loads])
        axes = [np.broadcast_to(self._section.values(i), stress.shape) for i in unnamed]
        for row in rows:
            across = np.array([curve.tags[row] for curve in curves], dtype=float)
            axes.append(np.broadcast_to(across[:, None], stress.shape))
        roles = find_roles([axis.ravel() for axis in axes], stress.ravel(), missing)
        left = [name for name in missing if name not in self._given]
        # Side by side under a sheet's temperature, bare numbers are rates by that layout's rule.
        if left == ["strain", "strain_rate"][-len(axes) :] and len(rows) == 1:
            roles = roles if roles and set(roles) <= set(left) else None if roles else tuple(left)
        if roles is None:
            raise self._error(
                "it is not clear which unlabelled numbers are the strain, the rate and the "
                "temperature; write each quantity's name before its row or above its column"
            )
        for key, name in zip([*unnamed, *rows], roles, strict=True):
            is_column = len(unnamed) > roles.index(name)
            where = f"in column {key + 1}" if is_column else "over the columns"
            place = self._sheet.place(None if is_column else key)
            column = self._headers.with_unit(Column(name, f"{name} {where}", place=place))
            (self._roles if is_column else self._captions)[key] = column

    def _column(self, quantity: str, position: int) -> tuple[str, tuple[int, Column]]:
        column = self._roles.get(position) or (self._load if quantity in _LOADS else None)
        column = column or self._headers.with_unit(Column(quantity, quantity))
        place = f"{self._sheet.place()}, column {position + 1}"
        column = with_unit_of_cells(self._sheet, self._section.body, position, column)
        if quantity in _LOADS and not column.unit and self._load and self._load.unit:
            column = replace(column, unit=self._load.unit)
        is_matrix = any(role.quantity in CONDITIONS for role in self._roles.values())
        doubt = is_matrix or _OTHER_UNIT.search(title_of(self._sheet, self._section.labels))
        if quantity == "stress" and not column.unit and not doubt:
            column = replace(column, unit="MPa")
        return quantity, (position, replace(column, place=place))

    def _error(self, cause: str) -> FlowstressError:
        return FlowstressError(f"{self._sheet.place(self._section.body[0])}: {cause}")
