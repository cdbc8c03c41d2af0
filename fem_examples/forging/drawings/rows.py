"""A section from rows of x, z and, optionally, a fillet's radius: a table's, or a case's own."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from flowstress.fem_examples.forging.drawings.fillets import rounded
from flowstress.fem_examples.forging.drawings.polyline import LARGEST_SIZE, Polyline, require_few
from flowstress.plugin.errors import FlowstressError
from flowstress.plugin.settings import Setting

# In mm: no face is crowned with a larger radius.
_FLATTEST = 1e6


def through_rows(
    path: Path | str, rows: np.ndarray, name_row: Callable[[int], str], close: bool
) -> Polyline:
    """`rows` are (x, z, fillet) in mm."""
    points, radii = rows[:, :2], rows[:, 2]
    faults = {
        f"the point is more than the limit of {LARGEST_SIZE / 1000:g} m from the origin; "
        "check it and its unit": np.abs(points).max(axis=1) > LARGEST_SIZE,
        "a fillet's radius is negative; give it without a sign": radii < 0.0,
        "a fillet's radius is more than a kilometre; check it": radii > _FLATTEST,
    }
    for cause, faulty in faults.items():
        if faulty.any():
            raise FlowstressError(f"{path}, {name_row(int(faulty.argmax()))}: {cause}")
    return rounded(Polyline.through(path, points, name_row, close), radii)


def read_rows(given: Setting, unit: float | None, close: bool) -> Polyline:
    """From a list in a case. A length is a plain number of `unit`, or text such as "2 in"."""
    place, items = f"{given.file}: {given.key}", given.items()
    require_few(len(items), place)
    if len(items) < 2:
        raise given.error("give two points or more, as in [[0, 0], [20, 0, 3], [25, 30]]")
    rows = np.zeros((len(items), 3))
    for index, item in enumerate(items):
        row = Setting(item.value, given.file, f"{given.key}, {_name_row(index)}")
        if not (isinstance(row.value, list) and len(row.value) in (2, 3)):
            raise row.error("must be [x, z], or [x, z, fillet]")
        cells = (Setting(value, row.file, row.key) for value in row.value)
        rows[index, : len(row.value)] = [_length(cell, unit) for cell in cells]
    return through_rows(place, rows, _name_row, close)


def _name_row(index: int) -> str:
    return f"row {index + 1}"


def _length(cell: Setting, unit: float | None) -> float:
    if isinstance(cell.value, str):
        return cell.number("mm")
    if cell.number() and unit is None:
        raise cell.error('the numbers have no unit; add a key such as unit = "mm" beside the list')
    return cell.number() * (unit or 1.0)
