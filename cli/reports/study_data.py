"""A study's figures of the data and the prior: the paper's Figures 3, 6 and 7."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from flowstress.plugin.page import new_figure
from flowstress.plugin.units import ZERO_CELSIUS
from flowstress.training.curves.curve import Curve
from flowstress.training.models.paper_recipe.prior import PaperArrhenius
from flowstress.training.study.task import Task

PART_COLOURS = {"training": "tab:blue", "held_out": "tab:red"}
_MOST_LABELS = 20


def coverage(curves: Sequence[Curve]) -> Figure:
    temperatures, columns = np.unique([c.temperature for c in curves], return_inverse=True)
    rates, rows = np.unique([curve.rate for curve in curves], return_inverse=True)
    counts = np.zeros((len(rates), len(temperatures)), dtype=int)
    np.add.at(counts, (rows, columns), [len(curve.test.strain) for curve in curves])
    width, height = np.minimum([len(temperatures), len(rates)], _MOST_LABELS)
    figure, (axis,) = new_figure(size=(2.8 + 0.5 * width, 1.6 + 0.3 * height))
    image = axis.imshow(
        np.ma.masked_equal(counts, 0), cmap="Blues", vmin=0, origin="lower", aspect="auto"
    )
    axis.grid(False)
    for ruler, levels in (axis.xaxis, temperatures - ZERO_CELSIUS), (axis.yaxis, rates):
        ticks = range(0, len(levels), -(-len(levels) // _MOST_LABELS))
        ruler.set_ticks(ticks, [f"{levels[tick]:.5g}" for tick in ticks])
    if max(counts.shape) <= _MOST_LABELS:
        for row, column in np.argwhere(counts):
            count = counts[row, column]
            colour = "white" if count > 0.6 * counts.max() else "black"
            axis.text(column, row, str(count), ha="center", va="center", color=colour, size=8)
    axis.set(xlabel="Temperature (°C)", ylabel="Strain rate (1/s)")
    figure.colorbar(image, label="Points")
    return figure


def stress_distributions(tasks: Sequence[Task]) -> Figure:
    figure, axes = new_figure(1, len(tasks), (3.8, 2.9))
    for axis, task in zip(axes, tasks, strict=True):
        bins = np.histogram_bin_edges([*task.lesson.points.stress, *task.held_out.stress], 24)
        for part, points in task.points.items():
            label = f"{part.replace('_', ' ').capitalize()}, {len(points.stress)} points"
            colour = PART_COLOURS[part]
            axis.hist(points.stress, bins, density=True, alpha=0.55, color=colour, label=label)
        axis.set(xlabel="Stress (MPa)", ylabel="Density (1/MPa)", title=task.edge.capitalize())
        axis.legend(fontsize="small")
    return figure


def arrhenius_constants(prior: PaperArrhenius) -> Figure:
    figure, axes = new_figure(1, 4, (2.8, 2.5))
    strain = np.linspace(prior.strains[0], prior.strains[-1], 100)
    labels = ("α (1/MPa)", 1.0), ("n", 1.0), ("Q (kJ/mol)", 1e-3), ("ln (A / s⁻¹)", 1.0)
    panels = zip(axes, labels, prior.regressed.T, prior.constants(strain), strict=True)
    for axis, (label, factor), regressed, smoothed in panels:
        axis.plot(prior.strains, factor * regressed, "ko", markersize=4)
        axis.plot(strain, factor * smoothed)
        axis.set(xlabel="Plastic strain", ylabel=label)
    return figure
