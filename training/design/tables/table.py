"""Tables of tested alloys: a row a test, with its composition, conditions and properties."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from flowstress.plugin import FlowstressError
from flowstress.plugin.advice import option
from flowstress.plugin.files import PathLike
from flowstress.plugin.tables.headers import Column
from flowstress.plugin.tables.opening import read_sheets
from flowstress.plugin.tables.sheet import Sheet
from flowstress.plugin.tables.table import Header, Table, with_unit_of_cells
from flowstress.training.design.alloys.elements import SYMBOLS
from flowstress.training.design.options import TableOptions
from flowstress.training.design.tables.element_columns import read_composition
from flowstress.training.design.tables.headers import (
    OTHER_ELEMENTS,
    RATE,
    TEMPERATURE,
    UNITS,
    AlloyColumn,
    AlloyHeaders,
    words_of,
)

ROW_LIMIT = 5000
_WITH_UNIT = {
    RATE: "strain rate (1/s)",
    TEMPERATURE: "temperature (°C) or temperature (K)",
    "strength": "strength (MPa)",
}


@dataclass
class AlloyTable:
    """One sheet. `weights` is in wt%, and NaN marks what a row does not give."""

    sheet: Sheet
    rows: list[int]
    synthetic: bool
    weights: np.ndarray = field(init=False)
    values: dict[str, np.ndarray] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def read_tables(paths: Sequence[PathLike], options: TableOptions) -> list[AlloyTable]:
    """Every sheet of these CSV or Excel files that has a composition and a property."""
    tables, headers = [], AlloyHeaders(options)
    for path in map(Path, paths):
        found = [
            _read_sheet(sheet, headers)
            for sheet in read_sheets(path, headers.count_known, options.encoding)
        ]
        if not any(found):
            raise FlowstressError(
                f"{path}: no header row with elements (Al, V, ...) and a strength or ductility, "
                "such as 'strength (MPa)' or 'ductility (%)'"
            )
        tables += [table for table in found if table]
    for name in [*options.conditions, *options.chosen_columns()]:
        if not any(name in table.values for table in tables):
            column = options.chosen_columns().get(name, name)
            raise FlowstressError(f"{', '.join(map(str, paths))}: no column is named '{column}'")
    if sum(len(table.rows) for table in tables) > ROW_LIMIT:
        raise FlowstressError(f"{paths[0]}: more than the limit of {ROW_LIMIT:,} rows in all")
    return tables


def _has_alloys(quantities: Collection[str]) -> bool:
    return bool({*quantities} & set(UNITS) and {*quantities} & {*SYMBOLS, "name"})


def _read_sheet(sheet: Sheet, headers: AlloyHeaders) -> AlloyTable | None:
    header = Header.find(sheet, headers, _has_alloys)
    if header is None or not _has_alloys(header.columns):
        return None
    body = Table.under(header)
    if len(body.rows) > ROW_LIMIT:
        raise header.error(f"give 1 to {ROW_LIMIT:,} rows under the header")
    title = [cell for row in sheet.rows[: header.rows.start] for cell in row]
    table = AlloyTable(sheet, body.rows, any("synthetic" in words_of(cell) for cell in title))
    columns = _one_column_each(header, headers)
    composition = {}
    for position, column in columns.items():
        if column.quantity not in {*SYMBOLS, *OTHER_ELEMENTS, "name"}:
            _read_values(table, position, column, header)
        elif column.has_unit:
            composition[position] = column
        else:
            raise header.error(
                f"'{column.header}' states no unit that is known; give percentages, under "
                f"{column.quantity} (wt%) or {column.quantity} (at%)"
            )
    basis = headers.options.composition
    table.weights, notes = read_composition(sheet, body.rows, composition, basis, title)
    table.notes += notes
    unused = [f"'{x}'" for i, x in enumerate(header.names) if i not in columns and words_of(x)]
    unused += [f"the summary on {sheet.place(i).rpartition(', ')[2]}" for i in body.summaries]
    if unused:
        table.notes.append(f"not used: {', '.join(unused)}")
    return table


def _one_column_each(header: Header, headers: AlloyHeaders) -> dict[int, AlloyColumn]:
    names = header.names
    known = {i: column for i, name in enumerate(names) if (column := headers.read(name))}
    # Beside "Al" and "Mo", a bare "n" is a count or an exponent, and "v" is a speed.
    if any(name[:2] in {symbol for symbol in SYMBOLS if len(symbol) == 2} for name in names):
        known = {i: column for i, column in known.items() if names[i] not in tuple("bchnopsvwy")}
    quantities = dict.fromkeys(column.quantity for column in known.values())
    columns = {}
    for quantity in quantities:
        rivals = [i for i, column in known.items() if column.quantity == quantity]
        if quantity == "name" and quantities.keys() & set(SYMBOLS):
            rivals = rivals[-1:]
        if quantity == "strength":
            rivals = [i for i in rivals if not {"yield", "ys"} & {*words_of(names[i])}] or rivals
        if len(rivals) > 1:
            listed = " and ".join(f"'{names[i]}'" for i in rivals)
            fix = f"choose one with {option(quantity)}" if quantity in UNITS else "keep one"
            raise header.error(f"{listed} could each be the {quantity}; {fix}")
        columns[rivals[0]] = known[rivals[0]]
    return columns


def _read_values(table: AlloyTable, position: int, column: Column, header: Header) -> None:
    label, quantity = column.header, column.quantity
    values = table.sheet.numbers(table.rows, {position: f"'{label}'"})[position]
    reading = f"'{label}' is the {quantity}"
    if quantity in {*UNITS, *_WITH_UNIT}:
        column = with_unit_of_cells(table.sheet, table.rows, position, column)
    if quantity == "ductility" and not column.unit:
        column = replace(column, unit="%" if np.any(values > 2.0) else "1")
        reading += ", read as " + ("a percentage" if column.unit == "%" else "a fraction")
    elif quantity == "ductility" and 0.0 < np.nan_to_num(values).max() < 1.0:
        # A spreadsheet holds a cell that shows 12% as 0.12.
        raise header.error(
            f"every '{label}' is below 1, as fractions are; give fractions, and take the % out "
            "of the header"
        )
    if not column.has_unit:
        raise header.error(f"'{label}' states no unit that is known; write {_WITH_UNIT[quantity]}")
    converted = column.convert(values)
    wrong = converted < 0.0 if quantity == "ductility" else converted <= 0.0
    if quantity in {*UNITS, *_WITH_UNIT} and wrong.any():
        i = int(wrong.argmax())
        raise FlowstressError(
            f"{table.sheet.place(table.rows[i])}: '{label}' cannot be {values[i]:g}; "
            "leave the cell empty if it was not measured"
        )
    table.values[quantity] = converted
    if quantity in UNITS:
        table.notes.append(reading)
