"""`flowstress read`, layout files, and tables that say too little: each question's advice works."""

import re
import shlex

import numpy as np
import pytest
from arrangements import CONDITIONS, PLASTIC, Style, stress_of

from flowstress.plugin import Law
from flowstress.training.curves.loading import DataOptions, load_curves

ROWS = Style().rows()
PLAIN = ["temperature_C", "strain_rate", "plastic_strain", "stress_MPa"]


def write(path, rows, separator=","):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(separator.join(map(str, row)) for row in rows), encoding="utf-8")
    return path


@pytest.fixture
def read(command, tmp_path):
    """Runs the command; on success, checks that its tidy table holds the known law."""

    def run(*words):
        code, output, errors = command("read", *words, "-o", tmp_path / "read")
        if code == 0:
            curves = load_curves(tmp_path / "read/curves.csv", {}, DataOptions()).curves
            found = [(round(curve.temperature - 273.15), curve.rate) for curve in curves]
            assert found == CONDITIONS
            for curve, (celsius, rate) in zip(curves, CONDITIONS, strict=True):
                assert curve.stress == pytest.approx(stress_of(curve.strain, rate, celsius), 0.005)
        return code, output + errors

    return run


def advice(message):
    """The first option that a message offers for each quantity."""
    offered = re.findall(r"--unit (\w+)=([^\s;]+)", message)
    return [f"--unit={quantity}={unit}" for quantity, unit in dict(offered[::-1]).items()]


def test_it_writes_a_table_a_layout_and_a_report(read, tmp_path):
    rows = [[*row, f"=<b>{row[0]}/{row[1]}"] for row in ROWS]
    code, text = read(write(tmp_path / "lab.csv", [[*PLAIN, "test_id"], *rows]))
    assert code == 0
    assert re.search(r"1100 +10 +0.00 to 0.70", text)
    assert ",'=<b>900/0.01" in (tmp_path / "read/curves.csv").read_text()
    report = (tmp_path / "read/report.html").read_text(encoding="utf-8")
    assert report.count("<img") == 2
    assert "<b>" not in report


def test_a_draft_that_is_completed_reads_any_table(read, command, tmp_path):
    rows = [[10 * stress, "x", rate, t, 100 * strain] for t, rate, strain, stress in ROWS]
    path = write(tmp_path / "lab.txt", [["Jännitys", "a", "v", "Lämpö", "Venymä"], *rows], "|")
    code, text = read(path)
    assert code == 1
    assert "drafts a layout file" in text
    layout = tmp_path / "read/layout.toml"
    assert "# column 4: Lämpö 900" in layout.read_text(encoding="utf-8")
    with layout.open("a", encoding="utf-8") as stream:
        stream.write('stress = { column = "A", unit = "10^5 Pa" }\nstrain_rate = { column = 3 }\n')
        stream.write('temperature = { column = 4, unit = "°C" }\n')
        stream.write('strain = { column = 5, unit = "%", measure = "plastic" }\n')
    edited = layout.read_bytes()
    assert read(path, "--layout", layout)[0] == 0
    assert "is kept" in read(path)[1]
    assert layout.read_bytes() == edited
    words = ["--layout", layout, "--model", "arrhenius", "-o", tmp_path / "law.json"]
    assert command("fit", path, *words)[0] == 0
    stress = Law.load(tmp_path / "law.json").evaluate(0.4, 0.1, 1273.15).stress
    assert stress == pytest.approx(stress_of(0.4, 0.1, 1000), rel=0.03)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("stres = { column = 4 }", "did you mean stress"),
        ('stress = { column = 9, unit = "MPa" }', "table.0..stress.column: .*no such column"),
        ('stress = { column = 4, unit = "mm" }', "no unit of stress"),
        ('stress = { column = 3, unit = "MPa" }', "one column for two quantities"),
        ("stress = 4", "must be a column"),
        ("", "needs strain and stress"),
        ('file = "other.csv"', "no such file and sheet"),
    ],
)
def test_a_bad_layout_names_its_key(read, tmp_path, line, message):
    (layout := tmp_path / "mine.toml").write_text(f"[[table]]\nstrain = {{ column = 3 }}\n{line}")
    code, text = read(write(tmp_path / "lab.csv", [PLAIN, *ROWS]), "--layout", layout)
    assert code == 1
    assert re.search(f"mine.toml: .*{message}", text)


def without_a_header(folder):
    return write(folder / "data.dat", [[r, t, p, s] for t, r, p, s in ROWS], "\t")


def bare_numbers_in_names(folder):
    for celsius, rate in CONDITIONS:
        rows = [["strain", "stress"], *Style().points(celsius, rate)]
        write(folder / f"lab/X12_{rate:.3f}_{celsius}.csv", rows)
    write(folder / "lab/notes.txt", [["columns: time", "strain", "stress", "and save"]])
    return folder / "lab"


def matrix_without_labels(folder):
    celsius, rates = (sorted(set(values)) for values in zip(*CONDITIONS, strict=True))
    rows = [[t, p, *(stress_of(p, r, t) for r in rates)] for p in PLASTIC for t in celsius]
    return write(folder / "matrix.csv", [["", "", *rates], *rows])


@pytest.mark.parametrize("make", [without_a_header, bare_numbers_in_names, matrix_without_labels])
def test_only_the_units_are_asked_for(read, tmp_path, make):
    code, text = read(path := make(tmp_path))
    assert code == 1
    assert read(path, *advice(text))[0] == 0


def test_columns_by_number(read, tmp_path):
    path = write(tmp_path / "data.csv", [[0, 7, *row] for row in ROWS])
    assert "--column strain=NUMBER" in read(path)[1]
    numbers = "--column temperature=3 --column rate=4 --column strain=5 --column stress=6"
    assert read(path, *shlex.split(numbers), "--unit=temperature=C", "--unit=stress=MPa")[0] == 0


def test_subfolders_beside_curves_are_named(read, tmp_path):
    write(tmp_path / "lab/curves.csv", [PLAIN, *ROWS])
    write(tmp_path / "lab/rejected/curves.csv", [PLAIN, *([*row[:3], 1.0] for row in ROWS)])
    assert "were not read: rejected" in read(tmp_path / "lab")[1]


def test_a_rooms_temperature_is_not_taken_for_the_tests(read, tmp_path):
    for celsius, rate in CONDITIONS:
        rows = [["Temperature: 23 °C"], PLAIN[2:], *Style().points(celsius, rate)]
        write(tmp_path / f"lab/{celsius}C_{rate}s-1.csv", rows)
    assert "--column temperature=none" in read(tmp_path / "lab")[1]
    assert read(tmp_path / "lab", "--column", "temperature=none")[0] == 0


def test_measured_conditions_do_not_merge_tests_of_unlike_length(tmp_path):
    random, rows, strain = np.random.default_rng(0), [], np.linspace(0.0, 0.7, 100)
    for celsius, rate in CONDITIONS:
        noise = random.normal(size=(2, len(strain)))
        measured = [celsius + 0.5 * noise[0], rate * np.exp(0.4 * noise[1])]
        stress = stress_of(strain, rate, celsius)
        rows += np.transpose([*measured, strain, stress, strain / rate]).tolist()
    for header in (PLAIN, [*PLAIN, "time_s"]):
        path = write(tmp_path / "lab.csv", [header, *(row[: len(header)] for row in rows)])
        found = [
            (c.temperature - 273.15, c.rate) for c in load_curves(path, {}, DataOptions()).curves
        ]
        assert np.array(found) == pytest.approx(np.array(CONDITIONS), rel=1e-3)


@pytest.mark.parametrize("as_matrix", [False, True])
def test_peak_stresses_give_their_arrhenius_constants(command, tmp_path, as_matrix):
    celsius, rates = (sorted(set(values)) for values in zip(*CONDITIONS, strict=True))
    rows = [
        [*PLAIN[:2], "Peak stress (MPa)"],
        *([t, r, stress_of(0.5, r, t)] for t, r in CONDITIONS),
    ]
    if as_matrix:
        rows = [["Peak stress (MPa)"], ["T (°C)", *(f"{rate} /s" for rate in rates)]]
        rows += [[t, *(stress_of(0.5, r, t) for r in rates)] for t in celsius]
    code, output, _ = command("fit", write(tmp_path / "p.csv", rows), "-o", tmp_path / "law.json")
    assert code == 0
    assert "upper bound" in output
    constants = Law.load(tmp_path / "law.json").document["provenance"]["arrhenius"]
    known = [0.01 / 0.975, 4.5, 380e3, np.log(2e14)]
    assert list(constants.values()) == pytest.approx(known, rel=0.002)


def test_points_come_through_the_same_reader(command, tmp_path):
    text = "Température (°C);log strain rate;Strain\n-;-;‰\n900;-1;200\nTotal;-1;200\n"
    (path := tmp_path / "points.csv").write_text(text, encoding="cp1252")
    code, output, _ = command("predict", "tc4", path)
    assert code == 0
    (row,) = output.splitlines()[1:]
    assert float(row.split(",")[3]) == Law.load("tc4").evaluate(0.2, 0.1, 1173.15).stress


def side_by_side(headings, scale=1.0):
    """A shared strain, and under each heading one stress column for each condition."""
    header = [heading.format(*c) for c in CONDITIONS for heading in headings]
    columns = [
        scale * stress_of(PLASTIC, rate, celsius) * (1.0 + 0.2 * k)
        for celsius, rate in CONDITIONS
        for k in range(len(headings))
    ]
    return [["plastic strain", *header], *np.transpose([PLASTIC, *columns]).tolist()]


@pytest.mark.parametrize(
    ("headings", "scale"),
    [
        (["{}C {}/s exp", "{}C {}/s model"], 1.0),
        (["{}C {}/s stress (MPa)", "{}C {}/s SD (MPa)"], 1.0),
        (["{}C {}/s (ksi)"], 1 / 6.894757),
        (["{}C-{}"], 1.0),
    ],
)
def test_every_word_over_a_column_counts(read, tmp_path, headings, scale):
    assert read(write(tmp_path / "lab.csv", side_by_side(headings, scale)))[0] == 0


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (side_by_side(["{}C {}/s raw", "{}C {}/s corrected"]), "differ in corrected and raw"),
        ([*side_by_side(["{}C {}/s"]), ["All stresses in ksi"]], "gives no unit"),
        (side_by_side(["{}C {}mm_min"]), "no strain_rate"),
    ],
)
def test_words_that_leave_a_doubt_are_a_question(read, tmp_path, rows, cause):
    code, text = read(write(tmp_path / "lab.csv", rows))
    assert code == 1
    assert cause in text


@pytest.mark.parametrize(("caption", "scale"), [("Strain rate (1/s)", 1), ("Rate (10^-3 /s)", 1e3)])
def test_a_caption_names_the_numbers_that_it_spans(read, tmp_path, caption, scale):
    celsius, rates = (sorted(set(values)) for values in zip(*CONDITIONS, strict=True))
    body = [[p, t, *(stress_of(p, r, t) for r in rates)] for p in PLASTIC for t in celsius]
    for written, code in ((caption, 0), ("Ram speed (mm/s)", 1)):
        head = [
            ["Stress (MPa)"],
            ["Strain", "T (°C)", written],
            ["", "", *(scale * r for r in rates)],
        ]
        assert read(write(tmp_path / "lab.csv", head + body))[0] == code


def test_a_second_hit_from_zero_strain_is_no_repeat(tmp_path):
    strain = np.linspace(0.0, 0.3, 300)
    hits = [np.minimum(5e3 * strain, level * (1.0 + strain)) for level in (100.0, 80.0)]
    rows = [[900, 1, *point, "A"] for hit in hits for point in zip(strain, hit, strict=True)]
    lab_rows = [[*PLAIN[:2], "strain", "stress_MPa", "test_id"], *rows]
    loaded = load_curves(write(tmp_path / "lab.csv", lab_rows), {}, DataOptions())
    assert (len(loaded.curves), len(loaded.later_hits)) == (1, 1)
