"""Curves side by side, and matrices of stress: conditions stand over the columns."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from flowstress.plugin import FlowstressError
from flowstress.plugin.tables.headers import OTHER, Column, Headers
from flowstress.plugin.tables.table import with_unit_of_cells
from flowstress.training.curves.layouts.block import CONDITIONS, Block, constant
from flowstress.training.curves.layouts.overhead import LOADS, TRAVELS, Overhead, Tag
from flowstress.training.curves.layouts.roles import AXES, find_roles
from flowstress.training.curves.layouts.sections import Section
from flowstress.training.curves.layouts.settings import labelled, settings_in, title_of
from flowstress.training.curves.readers.labels import read_label
from flowstress.training.curves.readers.recording import Reading

# With such a word near the table, a stress without a header is not taken to be in MPa.
_OTHER_UNIT = re.compile(
    r"(?<![a-z])(?:[gk]?pa|[kp]si|kgf?|k?n(?!/mm)|lbf?)(?![a-z])", re.IGNORECASE
)

_MOST_FOOTNOTES = 5


@dataclass
class _Curve:
    """The columns of one block, before all their meanings are known."""

    columns: dict[str, int]
    positions: list[int]
    """The columns over which its labels may stand."""
    tags: dict[int, Tag] = field(default_factory=dict)


def _conditions(curve: _Curve) -> str:
    return repr([curve.tags[row] for row in sorted(curve.tags)])


class WideTable:
    """One section, as a block for each of its curves."""

    def __init__(self, section: Section, headers: Headers, given: set[str]) -> None:
        """`given` are the conditions that a name gives for the whole sheet."""
        self._section, self._sheet, self._headers = section, section.sheet, headers
        self._over = over = Overhead(section, headers)
        self._columns = [
            i for i in section.columns if i not in over.roles or over.roles[i].quantity != OTHER
        ]
        self._roles = {i: over.roles[i] for i in self._columns if i in over.roles}
        self._captions = dict(over.captions)
        self._given = given | read_label(title_of(self._sheet, over.titles)).sure().keys()
        named = sum(bool(over.name(i)) and i not in self._roles for i in self._columns)
        self.is_wide = (
            any(over.tags[i] for i in self._columns)
            or self._count(TRAVELS) > 1 < self._count(LOADS)
            or self._count(TRAVELS) == 1 == len(self._columns) - named < named
        )

    def blocks(self, stacked: bool) -> list[Block]:
        """In `stacked` sections, the lines above each are its label and not only a title."""
        sheet, section = self._sheet, self._section
        curves, side = self._curves()
        self._spread_merged_labels(curves)
        self._name_axes(curves, side)
        self._check_repeats(curves)
        shared = (labelled if stacked else settings_in)(sheet, self._over.titles, self._headers)
        title = title_of(sheet, self._over.titles)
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
            if name := self._name(curve):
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

    def _name(self, curve: _Curve) -> str:
        return next(filter(None, map(self._over.name, curve.positions)), "")

    def _check_repeats(self, curves: list[_Curve]) -> None:
        """Curves at one condition are repeats only if no more than a number or a letter differs."""
        seen: dict[str, tuple[int, set[str]]] = {}
        for curve in curves:
            texts = " ".join(word for i in curve.positions for word in self._over.words[i])
            words = set(re.findall(r"[^\W\d_]{3,}", texts.casefold()))
            first, others = seen.setdefault(_conditions(curve), (curve.positions[0], words))
            if curve.tags and words != others and not self._name(curve):
                raise self._error(
                    f"columns {first + 1} and {curve.positions[0] + 1} are at one condition, but "
                    f"differ in {' and '.join(sorted(words ^ others))}; keep the right one"
                )

    def _count(self, quantities: tuple[str, ...]) -> int:
        return sum(role.quantity in quantities for role in self._roles.values())

    def _curves(self) -> tuple[list[_Curve], list[int]]:
        """Each curve's own columns, and the columns at the side that all share."""
        columns = self._columns
        if self._count(TRAVELS) > 1 and self._count(LOADS) > 1:
            return list(self._groups()), []
        first = next(k for k, i in enumerate(columns) if self._over.tags[i] or self._over.name(i))
        side, rest = columns[:first], columns[first:]
        if side:  # Beside a shared strain, a curve's own temperature or time is of no use.
            rest = [
                i
                for i in rest
                if i not in self._roles or self._roles[i].quantity in (*LOADS, *TRAVELS)
            ]
        load = self._over.load.quantity if self._over.load else "stress"
        loads = [self._roles[i].quantity in LOADS if i in self._roles else None for i in rest]
        if side and all(
            self._over.tags[i] or known or self._over.name(i)
            for i, known in zip(rest, loads, strict=True)
        ):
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
            swapped = named[0] in LOADS or named[1] in TRAVELS
            usual = ("stress", "strain") if swapped else ("strain", "stress")
            names = [name or default for name, default in zip(named, usual, strict=True)]
            curves.append(_Curve(dict(zip(names, pair, strict=True)), list(pair)))
        return curves, []

    def _groups(self) -> Iterator[_Curve]:
        """A curve's columns end where a quantity comes again."""
        curve = _Curve({}, [])
        for i in self._columns:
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
                for row, tag in self._over.tags[i].items():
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
        seen = set()
        for before, curve in zip([None, *curves], curves, strict=False):
            missing = [row for row in rows if row not in curve.tags]
            own = curve.tags
            curve.tags = {row: before.tags[row] for row in missing if before} | own
            key = (_conditions(curve), self._name(curve))
            if missing and (not before or key in seen or not (own or self._name(curve))):
                raise FlowstressError(
                    f"{self._sheet.place(missing[0])}: column {curve.positions[0] + 1} has no "
                    "label here, as the others have"
                )
            seen.add(key)

    def _name_axes(self, curves: list[_Curve], side: list[int]) -> None:
        """Find what the side columns and the rows of bare numbers are, where nothing names them."""
        tags = curves[0].tags
        rows = [r for r, tag in tags.items() if not (isinstance(tag, dict) or r in self._captions)]
        unnamed = [i for i in side if i not in self._roles]
        if not (rows or unnamed):
            return
        for row in self._over.unknown_captions.keys() & rows:
            raise FlowstressError(
                f"{self._sheet.place(row)}: these numbers stand under "
                f"'{self._over.unknown_captions[row][:60]}', which is not known as a strain, a "
                "strain rate or a temperature"
            )
        if any(isinstance(curve.tags[row], dict) for curve in curves for row in rows):
            raise self._error("some labels have a unit and some have none")
        known = {self._roles[i].quantity for i in side if i in self._roles} | {*curves[0].columns}
        known |= {name for tag in tags.values() if isinstance(tag, dict) for name in tag}
        known |= {caption.quantity for caption in self._captions.values()}
        known |= {"strain"} if known & {"stroke", "peak_stress"} else set()
        missing = [name for name in AXES if name not in known]
        loads = [next(i for q, i in curve.columns.items() if q in LOADS) for curve in curves]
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
        # Without a header, the words over a column may still give its unit and its measure.
        words = " ".join(self._over.words[position])
        column = self._roles.get(position) or self._headers.named(
            quantity, f"{quantity} {words}".strip()
        )
        if (
            quantity in LOADS
            and position not in self._roles
            and self._over.load
            and not column.unit
        ):
            column = replace(self._over.load, measure=column.measure or self._over.load.measure)
        place = f"{self._sheet.place()}, column {position + 1}"
        column = with_unit_of_cells(self._sheet, self._section.body, position, column)
        if quantity in LOADS and not column.unit and self._over.load and self._over.load.unit:
            column = replace(column, unit=self._over.load.unit)
        is_matrix = any(role.quantity in CONDITIONS for role in self._roles.values())
        sheet = self._sheet
        near = (
            title_of(sheet, self._section.labels),
            title_of(sheet, sheet.filled_rows()[-_MOST_FOOTNOTES:]),
        )
        doubt = is_matrix or _OTHER_UNIT.search(
            " ".join([*near, sheet.name or "", sheet.file.stem])
        )
        if quantity == "stress" and not column.unit and not doubt:
            column = replace(column, unit="MPa")
        return quantity, (position, replace(column, place=place))

    def _error(self, cause: str) -> FlowstressError:
        return FlowstressError(f"{self._sheet.place(self._section.body[0])}: {cause}")
