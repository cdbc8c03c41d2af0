"""`abaqus-vumat`: the stress update for Abaqus/Explicit."""

from pathlib import Path

from flowstress.export.checks.comparison import Comparison
from flowstress.export.checks.programs import fortran_driver
from flowstress.export.checks.protocol import Convention, Material
from flowstress.export.checks.update import compare_update
from flowstress.export.common.abaqus import user_subroutine
from flowstress.export.common.job import Job, Product

SUFFIX = ".f"
OPTIONS = ("name", "heat_fraction", "elements")
# 11 22 33 12 23 13, with tensor shear strains.
_CONVENTION = Convention((0, 1, 2, 3, 5, 4), 0.5**0.5, 0.5**0.5)
_SERVES = {
    "solid": "This card serves 3D, axisymmetric and plane-strain solids. For plane stress and "
    "shells, export with --elements plane-stress.",
    "plane-stress": "This card serves plane stress, shells and 3D solids. For axisymmetry and "
    "plane strain, export with --elements solid.",
}


def build(job: Job) -> Product:
    return user_subroutine(job, explicit=True, state_size=3, remarks=[_SERVES[job.elements]])


def load(job: Job, folder: Path, single: bool = False) -> Material:
    driver = fortran_driver(job, folder, single)
    evaluate = None if single else driver.evaluate
    return Material(_CONVENTION, driver.step, evaluate, gives_tangent=False, single=single)


def check(job: Job, folder: Path) -> list[Comparison]:
    double = compare_update(job, load(job, folder))
    single = compare_update(job, load(job, folder, single=True))
    return double + [comparison.in_single_precision() for comparison in single]
