"""Run a case file in DOLFINx. Writes summary.json, history.csv, fields.pvd and report.html."""

import argparse
import importlib.util
import os
import signal
import sys
import threading
from pathlib import Path

from flowstress.cli.commands.output_options import add_output_arguments
from flowstress.fem_examples import simulate
from flowstress.fem_examples.common.folder import REPORT
from flowstress.plugin import FlowstressError

_LAUNCHER_VARIABLES = ("OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID")
# Without these, Open MPI spends a second looking for a network that one process does not need.
_ALONE = {"OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("case", metavar="CASE.toml", help="see `flowstress example`")
    add_output_arguments(parser, "DIR")
    parser.add_argument(
        "--restart", action="store_true", help="start afresh instead of resuming an interrupted run"
    )
    parser.add_argument(
        "--band",
        action="store_true",
        help="also give the load and temperatures at the edges of the law's 90%% band",
    )


def run(arguments: argparse.Namespace) -> int:
    rank = _start_mpi()
    try:
        results = simulate(
            arguments.case,
            arguments.output,
            resume=not arguments.restart,
            progress=True,
            force=arguments.force,
            band=arguments.band,
        )
    except (FlowstressError, OSError):
        # Every rank has the same error. The others wait for the first as MPI shuts down.
        if rank == 0:
            raise
        return 1
    if threading.current_thread() is threading.main_thread():
        # PETSc has taken this signal from Python, and would abort if a reader such as `head` ends.
        signal.signal(signal.SIGPIPE, signal.SIG_IGN)
    failure = results.summary["message"] or results.summary.get("band", {}).get("message")
    if rank == 0:
        if (resumed := results.summary["resumed_at_s"]) is not None:
            print(f"Resumed an interrupted run from {resumed:.4g} s.")
        report = importlib.import_module(
            f"flowstress.fem_examples.reports.{results.summary['kind']}"
        )
        print(report.headline(results.summary))
        print(f"Report: {Path(arguments.output, REPORT)}")
        if failure:
            print(f"flowstress: error: {failure}", file=sys.stderr)
    return 1 if failure else 0


def _start_mpi() -> int:
    """This process's rank."""
    if importlib.util.find_spec("mpi4py") is None:
        return 0
    launched = any(name in os.environ for name in (*_LAUNCHER_VARIABLES, *_ALONE))
    added = {} if launched else _ALONE
    os.environ.update(added)
    from mpi4py import MPI

    for name in added:
        del os.environ[name]
    return MPI.COMM_WORLD.rank
