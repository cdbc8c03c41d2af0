"""`c`: the law and its small-strain update as one C99 file."""

import shutil
from pathlib import Path

from flowstress.export.checks.comparison import Comparison
from flowstress.export.checks.flow import compare_flow
from flowstress.export.checks.programs import c_driver
from flowstress.export.checks.protocol import MANDEL, Material
from flowstress.export.checks.update import compare_update
from flowstress.export.common.job import Job, Product
from flowstress.export.common.notes import notes, shear_example
from flowstress.export.common.source import c_source
from flowstress.plugin.advice import option

SUFFIX = ".c"
OPTIONS = ("name",)


def build(job: Job) -> Product:
    source = c_source(job, "c/c.c", with_update=job.is_elastic)
    if job.is_elastic:
        return Product(source, notes(job, [], example=shear_example(job)))
    remarks = [
        "The law has no elastic constants, so there is no stress update; "
        f"{option('material')} adds it."
    ]
    return Product(source, notes(job, remarks, example=None), remarks)


def load(job: Job, folder: Path) -> Material:
    shutil.copy(job.path, folder / "material.c")
    driver = c_driver(job, folder, ["cc", "-std=c99"], ["material.c", "-lm"])
    return Material(MANDEL, driver.step, driver.evaluate)


def check(job: Job, folder: Path) -> list[Comparison]:
    material = load(job, folder)
    if job.is_elastic:
        return compare_update(job, material)
    assert material.evaluate is not None
    return compare_flow(job, material.evaluate)
