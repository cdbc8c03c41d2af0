"""Plots of how one property's model was chosen, and of how it does."""

from collections.abc import Collection, Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from flowstress.plugin.page import literal, new_figure
from flowstress.training.design.results import PropertyResult
from flowstress.training.design.tables.dataset import features
from flowstress.training.design.tables.headers import UNITS

_SUBSETS_SHOWN = 12


def parity_figure(result: PropertyResult, titles: Mapping[str, str]) -> Figure:
    figure, axes = new_figure(1, 2, (4.6, 3.9), sharex=True, sharey=True)
    name, ends = result.data.name, [result.data.values.min(), result.data.values.max()]
    scale = "log" if result.data.logarithmic and ends[1] > 10 * ends[0] else "linear"
    for axis, (recipe, score) in zip(axes, result.scores.items(), strict=True):
        axis.vlines(score.data.values, *score.interval, color="0.8", linewidth=0.6, zorder=1)
        axis.plot(score.data.values, score.predicted, ".", markersize=4)
        axis.plot(ends, ends, "k", linewidth=0.8)
        axis.set(title=f"{titles[recipe]}: R² {score.r2:.2f}", xscale=scale, yscale=scale)
        axis.set_xlabel(f"Tabulated {name} ({UNITS[name]})")
    axes[0].set_ylabel(f"Predicted {name} ({UNITS[name]})")
    return figure


def selection_figure(result: PropertyResult) -> Figure:
    selection = result.model.choice.selection
    figure, axes = new_figure(2, 2, (5.0, 4.3))
    names = list(selection.information)
    columns = features(result.data.weights, {})
    correlation = np.atleast_2d(np.corrcoef([columns[name] for name in names]))
    picture = axes[0].imshow(correlation, cmap="RdBu_r", vmin=-1, vmax=1, aspect="auto")
    figure.colorbar(picture, ax=axes[0])
    axes[0].set_yticks(range(len(names)), names, fontsize=7)
    axes[0].set(xticks=[], xlabel="The same features, in order", title="1. Pearson correlation")
    axes[0].grid(False)
    kept = [name for name in names if name not in selection.redundant]
    _bars(axes[1], selection.information, kept, "1. Mutual information (nats)")
    _bars(axes[2], selection.importance, selection.shortlist, "2. Share of forest importance")
    shown = [
        x
        for i, x in enumerate(selection.subsets)
        if i < _SUBSETS_SHOWN or x[0] == selection.best_subset
    ]

    def label(subset: list[str]) -> str:
        return " + ".join(str(selection.shortlist.index(name) + 1) for name in subset)

    title = f"3. 1 − R² of the best of {len(selection.subsets)} subsets"
    _bars(axes[3], {label(subset): x for subset, x in shown}, [label(selection.best_subset)], title)
    axes[3].set_ylabel("Features, by rank of importance")
    return figure


def choice_figure(result: PropertyResult) -> Figure:
    choice = result.model.choice
    figure, (left, right) = new_figure(1, 2, (5.0, 3.2))
    ranked = dict(sorted(choice.regressors.items(), key=lambda item: item[1]))
    _bars(left, ranked, [choice.regressor], "1 − R²")
    grid = {
        ", ".join(f"{name} {value}" for name, value in settings.items()) or "as compared": error
        for settings, error in choice.grid[:_SUBSETS_SHOWN]
    }
    _bars(right, grid, list(grid)[:1], f"1 − R² of {choice.regressor}")
    return figure


def learning_figure(result: PropertyResult) -> Figure:
    curves = result.explanation.curves
    figure, axes = new_figure(1, len(curves), (3.3, 2.8))
    for axis, (name, (sizes, training, held_out)) in zip(axes, curves.items(), strict=True):
        axis.plot(sizes, training, label="Training")
        axis.plot(sizes, held_out, label="Held out")
        by_alloys = name == "alloys"
        axis.set_title(result.model.choice.regressor if by_alloys else name)
        axis.set(xlabel="Training alloys" if by_alloys else "Trees", ylim=(0, None))
    axes[0].set_ylabel("Mean square error / variance")
    axes[0].legend()
    return figure


def shap_figure(result: PropertyResult) -> Figure:
    inputs, values = result.explanation.inputs, result.explanation.shap_values
    names, sizes = result.model.choice.features, np.abs(values).mean(axis=0)
    order = np.argsort(-sizes, kind="stable")
    figure, (bar, swarm) = new_figure(1, 2, (5.0, 1.4 + 0.25 * len(names)), sharey=True)
    unit = "ln strength" if result.data.logarithmic else "% ductility"
    _bars(bar, {names[i]: sizes[i] for i in order}, names, f"Mean |SHAP|, in {unit}")
    edges = np.histogram_bin_edges(values, 80)
    for row, i in enumerate(order):
        low, high = np.percentile(inputs[:, i], [5, 95])
        heights = row + _swarm(np.digitize(values[:, i], edges))
        swarm.scatter(values[:, i], heights, 6, inputs[:, i], cmap="coolwarm", vmin=low, vmax=high)
    swarm.set_title(f"SHAP, in {unit}")
    return figure


def _swarm(bins: np.ndarray) -> np.ndarray:
    """Offsets that stack the points of each bin alternately above and below their row."""
    rank = np.tril(bins[:, None] == bins, -1).sum(axis=1)
    offsets = (rank + 1) // 2 * (-1.0) ** rank
    return 0.4 * offsets / max(offsets.max(), -offsets.min(), 1.0)


def _bars(axis: Axes, values: Mapping[str, float], chosen: Collection[str], title: str) -> None:
    colours = ["C0" if name in chosen else "0.7" for name in values]
    axis.barh(range(len(values)), list(values.values()), color=colours)
    axis.locator_params(axis="x", nbins=4)
    size = 7 if len(values) > 15 else 8
    axis.set_yticks(range(len(values)), [literal(name) for name in values], fontsize=size)
    axis.set(title=title, ylim=(len(values) - 0.4, -0.6))
