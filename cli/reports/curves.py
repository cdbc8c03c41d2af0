"""What was read from the lab files, and what cleaning and corrections did to it."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from flowstress.plugin.page import Page, new_panels
from flowstress.plugin.units import ZERO_CELSIUS
from flowstress.training.curves.curve import Curve, LaterHit, grouped
from flowstress.training.curves.flags import KINDS, flag_notes

if TYPE_CHECKING:
    from flowstress.training.curves.loading import CurveSet

_MOST_PANELS = 16
_MOST_CURVES_IN_A_PANEL = 30
_MOST_POINTS_DRAWN = 1500
_MOST_ROWS = 300
_HEADER = (
    "°C",
    "Rate (1/s)",
    "Test",
    "Points",
    "Dropped",
    "Plastic strain",
    "Loading slope (GPa)",
    "Corrections",
)


def add_curves(page: Page, curve_set: "CurveSet") -> None:
    curves, flags = curve_set.curves, curve_set.flags
    page.heading("The data")
    about_flags = flag_notes(flags)
    page.bullets(note for note in curve_set.notes if note not in about_flags)
    for kind, meaning in KINDS.items():
        if texts := [flag.text for flag in flags if flag.kind == kind]:
            page.warning(f"Suspect, and kept unless you --exclude them. {meaning}:")
            page.bullets(texts[:_MOST_ROWS])
    page.figure(
        _panels(curves, _draw_cleaning, "Strain"),
        "Thin: as recorded, against the recorded strain. Thick: as cleaned, against plastic strain."
        + _sample_remark(curves),
    )
    if corrected := [curve for curve in curves if curve.uncorrected]:
        page.figure(
            _panels(corrected, _draw_correction, "Plastic strain"),
            "Dashed: before the corrections. Solid: after them, as fitted."
            + _sample_remark(corrected),
        )
    page.table(map(_row, curves[:_MOST_ROWS]), _HEADER)
    if len(curves) > _MOST_ROWS:
        page.paragraph(f"The table shows the first {_MOST_ROWS} of {len(curves):,} curves.")
    if curve_set.left_out:
        rows = [(test.label, cause) for test, cause in curve_set.left_out[:_MOST_ROWS]]
        page.table(rows, ("Left out", "Cause"))
    if hits := curve_set.later_hits[:_MOST_ROWS]:
        page.table(map(_hit_row, hits), ("Not fitted", "Hit", "Strain before it", "Pause (s)"))


def _hit_row(hit: LaterHit) -> tuple[object, ...]:
    pause = "not recorded" if hit.pause is None else f"{hit.pause:.3g}"
    return hit.test.label, hit.number, f"{hit.prior_strain:.3g}", pause


def _shown(curves: list[Curve]) -> list[list[Curve]]:
    """The curves of each panel, thinned evenly where there are too many to read."""
    panels = list(grouped(curves, "temperature").values())
    panels = panels[:: math.ceil(len(panels) / _MOST_PANELS)]
    return [panel[:: math.ceil(len(panel) / _MOST_CURVES_IN_A_PANEL)] for panel in panels]


def _sample_remark(curves: list[Curve]) -> str:
    count = sum(map(len, _shown(curves)))
    return f" {count} of {len(curves):,} curves are drawn." if count < len(curves) else ""


def _panels(curves: list[Curve], draw: Callable[[Axes, Curve, str], None], xlabel: str) -> Figure:
    panels = _shown(curves)
    rates = sorted({curve.rate for panel in panels for curve in panel})
    colours = {rate: f"C{i % 10}" for i, rate in enumerate(rates)}
    columns = min(len(panels), 3 if len(panels) <= 9 else 4)
    figure, axes = new_panels(len(panels), columns, (3.3, 2.6))
    for axis, panel in zip(axes, panels, strict=True):
        for curve in panel:
            draw(axis, curve, colours[curve.rate])
        # The heating phase and the release of a machine export may run far outside the curve.
        end = max(curve.strain[-1] for curve in panel)
        title = f"{panel[0].temperature - ZERO_CELSIUS:g} °C"
        axis.set(title=title, xlim=(-0.03 * end, 1.15 * end), ylim=(0.0, None))
    figure.supxlabel(xlabel, fontsize="medium")
    figure.supylabel("True stress (MPa)", fontsize="medium")
    handles = [Line2D([], [], color=colours[rate], label=f"{rate:g} /s") for rate in rates[:20]]
    figure.legend(handles=handles, loc="outside upper center", ncols=2 * columns, frameon=False)
    return figure


def _draw_cleaning(axis: Axes, curve: Curve, colour: str) -> None:
    cleaned = curve.uncorrected or curve
    test = cleaned.test
    drawn = slice(None, None, math.ceil(len(test.strain) / _MOST_POINTS_DRAWN))
    axis.plot(test.strain[drawn], test.stress[drawn], color=colour, linewidth=0.6, alpha=0.55)
    axis.plot(cleaned.strain, cleaned.stress, color=colour, linewidth=1.7)


def _draw_correction(axis: Axes, curve: Curve, colour: str) -> None:
    before = curve.uncorrected or curve
    axis.plot(before.strain, before.stress, "--", color=colour, linewidth=1.0)
    axis.plot(curve.strain, curve.stress, color=colour, linewidth=1.7)


def _row(curve: Curve) -> tuple[object, ...]:
    done = []
    if "compliance" in curve.corrections:
        done.append(f"compliance {curve.corrections['compliance']:g} mm/kN")
    if "give" in curve.corrections:
        done.append(f"machine of {1e-3 / curve.corrections['give']:.3g} GPa")
    if "friction" in curve.corrections:
        done.append(f"friction {curve.corrections['friction']:.2g}")
    if "heating" in curve.corrections:
        done.append(f"heating {curve.corrections['heating']['largest_K']:+.0f} K")
    return (
        f"{curve.temperature - ZERO_CELSIUS:g}",
        f"{curve.rate:g}",
        curve.test.test_id,
        len(curve.test.strain),
        ", ".join(f"{count} {cause}" for cause, count in curve.removed.items() if count),
        f"{curve.strain[0]:.3g} to {curve.strain[-1]:.3g}",
        curve.elastic_slope and round(curve.elastic_slope / 1e3, 1),
        ", ".join(done),
    )
