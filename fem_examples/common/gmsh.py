"""Gmsh's .msh files, text or binary, in formats 2.2 to 4.2."""

import contextlib
import io
import re
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import scipy

from flowstress.fem_examples.common.shapes import CELL_TYPES, Shape, check_cell_count
from flowstress.plugin import FlowstressError
from flowstress.plugin.files import MEGABYTE, check_size

MESH_FILE_LIMIT = 500 * MEGABYTE
# The name by which meshio knows each format's nodes and elements. Gmsh labels 4.0 as "4", and 4.2
# changed only other sections.
_LAYOUTS = {"2": "2.2", "2.1": "2.2", "2.2": "2.2", "4": "4.0", "4.0": "4.0"}
_LAYOUTS |= {"4.1": "4.1", "4.2": "4.1"}
_NAME_OF_A_FACE = re.compile(rb'^2 +\d+ +"(.*[^a-z])?(top|bottom|base|end|face|die)s?[^a-z]', re.M)
_SAVE_THE_SOLID = (
    "Gmsh saves only the physical groups, if there are any, so add a Physical Volume and mesh in 3D"
)


def read_gmsh(path: Path, scale: float, geometry: str | None = None) -> Shape:
    """The cells of a Gmsh file, with lengths times `scale`.

    A flat mesh is an axisymmetric section (r, z). One that may be the face of a solid is refused,
    unless `geometry` is "axisymmetric".
    """
    check_size(path, MESH_FILE_LIMIT)
    content = path.read_bytes()
    mesh = _parse(path, content)
    cell_type, cells = _highest_cells(path, mesh)
    used, cells = np.unique(cells, return_inverse=True)
    points = mesh.points[used] * scale
    solid = cell_type in ("tetrahedron", "hexahedron")
    if solid and geometry == "axisymmetric":
        raise FlowstressError(f"{path}: has solid cells; leave mesh.geometry out")
    if not solid and geometry == "3d":
        raise FlowstressError(f"{path}: has no solid cells. {_SAVE_THE_SOLID}")
    if not solid and geometry is None and (sign := _sign_of_a_solid(content, mesh)):
        raise FlowstressError(
            f"{path}: has no solid cells, but {sign}. {_SAVE_THE_SOLID}. If it is the section of "
            'a round billet, say geometry = "axisymmetric" under [mesh]'
        )
    if (pieces := _count_pieces(cells)) > 1:
        raise FlowstressError(
            f"{path}: the mesh is in {pieces} pieces that share no nodes; mesh the billet alone, "
            "and join its parts (BooleanFragments or Coherence in Gmsh)"
        )
    if solid:
        # Radii are measured from the axis, wherever the billet was drawn.
        points[:, :2] -= 0.5 * (points[:, :2].min(axis=0) + points[:, :2].max(axis=0))
        return Shape(points, cells, cell_type)
    rounding = 1e-9 * np.ptp(points)
    if np.ptp(points[:, 2]) > rounding or points[:, 0].min() < -rounding:
        raise FlowstressError(
            f"{path}: has no solid cells, so it must be a section in the x-y plane, with the "
            f"radius x ≥ 0. If it is a solid: {_SAVE_THE_SOLID}"
        )
    points[points[:, 0] < rounding, 0] = 0.0
    return Shape(points[:, :2], cells, cell_type, (0,) * bool(points[:, 0].min() == 0.0))


def _section(content: bytes, name: str) -> bytes:
    """All between the lines $name and $Endname; empty if there is no such section."""
    opening = re.search(rb"\$%b[ \r]*\n" % name.encode(), content)
    end = content.find(f"$End{name}".encode(), opening.end()) if opening else -1
    return content[opening.end() : end] if opening and end >= 0 else b""


def _parse(path: Path, content: bytes) -> Any:
    """meshio is given only the nodes and elements: it trips over groups and newer sections."""
    import meshio

    header = re.fullmatch(rb"\s*([\d.]{1,8})( .*)", _section(content, "MeshFormat"), re.S)
    if header is None:
        raise FlowstressError(f"{path}: not a Gmsh .msh file, since it has no $MeshFormat")
    if (version := header[1].decode()) not in _LAYOUTS:
        raise FlowstressError(
            f"{path}: is in Gmsh's format {version}, and only 2.2 to 4.2 are read; save it with "
            "Mesh.MshFileVersion = 4.1"
        )
    with tempfile.TemporaryDirectory() as folder:
        with (plain := Path(folder, "plain.msh")).open("wb") as file:
            file.write(
                b"$MeshFormat\n%b%b$EndMeshFormat\n" % (_LAYOUTS[version].encode(), header[2])
            )
            for name in ("Nodes", "Elements"):
                if not (section := _section(content, name)):
                    raise FlowstressError(
                        f"{path}: has no whole ${name} section, so it is cut short, not meshed "
                        "or saved with Mesh.SaveParametric; mesh it and save it again"
                    )
                file.writelines([f"${name}\n".encode(), section, f"$End{name}\n".encode()])
        try:
            with (
                contextlib.redirect_stdout(io.StringIO()),
                contextlib.redirect_stderr(io.StringIO()),
            ):
                return meshio.gmsh.read(plain)
        except Exception as error:  # meshio's parser raises many unrelated types.
            raise FlowstressError(
                f"{path}: its nodes or elements cannot be read; save it again from Gmsh, with "
                "Mesh.SaveParametric = 0"
            ) from error


def _highest_cells(path: Path, mesh: Any) -> tuple[str, np.ndarray]:
    """The type and the nodes of the cells of the highest dimension."""
    dimension = max((block.dim for block in mesh.cells), default=0)
    kinds = {block.type for block in mesh.cells if block.dim == dimension}
    matches = [name for name, (kind, _) in CELL_TYPES.items() if {kind} == kinds]
    if not matches:
        raise FlowstressError(
            f"{path}: has {' and '.join(sorted(kinds)) or 'no'} cells; mesh it with one kind of "
            "first-order cell: triangles, quadrilaterals, tetrahedra or hexahedra, and put them "
            "in a physical group if there are any"
        )
    kind, order = CELL_TYPES[matches[0]]
    check_cell_count(len(mesh.cells_dict[kind]))
    cells = mesh.cells_dict[kind][:, order]
    # Format 2.2 repeats a cell for each physical group that it is in.
    return matches[0], cells[np.sort(np.unique(np.sort(cells), axis=0, return_index=True)[1])]


def _sign_of_a_solid(content: bytes, mesh: Any) -> str | None:
    """Why a mesh without solid cells may have come from a solid model."""
    if entities := _section(content, "Entities"):
        # The section opens with the counts of points, curves, surfaces and volumes.
        _, binary, size, *_ = _section(content, "MeshFormat").split()
        if binary == b"1":
            volumes = int.from_bytes(entities[3 * int(size) : 4 * int(size)], sys.byteorder) > 0
        else:
            volumes = entities.split(maxsplit=4)[3:4] != [b"0"]
        return "its model has a volume" if volumes else None
    # Format 2.2 does not describe the model, so only its groups can tell.
    names = _section(content, "PhysicalNames").lower()
    if re.search(rb"^3 ", names, re.M):
        return "it names a physical volume"
    if _NAME_OF_A_FACE.search(names):
        return "its group is named like the face of a solid"
    tags = [mesh.cell_data.get(f"gmsh:{name}", []) for name in ("physical", "geometrical")]
    grouped = [
        surfaces.min()
        for block, groups, surfaces in zip(mesh.cells, *tags, strict=False)
        if block.dim == 2 and groups.any()
    ]
    if min(grouped, default=1) > 1:
        return f"it starts at surface {min(grouped)} of its model, so it may be a face of a solid"
    return None


def _count_pieces(cells: np.ndarray) -> int:
    links = (np.repeat(cells[:, 0], cells.shape[1]), cells.ravel())
    graph = scipy.sparse.coo_array((np.ones(cells.size), links), (cells.max() + 1,) * 2)
    return scipy.sparse.csgraph.connected_components(graph, directed=False)[0]
