"""Fit a law through simulations of its compression tests, with their friction and heat.

Writes the law file, and beside it a report that lays simulated over measured force.
"""

import argparse
from pathlib import Path

from flowstress.cli.commands import fit
from flowstress.cli.commands.data_options import data_options
from flowstress.cli.commands.dynamic_options import dynamic_options
from flowstress.plugin import FlowstressError
from flowstress.plugin.outputs import Outputs

_CHOICES = ("model", "material", "rig", "recipe", "prior", "seed", "name", "credit", "continuation")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    fit.add_arguments(parser)
    parser.add_argument(
        "--rig",
        metavar="FILE.toml",
        help="the machine's anvils, surroundings and give; by default at the test's temperature",
    )


def run(arguments: argparse.Namespace) -> int:
    output = Path(arguments.output)
    if output.is_dir():
        raise FlowstressError(f"{output}: this is a folder; name the law file to write")
    page = output.with_name(f"{output.stem}-calibration.html")
    inputs = [*arguments.data, arguments.material, arguments.layout, arguments.rig]
    outputs = Outputs([output, page], inputs=inputs, force=arguments.force)

    from flowstress.cli.reports import calibrate as report
    from flowstress.fem_examples.specimens import Simulator
    from flowstress.training.calibration import calibrate

    with Simulator() as simulator:
        result = calibrate(
            arguments.data,
            simulator,
            **{name: getattr(arguments, name) for name in _CHOICES},
            allow_temperature_anomaly=arguments.allow_temperature_anomaly,
            progress=True,
            **data_options(arguments),
            **dynamic_options(arguments),
        )
    outputs.write({output: result.law.to_json()})
    print(*result.notes, *report.summary_lines(result), f"Law: {output}", sep="\n")
    outputs.write({page: report.build(result, arguments.material, arguments.rig).html()})
    print(f"Report: {page}")
    return 0
