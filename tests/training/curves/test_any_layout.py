"""One known law in many layouts, units, encodings and faults: the right curves, or a refusal."""

import csv
import tempfile
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from arrangements import ARRANGEMENTS, CONDITIONS, Style, stress_of
from hypothesis import given, settings
from hypothesis import strategies as st

from flowstress.plugin import FlowstressError
from flowstress.training.curves.loading import DataOptions, load_curves

STYLES = st.builds(
    Style,
    st.sampled_from(["°C", "K", "°F"]),
    st.sampled_from(["MPa", "N/mm²", "GPa", "ksi"]),
    st.sampled_from(["-", "%", "‰"]),
    st.sampled_from(["{} ({})", "{} [{}]", "{}, {}", "{} / {}", "{} in {}"]),
)
# The separator, the decimal mark and the encoding; or a workbook.
SAVINGS = st.one_of(
    st.none(),
    st.tuples(
        st.sampled_from(",;\t"),
        st.sampled_from(".,"),
        st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    ),
)
EVERY_ARRANGEMENT = pytest.mark.parametrize("arrange", ARRANGEMENTS, ids=lambda f: f.__name__)


def save(files, folder, saving):
    # Three folders up may name a condition, and a temporary one may chance to hold "954c".
    folder = folder / "lab" / "tests" / "data"
    for name, sheets in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if saving is None:
            book = openpyxl.Workbook(write_only=True)
            for title, rows in sheets.items():
                sheet = book.create_sheet(title)
                for row in rows:
                    sheet.append(row)
            book.save(folder / f"{name}.xlsx")
            continue
        separator, mark, encoding = saving
        for title, rows in sheets.items():
            cells = [[_text(cell, mark, encoding) for cell in row] for row in rows]
            path = folder / f"{name if len(sheets) == 1 else title}.csv"
            with path.open("w", newline="", encoding=encoding) as stream:
                csv.writer(stream, delimiter=separator).writerows(cells)
    return folder


def _text(cell, mark, encoding):
    if isinstance(cell, float):
        return f"{cell:.8g}".replace(".", mark)
    return cell.replace("⁻¹", "-1") if isinstance(cell, str) and encoding == "cp1252" else cell


def assert_on_the_law(curves, tolerance):
    for curve in curves:
        celsius = curve.temperature - 273.15
        assert any(np.allclose((celsius, curve.rate), known, rtol=1e-5) for known in CONDITIONS)
        assert curve.stress == pytest.approx(
            stress_of(curve.strain, curve.rate, celsius), rel=tolerance
        )


@EVERY_ARRANGEMENT
@settings(max_examples=10)
@given(style=STYLES, saving=SAVINGS)
def test_a_sound_file_is_read_and_its_layout_reads_it_again(arrange, style, saving):
    with tempfile.TemporaryDirectory() as scratch:
        folder = save(arrange(style), Path(scratch) / "lab", saving)
        loaded = load_curves(folder, {}, DataOptions())
        (layout := Path(scratch) / "layout.toml").write_text(loaded.files.layout, encoding="utf-8")
        again = load_curves(folder, {}, DataOptions(layout=layout))
    for curves in (loaded.curves, again.curves):
        assert len(curves) == len({(c.temperature, c.rate) for c in curves}) == 9
        assert all(curve.strain[[0, -1]] == pytest.approx([0.0, 0.7]) for curve in curves)
        assert_on_the_law(curves, 0.005)


def blank_a_cell(rows, i, j):
    rows[i][j] = None


def spoil_a_cell(rows, i, j):
    rows[i][j] = "#REF!"


def lose_a_row(rows, i, j):
    del rows[i]


def repeat_a_row(rows, i, j):
    rows.insert(i, list(rows[i]))


def add_a_remark(rows, i, j):
    rows.insert(i, ["operator changed"])


def add_a_total(rows, i, j):
    rows.append(["Total", *[12345.0] * (len(rows[-1]) - 1)])


def cut_the_file_short(rows, i, j):
    del rows[max(i, len(rows) // 2) :]


FAULTS = [blank_a_cell, spoil_a_cell, lose_a_row, repeat_a_row, add_a_remark, add_a_total]


@EVERY_ARRANGEMENT
@settings(max_examples=15)
@given(
    saving=SAVINGS,
    fault=st.sampled_from([*FAULTS, cut_the_file_short]),
    row=st.integers(0, 5) | st.integers(0, 1000),
    column=st.integers(0, 20),
)
def test_a_damaged_file_gives_right_curves_or_a_refusal(arrange, saving, fault, row, column):
    """The units are those that a lost header would leave in force, so no reader could tell."""
    files = arrange(Style())
    sheets = next(iter(files.values()))
    name = next(iter(sheets))
    rows = sheets[name] = [list(cells) for cells in sheets[name]]
    filled = [i for i, cells in enumerate(rows) if cells]
    i = filled[row % len(filled)]
    fault(rows, i, column % len(rows[i]))
    with tempfile.TemporaryDirectory() as scratch:
        try:
            curves = load_curves(save(files, Path(scratch), saving), {}, DataOptions()).curves
        except FlowstressError as error:
            assert scratch in str(error) or "°C" in str(error)
        else:
            assert_on_the_law(curves, 0.02)
