"""The blocks of a sheet, by trying each family of layouts in turn."""

import re
from dataclasses import replace

from flowstress.plugin import FlowstressError
from flowstress.plugin.advice import option
from flowstress.plugin.tables.cells import count_numbers, is_blank, split_unit, to_number
from flowstress.plugin.tables.headers import Column, Headers
from flowstress.plugin.tables.opening import COLUMN_LIMIT
from flowstress.plugin.tables.sheet import HEADER_SEARCH_ROWS, Sheet
from flowstress.plugin.tables.table import Header
from flowstress.training.curves.layouts.block import Block, curve_quantities
from flowstress.training.curves.layouts.long import (
    check_against_name,
    listing_block,
    long_blocks,
    with_inferred_columns,
)
from flowstress.training.curves.layouts.sections import sections_of
from flowstress.training.curves.layouts.wide import WideTable
from flowstress.training.curves.options import DataOptions
from flowstress.training.curves.readers.labels import read_label
from flowstress.training.curves.readers.recording import Reading

_BARE_TEMPERATURE = re.compile(r"(?:T\s*[=_]?\s*)?(-?\d{1,4}(?:[.,]\d+)?)\s*°?", re.IGNORECASE)
_ENGINEERING = re.compile(r"(?:engineering|nominal)\s+(?:stress|strain(?!.rate))", re.IGNORECASE)
_IN_A_NAME = re.compile(r"(?<![a-z])(?:engineering|eng|nominal)(?![a-z])", re.IGNORECASE)
_AS_A_FOLDER = re.compile(
    r"(?:eng(?:ineering)?|nominal)(?:[\W_]+(?:stress|strain|curves|data))*", re.I
)
_TRUE = re.compile(r"true\s+(?:stress|strain)", re.IGNORECASE)
_TENSION = re.compile(r"(?:tensile|tension)\s+tests?|zugversuch", re.IGNORECASE)


class NoTable(FlowstressError):
    """A sheet that may hold something other than curves: no numbers, or no header of a curve."""


def find_blocks(
    sheet: Sheet, siblings: list[Sheet], headers: Headers, options: DataOptions
) -> list[Block]:
    """Nothing for a sheet of notes. `siblings` are all the sheets of its file."""
    temperature = _temperature_of_name(sheet, siblings, headers)
    given = {*read_label(f"{sheet.name or ''}  {sheet.file.stem}").sure()}
    blocks = _find(sheet, headers, given | ({"temperature"} if temperature else set()))
    if len(blocks) == 1:
        check_against_name(blocks[0])
    for block in (block for block in blocks if block.curve):
        # Beside a thermocouple, a sheet's number may as well be the test's.
        if temperature and "temperature" not in block and "thermocouple" not in block:
            block.constants["temperature"] = temperature
        _take_measures_from_title(block, options)
        stress = block.columns["stress"][1].header if "stress" in block.columns else ""
        if re.search("(?i)corrected|isothermal", stress):  # A layout file keeps the title.
            block.title = f"{block.title} {stress}".strip()
    return blocks


def _find(sheet: Sheet, headers: Headers, given: set[str]) -> list[Block]:
    header = Header.find(sheet, headers, curve_quantities)
    curve = curve_quantities(header.columns) if header else None
    if header and not _has_numbers_under(header):
        raise NoTable(str(header.error("no rows under the header")))
    if header and _is_long(header) and not _under_a_rate(header):
        return [listed] if (listed := listing_block(header)) else long_blocks(header, headers)
    turned = _turned(sheet)
    turned_header = Header.find(turned, headers, curve_quantities) if turned else None
    if turned_header and _is_long(turned_header) and turned_header.sheet.holds_numbers():
        return long_blocks(turned_header, headers)
    if header and not curve and (listed := listing_block(header)):
        return [listed]
    errors = []
    for view in filter(None, (sheet, turned)):
        try:
            if blocks := _wide(view, headers, given):
                return blocks
        except FlowstressError as error:
            errors.append(error)
    if header and not header.rows:
        header = with_inferred_columns(header, headers)
    if header and curve_quantities(header.columns) and not (errors and curve):
        return long_blocks(header, headers)
    if not sheet.holds_numbers():
        return []
    missing = [name for name in ("strain", "stress") if header is None or name not in header]
    if errors and not (header and header.count > 1 and missing):
        raise errors[0]
    if header is None:
        return []
    message = str(header.missing(*missing))
    if is_summary := missing == ["strain"] and "temperature" in header:
        peak = option("columns", peak_stress=header.best("stress")[0][0] + 1)
        message += f". For peak stresses, say {peak}"
    is_curve = {"strain", "stress", "force"} & header.columns.keys()
    raise FlowstressError(message) if is_curve and not is_summary else NoTable(message)


def _is_long(header: Header) -> bool:
    """With one stress column, and headers over its numbers rather than captions near them."""
    curve = curve_quantities(header.columns)
    if curve is None or len(header.best(curve[1])) > 1:
        return False
    sheet = header.sheet
    rows = sheet.filled_rows(header.rows.stop)[:HEADER_SEARCH_ROWS]
    cells = [split_unit(cell)[0] for cell in sheet.cells(rows, header.best(curve[1])[0][0])]
    widest = max((count_numbers(sheet.rows[i]) for i in rows[:5]), default=0)
    return bool(count_numbers(cells)) and widest <= sum(map(bool, header.names)) + 1


def _has_numbers_under(header: Header) -> bool:
    """Notes may well name the columns of the exports beside them."""
    start = header.rows.stop
    rows = header.sheet.rows[start : start + HEADER_SEARCH_ROWS]
    return any(count_numbers([split_unit(cell)[0] for cell in row]) for row in rows)


def _wide(sheet: Sheet, headers: Headers, given: set[str]) -> list[Block]:
    tables = [WideTable(section, headers, given) for section in sections_of(sheet, headers)]
    if not (tables and tables[0].is_wide):
        return []
    blocks: list[Block] = []
    latest: list[Block] = []
    for table in tables:
        latest = table.blocks(len(tables) > 1) if table.is_wide else table.continuing(latest)
        blocks += latest
    return blocks


def _turned(sheet: Sheet) -> Sheet | None:
    """Only a sheet whose first columns hold words can have its quantities in rows."""
    if len(sheet.rows) > COLUMN_LIMIT:
        return None
    rows = [sheet.rows[i] for i in sheet.filled_rows(0, HEADER_SEARCH_ROWS)]
    rows = [[cell for cell in row if not is_blank(cell)] for row in rows if count_numbers(row) > 3]
    named = sum(to_number(row[0]) is None for row in rows)
    return sheet.turned() if len(rows) > 1 and named >= len(rows) - 2 and named > 1 else None


def _under_a_rate(header: Header) -> bool:
    """One pair of columns under a bare number is the narrowest table of curves side by side."""
    above = header.sheet.rows[: header.rows.start]
    return sum(map(bool, header.names)) == 2 and any(
        0 < count_numbers(row) == sum(not is_blank(cell) for cell in row) < 3 for row in above[-2:]
    )


def _temperature_of_name(sheet: Sheet, siblings: list[Sheet], headers: Headers) -> Reading | None:
    """A sheet named by a bare number is at that temperature, in °C by this layout's definition."""

    def number_of(sheet: Sheet) -> float | None:
        named = _BARE_TEMPERATURE.fullmatch((sheet.name or "").strip())
        return to_number(named[1]) if named else None

    number = number_of(sheet)
    # Sheets 1, 2, 3 are tests, and sheets 0.1, 1, 10, 100 are rates.
    if number is None or any(0 < (number_of(other) or 0) < 15 for other in siblings):
        return None
    column = headers.with_unit(Column("temperature", str(sheet.name), place=sheet.place()))
    # 1073 or 1173.15 is far more likely a round Celsius figure in kelvin: ask.
    like_kelvin = number > 273 and round(number - 273.0) % 5 == 0
    return Reading(number, column if column.unit or like_kelvin else replace(column, unit="C"))


def _take_measures_from_title(block: Block, options: DataOptions) -> None:
    """A title such as "Engineering stress and strain of tensile tests" qualifies plain headers."""
    title = block.title
    engineering = (
        options.measures is None and _ENGINEERING.search(title) and not _TRUE.search(title)
    )
    names = f"{block.sheet.name or ''} {block.sheet.file.stem}"
    plain = not any(
        block.columns[name][1].measure for name in ("strain", "stress") if name in block.columns
    )
    said = _IN_A_NAME.search(names) or _AS_A_FOLDER.fullmatch(block.sheet.file.parent.name)
    if (
        plain
        and not engineering
        and "stress" in block.columns
        and options.measures is None
        and said
    ):
        raise FlowstressError(
            f"{block.sheet.place()}: its name says engineering, and its headers do not: say "
            f"{option('measures', 'engineering')} or {option('measures', 'true')}"
        )
    tension = options.loading is None and _TENSION.search(title) and "compr" not in title.lower()
    block.columns = dict(block.columns)
    for name in (name for name in ("strain", "stress", "force") if name in block.columns):
        position, column = block.columns[name]
        if engineering and name != "force":
            column = replace(column, measure=column.measure or "engineering")
        if tension:
            column = replace(column, loading=column.loading or "tension")
        block.columns[name] = position, column
