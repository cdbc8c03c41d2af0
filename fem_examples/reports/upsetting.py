"""The report of an upsetting run."""

from typing import Any

from matplotlib.figure import Figure

from flowstress.fem_examples.common.loop import Results
from flowstress.fem_examples.forging.case import KILONEWTONS_PER_TONNE, MOST_WORK_ERROR
from flowstress.fem_examples.reports.sections import (
    add_fields,
    band_caption,
    band_sentence,
    coverage_sentence,
    draw_history,
    significant,
)
from flowstress.plugin.page import Page, new_figure
from flowstress.plugin.units import ZERO_CELSIUS

_BANDED = {
    "peak_force_kN": ("peak load", "kN"),
    "peak_force_tonnes": ("or", "tonnes"),
    "max_temperature_K": ("hottest point at the end", "°C"),
    "min_temperature_K": ("coldest", "°C"),
}
_ENERGIES = {
    "press_work_J": "Press work",
    "plastic_work_J": "Plastic work",
    "friction_work_J": "Friction work",
    "heat_stored_J": "Heat stored",
    "heat_to_dies_J": "Heat to the dies",
    "heat_to_air_J": "Heat to the air",
}


def headline(summary: dict[str, Any]) -> str:
    text = (
        f"Peak load {significant(summary['peak_force_kN'], 5)} kN "
        f"({significant(summary['peak_force_tonnes'], 4)} tonnes), at "
        f"{summary['reduction_at_peak']:.1%} reduction. Deepest reduction "
        f"{summary['max_reduction']:.1%}, mid-height radius {summary['mid_radius_mm']:.5g} mm.\n"
        f"{band_sentence(summary, _BANDED)}{coverage_sentence(summary)}"
    )
    # A run on a default mesh stops at this error, and says so itself.
    if abs(error := summary["work_balance_error"]) > MOST_WORK_ERROR and not summary["message"]:
        text += (
            f"\nThe work absorbed is {error:+.1%} off the press's, so the load may be too. "
            "Check it with a finer mesh."
        )
    return text


def build(results: Results) -> Page:
    summary = results.summary
    page = Page(f"Upsetting with the law {summary['law']}")
    if not results.finished:
        page.warning(f"The run {summary['message']}.")
    page.paragraph(headline(summary))
    caption = "Load, temperatures and energies of the whole billet." + band_caption(results)
    page.figure(_histories(results), caption)
    add_fields(page, results)
    page.heading("Results and checks")
    page.table(_figures(summary))
    return page


def _histories(results: Results) -> Figure:
    history = results.history
    figure, (load, temperature, energy) = new_figure(1, 3, (3.7, 3.3))
    draw_history(load, history["stroke_mm"], results, "force_kN")
    load.set(xlabel="Stroke (mm)", ylabel="Load (kN)", ylim=(0, None))
    tonnes = (lambda kN: kN / KILONEWTONS_PER_TONNE, lambda t: t * KILONEWTONS_PER_TONNE)
    load.secondary_yaxis("right", functions=tonnes).set_ylabel("Load (tonnes)")
    for key, label, colour in (("max", "Hottest", "tab:red"), ("min", "Coldest", "tab:blue")):
        column = f"{key}_temperature_K"
        draw_history(temperature, history["time_s"], results, column, label=label, color=colour)
    temperature.set(xlabel="Time (s)", ylabel="Temperature (°C)")
    temperature.legend()
    for key, label in _ENERGIES.items():
        if key == "press_work_J" or history[key].any():
            style = "k--" if key == "press_work_J" else "-"
            energy.plot(history["time_s"], history[key], style, label=label, zorder=2 + len(style))
    energy.set(xlabel="Time (s)", ylabel="Energy (J)")
    energy.legend(fontsize="small")
    return figure


def _figures(summary: dict[str, Any]) -> list[tuple[str, Any]]:
    def percent(value: float | None) -> str | None:
        return None if value is None else f"{value:+.2%}"

    rows = [
        ("Peak load (kN)", summary["peak_force_kN"]),
        ("Peak load (tonnes)", summary["peak_force_tonnes"]),
        ("Reduction at the peak load", f"{summary['reduction_at_peak']:.1%}"),
        ("Deepest reduction", f"{summary['max_reduction']:.1%}"),
        ("Load at the end (kN)", summary["force_kN"]),
        ("Load at the end (tonnes)", summary["force_kN"] / KILONEWTONS_PER_TONNE),
        ("Radius at mid-height (mm)", summary["mid_radius_mm"]),
        ("Bore at mid-height (mm)", summary.get("bore_diameter_mm")),
        ("Largest plastic strain", summary["max_plastic_strain"]),
        ("Hottest point (°C)", summary["max_temperature_K"] - ZERO_CELSIUS),
        ("Coldest point (°C)", summary["min_temperature_K"] - ZERO_CELSIUS),
        ("Work absorbed, against the press's", percent(summary["work_balance_error"])),
        ("Heat supplied, against that stored and lost", percent(summary["heat_balance_error"])),
        ("Change of volume", percent(summary["volume_change"])),
        ("… of which thermal", percent(summary["thermal_volume_change"])),
        ("Deepest node inside a die (mm)", summary["die_penetration_mm"]),
        ("Mesh", f"{summary['geometry']}, {summary['cells']:,} cells"),
        ("Steps; Newton iterations", f"{summary['steps']}; {summary['newton_iterations']}"),
        ("Solve time (s)", summary["solve_seconds"]),
    ]
    return [row for row in rows if row[1] is not None]
