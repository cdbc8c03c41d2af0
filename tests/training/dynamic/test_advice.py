"""Each refusal's advice is read from its message and followed. The curves are synthetic."""

import itertools
import re
import shlex

import numpy as np
import pytest

from flowstress.plugin import FlowstressError, Law, Property
from flowstress.training import fit, law_from_function
from flowstress.training.dynamic import (
    DynamicOptions,
    adiabatic_curve,
    estimate_law,
    fit_closed_form,
)
from flowstress.training.fitting import fit_curves
from flowstress.training.learning import MOST_CONDITIONS, check_temperature_order
from flowstress.training.validation import curve_errors

UPTURN_ENDS = {0.1: 0.5, 1000.0: 0.15, 2500.0: 0.15, 1e4: 0.22, 2e4: 0.25, 4.5e4: 0.3}


def upturn(strain, rate, temperature):
    """Johnson-Cook with a drag term that it cannot follow."""
    softening = 1 - (np.maximum(temperature - 298.0, 0.0) / 1635.0) ** 0.9
    hardening = 950 + 520 * strain**0.4
    return hardening * (1 + 0.014 * np.log(rate / 0.01) + 0.3 * (rate / 5e4) ** 0.8) * softening


def hot(strain, rate, temperature):
    power = (rate * np.exp(40_000 / temperature) / 1e13) ** 0.2
    return 80 * np.arcsinh(power) * (strain + 0.02) ** 0.15


@pytest.fixture
def upturn_curves(lab):
    curves = []
    for rate, end in UPTURN_ENDS.items():
        strain, temperature, stress = np.linspace(0.0, end, 121), 298.0, []
        for now in strain:
            stress.append(upturn(now, rate, temperature))
            capacity = 4430.0 * lab.properties["specific_heat"](temperature)
            temperature += (rate > 1) * 0.9e6 * stress[-1] * strain[1] / capacity
        curves.append(lab.curve(rate, 298.0, np.array(stress), strain))
    return curves


@pytest.fixture
def run(command, tmp_path):
    """Fits curves or a file by the command line; gives the law or None, and what was printed."""

    def fit(curves, *words):
        path = tmp_path / "curves.csv"
        if isinstance(curves, list):
            rows = [np.broadcast_arrays(c.temperature, c.rate, c.strain, c.stress) for c in curves]
            header = "temperature_K,strain_rate,plastic_strain,stress_MPa"
            np.savetxt(path, np.hstack(rows).T, delimiter=",", header=header, comments="")
        else:
            path = curves
        code, output, errors = command("fit", path, "-o", tmp_path / "law.json", *words)
        return (None, errors) if code else (Law.load(tmp_path / "law.json"), output)

    return fit


def advised(message, metal="titanium"):
    return (
        re.search(r"add (--prior \S+ --material NAME)", message)[1].replace("NAME", metal).split()
    )


def error(law, truth, rates, temperatures, end=0.3):
    grid = np.meshgrid(np.linspace(0.02, end, 15), rates, temperatures)
    return np.abs(law.evaluate(*grid).stress / truth(*grid) - 1.0)


def test_bar_curves_at_one_temperature_take_one_message(run, upturn_curves):
    law, message = run(upturn_curves)
    assert law is None
    law, output = run(upturn_curves, *advised(message))
    errors = error(law, upturn, list(UPTURN_ENDS), 298.0)
    assert errors.mean() < 0.02 and errors.max() < 0.05
    assert "cannot determine C, so" not in output and "anomaly" not in output


def test_an_upturn_does_not_bend_the_hardening_or_ask_for_more_rates(lab, upturn_curves, kind):
    result = fit_closed_form(upturn_curves, kind, lab.properties, hold_out=False)
    assert result.parameters["C"].status == "fitted"
    assert result.parameters["m"].value == pytest.approx(0.9, abs=0.05)
    strain = np.linspace(0.02, 0.5, 20)
    ratio = result.law.evaluate(strain, 0.1, 298.0).stress / upturn(strain, 0.1, 298.0)
    assert np.ptp(ratio) < 0.02
    notes = " ".join(result.notes)
    assert f"--prior {kind} and no --model" in notes and "slower" not in notes


@pytest.mark.parametrize(
    ("starts", "words"), [((298.0, 573.0, 873.0), ()), ((298.0,), ("--model", "arrhenius"))]
)
def test_bar_curves_at_one_rate_take_one_message(lab, run, starts, words):
    curves = lab.curves("jc-p4", (3000.0,), starts)
    _, message = run(curves, *words)
    assert ("leave out --model" in message) == bool(words)
    law, _ = run(curves, *advised(message))
    # One curve cannot tell its heating from its hardening, so the tests themselves are compared.
    for curve in curves:
        stress, _ = adiabatic_curve(law, curve.strain[8:], curve.rate, curve.temperature)
        np.testing.assert_allclose(stress, curve.stress[8:], rtol=0.02)


@pytest.mark.parametrize(
    ("rates", "starts", "beside"),
    [
        ((0.01, 0.1, 1.0), (1273.0,), ((0.01, 0.1, 1.0), (1223.0, 1323.0))),
        ((0.1,), (1173.0, 1273.0, 1373.0), ((0.01, 1.0), (1173.0, 1273.0, 1373.0))),
    ],
)
def test_slow_curves_at_one_temperature_or_rate_give_a_law_at_once(lab, run, rates, starts, beside):
    curves = [lab.curve(*at, hot(lab.strain, *at)) for at in itertools.product(rates, starts)]
    _, message = run(curves, "--model", "direct")
    assert message.rstrip().endswith("leave out --model and --recipe")
    law, output = run(curves)
    assert error(law, hot, rates, starts).max() < 0.02
    assert "Every test is at" in output
    grid = np.meshgrid(0.2, *beside)
    low, high = law.band(*grid)
    assert np.all((low < hot(*grid)) & (hot(*grid) < high))


@pytest.mark.parametrize(
    ("name", "metal"),
    [
        ("faults/rate-upturn-advice/bar.csv", "titanium"),
        ("data/impact/steel-rate-upturn.csv", "steel"),
    ],
)
def test_shared_curves_at_one_temperature_take_one_message(run, shared, name, metal):
    _, prior, _, material = advised(run(shared(name))[1], metal)
    result = fit(shared(name), prior=prior, material=material)
    assert curve_errors(result.law, result.curves).mean() < 0.015
    # This adds the law's softening at each specimen's temperature, which it did not learn.
    assert result.law.document["validation"]["fitted_error"] < 0.03


def test_the_test_that_a_note_asks_for_determines_its_parameter(lab):
    def fit(rates, starts):
        curves = lab.curves("johnson-cook", rates, starts, lab.noise(3, 0.01))
        return fit_closed_form(curves, "johnson-cook", lab.properties, hold_out=False)

    notes = " ".join(fit((3000.0,), (298.0,)).notes)
    slow = float(re.search(r"a test at (\S+) /s or slower", notes)[1])
    assert "hundreds of kelvin hotter" in notes
    parameters = fit((slow, 3000.0), (298.0, 573.0)).parameters
    for name in ("C", "m"):
        assert parameters[name].value == pytest.approx(lab.truth["johnson-cook"][name], rel=0.1)


@pytest.mark.parametrize(
    ("wrong", "pattern"),
    [
        ("--settled-strain 0.5", r"give (--settled-strain \S+)"),
        ("--settled-strain 3", r"such as ([\d.]+)"),
        ("--heat-fraction 90", r"such as ([\d.]+)"),
        ("--confidence 95", r"such as ([\d.]+)"),
        ("--reference-temperature '2000 K'", r"give (--reference-temperature '.*')"),
    ],
)
def test_the_value_that_a_refusal_offers_gives_the_law(lab, run, wrong, pattern):
    curves, words = (
        lab.curves("johnson-cook"),
        ["--model", "johnson-cook", "--material", "titanium"],
    )
    wrong = shlex.split(wrong)
    offered = shlex.split(re.search(pattern, run(curves, *words, *wrong)[1])[1])[-1]
    law, _ = run(curves, *words, wrong[0], offered)
    assert lab.largest_error(law, "johnson-cook") < 0.01


@pytest.mark.parametrize(
    ("wrong", "advice", "right"),
    [
        ("", "give --material with .*titanium", "--material titanium"),
        ("--material aluminium", "the --material that was tested", "--material titanium"),
        (
            "--heating none",
            "or --melting-temperature",
            "--heating none --melting-temperature 1933K",
        ),
        ("--material titanium --bound m=2:0.5", "swap", "--material titanium --bound m=0.5:2"),
        (
            "--material titanium --fix k0=900MPa --fix k1=-9GPa"
            " --fix k2=0MPa --fix k3=0MPa --fix k4=0MPa",
            "johnson-cook in place of jc-p4, with no --fix",
            "--material titanium --model johnson-cook",
        ),
    ],
)
def test_the_change_that_a_refusal_names_gives_the_law(lab, run, wrong, advice, right):
    rates = (0.01,) if "--heating" in wrong else (0.01, 1000.0, 5000.0)
    curves = lab.curves("johnson-cook", rates)
    assert re.search(advice, run(curves, "--model", "jc-p4", *wrong.split())[1])
    law, _ = run(curves, "--model", "jc-p4", *right.split())
    assert error(law, lambda *at: lab.stress("johnson-cook", *at), rates, 573.0).max() < 0.015


def test_short_curves_are_given_a_settled_strain_only_if_it_helps(lab):
    def fit(end, **options):
        strain = np.linspace(0.0, end, 30)
        curves = [lab.curve(0.01, 298.0, 900.0 + 2000.0 * strain, strain)]
        return fit_closed_form(curves, "johnson-cook", lab.properties, DynamicOptions(**options))

    with pytest.raises(FlowstressError, match="give --settled-strain") as refusal:
        fit(0.02)
    law = fit(0.02, settled_strain=float(str(refusal.value).split()[-1])).law
    assert law.evaluate(0.015, 0.01, 298.0).stress == pytest.approx(930.0, rel=2e-3)
    with pytest.raises(FlowstressError, match="Check the unit of strain"):
        fit(0.004)


def test_too_many_conditions_are_fitted_at_their_nominal_values(lab):
    strain = lab.strain[::10]
    nominal = list(itertools.product((0.01, 0.1, 1.0), (1173.0, 1273.0, 1373.0)))
    repeats = range(MOST_CONDITIONS // len(nominal) + 1)

    def fit(drift):
        curves = [
            lab.curve(rate, start + drift * k, hot(strain, rate, start), strain)
            for (rate, start), k in itertools.product(nominal, repeats)
        ]
        return fit_curves(curves, model="arrhenius").law

    with pytest.raises(FlowstressError, match="nominal values"):
        fit(0.01)
    assert error(fit(0.0), hot, 0.1, 1273.0).max() < 0.05


def test_a_metal_that_strengthens_with_temperature_is_asked_about(lab, run):
    def ferrite(strain, rate, temperature):
        return hot(strain, rate, temperature) * (
            1 - 0.4 * np.exp(-(((temperature - 1123) / 40) ** 2))
        )

    rates, starts = (0.01, 0.1, 1.0), (1073.0, 1123.0, 1173.0, 1223.0)
    grid = list(itertools.product(rates, starts))
    check_temperature_order([lab.curve(*at, hot(lab.strain, *at)) for at in grid])
    curves = [lab.curve(*at, ferrite(lab.strain, *at)) for at in grid]
    refused, message = run(curves)
    assert refused is None and "the tests at 899.85 °C are" in message
    law, output = run(curves, re.search(r"add (--\S+);", message)[1])
    assert error(law, ferrite, rates, starts).mean() < 0.02
    assert "anomaly" not in output


def test_a_latent_heat_in_the_table_is_no_slip_of_unit():
    law = Law.load("ti64-johnson-cook")
    plain = 526.0
    peaked = Property((298.0, 1800.0, 1900.0), (526.0, 526.0, 3e4))
    curves = [
        adiabatic_curve(law.with_properties(specific_heat=heat), [0.0, 0.2], 3000.0, 298.0)
        for heat in (plain, peaked)
    ]
    np.testing.assert_allclose(*curves)


def test_a_function_that_is_out_of_order_compiles_as_advised():
    def ageing(strain, rate, temperature):
        return (100.0 + 0.05 * temperature) * rate**0.02

    ranges = {"strain": 1.0, "rate": (0.01, 10.0), "temperature": (300.0, 600.0)}
    with pytest.raises(FlowstressError, match="allow_temperature_anomaly=True"):
        law_from_function(ageing, **ranges)
    law = law_from_function(ageing, **ranges, allow_temperature_anomaly=True)
    assert error(law, ageing, 1.0, [300.0, 600.0]).max() < 1e-3


def test_an_estimate_in_the_wrong_unit_is_put_right():
    reference, given = Law.load("ti64-jc-p4"), {"rate": 3000.0, "name": "new"}
    for wrong, advice in (
        ({"strength": 1.6, "properties": {}}, "check its unit"),
        ({"strength": 1600.0, "properties": {"density": 4.54}}, "density of 4.54 kg/m³"),
        ({"strength": 1600.0, "properties": {"melting_temperature": 1.9}}, "in kelvin"),
    ):
        with pytest.raises(FlowstressError, match=advice):
            estimate_law(reference, **given, **wrong)
    right = {"density": 4540.0, "melting_temperature": 1900.0}
    law = estimate_law(reference, **given, strength=1600.0, properties=right)
    assert 1.0 < law.document["provenance"]["estimate"]["scale"] < 1.3
