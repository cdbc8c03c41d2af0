"""The report of a forging between shaped dies."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from flowstress.fem_examples.common.loop import Results
from flowstress.fem_examples.forging.profile_dies import ProfileDies
from flowstress.fem_examples.reports import pressing
from flowstress.fem_examples.reports.motion import add_motion
from flowstress.fem_examples.reports.scene import Scene
from flowstress.fem_examples.reports.sections import band_caption, significant
from flowstress.plugin.page import Page, new_figure

_ENDINGS = {
    "closed": "The press finished its stroke of {stroke} mm{blows}, with a gap of {gap} mm.",
    "stalled": "The press stalled at its force limit at {stroke} mm, with a gap of {gap} mm.",
    "out of energy": "The press ran out of energy at {stroke} mm{blows}, with a gap of {gap} mm.",
    "stopped": "The run stopped at {stroke} mm{blows}, with a gap of {gap} mm.",
}


def headline(summary: dict[str, Any]) -> str:
    return "\n".join([_outcome(summary), *_defects(summary), pressing.trust_sentences(summary)])


def build(results: Results, dies: ProfileDies) -> Page:
    """The page shows the motion if the results have a folder, with their saved steps."""
    summary, scene = results.summary, Scene(results, dies)
    page = Page(f"Forging with the law {summary['law']}")
    if not results.finished:
        page.warning(f"The run {summary['message']}.")
    elif summary["operations"][0]["ended"] != "closed":
        page.warning(_ending(summary))
    for defect in _defects(summary):
        page.warning(defect)
    page.paragraph(f"{_outcome(summary)}\n{pressing.trust_sentences(summary)}")
    if summary["steps"]:
        caption = "Load, temperatures and energies of the whole billet."
        caption += " Grey ticks mark each new mesh." * bool(summary["remeshes"])
        page.figure(_histories(results), caption + band_caption(results))
        add_motion(page, results, scene)
    _add_fill(page, summary, scene)
    if summary["steps"]:
        _add_flow(page, summary, scene)
    page.heading("Results and checks")
    page.table(pressing.figures(summary, _figures(results)))
    return page


def _outcome(summary: dict[str, Any]) -> str:
    operation = summary["operations"][0]
    fill = "No corner of the dies is left unfilled."
    if pockets := operation["unfilled"]:
        count = f"{len(pockets)} unfilled pockets, the largest" if pockets[1:] else "one pocket"
        fill = f"The dies are {_filled(operation)} full, with {count} at {_place(pockets[0])}."
    return f"{pressing.peak_load(summary)}. {_ending(summary)}\n{fill}"


def _ending(summary: dict[str, Any]) -> str:
    operation = summary["operations"][0]
    blows = operation.get("blows") if summary["steps"] else None
    return _ENDINGS[operation["ended"]].format(
        stroke=_length(operation["stroke_mm"]),
        gap=_length(operation["gap_mm"]),
        blows=f" in {blows} blow{'s' if blows > 1 else ''}" if blows else "",
    )


def _defects(summary: dict[str, Any]) -> list[str]:
    laps = [
        f"Lap at {_place(lap)}: the surface folded onto itself at {_length(lap['stroke_mm'])} mm "
        "of stroke. The run closed it to go on; the real part has a seam there."
        for lap in summary["laps"]
    ]
    melted = "The hottest spot passed the melting point, so the real part may be burnt there."
    return laps + [melted] * summary["reached_melting"]


def _filled(operation: dict[str, Any]) -> str:
    """Dies with a pocket never round up to full."""
    return f"{min(operation['filled_fraction'], 0.999 if operation['unfilled'] else 1.0):.1%}"


def _length(value: float) -> str:
    return significant(round(value, 6) + 0.0, 4)


def _place(point: dict[str, Any]) -> str:
    return f"x = {_length(point['x_mm'])} mm, z = {_length(point['z_mm'])} mm"


def _histories(results: Results) -> Figure:
    history = results.history
    figure, (load, temperature, energy) = new_figure(1, 3, (3.7, 3.3), width_ratios=[3, 2, 2])
    pressing.draw_load(load, results)
    remeshed = history["stroke_mm"][:-1][np.diff(history["remeshes"]) > 0]
    load.vlines(remeshed, 0.0, 0.025, "0.6", linewidth=0.6, transform=load.get_xaxis_transform())
    # Against time, a hammer's blows would vanish between its pauses.
    for draw, axis in ((pressing.draw_temperatures, temperature), (pressing.draw_energies, energy)):
        draw(axis, results, history["stroke_mm"], "Stroke (mm)")
    return figure


def _add_fill(page: Page, summary: dict[str, Any], scene: Scene) -> None:
    page.heading("Fill of the dies")
    pockets = summary["operations"][0]["unfilled"]
    caption = "The dies at the last step, and the metal between them."
    caption += " Unfilled pockets are red." * bool(pockets)
    caption += " The other pictures show only the dotted box." * bool(scene.close_up)
    page.figure(scene.fill(), caption)
    if pockets:
        rows = [[n, p["x_mm"], p["z_mm"], p["volume_mm3"]] for n, p in enumerate(pockets, 1)]
        page.table(rows, ["Pocket", "x (mm)", "z (mm)", "Volume in the whole part (mm³)"])


def _add_flow(page: Page, summary: dict[str, Any], scene: Scene) -> None:
    page.heading("Flow lines")
    caption = "Dark lines ran along the billet's axis, as its grain does, and pale ones across it."
    page.figure(scene.flow_lines(), caption + " Laps are ringed." * bool(summary["laps"]))
    page.heading("Fields")
    page.figure(scene.fields(), "The last step. Open fields.pvd in ParaView for all steps.")


def _figures(results: Results) -> list[tuple[str, Any]]:
    history, operation = results.history, results.summary["operations"][0]
    return [
        ("Stroke at the peak load (mm)", history["stroke_mm"][history["force_kN"].argmax()]),
        ("Stroke (mm)", operation["stroke_mm"]),
        ("Gap at the end (mm)", operation["gap_mm"]),
        ("Time (s)", history["time_s"][-1]),
        ("Blows", operation.get("blows")),
        ("Press work (J)", operation["press_work_J"]),
        ("Fill of the dies", _filled(operation)),
        ("Laps", len(results.summary["laps"])),
    ]
