"""A case file in, an output folder out."""

import hashlib
import importlib.util
import json
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

from flowstress.fem_examples.common.folder import REPORT, claim_folder
from flowstress.fem_examples.common.inputs import input_files, input_rows
from flowstress.plugin import FlowstressError
from flowstress.plugin.files import PathLike
from flowstress.plugin.settings import Setting

if TYPE_CHECKING:
    from flowstress.fem_examples.common.output import Results


def simulate(
    case: PathLike,
    folder: PathLike,
    *,
    resume: bool = True,
    progress: bool = False,
    force: bool = False,
) -> "Results":
    """Run a case, and write summary.json, history.csv, fields.pvd and report.html.

    A run that cannot finish keeps its steps and returns with `finished` false. An interrupted
    run of the same case in the same folder is resumed, unless `resume` is false. Files that are not
    flowstress's own are replaced only with `force`. The call is collective under MPI.
    """
    root = Setting.read(Path(case))
    # Each kind is a package with `case.read_case`, which needs no DOLFINx, and `run.run`.
    kind = root["kind"].choice(["upsetting", "taylor"])
    package = f"flowstress.fem_examples.{kind}"
    checked = importlib.import_module(f"{package}.case").read_case(root)
    if importlib.util.find_spec("dolfinx") is None:
        raise FlowstressError(
            "simulations need DOLFINx 0.11, which pip cannot install; run `make install` in a "
            "clone of flowstress, or `conda install -c conda-forge fenics-dolfinx=0.11 meshio`"
        )
    from mpi4py import MPI

    from flowstress.fem_examples.common.body import Body, on_first_rank
    from flowstress.fem_examples.common.output import Output

    world, folder = MPI.COMM_WORLD, Path(folder)
    outputs = on_first_rank(world, lambda: claim_folder(folder, input_files(root), force))
    described = [version("flowstress"), root.value, checked.law.document["flow"]]
    described.append(checked.law.document["properties"])
    fingerprint = hashlib.sha256(json.dumps(described).encode())
    fingerprint.update(checked.shape.points.tobytes() + checked.shape.cells.tobytes())
    output = Output(folder, checked.shape, fingerprint.hexdigest(), outputs)
    run = importlib.import_module(f"{package}.run").run
    results = run(checked, Body(checked.shape, world), output, resume, progress)

    def write_report() -> None:
        page = importlib.import_module(f"flowstress.fem_examples.reports.{kind}").build(results)
        page.start_with(input_rows(root, checked.law, checked.temperature), checked.law)
        outputs.write({folder / REPORT: page.html()})

    on_first_rank(world, write_report)
    return results
