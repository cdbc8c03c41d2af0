"""A study's figures of the models: the paper's Figures 8 to 14."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from flowstress.cli.reports.study_data import PART_COLOURS
from flowstress.plugin.page import new_panels
from flowstress.plugin.units import ZERO_CELSIUS
from flowstress.training.study import CONTENDERS, Outcome, Study
from flowstress.training.study.metrics import Metrics

_COLOURS = {name: f"C{index}" for index, name in enumerate(CONTENDERS)}
_COLUMNS = 5
_MOST_PANELS = 30
_AARE = Metrics._fields.index("aare_percent")


def errors(results: Study) -> Figure:
    edges = [edge for edge in results.tasks if results.finished(edge)]
    height = 1.3 + 0.3 * max(len(results.finished(edge)) for edge in edges)
    figure, axes = new_panels(len(edges), 2, (5.2, height))
    for axis, edge in zip(axes, edges, strict=True):
        outcomes = results.finished(edge)
        for (part, colour), shift in zip(PART_COLOURS.items(), (-0.2, 0.2), strict=True):
            places = np.arange(len(outcomes)) + shift
            means = [outcome.mean(part).aare_percent for outcome in outcomes]
            label = part.replace("_", " ").capitalize()
            axis.barh(places, means, 0.38, color=colour, alpha=0.6, label=label)
            for place, outcome in zip(places, outcomes, strict=True):
                values = outcome.scores(part)[:, _AARE]
                axis.plot(values, np.full_like(values, place), "k.", markersize=3)
        axis.set_yticks(range(len(outcomes)), [CONTENDERS[o.model].title for o in outcomes])
        axis.invert_yaxis()
        axis.set_xlabel("AARE (%)")
        axis.set_title(results.tasks[edge].title, size="medium")
    _legend(figure)
    return figure


def parity(outcomes: Sequence[Outcome]) -> Figure:
    figure, axes = new_panels(len(outcomes), _COLUMNS, (2.3, 2.5))
    for axis, outcome in zip(axes, outcomes, strict=True):
        for part, points in outcome.task.points.items():
            label, colour = part.replace("_", " ").capitalize(), PART_COLOURS[part]
            predicted = outcome.runs[0].stress[part]
            axis.plot(points.stress, predicted, ".", color=colour, markersize=3, label=label)
        limits = 0.0, max(axis.get_xlim()[1], axis.get_ylim()[1])
        axis.plot(limits, limits, "k", linewidth=0.7)
        axis.set(xlim=limits, ylim=limits, xlabel="Measured (MPa)")
        axis.set_title(CONTENDERS[outcome.model].title, size="medium")
    for axis in axes[::_COLUMNS]:
        axis.set_ylabel("Predicted (MPa)")
    _legend(figure)
    return figure


def curves(outcomes: Sequence[Outcome], part: str, label: str) -> tuple[Figure, str]:
    """A panel for each condition, and the caption."""
    # Ten lines would hide each other, so the general-purpose regressors give way.
    shown = [o for o in outcomes if CONTENDERS[o.model].regressor is None] or outcomes
    points = shown[0].task.points[part]
    conditions = points.conditions()
    picks = np.linspace(0, len(conditions) - 1, min(len(conditions), _MOST_PANELS)).round()
    columns = _COLUMNS if len(picks) != _COLUMNS + 1 else 3
    figure, axes = new_panels(len(picks), columns, (2.3, 2.1))
    for axis, pick in zip(axes, picks, strict=True):
        temperature, rate = conditions[int(pick)]
        here = points.at(temperature, rate)
        strain = points.strain[here]
        axis.plot(strain, points.stress[here], "ko", markersize=3, label="Measured", zorder=3)
        for outcome in shown:
            stress = np.array([run.stress[part][here] for run in outcome.runs])
            colour, title = _COLOURS[outcome.model], CONTENDERS[outcome.model].title
            # NN-Arrhenius-Only lies on top of Arrhenius.
            style = ":" if outcome.model == "arrhenius-only" else "-"
            axis.plot(strain, stress.mean(axis=0), style, color=colour, label=title)
            axis.fill_between(strain, stress.min(axis=0), stress.max(axis=0), fc=colour, alpha=0.2)
        axis.set_ylim(0.0, 1.08 * axis.get_ylim()[1])
        axis.set_title(f"{temperature - ZERO_CELSIUS:.6g} °C, {rate:g} /s", size="medium")
    for axis in axes[::columns]:
        axis.set_ylabel("Stress (MPa)")
    for axis in axes[-columns:]:
        axis.set_xlabel("Plastic strain")
    _legend(figure)
    some = "" if len(picks) == len(conditions) else f" ({len(picks)} of {len(conditions)})"
    return figure, f"{label}: curves{some}, with the mean and the range of the restarts."


def weights(networks: Sequence[Outcome]) -> Figure:
    layer_count = max(len(outcome.runs[0].layers) for outcome in networks)
    figure, axes = new_panels(layer_count, _COLUMNS, (2.9, 2.9))
    for outcome in networks:
        colour = _COLOURS[outcome.model]
        for axis, layer in zip(axes, outcome.runs[0].layers, strict=False):
            edges = np.linspace(-layer.largest, layer.largest, len(layer.counts) + 1)
            density = np.array(layer.counts) / (sum(layer.counts) * (edges[1] - edges[0]))
            axis.stairs(density, edges, color=colour, label=CONTENDERS[outcome.model].title)
            axis.annotate(
                f"{layer.deviation:.3f}",
                (0.03, 0.92 - 0.08 * len(axis.texts)),
                xycoords="axes fraction",
                color=colour,
                size="small",
            )
    for index, axis in enumerate(axes):
        axis.set(xlabel="Weight", yscale="log")
        axis.tick_params(which="minor", labelleft=False)
        axis.set_title(f"Layer {index}", size="medium")
    axes[0].set_ylabel("Density")
    _legend(figure)
    return figure


def _legend(figure: Figure) -> None:
    """One legend below all panels, from the first, in as many columns as fit."""
    handles, labels = figure.axes[0].get_legend_handles_labels()
    columns = max(1, int(figure.get_figwidth() / 1.8))
    figure.set_figheight(figure.get_figheight() + 0.25 * -(-len(labels) // columns))
    figure.legend(handles, labels, loc="outside lower center", ncols=columns, frameon=False)
