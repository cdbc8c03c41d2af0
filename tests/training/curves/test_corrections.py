"""Synthetic curves with heating or a soft machine added are corrected back."""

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


def measured_rows(lab, heating=True, scatter=0.0):
    rows, random = [], np.random.default_rng(0)
    for celsius, rate in lab.conditions:
        actual = heated(lab, celsius, rate) if heating else np.full(len(PLASTIC), celsius)
        pressure = lab.stress(PLASTIC, rate, actual)
        pressure *= 1.0 + scatter * random.normal(size=len(PLASTIC))
        points = zip(*lab.with_loading(PLASTIC, pressure), [celsius] * 10 + [*actual], strict=True)
        rows += [[celsius, rate, *point] for point in points]
    return rows


def without_thermocouple(rows):
    return [row[:4] for row in rows]


@pytest.mark.parametrize("scatter", [0.0, 0.005])
def test_computed_heating_is_corrected_back(lab, scatter):
    path = lab.table(without_thermocouple(measured_rows(lab, scatter=scatter)))
    loaded = lab.check(path, 0.015, properties=STEEL, **SIZES)
    assert lab.error([curve.uncorrected for curve in loaded.curves]) > 0.07
    assert "held_heat" not in loaded.provenance
    record = json.loads(json.dumps(loaded.provenance))
    rise = heated(lab, 900, 10.0)[-1] - 900
    assert record["corrections"][2]["heating"]["largest_K"] == pytest.approx(rise, rel=0.03)
    assert record["assumptions"] == ["15 of 15 curves taken as already corrected for friction."]
    assert not any("uncorrected" in note for note in loaded.notes)


@pytest.mark.parametrize("law", [hyperbolic_sine, johnson_cook])
def test_titanium_is_corrected_back_at_the_coldest_test_too(tmp_path, law):
    before, after = relative_errors(law, tmp_path)
    assert after.max() < 0.01 and before.max() > 0.07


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
    loaded = lab.load(path)
    assert any("uncorrected for heating: 10 curves at 1 to 10 /s" in n for n in loaded.notes)
    assert loaded.provenance["held_heat"] == {"from_rate": 1.0}
    assert loaded.provenance["corrections"] == []
    loaded = lab.load(path, model_integrates_heating=True)
    assert "heating" not in " ".join(loaded.notes + loaded.provenance["assumptions"])


@pytest.mark.parametrize("title", ["Corrected for heating", "Synthetic curves free of heating"])
def test_a_file_that_says_its_heat_is_out_is_not_corrected_again(lab, title):
    path = lab.table()
    path.write_text(f"{title}\n{path.read_text()}")
    loaded = lab.check(path, properties=STEEL, **SIZES)
    assert loaded.provenance["corrections"] == [] and "held_heat" not in loaded.provenance


def test_compliance_is_taken_off_the_stroke(lab):
    rows = []
    for condition in lab.conditions:
        force, stroke = lab.force_and_stroke(*lab.curve(*condition, 300))
        rows += [[*condition, *point] for point in zip(stroke + 0.02 * force, force, strict=True)]
    path = lab.table(rows, [*lab.header[:2], "stroke_mm", "force_kN"])
    loaded = lab.check(path, 0.005, compliance_mm_per_kn=0.02, **SIZES)
    assert [curve.elastic_slope for curve in loaded.curves] == pytest.approx([60e3] * 15, rel=0.02)
    assert lab.error(lab.load(path, area="specimen", **SIZES).curves) > 0.05
    assert lab.error(lab.load(path, compliance_mm_per_kn=0.0, **SIZES).curves) > 0.05
    lab.check(path, 0.01, **SIZES)
    with pytest.raises(FlowstressError, match="more give than the test shows"):
        lab.load(path, compliance_mm_per_kn=0.2, **SIZES)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"height_mm": float("nan")}, "--height-mm must be above 0"),
        ({"heating": "computed"}, "density and specific_heat; give --material"),
        ({"heating": "thermocouple"}, "no credible record"),
        ({"heating": "computed", "model_integrates_heating": True}, "twice"),
    ],
)
def test_a_correction_without_its_data_is_an_error(lab, options, message):
    with pytest.raises(FlowstressError, match=message):
        lab.load(lab.table(), **options)


def test_plastic_strain_has_no_compliance_to_correct(lab):
    rows = [[900, 1.0, strain, 100.0] for strain in np.linspace(0.0, 0.5, 20)]
    with pytest.raises(FlowstressError, match="no give"):
        lab.load(lab.table(rows), compliance_mm_per_kn=0.01, strain="plastic", **SIZES)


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


def test_a_ring_is_not_taken_for_a_solid_specimen(lab):
    rows, header = without_thermocouple(measured_rows(lab, False)), [*lab.header, "bore_mm"]
    loaded = lab.load(lab.table([[*row, 5.0 * (row[:2] == [950, 1.0])] for row in rows], header))
    assert len(loaded.curves) == 14 and any("ring tests" in note for note in loaded.notes)
    with pytest.raises(FlowstressError, match="use `flowstress calibrate`"):
        lab.load(lab.table([[*row, 5.0] for row in rows], header))
