import math
import pickle
import subprocess
import sys

import numpy as np
import pytest
import scipy
from hypothesis import given
from hypothesis import strategies as st

from flowstress.plugin import FlowstressError, jc_p4, johnson_cook

strains, rates, temperatures = st.floats(0, 5), st.floats(0, 1e6), st.floats(293, 1950)


def scattered(count, seed=0):
    generator = np.random.default_rng(seed)
    ranges = ((0.001, 3.0), (-12.0, 13.0), (300.0, 1850.0))
    strain, log_rate, temperature = (generator.uniform(*span, count) for span in ranges)
    return np.array([strain, np.exp(log_rate), temperature])


def test_the_spline_is_scipys(tc4):
    flow, points = tc4.document["flow"], scattered(2000)
    knots = [
        np.pad(flow[f"{axis}_knots"], 3, "edge") for axis in ("strain", "log_rate", "temperature")
    ]
    coefficients = np.reshape(flow["coefficients"], [len(axis) - 4 for axis in knots])
    places = [points[0], np.log(points[1] + flow["rate_offset"]), points[2]]
    places = np.column_stack([x.clip(k[0], k[-1]) for x, k in zip(places, knots, strict=True)])
    expected = np.exp(scipy.interpolate.NdBSpline(tuple(knots), coefficients, 3)(places))
    np.testing.assert_allclose(tc4.evaluate(*points).stress, expected, rtol=1e-12)


def test_johnson_cook_is_the_published_formula():
    law = johnson_cook(
        90,
        292,
        0.31,
        0.025,
        1.09,
        reference_rate=1,
        reference_temperature=298,
        melting_temperature=1356,
    )
    expected = (90 + 292 * 0.2**0.31) * (1 + 0.025 * math.log(500)) * (1 - (302 / 1058) ** 1.09)
    assert law.evaluate(0.2, 500.0, 600.0).stress == pytest.approx(expected, rel=1e-13)
    # Slow and cold, it neither falls below the static curve nor keeps a slope that it has lost.
    assert law.evaluate(0.2, 1e-9, 100.0) == pytest.approx(
        (90 + 292 * 0.2**0.31, 292 * 0.31 * 0.2**-0.69, 0, 0)
    )
    molten = law.evaluate(0.2, 1.0, 3000.0)
    assert 0.0 < molten.stress < 0.1 and molten.d_temperature == 0.0


@pytest.mark.parametrize("last", [-90_000.0, 0.0, 90_000.0])
def test_jc_p4_is_its_quartic_and_then_levels_off(last):
    k = [1000.0, 900.0, -500.0, 300.0, last]
    law, quartic = jc_p4(k, 0.25), np.polynomial.Polynomial(k)
    inside = np.linspace(0, 0.25, 11)
    np.testing.assert_allclose(law.evaluate(inside, 1, 300).stress, quartic(inside), rtol=1e-13)
    assert law.evaluate(0.25 + 1e-12, 1.0, 300.0).d_strain == pytest.approx(quartic.deriv()(0.25))
    assert 0.9 - 1e-9 <= law.evaluate(1e3, 1.0, 300.0).stress / quartic(0.25) <= 1.5 + 1e-9


def test_a_quartic_that_goes_negative_is_refused():
    with pytest.raises(FlowstressError, match="positive"):
        jc_p4([100.0, -2000.0, 8000.0, 0.0, 0.0], 0.3)


@pytest.mark.parametrize("direction", range(3))
def test_derivatives_match_finite_differences(law, direction):
    points = scattered(2000)
    step = np.zeros_like(points)
    step[direction] = 1e-6 * points[direction]
    result = law.evaluate(*points)
    change = (law.evaluate(*(points + step)).stress - law.evaluate(*(points - step)).stress) / 2
    tolerance = 1e-6 * np.abs(change) + 1e-14 * result.stress
    assert np.all(np.abs(result[1 + direction] * step[direction] - change) <= tolerance)


@given(strains, rates, rates, temperatures, temperatures)
def test_a_law_is_finite_positive_and_ordered_everywhere(
    law, strain, rate, other_rate, temperature, other_temperature
):
    (slow, fast), (cold, hot) = sorted([rate, other_rate]), sorted([temperature, other_temperature])
    weak, strong = law.evaluate(strain, slow, hot), law.evaluate(strain, fast, cold)
    assert np.all(np.isfinite([weak, strong]))
    assert 0.0 < weak.stress <= strong.stress * (1 + 1e-13)
    assert weak.d_rate >= 0.0 >= weak.d_temperature


def test_the_learned_law_is_ordered_on_a_fine_grid(tc4):
    rate = np.append(0.0, np.geomspace(1e-9, 1e6, 150))
    result = tc4.evaluate(
        *np.ix_(np.linspace(0, 5**0.5, 30) ** 2, rate, np.linspace(293, 1950, 200))
    )
    assert np.all(np.isfinite(result)) and result.stress.min() > 0.0
    assert np.diff(result.stress, axis=1).min() >= 0.0 >= np.diff(result.stress, axis=2).max()


def test_tc4_is_near_independent_curves_far_below_its_tests(tc4, shared):
    table = np.genfromtxt(shared("data/hot/ti64-babu-wide.csv"), delimiter=",", names=True)
    rows = table[(table["temperature_C"] >= 500) & (table["temperature_C"] <= 700)]
    ratio = (
        tc4.evaluate(rows["strain"], rows["strain_rate"], rows["temperature_C"] + 273.15).stress
        / rows["stress_MPa"]
    )
    assert len(rows) > 50 and ratio.min() > 0.5 and ratio.max() < 2.0


@pytest.mark.parametrize("bad", [math.nan, math.inf, -1.0])
@pytest.mark.parametrize(
    ("direction", "name"), [(0, "plastic strain"), (1, "rate"), (2, "temperature")]
)
def test_a_bad_input_is_named(law, bad, direction, name):
    points = scattered(100)
    points[direction, 70] = bad
    with pytest.raises(FlowstressError, match=f"{name} at index 70"):
        law.evaluate(*points)
    with pytest.raises(FlowstressError, match=name):
        law.evaluate(*points[:, 70].tolist())


def test_threads_strides_and_single_points_give_one_answer(law):
    points = scattered(50_001)
    expected = np.array(law.evaluate(*points, threads=1))
    np.testing.assert_array_equal(law.evaluate(*points, threads=3), expected)
    np.testing.assert_array_equal(law.evaluate(*points[:, ::-7]), expected[:, ::-7])
    np.testing.assert_array_equal(law.evaluate(*points[:, 5].tolist()), expected[:, 5])
    out = np.empty_like(expected)
    law.evaluate(*points, out=out)
    np.testing.assert_array_equal(out, expected)
    with pytest.raises(FlowstressError, match="shape"):
        law.evaluate(*points, out=out[:, 1:])
    points[0, [30_000, 45_000]] = -1.0
    with pytest.raises(FlowstressError, match="index 30000"):
        law.evaluate(*points, threads=3)
    points[0] = 0.1
    expected = np.array(law.evaluate(*points))
    assert law.evaluate([], 1.0, 300.0).stress.shape == (0,)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(law)).evaluate(*points), expected)


def test_the_band_widens_away_from_the_tests(tc4):
    def width(*point):
        low, high = tc4.band(*point)
        assert np.all((low < tc4.evaluate(*point).stress) & (tc4.evaluate(*point).stress < high))
        return high / low

    assert np.all(np.diff(width([0.3, 1, 3], 0.1, 1173)) > 0)
    assert np.all(np.diff(width(0.3, [1, 1e2, 1e4, 1e6], 1173)) > 0)
    assert np.all(np.diff(width(0.3, [1e-2, 1e-4, 1e-6], 1173)) > 0)
    assert np.all(np.diff(width(0.3, 0.1, [1173, 1050, 900, 300])) > 0)
    assert np.all(np.diff(width(0.3, 0.1, [1223, 1320, 1400, 1800])) > 0)
    assert np.isfinite(width(0.0, 0.0, 0.0))


def test_using_a_law_imports_nothing_heavy():
    program = (
        "import sys; from flowstress.plugin import Law; Law.load('tc4').band(0.1, 1, 1100);"
        "print([m for m in ('torch', 'dolfinx', 'scipy', 'matplotlib') if m in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[]"


def test_a_changed_law_is_that_of_its_file_and_shares_what_did_not_change(tc4):
    flow, point = tc4.document["flow"], (0.3, 1.0, 1200.0)
    heavier = tc4.with_properties(density=5000.0)
    assert heavier.core is tc4.core and heavier.properties["density"](300.0) == 5000.0
    assert tc4.with_properties(young=1e4).core is not tc4.core
    coefficients = np.add(flow["coefficients"], 0.1)
    harder = tc4.replace(flow={**flow, "coefficients": coefficients})
    coefficients[:] = 0.0
    assert harder.document["model"] is tc4.document["model"]
    assert harder.evaluate(*point).stress == pytest.approx(
        np.exp(0.1) * tc4.evaluate(*point).stress
    )
    reopened = type(tc4)(harder.to_json())
    assert reopened.document == harder.document
    assert reopened.evaluate(*point) == harder.evaluate(*point)
    for sections in ({"flow": {"kind": "spline"}}, {"version": 99}, {"domain": [math.nan]}):
        with pytest.raises(FlowstressError):
            tc4.replace(**sections)
