"""Temperatures that are probably a slip: a field that was never set, or °C given as kelvin."""

import warnings

import numpy as np

from flowstress.plugin.errors import FlowstressError
from flowstress.plugin.law import Law

# Kelvin. About one step of a test grid, and well short of the 273 K that a slip of unit makes.
_FAR = 50.0
# In ln σ. A spline of an isothermal function still falls by about half this over its whole domain.
_LEVEL = 0.005


class TemperatureWarning(UserWarning):
    """Every point is far colder, or far hotter, than the law's tests."""


def check_above_zero(law: Law, coldest: float) -> None:
    """Refuse 0 K or less, and NaN. Zero passes if nothing in the stress depends on temperature."""
    if coldest > 0.0 or (coldest == 0.0 and not _depends_on_temperature(law)):
        return
    raise FlowstressError(
        f"the temperature is {coldest:g} K at one point or more; set it everywhere, in kelvin "
        "(°C + 273.15). A new Function or array of zeros is at 0 K"
    )


def is_far(law: Law, coldest: float, hottest: float) -> bool:
    """Whether all points are far to one side of the tests. A chilled skin alone is no slip."""
    low, high = _known_temperatures(law)
    return 0.0 < hottest < low - _FAR or coldest > high + _FAR


def warn_if_far(law: Law, coldest: float, hottest: float, stacklevel: int) -> bool:
    """True if it warned. The text is the same at every step, so that Python shows it once."""
    if not is_far(law, coldest, hottest):
        return False
    low, high = _known_temperatures(law)
    side = "colder" if hottest < low else "hotter"
    warnings.warn(
        f"every point is over {_FAR:g} K {side} than the {low:.0f}–{high:.0f} K that the law "
        f"'{law.name}' was made for, so its stress is no measurement. Temperatures are in kelvin: "
        "add 273.15, once, to a value in °C",
        TemperatureWarning,
        stacklevel=stacklevel + 1,
    )
    return True


def _known_temperatures(law: Law) -> tuple[float, float]:
    """The range of the law's tests (K), or else that of its formula."""
    if law.tested_box is not None:
        return law.tested_box.temperature
    flow = law.document["flow"]
    return flow.get("reference_temperature", 0.0), flow.get("melting_temperature", float("inf"))


def flow_depends_on_temperature(law: Law) -> bool:
    flow = law.document["flow"]
    if flow["kind"] != "spline":
        return "m" in flow
    lines = np.reshape(flow["coefficients"], (-1, len(flow["temperature_knots"]) + 2))
    return bool(np.ptp(lines, axis=1).max() > _LEVEL)


def _depends_on_temperature(law: Law) -> bool:
    tables = (law.properties[name] for name in ("young", "poisson") if name in law.properties)
    return flow_depends_on_temperature(law) or any(len(set(t.values)) > 1 for t in tables)
