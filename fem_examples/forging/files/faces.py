"""The face of a die, as a case names or lists it."""

from typing import Literal

import numpy as np

from flowstress.fem_examples.common.case import read_length_unit
from flowstress.fem_examples.forging.drawings import read_profile
from flowstress.plugin.settings import Setting


def read_face(operation: Setting, key: Literal["upper", "lower"]) -> np.ndarray | None:
    """None for a flat die."""
    if str(operation[key].value).strip().lower() == "flat":
        return None
    unit = read_length_unit(operation["unit"]) if "unit" in operation else None
    return read_profile(operation[key], unit, side=key)
