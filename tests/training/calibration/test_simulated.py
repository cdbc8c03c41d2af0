"""The real forward model, alone and behind the command."""

import importlib.util

import numpy as np
import pytest

from flowstress.fem_examples.specimens import Simulator
from flowstress.plugin import FlowstressError, Law
from flowstress.plugin.experiment import Experiment, Surroundings
from flowstress.training.calibration import calibrate

needs_dolfinx = pytest.mark.skipif(not importlib.util.find_spec("dolfinx"), reason="no DOLFINx")
STRAIN = np.linspace(0.0, 0.4, 11)


@pytest.fixture(scope="module")
def simulator():
    with Simulator(2) as opened:
        yield opened


def squeeze(bore=0.0, friction=0.0, kelvin=1200.0, **around):
    return Experiment(8.0, 12.0, bore, kelvin, STRAIN, STRAIN, friction, Surroundings(**around), 6)


@needs_dolfinx
def test_without_friction_or_heat_a_cylinder_and_a_ring_give_the_law(simulator, softening_law):
    tests = [squeeze(bore, mode="isothermal") for bore in (0.0, 6.0)]
    for width, response in zip((12.0, 6.0), simulator(softening_law, tests), strict=True):
        strain, work = response.strain[5:], response.work
        expected = softening_law.evaluate(strain, 1.0, 1200.0).stress
        np.testing.assert_allclose(response.stress[5:], expected, rtol=0.005)
        np.testing.assert_allclose(response.width[5:], width * np.exp(0.5 * strain), rtol=0.002)
        np.testing.assert_allclose((work.share * work.rate).sum(axis=1)[5:], 1.0, rtol=0.01)


@needs_dolfinx
def test_the_shares_of_work_predict_the_change_of_force(simulator, softening_law):
    flow = softening_law.document["flow"]
    coefficients = np.reshape(flow["coefficients"], (len(flow["strain_knots"]) + 2, -1))
    tilt = 0.002 * np.arange(len(coefficients))[:, None]
    other = softening_law.replace(flow=flow | {"coefficients": (coefficients + tilt).ravel()})
    test = squeeze(friction=0.5, mode="isothermal")
    (before,), (after,) = (list(simulator(law, [test])) for law in (softening_law, other))
    places = before.work[1:]
    change = np.log(other.evaluate(*places).stress / softening_law.evaluate(*places).stress)
    predicted = (before.work.share * change).sum(axis=1)[-1]
    assert np.log(after.stress[-1] / before.stress[-1]) == pytest.approx(predicted, rel=0.1)


@needs_dolfinx
def test_cold_anvils_chill_a_waiting_specimen_and_errors_come_back(simulator, softening_law):
    tests = [squeeze(), squeeze(anvil_temperature=1100.0, dwell=3.0)]
    even, chilled = simulator(softening_law, tests)
    assert chilled.thermocouple[0] < even.thermocouple[0] - 30.0
    with pytest.raises(FlowstressError, match="melting point"):
        list(simulator(softening_law, [squeeze(kelvin=2500.0)]))


@needs_dolfinx
def test_the_command_recovers_a_law_and_reports_it(lab, simulator, command, tmp_path):
    tests = lab(model=simulator, celsius=(870, 950), rates=(0.1, 1.0, 10.0), friction=0.25)
    tests.divisions = 12
    (rig := tmp_path / "rig.toml").write_text("[mesh]\ndivisions = 6\n")
    output = tmp_path / "law.json"
    code, out, errors = command(
        "calibrate", tests.write(), "--material", "titanium", "--rig", rig, "-o", output
    )
    assert code == 0, errors
    law = Law.load(output)
    misses = tests.errors(law)
    assert misses.mean() < 0.01 and misses.max() < 0.04
    found = law.document["provenance"]["calibration"]["friction"]["factor"]
    assert found == pytest.approx(0.25, abs=0.04)
    assert "Round 2" in errors and "The simulated forces are" in out
    page = (tmp_path / "law-calibration.html").read_text()
    assert page.index("Inputs") < page.index("caveats") < page.index("Measured force")


@needs_dolfinx
def test_four_tests_settle(shared, simulator):
    """With so few, two sets of the correction's sizes could take turns for ever."""
    names = ["tests.csv", *(f"test{number:02}.csv" for number in (6, 7, 10, 11))]
    files = [shared("data/simulated/steel-compression") / name for name in names]
    law = calibrate(files, simulator, material="steel", model="prior").law
    assert law.document["provenance"]["calibration"]["rounds"] <= 4
    assert law.document["validation"]["fitted_error"] < 0.015


def test_without_dolfinx_the_command_says_how_to_get_it(command, monkeypatch, tmp_path):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    code, _, errors = command("calibrate", tmp_path, "-o", tmp_path / "law.json")
    assert code == 1 and "need DOLFINx" in errors
