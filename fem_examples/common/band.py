"""How far a run's results move within its law's band: the case again, at each edge of it."""

from collections.abc import Callable

import numpy as np

from flowstress.fem_examples.common.edge_laws import edge_laws
from flowstress.fem_examples.common.loop import Observer, Process, Results
from flowstress.plugin import Law

# Whichever of these a kind of run has. The summary has the last row of the history too.
_SHAPES = ("mid_radius_mm", "bore_diameter_mm", "length_mm", "foot_radius_mm")
_COLUMNS = ("force_kN", "wall_force_kN", "max_temperature_K", "min_temperature_K", *_SHAPES)
_FIGURES = ("peak_force_kN", "peak_force_tonnes", "peak_wall_force_kN", *_COLUMNS)


class Band(Observer):
    """Adds to the results as the run finishes, so it goes before observers that read them."""

    def __init__(self, law: Law, run_with: Callable[[Law], Results]) -> None:
        self._edges, self._run_with = edge_laws(law), run_with
        self._level = law.document["uncertainty"]["level"]

    def finish(self, process: Process, results: Results) -> None:
        """Low and high are the least and greatest of the three runs, whichever edge gave them."""
        band = results.summary["band"] = {"level": self._level, "message": None}
        if not results.finished:
            band["message"] = "there is no band, because the run itself stopped"
            return
        runs = [results]
        for name, law in zip(("lower", "upper"), self._edges, strict=True):
            runs.append(self._run_with(law))
            if message := runs[-1].summary["message"]:
                band["message"] = f"there is no band, because the run at its {name} edge {message}"
                return
        for key in filter(results.summary.__contains__, _FIGURES):
            figures = [run.summary[key] for run in runs]
            band[key] = [min(figures), max(figures)]
        if "operations" in results.summary:
            gaps = [run.summary["operations"][-1]["gap_mm"] for run in runs]
            band["gap_mm"] = [min(gaps), max(gaps)]
        for key in filter(results.history.__contains__, _COLUMNS):
            rows = [results.history[key], *(_beside(results, run, key) for run in runs[1:])]
            results.history[f"{key}_low"] = np.nanmin(rows, axis=0)
            results.history[f"{key}_high"] = np.nanmax(rows, axis=0)


def _beside(results: Results, edge: Results, key: str) -> np.ndarray:
    """An edge's column at the rows of the run itself, and NaN past the edge's last stroke.

    A forging's press may keep pace with the metal, so its runs are compared at the same stroke.
    """
    if "operations" not in results.summary:
        return np.interp(results.history["time_s"], edge.history["time_s"], edge.history[key])
    strokes, reached = results.history["stroke_mm"], edge.history["stroke_mm"]
    values = np.interp(strokes, reached, edge.history[key])
    return np.where(strokes <= reached[-1] * (1.0 + 1e-6), values, np.nan)
