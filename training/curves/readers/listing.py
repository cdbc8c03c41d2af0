"""Lists of tests by name, with their conditions and specimens."""

from dataclasses import dataclass
from pathlib import PureWindowsPath

import numpy as np

from flowstress.plugin import FlowstressError
from flowstress.plugin.tables.cells import to_text
from flowstress.plugin.tables.opening import TABLE_SUFFIXES
from flowstress.training.curves.layouts.block import Block
from flowstress.training.curves.readers.blocks import filled_down, numbers_of, texts_of
from flowstress.training.curves.readers.recording import FACTS, Reading, Recording


@dataclass(frozen=True)
class Entry:
    place: str
    name: str
    material: str
    facts: dict[str, Reading]


def _key(name: str) -> str:
    """A name matches with or without its folder and suffix, in any letter case."""
    path = PureWindowsPath(name.strip().casefold())
    return path.stem if path.suffix in TABLE_SUFFIXES else name.strip().casefold()


class Listing:
    """The rows of all the lists of tests."""

    def __init__(self) -> None:
        self._entries: dict[str, list[Entry]] = {}
        self.unused: set[str] = set()
        """The places of the rows that no recording has matched."""

    def add(self, block: Block) -> None:
        sheet, (rows, numbers) = block.sheet, numbers_of(block)
        if "temperature" in numbers:  # Its cells are often merged over a series of rates.
            numbers["temperature"] = filled_down(
                numbers["temperature"], np.isnan(numbers["temperature"])
            )
        names, materials = (texts_of(block, rows, name) for name in ("test_id", "material"))
        for i, row in enumerate(rows):
            facts = {
                fact: Reading(float(values[i]), block.columns[fact][1])
                for fact, values in numbers.items()
                if fact in FACTS and not np.isnan(values[i])
            }
            entry = Entry(sheet.place(row), names[i], materials[i], block.constants | facts)
            # A list may have a test's name in one column and its file in another.
            files = [cell for cell in sheet.rows[row] if str(cell).lower().endswith(TABLE_SUFFIXES)]
            others = [sheet.cells([row], position)[0] for position in block.aliases]
            for key in {_key(to_text(cell)) for cell in (names[i], *files, *others)} - {""}:
                self._entries.setdefault(key, []).append(entry)
            self.unused.add(entry.place)

    def __bool__(self) -> bool:
        return bool(self._entries)

    def __contains__(self, name: str) -> bool:
        return _key(name) in self._entries

    def complete(self, recording: Recording) -> bool:
        """Give a recording the facts of its row, and say whether it has one."""
        name = next((name for name in recording.names if name in self), None)
        if name is None:
            return False
        entry, *others = self._entries[_key(name)]
        if others:
            raise FlowstressError(f"{others[0].place}: '{name}' is listed twice; see {entry.place}")
        self.unused.discard(entry.place)
        recording.facts = {**recording.facts, **entry.facts}
        recording.material = recording.material or entry.material
        recording.test_id = entry.name or recording.test_id
        return True
