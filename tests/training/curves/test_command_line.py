"""The flags reach the reader, and the report shows what it did."""

import argparse

from flowstress.cli.commands.data_options import add_data_arguments, data_options
from flowstress.cli.reports.curves import add_curves
from flowstress.plugin.page import Page


def test_from_flags_to_report(lab):
    rows = [
        [*row[:3], row[3] * (1 + (row[0] == 1000)), "<b>$x"] for row in lab.rows() if row[0] < 1050
    ]
    path = lab.table(rows, ["T", "v", "strain", "stress", "test_id"])
    parser = argparse.ArgumentParser()
    add_data_arguments(parser)
    words = "--column rate=v --unit temperature=C --unit stress=MPa --exclude 0.01/s --friction 0.2"
    words += " --keep 1000C"
    arguments = parser.parse_args([str(path), *words.split(), "--height-mm=15", "--diameter-mm=10"])
    loaded = lab.load(arguments.data, **data_options(arguments))
    assert [curve.corrections for curve in loaded.curves] == [{"friction": 0.2}] * 6

    page = Page("Fit")
    add_curves(page, loaded)
    page.save(lab.folder / "report.html")
    html = (lab.folder / "report.html").read_text(encoding="utf-8")
    assert html.count("<img") == 2
    assert all(text in html for text in ("Stronger at the higher", "excluded", "friction 0.2"))
    assert "<b>" not in html
