"""The friction correction on synthetic tests: python benchmarks/friction.py

None of these laws, shapes or friction factors is in the correction's table. The first table is
for isothermal tests, and the second for a whole fit of tests that heat.
"""

import itertools
import tempfile
from pathlib import Path

import numpy as np

from flowstress.fem_examples import build_case, run
from flowstress.plugin import Law, load_properties
from flowstress.plugin.units import ZERO_CELSIUS
from flowstress.training import fit
from flowstress.training.curves.loading import DataOptions, load_curves

DIAMETER, REDUCTION, STRAINS = 10.0, 0.55, 0.05 * np.arange(1, 15)
SPECIMENS = ((18.0, 0.25), (12.0, 0.7), (8.0, 0.13), (5.0, 0.45))
"""Heights in mm, and friction factors."""


def titanium() -> Law:
    """A hyperbolic sine with Q = 520 kJ/mol, which peaks early and then softens by a quarter."""
    knots = {
        "strain_knots": np.append(0.0, np.geomspace(0.01, 10.0, 40)),
        "log_rate_knots": np.linspace(np.log(1e-5), np.log(1e4), 25),
        "temperature_knots": np.linspace(950.0, 1700.0, 26),
    }
    means = (np.convolve(np.pad(k, 2, "edge"), np.ones(3) / 3, "valid") for k in knots.values())
    strain, log_rate, temperature = np.ix_(*means)
    zener = np.exp(log_rate + 520e3 / 8.314 * (1 / temperature - 1 / 1173)) / 1.5
    shape = (1 - 0.15 * np.exp(-strain / 0.03)) * (0.72 + 0.28 * np.exp(-strain / 0.45))
    logs = np.log(shape * np.arcsinh(zener ** (1 / 3.8)) / 0.0065)
    flow = {"kind": "spline", "rate_offset": 1e-5, **knots, "coefficients": logs.ravel()}
    return Law.create("titanium", flow).with_properties(**load_properties("titanium"))


def write_tests(path, law, conditions, height, friction, heats=False) -> Path:
    """Force and stroke with 0.3% noise, and the sizes before and after, at each °C and rate."""
    blocks, random = [], np.random.default_rng(0)
    for celsius, rate in conditions:
        warm = f"{celsius} degC"
        billet = {"diameter": f"{DIAMETER} mm", "height": f"{height} mm", "temperature": warm}
        anvils = {"temperature": warm, "heat_transfer": "10 kW / m^2 / K"}
        coupled = {"mode": "coupled", "ambient": warm, "emissivity": 0.6}
        tables = {
            "kind": "upsetting",
            "material": {"law": law},
            "billet": billet,
            "press": {"reduction": REDUCTION, "strain_rate": f"{rate} / s"},
            "dies": {"friction": {"shear": friction}, **anvils},
            "heat": coupled if heats else {"mode": "isothermal"},
        }
        history = run(build_case(tables)).history
        stroke = np.linspace(0.0, history["stroke_mm"][-1], 400)
        force = np.interp(stroke, history["stroke_mm"], history["force_kN"])
        force *= 1.0 + 0.003 * random.normal(size=len(force))
        sizes = height, DIAMETER, height - stroke[-1], round(2 * history["mid_radius_mm"][-1], 2)
        blocks.append(np.transpose(np.broadcast_arrays(celsius, rate, stroke, force, *sizes)))
    header = "temperature_C,strain_rate,stroke_mm,force_kN,"
    header += "height_mm,diameter_mm,final_height_mm,barrel_diameter_mm"
    np.savetxt(path, np.vstack(blocks), "%.6g", ",", header=header, comments="")
    return path


def curve_errors(path: Path, law: Law, friction: float | None) -> tuple[np.ndarray, float]:
    """Of isothermal tests' curves at STRAINS, with the mean factor. None takes the barrelling."""
    # The simulated machine is rigid.
    options = DataOptions(friction=friction, heating="none", area="specimen")
    curves = load_curves(path, law.properties, options).curves
    errors = [
        curve.stress_at(STRAINS) / law.evaluate(STRAINS, curve.rate, curve.temperature).stress - 1
        for curve in curves
    ]
    return np.abs(errors), np.mean([curve.corrections.get("friction", 0.0) for curve in curves])


def main() -> None:
    hot, cold = titanium(), Law.load("copper-johnson-cook")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "tests.csv"
        print("| Law | H₀ / D₀ | m | Uncorrected | m given | From barrelling | m found |")
        for (law, celsius), (height, factor) in itertools.product(
            ((hot, 900), (cold, 25)), SPECIMENS
        ):
            write_tests(path, law, [(celsius, 2.0), (celsius, 20.0)], height, factor)
            found = [curve_errors(path, law, given) for given in (0.0, factor, None)]
            cells = " | ".join(f"{errors.mean():.1%}, {errors.max():.1%}" for errors, _ in found)
            print(
                f"| {law.name} | {height / DIAMETER:g} | {factor} | {cells} | {found[2][1]:.2f} |"
            )
        conditions = list(itertools.product((800, 850, 900, 950), (0.01, 0.1, 1.0, 10.0)))
        write_tests(path, hot, conditions, 12.0, 0.4, heats=True)
        fitted = fit(path, material="titanium").law
    celsius, rates = np.transpose(conditions)[:, :, None]
    points = STRAINS, rates, celsius + ZERO_CELSIUS
    errors = np.abs(fitted.evaluate(*points).stress / hot.evaluate(*points).stress - 1)
    print(f"Fit of 16 titanium tests: {errors.mean():.1%} on average, {errors.max():.1%} at worst")


if __name__ == "__main__":
    main()
