"""`abaqus-vumat`: the stress update for Abaqus/Explicit."""

from pathlib import Path

from flowstress.export.checks.comparison import Comparison
from flowstress.export.checks.programs import fortran_driver
from flowstress.export.checks.protocol import Convention, Material
from flowstress.export.checks.update import compare_update
from flowstress.export.common.abaqus import user_subroutine
from flowstress.export.common.job import Job, Product
from flowstress.plugin.advice import option

SUFFIX = ".f"
OPTIONS = ("name", "heat_fraction", "elements")
# 11 22 33 12 23 13, with tensor shear strains.
_CONVENTION = Convention((0, 1, 2, 3, 5, 4), 0.5**0.5, 0.5**0.5)
_SERVES = {
    "solid": "3D, axisymmetric and plane-strain solids. For plane stress and shells",
    "plane-stress": "plane stress, shells and 3D solids. For axisymmetry and plane strain",
}


def build(job: Job) -> Product:
    (other,) = _SERVES.keys() - {job.elements}
    remark = f"This card serves {_SERVES[job.elements]}, export with {option('elements', other)}."
    return user_subroutine(job, explicit=True, state_size=3, remarks=[remark])


def load(job: Job, folder: Path, single: bool = False) -> Material:
    driver = fortran_driver(job, folder, single)
    evaluate = None if single else driver.evaluate
    return Material(_CONVENTION, driver.step, evaluate, gives_tangent=False, single=single)


def check(job: Job, folder: Path) -> list[Comparison]:
    double = compare_update(job, load(job, folder))
    single = compare_update(job, load(job, folder, single=True))
    return double + [comparison.in_single_precision() for comparison in single]
