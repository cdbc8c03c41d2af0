"""The report of a fit."""

import math

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from flowstress.cli.reports.curves import add_curves
from flowstress.cli.reports.dynamic import add_closed_form
from flowstress.cli.reports.inputs import data_inputs
from flowstress.plugin import Law
from flowstress.plugin.page import Page, new_figure, new_panels
from flowstress.plugin.units import ZERO_CELSIUS
from flowstress.training.compilation.hardening import Hardening
from flowstress.training.curves.curve import Curve
from flowstress.training.fitting import Fit
from flowstress.training.validation import error_lines

_MOST_PANELS = 24
_MOST_LINES = 8
_FORGING_STRAIN = 3.0
# The width of a legend's column, which is added to the figure's, and the rows that fit in it.
_LEGEND_INCHES, _LEGEND_ROWS_AN_INCH = 1.2, 5.0


def summary_lines(fit: Fit) -> list[str]:
    constants = fit.closed_form.summary_lines() if fit.closed_form and fit.model is None else []
    return constants + error_lines(fit.law.document["validation"])


def build(fit: Fit, material: str | None = None) -> Page:
    """`material` names the preset or file that gave the properties."""
    page = Page(f"The fit of {fit.law.name}")
    for line in error_lines(fit.law.document["validation"]):
        page.paragraph(line)
    if own_notes := fit.notes[len(fit.data.notes) if fit.data else 0 :]:
        page.bullets(own_notes)
    if fit.model is not None:
        caption = "Cleaned curves (dots) and the law (lines)."
        if fit.closed_form is not None:
            caption += " The softening by their own heat has been taken out of fast curves."
        page.figure(curves_figure(fit.law, fit.curves), caption)
        page.figure(
            _trends_figure(fit.law, fit.curves),
            "The law between and beyond the tests, with its 90% band. The model answers up to the "
            "dotted lines, and the continuation past them.",
        )
        page.figure(
            continuation_figure(fit.law, fit.curves),
            "The law beyond the tested strain, with its 90% band. A curve that still hardens goes "
            "on between Swift's law and Voce's, and any other stays level.",
        )
        _add_overrides(page, fit.law)
    if fit.closed_form is not None and fit.data is not None:
        if fit.model is not None:
            page.heading("The prior")
        add_closed_form(page, fit.closed_form, fit.data.curves)
    if fit.data is not None:
        add_curves(page, fit.data)
    page.start_with(data_inputs({"material": material, **fit.law.document["provenance"]}), fit.law)
    return page


def curves_figure(law: Law, curves: list[Curve]) -> Figure:
    """One panel a rate, or a temperature if that makes fewer than half as many."""
    rates, temperatures = (
        sorted({getattr(c, key) for c in curves}) for key in ("rate", "temperature")
    )
    by_rate = len(rates) <= 2 * len(temperatures)
    panels = _thinned(rates if by_rate else temperatures, _MOST_PANELS)
    colours = _colours(temperatures if by_rate else rates)
    figure, axes = new_panels(len(panels), 3, (3.6, 2.9) if len(panels) > 2 else (4.8, 3.8))
    lines = {}
    for axis, panel in zip(axes, panels, strict=True):
        for curve in curves:
            own, other = (curve.rate, curve.temperature)[:: 1 if by_rate else -1]
            if own == panel:
                strain = np.linspace(0.0, 1.0, 80) ** 2 * curve.strain[-1]
                stress = law.evaluate(strain, curve.rate, curve.temperature).stress
                axis.plot(curve.strain, curve.stress, ".", markersize=3, color=colours[other])
                (lines[other],) = axis.plot(strain, stress, linewidth=1.2, color=colours[other])
        axis.set(
            title=_label(panel, by_rate),
            xlabel="Plastic strain",
            ylabel="Stress (MPa)",
            ylim=(0, None),
        )
    shown = _thinned(sorted(lines), 16)
    labels = [_label(value, not by_rate) for value in shown]
    columns = math.ceil(len(shown) / (_LEGEND_ROWS_AN_INCH * figure.get_figheight()))
    figure.set_figwidth(figure.get_figwidth() + _LEGEND_INCHES * columns)
    handles = [lines[value] for value in shown]
    figure.legend(handles, labels, loc="outside right upper", fontsize="small", ncols=columns)
    return figure


def continuation_figure(law: Law, curves: list[Curve]) -> Figure:
    """Up to three curves, from the strongest to the weakest, continued to forging strains."""
    hardening = Hardening.of(curves, law.document.get("continuation", {}).get("choice", "auto"))
    order = np.argsort([-curve.stress[-1] for curve in hardening.curves])
    shown = _thinned(list(order), 3)
    figure, axes = new_panels(len(shown), len(shown), (3.6, 3.2))
    for axis, index in zip(axes, map(int, shown), strict=True):
        curve, tail = hardening.curves[index], hardening.tails[index]
        strain = np.linspace(0.0, 1.0, 200) ** 2 * max(_FORGING_STRAIN, 1.5 * tail.end)
        at = (curve.rate, curve.temperature)
        axis.plot(strain, law.evaluate(strain, *at).stress, color="C0", label="Law")
        axis.fill_between(strain, *law.band(strain, *at), color="C0", alpha=0.12, linewidth=0)
        axis.plot(curve.strain, curve.stress, "k.", markersize=3, label="Test")
        if hardening.degrees[index] > 0.0:
            beyond = strain[strain >= tail.end]
            swift, voce = law.evaluate(tail.end, *at).stress * np.exp(tail.rises(beyond))
            axis.plot(beyond, swift, "--", color="C3", label="Swift")
            axis.plot(beyond, voce, ":", color="C2", label="Voce")
        title = f"{_label(curve.temperature, False)}, {_label(curve.rate, True)}"
        axis.set(title=title, xlabel="Plastic strain", ylabel="Stress (MPa)", ylim=(0, None))
        axis.legend(fontsize="small")
    return figure


def _trends_figure(law: Law, curves: list[Curve]) -> Figure:
    assert law.domain is not None
    strain = float(np.median([curve.strain[[0, -1]].mean() for curve in curves]))
    cold, hot = law.domain.temperature
    sweeps = (
        np.linspace(max(cold - 0.3 * (hot - cold), 20.0), hot + 0.3 * (hot - cold), 200),
        np.geomspace(0.1 * law.domain.rate[0], 10.0 * law.domain.rate[1], 200),
    )
    figure, axes = new_figure(1, 2, (5.4, 4.0))
    for axis, sweep, per_rate in zip(axes, sweeps, (True, False), strict=True):
        pairs = np.array([(c.rate, c.temperature)[:: 1 if per_rate else -1] for c in curves])
        offset = ZERO_CELSIUS if per_rate else 0.0
        for value, colour in _colours(_thinned(sorted(set(pairs[:, 0])), _MOST_LINES)).items():
            at = (strain, value, sweep) if per_rate else (strain, sweep, value)
            label = _label(value, per_rate)
            axis.plot(sweep - offset, law.evaluate(*at).stress, color=colour, label=label)
            axis.fill_between(sweep - offset, *law.band(*at), color=colour, alpha=0.12, linewidth=0)
            rows = [
                i for i, c in enumerate(curves) if pairs[i, 0] == value and c.strain[-1] >= strain
            ]
            stresses = [np.interp(strain, curves[i].strain, curves[i].stress) for i in rows]
            axis.plot(pairs[rows, 1] - offset, stresses, "o", markersize=4, color=colour)
        for edge in law.domain.temperature if per_rate else law.domain.rate:
            axis.axvline(edge - offset, color="grey", linestyle=":")
        axis.set(yscale="log", ylabel=f"Stress at plastic strain {strain:.2f} (MPa)")
        axis.legend(fontsize="small")
    axes[0].set(xlabel="Temperature (°C)")
    axes[1].set(xlabel="Strain rate (1/s)", xscale="log")
    return figure


def _add_overrides(page: Page, law: Law) -> None:
    places = law.document["validation"]["spline"]["overridden"]
    if not places:
        return
    page.heading("Where the law was kept in order against its model")
    rows = [
        (
            "{:.2g} to {:.2g}".format(*place["strain"]),
            "{:.2g} to {:.2g}".format(*place["rate"]),
            "{:.0f} to {:.0f}".format(*np.subtract(place["temperature"], ZERO_CELSIUS)),
            f"{place['largest_change']:.2%}",
        )
        for place in places
    ]
    page.table(rows, ("Plastic strain", "Rate (1/s)", "Temperature (°C)", "Largest change"))


def _thinned(values: list[float], most: int) -> list[float]:
    picks = np.linspace(0, len(values) - 1, min(most, len(values))).round().astype(int)
    return [values[i] for i in picks]


def _colours(values: list[float]) -> dict[float, np.ndarray]:
    shades = matplotlib.colormaps["turbo"](np.linspace(0.05, 0.95, len(values)))
    return dict(zip(values, shades, strict=True))


def _label(value: float, is_rate: bool) -> str:
    return f"{value:g} /s" if is_rate else f"{value - ZERO_CELSIUS:.5g} °C"
