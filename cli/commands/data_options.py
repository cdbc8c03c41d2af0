"""The options, shared by `fit` and `study`, that say how to read and correct lab files."""

import argparse
from typing import Any

_NUMBERS = {
    "height_mm": "the specimens' height before the test",
    "diameter_mm": "the specimens' diameter before the test",
    "friction": "correct for this shear friction factor, from 0 to 1",
    "barrel_diameter_mm": "correct for the friction that gave this largest diameter after the test",
    "final_height_mm": "the height after the test, needed with the barrel diameter",
    "compliance_mm_per_kn": "take this much give of the machine off the stroke",
    "adiabatic_rate": "the rate (1/s) from which a test loses no heat; by default all lose some",
}
_OTHERS = ("strain", "measures", "loading", "select", "exclude", "heating", "layout")
_ANSWERS = ("keep", "rates", "drops", "area")


def add_header_arguments(parser: argparse._ActionsContainer) -> None:
    parser.add_argument(
        "--column",
        action="append",
        default=[],
        type=_assignment,
        metavar="QUANTITY=HEADER",
        help="the header, or number from 1, of a quantity's column: temperature=Temperatur",
    )
    parser.add_argument(
        "--unit",
        action="append",
        default=[],
        type=_assignment,
        metavar="QUANTITY=UNIT",
        help="the unit of a column whose header gives none: temperature=C, stress=MPa",
    )
    parser.add_argument(
        "--encoding", metavar="NAME", help="of text files, where it is detected wrongly: cp1252"
    )


def header_options(arguments: argparse.Namespace) -> dict[str, Any]:
    named = {"columns": dict(arguments.column), "units": dict(arguments.unit)}
    return named | ({"encoding": arguments.encoding} if arguments.encoding else {})


def add_data_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "data", nargs="+", metavar="DATA", help="tables, workbooks or folders of machine exports"
    )
    reading = parser.add_argument_group("reading lab files")
    add_header_arguments(reading)
    reading.add_argument(
        "--layout", metavar="FILE.toml", help="an edited layout file, from `flowstress read`"
    )
    reading.add_argument(
        "--strain",
        choices=["total", "plastic"],
        help="say 'plastic' if the elastic part has been taken off already",
    )
    reading.add_argument(
        "--measures",
        choices=["true", "engineering"],
        help="the kind of stress and strain, where the headers do not say",
    )
    reading.add_argument(
        "--loading",
        choices=["compression", "tension"],
        help="how force, stroke and engineering measures become true ones (compression)",
    )
    reading.add_argument("--select", metavar="NAME", help="the material to read, of several")
    reading.add_argument(
        "--exclude",
        action="append",
        metavar="CURVE",
        help="leave out a test by name, or by condition: 1010C,1/s or 850C or 10/s",
    )
    answers = parser.add_argument_group("answers, where a check of the tests asks")
    answers.add_argument(
        "--keep",
        action="append",
        metavar="CURVE",
        help="keep a test that contradicts the others, named as for --exclude, or 'all'",
    )
    answers.add_argument(
        "--rates",
        choices=["stated", "measured"],
        help="which is right, where the stated rates disagree with strain over time",
    )
    answers.add_argument(
        "--drops",
        choices=["cracks", "flow"],
        help="what a sudden fall of the stress is, where the test goes on under load",
    )
    answers.add_argument(
        "--area",
        choices=["stroke", "specimen"],
        help="where the area in the true stress came from; the stroke holds the machine's give",
    )
    corrections = parser.add_argument_group("specimens and corrections")
    for name, text in _NUMBERS.items():
        corrections.add_argument(f"--{name.replace('_', '-')}", type=float, metavar="X", help=text)
    corrections.add_argument(
        "--heating",
        choices=["auto", "thermocouple", "computed", "none"],
        help="correct for deformation heating: from sound thermocouples or else from --material "
        "(auto), or from just one of them; 'none' if the curves are corrected already",
    )


def data_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """The keywords of `DataOptions` that the user gave."""
    given = {name: getattr(arguments, name) for name in (*_OTHERS, *_ANSWERS, *_NUMBERS)}
    given |= header_options(arguments)
    return {name: value for name, value in given.items() if value not in (None, {})}


def _assignment(text: str) -> tuple[str, str]:
    quantity, _, value = text.partition("=")
    if not value.strip():
        raise argparse.ArgumentTypeError(f"'{text}' has no '='; write, for example, stress=...")
    name = quantity.strip().lower().replace("-", "_")
    return "strain_rate" if name == "rate" else name, value.strip()
