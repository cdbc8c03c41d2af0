"""The accuracy tables of docs/impact-laws.md: python benchmarks/impact_laws.py [--trials N]"""

import argparse
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from timing import SHARED
from tqdm import trange

from flowstress.fem_examples import simulate
from flowstress.plugin import Law, jc_p4, johnson_cook, load_properties
from flowstress.training.curves.curve import Curve
from flowstress.training.curves.loading import DataOptions, load_curves
from flowstress.training.dynamic import (
    ClosedFormFit,
    DynamicOptions,
    adiabatic_curve,
    fit_closed_form,
)

SETS = {
    "ti64-chen2015": ("titanium", "ti64-johnson-cook", "ti64-johnson-cook-seo"),
    "ti64-casem2018": ("titanium", "ti64-johnson-cook", "ti64-johnson-cook-seo"),
    "copper-lanl": ("copper", "copper-johnson-cook"),
}
TITANIUM = load_properties("titanium")
REFERENCES = {"reference_rate": 0.01, "reference_temperature": 298.0, "melting_temperature": 1933.0}
QUARTIC = {"k0": 950.0, "k1": 3200.0, "k2": -16000.0, "k3": 45000.0, "k4": -48000.0}
POWER = {"A": 900.0, "B": 650.0, "n": 0.45}
FACTORS = {"C": 0.018, "m": 0.8}
KNOWN = {
    "jc-p4": (jc_p4(list(QUARTIC.values()), 0.3, **FACTORS, **REFERENCES), QUARTIC | FACTORS),
    "johnson-cook": (johnson_cook(**POWER, **FACTORS, **REFERENCES), POWER | FACTORS),
}
STRAIN = np.linspace(0.0, 0.3, 151)
RATES, TEMPERATURES = (0.01, 1000.0, 5000.0), (298.0, 573.0, 873.0)
CASE = """
kind = "upsetting"
material = { law = "ti64-jc-p4" }
billet = { diameter = "5 mm", height = "5 mm", temperature = "20 degC" }
press = { reduction = 0.17, strain_rate = "4000 / s" }
dies = { friction = "none" }
heat = { mode = "adiabatic" }
mesh = { divisions = 2 }
"""

Noise = Callable[[np.random.Generator, float], np.ndarray]


def measured_curves(name: str) -> list[Curve]:
    return load_curves(
        SHARED / "data/impact" / f"{name}.csv", {}, DataOptions(strain="plastic")
    ).curves


def recorded_error(law: Law, curves: list[Curve]) -> float:
    """On the file's own points from strain 0.02, none of them smoothed or dropped."""
    errors = []
    for curve in curves:
        late = curve.test.strain >= 0.02
        heating = DynamicOptions().heating(law.properties)
        stress, _ = heating.curve(law, curve.test.strain[late], curve.rate, curve.temperature)
        errors.append(np.abs(stress / curve.test.stress[late] - 1.0))
    return float(np.concatenate(errors).mean())


def error_table() -> None:
    print("| Set | Law | Recorded points | Fitted | Mean held out | Fastest held out |")
    print("|---|---|---|---|---|---|")
    for name, (preset, *published) in SETS.items():
        curves = measured_curves(name)
        for kind in KNOWN:
            fit = fit_closed_form(curves, kind, load_properties(preset))
            scores = fit.law.document["validation"]
            errors = [recorded_error(fit.law, curves), scores["fitted_error"]]
            errors += [scores["held_out_error"], scores["held_out"].get("fastest")]
            print(
                f"| {name} | {fit.title} | {' | '.join(f'{e:.1%}' if e else '' for e in errors)} |"
            )
        for law in published:
            print(f"| {name} | `{law}` | {recorded_error(Law.load(law), curves):.1%} | | | |")


def simulated_test(step: float) -> None:
    """A frictionless adiabatic compression, beside the Chen test at 20 °C and 4,000 /s."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "case.toml").write_text(f"{CASE}solver.step = {step}")
        simulate(folder / "case.toml", folder / "run")
        history = np.genfromtxt(folder / "run/history.csv", delimiter=",", names=True)
    stress = 1000.0 * history["force_kN"] / (np.pi * history["mid_radius_mm"] ** 2)
    strain = -np.log1p(-history["stroke_mm"] / 5.0) - stress / TITANIUM["young"](293.15)
    stress, strain = stress[strain >= 0.02], strain[strain >= 0.02]
    law = Law.load("ti64-jc-p4")
    test = next(c for c in measured_curves("ti64-chen2015") if c.test.label == "20 °C, 4000 /s")
    curves = {
        "the fitted curve": adiabatic_curve(law, strain, 4000.0, 293.15)[0],
        "the measured curve": test.stress_at(strain),
        "the law at the starting temperature": law.evaluate(strain, 4000.0, 293.15).stress,
    }
    for title, other in curves.items():
        print(f"Steps of {step}: at most {np.abs(stress / other - 1.0).max():.1%} from {title}")


def white(random: np.random.Generator, rate: float) -> np.ndarray:
    return random.normal(0.0, 0.02, STRAIN.shape)


def laboratory(random: np.random.Generator, rate: float) -> np.ndarray:
    """Specimens scatter and drift; bar tests also start unsettled, and ring."""
    drift = np.cumsum(random.normal(0.0, 0.02 / np.sqrt(len(STRAIN)), STRAIN.shape))
    error = white(random, rate) + random.normal(0.0, 0.02) + drift - drift.mean()
    if rate < 100.0:
        return error
    phase = 2.0 * np.pi * (STRAIN / random.uniform(0.015, 0.04) + random.random())
    return error + 0.05 * np.exp(-STRAIN / 0.1) * np.sin(phase) - 0.5 * np.exp(-STRAIN / 0.005)


def misfit_of(name: str) -> Noise:
    """Draws, with either sign, one of the curves by which JC-P4 misses a measured set."""
    curves = measured_curves(name)
    fit = fit_closed_form(curves, "jc-p4", load_properties(SETS[name][0]), hold_out=False)
    shapes = []
    for curve in curves:
        strain = np.linspace(0.02, curve.strain[-1], len(STRAIN))
        shapes.append(np.log(curve.stress_at(strain) / fit.predict(curve, strain)[0]))
    return lambda random, rate: random.choice([-1.0, 1.0]) * random.choice(shapes)


def synthetic_fits(kind: str, noise: Noise, trials: int) -> Iterator[ClosedFormFit]:
    """Each trial goes through a file, and so through the cleaning that users' curves get."""
    law, random = KNOWN[kind][0].with_properties(**TITANIUM), np.random.default_rng(0)
    exact = {
        (start, rate): DynamicOptions().heating(TITANIUM).curve(law, STRAIN, rate, start)[0]
        for start in TEMPERATURES
        for rate in RATES
    }
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "synthetic.csv"
        for _ in trange(trials, leave=False, disable=None):
            rows = [
                np.broadcast_arrays(start, rate, STRAIN, stress * (1.0 + noise(random, rate)))
                for (start, rate), stress in exact.items()
            ]
            header = "temperature_K,strain_rate,strain,stress_MPa"
            np.savetxt(path, np.hstack(rows).T, "%.6g", ",", header=header, comments="")
            curves = load_curves(path, {}, DataOptions(strain="plastic")).curves
            yield fit_closed_form(curves, kind, TITANIUM, hold_out=False)


def recovery_table(trials: int) -> None:
    print("| Noise | Law | Largest error, median | Worst trial | Coverage | By parameter |")
    print("|---|---|---|---|---|---|")
    grid = np.meshgrid(STRAIN[STRAIN >= 0.02], RATES, TEMPERATURES)
    noises = {"2% white": white, "Laboratory": laboratory}
    noises |= {f"Misfit of {name}": misfit_of(name) for name in ("ti64-chen2015", "ti64-casem2018")}
    for title, noise in noises.items():
        for kind, (law, truth) in KNOWN.items():
            errors, covered = [], []
            for fit in synthetic_fits(kind, noise, trials):
                ratio = fit.law.evaluate(*grid).stress / law.evaluate(*grid).stress
                errors.append(np.abs(ratio - 1.0).max())
                ends = {name: fit.parameters[name].interval for name in truth}
                covered.append([low <= truth[name] <= high for name, (low, high) in ends.items()])
            shares = np.mean(covered, axis=0)
            print(
                f"| {title} | {fit.title} | {np.median(errors):.1%} | {max(errors):.1%} | "
                f"{shares.mean():.1%} | {shares.min():.0%} to {shares.max():.0%} |",
                flush=True,
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=200, help="synthetic data sets a row")
    trials = parser.parse_args().trials
    error_table()
    print()
    for step in (0.02, 0.002):
        simulated_test(step)
    print()
    recovery_table(trials)
