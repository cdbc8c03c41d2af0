"""The *PLASTIC card, which Abaqus and CalculiX share: writing it, and reading it back."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from flowstress.export.checks.comparison import Comparison
from flowstress.export.checks.tables import compare_johnson_cook, compare_table, reading
from flowstress.export.common.abaqus import card_and_deck, missing_properties
from flowstress.export.common.check_case import CheckCase
from flowstress.export.common.job import Job, Product
from flowstress.export.common.notes import notes
from flowstress.export.tables.table import Rates, Table

_CONSTANTS = ("A", "B", "n", "m", "melting_temperature", "reference_temperature")


def write(job: Job, case: CheckCase, remarks: list[str], **values: Any) -> Product:
    """`values` has a `table`, or the constants of `johnson_cook`."""
    values = {"table": None, "johnson_cook": None, "elastic": None, "remarks": remarks, **values}
    card, deck = card_and_deck(job, case, "decks/abaqus-plastic.inp", **values)
    remarks = remarks + missing_properties(job, "young", "poisson")
    companions = {"check.inp": deck, **notes(job, remarks, case=case, deck="check.inp")}
    return Product(card, companions, remarks)


def check(job: Job, rules: Sequence[Rates]) -> list[Comparison]:
    with reading(job) as lines:
        cards: dict[str, list[list[float]]] = {}
        for line in lines:
            if not line.startswith("*"):
                cards[next(reversed(cards), "")].append([float(x) for x in line.split(",") if x])
            elif not line.startswith("**"):
                cards[line] = []
        if rows := cards.get("*PLASTIC, HARDENING=JOHNSON COOK"):
            constants = dict(zip(_CONSTANTS, rows[0], strict=True))
            for row in cards.get("*RATE DEPENDENT, TYPE=JOHNSON COOK", []):
                constants["C"], constants["reference_rate"] = row
            return compare_johnson_cook(job, constants)
        points = [
            (strain, float(keyword.partition("RATE=")[2] or 0.0), temperature, stress)
            for keyword, block in cards.items()
            if keyword.startswith("*PLASTIC")
            for stress, strain, temperature in block
        ]
        table = Table.from_rows(np.array(points).reshape(len(points), 4), job.units)
        return compare_table(job, [table.reader(rule) for rule in rules], table.axes)
