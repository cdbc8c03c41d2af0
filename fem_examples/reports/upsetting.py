"""The report of an upsetting run."""

from typing import TYPE_CHECKING, Any

from matplotlib.figure import Figure

from flowstress.fem_examples.reports.sections import add_fields, coverage_sentence
from flowstress.plugin.page import Page, new_figure
from flowstress.plugin.units import ZERO_CELSIUS

if TYPE_CHECKING:
    from flowstress.fem_examples.common.output import Results

_ENERGIES = {
    "press_work_J": "Press work",
    "plastic_work_J": "Plastic work",
    "friction_work_J": "Friction work",
    "heat_stored_J": "Heat stored",
    "heat_to_dies_J": "Heat to the dies",
    "heat_to_air_J": "Heat to the air",
}
_MOST_WORK_ERROR, _MOST_RESOLVED_STRAIN = 0.02, 8.0


def headline(summary: dict[str, Any]) -> str:
    text = (
        f"At {summary['reduction']:.1%} reduction: {summary['force_kN']:.5g} kN "
        f"(peak {summary['peak_force_kN']:.5g} kN), mid-height radius "
        f"{summary['mid_radius_mm']:.5g} mm.\n{coverage_sentence(summary)}"
    )
    if abs(error := summary["work_balance_error"]) > _MOST_WORK_ERROR:
        text += (
            f"\nThe work absorbed is {error:+.1%} off the press's, so the load may be too. "
            "Check it with a finer mesh and a shorter step."
        )
    if (strain := summary["max_plastic_strain"]) > _MOST_RESOLVED_STRAIN:
        text += (
            f"\nA plastic strain of {strain:.3g} marks a shear layer thinner than the cells, so "
            "the load depends on the mesh."
        )
    return text


def build(results: "Results") -> Page:
    summary = results.summary
    page = Page(f"Upsetting with the law {summary['law']}")
    if not results.finished:
        page.warning(f"The run {summary['message']}.")
    page.paragraph(headline(summary))
    page.figure(_histories(results), "Load, temperatures and energies of the whole billet.")
    add_fields(page, results)
    page.heading("Results and checks")
    page.table(_figures(summary))
    return page


def _histories(results: "Results") -> Figure:
    history = results.history
    figure, (load, temperature, energy) = new_figure(1, 3, (3.7, 3.3))
    load.plot(history["stroke_mm"], history["force_kN"])
    load.set(xlabel="Stroke (mm)", ylabel="Load (kN)", ylim=(0, None))
    for key, label, colour in (("max", "Hottest", "tab:red"), ("min", "Coldest", "tab:blue")):
        celsius = history[f"{key}_temperature_K"] - ZERO_CELSIUS
        temperature.plot(history["time_s"], celsius, label=label, color=colour)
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
        ("Load at the end (kN)", summary["force_kN"]),
        ("Peak load (kN)", summary["peak_force_kN"]),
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
