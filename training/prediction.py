"""A law evaluated at the points of a table."""

import contextlib
import re
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np

from flowstress.plugin import FlowstressError, Law
from flowstress.plugin.caveats import box_text
from flowstress.plugin.files import MEGABYTE, PathLike, decode
from flowstress.plugin.tables.cells import csv_cell, decimal_marks, to_text
from flowstress.plugin.tables.headers import Headers
from flowstress.plugin.tables.lines import Lines
from flowstress.plugin.tables.opening import FILE_LIMIT, read_sheets, sheet_of_text
from flowstress.plugin.tables.sheet import Sheet
from flowstress.plugin.tables.table import Header, Table

_INPUTS = ("strain", "strain_rate", "temperature")
_OUTPUTS = (
    "stress_MPa",
    "dstress_dstrain_MPa",
    "dstress_drate_MPa_s",
    "dstress_dtemperature_MPa_per_K",
)
_BAND = ("stress_low_MPa", "stress_high_MPa")
_ROWS_AT_ONCE = 500
# A cell that is echoed as it stands: no spreadsheet takes it for a formula.
_PLAIN = r"[0-9][0-9.eE+-]*+"
_NOT_PLAIN = re.compile(r"[^0-9.eE+-]")


@dataclass(frozen=True)
class Prediction:
    """The points of a table, and the law's answers by column name."""

    table: Table
    strain: np.ndarray
    rate: np.ndarray
    temperature: np.ndarray
    """In kelvin."""
    results: dict[str, np.ndarray]
    note: str | None = None
    """How many of the points lie outside the law's tests, if any do."""

    def csv(self) -> Iterator[str]:
        """The input columns and the results at full precision, some lines at a time."""
        table = self.table
        inputs = {table.header.only(quantity)[0] for quantity in _INPUTS}
        width = max(i for i, name in enumerate(table.header.names) if name or i in inputs) + 1
        names = [self._echoed_name(name) for name in table.header.names[:width]]
        yield ",".join([*names, *self.results]) + "\n"
        marks = decimal_marks(cell for i in table.rows[:1000] for cell in table.sheet.rows[i])
        mark = "," if marks == {","} else "."
        results = np.array(list(self.results.values()))
        line = "%s" + ",%.17g" * len(results) + "\n"  # Seventeen digits read back exactly.
        for start in range(0, len(table.rows), _ROWS_AT_ONCE):
            part = slice(start, start + _ROWS_AT_ONCE)
            echoed = _echo(table.sheet, table.rows[part], width, mark)
            rows = zip(echoed, *results[:, part].tolist(), strict=True)
            yield "".join(line % row for row in rows)

    def _echoed_name(self, name: str) -> str:
        if name.lower() == "stress_mpa":
            return "measured_stress_MPa"
        return csv_cell(f"input_{name}" if name in self.results else name)


def predict(
    law: Law | PathLike,
    points_file: PathLike,
    *,
    columns: Mapping[str, str | int] | None = None,
    units: Mapping[str, str] | None = None,
    encoding: str | None = None,
) -> Prediction:
    """Evaluate a law at a table of plastic strain, rate and temperature; "-" is standard input.

    `columns`, `units` and `encoding` settle headers as they do for `fit`.
    """
    law = law if isinstance(law, Law) else Law.load(law)
    header = _find_header(Path(points_file), Headers(columns or {}, units or {}), encoding)
    if (column := header.only("strain")[1]).measure == "engineering":
        raise header.error(f"'{column.header}' is not true plastic strain")
    table = Table.under(header)
    strain, rate, temperature = points = table.values(*_INPUTS)
    for quantity, values in zip(_INPUTS, points, strict=True):
        fault = "below absolute zero" if quantity == "temperature" else "negative"
        table.require(values >= 0.0, f"{header.only(quantity)[1].header} is {fault}")
    results = dict(zip(_OUTPUTS, law.evaluate(strain, rate, temperature), strict=True))
    if law.document["uncertainty"] is not None:
        results.update(zip(_BAND, law.band(strain, rate, temperature), strict=True))
    table.require(np.isfinite(list(results.values())).all(axis=0), "the law overflows here")
    return Prediction(table, strain, rate, temperature, results, _note(law, points))


def _note(law: Law, points: Sequence[np.ndarray]) -> str | None:
    if law.tested_box is None or not (count := law.tested_box.outside(*points).any(axis=0).sum()):
        return None
    return (
        f"The law is extrapolated at {count:,} of {len(points[0]):,} points. It was tested at "
        f"{box_text(law.tested_box)}."
    )


def _find_header(path: Path, headers: Headers, encoding: str | None) -> Header:
    if str(path) == "-":
        sheets = [_standard_input(headers, encoding)]
    else:
        sheets = read_sheets(path, headers.count_known, encoding)
    found = [header for sheet in sheets if (header := Header.find(sheet, headers, _has_inputs))]
    complete = [header for header in found if _has_inputs(header.columns)]
    if len(complete) > 1:
        names = " and ".join(f"'{header.sheet.name}'" for header in complete[:2])
        raise FlowstressError(f"{path}: the sheets {names} both hold points; keep one")
    if not found:
        raise FlowstressError(
            f"{sheets[0].file if sheets else path}: expected a header row with "
            "temperature_C (or temperature_K), strain_rate and strain"
        )
    if not complete:
        raise found[0].missing(*(quantity for quantity in _INPUTS if quantity not in found[0]))
    return complete[0]


def _has_inputs(quantities: Collection[str]) -> bool:
    return all(quantity in quantities for quantity in _INPUTS)


def _standard_input(headers: Headers, encoding: str | None) -> Sheet:
    content = sys.stdin.buffer.read(FILE_LIMIT + 1)
    if len(content) > FILE_LIMIT:
        limit = FILE_LIMIT // MEGABYTE
        raise FlowstressError(f"standard input: larger than the limit of {limit} MB")
    return sheet_of_text(Path("standard input"), decode(content, encoding), headers.count_known)


def _echo(sheet: Sheet, rows: list[int], width: int, decimal_mark: str) -> Iterable[str]:
    """The first `width` cells of these rows, as lines of CSV."""
    if isinstance(sheet.rows, Lines) and sheet.separator == ",":
        lines = [sheet.rows.lines[i] for i in rows]
        if re.fullmatch(rf"(?:(?:{_PLAIN},){{{width - 1}}}{_PLAIN}\n)*+", "\n".join([*lines, ""])):
            return lines
    cells = [sheet.rows[i] for i in rows]
    columns = [*zip_longest(*cells, fillvalue=""), *[[""] * len(rows)] * width][:width]
    return map(",".join, zip(*(_csv_cells(c, decimal_mark) for c in columns), strict=True))


def _csv_cells(cells: Sequence[Any], decimal_mark: str) -> Sequence[str]:
    with contextlib.suppress(TypeError, ValueError):
        plain = decimal_mark == "." and not _NOT_PLAIN.search("".join(cells))
        if plain and list(map(float, cells)):
            return cells
    texts = {cell: csv_cell(to_text(cell), decimal_mark) for cell in set(cells)}
    return [texts[cell] for cell in cells]
