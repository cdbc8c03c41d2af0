"""A run's saved steps, cut down to what a page can hold however long or fine the run was."""

from pathlib import Path
from typing import NamedTuple

import meshio
import numpy as np

from flowstress.fem_examples.common.folder import saved_steps
from flowstress.fem_examples.common.remeshing.triangles import boundary_loop
from flowstress.fem_examples.common.workpiece import ORIGIN
from flowstress.fem_examples.reports.scene import View
from flowstress.fem_examples.reports.sections import FIELDS

# A node takes about 25 bytes with its cells, so these make under 3 MB before they are deflated.
MOST_FRAMES, MOST_NODES = 60, 1900
# The share of the frames that is spread over the steps; the rest is spread over the stroke.
_SHARE_BY_STEP = 0.25
# The surface of a mesh that is thinned keeps this many times the detail of the inside.
_SURFACE_DETAIL = 4.0


class Frame(NamedTuple):
    row: int
    """Of the history."""
    points: np.ndarray
    cells: np.ndarray
    fields: dict[str, np.ndarray]
    thinned: bool


def read_frames(folder: Path, history: dict[str, np.ndarray], view: View | None) -> list[Frame]:
    """From the first step to the last, with only the cells that reach into any `view`."""
    # Someone may have cleared the steps away to make room, before the run was resumed.
    steps = [(time, path) for time, path in saved_steps(folder) if path.is_file()]
    times = history["time_s"]
    rows = np.interp([time for time, _ in steps], times, np.arange(len(times))).round().astype(int)
    chosen = spread(history["stroke_mm"][rows]) if len(rows) > MOST_FRAMES else range(len(rows))
    return [_read(steps[index][1], int(rows[index]), view) for index in chosen]


def spread(strokes: np.ndarray) -> np.ndarray:
    """Which MOST_FRAMES to show of more steps than that."""
    travel = np.append(0.0, np.cumsum(np.abs(np.diff(strokes))))
    steps = np.arange(len(strokes))
    way = (1.0 - _SHARE_BY_STEP) * travel / (travel[-1] or 1.0) + _SHARE_BY_STEP * steps / steps[-1]
    nearest = np.interp(np.linspace(0.0, way[-1], MOST_FRAMES), way, steps).round().astype(int)
    # A long step is nearest to several frames, which then take the steps that follow it.
    order = np.arange(MOST_FRAMES)
    return np.maximum.accumulate(nearest - order).clip(max=len(steps) - MOST_FRAMES) + order


def _read(path: Path, row: int, view: View | None) -> Frame:
    mesh = meshio.vtu.read(path)
    points, cells = mesh.points[:, :2].astype(float), mesh.cells[0].data
    whole = cells
    if view:
        corners = points[cells]
        cells = cells[((corners.max(axis=1) > view[:2]) & (corners.min(axis=1) < view[2:])).all(1)]
    if too_fine := len(np.unique(cells)) > MOST_NODES:
        cells = thinned(points, cells, boundary_loop(points, whole))
    nodes, cells = np.unique(cells, return_inverse=True)
    fields = {name: x[nodes] for name, x in mesh.point_data.items() if name in (*FIELDS, ORIGIN)}
    return Frame(row, points[nodes], cells.reshape(-1, 3), fields, too_fine)


def thinned(points: np.ndarray, cells: np.ndarray, surface: np.ndarray) -> np.ndarray:
    """Cells of at most MOST_NODES of the nodes: in each square of a grid, one stands for all."""
    used = np.unique(cells)
    outer = np.isin(used, surface)
    places = points[used] * np.where(outer, _SURFACE_DETAIL, 1.0)[:, None]
    side = 0.1 * np.ptp(points[used], axis=0).max() / np.sqrt(MOST_NODES)
    while True:
        squares = np.floor(places / side) @ [1.0, 1.0j] + 0.5 * outer
        _, first, square = np.unique(squares, return_index=True, return_inverse=True)
        if len(first) <= MOST_NODES:
            break
        side *= max(np.sqrt(len(first) / MOST_NODES), 1.05)
    cells = np.sort(used[first][square][np.searchsorted(used, cells)], axis=1)
    return np.unique(cells[np.diff(cells, axis=1).all(axis=1)], axis=0)
