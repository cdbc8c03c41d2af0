"""Parts of a simulation's report that every kind shares."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.tri import Triangulation

from flowstress.fem_examples.common.loop import Results
from flowstress.plugin.page import Page, new_panels
from flowstress.plugin.units import ZERO_CELSIUS

FIELDS = {
    "plastic_strain": ("Plastic strain", "viridis"),
    "plastic_strain_rate": ("Plastic strain rate (1/s)", "viridis"),
    "temperature_K": ("Temperature (°C)", "inferno"),
    "von_mises_MPa": ("Von Mises stress (MPa)", "cividis"),
    "pressure_MPa": ("Pressure (MPa)", "cividis"),
    "outside_tested_box": ("Flowing outside the tested box", "Reds"),
}
# A mesh of more faces is drawn fainter, or it would hide the field.
_CLEAR_MESH = 4000
_SIDES = {
    "strain_above": "at larger strain",
    "rate_below": "slower",
    "rate_above": "faster",
    "temperature_below": "colder",
    "temperature_above": "hotter",
}


def coverage_sentence(summary: dict[str, Any]) -> str:
    shares = summary["work_outside_tested_box"]
    if shares is None:
        return "The law does not state the range over which it was tested."
    sides = [f"{shares[key]:.1%} {side}" for key, side in _SIDES.items() if shares[key] >= 5e-4]
    detail = f" ({', '.join(sides)})" if sides else ""
    return f"{shares['any']:.1%} of the plastic work was done outside the tested box{detail}."


def band_sentence(summary: dict[str, Any], figures: dict[str, tuple[str, str]]) -> str:
    """A line of its own, or nothing. `figures` has the label and the unit of each summary key."""
    if (band := summary.get("band")) is None:
        return ""
    if band["message"]:
        return f"{band['message'][0].upper()}{band['message'][1:]}.\n"
    spans = []
    for key, (label, unit) in figures.items():
        low, high = (significant(x - ZERO_CELSIUS * (unit == "°C"), 4) for x in band[key])
        spans.append(f"{label} {low} {unit}" if low == high else f"{label} {low} to {high} {unit}")
    return f"Within the law's {band['level']:.0%} band: {', '.join(spans)}.\n"


def significant(value: float, digits: int) -> str:
    """Significant figures, without the exponent that a large press would otherwise get."""
    return np.format_float_positional(value, digits, fractional=False, trim="-")


def draw_history(axis: Axes, along: np.ndarray, results: Results, key: str, **style: Any) -> None:
    """A column of the history, with temperatures in °C, and its band shaded if it has one."""
    history, offset = results.history, ZERO_CELSIUS * key.endswith("_K")
    (line,) = axis.plot(along, history[key] - offset, **style)
    if f"{key}_low" in history:
        low, high = (history[f"{key}_{edge}"] - offset for edge in ("low", "high"))
        axis.fill_between(along, low, high, color=line.get_color(), alpha=0.2, linewidth=0)


def band_caption(results: Results) -> str:
    band = results.summary.get("band")
    return (
        f" Shading is the law's {band['level']:.0%} band." if band and not band["message"] else ""
    )


def add_fields(page: Page, results: Results, names: tuple[str, ...] = tuple(FIELDS)) -> None:
    """The deformed section at the last step, once for each of these fields that the run has."""
    page.heading("Deformed section")
    caption = "The last step. Open fields.pvd in ParaView for all steps."
    page.figure(
        section_figure(results, [name for name in names if name in results.fields]), caption
    )


def section_figure(
    results: Results, names: list[str], extent: tuple[float, float] | None = None
) -> Figure:
    """`extent` is the width and height to be shown, if not the section's own."""
    width, height = extent or np.ptp(_section(results)[0], axis=0)
    columns = min(len(names), 2 if width > height else 3)
    panel = 9.6 / max(columns, 2)
    size = (panel, float(np.clip(0.73 * panel * height / width, 1.6, 4.5)) + 0.8)
    figure, axes = new_panels(len(names), columns, size)
    for axis, name in zip(axes, names, strict=True):
        draw_field(axis, results, name)
    return figure


def draw_field(axis: Axes, results: Results, name: str) -> None:
    points, nodes, faces = _section(results)
    triangles = faces if faces.shape[1] == 3 else faces[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)
    mesh = Triangulation(points[:, 0], points[:, 1], triangles)
    title, colours = FIELDS[name]
    values = results.fields[name][nodes] - ZERO_CELSIUS * (name == "temperature_K")
    low, high = (0.0, 1.0) if name == "outside_tested_box" else (values.min(), values.max())
    # A uniform field must look uniform, not like its rounding error.
    margin = max(0.01 * abs(high) - (high - low), 0.0) / 2 + 1e-12
    picture = axis.tripcolor(mesh, values, shading="gouraud", cmap=colours)
    picture.set_clim(low - margin, high + margin)
    if name == "plastic_strain":
        outlines = list(points[np.column_stack([faces, faces[:, 0]])])
        shade = 0.6 * min(1.0, _CLEAR_MESH / len(faces))
        axis.add_collection(LineCollection(outlines, colors="k", linewidths=0.15, alpha=shade))
    axis.figure.colorbar(picture, ax=axis, shrink=0.8)
    axis.set(title=title, aspect="equal", xlabel="mm")
    width, height = np.ptp(points, axis=0)
    if min(width, height) < 0.15 * max(width, height):
        # Labels would overlap on the short side of a thin disc or a long bar.
        (axis.xaxis if width < height else axis.yaxis).set_ticks([])
    axis.grid(False)


def _section(results: Results) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Points in the plane, the node that each stands for, and polygons; with mirror images."""
    shape = results.shape
    deformed = results.workpiece.positions
    if shape.geometry != "3d":
        faces = shape.cells
    else:
        faces = shape.cell_faces()
        if 1 in shape.mirrors:
            faces = faces[~shape.points[faces, 1].any(axis=1)]
        else:
            # The cut is made of the faces between a cell in front of y = 0 and one behind it.
            in_front = shape.points[shape.cells, 1].mean(axis=1) < 0.0
            in_front = np.repeat(in_front, len(faces) // len(in_front))
            _, numbers = np.unique(np.sort(faces), axis=0, return_inverse=True)
            faces = faces[in_front & np.isin(numbers, numbers[~in_front])]
    faces = faces[:, [0, 1, 3, 2]] if faces.shape[1] == 4 else faces
    nodes, faces = np.unique(faces, return_inverse=True)
    points = deformed[nodes][:, [0, -1]]
    mirrored = [shape.axisymmetric or 0 in shape.mirrors, shape.mirrored]
    for flip in np.array([[-1.0, 1.0], [1.0, -1.0]])[mirrored]:
        faces = np.vstack([faces, faces + len(points)])
        points, nodes = np.vstack([points, points * flip]), np.tile(nodes, 2)
    return points, nodes, faces
