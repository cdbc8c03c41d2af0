"""Learn the prior's settings across the thirteen hot-working grids of the wide suite.

    python benchmarks/learn_prior.py

It prints the tables for training/models/prior/settings.toml. Each centre and spread becomes that of
the materials' own posteriors (empirical Bayes), with the starting values counting as a few more
materials. The prior is then scored on each material's edges, with settings learned without it.
"""

import numpy as np
from edge_suite import measurements, suite
from tqdm import tqdm

from flowstress.training.curves.curve import Curve
from flowstress.training.models.conditions import ConditionTable
from flowstress.training.models.prior.belief import Belief
from flowstress.training.models.prior.settings import SETTINGS, centres_and_spreads
from flowstress.training.models.prior.surface import fit_prior
from flowstress.training.validation import EDGES, split_edge

# Centres, then spreads, in the order of settings.toml.
START = {
    "hot_backbone": ([-0.2, 1.25, 30.0, 0.0, 1.0], [0.35, 0.3, 30.0, 2.0, 4.0]),
    "level": (
        [1.0, 0.7, 0.15, 0.07, 0.05, 0.04, 0.035, 0.03, 0.2, 9.0, 1.5, 0.18, 5.0],
        [0.5, 1.2, 1.1, 1.0, 1.1, 1.2, 0.7, 0.9, 0.7, 0.6, 0.6, 0.6, 0.5],
    ),
    "shape": (
        [1.0, 1.0, 0.02, 0.02, 0.05, 0.02, 0.03, 0.015, 0.2, 7.0, 1.5, 0.18, 7.0],
        [0.5, 0.8, 1.0, 1.0, 1.0, 1.2, 1.0, 0.9, 0.6, 0.6, 0.6, 0.6, 0.6],
    ),
}
START_COUNTS_AS, ROUNDS = 6, 2


def use(table: str, centres: np.ndarray, spreads: np.ndarray) -> None:
    SETTINGS[table] = dict(zip(SETTINGS[table], np.transpose([centres, spreads]), strict=True))


def learn(tables: list[ConditionTable]) -> None:
    """Leaves the learned settings in force; with no tables, the starting ones."""
    for name, start in START.items():
        use(name, *start)
    for _ in range(ROUNDS if tables else 0):
        beliefs = [Belief.fit(table) for table in tables]
        centre, spread = centres_and_spreads("hot_backbone")
        found = {
            "hot_backbone": [
                centre + spread * b.frame.backbone.parameters
                for b in beliefs
                if b.frame.backbone.shifts
            ],
            "level": np.log(np.vstack([belief.level.members for belief in beliefs])),
            "shape": np.log(np.vstack([belief.shape.members for belief in beliefs])),
        }
        share = len(tables) / (len(tables) + START_COUNTS_AS)
        for name, draws in found.items():
            in_logs = name != "hot_backbone"
            centre, spread = np.array(START[name])
            mean = share * np.mean(draws, axis=0) + (1.0 - share) * (
                np.log(centre) if in_logs else centre
            )
            variance = share * np.mean((draws - mean) ** 2, axis=0) + (1.0 - share) * spread**2
            use(name, np.exp(mean) if in_logs else mean, np.sqrt(variance))


def edge_errors(curves: list[Curve]) -> list[float]:
    errors = []
    for training, held_out in (split_edge(curves, edge) for edge in EDGES):
        at, measured = measurements(held_out)
        errors.append(np.abs(np.exp(fit_prior(training).log_stress(*at)) / measured - 1.0).mean())
    return errors


def main() -> None:
    materials = suite(wide=True)
    tables = {name: ConditionTable.of(curves) for name, curves in materials.items()}
    errors = {"each material left out": []}
    for name in tqdm(materials, leave=False, disable=None):
        learn([table for other, table in tables.items() if other != name])
        errors["each material left out"].append(edge_errors(materials[name]))
    for title, chosen in (("the start", []), ("all materials", list(tables.values()))):
        learn(chosen)
        errors[title] = list(map(edge_errors, materials.values()))
    for name in START:
        lines = (f"{key} = [{a:.3g}, {b:.2g}]" for key, (a, b) in SETTINGS[name].items())
        print(f"[{name}]", *lines, "", sep="\n")
    for title, found in errors.items():
        print(
            f"Score with {title}: {100 * np.exp(np.log(found).mean()):.2f};",
            "TC4",
            np.round(100 * np.array(found[0]), 1),
        )


if __name__ == "__main__":
    main()
