import csv
import io
import subprocess
import sys

import numpy as np
import pytest

from flowstress.plugin import johnson_cook

HEADER = "temperature_C,strain_rate,strain\n"


@pytest.fixture
def predict(command, tmp_path):
    def run(text, *options, law="tc4"):
        (path := tmp_path / "points.csv").write_text(text, encoding="utf-8")
        code, output, errors = command("predict", law, path, *options)
        return code, list(csv.reader(io.StringIO(output))), errors

    return run


def test_results_read_back_exactly(predict, tc4):
    points = np.random.default_rng(0).uniform(0.0, [1500.0, 100.0, 3.0], (1200, 3))
    points[0] = 0.0
    code, rows, _ = predict(HEADER + "\n".join(",".join(map(repr, p)) for p in points.tolist()))
    inputs = points[:, 2], points[:, 1], points[:, 0] + 273.15
    assert code == 0
    assert rows[0][3:] == [
        "stress_MPa",
        "dstress_dstrain_MPa",
        "dstress_drate_MPa_s",
        "dstress_dtemperature_MPa_per_K",
        "stress_low_MPa",
        "stress_high_MPa",
    ]
    expected = np.column_stack([points, *tc4.evaluate(*inputs), *tc4.band(*inputs)])
    assert np.array_equal(np.array(rows[1:], dtype=float), expected)


def test_points_outside_the_tests_are_counted_on_standard_error(predict):
    inside = HEADER + "800,10,0\n1010,0.001,0.6\n"
    assert predict(inside)[2] == ""
    code, rows, errors = predict(inside + "700,1,0.2\n900,100,0.2\n900,1,2\n")
    assert (code, len(rows), errors.count("\n")) == (0, 6, 1)
    assert "at 3 of 5 points" in errors and "800 to 1010 °C" in errors


def test_other_columns_are_echoed_as_text(predict):
    text = "Points\n\n=name;T (K);Strain rate;Strain;stress_MPa\n"
    text += "@a, b;1173,15;1;0,1;-3\n-2+3;900;1;0\n"
    _, rows, _ = predict(text)
    assert [row[:5] for row in rows] == [
        ["'=name", "T (K)", "Strain rate", "Strain", "measured_stress_MPa"],
        ["'@a, b", "1173.15", "1", "0.1", "-3"],
        ["'-2+3", "900", "1", "0", ""],
    ]
    assert rows[1][5] == predict(HEADER + "900,1,0.1")[1][1][3]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("900,1,nan", "strain is blank or not a number"),
        ("nan,nan,nan", "strain is blank or not a number"),
        ("900,,0.1", "strain_rate is blank"),
        ("900,1,-0.1", "strain is negative"),
        ("900,-1,0.1", "strain_rate is negative"),
        ("-274,1,0.1", "temperature_C is below absolute zero"),
        ("900,inf,0.1", "strain_rate is 'inf'"),
        ("hot,1,0.1", "temperature_C is 'hot'"),
    ],
)
def test_a_bad_point_names_its_line(predict, row, cause):
    code, rows, errors = predict(f"{HEADER}900,1,0.1\n\n{row}\n")
    assert (code, rows) == (1, [])
    assert f"points.csv, line 4: {cause}" in errors


def test_the_unit_of_temperature_is_not_guessed(predict):
    text = "T,strain_rate,strain\n900,1,0.1\n"
    assert "--unit temperature=C or --unit temperature=K" in predict(text)[2]
    assert predict(text, "--unit", "temperature=C")[1][1] == predict(HEADER + "900,1,0.1")[1][1]


def test_a_law_without_a_band(predict, tmp_path):
    law = johnson_cook(1000.0, 600.0, 0.5)
    law.save(tmp_path / "law.json")
    _, rows, _ = predict(HEADER + "20,1,0.25", law=tmp_path / "law.json")
    assert len(rows[0]) == 7
    assert float(rows[1][3]) == pytest.approx(1000.0 + 600.0 * 0.5, rel=1e-3)


def test_standard_input_needs_no_heavy_import():
    script = (
        "import sys; from flowstress.cli.main import main; main(['predict', 'tc4', '-']);"
        "print({'torch', 'scipy', 'matplotlib', 'pint'} & set(sys.modules))"
    )
    points = HEADER + "900,1,0.1\n"
    done = subprocess.run(
        [sys.executable, "-c", script], input=points, capture_output=True, text=True
    )
    assert done.stdout.splitlines()[1].startswith("900,1,0.1,")
    assert done.stdout.endswith("set()\n")
