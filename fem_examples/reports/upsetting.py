"""The report of an upsetting run."""

from typing import Any

from matplotlib.figure import Figure

from flowstress.fem_examples.common.loop import Results
from flowstress.fem_examples.reports import pressing
from flowstress.fem_examples.reports.sections import add_fields, band_caption
from flowstress.plugin.page import Page, new_figure


def headline(summary: dict[str, Any]) -> str:
    return (
        f"{pressing.peak_load(summary)}, at {summary['reduction_at_peak']:.1%} reduction. Deepest "
        f"reduction {summary['max_reduction']:.1%}, mid-height radius "
        f"{summary['mid_radius_mm']:.5g} mm.\n{pressing.trust_sentences(summary)}"
    )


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
    own = [
        ("Reduction at the peak load", f"{summary['reduction_at_peak']:.1%}"),
        ("Deepest reduction", f"{summary['max_reduction']:.1%}"),
        ("Radius at mid-height (mm)", summary["mid_radius_mm"]),
        ("Bore at mid-height (mm)", summary.get("bore_diameter_mm")),
    ]
    page.table(pressing.figures(summary, own))
    return page


def _histories(results: Results) -> Figure:
    figure, (load, temperature, energy) = new_figure(1, 3, (3.7, 3.3))
    pressing.draw_load(load, results)
    pressing.draw_temperatures(temperature, results, results.history["time_s"], "Time (s)")
    pressing.draw_energies(energy, results, results.history["time_s"], "Time (s)")
    return figure
