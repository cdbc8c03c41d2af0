"""Write a law for ONNX Runtime or another solver, with a note on how to run it beside it."""

import argparse
import sys

from flowstress.cli.commands.output_options import add_output_arguments
from flowstress.export import TARGETS, check, export
from flowstress.export.common.job import ELEMENTS
from flowstress.export.common.units import SCALES, SYSTEMS
from flowstress.plugin.units import convert

_NOT_OPTIONS = ("law", "to", "output", "force", "check", "run")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("law", metavar="LAW", help="a law file, or a built-in name such as tc4")
    add("--to", required=True, choices=TARGETS, metavar="TARGET", help=", ".join(TARGETS))
    add_output_arguments(parser, "PATH", "a file, or a folder to write in")
    add("--units", choices=SYSTEMS, help="the solver's unit system (default: mm-MPa-s)")
    add("--temperature-scale", choices=SCALES, help="the solver's (default: K; DEFORM has its own)")
    add("--material", metavar="NAME|FILE", help="properties to use in place of the law's")
    add("--name", help="of the material or C functions (default: flowstress)")
    add("--heat-fraction", type=float, help="of plastic work that becomes heat (default: 0.9)")
    add(
        "--check", action="store_true", help="compile or parse the export; compare it with the core"
    )

    add("--elements", choices=ELEMENTS, help="those that abaqus-vumat serves (default: solid)")

    add = parser.add_argument_group("onnx").add_argument
    add("--float32", action="store_true", help="single precision throughout")
    add("--network", action="store_true", help="the trained network instead of the law")

    add = parser.add_argument_group("tables").add_argument
    add("--tolerance", type=float, help="relative error (default: 0.01; calculix: 0.0025)")
    add("--max-strain", type=float, help="where the table ends (default: 3)")
    add("--max-rate", type=float, metavar="RATE", help="where the table ends, in 1/s")
    add(
        "--temperature-range",
        type=_temperature,
        nargs=2,
        metavar=("LOW", "HIGH"),
        help='with units, such as "700 degC" "1100 degC" (default: 20 degC to melting)',
    )
    add("--at-rate", type=float, metavar="RATE", help="only the slice at this rate, in 1/s")
    add(
        "--at-temperature",
        type=_temperature,
        metavar="T",
        help='only the slice at, say, "900 degC"',
    )
    add("--tabulate", action="store_true", help="a table even where a Johnson-Cook card would do")
    add("--table-3d", action="store_true", help="ls-dyna: *MAT_106 with a 3D table (unconfirmed)")


def run(arguments: argparse.Namespace) -> int:
    request = (arguments.law, arguments.to, arguments.output)
    options = {key: value for key, value in vars(arguments).items() if key not in _NOT_OPTIONS}
    result = export(*request, force=arguments.force, **options)
    print(*(f"Wrote {file}" for file in result.files), *result.remarks, sep="\n", flush=True)
    if not arguments.check:
        return 0
    comparisons = check(*request, **options)
    print(*comparisons, sep="\n")
    if all(comparison.passed for comparison in comparisons):
        return 0
    print(
        f"flowstress: error: {result.files[0]} differs from the law; do not use it", file=sys.stderr
    )
    return 1


def _temperature(text: str) -> float:
    try:
        return convert(text, "K")
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from error
