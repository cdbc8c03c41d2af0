"""Synthetic curves from the published equations, with no use of the code under test."""

import functools
import itertools

import numpy as np
import pytest
import scipy

from flowstress.plugin import load_properties
from flowstress.training.curves.curve import Curve, Test

TITANIUM = load_properties("titanium")
STRAIN = np.linspace(0.0, 0.3, 121)
TRUTH = {
    "jc-p4": dict(k0=900.0, k1=3500.0, k2=-18000.0, k3=50000.0, k4=-50000.0, C=0.02, m=0.85),
    "johnson-cook": dict(A=850.0, B=700.0, n=0.4, C=0.02, m=0.85),
}


def published_stress(kind, strain, rate, temperature):
    given = TRUTH[kind]
    if kind == "jc-p4":
        hardening = sum(given[f"k{i}"] * strain**i for i in range(5))
    else:
        hardening = given["A"] + given["B"] * strain ** given["n"]
    homologous = np.maximum(temperature - 298.0, 0.0) / (1933.0 - 298.0)
    return hardening * (1.0 + given["C"] * np.log(rate / 0.01)) * (1.0 - homologous ** given["m"])


def anvil_loss(strain, rate, start, temperature, height_mm):
    """In J/m³ for each unit of strain."""
    height = 1e-3 * height_mm * np.exp(-strain)
    resistance = 1e-4 + height / (6.0 * TITANIUM["conductivity"](temperature))
    return 2.0 * (temperature - start) / (resistance * height * rate)


@functools.cache
def exact_test(kind, rate, start, height_mm=None):
    """The stress and temperature at STRAIN: adiabatic from 1 /s, unless it has a height."""

    def warming(strain, temperature):
        capacity = 4430.0 * TITANIUM["specific_heat"](temperature)
        gain = 0.9e6 * published_stress(kind, strain, rate, temperature)
        if height_mm is None:
            return (rate >= 1.0) * gain / capacity
        return (gain - anvil_loss(strain, rate, start, temperature, height_mm)) / capacity

    path = scipy.integrate.solve_ivp(warming, (0, 0.3), [start], "LSODA", STRAIN, rtol=1e-9)
    return published_stress(kind, STRAIN, rate, path.y[0]), path.y[0]


class Laboratory:
    properties, strain, truth = TITANIUM, STRAIN, TRUTH
    stress = staticmethod(published_stress)
    exact = staticmethod(exact_test)

    @staticmethod
    def curve(rate, start, stress, strain=STRAIN):
        test = Test(start, rate, strain, stress, "synthetic.csv")
        return Curve(test, strain, stress, strain, {}, None)

    def curves(self, kind, rates=(0.01, 1000.0, 5000.0), starts=(298.0, 573.0, 873.0), error=None):
        """`error(rate)` gives each curve's relative error."""
        return [
            self.curve(rate, start, exact_test(kind, rate, start)[0] * (1.0 + error(rate)))
            if error
            else self.curve(rate, start, exact_test(kind, rate, start)[0])
            for rate, start in itertools.product(rates, starts)
        ]

    @staticmethod
    def noise(seed, white=0.02, scatter=0.0):
        random = np.random.default_rng(seed)
        return lambda _: random.normal(0.0, white, STRAIN.shape) + random.normal(0.0, scatter)

    @staticmethod
    def largest_error(law, kind, rates=(0.01, 1000.0, 5000.0), starts=(298.0, 573.0, 873.0)):
        """Of the isothermal law, also at strains that bar curves do not show."""
        grid = np.meshgrid(np.linspace(0.005, 0.3, 60), rates, starts)
        return np.abs(law.evaluate(*grid).stress / published_stress(kind, *grid) - 1.0).max()


@pytest.fixture(scope="session")
def lab():
    return Laboratory()


@pytest.fixture(params=list(TRUTH))
def kind(request):
    return request.param
