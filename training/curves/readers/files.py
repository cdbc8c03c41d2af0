"""Files and folders as recordings, whichever layout each sheet has."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path

from flowstress.plugin import FlowstressError
from flowstress.plugin.files import check_size
from flowstress.training.curves.notes import some
from flowstress.training.curves.options import DataOptions
from flowstress.training.curves.readers.headers import Headers
from flowstress.training.curves.readers.listing import DATA_SUFFIXES, Listing, is_listing
from flowstress.training.curves.readers.long_table import curve_columns, recordings_of_table
from flowstress.training.curves.readers.recording import Recording
from flowstress.training.curves.readers.table import Table
from flowstress.training.curves.readers.wide_table import (
    is_wide,
    recordings_of_pairs,
    temperature_of_name,
)
from flowstress.training.curves.sheets import (
    FILE_LIMIT,
    HEADER_SEARCH_ROWS,
    Row,
    Sheet,
    count_numbers,
    is_blank,
    read_sheets,
)

_EXPECTED = (
    "expected a header row with temperature_C (or temperature_K), strain_rate, strain and "
    "stress_MPa, a workbook with sheets named for their temperature, or a folder of machine "
    "exports; name other headers with --column QUANTITY=HEADER"
)


@dataclass
class LabFiles:
    headers: Headers
    recordings: list[Recording] = field(default_factory=list)
    hashes: dict[str, str] = field(default_factory=dict)
    """Each file's name, by the SHA-256 of its content."""
    notes: list[str] = field(default_factory=list)
    _listing: Listing = field(default_factory=Listing)
    _passed_over: list[tuple[Path, str | None]] = field(default_factory=list)
    _incomplete_rows: int = 0

    @classmethod
    def read(cls, paths: list[Path], options: DataOptions) -> "LabFiles":
        headers = Headers(options.columns, options.units)
        files, repeated = cls(headers), []
        for given in paths:
            for path in _files_in(given) if given.is_dir() else [given]:
                check_size(path, FILE_LIMIT)
                with path.open("rb") as stream:
                    digest = hashlib.file_digest(stream, "sha256").hexdigest()
                if digest in files.hashes:
                    repeated.append(path.name)
                    continue
                sheets = read_sheets(path, headers.count_known)
                if any([files._read_sheet(sheet) for sheet in sheets]):
                    files.hashes[digest] = path.name
                elif path == given:
                    raise FlowstressError(f"{path}: no curves found; {_EXPECTED}")
        if not files.recordings:
            names = some([str(path) for path in paths]) or "no file was given"
            listed = "only a list of tests; give their files too" if files._listing else _EXPECTED
            raise FlowstressError(f"{names}: no curves found; {listed}")
        if repeated:
            files.notes.append(f"Read once, though given again: {some(repeated)}.")
        files._finish()
        return files

    def _read_sheet(self, sheet: Sheet) -> bool:
        """Whether the sheet holds curves or a list of tests."""
        table = Table.find(sheet, self.headers)
        if table and is_listing(table):
            self._listing.add(table)
            return True
        wide = is_wide(sheet)
        if table and curve_columns(table) and not (wide and _is_side_by_side(table)):
            found, incomplete = recordings_of_table(table, self.headers)
            self._incomplete_rows += incomplete
            named = temperature_of_name(sheet, self.headers)
            for recording in found:
                # Beside a thermocouple, a sheet's number may as well be the test's.
                if named and "thermocouple" not in recording.signals:
                    recording.facts.setdefault("temperature", named)
        elif wide and not (table and _is_long(table)):
            found = list(recordings_of_pairs(sheet, self.headers))
        elif table and (sheet.name is None or len(table.columns) > 1) and _holds_points(table):
            raise table.missing(*(name for name in ("strain", "stress") if name not in table))
        else:
            found = []
        if not found and sheet.filled_rows(0):
            self._passed_over.append((sheet.file, sheet.name))
        self.recordings += found
        return bool(found)

    def _finish(self) -> None:
        unlisted = [r.test_id or r.source for r in self.recordings if not self._listing.complete(r)]
        for file, _ in self._passed_over:
            if file.name in self._listing and file.name not in self.hashes.values():
                raise FlowstressError(f"{file}: a listed test, but it holds no table of points")
        if self._listing and unlisted:
            self.notes.append(f"Not in the list of tests: {some(unlisted)}.")
        if absent := len(self._listing.unused):
            self.notes.append(f"Listed tests that have no file here: {absent}.")
        if self._passed_over:
            names = [f"{f.name} '{name}'" if name else f.name for f, name in self._passed_over]
            self.notes.append(f"Passed over, as holding no curves: {some(names)}.")
        if self._incomplete_rows:
            self.notes.append(f"Rows dropped for a blank measurement: {self._incomplete_rows:,}.")


def _files_in(folder: Path) -> list[Path]:
    """Without hidden files and the lock files of spreadsheets."""
    return sorted(
        path
        for path in folder.iterdir()
        if path.suffix.lower() in DATA_SUFFIXES and path.is_file() and path.name[0] not in ".~"
    )


def _is_long(table: Table) -> bool:
    return any(name in table for name in ("temperature", "strain_rate", "time", "force"))


def _is_side_by_side(table: Table) -> bool:
    """Several stress columns, or one pair under a bare rate."""
    if "stress" not in table or _is_long(table):
        return False
    above = table.sheet.rows[: table.header_row]
    return len(table.columns["stress"]) > 1 or (
        len(table.header) == 2 and any(map(_is_rate, above))
    )


def _is_rate(row: Row) -> bool:
    return count_numbers(row) == sum(not is_blank(cell) for cell in row) > 0


def _holds_points(table: Table) -> bool:
    """Rows of numbers are too likely to be a curve to be passed over."""
    rows = table.rows[:HEADER_SEARCH_ROWS]
    return len(table.columns) > 1 or sum(count_numbers(table.sheet.rows[i]) > 1 for i in rows) > 3
