"""A die's profile or a billet's outline, from whichever kind of file, or from a list in a case."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np

from flowstress.fem_examples.forging.drawings.polyline import Polyline, spelled
from flowstress.fem_examples.forging.drawings.rows import read_rows
from flowstress.fem_examples.forging.drawings.table import read_table
from flowstress.plugin.errors import FlowstressError
from flowstress.plugin.files import MEGABYTE, check_size
from flowstress.plugin.settings import Setting

FILE_LIMIT = 10 * MEGABYTE

Side = Literal["upper", "lower"]

# Of the section's size: what six significant figures leave of a zero.
_ROUNDING = 1e-5
# Of the section's size: ends this near were meant to meet.
_NEARLY_CLOSED = 0.02
# A block's side is upright, and its back level, within this slope: less than any draft.
_SQUARE = math.radians(0.1)
_OTHER_DRAWINGS = (".dwg", ".step", ".stp", ".iges", ".igs", ".stl", ".svg", ".pdf")


def read_profile(
    source: Path | Setting, unit: float | None = None, *, side: Side | None = None
) -> np.ndarray:
    """A die's face as (n, 2) points of x and z in mm, from its end of smaller x.

    A key of a case either names a file or lists the points. `unit` is mm for each unit of a source
    that states none. Of a die that is drawn as a closed section, the face towards the billet is
    returned, which needs the die's `side`.
    """
    line = _read(source, unit, close=False)
    if not line.closed:
        line = _closed_if_level(line) if side else line
    if not line.closed:
        line = _open_face(line)
        if side:
            _require_facing(line, side)
        return line.points
    if side is None:
        raise line.error((), "the section is closed; draw only the face that meets the billet")
    return _working_face(line, side)


def read_outline(source: Path | Setting, unit: float | None = None) -> np.ndarray:
    """A billet's section as (n, 2) points of x and z in mm, anticlockwise, each point once."""
    line = _read(source, unit, close=True)
    return line.points if line.area > 0.0 else line.points[::-1].copy()


def _read(source: Path | Setting, unit: float | None, close: bool) -> Polyline:
    if not isinstance(source, Setting):
        line = _read_file(Path(source), unit, close)
    elif isinstance(source.value, list):
        line = read_rows(source, unit, close)
    elif isinstance(source.value, str):
        line = _read_file(source.file.parent / source.value, unit, close)
    else:
        raise source.error("must be a file's name in quotes, or a list of [x, z, fillet]")
    points = line.points + 0.0  # Which also rids them of negative zeros.
    points[np.abs(points[:, 0]) <= _ROUNDING * line.size, 0] = 0.0
    line = replace(line, points=points).corners()
    line.require_simple()
    return line


def _read_file(path: Path, unit: float | None, close: bool) -> Polyline:
    if unit is not None and not 0.0 < unit < math.inf:
        raise FlowstressError(f"{path}: its unit must be a positive length, not {unit:g} mm")
    if path.suffix.lower() in _OTHER_DRAWINGS:
        raise FlowstressError(f"{path}: a section is read from DXF or CSV; save it as one of them")
    check_size(path, FILE_LIMIT)
    if path.suffix.lower() == ".dxf":
        from flowstress.fem_examples.forging.drawings.dxf import read_dxf  # ezdxf is slow to load.

        return read_dxf(path, unit, close)
    return read_table(path, unit, close)


def _ends_level(line: Polyline) -> bool:
    return bool(abs(line.points[0, 0] - line.points[-1, 0]) <= _ROUNDING * line.size)


def _closed_if_level(line: Polyline) -> Polyline:
    """Ends that are both on the axis, or both outermost, are a block's with that side left out."""
    x = line.points[:, 0]
    at_side = x[0] == 0.0 == x.min() or x.max() - x[0] <= _ROUNDING * line.size
    if len(x) > 2 and at_side and _ends_level(line):
        line = replace(line, closed=True).corners()
        line.require_simple()
    return line


def _open_face(line: Polyline) -> Polyline:
    first, last = line.points[[0, -1]]
    if (gap := math.dist(first, last)) < _NEARLY_CLOSED * line.size:
        raise line.error(
            (0, -1),
            f"the section is closed but for a gap of {gap:.3g} mm at {spelled(first)}; close it, "
            "or draw only the face that meets the billet",
        )
    if _ends_level(line):
        raise line.error(
            (0, -1),
            f"both ends are at x = {first[0]:g} mm, so the die could lie on either side of the "
            "line; draw its face from the axis outward, or its whole section closed",
        )
    line = line.taking(slice(None, None, 1 if first[0] < last[0] else -1))
    # A first stretch along the axis is no face of a die that lies to one side of it.
    along_axis = line.points[1, 0] == 0.0 == line.points[:, 0].min()
    return line.taking(np.arange(int(along_axis and line.points[0, 0] == 0.0), len(line.points)))


def _require_facing(face: Polyline, side: Side) -> None:
    """Where it reaches furthest towards the billet, the line must have the die behind it."""
    up = 1.0 if side == "upper" else -1.0
    heights = up * face.points[:, 1]
    if len(wrong := np.flatnonzero((heights == heights.min()) & (up * face.turns < -_SQUARE))):
        raise face.error(
            wrong[:1],
            f"as the {side} die, the line runs inward where it is nearest to the billet, at "
            f"{spelled(face.points[wrong[0]])}; draw only the face, on to its outer edge, or end "
            "a whole section at its first point",
        )


def _working_face(block: Polyline, side: Side) -> np.ndarray:
    """From the innermost to the outermost point, by the way that faces the billet.

    Metal also flows through a ring's bore and along a punch's relieved shank, so these stay.
    """
    # Seen as an upper die and anticlockwise, the face is at the bottom and runs towards larger x.
    upright = np.array([1.0, 1.0 if side == "upper" else -1.0])
    ring = (block.points * upright)[:: 1 if block.area * upright[1] > 0.0 else -1]
    ring = np.roll(ring, -int(ring[:, 1].argmin()), axis=0)
    # Each half runs from the lowest point round to the back; the inner one is seen in a mirror.
    mirror = np.array([-1.0, 1.0])
    outer = np.vstack([ring, ring[:1]])
    inner = outer[::-1] * mirror
    innermost = ring[:, 0].min()
    outer = outer[: _face_end(outer, block.size) + 1]
    inner = inner[: _face_end(inner, block.size, innermost) + 1] * mirror
    return np.vstack([inner[:0:-1], outer]) * upright + 0.0


def _face_end(half: np.ndarray, size: float, innermost: float = -math.inf) -> int:
    """Where the face ends along an anticlockwise walk from the block's lowest point."""
    steps = np.diff(half, axis=0)

    def first_at_extreme(axis: int) -> int:
        values = half[:, axis]
        index = int(np.argmax(values >= values.max() - 1e-12 * size))
        square = np.abs(steps[:, axis]) <= _SQUARE * np.abs(steps[:, 1 - axis])
        while index and square[index - 1]:
            index -= 1
        return index

    widest, back = first_at_extreme(0), first_at_extreme(1)
    if back <= widest or innermost == 0.0:
        return widest
    behind = steps[widest:back] @ np.array([1.0, 1.0j])
    relieved = (np.angle(behind[1:] * behind[:-1].conj()) < -_SQUARE).any()
    return back if relieved or innermost > 0.0 else widest
