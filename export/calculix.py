"""`calculix`: a *PLASTIC table in strain and temperature, or the Johnson-Cook cards."""

from pathlib import Path

from flowstress.export.checks.comparison import Comparison
from flowstress.export.common.check_case import check_case
from flowstress.export.common.job import Job, Product
from flowstress.export.tables import extent, plastic_card
from flowstress.export.tables.johnson_cook import card_values, constant_elasticity
from flowstress.export.tables.table import Rates
from flowstress.plugin import FlowstressError
from flowstress.plugin.advice import option

SUFFIX = ".inp"
OPTIONS = ("name", "tabulate", *extent.OPTIONS)
# A table with two axes is small enough to be finer than the others.
TOLERANCE = 0.0025
_MOST_STRAINS = 200
_DIFFERENCES = [
    "This needs CalculiX 2.23 or later: 2.20 only warns, and gives a wrong stress.",
    "Below the reference rate CalculiX's rate factor falls linearly to 1 - C, where ours stays at "
    "1. Its p^n is a straight line below p = 1e-4, and it has no strength from melting on.",
]


def build(job: Job) -> Product:
    if extent.wants_johnson_cook_card(job):
        return _johnson_cook(job)
    if len(extent.seed_axes(job)[1]) > 1:
        raise FlowstressError(
            "a CalculiX table has no rate axis, and this law depends on rate; take one rate with "
            f"{option('at_rate')}, or export to abaqus-umat or mfront, which hold the whole law"
        )
    table, error, remarks = extent.tabulate(job, [Rates.LINEAR])
    if len(table.axes[0]) > _MOST_STRAINS:
        raise FlowstressError(
            f"CalculiX blurs a curve of more than {_MOST_STRAINS} points, and this one needs "
            f"{len(table.axes[0])}; loosen {option('tolerance')}"
        )
    return plastic_card.write(job, check_case(job, error), remarks, table=table.in_units(job.units))


def check(job: Job, folder: Path) -> list[Comparison]:
    return plastic_card.check(job, [Rates.LINEAR])


def _johnson_cook(job: Job) -> Product:
    # CalculiX keeps these constants in the first row of *ELASTIC, so there must be no second.
    kelvin, elastic = job.reference_temperature, None
    if job.is_elastic:
        elastic = job.property_at("young", kelvin), job.property_at("poisson", kelvin)
    material = f"JOHNSONCOOK_{job.name.upper()}"
    remarks = [
        f"The material is {material}: CalculiX knows it by the start of its name.",
        *_DIFFERENCES,
        *constant_elasticity(job, kelvin),
    ]
    card = card_values(job)
    if card["C"] > 0.0 and card["reference_rate"] < 1.0:
        remarks.append(
            "With a reference rate below 1, CalculiX's own iteration can fail on very short "
            f"increments. If it does, lengthen them, or take a table with {option('at_rate')}."
        )
    values = {"johnson_cook": card, "elastic": elastic, "material": material}
    return plastic_card.write(job, check_case(job), remarks, **values)
