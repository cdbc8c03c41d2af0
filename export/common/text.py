"""Filling the templates, with users' text confined to comments."""

import functools
import itertools
import json
import re
import shlex
import textwrap
import unicodedata
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2

from flowstress.export.common.job import Job

_LONGEST_TEXT, _MOST_ENTRIES = 500, 30
# The nodes of the check decks' one element.
_CUBE = [(x, y, z) for z in (0, 1) for x, y in ((0, 0), (1, 0), (1, 1), (0, 1))]


def render(template: str, job: Job, **values: Any) -> str:
    shared = {"job": job, "units": job.units, "flow": job.flow, "about": about(job)}
    return _environment().get_template(f"{template}.j2").render({**shared, **values})


def about(job: Job) -> list[str]:
    """The paragraphs that head every file."""
    law, units = job.law, job.units
    paragraphs = [
        f"Flow-stress law {plain(law.name)} ({job.flow['kind']}), written by flowstress "
        f"{version('flowstress')} for {job.target}.",
        f"Units: {units}.",
    ]
    if box := law.tested_box:
        rates, temperatures = map(units.rate, box.rate), map(units.temperature, box.temperature)
        paragraphs.append(
            f"Tested at plastic strains {span(box.strain)}, rates {span(rates)} "
            f"/{units.system.time_name} and {span(temperatures)} {units.scale.name}."
        )
    provenance = law.document.get("provenance") or {}
    entries = provenance.items() if isinstance(provenance, dict) else [("provenance", provenance)]
    for key, value in itertools.islice(entries, _MOST_ENTRIES):
        if words := re.sub(r'[][{}"]', "", json.dumps(value, ensure_ascii=False)):
            paragraphs.append(plain(f"{key}: {words}"))
    return paragraphs


def span(ends: Iterable[float]) -> str:
    return " to ".join(f"{round(end, 12):.6g}" for end in ends)


def plain(text: str) -> str:
    """Users' text without any character that could end a comment, or act inside one."""
    letters = unicodedata.normalize(
        "NFKD", text[:_LONGEST_TEXT].replace("°", "deg").replace("'", "")
    )
    unaccented = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return re.sub(r"[^A-Za-z0-9 .,:;()/+=%_-]", "_", " ".join(unaccented.split()))


def markdown_text(text: str) -> str:
    """One line in which nothing can act as HTML, a link or code."""
    return re.sub(r"([\\`*<>\[\]&])", r"\\\1", " ".join(text.split()))


def comment(paragraphs: Iterable[str], mark: str) -> str:
    """Comment lines that fit fixed-form Fortran. The blank keeps them from being directives."""
    indents: dict[str, Any] = {"initial_indent": f"{mark} ", "subsequent_indent": f"{mark} "}
    return "\n".join(
        textwrap.fill(text, 72, break_on_hyphens=False, **indents) for text in paragraphs
    )


def in_rows(words: list[str], width: int, separator: str = ", ") -> list[str]:
    """`words` joined into as few rows of equal count as fit in `width` characters."""
    count = max(1, width // (max(map(len, words)) + len(separator)))
    return [separator.join(words[i : i + count]) for i in range(0, len(words), count)]


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent.parent / "templates"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(comment=comment, quote=shlex.quote)
    environment.globals.update(cube=_CUBE, zip=zip)
    return environment
