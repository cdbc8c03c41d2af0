"""The friction correction, against simulated tests that its table does not hold."""

import dataclasses

import numpy as np
import pytest
from friction import curve_errors, titanium, write_tests
from hypothesis import given, settings
from hypothesis import strategies as st

from flowstress.plugin import FlowstressError, Law
from flowstress.training.curves.corrections.friction import correct_friction, correct_frictions
from flowstress.training.curves.curve import Curve, History, Specimen, Test

SIZES = {"height_mm": 15.0, "diameter_mm": 10.0}


def level_curve(specimen, rate=1.0, stress=100.0, end=0.8):
    strain, stresses = np.linspace(0.0, end, 41), np.full(41, stress)
    test = Test(1200.0, rate, strain, stresses, specimen=specimen)
    return Curve(test, strain, stresses, strain, {}, None)


@pytest.mark.parametrize(
    ("name", "height", "factor"), [("hot", 18.0, 0.25), ("hot", 5.0, 0.45), ("cold", 8.0, 0.13)]
)
def test_simulated_tests_give_back_their_law_and_friction(tmp_path, name, height, factor):
    pytest.importorskip("dolfinx")
    law, celsius = (titanium(), 900) if name == "hot" else (Law.load("copper-johnson-cook"), 25)
    conditions = [(celsius, 2.0), (celsius, 20.0)]
    path = write_tests(tmp_path / "tests.csv", law, conditions, height, factor)
    raw, _ = curve_errors(path, law, 0.0)
    for stated in (factor, None):
        errors, found = curve_errors(path, law, stated)
        assert errors.mean() < min(0.012, raw.mean()) and errors.max() < 0.035
        # A tall specimen's ends soon stick, and its bulge then says little of the factor.
        if height < 10.0:
            assert found == pytest.approx(factor, rel=0.15)


def test_a_thin_disc_that_slides_follows_the_slab_formula():
    for height in (4.0, 2.0):
        curve = correct_friction(level_curve(Specimen(height, 10.0, friction=0.05), end=1.5))
        slab = 1.0 + 0.05 * 10.0 / height * np.exp(1.5 * curve.strain) / np.sqrt(27.0)
        assert curve.stress == pytest.approx(100.0 / slab, rel=0.02)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.floats(1.0, 50.0), st.floats(0.0, 1.0), st.floats(0.05, 2.5), st.floats(0.01, 100.0))
def test_any_specimen_gives_a_sound_curve_whatever_its_scale(height, factor, end, scale):
    one, other = (
        correct_friction(
            level_curve(Specimen(size * height, size * 10.0, friction=factor), end=end)
        )
        for size in (1.0, scale)
    )
    # A tall specimen with stuck ends shears, and needs a few percent less than an even one.
    assert np.all((one.stress > 0.0) & (one.stress < 107.0))
    assert other.stress == pytest.approx(one.stress)
    assert one.stress[0] >= 100.0 / (1.02 + 0.4 * factor * max(10.0 / height, 1.0))


def test_a_rate_sensitive_metal_pays_more_for_its_dead_zones():
    specimen = Specimen(15.0, 10.0, friction=0.6)

    def middle(sensitivity):
        curves = [level_curve(specimen, rate, 100.0 * rate**sensitivity) for rate in (0.1, 1, 10)]
        return correct_frictions(curves)[1].stress_at(0.4)

    assert middle(0.35) < 0.98 * middle(0.03)
    assert middle(0.15) == pytest.approx(correct_friction(level_curve(specimen)).stress_at(0.4))


def test_the_factor_rises_with_the_bulge_and_levels_off_where_the_ends_stick():
    even = 10.0 * np.sqrt(2.0)
    curves = [
        correct_friction(level_curve(Specimen(15.0, 10.0, 7.5, even * bulge)))
        for bulge in (0.99, 1.01, 1.02, 1.03, 1.04, 1.08, 1.2)
    ]
    factors = [curve.corrections.get("friction", 0.0) for curve in curves]
    assert factors[0] == 0.0 and np.all(np.diff(factors[:-1]) > 0.0)
    assert factors[-1] == factors[-2] < 1.0
    stuck = correct_friction(level_curve(Specimen(15.0, 10.0, friction=1.0)))
    assert curves[-1].stress == pytest.approx(stuck.stress, rel=0.01)


def test_the_work_that_heats_a_jump_test_is_corrected_too():
    curve = level_curve(Specimen(5.0, 10.0, friction=0.3))
    jumps = dataclasses.replace(curve, history=History(np.ones(41), 2.0 * curve.stress))
    corrected = correct_friction(jumps)
    assert corrected.history.stress == pytest.approx(2.0 * corrected.stress)


def test_barrelling_is_read_from_options_or_columns(lab):
    options = {"barrel_diameter_mm": 14.5, "final_height_mm": 7.5, **SIZES}
    header = [*lab.header, "H0 (mm)", "D0 (mm)", "final height (mm)", "barrel diameter (mm)"]
    stated = lab.load(lab.table(), **options).curves
    read = lab.load(lab.table([[*row, 15, 10, 7.5, 14.5] for row in lab.rows()], header)).curves
    factors = [curve.corrections["friction"] for curve in stated]
    assert factors == [curve.corrections["friction"] for curve in read]
    assert all(0.05 < factor < 0.4 for factor in factors)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"friction": 0.3}, "--height-mm and --diameter-mm"),
        ({"friction": 1.3}, "from 0 to 1"),
        ({"barrel_diameter_mm": 15.0, **SIZES}, "--final-height-mm"),
        ({"barrel_diameter_mm": 11.0, "final_height_mm": 7.5, **SIZES}, "volume"),
    ],
)
def test_a_correction_without_its_data_is_an_error(lab, options, message):
    with pytest.raises(FlowstressError, match=message):
        lab.load(lab.table(), **options)


def test_tension_has_no_friction():
    with pytest.raises(FlowstressError, match="tension"):
        correct_friction(level_curve(Specimen(15.0, 10.0, friction=0.2, in_tension=True)))
