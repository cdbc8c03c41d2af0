"""One HTML file with its pictures inside. All text is escaped."""

import base64
import io
from collections.abc import Iterable, Sequence
from importlib.resources import files
from typing import Any

import jinja2
import numpy as np
from matplotlib.figure import Figure

from flowstress.plugin.files import PathLike
from flowstress.plugin.outputs import replacing, write_text

_RESOLUTION = 110


def new_figure(
    rows: int = 1, columns: int = 1, size: tuple[float, float] = (4.4, 3.4), **options: Any
) -> tuple[Figure, np.ndarray]:
    """A figure and a flat array of its axes, each `size` inches. It needs no screen."""
    figure = Figure(figsize=(size[0] * columns, size[1] * rows), layout="constrained")
    axes = figure.subplots(rows, columns, squeeze=False, **options).ravel()
    for axis in axes:
        axis.grid(alpha=0.25)
        axis.set_axisbelow(True)
    return figure, axes


def new_panels(
    count: int, columns: int, size: tuple[float, float], **options: Any
) -> tuple[Figure, np.ndarray]:
    """A figure of just `count` axes, in rows of at most `columns`."""
    figure, axes = new_figure(-(-count // columns), min(count, columns), size, **options)
    for axis in axes[count:]:
        axis.remove()
    return figure, axes[:count]


def literal(text: str) -> str:
    """Users' text for a label, which matplotlib must not read as mathematics."""
    return text.replace("$", r"\$")


def save_figure(figure: Figure, path: PathLike) -> None:
    with replacing(path) as temporary:
        figure.savefig(temporary, dpi=_RESOLUTION)


class Page:
    def __init__(self, title: str) -> None:
        self._title = title
        self._blocks: list[tuple[str, Any]] = []

    def heading(self, text: str) -> None:
        self._blocks.append(("heading", text))

    def paragraph(self, text: str) -> None:
        self._blocks.append(("paragraph", text))

    def warning(self, text: str) -> None:
        self._blocks.append(("warning", text))

    def bullets(self, lines: Iterable[str]) -> None:
        self._blocks.append(("bullets", list(lines)))

    def table(self, rows: Iterable[Sequence[Any]], header: Sequence[str] = ()) -> None:
        """Floats are shown to four significant figures."""
        cells = [[_cell(value) for value in row] for row in rows]
        self._blocks.append(("table", (header, cells)))

    def figure(self, figure: Figure, caption: str) -> None:
        picture = io.BytesIO()
        figure.savefig(picture, format="png", dpi=_RESOLUTION)
        self._blocks.append(("figure", (base64.b64encode(picture.getvalue()).decode(), caption)))

    def save(self, path: PathLike) -> None:
        source = (files(__package__) / "page.html").read_text(encoding="utf-8")
        template = jinja2.Template(source, autoescape=True, trim_blocks=True)
        write_text(path, template.render(title=self._title, blocks=self._blocks))


def _cell(value: Any) -> str:
    if isinstance(value, float | np.floating):
        return f"{value:,.0f}" if 1e4 <= abs(float(value)) < 1e9 else f"{value:.4g}"
    return "" if value is None else str(value)
