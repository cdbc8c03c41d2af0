"""Parts of a report that upsetting and forging share."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from flowstress.fem_examples.common.loop import Results
from flowstress.fem_examples.forging.case import KILONEWTONS_PER_TONNE, MOST_WORK_ERROR
from flowstress.fem_examples.reports.sections import (
    band_sentence,
    coverage_sentence,
    draw_history,
    significant,
)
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


def peak_load(summary: dict[str, Any]) -> str:
    return (
        f"Peak load {significant(summary['peak_force_kN'], 5)} kN "
        f"({significant(summary['peak_force_tonnes'], 4)} tonnes)"
    )


def trust_sentences(summary: dict[str, Any]) -> str:
    """How far the law and the mesh can be relied on."""
    gap = {"gap_mm": ("gap", "mm")} if "operations" in summary else {}
    text = band_sentence(summary, _BANDED | gap) + coverage_sentence(summary)
    # A run on a default mesh stops at this error, and says so itself.
    if abs(error := summary["work_balance_error"]) > MOST_WORK_ERROR and not summary["message"]:
        text += (
            f"\nThe work absorbed is {error:+.1%} off the press's, so the load may be too. "
            "Check it with a finer mesh."
        )
    return text


def draw_load(axis: Axes, results: Results) -> None:
    draw_history(axis, results.history["stroke_mm"], results, "force_kN")
    axis.set(xlabel="Stroke (mm)", ylabel="Load (kN)", ylim=(0, None))
    tonnes = (lambda kN: kN / KILONEWTONS_PER_TONNE, lambda t: t * KILONEWTONS_PER_TONNE)
    axis.secondary_yaxis("right", functions=tonnes).set_ylabel("Load (tonnes)")


def draw_temperatures(axis: Axes, results: Results, along: np.ndarray, label: str) -> None:
    for key, name, colour in (("max", "Hottest", "tab:red"), ("min", "Coldest", "tab:blue")):
        draw_history(axis, along, results, f"{key}_temperature_K", label=name, color=colour)
    axis.set(xlabel=label, ylabel="Temperature (°C)")
    low, high = axis.get_ylim()
    # An even temperature must look even, not like its rounding error.
    axis.set_ylim(min(low, 0.5 * (low + high - 1.0)), max(high, 0.5 * (low + high + 1.0)))
    axis.ticklabel_format(axis="y", useOffset=False)
    axis.legend()


def draw_energies(axis: Axes, results: Results, along: np.ndarray, label: str) -> None:
    for key, name in _ENERGIES.items():
        if key == "press_work_J" or results.history[key].any():
            style = "k--" if key == "press_work_J" else "-"
            axis.plot(along, results.history[key], style, label=name, zorder=2 + len(style))
    axis.set(xlabel=label, ylabel="Energy (J)")
    axis.legend(fontsize="small")


def figures(summary: dict[str, Any], own: list[tuple[str, Any]]) -> list[tuple[str, Any]]:
    """The table of results and checks, with the rows that are a kind of run's `own`."""

    def percent(value: float | None) -> str | None:
        return None if value is None else f"{value:+.2%}"

    rows = [
        ("Peak load (kN)", summary["peak_force_kN"]),
        ("Peak load (tonnes)", summary["peak_force_tonnes"]),
        ("Load at the end (kN)", summary["force_kN"]),
        ("Load at the end (tonnes)", summary["force_kN"] / KILONEWTONS_PER_TONNE),
        *own,
        ("Largest plastic strain", summary["max_plastic_strain"]),
        ("Hottest point (°C)", summary["max_temperature_K"] - ZERO_CELSIUS),
        ("Coldest point (°C)", summary["min_temperature_K"] - ZERO_CELSIUS),
        ("Work absorbed, against the press's", percent(summary["work_balance_error"])),
        ("Heat supplied, against that stored and lost", percent(summary["heat_balance_error"])),
        ("Change of volume", percent(summary["volume_change"])),
        ("… of which thermal", percent(summary["thermal_volume_change"])),
        ("Deepest node inside a die (mm)", summary["die_penetration_mm"]),
        ("Mesh", f"{summary['geometry'].replace('_', ' ')}, {summary['cells']:,} cells"),
        ("Remeshes", summary.get("remeshes")),
        ("Steps; Newton iterations", f"{summary['steps']}; {summary['newton_iterations']}"),
        ("Solve time (s)", summary["solve_seconds"]),
    ]
    return [row for row in rows if row[1] is not None]
