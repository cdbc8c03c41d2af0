"""Compare models on curves that they have not seen, as the PhysicsInit paper does.

Writes report.html, metrics.csv and predictions.csv. A full study takes minutes. Each finished
run is saved, so the same command takes up an interrupted study where it stopped.
"""

import argparse
import sys
from pathlib import Path

from flowstress.cli.commands.data_options import add_data_arguments, data_options
from flowstress.cli.commands.output_options import add_output_arguments
from flowstress.plugin.outputs import Outputs
from flowstress.training.study import CONTENDERS, study
from flowstress.training.study.results import METRICS_FILE
from flowstress.training.validation import EDGES


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_output_arguments(parser, "DIR")
    parser.add_argument(
        "--models",
        nargs="+",
        type=str.lower,
        choices=list(CONTENDERS),
        default=list(CONTENDERS),
        metavar="MODEL",
        help=f"any of {', '.join(CONTENDERS)} (default: all)",
    )
    parser.add_argument(
        "--edges",
        nargs="+",
        type=str.lower,
        choices=EDGES,
        default=["hottest", "fastest"],
        metavar="EDGE",
        help=f"the curves to hold out in turn: any of {', '.join(EDGES)} (default: the first two)",
    )
    parser.add_argument(
        "--restarts", type=int, default=5, metavar="N", help="seeds for each model (default: 5)"
    )
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="the first seed")
    parser.add_argument(
        "--recipe",
        choices=["paper"],
        default="paper",
        help="the three NN models always follow the paper's Table 3",
    )
    parser.add_argument(
        "--fresh", action="store_true", help="train again instead of using the runs saved in DIR"
    )
    parser.add_argument(
        "--material", metavar="NAME|FILE.toml", help="properties, for corrections that need them"
    )
    add_data_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    path = Path(arguments.output) / "report.html"
    inputs = [*arguments.data, arguments.material, arguments.layout]
    outputs = Outputs([path], inputs=inputs, force=arguments.force)
    outputs.check_report(path, path.with_name(METRICS_FILE))
    results = study(
        arguments.data,
        arguments.output,
        models=arguments.models,
        edges=arguments.edges,
        restarts=arguments.restarts,
        seed=arguments.seed,
        material=arguments.material,
        resume=not arguments.fresh,
        progress=True,
        force=arguments.force,
        **data_options(arguments),
    )
    from flowstress.cli.reports import study as report

    print(*results.notes, "", report.as_text(results), sep="\n", flush=True)
    source = ", ".join(Path(data).name for data in arguments.data)
    outputs.write({path: report.build(results, source).html()})
    print(f"Report: {path}")
    if not any(results.finished(edge) for edge in results.tasks):
        print("flowstress: error: no model could be fitted", file=sys.stderr)
        return 1
    return 0
