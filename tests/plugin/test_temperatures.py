import warnings

import numpy as np
import pytest

from flowstress.plugin import (
    FlowstressError,
    Law,
    TemperatureWarning,
    drive_deformation,
    drive_uniaxial,
    initial_state,
    johnson_cook,
    update_finite_strain,
    update_small_strain,
)
from flowstress.training import law_from_function

SQUEEZES = np.tile(np.diag([0.98, 1.01, 1.01]), (2, 1, 1))
CALLS = {
    "small": lambda law, t: update_small_strain(law, np.eye(2, 6), t, 0.1, initial_state(2)),
    "finite": lambda law, t: update_finite_strain(law, SQUEEZES, t, 0.1, initial_state(2)),
    "uniaxial": lambda law, t: drive_uniaxial(law, [-0.01, -0.02], t, rate=0.1),
    "deformation": lambda law, t: drive_deformation(law, SQUEEZES, t, [0.1, 0.2]),
}


@pytest.fixture(params=CALLS)
def call(request):
    return CALLS[request.param]


def test_zero_kelvin_is_refused_unless_it_cannot_matter(law, call):
    for temperature in (0.0, [1173.15, 0.0]):
        with pytest.raises(FlowstressError, match=r"0 K .* in kelvin"):
            call(law, temperature)
    athermal = johnson_cook(100.0).with_properties(young=70e3, poisson=0.3)
    np.testing.assert_array_equal(call(athermal, 0.0).stress, call(athermal, 300.0).stress)


def test_a_spline_that_ignores_temperature_takes_zero_kelvin():
    ranges = {"strain": 1.0, "rate": (0.01, 10.0), "temperature": (300.0, 600.0)}
    law = law_from_function(lambda p, rate, t: (100.0 + 50.0 * p) * rate**0.02 + 0 * t, **ranges)
    law = law.with_properties(young=70e3, poisson=0.3)
    for call in CALLS.values():
        np.testing.assert_allclose(
            call(law, 0.0).stress, call(law, 300.0).stress, rtol=2e-3, atol=1e-5
        )


@pytest.mark.parametrize(
    ("name", "wrong", "right"),
    [
        ("tc4", 900.0, 1173.15),
        ("tc4", 1446.3, 1173.15),
        ("ti64-jc-p4", 20.0, 293.15),
        ("copper-johnson-cook", 200.0, 473.15),
    ],
)
def test_a_slip_of_unit_is_pointed_out_at_the_callers_line(call, name, wrong, right):
    law = Law.load(name)
    with pytest.warns(TemperatureWarning, match=r"add 273\.15") as caught:
        call(law, wrong)
    assert [warning.filename for warning in caught] == [__file__]
    with warnings.catch_warnings(action="error"):
        call(law, right)
        call(law, [wrong, right])
