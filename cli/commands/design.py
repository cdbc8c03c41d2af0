"""Model strength and ductility from tested titanium alloys, and search for the best compositions.

Writes report.html, pareto.csv and design.json. `flowstress estimate` then makes a law of one alloy.
"""

import argparse
import dataclasses
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from flowstress.cli.commands.output_options import add_output_arguments

if TYPE_CHECKING:
    from flowstress.plugin.outputs import Outputs
    from flowstress.training.design import Design

_EXAMPLE = "synthetic"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "tables",
        nargs="+",
        metavar="TABLE",
        help=f"CSV or Excel files, or the word {_EXAMPLE} for an invented example",
    )
    add_output_arguments(parser, "DIR")
    parser.add_argument("--database", metavar="FILE.tdb", help="for phases, transus and melting")
    parser.add_argument("--threads", type=int, metavar="N", help="by default, one a core")

    add = parser.add_argument_group("reading").add_argument
    add("--composition", type=str.lower, metavar="UNIT", help="wt%% (default) or at%%")
    add("--strength", metavar="HEADER", help="the column to use, where there is a choice")
    add("--ductility", metavar="HEADER", help="likewise")
    add(
        "--condition",
        action="append",
        type=_condition,
        default=[],
        metavar="HEADER[=VALUE]",
        help="a numeric column to model besides rate and temperature, and the value to design for",
    )
    add("--encoding", metavar="NAME", help="of text files, where it is detected wrongly: cp1252")
    add("--drop-outliers", action="store_true", help="by default they are listed and kept")
    add("--same-alloy", type=float, metavar="WT%", help="how far heats of one alloy differ (0.5)")

    add = parser.add_argument_group("models").add_argument
    add("--recipe", type=str.lower, help="grouped (default), or paper for its random 80/20 split")
    add("--features", type=str.lower, help="composition, key or both; by default the best")
    add("--regressors", type=str.lower, nargs="+", metavar="NAME", help="some of the twelve")
    add("--folds", type=int, metavar="N", help="of held-out alloys (5)")
    add("--most-key-features", type=int, metavar="N", help="whose subsets are all tried (7)")
    add("--regimes", type=float, nargs="+", metavar="RATE", help="their edges, in 1/s (2000 4000)")
    add("--seed", type=int, metavar="N", help="(55)")

    search = parser.add_argument_group("search", "A RANGE in wt% is MOST, LEAST: or LEAST:MOST.")
    add = search.add_argument
    add("--rate", type=float, help="in 1/s; by default the tested rate nearest 3000")
    temperature = search.add_mutually_exclusive_group()
    temperature.add_argument("--temperature-C", type=float, metavar="T")
    temperature.add_argument("--temperature-K", type=float, metavar="T", dest="temperature")
    add("--mo-equivalent", type=_range, metavar="RANGE", help="(2.5); 10: for β alloys")
    add("--al-equivalent", type=_range, metavar="RANGE", help="(8.5)")
    add("--total-alloying", type=float, metavar="WT%", help="(30)")
    add("--bound", action="append", type=_bound, default=[], metavar="Al=RANGE", help="(as tested)")
    for name, example in (("mo", "Fe=0"), ("al", "N=20")):
        add(
            f"--{name}-coefficient",
            action="append",
            type=_coefficient,
            default=[],
            metavar=example,
            help=f"replaces a term of [{name.capitalize()}]eq",
        )
    add("--most-distance", type=float, metavar="D", help="from tested alloys; 1 is their own gaps")
    add("--population", type=int, metavar="N", help="(500)")
    add("--generations", type=int, metavar="N", help="at most (500)")


def run(arguments: argparse.Namespace) -> int:
    from flowstress.plugin.units import ZERO_CELSIUS
    from flowstress.training import design as api
    from flowstress.training.design.results import REPORT, claim_folder

    folder, tables = Path(arguments.output), arguments.tables
    if arguments.temperature_C is not None:
        arguments.temperature = arguments.temperature_C + ZERO_CELSIUS
    conditions = dict(arguments.condition)
    reading = _options(api.TableOptions, arguments, conditions=list(conditions))
    models = _options(api.ModelOptions, arguments)
    search = _options(
        api.SearchOptions,
        arguments,
        conditions={name: value for name, value in conditions.items() if value is not None},
        bounds=dict(arguments.bound),
        mo_coefficients=dict(arguments.mo_coefficient),
        al_coefficients=dict(arguments.al_coefficient),
    )
    outputs = claim_folder(folder, [*tables, arguments.database], arguments.force)
    if [name.lower() for name in tables] == [_EXAMPLE] and not Path(tables[0]).is_file():
        tables = [folder / "synthetic-alloys.csv"]
        if not tables[0].exists():
            api.write_synthetic_table(tables[0])
    result = api.design(
        tables,
        folder,
        reading=reading,
        models=models,
        search=search,
        database=arguments.database,
        threads=arguments.threads,
        progress=True,
        force=arguments.force,
    )
    _report(result, folder / REPORT, outputs)
    return 0


def _report(result: "Design", path: Path, outputs: "Outputs") -> None:
    from flowstress.cli.reports import design as report

    outputs.write({path: report.build(result).html()})
    for warning in result.warnings:
        print(f"flowstress: warning: {warning}", file=sys.stderr)
    print(*report.headlines(result), f"Report: {path}", sep="\n")


def _options(kind: Any, arguments: argparse.Namespace, **others: Any) -> Any:
    """The options of this class; those not typed keep its defaults."""
    typed = {field.name: getattr(arguments, field.name, None) for field in dataclasses.fields(kind)}
    return kind(**{name: value for name, value in typed.items() if value is not None} | others)


def _range(text: str) -> tuple[float, float]:
    least, _, most = text.rpartition(":")
    try:
        return float(least or 0.0), float(most or 100.0)
    except ValueError:
        raise argparse.ArgumentTypeError(f"'{text}' is not a range such as 4, 2: or 2:4") from None


def _bound(text: str) -> tuple[str, tuple[float, float]]:
    symbol, _, limits = text.partition("=")
    if not limits:
        raise argparse.ArgumentTypeError(f"'{text}' is not a bound such as Al=2:6")
    return symbol, _range(limits)


def _coefficient(text: str) -> tuple[str, float]:
    symbol, _, value = text.partition("=")
    try:
        return symbol, float(value)
    except ValueError:
        raise argparse.ArgumentTypeError(f"'{text}' is not a term such as Fe=2.5") from None


def _condition(text: str) -> tuple[str, float | None]:
    return _coefficient(text) if "=" in text else (text, None)
