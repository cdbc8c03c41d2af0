"""The shape of a recovered bar, for the report to set beside the simulated one."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

from flowstress.plugin import FlowstressError
from flowstress.plugin.files import MEGABYTE, check_size
from flowstress.plugin.settings import Setting
from flowstress.plugin.tables.headers import Headers
from flowstress.plugin.tables.opening import read_sheets
from flowstress.plugin.tables.table import Header, Table

PROFILE_FILE_LIMIT = 5 * MEGABYTE


def read_measured(table: Setting) -> dict[str, Any]:
    """What a [measured] table gives, under the names that the summary has for the same things."""
    table.table("length", "foot_diameter", "undeformed_length", "profile")
    measured: dict[str, Any] = {
        f"{key}_mm": table[key].positive("mm")
        for key in ("length", "undeformed_length")
        if key in table
    }
    if "foot_diameter" in table:
        measured["foot_radius_mm"] = 0.5 * table["foot_diameter"].positive("mm")
    if "profile" in table:
        measured["profile"] = read_profile(table.file.parent / table["profile"].text())
    return measured


def read_profile(path: Path) -> dict[str, list[float]]:
    """A table of the height above the impact face, and the radius or diameter there."""
    check_size(path, PROFILE_FILE_LIMIT)
    headers = Headers()
    found = (
        Header.find(sheet, headers, _is_profile) for sheet in read_sheets(path, headers.count_known)
    )
    header = next((header for header in found if header and _is_profile(header.columns)), None)
    if header is None:
        raise FlowstressError(
            f"{path}: no line names the columns height_mm, and radius_mm or diameter_mm"
        )
    across = "radius" if "radius" in header else "diameter"
    for name in ("height", across):
        if len(header.best(name)) > 1:
            raise header.error(f"two columns give the {name}; keep one")
        if not header.only(name)[1].has_unit:
            raise header.error(f"{name} has no unit that is known; write {name}_mm")
    heights, sizes = Table.under(header).values("height", across)
    if len(heights) < 2:
        raise FlowstressError(f"{path}: a profile needs at least two rows of numbers")
    radii = sizes if across == "radius" else 0.5 * sizes
    return {"height_mm": heights.tolist(), "radius_mm": radii.tolist()}


def _is_profile(quantities: Collection[str]) -> bool:
    return "height" in quantities and ("radius" in quantities or "diameter" in quantities)
