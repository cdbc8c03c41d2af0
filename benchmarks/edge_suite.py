"""The edge suite: hold out each edge of each grid, fit the rest, and score the saved law.

    python benchmarks/edge_suite.py [--model arrhenius] [--recipe paper] [--wide | --others]

Curves are sampled at strains 0.05 to 0.60 as the files give them, and repeats are averaged.
`--wide` adds nine more grids, of which some cover fewer strains.
`--others` scores the titanium grids of ti-hot-strength.csv instead, which have one strain each.
"""

import argparse
import collections
import csv
import tempfile
from pathlib import Path

import numpy as np
from timing import SHARED

from flowstress.plugin import Law
from flowstress.plugin.units import ZERO_CELSIUS
from flowstress.training.curves.curve import Curve, Test
from flowstress.training.curves.loading import DataOptions, load_curves
from flowstress.training.fitting import fit_curves
from flowstress.training.validation import EDGES, split_edge

STRAINS = np.arange(1, 13) * 0.05
SUITE = {
    "tc4.xlsx": "total",
    "steel-3cr2mo.csv": "plastic",
    "steel-bst.csv": "total",
    "ti64-digitised.csv": "total",
}
MORE = "al-6082 al-6063 al-2024 al-2219 mg-aq80 steel-unnamed steel-crno ni-in718 ti64-table"


def suite(wide: bool = False) -> dict[str, list[Curve]]:
    files = SUITE | {f"{name}.csv": "total" for name in MORE.split() if wide}
    return {
        name: load_curves(SHARED / "data/hot" / name, {}, DataOptions(strain=strain)).curves
        for name, strain in files.items()
    }


def others() -> dict[str, list[Curve]]:
    """The alloys with nearly full grids of at least four temperatures and three rates."""
    alloys = collections.defaultdict(list)
    with (SHARED / "data/alloys/ti-hot-strength.csv").open() as file:
        for *composition, celsius, rate, stress in list(csv.reader(file))[1:]:
            strain, flat = np.linspace(0.0, 0.6, 48), np.full(48, float(stress))
            test = Test(float(celsius) + ZERO_CELSIUS, float(rate), strain, flat)
            alloys[" ".join(composition)].append(Curve(test, strain, flat, strain, {}, None))

    def is_grid(curves: list[Curve]) -> bool:
        conditions = {(curve.temperature, curve.rate) for curve in curves}
        temperatures, rates = (len({pair[k] for pair in conditions}) for k in range(2))
        return (
            temperatures >= 4
            and rates >= 3
            and len(conditions) >= max(12, 0.75 * temperatures * rates)
        )

    return {name: curves for name, curves in alloys.items() if is_grid(curves)}


def measurements(held_out: list[Curve]) -> tuple[list[np.ndarray], np.ndarray]:
    """The strains, rates and temperatures at which a test shows the stress; and that stress."""
    repeats = collections.defaultdict(list)
    for curve in held_out:
        strain, stress = np.abs(curve.test.strain), np.abs(curve.test.stress)
        order = np.argsort(strain, kind="stable")
        repeats[curve.rate, curve.temperature].append(
            np.interp(STRAINS, strain[order], stress[order], left=np.nan, right=np.nan)
        )
    measured = np.array([np.mean(samples, axis=0) for samples in repeats.values()])
    at = np.broadcast_arrays(STRAINS, *np.array(list(repeats)).T[:, :, None])
    return [values[~np.isnan(measured)] for values in at], measured[~np.isnan(measured)]


def score(law: Law, held_out: list[Curve]) -> tuple[float, float]:
    """The mean absolute relative error, and the share of points inside the band."""
    at, measured = measurements(held_out)
    low, high = law.band(*at)
    error = np.abs(law.evaluate(*at).stress / measured - 1.0).mean()
    return error, np.mean((low <= measured) & (measured <= high))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="physicsinit")
    parser.add_argument("--recipe", default="default")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--others", action="store_true")
    parser.add_argument("--wide", action="store_true")
    arguments = parser.parse_args()
    options = {name: getattr(arguments, name) for name in ("model", "recipe", "seed")}
    scores = []
    print(f"| Data | {' | '.join(EDGES)} | In the band |\n|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "law.json"
        for name, curves in (others() if arguments.others else suite(arguments.wide)).items():
            for edge in EDGES:
                training, held_out = split_edge(curves, edge)
                fit_curves(training, **options).law.save(path)
                scores.append(score(Law.load(path), held_out))
            errors, inside = np.array(scores[-len(EDGES) :]).T
            cells = " | ".join(f"{100 * error:.1f}" for error in errors)
            print(f"| {name} | {cells} | {inside.mean():.0%} |", flush=True)
    errors, inside = np.array(scores).T
    print(f"\nScore {100 * np.exp(np.log(errors).mean()):.2f}; {inside.mean():.1%} in the band.")


if __name__ == "__main__":
    main()
