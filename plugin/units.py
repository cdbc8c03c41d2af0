"""Units as users write them, in files of settings, in headers and on the command line.

This module settles what a spelling means, and pint converts it.
"""

import functools
import math
import re
import unicodedata
from typing import Any, NamedTuple

ZERO_CELSIUS = 273.15
ROOM_TEMPERATURE = ZERO_CELSIUS + 20.0

_LONGEST = 100
_NUMBER_AND_UNIT = re.compile(r"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*(.*?)\s*")
_POWER_OF_TEN = re.compile(
    r"[x×*]?\s*(?:10\s*(?:\^|\*\*|(?=-))\s*\(?|1[eE])([-+]?\d{1,2})(?!\d)\)?"
)
# A slash or a symbol with its power, then any marks that only multiply or bracket.
_FACTOR = re.compile(
    r"(?:(/|per\b)|1(?=\s*/)|([%‰]|°?[^\W\d]+)(?:(?:\s*(?:\^|\*\*)\s*)?[({]?(-?\d)(?!\d))?)"
    r"(?:[\s*·⋅.(){}\[\]]|-(?!\d))*",
    re.IGNORECASE,
)
# The symbols of a test lab, as pint has them, with their other spellings. Case does not matter.
_LAB_SYMBOLS = {
    "degC": "c °c oc degreec degreesc gradc celsius degree_celsius °с 摄氏度",
    "degF": "f °f degreef degreesf fahrenheit degree_fahrenheit",
    "K": "°k degk kelvin",
    "s": "sec secs second seconds sek 秒 с",
    "ms": "msec millisecond milliseconds",
    "us": "μs μsec usec microsec microsecond microseconds",
    "ns": "nsec",
    "min": "mins minute minutes",
    "hour": "h hr hours",
    "m": "",
    "cm": "",
    "mm": "мм",
    "um": "μm micron microns",
    "inch": "in inches",
    "MPa": "мпа",
    "GPa": "",
    "kPa": "",
    "Pa": "",
    "ksi": "",
    "psi": "",
    "N": "newton newtons",
    "daN": "",
    "kN": "кн",
    "MN": "",
    "kgf": "kp",
    "lbf": "",
    "kip": "kips",
    "kg": "",
    "lb": "lbs",
    "J": "",
    "kJ": "",
    "W": "",
    "kW": "",
    "percent": "% pct",
    "permille": "‰ promille millistrain",
    "ppm": "microstrain με ue ustrain μstrain",
}
_SPELLINGS = {
    spelling: symbol
    for symbol, others in _LAB_SYMBOLS.items()
    for spelling in (symbol.casefold(), *others.split())
}
# Spellings whose meaning to pint is seldom the writer's.
_DOUBTFUL = {
    "mPa": "a millipascal; write MPa",
    "mN": "a millinewton; write MN or kN",
    **dict.fromkeys(["ton", "tons"], "a tonne or a US ton; write tonne or short_ton"),
}
# In W/mK and J/kgK a symbol runs into the degree.
_WITH_DEGREE = re.compile(r"\b(kg|g|[cm]?m)(?=K\b|°?C\b)", re.IGNORECASE)
_ZEROS = {"K": (1.0, 0.0), "degC": (1.0, ZERO_CELSIUS), "degF": (5 / 9, 459.67 * 5 / 9)}
_DEGREE_STEPS = {"degC": "K", "degF": "degR"}

Powers = tuple[tuple[str, int], ...]


class Scale(NamedTuple):
    """value = factor × number + offset"""

    factor: float
    offset: float = 0.0


@functools.cache
def _registry() -> Any:
    import pint  # It takes a third of a second, which files in the product's own units are spared.

    return pint.UnitRegistry()


def plain_text(text: str) -> str:
    """With superscripts, ligatures such as ℃, and all kinds of minus sign spelt plainly."""
    marked = re.sub(r"(?<=10)(?=[⁻⁺⁰¹²³⁴⁵⁶⁷⁸⁹])", "^", re.sub("[º˚⁰ᵒ](?=[CFK])", "°", text))
    return re.sub("[−‐‑]", "-", unicodedata.normalize("NFKC", marked))


def convert(text: str, unit: str) -> float:
    """The value of `text`, such as "900 degC", in `unit`. Raises ValueError with the cause."""
    parts = _NUMBER_AND_UNIT.fullmatch(plain_text(text)) if len(text) < _LONGEST else None
    if parts is None:
        raise ValueError(f'"{text}" is not a number with a unit, such as "1.5 {unit}"')
    if not parts[2]:
        raise ValueError(f'"{text}" has no unit; write, for example, "{parts[1]} {unit}"')
    if parts[2].startswith(","):
        raise ValueError(f'"{text}" has a comma; use a decimal point and no thousands separator')
    factor, offset = scale(parts[2], unit)
    if not math.isfinite(value := factor * float(parts[1]) + offset):
        raise ValueError(f'"{text}" is too large')
    return value


@functools.lru_cache(maxsize=4096)
def scale(written: str, unit: str, lab_symbols_only: bool = False) -> Scale:
    """From the unit as written to `unit`; "1" is a pure number. Raises ValueError with the cause.

    A header needs `lab_symbols_only`, because pint finds a unit in nearly any short word.
    """
    text = plain_text(written).strip()
    multiple = 1.0
    if ten := _POWER_OF_TEN.match(text):
        multiple, text = 10.0 ** int(ten[1]), text[ten.end() :].strip(" *·")
        if not text and multiple > 1.0:
            raise ValueError(f'"{written}" may be the unit, or what the numbers were multiplied by')
    given, wanted = _powers(text, lab_symbols_only), _powers(unit, False)
    if wanted == (("K", 1),) and len(given) == 1 and given[0][0] in _ZEROS and given[0][1] == 1:
        factor, offset = _ZEROS[given[0][0]]
        return Scale(multiple * factor, offset)
    if given == wanted:
        return Scale(multiple)
    try:
        ratio = _quantity(given) / _quantity(wanted)
    except Exception as error:  # pint's parser raises many unrelated types.
        raise ValueError(f'"{written}" is not a known unit') from error
    weighed = ratio * _registry().standard_gravity
    if unit in ("N", "kN", "MPa") and weighed.dimensionless:  # A load in kg, a stress in kg/mm².
        ratio = weighed
    if not ratio.dimensionless:
        hint = "; write degC or K" if unit == "K" else ""
        raise ValueError(f'"{written}" cannot be converted to {unit}{hint}')
    factor = multiple * float(ratio.to("").magnitude)
    # The detour through base units leaves a factor such as 1000 a last digit off.
    rounded = float(f"{factor:.6g}")
    return Scale(rounded if math.isclose(rounded, factor, rel_tol=1e-14) else factor)


def is_lab_unit(text: str) -> bool:
    try:
        _powers(plain_text(text), lab_symbols_only=True)
    except ValueError:
        return False
    return True


def _powers(text: str, lab_symbols_only: bool) -> Powers:
    """Each symbol with its power. All that follows a slash divides, as in W/m K."""
    rest = re.sub(r"(?i)(?:°|\bdeg(?:rees?)?\.?)\s*(?=[CFK]\b)", "°", text)
    rest = _WITH_DEGREE.sub(r"\1 ", rest).lstrip("([ ")
    powers: dict[str, int] = {}
    sign = 1
    while rest not in ("", "1", "-"):
        if not (factor := _FACTOR.match(rest)):
            raise ValueError(f'"{text}" is not a unit')
        rest = rest[factor.end() :]
        if factor[1]:
            sign = -1
        elif word := factor[2]:
            if doubt := _DOUBTFUL.get(word, _DOUBTFUL.get(word.lower())):
                raise ValueError(f'"{word}" may be {doubt}')
            if lab_symbols_only and word.casefold() not in _SPELLINGS:
                raise ValueError(f'"{text}" is not a known unit')
            symbol = _SPELLINGS.get(word.casefold(), word)
            powers[symbol] = powers.get(symbol, 0) + sign * int(factor[3] or 1)
    return tuple(sorted(item for item in powers.items() if item[1]))


def _quantity(powers: Powers) -> Any:
    """Among other symbols, a degree is a step of temperature."""
    units = (_registry().Unit(_DEGREE_STEPS.get(name, name)) ** power for name, power in powers)
    return math.prod(units, start=_registry().Quantity(1.0))
