"""Forgings between shaped dies, against slip-line fields, other solvers and upsetting."""

import json
import sys

import numpy as np
import pytest
from forging_cases import PERFECT, extrusion, flat_punch, forging, generated, profile, wedge

from flowstress.fem_examples import build_case, run
from flowstress.fem_examples.forging.drawings import DrawnError
from flowstress.plugin import FlowstressError

pytest.importorskip("dolfinx")
LINEAR = {"law": PERFECT["law"] | {"B": "50 MPa"}, "young": "70 GPa", "poisson": 0.34}
BILLET = {"diameter": 30, "height": 20}
CONTAINER = [(0, 0), (15, 0), (15, 60)]


def coarse(tables, divisions=8, **mesh):
    return run(build_case(tables | {"mesh": tables["mesh"] | {"divisions": divisions, **mesh}}))


def sphere(folder, friction):
    operation = {"upper": profile(folder, [(0, 0), (25, 0, 25), (25, 30)]), "stroke": "7 mm"}
    return forging(BILLET, operation, LINEAR, friction)


def hot_spike(folder):
    upper = profile(folder, [(0, 40), (5, 40), (8, 0, 4), (60, 0)])
    operation = {"upper": upper, "gap": "8 mm", "press": {"kind": "hydraulic", "speed": "40 mm/s"}}
    tables = forging(BILLET | {"temperature": "950 degC"}, operation, {"law": "tc4"})
    dies = {"friction": {"shear": 0.3}, "temperature": "400 degC", "heat_transfer": "5 kW/m^2/K"}
    heat = {"mode": "coupled", "ambient": "25 degC", "emissivity": 0.6}
    return tables | {"dies": dies, "heat": heat}


@pytest.mark.parametrize(
    ("friction", "loads", "base", "corner"),
    [
        ("none", [55.3, 62.9, 68.4, 73.5, 78.4, 83.4], 16.27, (17.17, 17.40)),
        ({"coulomb": 0.1}, [56.3, 64.6, 71.7, 77.7, 83.5, 89.4], 16.12, (16.74, 17.59)),
    ],
)
def test_a_sphere_gives_the_loads_and_shape_of_calculix_and_code_aster(
    tmp_path, friction, loads, base, corner
):
    results = run(build_case(sphere(tmp_path, friction)))
    history, positions = results.history, results.workpiece.positions
    found = np.interp(range(2, 8), history["stroke_mm"], history["force_kN"])
    assert found == pytest.approx(loads, rel=0.015)
    assert positions[positions[:, 1] < 1e-3, 0].max() == pytest.approx(base, abs=0.1)
    assert positions[positions.sum(axis=1).argmax()] == pytest.approx(corner, abs=0.1)
    late = history["force_kN"][history["stroke_mm"] > 2.0]
    assert np.all(np.diff(late) > 0.0) and np.abs(np.diff(late, 2) / late[2:]).max() < 0.02


def test_a_flat_punch_needs_prandtls_pressure(tmp_path):
    tables, load = flat_punch(tmp_path)
    assert coarse(tables, 16).summary["force_kN"] == pytest.approx(load, rel=0.03)


def test_a_wedge_parts_the_metal_at_hills_load_and_raises_his_lip(tmp_path):
    tables, load = wedge(tmp_path, 60.0)
    results = coarse(tables, 10)
    assert load == pytest.approx(19.186 * 100.0 / np.sqrt(3.0), rel=1e-4)
    # benchmarks/forging_accuracy.py holds the default mesh to 3%; this one is twice as coarse.
    assert results.summary["force_kN"] == pytest.approx(2.0 * load, rel=0.05)
    assert results.workpiece.positions[:, 1].max() - 40.0 == pytest.approx(0.934, abs=0.1)


def test_extrusion_by_a_flat_ram_settles_at_its_slip_line_load(tmp_path):
    tables, load = extrusion(tmp_path)
    tables["operation"][0]["stroke"] = "11 mm"
    history = coarse(tables).history
    assert load == pytest.approx(20 * 0.7618 * 200 / np.sqrt(3.0), rel=1e-4)
    assert history["force_kN"][history["stroke_mm"] > 8.0] == pytest.approx(load, rel=0.03)


@pytest.mark.parametrize("bore", [0, 15])
def test_flat_dies_give_upsettings_load_and_shape(bore):
    billet, friction = BILLET | {"bore": bore}, {"shear": 0.15}
    tables = forging(billet, {"stroke": "6 mm"}, LINEAR, friction)
    ours = coarse(tables, 12).summary
    del tables["operation"]
    press = {"reduction": 0.3, "speed": "1 mm / s"}
    theirs = run(build_case(tables | {"kind": "upsetting", "press": press})).summary
    assert theirs.keys() <= ours.keys()
    for key in theirs.keys() & {"force_kN", "press_work_J", "mid_radius_mm", "bore_diameter_mm"}:
        assert ours[key] == pytest.approx(theirs[key], rel=0.01)


def test_remeshing_keeps_volume_heat_and_work_and_does_not_move_the_load(tmp_path):
    usual, often = (coarse(hot_spike(tmp_path), 22, remeshing=times) for times in (1, 2))
    assert often.summary["remeshes"] > 1.5 * usual.summary["remeshes"] > 3
    for key in ("peak_force_kN", "press_work_J", "heat_to_dies_J"):
        assert often.summary[key] == pytest.approx(usual.summary[key], rel=0.01)
    for summary in (usual.summary, often.summary):
        assert abs(summary["volume_error"]) < 2e-4 and abs(summary["heat_balance_error"]) < 1e-4
        assert abs(summary["work_balance_error"]) < 0.01 and summary["laps"] == []
    history = often.history
    steps = np.flatnonzero(np.diff(history["remeshes"]))
    steps = steps[(history["stroke_mm"][steps] > 2.0) & (steps < len(history["time_s"]) - 2)]
    for step in steps:
        around = [history[key][[step, step + 2]] for key in ("stroke_mm", "force_kN")]
        smooth = np.interp(history["stroke_mm"][step + 1], *around)
        assert history["force_kN"][step + 1] == pytest.approx(smooth, rel=0.01)
    (operation,) = usual.summary["operations"]
    hole = operation["unfilled"][0]
    assert hole["x_mm"] < 6.0 and hole["z_mm"] > usual.workpiece.positions[:, 1].max()
    assert 0.3 < operation["filled_fraction"] < 0.9


def test_a_closed_die_fills_its_sharp_corners_and_then_stalls_the_press(tmp_path):
    press = {"kind": "hydraulic", "speed": "1 mm/s", "force_limit": "600 kN"}
    operation = {"lower": profile(tmp_path, CONTAINER), "stroke": "6 mm", "press": press}
    results = coarse(forging({"diameter": 27, "height": 20}, operation, LINEAR, {"shear": 0.2}))
    (operation,) = results.summary["operations"]
    assert results.finished and operation["ended"] == "stalled"
    pressure, bulk = 6e5 / (np.pi * 15**2), 70e3 / (3 - 6 * 0.34)
    assert operation["gap_mm"] == pytest.approx(20 * 0.81 * (1 - pressure / bulk), rel=0.005)
    assert operation["filled_fraction"] > 0.999 and results.summary["die_penetration_mm"] < 0.05


def test_a_lap_is_located_and_the_run_goes_on(tmp_path):
    waisted = [(0, 0), (15, 0), (15, 8), (12, 10), (15, 12), (15, 20), (0, 20)]
    tables = forging({"outline": profile(tmp_path, waisted)}, {"stroke": "10 mm"}, LINEAR)
    results = coarse(tables)
    (lap,) = results.summary["laps"]
    assert results.finished and abs(results.summary["volume_error"]) < 1e-3
    assert lap["z_mm"] == pytest.approx(5.0, abs=0.5) and 15.0 < lap["x_mm"] < 21.0
    assert 1.0 < lap["stroke_mm"] < 8.0 and lap["length_mm"] > 1.0
    results.workpiece.save(tmp_path / "lapped.npz")
    second = forging({}, {"stroke": "0.2 mm"}, LINEAR)
    second["billet"] = {"workpiece": str(tmp_path / "lapped.npz")}
    assert coarse(second, 5).summary["laps"][0]["x_mm"] == pytest.approx(lap["x_mm"], rel=0.03)


def test_a_bore_that_shuts_is_a_seam_on_the_axis():
    ring = forging(
        {"diameter": 30, "bore": 4, "height": 10}, {"gap": "3.5 mm"}, LINEAR, {"shear": 0.6}
    )
    results = coarse(ring)
    (lap,) = results.summary["laps"]
    assert lap["x_mm"] < 0.3 and results.summary["bore_diameter_mm"] == 0.0


def test_dies_that_fill_within_a_step_do_not_hide_the_peak(tmp_path):
    operation = {"lower": profile(tmp_path, CONTAINER), "stroke": "3.85 mm"}
    results = coarse(forging({"diameter": 27, "height": 20}, operation, LINEAR), 6)
    pressure = 70e3 / (3 - 6 * 0.34) * (1 - 16.15 / 16.2)
    # The ram's stress passes the mean by 2σ/3 at most, and the penalty gives way a little.
    assert results.summary["peak_force_kN"] == pytest.approx(pressure * np.pi * 0.225, rel=0.3)
    assert abs(results.summary["work_balance_error"]) < 0.01


@pytest.mark.parametrize(
    ("upper", "lower", "billet"),
    [
        ([(0, 0), (10, 0, 2), (10, 50)], [(0, 0), (15, 0), (15.5, 60)], BILLET),  # A drafted wall.
        (None, CONTAINER, {"diameter": 20, "height": 20}),
        (None, [(0, 25), (5, 25), (5, 0), (40, 0)], BILLET | {"bore": 10}),  # A mandrel.
        (None, [(0, 0), (3, 0), (3, 15, 1), (20, 15)], {"diameter": 6, "height": 32}),  # A header.
    ],
)
def test_beside_sliding_walls_the_gap_is_along_the_press(tmp_path, upper, lower, billet):
    faces = {"upper": upper, "lower": lower}
    operation = {key: profile(tmp_path, rows) for key, rows in faces.items() if rows}
    results = coarse(forging(billet, operation | {"gap": "14 mm"}, LINEAR), 5)
    (operation,) = results.summary["operations"]
    assert results.finished and operation["gap_mm"] == pytest.approx(14.0)
    assert upper is None or operation["unfilled"] == []


def test_a_billet_that_slides_out_is_no_result(tmp_path):
    operation = {"lower": profile(tmp_path, [(-30, -6), (30, 6)]), "stroke": "3 mm"}
    results = coarse(forging({"width": 20, "height": 10, "length": 10}, operation), 5)
    assert "slid out" in results.summary["message"]


@pytest.mark.parametrize("order", [1, -1])
def test_a_fillet_on_the_axis_rounds_the_point(tmp_path, order):
    operation = {"upper": profile(tmp_path, [(0, 0, 2), (15, 15)][::order]), "stroke": "1 mm"}
    face = build_case(forging(BILLET, operation)).dies.drawn[0].face
    nose = face[np.abs(face[:, 0]) < 1.4]
    assert len(nose) > 20 and np.linalg.norm(nose - [0, 22], axis=1) == pytest.approx(2.0)


def test_a_whole_block_under_a_die_that_is_off_centre(tmp_path):
    block, loads = {"width": 40, "height": 10, "length": 50}, []
    for shift in (0.0, 3.0):
        rows = [(0, 0), (4, 0, 1), (5, 20)]
        rows = [(shift - x, *rest) for x, *rest in rows[:0:-1]] * bool(shift) + [
            (shift + x, *rest) for x, *rest in rows[bool(shift) :]
        ]
        results = coarse(forging(block, {"upper": profile(tmp_path, rows), "stroke": "1 mm"}), 12)
        assert results.shape.mirrors == (() if shift else (0,))
        loads.append(results.summary["force_kN"])
    assert loads[1] == pytest.approx(loads[0], rel=0.03)


def test_a_workpiece_goes_on_from_upsetting_or_forging_with_its_strain(tmp_path):
    first = forging(BILLET, {"stroke": "5 mm"}, LINEAR)
    upsetting = {key: first[key] for key in first if key != "operation"}
    upsetting |= {"kind": "upsetting", "press": {"reduction": 0.25, "speed": "1 mm / s"}}
    ideal = 1e-3 * (100 + 50 * np.log(2)) * 2 * np.pi * 15**2
    for tables in (upsetting, first):
        coarse(tables, 4).workpiece.save(tmp_path / "half.npz", force=True)
        second = first | {"billet": {"workpiece": str(tmp_path / "half.npz")}}
        assert coarse(second, 4).summary["force_kN"] == pytest.approx(ideal, rel=0.01)
    with pytest.raises(FlowstressError, match='needs kind = "forging"'):
        build_case(upsetting | {"billet": second["billet"]})


def test_a_gmsh_section_gives_its_outline(tmp_path):
    meshio, points = pytest.importorskip("meshio"), [(0, 5, 0), (15, 5, 0), (15, 25, 0), (0, 25, 0)]
    meshio.Mesh(points, [("quad", [range(4)])]).write(tmp_path / "billet.msh", "gmsh")
    mesh = {"file": str(tmp_path / "billet.msh"), "unit": "mm", "geometry": "axisymmetric"}
    summary = coarse(forging({}, {"stroke": "10 mm"}, mesh=mesh), 4).summary
    assert summary["force_kN"] == pytest.approx(0.2 * np.pi * 15**2, rel=0.005)


@pytest.mark.parametrize("seed", [1003, 1005, 1008])
def test_generated_dies_finish_on_a_coarse_mesh(tmp_path, seed):
    tables = generated(tmp_path, seed)
    tables["mesh"]["divisions"] = 6
    summary = run(build_case(tables)).summary
    assert summary["status"] == "finished" and abs(summary["volume_error"]) < 2e-3


def test_two_ranks_give_the_load_of_one(tmp_path, mpirun):
    tables = hot_spike(tmp_path) | {"mesh": {"divisions": 8}}
    script = (
        "import json, sys; from mpi4py import MPI; from flowstress.fem_examples import *;"
        "s = run(build_case(json.loads(sys.argv[1])), comm=MPI.COMM_WORLD).summary;"
        "MPI.COMM_WORLD.rank or print(json.dumps(s))"
    )
    done = mpirun(sys.executable, "-c", script, json.dumps(tables))
    assert done.returncode == 0, done.stderr
    two, one = json.loads(done.stdout), run(build_case(tables)).summary
    assert two["ranks"] == 2 and two["remeshes"] > 1
    assert two["press_work_J"] == pytest.approx(one["press_work_J"], rel=0.005)


@pytest.mark.parametrize(
    ("upper", "lower", "end", "cause"),
    [
        (None, None, {"gap": "25 mm"}, "gap: the dies cannot reach this gap; they are 20 mm apart"),
        (None, None, {"stroke": "21 mm"}, "stroke: the dies meet after 20 mm"),
        ([(0, 0), (18, 0), (18, -15), (30, -15)], None, {"stroke": "6 mm"}, "meet after 5 mm"),
        ([(0, 0), (18, 0), (18, -25), (30, -25)], None, {"gap": "1 mm"}, "meet before they both"),
        ([(20, 0), (40, 0)], None, {"stroke": "1 mm"}, "upper: this die passes by the billet"),
        ([(-5, 0), (40, 0)], None, {"stroke": "1 mm"}, "a revolved profile needs x ≥ 0"),
        (None, CONTAINER, {"stroke": "2 mm"}, "room for only 90.0% of the billet"),
        ([(0, 0), (15, 0), (15, 60)], CONTAINER, {"gap": "15 mm"}, "room for only 75.0%"),
    ],
)
def test_dies_that_cannot_do_their_stroke_are_refused_with_a_picture(
    tmp_path, upper, lower, end, cause
):
    faces = {"upper": upper, "lower": lower}
    operation = {key: profile(tmp_path, rows) for key, rows in faces.items() if rows} | end
    with pytest.raises(DrawnError, match=cause) as caught:
        build_case(forging(BILLET, operation))
    assert caught.value.png().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"operation": [{"upper": "flat", "lower": "flat"}]}, "either stroke or gap"),
        ({"operation": {"upper": "flat"}}, r"\[\[operation\]\]"),
        ({"billet": {"width": "1 mm"}}, 'needs geometry = "plane-strain"'),
        ({"mesh": {"size": "1 um"}}, "mesh.size: must be from 0.0866 to 8.66 mm"),
        ({"mesh": {"geometry": "3d"}}, "mesh.geometry: must be"),
        ({"dies": {}}, "dies.friction: this key is missing"),
    ],
)
def test_a_faulty_case_names_its_key(change, cause):
    with pytest.raises(FlowstressError, match=cause):
        build_case(forging(BILLET, {"stroke": "1 mm"}) | change)


def test_an_operation_overrides_the_dies():
    assert build_case(forging(BILLET, {"stroke": "1 mm", "friction": "sticking"})).friction.grips
    with pytest.raises(FlowstressError, match=r"operation\[0\].friction.shear: must lie"):
        build_case(forging(BILLET, {"stroke": "1 mm", "friction": {"shear": 2}}))
