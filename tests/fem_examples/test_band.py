"""Runs at the edges of a law's band, and the refusal to count a law's heat twice."""

import json
import subprocess
import sys

import numpy as np
import pytest

from flowstress.cli.main import main
from flowstress.fem_examples import build_case, run, simulate
from flowstress.fem_examples.common import band as band_module
from flowstress.fem_examples.common.case import melting_point
from flowstress.fem_examples.common.edge_laws import edge_laws
from flowstress.plugin import FlowstressError, Law

WIDTH = 0.1
UPSETTING = {
    "kind": "upsetting",
    "billet": {"diameter": "10 mm", "height": "10 mm", "temperature": "300 K"},
    "press": {"reduction": 0.2, "strain_rate": "10 / s"},
    "dies": {"friction": "none"},
    "heat": {"mode": "adiabatic"},
    "mesh": {"divisions": 2},
}
TAYLOR = {
    "kind": "taylor",
    "bar": {"diameter": "6 mm", "length": "20 mm", "speed": "120 m / s", "temperature": "300 K"},
    "heat": {"mode": "adiabatic"},
    "mesh": {"divisions": 2},
}


def banded(name="copper-johnson-cook", width=WIDTH):
    axes = {"strain": [0, 1], "rate": [1e-3, 1e3], "temperature": [300, 900]}
    even = {"level": 0.9, **axes, "half_width": [width] * 8, "share": 0, "growth": [0, 0, 0]}
    return Law.load(name).replace(uncertainty=even)


def write_case(folder, law, tables):
    law.save(folder / "law.json")
    lines = [f'kind = "{tables["kind"]}"', 'material.law = "law.json"']
    for name, table in tables.items():
        if name != "kind":
            lines += [f"{name}.{key} = {json.dumps(value)}" for key, value in table.items()]
    (folder / "case.toml").write_text("\n".join(lines))
    return folder / "case.toml"


def random_points(strain, rate, temperature):
    strains, logs, temperatures = (
        np.random.default_rng(seed).uniform(*span, 3000)
        for seed, span in enumerate((strain, np.log(rate), temperature))
    )
    return strains, np.exp(logs), temperatures


@pytest.mark.parametrize("name", ["copper-johnson-cook", "ti64-jc-p4"])
def test_a_closed_forms_edges_are_its_band(name):
    law, points = banded(name), random_points((0.0, 2.0), (1e-3, 1e6), (250.0, 1250.0))
    for edge, stress in zip(edge_laws(law), law.band(*points), strict=True):
        assert edge.evaluate(*points).stress == pytest.approx(stress, rel=0.01)
        assert melting_point(edge) == melting_point(law)


def test_a_learned_laws_edges_are_its_band_and_never_fall_with_rate(tc4):
    box = tc4.tested_box
    points = random_points((0.05, box.strain[1]), box.rate, box.temperature)
    for edge, stress in zip(edge_laws(tc4), tc4.band(*points), strict=True):
        errors = np.abs(edge.evaluate(*points).stress / stress - 1.0)
        assert errors.mean() < 0.005 and errors.max() < 0.03
        anywhere = random_points((0.0, 5.0), (1e-8, 1e6), (300.0, 1800.0))
        far = edge.evaluate(*anywhere)
        assert (far.d_rate * anywhere[1] / far.stress).min() > -1e-9 and far.stress.min() > 0.0


def test_without_friction_or_heat_the_load_has_the_laws_own_band():
    case = build_case(UPSETTING | {"material": {"law": banded()}, "heat": {"mode": "isothermal"}})
    results, plain = run(case, band=True), run(case)
    factors = np.exp([-WIDTH, WIDTH])
    band, history = results.summary["band"], results.history
    assert band["peak_force_kN"] == pytest.approx(plain.summary["peak_force_kN"] * factors, 0.005)
    assert np.array_equal(history["force_kN"], plain.history["force_kN"])
    assert history["force_kN_high"][3:] == pytest.approx(factors[1] * history["force_kN"][3:], 0.01)
    assert "band" not in plain.summary


@pytest.mark.parametrize(("tables", "key"), [(UPSETTING, "force_kN"), (TAYLOR, "length_mm")])
def test_the_command_puts_the_band_in_every_output(tmp_path, capsys, tables, key):
    case, out = write_case(tmp_path, banded(), tables), tmp_path / "out"
    assert main(["simulate", str(case), "-o", str(out), "--band"]) == 0
    assert "Within the law's 90% band" in capsys.readouterr().out
    summary = json.loads((out / "summary.json").read_text())
    history = np.genfromtxt(out / "history.csv", delimiter=",", names=True)
    for name in (key, "max_temperature_K"):
        low, high = summary["band"][name]
        assert low <= summary[name] <= high
        assert np.all(history[f"{name}_low"] <= history[name])
        assert np.all(history[f"{name}_high"] >= history[name])
        assert history[f"{name}_high"][-1] == pytest.approx(high, rel=0.005) and low < high
    assert "Shading is the law" in (out / "report.html").read_text(encoding="utf-8")


def test_an_edge_that_melts_leaves_the_run_and_names_the_cause(tmp_path, capsys):
    law = banded(width=1.0).with_properties(melting_temperature=320.0)
    case = write_case(tmp_path, law, UPSETTING)
    assert main(["simulate", str(case), "-o", str(tmp_path / "out"), "--band"]) == 1
    assert "the run at its upper edge stopped" in capsys.readouterr().err
    assert json.loads((tmp_path / "out/summary.json").read_text())["status"] == "finished"


def test_a_run_interrupted_in_its_band_keeps_its_own_steps(tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    case = write_case(tmp_path, banded(), UPSETTING)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(band_module.Band, "finish", interrupt)
        simulate(case, tmp_path / "out", band=True)
    summary = simulate(case, tmp_path / "out", band=True).summary
    assert summary["resumed_at_s"] == summary["time_s"] and summary["band"]["message"] is None


def test_a_reader_that_has_gone_does_not_abort_the_solver(tmp_path):
    case = write_case(tmp_path, banded(), TAYLOR)
    words = [sys.executable, "-um", "flowstress.cli.main", "simulate", case, "-o", tmp_path / "out"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_a_law_without_a_band_is_refused_before_any_work(tmp_path):
    case = write_case(tmp_path, Law.load("copper-johnson-cook"), UPSETTING)
    with pytest.raises(FlowstressError, match=r"material\.law: .* has no uncertainty band"):
        simulate(case, tmp_path / "out", band=True)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("tables", "refused"),
    [
        (UPSETTING, True),
        (TAYLOR, True),
        (UPSETTING | {"press": {"reduction": 0.2, "strain_rate": "0.5 / s"}}, True),
        (UPSETTING | {"press": {"reduction": 0.2, "strain_rate": "0.1 / s"}}, False),
        (UPSETTING | {"press": {"reduction": 0.2, "speed": "1 mm / s"}}, False),
        (UPSETTING | {"press": {"reduction": 0.8, "speed": "1 mm / s"}}, True),
        (UPSETTING | {"heat": {"mode": "isothermal"}}, False),
        (UPSETTING | {"heat": {"mode": "adiabatic", "fraction": 0}}, False),
        (TAYLOR | {"heat": {"mode": "isothermal"}}, False),
    ],
)
def test_heat_that_the_curves_held_is_not_added_again(tables, refused):
    law = Law.load("copper-johnson-cook")
    build_case(tables | {"material": {"law": law}})
    held = tables | {"material": {"law": law.replace(provenance={"held_heat": {"from_rate": 1}})}}
    if refused:
        with pytest.raises(FlowstressError, match=r"heat\.mode: .*--material.*--heating none"):
            build_case(held)
    else:
        build_case(held)
