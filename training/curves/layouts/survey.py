"""Files and folders as blocks: found unaided, or as a layout file gives them."""

import hashlib
import mimetypes
from dataclasses import dataclass, field
from pathlib import Path

from flowstress.plugin import FlowstressError
from flowstress.plugin.advice import option
from flowstress.plugin.files import check_size
from flowstress.plugin.tables.headers import Headers
from flowstress.plugin.tables.opening import FILE_LIMIT, TABLE_SUFFIXES, read_sheets
from flowstress.plugin.tables.sheet import Sheet
from flowstress.plugin.tables.table import Header
from flowstress.training.curves.layouts.block import Block
from flowstress.training.curves.layouts.file import LayoutFile, layout_text
from flowstress.training.curves.layouts.finding import NoTable, find_blocks
from flowstress.training.curves.layouts.names import name_bare_numbers
from flowstress.training.curves.notes import some
from flowstress.training.curves.options import DataOptions

_DEEPEST_FOLDER = 3


@dataclass
class Survey:
    """What stands where. A sheet that is not understood is kept as a question, not raised."""

    headers: Headers
    has_layout: bool
    blocks: list[Block] = field(default_factory=list)
    questions: list[tuple[Sheet, FlowstressError]] = field(default_factory=list)
    passed_over: list[tuple[Path, str | None]] = field(default_factory=list)
    """Files and sheets that hold no curves."""
    hashes: dict[str, str] = field(default_factory=dict)
    """The name of each file that has blocks, by the SHA-256 of its content."""
    notes: list[str] = field(default_factory=list)
    _doubts: list[tuple[Sheet, FlowstressError]] = field(default_factory=list)
    _repeated: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, paths: list[Path], options: DataOptions) -> "Survey":
        survey = cls(Headers(options.columns, options.units), options.layout is not None)
        layout = (
            None if options.layout is None else LayoutFile(Path(options.layout), survey.headers)
        )
        if layout and any(not survey.headers.ignores(name) for name in options.columns):
            raise FlowstressError(
                f"with {option('layout')}, name the columns in that file, "
                f"not by {option('columns')}"
            )
        for path in paths:
            if path.is_dir():
                survey._add_folder(path, layout, options, _DEEPEST_FOLDER)
            else:
                survey._add_file(path, layout, options, asked_for=True)
        if not survey.has_tests:  # Then what might have been of something else is all there is.
            survey.questions += survey._doubts
        if layout:
            survey._account_for(layout)
        else:
            survey.notes += name_bare_numbers(survey.blocks, survey.headers)
        if survey._repeated:
            survey.notes.append(f"Read once, though given again: {some(survey._repeated)}.")
        if names := [f"{f.name} '{name}'" if name else f.name for f, name in survey.passed_over]:
            why = "the layout file does not list them" if layout else "holding no curves"
            survey.notes.append(f"Passed over, as {why}: {some(names)}.")
        return survey

    @property
    def has_tests(self) -> bool:
        return any(block.curve or "peak_stress" in block for block in self.blocks)

    def layout_text(self) -> str:
        """Empty if the files hold no table at all."""
        unread = [(sheet, Header.find(sheet, self.headers)) for sheet, _ in self.questions]
        return layout_text(self.blocks, unread) if self.blocks or unread else ""

    def _add_folder(
        self, folder: Path, layout: LayoutFile | None, options: DataOptions, depth: int
    ) -> None:
        """Subfolders beside curves often hold rejected tests or results, so they are only named."""
        count = len(self.blocks), len(self.questions)
        for path in _tables_in(folder):
            self._add_file(path, layout, options, asked_for=False)
        # Exports with another ending would otherwise go missing unseen.
        suffixes = {path.suffix.lower() for path in folder.iterdir() if _may_be_table(path)}
        if endings := sorted(suffixes - {*TABLE_SUFFIXES}):
            self.notes.append(
                f"Files in {folder.name} that end in {some(endings)} were not read. Name them if "
                "they are tables."
            )
        holds_curves = any(b.curve for b in self.blocks[count[0] :]) or self.questions[count[1] :]
        below = sorted(p for p in folder.iterdir() if p.is_dir() and p.name[0] not in "._")
        if (layout or not holds_curves) and depth:
            for path in below:
                if not (path / "layout.toml").exists():  # The output of `flowstress read`.
                    self._add_folder(path, layout, options, depth - 1)
        elif unread := [path.name for path in below if _tables_in(path)]:
            self.notes.append(
                f"Subfolders of {folder.name} were not read: {some(unread)}. Name them too if "
                "they hold tests."
            )

    def _add_file(
        self, path: Path, layout: LayoutFile | None, options: DataOptions, asked_for: bool
    ) -> None:
        check_size(path, FILE_LIMIT)
        if layout and not layout.tables_of(path):
            self.passed_over.append((path, None))
            return
        with path.open("rb") as stream:
            digest = hashlib.file_digest(stream, "sha256").hexdigest()
        if digest in self.hashes:
            self._repeated.append(path.name)
            return
        separator = layout.separator_of(path) if layout else None
        sheets = read_sheets(path, self.headers.count_known, options.encoding, separator)
        for sheet in sheets:
            try:
                found = (
                    layout.blocks(sheet)
                    if layout
                    else find_blocks(sheet, sheets, self.headers, options)
                )
            except NoTable as error:
                is_question = asked_for and len(sheets) == 1 and sheet.holds_numbers()
                (self.questions if is_question else self._doubts).append((sheet, error))
                found = []
            except FlowstressError as error:
                if layout:
                    raise
                self.questions.append((sheet, error))
                continue
            if found:
                self.blocks += found
                self.hashes[digest] = path.name
            elif sheet.name is None or sheet.filled_rows():
                self.passed_over.append((path, sheet.name))

    def _account_for(self, layout: LayoutFile) -> None:
        unused = layout.unused()
        if unused and not self.blocks:
            raise unused[0].error(
                'no such file and sheet is among the data; file = "*" stands for every file'
            )
        if unused:
            names = [
                " ".join(str(t.get(key, "").value) for key in ("file", "sheet")) for t in unused
            ]
            self.notes.append(f"In the layout file, but not among the data: {some(names)}.")


def _may_be_table(path: Path) -> bool:
    kind = mimetypes.guess_type(path.name)[0]
    unknown = kind is None or kind == "text/plain"
    return (
        unknown and path.is_file() and path.name[0] not in ".~" and path.suffix not in ("", ".toml")
    )


def _tables_in(folder: Path) -> list[Path]:
    """Without hidden files and the lock files of spreadsheets."""
    return sorted(
        path
        for path in folder.iterdir()
        if path.suffix.lower() in TABLE_SUFFIXES and path.is_file() and path.name[0] not in ".~"
    )
