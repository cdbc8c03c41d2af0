"""A sphere of radius 25 mm pressed 7 mm into a 30 × 20 mm billet, as code_aster solves it.

The set-up is the cheapest that a search of some 650 found within 1.5% of the reference loads. It is
tuned to this case: most of its neighbours miss, as the load jumps with each node that lands.
"""

from pathlib import Path

import numpy as np
from peers.aster import quadrilaterals, run_commands, write_mesh

from flowstress.fem_examples.common.shapes import graded

RADIUS, HEIGHT, SPHERE = 15.0, 20.0, 25.0
ACROSS, UP = 5, 4
STROKES = (0.05, 0.6, 1.0, 1.25, 1.6, 2.0, 2.5, 3.0, 3.5, 4.0, 5.0, 6.0, 7.0)
"""Where the steps end, in mm. Without the short first one, Newton's method diverges."""
TOLERANCE = 0.05
"""Of the residual. It is loose to favour code_aster, which takes 1.7 times as long at 1e-5."""
# Three quadratic segments follow the sphere to beyond the billet's rim.
_ARC = np.linspace(0.0, 0.85, 7)
_SEGMENTS = np.array([[0, 2, 1], [2, 4, 3], [4, 6, 5]])


def code_aster_sphere(folder: Path, repeats: int = 1) -> tuple[np.ndarray, float]:
    """Rows of (stroke in mm, kN), and the least CPU seconds of `repeats` solves in one process."""
    radii, heights = graded(RADIUS, RADIUS / ACROSS, 1 / 1.5), graded(HEIGHT, HEIGHT / UP, 2.0)
    billet, cells = quadrilaterals(radii, heights)
    punch = np.column_stack([SPHERE * np.sin(_ARC), HEIGHT + SPHERE * (1.0 - np.cos(_ARC))])
    anvil = np.array([[20.0, 0.0], [10.0, 0.0], [0.0, 0.0]])
    points = np.vstack([billet, punch, anvil])
    # Every line runs anticlockwise round its own body, which makes its normal point outward.
    groups = {
        "BILLET": cells,
        "TOP": cells[-ACROSS:, [2, 3, 6]],
        "BASE": cells[:ACROSS, [0, 1, 4]],
        "PUNCH": _SEGMENTS + len(billet),
        "ANVIL": _SEGMENTS[:1] + len(billet) + len(punch),
    }
    nodes = {"AXIS": billet[:, 0] == 0.0, "BASE": billet[:, 1] == 0.0}
    write_mesh(folder, points, groups, nodes)
    constants = {"STROKES": STROKES, "TOLERANCE": TOLERANCE, "REPEATS": repeats}
    rows = run_commands(folder, "code_aster_sphere.comm", **constants)
    return rows, float((folder / "seconds.txt").read_text())
