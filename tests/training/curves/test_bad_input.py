"""Whatever a file holds, it gives finite curves or a FlowstressError."""

import contextlib
import json
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flowstress.plugin import FlowstressError
from flowstress.plugin.tables import opening
from flowstress.training.curves.curve import as_points

pytestmark = pytest.mark.filterwarnings("error")

PLAIN = "temperature_C,strain_rate,strain,stress_MPa\n"
HEADERS = [
    ["temperature_C", "strain_rate", "strain", "stress_MPa", "time_s", "TC1 (C)"],
    ["T (K)", "rate", "stroke_mm", "force_kN", "test_id", "friction factor"],
    ["TC1 (C)", "material", "eng strain", "eng stress (MPa)", "time (s)", "height_mm"],
    ["900C 1/s", "", "950C 1/s", "", "900C 2/s", ""],
]
ODD_CELLS = st.one_of(
    st.sampled_from(["", "nan", "inf", "1e308", "-1e308", "1e-320", "0", "-1", '"', "\n", "1,5"]),
    st.floats(-20.0, 2000.0).map(repr),
    st.text(max_size=5),
)


def is_sound_or_refused(lab, path, **options):
    with contextlib.suppress(FlowstressError):
        loaded = lab.load(path, **options)
        points = as_points(loaded.curves)
        assert np.isfinite(points).all()
        assert (points[1:] > 0.0).all()
        assert (np.diff(points[0]) > 0.0).all()
        json.dumps(loaded.provenance, allow_nan=False)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no curves found"),
        (PLAIN, "no rows under the header"),
        (PLAIN + "900,1,0.1,50\n", "no curve is left.*fewer than 4 points"),
        (PLAIN + "900,1,0.1,50\n\n900,1,0.2,high\n", "line 4: stress_MPa is 'high'"),
        (PLAIN + "900,1,0.1,inf\n", "line 2: stress_MPa is 'inf'"),
        (PLAIN + "900,1,0.1,5\n900,1,0.2,5\n,1,0.3,5\n", "line 4: temperature_C is blank"),
        (PLAIN + "900,1,0,1,50,5\n", "line 2: more cells than headers"),
        (PLAIN + '900,1,1,"1,050"\n', "thousands separator"),
        (PLAIN.replace(",", ";") + "900;1;0,1;950,5\n900;1;0.2;1.050\n900;1;1;9.5\n", "thousands"),
        (PLAIN + '900,1,"0.1,50\n900,1,0.2,50\n', "line 2: a quote is never closed"),
        (PLAIN + "900,0,0.1,50\n", "rate cannot be 0"),
        (PLAIN + "-300,1,0.1,50\n", "between 0 and 4000 K"),
        (PLAIN + "900,1,60,50\n", "--unit strain=%"),
        (PLAIN + "900,1,0.1,5e7\n", "too large for its unit"),
        ("temp,rate,strain,stress\n900,1,0.1,50\n", "temperature=C or.*=K.*--unit stress=MPa"),
        ("T (C),rate (mm/s),strain,stress_MPa\n900,1,0.1,50\n", "--unit strain_rate=1/s"),
        (PLAIN[:-1] + ",stress (ksi)\n900,1,0.1,50,7\n", "both give the stress.*stress=4"),
        ("strain,stress_MPa\n0.1,50\n", "no temperature for this test"),
        ("test_id,temperature_C\na,900\n", "only a list of tests"),
    ],
)
def test_the_message_names_the_file_and_the_cause(lab, text, message):
    (path := lab.folder / "bad.csv").write_text(text)
    with pytest.raises(FlowstressError, match=message) as error:
        lab.load(path)
    assert "bad.csv" in str(error.value)


def test_missing_files_and_empty_folders(lab):
    for data, message in (
        (lab.folder / "x.csv", "no such file"),
        (lab.folder, "no curves"),
        ([], "no"),
    ):
        with pytest.raises(FlowstressError, match=message):
            lab.load(data)


def test_size_limits(lab):
    with (path := lab.folder / "large.csv").open("wb") as stream:
        stream.truncate(opening.FILE_LIMIT + 1)
    with pytest.raises(FlowstressError, match="limit of 200 MB"):
        lab.load(path)
    path.write_text("\n" * (opening.LINE_LIMIT + 1))
    with pytest.raises(FlowstressError, match="5,000,000 lines"):
        lab.load(path)


def test_a_stray_cell_in_the_far_corner_of_a_sheet_is_refused(lab):
    import openpyxl

    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(path := lab.folder / "corner.xlsx")
    with pytest.raises(FlowstressError, match="XFD1048576"):
        lab.load(path)


@settings(max_examples=250)
@given(
    header=st.sampled_from(HEADERS),
    separator=st.sampled_from([",", ";", " "]),
    count=st.integers(0, 60),
    damage=st.lists(st.tuples(st.integers(0, 60), st.integers(0, 5), ODD_CELLS), max_size=4),
    options=st.sampled_from([{}, {"strain": "plastic"}, {"compliance_mm_per_kn": 1e-3}]),
)
def test_fuzzed_cells(shared_lab, header, separator, count, damage, options):
    rows = [list(header)]
    for celsius in (900, 950):
        for strain, stress in np.transpose(shared_lab.curve(celsius, 1.0, 20)).tolist():
            if header is HEADERS[3]:
                row = [strain, stress] * 3
            elif header is HEADERS[1]:
                row = [celsius, 1, 10 * strain, 0.1 * stress, 1, 0.2]
            else:
                row = [celsius, 1, strain, stress, strain, celsius + 9 * strain]
            rows.append(list(map(str, row)))
    for row, column, cell in damage:
        rows[row][column] = cell
    path = shared_lab.folder / "fuzzed.csv"
    path.write_text("\n".join(map(separator.join, rows[: count + 1])), encoding="utf-8")
    is_sound_or_refused(shared_lab, path, height_mm=15.0, diameter_mm=10.0, **options)


@settings(max_examples=250)
@given(
    points=st.lists(
        st.tuples(st.floats(-1.0, 1.0), st.floats(-500.0, 500.0), st.floats(0.0, 9.0)), max_size=40
    ),
    ordered=st.booleans(),
    names=st.sampled_from([["strain", "stress_MPa"], ["stroke_mm", "force_kN"]]),
    third=st.sampled_from(["time_s", "remark", "TC1 (C)"]),
    strain=st.sampled_from(["total", "plastic"]),
)
def test_fuzzed_signals(shared_lab, points, ordered, names, third, strain):
    rows = [[20, 1, *point] for point in (sorted(points) if ordered else points)]
    path = shared_lab.table(rows, [*shared_lab.header[:2], *names, third])
    is_sound_or_refused(shared_lab, path, strain=strain, height_mm=15.0, diameter_mm=10.0)


@pytest.fixture(scope="module")
def workbook(shared_lab):
    rows = [[1, 1], *np.transpose(shared_lab.curve(900, 1.0, 10)).tolist()]
    return shared_lab.workbook({900: rows}, "whole.xlsx")


@settings(max_examples=150)
@given(
    place=st.floats(0.0, 1.0), patch=st.binary(max_size=4), cut=st.booleans(), inside=st.booleans()
)
def test_fuzzed_workbooks(shared_lab, workbook, place, patch, cut, inside):
    def damaged(content):
        start = int(place * len(content))
        return content[:start] + patch + (b"" if cut else content[start + len(patch) :])

    path = shared_lab.folder / "fuzzed.xlsx"
    path.write_bytes(damaged(workbook.read_bytes()))
    if inside:
        with zipfile.ZipFile(workbook) as source, zipfile.ZipFile(path, "w") as target:
            for name in source.namelist():
                content = source.read(name)
                target.writestr(name, damaged(content) if "sheet1" in name else content)
    is_sound_or_refused(shared_lab, path)
