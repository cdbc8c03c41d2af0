"""How a message names the option that settles it: as a keyword, or as its caller spells it."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

Speller = Callable[[str, Any], str]


def _as_keyword(keyword: str, value: Any) -> str:
    if value is None:
        return keyword
    return f"{keyword}={True if value is True else json.dumps(value, ensure_ascii=False)}"


_speller: ContextVar[Speller] = ContextVar("speller", default=_as_keyword)


def option(keyword: str, value: Any = None, /, **entries: Any) -> str:
    """As in option("material"), option("heating", "none") or option("units", stress="MPa")."""
    return _speller.get()(keyword, entries or value)


@contextmanager
def spelling(speller: Speller) -> Iterator[None]:
    """Within this block, messages name options as `speller(keyword, value)` does."""
    token = _speller.set(speller)
    try:
        yield
    finally:
        _speller.reset(token)
