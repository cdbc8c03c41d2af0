"""Known laws, friction and heat loss are recovered through a forward model in closed form."""

import dataclasses
import itertools
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from flowstress.plugin import FlowstressError, Law, johnson_cook, load_properties
from flowstress.plugin.caveats import caveats
from flowstress.training.calibration import calibrate
from flowstress.training.calibration.correction import _applied
from flowstress.training.calibration.measurements import read_measurements
from flowstress.training.calibration.rig import Rig, read_rig
from flowstress.training.calibration.sensitivity import evidence_of
from flowstress.training.curves.loading import DataOptions

QUICK = {"material": "titanium", "model": "prior"}


def measurements(folder, **options):
    properties = load_properties("titanium")
    return read_measurements([folder], properties, DataOptions(**options), Rig())[1]


def test_law_and_friction_are_recovered(lab, quick_model, tmp_path):
    tests = lab()
    result = calibrate(tests.write(), quick_model, **QUICK)
    assert result.friction.factor == pytest.approx(0.4, abs=0.01)
    assert result.friction.source == "barrelling"
    errors = tests.errors(result.law)
    assert errors.mean() < 0.01 and errors.max() < 0.04
    result.law.save(tmp_path / "law.json")
    law = Law.load(tmp_path / "law.json")
    assert "held_heat" not in law.document["provenance"]
    assert "already corrected" not in " ".join(caveats(law))


def test_unknown_friction_is_said_and_widens_the_band_until_a_ring_tells_it(lab, quick_model):
    tests = lab(barrelling=False)
    blind = calibrate(tests.write(), quick_model, **QUICK)
    assert blind.friction.source == "assumed"
    assert any("cannot tell the friction factor" in line for line in caveats(blind.law))
    tests.add_ring()
    told = calibrate(tests.folder, quick_model, **QUICK)
    assert (told.friction.source, told.tests[-1].label) == ("rings", "ring r1")
    assert told.friction.factor == pytest.approx(0.4, abs=0.01)
    assert tests.errors(told.law).mean() < 0.01 < tests.errors(blind.law).mean()
    wide, narrow = (np.ptp(np.log(r.law.band(0.5, 0.3, 1198.15))) for r in (blind, told))
    assert wide > 1.5 * narrow


def test_rings_with_records_give_the_law_too(lab, quick_model):
    tests = lab(bore=5.0)
    result = calibrate(tests.write(), quick_model, **QUICK)
    assert result.friction.factor == pytest.approx(0.4, abs=0.01)
    assert tests.errors(result.law).mean() < 0.01


def test_thermocouples_tune_the_heat_loss_or_check_a_given_one(lab, quick_model, tmp_path):
    folder = lab(transfer=40.0, thermocouple=True).write()
    tuned = calibrate(folder, quick_model, **QUICK).law.document["provenance"]
    assert tuned["calibration"]["anvil_transfer_kW_m2_K"] == pytest.approx(40.0, rel=0.15)
    assert tuned["notes"] == []
    (rig := tmp_path / "rig.toml").write_text('[dies]\nheat_transfer = "0 kW/m^2/K"\n')
    checked = calibrate(folder, quick_model, rig=rig, **QUICK)
    assert any("miss the measured thermocouple" in note for note in checked.notes)


def test_a_test_starts_at_the_temperature_that_its_thermocouple_shows(lab, quick_model):
    tests = lab(thermocouple=True, overheated=25.0)
    result = calibrate(tests.write(), quick_model, **QUICK)
    assert tests.errors(result.law).max() < 0.04 and result.tests[0].force_error < 0.01
    assert any("(t0) at 875 °C" in note for note in result.notes)


def test_cold_anvils_are_allowed_for_and_refused_where_the_tests_had_none(
    lab, quick_model, tmp_path
):
    (rig := tmp_path / "rig.toml").write_text('[dies]\ntemperature = "820 degC"\n')
    chilled = lab(anvils=1093.15, rates=(0.1, 1.0, 10.0))
    result = calibrate(chilled.write(), quick_model, rig=rig, **QUICK)
    assert chilled.errors(result.law).mean() < 0.015
    even = lab()
    with pytest.raises(FlowstressError, match=r"too high.*rig.toml, or leave out --rig"):
        calibrate(even.write(), quick_model, rig=rig, **QUICK)
    assert even.errors(calibrate(even.folder, quick_model, **QUICK).law).mean() < 0.01


def test_a_calibration_that_does_not_settle_is_refused(lab, quick_model):
    turns = itertools.cycle([1.02, 0.98])

    def restless(law, experiments):
        factor = next(turns)
        for response in quick_model(law, experiments):
            yield dataclasses.replace(response, stress=factor * response.stress)

    with pytest.raises(FlowstressError, match="did not settle in 6 rounds"):
        calibrate(lab().write(), restless, **QUICK)


def test_a_friction_factor_that_overshoots_is_damped(lab, quick_model):
    def touchy(law, experiments):
        """The rounds bulge twice as fast with friction as the coarse mesh's trend foretells."""
        for test in experiments:
            friction = 2.0 * test.friction - 0.4 if test.divisions > 10 else test.friction
            (wide,) = quick_model(law, [dataclasses.replace(test, friction=friction)])
            yield dataclasses.replace(*quick_model(law, [test]), width=wide.width)

    result = calibrate(lab().write(), touchy, **QUICK)
    assert result.friction.factor == pytest.approx(0.4, abs=0.02)


def test_every_round_of_a_cold_metal_goes_on_hardening(lab, quick_model):
    law, gains = johnson_cook(300.0, 600.0, 0.3).with_properties(**load_properties("titanium")), []

    def watched(law, experiments):
        near, far = law.evaluate([3.0, 8.0], 0.1, 293.15).stress
        gains.append(far / near)
        return quick_model(law, experiments)

    tests = lab(law=law, celsius=(20,), rates=(0.01, 0.1))
    calibrate(tests.write(), watched, friction=0.4, **QUICK)
    assert min(gains) > 1.1


def test_a_closed_form_gets_its_constants_back(lab, quick_model):
    constants = {"A": 900.0, "B": 500.0, "n": 0.4, "C": 0.02, "m": 0.9}
    references = {"reference_rate": 0.01, "reference_temperature": 293.15}
    law = johnson_cook(**constants, **references, melting_temperature=1900.0)
    tests = lab(law=law.with_properties(**load_properties("titanium")), celsius=(20, 200, 400))
    result = calibrate(
        tests.write(),
        quick_model,
        material="titanium",
        model="johnson-cook",
        melting_temperature=1900.0,
    )
    assert tests.errors(result.law).max() < 0.01
    assert result.fit.closed_form.parameters["m"].value == pytest.approx(0.9, rel=0.03)


def test_the_ram_follows_the_recorded_clock(lab):
    tests = lab(speeding=0.8, celsius=(900,), rates=(1.0,))
    (measured,) = measurements(tests.write())
    true, path = tests.run(1173.15, 1.0)[0], measured.experiment
    np.testing.assert_allclose(path.time, np.interp(path.strain, true.strain, true.time), rtol=0.03)


def test_evidence_gives_back_a_uniform_change_despite_the_heat(lab, quick_model, softening_law):
    """A metal that is 5% stronger heats more, so its force is less than 5% higher."""
    (measured,) = measurements(lab(celsius=(850,), rates=(10.0,), friction=0.0).write())
    flow = softening_law.document["flow"]
    weaker = softening_law.replace(
        flow=flow | {"coefficients": np.add(flow["coefficients"], -0.05)}
    )
    (response,) = quick_model(weaker, [measured.experiment])
    assert np.log(measured.stress[-1] / response.stress[-1]) < 0.047
    evidence = evidence_of(weaker, measured, response, 12)
    np.testing.assert_allclose(evidence.wanted, 0.05, atol=0.002)


@given(st.integers(1, 4), st.integers(1, 5), st.integers(0, 100))
def test_the_kronecker_product_is_applied_without_being_formed(first, second, seed):
    generator = np.random.default_rng(seed)
    a, b = (x @ x.T for x in (generator.normal(size=(n, n)) for n in (first, second)))
    rows = generator.normal(size=(3, first * second))
    np.testing.assert_allclose(_applied(rows, a, b), rows @ np.kron(a, b), atol=1e-9)


def test_a_simulation_that_stops_early_is_used_as_far_as_it_went(lab, quick_model):
    def stopping(law, experiments):
        for response in quick_model(law, experiments):
            arrays = {k: v[:30] for k, v in vars(response).items() if isinstance(v, np.ndarray)}
            work = type(response.work)(*(values[:30] for values in response.work))
            yield dataclasses.replace(response, **arrays, work=work, stopped="stopped at a lap")

    tests = lab()
    result = calibrate(tests.write(), stopping, friction=0.4, **QUICK)
    assert any("only as far as the simulation went" in note for note in result.notes)
    assert tests.errors(result.law).mean() < 0.015


@pytest.mark.parametrize(
    ("old", "new", "options", "cause"),
    [
        ("", "", {"material": None}, "needs the metal's young.*--material"),
        ("", "", {"loading": "tension"}, "t0.csv.*: this is a tension test"),
        ("diameter_mm,bore", "other,bore", {}, "needs the specimen's size"),
        ("final_height_mm", "other", {}, "needs a final height"),
        (",12,10,", ",12,14,", {}, "no friction gives a final barrel diameter"),
        (",12,10,,", ",12,10,11,", {}, "a bore under the diameter"),
    ],
)
def test_bad_input_is_refused(lab, quick_model, old, new, options, cause):
    listing = lab(celsius=(900,)).write() / "tests.csv"
    listing.write_text(listing.read_text().replace(old, new))
    with pytest.raises(FlowstressError, match=cause):
        calibrate(listing.parent, quick_model, **QUICK | options)


def test_sizes_without_a_unit_are_asked_about_unless_the_area_shows_it(tmp_path):
    (tmp_path / "tests.csv").write_text("test_id,temperature_C,strain_rate,L0,D0\nt,900,1,1.5,1\n")
    strain = np.linspace(0.0, 0.5, 200)
    stress = np.minimum(5e4 * strain, 100.0)
    table = np.column_stack([strain, stress, 1e-3 * stress * 25.0 * np.pi * np.exp(strain)])
    header = "true_strain,true_stress_MPa"
    np.savetxt(tmp_path / "t.csv", table[:, :2], delimiter=",", header=header, comments="")
    with pytest.raises(FlowstressError, match="'L0' gives no unit: say --unit length=mm"):
        measurements(tmp_path)
    assert measurements(tmp_path, units={"length": "mm"})[0].sizes.height == 1.5
    np.savetxt(tmp_path / "t.csv", table, delimiter=",", header=f"{header},force_kN", comments="")
    assert measurements(tmp_path)[0].sizes.height == pytest.approx(15.0)


def test_a_rig_file_is_read_in_its_units(tmp_path):
    (path := tmp_path / "rig.toml").write_text(
        '[dies]\nfriction = { shear = 0.3 }\ntemperature = "800 degC"\n'
        'heat_transfer = "5000 W/m^2/K"\n[press]\ncompliance = "0.01 mm/kN"\ndwell = "1 min"\n'
    )
    rig = read_rig(path)
    around = rig.surroundings
    found = rig.friction, rig.compliance, around.anvil_temperature, around.anvil_transfer
    assert (*found, around.dwell) == pytest.approx((0.3, 0.01, 1073.15, 5.0, 60.0))
    path.write_text('[press]\ncompliance = "0 mm/kN"\n')
    assert read_rig(path).compliance == 0.0


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[dies]\nheat_transfer = 10", "dies.heat_transfer"),
        ("[dies]\nfriction = 0.3", "{ shear = m }"),
        ("[heat]\nemisivity = 0.5", "did you mean emissivity"),
        ('[press]\ndwell = "-1 s"', "must not be negative"),
    ],
)
def test_a_bad_rig_file_names_its_key(tmp_path, text, cause):
    (path := tmp_path / "rig.toml").write_text(text)
    with pytest.raises(FlowstressError, match=f"rig.toml.*{re.escape(cause)}"):
        read_rig(path)


def test_a_faulty_row_can_be_excluded(lab):
    listing = lab(celsius=(900,)).write() / "tests.csv"
    listing.write_text(listing.read_text().replace(",12,10,", ",12,14,", 1))
    assert len(measurements(listing.parent, exclude="t0")) == 2
    with pytest.raises(FlowstressError, match="no friction gives"):
        measurements(listing.parent, exclude="t1")
