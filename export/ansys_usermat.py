"""`ansys-usermat`: the stress update and its tangent for Ansys Mechanical APDL."""

from pathlib import Path

from flowstress.export.checks.programs import fortran_driver
from flowstress.export.checks.protocol import Convention, Material
from flowstress.export.common.check_case import check_case
from flowstress.export.common.job import Job, Product
from flowstress.export.common.notes import notes, typical_conditions
from flowstress.export.common.source import fortran_source
from flowstress.export.common.text import render

SUFFIX = ".F"
OPTIONS = ()
# 11 22 33 12 23 13, with engineering shear strains.
_CONVENTION = Convention((0, 1, 2, 3, 5, 4), 2.0**0.5, 0.5**0.5)


def build(job: Job) -> Product:
    source, case = fortran_source(job, with_update=True), check_case(job)
    card = render("decks/ansys-material.inp", job, temperature=typical_conditions(job)[1])
    companions = {
        "material.inp": card,
        "check.inp": render("decks/ansys-check.inp", job, card=card, case=case),
        **notes(job, [], case=case, deck="check.inp"),
    }
    return Product(source, companions)


def load(job: Job, folder: Path) -> Material:
    driver = fortran_driver(job, folder)
    return Material(_CONVENTION, driver.step, driver.evaluate)
