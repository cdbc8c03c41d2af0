"""Where a solver's form cannot hold the law, the export is right or it refuses."""

import re

import numpy as np
import pytest
from scipy.integrate import solve_ivp

from flowstress.export import export, prepare
from flowstress.export.checks.programs import fortran_driver
from flowstress.export.checks.protocol import solid_requests
from flowstress.plugin import Law


def step(temperature=1100.0):
    requests = solid_requests(1)
    requests["time_step"], requests["increment"][0, 0] = 0.01, 0.01
    requests["old_temperature"] = requests["temperature"] = temperature
    return requests


@pytest.mark.parametrize(("elements", "constant"), [(None, 0), ("solid", 0), ("plane-stress", 1)])
def test_a_vumat_serves_the_elements_that_it_names(laws, material, tmp_path, elements, constant):
    result = export(laws["spline"], "abaqus-vumat", tmp_path, elements=elements)
    assert f"CONSTANTS=1\n{constant}.," in result.files[1].read_text()
    assert any("--elements" in remark for remark in result.remarks)
    requests = step()
    requests["constant"], requests["shears"] = constant, 1
    answer = material("abaqus-vumat").step(requests)
    assert answer["ok"][0] and (abs(answer["stress"][0, 2]) < 1e-6) == (elements == "plane-stress")


@pytest.mark.parametrize("target", ["abaqus-umat", "abaqus-vumat", "ansys-usermat"])
def test_an_update_of_a_learned_law_fails_where_no_temperature_is_set(material, target):
    assert not material(target).step(step(0.0))["ok"][0]
    assert material(target, "linear").step(step(0.0))["ok"][0]


@pytest.mark.parametrize("target", ["abaqus-uhard", "abaqus-vuhard"])
def test_so_does_a_hardening_routine(laws, target, tmp_path):
    export(laws["spline"], target, tmp_path)
    driver = fortran_driver(prepare(laws["spline"], target, tmp_path, {})[1], tmp_path)
    stress = driver.evaluate(np.array([[0.1, 1.0, 0.0], [0.1, 1.0, 1100.0]]))[:, 0]
    assert np.isnan(stress).tolist() == [True, False]


def test_abaqus_may_resample_a_table_only_within_its_tolerance(laws, tmp_path):
    for target, expected in (("abaqus-table", ", RTOL=0.005\n"), ("calculix", "\n")):
        card = export(laws["jc-p4"], target, tmp_path, at_rate=1.0, tolerance=0.005).files[0]
        assert f"*MATERIAL, NAME=FLOWSTRESS{expected}" in card.read_text()


def heating_error(card, law, last_strain):
    """Of the adiabatic stress with the card's specific heat, which has the heat fraction in it."""
    row = re.search(r"\$ +CP .*\n(.{10})", card.read_text())[1]
    strains = np.linspace(0.0, last_strain, 60)

    def curve(capacity):
        def slope(strain, kelvin):
            work = 1e6 * law.evaluate(strain, 3000.0, kelvin).stress
            return work / law.properties["density"](298.0) / capacity(kelvin)

        path = solve_ivp(slope, strains[[0, -1]], [298.0], t_eval=strains, rtol=1e-8)
        return law.evaluate(strains, 3000.0, path.y[0]).stress

    exact = curve(lambda kelvin: law.properties["specific_heat"](kelvin) / 0.9)
    return np.abs(curve(lambda _: float(row)) / exact - 1.0).max()


def test_one_specific_heat_holds_as_far_as_the_export_says(tmp_path):
    law = Law.load("ti64-johnson-cook")
    result = export(law, "ls-dyna", tmp_path, units="SI")
    reach = float(re.search(r"up to plastic strain (\d\.\d+)", " ".join(result.remarks))[1])
    assert reach > 1.0 and heating_error(result.files[0], law, reach) < 0.01


def test_a_strain_that_no_specific_heat_reaches_is_exported_with_its_error(tmp_path):
    law = Law.load("ti64-johnson-cook")
    result = export(law, "ls-dyna", tmp_path, units="SI", max_strain=2.0)
    stated = float(re.search(r"By 2 it is up to ([\d.]+)% off", " ".join(result.remarks))[1])
    assert 0.01 < heating_error(result.files[0], law, 2.0) < stated / 100


def test_the_note_has_the_laws_caveats_as_text(laws, tmp_path):
    law = laws["linear"].replace(provenance={"assumptions": ["Dry <script>\n# dies."]})
    note = export(law, "c", tmp_path).files[-1].read_text()
    assert "\n- Dry \\<script\\> # dies.\n" in note.partition("## The law's caveats")[2]
