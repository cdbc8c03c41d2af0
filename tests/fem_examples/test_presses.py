"""Each press against its closed form, on a frictionless billet of Ø20 × 30 mm."""

import numpy as np
import pytest
from forging_cases import PERFECT, forging
from scipy.integrate import quad
from scipy.optimize import brentq

from flowstress.fem_examples import build_case, run
from flowstress.plugin import FlowstressError

pytest.importorskip("dolfinx")
HEIGHT, VOLUME = 30.0, np.pi * 100.0 * 30.0
HARDENING = PERFECT | {"law": PERFECT["law"] | {"B": "150 MPa"}}
VISCOUS = PERFECT | {"law": PERFECT["law"] | {"C": 0.1, "reference_rate": "0.001 / s"}}


def case(press, material=PERFECT, **tables):
    operation = {"gap": "10 mm", "press": press}
    billet = {"diameter": 20, "height": HEIGHT}
    return build_case(forging(billet, operation, material, mesh={"divisions": 4}, **tables))


def viscous_stress(rate):
    return 100.0 * (1.0 + 0.1 * np.log(rate / 0.001))


def test_a_hydraulic_press_keeps_its_speed_and_closes():
    results = run(case({"kind": "hydraulic", "speed": "5 mm / s"}, HARDENING))
    history, (operation,) = results.history, results.summary["operations"]
    height = HEIGHT - history["stroke_mm"][2:]
    ideal = 1e-3 * (100.0 + 150.0 * np.log(HEIGHT / height)) * VOLUME / height
    # On so coarse a mesh, the billet sinks 0.1% of its height into each die.
    assert history["force_kN"][2:] == pytest.approx(ideal, rel=0.005)
    assert history["stroke_mm"] == pytest.approx(5.0 * history["time_s"])
    assert operation["ended"] == "closed" and operation["gap_mm"] == pytest.approx(10.0)


def test_a_hydraulic_press_stalls_at_its_limit_with_the_gap_that_is_left():
    press = {"kind": "hydraulic", "speed": "5 mm / s", "force_limit": "100 kN"}
    results = run(case(press, HARDENING))
    (operation,) = results.summary["operations"]
    gap = brentq(lambda h: (100 + 150 * np.log(HEIGHT / h)) * VOLUME / h - 1e5, 10, 30)
    assert results.finished and operation["ended"] == "stalled"
    assert operation["gap_mm"] == pytest.approx(gap, rel=0.003)
    assert 99.7 < operation["peak_force_kN"] <= 100.0


def test_at_its_limit_a_hydraulic_press_slows_until_the_metal_is_weak_enough():
    press = {"kind": "hydraulic", "speed": "100 mm / s", "force_limit": "70 kN"}
    results = run(case(press, VISCOUS))
    history = results.history
    gap = brentq(lambda h: viscous_stress(1.0 / h) * VOLUME / h - 7e4, 10, 30)
    assert results.summary["operations"][0]["gap_mm"] == pytest.approx(gap, rel=0.005)
    slowed = np.diff(history["stroke_mm"]) < 99.0 * np.diff(history["time_s"])
    assert slowed.sum() > 5 and history["force_kN"].max() <= 70.0
    assert history["force_kN"][1:][slowed][:-2] == pytest.approx(70.0, rel=0.003)


def test_a_press_too_weak_to_start_stalls_at_once():
    results = run(case({"kind": "hydraulic", "speed": "5 mm / s", "force_limit": "10 kN"}))
    assert results.finished and results.summary["operations"][0]["ended"] == "stalled"
    assert results.summary["stroke_mm"] < 0.01


@pytest.mark.parametrize("speed", ["60 rpm", "60 / min", "1 Hz", "360 deg / s"])
def test_a_crank_follows_its_linkage_to_bottom_dead_centre(speed):
    def rise(angle):
        return 50 * (1 - np.cos(angle)) + 200 - np.sqrt(200**2 - (50 * np.sin(angle)) ** 2)

    press = {"kind": "crank", "radius": "50 mm", "rod": "200 mm", "speed": speed}
    history = run(case(press, VISCOUS)).history
    first = brentq(lambda angle: rise(angle) - 20.0, 0.0, np.pi)
    angles = first - 2.0 * np.pi * history["time_s"]
    assert history["stroke_mm"] == pytest.approx(20.0 - rise(angles), abs=1e-6)
    assert angles[-1] == pytest.approx(0.0, abs=1e-6)
    angles = np.linspace(0.02, first, 2000)
    height, speeds = 10.0 + rise(angles), 2.0 * np.pi * np.gradient(rise(angles), angles)
    peak = 1e-3 * np.max(viscous_stress(speeds / height) * VOLUME / height)
    assert history["force_kN"].max() == pytest.approx(peak, rel=0.01)


@pytest.mark.parametrize(("kind", "blows"), [("screw", 1), ("hammer", 3)])
def test_blows_spend_their_energy_and_leave_a_gap(kind, blows):
    press = {"kind": kind, "energy": "300 J", "mass": "50 kg", "efficiency": 0.8}
    results = run(case(press | {"most_blows": blows, "pause": "2 s"}))
    (operation,) = results.summary["operations"]
    strain = 240e3 / (100.0 * VOLUME)
    assert (operation["ended"], operation["blows"]) == ("out of energy", blows)
    assert operation["gap_mm"] == pytest.approx(HEIGHT * np.exp(-blows * strain), rel=0.003)
    assert operation["press_work_J"] == pytest.approx(240.0 * blows, rel=0.002)
    # dh = −h dε, at the speed v₀ √(1 − ε / strain)
    first = quad(lambda e: HEIGHT * np.exp(-e) / np.sqrt(1 - e / strain), 0, strain)[0] / 3464.1
    moving = first * np.exp(-strain * np.arange(blows)).sum()
    assert results.summary["time_s"] - 2.0 * (blows - 1) == pytest.approx(moving, rel=0.03)


def test_a_hammer_stops_when_the_dies_close_and_the_billet_cools_between_blows():
    press = {"kind": "hammer", "energy": "500 J", "speed": "5 m/s", "most_blows": 9, "pause": "1 s"}
    tables = {
        "heat": {"mode": "coupled", "ambient": "20 degC", "emissivity": 0.0, "fraction": 0.0},
        "dies": {"friction": "none", "temperature": "0 degC", "heat_transfer": "20 kW/m^2/K"},
    }
    results = run(case(press, PERFECT | {"properties": "steel"}, **tables))
    (operation,) = results.summary["operations"]
    assert (operation["ended"], operation["blows"]) == ("closed", 3)
    assert operation["press_work_J"] == pytest.approx(0.1 * VOLUME * np.log(3.0), rel=0.005)
    # It rests on the lower die alone.
    levels, temperatures = results.workpiece.positions[:, 1], results.workpiece.temperatures
    assert temperatures[levels < 0.1].max() < temperatures[levels > 9.9].min() - 3.0


@pytest.mark.parametrize(
    ("press", "cause"),
    [
        ({"kind": "crank", "radius": "9 mm", "rod": "90 mm", "speed": "9 rpm"}, "less than the"),
        ({"kind": "crank", "radius": "90 mm", "rod": "80 mm", "speed": "9 rpm"}, "rod: must be"),
        ({"kind": "hammer", "energy": "1 kJ"}, "either the moving mass"),
        ({"kind": "screw", "energy": "1 kJ", "mass": "1 kg", "efficiency": 80}, "fraction"),
        ({"kind": "hydraulic", "speed": "1 mm/s", "energy": "1 J"}, "press.energy: unknown key"),
        ({"kind": "steam"}, '"hydraulic" or "crank"'),
    ],
)
def test_an_impossible_press_is_refused(press, cause):
    with pytest.raises(FlowstressError, match=cause):
        case(press)
