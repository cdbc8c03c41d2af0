"""The report of `flowstress read`: each test as it was recorded, and as it would be fitted."""

import math

from matplotlib.figure import Figure

from flowstress.cli.reports.curves import add_curves
from flowstress.cli.reports.inputs import data_inputs
from flowstress.plugin.page import Page, literal, new_panels
from flowstress.plugin.units import ZERO_CELSIUS
from flowstress.training.curves.curve import Curve, Test
from flowstress.training.curves.loading import CurveSet

_MOST_LINES = 40
_MOST_PLOTS, _PLOTS_IN_A_FIGURE, _COLUMNS = 240, 20, 4
_MOST_POINTS_DRAWN = 1500


def curve_lines(loaded: CurveSet) -> list[str]:
    """A table for the screen."""
    lines = [f"{'°C':>8} {'1/s':>9}  {'plastic strain':<16} {'stress (MPa)':<16} test"]
    for curve in loaded.curves[:_MOST_LINES]:
        strain = f"{curve.strain[0]:.2f} to {curve.strain[-1]:.2f}"
        stress = f"{curve.stress.min():.4g} to {curve.stress.max():.4g}"
        condition = f"{curve.temperature - ZERO_CELSIUS:8.6g} {curve.rate:9.4g}"
        lines.append(f"{condition}  {strain:<16} {stress:<16} {curve.test.test_id}".rstrip())
    rest = len(loaded.curves) - _MOST_LINES
    return lines + [f"{'':>8} and {rest:,} more"] * (rest > 0)


def build(loaded: CurveSet, material: str | None = None) -> Page:
    page = Page("The lab files, as they were read")
    page.start_with(data_inputs({**loaded.provenance, "material": material}))
    add_curves(page, loaded)
    page.heading("Each test")
    tests: list[tuple[Test, Curve | None]] = [(test, None) for test, _ in loaded.left_out]
    tests += [(curve.test, curve) for curve in loaded.curves]
    for start in range(0, min(len(tests), _MOST_PLOTS), _PLOTS_IN_A_FIGURE):
        page.figure(
            _figure(tests[start : start + _PLOTS_IN_A_FIGURE]),
            "Grey: as recorded, in true measures. Blue: as it would be fitted, against plastic "
            "strain. Red: left out.",
        )
    if len(tests) > _MOST_PLOTS:
        page.paragraph(f"The first {_MOST_PLOTS} of {len(tests):,} tests are drawn.")
    return page


def _figure(tests: list[tuple[Test, Curve | None]]) -> Figure:
    figure, axes = new_panels(len(tests), _COLUMNS, (2.7, 2.1))
    for axis, (test, curve) in zip(axes, tests, strict=True):
        drawn = slice(None, None, math.ceil(len(test.strain) / _MOST_POINTS_DRAWN))
        axis.plot(
            test.strain[drawn], test.stress[drawn], color="0.6" if curve else "C3", linewidth=1
        )
        if curve:
            axis.plot(curve.strain, curve.stress, color="C0", linewidth=1.5)
        title = test.label.replace(" (", "\n(", 1)
        axis.set_title(literal(title if len(title) < 56 else f"{title[:54]}…)"), fontsize="small")
        axis.tick_params(labelsize="small")
        axis.locator_params(nbins=4)
        axis.set_ylim(bottom=0.0)
    figure.supxlabel("Strain", fontsize="medium")
    figure.supylabel("True stress (MPa)", fontsize="medium")
    return figure
