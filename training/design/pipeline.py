"""From tables of tested alloys to a Pareto front, after Liu et al., J. Mater. Inf. 6 (2026) 18."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from tqdm import tqdm

from flowstress.plugin import FlowstressError
from flowstress.plugin.advice import option
from flowstress.plugin.files import PathLike
from flowstress.training.design.extra import require_packages
from flowstress.training.design.hand_over.thermodynamics import Database, mixture_estimates
from flowstress.training.design.options import ModelOptions, SearchOptions, TableOptions
from flowstress.training.design.results import Design, PropertyResult, claim_folder
from flowstress.training.design.searching.region import Region, design_conditions
from flowstress.training.design.tables.dataset import Dataset, assemble
from flowstress.training.design.tables.headers import UNITS
from flowstress.training.design.tables.table import read_tables

LEAST_ROWS, LEAST_ALLOYS = 20, 10
# Leaving out more measured rows than this, for each one kept, needs saying outside the report.
_NOTABLE_LOSS = 0.25


def design(
    tables: PathLike | Sequence[PathLike],
    output: PathLike | None = None,
    *,
    reading: TableOptions | None = None,
    models: ModelOptions | None = None,
    search: SearchOptions | None = None,
    database: PathLike | None = None,
    threads: int | None = None,
    progress: bool = False,
    force: bool = False,
) -> Design:
    """Model strength and ductility, and search for the alloys that are best in both.

    With one property, only its model is fitted. `database` is a TDB file. The folder `output` gets
    design.json and pareto.csv, which are saved again after each step. Files that are not
    flowstress's own are replaced only with `force`.
    """
    require_packages("sklearn", "xgboost", "lightgbm", "shap", "pymoo")
    from flowstress.training.design.models.nesting import model_property
    from flowstress.training.design.searching.pareto import add_front, shortlist

    paths = [tables] if isinstance(tables, str | os.PathLike) else list(tables)
    models, search = models or ModelOptions(), search or SearchOptions()
    # Whatever can be refused is refused before the long steps.
    outputs = None if output is None else claim_folder(Path(output), [*paths, database], force)
    result, datasets = _prepare(paths, reading or TableOptions(), models, search)
    calculate = Database(database).calculate if database else mixture_estimates
    result.database = str(Path(database).resolve()) if database else None
    result.tables = [str(path) for path in paths]

    def save() -> None:
        if output is not None:
            result.save(Path(output), outputs)

    for data in datasets:
        result.properties[data.name] = model_property(data, models, threads, progress)
        result.warnings.extend(_model_warnings(result.properties[data.name]))
        save()
    if result.region is None:
        return result
    add_front(result, result.region, progress)
    save()
    quiet = not (progress and database)
    for alloy in tqdm(shortlist(result), "Thermodynamics", unit="alloy", disable=quiet):
        try:
            result.thermodynamics[alloy.number] = calculate(alloy.composition)
        except FlowstressError as error:
            result.warnings.append(f"{error}. That alloy has rule-of-mixtures estimates instead.")
            result.thermodynamics[alloy.number] = mixture_estimates(alloy.composition)
    lacking = dict.fromkeys(x for found in result.thermodynamics.values() for x in found.lacking)
    if lacking:
        result.warnings.append(
            f"The database lacks {', '.join(lacking)}. A missing element is left out, and a "
            "missing pair is taken as an ideal solution, which matters most for pairs with Ti."
        )
    save()
    return result


def _prepare(
    paths: list[PathLike], reading: TableOptions, models: ModelOptions, search: SearchOptions
) -> tuple[Design, list[Dataset]]:
    tables = read_tables(paths, reading)
    datasets, findings, warnings = [], [], []
    for name in UNITS:
        if any(name in table.values for table in tables):
            data, found = assemble(name, tables, reading)
            findings += found
            left_out = {x.fault: len(x.places) for x in found if x.action == "left out"}
            listed = "; ".join(f"{count}: {fault}" for fault, count in left_out.items())
            detail = f" (rows left out, {listed})" if left_out else ""
            if cause := _unusable(data):
                warnings.append(f"The {name} cannot be modelled: {cause}{detail}.")
                continue
            datasets.append(data)
            lost = sum(left_out.values()) - left_out.get(f"no {name}", 0)
            if lost > _NOTABLE_LOSS * len(data.values):
                warnings.append(f"Only {len(data.values)} rows model the {name}{detail}.")
    if not datasets:
        raise FlowstressError(f"{', '.join(map(str, paths))}: {' '.join(warnings)}")
    if synthetic := any(table.synthetic for table in tables):
        warnings.insert(0, "The table is SYNTHETIC. Nothing here describes a real alloy.")
    if models.recipe == "paper":
        warnings.append(
            "The paper's recipe chose these models on their own test rows, and leaves their "
            "intervals uncalibrated."
        )
    notes = [f"{table.sheet.place()}: {note}" for table in tables for note in table.notes]
    conditions = design_conditions(datasets, search)
    result = Design(models.recipe, models.seed, synthetic, notes, findings, warnings, conditions)
    if len(datasets) == len(UNITS):
        result.region = Region([data.weights for data in datasets], search)
        if beyond := result.region.beyond_data:
            warnings.append(f"The bounds go beyond the data for {', '.join(beyond)}.")
    return result, datasets


def _unusable(data: Dataset) -> str:
    if len(data.values) < LEAST_ROWS:
        return f"it has {len(data.values)} usable rows, and needs {LEAST_ROWS}"
    if data.alloy_count < LEAST_ALLOYS:
        return (
            f"it has {data.alloy_count} alloys, and needs {LEAST_ALLOYS}; "
            f"{option('same_alloy')} sets how much two alloys must differ"
        )
    return "" if np.ptp(data.values) else "it is the same on every row"


def _model_warnings(result: PropertyResult) -> Iterator[str]:
    score = result.scores["grouped"]
    start = f"On held-out alloys the {result.data.name} model (R² {score.r2:.2f}) is no better than"
    if "mean" not in score.beats:
        yield f"{start} the mean, within chance. Do not choose an alloy by it."
    elif "conditions" in score.rivals and "conditions" not in score.beats:
        yield (
            f"{start} one that knows only the test conditions (R² {score.rivals['conditions']:.2f})"
            ", within chance. Do not choose an alloy by it."
        )
