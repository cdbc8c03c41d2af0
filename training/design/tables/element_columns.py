"""The compositions of an alloy table, from its element columns and its alloys' names."""

import numpy as np

from flowstress.plugin import FlowstressError
from flowstress.plugin.tables.cells import Row, is_blank, to_number
from flowstress.plugin.tables.sheet import Sheet
from flowstress.training.design.alloys.composition import as_weights, balanced, weights_from_atomic
from flowstress.training.design.alloys.elements import METAL, SYMBOLS
from flowstress.training.design.tables.headers import OTHER_ELEMENTS, AlloyColumn, title_basis

# An element without descriptors is an impurity up to this percentage, and an addition above it.
_TRACE = 0.05
_TOTAL_TOLERANCE = 1.5


def read_composition(
    sheet: Sheet, rows: list[int], headers: dict[int, AlloyColumn], given: str | None, title: Row
) -> tuple[np.ndarray, list[str]]:
    """Rows of wt%, NaN where unknown, and notes on them. `given` is the user's wt% or at%."""
    percent = np.full((len(rows), len(SYMBOLS)), np.nan)
    others = np.zeros(len(rows))
    columns = [header.quantity for header in headers.values()]
    names = percent.copy()
    for column, header in headers.items():
        if header.quantity == "name":
            only_source = not set(columns) & set(SYMBOLS)
            names = np.array([_named(sheet, row, column, only_source) for row in rows])
        elif header.quantity == "Ti":  # Often "bal.".
            cells = sheet.cells(rows, column)
            percent[:, 0] = [100.0 if _is_balance(x) else to_number(x) or np.nan for x in cells]
        else:
            amounts = header.convert(sheet.numbers(rows, {column: header.quantity})[column])
            if header.quantity in OTHER_ELEMENTS:
                others += np.nan_to_num(amounts)
            else:
                percent[:, SYMBOLS.index(header.quantity)] = amounts
    unknown, notes = others > _TRACE, []
    by_name = "name" in columns and _names_lead(names, percent, columns)
    units = [x.basis for x in headers.values() if by_name or x.quantity != "name"]
    bases = set(filter(None, [*units, given])) or set(filter(None, map(title_basis, title)))
    if len(bases) > 1:
        raise FlowstressError(f"{sheet.place()}: the composition is stated both in wt% and in at%")
    basis = next(iter(bases), "wt%")
    if by_name:
        percent = np.where(np.isnan(percent), names, percent)
        unknown |= np.isnan(names[:, 0])
        # A name's titanium is only what is left of its own additions.
        percent[:, 0] = 100.0
        notes.append("an element that has no column is read from the alloy's name")
    stated_total = np.nansum(percent, axis=1) + others
    full = balanced(np.nan_to_num(percent))
    checks = {
        "an element is negative, or the additions total 100% or more": (full.min(axis=1) < 0.0)
        | (full[:, 0] <= 0.0),
        "the elements do not total 100%; give percentages, and write 'bal' for titanium to "
        "make it the balance": (percent[:, 0] < 100.0)
        & (np.abs(stated_total - 100.0) > _TOTAL_TOLERANCE),
    }
    for cause, wrong in checks.items():
        if wrong.any():
            raise FlowstressError(f"{sheet.place(rows[int(wrong.argmax())])}: {cause}")
    weights = weights_from_atomic(full) if basis == "at%" else full
    weights[unknown | np.isnan(percent).all(axis=1)] = np.nan
    stated = "" if bases else ", as no header says otherwise"
    notes.append(f"elements are in {basis}{stated}, with Ti as the balance")
    notes += _judge_empty_cells(weights, percent, columns)
    if foreign := [symbol for symbol in columns if symbol in OTHER_ELEMENTS]:
        notes.append(
            f"{', '.join(foreign)} without descriptors: up to {_TRACE}% is ignored, "
            "and a row with more has no usable composition"
        )
    return weights, notes


def _names_lead(names: np.ndarray, percent: np.ndarray, columns: list[str]) -> bool:
    """Whether the names hold most of the alloying, as beside columns for oxygen and iron alone."""
    without_column = ~np.isin(SYMBOLS[1:], columns)
    return bool(np.nansum(names[:, 1:][:, without_column]) >= np.nansum(percent[:, 1:]))


def _judge_empty_cells(weights: np.ndarray, percent: np.ndarray, columns: list[str]) -> list[str]:
    """An empty cell is an absent element, unless the table mostly writes those as 0."""
    metals = percent[:, METAL & np.isin(SYMBOLS, list(set(columns) - {"Ti"}))]
    if 0 < np.isnan(metals).sum() < np.sum(metals == 0.0):
        weights[np.isnan(metals).any(axis=1)] = np.nan
        return ["absent metals are written as 0, so an empty cell is taken as unknown"]
    if np.isnan(percent[:, 1:][:, np.isin(SYMBOLS[1:], columns)]).any():
        return ["an element's empty cell is taken as 0"]
    return []


def _is_balance(cell: object) -> bool:
    return isinstance(cell, str) and cell.strip().lower().startswith(("bal", "rem", "rest", "base"))


def _named(sheet: Sheet, row: int, column: int, only_source: bool) -> np.ndarray:
    (cell,) = sheet.cells([row], column)
    try:
        if not is_blank(cell):
            return as_weights(str(cell))
    except FlowstressError as error:
        if only_source:
            raise FlowstressError(f"{sheet.place(row)}: {error}") from error
    return np.full(len(SYMBOLS), np.nan)
