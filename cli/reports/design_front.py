"""Plots of the alloys that a design found."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from flowstress.plugin.page import new_figure
from flowstress.plugin.units import ZERO_CELSIUS
from flowstress.training.design import Design
from flowstress.training.design.alloys.composition import as_weights
from flowstress.training.design.alloys.grades import GRADES
from flowstress.training.design.searching.pareto import shortlist

_PHASES = {"alpha": ("α", "-"), "beta": ("β", "--"), "liquid": ("Liquid", ":")}


def front_figure(design: Design) -> Figure:
    front, region = design.front, design.region
    assert front and region
    figure, (left, right) = new_figure(1, 2, (5.0, 4.2))
    left.plot(*front.explored.T, ".", color="0.8", markersize=2, label="Others tried", zorder=0)
    colours = {"c": front.properties[:, 0], "s": 14, "zorder": 3, "label": "Pareto alloys"}
    left.scatter(*front.properties.T, **colours)
    for alloy in shortlist(design):
        x, y = alloy.strength, alloy.ductility
        left.plot(alloy.strength_interval, [y, y], [x, x], alloy.ductility_interval, c="k", lw=0.7)
        left.annotate(alloy.number, (x, y), (4, 4), textcoords="offset points")
    left.set(xlabel="Strength (MPa)", ylabel="Ductility (%)")
    points = right.scatter(*region.equivalents(front.weights).T, **colours)
    figure.colorbar(points, ax=right, label="Strength (MPa)")
    for series, marker in (("TA", "r^"), ("TC", "ks")):
        places = {
            name: region.equivalents(as_weights(alloy))
            for name, alloy in GRADES.items()
            if name.startswith(series)
        }
        right.plot(*np.transpose([*places.values()]), marker, fillstyle="none", label=series)
        for name, place in places.items():
            right.annotate(name, place, (4, 3), textcoords="offset points", fontsize=7)
    # An open-ended limit must not stretch the axes.
    right.set(xlim=right.get_xlim(), ylim=right.get_ylim(), xlabel="[Mo]eq", ylabel="[Al]eq")
    (mo, most_mo), (al, most_al) = region.options.mo_equivalent, region.options.al_equivalent
    right.add_patch(
        Rectangle((mo, al), most_mo - mo, most_al - al, color="C2", alpha=0.1, label="Allowed")
    )
    left.legend(fontsize=8)
    right.legend(fontsize=8)
    return figure


def phases_figure(design: Design) -> Figure:
    figure, (left, right) = new_figure(1, 2, (5.0, 3.8))
    calculated = {number: x for number, x in design.thermodynamics.items() if x.fractions}
    for i, (number, x) in enumerate(calculated.items()):
        celsius = np.array(x.temperatures) - ZERO_CELSIUS
        for name, (label, style) in _PHASES.items():
            left.plot(celsius, x.fractions[name], style, c=f"C{i}", label=None if i else label)
        solid = int(np.sum(np.array(x.temperatures) < x.melting_temperature))
        right.plot(celsius[:solid], x.specific_heat[:solid], c=f"C{i}", label=f"Alloy {number}")
        right.stairs(
            x.apparent_heat[: solid - 1], celsius[:solid], baseline=None, color=f"C{i}", lw=0.5
        )
    left.set(xlabel="Temperature (°C)", ylabel="Mole fraction")
    right.set(xlabel="Temperature (°C)", ylabel="Specific heat (J/kg/K)", yscale="log")
    right.set_title("Thick: phases fixed. Thin: with latent heat", fontsize=9)
    left.legend(fontsize=8)
    right.legend(fontsize=8)
    return figure
