"""One HTML file with its pictures inside. All text is escaped."""

import base64
import io
from collections.abc import Iterable, Sequence
from importlib.resources import files
from typing import Any

import jinja2
import numpy as np
from matplotlib.figure import Figure

from flowstress.plugin.caveats import caveats
from flowstress.plugin.files import PathLike
from flowstress.plugin.law import Law
from flowstress.plugin.outputs import write_file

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


def picture(figure: Figure, kind: str = "png") -> bytes:
    """The figure as the content of a png, pdf or svg file."""
    content = io.BytesIO()
    figure.savefig(content, format=kind, dpi=_RESOLUTION)
    return content.getvalue()


class Page:
    def __init__(self, title: str) -> None:
        self._title = title
        self._blocks: list[tuple[str, Any]] = []

    def start_with(self, inputs: Iterable[tuple[str, Any]], law: Law | None = None) -> None:
        """Put the inputs, and the law's caveats, ahead of all but the page's first warnings."""
        opening = Page("")
        opening.heading("Inputs")
        opening.table(row for row in inputs if row[1] not in (None, ""))
        if law is not None:
            opening.heading("The law's caveats")
            opening.bullets(caveats(law))
        kinds = [kind for kind, _ in self._blocks]
        first = next((i for i, kind in enumerate(kinds) if kind != "warning"), len(kinds))
        if kinds[first : first + 1] != ["heading"]:
            opening.heading("Results")
        self._blocks[first:first] = opening._blocks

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
        self._blocks.append(("figure", (base64.b64encode(picture(figure)).decode(), caption)))

    def embed(self, template: str, **values: Any) -> None:
        """A part with markup of its own. The Jinja `template` is trusted; `values` are escaped."""
        self._blocks.append(("markup", _render(template, values)))

    def html(self) -> str:
        source = (files(__package__) / "page.html").read_text(encoding="utf-8")
        return _render(source, {"title": self._title, "blocks": self._blocks})

    def save(self, path: PathLike, *, force: bool = False) -> None:
        """A file that is not flowstress's own is replaced only with `force`."""
        write_file(path, self.html(), force=force)


def _render(template: str, values: dict[str, Any]) -> str:
    return jinja2.Template(template, autoescape=True, trim_blocks=True).render(values)


def _cell(value: Any) -> str:
    if isinstance(value, float | np.floating):
        return f"{value:,.0f}" if 1e4 <= abs(float(value)) < 1e9 else f"{value:.4g}"
    return "" if value is None else str(value)
