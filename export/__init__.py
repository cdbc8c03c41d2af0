"""Write a law for ONNX Runtime or another solver, and check what was written against the core.

A target is a module with `SUFFIX`, the `OPTIONS` that it takes, and `build(job) -> Product`. To be
checked, it has `check(job, scratch folder) -> list[Comparison]`, or, if it is a stress update,
just `load(job, scratch folder) -> Material`.
"""

import importlib
import os
import tempfile
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

from flowstress.export.checks.comparison import Comparison
from flowstress.export.checks.update import compare_update
from flowstress.export.common.job import SHARED_OPTIONS, Job
from flowstress.export.common.units import Units
from flowstress.plugin import FlowstressError, Law, load_properties
from flowstress.plugin.files import PathLike
from flowstress.plugin.outputs import Outputs

__all__ = ["TARGETS", "Comparison", "Export", "check", "export"]

TARGETS = {
    "onnx": "onnx_law",
    "onnx-update": "onnx_update",
    "abaqus-uhard": "abaqus_uhard",
    "abaqus-vuhard": "abaqus_vuhard",
    "abaqus-umat": "abaqus_umat",
    "abaqus-vumat": "abaqus_vumat",
    "ansys-usermat": "ansys_usermat",
    "mfront": "mfront",
    "c": "c_source",
    "abaqus-table": "abaqus_table",
    "calculix": "calculix",
    "ls-dyna": "ls_dyna",
    "deform": "deform",
    "csv": "csv_table",
}


@dataclass(frozen=True)
class Export:
    """The files written, the export itself first, and what its user must know about it."""

    files: list[Path]
    remarks: list[str]


def export(
    law: Law | PathLike, target: str, path: PathLike, *, force: bool = False, **options: Any
) -> Export:
    """Write `law` for `target` to `path`, with its notes, card and check deck beside it.

    docs/exports.md lists the options. Their values are in MPa, seconds and kelvin, whatever the
    units of the export. If `path` is a folder, or a new name with no ending, the files go in it.
    Files that are not flowstress's own are replaced only with `force`.
    """
    module, job = prepare(law, target, path, options)
    source = None if isinstance(law, Law) else law
    inputs = [source, options.get("material")]
    # Whose a file is may show only beside its successor, so that test waits for the product.
    Outputs([job.path], inputs=inputs, force=True)
    product = module.build(job)
    files = {job.path: product.content}
    files.update({job.beside(ending): text for ending, text in product.companions.items()})
    Outputs(inputs=inputs, force=force).write(files)
    return Export(list(files), [f"Units: {job.units}.", *product.remarks])


def check(law: Law | PathLike, target: str, path: PathLike, **options: Any) -> list[Comparison]:
    """Compile or parse the file that `export` wrote with these arguments, and compare it."""
    module, job = prepare(law, target, path, options)
    if not job.path.is_file():
        raise FlowstressError(f"{job.path}: no such file")
    with tempfile.TemporaryDirectory() as folder:
        if hasattr(module, "check"):
            return module.check(job, Path(folder))
        return compare_update(job, module.load(job, Path(folder)))


def prepare(
    law: Law | PathLike, target: str, path: PathLike, options: dict[str, Any]
) -> tuple[ModuleType, Job]:
    """The target's module, and the job that these arguments describe."""
    if target not in TARGETS:
        raise FlowstressError(f"'{target}' is not a target; choose from {', '.join(TARGETS)}")
    module = importlib.import_module(f"{__name__}.{TARGETS[target]}")
    given = {
        key: value for key, value in options.items() if value is not None and value is not False
    }
    allowed = (*SHARED_OPTIONS, *module.OPTIONS)
    if unknown := [key for key in given if key not in allowed]:
        raise FlowstressError(
            f"{target} has no option {unknown[0]}; its options are {', '.join(allowed)}"
        )
    if not isinstance(law, Law):
        law = Law.load(law)
    if "material" in given:
        law = law.with_properties(**load_properties(given.pop("material")))
    system = given.pop("units", "mm-MPa-s")
    # A solver that fixes its temperature scale names it for each of its unit systems.
    scale = given.pop("temperature_scale", getattr(module, "SCALES", {}).get(system, "K"))
    given.setdefault("tolerance", getattr(module, "TOLERANCE", Job.tolerance))
    file = Path(path)
    if file.is_dir() or str(path).endswith(("/", os.sep)) or not (file.suffix or file.exists()):
        file /= target.replace("-", "_") + module.SUFFIX
    return module, Job(law, target, file, Units(system, scale), **given)
