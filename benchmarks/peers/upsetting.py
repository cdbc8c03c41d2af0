"""Upsetting in CalculiX and code_aster. The billet is 8 × 12 mm with σ = 100 + 50 p MPa, unless
it is the classic one: 20 × 30 mm with σ = 700 + 300 p MPa.
"""

import re
import subprocess
import time
from pathlib import Path

import numpy as np
from peers.aster import quadrilaterals, run_commands, write_mesh
from timing import solver_environment

from flowstress.fem_examples.common.shapes import CELL_TYPES, revolved

RADIUS, HALF_HEIGHT, STEPS = 4.0, 6.0, 38
_STRAINS = np.linspace(0.0, 6.0, 4)


def calculix_sticking(folder: Path, reduction: float) -> tuple[np.ndarray, float]:
    """An eighth in 3,072 C3D8I with its end face held: (reduction, kN) rows, and the seconds."""
    shape = revolved(np.linspace(0, RADIUS, 17), np.linspace(0, HALF_HEIGHT, 17), "3d", True)
    cells = shape.cells[:, CELL_TYPES["hexahedron"][1]]
    sets = {f"SIDE{k + 1}": shape.points[:, k] == 0.0 for k in range(3)}
    sets["DIE"] = shape.points[:, 2] == HALF_HEIGHT
    deck = _mesh(shape.points, cells, "C3D8I", sets)
    deck += "*BOUNDARY\nSIDE1,1,1\nSIDE2,2,2\nSIDE3,3,3\nDIE,1,2\n"
    rows, seconds = _run_calculix(folder, deck, 3, reduction, STEPS)
    return rows * [1, 4], seconds


def calculix_friction(folder: Path, reduction: float, coulomb: float) -> np.ndarray:
    """A squat billet, 36 mm across, in CAX4R under Coulomb friction: (reduction, kN) rows."""
    across = 24
    billet = revolved(
        np.linspace(0, 18, across + 1), np.linspace(0, HALF_HEIGHT, 9), "axisymmetric", True
    )
    die = revolved(np.array([0.0, 30.0]), HALF_HEIGHT + np.array([0.0, 1.0]), "axisymmetric", False)
    points = np.vstack([billet.points, die.points])
    cells = np.vstack([billet.cells, die.cells + len(billet.points)])[:, [0, 1, 3, 2]]
    sets = {"SIDE1": points[:, 0] == 0.0, "SIDE2": points[:, 1] == 0.0}
    sets["DIE"] = np.arange(len(points)) >= len(billet.points)
    faces = "".join(f"{number},S3\n" for number in range(len(cells) - across, len(cells)))
    deck = _mesh(points, cells, "CAX4R", sets) + (
        f"*SURFACE,NAME=BILLET\n{faces}*SURFACE,NAME=TOOL\n{len(cells)},S1\n"
        "*SURFACE INTERACTION,NAME=FRICTION\n*SURFACE BEHAVIOR,PRESSURE-OVERCLOSURE=LINEAR\n"
        f"1e5,0.01\n*FRICTION\n{coulomb},5e3\n"
        "*CONTACT PAIR,INTERACTION=FRICTION,TYPE=NODE TO SURFACE\nBILLET,TOOL\n"
        "*BOUNDARY\nSIDE1,1,1\nSIDE2,2,2\nDIE,1,1\n"
    )
    # An axisymmetric model is a wedge of two degrees.
    return _run_calculix(folder, deck, 2, reduction, 60, "SIDE2")[0] * [1, 180]


def code_aster_sticking(folder: Path, reduction: float) -> tuple[np.ndarray, float]:
    """16 × 24 quadratic AXIS_SI: (reduction, kN) rows, and the seconds without start-up."""
    _write_half_billet(folder, RADIUS, HALF_HEIGHT, 16, 24)
    rows = run_commands(folder, "code_aster_billet.comm", REDUCTION=reduction, STEPS=STEPS)
    return rows, float((folder / "seconds.txt").read_text())


def code_aster_classic(folder: Path, across: int, stuck: bool) -> np.ndarray:
    """The classic billet to 60% in square cells: rows of reduction, kN and the mid radius in mm.

    Its end never slips. The side that folds onto the die is `stuck` there too, or slides freely.
    """
    _write_half_billet(folder, 10.0, 15.0, across, 3 * across // 2)
    return run_commands(folder, "code_aster_classic.comm", STUCK=stuck)


def _write_half_billet(folder: Path, radius: float, height: float, across: int, up: int) -> None:
    lines = np.linspace(0, radius, across + 1), np.linspace(0, height, up + 1)
    points, cells = quadrilaterals(*lines)
    r, z = points.T
    nodes = {"AXIS": r == 0.0, "MIDDLE": z == 0.0, "DIE": z == height}
    write_mesh(folder, points, {"BILLET": cells}, nodes)


def _mesh(points: np.ndarray, cells: np.ndarray, element: str, sets: dict[str, np.ndarray]) -> str:
    lines = ["*NODE", *(f"{i},{','.join(f'{x:.9f}' for x in p)}" for i, p in enumerate(points, 1))]
    lines.append(f"*ELEMENT,TYPE={element},ELSET=ALL")
    lines += [f"{i},{','.join(map(str, cell + 1))}" for i, cell in enumerate(cells, 1)]
    for name, members in sets.items():
        lines += [f"*NSET,NSET={name}", *map(str, np.flatnonzero(members) + 1)]
    lines += ["*MATERIAL,NAME=METAL", "*ELASTIC", "70000,0.34", "*PLASTIC"]
    lines += [f"{100 + 50 * strain},{strain}" for strain in _STRAINS]
    return "\n".join([*lines, "*SOLID SECTION,ELSET=ALL,MATERIAL=METAL", ""])


def _run_calculix(
    folder: Path, model: str, axis: int, reduction: float, steps: int, support: str = "SIDE3"
) -> tuple[np.ndarray, float]:
    step = (
        f"*STEP,NLGEOM,INC=2000\n*STATIC\n{1 / steps:.8f},1,1e-7,{1 / steps:.8f}\n"
        f"*BOUNDARY\nDIE,{axis},{axis},{-reduction * HALF_HEIGHT:.8f}\n"
        f"*NODE PRINT,NSET={support},TOTALS=ONLY\nRF\n*END STEP\n"
    )
    (folder / "billet.inp").write_text(model + step)
    start = time.perf_counter()
    subprocess.run(
        ["ccx", "billet"], cwd=folder, env=solver_environment(), check=True, capture_output=True
    )
    seconds = time.perf_counter() - start
    found = re.findall(r"time\s+(\S+)\s+(\S+)\s+(\S+)\s+(\S+)", (folder / "billet.dat").read_text())
    return np.array(found, dtype=float)[:, [0, axis]] * [reduction, 1e-3], seconds
