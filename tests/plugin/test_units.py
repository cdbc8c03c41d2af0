"""One parser of units serves settings, headers and options."""

import pytest

from flowstress.plugin import FlowstressError, load_properties
from flowstress.plugin.units import convert


@pytest.mark.parametrize(
    ("texts", "unit", "value"),
    [
        (["7.85 g/cm3", "7.85 g/cm³", "7.85e-9 t/mm^3", "7.85 Mg m-3"], "kg / m^3", 7850.0),
        (["2e5 N/mm2", "200 Gpa", "200000 mpa", "2 x10^5 MPa", "29007.5475 ksi"], "MPa", 2e5),
        (["27 W/mK", "27 W/(m·K)", "27 W/m-K", "27 W m⁻¹ K⁻¹", "27 W/m/degC"], "W / m / K", 27.0),
        (["650 J/kgK", "650 J/kg°C", "0.65 kJ/(kg K)", "0.65 J/gK"], "J / kg / K", 650.0),
        (["10 kW/m2K", "10 kW / m**2 / K", "0.01 W/mm²K"], "W / m^2 / K", 1e4),
        (["900 °C", "900℃", "900 deg C", "900 degree_Celsius", "1652 degF"], "K", 1173.15),
        (["12e-6 / K", "12 µm/m/°C", "12 ppm/K", "6.6666667e-6 /degF"], "1 / K", 1.2e-5),
        (["0.1 1/s", "0.1 s^-1", "6 per min", "0.1 Hz"], "1 / s", 0.1),
        (["5 µsec", "5 us", "0.005 MS"], "s", 5e-6),
    ],
)
def test_spellings(texts, unit, value):
    assert [convert(text, unit) for text in texts] == pytest.approx([value] * len(texts), rel=1e-7)


@pytest.mark.parametrize(
    ("text", "unit", "cause"),
    [
        ("200 mPa", "MPa", "write MPa"),
        ("1 s", "1 / s", "cannot be converted"),
        ("9 9**9**9", "mm", "not a unit"),
        ("1 furlongs_per_pint", "mm", "not a known unit"),
    ],
)
def test_what_may_be_meant_otherwise_is_refused(text, unit, cause):
    with pytest.raises(ValueError, match=cause):
        convert(text, unit)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_a_ton_is_a_question_whose_advice_works(tmp_path, encoding):
    path, text = (
        tmp_path / "metal.toml",
        'melting_temperature = "1500 °C"\ndensity = "7.85e-9 {}/mm³"',
    )
    path.write_text(text.format("ton"), encoding=encoding)
    with pytest.raises(FlowstressError, match=r"metal\.toml: density.*write tonne"):
        load_properties(path)
    path.write_text(text.format("tonne"), encoding=encoding)
    assert load_properties(path)["density"](300.0) == pytest.approx(7850.0)
