import struct

import meshio
import numpy as np
import pytest

from flowstress.fem_examples.common.gmsh import read_gmsh
from flowstress.plugin import FlowstressError

CORNERS = [[0.0, 0.0, 0.0], [2.0, 0.0, 0.0], [0.0, 3.0, 0.0], [0.0, 0.0, 4.0]]


def write_format_4(path, version, binary, *, solid=True, volumes=1):
    """A tetrahedron outside any group and its base in one, laid out as Gmsh 5.0 writes them."""

    def row(kinds, *values):
        return (
            struct.pack("=" + kinds, *values)
            if binary
            else f"{' '.join(map(str, values))}\n".encode()
        )

    box, embedded = (0, 0, 0, 2, 3, 4), (0,) * (version == "4.2")
    entities = row("4Q", 0, 0, 1, volumes)
    entities += row("i6dQiQ" + "Q" * len(embedded), 1, *box, 1, 7, 0, *embedded)
    entities += row("i6dQQi" + "Q" * len(embedded), 1, *box, 0, 1, 1, *embedded) * volumes
    nodes = row("4Q", 1, 4, 1, 4) + row("3iQ", 2, 1, 0, 4) + row("4Q", 1, 2, 3, 4)
    nodes += b"".join(row("3d", *corner) for corner in CORNERS)
    elements = row("4Q", 1 + solid, 1 + solid, 1, 1 + solid)
    elements += row("3iQ", 2, 1, 2, 1) + row("4Q", 1, 1, 2, 3)
    elements += (row("3iQ", 3, 1, 4, 1) + row("5Q", 2, 1, 2, 3, 4)) * solid
    sections = {
        b"MeshFormat": f"{version} {int(binary)} 8".encode() + (b"\n" + row("i", 1)) * binary,
        b"PhysicalNames": b'1\n2 7 "metal"',
        b"Entities": entities,
        b"Nodes": nodes,
        b"Elements": elements,
    }
    path.write_bytes(b"".join(b"$%b\n%b\n$End%b\n" % (k, v, k) for k, v in sections.items()))
    return path


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("version", ["4.1", "4.2"])
class TestFormat4:
    def test_a_solid_is_read(self, tmp_path, version, binary):
        shape = read_gmsh(write_format_4(tmp_path / "a.msh", version, binary), 10.0)
        assert shape.cell_type == "tetrahedron"
        np.testing.assert_allclose(np.ptp(shape.points, axis=0), [20, 30, 40])

    def test_a_flat_model_is_a_section(self, tmp_path, version, binary):
        path = write_format_4(tmp_path / "a.msh", version, binary, solid=False, volumes=0)
        assert read_gmsh(path, 1.0).axisymmetric

    def test_one_face_of_a_solid_is_no_section_unless_said_to_be(self, tmp_path, version, binary):
        path = write_format_4(tmp_path / "a.msh", version, binary, solid=False)
        with pytest.raises(FlowstressError, match=r"a\.msh: .*has a volume.*Physical Volume"):
            read_gmsh(path, 1.0)
        assert read_gmsh(path, 1.0, "axisymmetric").axisymmetric


def test_windows_line_ends_are_read(tmp_path):
    path = write_format_4(tmp_path / "a.msh", "4.2", False)
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert read_gmsh(path, 1.0).cell_type == "tetrahedron"


@pytest.mark.parametrize(
    ("names", "surface", "sign"),
    [
        ({"billet": [7, 2]}, 1, None),
        ({"Bottom": [7, 2]}, 1, "named like the face"),
        ({"metal": [7, 2], "billet": [8, 3]}, 1, "names a physical volume"),
        ({}, 5, "starts at surface 5"),
    ],
)
def test_in_format_2_the_groups_tell_a_face_from_a_section(tmp_path, names, surface, sign):
    tags = {"gmsh:physical": [[7]], "gmsh:geometrical": [[surface]]}
    mesh = meshio.Mesh(CORNERS, [("triangle", [[0, 1, 2]])], cell_data=tags, field_data=names)
    meshio.gmsh.write(tmp_path / "a.msh", mesh, "2.2", binary=False)
    if sign:
        with pytest.raises(FlowstressError, match=sign):
            read_gmsh(tmp_path / "a.msh", 1.0)
    assert read_gmsh(tmp_path / "a.msh", 1.0, sign and "axisymmetric").axisymmetric


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda text: text.replace("4.2 0", "5.1 0"), "format 5.1"),
        (lambda text: text[:-20], "cut short"),
        (lambda text: "SetFactory();", "not a Gmsh .msh file"),
    ],
)
def test_an_unreadable_file_gets_its_own_cause(tmp_path, spoil, cause):
    path = write_format_4(tmp_path / "a.msh", "4.2", False)
    path.write_text(spoil(path.read_text()))
    with pytest.raises(FlowstressError, match=cause):
        read_gmsh(path, 1.0)


def read_cubes(path, corners, cubes):
    """Unit cubes at these corners, each with nodes of its own, through a Gmsh file."""
    unit = np.array([[x, y, z] for z in (0, 1) for x, y in ((0, 0), (1, 0), (1, 1), (0, 1))], float)
    cells = [("hexahedron", 8 * np.array(cubes)[:, None] + np.arange(8))]
    meshio.gmsh.write(path, meshio.Mesh(np.vstack([unit + at for at in corners]), cells), "2.2")
    return read_gmsh(path, 1.0)


def test_a_gmsh_solid_is_centred_and_a_cell_in_two_groups_counts_once(tmp_path):
    shape = read_cubes(tmp_path / "cube.msh", [(100, 50, 0)], [0, 0])
    assert len(shape.cells) == 1
    np.testing.assert_allclose(shape.radii(shape.points), np.sqrt(0.5))


def test_a_gmsh_mesh_whose_parts_are_not_joined_is_refused(tmp_path):
    with pytest.raises(FlowstressError, match=r"cubes\.msh: the mesh is in 2 pieces"):
        read_cubes(tmp_path / "cubes.msh", [(0, 0, 0), (0, 0, 1)], [0, 1])
