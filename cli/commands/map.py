"""Draw a law's processing map: the efficiency of power dissipation, and where flow is unstable."""

import argparse
import io
import sys
from pathlib import Path

import numpy as np

from flowstress.cli.commands.output_options import add_output_arguments
from flowstress.plugin import FlowstressError, Law
from flowstress.plugin.advice import spelling
from flowstress.plugin.outputs import Outputs
from flowstress.plugin.processing_map import ProcessingMap, map_grid
from flowstress.plugin.units import ZERO_CELSIUS

_FORMATS = (".png", ".pdf", ".svg", ".html", ".csv")
_MOST_STRAINS = 12
FLAGS = {
    "strains": ["--strain"],
    "rates": ["--rate"],
    "temperatures": ["--temperature-C", "--temperature-K"],
}
"""For the keywords of `map_grid`."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("law", metavar="LAW", help="a law file, or a built-in name such as tc4")
    add_output_arguments(parser, "FILE", f"ends in {', '.join(_FORMATS)}")
    ranges = parser.add_argument_group("range", "By default, that of the law's tests.")
    ranges.add_argument(
        "--strain", type=float, nargs="+", metavar="P", help="plastic strains, a map for each"
    )
    ranges.add_argument("--rate", type=float, nargs=2, metavar=("LOW", "HIGH"), help="in 1/s")
    temperature = ranges.add_mutually_exclusive_group()
    for unit in "CK":
        temperature.add_argument(
            f"--temperature-{unit}", type=float, nargs=2, metavar=("LOW", "HIGH")
        )


def run(arguments: argparse.Namespace) -> int:
    from flowstress.cli.reports import processing_map as report
    from flowstress.plugin.page import picture

    output = Path(arguments.output)
    suffix = output.suffix.lower()
    if suffix not in _FORMATS:
        raise FlowstressError(f"{output}: the name must end in one of {', '.join(_FORMATS)}")
    if len(arguments.strain or ()) > _MOST_STRAINS:
        raise FlowstressError(f"--strain takes at most {_MOST_STRAINS} values")
    law = Law.load(arguments.law)
    temperatures = arguments.temperature_K
    if arguments.temperature_C:
        temperatures = tuple(value + ZERO_CELSIUS for value in arguments.temperature_C)
    with spelling(_as_flag):
        maps = map_grid(law, arguments.strain, arguments.rate, temperatures)
    if not maps.rate_sensitivity.any():
        raise FlowstressError(f"the law '{law.name}' ignores rate in this range, so it has no map")

    if warning := report.range_warning(law, maps):
        print(f"flowstress: warning: {warning}", file=sys.stderr)
    content: str | bytes
    if suffix == ".csv":
        content = _table(maps)
    elif suffix == ".html":
        content = report.build(law, maps, arguments.law).html()
    else:
        content = picture(report.processing_map_figure(law, maps), suffix[1:])
    Outputs(inputs=[arguments.law], force=arguments.force).write({output: content})
    print(*report.summary_lines(maps), f"Map: {output}", sep="\n")
    return 0


def _as_flag(keyword: str, values: list[str] | None) -> str:
    return " ".join([FLAGS[keyword][0], *values]) if values else " or ".join(FLAGS[keyword])


def _table(maps: ProcessingMap) -> str:
    columns = {
        "temperature_K": maps.temperature,
        "strain_rate": maps.rate,
        "strain": maps.strain,
        "rate_sensitivity": maps.rate_sensitivity,
        "efficiency": maps.efficiency,
        "instability": maps.instability,
        "unstable": maps.unstable,
    }
    rows = np.column_stack([values.ravel() for values in columns.values()])
    text = io.StringIO()
    np.savetxt(text, rows, "%.8g", ",", header=",".join(columns), comments="")
    return text.getvalue()
