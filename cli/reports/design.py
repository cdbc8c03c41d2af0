"""The report of an alloy design."""

from collections.abc import Iterator, Sequence

from flowstress.cli.reports import design_front, design_models
from flowstress.plugin.page import Page
from flowstress.plugin.units import ZERO_CELSIUS
from flowstress.training.design import Candidate, Design
from flowstress.training.design.results import PropertyResult
from flowstress.training.design.searching.pareto import shortlist
from flowstress.training.design.tables.headers import UNITS

_RECIPES = {"grouped": "Held-out alloys", "paper": "Paper's random split"}
_RIVALS = {
    "mean": "The training mean",
    "conditions": "Test conditions alone",
    "composition": "Composition",
    "key": "Key features",
    "both": "Composition and key features",
}
_PLACES_SHOWN = 8


def headlines(design: Design) -> Iterator[str]:
    for name, result in design.properties.items():
        honest, paper = result.scores["grouped"], result.scores["paper"]
        yield (
            f"{name.capitalize()} ({len(result.data.values)} rows, {result.data.alloy_count} "
            f"alloys, {result.model.choice.regressor}): R² {honest.r2:.2f} on held-out alloys, "
            f"where the 95% intervals covered {honest.coverage:.0%}; R² {paper.r2:.2f} by the "
            "paper's random split."
        )
    if design.balanced is None:
        yield "There is one property, and so no search."
        return
    best = design.candidates[design.balanced - 1]
    where = ", ".join(f"{name} {value:g}" for name, value in design.conditions.items())
    yield (
        f"{len(design.candidates)} Pareto alloys{where and ' at ' + where}. The balanced one is "
        f"number {best.number}, {best.name}: {_strength(best)} MPa and {_ductility(best)}%."
    )


def build(design: Design) -> Page:
    page = Page("Alloy design" + (" on SYNTHETIC data" if design.synthetic else ""))
    for warning in design.warnings:
        page.warning(warning)
    page.bullets(headlines(design))
    if design.candidates:
        _add_front(page, design)
        _add_thermodynamics(page, design)
    for name, result in design.properties.items():
        page.heading(f"{name.capitalize()}: scores")
        _add_scores(page, result, UNITS[name])
        page.heading(f"{name.capitalize()}: the model")
        _add_model(page, result, design.recipe)
    _add_data(page, design)
    if design.candidates:
        page.heading("Pareto table")
        _add_alloys(page, design.candidates)
    conditions = "; ".join(f"{name} = {value:g}" for name, value in design.conditions.items())
    page.start_with(
        [
            ("Tables", ", ".join(design.tables)),
            ("Database", design.database),
            ("Designed for", conditions),
            ("Recipe", design.recipe),
            ("Seed", design.seed),
        ]
    )
    return page


def _add_front(page: Page, design: Design) -> None:
    assert design.front and design.region
    options, front = design.region.options, design.front
    page.heading("Pareto front")
    page.paragraph(
        f"NSGA-II with {options.population} individuals ran for {front.generations} generations, "
        f"until {'the front stagnated' if front.stagnated else 'its limit'}. "
        "[Mo]eq is {:g} to {:g}, [Al]eq {:g} to {:g}, and total alloying at most {:g} wt%.".format(
            *options.mo_equivalent, *options.al_equivalent, options.total_alloying
        )
    )
    page.figure(
        design_front.front_figure(design),
        "Left: predictions, with the 95% intervals of the alloys below. Right: the same alloys "
        "among commercial grades, at nominal composition and without oxygen.",
    )
    _add_alloys(page, shortlist(design))
    page.paragraph(
        "A distance of 1 is the gap that 95% of the tested alloys have to their nearest other one. "
        "A search favours the alloys that its models overrate, so expect results in the lower "
        "part of an interval. The whole front is at the end of this page."
    )


def _add_alloys(page: Page, alloys: Sequence[Candidate]) -> None:
    header = ["", "Alloy (wt%)", "Strength (MPa)", "Ductility (%)", "[Mo]eq", "[Al]eq", "Distance"]
    rows = (
        (
            *(x.number, x.name, _strength(x), _ductility(x)),
            *(f"{value:.2f}" for value in (x.mo_equivalent, x.al_equivalent, x.distance)),
            x.nearest_tested,
        )
        for x in alloys
    )
    page.table(rows, [*header, "Nearest tested"])


def _strength(alloy: Candidate) -> str:
    return "{:.0f} ({:.0f}–{:.0f})".format(alloy.strength, *alloy.strength_interval)


def _ductility(alloy: Candidate) -> str:
    return "{:.1f} ({:.1f}–{:.1f})".format(alloy.ductility, *alloy.ductility_interval)


def _add_thermodynamics(page: Page, design: Design) -> None:
    page.heading("Thermodynamics")
    rows = (
        (
            number,
            *(
                t and round(t - ZERO_CELSIUS)
                for t in (x.transus, x.melting_temperature, x.liquidus)
            ),
            round(x.specific_heat[0]),
            round(x.density),
            x.source,
        )
        for number, x in design.thermodynamics.items()
    )
    header = ["", "β transus (°C)", "Melts at (°C)", "Liquidus (°C)", "Specific heat (J/kg/K)"]
    page.table(rows, [*header, "Density (kg/m³)", "From"])
    page.paragraph("Specific heat is at 25 °C. Density is always a rule-of-mixtures estimate.")
    if any(x.fractions for x in design.thermodynamics.values()):
        page.figure(
            design_front.phases_figure(design),
            "Equilibria among α, β and liquid; compounds such as Ti₃Al are not considered.",
        )
    else:
        page.paragraph("Phase fractions and the transus need a TDB file: see --database.")


def _add_scores(page: Page, result: PropertyResult, unit: str) -> None:
    honest = result.scores["grouped"]
    page.paragraph(
        "Held-out alloys: every choice was made again without the alloys that score it. The "
        "paper's random split has one alloy on both sides and chooses on its test rows, so it "
        "flatters, and its intervals are not calibrated."
    )
    page.table(
        (
            (_RECIPES[recipe], len(x.predicted), f"{x.r2:.3f}", x.rmse, f"{x.coverage:.1%}")
            for recipe, x in result.scores.items()
        ),
        ("Scored on", "Rows", "R²", f"RMSE ({unit})", "Inside the 95% interval"),
    )
    page.figure(design_models.parity_figure(result, _RECIPES), "Bars are the 95% intervals.")
    page.table(
        (
            (_RECIPES[recipe], regime, rows, f"{coverage:.1%}", width)
            for recipe, x in result.scores.items()
            for regime, (rows, coverage, width) in x.regimes.items()
        ),
        ("Scored on", "Regime", "Rows", "Inside the 95% interval", f"Mean width ({unit})"),
    )
    if result.widening > 1.005:
        page.paragraph(
            f"The final model's intervals were then made {result.widening:.2f} times wider, which "
            "is what these held-out alloys needed for 95%."
        )
    page.table(
        (
            (
                label,
                *(f"{x.rivals.get(name, x.rivals['mean']):.3f}" for x in result.scores.values()),
            )
            for name, label in _RIVALS.items()
            if name in honest.rivals
        ),
        ("R² of an untuned forest or network on", *(_RECIPES[name] for name in result.scores)),
    )
    page.table(
        ((i + 1, ", ".join(fold.key), fold.regressor) for i, fold in enumerate(honest.folds)),
        ("Fold", "Its key features", "Its regressor"),
    )


def _add_model(page: Page, result: PropertyResult, recipe: str) -> None:
    choice = result.model.choice
    splits = "the paper's test rows" if recipe == "paper" else "inner folds of whole alloys"
    key = ", ".join(choice.selection.key)
    if restored := [x for x in choice.selection.key if x not in choice.selection.best_subset]:
        key += f" ({', '.join(restored)}: dropped as redundant, then found to do better)"
    page.paragraph(
        f"The key features are {key}. The model is {choice.regressor} "
        f"on {', '.join(choice.features)}. The figures below are from {splits}; they made the "
        "choices, and so are not scores. Strength and strain rate enter by their logarithms. "
        "free_electron_fermi is a stand-in for the Fermi energy, not a measured value."
    )
    page.figure(
        design_models.selection_figure(result),
        "Grey: dropped, for a correlation above 0.8 with a better feature, or for lying beyond 90% "
        "of the importance or the most key features allowed. Test conditions are always kept.",
    )
    page.figure(design_models.choice_figure(result), "Each regressor, then the winner's grid.")
    page.figure(design_models.learning_figure(result), "Learning curves on the chosen features.")
    page.figure(design_models.shap_figure(result), "SHAP values. Red is a high value, blue a low.")


def _add_data(page: Page, design: Design) -> None:
    page.heading("Data")
    page.bullets(design.notes)
    if not design.findings:
        page.paragraph("There were no missing values, duplicates or outliers.")
        return
    rows = (
        (x.property, x.fault, len(x.places), x.action, _places(x.places)) for x in design.findings
    )
    page.table(rows, ("Property", "Found", "Rows", "Done", "Where (all are in design.json)"))


def _places(places: list[str]) -> str:
    """Such as "a.csv, line 3; line 8", with each file named once."""
    shown, previous = [], None
    for place in places[:_PLACES_SHOWN]:
        sheet, _, row = place.rpartition(", ")
        shown.append(row if sheet == previous else place)
        previous = sheet
    return "; ".join(shown + ["…"] * (len(places) > _PLACES_SHOWN))
