"""The recordings of a set of lab files, from their layout."""

import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from flowstress.plugin import FlowstressError
from flowstress.plugin.advice import option
from flowstress.plugin.tables.cells import may_be_garbled
from flowstress.training.curves.layouts.survey import Survey
from flowstress.training.curves.notes import some
from flowstress.training.curves.options import DataOptions
from flowstress.training.curves.readers.blocks import recordings_of, recordings_of_points
from flowstress.training.curves.readers.listing import Listing
from flowstress.training.curves.readers.recording import Recording

_EXPECTED = (
    "expected a header row with temperature_C (or temperature_K), strain_rate, strain and "
    "stress_MPa, curves side by side under their conditions, or a folder of machine exports"
)
_ANY_TABLE = "`flowstress read` drafts a layout file, with which any table can be read"
# An "isothermal compression test" is a raw one, so that word counts only beside "stress".
_NOT, _STRESS = r"(?<!not )(?<!un)(?<!non-)", r"[ _](?:true[ _]|flow[ _])?stress"
_FREE_OF_HEAT = re.compile(
    rf"{_NOT}(?:corrected[ _]for|free[ _]of)[\w ]{{0,30}}?(?:heating|temperature)"
    rf"|(?:heating|temperature)[ _-]corrected|{_NOT}isothermal{_STRESS}",
    re.IGNORECASE,
)
_CORRECTED = re.compile(rf"{_NOT}(?<!friction.)corrected{_STRESS}", re.IGNORECASE)


@dataclass
class LabFiles:
    recordings: list[Recording]
    hashes: dict[str, str]
    """Each file's name, by the SHA-256 of its content."""
    layout: str
    """The text of a layout file that reads them the same way."""
    notes: list[str] = field(default_factory=list)
    peaks_only: bool = False
    """Whether each test is only a peak stress, which its recording holds at all strains."""

    titles: set[str] = field(default_factory=set)
    """The text above each table of curves."""

    @property
    def synthetic(self) -> bool:
        return any("synthetic" in title.lower() for title in self.titles)

    def free_of_heat(self, matters: bool) -> bool:
        """Whether the files say so. If it `matters` and they leave it open, that is a question."""
        free = {title for title in self.titles if _FREE_OF_HEAT.search(title)}
        vague = [title for title in self.titles - free if _CORRECTED.search(title)]
        if matters and (vague or (free and free != self.titles)):
            raise FlowstressError(
                f"{self.recordings[0].source}: '{(vague or sorted(free))[0][-80:]}' leaves it open "
                "whether all the curves are corrected for heating: say "
                f"{option('heating', 'none')} if they are, and otherwise "
                + option("heating", "computed")
            )
        return bool(free) and free == self.titles

    @classmethod
    def read(cls, paths: list[Path], options: DataOptions) -> "LabFiles":
        return cls.of(Survey.of(paths, options), paths)

    @classmethod
    def of(cls, survey: Survey, paths: list[Path]) -> "LabFiles":
        if survey.questions:
            sheet, question = survey.questions[0]
            foreign = sheet.name is None and may_be_garbled(str(sheet.rows[:5]))
            hint = f"; if its letters are garbled, name its {option('encoding')}"
            unsaid = foreign and "garbled" not in str(question)
            raise FlowstressError(f"{question}. {_ANY_TABLE}{hint * unsaid}")
        files = cls([], survey.hashes, survey.layout_text(), survey.notes)
        files.titles = {block.title for block in survey.blocks if block.curve}
        listing = Listing()
        for block in survey.blocks:
            if not block.curve and "test_id" in block.columns:
                listing.add(block)
        files._read_blocks(survey)
        if not files.recordings:
            names = some([str(path) for path in paths]) or "no file was given"
            cause = "only a list of tests; give their files too" if listing else _EXPECTED
            raise FlowstressError(f"{names}: no curves found; {cause}")
        if not files.peaks_only:
            files._complete(listing, survey)
        return files

    def _read_blocks(self, survey: Survey) -> None:
        curves = [
            block for block in survey.blocks if block.curve and "strain" not in block.constants
        ]
        points = [block for block in survey.blocks if block.curve and "strain" in block.constants]
        peaks = [block for block in survey.blocks if "peak_stress" in block]
        self.peaks_only = bool(peaks) and not (curves or points)
        self.recordings = recordings_of_points(peaks if self.peaks_only else points)
        on_sheet = Counter((block.sheet.file, block.sheet.name) for block in curves)
        incomplete = 0
        for block in curves:
            found, count = recordings_of(block, on_sheet[block.sheet.file, block.sheet.name] == 1)
            self.recordings += found
            incomplete += count
        if incomplete:
            self.notes.append(f"Rows dropped for a blank measurement: {incomplete:,}.")

    def _complete(self, listing: Listing, survey: Survey) -> None:
        unlisted = [r.test_id or r.source for r in self.recordings if not listing.complete(r)]
        for file, _ in survey.passed_over:
            if (
                file.name in listing
                and file.name not in self.hashes.values()
                and not survey.has_layout
            ):
                raise FlowstressError(f"{file}: a listed test, but it holds no table of points")
        if listing and unlisted:
            self.notes.append(f"Not in the list of tests: {some(unlisted)}.")
        if absent := len(listing.unused):
            self.notes.append(f"Listed tests that have no file here: {absent}.")
