"""The options of every command that writes files."""

import argparse


def add_output_arguments(
    parser: argparse.ArgumentParser, metavar: str, description: str | None = None
) -> None:
    """Add -o and --force. Pass `arguments.force` on to `flowstress.plugin.outputs.Outputs`."""
    parser.add_argument("-o", "--output", required=True, metavar=metavar, help=description)
    parser.add_argument(
        "--force",
        action="store_true",
        help="also replace files that flowstress did not write, or that were changed since",
    )
