"""What a case file states: for the head of its report, and to keep its files from harm."""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from flowstress.fem_examples.common.workpiece import Workpiece
from flowstress.plugin import Law
from flowstress.plugin.properties import PROPERTY_UNITS
from flowstress.plugin.settings import Setting
from flowstress.plugin.units import ZERO_CELSIUS

# A table of strokes may have thousands of rows.
_MOST_ITEMS = 8


def input_files(case: Setting) -> list[Path]:
    """The case file, and every file that it names under whatever key."""
    named = (case.file.parent / text for text in _texts(case.value))
    # Unlike Path.is_file, this takes a long remark for no file instead of raising an error.
    return [case.file, *filter(os.path.isfile, named)]


def fingerprint(
    case: Setting, law: Law, workpiece: Workpiece, dies: Iterable[np.ndarray] = ()
) -> str:
    """It is the same only for runs that would take the same steps. `dies` are their faces."""
    described = version("flowstress"), case.value, law.document["flow"], law.document["properties"]
    arrays = (values.tobytes() for values in (*workpiece.arrays().values(), *dies))
    return hashlib.sha256(b"".join([json.dumps(described).encode(), *arrays])).hexdigest()


def input_rows(case: Setting, law: Law, temperature: float) -> list[tuple[str, str]]:
    """A row for each table as it was typed, and the properties at the start (`temperature`, K)."""
    tables = [(key.capitalize(), _typed(x)) for key, x in case.value.items() if key != "kind"]
    properties = "; ".join(
        f"{name} = {float(table(temperature)):.6g} {PROPERTY_UNITS[name]}".strip()
        for name, table in law.properties.items()
    )
    at_start = f"Properties at {temperature - ZERO_CELSIUS:.5g} °C"
    return [("Case file", str(case.file)), *tables, (at_start, properties)]


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)


def _typed(value: Any) -> str:
    if isinstance(value, dict):
        return "; ".join(
            f"{key} = {{{_typed(x)}}}" if isinstance(x, dict) else f"{key} = {_typed(x)}"
            for key, x in value.items()
        )
    if isinstance(value, list):
        if len(value) == 1 and isinstance(value[0], dict):
            return _typed(value[0])
        more = [f"… {len(value):,} in all"] if len(value) > _MOST_ITEMS else []
        return f"[{', '.join([*map(_typed, value[:_MOST_ITEMS]), *more])}]"
    return str(value)
