"""How closely synthetic curves with heating added are corrected back."""

import itertools
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import scipy

from flowstress.plugin import Law, load_properties
from flowstress.plugin.units import ZERO_CELSIUS
from flowstress.training.curves.loading import DataOptions, load_curves

Stress = Callable[..., np.ndarray]
HEIGHT, DIAMETER = 15.0, 10.0


def hyperbolic_sine(strain: np.ndarray, rate: float, kelvin: float) -> np.ndarray:
    zener = rate * np.exp(568e3 / (8.314 * kelvin) - 54.4)
    return (1.0 - 0.15 * strain) * np.arcsinh(zener ** (1 / 3.0)) / 0.0138


def johnson_cook(strain: np.ndarray, rate: float, kelvin: float) -> np.ndarray:
    softening = 1.0 - ((kelvin - 293.0) / 1400.0) ** 0.8
    return (400.0 + 200.0 * (0.01 + strain) ** 0.4) * (1.0 + 0.05 * np.log(rate)) * softening


def temperatures(law: Stress, strain: np.ndarray, rate: float, start: float) -> np.ndarray:
    """The heat balance of a titanium specimen between its anvils, by SciPy."""
    titanium = load_properties("titanium")

    def warming(strain: float, kelvin: np.ndarray) -> np.ndarray:
        height = 1e-3 * HEIGHT * np.exp(-strain)
        resistance = 1e-4 + height / (6.0 * titanium["conductivity"](kelvin))
        loss = 2.0 * (kelvin - start) / (resistance * height * rate)
        capacity = titanium["density"](start) * titanium["specific_heat"](kelvin)
        return (0.9e6 * law(strain, rate, kelvin) - loss) / capacity

    return scipy.integrate.solve_ivp(
        warming, strain[[0, -1]], [start], "LSODA", strain, rtol=1e-7
    ).y[0]


def relative_errors(law: Stress, folder: Path) -> tuple[np.ndarray, np.ndarray]:
    """Before and after the correction."""
    titanium, rows, strain = load_properties("titanium"), [], np.linspace(0.0, 0.7, 141)
    for celsius, rate in itertools.product(range(800, 1001, 50), np.logspace(-3, 1, 5)):
        kelvin = temperatures(law, strain, rate, celsius + ZERO_CELSIUS)
        rows += np.transpose(
            np.broadcast_arrays(celsius, rate, strain, law(strain, rate, kelvin))
        ).tolist()
    path, header = folder / "curves.csv", "temperature_C,strain_rate,plastic_strain,stress_MPa"
    np.savetxt(path, rows, delimiter=",", header=header, comments="")
    options = DataOptions(height_mm=HEIGHT, diameter_mm=DIAMETER)
    after = load_curves(path, titanium, options).curves
    before = [curve.uncorrected or curve for curve in after]
    first, second = (
        np.abs([c.stress / law(c.strain, c.rate, c.temperature) - 1.0 for c in curves])
        for curves in (before, after)
    )
    return first, second


def main(folder: Path) -> None:
    tc4 = Law.load("tc4")
    laws: dict[str, Stress] = {
        "Hyperbolic sine": hyperbolic_sine,
        "Johnson-Cook": johnson_cook,
        "The built-in `tc4`": lambda *point: tc4.evaluate(*point).stress,
    }
    print("| Known law | Mean error before | Worst before | Mean after | Worst after |")
    print("|---|---|---|---|---|")
    for name, law in laws.items():
        cells = [f"{e.mean():.1%} | {e.max():.1%}" for e in relative_errors(law, folder)]
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
