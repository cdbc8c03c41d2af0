"""The report of a study: its tables, and the paper's figures."""

import math

from flowstress.cli.reports import study_data, study_models
from flowstress.cli.reports.inputs import data_inputs
from flowstress.plugin import FlowstressError
from flowstress.plugin.caveats import data_files
from flowstress.plugin.page import Page
from flowstress.training.models.paper_recipe.prior import calibrate_prior
from flowstress.training.study import CONTENDERS, Outcome, Study

_COLUMNS = (("R", 4), ("R²", 4), ("R² (Eq. 15)", 4), ("AARE (%)", 2), ("RMSE (MPa)", 2))
_PARTS = {"training": "Training", "held_out": "Held out"}
_METHOD = (
    "Each task holds out every curve on one edge of the tested grid. Models are scored at up to "
    "twelve plastic strains of each cleaned curve, with repeats averaged. The flowstress default "
    "learns from the whole training curves, as a fit does; the others learn from the sampled "
    "points. Figures are the mean ± standard deviation over restarts. R² is the square of R, as "
    "in the paper's tables, and is blind to bias; the paper's Equation 15 is not."
)


def as_text(results: Study) -> str:
    """The held-out figures, for a terminal."""
    lines = []
    for edge, task in results.tasks.items():
        rows = [["Model", *(name for name, _ in _COLUMNS)]]
        rows += [[_title(o), *_cells(o, "held_out")] for o in results.finished(edge)]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        table = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        lines += [task.title, *(table if len(rows) > 1 else []), *_failures(results, edge), ""]
    return "\n".join(lines)


def build(results: Study, source: str | None = None) -> Page:
    """`source` names the data in the title."""
    page = Page(f"Extrapolation study of {source or data_files(results.provenance)}")
    page.paragraph(_METHOD)
    if any(results.finished(edge) for edge in results.tasks):
        page.figure(study_models.errors(results), "Errors, with a dot for each restart.")
    page.heading("The data")
    page.figure(study_data.coverage(results.curves), "Coverage: recorded points by condition.")
    page.figure(
        study_data.stress_distributions(list(results.tasks.values())),
        "Distributions of the sampled stress in training and held out.",
    )
    page.bullets(results.notes)
    for edge in results.tasks:
        _add_task(page, results, edge)
    models = dict.fromkeys(_title(o) for found in results.outcomes.values() for o in found.values())
    chosen = [("Models", "; ".join(models)), ("Held out in turn", ", ".join(results.tasks))]
    page.start_with([*data_inputs(results.provenance), *chosen])
    return page


def _add_task(page: Page, results: Study, edge: str) -> None:
    task, outcomes = results.tasks[edge], results.finished(edge)
    page.heading(task.title)
    for line in _failures(results, edge):
        page.warning(line)
    if not outcomes:
        return
    page.table(
        (
            [_title(outcome), label, len(outcome.runs), *_cells(outcome, part)]
            for outcome in outcomes
            for part, label in _PARTS.items()
        ),
        ["Model", "Set", "Restarts", *(name for name, _ in _COLUMNS)],
    )
    try:
        page.figure(
            study_data.arrhenius_constants(calibrate_prior(task.lesson.points)),
            "Arrhenius constants regressed on the training curves, and their polynomials.",
        )
    except FlowstressError as cause:
        page.paragraph(f"There are no Arrhenius constants to show: {cause}.")
    page.figure(study_models.parity(outcomes), "Predicted against measured stress, first restart.")
    for part, label in reversed(_PARTS.items()):
        page.figure(*study_models.curves(outcomes, part, label))
    if networks := [outcome for outcome in outcomes if outcome.runs[0].layers]:
        page.figure(
            study_models.weights(networks),
            "Weights by layer, with their standard deviations, first restart.",
        )


def _title(outcome: Outcome) -> str:
    return CONTENDERS[outcome.model].title


def _failures(results: Study, edge: str) -> list[str]:
    outcomes = results.outcomes[edge].values()
    return [f"{_title(o)} was not fitted: {o.failure}." for o in outcomes if o.failure]


def _cells(outcome: Outcome, part: str) -> list[str]:
    cells, spread = [], outcome.spread(part)
    for index, (mean, (_, digits)) in enumerate(zip(outcome.mean(part), _COLUMNS, strict=True)):
        suffix = "" if spread is None else f" ± {spread[index]:.{digits}f}"
        cells.append("undefined" if math.isnan(mean) else f"{mean:.{digits}f}{suffix}")
    return cells
