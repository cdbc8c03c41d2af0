"""The law beyond the tested strain, on synthetic curves."""

import numpy as np
import pytest

from flowstress.plugin import FlowstressError, Law
from flowstress.training.compilation.hardening import Hardening
from flowstress.training.curves.curve import Curve, Test
from flowstress.training.fitting import fit_curves


def swift(strain, exponent=0.16):
    return 620.0 * (0.02 + strain) ** exponent


def voce(strain):
    return 480.0 - 220.0 * np.exp(-strain / 0.07)


def curve_of(stress, end, temperature=293.15, rate=1e-3):
    strain = end * np.linspace(0.0, 1.0, 48) ** 1.5
    test = Test(temperature, rate, strain, stress(strain))
    return Curve(test, strain, test.stress, strain, {}, None)


@pytest.mark.parametrize("truth", [swift, voce])
def test_one_cold_curve_gives_a_law_that_reaches_forging_strains(truth):
    fitted = fit_curves([curve_of(truth, 0.1)], model="prior")
    law, strain = Law(fitted.law.to_json()), np.array([0.3, 1.0, 3.0])
    assert law.evaluate(strain, 1e-3, 293.15).stress == pytest.approx(truth(strain), rel=0.04)
    low, high = law.band(strain, 1e-3, 293.15)
    assert np.all((low < truth(strain)) & (truth(strain) < high))
    assert sum("not measured" in note for note in fitted.notes) == 2


def test_the_user_chooses_and_the_band_spans_both_laws():
    laws = [
        fit_curves([curve_of(swift, 0.15)], model="prior", continuation=choice).law
        for choice in ("level", "voce", 0.5, "swift")
    ]
    stresses = [law.evaluate(2.0, 1e-3, 293.15).stress for law in laws]
    assert np.all(np.diff(stresses) > 0.0)
    for law in laws:
        low, high = law.band(2.0, 1e-3, 293.15)
        assert low < stresses[1] and stresses[-1] < high
    assert laws[2].document["continuation"]["choice"] == 0.5
    with pytest.raises(FlowstressError, match="share from 0 to 1"):
        fit_curves([curve_of(swift, 0.15)], continuation=2)


def test_a_warm_curve_that_necks_early_keeps_its_own_hardening():
    def warm(strain):
        return 0.65 * swift(strain, 0.08)

    curves = [curve_of(swift, 0.2), curve_of(warm, 0.06, temperature=450.0)]
    law = fit_curves(curves, model="prior").law
    strain = np.array([0.2, 1.0, 3.0])
    assert law.evaluate(strain, 1e-3, 450.0).stress == pytest.approx(warm(strain), rel=0.05)
    flow = law.evaluate(*np.ix_(strain, np.geomspace(1e-5, 10, 20), np.linspace(250, 600, 20)))
    assert flow.d_rate.min() >= 0.0 and flow.d_temperature.max() <= 0.0


def test_friction_in_hot_compression_is_not_hardening():
    def rubbed(strain):
        return 0.2 * voce(strain) * (1.0 + 0.04 * np.exp(1.5 * strain))

    assert not Hardening.of([curve_of(rubbed, 0.8, temperature=1273.0)]).degrees.any()
