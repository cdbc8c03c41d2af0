"""The options of `fit` for closed forms. `--adiabatic-rate` is a data option."""

import argparse
from typing import Any

from flowstress.plugin import FlowstressError
from flowstress.plugin.units import convert
from flowstress.training.forms import forms

_QUANTITIES = {
    "reference_rate": "1 / s",
    "reference_temperature": "K",
    "melting_temperature": "K",
}
_NUMBERS = ("heat_fraction", "settled_strain", "confidence")


def add_dynamic_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("closed forms").add_argument
    add(
        "--fix",
        action="append",
        metavar="NAME=VALUE",
        help="give a parameter instead of fitting it: m=1 or 'A=900 MPa'; may be repeated",
    )
    add(
        "--bound",
        action="append",
        metavar="NAME=LOW:HIGH",
        help="keep a parameter in a range: m=0.6:1.2 or 'k0=800 MPa:'; may be repeated",
    )
    add(
        "--heat-fraction",
        type=float,
        metavar="SHARE",
        help="the share of plastic work that becomes heat (0.9); 0 if the curves are isothermal",
    )
    add(
        "--settled-strain",
        type=float,
        metavar="STRAIN",
        help="fit curves of 100 /s or faster from this plastic strain (found, 0.02 to 0.05)",
    )
    add("--reference-rate", metavar="RATE", help="'0.01 /s', or the slowest test if slower")
    add(
        "--reference-temperature",
        metavar="T",
        help="the coldest test's; or '20 degC', if that is warm but below half of melting",
    )
    add("--melting-temperature", metavar="T", help="such as '1933 K', in place of the material's")
    add("--confidence", type=float, metavar="LEVEL", help="of the parameters' intervals (0.95)")


def dynamic_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """The keywords of `DynamicOptions`, for only those options that were given."""
    given = {name: value for name, value in vars(arguments).items() if value is not None}
    options = {name: given[name] for name in _NUMBERS if name in given}
    for name, unit in _QUANTITIES.items():
        if name in given:
            options[name] = _value(f"--{name.replace('_', '-')}", given[name], unit)
    chosen = [forms()[given[role]] for role in ("model", "prior") if given.get(role) in forms()]
    constants = [form().constants() for form in chosen or forms().values()]
    units = {name: constant.unit for each in constants for name, constant in each.items()}
    for flag, keyword in (("fix", "fixed"), ("bound", "bounds")):
        if flag in given:
            options[keyword] = _parameters(f"--{flag}", given[flag], units)
    return options


def _parameters(flag: str, entries: list[str], units: dict[str, str]) -> dict[str, Any]:
    ranges, spellings = flag == "--bound", {name.lower(): name for name in units}
    parameters: dict[str, Any] = {}
    for entry in entries:
        written, _, text = (part.strip() for part in entry.partition("="))
        name = written if written in units else spellings.get(written.lower(), written)
        ends = text.split(":")
        if not text or len(ends) != (2 if ranges else 1):
            form = "NAME=LOW:HIGH, such as m=0.6:1.2" if ranges else "NAME=VALUE, such as m=1"
            raise FlowstressError(f"{flag} {entry}: write {form}")
        if name in parameters:
            raise FlowstressError(f"{flag} gives {name} twice")
        if name not in units:
            raise FlowstressError(f"{flag}: there is no parameter {name}, only {', '.join(units)}")
        unit = units[name]
        values = [_value(f"{flag} {name}", end, unit) if end.strip() else None for end in ends]
        parameters[name] = tuple(values) if ranges else values[0]
    return parameters


def _value(place: str, text: str, unit: str) -> float:
    try:
        return convert(text, unit) if unit else float(text)
    except ValueError as error:
        cause = error if unit else f'"{text}" is not a number'
        raise FlowstressError(f"{place}: {cause}") from error
