"""The part of a fit's report for a closed form."""

from collections.abc import Sequence

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from flowstress.plugin.page import Page, new_panels
from flowstress.plugin.units import ZERO_CELSIUS
from flowstress.training.curves.curve import BAR_RATE, Curve, in_series
from flowstress.training.dynamic import ClosedFormFit

_COLUMNS = 3
# A smaller rise (K) would not show in a plot of the stress.
_NOTABLE_RISE = 2.0


def add_closed_form(page: Page, fit: ClosedFormFit, curves: Sequence[Curve]) -> None:
    """The parameters, and plots of the fit and the heating; but not `fit.notes`."""
    page.heading("Parameters")
    page.paragraph(fit.references_sentence())
    header, *rows = fit.parameter_table()
    page.table(rows, header)

    page.heading("Fit")
    page.figure(
        stress_figure(fit, curves),
        "Thin lines are the tests. Thick lines are the law with its own heating, and dotted lines "
        "the law at the starting temperature. Shaded strains were not fitted.",
    )
    if heated := [curve for curve in curves if _warms(fit, curve)]:
        page.heading("Temperature rise")
        page.figure(
            heating_figure(fit, heated),
            f"By the law, with {fit.options.heat_fraction:.0%} of the plastic work as heat.",
        )


def stress_figure(fit: ClosedFormFit, curves: Sequence[Curve]) -> Figure:
    figure, panels = _panels(curves, "True stress (MPa)")
    for axis, members in panels:
        for curve, colour in members:
            strain = np.linspace(0.0, curve.strain[-1], 100)
            flowing = curve.recorded_strain >= 0.0
            recorded = curve.recorded_strain[flowing], np.abs(curve.test.stress[flowing])
            axis.plot(*recorded, color=colour, linewidth=0.6)
            axis.plot(strain, fit.predict(curve, strain)[0], color=colour, linewidth=2, alpha=0.7)
            if _warms(fit, curve):
                isothermal = fit.law.evaluate(strain, curve.rate, curve.temperature).stress
                axis.plot(strain, isothermal, ":", color=colour, linewidth=1)
        if members[0][0].rate >= BAR_RATE:
            axis.axvspan(0.0, fit.settled_strain, color="0.92", zorder=0)
    return figure


def heating_figure(fit: ClosedFormFit, curves: Sequence[Curve]) -> Figure:
    figure, panels = _panels(curves, "Temperature rise (K)")
    for axis, members in panels:
        for curve, colour in members:
            strain = np.linspace(0.0, curve.strain[-1], 100)
            axis.plot(strain, fit.predict(curve, strain)[1] - curve.temperature, color=colour)
    return figure


def _warms(fit: ClosedFormFit, curve: Curve) -> bool:
    return fit.predict(curve, curve.strain)[1].max() > curve.temperature + _NOTABLE_RISE


def _panels(
    curves: Sequence[Curve], quantity: str
) -> tuple[Figure, list[tuple[Axes, list[tuple[Curve, np.ndarray]]]]]:
    """A panel for each rate, with its curves and the colours of their starting temperatures."""
    rates, starts = ([*in_series(curves, axis).values()] for axis in ("rate", "temperature"))
    columns = 2 if len(rates) == 4 else min(len(rates), _COLUMNS)
    size = (5.5, 3.6) if columns == 1 else (9.6 / columns, 2.9)
    figure, axes = new_panels(len(rates), columns, size, sharey=True)
    palette = matplotlib.colormaps["plasma"](np.linspace(0.0, 0.85, len(starts)))
    colours = {id(curve): palette[place] for place, group in enumerate(starts) for curve in group}
    panels = []
    for axis, group in zip(axes, rates, strict=True):
        axis.set(title=_rates([curve.rate for curve in group]), xlabel="Plastic strain")
        panels.append((axis, [(curve, colours[id(curve)]) for curve in group]))
    for axis in axes[::columns]:
        axis.set_ylabel(quantity)
    figure.legend(
        [Line2D([], [], color=colour) for colour in palette],
        [f"{group[0].temperature - ZERO_CELSIUS:.0f} °C" for group in starts],
        loc="outside upper center",
        ncols=min(len(starts), 3 * columns),
        frameon=False,
    )
    return figure, panels


def _rates(rates: Sequence[float]) -> str:
    low, high = min(rates), max(rates)
    return f"{low:g} /s" if low == high else f"{low:g} to {high:g} /s"
