"""Temperatures, rates and strains in names and labels, such as "Ti64_900C_0.1s-1".

A number counts with its unit, or after its quantity's name. It is read whole, with its sign and
its power of ten, or else it is a doubt: "10-3s-1" may be 0.001 /s, or specimen 10 at 3 /s.
"""

import functools
import re
from collections.abc import Callable
from dataclasses import dataclass, field

from flowstress.plugin import FlowstressError
from flowstress.plugin.units import ZERO_CELSIUS, plain_text, scale

_LONGEST = 300
_START = r"(?<!\d)(?<!\d[.,])"
# File names spell 0.1 as 0p1, 0_1 or 0-1 too.
_DECIMAL = r"(?:(?<![a-z])0[_-]\d+(?![.,p]?\d)|\d+(?:[.,p]\d+)?|(?<![a-z])\.\d+)"
_TEN = r"10\s?(?:\^|\*\*)\s?[({]?[-+]?\d{1,2}[)}]?"
_NUMBER = (
    rf"(?:{_DECIMAL}\s?[x×*·]\s?(?:{_TEN}|10-\d{{1,2}})|{_TEN}|{_DECIMAL}(?:e[-+]?\d{{1,2}})?)"
)
_PER_TIME = (
    r"(?:(?:(?<=[ _(\[])1)?\s?(?:/|per)[ _]?(?:s|sec|second|min)"
    r"|(?:s|sec|min)\s?\^?[({]?-1[)}]?|ps)"
)
_END = r"(?![a-z0-9])"
_RATE_NAME = r"(?:strain[ _]?rate|rate|sr|e(?:ps)?[ _]?dot|[εφ]\u0307|ė|(?:phi|φ)(?:[*'′]| \u0301))"
_NOT_THE_TEST = r"(?<![a-z])(?<!ing[ _-])(?<!ling)(?<!ple[ _-])(?<!data[ _-])(?<!frame[ _-])"
_PATTERNS = {
    "strain_rate": [
        rf"(?:(?<![a-z]){_RATE_NAME}[ _=:]*)?{_START}(?P<number>{_NUMBER})[ _]?[(\[]?"
        rf"(?P<unit>{_PER_TIME})[)\]]?{_END}",
        rf"{_NOT_THE_TEST}{_RATE_NAME}[ _=:]*{_START}(?P<number>{_NUMBER})"
        rf"(?![.,]?\d| ?(?:[a-z]{{1,3}}|[%°])(?![a-z]|\s*[=:])|[a-z^×*-])",
    ],
    "temperature": [
        rf"(?:(?<![a-z])(?:temp(?:erature?)?|t)[ _=:]*)?{_START}(?P<number>\d+(?:[.,p]\d+)?)[ _]?"
        rf"(?P<unit>(?:°|o|deg(?:rees?)?)?[ _]?[ckf]|celsius|kelvin){_END}"
        r"(?![ _]?(?:/|per)[ _]?(?:s|min)|[ ·]?(?:s|min)-1)"
    ],
    "strain": [
        rf"(?<![a-z])(?:(?:true|plastic)[ _])?(?:strain|eps|[εφ])(?:[ _=:]+|(?<=[εφ]))(?:of )?"
        rf"(?P<number>[0-4][.,]\d+){_END}(?! ?%)"
    ],
}
_COMPILED = {name: [re.compile(p, re.IGNORECASE) for p in ps] for name, ps in _PATTERNS.items()}
_TREATMENT = re.compile(
    r"(?:anneal|solution|treat|aged|age?ing|soak|homogeni|austeniti|quench|tempered|sinter|preheat)"
    r"[a-z]*[\W_]*(?:at|from|to)?[\W_]*$|(?<![a-z])s?ht[\W_]*$",
    re.IGNORECASE,
)
# Liquid nitrogen, hydrogen and helium, in °C below zero.
_CRYOGENS = (196.0, 253.0, 269.0)
_HOTTEST_FAHRENHEIT = 2600.0


@dataclass
class Label:
    """What a text says. Temperatures are in kelvin."""

    values: dict[str, list[float]] = field(default_factory=dict)
    doubts: dict[str, str] = field(default_factory=dict)
    rest: str = ""
    """The text without them."""

    def sure(self) -> dict[str, float]:
        """The quantities of which it gives just one value."""
        single = (name for name, values in self.values.items() if len(set(values)) == 1)
        return {name: self.values[name][0] for name in single if name not in self.doubts}

    def all_of(self, quantity: str) -> list[float]:
        if quantity in self.doubts:
            raise FlowstressError(self.doubts[quantity])
        return self.values.get(quantity, [])


class _Doubt(Exception):
    """Why a number cannot be read for sure."""


@functools.lru_cache(maxsize=4096)
def read_label(text: str) -> Label:
    label, rest = Label(), plain_text(text[:_LONGEST])
    whole = rest
    for quantity, patterns in _COMPILED.items():
        for match in (match for pattern in patterns for match in pattern.finditer(rest)):
            if not rest[match.start("number")].strip():  # An earlier pattern has taken it.
                continue
            before = rest[: match.start("number")]
            try:
                value = _READERS[quantity](match, before, whole)
            except _Doubt as doubt:
                label.doubts[quantity] = (
                    f"in '{text[:80]}', {doubt}; write it as in Ti64_-196C_0.005s-1, or give the "
                    f"{quantity} in a list of tests or a layout file"
                )
            else:
                if value is None:
                    continue
                label.values.setdefault(quantity, []).append(value)
            rest = rest[: match.start()] + " " * len(match[0]) + rest[match.end() :]
    if rest == whole:
        return Label(rest=text.strip())
    label.rest = re.sub(r"[(\[][\s,;]*[)\]]|(?<![a-z])(?:at|and|for)(?= {3})|@", " ", rest)
    label.rest = " ".join(label.rest.split()).strip(" ,;:_-=#")
    return label


def _value(number: str) -> float:
    if re.fullmatch(r"[1-9]\d?,\d{3}", number):
        raise _Doubt(f"the comma of {number} may be decimal or separate thousands")
    if re.match(r"0\d", number):
        raise _Doubt(f"{number} may have lost its decimal point")
    factor, exponent = "1", "0"
    if ten := re.fullmatch(
        r"(?:(.+?)\s?[x×*·]\s?)?10(?:\s?(?:\^|\*\*)\s?[({]?|(?=-))(.+?)[)}]?", number, re.I
    ):
        factor, exponent = ten[1] or "1", ten[2]
    else:
        factor, _, exponent = number.lower().partition("e")
    return float(f"{re.sub('[,pP_-]', '.', factor)}e{exponent or 0}")


def _rate(match: re.Match[str], before: str, whole: str) -> float | None:
    number = match["number"]
    if number == "1" and re.search(rf"{_RATE_NAME}\)?\s*(?:[(\[,/]|\bin)\s*$", before, re.I):
        return None  # The unit in "Strain rate (1/s)".
    if re.search(r"\d\s?[x×*·^]\s?-?$|\d[eE][-+_]?$|(?<![a-z])(?:log|ln|lg)\w?\W*$", before, re.I):
        raise _Doubt(f"{number} is part of a power that is not understood")
    if re.search(r"\d\s?(?:[–~…]|to|\.\.\.?)\s?$|\d[.,]\d+-$", before):
        raise _Doubt("the rate is a range")
    lead = re.search(r"(?<![a-z\d.])([1-9]\d?)([_-])$", before, re.I)
    if lead and re.fullmatch(r"\d?[1-9]", number):
        reading = f"10^-{number}" if lead[0] == "10-" else f"{lead[1]}.{number}"
        raise _Doubt(f"{lead[0]}{number} may be a rate of {reading} or of {number}")
    per_minute = "min" in (match.groupdict().get("unit") or "").lower()
    return _value(number) / (60.0 if per_minute else 1.0)


def _temperature(match: re.Match[str], before: str, whole: str) -> float | None:
    written = match["unit"].lower()
    unit = written[0] if written in ("celsius", "kelvin") else written[-1]
    if written == "f" and (
        float(match["number"][:9].replace("p", ".").replace(",", ".")) > _HOTTEST_FAHRENHEIT
        or len(match["number"]) < 3
    ):
        return None  # The temper of 6061F, or a specimen's name.
    if _TREATMENT.search(before) or (
        re.search(r"(?<![a-z])[a-su-z]$", before, re.I)
        and len(match["number"]) == 2
        and before[-1] not in "mM"
    ):
        return None  # That of a heat treatment, or a grade such as S45C.
    value = _value(re.sub(r"^0+(?=\d\d)", "", match["number"]))
    lead = re.search(r"(?<![a-z\d.])(\d+)\s?([_–~…-]|to)\s?$", before, re.I)
    if lead and lead[2] in "_-" and value < 10.0 and len(lead[1]) > 1:
        raise _Doubt(f"{lead[0]}{match['number']} may be one number or two")
    round_pair = lead and lead[2] == "-" and float(lead[1]) % 50 == 0 and 0 < float(lead[1]) < value
    if lead and (lead[2] not in "_-" or round_pair):
        raise _Doubt("the temperature is a range")
    factor, offset = scale(unit, "K")
    if offset and value * factor < offset:  # It may be below zero.
        if re.search(r"(?:(?:^|[\s_=:(,;-]|(?<![a-z])t)[-–]|(?:minus|neg)[ _]?)$", before, re.I):
            value = -value
        elif re.search(r"(?<![a-z])m$", before, re.I) or (
            # A hyphen is a sign less often where hyphens part all the words.
            before.endswith("-") and (value in _CRYOGENS or re.search("[_ ]", whole))
        ):
            raise _Doubt(f"{before[-1]}{match['number']} may be above or below zero")
    return value + ZERO_CELSIUS if offset == ZERO_CELSIUS else factor * value + offset


_READERS: dict[str, Callable[[re.Match[str], str, str], float | None]] = {
    "strain_rate": _rate,
    "temperature": _temperature,
    "strain": lambda match, before, whole: _value(match["number"]),
}


def temperatures_in(text: str) -> list[float]:
    """In kelvin. Raises FlowstressError where one is in doubt, as `rates_in` does."""
    return read_label(text).all_of("temperature")


def rates_in(text: str) -> list[float]:
    return read_label(text).all_of("strain_rate")


def is_condition(text: str) -> bool:
    """Whether the text holds temperatures and rates and nothing else."""
    label = read_label(text)
    conditions = label.values.keys() | label.doubts.keys()
    return bool(conditions) and "strain" not in conditions and not any(map(str.isalnum, label.rest))
