"""`mfront`: a small-strain MFront behaviour around the C template."""

import shutil
from pathlib import Path

from flowstress.export.checks.programs import c_driver, find, run
from flowstress.export.checks.protocol import MANDEL, Material
from flowstress.export.common.check_case import check_case
from flowstress.export.common.job import Job, Product
from flowstress.export.common.notes import notes
from flowstress.export.common.source import c_source
from flowstress.export.common.text import render

SUFFIX = ".mfront"
OPTIONS = ("name",)


def build(job: Job) -> Product:
    source, case = c_source(job, "c/mfront.mfront", with_update=True), check_case(job)
    companions = {
        "check.mtest": render("decks/check.mtest", job, case=case),
        **notes(job, [], case=case, deck="check.mtest"),
    }
    return Product(source, companions)


def load(job: Job, folder: Path) -> Material:
    """Through MFront's generic interface, which MGIS and mtest call."""
    shutil.copy(job.path, folder / "material.mfront")
    run(["mfront", "--obuild=level0", "--interface=generic", "material.mfront"], folder)
    headers = find("mfront").resolve().parent.parent / "include"
    compiler = ["c++", "-std=c++20", "-Iinclude", f"-I{headers}"]
    libraries = ["-Lsrc", "-lBehaviour", "-Wl,-rpath,src,--allow-shlib-undefined"]
    driver = c_driver(job, folder, compiler, libraries)
    return Material(MANDEL, driver.step, driver.evaluate)
