"""Estimate the JC-P4 law of an alloy not yet made, by scaling a reference alloy's law.

Take the alloy from a design's folder, or give its strength and rate. Beside the law file go a
report and a Taylor-impact case for `flowstress simulate`.
"""

import argparse
import sys
from pathlib import Path

from flowstress.cli.commands.output_options import add_output_arguments

_PROPERTIES = {
    "melting_temperature": "--melting-temperature-K",
    "density": "--density-kg-per-m3",
    "specific_heat": "--specific-heat-J-per-kg-K",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("design", nargs="?", metavar="DESIGN", help="the folder that `flowstress design` wrote")
    add_output_arguments(parser, "LAW.json")
    add(
        "--alloy",
        help="a number from the design's Pareto table (by default its balanced alloy); "
        "or, without a design, a composition such as Ti-3.3Al-2V-1Mo",
    )
    add("--reference", default="ti64-jc-p4", metavar="LAW", help="a JC-P4 law (%(default)s)")
    add("--database", metavar="FILE.tdb", help="for melting point and specific heat")
    test = parser.add_argument_group("an alloy given directly")
    test.add_argument("--strength-MPa", type=float, metavar="X", help="peak of the adiabatic curve")
    test.add_argument("--rate", type=float, metavar="X", help="of that curve, in 1/s")
    test.add_argument("--temperature-K", type=float, metavar="X", help="at its start (293.15)")
    given = parser.add_argument_group(
        "properties", "By default from the composition, or without one from the reference."
    )
    for name, flag in _PROPERTIES.items():
        given.add_argument(flag, type=float, metavar="X", dest=name)


def run(arguments: argparse.Namespace) -> int:
    from flowstress.cli.reports import estimate as report
    from flowstress.plugin import FlowstressError, Law
    from flowstress.plugin.caveats import design_warnings
    from flowstress.plugin.outputs import Outputs
    from flowstress.training import design as api
    from flowstress.training.design.hand_over.estimating import taylor_case, taylor_case_path
    from flowstress.training.design.results import SUMMARY

    output, folder, alloy = Path(arguments.output), arguments.design, arguments.alloy
    if output.suffix.lower() != ".json":
        raise FlowstressError(f"{output}: a law file's name ends in .json")
    page = output.with_name(f"{output.stem}-estimate.html")
    summary = Path(folder) / SUMMARY if folder and Path(folder).is_dir() else folder
    inputs = [arguments.reference, arguments.database, summary]
    outputs = Outputs([output, page], inputs=inputs, force=arguments.force)
    case = taylor_case_path(output)
    if arguments.force or not case.is_file():  # Otherwise a case that is the user's is kept.
        outputs.check([case])
    reference = Law.load(arguments.reference)
    typed = {name: getattr(arguments, name) for name in _PROPERTIES}
    shared = {
        "rate": arguments.rate,
        "reference": reference,
        "database": arguments.database,
        "properties": {name: value for name, value in typed.items() if value is not None},
    }
    strength, temperature = arguments.strength_MPa, arguments.temperature_K
    if folder is None:
        if strength is None or arguments.rate is None:
            raise FlowstressError("name a design's folder, or give --strength-MPa and --rate")
        law = api.estimate_alloy(alloy, strength=strength, temperature=temperature, **shared)
    elif strength is not None or temperature is not None:
        raise FlowstressError(
            "a design has its own strength and temperature; give one or the other"
        )
    elif alloy is not None and not alloy.isdecimal():
        raise FlowstressError(f"--alloy takes a number from the Pareto table, not '{alloy}'")
    else:
        law = api.estimate_designed(folder, alloy and int(alloy), **shared)
    given = [("Design", folder), ("Database", arguments.database)]
    outputs.write({output: law.to_json(), page: report.build(law, reference, given).html()})
    kept = "" if outputs.offer(case, taylor_case(law, output)) else " (kept as it was)"
    for warning in design_warnings(law.document["provenance"]):
        print(f"flowstress: warning: {warning}", file=sys.stderr)
    print(law.name, law.document["provenance"]["description"], sep="\n")
    print(f"Law: {output}", f"Report: {page}", f"Taylor case: {case}{kept}", sep="\n")
    return 0
