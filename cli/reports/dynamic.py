"""The part of a fit's report for Johnson-Cook and JC-P4."""

from collections.abc import Sequence

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from flowstress.plugin.page import Page, new_panels
from flowstress.plugin.units import ZERO_CELSIUS
from flowstress.training.curves.curve import BAR_RATE, Curve
from flowstress.training.dynamic import ClosedFormFit
from flowstress.training.dynamic.samples import rate_groups, temperature_groups

_COLUMNS = 3


def add_closed_form(page: Page, fit: ClosedFormFit, curves: Sequence[Curve]) -> None:
    """The parameters, the errors, and plots of the fit and the heating; but not `fit.notes`."""
    page.heading("Parameters")
    page.paragraph(fit.references_sentence())
    header, *rows = fit.parameter_table()
    page.table(rows, header)

    page.heading("Fit")
    page.paragraph(fit.error_sentence())
    page.figure(
        stress_figure(fit, curves),
        "Thin lines are the tests. Thick lines are the law with its own heating, and dotted lines "
        "the law at the starting temperature. Shaded strains were not fitted.",
    )
    if folds := fit.law.document["validation"].get("held_out_rates"):
        page.table(
            [(_rates(fold["rate"]), fold["curves"], f"{fold['error']:.1%}") for fold in folds],
            ("Held-out rate", "Curves", "Mean error"),
        )

    if heated := [curve for curve in curves if fit.options.heat_kept(curve)]:
        page.heading("Temperature rise")
        page.figure(
            heating_figure(fit, heated),
            f"By the law, with {fit.options.heat_fraction:.0%} of the plastic work kept as heat.",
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
            if fit.options.heat_kept(curve):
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


def _panels(
    curves: Sequence[Curve], quantity: str
) -> tuple[Figure, list[tuple[Axes, list[tuple[Curve, np.ndarray]]]]]:
    """A panel for each rate, with its curves and the colours of their starting temperatures."""
    rates, starts = rate_groups(curves), temperature_groups(curves)
    columns = 2 if len(rates) == 4 else min(len(rates), _COLUMNS)
    size = (5.5, 3.6) if columns == 1 else (9.6 / columns, 2.9)
    figure, axes = new_panels(len(rates), columns, size, sharey=True)
    palette = matplotlib.colormaps["plasma"](np.linspace(0.0, 0.85, len(starts)))
    colours = {index: palette[place] for place, group in enumerate(starts) for index in group}
    panels = []
    for axis, group in zip(axes, rates, strict=True):
        axis.set(title=_rates([curves[index].rate for index in group]), xlabel="Plastic strain")
        panels.append((axis, [(curves[index], colours[index]) for index in group]))
    for axis in axes[::columns]:
        axis.set_ylabel(quantity)
    figure.legend(
        [Line2D([], [], color=colour) for colour in palette],
        [f"{curves[group[0]].temperature - ZERO_CELSIUS:.0f} °C" for group in starts],
        loc="outside upper center",
        ncols=min(len(starts), 3 * columns),
        frameon=False,
    )
    return figure, panels


def _rates(rates: Sequence[float]) -> str:
    low, high = min(rates), max(rates)
    return f"{low:g} /s" if low == high else f"{low:g} to {high:g} /s"
