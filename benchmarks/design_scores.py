"""The figures of docs/alloy-design.md: scores and coverage on real tables, and synthetic checks.

python benchmarks/design_scores.py [real|synthetic]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from timing import SHARED

from flowstress.training.design import (
    ModelOptions,
    SearchOptions,
    TableOptions,
    design,
    write_synthetic_table,
)
from flowstress.training.design.models.model import fit_model
from flowstress.training.design.searching.region import Region
from flowstress.training.design.searching.search import hypervolume, search
from flowstress.training.design.synthetic import PLANTED, true_front, true_properties
from flowstress.training.design.tables.dataset import Dataset, assemble
from flowstress.training.design.tables.headers import RATE, UNITS
from flowstress.training.design.tables.table import read_tables

REAL = {
    "ti-hot-strength.csv": SearchOptions(),
    "ti-biomedical.csv": SearchOptions(mo_equivalent=(10, 100), total_alloying=50),
}
SEEDS = range(20, 30)


def real() -> None:
    print("| Table | Property | Rows, alloys | Scored on | R² | RMSE | Coverage | Mean width |")
    print("|---" * 8 + "|")
    for file, limits in REAL.items():
        result = design(SHARED / "data/alloys" / file, search=limits, progress=True)
        for name, x in result.properties.items():
            for recipe, score in x.scores.items():
                cells = [file, name, f"{len(x.data.values)}, {x.data.alloy_count}", recipe]
                cells += [f"{score.r2:.2f}", f"{score.rmse:.3g} {UNITS[name]}"]
                cells += [f"{score.coverage:.1%}", f"{np.ptp(score.interval, axis=0).mean():.3g}"]
                print("|", " | ".join(cells), "|")
            honest = x.scores["grouped"]
            print({key: round(r2, 2) for key, r2 in honest.rivals.items()}, file=sys.stderr)
            print({key: f"{x[1]:.1%}" for key, x in honest.regimes.items()}, file=sys.stderr)
        print(*result.warnings, sep="\n", file=sys.stderr)


def datasets(rows: int, seed: int) -> list[Dataset]:
    with tempfile.TemporaryDirectory() as folder:
        write_synthetic_table(Path(folder) / "table.csv", rows, seed)
        tables = read_tables([Path(folder) / "table.csv"], TableOptions())
    return [assemble(name, tables, TableOptions())[0] for name in UNITS]


def synthetic_row(seed: int, fresh: list[Dataset]) -> list[str]:
    """Hypervolumes are of the alloys' true properties, above the true front's worst corner."""
    tested, cells = datasets(300, seed), [str(seed)]
    models = [fit_model(data, ModelOptions(), [2000.0, 4000.0]) for data in tested]
    for model, data in zip(models, fresh, strict=True):
        key, planted = set(model.choice.selection.key), set(PLANTED[data.name])
        changes = [f"−{x}" for x in sorted(planted - key)] + [
            f"+{x}" for x in sorted(key - planted)
        ]
        low, high = model.interval(data.weights, data.conditions)
        covered = np.mean((low <= data.values) & (data.values <= high))
        cells += [" ".join(changes) or "exact", f"{covered:.1%}"]
    region = Region([data.weights for data in tested], SearchOptions())
    truth = true_front(region, 3000.0)
    for properties in (
        lambda weights: true_properties(weights, 3000.0),
        lambda weights: np.column_stack([x.predict(weights, {RATE: 3000.0}) for x in models]),
    ):
        found = true_properties(search(properties, region, seed=seed).weights, 3000.0)
        share = hypervolume(found, truth.min(axis=0)) / hypervolume(truth, truth.min(axis=0))
        cells.append(f"{share:.1%}")
    return cells


def synthetic() -> None:
    print("| Table | Strength | Coverage | Ductility | Coverage | True functions | Models |")
    print("|---" * 7 + "|")
    fresh = datasets(2000, 99)
    for seed in SEEDS:
        print("|", " | ".join(synthetic_row(seed, fresh)), "|", flush=True)


if __name__ == "__main__":
    for part in (real, synthetic):
        if sys.argv[1:] in ([], [part.__name__]):
            part()
