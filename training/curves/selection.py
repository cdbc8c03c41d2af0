"""Which tests count: one material, no test twice, and none that the user excludes."""

import hashlib
import math
from collections.abc import Sequence

from flowstress.plugin import FlowstressError
from flowstress.plugin.advice import option
from flowstress.training.curves.curve import Test
from flowstress.training.curves.notes import some
from flowstress.training.curves.readers.labels import is_condition, rates_in, temperatures_in
from flowstress.training.curves.readers.recording import Recording


def of_one_material(recordings: list[Recording], select: str | None) -> list[Recording]:
    names = {r.material.casefold(): r.material for r in recordings if r.material}
    listed = some(sorted(names.values()), 10)
    if select is None:
        if len(names) > 1:
            raise FlowstressError(
                f"the tests are of several materials ({listed}), and a law is for one: choose "
                f"with {option('select', 'NAME')}, or fit them together with "
                f"{option('columns', material='none')}"
            )
        return recordings
    if select.casefold() not in names:
        raise FlowstressError(
            f"{option('select', select)}: the files name {listed or 'no material'}"
        )
    return [r for r in recordings if r.material.casefold() == select.casefold()]


def without_copies(tests: list[Test]) -> tuple[list[Test], list[Test]]:
    """The tests, and those that repeat an earlier one point for point at the same condition."""
    kept: dict[tuple[float, float, bytes], Test] = {}
    copies = []
    for test in tests:
        points = hashlib.sha256(test.strain.tobytes() + test.stress.tobytes()).digest()
        if kept.setdefault((test.temperature, test.rate, points), test) is not test:
            copies.append(test)
    return list(kept.values()), copies


def without_excluded(tests: list[Test], exclude: Sequence[str]) -> tuple[list[Test], list[Test]]:
    """The tests that stay, and those that go."""
    pairs = list(zip(tests, named(tests, exclude, option("exclude")), strict=True))
    return [test for test, gone in pairs if not gone], [test for test, gone in pairs if gone]


def named(tests: list[Test], names: Sequence[str], chosen_by: str) -> list[bool]:
    """Whether each test is among those that the user names with the option `chosen_by`."""
    found = [False] * len(tests)
    for text in names:
        matches = [test.test_id.casefold() == text.strip().casefold() for test in tests]
        if not any(matches):
            matches = [text == test.label for test in tests]
        if not any(matches):
            matches = [text == "all" or _matches(test, text) for test in tests]
        if not any(matches):
            raise FlowstressError(
                f"{chosen_by} {text}: no such test; give its name, or its condition with units, "
                f"such as 900C,1/s. The tests are {some([test.label for test in tests])}"
            )
        found = [a or b for a, b in zip(found, matches, strict=True)]
    return found


def _matches(test: Test, text: str) -> bool:
    """By its file's name, or its temperature, its rate or both."""
    if test.test_id and text.rpartition(".")[0] == test.test_id:
        return True
    return (
        is_condition(text)
        and all(abs(test.temperature - value) < 0.5 for value in temperatures_in(text))
        and all(math.isclose(test.rate, value, rel_tol=1e-3) for value in rates_in(text))
    )
