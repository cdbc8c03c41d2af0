"""The flag for each keyword that a message of the library may name."""

import shlex
from typing import Any

_SINGULARS = {"units": "unit", "columns": "column", "fixed": "fix", "bounds": "bound"}


def as_flag(keyword: str, value: Any) -> str:
    """`--unit stress=MPa` for the keyword units={"stress": "MPa"}."""
    flag = "--" + _SINGULARS.get(keyword, keyword).replace("_", "-")
    if value is None or value is True:
        return flag
    if isinstance(value, dict):
        value = [f"{name}={entry}" for name, entry in value.items()]
    words = map(str, value if isinstance(value, list) else [value])
    return " ".join(f"{flag} {shlex.quote(word) if ' ' in word else word}" for word in words)
