"""What every code_aster run shares: a structured mesh, its file, and running a command file."""

import subprocess
from pathlib import Path

import numpy as np
from timing import solver_environment

_CELL_NAMES = {3: "SEG3", 8: "QUAD8"}


def quadrilaterals(radii: np.ndarray, heights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The points, and the anticlockwise eight-node cells row by row, between these grid lines."""
    r, z = np.meshgrid(_with_middles(radii), _with_middles(heights))
    row = r.shape[1]
    corners = np.arange(r.size).reshape(r.shape)[:-1:2, :-1:2].reshape(-1, 1)
    around = np.array([0, 2, 2 * row + 2, 2 * row, 1, row + 2, 2 * row + 1, row])
    used, cells = np.unique(corners + around, return_inverse=True)
    return np.column_stack([r.ravel(), z.ravel()])[used], cells


def write_mesh(
    folder: Path, points: np.ndarray, cells: dict[str, np.ndarray], nodes: dict[str, np.ndarray]
) -> None:
    """`cells` has the nodes of each named group's cells, and `nodes` a mask for each group."""
    lines = ["COOR_2D", *(f"N{i} {x:.9f} {y:.9f}" for i, (x, y) in enumerate(points)), "FINSF"]
    count = 0
    for name, group in cells.items():
        labels = [f"M{count + i}" for i in range(len(group))]
        lines.append(_CELL_NAMES[group.shape[1]])
        lines += [" N".join([label, *map(str, c)]) for label, c in zip(labels, group, strict=True)]
        lines += ["FINSF", "GROUP_MA", name, *labels, "FINSF"]
        count += len(group)
    for name, members in nodes.items():
        lines += ["GROUP_NO", name, *(f"N{i}" for i in np.flatnonzero(members)), "FINSF"]
    (folder / "billet.mail").write_text("\n".join([*lines, "FIN", ""]))


def run_commands(folder: Path, name: str, **constants: object) -> np.ndarray:
    """Run a command file of this package after FOLDER and `constants`: its rows of forces.txt."""
    values = {"FOLDER": str(folder), **constants}
    header = "".join(f"{key} = {value!r}\n" for key, value in values.items())
    (folder / "job.py").write_text(header + Path(__file__).with_name(name).read_text())
    (folder / "forces.txt").unlink(missing_ok=True)
    with (folder / "log.txt").open("w") as log:
        command = ["run_aster", "job.py"]
        subprocess.run(
            command, cwd=folder, env=solver_environment(), check=True, stdout=log, stderr=log
        )
    return np.loadtxt(folder / "forces.txt")


def _with_middles(lines: np.ndarray) -> np.ndarray:
    return np.interp(np.arange(2 * len(lines) - 1) / 2, np.arange(len(lines)), lines)
