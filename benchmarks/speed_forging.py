"""The sphere punch beside code_aster, each on its cheapest set-up within 1.5% of the reference.

Times are CPU time. A solve runs from the mesh to the loads, in a process that has done it before;
a command also starts up and writes its files. `--peer` times code_aster alone.
"""

import os
import subprocess
import sys
import tempfile
import time
import tomllib
from collections.abc import Callable
from pathlib import Path

import numpy as np
from peers.sphere import SPHERE, code_aster_sphere
from timing import SHARED, report

from flowstress.fem_examples import build_case, run

DIVISIONS, REMESHING, STEP = 8, 0.5, 0.04
"""The cheapest of 112 set-ups of `mesh.divisions`, `mesh.remeshing` and `solver.step`."""
REFERENCE_LOADS = {2.0: 56.3, 3.0: 64.6, 4.0: 71.7, 5.0: 77.7, 6.0: 83.5, 7.0: 89.4}
"""kN at each stroke in mm, from fine meshes in CalculiX and code_aster, which agree within 0.3%."""
TOLERANCE = 0.015
REPEATS = 3


def check_loads(solver: str, strokes: np.ndarray, loads: np.ndarray) -> None:
    reference = np.array(list(REFERENCE_LOADS.values()))
    errors = np.interp(list(REFERENCE_LOADS), strokes, loads) / reference - 1.0
    assert np.abs(errors).max() < TOLERANCE, f"{solver} is out by {(100 * errors).round(2)} %"


def cpu_seconds(work: Callable[[], object]) -> float:
    """The least that `work` takes, in this process and in those that it starts."""

    def clock() -> float:
        return time.process_time() + os.times().children_user + os.times().children_system

    def once() -> float:
        start = clock()
        work()
        return clock() - start

    return min(once() for _ in range(REPEATS))


def time_peer(folder: Path) -> tuple[float, float]:
    """The seconds of the solve, and of the command."""
    rows, solve = code_aster_sphere(folder, REPEATS)
    check_loads("code_aster", *rows.T)
    return solve, cpu_seconds(lambda: code_aster_sphere(folder))


def time_ours(folder: Path) -> tuple[float, float]:
    """The seconds of the solve, and of the command."""
    profile = folder / "punch.csv"
    profile.write_text(f"x_mm,z_mm,fillet_mm\n0,0,0\n{SPHERE},0,{SPHERE}\n{SPHERE},40,0\n")
    text = (SHARED / "cases/sphere-punch.toml").read_text().replace("dies/sphere.csv", str(profile))
    text += f"\n[mesh]\ndivisions = {DIVISIONS}\nremeshing = {REMESHING}\n"
    text += f"[solver]\nstep = {STEP}\n"
    (folder / "case.toml").write_text(text)
    tables = tomllib.loads(text)

    results = run(build_case(tables))
    assert results.finished, results.summary["message"]
    check_loads("flowstress", results.history["stroke_mm"], results.history["force_kN"])
    command = ["flowstress", "simulate", "case.toml", "-o", "out", "--restart"]
    return (
        cpu_seconds(lambda: run(build_case(tables))),
        cpu_seconds(lambda: subprocess.run(command, cwd=folder, check=True, capture_output=True)),
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        solve, whole = time_peer(Path(scratch))
        if "--peer" in sys.argv:
            print(f"code_aster solves in {solve:.2f} s, and its command takes {whole:.2f} s.")
        else:
            our_solve, our_whole = time_ours(Path(scratch))
            report("Sphere punch within 1.5%, the solve", our_solve, "code_aster", solve, 10)
            report("Sphere punch within 1.5%, the whole command", our_whole, "code_aster", whole)
            for name in ("spike", "cup", "disc"):
                command = ["flowstress", "simulate", SHARED / f"cases/{name}.toml", "-o", name]
                started = time.perf_counter()
                subprocess.run(command, cwd=scratch, check=True, capture_output=True)
                report(
                    f"`{name}.toml` on defaults, the whole command", time.perf_counter() - started
                )
