"""What a user must know before trusting a law, in sentences made from its law file.

Anyone may write a law's `provenance` and `validation`, so entries of another form are passed over.
"""

from collections.abc import Iterator
from typing import Any

from flowstress.plugin.law import Box, Law
from flowstress.plugin.units import ZERO_CELSIUS

# Enough to recognise a pattern in a list of tests or files. The law file has the rest.
_MOST_LISTED = 6
# A smaller change to the model is within the scatter of any test.
_NOTABLE_OVERRIDE = 0.01


def caveats(law: Law) -> list[str]:
    """Its origin, its tested range, its errors, and what was assumed, left out or suspect."""
    provenance, validation = (_section(law.document, key) for key in ("provenance", "validation"))
    tested = (
        f"It was tested at {box_text(law.tested_box)}. Beyond that it is an extrapolation."
        if law.tested_box
        else "It does not state a tested range, so nothing shows where it is extrapolated."
    )
    lines = [*_origin(provenance), tested, *_errors(validation), *_treatment(provenance)]
    return list(dict.fromkeys(lines))


def box_text(box: Box) -> str:
    def span(ends: tuple[float, float], form: str, offset: float = 0.0) -> str:
        return " to ".join(dict.fromkeys(format(end - offset, form) for end in ends))

    return (
        f"{span(box.temperature, '.0f', ZERO_CELSIUS)} °C, {span(box.rate, 'g')} /s and "
        f"plastic strain {span(box.strain, '.2g')}"
    )


def data_files(provenance: dict[str, Any]) -> str:
    """The names of the files that a law or a study was made from."""
    return _listed(_texts(provenance, "files", "name"), ", ")


def design_warnings(provenance: dict[str, Any]) -> list[str]:
    """Those of the design that an estimated alloy came from, and of its database."""
    design = _section(provenance, "design")
    found, lacks = _texts(design, "warnings"), _texts(design, "database_lacks")
    if lacks and not any(line.startswith("The database lacks") for line in found):
        found.append(f"The database lacks {', '.join(lacks)}.")
    return found


def _origin(provenance: dict[str, Any]) -> Iterator[str]:
    named = _texts(provenance, "files", "name") + _texts(provenance, "credit")
    if provenance.get("synthetic") or any("synthetic" in text.lower() for text in named):
        yield "Its data are labelled SYNTHETIC: they are not measurements of any metal."
    yield from _texts(provenance, "description")
    if "estimate" in provenance:
        yield (
            "It assumes that the alloy hardens and softens as the reference does, and it has no "
            "fracture: test the alloy before relying on it."
        )
    yield from design_warnings(provenance)
    if files := data_files(provenance):
        yield f"It was fitted to {files}."
    for source in _texts(provenance, "source") + _texts(provenance, "credit"):
        yield f"Source: {source.rstrip('.')}."


def _errors(validation: dict[str, Any]) -> Iterator[str]:
    fitted, held_out = validation.get("fitted_error"), validation.get("held_out_error")
    if not isinstance(fitted, float):
        yield "No error against tests is recorded for it."
    elif not isinstance(held_out, float):
        yield (
            f"Its mean error is {fitted:.1%} on the fitted curves. None was held out, so its "
            "error elsewhere is unknown."
        )
    else:
        groups = _section(validation, "held_out")
        errors = {name: error for name, error in groups.items() if isinstance(error, float)}
        worst = max(errors, key=errors.__getitem__, default=None)
        yield (
            f"Its mean error is {fitted:.1%} on the fitted curves, and {held_out:.1%} on held-out "
            + (f"ones (at worst {errors[worst]:.1%}, on the {worst})." if worst else "ones.")
        )
    changes = [
        place.get("largest_change")
        for place in _entries(_section(validation, "spline"), "overridden")
        if isinstance(place, dict)
    ]
    largest = max((change for change in changes if isinstance(change, float)), default=0.0)
    if largest >= _NOTABLE_OVERRIDE:
        yield (
            "Where its model fell with rate or rose with temperature, it was kept in order by a "
            f"change of up to {largest:.1%}."
        )


def _treatment(provenance: dict[str, Any]) -> Iterator[str]:
    yield from _texts(provenance, "assumptions")
    by_cause: dict[str, list[str]] = {}
    for entry in _entries(provenance, "left_out"):
        if isinstance(entry, dict) and {"test", "cause"} <= entry.keys():
            by_cause.setdefault(str(entry["cause"]), []).append(str(entry["test"]))
    if by_cause:
        groups = [f"{_listed(tests)} ({cause})" for cause, tests in by_cause.items()]
        yield f"Left out of the fit: {_listed(groups)}."
    if flags := _texts(provenance, "flags", "text"):
        yield f"Flagged as suspect: {_listed(flags)}."
    yield from _texts(provenance, "notes")


def _listed(items: list[str], separator: str = "; ") -> str:
    more = [f"and {len(items) - _MOST_LISTED} more"] if len(items) > _MOST_LISTED else []
    return separator.join(items[:_MOST_LISTED] + more)


def _section(parent: dict[str, Any], key: str) -> dict[str, Any]:
    return parent[key] if isinstance(parent.get(key), dict) else {}


def _entries(parent: dict[str, Any], key: str) -> list[Any]:
    return parent[key] if isinstance(parent.get(key), list) else [parent.get(key)]


def _texts(parent: dict[str, Any], key: str, field: str = "") -> list[str]:
    """The text or texts under `key`; of entries that are tables, their `field`."""
    found = [x.get(field) if isinstance(x, dict) else x for x in _entries(parent, key)]
    return [text for text in found if isinstance(text, str) and text]
