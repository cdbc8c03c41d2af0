"""Processing maps: contours of efficiency, with unstable flow hatched."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle
from matplotlib.ticker import MaxNLocator

from flowstress.plugin import Box, Law
from flowstress.plugin.caveats import box_text
from flowstress.plugin.page import Page, new_panels
from flowstress.plugin.processing_map import ProcessingMap, map_grid
from flowstress.plugin.units import ZERO_CELSIUS

CAPTION = (
    "Processing map. Colours and contours give the efficiency of power dissipation; flow is "
    "unstable by Prasad's criterion where it is hatched. Where it is dotted, the law is "
    "unstable but a stable one fits within its band. The criterion rests on a second "
    "derivative in rate, so confirm its borders by metallography."
)
_MOST_COLUMNS = 3


def build(law: Law, maps: ProcessingMap | None = None, source: str | None = None) -> Page:
    """`maps` is `map_grid(law)` unless given. `source` names the law's file."""
    maps = map_grid(law) if maps is None else maps
    page = Page(f"Processing map of {law.name}")
    if warning := range_warning(law, maps):
        page.warning(f"In part, {warning}.")
    page.figure(processing_map_figure(law, maps), CAPTION)
    page.bullets(summary_lines(maps))
    ranges = Box(*((x.min(), x.max()) for x in (maps.strain, maps.rate, maps.temperature)))
    page.start_with([("Law", source or law.name), ("Mapped", box_text(ranges))], law)
    return page


def range_warning(law: Law, maps: ProcessingMap) -> str:
    beyond = beyond_tests(law, maps)
    return f"the map goes beyond the tested {' and '.join(beyond)}" if beyond else ""


def processing_map_figure(law: Law, maps: ProcessingMap | None = None) -> Figure:
    """A panel for each strain of `maps`, which is `map_grid(law)` unless given."""
    maps = map_grid(law) if maps is None else maps
    count = len(maps.strain)
    columns = min(count, _MOST_COLUMNS)
    figure, axes = new_panels(count, columns, (3.6 + 1.2 / columns, 3.7))
    celsius, rate = maps.temperature[0, 0] - ZERO_CELSIUS, maps.rate[0, :, 0]
    percent = 100.0 * maps.efficiency
    levels = MaxNLocator(12).tick_values(percent.min(), max(percent.max(), percent.min() + 0.1))
    legend = [Patch(facecolor="0.85", hatch="///", label="Unstable")]
    if maps.undecided.any():
        legend.append(Patch(facecolor="white", hatch="..", label="Cannot tell"))
    outlines = []
    for index, axis in enumerate(axes):
        filled = axis.contourf(celsius, rate, percent[index], levels, cmap="YlGnBu", alpha=0.8)
        axis.set(xlabel="Temperature (°C)", ylabel="Strain rate (1/s)", yscale="log")
        axis.set(title=f"Plastic strain {maps.strain[index, 0, 0]:g}", autoscale_on=False)
        axis.grid(False)
        lines = axis.contour(celsius, rate, percent[index], levels, colors="0.2", linewidths=0.4)
        axis.clabel(lines, fontsize=7, fmt="%g")
        if maps.unstable[index].any():
            margin = np.nan_to_num(maps.instability[index], nan=-1.0).clip(min=-1.0)
            margin[maps.undecided[index]] = 1.0
            shade = (0.4, 0.4, 0.4, 0.3)
            axis.contourf(celsius, rate, margin, [-2.0, 0.0], colors=[shade], hatches=["///"])
        if (undecided := maps.undecided[index]).any():
            axis.contourf(celsius, rate, 1.0 * undecided, [0.5, 1.5], colors="none", hatches=[".."])
        if law.tested_box is not None and beyond_tests(law, maps):
            (slow, fast), (cold, hot) = law.tested_box.rate, law.tested_box.temperature
            outline = Rectangle((cold - ZERO_CELSIUS, slow), hot - cold, fast - slow)
            outline.set(fill=False, color="tab:red", linestyle="--", label="Tested range")
            outlines = [axis.add_patch(outline)]
    figure.colorbar(filled, ax=list(axes), label="Efficiency η (%)", pad=0.02)
    figure.legend(handles=legend + outlines, loc="outside lower center", ncols=3, frameon=False)
    return figure


def beyond_tests(law: Law, maps: ProcessingMap) -> list[str]:
    """The axes along which the maps leave the law's tested box."""
    if law.tested_box is None:
        return []
    names = []
    for name in ("strain", "rate", "temperature"):
        (low, high), values = getattr(law.tested_box, name), getattr(maps, name)
        if values.min() < low * (1.0 - 1e-9) or values.max() > high * (1.0 + 1e-9):
            names.append(name)
    return names


def summary_lines(maps: ProcessingMap) -> list[str]:
    """For each strain, the most efficient stable condition."""
    lines = []
    for index, unstable in enumerate(maps.unstable):
        line = f"Strain {maps.strain[index, 0, 0]:g}: {unstable.mean():.0%} of the map is unstable"
        if (undecided := maps.undecided[index].mean()) >= 0.005:
            line += f", and in {undecided:.0%} the tests cannot tell"
        if not unstable.all():
            best = np.where(unstable, -np.inf, maps.efficiency[index]).argmax()
            efficiency, rate, temperature = (
                values[index].flat[best]
                for values in (maps.efficiency, maps.rate, maps.temperature)
            )
            line += (
                f"; the best stable efficiency is {efficiency:.1%}, "
                f"at {temperature - ZERO_CELSIUS:.0f} °C and {rate:.2g} /s"
            )
        lines.append(f"{line}.")
    return lines
