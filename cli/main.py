"""The `flowstress` command."""

import argparse
import importlib
import os
import sys
from collections.abc import Sequence

COMMANDS = {
    "read": "show what is understood of lab files, and write their layout",
    "fit": "fit a law to test curves",
    "calibrate": "fit a law through simulations of its compression tests",
    "predict": "evaluate a law at the points of a table",
    "study": "compare models on held-out temperatures and rates",
    "map": "draw a law's processing map",
    "example": "print a commented case file",
    "simulate": "run an upsetting or Taylor-impact case in DOLFINx",
    "export": "write a law for ONNX Runtime or another solver",
    "design": "design a titanium alloy for impact",
    "estimate": "estimate the JC-P4 law of an alloy not yet made",
}


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    if words == ["--version"]:
        from importlib.metadata import version

        print(f"flowstress {version('flowstress')}")
        return 0
    parser = argparse.ArgumentParser(
        prog="flowstress", description="Flow-stress laws from test curves, for FE solvers."
    )
    parser.add_argument("--version", action="store_true", help="print the version and exit")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, allow_abbrev=False)
        if words[:1] == [name]:
            module = importlib.import_module(f"flowstress.cli.commands.{name}")
            command.description = module.__doc__
            command.set_defaults(run=module.run)
            module.add_arguments(command)
    return _run(parser.parse_args(words))


def _run(arguments: argparse.Namespace) -> int:
    """Bad input ends in one line and exit code 1, never in a traceback."""
    from flowstress.cli.flags import as_flag
    from flowstress.plugin import FlowstressError
    from flowstress.plugin.advice import spelling

    try:
        with spelling(as_flag):
            return arguments.run(arguments)
    except BrokenPipeError:
        # The reader, such as `head`, has all that it wants.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except FlowstressError as error:
        message = str(error)
    except OSError as error:
        message = f"{error.filename}: {error.strerror}" if error.filename else str(error)
    except KeyboardInterrupt:
        print("flowstress: interrupted", file=sys.stderr)
        return 130
    print(f"flowstress: error: {message}", file=sys.stderr)
    return 1


if __name__ == "__main__":
    sys.exit(main())
