"""Synthetic curves with friction, heating or a soft machine added are corrected back."""

import json

import numpy as np
import pytest
import scipy
from corrections import hyperbolic_sine, johnson_cook, relative_errors

from flowstress.plugin import FlowstressError, Property

STEEL = {"density": Property.constant(7700.0), "specific_heat": Property.constant(620.0)}
SIZES = {"height_mm": 15.0, "diameter_mm": 10.0}
PLASTIC = np.linspace(0.0, 0.7, 141)


def heated(lab, celsius, rate):
    """The specimen's temperature along the test."""

    def slope(plastic, temperature):
        height = 0.015 * np.exp(-plastic)
        loss = 2 * (temperature - celsius) / ((1e-4 + height / (6 * 25.0)) * height * rate)
        return (0.9e6 * lab.stress(plastic, rate, temperature) - loss) / (7700.0 * 620.0)

    return scipy.integrate.solve_ivp(slope, (0, 0.7), [celsius], "LSODA", PLASTIC, rtol=1e-8).y[0]


def measured_rows(lab, friction=0.0, heating=True, scatter=0.0):
    rows, random = [], np.random.default_rng(0)
    for celsius, rate in lab.conditions:
        actual = heated(lab, celsius, rate) if heating else np.full(len(PLASTIC), celsius)
        height = lab.height * np.exp(-PLASTIC)
        radius = np.sqrt(lab.area * lab.height / (np.pi * height))
        pressure = lab.stress(PLASTIC, rate, actual) * (
            1 + 2 * friction * radius / (27**0.5 * height)
        )
        pressure *= 1.0 + scatter * random.normal(size=len(PLASTIC))
        points = zip(*lab.with_loading(PLASTIC, pressure), [celsius] * 10 + [*actual], strict=True)
        rows += [[celsius, rate, *point] for point in points]
    return rows


def without_thermocouple(rows):
    return [row[:4] for row in rows]


@pytest.mark.parametrize("scatter", [0.0, 0.005])
def test_friction_and_computed_heating_are_corrected_back(lab, scatter):
    path = lab.table(without_thermocouple(measured_rows(lab, 0.4, scatter=scatter)))
    options = {"friction": 0.4, "heating": "computed", "properties": STEEL, **SIZES}
    loaded = lab.check(path, 0.03, **options)
    assert lab.error([curve.uncorrected for curve in loaded.curves]) > 0.1
    record = json.loads(json.dumps(loaded.provenance))
    assert record["corrections"][2]["friction"] == 0.4
    rise = heated(lab, 900, 10.0)[-1] - 900
    assert record["corrections"][2]["heating"]["largest_K"] == pytest.approx(rise, rel=0.03)
    assert record["assumptions"] == []
    assert not any("uncorrected" in note for note in loaded.notes)


# The correction follows a hyperbolic sine, which it recovers to 0.24%. Johnson-Cook has another
# shape in temperature, and is 1.5% off in the coldest, fastest test, which is extrapolated.
@pytest.mark.parametrize(("law", "limit"), [(hyperbolic_sine, 0.01), (johnson_cook, 0.02)])
def test_titanium_is_corrected_back_at_the_coldest_test_too(tmp_path, law, limit):
    before, after = relative_errors(law, tmp_path)
    assert after.max() < limit and before.max() > 0.1


def test_a_law_learned_from_measurements_is_corrected_back_on_average(tmp_path, tc4):
    """Its bends between the tested temperatures are hidden from any correction."""
    before, after = relative_errors(lambda *point: tc4.evaluate(*point).stress, tmp_path)
    assert after.mean() < 0.02 < before.mean()


def test_a_thermocouple_is_used_without_being_asked(lab):
    path = lab.table(measured_rows(lab), [*lab.header, "TC1 (°C)"])
    assert lab.check(path, 0.015).curves[2].corrections["heating"]["source"] == "thermocouple"
    assert lab.error(lab.load(path, heating="none").curves) > 0.08


def test_a_temperature_column_that_was_measured_gives_the_condition_and_the_heating(lab):
    lab.check(lab.table([[row[4], *row[1:4]] for row in measured_rows(lab)]), 0.015)


def test_a_thermocouple_that_comes_off_is_not_used(lab):
    rows = measured_rows(lab, heating=False)
    for row in rows:
        row[4] -= 60.0 * (row[:2] == [1000, 10.0] and row[2] > 0.4)
    loaded = lab.check(lab.table(rows, [*lab.header, "TC1 (°C)"]))
    assert any("thermocouple: 1000 °C, 10 /s" in note for note in loaded.notes)


def test_uncorrected_fast_tests_are_pointed_out_unless_the_model_heats(lab):
    path = lab.table()
    loaded = lab.load(path, STEEL)
    assert any("uncorrected for heating: 10 curves at 1 to 10 /s" in n for n in loaded.notes)
    assert "already corrected for deformation heating" in loaded.provenance["assumptions"][1]
    assert loaded.provenance["corrections"] == []
    loaded = lab.load(path, model_integrates_heating=True)
    assert "heating" not in " ".join(loaded.notes + loaded.provenance["assumptions"])


def test_barrelling_gives_the_friction_factor(lab):
    """The barrel is built forwards from the factor, with a parabolic side that keeps its volume."""
    factor, height = 0.3, 7.5
    radius = 5.0 * np.sqrt(2.0)
    barrelling = 4 * factor / 3**0.5 / (radius / height + 2 * factor / 27**0.5)
    bulge = barrelling * radius * (15.0 - height) / (4 * height)
    largest = scipy.optimize.brentq(lambda r: 2 * r**2 + (r - bulge) ** 2 - 3 * radius**2, 7, 9)
    rows = without_thermocouple(measured_rows(lab, factor, heating=False))
    loaded = lab.check(
        lab.table(rows), barrel_diameter_mm=2 * largest, final_height_mm=height, **SIZES
    )
    assert loaded.curves[0].corrections["friction"] == pytest.approx(factor)

    header = [*lab.header, "H0 (mm)", "D0 (mm)", "final height (mm)", "barrel diameter (mm)"]
    lab.check(lab.table([[*row, 15, 10, height, 2 * largest] for row in rows], header))


def test_compliance_is_taken_off_the_stroke(lab):
    rows = []
    for condition in lab.conditions:
        force, stroke = lab.force_and_stroke(*lab.curve(*condition, 300))
        rows += [[*condition, *point] for point in zip(stroke + 0.02 * force, force, strict=True)]
    path = lab.table(rows, [*lab.header[:2], "stroke_mm", "force_kN"])
    loaded = lab.check(path, 0.005, compliance_mm_per_kn=0.02, **SIZES)
    assert [curve.elastic_slope for curve in loaded.curves] == pytest.approx([60e3] * 15, rel=0.02)
    assert lab.error(lab.load(path, area="specimen", **SIZES).curves) > 0.05
    lab.check(path, 0.01, **SIZES)
    with pytest.raises(FlowstressError, match="more give than the test shows"):
        lab.load(path, compliance_mm_per_kn=0.2, **SIZES)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"friction": 0.3}, "--height-mm and --diameter-mm"),
        ({"friction": 1.3}, "from 0 to 1"),
        ({"height_mm": float("nan")}, "--height-mm must be above 0"),
        ({"barrel_diameter_mm": 15.0, **SIZES}, "--final-height-mm"),
        ({"barrel_diameter_mm": 11.0, "final_height_mm": 7.5, **SIZES}, "volume"),
        ({"heating": "computed"}, "density and specific_heat; give --material"),
        ({"heating": "thermocouple"}, "no credible record"),
        ({"heating": "computed", "model_integrates_heating": True}, "twice"),
        (
            {
                "heating": "computed",
                "properties": STEEL,
                "exclude": ["950C", "1000C", "1050C", "1100C"],
            },
            "two or more temperatures",
        ),
    ],
)
def test_a_correction_without_its_data_is_an_error(lab, options, message):
    with pytest.raises(FlowstressError, match=message):
        lab.load(lab.table(), **options)


def test_plastic_strain_has_no_compliance_to_correct(lab):
    rows = [[900, 1.0, strain, 100.0] for strain in np.linspace(0.0, 0.5, 20)]
    with pytest.raises(FlowstressError, match="no give"):
        lab.load(lab.table(rows), compliance_mm_per_kn=0.01, strain="plastic", **SIZES)


@pytest.mark.parametrize(("factor", "warned"), [(0.1, False), (0.4, True)])
def test_high_friction_comes_with_the_slab_formulas_limit(lab, factor, warned):
    notes = lab.load(lab.table(), friction=factor, **SIZES).notes
    assert any("ends stick" in note for note in notes) == warned


@pytest.mark.parametrize("twin", [True, False])
def test_a_test_whose_thermocouple_failed_heats_like_its_neighbour(lab, twin):
    rows = [[*row, "a"] for row in measured_rows(lab)]
    failed = [
        [*row[:4], row[4] if row[2] < 0.2 else 150.0, "b"] for row in rows if row[:2] == [950, 10.0]
    ]
    failed = [[*row[:3], 1.001 * row[3], *row[4:]] for row in failed]
    rows = [row for row in rows if twin or row[:2] != [950, 10.0]] + failed
    loaded = lab.load(lab.table(rows, [*lab.header, "TC1 (°C)", "test_id"]))
    assert len(loaded.curves) == 15 + twin
    assert lab.error(loaded.curves) < 0.015
    assert loaded.flags == []


def test_tests_stated_at_slightly_different_rates_still_show_the_trend_with_temperature(lab):
    rows = [[t, rate * (1.0 + (t - 1000) / 1e4), *rest] for t, rate, *rest in measured_rows(lab)]
    curves = lab.load(lab.table(rows, [*lab.header, "TC1 (°C)"])).curves
    assert len({curve.rate for curve in curves}) == 15
    assert lab.error(curves) < 0.02
