"""What a design run gives, and the files that hold it."""

import csv
import io
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from flowstress.plugin.files import PathLike
from flowstress.plugin.outputs import Outputs
from flowstress.training.design.alloys.elements import SYMBOLS
from flowstress.training.design.hand_over.thermodynamics import Thermodynamics
from flowstress.training.design.searching.region import Region
from flowstress.training.design.tables.dataset import Dataset, Finding

if TYPE_CHECKING:
    from flowstress.training.design.models.explaining import Explanation
    from flowstress.training.design.models.model import Model
    from flowstress.training.design.models.scoring import Score
    from flowstress.training.design.searching.search import Front

SUMMARY, PARETO, REPORT = "design.json", "pareto.csv", "report.html"
FORMAT = "flowstress-design"


def claim_folder(folder: Path, inputs: Sequence[PathLike | None], force: bool) -> Outputs:
    """Refuse a folder in which a design would replace or remove a file that it must not."""
    files = [folder / name for name in (SUMMARY, PARETO, REPORT)]
    outputs = Outputs(files, inputs=inputs, force=force)
    outputs.check_report(folder / REPORT, folder / SUMMARY)
    return outputs


@dataclass(frozen=True)
class PropertyResult:
    """`scores` has both recipes'. The intervals were widened by `widening` after being scored."""

    data: Dataset
    model: "Model"
    explanation: "Explanation"
    scores: dict[str, "Score"]
    widening: float


@dataclass(frozen=True)
class Candidate:
    """A Pareto alloy, in wt%, MPa and %.

    `distance` is from the tested alloys: 1 is the gap that 95% of them have to their nearest other.
    """

    number: int
    name: str
    composition: dict[str, float]
    strength: float
    strength_interval: tuple[float, float]
    ductility: float
    ductility_interval: tuple[float, float]
    mo_equivalent: float
    al_equivalent: float
    distance: float
    nearest_tested: str


@dataclass
class Design:
    """With one property there is no search, and so no `region`, `front` or `candidates`.

    `balanced` is the number of the candidate whose worse property, as a share of the front's range,
    is best. `thermodynamics` has that one and a few others along the front.
    """

    recipe: str
    seed: int
    synthetic: bool
    notes: list[str]
    findings: list[Finding]
    warnings: list[str]
    conditions: dict[str, float]
    database: str | None = None
    tables: list[str] = field(default_factory=list)
    properties: dict[str, PropertyResult] = field(default_factory=dict)
    region: Region | None = None
    front: "Front | None" = None
    candidates: list[Candidate] = field(default_factory=list)
    balanced: int | None = None
    thermodynamics: dict[int, Thermodynamics] = field(default_factory=dict)

    def summary(self) -> dict[str, Any]:
        plain = ("recipe", "seed", "synthetic", "warnings", "notes", "conditions", "database")
        return {
            "format": FORMAT,
            "version": 1,
            **{name: getattr(self, name) for name in plain},
            "models": {name: _model_summary(x) for name, x in self.properties.items()},
            "balanced": self.balanced,
            "alloys": [asdict(candidate) for candidate in self.candidates],
            "thermodynamics": {str(i): asdict(x) for i, x in self.thermodynamics.items()},
            "findings": [asdict(finding) for finding in self.findings],
        }

    def save(self, folder: Path, outputs: Outputs | None = None) -> None:
        """Write design.json and pareto.csv, and remove files that tell of an earlier run."""
        outputs = outputs or Outputs()
        text = json.dumps(self.summary(), indent=1, default=lambda value: value.tolist())
        files = {folder / SUMMARY: text + "\n"}
        if self.candidates:
            files[folder / PARETO] = self._pareto_table()
        stale = [folder / name for name in (PARETO, REPORT) if folder / name not in files]
        outputs.check([*files, *stale])
        outputs.remove(stale)
        outputs.write(files)

    def _pareto_table(self) -> str:
        used = [s for s in SYMBOLS if any(s in x.composition for x in self.candidates)]
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        measures = [
            f"{name}{end}_{unit}"
            for name, unit in (("strength", "MPa"), ("ductility", "percent"))
            for end in ("", "_low", "_high")
        ]
        measures += ["mo_equivalent", "al_equivalent", "distance"]
        header = ["number", "alloy", *(f"{symbol}_wt%" for symbol in used), *measures]
        writer.writerow([*header, "nearest_tested", "predicted_from"])
        for x in self.candidates:
            numbers = [x.strength, *x.strength_interval, x.ductility, *x.ductility_interval]
            numbers += [x.mo_equivalent, x.al_equivalent, x.distance]
            writer.writerow(
                [
                    x.number,
                    x.name,
                    *(f"{x.composition.get(symbol, 0.0):.10g}" for symbol in used),
                    *np.round(numbers, 3),
                    x.nearest_tested,
                    "synthetic data" if self.synthetic else "tests",
                ]
            )
        return text.getvalue()


def _model_summary(result: PropertyResult) -> dict[str, Any]:
    choice = result.model.choice
    figures = ("r2", "rmse", "coverage", "regimes", "rivals", "beats")
    return {
        "rows": len(result.data.values),
        "alloys": result.data.alloy_count,
        "key_features": choice.selection.key,
        "features": choice.features,
        "regressor": choice.regressor,
        "settings": choice.settings,
        "interval_widening": result.widening,
        "scores": {
            recipe: {name: getattr(score, name) for name in figures}
            for recipe, score in result.scores.items()
        },
    }
