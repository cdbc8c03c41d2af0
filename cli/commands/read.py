"""Show what is understood of lab files, before any fit.

Writes the flow curves as one tidy table, a report with a plot of each test, and a layout file that
says where each quantity was found. Edit that, and give it back with --layout.
"""

import argparse
from pathlib import Path

from flowstress.cli.commands.data_options import add_data_arguments, data_options
from flowstress.cli.commands.output_options import add_output_arguments
from flowstress.plugin import FlowstressError, load_properties
from flowstress.plugin.outputs import Outputs


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_output_arguments(parser, "DIR", "for curves.csv, layout.toml and report.html")
    parser.add_argument("--material", metavar="NAME|FILE.toml", help="its properties, as for fit")
    add_data_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    folder, data = Path(arguments.output), list(map(Path, arguments.data))
    table, layout, page = (folder / name for name in ("curves.csv", "layout.toml", "report.html"))
    if folder.is_dir() and any(path.is_dir() and path.samefile(folder) for path in data):
        raise FlowstressError(
            f"{folder}: the tidy table would be read with the tests here; name another folder"
        )
    inputs = [*data, arguments.material, arguments.layout]
    outputs = Outputs([table, page], inputs=inputs, force=arguments.force)
    outputs.check_report(page, table, layout)

    from flowstress.training.curves.layouts.survey import Survey
    from flowstress.training.curves.loading import DataOptions, load_curves
    from flowstress.training.curves.tidy import tidy_table

    options = DataOptions(**data_options(arguments))
    properties = load_properties(arguments.material) if arguments.material else {}
    try:
        loaded = load_curves(data, properties, options)
    except FlowstressError:
        if not arguments.layout and (draft := Survey.of(data, options).layout_text()):
            outputs.remove([table, page])  # They would be of another reading.
            _offer_layout(outputs, layout, draft)
        raise
    assert loaded.files is not None

    from flowstress.cli.reports import read as report

    print(*report.curve_lines(loaded), *loaded.notes, sep="\n", flush=True)
    html = report.build(loaded, arguments.material).html()
    outputs.write({table: tidy_table(loaded), page: html})
    if not arguments.layout:
        _offer_layout(outputs, layout, loaded.files.layout)
    print(f"Curves: {table}\nReport: {page}")
    return 0


def _offer_layout(outputs: Outputs, path: Path, text: str) -> None:
    if outputs.offer(path, text):
        print(f"Layout: {path}", flush=True)
    else:
        print(f"{path} is yours, so it is kept. It was not used: say --layout {path} for that.")
