import itertools

import meshio
import numpy as np
import pytest
import scipy
from hypothesis import given, settings
from hypothesis import strategies as st

from flowstress.fem_examples.common import shapes
from flowstress.fem_examples.common.refinement import refine
from flowstress.fem_examples.forging.files.upsetting import read_case
from flowstress.plugin.settings import Setting


def unit_box(cell_type):
    """Two cells a side; simplices follow each path along a cell's edges to its far corner."""
    dimension = 2 if cell_type in ("triangle", "quadrilateral") else 3
    points = np.array(list(itertools.product([0, 0.5, 1], repeat=dimension)))[:, ::-1]
    corners = (
        np.array(list(itertools.product([0, 1], repeat=dimension)))
        @ 3 ** np.arange(dimension)[::-1]
    )
    cells = corners[:, None] + corners
    if cell_type in ("triangle", "tetrahedron"):
        paths = [np.cumsum([0, *p]) for p in itertools.permutations([1, 2, 4][:dimension])]
        cells = cells[:, paths].reshape(-1, dimension + 1)
    return shapes.Shape(points.copy(), cells, cell_type)


@pytest.mark.parametrize("cell_type", shapes.CELL_TYPES)
@settings(max_examples=10, deadline=None, derandomize=True)
@given(focus=st.tuples(*[st.floats(0, 1)] * 3), sizes=st.tuples(*[st.floats(0.08, 0.4)] * 3))
def test_a_refined_mesh_fills_the_same_box_with_no_hanging_node(cell_type, focus, sizes):
    coarse = unit_box(cell_type)
    dimension = coarse.points.shape[1]

    def excess(ends):
        distance = np.linalg.norm(ends.mean(axis=1) - focus[:dimension], axis=1)
        return (np.ptp(ends, axis=1) / sizes[:dimension]).max(axis=1) / (0.5 + distance)

    fine = refine(coarse, excess)
    volumes = [scipy.spatial.ConvexHull(corners).volume for corners in fine.points[fine.cells]]
    assert sum(volumes) == pytest.approx(1)
    facets = shapes.polygon_sides(fine.cells) if dimension == 2 else np.sort(fine.cell_faces())
    facets, uses = np.unique(facets, axis=0, return_counts=True)
    outside = np.isin(fine.points[facets].mean(axis=1), (0, 1)).any(axis=1)
    np.testing.assert_array_equal(uses, np.where(outside, 1, 2))
    edges = facets if dimension == 2 else shapes.polygon_sides(facets)
    assert excess(fine.points[edges]).max() <= 1


def test_a_solid_is_refined_as_far_as_its_dies_make_it_need(tmp_path):
    cube = unit_box("tetrahedron")
    meshio.gmsh.write(tmp_path / "a.msh", meshio.Mesh(cube.points, [("tetra", cube.cells)]), "2.2")

    def first_layer(friction, dies):
        (tmp_path / "case.toml").write_text(
            f"""
            material.law = "tc4"
            billet.temperature = "950 degC"
            press = {{ reduction = 0.4, strain_rate = "1 / s" }}
            dies = {{ friction = {friction}, temperature = "{dies}", heat_transfer = "2 kW/m^2/K" }}
            heat = {{ mode = "coupled", ambient = "300 K", emissivity = 0.6 }}
            mesh = {{ file = "a.msh", unit = "mm" }}
            """
        )
        shape = read_case(Setting.read(tmp_path / "case.toml")).shape
        heights = shape.points[shape.cells, 2]
        return heights[heights.min(axis=1) == 0].max()

    assert first_layer('"none"', "950 degC") == 0.5
    assert 0.05 < first_layer("{ shear = 0.3 }", "950 degC") < 0.12
    assert first_layer('"none"', "400 degC") < 0.06
