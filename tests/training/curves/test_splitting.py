"""Rate jumps, repeated hits and measured conditions, in synthetic tests of a known law."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flowstress.plugin import Property
from flowstress.plugin.tables.headers import Column
from flowstress.training import fit
from flowstress.training.curves.loading import DataOptions, curves_of
from flowstress.training.curves.readers.recording import Reading, Recording

PLAN = (0.01, 0.1, 1.0, 0.1, 0.01, 10.0)
COLUMNS = ("test_id", "temperature_C", "strain", "stress_MPa", "time_s", "strain_rate")


def jump_test(lab, celsius, plan=PLAN, points=600, transient=0.0, noise=0.0, seed=0):
    """Rows under COLUMNS. After a jump the stress settles within about three transients."""
    random, plastic = np.random.default_rng(seed), np.linspace(0.0, 0.7, points)
    number = (np.arange(points) * len(plan)) // points
    rate, before = np.array(plan)[number], np.array(plan)[np.maximum(number - 1, 0)]
    lag = np.exp(-(plastic - plastic[np.searchsorted(number, number)] + 1e-9) / (transient + 1e-12))
    stress = lab.stress(plastic, rate * (before / rate) ** lag, celsius)
    stress = np.r_[np.linspace(0.0, stress[0], 10, endpoint=False), stress]
    strain = np.r_[np.zeros(10), plastic] + stress / lab.young
    rate = np.r_[[plan[0]] * 10, rate]
    time = np.cumsum(np.abs(np.diff(strain, prepend=0.0)) / rate)
    stress *= 1.0 + noise * random.normal(size=len(stress))
    return [[f"t{celsius}", celsius, *row] for row in zip(strain, stress, time, rate, strict=True)]


def readings(named):
    return {name: Reading(v, Column(name, name, unit)) for name, (v, unit) in named.items()}


def table(lab, rows, without=(), **options):
    kept = [i for i, name in enumerate(COLUMNS) if name not in without]
    return lab.table(
        [[row[i] for i in kept] for row in rows], [COLUMNS[i] for i in kept], **options
    )


@settings(max_examples=40)
@given(
    plan=st.lists(st.sampled_from([0.001, 0.01, 0.1, 1.0]), min_size=2, max_size=6).filter(
        lambda plan: np.all(np.diff(plan) != 0.0) and max(plan) <= 100 * min(plan)
    ),
    points=st.integers(250, 3000),
    transient=st.sampled_from([0.0, 0.003, 0.007]),
    source=st.sampled_from(["time", "stated", "both", "measured"]),
    seed=st.integers(0, 99),
)
def test_each_stretch_counts_at_its_own_rate(shared_lab, plan, points, transient, source, seed):
    lab, random = shared_lab, np.random.default_rng(seed)
    rows = jump_test(lab, 950, plan, points, transient, 0.002, seed)
    if source == "measured":
        rows = [[*row[:5], row[5] * random.normal(1.0, 0.05)] for row in rows]
    without = {"time": ["strain_rate"], "both": []}.get(source, ["time_s"])
    curves = lab.load(table(lab, rows, without)).curves
    assert [curve.rate for curve in curves] == sorted(set(plan))
    for curve in curves:
        for number in np.flatnonzero(np.array(plan) == curve.rate):
            own = (number + np.array([0.5, 0.9])) * 0.7 / len(plan)
            assert curve.stress_at(own) == pytest.approx(lab.stress(own, curve.rate, 950), rel=0.01)
    assert lab.error(curves) < 0.05


@pytest.mark.parametrize(
    "plan", [(0.001, 10.0, 0.001), (10.0, 0.001, 10.0), (0.001, 0.1, 10.0), (10.0, 0.1, 0.001)]
)
def test_a_slow_stretch_may_carry_as_little_as_a_preload(lab, plan):
    loaded = lab.load(table(lab, jump_test(lab, 1100, plan, transient=0.003), ["strain_rate"]))
    assert [curve.rate for curve in loaded.curves] == sorted(set(plan))
    assert lab.error(loaded.curves) < 0.02


def test_the_rams_approach_under_a_preload_is_no_stretch(lab):
    strain, stress = lab.curve(950, 1.0, 600)
    approach = np.linspace(-0.1, 0.0, 100, endpoint=False)
    columns = np.r_[approach, strain], np.r_[[10.0] * 100, stress], np.r_[10 * approach, strain]
    rows = [["a", 950, *row, 1.0] for row in zip(*columns, strict=True)]
    (curve,) = lab.load(table(lab, rows, ["strain_rate"])).curves
    assert curve.rate == 1.0
    assert lab.error([curve]) < 0.01


@pytest.mark.parametrize("with_constant_rates", [False, True])
def test_the_law_from_jump_tests_is_right(lab, with_constant_rates):
    rows = [row for t in lab.temperatures for row in jump_test(lab, t, transient=0.005)]
    data = [table(lab, rows, ["strain_rate"], name="jumps.csv")]
    data += [lab.table()] * with_constant_rates
    law = fit(data, model="arrhenius", heating="none").law
    strain, rate, celsius = np.meshgrid(np.linspace(0.02, 0.68, 12), PLAN, lab.temperatures)
    stress = law.evaluate(strain, rate, celsius + 273.15).stress
    assert stress == pytest.approx(lab.stress(strain, rate, celsius), rel=0.05)


def test_a_jump_test_heats_by_the_work_at_all_its_rates(lab):
    rows = [row for t in (900, 1000) for row in jump_test(lab, t, (0.001, 0.001, 0.001, 10.0))]
    steel = {"density": Property.constant(7700.0), "specific_heat": Property.constant(620.0)}
    fast = lab.load(table(lab, rows, ["strain_rate"]), steel, heating="computed").curves[1]
    rise = 0.95e6 * lab.stress(0.61, 10.0, 900) * 0.175 / (7700.0 * 620.0)
    assert fast.corrections["heating"]["largest_K"] == pytest.approx(rise, rel=0.15)


def test_a_ram_at_constant_speed_makes_no_jump(lab):
    strain, stress = lab.curve(900, 1.0, 2000)
    rows = [["a", 900, *row, 1.0] for row in zip(strain, stress, -np.expm1(-strain), strict=True)]
    (curve,) = lab.load(table(lab, rows)).curves
    assert (curve.rate, curve.test.stretches) == (1.0, ())


@settings(max_examples=40)
@given(
    count=st.integers(2, 4),
    length=st.floats(0.06, 0.3),
    waiting_rows=st.sampled_from([0, 1, 40]),
    held_load=st.sampled_from([0.0, 0.1]),
    restarts=st.booleans(),
    timed=st.booleans(),
    seed=st.integers(0, 99),
)
def test_the_first_hit_is_flow_and_later_hits_are_kept_apart(
    shared_lab, count, length, waiting_rows, held_load, restarts, timed, seed
):
    lab, random = shared_lab, np.random.default_rng(seed)
    plastic, rows, clock = np.linspace(0.0, length, 120), [], 0.0
    for hit in range(count):
        strain, stress = lab.with_loading(plastic, 0.9**hit * lab.stress(plastic, 1.0, 1000))
        offset, time = 0.0 if restarts else hit * length, clock + strain
        stress *= 1.0 + 0.002 * random.normal(size=len(stress))
        rows += zip(offset + strain, stress, time, strict=True)
        waits = time[-1] + np.linspace(0.1, 9.9, waiting_rows)
        rows += [(offset + length, held_load * stress[-1], moment) for moment in waits]
        clock = time[-1] + 10.0
    strain, stress, time = np.transpose(rows)
    signals = {"strain": (strain, ""), "stress": (stress, "MPa")} | (
        {"time": (time, "s")} if timed else {}
    )
    facts = {"temperature": (1273.15, "K"), "strain_rate": (1.0, "")}
    loaded = curves_of([Recording("a", readings(signals), readings(facts))], {}, DataOptions())
    (curve,) = loaded.curves
    assert curve.strain[-1] == pytest.approx(length, abs=0.015)
    assert lab.error([curve]) < 0.015
    assert [hit.number for hit in loaded.later_hits] == list(range(2, count + 1))
    for hit in loaded.later_hits:
        assert hit.prior_strain == pytest.approx((hit.number - 1) * length, rel=0.03)
        assert hit.pause == (pytest.approx(10.0, abs=0.1) if timed else None)


def test_a_load_that_only_relaxes_in_the_pause_parts_two_hits(lab):
    strain, stress = lab.curve(1000, 1.0, 200)
    relaxing = stress[-1] * (0.35 + 0.65 * np.exp(-np.arange(1, 60) / 8))
    again = np.minimum(relaxing[-1] + lab.young * strain[1:], 0.85 * stress[-1])
    strain = np.r_[strain, [strain[-1]] * 59, strain[-1] + strain[1:]]
    rows = [[1000, 1.0, *row] for row in zip(strain, np.r_[stress, relaxing, again], strict=True)]
    loaded = lab.load(lab.table(rows))
    assert len(loaded.later_hits) == 1
    assert lab.error(loaded.curves) < 0.01


@pytest.mark.parametrize("lost", [1, 5])
def test_a_signal_that_drops_out_is_no_pause(lab, lost):
    strain, stress = lab.curve(1000, 1.0, 2000)
    stress[900 : 900 + lost] = 0.0
    loaded = lab.load(lab.table([[1000, 1.0, *row] for row in zip(strain, stress, strict=True)]))
    assert loaded.later_hits == []
    assert loaded.curves[0].strain[-1] > 0.69


@settings(max_examples=20)
@given(
    rates=st.lists(st.integers(900, 1500), min_size=2, max_size=4, unique=True),
    celsius=st.lists(st.integers(895, 905), min_size=1, max_size=2, unique=True),
)
def test_stated_conditions_never_move(shared_lab, rates, celsius):
    lab, stated = shared_lab, sorted((t, r / 1000) for t in celsius for r in rates)
    rows = [[*c, *point] for c in stated for point in np.transpose(lab.curve(*c, 20))]
    curves = lab.load(lab.table(rows)).curves
    assert [(c.temperature, c.rate) for c in curves] == [(t + 273.15, r) for t, r in stated]


def export(lab, name, celsius, rate, first_strains=()):
    """Heating under a preload, and then the hit, with no stated condition."""
    strain, stress = lab.curve(celsius, rate, 200)
    heat = np.r_[np.linspace(20.0, celsius, 30), [celsius] * (20 + len(strain))]
    time = np.r_[np.arange(50.0), 50.0 + strain / rate]
    strain = np.r_[first_strains, np.zeros(50 - len(first_strains)), strain]
    rows = zip(time, strain, np.r_[[2.0] * 50, stress], heat, strict=True)
    return lab.csv([["time_s", "strain", "stress_MPa", "TC1 (°C)"], *rows], f"runs/{name}.csv")


@pytest.mark.parametrize("first_strains", [[-0.7], [0.7], [-0.3] * 12, np.linspace(-0.5, 0, 30)])
def test_a_gauge_that_is_zeroed_late_does_not_start_the_test(lab, first_strains):
    (curve,) = lab.load(export(lab, "run", 950, 10.0, first_strains)).curves
    assert (curve.temperature, curve.rate) == (950 + 273.15, 10.0)
    assert lab.error([curve]) < 0.01


def test_measured_conditions_are_grouped_only_among_their_readings(lab):
    ran = [(903, 1.06), (904, 1.08), (948, 0.98), (951, 1.03), (1000, 1.6)]
    curves = lab.load([export(lab, f"run{i}", *c) for i, c in enumerate(ran)]).curves
    found = [(round(curve.temperature - 273.15, 3), curve.rate) for curve in curves]
    assert found == [(903, 1.0), (903, 1.0), (950, 1.0), (950, 1.0), (1000, 1.6)]
    assert lab.load(export(lab, "alone", 903, 1.06)).curves[0].rate == 1.06


@settings(max_examples=15)
@given(seed=st.integers(0, 999), points=st.integers(100, 1000))
def test_a_noisy_rate_column_without_time_gives_the_set_rates(shared_lab, seed, points):
    lab, random = shared_lab, np.random.default_rng(seed)
    rows = [
        [t, rate * random.normal(1.0, 0.4), *rest, f"t{t}r{rate}"]
        for t, rate, *rest in lab.rows(points)
    ]
    lab.check(lab.table(rows, [*lab.header, "test_id"]))


@pytest.mark.parametrize("plan", [(0.01, 0.1) * 4, (0.01, 0.1) * 10])
def test_the_steps_of_a_jump_test_are_no_loading_line(lab, plan):
    rows = jump_test(lab, 900, plan, transient=0.003)
    for row in rows:
        row[3] *= 1.0 - 0.4 * np.exp(-row[2] / 0.08)
    assert [curve.rate for curve in lab.load(table(lab, rows)).curves] == [0.01, 0.1]


@pytest.mark.parametrize(
    ("points", "pause", "clock"),
    [
        (200, np.linspace(0.9, 0.7, 6), True),
        (200, 0.7 + 0.3 * np.exp(-np.linspace(0.0, 5.0, 300)), False),
        (15, np.zeros(1), False),
    ],
    ids=["relaxes", "relaxes without a clock", "few points"],
)
def test_hits_with_little_to_show_for_the_pause(lab, points, pause, clock):
    plastic = np.linspace(0.0, 0.2, points)
    flow = lab.stress(plastic, 1.0, 900)
    stress = np.tile(np.r_[flow, pause * flow[-1]], 3)
    strain = np.concatenate([np.r_[plastic, [0.2] * len(pause)] + 0.201 * hit for hit in range(3)])
    time = np.cumsum(np.tile(np.r_[[0.2 / points] * points, [1.0 / len(pause)] * len(pause)], 3))
    rows = [["a", 900, *row, 1.0] for row in zip(strain, stress, time, strict=True)]
    loaded = lab.load(table(lab, rows[: -len(pause)], [] if clock else ["time_s"]))
    assert [hit.number for hit in loaded.later_hits] == [2, 3]
    assert loaded.curves[0].strain[-1] == pytest.approx(0.2, abs=0.01)
    assert lab.error(loaded.curves) < 0.01


@pytest.mark.parametrize("points", range(56, 72, 3))
def test_jumps_that_fall_between_few_rows(lab, points):
    rows = jump_test(lab, 1000, (0.01, 0.1) * 4, points=70 * points)
    curves = lab.load(table(lab, rows[:1] + rows[45::70], ["strain_rate"])).curves
    assert [curve.rate for curve in curves] == [0.01, 0.1]
    assert lab.error(curves) < 0.06
