"""`abaqus-table`: *PLASTIC tables, or the Johnson-Cook cards, for Abaqus without a compiler."""

from pathlib import Path

from flowstress.export.checks.comparison import Comparison
from flowstress.export.common.check_case import check_case
from flowstress.export.common.job import Job, Product
from flowstress.export.tables import extent, plastic_card
from flowstress.export.tables.johnson_cook import card_values
from flowstress.export.tables.table import Rates

SUFFIX = ".inp"
OPTIONS = ("name", "heat_fraction", "tabulate", *extent.OPTIONS)
# Abaqus/Explicit interpolates in ln ṗ. The rule of Abaqus/Standard is not confirmed.
_RULES = tuple(Rates)
_DIFFERENCES = (
    "Abaqus's Johnson-Cook has no strength from melting on, and resets the plastic strain there; "
    "ours keeps 0.01% of its strength and its strain, and rounds p^n off below p = 1e-6."
)


def build(job: Job) -> Product:
    if extent.wants_johnson_cook_card(job):
        return plastic_card.write(
            job, check_case(job), [_DIFFERENCES], johnson_cook=card_values(job)
        )
    table, error, remarks = extent.tabulate(job, _RULES)
    values = {"table": table.in_units(job.units), "resampling": job.tolerance}
    return plastic_card.write(job, check_case(job, error), remarks, **values)


def check(job: Job, folder: Path) -> list[Comparison]:
    return plastic_card.check(job, _RULES)
