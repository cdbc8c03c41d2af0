"""Conditions that names give as bare numbers, such as 1173_0.010.csv or 900/0.1.csv."""

import re
from itertools import combinations

import numpy as np

from flowstress.plugin.tables.cells import to_number
from flowstress.plugin.tables.headers import Column, Headers
from flowstress.training.curves.layouts.block import CONDITIONS, Block
from flowstress.training.curves.layouts.roles import find_roles
from flowstress.training.curves.readers.labels import read_label
from flowstress.training.curves.readers.recording import Reading

# A number with letters before it or a unit after it is not bare, unless they name a condition.
_BARE = re.compile(
    r"(?<![a-z\d.,])(?:temp|t|sr|rate|[εer])?((?:(?<![^\s_=])-)?\d+(?:[.,p]\d+)?(?:e-?\d+)?)s?"
    r"(?![a-z\d.,%]|[ _](?:mm|um|%|pct|min|h|hz|rpm)(?![a-z]))",
    re.IGNORECASE,
)
_FOLDERS = 3
_MOST_NUMBERS = 6
# What else can give each condition.
_MEASURED_BY = {"temperature": "thermocouple", "strain_rate": "time"}


def names_of(block: Block) -> list[str]:
    """The names that may give a block's conditions, nearest first."""
    file = block.sheet.file
    return [
        block.sheet.name or "",
        file.stem,
        block.title,
        *reversed(file.parts[-1 - _FOLDERS : -1]),
    ]


def name_bare_numbers(blocks: list[Block], headers: Headers) -> list[str]:
    """Give blocks the conditions that they lack, where the stress shows which number is which.

    Returns what was found, for a note.
    """
    blocks = [block for block in blocks if block.curve]
    # One temperature in all the names may be a grade, as in 440C, beside a bare one that varies.
    named = {
        tuple(read_label(" ".join(names_of(b)[:2])).values.get("temperature", ())) for b in blocks
    }
    for doubted in ({"temperature"} if len(named) == 1 else set(), set()):
        lacking = [(block, missing) for block in blocks if (missing := _missing(block, doubted))]
        alike = len(lacking) > 1 and len({missing for _, missing in lacking}) == 1
        if alike and (notes := _name([block for block, _ in lacking], lacking[0][1], headers)):
            return notes
    return []


def _name(blocks: list[Block], missing: tuple[str, ...], headers: Headers) -> list[str]:
    texts = [_bare_numbers(block) for block in blocks]
    count = min(map(len, texts))
    # A repeat's number may end some names and not others.
    table = np.array([[_number(text) for text in row[:count]] for row in texts]).T
    varying = [k for k in range(count) if np.ptp(table[k]) > 0.0][-_MOST_NUMBERS:]
    stress = np.array(list(map(_usual_stress, blocks)))
    answers = [
        dict(zip(roles, chosen, strict=True))
        for chosen in combinations(varying, len(missing))
        if (roles := find_roles([table[k] for k in chosen], stress, missing))
    ]
    if len(answers) != 1:
        return []
    for quantity, k in answers[0].items():
        for block, row, number in zip(blocks, texts, table[k], strict=True):
            column = Column(quantity, f"{row[k]} in the name", place=block.sheet.place())
            block.constants[quantity] = Reading(float(number), headers.with_unit(column))
    taken = " and ".join(f"{texts[0][k]} as the {name}" for name, k in answers[0].items())
    return [f"Read bare numbers in names, as the stresses bear out: {taken}, and so on."]


def _missing(block: Block, doubted: set[str]) -> tuple[str, ...]:
    labels = [read_label(name) for name in (*block.texts.values(), *names_of(block))]
    named = {quantity for label in labels for quantity in (*label.values, *label.doubts)} - doubted
    return tuple(
        quantity
        for quantity in CONDITIONS
        if not (quantity in block or quantity in named or _MEASURED_BY[quantity] in block)
    )


def _bare_numbers(block: Block) -> list[str]:
    file = block.sheet.file
    names = [
        *file.parts[-1 - _FOLDERS : -1],
        file.stem,
        block.sheet.name or "",
        *block.texts.values(),
    ]
    return [number for name in names for number in _BARE.findall(read_label(name).rest)]


def _number(text: str) -> float:
    """01 may have lost its decimal point, or only count the tests."""
    return np.nan if re.match(r"0\d", text) else to_number(text.lower().replace("p", ".")) or 0.0


def _usual_stress(block: Block) -> float:
    rows = block.rows()
    load = block.columns.get("stress") or block.columns["force"]
    cells = block.sheet.cells(rows[:: len(rows) // 200 + 1], load[0])
    return float(np.quantile([abs(to_number(cell) or 0.0) for cell in cells] or [0.0], 0.8))
