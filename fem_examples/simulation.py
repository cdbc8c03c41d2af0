"""A case built and run in memory; or a case file in, and an output folder out."""

import dataclasses
import importlib.util
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from flowstress.fem_examples.common.band import Band
from flowstress.fem_examples.common.drawn_error import DrawnError
from flowstress.fem_examples.common.folder import REPORT, claim_folder, remove_picture, save_picture
from flowstress.fem_examples.common.inputs import fingerprint, input_files, input_rows
from flowstress.fem_examples.common.loop import Observer, Progress, Results, march, on_first_rank
from flowstress.fem_examples.common.workpiece import Workpiece
from flowstress.fem_examples.forging.case import ForgingCase
from flowstress.fem_examples.forging.files import conditions, upsetting
from flowstress.fem_examples.taylor import case as taylor
from flowstress.plugin import FlowstressError
from flowstress.plugin.files import PathLike
from flowstress.plugin.settings import Setting
from flowstress.plugin.temperatures import TemperatureWarning

Case = ForgingCase | taylor.TaylorCase


def build_case(tables: Mapping[str, Any]) -> Case:
    """Check the tables of a case file, given as dictionaries. This needs no DOLFINx.

    `material.law` may be a Law, and `billet.workpiece` a Workpiece.
    """
    return _read(Setting(_as_in_a_file(tables), Path("case")))


def run(
    case: Case, observers: Sequence[Observer] = (), comm: Any = None, *, band: bool = False
) -> Results:
    """Run a case in memory: on this process alone, unless an MPI communicator is given.

    A run that cannot finish returns its steps so far, with `finished` false. `band` runs the case
    twice more, unobserved, and adds the range of the results within the law's band.
    """
    if band:
        observers = [_band(case, (), comm), *observers]
    require_dolfinx()
    from mpi4py import MPI

    from flowstress.fem_examples.common.body import Body
    from flowstress.fem_examples.forging.run import Upsetting
    from flowstress.fem_examples.taylor.run import run_impact

    body = Body(case.shape, MPI.COMM_SELF if comm is None else comm)
    if isinstance(case, taylor.TaylorCase):
        return run_impact(case, body, observers)
    # A case's temperatures carry their units, and the summary gives the work outside the tests.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", TemperatureWarning)
        if not case.sizing:
            return march(Upsetting(case, body), observers)
        from flowstress.fem_examples.forging.remeshed_run import RemeshedForging

        return march(RemeshedForging(case, body), observers)


def simulate(
    case: PathLike,
    folder: PathLike,
    *,
    resume: bool = True,
    progress: bool = False,
    force: bool = False,
    band: bool = False,
) -> Results:
    """Run a case, and write summary.json, history.csv, fields.pvd and report.html.

    A run that cannot finish keeps its steps and returns with `finished` false. An interrupted
    run of the same case in the same folder is resumed, unless `resume` is false. Files that are not
    flowstress's own are replaced only with `force`. `band` is as for `run`. A fault in the shape of
    a die or a billet is drawn in case-error.png. The call is collective under MPI.
    """
    root, folder = Setting.read(Path(case)), Path(folder)
    inputs = input_files(root)
    try:
        checked = _read(root)
    except DrawnError as error:
        raise _with_picture(error, folder, inputs) from None
    require_dolfinx()
    from mpi4py import MPI

    from flowstress.fem_examples.common.output import Output

    world = MPI.COMM_WORLD
    shown = progress and world.rank == 0
    try:
        bands = [_band(checked, [Progress()] if shown else [], world)] if band else []
    except FlowstressError as error:
        raise root["material"]["law"].error(str(error)) from error
    outputs = on_first_rank(world, lambda: claim_folder(folder, inputs, force))
    on_first_rank(world, lambda: remove_picture(folder, inputs))
    dies = checked.dies if isinstance(checked, ForgingCase) and checked.kind == "forging" else None
    faces, meshes = _drawings(dies, checked.workpiece) if dies else ([], None)
    identity = fingerprint(root, checked.law, checked.workpiece, faces)
    files = Output(folder, outputs, identity, resume, meshes)
    observers = [*bands, files, *([Progress()] if shown else [])]
    results = dataclasses.replace(run(checked, observers, world), folder=folder)

    def write_report() -> None:
        reports = f"flowstress.fem_examples.reports.{results.summary['kind']}"
        build = importlib.import_module(reports).build
        page = build(results, dies) if dies else build(results)
        page.start_with(input_rows(root, checked.law, checked.temperature), checked.law)
        outputs.write({folder / REPORT: page.html()})

    on_first_rank(world, write_report)
    return results


def _with_picture(error: DrawnError, folder: Path, inputs: list[Path]) -> DrawnError:
    def save() -> str:
        return save_picture(folder, inputs, error.png())

    if importlib.util.find_spec("mpi4py") is None:
        words = save()
    else:
        from mpi4py import MPI

        words = on_first_rank(MPI.COMM_WORLD, save)
    return DrawnError(f"{error}; {words}", error.lines, error.marks)


def _drawings(dies: Any, workpiece: Workpiece) -> tuple[list[np.ndarray], Any]:
    """The faces of a forging's dies, and their meshes for ParaView."""
    from flowstress.fem_examples.forging.die_sections import DieMeshes

    return [die.face for die in dies.drawn], DieMeshes(dies, workpiece)


def _band(case: Case, observers: Sequence[Observer], comm: Any) -> Band:
    return Band(case.law, lambda law: run(dataclasses.replace(case, law=law), observers, comm))


def _read(root: Setting) -> Case:
    if (kind := root["kind"].choice(["upsetting", "forging", "taylor"])) != "forging":
        return taylor.read_case(root) if kind == "taylor" else upsetting.read_case(root)
    conditions.require_meshers(root["kind"])
    from flowstress.fem_examples.forging.files import forging

    return forging.read_case(root)


def _as_in_a_file(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _as_in_a_file(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [_as_in_a_file(entry) for entry in value]
    if isinstance(value, Path):
        return str(value)
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else value


def require_dolfinx() -> None:
    if importlib.util.find_spec("dolfinx") is None:
        raise FlowstressError(
            "simulations need DOLFINx 0.11, which pip cannot install; run `make install` in a "
            "clone of flowstress, or `conda install -c conda-forge fenics-dolfinx=0.11 meshio`"
        )
