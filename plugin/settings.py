"""TOML files that users write, read so that every error names the file and the key."""

import difflib
import sys
import tomllib
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from flowstress.plugin.errors import FlowstressError
from flowstress.plugin.files import MEGABYTE, read_text
from flowstress.plugin.units import convert


@dataclass(frozen=True)
class Setting:
    """One value or table of a TOML file, with its place."""

    value: Any
    file: Path
    key: str = ""

    @classmethod
    def read(cls, path: Path, limit: int = MEGABYTE) -> "Setting":
        try:
            return cls(tomllib.loads(read_text(path, limit, None)), path)
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            raise FlowstressError(f"{path}: not valid TOML: {error}") from error

    def error(self, cause: str) -> FlowstressError:
        return FlowstressError(": ".join(filter(None, [str(self.file), self.key, cause])))

    def table(self, *allowed: str) -> "Setting":
        """This table, once it is known to have none but the allowed keys."""
        for key in self._entries():
            if key not in allowed:
                close = difflib.get_close_matches(key.lower(), allowed, n=1)
                hint = f"did you mean {close[0]}?" if close else f"use {', '.join(allowed)}"
                raise self[key].error(f"unknown key; {hint}")
        return self

    def __contains__(self, key: str) -> bool:
        return key in self._entries()

    def __getitem__(self, key: str) -> "Setting":
        child = self.get(key, None)
        if key not in self:
            raise child.error("this key is missing")
        return child

    def get(self, key: str, default: Any) -> "Setting":
        place = f"{self.key}.{key}" if self.key else key
        return Setting(self._entries().get(key, default), self.file, place)

    def items(self) -> list["Setting"]:
        if not isinstance(self.value, list):
            raise self.error("must be a list")
        return [Setting(item, self.file, f"{self.key}[{i}]") for i, item in enumerate(self.value)]

    def text(self) -> str:
        if not isinstance(self.value, str):
            raise self.error("must be text in quotes")
        return self.value

    def choice(self, options: Collection[str]) -> str:
        if not isinstance(self.value, str) or self.value.strip().lower() not in options:
            listed = " or ".join(f'"{option}"' for option in options)
            raise self.error(f"must be {listed}, not {self.value!r}")
        return self.value.strip().lower()

    def integer(self, least: int, most: int) -> int:
        if type(self.value) is not int or not least <= self.value <= most:
            raise self.error(f"must be a whole number from {least} to {most}")
        return self.value

    def number(self, unit: str = "") -> float:
        """The value in `unit`; a plain number if there is no unit."""
        if unit:
            try:
                return convert(str(self.value), unit)
            except ValueError as error:
                raise self.error(str(error)) from error
        if type(self.value) not in (int, float) or not abs(self.value) <= sys.float_info.max:
            raise self.error(f"must be a plain number, not {self.value!r}")
        return float(self.value)

    def positive(self, unit: str = "") -> float:
        value = self.number(unit)
        if value <= 0.0:
            raise self.error(f"must be above 0 {unit}".strip())
        return value

    def _entries(self) -> dict[str, Any]:
        if not isinstance(self.value, dict):
            raise self.error("must be a table of keys")
        return self.value
