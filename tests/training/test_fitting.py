import json

import numpy as np
import pytest
import scipy
from hypothesis import given, settings
from hypothesis import strategies as st

from flowstress.cli.reports.fit import curves_figure
from flowstress.plugin import FlowstressError, Law, jc_p4, load_properties
from flowstress.training import fit, law_from_function
from flowstress.training.curves.curve import Curve, as_points
from flowstress.training.curves.curve import Test as Record
from flowstress.training.curves.loading import DataOptions, load_curves
from flowstress.training.dynamic import adiabatic_curve
from flowstress.training.fitting import fit_curves
from flowstress.training.models import arrhenius
from flowstress.training.models.domain import sample
from flowstress.training.models.prior.surface import fit_prior
from flowstress.training.synthetic import write_synthetic_curves
from flowstress.training.validation import curve_errors, split_edge

TEMPERATURES, RATES = (1200.0, 1260.0, 1320.0, 1380.0), (0.01, 0.1, 1.0, 10.0)
STEEL = arrhenius.Constants(0.012, 4.5, 3.5e5, 29.0)


def steel(strain, rate, temperature):
    """Synthetic: an Arrhenius law with hardening to a peak, then softening."""
    shape = 1.0 - 0.4 * np.exp(-strain / 0.05) - 0.2 * strain
    return shape * np.exp(STEEL.log_stress(rate, temperature))


def curves_of(stress, conditions=None, end=0.6):
    strain = end * np.linspace(0.0, 1.0, 48) ** 1.5
    conditions = conditions or [(r, t) for r in RATES for t in TEMPERATURES]
    records = [Record(t, r, strain, stress(strain, r, t)) for r, t in conditions]
    return [Curve(record, strain, record.stress, strain, {}, None) for record in records]


def held_out_errors(curves):
    return fit_curves(curves, hold_out=True).law.document["validation"]["held_out"]


@pytest.fixture(scope="module")
def fitted():
    return fit_curves(curves_of(steel), hold_out=True)


@pytest.fixture(scope="module")
def measured(shared):
    return fit(shared("data/hot/tc4.xlsx"))


def test_a_known_law_comes_back_from_first_yield_and_beyond_its_tests(fitted):
    inside, domain = (
        sample(box, 2000, np.random.default_rng(0))
        for box in (fitted.law.tested_box, fitted.law.domain)
    )
    assert np.abs(fitted.law.evaluate(*inside).stress / steel(*inside) - 1).max() < 0.03
    assert np.abs(fitted.law.evaluate(*domain).stress / steel(*domain) - 1).mean() < 0.03
    validation = fitted.law.document["validation"]
    assert len(validation["held_out"]) == 5 and 0 < validation["held_out_error"] < 0.03


def test_the_spline_follows_its_model_where_no_override_is_reported(measured):
    law, points = measured.law, sample(measured.law.domain, 50_000, np.random.default_rng(7))
    off = np.abs(np.log(law.evaluate(*points).stress) - measured.model.log_stress(*points)) > 1e-3
    for place in law.document["validation"]["spline"]["overridden"]:
        low, high = np.transpose([place[axis] for axis in ("strain", "rate", "temperature")])
        off &= ~np.all((low * (1 - 1e-9) <= points.T) & (high * (1 + 1e-9) >= points.T), axis=1)
    assert not off.any()


def test_tc4_is_within_its_specimens_scatter_of_the_recorded_points(measured):
    strain, errors = np.arange(1, 13) * 0.05, []
    for curve in measured.curves:
        order = np.argsort(curve.test.strain)
        recorded = np.interp(strain, curve.test.strain[order], curve.test.stress[order])
        errors.append(
            measured.law.evaluate(strain, curve.rate, curve.temperature).stress / recorded - 1
        )
    scatter = measured.law.document["validation"]["specimen_scatter"]
    assert len(errors) == 30 and np.abs(errors).mean() < min(scatter, 0.07)


def test_another_seed_gives_tc4_the_same_rate_sensitivity(measured):
    points = np.ix_([0.1, 0.3, 0.6], np.geomspace(1e-3, 10.0, 17), np.linspace(1073, 1283, 15))
    first, second = (
        law.evaluate(*points) for law in (measured.law, fit_curves(measured.curves, seed=1).law)
    )
    change = points[1] * (first.d_rate / first.stress - second.d_rate / second.stress)
    assert np.abs(change).max() < 0.02


def slope_errors(seed, model):
    """Root mean square, in rate and in temperature, of a fit to specimens that scatter by 6%."""
    random = np.random.default_rng(seed)
    grid = [(r, t) for r in (0.001, *RATES) for t in np.linspace(1173.0, 1423.0, 6)]
    curves = curves_of(lambda *at: steel(*at) * np.exp(random.normal(0.0, 0.06)), grid)
    law = fit_curves(curves, model=model).law
    strain, rate, kelvin = np.ix_([0.2, 0.5], np.geomspace(1e-3, 10, 9), np.linspace(1173, 1423, 9))
    found, true = law.evaluate(strain, rate, kelvin), steel(strain, rate, kelvin)
    in_rate = np.log(steel(strain, rate * 1.001, kelvin) / true) / np.log(1.001)
    in_temperature = np.log(steel(strain, rate, kelvin + 0.01) / true) / 0.01
    ratios = np.array([found.d_rate * rate / in_rate, found.d_temperature / in_temperature])
    return np.sqrt(np.mean((ratios / found.stress - 1.0) ** 2, axis=(1, 2, 3)))


def test_the_slopes_do_not_follow_the_specimens_scatter():
    """One campaign's errors depend on its luck: 3% to 9% in rate, and 3% to 14% in temperature."""
    errors = [slope_errors(seed, "prior") for seed in range(8)]
    assert np.all(np.mean(errors, axis=0) < [0.06, 0.08])
    assert np.all(slope_errors(0, "physicsinit") < errors[0] + 0.01)


def test_tc4_has_no_ripples_along_strain(measured):
    points = np.ix_(
        np.linspace(0.03, 0.6, 200), np.geomspace(1e-3, 10, 17), np.linspace(1073, 1283, 22)
    )
    lines = np.log(measured.law.evaluate(*points).stress).reshape(200, -1).T
    # Real curves have one peak; the servo's oscillation would add one every few percent of strain.
    assert max(len(scipy.signal.find_peaks(line, prominence=0.001)[0]) for line in lines) == 1


@pytest.mark.parametrize(("edge", "published"), [("hottest", 0.1434), ("fastest", 0.0892)])
def test_tc4_beats_the_paper_on_held_out_edges(measured, edge, published):
    training, held_out = split_edge(measured.curves, edge)
    law = fit_curves(training).law
    error = curve_errors(law, held_out).mean()
    assert error < published
    # The error that a fit reports, is that of a whole refit.
    assert measured.law.document["validation"]["held_out"][edge] == pytest.approx(error, abs=0.002)


def test_3cr2mo_is_within_one_and_a_half_percent(shared):
    curves = load_curves(
        shared("data/hot/steel-3cr2mo.csv"), {}, DataOptions(strain="plastic")
    ).curves
    assert fit_curves(curves).law.document["validation"]["fitted_error"] < 0.015


def test_the_regressions_give_the_authors_constants(measured):
    curves = split_edge(measured.curves, "hottest")[0]
    stress = np.array(
        [
            np.interp(0.3, *np.array([c.test.strain, c.test.stress])[:, np.argsort(c.test.strain)])
            for c in curves
        ]
    )
    found = arrhenius.regress(stress, *np.transpose([(c.rate, c.temperature) for c in curves]))
    np.testing.assert_allclose(found, [0.0138, 3.00, 568e3, 54.4], rtol=0.02)


@pytest.mark.parametrize(
    "conditions", [None, [(0.01, 1200.0), (0.1, 1380.0), (1.0, 1260.0), (10.0, 1320.0)]]
)
def test_arrhenius_fits_its_own_curves_on_a_grid_or_off_one(conditions):
    curves = curves_of(steel, conditions)
    law = arrhenius.calibrate(curves)
    # The paper's regressions only approximate α, so even exact curves do not come back exactly.
    points = as_points(curves).reshape(4, -1)
    assert np.abs(np.exp(law.log_stress(*points[:3])) / points[3] - 1).mean() < 0.02
    assert law.constants(0.3).activation_energy == pytest.approx(STEEL.activation_energy, rel=0.05)


def test_the_same_seed_gives_the_same_law(fitted):
    flows = [fit_curves(curves_of(steel), seed=seed).law.document["flow"] for seed in (0, 1)]
    assert flows[0] == fitted.law.document["flow"] != flows[1]


def test_held_out_curves_do_not_touch_their_refit():
    def spoilt(strain, rate, temperature):
        return steel(strain, rate, temperature) * (0.5 if temperature == max(TEMPERATURES) else 1)

    curves = curves_of(spoilt)
    training, held_out = split_edge(curves, "hottest")
    reported = held_out_errors(curves)["hottest"]
    assert reported == pytest.approx(1.0, abs=0.03)
    refit = fit_curves(training).law
    assert reported == pytest.approx(curve_errors(refit, held_out).mean(), abs=0.005)


def test_learned_and_closed_form_laws_report_the_same_errors(fitted):
    closed = fit_curves(
        curves_of(steel), model="johnson-cook", properties=load_properties("steel"), hold_out=True
    )
    ours, theirs = (each.law.document["validation"] for each in (fitted, closed))
    assert ours.keys() - theirs.keys() == {"spline", "specimen_scatter"}
    assert not theirs.keys() - ours.keys()
    assert ours["held_out"].keys() == theirs["held_out"].keys()
    assert ours["held_out_error"] < theirs["held_out_error"]


@settings(max_examples=8)
@given(st.floats(0.1, 10), st.integers(0, 1000))
def test_the_prior_ignores_the_scale_of_stress_and_the_order_of_curves(scale, seed):
    curves, generator = curves_of(lambda *at: scale * steel(*at)), np.random.default_rng(seed)
    plain, scaled = (
        fit_prior(curves_of(steel)),
        fit_prior([curves[i] for i in generator.permutation(16)]),
    )
    np.testing.assert_allclose(scaled.mean, plain.mean + np.log(scale), atol=1e-4)


def test_a_short_curve_is_continued_like_its_neighbours():
    curves = curves_of(steel)
    curves[5] = curves_of(steel, [(curves[5].rate, curves[5].temperature)], end=0.06)[0]
    at = np.array([[0.5], [curves[5].rate], [curves[5].temperature]])
    assert np.exp(fit_prior(curves).log_stress(*at)) == pytest.approx(steel(*at), rel=0.02)


def test_a_temperature_anomaly_is_reported_or_let_through():
    def ageing(strain, rate, temperature):
        return steel(strain, rate, temperature) * (
            1 + 0.6 * np.exp(-(((temperature - 1320) / 40) ** 2))
        )

    ordered, free = (
        fit_curves(curves_of(ageing), allow_temperature_anomaly=allow) for allow in (False, True)
    )
    assert "--allow-temperature-anomaly" in " ".join(ordered.notes)
    assert ordered.law.evaluate(0.3, 1.0, np.linspace(1200, 1380, 200)).d_temperature.max() <= 0
    assert np.diff(free.law.evaluate(0.3, 1.0, [1260, 1320]).stress) > 0


def test_a_johnson_cook_prior_gives_the_isothermal_law_of_adiabatic_curves():
    references = {"reference_rate": 0.01, "reference_temperature": 298, "melting_temperature": 1900}
    truth = jc_p4([900, 1500, -3000, 2000, 0], 0.4, 0.02, 0.9, **references)
    truth = truth.with_properties(density=4400, specific_heat=520, melting_temperature=1900)

    def tested(strain, rate, temperature):
        return adiabatic_curve(truth, strain, rate, temperature, 0.9 * (rate > 1))[0]

    curves = curves_of(
        tested, [(r, t) for r in (0.01, 1e3, 5e3) for t in (298.0, 500.0, 700.0)], 0.4
    )
    law = fit_curves(curves, prior="johnson-cook", properties=truth.properties).law
    at = np.ix_(np.linspace(0.03, 0.4, 9), [0.1, 2e3], [350, 600])
    np.testing.assert_allclose(law.evaluate(*at).stress, truth.evaluate(*at).stress, rtol=0.025)


def test_cold_curves_extrapolate_without_the_arrhenius_laws_trends():
    def cold(strain, rate, temperature):
        return (250 + 1300 * strain**0.65) * (1 + 0.004 * np.log(rate)) * (1.2 - temperature / 1400)

    curves = curves_of(cold, [(r, t) for r in (1e-3, 0.1, 10) for t in (293, 373, 473, 573)])
    errors = held_out_errors(curves)
    assert len(errors) == 5 and max(errors.values()) < 0.02


def test_curves_that_the_law_misses_are_named():
    def one_too_strong(strain, rate, temperature):
        return steel(strain, rate, temperature) * (1.5 if (rate, temperature) == (1, 1260) else 1)

    notes = fit_curves(curves_of(one_too_strong), model="arrhenius").notes
    assert "by more than 10%; the worst is 986.85 °C, 1 /s" in notes[0]


def test_too_few_tests_are_refused_with_what_is_needed():
    with pytest.raises(FlowstressError, match=r"too few tests.*two temperatures and two rates"):
        fit_curves(curves_of(steel, [(0.1, 1200.0), (1.0, 1200.0)]))


@pytest.mark.parametrize("model", ["arrhenius", "direct"])
def test_the_command_writes_a_law_with_its_provenance_and_a_report(command, tc4, tmp_path, model):
    data, path = tmp_path / "<b>curves.csv", tmp_path / "laws/law.json"
    write_synthetic_curves(data, tc4, [1073, 1123, 1173], [0.1, 1, 10])
    code, output, _ = command("fit", data, "--model", model, "--material", "titanium", "-o", path)
    assert code == 0 and "held-out" in output
    law = Law.load(path)
    assert law.evaluate(0.3, 1, 1123).stress == pytest.approx(
        tc4.evaluate(0.3, 1, 1123).stress, rel=0.08
    )
    assert law.properties == tc4.properties and str(tmp_path) not in path.read_text()
    assert "<b>curves.csv" in json.dumps(law.document["provenance"])
    report = (tmp_path / "laws/law-fit.html").read_text()
    assert "<b>" not in report and report.count("<img") >= 2
    assert command("fit", data, "-o", data)[0] == 1 and data.read_text().startswith("Synthetic")


def test_the_command_keeps_a_lab_file_named_as_its_output(command, tmp_path):
    first, second = tmp_path / "a.csv", tmp_path / "b.csv"
    for path in (first, second):
        path.write_text("curves")
    code, _, errors = command("fit", "-o", first, second)
    assert code == 1 and "a.csv: this file exists" in errors and first.read_text() == "curves"


def test_the_legend_of_many_rates_leaves_the_plot_its_room(tc4):
    figure = curves_figure(tc4, curves_of(steel, [(r, 1200.0) for r in np.geomspace(1e-3, 10, 30)]))
    figure.draw_without_rendering()
    plot, legend = figure.axes[0].get_window_extent(), figure.legends[0].get_window_extent()
    assert plot.width > 3.5 * figure.dpi and legend.x0 > plot.x1 and legend.y0 >= 0.0


def test_a_python_function_becomes_a_law():
    def hensel_spittel(strain, rate, temperature):
        return (
            900
            * np.exp(-0.0025 * temperature - 0.3 * strain)
            * (strain + 0.01) ** 0.2
            * max(rate, 1e-3) ** 0.13
        )

    ranges = {"strain": 1.0, "rate": (1e-3, 100.0), "temperature": (900.0, 1500.0)}
    law = law_from_function(hensel_spittel, material="steel", **ranges)
    points = sample(law.domain, 2000, np.random.default_rng(3))
    np.testing.assert_allclose(
        law.evaluate(*points).stress, np.vectorize(hensel_spittel)(*points), rtol=1e-3
    )
    constant = law_from_function(lambda *_: 100.0, **ranges)
    np.testing.assert_allclose(constant.evaluate(*points).stress, 100.0, rtol=1e-3)
    for function, cause in [
        (lambda p, r, t: 100 * p, "gives 0 MPa"),
        (lambda p, r, t: 100 * r**-0.1, "falls with rate"),
    ]:
        with pytest.raises(FlowstressError, match=cause):
            law_from_function(function, **ranges)


def test_the_heating_correction_of_training_curves_ignores_held_out_ones(tc4, tmp_path):
    options, corrected = DataOptions(heating="computed"), []
    for name, temperatures in (
        ("all.csv", [1073, 1123, 1173, 1223]),
        ("colder.csv", [1073, 1123, 1173]),
    ):
        write_synthetic_curves(tmp_path / name, tc4, temperatures, [1, 10], noise=0.0)
        corrected.append(load_curves(tmp_path / name, tc4.properties, options))
    training = split_edge(corrected[0].curves, "hottest")[0]
    leaky, alone, expected = (
        np.array([curve.stress for curve in curves])
        for curves in (training, corrected[0].correct_only(training), corrected[1].curves)
    )
    assert np.array_equal(alone, expected) and not np.allclose(leaky, expected)


def test_a_held_out_test_is_predicted_as_recorded_at_its_specimens_temperature(tc4, tmp_path):
    write_synthetic_curves(tmp_path / "a.csv", tc4, [1073, 1123, 1173], [0.1, 1, 10], noise=0.0)
    data = load_curves(tmp_path / "a.csv", tc4.properties, DataOptions(heating="computed"))
    training, held_out = split_edge(data.curves, "fastest")
    refit = fit_curves(data.correct_only(training), model="arrhenius").law
    errors = []
    for curve in held_out:
        stress = refit.evaluate(curve.strain, curve.rate, curve.actual_temperature).stress
        misses = np.abs(stress / curve.uncorrected.stress - 1)
        errors.append(np.trapezoid(misses, curve.strain) / np.ptp(curve.strain))
    reported = fit_curves(data, model="arrhenius", hold_out=True).law.document["validation"]
    assert reported["held_out"]["fastest"] == pytest.approx(np.mean(errors), abs=1e-3)
