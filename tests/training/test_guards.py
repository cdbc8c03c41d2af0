"""Guards on the fit's accuracy that need no measured data. Every curve here is synthetic.

A limit written as 1.25 times an error is 25% above the one measured when it was set.
"""

import functools
import itertools

import numpy as np
import pytest
from scipy.signal import find_peaks
from scipy.special import expit

from flowstress.training import fit

RATES = (0.001, 0.01, 0.1, 1.0, 10.0)
STRAINS = np.arange(1, 13) * 0.05


def steel(strain, rate, kelvin):
    """Recrystallisation softens it after a peak, which comes later as Z rises."""
    zener = rate * np.exp(42_000 / kelvin - 31.0)
    peak = 0.2 * zener**0.12
    recrystallised = 1 - np.exp(-0.7 * (np.maximum(strain / peak - 0.8, 0.0) / 1.2) ** 2)
    shape = (1 - 0.55 * np.exp(-4 * strain / peak)) * (1 - 0.25 * recrystallised)
    return 85 * np.arcsinh(zener**0.2) * shape


def titanium(strain, rate, kelvin):
    """A strong α phase that softens with strain gives way to a weak β phase near the transus."""
    alpha = expit((1200 - kelvin) / 35)
    strong = 130 * np.arcsinh((rate * np.exp(40_000 / kelvin - 32.5)) ** 0.24)
    weak = 70 * np.arcsinh((rate * np.exp(22_000 / kelvin - 17.0)) ** 0.25)
    softened = 1 - 0.3 * (1 - np.exp(-strain / 0.4))
    return (alpha * strong * softened + (1 - alpha) * weak) * (1 - 0.15 * np.exp(-strain / 0.015))


def aluminium(strain, rate, kelvin):
    """Recovery alone: it saturates, above a threshold stress that falls with temperature."""
    zener = rate * np.exp(18_500 / kelvin - 26.0)
    steady = 24 * np.arcsinh(zener**0.22) + 0.04 * (850 - kelvin)
    return steady * (1 - 0.35 * np.exp(-strain / (0.05 * zener**0.08)))


TEMPERATURES = {
    steel: (1173, 1223, 1273, 1323, 1373),
    titanium: (1073, 1123, 1173, 1223, 1273),
    aluminium: (573, 623, 673, 723, 773),
}


def conditions(metal, edge):
    """Those that are fitted, and those of the edge that is held out."""
    grid = list(itertools.product(RATES, TEMPERATURES[metal]))
    extreme = {"fastest": RATES[-1], "hottest": TEMPERATURES[metal][-1]}[edge]
    return [at for at in grid if extreme not in at], [at for at in grid if extreme in at]


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    @functools.cache
    def result(metal, edge, **options):
        """Specimens scatter by 2% and points by 0.5%, and the servo rings by 1%."""
        random, strain, rows = np.random.default_rng(0), np.linspace(0.0, 0.65, 131), []
        for rate, kelvin in conditions(metal, edge)[0]:
            ringing = 0.01 * np.sin(2 * np.pi * (strain / 0.04 + random.uniform()))
            scatter = random.normal(1.0, 0.02) * (random.normal(1.0, 0.005, len(strain)) + ringing)
            stress = metal(strain, rate, kelvin) * scatter
            rows.append(np.broadcast_arrays(kelvin, rate, strain, stress))
        path = tmp_path_factory.mktemp("guards") / "synthetic.csv"
        header = "temperature_K,strain_rate,plastic_strain,stress_MPa"
        np.savetxt(path, np.hstack(rows).T, delimiter=",", header=header, comments="")
        return fit(path, **options)

    return result


def error(law, metal, places):
    """The mean relative error from the metal's true law."""
    return np.mean(
        [np.abs(law.evaluate(STRAINS, *at).stress / metal(STRAINS, *at) - 1) for at in places]
    )


@pytest.mark.parametrize(
    ("metal", "edge", "measured"),
    [
        (steel, "hottest", 0.0132),
        (steel, "fastest", 0.0189),
        (titanium, "hottest", 0.0758),
        (titanium, "fastest", 0.0241),
        (aluminium, "hottest", 0.0742),
        (aluminium, "fastest", 0.0342),
    ],
)
def test_a_held_out_edge_is_predicted_better_than_by_arrhenius(fitted, metal, edge, measured):
    held_out = conditions(metal, edge)[1]
    ours = error(fitted(metal, edge).law, metal, held_out)
    assert ours < 1.25 * measured
    assert ours < error(fitted(metal, edge, model="arrhenius").law, metal, held_out)


@pytest.mark.parametrize(
    ("metal", "measured"), [(steel, 0.0126), (titanium, 0.0124), (aluminium, 0.013)]
)
def test_the_law_is_nearer_to_the_metal_than_its_specimens_are(fitted, metal, measured):
    law = fitted(metal, "fastest").law
    assert error(law, metal, conditions(metal, "fastest")[0]) < 1.25 * measured
    assert law.document["validation"]["fitted_error"] < 0.015


def test_the_servos_ringing_leaves_no_ripples_along_strain(fitted):
    points = np.ix_(
        np.linspace(0.03, 0.6, 200), np.geomspace(1e-3, 1.0, 13), np.linspace(1073, 1273, 21)
    )
    lines = np.log(fitted(titanium, "fastest").law.evaluate(*points).stress).reshape(200, -1).T
    assert max(len(find_peaks(line, prominence=0.001)[0]) for line in lines) == 1


def test_the_spline_follows_its_model_between_the_tests(fitted):
    result = fitted(steel, "fastest")
    strain, log_rate, kelvin = (
        np.random.default_rng(0).uniform([0, -3, 1173], [0.6, 0, 1373], (5000, 3)).T
    )
    points = strain, 10.0**log_rate, kelvin
    spline = np.log(result.law.evaluate(*points).stress)
    np.testing.assert_allclose(spline, result.model.log_stress(*points), atol=1e-3)


def test_a_closed_form_follows_bar_tests_and_does_not_soften_past_them(tmp_path):
    """The metal saturates, as JC-P4 does not, and the fast tests heat by 0.3 K for each MJ/m³."""
    random, strain, rows = np.random.default_rng(0), np.linspace(0.0, 0.3, 61), []
    for rate, start in [(0.001, 293), (0.1, 293), *itertools.product((1e3, 4e3), (293, 573, 873))]:
        kelvin, specimen = start, random.normal(1.0, 0.01)
        for now in strain:
            hardened = 1250 - 300 * np.exp(-now / 0.1)
            stress = hardened * rate**0.015 * np.exp((293 - kelvin) / 900)
            rows.append([start, rate, now, stress * specimen * random.normal(1.0, 0.005)])
            kelvin += 0.3 * (rate > 1.0) * stress * strain[1]
    header = "temperature_K,strain_rate,plastic_strain,stress_MPa"
    np.savetxt(tmp_path / "bar.csv", rows, delimiter=",", header=header, comments="")
    law = fit(tmp_path / "bar.csv", model="jc-p4", material="titanium").law
    assert law.document["validation"]["fitted_error"] < 1.25 * 0.019
    stress = law.evaluate(np.linspace(0.0, 3.0, 301), 1000.0, 293.0).stress
    assert stress[-1] > 0.995 * stress.max()
