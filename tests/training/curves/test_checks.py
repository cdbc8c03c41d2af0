"""Each inference is checked: the curves are right, or a question is asked whose advice works."""

import argparse
import re
import shlex

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flowstress.cli.commands.data_options import add_data_arguments, data_options
from flowstress.plugin import FlowstressError, Property

COLD = [(celsius, rate) for celsius in (20, 100) for rate in (0.001, 0.1)]
ENGINEERING = ("temperature_C", "strain_rate", "engineering strain", "engineering stress (MPa)")


def typed(words):
    parser = argparse.ArgumentParser()
    add_data_arguments(parser)
    return data_options(parser.parse_args(["data", *shlex.split(words)]))


def answered(lab, path, *answers, properties=None):
    """Loads with each answer added in turn, once a refusal has offered its every option."""
    given = ""
    for answer in answers:
        with pytest.raises(FlowstressError, match=re.escape(path.name)) as question:
            lab.load(path, properties, **typed(given))
        assert all(option.strip() in str(question.value) for option in answer.split("--"))
        given += f" {answer}"
    return lab.load(path, properties, **typed(given))


def rows_of(curves):
    return [[*key, *point] for key, curve in curves.items() for point in np.transpose(curve)]


def scaled(rows, factor, where):
    return [[*row[:3], row[3] * (factor if where(*row[:2]) else 1.0)] for row in rows]


def cold(plastic, celsius=20, rate=0.001, hardening=lambda p: 900.0 * (0.01 + p) ** 0.2):
    return hardening(plastic) * (1.0 - (celsius - 20) / 1500) * (rate / 0.001) ** 0.01


def cold_error(curves, start=0.02, **law):
    errors = []
    for curve in curves:
        strain = np.linspace(start, curve.strain[-1], 30)
        right = cold(strain, curve.temperature - 273.15, curve.rate, **law)
        errors.append(np.abs(curve.stress_at(strain) / right - 1.0).max())
    return max(errors)


def cold_record(condition, young, end=0.6, points=300, **law):
    """Total true strain and stress in the specimen, sampled evenly along the curve."""
    plastic = np.linspace(0.0, end, points)
    stress = cold(plastic, *condition, **law)
    stress = np.r_[np.linspace(0.0, stress[0], 15, endpoint=False), stress]
    return np.r_[np.zeros(15), plastic] + stress / young, stress


@settings(max_examples=30)
@given(
    condition=st.integers(0, 14),
    factor=st.sampled_from([1 / 6.895, 0.5, 2.0, 6.895, 10.0]),
    seed=st.integers(0, 99),
)
def test_a_wrong_curve_is_left_out_anywhere_on_the_grid(shared_lab, condition, factor, seed):
    lab, random = shared_lab, np.random.default_rng(seed)
    luck = {key: random.normal(1.0, 0.02) for key in lab.conditions}
    wrong = lab.conditions[condition]
    rows = [[*row[:3], row[3] * luck[row[0], row[1]]] for row in lab.rows(20)]
    loaded = lab.load(lab.table(scaled(rows, factor, lambda *key: key == wrong)))
    assert [(t.temperature, t.rate) for t, _ in loaded.left_out] == [(wrong[0] + 273.15, wrong[1])]


@pytest.mark.parametrize(
    "wrong",
    [
        [(900, 10.0), (1100, 0.01)],
        [(900, 10.0), (950, 10.0)],
        [(900, 1.0), (900, 10.0)],
        *([(t, rate) for rate in (0.01, 1.0, 10.0)] for t in (900, 950, 1000, 1100)),
        *([(t, rate) for t in (900, 950, 1000, 1050, 1100)] for rate in (1.0, 10.0)),
    ],
)
def test_several_curves_in_a_wrong_unit_are_left_out(lab, wrong):
    loaded = lab.load(lab.table(scaled(lab.rows(), 6.895, lambda *key: key in wrong)))
    assert len(loaded.curves) == 15 - len(wrong)
    assert lab.error(loaded.curves) < 0.01


@pytest.mark.parametrize("factor", [0.65, 1.5])
def test_a_smaller_fault_shows_between_sound_neighbours(lab, factor):
    loaded = lab.load(lab.table(scaled(lab.rows(), factor, lambda *key: key == (1000, 1.0))))
    assert [test.label for test, _ in loaded.left_out] == ["1000 °C, 1 /s"]


def test_a_wrong_curve_shows_on_a_ragged_grid(lab):
    conditions = [(20, 0.001), (20, 2000.0), (100, 0.1), (200, 3000.0), (300, 1.0), (400, 900.0)]
    rows = rows_of({key: cold_record(key, 2e5) for key in conditions})
    assert lab.load(lab.table(rows)).left_out == []
    loaded = lab.load(lab.table(scaled(rows, 6.895, lambda t, _: t == 200)))
    assert [test.label for test, _ in loaded.left_out] == ["200 °C, 3000 /s"]


def test_a_superplastic_metal_is_no_fault(lab):
    strain = np.linspace(0.0, 0.5, 20)
    keys = [(t, rate) for t in (850, 900) for rate in (1e-4, 1e-3, 1e-2)]
    curves = {(t, rate): (strain, (1e3 - t) * 10.0 * rate**0.75 + 0.0 * strain) for t, rate in keys}
    assert lab.load(lab.table(rows_of(curves))).left_out == []


def test_a_left_out_curve_is_named_and_can_be_kept(lab):
    path = lab.table(scaled(lab.rows(), 2.0, lambda *key: key == (900, 10.0)))
    (note,) = (note for note in lab.load(path).notes if note.startswith("Left out"))
    assert "--keep" in note
    label = note.rpartition(": ")[2].rstrip(".")
    assert len(lab.load(path, **typed(f'--keep "{label}"')).curves) == 15


@pytest.mark.parametrize("factor", [0.5, 1.6])
def test_a_transformation_is_no_fault(lab, factor):
    assert lab.load(lab.table(scaled(lab.rows(), factor, lambda t, _: t > 1000))).left_out == []


def test_of_two_repeats_the_one_off_the_trend_is_left_out(lab):
    rows = lab.rows()
    rows += [[*row[:3], 1.4 * row[3]] for row in rows if row[:2] == [900, 10.0]]
    loaded = lab.load(lab.table(rows))
    assert len(loaded.curves) == 15
    assert lab.error(loaded.curves) < 0.01


def test_two_curves_that_contradict_each_other_are_asked_about(lab):
    rows = [row for row in lab.rows() if row[0] < 1000 and row[1] == 1.0]
    path = lab.table(scaled(rows, 6.895, lambda t, _: t == 950))
    assert lab.error(answered(lab, path, "--exclude '950 °C, 1 /s'").curves) < 0.01
    assert len(answered(lab, path, "--keep all").curves) == 2


def test_curves_without_any_trend_are_asked_about(lab):
    path = lab.table(scaled(lab.rows(), 10.0, lambda t, rate: (t // 50 + (rate == 1.0)) % 2))
    assert len(answered(lab, path, "--keep all").curves) == 15


def test_rates_that_the_clock_contradicts(lab):
    header = [*lab.header, "time_s"]
    rows = [[t, 60 * rate, strain, s, strain / rate] for t, rate, strain, s in lab.rows()]
    assert lab.error(answered(lab, lab.table(rows, header), "--rates measured").curves) < 0.01
    rows = [[*row, 1e3 * row[2] / row[1]] for row in lab.rows()]
    assert lab.error(answered(lab, lab.table(rows, header), "--rates stated").curves) < 0.01

    rows = [[*row, row[2] / (3.0 if row[:2] == [900, 10.0] else row[1])] for row in lab.rows()]
    ((test, cause),) = lab.load(path := lab.table(rows, header)).left_out
    assert (test.label, cause[:14]) == ("900 °C, 10 /s", "it ran at 3 /s")
    lab.check(path, **typed("--rates stated"))


@pytest.mark.parametrize(
    ("unit", "scale", "end"),
    [("%", 100, 0.6), ("%", 100, 0.08), ("%", 100, 0.012), ("‰", 1000, 0.3), ("‰", 1000, 0.007)],
)
def test_a_strain_in_per_cent_under_a_plain_header(lab, unit, scale, end):
    curves = {key: np.multiply(cold_record(key, 2e5, end), [[scale], [1]]) for key in COLD}
    loaded = answered(lab, lab.table(rows_of(curves)), f"--unit strain={unit}", "--measures true")
    assert loaded.curves[0].strain[-1] == pytest.approx(end, abs=1e-3)
    assert cold_error(loaded.curves, start=0.003) < 0.01


def test_a_torsion_test_may_reach_a_large_strain(lab):
    path = lab.table([[900, 1.0, strain, 100.0] for strain in np.linspace(0.0, 5.0, 200)])
    assert answered(lab, path, "--unit strain=1").curves[0].strain[-1] == pytest.approx(5.0)


def test_a_fraction_under_a_header_in_per_cent(lab):
    rows = rows_of({key: cold_record(key, 2e5) for key in COLD})
    with pytest.raises(FlowstressError, match="not in the unit given; correct its header"):
        lab.load(lab.table(rows, [*lab.header[:2], "True strain (%)", "stress_MPa"]))
    assert cold_error(lab.load(lab.table(rows)).curves) < 0.01


def through_machine(strain, stress, stiffness, direction=-1.0):
    """Engineering strain from the stroke, and engineering stress."""
    nominal = stress * np.exp(-direction * strain)
    return direction * np.expm1(direction * strain) + nominal / stiffness, nominal


def as_true(strain, stress):
    return -np.log1p(-strain), stress * (1.0 - strain)


@settings(max_examples=30)
@given(
    stiffness=st.floats(1.2e4, 3e5),
    young=st.sampled_from([7e4, 1.1e5, 2e5]),
    material=st.booleans(),
    loading=st.sampled_from([None, "tension"]),
    seed=st.integers(0, 99),
)
def test_a_machines_give_is_found_and_taken_off(
    shared_lab, stiffness, young, material, loading, seed
):
    lab, random, curves = shared_lab, np.random.default_rng(seed), {}
    for key in COLD:
        direction = 1.0 if loading == "tension" else -1.0
        strain, stress = through_machine(*cold_record(key, young), stiffness, direction)
        curves[key] = strain, stress * random.normal(1.0, 0.002, len(stress))
    properties = {"young": Property.constant(young)} if material else {}
    loaded = lab.load(lab.table(rows_of(curves), ENGINEERING), properties, loading=loading)
    assert cold_error(loaded.curves) < (0.025 if material else 0.035)


@pytest.mark.parametrize("area", ["stroke", "specimen"])
@pytest.mark.parametrize("noise", [0.0, 0.005])
def test_true_measures_with_give_are_asked_about_unless_their_line_tells(lab, area, noise):
    random, curves = np.random.default_rng(0), {}
    for key in COLD:
        strain, stress = cold_record(key, 1.05e5)
        if area == "stroke":
            strain, stress = as_true(*through_machine(strain, stress, 1.5e4))
        else:
            strain = strain + stress / 1.5e4
        curves[key] = strain, stress * random.normal(1.0, noise, len(stress))
    loaded = answered(lab, lab.table(rows_of(curves)), *[f"--area {area}"] * (noise > 0.0))
    assert cold_error(loaded.curves) < 0.02


ANNEALED = {
    "saturating": lambda plastic: 25.0 + 330.0 * (1.0 - np.exp(-plastic / 0.2)),
    "power law": lambda plastic: 500.0 * (plastic + 0.005) ** 0.45,
    "linear": lambda plastic: 60.0 + 900.0 * plastic,
}


@settings(max_examples=60)
@given(
    name=st.sampled_from(sorted(ANNEALED)),
    slope=st.floats(3e3, 3e4),
    points=st.integers(150, 1500),
    noise=st.sampled_from([0.0, 0.003]),
    seed=st.integers(0, 99),
)
def test_an_annealed_metal_on_a_soft_machine(shared_lab, name, slope, points, noise, seed):
    lab, law = shared_lab, {"hardening": ANNEALED[name]}
    strain, stress = cold_record(COLD[0], slope, points=points, **law)
    stress *= np.random.default_rng(seed).normal(1.0, noise, len(stress))
    loaded = lab.load(lab.table(rows_of({COLD[0]: (strain, stress)})), area="specimen")
    assert cold_error(loaded.curves, **law) < 0.04


def falling(lab, width, depth=0.4, where=lambda *key: True):
    """Curves that lose `depth` of their stress round a strain of 0.12, and their right shape."""

    def left(plastic):
        return 1.0 - depth / (1.0 + np.exp(np.minimum((0.12 - plastic) / width, 50.0)))

    plastic = np.linspace(0.0, 0.7, 350)
    curves = {
        key: lab.with_loading(
            plastic, lab.stress(plastic, *key[::-1]) * left(plastic) ** where(*key)
        )
        for key in lab.conditions
    }
    return lab.table(rows_of(curves)), left


@pytest.mark.parametrize(("width", "answers"), [(0.007, []), (0.002, ["--drops flow"])])
def test_softening_and_then_steady_flow_is_no_crack(lab, width, answers):
    path, left = falling(lab, width)
    strain = np.array([0.08, 0.2, 0.69])
    for curve in answered(lab, path, *answers).curves:
        right = lab.stress(strain, curve.rate, curve.temperature - 273.15) * left(strain)
        assert curve.stress_at(strain) == pytest.approx(right, rel=0.01)


def test_cracks_that_cut_most_of_most_tests_are_asked_about(lab):
    curves = answered(lab, falling(lab, 0.002)[0], "--drops cracks").curves
    assert max(curve.strain[-1] for curve in curves) < 0.12
    assert lab.error(curves) < 0.01


def test_one_cracked_specimen_is_cut_and_named(lab):
    loaded = lab.load(falling(lab, 0.002, where=lambda *key: key == (900, 10.0))[0])
    assert any(note.startswith("Ended at a crack: 900 °C, 10 /s at 0.1") for note in loaded.notes)
    assert lab.error(loaded.curves) < 0.01


def pulled(condition, power=2.0, beyond=0.15):
    """Engineering strain and stress, with a neck from the greatest force on."""
    strain, stress = through_machine(*cold_record(condition, 2e5, 0.19), np.inf, 1.0)
    neck = np.linspace(0.0, 1.0, 80)[1:]
    strain = np.r_[strain, strain[-1] + beyond * neck]
    return strain, np.r_[stress, stress[-1] * (1.0 - 0.25 * neck**power)]


@pytest.mark.parametrize(("power", "beyond"), [(1.0, 0.15), (2.0, 0.05), (2.0, 0.2), (3.0, 0.3)])
@pytest.mark.parametrize(
    ("names", "answers"),
    [
        (["strain", "stress_MPa"], ["--loading tension --measures engineering"]),
        (["strain", "stress_MPa"], ["--loading tension", "--measures engineering"]),
        (ENGINEERING[2:], ["--loading tension"]),
        (["Engineering tensile strain", "Engineering tensile stress (MPa)"], []),
    ],
)
def test_necked_engineering_curves_are_right_or_asked_about(lab, names, answers, power, beyond):
    rows = rows_of({key: pulled(key, power, beyond) for key in COLD})
    curves = answered(lab, lab.table(rows, [*lab.header[:2], *names]), *answers).curves
    assert [curve.strain[-1] for curve in curves] == pytest.approx([0.19] * 4, abs=0.02)
    assert cold_error(curves) < 0.015


def test_tension_that_stops_before_its_neck_is_not_taken_for_compression(lab):
    curves = {key: through_machine(*cold_record(key, 2e5, 0.18), np.inf, 1.0) for key in COLD}
    loaded = answered(lab, lab.table(rows_of(curves), ENGINEERING), "--loading tension")
    assert cold_error(loaded.curves) < 0.01


@pytest.mark.parametrize("neck", [0.0, 0.5])
@pytest.mark.parametrize("softening", [0.1, 0.6])
def test_hot_tension_flows_on_past_its_greatest_force(lab, softening, neck):
    plastic = np.linspace(0.0, 0.6, 300)
    shape = (1.0 - softening * plastic) * (1.0 - neck * ((plastic - 0.4).clip(min=0.0) / 0.2) ** 2)
    levels = {key: lab.stress(0.2, *key[::-1]) for key in lab.conditions}
    curves = {
        key: through_machine(*lab.with_loading(plastic, level * shape), np.inf, 1.0)
        for key, level in levels.items()
    }
    loaded = answered(lab, lab.table(rows_of(curves), ENGINEERING), "--loading tension")
    for curve, level in zip(loaded.curves, levels.values(), strict=True):
        assert curve.strain[-1] > 0.35
        assert curve.stress == pytest.approx(level * (1.0 - softening * curve.strain), rel=0.02)


@pytest.mark.parametrize(
    ("rates", "softening"), [((0.001, 0.1, 1.0, 10.0), 1.0), ((0.1, 1.0, 10.0), 0.5)]
)
def test_cold_compression_that_heats_and_softens_is_not_taken_for_tension(lab, rates, softening):
    def hardening(rate):
        return lambda p: (900.0 + 600.0 * p**0.4) * (1.0 - softening * p * (rate > 0.01))

    curves = {(20, rate): cold_record((20, rate), 1e5, hardening=hardening(rate)) for rate in rates}
    for curve in lab.load(lab.table(rows_of(curves))).curves:
        assert curve.strain[-1] > 0.58
        assert cold_error([curve], hardening=hardening(curve.rate)) < 0.015


def test_a_short_neck_after_a_long_stretch_is_asked_about(lab):
    law, neck, curves = {"hardening": lambda p: 280.0 + 1300.0 * p**0.8}, np.linspace(0, 1, 40), {}
    for key in COLD:
        strain, stress = through_machine(*cold_record(key, 2e5, 0.55, **law), np.inf, 1.0)
        curves[key] = (
            np.r_[strain, strain[-1] + 0.08 * neck],
            np.r_[stress, stress[-1] * (1.0 - 0.2 * neck**2)],
        )
    loaded = answered(lab, lab.table(rows_of(curves)), "--loading tension --measures engineering")
    assert cold_error(loaded.curves, **law) < 0.015


def test_the_hottest_curve_of_one_rate_is_checked_too(lab):
    rows = scaled([row for row in lab.rows() if row[1] == 1.0], 1 / 6.895, lambda t, _: t == 1100)
    assert [test.label for test, _ in lab.load(lab.table(rows)).left_out] == ["1100 °C, 1 /s"]


def test_deep_softening_that_settles_slowly_is_no_crack(lab):
    plastic = np.linspace(0.0, 0.7, 400)
    stress = 100.0 - 58.0 * (1.0 - np.exp(-(((plastic - 0.05).clip(min=0.0) / 0.068) ** 2)))
    (curve,) = lab.load(
        lab.table(rows_of({(1000, 0.01): lab.with_loading(plastic, stress)}))
    ).curves
    assert curve.stress_at(0.6) == pytest.approx(42.0, rel=0.01)


@pytest.mark.parametrize("points", [30, 40, 50, 60, 80, 120])
def test_an_annealed_metals_first_step_is_no_loading_line(lab, points):
    law = {"hardening": lambda plastic: 450.0 * (plastic + 0.003) ** 0.4}
    strain = np.linspace(0.0, 0.5, points)
    stress = np.interp(strain, *cold_record(COLD[0], 1.2e5, points=3000, **law))
    curves = lab.load(lab.table(rows_of({COLD[0]: (strain, stress)}))).curves
    assert cold_error(curves, start=0.04, **law) < 0.03
