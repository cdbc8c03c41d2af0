"""A table with one row a point, or several such tables one under another."""

import re
from dataclasses import replace
from itertools import groupby

import numpy as np

from flowstress.plugin import FlowstressError
from flowstress.plugin.advice import option
from flowstress.plugin.tables.cells import count_numbers, is_blank, to_number, to_text
from flowstress.plugin.tables.headers import Column, Headers
from flowstress.plugin.tables.sheet import HEADER_SEARCH_ROWS, Sheet
from flowstress.plugin.tables.table import Header, with_unit_of_cells
from flowstress.training.curves.layouts.block import CONDITIONS, TEXTS, Block, curve_quantities
from flowstress.training.curves.layouts.roles import AXES, find_roles
from flowstress.training.curves.layouts.settings import labelled, settings_in, title_of
from flowstress.training.curves.readers.labels import read_label
from flowstress.training.curves.readers.recording import FACTS, Reading

_MOST_LABEL_ROWS = 30
_MOST_UNNAMED_COLUMNS = 4


def long_blocks(header: Header, headers: Headers) -> list[Block]:
    """A new block starts at each label that gives conditions, and at each different header."""
    sheet = header.sheet
    rows, above = sheet.filled_rows(header.rows.stop), sheet.filled_rows(0, header.rows.start)
    if not rows:
        raise header.error("no rows under the header")
    breaks = _breaks(header, rows, headers)
    aside = {row for group in breaks for row in group}
    header.require_width([row for row in rows if row not in aside] if aside else rows)
    if breaks and breaks[0][0] == rows[0]:  # A label under the header.
        above += (under := breaks.pop(0))
        rows = rows[len(under) :]
        if not rows:
            raise header.error("no rows under the header")
    closing = breaks.pop() if breaks and breaks[-1][-1] == rows[-1] else []
    rows = rows[: len(rows) - len(closing)]
    stop = rows[-1] + 1 if aside else None

    columns = columns_of(header, rows)
    labels = [labelled(sheet, group[-_MOST_LABEL_ROWS:], headers) for group in breaks]
    varied = {quantity for label in labels for quantity in label} & {*FACTS}
    constants = settings_in(sheet, above, headers)
    constants |= {q: r for q, r in labelled(sheet, above, headers).items() if q in varied}
    if varied & labelled(sheet, closing, headers).keys() - constants.keys():
        raise FlowstressError(f"{sheet.place(closing[0])}: the labels stand under their numbers")
    blocks = [Block(sheet, rows[0], stop, columns, constants, title=title_of(sheet, above))]
    for group, label in zip(breaks, labels, strict=True):
        last = blocks[-1]
        known = [row for row in group if headers.count_known(sheet.rows[row]) > 1]
        again = Header.at(sheet, headers, known[-1]) if known else None
        if again and curve_quantities(again.columns) and again.names != header.names:
            header = again
            columns = columns_of(again, sheet.filled_rows(group[-1] + 1, group[-1] + 20))
        elif not (varied and set(map(sheet.line, group)) - set(map(sheet.line, header.rows))):
            continue
        # A label restates only what changes, unless some number in it was not understood.
        words = (read_label(sheet.line(row)).rest for row in group if row not in known)
        unclear = any(re.search(r"(?<![^\W\d])\d{3}|\d[.,]\d", text) for text in words) or not label
        kept = {q: r for q, r in last.constants.items() if not (unclear and q in varied)}
        last.stop = group[0]
        blocks.append(Block(sheet, group[-1] + 1, stop, columns, kept | label))
        blocks[-1].title = "" if unclear else blocks[0].title
    for block in blocks:
        block.constants = {
            q: r for q, r in block.constants.items() if q in FACTS and q not in block.columns
        }
    return blocks


def columns_of(header: Header, rows: list[int]) -> dict[str, tuple[int, Column]]:
    """The columns that are needed: a second force is no matter where the stress is read."""
    curve = curve_quantities(header.columns)
    signals = (*curve, "time", "thermocouple") if curve else ("peak_stress",)
    columns = {}
    for quantity in (name for name in (*signals, *FACTS, *TEXTS) if name in header):
        position, column = header.best(quantity)[0] if quantity in TEXTS else header.only(quantity)
        cells = header.sheet.cells(rows[:10], position)
        if quantity == "time" and not count_numbers(cells) and ":" in str(cells):
            continue  # The time of day.
        if quantity not in TEXTS:
            column = with_unit_of_cells(header.sheet, rows, position, column)
        if column.logarithm == "10" and not re.search("(?i)log_?10|lg", column.header):
            column = _with_base(header.sheet, rows, position, column)
        columns[quantity] = position, column
    return columns


def _with_base(sheet: Sheet, rows: list[int], position: int, column: Column) -> Column:
    """ "log" is to base 10, unless only base e gives round numbers, as −2.303 does."""
    rows = [row for row in rows[:: len(rows) // 1000 + 1] if row not in sheet.asides]
    cells = sheet.cells(rows, position)
    logs = np.array([value for value in set(map(to_number, cells)) if value is not None]).clip(
        -50, 50
    )

    def gives_round_numbers(base: float) -> bool:
        return all(abs(float(f"{value:.1g}") / value - 1.0) < 0.006 for value in base**logs)

    natural = gives_round_numbers(np.e) and not gives_round_numbers(10.0)
    return replace(column, logarithm="e") if natural else column


def _breaks(header: Header, rows: list[int], headers: Headers) -> list[list[int]]:
    """The runs of rows under a header that are no points: labels, remarks and further headers."""
    sheet = header.sheet
    positions = [header.only(name)[0] for name in curve_quantities(header.columns) or ()]

    def is_words(row: int) -> bool:
        cells = [sheet.cells([row], position)[0] for position in positions]
        if all(map(is_blank, cells)) and count_numbers(sheet.rows[row]) == sum(
            not is_blank(cell) for cell in sheet.rows[row]
        ):
            return False  # A point without its measurements.
        first = to_text(next(filter(to_text, sheet.rows[row]), ""))
        return not count_numbers(cells) or (
            to_number(first) is None
            and ("test_id" not in header and "material" not in header)
            and bool(labelled(sheet, [row], headers))
        )

    suspects = sheet.without_numbers(rows, positions)
    found = set(filter(is_words, suspects))
    if suspects:  # A comment's words may put its numbers under any heading.
        found |= {row for row, kind in sheet.asides.items() if kind == "comment"}
    runs = groupby(rows, found.__contains__) if found else ()
    return [list(run) for is_break, run in runs if is_break]


def listing_block(header: Header) -> Block | None:
    """Names with facts, or conditions with peak stresses, and no curves."""
    sheet, rows = header.sheet, header.sheet.filled_rows(header.rows.stop)
    if not any(fact in header for fact in FACTS) or not rows:
        return None
    if "test_id" in header:
        names = sheet.cells(rows[:HEADER_SEARCH_ROWS], header.best("test_id")[0][0])
        differ = len(set(map(to_text, names))) == len(names)
        # Beside stress and strain, numbers that all differ only count the rows.
        curve = curve_quantities(header.columns)
        listed = (
            differ and not count_numbers(names[:10]) if curve else differ or "stress" not in header
        )
    else:
        listed = "peak_stress" in header and not curve_quantities(header.columns)
    if not listed:
        return None
    header.require_width(rows)
    facts = {q: rivals for q, rivals in header.columns.items() if q not in ("stress", "force")}
    columns = columns_of(replace(header, columns=facts), rows)
    named = columns["test_id"][0] if "test_id" in columns else None
    aliases = [
        i for i, column in header.columns.get("test_id", []) if "file" in column.header.lower()
    ]
    return Block(sheet, rows[0], None, columns, aliases=tuple(i for i in aliases if i != named))


def with_inferred_columns(header: Header, headers: Headers) -> Header:
    """Columns without a header, named by their values where only one naming fits them."""
    sheet = header.sheet
    rows = sheet.filled_rows(header.rows.stop)
    rows = rows[:: len(rows) // 20_000 + 1]
    taken = {position for rivals in header.columns.values() for position, _ in rivals}
    cells = {i: sheet.cells(rows, i) for i in range(len(header.names)) if i not in taken}
    free = {
        i: np.array([np.nan if (x := to_number(cell)) is None else x for cell in column])
        for i, column in cells.items()
        if count_numbers(column) > 0.9 * len(column) > 3
    }
    if not 0 < len(free) <= _MOST_UNNAMED_COLUMNS or curve_quantities(header.columns):
        return header
    wanted = [name for name in AXES if name not in header]
    answers = []
    for position, stress in free.items() if "stress" not in header else ():
        others = {i: values for i, values in free.items() if i != position}
        roles = find_roles(list(others.values()), stress, wanted) if others else ()
        # A time, or the number of the row, rises as steadily as no stress does.
        steady = np.nanstd(np.diff(stress)) < 0.01 * abs(np.nanmean(np.diff(stress)))
        if roles is not None and ("strain" in roles or "strain" in header) and not steady:
            answers.append({"stress": position, **dict(zip(roles, others, strict=True))})
    if len(answers) != 1:
        return header
    place = sheet.place(header.rows.start)
    inferred = {
        name: [(i, headers.with_unit(Column(name, f"{name} in column {i + 1}", place=place)))]
        for name, i in answers[0].items()
    }
    return replace(header, columns=header.columns | inferred)


def check_against_name(block: Block) -> None:
    """A line such as "Temperature: 23 °C" may be of the room: the file's name must not deny it."""
    named = read_label(block.sheet.name or block.sheet.file.stem).sure()
    for quantity in CONDITIONS:
        stated: Reading | None = block.constants.get(quantity)
        if stated and stated.column.has_unit and quantity in named:
            tolerance = 0.02 if quantity == "temperature" else 0.3
            if abs(stated.value - named[quantity]) > tolerance * named[quantity]:
                raise FlowstressError(
                    f"{stated.column.place}: '{stated.column.header}' is {stated.numbers:g}, but "
                    f"the name gives another {quantity}; correct one, or say "
                    f"{option('columns', {quantity: 'none'})} to go by the name"
                )
