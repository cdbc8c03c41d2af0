"""Fit a law to test curves. Writes the law file, and beside it a report with plots of the fit."""

import argparse
from pathlib import Path

from flowstress.cli.commands.data_options import add_data_arguments, data_options
from flowstress.cli.commands.dynamic_options import add_dynamic_arguments, dynamic_options
from flowstress.cli.commands.output_options import add_output_arguments
from flowstress.plugin import FlowstressError
from flowstress.plugin.outputs import Outputs
from flowstress.plugin.properties import preset_names
from flowstress.training.forms import forms


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_output_arguments(parser, "LAW", "the law file to write, as law.json")
    add = parser.add_argument
    add(
        "--model",
        type=str.lower,
        choices=["physicsinit", "prior", "direct", "arrhenius", *forms()],
        default="physicsinit",
    )
    add(
        "--material",
        metavar="NAME|FILE.toml",
        help=f"elastic and thermal properties: {', '.join(preset_names())}, or a file",
    )
    add(
        "--recipe",
        type=str.lower,
        choices=["default", "paper"],
        default="default",
        help="'paper' trains with the PhysicsInit paper's own settings",
    )
    add(
        "--prior",
        type=str.lower,
        choices=["arrhenius", *forms()],
        default="arrhenius",
        help="the law that physicsinit starts from; not arrhenius for cold or impact curves",
    )
    add(
        "--continuation",
        default="auto",
        metavar="auto|swift|voce|level|SHARE",
        help="how curves that still harden go on past their ends; SHARE is Swift's, from 0 to 1",
    )
    add("--seed", type=int, default=0, metavar="N", help="the same seed gives the same law")
    add("--name", help="the law's name; by default that of the first data file")
    add("--credit", metavar="TEXT", help="whose data this is, to keep in the law file")
    add(
        "--allow-temperature-anomaly",
        action="store_true",
        help="let the stress rise with temperature where the curves do",
    )
    add_data_arguments(parser)
    add_dynamic_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    output = Path(arguments.output)
    if output.is_dir():
        raise FlowstressError(f"{output}: this is a folder; name the law file to write")
    page = output.with_name(f"{output.stem}-fit.html")
    inputs = [*arguments.data, arguments.material, arguments.layout]
    outputs = Outputs([output, page], inputs=inputs, force=arguments.force)

    from flowstress.cli.reports import fit as report
    from flowstress.training import fit

    names = ("model", "material", "recipe", "prior", "seed", "name", "credit", "continuation")
    result = fit(
        arguments.data,
        **{name: getattr(arguments, name) for name in names},
        allow_temperature_anomaly=arguments.allow_temperature_anomaly,
        progress=True,
        **data_options(arguments),
        **dynamic_options(arguments),
    )
    outputs.write({output: result.law.to_json()})
    print(*result.notes, *report.summary_lines(result), f"Law: {output}", sep="\n")
    outputs.write({page: report.build(result, arguments.material).html()})
    print(f"Report: {page}")
    return 0
