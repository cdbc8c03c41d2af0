"""Conditions in names are read whole, or they are a question."""

import pytest

from flowstress.plugin import FlowstressError
from flowstress.training.curves.readers.labels import rates_in, temperatures_in


@pytest.mark.parametrize(
    ("name", "celsius", "rates"),
    [
        ("Ti64_900C_0.1s-1", [900], [0.1]),
        ("C45-1050degC-0p01s-1", [1050], [0.01]),
        ("316L_1273.15K_0_5s-1", [1000], [0.5]),
        ("T = -40 °C, 1e-3 1/s", [-40], [0.001]),
        ("950℃ 10⁻² s⁻¹", [950], [0.01]),
        ("3Cr2Mo_900_held_300s", [], []),
        ("Ti64_-196C_0.1s-1", [-196], [0.1]),
        ("Ti64--50C-1s-1", [-50], [1]),
        ("Cu_minus50C_3000persec", [-50], [3000]),
        ("Cu −70 °C 2.5×10³ s⁻¹", [-70], [2500]),
        ("Ti64-20C-0.1s-1", [20], [0.1]),
        ("Ti64_20C_5x10-3s-1", [20], [0.005]),
        ("Ti64_20C_0-5s-1", [20], [0.5]),
        ("900C0.1s-1", [900], [0.1]),
        ("900C_5E-03s-1_run2", [900], [0.005]),
        ("run_3_10s-1_304-900C", [900], [10]),
        ("heated_at_10K/s_to_900C", [900], []),
        ("heating rate 5, T=900C, rate=0.1", [900], [0.1]),
        ("T900C_SR0.01", [900], [0.01]),
        ("rate 5 mm/min", [], []),
        ("6061F_752F_6/min", [400], [0.1]),
        ("Al.5s-1", [], [5]),
    ],
)
def test_names(name, celsius, rates):
    assert temperatures_in(name) == pytest.approx([value + 273.15 for value in celsius])
    assert rates_in(name) == pytest.approx(rates)


@pytest.mark.parametrize(
    "name",
    ["900C_01s-1", "900C_10-3s-1", "900C_2_5s-1", "5x103s-1", "1,000 /s", "0.01-10s-1", "log-2/s"],
)
def test_a_rate_in_doubt_is_a_question(name):
    with pytest.raises(FlowstressError, match="write it as in"):
        rates_in(name)


@pytest.mark.parametrize(
    "name", ["Ti64-196C-1s-1", "Ti64-50C_1s-1", "Cu_m50C", "900_5C", "900-1100C", "20 to 600 °C"]
)
def test_a_temperature_in_doubt_is_a_question(name):
    with pytest.raises(FlowstressError, match="write it as in"):
        temperatures_in(name)
