"""An error that comes with a picture of the faulty place."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from flowstress.plugin.errors import FlowstressError

# More rings than this hide the drawing, and more labels than this hide it under the legend.
_MOST_MARKS, _MOST_LABELS = 30, 8
# The half width of a close-up, in sizes of the detail at its centre.
_CLOSE_UP_REACH = 3.0
# Of the picture's half width: a point nearer than this to a lone mark is only a curve's next.
_LEAST_DETAIL = 0.04
# A close-up is worth a panel if it magnifies this much.
_LEAST_MAGNIFICATION = 2.5


class DrawnError(FlowstressError):
    """`lines` are polylines of (x, z) in mm by their labels, and `marks` the faulty places."""

    def __init__(
        self, message: str, lines: Mapping[str, np.ndarray], marks: np.ndarray | Sequence[Any] = ()
    ) -> None:
        super().__init__(message)
        self.lines = {label: np.array(line, float).reshape(-1, 2) for label, line in lines.items()}
        self.marks = np.array(marks, float).reshape(-1, 2)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.args[0], self.lines, self.marks), self.__dict__

    def png(self) -> bytes:
        """The lines to scale with the marks ringed, and a close-up of the first if it is small."""
        from flowstress.plugin.page import literal, new_figure, picture

        reach = self._close_up_reach()
        figure, axes = new_figure(1, 2 if reach else 1, size=(5.5, 5.0))
        for axis in axes:
            drawn = [axis.plot(*line.T, linewidth=1.4)[0] for line in self.lines.values()]
            axis.plot(*self.marks[:_MOST_MARKS].T, "o", ms=16, mfc="none", mec="red", mew=1.5)
            axis.set(xlabel="x (mm)", ylabel="z (mm)")
        axes[0].margins(0.08)
        axes[0].set_aspect("equal", adjustable="datalim")
        if reach:
            x, z = self.marks[0]
            axes[1].set(xlim=(x - reach, x + reach), ylim=(z - reach, z + reach), aspect="equal")
            axes[1].set_title("Close-up")
            axes[1].ticklabel_format(useOffset=False)
            axes[1].locator_params(nbins=5)
        if 0 < len(drawn) <= _MOST_LABELS:
            labels = [literal(label) for label in self.lines]
            figure.legend(drawn, labels, loc="outside lower center", ncols=2, frameon=False)
        return picture(figure)

    def _close_up_reach(self) -> float:
        """From the distance between the first mark and the nearest other point; 0 for none."""
        if not (len(self.marks) and self.lines):
            return 0.0
        points = np.vstack([self.marks, *self.lines.values()])
        points = points[np.isfinite(points).all(axis=1)]
        half = 0.5 * np.ptp(points, axis=0).max()
        distances = np.hypot(*(points - self.marks[0]).T)
        distances[distances <= 1e-9 * half] = np.inf
        to_mark, to_point = (
            part.min(initial=np.inf) for part in np.split(distances, [len(self.marks)])
        )
        reach = _CLOSE_UP_REACH * min(to_mark, max(to_point, _LEAST_DETAIL * half))
        return float(reach) if _LEAST_MAGNIFICATION * reach < half else 0.0
