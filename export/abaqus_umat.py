"""`abaqus-umat`: the stress update, its tangent and the heat terms for Abaqus/Standard."""

from pathlib import Path

from flowstress.export.checks.programs import fortran_driver
from flowstress.export.checks.protocol import Convention, Material
from flowstress.export.common.abaqus import user_subroutine
from flowstress.export.common.job import Job, Product

SUFFIX = ".f"
OPTIONS = ("name", "heat_fraction")
# 11 22 33 12 13 23, with engineering shear strains.
_CONVENTION = Convention((0, 1, 2, 3, 4, 5), 2.0**0.5, 0.5**0.5)


def build(job: Job) -> Product:
    return user_subroutine(job, explicit=False, state_size=2)


def load(job: Job, folder: Path) -> Material:
    driver = fortran_driver(job, folder)
    return Material(_CONVENTION, driver.step, driver.evaluate)
