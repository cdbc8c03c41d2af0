"""Pictures of a forging between its dies, and the part of the plane that is worth showing."""

from typing import NamedTuple

import numpy as np
import shapely
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Polygon, Rectangle

from flowstress.fem_examples.common.loop import Results
from flowstress.fem_examples.common.remeshing.triangles import boundary_loop
from flowstress.fem_examples.common.workpiece import ORIGIN
from flowstress.fem_examples.forging.die_sections import die_solids
from flowstress.fem_examples.forging.profile_dies import ProfileDies
from flowstress.fem_examples.reports.sections import FIELDS, section_figure
from flowstress.plugin.page import new_figure

COLOURS = {"die": "#cfd4da", "edge": "#495057", "metal": "#f6d9a8", "fault": "#e03131"}
# The plastic zone is the most strained metal that holds this share of the section's strain.
_ZONE_SHARE = 0.9
# Of the longer side: the room round the whole forging, and round its plastic zone.
_MARGIN, _ZONE_MARGIN = 0.07, 0.15
# A close-up is worth losing the rest for if it magnifies this much.
_LEAST_MAGNIFICATION = 2.0
# Across the view, at the spacing that they had in the billet.
_FLOW_LINES = 28
# Of the forging's longer side: how far beyond it an unfilled pocket is shown.
_MOST_HOLE = 0.6
# A pocket is boxed too if it is smaller than this share of the view.
_SMALL_POCKET = 0.03


class View(NamedTuple):
    """In mm."""

    left: float
    bottom: float
    right: float
    top: float

    @classmethod
    def around(cls, points: np.ndarray, mirrored: bool, margin: float = _MARGIN) -> "View":
        points = np.vstack([points, points * [-1.0, 1.0]]) if mirrored else points
        room = margin * np.ptp(points, axis=0).max()
        return cls(*(points.min(axis=0) - room).tolist(), *(points.max(axis=0) + room).tolist())

    @property
    def size(self) -> tuple[float, float]:
        return self.right - self.left, self.top - self.bottom

    def holds(self, points: np.ndarray) -> np.ndarray:
        return ((points >= self[:2]) & (points <= self[2:])).all(axis=-1)


class Scene:
    """The last step. What stands for half of a section is shown with its mirror image."""

    def __init__(self, results: Results, dies: ProfileDies) -> None:
        self._results, self._solids = results, die_solids(dies)
        self._points, self._cells = results.workpiece.positions, results.shape.cells
        self._outline = self._points[boundary_loop(results.shape.points, self._cells)]
        self._laps = np.reshape([(p["x_mm"], p["z_mm"]) for p in results.summary["laps"]], (-1, 2))
        self.mirrored = results.shape.axisymmetric or bool(results.shape.mirrors)
        self._images = np.array([[1.0, 1.0], [-1.0, 1.0]])[: 1 + self.mirrored]
        self._whole = View.around(self._points, self.mirrored)
        self.close_up = self._close_up()
        self._view = self.close_up or self._whole

    def die_outlines(self, view: View, strokes: tuple[float, float]) -> list[list[np.ndarray]]:
        """Of the upper and lower die at first touch, for a view that lasts between two strokes."""
        room = max(view.size)
        window = np.add(view, [-room, strokes[0] - room, room, strokes[1] + room])
        windows = shapely.box(*window), shapely.box(*np.add(view, [-room, -room, room, room]))
        return [
            [shapely.get_coordinates(p.exterior) for p in shapely.get_parts(solid) if p.area]
            for solid in shapely.intersection(self._solids, windows)
        ]

    def flow_levels(self) -> list[np.ndarray]:
        """The billet's x and z that flow lines follow: a square grid, for the metal in view."""
        first = self._results.fields[ORIGIN]
        seen = first[self._view.holds(self._points)]
        across = np.ptp(seen, axis=0) * [1 + (seen[:, 0].min() <= 0.0 and self.mirrored), 1]
        spacing = np.sqrt(across.prod()) / _FLOW_LINES
        return [
            np.linspace(low, high, max(round((high - low) / spacing), 2) + 1)[1:-1]
            for low, high in zip(first.min(axis=0), first.max(axis=0), strict=True)
        ]

    def fill(self) -> Figure:
        pockets = self._results.summary["operations"][0]["unfilled"]
        outlines = [np.array(pocket["outline_mm"]) for pocket in pockets]
        # A deep hole is cut short, or the metal would be a speck beside it.
        low, high = np.reshape(View.around(self._points, self.mirrored, _MOST_HOLE), (2, 2))
        whole = View.around(np.vstack([self._points, *outlines]).clip(low, high), self.mirrored)
        views = [whole, self.close_up] if self.close_up else [whole]
        figure, axes = _figure(views)
        for axis, view in zip(axes, views, strict=True):
            self._draw_metal(axis)
            for number, (pocket, outline) in enumerate(zip(pockets, outlines, strict=True), 1):
                for image in self._images:
                    axis.add_patch(
                        Polygon(outline * image, color=COLOURS["fault"], alpha=0.6, lw=0)
                    )
                place = tuple(np.clip([pocket["x_mm"], pocket["z_mm"]], low, high))
                if np.ptp(outline, axis=0).max() < _SMALL_POCKET * max(view.size):
                    axis.plot(*place, "s", ms=14, mfc="none", mec=COLOURS["fault"], mew=0.8)
                axis.annotate(str(number), place, (9, 9), textcoords="offset points", weight="bold")
            self._frame(axis, view)
            self._ring_laps(axis)
        if self.close_up:
            axes[0].add_patch(Rectangle(self.close_up[:2], *self.close_up.size, fill=False, ls=":"))
        return figure

    def flow_lines(self) -> Figure:
        figure, (axis,) = _figure([self._view])
        self._draw_metal(axis)
        first, styles = self._results.fields[ORIGIN].T, (("#212529", 0.8), ("#b08a4f", 0.5))
        for values, levels, (colour, width) in zip(first, self.flow_levels(), styles, strict=True):
            style = {"colors": colour, "linewidths": width, "linestyles": "solid"}
            for image in self._images:
                axis.tricontour(*(self._points * image).T, self._cells, values, levels, **style)
        self._frame(axis, self._view)
        self._ring_laps(axis)
        return figure

    def fields(self) -> Figure:
        results = self._results
        names = [name for name in FIELDS if name in results.fields]
        if np.allclose(results.fields["temperature_K"], results.fields["temperature_K"][0]):
            names.remove("temperature_K")
        figure = section_figure(results, names, self._view.size)
        for axis in figure.axes[: len(names)]:
            self._frame(axis, self._view)
        return figure

    def _draw_metal(self, axis: Axes) -> None:
        halves = [shapely.make_valid(shapely.Polygon(self._outline * i)) for i in self._images]
        for part in shapely.get_parts(shapely.union_all(halves)):
            for index, ring in enumerate(shapely.get_rings(part)):
                colour = "white" if index else COLOURS["metal"]
                axis.fill(*shapely.get_coordinates(ring).T, fc=colour, ec=COLOURS["edge"], lw=0.6)

    def _frame(self, axis: Axes, view: View) -> None:
        """The dies behind what is drawn."""
        stroke = self._results.summary["stroke_mm"]
        dies = self.die_outlines(view, (stroke, stroke))
        for outlines, fall in zip(dies, (stroke, 0.0), strict=True):
            for x, z in (outline.T for outline in outlines):
                axis.fill(x, z - fall, fc=COLOURS["die"], ec=COLOURS["edge"], lw=0.6, zorder=0)
        axis.set(xlim=view[::2], ylim=view[1::2], aspect="equal")
        axis.grid(False)

    def _ring_laps(self, axis: Axes) -> None:
        for image in self._images:
            axis.plot(*(self._laps * image).T, "o", ms=16, mfc="none", mec=COLOURS["fault"], mew=2)

    def _close_up(self) -> View | None:
        """Of a small plastic zone in a large block, or of one side of a slender ring."""
        corners = self._points[self._cells]
        strain = self._results.fields["plastic_strain"][self._cells].mean(axis=1)
        order = np.argsort(-strain)
        held = np.cumsum((strain * np.abs(np.linalg.det(corners[:, 1:] - corners[:, :1])))[order])
        if not held[-1] > 0.0:
            return None
        nodes = self._cells[order[: np.searchsorted(held, _ZONE_SHARE * held[-1]) + 1]].ravel()
        # Where the zone's metal came from must be in view too, for its motion.
        zone = np.vstack([self._points[nodes], self._results.fields[ORIGIN][nodes], self._laps])
        off_axis = zone[:, 0].min() > np.ptp(zone, axis=0).max()
        view = View.around(zone, self.mirrored and not off_axis, _ZONE_MARGIN)
        return view if _LEAST_MAGNIFICATION * max(view.size) < max(self._whole.size) else None


def _figure(views: list[View]) -> tuple[Figure, np.ndarray]:
    """Side by side, as large as a page allows."""
    shapes = [view.size[0] / view.size[1] for view in views]
    # The whole of a wide ring would leave its close-up no room.
    shapes[0] = min(shapes[0], 1.5 * shapes[-1])
    height = min(5.2, 8.4 / sum(shapes))
    size = max(height * sum(shapes) / len(views), 1.5) + 0.8, max(height, 1.0) + 0.8
    labels = {"xlabel": "x (mm)", "ylabel": "z (mm)"}
    return new_figure(1, len(views), size, width_ratios=shapes, subplot_kw=labels)
