"""The metal between operations: a mesh and named fields, with nothing of a solver's in them."""

import io
import json
import math
import zipfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from flowstress.fem_examples.common.shapes import CELL_TYPES, Shape
from flowstress.plugin import FlowstressError
from flowstress.plugin.files import MEGABYTE, PathLike, check_size
from flowstress.plugin.outputs import Outputs

WORKPIECE_LIMIT = 4000 * MEGABYTE
STATE_COLUMNS: dict[str, Any] = {
    "plastic_metric": slice(6),
    "plastic_strain": 6,
    "plastic_strain_rate": 7,
}
"""The fields that make up the core's state. The metric is Cp⁻¹ − I, in Mandel's order."""
ORIGIN = "first_position_mm"
"""The nodal field of where the metal was in the billet, once it has been remeshed."""
_SCALARS = "temperature_K pressure_MPa contact_pressure_MPa plastic_strain plastic_strain_rate"
_WIDTHS: dict[str, tuple[int, ...]] = dict.fromkeys(_SCALARS.split(), ()) | {"plastic_metric": (6,)}
_HEADER = {"format": "flowstress-workpiece", "version": 1}
_UNREADABLE = (zipfile.BadZipFile, LookupError, TypeError, ValueError, EOFError, OSError)


@dataclass(frozen=True)
class Workpiece:
    """A field that is absent is that of untouched metal."""

    shape: Shape
    """Undeformed, in mm."""
    reference_temperature: float
    """That at which the shape was measured, in K."""
    nodal: dict[str, np.ndarray] = field(default_factory=dict)
    """A row for each of `shape.points`."""
    pointwise: dict[str, np.ndarray] = field(default_factory=dict)
    """A row for each of `shape.cells`, and a column for each of its quadrature points."""
    laps: tuple[dict[str, Any], ...] = ()
    """Each has its two `ends` in the undeformed shape, and its `time_s` and `stroke_mm`."""

    def __post_init__(self) -> None:
        points, cells = self.shape.points, self.shape.cells
        widths = _WIDTHS | dict.fromkeys(("displacement_mm", ORIGIN), points.shape[1:])
        for fields, count, axes in ((self.nodal, len(points), 1), (self.pointwise, len(cells), 2)):
            for name, values in fields.items():
                fits = values.ndim >= axes and len(values) == count
                if not fits or values.shape[axes:] != widths.get(name, values.shape[axes:]):
                    raise FlowstressError(f"the workpiece's {name} does not fit its mesh")

    @property
    def positions(self) -> np.ndarray:
        """Where the nodes are now."""
        return self.shape.points + self.nodal.get("displacement_mm", 0.0)

    @property
    def temperatures(self) -> np.ndarray:
        even = np.full(len(self.shape.points), self.reference_temperature)
        return self.nodal.get("temperature_K", even)

    def save(self, path: PathLike, *, force: bool = False) -> None:
        """A file that is not flowstress's own is replaced only with `force`."""
        with Outputs(force=force).replacing(Path(path)) as temporary, temporary.open("wb") as file:
            np.savez(file, **self.arrays())

    def arrays(self) -> dict[str, Any]:
        """The members of its file."""
        shape = self.shape
        about = [shape.cell_type, shape.mirrors, shape.roundness, self.reference_temperature]
        about += [shape.length] if shape.length else []
        fields = {f"nodal/{name}": values for name, values in self.nodal.items()}
        fields |= {f"pointwise/{name}": values for name, values in self.pointwise.items()}
        header = json.dumps(
            _HEADER | {"about": about, "fields": list(fields), "laps": self.laps}
        ).encode()
        mesh = {"points": shape.points, "cells": shape.cells}
        return {"header": np.frombuffer(header, np.uint8), **mesh, **fields}

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> "Workpiece":
        header = json.loads(arrays["header"].tobytes())
        if any(header[key] != value for key, value in _HEADER.items()):
            raise ValueError("it has another format, or is from a newer flowstress")
        cell_type, mirrors, roundness, temperature, *length = header["about"]
        mesh = arrays["points"], arrays["cells"]
        shape = Shape(*mesh, cell_type, tuple(mirrors), roundness, *length)
        _check_mesh(shape)
        nodal, pointwise = (
            {k.removeprefix(at): arrays[k] for k in header["fields"] if k.startswith(at)}
            for at in ("nodal/", "pointwise/")
        )
        laps = tuple(
            {key: float(lap[key]) for key in ("time_s", "stroke_mm")}
            | {"ends": np.asarray_chkfinite(lap["ends"], float).reshape(2, 2).tolist()}
            for lap in header.get("laps", ())
        )
        return cls(shape, float(temperature), nodal, pointwise, laps)

    @classmethod
    def load(cls, path: PathLike) -> "Workpiece":
        """The file holds plain numbers, so it can neither run code nor fill the memory."""
        check_size(Path(path), WORKPIECE_LIMIT)
        try:
            with zipfile.ZipFile(path) as archive:
                arrays = {
                    member.filename.removesuffix(".npy"): _read_array(archive, member)
                    for member in archive.infolist()
                }
            return cls.from_arrays(arrays)
        except (*_UNREADABLE, FlowstressError, RuntimeError) as error:
            raise FlowstressError(
                f"{path}: not a whole workpiece ({error}); write it again with Workpiece.save"
            ) from error


def _read_array(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> np.ndarray:
    if member.compress_type != zipfile.ZIP_STORED:
        raise ValueError(f"{member.filename} is compressed")
    file = io.BytesIO(archive.read(member))
    np.lib.format.read_magic(file)
    shape, by_column, kind = np.lib.format.read_array_header_1_0(file)
    values = np.frombuffer(file.read(), kind)
    if not np.isfinite(values).all():
        raise ValueError(f"{member.filename} holds NaN or infinity")
    return values.reshape(shape, order="F" if by_column else "C").copy()


def _check_mesh(shape: Shape) -> None:
    """DOLFINx trusts these, and would crash."""
    dimension = 2 if shape.cell_type in ("triangle", "quadrilateral") else 3
    sizes = ((dimension,), (len(CELL_TYPES[shape.cell_type][1]),))
    if not (
        (shape.points.shape[1:], shape.cells.shape[1:]) == sizes
        and shape.cells.dtype.kind in "iu"
        and np.array_equal(np.unique(shape.cells), np.arange(max(len(shape.points), 1)))
        and set(shape.mirrors) <= set(range(dimension))
        and 0.0 < shape.roundness < math.inf
        and (shape.length is None or 0.0 < shape.length < math.inf)
    ):
        raise ValueError("its mesh is damaged")
