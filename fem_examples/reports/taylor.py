"""The report of a Taylor-impact run."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from flowstress.fem_examples.common.loop import Results
from flowstress.fem_examples.reports.sections import (
    add_fields,
    band_caption,
    band_sentence,
    coverage_sentence,
    draw_history,
)
from flowstress.plugin.page import Page, new_figure, new_panels
from flowstress.plugin.units import ZERO_CELSIUS

_DIMENSIONS = {
    "length_mm": "Length",
    "foot_radius_mm": "Foot radius",
    "undeformed_length_mm": "Undeformed length",
}
_BANDED = {
    "length_mm": ("length", "mm"),
    "foot_radius_mm": ("foot radius", "mm"),
    "peak_wall_force_kN": ("peak wall force", "kN"),
    "max_temperature_K": ("hottest element", "°C"),
}
_ENERGIES = {
    "kinetic_energy_J": "Kinetic",
    "elastic_energy_J": "Elastic",
    "plastic_work_J": "Plastic work",
    "friction_work_J": "Friction",
    "viscous_work_J": "Bulk viscosity",
    "hourglass_work_J": "Hourglass",
    "wall_loss_J": "Lost at the wall",
    "settling_loss_J": "Ringing damped out",
}


def headline(summary: dict[str, Any]) -> str:
    sizes = ", ".join(
        f"{label.lower()} {summary[key]:.2f} mm" for key, label in _DIMENSIONS.items()
    )
    return (
        f"At {1e6 * summary['time_s']:.4g} µs: {sizes}. Total energy is kept within "
        f"{abs(summary['energy_error']):.2%}.\n"
        f"{band_sentence(summary, _BANDED)}{coverage_sentence(summary)}"
    )


def build(results: Results) -> Page:
    summary = results.summary
    page = Page(f"Taylor impact with the law {summary['law']}")
    if not results.finished:
        page.warning(f"The run {summary['message']}.")
    elif summary["speed_m_s"] > 0.02 * results.history["speed_m_s"][0]:
        page.warning(
            f"The bar is still moving towards the wall at {summary['speed_m_s']:.3g} m/s, so this "
            "may not be its final shape. Leave out [time] to run until it stops deforming."
        )
    page.paragraph(headline(summary))
    page.figure(_profile(results), "The bar at the last step, with its impact face on the left.")
    page.table(*_dimensions(summary))
    page.heading("Through time")
    caption = "The wall force is the mean between rows of history.csv." + band_caption(results)
    page.figure(_histories(results), caption)
    add_fields(page, results, ("plastic_strain", "temperature_K", "von_mises_MPa"))
    page.heading("Results and checks")
    page.table(_figures(summary))
    return page


def _profile(results: Results) -> Figure:
    summary, history = results.summary, results.history
    length, radius = history["length_mm"][0], history["foot_radius_mm"][0]
    depth = np.clip(18.0 * summary["foot_radius_mm"] / length, 1.5, 4.5)
    figure, (axis,) = new_figure(size=(9.6, depth + 1.2))
    box = np.array([[0, length, length, 0, 0], [radius, radius, -radius, -radius, radius]])
    axis.plot(*box, "--", color="grey", linewidth=1, label="Before")
    axis.fill(*_both_sides(summary["profile"]), fc="#1f77b440", ec="tab:blue", label="Simulated")
    measured = summary["measured"]
    if "profile" in measured:
        axis.plot(*_both_sides(measured["profile"]), "r.", markersize=4, label="Measured")
    if "length_mm" in measured:
        axis.vlines(measured["length_mm"], -radius, radius, "r", label="Measured length")
    if "foot_radius_mm" in measured:
        foot = measured["foot_radius_mm"]
        axis.plot([0, 0], [-foot, foot], "r+", markersize=12, label="Measured foot")
    axis.set(xlabel="From the impact face (mm)", ylabel="Radius (mm)", aspect="equal")
    figure.legend(loc="outside upper center", ncols=5, frameon=False)
    return figure


def _both_sides(profile: dict[str, list[float]]) -> tuple[np.ndarray, np.ndarray]:
    heights, radii = np.array(profile["height_mm"]), np.array(profile["radius_mm"])
    return np.append(heights, heights[::-1]), np.append(radii, -radii[::-1])


def _dimensions(summary: dict[str, Any]) -> tuple[list[list[Any]], list[str]]:
    measured, rows = summary["measured"], []
    header = ["", "Simulated (mm)"]
    if measured.keys() & _DIMENSIONS.keys():
        header += ["Measured (mm)", "Difference"]
    for key, label in _DIMENSIONS.items():
        given = measured.get(key)
        difference = given and f"{summary[key] / given - 1:+.1%}"
        rows.append([label, summary[key], given, difference][: len(header)])
    return rows, header


def _histories(results: Results) -> Figure:
    history = results.history
    figure, (force, size, temperature, energy) = new_panels(4, 2, (5.0, 3.3))
    time = 1e6 * history["time_s"]
    draw_history(force, time, results, "wall_force_kN", drawstyle="steps-pre")
    force.set(xlabel="Time (µs)", ylabel="Wall force (kN)")
    for key in ("length_mm", "foot_radius_mm"):
        draw_history(size, time, results, key, label=_DIMENSIONS[key])
    size.set(xlabel="Time (µs)", ylabel="Size (mm)", ylim=(0, None))
    size.legend()
    draw_history(temperature, time, results, "max_temperature_K", color="tab:red")
    temperature.set(xlabel="Time (µs)", ylabel="Hottest element (°C)")
    energy.plot(time, history["total_energy_J"], "k--", label="Total")
    for key, label in _ENERGIES.items():
        if history[key].any():
            energy.plot(time, history[key], label=label)
    energy.set(xlabel="Time (µs)", ylabel="Energy (J)")
    energy.legend(fontsize="small", loc="center right")
    return figure


def _figures(summary: dict[str, Any]) -> list[tuple[str, Any]]:
    initial = summary["initial_energy_J"]
    return [
        ("Peak wall force (kN)", summary["peak_wall_force_kN"]),
        ("Speed away from the wall at the end (m/s)", -summary["speed_m_s"]),
        ("Largest plastic strain", summary["max_plastic_strain"]),
        ("Hottest element (°C)", summary["max_temperature_K"] - ZERO_CELSIUS),
        ("Kinetic energy at impact (J)", initial),
        *(
            (f"… at the end: {label.lower()}", f"{summary[key] / initial:.2%}")
            for key, label in _ENERGIES.items()
        ),
        ("Largest error in total energy", f"{summary['energy_error']:+.2%}"),
        ("Mesh", f"{summary['geometry']}, {summary['cells']:,} cells"),
        ("Steps", f"{summary['steps']:,}"),
        ("Solve time (s)", summary["solve_seconds"]),
    ]
