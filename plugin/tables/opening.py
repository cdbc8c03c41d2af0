"""Text files and workbooks as sheets, within limits of size."""

import re
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path

from flowstress.plugin.advice import option
from flowstress.plugin.errors import FlowstressError
from flowstress.plugin.files import MEGABYTE, check_size, read_text
from flowstress.plugin.tables.cells import Row
from flowstress.plugin.tables.lines import SPACES, Lines, find_separator, quoted_rows
from flowstress.plugin.tables.sheet import HEADER_SEARCH_ROWS, Sheet

FILE_LIMIT = 200 * MEGABYTE
UNPACKED_LIMIT = 1000 * MEGABYTE
LINE_LIMIT = 5_000_000
COLUMN_LIMIT = 5_000
CELL_LIMIT = 30_000_000
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".asc", ".dat", ".prn", ".tra", *WORKBOOK_SUFFIXES)


def read_sheets(
    path: Path,
    count_known: Callable[[Row], int],
    encoding: str | None = None,
    separator: str | None = None,
) -> list[Sheet]:
    """The sheets of a file. `count_known` counts a row's known headers, to find the separator."""
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        return _read_workbook(path)
    return [sheet_of_text(path, read_text(path, FILE_LIMIT, encoding), count_known, separator)]


def sheet_of_text(
    path: Path, text: str, count_known: Callable[[Row], int], separator: str | None = None
) -> Sheet:
    # Old instruments end their files with a control character, or pad them with zeros.
    text = text.rstrip("\x1a\0")
    if "\0" in text:
        raise FlowstressError(
            f"{path}: not text; save it as CSV or as a workbook, or name its {option('encoding')}"
        )
    if text.count("\n") > LINE_LIMIT:
        raise FlowstressError(f"{path}: more than the limit of {LINE_LIMIT:,} lines")
    head = text[: MEGABYTE // 4].split("\n")[:HEADER_SEARCH_ROWS]
    separator = separator or find_separator(head, count_known)
    if any(len(line.split(separator.strip(SPACES) or None)) > COLUMN_LIMIT for line in head):
        raise FlowstressError(f"{path}: more than the limit of {COLUMN_LIMIT:,} columns")
    if '"' in text and separator != SPACES:
        try:
            return Sheet(path, None, quoted_rows(text, separator), separator)
        except ValueError as error:
            raise FlowstressError(f"{path}, {error}") from error
    lines = Lines(text.replace('"', "").split("\n"), separator)
    if separator == SPACES:
        lines.align_headings(head)
    return Sheet(path, None, lines, separator)


def _read_workbook(path: Path) -> list[Sheet]:
    from python_calamine import CalamineError, CalamineWorkbook

    check_size(path, FILE_LIMIT)
    try:
        if zipfile.is_zipfile(path):
            _check_unpacked_size(path)
        workbook = CalamineWorkbook.from_path(str(path))
        return [
            Sheet(path, name, workbook.get_sheet_by_name(name).to_python(skip_empty_area=False))
            for name in workbook.sheet_names
        ]
    except (
        CalamineError,
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        RuntimeError,
        OSError,
    ) as error:
        raise FlowstressError(f"{path}: not a workbook that can be read: {error}") from error


def _check_unpacked_size(path: Path) -> None:
    """A sheet is held as a full rectangle, so one stray cell far away could fill the memory."""
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > UNPACKED_LIMIT:
            limit = UNPACKED_LIMIT // MEGABYTE
            raise FlowstressError(f"{path}: unpacks to more than the limit of {limit} MB")
        for name in (name for name in archive.namelist() if "worksheets/" in name):
            with archive.open(name) as member:
                start = member.read(4096).decode("ascii", "replace")
            if corner := re.search(r'dimension ref="(?:\w+:)?([A-Z]{1,3})(\d{1,9})"', start):
                columns = sum((ord(c) - 64) * 26**i for i, c in enumerate(reversed(corner[1])))
                if columns * int(corner[2]) > CELL_LIMIT:
                    raise FlowstressError(
                        f"{path}: a sheet reaches cell {corner[1]}{corner[2]}, past the limit of "
                        f"{CELL_LIMIT:,} cells; delete its unused rows and columns"
                    )
