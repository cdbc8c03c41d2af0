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

_BARE = re.compile(
    r"(?<![\d.,])(?:(?<![^\s_=])-)?\d+(?:[.,p]\d+)?(?:e-?\d+)?(?![\d.,])", re.IGNORECASE
)
_MOST_NUMBERS = 6
# What else can give each condition.
_MEASURED_BY = {"temperature": "thermocouple", "strain_rate": "time"}


def names_of(block: Block) -> list[str]:
    """The names that may give a block's conditions, nearest first."""
    file = block.sheet.file
    return [block.sheet.name or "", file.stem, block.title, *reversed(file.parts[-3:-1])]


def name_bare_numbers(blocks: list[Block], headers: Headers) -> list[str]:
    """Give blocks the conditions that they lack, where the stress shows which number is which.

    Returns what was found, for a note.
    """
    lacking = [(block, missing) for block in blocks if block.curve and (missing := _missing(block))]
    if len(lacking) < 2 or len({missing for _, missing in lacking}) > 1:
        return []
    blocks, missing = [block for block, _ in lacking], lacking[0][1]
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


def _missing(block: Block) -> tuple[str, ...]:
    labels = [read_label(name) for name in (*block.texts.values(), *names_of(block))]
    named = {quantity for label in labels for quantity in (*label.values, *label.doubts)}
    return tuple(
        quantity
        for quantity in CONDITIONS
        if not (quantity in block or quantity in named or _MEASURED_BY[quantity] in block)
    )


def _bare_numbers(block: Block) -> list[str]:
    file = block.sheet.file
    names = [*file.parts[-3:-1], file.stem, block.sheet.name or ""]
    return [number for name in names for number in _BARE.findall(read_label(name).rest)]


def _number(text: str) -> float:
    """01 may have lost its decimal point, or only count the tests."""
    return np.nan if re.match(r"0\d", text) else to_number(text.lower().replace("p", ".")) or 0.0


def _usual_stress(block: Block) -> float:
    rows = block.rows()
    load = block.columns.get("stress") or block.columns["force"]
    cells = block.sheet.cells(rows[:: len(rows) // 200 + 1], load[0])
    return float(np.quantile([abs(to_number(cell) or 0.0) for cell in cells] or [0.0], 0.8))
