import itertools
import json

import numpy as np
import pytest

from flowstress.plugin import Law

TRUTH = {"sigma_0": 300.0, "sigma_inf": 700.0, "p_0": 0.1, "C": 0.02, "m": 0.9}
CASE = """
kind = "upsetting"
material = { law = "model.json" }
billet = { diameter = "10 mm", height = "10 mm", temperature = "500 K" }
press = { reduction = 0.2, strain_rate = "1 / s" }
dies = { friction = "none" }
heat = { mode = "isothermal" }
mesh = { divisions = 2 }
"""


def voce(strain, rate, temperature):
    factors = (1 + 0.02 * np.log(rate / 0.01)) * (1 - ((temperature - 298.0) / 1635.0) ** 0.9)
    return (700.0 - 400.0 * np.exp(-strain / 0.1)) * factors


def test_voce_fits_serves_as_a_prior_exports_and_simulates(command, lab, tmp_path):
    """The curves are synthetic and isothermal."""
    grid = itertools.product((0.01, 1.0, 50.0), (298.0, 600.0, 900.0))
    rows = [np.broadcast_arrays(lab.strain, *at, voce(lab.strain, *at)) for at in grid]
    data, header = tmp_path / "curves.csv", "plastic_strain,strain_rate,temperature_K,stress_MPa"
    np.savetxt(data, np.hstack(rows).T, delimiter=",", header=header, comments="")
    words = "--material", "titanium", "--heating", "none"
    inside = np.meshgrid([0.02, 0.1, 0.3], [0.1, 10.0], [300.0, 500.0, 800.0])
    for role, tolerance in (("prior", 0.02), ("model", 0.003)):
        path = tmp_path / f"{role}.json"
        assert command("fit", data, f"--{role}", "voce", *words, "-o", path)[0] == 0
        law = Law.load(path)
        np.testing.assert_allclose(law.evaluate(*inside).stress, voce(*inside), rtol=tolerance)
    found = law.document["model"]["parameters"]
    assert {name: entry["value"] for name, entry in found.items()} == pytest.approx(TRUTH, rel=0.01)
    assert law.document["validation"]["held_out"]["hottest"] < 0.005
    assert law.evaluate(2.0, 1e5, 1500.0).stress == pytest.approx(voce(2.0, 1e5, 1500.0), rel=0.01)
    below_references = law.evaluate(0.1, [1e-7, 0.01], [298.0, 100.0]).stress
    assert below_references == pytest.approx([voce(0.1, 0.01, 298.0)] * 2, rel=0.01)
    assert command("export", path, "--to", "abaqus-uhard", "-o", tmp_path / "export")[0] == 0

    pytest.importorskip("dolfinx")
    (tmp_path / "case.toml").write_text(CASE)
    assert command("simulate", tmp_path / "case.toml", "-o", tmp_path / "run")[0] == 0
    force = json.loads((tmp_path / "run/summary.json").read_text())["peak_force_kN"]
    assert force == pytest.approx(voce(0.217, 1.0, 500.0) * np.pi * 25.0 / 0.8e3, rel=0.015)
