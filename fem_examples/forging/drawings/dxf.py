"""A section from the model space of a DXF drawing: which entities count, their plane and unit."""

import math
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import ezdxf
import numpy as np
from ezdxf.math import Matrix44

from flowstress.fem_examples.forging.drawings.chains import JOINING, Piece, joined
from flowstress.fem_examples.forging.drawings.curves import KINDS, runs_of
from flowstress.fem_examples.forging.drawings.polyline import (
    LARGEST_SIZE,
    Polyline,
    require_few,
    size_of,
)
from flowstress.plugin.errors import FlowstressError

ENTITY_LIMIT = 100_000
"""With a block's entities counted each time that it is placed."""

_DEEPEST_BLOCK = 30
# By the code in $INSUNITS, with their size in mm. No die is drawn in the others, such as miles.
_UNITS = {
    1: ("inches", 25.4),
    2: ("feet", 304.8),
    4: ("millimetres", 1.0),
    5: ("centimetres", 10.0),
    6: ("metres", 1000.0),
    8: ("microinches", 25.4e-6),
    9: ("mils", 0.0254),
    13: ("micrometres", 0.001),
    14: ("decimetres", 100.0),
}
# The linetypes of dashes and dots, which mark axes and things that are not there.
_CENTRE_LINE = re.compile(
    r"(?i)cent(?:er|re)|dash.?dot|dot.?dash|phantom|divide|chain|axis|mitte|iso(?:0[4-689]|1[0-5])"
)


class _Setting(NamedTuple):
    """What a block's entities take from the reference that places it."""

    placement: Matrix44
    layer: str = "0"
    linetype: str = ""
    depth: int = 0


def read_dxf(path: Path, unit: float | None, close: bool) -> Polyline:
    try:
        document = ezdxf.readfile(path)
        space = document.modelspace()
    except Exception as error:  # A damaged file makes the parser raise many unrelated types.
        cause = " ".join(str(error).split())[:200] or "it ends too soon"
        raise FlowstressError(
            f"{path}: not a DXF drawing that can be read ({cause}); save it again as DXF"
        ) from error
    runs, owners, names = _curves(path, document)
    if not runs:
        kinds = ", ".join(sorted({entity.dxftype() for entity in space})) or "nothing"
        raise FlowstressError(
            f"{path}: the model space has no visible line, arc, polyline or spline but centre "
            f"lines (it holds {kinds}); draw the section there with continuous lines"
        )
    points = np.vstack(runs)
    plane = _plane(path, points)
    # The library makes up a unit for a file that has no header.
    stated = document.units if b"$INSUNITS" in path.read_bytes() else 0
    scale = _scale(path, stated, unit, size_of(points))
    pieces = [Piece(run[:, plane] * scale, i) for run, i in zip(runs, owners, strict=True)]
    return joined(path, pieces, names, close)


def _curves(path: Path, document: Any) -> tuple[list[np.ndarray], list[int], list[str]]:
    """Runs of points in space, the entity of each by its number, and the entities' names."""
    hidden = {"defpoints"}
    linetypes = {}
    for layer in document.layers:
        linetypes[layer.dxf.name.lower()] = layer.dxf.linetype
        if layer.is_off() or layer.is_frozen():
            hidden.add(layer.dxf.name.lower())
    visits = count = 0

    def visit(number: int) -> None:
        nonlocal visits
        if (visits := visits + number) > ENTITY_LIMIT:
            raise FlowstressError(
                f"{path}: more than the limit of {ENTITY_LIMIT:,} entities; keep only the section"
            )

    def shown(entities: Iterable[Any], outer: _Setting) -> Iterator[tuple[Any, Matrix44]]:
        for entity in entities:
            visit(1)
            if entity.dxftype() not in (*KINDS, "INSERT"):
                continue
            layer = outer.layer if entity.dxf.layer == "0" else entity.dxf.layer.lower()
            inherited = {"bylayer": linetypes.get(layer, ""), "byblock": outer.linetype}
            linetype = inherited.get(entity.dxf.linetype.lower(), entity.dxf.linetype)
            if layer in hidden or entity.dxf.invisible:
                continue
            if entity.dxftype() == "INSERT":
                if entity.block() is None or outer.depth == _DEEPEST_BLOCK:
                    raise FlowstressError(
                        f"{path}: the block '{entity.dxf.name}' is missing or holds itself; "
                        "explode it, and save the drawing again"
                    )
                visit(max(entity.dxf.row_count * entity.dxf.column_count, 1) - 1)
                for copy in entity.multi_insert() if entity.mcount > 1 else [entity]:
                    placement = copy.matrix44() * outer.placement
                    inner = _Setting(placement, layer, linetype, outer.depth + 1)
                    yield from shown(entity.block(), inner)
            elif not _CENTRE_LINE.search(linetype):
                yield entity, outer.placement

    runs, owners = [], []
    names: list[str] = []
    name = "a block"
    try:
        for entity, placement in shown(document.modelspace(), _Setting(Matrix44())):
            name = f"{entity.dxftype()} #{entity.dxf.handle}"
            for run in runs_of(entity, placement):
                require_few(count := count + len(run) - 1, path)
                runs.append(run)
                owners.append(len(names))
            names.append(name)
            name = "a block"
    except FlowstressError:
        raise
    except (ValueError, ArithmeticError, ezdxf.DXFError) as error:
        raise FlowstressError(f"{path}, {name}: faulty, as {error}; draw it again") from error
    return runs, owners, names


def _plane(path: Path, points: np.ndarray) -> list[int]:
    """The drawing's axes that are x and z."""
    extents = np.ptp(points, axis=0)
    for plane, normal in (([0, 1], 2), ([0, 2], 1)):
        if extents[normal] <= JOINING * extents.max():
            return plane
    spans = ", ".join(f"{extent:.4g}" for extent in extents)
    raise FlowstressError(
        f"{path}: the lines span {spans} along X, Y and Z; draw the section in one XY or XZ plane"
    )


def _scale(path: Path, code: int, unit: float | None, size: float) -> float:
    """mm for each drawing unit. Many programs state a template's unit, whatever was drawn."""
    name, stated = _UNITS.get(code, ("", math.inf))
    advice = 'give the case a key such as unit = "mm", or set the units of the drawing ($INSUNITS)'
    if name and stated * size <= LARGEST_SIZE:
        if unit is not None and not math.isclose(unit, stated, rel_tol=1e-6):
            raise FlowstressError(
                f"{path}: the drawing says that it is in {name}, but the case's unit is "
                f"{unit:g} mm; remove that key, or correct the units of the drawing ($INSUNITS)"
            )
        return stated
    if unit is None and not name:
        raise FlowstressError(f"{path}: the drawing states no unit that suits a die; {advice}")
    if unit is None or not unit * size <= LARGEST_SIZE:
        measure = f"its unit, {name}" if unit is None else f"units of {unit:g} mm"
        raise FlowstressError(
            f"{path}: in {measure}, the drawing is {(unit or stated) * size / 1000:.4g} m across, "
            f"past the limit of {LARGEST_SIZE / 1000:g} m; {advice}"
        )
    return unit
