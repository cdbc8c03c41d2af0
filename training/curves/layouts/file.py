"""The layout file: blocks as TOML, for users to check and to edit. See docs/lab-files.md."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from flowstress.plugin.advice import option
from flowstress.plugin.files import MEGABYTE
from flowstress.plugin.settings import Setting
from flowstress.plugin.tables.cells import to_number
from flowstress.plugin.tables.headers import Column, Headers, unit_text
from flowstress.plugin.tables.lines import SEPARATORS, SPACES
from flowstress.plugin.tables.opening import COLUMN_LIMIT, LINE_LIMIT
from flowstress.plugin.tables.sheet import Sheet
from flowstress.plugin.tables.table import Header, with_unit_of_cells
from flowstress.plugin.tables.vocabulary import QUANTITIES
from flowstress.plugin.units import ZERO_CELSIUS, convert
from flowstress.training.curves.layouts.block import TEXTS, Block, constant
from flowstress.training.curves.readers.recording import FACTS, Reading

LAYOUT_LIMIT = 20 * MEGABYTE
_PLACE_KEYS = ("file", "sheet", "separator", "transposed", "first_row", "last_row", "title")
_QUANTITY_KEYS = tuple(name for name in QUANTITIES if name != "radius")
_CHOICES = {
    "measure": ("true", "engineering", "plastic"),
    "loading": ("compression", "tension"),
    "logarithm": ("10", "e"),
}
_INTRODUCTION = """\
# Where each quantity stands in the lab files. Edit it, and give it back with LAYOUT.
# Only the tables listed here are read. Rows and columns count from 1. A quantity is
#   a column:    stress = { column = 4, unit = "MPa", measure = "engineering" }
#   a constant:  temperature = "900 degC"
# A temperature or rate that is left out comes from a list of tests, a name or the signals.
"""


class LayoutFile:
    def __init__(self, path: Path, headers: Headers) -> None:
        self._headers = headers
        tables = Setting.read(path, LAYOUT_LIMIT).table("table")["table"].items()
        self._tables = [table.table(*_PLACE_KEYS, *_QUANTITY_KEYS, "aliases") for table in tables]
        self._unused = dict.fromkeys(table.key for table in tables)
        self._by_file: dict[str, list[Setting]] = {}
        for table in self._tables:
            self._by_file.setdefault(table.get("file", "*").text(), []).append(table)

    def tables_of(self, path: Path) -> list[Setting]:
        """`file` is the end of a path, or a pattern for it. An exact name comes first."""
        endings = [
            "/".join(path.absolute().parts[-k:]) for k in range(len(path.absolute().parts), 0, -1)
        ]
        if exact := next((ending for ending in endings if ending in self._by_file), None):
            return self._by_file[exact]
        patterns = (name for name in self._by_file if re.search(r"[*?]", name))
        matching = (name for name in patterns if any(fnmatch(end, name) for end in endings))
        return [table for name in matching for table in self._by_file[name]]

    def separator_of(self, path: Path) -> str | None:
        given = (table["separator"] for table in self.tables_of(path) if "separator" in table)
        if (setting := next(given, None)) and setting.text() not in (*SEPARATORS, SPACES):
            raise setting.error('must be ",", ";", "\\t", "|" or " "')
        return setting.text() if setting else None

    def blocks(self, sheet: Sheet) -> list[Block]:
        blocks, turned = [], None
        for table in self.tables_of(sheet.file):
            name = str(table.get("sheet", "*").value)
            if name == sheet.name or fnmatch(sheet.name or "", name.replace("[", "[[]")):
                self._unused.pop(table.key, None)
                if transposed := _flag(table.get("transposed", False)):
                    if len(sheet.rows) > COLUMN_LIMIT:
                        raise table.error(f"more than the limit of {COLUMN_LIMIT:,} rows to turn")
                    turned = turned or sheet.turned()
                blocks.append(self._block(table, turned if transposed and turned else sheet))
        return blocks

    def unused(self) -> list[Setting]:
        """The tables that no file and sheet have matched."""
        return [table for table in self._tables if table.key in self._unused]

    def _block(self, table: Setting, sheet: Sheet) -> Block:
        start = table.get("first_row", 1).integer(1, LINE_LIMIT) - 1
        stop = table["last_row"].integer(start + 1, LINE_LIMIT) if "last_row" in table else None
        block = Block(sheet, start, stop, {}, title=table.get("title", "").text())
        block.aliases = tuple(map(_position, table.get("aliases", []).items()))
        for quantity in (q for q in _QUANTITY_KEYS if q in table and not self._headers.ignores(q)):
            setting = table[quantity]
            if isinstance(setting.value, dict):
                block.columns[quantity] = self._column(quantity, setting, block)
            elif quantity in TEXTS:
                block.texts[quantity] = setting.text()
            elif quantity in (*FACTS, "strain"):
                block.constants[quantity] = self._constant(quantity, setting)
            else:
                raise setting.error("must be a column, as { column = 3 }")
        if not (block.curve or "peak_stress" in block or "test_id" in block.columns):
            raise table.error(
                "needs strain and stress, or stroke and force; or else peak_stress, or a column "
                "test_id for a list of tests"
            )
        positions = [position for position, _ in block.columns.values()]
        if len(set(positions)) < len(positions):
            raise table.error("gives one column for two quantities")
        return block

    def _column(self, quantity: str, setting: Setting, block: Block) -> tuple[int, Column]:
        position = _position(setting.table("column", "unit", *_CHOICES)["column"])
        unit = setting.get("unit", "").text()
        qualifiers: dict[str, Any] = {
            key: replace(setting[key], value=str(setting[key].value)).choice(options)
            for key, options in _CHOICES.items()
            if key in setting
        }
        place = block.sheet.place()
        column = Column(
            quantity, f"column {position + 1}", unit_text(unit), place=place, **qualifiers
        )
        column = self._headers.with_unit(column)
        if quantity in TEXTS:
            return position, column
        if unit and not column.has_unit:
            raise setting["unit"].error(
                f'"{unit}" is no unit of {quantity}; try "{column.kind.examples[0]}"'
            )
        rows = block.sheet.filled_rows(block.start, min(block.stop or LINE_LIMIT, block.start + 50))
        if not any(position < len(block.sheet.rows[row]) for row in rows):
            raise setting["column"].error(f"{block.sheet.place(block.start)} has no such column")
        return position, with_unit_of_cells(block.sheet, rows, position, column)

    def _constant(self, quantity: str, setting: Setting) -> Reading:
        place = f"{setting.file}: {setting.key}"
        if (number := to_number(setting.value)) is not None:
            return Reading(
                number, self._headers.with_unit(Column(quantity, f"{number:g}", place=place))
            )
        try:
            return constant(quantity, convert(setting.text(), QUANTITIES[quantity][0].unit), place)
        except ValueError as error:
            raise setting.error(str(error)) from error


def _flag(setting: Setting) -> bool:
    if not isinstance(setting.value, bool):
        raise setting.error("must be true or false")
    return setting.value


def _position(setting: Setting) -> int:
    """From a number, or from a spreadsheet's letters."""
    if isinstance(setting.value, str) and re.fullmatch("[A-Za-z]{1,3}", setting.value):
        letters = reversed(setting.value.upper())
        return sum((ord(letter) - 64) * 26**i for i, letter in enumerate(letters)) - 1
    return setting.integer(1, 4 * COLUMN_LIMIT) - 1


def layout_text(blocks: Sequence[Block], unread: Sequence[tuple[Sheet, Header | None]]) -> str:
    """The file for these blocks, with a draft for each sheet that was not understood."""
    paths = {item.file for item in (*(b.sheet for b in blocks), *(sheet for sheet, _ in unread))}
    names = _shortest_names(paths)
    tables = [_block_lines(block, names[block.sheet.file]) for block in blocks]
    tables += [_draft_lines(sheet, header, names[sheet.file]) for sheet, header in unread]
    introduction = _INTRODUCTION.replace("LAYOUT", option("layout"))
    return "\n".join([introduction, *("\n".join(lines) + "\n" for lines in tables)])


def _shortest_names(paths: set[Path]) -> dict[Path, str]:
    """Enough of each path's end to tell the files apart."""
    for depth in range(1, 100):
        names = {path: "/".join(path.absolute().parts[-depth:]) for path in paths}
        if len(set(names.values())) == len(paths):
            break
    return names


def _place_lines(sheet: Sheet, name: str, start: int) -> Iterator[str]:
    yield "[[table]]"
    yield f"file = {_quoted(name)}"
    if sheet.name is None:
        yield f"separator = {_quoted(sheet.separator)}"
    else:
        yield f"sheet = {_quoted(sheet.name)}"
    if sheet.transposed:
        yield "transposed = true"
    yield f"first_row = {start + 1}"


def _block_lines(block: Block, name: str) -> Iterator[str]:
    yield from _place_lines(block.sheet, name, block.start)
    if block.stop is not None:
        yield f"last_row = {block.stop}"
    if block.title:
        yield f"title = {_quoted(block.title)}"
    if block.aliases:
        yield f"aliases = {[position + 1 for position in block.aliases]}"
    for quantity, text in block.texts.items():
        yield f"{quantity} = {_quoted(text)}"
    for quantity, reading in block.constants.items():
        yield f"{quantity} = {_constant_text(reading)}"
    for quantity, (position, column) in block.columns.items():
        yield _column_line(quantity, position, column)


def _constant_text(reading: Reading) -> str:
    kind = reading.column.kind
    if not reading.column.has_unit:
        spellings = (f'"{reading.numbers:.12g} {unit}"' for unit in kind.examples)
        return f"{reading.numbers:.12g}  # Write {' or '.join(spellings)}."
    if kind.unit == "K":
        return f'"{reading.value - ZERO_CELSIUS:.12g} degC"'
    return f"{reading.value:.12g}" if kind.unit == "1" else f'"{reading.value:.12g} {kind.unit}"'


def _column_line(quantity: str, position: int, column: Column) -> str:
    keys = {key: getattr(column, key) for key in ("unit", *_CHOICES)}
    remark = _comment(column.header)
    if not column.has_unit:
        del keys["unit"]
        remark += " (add " + " or ".join(f'unit = "{unit}"' for unit in column.kind.examples) + ")"
    entries = "".join(f", {key} = {_quoted(value)}" for key, value in keys.items() if value)
    return f"{quantity} = {{ column = {position + 1}{entries} }}  # {remark}"


def _draft_lines(sheet: Sheet, header: Header | None, name: str) -> Iterator[str]:
    start = header.rows.stop if header else 0
    yield "# This table was not understood. Complete it, or delete it to leave it unread."
    yield from _place_lines(sheet, name, start)
    first = sheet.rows[next(iter(sheet.filled_rows(start, start + 50)), 0)] if sheet.rows else []
    for position, cell in enumerate(first[:40]):
        heading = header.names[position] if header and position < len(header.names) else ""
        yield f"# column {position + 1}: " + _comment(f"{heading} {cell}".strip())
    for quantity in ("temperature", "strain_rate", "strain", "stress"):
        if header and quantity in header:
            yield _column_line(quantity, *header.best(quantity)[0])
        else:
            unit = QUANTITIES[quantity][0].examples[0]
            yield f'# {quantity} = {{ column = 1, unit = "{unit}" }}'


def _quoted(text: str) -> str:
    """JSON's escapes are TOML's too."""
    return json.dumps(re.sub("[\x7f\ud800-\udfff]", "?", text), ensure_ascii=False)


def _comment(text: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in text[:80])
