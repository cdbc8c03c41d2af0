"""The report of a calibration."""

import numpy as np
from matplotlib.figure import Figure

from flowstress.cli.reports.curves import add_curves
from flowstress.cli.reports.dynamic import add_closed_form
from flowstress.cli.reports.fit import continuation_figure, curves_figure
from flowstress.cli.reports.inputs import data_inputs
from flowstress.plugin.page import Page, literal, new_panels
from flowstress.training.calibration.result import Calibration, Comparison

_PANELS_PER_FIGURE = 24
_HEADER = (
    "Test",
    "Friction factor",
    "Force error",
    "Final diameter or bore (mm)",
    "Simulated (mm)",
)


def summary_lines(result: Calibration) -> list[str]:
    fit = result.fit
    constants = fit.closed_form.summary_lines() if fit.closed_form and fit.model is None else []
    return constants + _force_lines(result)


def _force_lines(result: Calibration) -> list[str]:
    tests = [test for test in result.tests if test.force_error is not None]
    worst = max(tests, key=lambda test: test.force_error or 0.0)
    return [
        f"The simulated forces are {result.law.document['validation']['fitted_error']:.1%} from "
        f"the measured on average; the worst test is {worst.label}, at {worst.force_error:.1%}.",
        "No test was held out, and matching forces do not prove the friction or the heat loss.",
    ]


def build(result: Calibration, material: str | None = None, rig: str | None = None) -> Page:
    """`material` and `rig` name the preset and the files that were given."""
    law, fit = result.law, result.fit
    page = Page(f"The calibration of {law.name}")
    for line in _force_lines(result):
        page.paragraph(line)
    if fit.notes:
        page.bullets(fit.notes)
    page.heading("Simulated and measured tests")
    recorded = [test for test in result.tests if len(test.stroke)]
    for some in _in_figures(recorded):
        page.figure(
            forces_figure(some),
            "Measured force (dots), and that simulated with the law (lines). The stroke is the "
            "specimen's own, without the machine's give.",
        )
    for some in _in_figures([test for test in recorded if test.rises]):
        page.figure(
            _thermocouples_figure(some),
            "The thermocouple (dots), and the simulated surface at mid-height (lines).",
        )
    page.table(map(_row, result.tests), _HEADER)
    page.heading("The law")
    page.figure(
        curves_figure(law, fit.curves),
        "Each specimen's curve without its friction and heat (dots), and the law (lines). They run "
        "on to the strain that the middle of the specimen reached.",
    )
    if fit.model is not None:
        caption = "The law beyond the tested strain, with its 90% band."
        page.figure(continuation_figure(law, fit.curves), caption)
    if fit.closed_form is not None:
        add_closed_form(page, fit.closed_form, result.curves)
    if fit.data is not None:
        add_curves(page, fit.data)
    inputs = data_inputs({"material": material, **law.document["provenance"]})
    page.start_with([*inputs, ("Rig", rig or "none given")], law)
    return page


def forces_figure(tests: list[Comparison]) -> Figure:
    pairs = [(test.measured_force, test.simulated_force) for test in tests]
    figure = _panels(tests, pairs, "Force (kN)")
    for axis, test in zip(figure.axes, tests, strict=True):
        axis.set_ylim(bottom=0.0)
        axis.text(0.97, 0.05, f"{test.force_error:.1%} off", ha="right", transform=axis.transAxes)
    return figure


def _thermocouples_figure(tests: list[Comparison]) -> Figure:
    return _panels(tests, [test.rises for test in tests if test.rises], "Temperature rise (K)")


def _panels(
    tests: list[Comparison], pairs: list[tuple[np.ndarray, np.ndarray]], quantity: str
) -> Figure:
    figure, axes = new_panels(len(tests), 4, (2.8, 2.3))
    for axis, test, (measured, simulated) in zip(axes, tests, pairs, strict=True):
        axis.plot(test.stroke, measured, ".", color="black", markersize=3)
        axis.plot(test.stroke, simulated, color="tab:red", linewidth=1.2)
        axis.set_title(literal(test.label), fontsize="small")
        axis.set(xlabel="Stroke (mm)", ylabel=quantity)
    return figure


def _in_figures(tests: list[Comparison]) -> list[list[Comparison]]:
    return [tests[i : i + _PANELS_PER_FIGURE] for i in range(0, len(tests), _PANELS_PER_FIGURE)]


def _row(test: Comparison) -> tuple[object, ...]:
    error = None if test.force_error is None else f"{test.force_error:.1%}"
    return test.label, f"{test.friction:.2f}", error, *(test.widths or (None, None))
