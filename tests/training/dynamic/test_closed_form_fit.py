import dataclasses

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flowstress.plugin import FlowstressError, Law
from flowstress.training.curves.loading import DataOptions, load_curves
from flowstress.training.dynamic import DynamicOptions, fit_closed_form


@pytest.fixture(scope="session")
def fit(lab):
    def run(curves, kind="jc-p4", hold_out=False, **options):
        options = DynamicOptions(**options)
        return fit_closed_form(curves, kind, lab.properties, options, hold_out=hold_out)

    return run


def test_exact_curves_give_back_every_parameter(lab, fit, kind):
    result = fit(lab.curves(kind), kind, hold_out=True)
    values = {name: parameter.value for name, parameter in result.parameters.items()}
    assert values == pytest.approx(lab.truth[kind], rel=0.01)
    assert result.law.document["model"]["undetermined"] == []
    assert result.law.document["validation"]["fitted_error"] < 2e-4
    assert result.law.document["validation"]["held_out_error"] < 2e-3
    assert result.settled_strain == 0.02


@pytest.mark.parametrize("rates", [(0.01, 1000.0, 5000.0), (1000.0, 3000.0, 8000.0)])
def test_noisy_file_gives_the_isothermal_law_within_two_percent(lab, fit, kind, rates, tmp_path):
    curves = lab.curves(kind, rates, error=lab.noise(1))
    rows = np.hstack(
        [np.broadcast_arrays(c.temperature, c.rate, c.strain, c.stress) for c in curves]
    )
    header = "temperature_K,strain_rate,strain,stress_MPa"
    np.savetxt(tmp_path / "bar.csv", rows.T, delimiter=",", header=header, comments="")
    loaded = load_curves(tmp_path / "bar.csv", {}, DataOptions(strain="plastic")).curves
    assert lab.largest_error(fit(loaded, kind).law, kind, rates) < 0.02
    assert lab.largest_error(fit(loaded, kind, heat_fraction=0.0).law, kind, rates) > 0.04


def test_ringing_and_a_long_ramp_are_left_out(lab, fit, kind):
    strain = lab.strain
    random = np.random.default_rng(0)

    def bar(rate):
        ringing = np.sin(2.0 * np.pi * (strain / 0.02 + random.random())) * np.exp(-strain / 0.1)
        return (rate > 100.0) * (0.05 * ringing - 0.9 * np.maximum(1.0 - strain / 0.035, 0.0))

    curves = lab.curves(kind, error=bar)
    result = fit(curves, kind)
    assert result.settled_strain >= 0.03
    assert lab.largest_error(result.law, kind) < 0.01
    assert lab.largest_error(fit(curves, kind, settled_strain=0.02).law, kind) > 0.02


def test_isothermal_curves_lose_their_softening(lab, fit):
    for curve in fit(lab.curves("jc-p4")).isothermal_curves:
        expected = lab.stress("jc-p4", curve.strain, curve.rate, curve.temperature)
        np.testing.assert_allclose(curve.stress, expected, rtol=1e-3)


def test_a_curve_corrected_for_heating_is_not_heated_again(lab, fit):
    corrected = [c.corrected("heating", {}) for c in fit(lab.curves("jc-p4")).isothermal_curves]
    assert lab.largest_error(fit(corrected).law, "jc-p4") < 2e-3


def test_the_tested_box_includes_the_heating_and_the_file_keeps_everything(lab, fit, tmp_path):
    fit(lab.curves("jc-p4"), hold_out=True).law.save(tmp_path / "law.json")
    law = Law.load(tmp_path / "law.json")
    hottest = lab.exact("jc-p4", 5000.0, 873.0)[1][-1]
    assert law.tested_box.temperature == pytest.approx((298.0, hottest), abs=1.0)
    low, high = law.document["model"]["parameters"]["m"]["interval"]
    assert low < law.document["flow"]["m"] < high
    assert len(law.document["validation"]["held_out"]) == 5


def test_a_held_out_rate_has_no_say_in_its_own_prediction(lab, fit):
    """The curves are isothermal, as a test that is too strong would also be scored hotter."""
    curves = [
        lab.curve(rate, start, lab.stress("jc-p4", lab.strain, rate, start) * level)
        for rate, level in ((0.01, 1.0), (1000.0, 1.0), (4900.0, 1.25), (5000.0, 1.25))
        for start in (298.0, 573.0)
    ]
    held = fit(curves, hold_out=True, heat_fraction=0.0).law.document["validation"]["held_out"]
    assert held["fastest"] == pytest.approx(1.0 - 1.0 / 1.25, abs=1e-3)


def test_neither_of_two_rates_is_held_out(lab, fit):
    result = fit(lab.curves("jc-p4", rates=(0.01, 2980.0, 3050.0)), hold_out=True)
    assert set(result.law.document["validation"]["held_out"]) == {"hottest", "coldest", "scattered"}


def test_one_rate_cannot_determine_c(lab, fit, kind):
    result = fit(lab.curves(kind, rates=(3000.0,), error=lab.noise(2)), kind)
    assert (result.parameters["C"].status, result.parameters["m"].determined) == ("assumed", True)
    assert any("cannot determine C" in note for note in result.notes)
    assert lab.largest_error(result.law, kind, rates=(3000.0,)) < 0.02
    name, truth = next(iter(lab.truth[kind].items()))
    assert result.parameters[name].interval[0] < truth < result.parameters[name].interval[1]


@pytest.mark.parametrize("seed", range(4))
def test_one_starting_temperature_cannot_determine_m(lab, fit, kind, seed):
    rates = (2000.0, 2500.0, 3000.0)
    result = fit(lab.curves(kind, rates, (298.0,), lab.noise(seed)), kind)
    assert "m" in result.law.document["model"]["undetermined"]
    m = result.parameters["m"]
    assert (m.value, m.status, m.interval) == (1.0, "assumed", (0.5, 1.5))
    stress, _ = result.predict(result.isothermal_curves[1], lab.strain[10:])
    np.testing.assert_allclose(stress, lab.exact(kind, 2500.0, 298.0)[0][10:], rtol=0.02)


def test_a_slow_curve_shows_m_only_through_the_heat_fraction(lab, fit):
    m = fit(lab.curves("jc-p4", starts=(298.0,))).parameters["m"]
    assert (m.value, m.status, m.determined) == (pytest.approx(0.85, abs=0.005), "fitted", False)


def test_a_yield_stress_that_the_curves_leave_open_does_not_sink(lab, fit):
    stress = 1200.0 * np.maximum(lab.strain, 1e-3) ** 0.08
    noise = lab.noise(0)
    result = fit([lab.curve(0.01, 298.0, stress * (1.0 + noise(0.01)))], "johnson-cook")
    assert result.parameters["A"].status == "assumed"
    assert result.law.evaluate(0.0, 0.01, 298.0).stress > 0.6 * 1200.0 * 0.002**0.08


@pytest.mark.parametrize("seed", range(6))
def test_a_short_bar_curve_does_not_swing_the_quartic_before_it(lab, fit, seed):
    stress = lab.exact("jc-p4", 3000.0, 298.0)[0]
    noisy = stress * (1.0 + lab.noise(seed)(3000.0))
    law = fit([lab.curve(3000.0, 298.0, noisy[:45], lab.strain[:45])], settled_strain=0.05).law
    assert law.evaluate(0.0, 3000.0, 298.0).stress == pytest.approx(stress[0], rel=0.2)


def test_references_lie_below_every_test(lab, fit):
    curves = [
        lab.curve(rate, start, (1000.0 + 500.0 * lab.strain) * level)
        for rate, start, level in [(1e-4, 77.0, 1.5), (1e-4, 298.0, 1.0), (0.5, 298.0, 1.1)]
    ]
    law = fit(curves).law
    assert law.document["flow"]["reference_rate"] == 1e-4
    assert law.document["flow"]["reference_temperature"] == 77.0
    assert law.document["validation"]["fitted_error"] < 1e-3


def test_a_saturating_metal_does_not_soften_past_its_tests(lab, fit):
    stress = 320.0 - 300.0 * np.exp(-lab.strain / 0.06)
    result = fit([lab.curve(0.01, 298.0, stress)])
    quartic = np.polynomial.Polynomial(result.law.document["flow"]["k"])
    assert quartic.deriv()(0.3) < 0.0
    assert result.law.evaluate(3.0, 0.01, 298.0).stress == pytest.approx(320.0, rel=0.03)


def test_real_softening_is_kept(lab, fit):
    stress = 500.0 + 1000.0 * lab.strain - 3000.0 * lab.strain**2
    law = fit([lab.curve(0.01, 298.0, stress)]).law
    np.testing.assert_allclose(law.evaluate(lab.strain, 0.01, 298.0).stress, stress, rtol=1e-3)


def test_parameters_can_be_fixed_and_bounded(lab, fit):
    result = fit(lab.curves("jc-p4"), fixed={"k4": 0.0}, bounds={"m": (1.0, None)})
    assert result.law.document["flow"]["k"][4] == 0.0
    assert (result.parameters["k4"].status, result.parameters["k4"].interval) == ("fixed", None)
    assert result.parameters["m"].status == "at bound"
    assert result.parameters["m"].interval[0] == 1.0 == pytest.approx(result.parameters["m"].value)


def test_fixing_everything_scores_a_given_law(lab, fit, kind):
    result = fit(lab.curves(kind), kind, fixed=lab.truth[kind])
    assert result.law.document["validation"]["fitted_error"] < 1e-4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fixed": {"A": 900.0}}, "JC-P4 has no parameter A"),
        ({"fixed": {"C": -0.1}}, "C must be 0 or more"),
        ({"fixed": {"k2": float("nan")}}, "k2 must be finite"),
        ({"fixed": {"m": 1.0}, "bounds": {"m": (0.5, 2.0)}}, "both fixed and bounded"),
        ({"bounds": {"m": (2.0, 1.0)}}, "lower bound of m"),
        ({"fixed": dict(k0=900.0, k1=-9000.0, k2=0.0, k3=0.0, k4=0.0)}, "not a usable law"),
        ({"heat_fraction": 90.0}, "between 0 and 1"),
        ({"confidence": 95.0}, "confidence must be a fraction"),
        ({"reference_rate": 0.0}, "reference rate must be positive"),
        ({"settled_strain": 0.5}, "every curve ends before it has settled"),
        ({"melting_temperature": 700.0}, "synthetic.csv: .* past melting"),
    ],
)
def test_bad_options_are_named(lab, fit, options, message):
    with pytest.raises(FlowstressError, match=message):
        fit(lab.curves("jc-p4"), **options)


def test_missing_properties_are_named_with_their_option(lab):
    with pytest.raises(FlowstressError, match=r"density and specific_heat and melting.*--material"):
        fit_closed_form(lab.curves("jc-p4"), "jc-p4", {})
    with pytest.raises(FlowstressError, match="--melting-temperature"):
        fit_closed_form(lab.curves("jc-p4", rates=(0.01,)), "jc-p4", {})


def test_a_curve_that_never_settles_is_left_out_with_a_note(lab, fit):
    short = lab.curve(9000.0, 298.0, np.full(8, 50.0), lab.strain[:8])
    result = fit([*lab.curves("jc-p4"), short])
    assert any("Left out" in note and "9000" in note for note in result.notes)
    assert lab.largest_error(result.law, "jc-p4") < 1e-3


@settings(max_examples=25)
@given(
    kind=st.sampled_from(["jc-p4", "johnson-cook"]),
    rates=st.sets(st.sampled_from([0.01, 1000.0, 3000.0, 5000.0]), min_size=1),
    starts=st.sets(st.sampled_from([298.0, 573.0, 873.0]), min_size=1),
    points=st.integers(30, 121),
    seed=st.integers(0, 1000),
)
def test_any_design_gives_a_law_that_is_safe_everywhere(
    lab, fit, kind, rates, starts, points, seed
):
    curves = [
        dataclasses.replace(curve, strain=curve.strain[:points], stress=curve.stress[:points])
        for curve in lab.curves(kind, sorted(rates), sorted(starts), lab.noise(seed, scatter=0.02))
    ]
    result = fit(curves, kind)
    grid = np.meshgrid([0.0, 0.1, 3.0], [0.0, 1.0, 1e7], [0.0, 298.0, 1933.0, 5000.0])
    flow = result.law.evaluate(*grid)
    assert np.isfinite(flow).all() and (flow.stress > 0.0).all()
    assert result.law.document["validation"]["fitted_error"] < 0.05
    assert all(p.interval[0] <= p.value <= p.interval[1] for p in result.parameters.values())
