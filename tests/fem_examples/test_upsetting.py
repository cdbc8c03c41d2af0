import json
import re
from xml.etree import ElementTree

import meshio
import numpy as np
import pytest
import scipy
from peers.upsetting import calculix_friction

from flowstress.fem_examples import simulate
from flowstress.fem_examples.common import shapes
from flowstress.fem_examples.common.output import Output
from flowstress.fem_examples.forging.contact import DieContact
from flowstress.fem_examples.forging.files.upsetting import DEFAULT_DIVISIONS
from flowstress.fem_examples.reports.sections import section_figure
from flowstress.fem_examples.reports.upsetting import headline
from flowstress.plugin import FlowstressError

METAL = {
    "law": {"model": "johnson-cook", "A": "100 MPa", "B": "50 MPa", "n": 1.0},
    "young": "70 GPa",
    "poisson": 0.34,
    "density": "2700 kg / m^3",
    "specific_heat": "900 J / kg / K",
    "conductivity": "20 W / m / K",
}
BASE = {
    "material": METAL,
    "billet": {"diameter": "8 mm", "height": "12 mm", "temperature": "300 K"},
    "press": {"reduction": 0.3, "strain_rate": "1 / s"},
    "dies": {"friction": {"shear": 0.3}},
    "heat": {"mode": "isothermal"},
    "mesh": {"divisions": 8},
}
HOT = {
    "material": {"law": "tc4"},
    "billet": {"diameter": "40 mm", "height": "60 mm", "temperature": "950 degC"},
    "dies": {"friction": {"shear": 0.3}, "temperature": "400 degC", "heat_transfer": "2 kW/m^2/K"},
    "heat": {"mode": "coupled", "ambient": "300 K", "emissivity": 0.6},
}


def as_toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {as_toml(entry)}" for key, entry in value.items()) + "}"
    return json.dumps(value)


@pytest.fixture
def case(tmp_path):
    """Writes BASE, with whole tables replaced."""

    def write(**tables):
        tables = {"kind": "upsetting", **BASE, **tables}
        path = tmp_path / "case.toml"
        path.write_text("\n".join(f"{key} = {as_toml(value)}" for key, value in tables.items()))
        return path

    return write


@pytest.fixture
def run(case, tmp_path):
    def finish(**tables):
        results = simulate(case(**tables), tmp_path / "out")
        assert results.finished, results.summary["message"]
        return results

    return finish


def test_without_friction_the_force_is_stress_times_area(shared, tc4, tmp_path):
    history = simulate(shared("cases/tc4-frictionless.toml"), tmp_path).history
    reduction = history["reduction"][history["reduction"] > 0.02]
    stress = tc4.evaluate(-np.log1p(-reduction), 0.1, 1173.15).stress
    expected = 1e-3 * stress * np.pi * 16 / (1 - reduction)
    np.testing.assert_allclose(history["force_kN"][-len(reduction) :], expected, rtol=0.005)


def test_the_sticking_billet_meets_its_reference_in_both_geometries(shared, tmp_path):
    summary = simulate(shared("cases/sticking-billet.toml"), tmp_path).summary
    assert summary["force_kN"] == pytest.approx(6.02, rel=0.005)
    assert summary["mid_radius_mm"] == pytest.approx(4.328, rel=0.001)
    solid = tmp_path / "solid.toml"
    solid.write_text(shared("cases/sticking-billet.toml").read_text() + '[mesh]\ngeometry = "3d"')
    assert simulate(solid, tmp_path).summary["force_kN"] == pytest.approx(6.02, rel=0.005)


def test_the_hot_forging_keeps_its_balances_and_is_converged(shared, tmp_path):
    text = shared("cases/tc4-forging.toml").read_text()
    summaries = []
    for extra in ("", '[mesh]\ngeometry = "3d"', "[mesh]\ndivisions = 40\n[solver]\nstep = 0.01"):
        (tmp_path / "case.toml").write_text(text + extra)
        summaries.append(simulate(tmp_path / "case.toml", tmp_path / "out").summary)
    default, solid, fine = summaries
    assert default["status"] == "finished" and default["reduction"] == pytest.approx(0.6)
    assert default["mid_radius_mm"] > 1.03 * 50 / np.sqrt(0.4)
    assert default["min_temperature_K"] < 1123 and default["max_temperature_K"] > 1233
    assert abs(default["volume_change"] - default["thermal_volume_change"]) < 0.005
    assert max(abs(default["work_balance_error"]), abs(default["heat_balance_error"])) < 0.02
    assert default["die_penetration_mm"] < 0.001 * 60
    assert solid["force_kN"] == pytest.approx(fine["force_kN"], rel=0.01)
    assert fine["force_kN"] == pytest.approx(fine["force_kN"], rel=0.02)


def test_coulomb_friction_agrees_with_calculix(run, solvers, tmp_path):
    theirs = calculix_friction(tmp_path, 0.3, 0.1)
    squat = {**BASE["billet"], "diameter": "36 mm"}
    ours = run(billet=squat, dies={"friction": {"coulomb": 0.1}}, mesh={}).history
    late = ours["reduction"] > 0.03
    np.testing.assert_allclose(
        ours["force_kN"][late], np.interp(ours["reduction"][late], *theirs.T), rtol=0.005
    )
    assert ours["force_kN"][-1] > 1.15 * 1e-3 * (100 - 50 * np.log(0.7)) * np.pi * 18**2 / 0.7


def test_shear_friction_on_a_thin_disc_is_the_slab_formula(run):
    disc = {**BASE["billet"], "diameter": "40 mm", "height": "4 mm"}
    press = {"reduction": 0.1, "speed": "1 mm / s"}
    perfect = {**METAL, "law": {"model": "johnson-cook", "A": "100 MPa"}}
    summary = run(
        material=perfect, billet=disc, press=press, dies={"friction": {"shear": 0.1}}, mesh={}
    ).summary
    radius = 20 / np.sqrt(0.9)
    expected = 0.1 * np.pi * radius**2 * (1 + 2 * 0.1 * radius / (3 * np.sqrt(3) * 3.6))
    assert summary["force_kN"] == pytest.approx(expected, rel=0.015)


@pytest.mark.parametrize("reduction", [0.03, 0.3])
def test_a_friction_hill_does_not_depend_on_the_step(run, reduction):
    tables = {
        "material": {**METAL, "law": {**METAL["law"], "B": "170 MPa", "n": 0.3}},
        "billet": {**BASE["billet"], "diameter": "100 mm", "height": "10 mm"},
        "press": {"reduction": reduction, "strain_rate": "1 / s"},
        "dies": {"friction": {"coulomb": 0.15}},
    }
    fine = run(**tables, solver={"step": 0.004}).summary
    assert run(**tables).summary["force_kN"] == pytest.approx(fine["force_kN"], rel=0.005)


def test_wide_flat_cells_keep_the_work_balance(run):
    disc = {**BASE["billet"], "diameter": "100 mm", "height": "5 mm"}
    assert abs(run(billet=disc).summary["work_balance_error"]) < 0.02


def test_a_billet_that_chills_and_hardens_keeps_its_balances(run):
    summary = run(**HOT, press={"reduction": 0.5, "strain_rate": "0.001 / s"}).summary
    assert summary["max_temperature_K"] < 700
    assert summary["die_penetration_mm"] < 2e-4 * 60
    assert abs(summary["work_balance_error"]) < 0.02


def test_a_slow_chill_takes_tens_of_steps_and_gives_the_load_of_many(run):
    billet = {"diameter": "20 mm", "height": "30 mm", "temperature": "950 degC"}
    dies = {**HOT["dies"], "temperature": "200 degC", "heat_transfer": "10 kW/m^2/K"}
    tables = {**HOT, "billet": billet, "dies": dies}
    tables["press"] = {"reduction": 0.5, "strain_rate": "0.001 / s"}
    chilled = run(**tables).summary
    assert chilled["steps"] < 90
    fine = run(**tables, solver={"step": 0.008}).summary
    assert chilled["force_kN"] == pytest.approx(fine["force_kN"], rel=0.005)


def test_friction_leaves_no_hot_skin_in_an_adiabatic_run(run):
    summary = run(heat={"mode": "adiabatic"}).summary
    strain = summary["max_plastic_strain"]
    assert summary["friction_work_J"] > 0 and abs(summary["heat_balance_error"]) < 1e-6
    assert summary["max_temperature_K"] - 300 < 0.9 * (100 * strain + 25 * strain**2) / 2.43


def test_adiabatic_heating_is_the_closed_form(run):
    summary = run(dies={"friction": "none"}, heat={"mode": "adiabatic"}).summary
    strain = summary["max_plastic_strain"]
    rise = 0.9 * (100 * strain + 25 * strain**2) / (2700 * 900e-6)
    assert summary["min_temperature_K"] - 300 == pytest.approx(rise, rel=0.01)
    assert summary["max_temperature_K"] - 300 == pytest.approx(rise, rel=0.01)


def cooling(run, material, wait, heat, transfer):
    """The history's row at the end of a wait of 2 s from 1000 K, with surroundings at 300 K."""
    history = run(
        material=material,
        billet={**BASE["billet"], "temperature": "1000 K"},
        press={wait: "2 s", "reduction": 0.001, "strain_rate": "1 / s"},
        dies={"friction": "none", "temperature": "300 K", "heat_transfer": transfer},
        heat={"mode": "coupled", "ambient": "300 K", **heat},
        mesh={},
    ).history
    return {name: values[history["time_s"] == 2.0][0] for name, values in history.items()}


def test_cooling_through_the_dies_is_the_slab_series(run):
    row = cooling(run, METAL, "dwell", {"emissivity": 0, "convection": "0 W/m^2/K"}, "5 kW/m^2/K")
    biot, fourier = 5000 * 0.006 / 20, 20 / (2700 * 900) * 2 / 0.006**2
    roots = np.array(
        [
            scipy.optimize.brentq(lambda x: x * np.tan(x) - biot, k * np.pi, (k + 0.4999) * np.pi)
            for k in range(8)
        ]
    )
    terms = 4 * np.sin(roots) / (2 * roots + np.sin(2 * roots)) * np.exp(-(roots**2) * fourier)
    assert 1000 - row["max_temperature_K"] == pytest.approx(700 * (1 - terms.sum()), rel=0.01)
    assert 1000 - row["min_temperature_K"] == pytest.approx(
        700 * (1 - terms @ np.cos(roots)), rel=0.01
    )


def test_cooling_in_air_is_the_lumped_equation(run):
    conductor = {**METAL, "conductivity": "1e5 W / m / K"}
    row = cooling(
        run, conductor, "transfer", {"emissivity": 0.8, "convection": "100 W/m^2/K"}, "5 kW/m^2/K"
    )

    def slope(_, temperature):
        flux = 100 * (temperature - 300) + 0.8 * 5.670374e-8 * (temperature**4 - 300.0**4)
        return -flux * (2 / 0.004 + 2 / 0.012) / (2700 * 900)

    expected = scipy.integrate.solve_ivp(slope, (0, 2), [1000.0], rtol=1e-9).y[0, -1]
    assert 1000 - row["max_temperature_K"] == pytest.approx(1000 - expected, rel=0.01)


def test_a_rings_bore_opens_at_low_friction_and_closes_at_high(run):
    ring = {"diameter": "60 mm", "bore": "30 mm", "height": "20 mm", "temperature": "300 K"}
    press = {"reduction": 0.5, "strain_rate": "1 / s"}
    free, low, high = (
        run(billet=ring, press=press, dies={"friction": friction}).summary["bore_diameter_mm"]
        for friction in ("none", {"shear": 0.05}, {"shear": 0.6})
    )
    assert free == pytest.approx(42.43, rel=0.002)
    assert free > low > 30 > high


def test_the_side_folds_onto_sticking_dies_with_a_smooth_pressure(run):
    results = run(
        press={"reduction": 0.6, "strain_rate": "1 / s"}, dies={"friction": "sticking"}, mesh={}
    )
    deformed = results.shape.points + results.fields["displacement_mm"]
    side = results.shape.points[:, 0] == 4.0
    assert np.sum(deformed[side, 1] > 2.399) > 3 and deformed[:, 1].max() < 2.401
    # A chequerboard is the part of the field that changes sign from each node to the next.
    pressure = results.fields["pressure_MPa"].reshape(-1, 21)
    chequer = np.diff(np.diff(pressure, 2, axis=0), 2, axis=1) / 16
    assert np.quantile(np.abs(chequer), 0.95) < 0.005 * np.ptp(pressure)


def test_a_stroke_table_holds_and_lets_go(run):
    stroke = [["1 s", "12 mm"], ["3 s", "12 mm"], ["3.5 s", "10 mm"]]
    history = run(**HOT, press={"transfer": "1 s", "stroke": stroke}).history
    pressed, held, released = (history["force_kN"][history["time_s"] == t][0] for t in (2, 4, 4.5))
    assert pressed > 2 * held > 0 and released == 0
    assert history["stroke_mm"].max() == pytest.approx(12)


def test_a_table_that_starts_with_a_hold_chills_as_a_dwell_does(run):
    held = run(**HOT, press={"stroke": [["2 s", "0 mm"], ["3 s", "3 mm"]]}).summary
    dwelt = run(**HOT, press={"dwell": "2 s", "stroke": [["1 s", "3 mm"]]}).summary
    assert held["heat_to_dies_J"] == pytest.approx(dwelt["heat_to_dies_J"])


def test_a_dense_table_saves_every_row_but_not_every_field(run, tmp_path):
    stroke = [[f"{k} ms", f"{k} um"] for k in range(1, 202)]
    rows = len(run(press={"stroke": stroke}, mesh={"divisions": 2}).history["time_s"])
    assert len((tmp_path / "out/history.csv").read_text().splitlines()) == rows + 1 > 201
    assert len(list(tmp_path.glob("out/fields/*.vtu"))) < 101


@pytest.mark.parametrize("kind", ["quadrilateral", "triangle", "hexahedron", "tetrahedron"])
def test_a_gmsh_mesh_gives_the_built_in_answer(run, tmp_path, kind):
    solid = kind in ("hexahedron", "tetrahedron")
    shape = shapes.revolved(
        np.linspace(0, 4, 5 if solid else 11),
        np.linspace(0, 12, 11 if solid else 25),
        "3d" if solid else "axisymmetric",
        False,
    )
    points, cells = shape.points, shape.cells
    if solid:
        flips = np.array([[1, 1, 1], [-1, 1, 1], [1, -1, 1], [-1, -1, 1]])
        cells = np.vstack([cells + k * len(points) for k in range(4)])
        points, merged = np.unique(
            np.vstack(points * flips[:, None]).round(9) + 0.0, axis=0, return_inverse=True
        )
        cells = merged[cells]
    if kind in ("triangle", "tetrahedron"):
        jitter = np.random.default_rng(0).normal(0, 1e-7, points.shape)
        cells = scipy.spatial.Delaunay(
            points
            + jitter
            - 1e-3
            * (points - points.mean(0))
            * np.sum((points - points.mean(0)) ** 2, 1)[:, None]
            / 50
        ).simplices
        cells = cells[np.abs(np.linalg.det(points[cells[:, 1:]] - points[cells[:, :1]])) > 1e-6]
    name, order = shapes.CELL_TYPES[kind]
    metres = 1e-3 * np.pad(points, ((0, 0), (0, 3 - points.shape[1])))
    meshio.gmsh.write(
        tmp_path / "billet.msh", meshio.Mesh(metres, [(name, cells[:, order])]), "2.2"
    )
    as_it_is = {"file": "billet.msh", "unit": "m", "divisions": 0}
    results = run(billet={"temperature": "300 K"}, mesh=as_it_is)
    assert len(results.shape.cells) == len(cells)
    ours = results.summary
    assert len(section_figure(results, ["plastic_strain"]).axes[0].collections[0].get_paths())
    # A polygon with the circle's area has its corners outside it.
    expected, corner = run().summary, shape.roundness
    assert ours["force_kN"] == pytest.approx(expected["force_kN"], rel=0.02)
    assert ours["mid_radius_mm"] == pytest.approx(corner * expected["mid_radius_mm"], rel=0.01)


@pytest.mark.parametrize("mesh", [{"divisions": 8}, {"geometry": "3d", "divisions": 4}])
def test_two_ranks_agree_with_one(run, case, mpirun, tmp_path, mesh):
    tables = {
        **HOT,
        "mesh": mesh,
        "solver": {"linear": "iterative" if len(mesh) == 2 else "direct"},
    }
    alone = run(**tables).summary
    done = mpirun("flowstress", "simulate", case(**tables), "-o", tmp_path / "two")
    assert done.returncode == 0, done.stderr
    both = json.loads((tmp_path / "two/summary.json").read_text())
    assert both["ranks"] == 2
    for key in ("force_kN", "mid_radius_mm", "min_temperature_K", "heat_to_dies_J"):
        assert both[key] == pytest.approx(alone[key], rel=1e-4)


def test_an_interrupted_run_resumes_to_the_same_end(run, case, tmp_path, monkeypatch):
    whole, write = run(**HOT), Output.write_history

    def interrupt(self, rows):
        if len(rows) == 9:
            raise KeyboardInterrupt
        write(self, rows)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Output, "write_history", interrupt)
        run(**HOT)
    assert not (tmp_path / "out/summary.json").exists()
    resumed = run(**HOT)
    assert resumed.summary["resumed_at_s"] == whole.history["time_s"][7]
    for name, values in whole.history.items():
        np.testing.assert_allclose(
            resumed.history[name], values, rtol=1e-5, atol=1e-9, err_msg=name
        )
    steps = ElementTree.parse(tmp_path / "out/fields.pvd").findall(".//DataSet")
    assert len(steps) == len(whole.history["time_s"])
    last = meshio.read(tmp_path / "out" / steps[-1].get("file"))
    np.testing.assert_allclose(
        last.point_data["temperature_K"], whole.fields["temperature_K"], rtol=1e-6
    )


def test_a_run_that_cannot_finish_says_where_and_keeps_its_steps(case, command, tmp_path):
    crushed = case(
        press={"reduction": 0.98, "strain_rate": "1 / s"},
        dies={"friction": "sticking"},
        mesh={"divisions": 4},
    )
    code, _, errors = command("simulate", crushed, "-o", tmp_path / "out")
    assert code == 1 and "% reduction" in errors and "most distorted cell is at" in errors
    assert json.loads((tmp_path / "out/summary.json").read_text())["status"] == "stopped"
    assert len((tmp_path / "out/history.csv").read_text().splitlines()) > 20
    assert "The run stopped" in (tmp_path / "out/report.html").read_text()


def test_a_flat_sticking_billet_does_not_depend_on_the_mesh(run):
    tables = {
        "material": HOT["material"],
        "billet": {**HOT["billet"], "diameter": "100 mm", "height": "33 mm"},
        "press": {"reduction": 0.6, "strain_rate": "1 / s"},
        "dies": {"friction": "sticking"},
    }
    fine, coarse = (run(**tables, mesh={"divisions": count}).summary for count in (20, 12))
    assert fine["kind"] == "upsetting" and fine["remeshes"] > 0
    assert coarse["press_work_J"] == pytest.approx(fine["press_work_J"], rel=0.01)
    assert coarse["force_kN"] == pytest.approx(fine["force_kN"], rel=0.03)


def test_a_solid_stops_where_sticking_dies_would_need_a_new_mesh(case, tmp_path):
    billet = {**HOT["billet"], "diameter": "100 mm", "height": "20 mm"}
    tables = {"press": {"reduction": 0.6, "strain_rate": "1 / s"}, "dies": {"friction": "sticking"}}
    solid = case(
        material=HOT["material"], billet=billet, mesh={"geometry": "3d", "divisions": 4}, **tables
    )
    summary = simulate(solid, tmp_path / "out").summary
    assert 'use kind = "forging"' in summary["message"] and 0.3 < summary["reduction"] < 0.4


def test_a_thin_sticking_disc_is_the_slab_formula(run):
    summary = run(
        material={**METAL, "law": {"model": "johnson-cook", "A": "100 MPa"}, "young": "700 GPa"},
        billet={**BASE["billet"], "diameter": "100 mm", "height": "5 mm"},
        press={"reduction": 0.1, "speed": "1 mm / s"},
        dies={"friction": "sticking"},
        mesh={},
    ).summary
    radius = 50 / np.sqrt(0.9)
    expected = 0.1 * np.pi * radius**2 * (1 + 2 * radius / (3 * np.sqrt(3) * 4.5))
    # The formula is an upper bound, since it leaves out the bulge and the dead zone.
    assert 0.93 * expected < summary["force_kN"] < expected


def write_section(path, radii, heights, triangles=False):
    shape = shapes.revolved(radii, heights, "axisymmetric", False)
    cells = [("quad", shape.cells[:, [0, 1, 3, 2]])]
    if triangles:
        cells = [("triangle", shape.cells[:, [0, 1, 3, 0, 3, 2]].reshape(-1, 3))]
    meshio.gmsh.write(path, meshio.Mesh(np.pad(shape.points, ((0, 0), (0, 1))), cells), "2.2")
    return {"file": path.name, "unit": "mm"}


def test_a_coarse_gmsh_mesh_between_cold_dies_is_refined_to_the_right_load(run, tmp_path):
    mesh = write_section(tmp_path / "a.msh", np.linspace(0, 20, 4), np.linspace(0, 60, 11), True)
    tables = {**HOT, "press": {"reduction": 0.4, "strain_rate": "0.1 / s"}}
    expected = run(**tables, mesh={}).summary["force_kN"]
    tables["billet"] = {"temperature": "950 degC"}
    assert run(**tables, mesh=mesh).summary["force_kN"] == pytest.approx(expected, rel=0.015)
    assert run(**tables, mesh={**mesh, "divisions": 0}).summary["force_kN"] > 1.05 * expected


@pytest.mark.parametrize(
    "press",
    [
        {"transfer": "5 s", "dwell": "1 s", "reduction": 0.02, "speed": "30 mm / s"},
        {"stroke": [["0.1 s", "0.3 mm"], ["0.2 s", "0 mm"], ["0.3 s", "0.5 mm"]]},
    ],
)
def test_a_short_stroke_keeps_its_work_balance(run, press):
    steep = {**METAL, "law": {**METAL["law"], "A": "10 MPa", "B": "300 MPa", "n": 0.4}}
    results = run(**{**HOT, "material": {**steep, "thermal_expansion": "2e-5 / K"}}, press=press)
    assert abs(results.summary["work_balance_error"]) < 0.01
    assert "off the press's" not in headline(results.summary)


def test_the_work_balance_notices_work_that_goes_missing(case, tmp_path, monkeypatch):
    monkeypatch.setattr(DieContact, "friction_forces", lambda self, *_: np.zeros(len(self.nodes)))
    squat = case(billet={**BASE["billet"], "diameter": "36 mm"}, mesh={})
    assert "off the press's" in simulate(squat, tmp_path / "out").summary["message"]


def test_too_coarse_a_mesh_is_refused_if_default_and_pointed_out_if_chosen(
    run, case, tmp_path, monkeypatch
):
    tables = {"press": {"reduction": 0.5, "strain_rate": "1 / s"}, "dies": {"friction": "sticking"}}
    assert "off the press's" in headline(run(**tables, mesh={"divisions": 3}).summary)
    monkeypatch.setitem(DEFAULT_DIVISIONS, "axisymmetric", 3)
    refused = simulate(case(**tables, mesh={}), tmp_path / "out")
    assert not refused.finished and "set divisions = 6" in refused.summary["message"]
    assert "mesh" not in headline(run(**tables, mesh={"divisions": 6}).summary)


def test_after_a_return_stroke_the_headline_is_the_peak_and_the_deepest_reduction(run):
    results = run(dies={"friction": "none"}, press={"stroke": [["1 s", "6 mm"], ["2 s", "3 mm"]]})
    summary = results.summary
    assert summary["force_kN"] == 0 and summary["reduction"] == pytest.approx(0.25)
    assert summary["max_reduction"] == summary["reduction_at_peak"] == pytest.approx(0.5)
    newtons = (100 + 50 * np.log(2)) * 2 * np.pi * 16
    assert summary["peak_force_tonnes"] == pytest.approx(newtons / 9806.65, rel=0.003)
    assert re.match(
        r"Peak load 13\.5\d* kN \(1\.3[78]\d* tonnes\).* Deepest reduction 50\.0%",
        headline(summary),
    )
    assert "Peak load (tonnes)" in (results.folder / "report.html").read_text()
    assert "Peak load 450000 kN" in headline({**summary, "peak_force_kN": 4.5e5})


SOFTENING = {"m": 1.0, "reference_temperature": "300 K", "melting_temperature": "600 K"}


@pytest.mark.parametrize(
    ("material", "temperature"),
    [
        ({"law": "tc4"}, "1800 degC"),
        ({**METAL, "melting_temperature": "660.3 degC"}, "933.45 K"),
        ({**METAL, "law": {**METAL["law"], **SOFTENING}, "melting_temperature": "900 K"}, "700 K"),
    ],
)
def test_a_molten_billet_is_refused(case, tmp_path, material, temperature):
    molten = case(material=material, billet={**BASE["billet"], "temperature": temperature})
    with pytest.raises(FlowstressError, match=r"billet\.temperature: .* above the melting point"):
        simulate(molten, tmp_path / "out")


def test_a_billet_that_heats_to_melting_stops_there(run, case, tmp_path):
    tables = {"material": {**METAL, "melting_temperature": "310 K"}, "heat": {"mode": "adiabatic"}}
    summary = simulate(case(**tables, dies={"friction": "none"}), tmp_path / "out").summary
    assert summary["status"] == "stopped" and "melting point" in summary["message"]
    assert 309 < summary["max_temperature_K"] < 310
    run(**tables, billet={**BASE["billet"], "temperature": "250 K"})


def test_a_billet_that_would_buckle_stops_unless_guided_or_free_of_friction(run, case, tmp_path):
    rod = {**BASE["billet"], "height": "40 mm"}
    message = simulate(case(billet=rod), tmp_path / "out").summary["message"]
    assert "5 diameters high would buckle" in message and 'support = "guided"' in message
    run(billet={**rod, "support": "guided"})
    even = run(billet=rod, dies={"friction": "none"}).summary["force_kN"]
    assert even == pytest.approx(1e-3 * (100 - 50 * np.log(0.7)) * np.pi * 16 / 0.7, rel=0.002)


@pytest.mark.parametrize("from_file", [False, True])
def test_a_tube_that_folds_onto_itself_stops(case, tmp_path, from_file):
    billet, mesh = {"diameter": "60 mm", "bore": "48 mm", "height": "50 mm"}, {"divisions": 4}
    if from_file:
        file = write_section(tmp_path / "a.msh", np.linspace(24, 30, 5), np.linspace(0, 50, 35))
        billet, mesh = {}, {**file, "divisions": 0}
    tube = case(
        billet={**billet, "temperature": "300 K"},
        press={"reduction": 0.78, "strain_rate": "1 / s"},
        dies={"friction": {"shear": 0.5}},
        mesh=mesh,
    )
    summary = simulate(tube, tmp_path / "out").summary
    assert "in a lap" in summary["message"] and summary["reduction"] > 0.6


def test_the_users_own_files_are_kept_and_two_ranks_say_so_once(case, mpirun, tmp_path):
    (tmp_path / "history.csv").write_text("measured")
    done = mpirun("flowstress", "simulate", case(), "-o", tmp_path)
    assert done.returncode == 1 and done.stderr.count("history.csv: this file exists") == 1
    assert (tmp_path / "history.csv").read_text() == "measured"


def test_work_outside_the_tested_box_is_reported_by_side(run):
    cold = {**HOT["billet"], "temperature": "700 degC"}
    shares = run(material=HOT["material"], billet=cold, dies={"friction": "none"}).summary[
        "work_outside_tested_box"
    ]
    assert shares["any"] == pytest.approx(1) and shares["temperature_below"] == pytest.approx(1)
    assert shares["temperature_above"] == shares["rate_above"] == shares["strain_above"] == 0


@pytest.mark.parametrize(
    ("tables", "cause"),
    [
        ({"press": {"reducton": 0.3}}, "press.reducton: unknown key; did you mean reduction"),
        ({"billet": {**BASE["billet"], "height": 12}}, "billet.height: .*no unit"),
        ({"billet": {**BASE["billet"], "temperature": "900 mm"}}, "billet.temperature: .*mm"),
        ({"press": {"reduction": 60, "speed": "1 mm/s"}}, "press.reduction: must be a fraction"),
        ({"dies": {"friction": 0.3}}, "dies.friction: must be"),
        ({"material": {"law": METAL["law"]}}, "material: .*lacks young and poisson"),
        ({"material": {"law": "missing.json"}}, "material.law: .*neither a file"),
        ({"heat": {"mode": "coupled"}}, "dies.temperature: this key is missing"),
        ({"mesh": {"size": "1 um"}}, "mesh: .*limit"),
    ],
)
def test_a_fault_in_a_case_names_the_key(case, tmp_path, tables, cause):
    with pytest.raises(FlowstressError, match=rf"case\.toml: {cause}"):
        simulate(case(**tables), tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("name", ["gleeble", "ring", "billet-3d"])
def test_an_example_runs_as_printed(command, tmp_path, name):
    (tmp_path / "case.toml").write_text(command("example", name)[1])
    code, output, _ = command("simulate", tmp_path / "case.toml", "-o", tmp_path / "out")
    assert code == 0 and "kN" in output
    assert (tmp_path / "out/report.html").read_text().count("<img") == 2
