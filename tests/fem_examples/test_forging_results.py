"""What a forging leaves in its folder, and the dies that a case lists itself."""

import base64
import dataclasses
import json
import re
import shutil
import sys
import tomllib
import zlib
from xml.etree import ElementTree

import meshio
import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from flowstress.fem_examples import build_case, run, simulate
from flowstress.fem_examples.common.edge_laws import edge_laws
from flowstress.fem_examples.common.output import Output
from flowstress.fem_examples.common.remeshing.triangles import boundary_loop
from flowstress.fem_examples.forging.drawings import DrawnError, read_profile
from flowstress.fem_examples.reports import forging, frames
from flowstress.fem_examples.reports.scene import Scene
from flowstress.plugin import FlowstressError
from flowstress.plugin.settings import Setting

pytest.importorskip("dolfinx")

CASE = """kind = "forging"
heat.mode = "isothermal"
dies.friction = {{ shear = 0.2 }}
billet = {{ temperature = "20 degC", {billet} }}
mesh = {{ divisions = 5{mesh} }}

[material]
law = {{ model = "johnson-cook", A = "100 MPa", B = "100 MPa", n = 0.5 }}
young = "70 GPa"
poisson = 0.3

[[operation]]
upper = {upper}
lower = "flat"
stroke = "{stroke} mm"
press = {{ kind = "hydraulic", speed = "10 mm / s"{press} }}
{unit}
"""
BOSS = "x_mm,z_mm,fillet_mm\n0,12,0\n3,12,0\n5,0,2\n{edge},0,0\n"
CROSSED = "[[0, 0], [12, 4], [12, 0], [4, 4], [20, 9]]"
PNG = b"\x89PNG"


def case_text(**changes):
    usual = {"billet": 'diameter = "20 mm", height = "12 mm"', "upper": '"boss.csv"', "stroke": 7}
    return CASE.format(**usual | {"mesh": "", "press": "", "unit": 'unit = "mm"'} | changes)


def write_case(folder, **changes):
    (folder / "boss.csv").write_text(BOSS.format(edge=25))
    (folder / "case.toml").write_text(case_text(**changes))
    return folder / "case.toml"


def dies_of(path):
    tables = tomllib.loads(path.read_text())
    tables["operation"][0]["upper"] = path.with_name("boss.csv")
    return build_case(tables).dies


def motion_of(folder):
    """The data of the page's player, with each frame's cells, x, z and fields as it reads them."""
    text = re.search(r'type="application/json">(.*?)</script>', page_of(folder))[1]
    motion = json.loads(text)
    content, offset = zlib.decompress(base64.b64decode(motion["arrays"])), 0
    start, span = motion["extents"][0]
    for frame in motion["frames"]:
        nodes, cells = frame["nodes"], frame["cells"]
        whole = np.frombuffer(content, "<u2", 3 * cells + 4 * nodes, offset)
        shades = np.frombuffer(content, "u1", len(motion["fields"]) * nodes, offset + whole.nbytes)
        offset += whole.nbytes + len(shades) + len(shades) % 2
        points = start + whole[3 * cells :].reshape(4, -1)[:2].T / 65535 * span
        frame |= {"points": points, "corners": whole[: 3 * cells].reshape(-1, 3), "shades": shades}
    assert offset == len(content)
    return motion


def page_of(folder):
    return (folder / "report.html").read_text()


def region(points, cells):
    return shapely.union_all(shapely.polygons(points[cells][..., :2].astype(float)))


@pytest.fixture(scope="module")
def boss(tmp_path_factory):
    """A finished run, which leaves the top of a blind hole empty."""
    folder = tmp_path_factory.mktemp("boss")
    results = simulate(write_case(folder), folder / "out")
    assert results.finished and results.summary["remeshes"] >= 3
    return results


@pytest.fixture(scope="module")
def interrupted(tmp_path_factory):
    """The folder of the same run, broken off after its second remesh."""
    folder, step = tmp_path_factory.mktemp("interrupted"), Output.step

    def interrupt(self, process):
        step(self, process)
        if process.rows[-1]["remeshes"] >= 2:
            raise KeyboardInterrupt

    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Output, "step", interrupt)
        simulate(write_case(folder), folder / "out")
    return folder


def test_the_page_is_one_file_that_lists_the_pocket(boss):
    page, (pocket,) = page_of(boss.folder), boss.summary["operations"][0]["unfilled"]
    assert f"<td>{pocket['volume_mm3']:.4g}</td>" in page
    assert f"({boss.summary['peak_force_kN'] / 9.80665:.4g} tonnes)" in page
    assert 'class="warning"' not in page and "://" not in page
    assert all(source.startswith("data:") for source in re.findall(r'src="([^"]*)', page))


def test_the_motion_runs_from_the_billet_to_the_forging(boss):
    first, *_, last = motion_of(boss.folder)["frames"]
    assert region(first["points"], first["corners"]).bounds == pytest.approx(
        (0, 0, 10, 12), abs=1e-3
    )
    np.testing.assert_allclose(last["points"], boss.workpiece.positions, atol=1e-3)
    assert (first["stroke"], last["stroke"]) == pytest.approx((0.0, 7.0))
    assert np.corrcoef(last["shades"][: last["nodes"]], boss.fields["plastic_strain"])[0, 1] > 0.99
    assert 0 < first["marker"][0] < last["marker"][0] < 100


def test_paraview_gets_the_metal_between_moving_dies_at_every_step(boss):
    entries = [e.attrib for e in ElementTree.parse(boss.folder / "fields.pvd").iter("DataSet")]
    history, counts = boss.history, set()
    assert [entry["part"] for entry in entries] == ["0", "1"] * len(history["time_s"])
    for row, parts in enumerate(zip(entries[::2], entries[1::2], strict=True)):
        assert [float(p["timestep"]) for p in parts] == pytest.approx([history["time_s"][row]] * 2)
        meshes = [meshio.read(boss.folder / part["file"]) for part in parts]
        metal, dies = (region(mesh.points, mesh.cells[0].data) for mesh in meshes)
        lower, upper = sorted(dies.geoms, key=lambda die: die.bounds[1])
        assert upper.bounds[1] == pytest.approx(12.0 - history["stroke_mm"][row], abs=1e-4)
        assert max(metal.distance(die) for die in (upper, lower)) < 0.01
        assert metal.intersection(dies).area < 0.005 * metal.area
        assert dies.bounds[2] > metal.bounds[2]
        counts.add(len(meshes[0].points))
    assert len(counts) > 2


def test_a_run_resumes_across_remeshes_and_shows_its_whole_motion(boss, interrupted, tmp_path):
    shutil.copytree(interrupted, tmp_path, dirs_exist_ok=True)
    resumed = simulate(tmp_path / "case.toml", tmp_path / "out")
    assert 0.0 < resumed.summary["resumed_at_s"] < boss.summary["time_s"]
    for name in ("history.csv", "fields.pvd"):
        assert (resumed.folder / name).read_text() == (boss.folder / name).read_text()
    assert motion_of(resumed.folder)["arrays"] == motion_of(boss.folder)["arrays"]


def test_a_run_with_a_changed_die_starts_afresh(interrupted, tmp_path, monkeypatch):
    def report(self, process):
        raise KeyboardInterrupt(process.resumed_at)

    shutil.copytree(interrupted, tmp_path, dirs_exist_ok=True)
    # So far from the billet that its first mesh is the same.
    (tmp_path / "boss.csv").write_text(BOSS.format(edge=26))
    monkeypatch.setattr(Output, "step", report)
    with pytest.raises(KeyboardInterrupt, match="None"):
        simulate(tmp_path / "case.toml", tmp_path / "out")
    assert sorted(p.name for p in tmp_path.glob("out/fields/[ds]*")) == [
        "dies_0000.vtu",
        "step_0000.vtu",
    ]


def test_a_die_is_never_written_over(tmp_path):
    case = write_case(tmp_path, upper='"history.csv"')
    (tmp_path / "boss.csv").rename(tmp_path / "history.csv")
    with pytest.raises(FlowstressError, match=r"history\.csv: this is an input"):
        simulate(case, tmp_path, force=True)
    assert (tmp_path / "history.csv").read_text() == BOSS.format(edge=25)


def test_every_lap_is_told_and_the_users_text_stays_text(boss):
    laps = [{"x_mm": 4.25, "z_mm": z, "stroke_mm": 3.0} for z in (1.5, 2.5)]
    summary = boss.summary | {"laps": laps, "law": "</script><b>"}
    lines = [line for line in forging.headline(summary).splitlines() if "seam" in line]
    assert [line.split(":")[0] for line in lines] == [
        f"Lap at x = 4.25 mm, z = {z} mm" for z in (1.5, 2.5)
    ]
    dies = dies_of(boss.folder.with_name("case.toml"))
    page = forging.build(dataclasses.replace(boss, summary=summary, folder=None), dies)
    page.start_with([("Case file", "case.toml")])
    assert re.findall(r'class="warning">(.*)</p>', page.html().split("<h2>")[0]) == lines
    assert "<b>" not in page.html()


@pytest.mark.parametrize(
    ("outcome", "words"),
    [
        (
            {"ended": "closed", "blows": 1},
            "finished its stroke of 7 mm in 1 blow, with a gap of 5 mm",
        ),
        ({"ended": "stalled"}, "stalled at its force limit at 7 mm, with a gap of 5 mm"),
        ({"ended": "out of energy", "blows": 3}, "out of energy at 7 mm in 3 blows"),
    ],
)
def test_the_headline_says_how_the_press_ended(boss, outcome, words):
    operations = [boss.summary["operations"][0] | outcome]
    assert words in forging.headline(boss.summary | {"operations": operations})


def test_a_run_that_stops_before_its_first_step_has_a_report(tmp_path, command, monkeypatch):
    from flowstress.fem_examples.common.loop import Stopped
    from flowstress.fem_examples.forging.remeshed_run import RemeshedForging

    def stop(self):
        raise Stopped("a <cause>")

    monkeypatch.setattr(RemeshedForging, "advance", stop)
    code, output, _ = command("simulate", write_case(tmp_path), "-o", tmp_path / "out")
    assert code == 1 and "The run stopped at 0 mm, with a gap of 12 mm" in output
    assert "a &lt;cause&gt;" in page_of(tmp_path / "out").split("<h2>")[0]


def test_only_a_small_plastic_zone_gets_a_close_up(boss):
    dies, points = dies_of(boss.folder.with_name("case.toml")), boss.workpiece.positions
    assert Scene(boss, dies).close_up is None
    near = np.hypot(*points.T) < 2.0
    fields = boss.fields | {"plastic_strain": 1.0 * near, "first_position_mm": points}
    view = Scene(dataclasses.replace(boss, fields=fields), dies).close_up
    assert view.holds(points[near]).all() and view.left == -view.right > -8.0


@given(st.lists(st.floats(0.0, 5.0), min_size=frames.MOST_FRAMES, max_size=400))
def test_the_frames_of_a_long_run_are_different_steps_from_first_to_last(travels):
    chosen = frames.spread(np.cumsum([0.0, *travels]))
    assert len(chosen) == frames.MOST_FRAMES and (np.diff(chosen) > 0).all()
    assert (chosen[0], chosen[-1]) == (0, len(travels))


def test_a_fine_mesh_is_thinned_and_keeps_its_shape():
    radii, angles = np.meshgrid(np.linspace(10.0, 14.0, 80), np.linspace(0.0, 3.0, 500))
    points = np.column_stack([(radii * np.cos(angles)).ravel(), (radii * np.sin(angles)).ravel()])
    corners = np.arange(radii.size).reshape(radii.shape)[:-1, :-1].reshape(-1, 1, 1)
    cells = (corners + np.array([[0, 1, 81], [0, 81, 80]])).reshape(-1, 3)
    surface = boundary_loop(points, cells)
    few = frames.thinned(points, cells, surface)
    assert 0.7 * frames.MOST_NODES < len(np.unique(few)) <= frames.MOST_NODES
    exact = shapely.Polygon(points[surface])
    assert region(points, few).symmetric_difference(exact).area < 0.002 * exact.area


def test_a_faulty_die_is_drawn_until_it_is_mended(tmp_path, monkeypatch):
    case, out = write_case(tmp_path, upper=CROSSED), tmp_path / "out"
    monkeypatch.chdir(tmp_path)
    with pytest.raises(DrawnError, match=r"or their order$"):
        build_case(tomllib.loads(case.read_text()))
    assert not list(tmp_path.rglob("*.png"))
    out.mkdir()
    (out / "case-error.png").write_bytes(b"mine")
    for _ in range(2):
        with pytest.raises(DrawnError, match=r"row 1 and row 3: .* see .*out/case-error-2\.png$"):
            simulate(case, out, force=True)
    assert (out / "case-error-2.png").read_bytes().startswith(PNG)
    simulate(write_case(tmp_path, stroke=0.05), out, force=True)
    assert [path.read_bytes() for path in out.glob("*.png")] == [b"mine"]


def test_a_fault_is_told_even_if_its_picture_cannot_be_saved(tmp_path):
    with pytest.raises(DrawnError, match=r"crosses itself.*picture was not saved.*this is a file"):
        simulate(write_case(tmp_path, upper=CROSSED), tmp_path / "boss.csv")


def test_a_faulty_die_is_drawn_once_on_two_ranks(tmp_path, mpirun):
    case = write_case(tmp_path, upper=CROSSED)
    done = mpirun(
        sys.executable, "-m", "flowstress.cli.main", "simulate", case, "-o", tmp_path / "out"
    )
    assert done.returncode and done.stderr.count("case-error.png") == 1
    assert (tmp_path / "out/.flowstress-written").read_text().count("\n") == 1


@given(
    st.lists(
        st.tuples(st.floats(1, 9), st.floats(-9, 9), st.floats(0, 0.04)), min_size=2, max_size=8
    )
)
def test_a_listed_profile_is_that_of_the_same_table(tmp_path_factory, rows):
    rows = np.array(rows).round(3)
    rows[:, 0] = rows[:, 0].cumsum()
    path = tmp_path_factory.getbasetemp() / "listed.csv"
    np.savetxt(path, rows, delimiter=",", header="x_in,z_in,fillet_in", comments="")
    listed = read_profile(Setting(rows.tolist(), path, "upper"), 25.4, side="upper")
    np.testing.assert_allclose(listed, read_profile(path, side="upper"), atol=1e-9)


@pytest.mark.parametrize(
    ("upper", "cause"),
    [
        ("[]", ": give two points or more"),
        ("3", ": must be a file's name in quotes, or a list"),
        ("[0, 1]", r", row 1: must be \[x, z\], or"),
        ("[[0, 0], [1, 2, 3, 4]]", r", row 2: must be \[x, z\], or"),
        ("[[0, 0], [20, nan]]", ", row 2: must be a plain number"),
        ("[[0, 0], [20, true]]", ", row 2: must be a plain number"),
        ('[[0, 0], [20, "3 s"]]', ", row 2: "),
        ("[[0, 0], [0, 0]]", ": a profile needs two different points"),
        ("[[0, 0], [1e9, 0]]", ", row 2: the point is more than the limit"),
        ("[[0, 0], [9, 0, -1], [20, 5]]", ", row 2: a fillet's radius is negative"),
        ("[[0, 0], [9, 0, 90], [20, 5]]", ", row 1 and row 2: a fillet of 90 mm needs"),
    ],
)
def test_a_fault_in_a_listed_profile_names_its_key_and_row(upper, cause):
    with pytest.raises(FlowstressError, match=rf"^case: operation\[0\]\.upper{cause}"):
        build_case(tomllib.loads(case_text(upper=upper)))


def test_a_listed_profile_needs_its_unit():
    with pytest.raises(FlowstressError, match=r'row 2: the numbers have no unit; .* unit = "mm"'):
        build_case(tomllib.loads(case_text(upper="[[0, 0], [25.4, 2]]", unit="")))
    plain = case_text(upper="[[0, 0], [25.4, 2]]")
    spelt = case_text(upper='[[0, 0], ["1 in", "2 mm"]]', unit="")
    faces = [build_case(tomllib.loads(text)).dies.upper.face for text in (plain, spelt)]
    np.testing.assert_allclose(*faces)


@pytest.mark.parametrize(
    ("name", "press"), [("spike", "hydraulic"), ("cup", "screw"), ("disc", "crank")]
)
def test_an_example_is_a_whole_case_in_one_file(command, name, press):
    tables = tomllib.loads(command("example", name)[1])
    assert tables["operation"][0]["press"]["kind"] == press
    assert build_case(tables).default_divisions


def test_the_band_of_a_hammer_is_taken_at_the_same_stroke_and_gives_the_gap(tc4):
    tables = tomllib.loads(case_text(upper='"flat"'))
    tables |= {"material": {"law": tc4}, "dies": {"friction": "none"}, "mesh": {"divisions": 2}}
    tables["billet"]["temperature"] = "950 degC"
    tables["operation"][0]["press"] = {"kind": "screw", "energy": "100 J", "speed": "20 mm / s"}
    case = build_case(tables)
    results = run(case, band=True)
    soft, hard = (run(dataclasses.replace(case, law=law)) for law in edge_laws(tc4))
    gaps = [edge.summary["operations"][0]["gap_mm"] for edge in (soft, hard)]
    assert results.summary["band"]["gap_mm"] == gaps and gaps[0] < gaps[1]
    assert f"gap {gaps[0]:.4g} to {gaps[1]:.4g} mm" in forging.headline(results.summary)
    history = results.history
    expected = np.interp(history["stroke_mm"], soft.history["stroke_mm"], soft.history["force_kN"])
    middle = slice(len(expected) // 4, len(expected) // 2)
    np.testing.assert_allclose(history["force_kN_low"][middle], expected[middle])
    assert history["force_kN_high"][-1] < hard.summary["peak_force_kN"]


def test_a_hammer_resumed_in_its_last_blow_counts_its_blows(tmp_path, monkeypatch):
    def interrupt(self, process, results):
        raise KeyboardInterrupt

    case = tmp_path / "case.toml"
    hammer = '"hammer", energy = "2 J", most_blows = 2'
    case.write_text(case_text(upper='"flat"').replace('"hydraulic"', hammer))
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Output, "finish", interrupt)
        simulate(case, tmp_path / "out")
    assert simulate(case, tmp_path / "out").summary["resumed_at_s"]
    (operation,) = json.loads((tmp_path / "out/summary.json").read_text())["operations"]
    assert (operation["ended"], operation["blows"]) == ("out of energy", 2)
    assert 'class="warning">The press ran out of energy' in page_of(tmp_path / "out")
