import csv

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from flowstress.plugin import FlowstressError, Law, drive_uniaxial, johnson_cook
from flowstress.plugin.heating import Heating
from flowstress.training import fit
from flowstress.training.dynamic import DynamicOptions, adiabatic_curve, fit_closed_form

REFERENCES = {"reference_rate": 0.01, "reference_temperature": 298.0, "melting_temperature": 1933.0}
CASE = """
kind = "upsetting"
material = { law = "law.json" }
billet = { diameter = "5 mm", height = "5 mm", temperature = "298 K" }
press = { reduction = 0.25, strain_rate = "5000 / s" }
dies = { friction = "none" }
heat = { mode = "adiabatic" }
mesh = { divisions = 2 }
"""


@given(
    stress=st.floats(50.0, 3000.0),
    capacity=st.floats(1.0, 5.0),
    start=st.floats(298.0, 1500.0),
    fraction=st.floats(0.0, 1.0),
)
def test_linear_softening_decays_exponentially(stress, capacity, start, fraction):
    law = johnson_cook(stress, m=1.0, **REFERENCES)
    law = law.with_properties(density=1000.0 * capacity, specific_heat=1000.0)
    strain = np.array([[2.0, 0.0], [0.3, 1.0]])
    to_melt = (1933.0 - start) * np.exp(-fraction * stress * strain / capacity / 1635.0)
    found, temperature = adiabatic_curve(law, strain, 1000.0, start, fraction)
    np.testing.assert_allclose(temperature, 1933.0 - to_melt, atol=0.05)
    np.testing.assert_allclose(found, stress * to_melt / 1635.0, rtol=2e-4)


def test_a_varying_specific_heat_matches_an_ode_solver(lab):
    law = johnson_cook(**lab.truth["johnson-cook"], **REFERENCES).with_properties(**lab.properties)
    found = adiabatic_curve(law, lab.strain, 5000.0, 298.0)
    np.testing.assert_allclose(found, lab.exact("johnson-cook", 5000.0, 298.0), rtol=1e-5)


@pytest.mark.parametrize("rate", [0.01, 1.0, 5000.0])
def test_varying_properties_and_the_loss_to_the_anvils_match_an_ode_solver(lab, rate):
    law = johnson_cook(**lab.truth["johnson-cook"], **REFERENCES).with_properties(**lab.properties)
    _, found = Heating(law.properties).curve(law, lab.strain, rate, 298.0, 12.0)
    np.testing.assert_allclose(found, lab.exact("johnson-cook", rate, 298.0, 12.0)[1], 1e-5)


@given(rate=st.floats(1e-4, 1e4), lossless=st.none() | st.floats(1e-3, 1e3))
def test_a_closed_form_assumes_no_height(rate, lossless):
    law = Law.load("ti64-jc-p4")
    heating = DynamicOptions(adiabatic_rate=lossless).heating(law.properties)
    expected = adiabatic_curve(law, 0.3, rate, 298.0)[1] if rate >= (lossless or 1.0) else 298.0
    assert heating.curve(law, 0.3, rate, 298.0)[1] == expected
    usual = Heating(law.properties, adiabatic_rate=lossless)
    assert heating.curve(law, 0.3, rate, 298.0, 15.0) == usual.curve(law, 0.3, rate, 298.0)


def test_a_stated_height_gives_the_law_of_tests_that_lose_part_of_their_heat(lab, kind, tmp_path):
    rows = [
        np.broadcast_arrays(start, rate, lab.strain, lab.exact(kind, rate, start, 12.0)[0])
        for rate in (0.01, 0.3, 3.0)
        for start in (298.0, 573.0)
    ]
    path, header = tmp_path / "slow.csv", "temperature_K,strain_rate,plastic_strain,stress_MPa"
    np.savetxt(path, np.hstack(rows).T, delimiter=",", header=header, comments="")
    sized, unsized = (fit(path, model=kind, material="titanium", height_mm=h) for h in (12.0, None))
    errors = [lab.largest_error(f.law, kind, (0.01, 3.0), (298.0, 573.0)) for f in (sized, unsized)]
    assert errors[0] < 0.005 < errors[1]
    assert "Taken as isothermal: 4 curves" in " ".join(unsized.notes)
    assert "Taken as isothermal" not in " ".join(sized.notes)


@given(rate=st.floats(1e-7, 1e-4), height=st.floats(2.0, 30.0), in_tension=st.booleans())
def test_a_slow_test_stays_where_its_heat_and_its_loss_balance(rate, height, in_tension):
    law = johnson_cook(500.0).with_properties(density=8e3, specific_heat=500.0, conductivity=30.0)
    _, found = Heating(law.properties).curve(law, 0.5, rate, 300.0, height, in_tension)
    now = 1e-3 * height * np.exp(0.5 if in_tension else -0.5)
    assert found - 300.0 == pytest.approx(450e6 * rate * now / 2 * (1e-4 + now / 180.0), rel=0.02)


def test_the_adiabatic_rate_and_a_missing_conductivity_leave_no_loss(lab):
    law = Law.load("ti64-jc-p4")
    adiabatic = adiabatic_curve(law, 0.3, 1.0, 298.0)[1]
    bare = Heating({name: law.properties[name] for name in ("density", "specific_heat")})
    for heating in (bare, Heating(law.properties, adiabatic_rate=1.0)):
        assert heating.curve(law, 0.3, 1.0, 298.0)[1] == adiabatic
    assert 298.0 < Heating(law.properties).curve(law, 0.3, 1.0, 298.0)[1] < adiabatic - 1.0
    assert bare.curve(law, 0.3, 0.9, 298.0)[1] == 298.0


def test_a_driven_point_heats_as_an_adiabatic_test_does():
    law = Law.load("ti64-johnson-cook")
    point = drive_uniaxial(law, -np.linspace(0.001, 0.4, 400), 298.0, rate=1e3, heat_fraction=0.9)
    stress, temperature = adiabatic_curve(law, point.plastic_strain[-1], 1e3, 298.0)
    assert point.temperature[-1] == pytest.approx(temperature, abs=1.0)
    assert -point.axial_stress[-1] == pytest.approx(stress, rel=0.01)


def test_a_huge_strain_ends_near_melting():
    stress, temperature = adiabatic_curve(Law.load("ti64-jc-p4"), 40.0, 1e4, 298.0)
    assert 0.0 < stress < 10.0 and 1900.0 < temperature < 1935.0


def test_bad_input_is_named():
    with pytest.raises(FlowstressError, match="lacks density and specific_heat"):
        adiabatic_curve(johnson_cook(100.0), [0.1], 1000.0, 298.0)
    with pytest.raises(FlowstressError, match="plastic strain"):
        adiabatic_curve(Law.load("ti64-jc-p4"), [-0.1], 1000.0, 298.0)


def test_a_simulated_adiabatic_compression_reproduces_the_fitted_curve(lab, tmp_path):
    pytest.importorskip("dolfinx")
    from flowstress.fem_examples import simulate

    law = fit_closed_form(lab.curves("jc-p4"), "jc-p4", lab.properties, hold_out=False).law
    law.save(tmp_path / "law.json")
    (tmp_path / "case.toml").write_text(CASE)
    simulate(tmp_path / "case.toml", tmp_path / "run")
    with (tmp_path / "run" / "history.csv").open() as file:
        rows = list(csv.DictReader(file))
    stroke, force, radius = (
        np.array([float(row[name]) for row in rows])
        for name in ("stroke_mm", "force_kN", "mid_radius_mm")
    )
    stress = 1000.0 * force / (np.pi * radius**2)
    strain = -np.log1p(-stroke / 5.0) - stress / 110e3
    flowing = strain > 0.02
    measured = np.interp(strain, lab.strain, lab.exact("jc-p4", 5000.0, 298.0)[0])
    assert strain[-1] > 0.25
    np.testing.assert_allclose(stress[flowing], measured[flowing], rtol=0.01)
    assert law.evaluate(strain[-1], 5000.0, 298.0).stress > 1.1 * stress[-1]
