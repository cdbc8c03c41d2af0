import numpy as np
import pytest
import scipy
from hypothesis import given
from hypothesis import strategies as st

from flowstress.cli.reports.processing_map import processing_map_figure
from flowstress.plugin import Box, FlowstressError, Law, johnson_cook
from flowstress.plugin.processing_map import map_grid, processing_map

RATES = np.geomspace(1e-3, 10.0, 41)


def law_of(log_stress, name="synthetic"):
    """A spline law through ln σ as a function of ln ṗ, tested from 0.001 to 10 /s."""
    sites = np.linspace(-9.0, 5.0, 281)
    spline = scipy.interpolate.make_interp_spline(sites, log_stress(sites))
    flow = {
        "kind": "spline",
        "rate_offset": 1e-14,
        "strain_knots": [0.0, 1.0],
        "log_rate_knots": spline.t[3:-3],
        "temperature_knots": [500.0, 1500.0],
        "coefficients": np.broadcast_to(spline.c[:, None], (4, len(spline.c), 4)).ravel(),
    }
    return Law.create(name, flow, tested_box=Box((0.0, 0.7), (1e-3, 10.0), (1000.0, 1300.0)))


def bent_law(name="synthetic"):
    """m = 0.1 − 0.03 ln ṗ."""
    return law_of(lambda x: 5.0 + 0.1 * x - 0.015 * x**2, name)


@given(st.floats(0.01, 1.0))
def test_a_power_law_is_stable_with_a_uniform_efficiency(m):
    maps = processing_map(law_of(lambda x: 5.0 + m * x), 0.3, RATES, 1100.0)
    assert maps.rate_sensitivity == pytest.approx(m)
    assert maps.efficiency == pytest.approx(2 * m / (m + 1))
    assert maps.instability == pytest.approx(m, abs=1e-6)
    assert not maps.unstable.any()


def test_a_falling_sensitivity_is_unstable_past_the_closed_form_border():
    maps = processing_map(bent_law(), 0.3, RATES, 1100.0)
    m = 0.1 - 0.03 * np.log(RATES)
    assert maps.instability == pytest.approx(m - 0.03 / (m * (m + 1)), abs=1e-6)
    assert maps.unstable.tolist() == (m**2 * (m + 1) < 0.03).tolist()
    assert 0 < maps.unstable.sum() < len(RATES)


def test_the_hyperbolic_sine_law():
    n = 4.0
    maps = processing_map(law_of(lambda x: np.log(80 * np.arcsinh(np.exp(x / n)))), 0, RATES, 900)
    x = np.arcsinh(RATES ** (1 / n))  # ασ
    m = np.tanh(x) / (n * x)
    slope = m * (1 / np.cosh(x) ** 2 / n - m)
    assert maps.rate_sensitivity == pytest.approx(m, rel=1e-5)
    assert maps.instability == pytest.approx(slope / (m * (m + 1)) + m, abs=1e-5)


@given(st.floats(0.005, 0.2), st.floats(100.0, 1e5))
def test_johnson_cook(c, rate):
    maps = processing_map(johnson_cook(800, 500, 0.4, c, reference_rate=1e-3), 0.2, rate, 300.0)
    m = c / (1 + c * np.log(rate / 1e-3))
    assert maps.efficiency == pytest.approx(2 * m / (m + 1), rel=1e-4)
    assert maps.instability == pytest.approx(m**2 / (m + 1), abs=2e-5)


def test_flow_without_rate_hardening_is_unstable():
    maps = processing_map(law_of(lambda x: np.full_like(x, 5.0)), 0.3, RATES, 1100.0)
    assert np.isnan(maps.instability).all()
    assert maps.unstable.all()


@pytest.mark.parametrize("point", [(-0.1, 1, 900), (0.1, 0, 900), (0.1, 1, np.nan), (0.1, 1, -5)])
def test_impossible_conditions_are_refused(point):
    with pytest.raises(FlowstressError, match="a processing map needs"):
        processing_map(bent_law(), *point)


def test_a_law_tested_at_one_condition_is_mapped_as_advised(tc4, command, tmp_path):
    box = {"strain": [0.0, 0.5], "rate": [0.1, 0.1], "temperature": [1173.0, 1173.0]}
    tc4.replace(tested_box=box).save(tmp_path / "one.json")
    words = ("map", tmp_path / "one.json", "-o", tmp_path / "map.csv")
    code, _, message = command(*words)
    assert code and "give --rate LOW HIGH, and give --temperature-C LOW HIGH" in message
    assert command(*words, "--rate", "0.01", "1", "--temperature-C", "850", "950")[0] == 0


def test_the_grid_fills_the_tested_box(tc4):
    maps = map_grid(tc4)
    assert (maps.rate.min(), maps.rate.max()) == pytest.approx(tc4.tested_box.rate)
    assert (maps.temperature.min(), maps.temperature.max()) == tc4.tested_box.temperature
    assert maps.strain.max() < tc4.tested_box.strain[1]
    assert len(processing_map_figure(tc4).axes) == 4  # Three strains and the colour bar.


def test_the_command_writes_the_numbers(command, tmp_path):
    bent_law().save(tmp_path / "law.json")
    code, output, errors = command(
        "map", tmp_path / "law.json", "-o", tmp_path / "map.csv", "--strain", 0.4,
        "--temperature-C", 800, 1200,
    )  # fmt: skip
    table = np.genfromtxt(tmp_path / "map.csv", delimiter=",", names=True)
    assert code == 0
    assert table["rate_sensitivity"] == pytest.approx(0.1 - 0.03 * np.log(table["strain_rate"]))
    assert table["temperature_K"].max() == pytest.approx(1473.15)
    assert "best stable efficiency is 47.0%" in output
    assert "beyond the tested temperature" in errors


@pytest.mark.parametrize(("name", "start"), [("m.PNG", b"\x89PNG"), ("m.html", b"<!DOCTYPE")])
def test_the_command_draws(command, tmp_path, name, start):
    bent_law("<script>").save(tmp_path / "law.json")
    assert command("map", tmp_path / "law.json", "-o", tmp_path / name, "--strain", 0.4)[0] == 0
    written = (tmp_path / name).read_bytes()
    assert written.startswith(start)
    assert b"<script>" not in written


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("-o map.docx", "must end in"),
        ("-o map.png", "records no tested range"),
        ("-o map.png --strain 0.2 --rate 10 1 --temperature-K 300 400", "not 10 to 1 /s"),
        ("-o map.png --strain 0.2 --rate 1 10 --temperature-K 300 400", "ignores rate"),
    ],
)
def test_the_command_names_what_is_wrong(command, tmp_path, monkeypatch, words, message):
    monkeypatch.chdir(tmp_path)
    johnson_cook(300.0).save("law.json")
    code, _, errors = command("map", "law.json", *words.split())
    assert code == 1
    assert message in errors
    assert [path.name for path in tmp_path.glob("[!.]*")] == ["law.json"]


@pytest.mark.parametrize(("width", "marked"), [(0.02, True), (0.5, False)])
def test_a_plateau_is_marked_only_where_the_band_rules_out_a_stable_law(width, marked):
    axes = {"strain": [0.0, 0.7], "rate": [1e-3, 10.0], "temperature": [1000.0, 1300.0]}
    band = {"level": 0.9, **axes, "half_width": [width] * 8, "share": 0.4, "growth": [0, 0, 0]}
    law = law_of(lambda x: 5.0 - 0.1 * np.logaddexp(0.0, -2.0 * (x + 2.0)))
    plain = processing_map(law, 0.3, RATES, 1100.0).unstable
    maps = processing_map(law.replace(uncertainty=band), 0.3, RATES, 1100.0)
    assert plain.sum() > 10
    assert maps.unstable.tolist() == (plain & marked).tolist()
    assert maps.undecided.tolist() == (plain & (not marked)).tolist()
    assert processing_map(law.replace(uncertainty=band), 0.3, 1.0, 1100.0).unstable == marked
