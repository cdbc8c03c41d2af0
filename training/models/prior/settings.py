"""The prior's constants, from settings.toml."""

import tomllib
from pathlib import Path

import numpy as np

SETTINGS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


def centres_and_spreads(table: str) -> np.ndarray:
    """Two rows, with the table's entries in the file's order."""
    return np.transpose(list(SETTINGS[table].values()))
