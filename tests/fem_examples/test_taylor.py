"""Whole impact runs: closed forms, published bars, failure, resuming and two ranks."""

import copy
import json
import os
import subprocess
import sys
from pathlib import Path

import meshio
import numpy as np
import pytest

from flowstress.fem_examples import simulate
from flowstress.fem_examples.common.output import Output
from flowstress.fem_examples.taylor.measured import read_profile
from flowstress.plugin import FlowstressError

BAR = {
    "material": {
        "law": '{ model = "johnson-cook", A = "300 MPa", B = "300 MPa", n = 0.5 }',
        "young": '"100 GPa"',
        "poisson": 0.3,
        "density": '"8000 kg / m^3"',
        "specific_heat": '"400 J / kg / K"',
    },
    "bar": {
        "length": '"30 mm"',
        "diameter": '"8 mm"',
        "speed": '"150 m / s"',
        "temperature": '"300 K"',
    },
    "heat": {"mode": '"adiabatic"'},
    "mesh": {"divisions": 4},
}
NO_PROPERTIES = dict.fromkeys(BAR["material"])


@pytest.fixture
def case(tmp_path):
    """Writes BAR with these keys changed; None removes a key."""

    def write(**changes):
        tables = copy.deepcopy(BAR)
        for name, keys in changes.items():
            tables.setdefault(name, {}).update(keys)
        lines = ['kind = "taylor"']
        for name, keys in tables.items():
            lines += [f"[{name}]", *(f"{k} = {v}" for k, v in keys.items() if v is not None)]
        (tmp_path / "case.toml").write_text("\n".join(lines))
        return tmp_path / "case.toml"

    return write


@pytest.fixture
def shoot(case, tmp_path):
    return lambda **changes: simulate(case(**changes), tmp_path / "out")


def assert_sound(results):
    assert results.finished, results.summary["message"]
    assert abs(results.summary["energy_error"]) < 0.01
    assert results.summary["hourglass_work_J"] < 0.04 * results.summary["initial_energy_J"]
    assert results.history["wall_force_kN"].min() >= 0.0
    assert (results.shape.points + results.fields["displacement_mm"])[:, -1].min() > -1e-12


@pytest.mark.parametrize("geometry", ["axisymmetric", "3d"])
def test_elastic_bar_follows_wave_theory_and_bounces(shoot, geometry):
    results = shoot(
        material={"poisson": 0.0},
        bar={"speed": '"2 m / s"', "length": '"120 mm"'},
        mesh={"geometry": f'"{geometry}"'},
    )
    assert_sound(results)
    history, sound = results.history, np.sqrt(100e9 / 8000)
    trips = history["time_s"] * sound / 0.24
    force = 1e-3 * 8000 * sound * 2.0 * np.pi * 0.004**2
    assert history["wall_force_kN"][(trips > 0.2) & (trips < 0.8)] == pytest.approx(force, rel=0.03)
    assert not history["wall_force_kN"][trips > 1.1].any()
    assert results.summary["speed_m_s"] == pytest.approx(-2.0, rel=0.05)
    assert results.summary["length_mm"] == pytest.approx(120.0, abs=1e-3)
    assert results.summary["undeformed_length_mm"] == pytest.approx(120.0, abs=1e-3)


def test_momentum_energy_and_heat_add_up(shoot):
    results = shoot(material={"law": '{ model = "johnson-cook", A = "500 MPa" }'})
    assert_sound(results)
    summary, mass = results.summary, 8000 * np.pi * 0.004**2 * 0.03
    assert summary["initial_energy_J"] == pytest.approx(0.5 * mass * 150**2)
    assert summary["wall_impulse_Ns"] == pytest.approx(mass * (150 - summary["speed_m_s"]))
    heating = 0.9 * 500e6 * results.fields["plastic_strain"] / (8000 * 400)
    np.testing.assert_allclose(results.fields["temperature_K"], 300 + heating, rtol=1e-6)
    assert 0.2 * 30 < summary["undeformed_length_mm"] < 0.7 * 30


def test_run_with_no_end_gives_the_shape_at_rest(shoot):
    stiff = {"law": '{ model = "johnson-cook", A = "1200 MPa" }'}
    settled = shoot(material=stiff).summary
    history = shoot(material=stiff, time={"end": '"250 us"'}).history
    ringing = history["length_mm"][history["time_s"] > 60e-6]
    assert np.ptp(ringing) > 0.1
    assert settled["length_mm"] == pytest.approx(ringing.mean(), abs=0.015)


@pytest.mark.parametrize("geometry", ["axisymmetric", "3d"])
def test_friction_holds_the_foot_back_and_is_in_the_balance(shoot, geometry):
    mesh = {"geometry": f'"{geometry}"'}
    smooth, rough = (
        shoot(mesh=mesh, wall={"friction": f"{{ coulomb = {mu} }}"}) for mu in (0, 0.1)
    )
    assert_sound(rough)
    assert rough.summary["foot_radius_mm"] < 0.98 * smooth.summary["foot_radius_mm"]
    assert rough.summary["friction_work_J"] > 0.015 * rough.summary["initial_energy_J"]
    assert smooth.summary["friction_work_J"] == 0.0


def test_a_nearly_incompressible_bar_does_not_lock(shoot):
    usual, stiff = (shoot(material={"poisson": nu}).summary for nu in (0.3, 0.495))
    assert stiff["foot_radius_mm"] == pytest.approx(usual["foot_radius_mm"], rel=0.015)


def test_copper_example_meets_its_range_in_both_geometries(command, tmp_path):
    text, found = command("example", "copper-bar")[1], []
    for geometry in ("axisymmetric", "3d"):
        (tmp_path / "case.toml").write_text(text.replace('= "axisymmetric"', f'= "{geometry}"'))
        results = simulate(tmp_path / "case.toml", tmp_path / geometry)
        assert_sound(results)
        assert results.summary["geometry"] == geometry
        found.append([results.summary["length_mm"], results.summary["foot_radius_mm"]])
        assert 21.3 <= found[-1][0] <= 21.7 and 7.0 <= found[-1][1] <= 7.25
    assert found[1] == pytest.approx(found[0], rel=0.02)


@pytest.mark.parametrize(
    ("name", "length", "radius"),
    [
        ("copper-bar", (21.3, 21.7), (7.0, 7.25)),
        ("copper-johnson-cook", (0.98 * 19.8, 1.02 * 19.8), (0.96 * 9.92, 1.04 * 9.92)),
    ],
)
def test_shared_cases_meet_their_ranges(shared, tmp_path, name, length, radius):
    results = simulate(shared(f"cases/{name}.toml"), tmp_path)
    assert_sound(results)
    assert length[0] <= results.summary["length_mm"] <= length[1]
    assert radius[0] <= results.summary["foot_radius_mm"] <= radius[1]


@pytest.mark.parametrize("contact", ["lift-off", "held"])
def test_steel_bar_agrees_with_abaqus(shoot, contact):
    law = (
        '{ model = "johnson-cook", A = "806 MPa", B = "614 MPa", n = 0.168, C = 0.0089, m = 1.1, '
        'reference_rate = "1 / s", reference_temperature = "20 degC", '
        'melting_temperature = "1540 degC" }'
    )
    material = {"young": '"206.9 GPa"', "density": '"7830 kg/m^3"', "specific_heat": '"460 J/kg/K"'}
    bar = {"length": '"32.4 mm"', "diameter": '"6.4 mm"', "speed": '"287 m / s"'}
    results = shoot(
        material={"law": law, **material},
        bar={**bar, "temperature": '"20 degC"'},
        time={"end": '"80 us"'},
        wall={"contact": f'"{contact}"'},
        mesh={"divisions": None},
    )
    assert abs(results.summary["energy_error"]) < 0.01
    assert results.summary["time_s"] == pytest.approx(80e-6)
    assert results.summary["length_mm"] == pytest.approx(26.56, rel=0.015)
    assert 2 * results.summary["foot_radius_mm"] == pytest.approx(11.16, rel=0.03)
    face = results.fields["displacement_mm"][results.shape.points[:, -1] == 0.0, -1]
    assert np.allclose(face, 0.0) == (contact == "held")


def test_learned_law_on_a_hot_bar_reports_that_it_extrapolates(shoot):
    results = shoot(material={**NO_PROPERTIES, "law": '"tc4"'}, bar={"temperature": '"900 degC"'})
    assert_sound(results)
    outside = results.summary["work_outside_tested_box"]
    assert outside["any"] >= outside["rate_above"] > 0.99
    assert outside["temperature_below"] == 0.0


def test_titanium_example_reports_beside_a_measured_bar(command, tmp_path):
    text = command("example", "titanium-bar")[1]
    start = text.index("# [measured]")
    (tmp_path / "case.toml").write_text(text[:start] + text[start:].replace("\n# ", "\n")[2:])
    (tmp_path / "profile.csv").write_text("height_mm,diameter_mm\n0,6.5\n5,5.4\n22.5,5\n")
    code, printed, _ = command("simulate", tmp_path / "case.toml", "-o", tmp_path / "out")
    summary = json.loads((tmp_path / "out/summary.json").read_text())
    assert code == 0 and f"{summary['length_mm']:.2f} mm" in printed
    assert summary["measured"]["profile"]["radius_mm"] == [3.25, 2.7, 2.5]
    assert summary["profile"]["height_mm"][-1] == pytest.approx(summary["length_mm"], abs=0.01)
    difference = summary["foot_radius_mm"] / summary["measured"]["foot_radius_mm"] - 1
    assert f"{difference:+.1%}" in (tmp_path / "out/report.html").read_text()
    last = meshio.read(max((tmp_path / "out/fields").iterdir()))
    assert last.points[:, 0].max() == pytest.approx(summary["foot_radius_mm"])


@pytest.mark.parametrize("geometry", ["axisymmetric", "3d"])
def test_a_splash_ends_with_a_message_and_finite_results(case, command, tmp_path, geometry):
    path = case(
        material={"law": '{ model = "johnson-cook", A = "1 MPa" }'},
        bar={"speed": '"600 m / s"'},
        mesh={"geometry": f'"{geometry}"'},
    )
    code, _, errors = command("simulate", path, "-o", tmp_path / "out")
    assert code == 1 and "inverts" in errors and "from the impact face" in errors
    summary = json.loads((tmp_path / "out/summary.json").read_text(), parse_constant=pytest.fail)
    assert summary["status"] == "stopped" and summary["time_s"] > 0.0
    assert np.isfinite(np.loadtxt(tmp_path / "out/history.csv", delimiter=",", skiprows=1)).all()
    last = meshio.read(max((tmp_path / "out/fields").iterdir()))
    assert all(np.isfinite(values).all() for values in last.point_data.values())
    assert (tmp_path / "out/report.html").exists()


def interrupt(monkeypatch, path, folder, when):
    """Stop a run just after the first checkpoint for which `when` is true."""
    write = Output.write_checkpoint

    def write_and_stop(self, arrays):
        write(self, arrays)
        if when(arrays):
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Output, "write_checkpoint", write_and_stop)
        simulate(path, folder)


@pytest.mark.parametrize("marker", ["plastic_work", "settling_loss"])
def test_an_interrupted_run_resumes_to_the_same_result(case, tmp_path, monkeypatch, marker):
    path = case(material={**NO_PROPERTIES, "law": '"ti64-jc-p4"'})
    whole = simulate(path, tmp_path / "whole")
    interrupt(monkeypatch, path, tmp_path / "parts", lambda arrays: arrays[marker] > 0.0)
    resumed = simulate(path, tmp_path / "parts")
    assert resumed.summary["resumed_at_s"] > 0.0
    for name, values in whole.history.items():
        np.testing.assert_allclose(resumed.history[name], values, rtol=1e-9, err_msg=name)


def on_two_ranks(path, folder):
    programs = Path(sys.executable).parent
    environment = {
        **os.environ,
        "OMPI_ALLOW_RUN_AS_ROOT": "1",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        "OMPI_MCA_mpi_yield_when_idle": "1",
        "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    }
    words = [
        programs / "mpirun",
        "-n",
        "2",
        programs / "flowstress",
        "simulate",
        path,
        "-o",
        folder,
    ]
    process = subprocess.run(words, env=environment, capture_output=True, text=True, timeout=300)
    assert (folder / "summary.json").exists(), process.stderr
    return json.loads((folder / "summary.json").read_text())


@pytest.mark.parametrize("geometry", ["axisymmetric", "3d"])
def test_two_ranks_agree_with_one_even_on_resuming_its_run(case, tmp_path, monkeypatch, geometry):
    path = case(
        material={**NO_PROPERTIES, "law": '"ti64-jc-p4"'},
        wall={"friction": "{ coulomb = 0.05 }"},
        mesh={"geometry": f'"{geometry}"'},
    )
    one = simulate(path, tmp_path / "one").summary
    if geometry == "axisymmetric":
        interrupt(monkeypatch, path, tmp_path / "two", lambda arrays: arrays["time"] > 0.0)
    two = on_two_ranks(path, tmp_path / "two")
    assert two["ranks"] == 2 and bool(two["resumed_at_s"]) == (geometry == "axisymmetric")
    for name in (
        "steps",
        "work_outside_tested_box",
        *(k for k in one if k.endswith(("_mm", "_J"))),
    ):
        assert two[name] == pytest.approx(one[name], rel=1e-6, abs=1e-9), name


def test_an_inverted_cell_stops_both_ranks(case, tmp_path):
    path = case(
        material={"law": '{ model = "johnson-cook", A = "1 MPa" }'}, bar={"speed": '"600 m / s"'}
    )
    assert "inverts" in on_two_ranks(path, tmp_path / "out")["message"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"bar": {"speed": 150}}, "bar.speed: .*has no unit"),
        ({"bar": {"speed": '"150 km / s"'}}, "bar.speed: .*speed of sound"),
        ({"bar": {"lenght": '"3 mm"'}}, "did you mean length"),
        ({"material": {"density": None}}, "lacks density"),
        ({"material": {"specific_heat": None}}, "lacks specific_heat"),
        ({"heat": {"mode": '"coupled"'}}, 'heat.mode: must be "isothermal" or "adiabatic"'),
        ({"wall": {"friction": 0.1}}, "wall.friction: .*coulomb"),
        ({"time": {"end": '"80 s"'}}, "time.end: the impact lasts about"),
        ({"mesh": {"geometry": '"3d"', "divisions": 500}}, "mesh: .*the limit is"),
        ({"measured": {"profile": '"absent.csv"'}}, "absent.csv: no such file"),
    ],
)
def test_a_bad_case_is_refused_before_anything_is_written(shoot, tmp_path, changes, message):
    with pytest.raises(FlowstressError, match=message):
        shoot(**changes)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    "text",
    [
        "height_mm,radius_mm\n0,5.5\n12.5,4\n",
        "Shot 7\n\nDiameter (mm);Height (mm)\r\n11,0;0\r\n;\r\n8;12,5\r\n",
        "point\theight [cm]\tradius [um]\na\t0\t5500\nb\t1.25\t4000\n",
    ],
)
def test_profiles_as_people_save_them(tmp_path, text):
    (tmp_path / "profile.csv").write_text(text)
    profile = read_profile(tmp_path / "profile.csv")
    assert profile == {"height_mm": pytest.approx([0, 12.5]), "radius_mm": pytest.approx([5.5, 4])}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0,5\n1,4\n", "no line names the columns"),
        ("height,radius\n0,5\n1,4\n", "line 1: height has no unit"),
        ("height_mm,radius_mm\n0,5\n1,nan\n", "line 3: radius_mm is blank or not a number"),
        ("height_mm,radius_mm\n0,0,5,5\n", "line 2: more cells than headers"),
        ("height_mm,radius_mm\n#DIV/0!,5\n1,4\n2,4\n", "line 2: .* not a finite number"),
        ("height_mm,radius_mm\n0,5\n", "at least two rows"),
    ],
)
def test_a_bad_profile_is_refused(tmp_path, text, message):
    (tmp_path / "profile.csv").write_text(text)
    with pytest.raises(FlowstressError, match=f"profile.csv.*{message}"):
        read_profile(tmp_path / "profile.csv")


def test_a_molten_bar_is_refused(case, tmp_path):
    molten = case(material={"melting_temperature": '"1356 K"'}, bar={"temperature": '"1100 degC"'})
    with pytest.raises(FlowstressError, match=r"bar\.temperature: 1100 °C .* melting point"):
        simulate(molten, tmp_path / "out")
