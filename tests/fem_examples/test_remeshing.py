"""Outlines, triangles and the transfer of fields, with no solver."""

import dataclasses

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from flowstress.fem_examples import Workpiece
from flowstress.fem_examples.common.enthalpy import Enthalpy
from flowstress.fem_examples.common.remeshing.outline import (
    Outliner,
    edge_lengths,
    enclosed_volume,
    welded,
)
from flowstress.fem_examples.common.remeshing.simplices import Simplices
from flowstress.fem_examples.common.remeshing.transfer import transferred
from flowstress.fem_examples.common.remeshing.triangles import boundary_loop, triangulate
from flowstress.fem_examples.common.shapes import Shape, revolved
from flowstress.plugin import Law, update_finite_strain

SQUARE = np.array([[0.0, 0.0], [10.0, 0.0], [10.0, 10.0], [0.0, 10.0]])
TC4 = Law.load("tc4")


def no_walls(points):
    return np.full(len(points), 1e3), np.zeros_like(points)


def meshed(outline, size, length=None, curved=False):
    def sizes(points):
        return size(points) if callable(size) else np.full(len(points), size)

    shape = Shape(outline, np.empty((0, 3), int), "triangle", (0,), length=length)
    volume = enclosed_volume(shape, outline)
    points, cells = triangulate(
        Outliner(shape, sizes, no_walls).refitted(outline, volume, curved), sizes
    )
    return dataclasses.replace(shape, points=points, cells=cells)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.floats(0.4, 2.0), st.sampled_from([None, 5.0]))
def test_a_new_mesh_has_the_volume_and_sizes_that_were_asked_and_sound_cells(seed, size, length):
    random = np.random.default_rng(seed)
    angles = np.linspace(-0.5 * np.pi, 0.5 * np.pi, random.integers(15, 200))
    radii = 10.0 + sum(random.uniform(-0.8, 0.8) * np.cos(2 * k * angles) for k in (1, 2, 3))
    outline = np.column_stack([radii * np.cos(angles), radii * np.sin(angles)])
    outline[[0, -1], 0] = 0.0
    shape = meshed(outline, lambda x: size * (1.0 + 0.04 * x[:, 1]), length, curved=True)
    mesh, loop = Simplices(shape, shape.points), boundary_loop(shape.points, shape.cells)
    assert mesh.volumes.sum() == pytest.approx(enclosed_volume(shape, outline), rel=1e-5)
    assert mesh.qualities.min() > 0.3 and shape.points[:, 0].min() == 0.0
    assert np.median(mesh.sizes / size / (1.0 + 0.04 * mesh.centres[:, 1])) < 1.25
    assert edge_lengths(shape.points[loop]).max() < 2.1 * size
    apart = shapely.hausdorff_distance(*map(shapely.LinearRing, (outline, shape.points[loop])))
    assert apart < 0.15 * max(size, edge_lengths(outline)[:-1].max())


def test_points_are_found_in_tetrahedra_too():
    points = np.random.default_rng(0).random((60, 3))
    cells = pytest.importorskip("scipy").spatial.Delaunay(points).simplices
    mesh = Simplices(Shape(points, cells, "tetrahedron"), points)
    inside = mesh.centres[mesh.qualities > 0.3] + 1e-4
    assert mesh.interpolate(points, mesh.locate(inside)) == pytest.approx(inside)
    regular = np.array([[1.0, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]])
    one = Simplices(Shape(regular, np.arange(4)[None], "tetrahedron"), regular)
    assert (one.qualities[0], one.sizes[0]) == pytest.approx((1.0, np.sqrt(8.0)))


def stress_in(workpiece):
    """The Kirchhoff deviator that the core finds for the workpiece's state."""
    before, after = (
        Simplices(workpiece.shape, x) for x in (workpiece.shape.points, workpiece.positions)
    )
    spans = [mesh.corners[:, 1:] - mesh.corners[:, :1] for mesh in (before, after)]
    gradient = np.tile(np.eye(3), (len(before.cells), 1, 1))
    gradient[:, :2, :2] = np.linalg.solve(*spans).swapaxes(1, 2)
    if workpiece.shape.axisymmetric:
        gradient[:, 2, 2] = after.centres[:, 0] / before.centres[:, 0]
    state = np.zeros((len(gradient), 8))
    if workpiece.pointwise:
        state[:, :6] = workpiece.pointwise["plastic_metric"][:, 0]
        state[:, 6] = workpiece.pointwise["plastic_strain"][:, 0]
        state[:, 7] = workpiece.pointwise["plastic_strain_rate"][:, 0]
    step = 0.0 if workpiece.pointwise else 1.0
    update = update_finite_strain(TC4, gradient, 1200.0, step, state, with_pressure=False)
    return update.stress @ gradient.swapaxes(1, 2), update.state, after


@pytest.mark.parametrize("length", [None, 1.0])
def test_stress_strain_heat_mass_and_a_users_own_fields_survive_a_remesh(length):
    shape = meshed(SQUARE, 0.5, length)
    x, z = shape.points.T
    displacement = np.column_stack([0.3 * x + 0.005 * x * z, -0.35 * z + 0.1 * x])
    nodal = {"displacement_mm": displacement, "temperature_K": 1250.0 - 300.0 * np.exp(-z)}
    old = Workpiece(shape, 1200.0, nodal | {"mine": np.column_stack([x, z]) + displacement})
    stress, state, source = stress_in(old)
    pointwise = {"plastic_metric": state[:, :6], "plastic_strain": state[:, 6]}
    pointwise |= {"plastic_strain_rate": state[:, 7], "own": source.centres[:, 0]}
    old = dataclasses.replace(old, pointwise={k: x[:, None] for k, x in pointwise.items()})
    enthalpy = Enthalpy(TC4, 1200.0)
    outline = old.positions[boundary_loop(shape.points, shape.cells)]
    new = transferred(old, meshed(outline, 0.7, length, curved=True), enthalpy)

    after, _, target = stress_in(new)
    assert after == pytest.approx(stress[source.locate(target.centres)[0]], abs=0.03 * stress.max())
    assert new.nodal["mine"] == pytest.approx(new.positions, abs=0.01)
    assert new.pointwise["own"][:, 0] == pytest.approx(target.centres[:, 0], abs=0.15)
    totals = [
        (
            mesh.volumes.sum(),
            mesh.nodal_volumes @ enthalpy(each.temperatures),
            mesh.volumes @ each.pointwise["plastic_strain"][:, 0],
        )
        for each in (old, new)
        for mesh in [Simplices(each.shape, each.shape.points)]
    ]
    assert totals[1] == pytest.approx(totals[0], rel=1e-9)
    assert new.temperatures.min() >= 950.0 - 1e-6 and new.temperatures.max() <= 1250.0


def test_twenty_remeshes_leave_most_of_a_shear_band():
    shape = meshed(SQUARE, 0.3, 1.0)
    band = np.exp(-((Simplices(shape, shape.points).centres[:, 1] - 5.0) ** 2))
    workpiece = Workpiece(shape, 300.0, pointwise={"plastic_strain": band[:, None]})
    for size in np.linspace(0.26, 0.34, 20):
        workpiece = transferred(workpiece, meshed(SQUARE, size, 1.0))
    assert workpiece.pointwise["plastic_strain"].max() > 0.8


@pytest.mark.parametrize(
    ("top", "place"),
    [
        ([(6, 10), (5.1, 9.9), (5, 7), (4.9, 9.9), (4, 10)], (5, 7)),  # A notch that has shut.
        ([(4.8, 10), (5.5, 7), (4.5, 7), (5.2, 10)], (5, 9)),  # Lips that cross over a void.
        ([(-0.2, 10), (1, 8), (0, 7)], (0, 9)),  # A lip that crosses the mirror plane.
        ([(0.2, 10), (0, 7)], (0, 7)),  # A pipe along the axis.
    ],
)
def test_a_fold_is_closed_and_located(top, place):
    outline = np.vstack([SQUARE[:3], top, *[SQUARE[3:]] * (place[0] > 0)])
    closed, places = welded(outline, True, no_walls)
    assert shapely.Polygon(closed).is_valid and closed[:, 0].min() == 0.0
    assert len(places) and np.linalg.norm(places - place, axis=1).max() < 2.5
    assert not len(welded(closed, True, no_walls)[1])


def test_an_open_notch_is_no_fold():
    outline = np.vstack([SQUARE[:3], [(6, 10), (5, 8), (4, 10), (1, 10), (0, 8)]])
    closed, places = welded(outline, True, no_walls)
    assert np.array_equal(closed, outline) and not len(places)


def test_a_plane_strain_workpiece_keeps_its_length_in_its_file(tmp_path):
    Workpiece(meshed(SQUARE, 4.0, 250.0), 300.0).save(tmp_path / "block.npz")
    assert Workpiece.load(tmp_path / "block.npz").shape.copies == 500.0
    Workpiece(revolved(*[np.arange(3.0)] * 2, "axisymmetric", True), 300.0).save(tmp_path / "a.npz")
    assert Workpiece.load(tmp_path / "a.npz").shape.axisymmetric
