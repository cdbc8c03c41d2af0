"""Evaluate a law at the points of a table, and print CSV: the input columns, the stress, its three
derivatives and, where the law has one, its 90% band."""

import argparse
import sys

from flowstress.cli.commands.data_options import add_header_arguments, header_options
from flowstress.training.prediction import predict


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("law", metavar="LAW", help="a law file, or a built-in law such as tc4")
    parser.add_argument(
        "points",
        metavar="POINTS",
        help="a table of temperature_C (or temperature_K), strain_rate and plastic strain; "
        "- for standard input",
    )
    add_header_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    prediction = predict(arguments.law, arguments.points, **header_options(arguments))
    sys.stdout.writelines(prediction.csv())
    sys.stdout.flush()
    if prediction.note:
        print(prediction.note, file=sys.stderr)
    return 0
