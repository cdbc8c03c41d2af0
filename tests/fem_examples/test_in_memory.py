"""Cases built and run with no file, handed on as workpieces, and on other presses and dies."""

import dataclasses
import gc
import zipfile

import dolfinx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flowstress.fem_examples import Observer, Workpiece, build_case, run, simulate
from flowstress.fem_examples.common.output import Output
from flowstress.fem_examples.forging.dies import Nearest
from flowstress.fem_examples.forging.presses.press import Motion, Press
from flowstress.fem_examples.forging.run import Upsetting
from flowstress.plugin import FlowstressError, johnson_cook, load_properties

STEEL = load_properties("steel")
PERFECT = johnson_cook(100.0).with_properties(young=2e5, poisson=0.3)
COLD = {"diameter": "10 mm", "height": "10 mm", "temperature": "300 K"}
HOT = {**COLD, "temperature": "900 degC"}
COUPLED = {
    "dies": {"friction": {"shear": 0.3}, "temperature": "700 degC", "heat_transfer": "10 kW/m^2/K"},
    "heat": {"mode": "coupled", "ambient": "300 K", "emissivity": 0.6},
}
FILE = """kind = "upsetting"
material.law = "tc4"
press = { reduction = 0.1, strain_rate = "1 / s" }
dies.friction = "none"
heat.mode = "isothermal"
"""


def specimen(law, billet, reduction=0.3, rate=1.0, **tables):
    defaults = {
        "kind": "upsetting",
        "material": {"law": law},
        "billet": billet,
        "press": {"reduction": reduction, "strain_rate": f"{rate} / s"},
        "dies": {"friction": "none"},
        "heat": {"mode": "isothermal"},
        "mesh": {} if "workpiece" in billet else {"divisions": 6},
    }
    return build_case(defaults | tables)


def test_sixteen_specimens_write_no_file_and_compile_no_form_twice(tc4, tmp_path, monkeypatch):
    asked, compile_or_load = [], dolfinx.jit.ffcx_jit

    def record(*arguments, **options):
        compiled = compile_or_load(*arguments, **options)
        # The code comes back only if it had to be made.
        asked[-1].append((compiled[1].__name__, compiled[2][1] is not None))
        return compiled

    monkeypatch.setattr(dolfinx.jit, "ffcx_jit", record)
    monkeypatch.setattr("flowstress.plugin.outputs.Outputs.__init__", None)
    monkeypatch.chdir(tmp_path)
    loads = set()
    for k in np.arange(16):
        asked.append([])
        law = tc4 if k % 2 else johnson_cook(90.0 + k, 40.0, 0.5).with_properties(**STEEL)
        sizes = {"diameter": f"{8 + k} mm", "height": f"{20 - 0.5 * k} mm"}
        billet = {**sizes, "temperature": f"{850 + 5 * k} degC"}
        dies = {**COUPLED["dies"], "friction": {"shear": 0.03 * k}}
        results = run(specimen(law, billet, 0.1, 0.1 * (1 + k), **COUPLED | {"dies": dies}))
        assert results.finished and results.folder is None
        loads.add(results.summary["force_kN"])
    assert len(loads) == 16 and not list(tmp_path.iterdir())
    # A number of the case in a form would give its module a new name, even if that were cached.
    first, *others = asked
    assert first and others == 15 * [[(name, False) for name, _ in first]]


def test_a_finished_run_leaves_no_solver_in_memory():
    def meshes():
        gc.collect()
        return sum(type(thing) is dolfinx.mesh.Mesh for thing in gc.get_objects())

    before = meshes()
    results = run(specimen(PERFECT, COLD, 0.01))
    assert results.finished and meshes() <= before


def test_a_run_in_memory_is_that_of_the_case_file_and_observers_see_each_row(tc4, tmp_path):
    class Thermocouple(Observer):
        def start(self, process):
            self.readings = []
            self.step(process)

        def step(self, process):
            self.readings.append(process.workpiece().temperatures.max())

    billet = 'billet = { diameter = "10 mm", height = "10 mm", temperature = "900 degC" }'
    text = FILE.replace("isothermal", "adiabatic") + f"mesh.divisions = 6\n{billet}"
    (tmp_path / "case.toml").write_text(text)
    written, watcher = simulate(tmp_path / "case.toml", tmp_path / "out"), Thermocouple()
    results = run(specimen(tc4, HOT, 0.1, heat={"mode": "adiabatic"}), [watcher])
    assert watcher.readings == results.history["max_temperature_K"].tolist()
    for name, values in written.history.items():
        np.testing.assert_array_equal(results.history[name], values)


@pytest.mark.parametrize("geometry", ["axisymmetric", "3d"])
def test_a_stroke_split_through_a_saved_workpiece_gives_the_load_of_one(tc4, tmp_path, geometry):
    mesh = {"geometry": geometry, "divisions": 8 if geometry == "axisymmetric" else 4}
    whole = run(specimen(tc4, HOT, 0.51, mesh=mesh, **COUPLED))
    first = run(specimen(tc4, HOT, 0.3, mesh=mesh, **COUPLED))
    marks = first.shape.points[:, 0]
    marked = dataclasses.replace(first.workpiece, nodal=first.workpiece.nodal | {"mark": marks})
    marked.save(tmp_path / "half.npz")
    second = run(specimen(tc4, {"workpiece": tmp_path / "half.npz"}, 0.3, **COUPLED))
    assert second.finished and abs(second.summary["heat_balance_error"]) < 1e-5
    np.testing.assert_array_equal(second.workpiece.nodal["mark"], marks)
    assert second.history["force_kN"][1] == pytest.approx(first.summary["force_kN"], rel=0.01)
    for key in ("force_kN", "mid_radius_mm", "max_plastic_strain", "min_temperature_K"):
        assert second.summary[key] == pytest.approx(whole.summary[key], rel=0.003), key
    for key in ("press_work_J", "plastic_work_J", "heat_to_dies_J"):
        both = first.summary[key] + second.summary[key]
        assert both == pytest.approx(whole.summary[key], rel=0.003), key


def test_a_workpiece_waits_unloaded_and_hardens_on_from_where_it_was():
    law = johnson_cook(100.0, 50.0).with_properties(**STEEL)
    first = run(specimen(law, COLD, 0.5)).workpiece
    press = {"transfer": "1 s", "reduction": 0.2, "speed": "1 mm/s"}
    results = run(specimen(law, {"workpiece": first}, press=press))
    assert not results.history["force_kN"][results.history["time_s"] <= 1.0].any()
    expected = 1e-3 * (100 - 50 * np.log(0.4)) * np.pi * 25 / 0.4
    assert results.summary["force_kN"] == pytest.approx(expected, rel=0.002)
    assert abs(results.summary["work_balance_error"]) < 0.002


@pytest.fixture(scope="module")
def pressed():
    return run(specimen(PERFECT, COLD, 0.05, mesh={"divisions": 2})).workpiece


def test_a_workpiece_is_refused_beside_sizes_or_if_molten(pressed):
    with pytest.raises(FlowstressError, match=r"billet\.height: the workpiece already sets it"):
        specimen(PERFECT, {"workpiece": pressed, "height": "5 mm"})
    with pytest.raises(FlowstressError, match="melting point"):
        specimen(PERFECT.with_properties(melting_temperature=290.0), {"workpiece": pressed})


@pytest.mark.parametrize(
    "members",
    [
        {"cells": np.array([[0, 1, 2, 99]])},
        {"points": np.array([print], dtype=object)},
        {"nodal/temperature_K": np.ones(2)},
        {"nodal/temperature_K": np.full(9, np.nan)},
        {"header": np.frombuffer(b"[]", np.uint8)},
    ],
)
def test_a_file_that_is_no_workpiece_is_refused(pressed, tmp_path, members):
    np.savez(tmp_path / "a.npz", **pressed.arrays() | members)
    with pytest.raises(FlowstressError, match=r"a\.npz: not a whole workpiece"):
        Workpiece.load(tmp_path / "a.npz")
    with pytest.raises(FlowstressError, match="exists"):
        pressed.save(tmp_path / "a.npz")


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.floats(0, 1, exclude_max=True), st.integers(1, 255))
def test_a_damaged_workpiece_is_refused_or_still_the_same(pressed, tmp_path_factory, place, flip):
    path = tmp_path_factory.mktemp("damaged") / "a.npz"
    pressed.save(path)
    content = bytearray(path.read_bytes())
    content[int(place * len(content))] ^= flip
    path.write_bytes(content)
    try:
        loaded = Workpiece.load(path)
    except FlowstressError:
        return
    np.testing.assert_equal(loaded.arrays(), pressed.arrays())


def test_a_checkpoint_of_another_release_leads_to_a_fresh_start(tmp_path, monkeypatch):
    billet = 'billet = { diameter = "10 mm", height = "10 mm", temperature = "900 degC" }'
    (tmp_path / "case.toml").write_text(f"{FILE}mesh.divisions = 2\n{billet}")
    checkpoint = Upsetting.checkpoint
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(
            Upsetting, "checkpoint", lambda self: dict(list(checkpoint(self).items())[1:])
        )
        patch.setattr(Output, "finish", lambda *_: 1 / 0)
        simulate(tmp_path / "case.toml", tmp_path / "out")
    assert zipfile.is_zipfile(tmp_path / "out/checkpoint.npz")
    results = simulate(tmp_path / "case.toml", tmp_path / "out")
    assert results.finished and results.summary["resumed_at_s"] is None


def test_a_press_of_ones_own_stalls_at_its_force_limit():
    class Hydraulic(Press):
        typical_rate = 0.1

        def motion(self, ram, fraction):
            travel = 0.02 * fraction
            return (
                Motion("press", ram.time + travel, ram.height - travel) if ram.force < 9e3 else None
            )

        def progress(self, ram):
            return ram.force / 9e3

    results = run(dataclasses.replace(specimen(PERFECT, COLD), press=Hydraulic()))
    assert results.finished
    assert 1 - results.summary["reduction"] == pytest.approx(2500 * np.pi / 9e3, rel=0.004)


@pytest.mark.parametrize(("slope", "shear"), [(-0.1, 0.0), (0.1, 0.0), (0.1, 0.2)])
def test_conical_dies_of_ones_own_do_the_work_that_the_metal_absorbs(slope, shear):
    class Cones:
        def nearest(self, positions, height):
            normal = np.array([slope, -1.0]) / np.hypot(slope, 1.0)
            first_touch = [0.0 if slope > 0 else 5.0, 0.5 * height]
            return Nearest((positions - first_touch) @ normal, normal + 0 * positions, 0.5)

    case = specimen(PERFECT, COLD, 0.4, dies={"friction": {"shear": shear}}, mesh={"divisions": 12})
    results = run(dataclasses.replace(case, dies=Cones()))
    top = results.workpiece.positions[results.shape.points[:, 1] == 5.0]
    assert results.finished and np.polyfit(*top.T, 1)[0] == pytest.approx(slope, rel=0.01)
    assert abs(results.summary["work_balance_error"]) < 0.01


def test_an_impact_runs_in_memory_and_gives_its_workpiece():
    bar = {"diameter": "6 mm", "length": "20 mm", "speed": "100 m/s", "temperature": "300 K"}
    law = johnson_cook(400.0).with_properties(**STEEL)
    tables = {"kind": "taylor", "material": {"law": law}, "heat": {"mode": "adiabatic"}}
    results = run(build_case(tables | {"bar": bar, "mesh": {"divisions": 2}}))
    workpiece, summary = results.workpiece, results.summary
    assert results.finished and np.ptp(workpiece.positions[:, 1]) == pytest.approx(
        summary["length_mm"]
    )
    assert workpiece.pointwise["plastic_strain"].max() == summary["max_plastic_strain"] > 0
    with pytest.raises(FlowstressError, match="from an impact"):
        specimen(law, {"workpiece": workpiece})
