"""Fitting JC-P4, beside a plain SciPy fit that integrates each curve's heating with solve_ivp."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import scipy
from timing import best_seconds, report

from flowstress.plugin import Law
from flowstress.training.curves.curve import Curve
from flowstress.training.curves.loading import DataOptions, load_curves
from flowstress.training.dynamic import adiabatic_curve, estimate_law, fit_closed_form

LAW = Law.load("ti64-jc-p4")


def synthetic_curves(rates: int, temperatures: int) -> list[Curve]:
    random, strain, rows = np.random.default_rng(0), np.linspace(0.0, 0.3, 151), []
    for rate in [0.01, *np.geomspace(500.0, 1e4, rates - 1).round()]:
        for start in np.linspace(298.0, 1098.0, temperatures):
            stress = adiabatic_curve(LAW, strain, rate, start, 0.9 * (rate >= 1.0))[0]
            stress *= random.normal(1.0, 0.02, strain.shape)
            rows.append(np.broadcast_arrays(start, rate, strain, stress))
    with tempfile.TemporaryDirectory() as folder:
        path, header = Path(folder) / "bar.csv", "temperature_K,strain_rate,strain,stress_MPa"
        np.savetxt(path, np.hstack(rows).T, "%.6g", ",", header=header, comments="")
        return load_curves(path, {}, DataOptions(strain="plastic")).curves


def plain_fit(curves: list[Curve]) -> None:
    """A constant specific heat, and no intervals."""

    def errors(curve: Curve, values: np.ndarray) -> np.ndarray:
        def stress(strain: np.ndarray, temperature: np.ndarray) -> np.ndarray:
            softening = (np.maximum(temperature - 298.0, 0.0) / 1635.0) ** values[6]
            rate_factor = 1.0 + values[5] * np.log(curve.rate / 0.01)
            return np.polyval(values[4::-1], strain) * rate_factor * (1.0 - softening)

        heating = 0.9e6 / (4430.0 * 600.0) * (curve.rate >= 1.0)
        path = scipy.integrate.solve_ivp(
            lambda strain, temperature: heating * stress(strain, temperature),
            (0.0, curve.strain[-1]),
            [curve.temperature],
            t_eval=curve.strain,
        )
        return stress(curve.strain, path.y[0]) / curve.stress - 1.0

    scipy.optimize.least_squares(
        lambda values: np.concatenate([errors(curve, values) for curve in curves]),
        [900.0, 0.0, 0.0, 0.0, 0.0, 0.015, 1.0],
        x_scale="jac",
    )


if __name__ == "__main__":
    for shape in ((3, 3), (12, 10)):
        curves = synthetic_curves(*shape)
        fit = partial(fit_closed_form, curves, "jc-p4", LAW.properties)
        work = f"Fit JC-P4 with intervals to {len(curves)} synthetic curves"
        theirs = best_seconds(partial(plain_fit, curves), repeats=1)
        report(work, best_seconds(partial(fit, hold_out=False)), "SciPy, no intervals", theirs)
        report(f"{work}, and again without each held-out group", best_seconds(fit, repeats=2))
    estimate = partial(estimate_law, LAW, strength=1600.0, rate=3000.0, properties={}, name="new")
    report("Estimate an alloy's JC-P4 law", best_seconds(estimate))
