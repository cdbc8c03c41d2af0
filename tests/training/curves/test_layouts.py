"""Every layout of the same synthetic tests gives the law that they were made from."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flowstress.plugin import FlowstressError
from flowstress.training.curves.curve import as_points

SIZES = {"height_mm": 15.0, "diameter_mm": 10.0}


@settings(max_examples=20)
@given(
    separator=st.sampled_from([",", ";", "\t", "|", "  "]),
    decimal_comma=st.booleans(),
    title=st.sampled_from(["", "Hot compression, 3 March\n\n", "# exported\n"]),
    order=st.sampled_from(["recorded", "reversed", "shuffled", "by strain"]),
    columns=st.permutations(range(4)),
    sign=st.sampled_from([1, -1]),
    ending=st.sampled_from(["", "\n\n", "\nEnd of data\n"]),
)
def test_the_way_of_saving_changes_nothing(
    shared_lab, separator, decimal_comma, title, order, columns, sign, ending
):
    lab = shared_lab
    expected = as_points(lab.load(lab.table()).curves)
    rows = np.array(lab.rows())
    indices = {
        "recorded": slice(None),
        "reversed": slice(None, None, -1),
        "shuffled": np.random.default_rng(0).permutation(len(rows)),
        "by strain": np.argsort(rows[:, 2]),
    }
    rows = (rows[indices[order]] * [1, 1, sign, sign])[:, columns]
    body = "\n".join(separator.join(map(repr, row)) for row in rows.tolist())
    if decimal_comma and separator != ",":
        body = body.replace(".", ",")
    header = separator.join(lab.header[i].upper() for i in columns)
    path = lab.folder / "saved.txt"
    path.write_text(f"{title}{header}\n{body}{ending}", encoding="utf-8-sig", newline="\r\n")
    assert as_points(lab.load(path).curves) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize(
    ("header", "offset", "scales"),
    [
        (
            ["T (K)", "Strain rate [s⁻¹]", "True strain [%]", "True stress / GPa"],
            273.15,
            (100, 1e-3),
        ),
        (["Temp. °C", "ε̇ (1/s)", "ε (-)", "σ in N/mm²"], 0, (1, 1)),
        (
            ["Temperatur [°C]", "Umformgeschwindigkeit", "Umformgrad", "Fließspannung [MPa]"],
            0,
            (1, 1),
        ),
        (["温度(℃)", "应变速率", "真应变", "流变应力/MPa"], 0, (1, 1)),
        (["TemperatureC", "StrainRate", "strain (mm/mm)", "Stress (ksi)"], 0, (1, 0.1450377)),
    ],
)
def test_units_in_headers(lab, header, offset, scales):
    lab.check(lab.table(np.array(lab.rows()) * [1, 1, *scales] + [offset, 0, 0, 0], header))


def test_a_row_of_units_and_merged_cells(lab):
    rows = [row if row[2] == 0.0 else [None, None, *row[2:]] for row in lab.rows()]
    head = [["Temperature", "Rate", "Strain", "Stress"], ["°C", "1/s", "-", "MPa"]]
    lab.check(lab.workbook({"Notes": [["Batch 7"]], "Data": head + rows}))


def test_options_map_any_header(lab):
    path = lab.table(header=["Lämpötila (°C)", "Nopeus", "Venymä", "Jännitys"], separator=";")
    with pytest.raises(FlowstressError, match=r"Venymä.*--column strain=HEADER"):
        lab.load(path)
    columns = {"temperature": "lämpötila (°c)", "strain_rate": 2, "strain": "Venymä", "stress": "4"}
    with pytest.raises(FlowstressError, match="'Jännitys' gives no unit: say --unit stress=MPa"):
        lab.load(path, columns=columns)
    lab.check(path, columns=columns, units={"stress": "MPa"})


def test_engineering_measures(lab):
    rows = np.array(lab.rows())
    rows[:, 3] *= np.exp(rows[:, 2])
    rows[:, 2] = -100.0 * np.expm1(-rows[:, 2])
    lab.check(lab.table(rows, [*lab.header[:2], "Eng. strain (%)", "Eng. stress (MPa)"]))
    path = lab.table(rows, [*lab.header[:2], "Strain (%)", "Stress (MPa)"])
    with pytest.raises(FlowstressError, match=r"'Strain \(%\)' could be.*--measures"):
        lab.load(path)
    lab.check(path, measures="engineering")


def test_a_tension_test_ends_at_necking(lab):
    plastic = np.linspace(0.0, 0.5, 400)
    strain, stress = lab.with_loading(plastic, 500.0 * (0.02 + plastic) ** 0.25)
    rows = [[20, 0.01, np.expm1(e), s * np.exp(-e)] for e, s in zip(strain, stress, strict=True)]
    path = lab.table(rows, [*lab.header[:2], "Tensile strain", "Tensile stress (MPa)"])
    (curve,) = lab.load(path, measures="engineering").curves
    assert curve.strain[-1] == pytest.approx(0.23, abs=0.01)  # Considère's criterion.
    assert curve.stress == pytest.approx(500.0 * (0.02 + curve.strain) ** 0.25, rel=0.02)


@pytest.mark.parametrize(("sign", "start"), [(1, 0.0), (-1, 0.0), (-1, 31.0), (1, -2.0)])
def test_force_and_stroke_count_from_contact(lab, sign, start):
    rows = []
    for condition in lab.conditions:
        force, stroke = lab.force_and_stroke(*lab.curve(*condition))
        force, stroke = np.r_[np.zeros(8), force], np.r_[np.arange(8) / 10, 0.8 + stroke]
        rows += [
            [*condition, start + sign * s, sign * f] for s, f in zip(stroke, force, strict=True)
        ]
    path = lab.table(rows, [*lab.header[:2], "Stroke (mm)", "Load (kN)"])
    lab.check(path, **SIZES)
    with pytest.raises(FlowstressError, match="--height-mm"):
        lab.load(path)
    with pytest.raises(FlowstressError, match="whole height"):
        lab.load(path, height_mm=5.0, diameter_mm=10.0)


def side_by_side(lab, celsius):
    return np.transpose([v for rate in lab.rates for v in lab.curve(celsius, rate)]).tolist()


@pytest.mark.parametrize(
    ("name", "head"),
    [
        ("{}", [[0.01, 0.01, 1, 1, 10, 10]]),
        ("{} °C", [["Batch 7"], [0.01, None, 1, None, 10], ["strain", "stress"] * 3]),
        ("T={}", [["0.01/s", None, "1 s-1", None, "10 s⁻¹"], ["ε", "σ (MPa)"] * 3]),
    ],
)
def test_a_sheet_for_each_temperature(lab, name, head):
    lab.check(lab.workbook({name.format(t): head + side_by_side(lab, t) for t in lab.temperatures}))


def test_sheets_that_look_like_kelvin_are_not_guessed(lab):
    head = [[0.01, 0.01, 1, 1, 10, 10]]
    path = lab.workbook({t + 273.15: head + side_by_side(lab, t) for t in lab.temperatures})
    with pytest.raises(FlowstressError, match="--unit temperature=K"):
        lab.load(path)
    lab.check(path, units={"temperature": "K"})


def test_curves_that_share_a_strain_column(lab):
    strain = np.linspace(0.0, 0.7, 60)
    header = ["plastic strain", *(f"{t}C {rate}/s" for t, rate in lab.conditions)]
    stresses = [lab.stress(strain, rate, t) for t, rate in lab.conditions]
    lab.check(lab.table(np.transpose([strain, *stresses]), header))


def test_a_sheet_or_a_file_for_each_test(lab):
    header = ["True strain", "True stress (MPa)"]
    tests = {f"{t}C_{r}s-1": [header, *np.transpose(lab.curve(t, r))] for t, r in lab.conditions}
    lab.check(lab.workbook(tests))
    for name, rows in tests.items():
        lab.csv(rows, f"runs/Ti64_{name.replace('.', 'p')}.csv")
    lab.check(lab.folder / "runs")


def machine_record(lab, celsius, rate):
    """Time, force, stroke, strain, stress and temperature: heating under a preload, the hit, a
    hold while the load relaxes, and a release."""
    random = np.random.default_rng(celsius)
    strain, stress = lab.curve(celsius, rate, 400)
    preload = 0.1 * stress.max()
    strain, stress = strain[stress >= preload], stress[stress >= preload]
    hit = 100.0 + strain / rate
    time = np.r_[np.arange(500) / 5, hit, hit[-1] + np.arange(1, 301) / 10]
    rest = strain[-1] + np.r_[np.linspace(0, 0.004, 200), np.linspace(0.004, 0.3, 100)]
    strain = np.r_[0.6, np.linspace(0.015, 0.0, 499), strain, rest]
    stress = np.r_[np.full(500, preload), stress, stress[-1] * np.linspace(1, 0.6, 200), [0] * 100]
    heat = np.r_[np.linspace(20, celsius, 300), np.full(len(time) - 300, celsius)]
    heat += random.uniform(-2, 2) + random.normal(0, 0.3, len(time))
    stress *= 1.0 + random.normal(0, 0.002, len(time))
    return np.transpose([time, *lab.force_and_stroke(strain, stress), strain, stress, heat])


def write_exports(lab):
    names = ["Time", "Force", "Jaw", "Strain", "Stress", "TC1"]
    units = ["(sec)", "(kN)", "(mm)", "", "(MPa)", "(C)"]
    for i, condition in enumerate(lab.conditions):
        lab.csv([names, units, *machine_record(lab, *condition)], f"runs/Run{i}.csv")
    (lab.folder / "runs/readme.txt").write_text("Graphite foil on both ends.")
    return lab.folder / "runs"


def test_a_folder_of_exports_with_a_list_of_tests(lab):
    folder = write_exports(lab)
    listed = [[f"run{i}.CSV", *c, 15, 10, "A"] for i, c in enumerate([*lab.conditions, (800, 1)])]
    header = ["File", "temperature", "rate", "L_0", "D_0", "material"]
    lab.workbook({"Tests": [header, *listed]}, "runs/tests.xlsx")
    notes = " ".join(lab.check(folder, 0.03).notes)
    assert "no file here: 1" in notes
    assert "readme.txt" in notes

    from_force = {"columns": {"stress": "none", "strain": "none"}}
    with pytest.raises(FlowstressError, match="'L_0' gives no unit: say --unit length=mm"):
        lab.load(folder, **from_force)
    lab.check(folder, 0.03, units={"length": "mm"}, **from_force)

    listed[0][-1] = "B"
    lab.workbook({"Tests": [header, *listed]}, "runs/tests.xlsx")
    with pytest.raises(FlowstressError, match=r"several materials \(A; B\).*--select"):
        lab.load(folder)
    assert len(lab.load(folder, select="a").curves) == 14


def test_exports_without_a_list_take_their_conditions_from_their_signals(lab):
    """The thermocouples read up to 2 K off, and nothing says what was meant."""
    curves = lab.load(write_exports(lab)).curves
    found = [(curve.temperature - 273.15, curve.rate) for curve in curves]
    assert np.array(found) == pytest.approx(np.array(lab.conditions), rel=0.003)
    assert lab.error(curves) < 0.03


def test_a_fixed_width_export_in_latin_1(lab):
    time, force, _, strain, stress, heat = machine_record(lab, 950, 1.0).T
    names = ["No.", "Time", "Tem.1", "Force", "Strain", "kf (Def.)", "Phi  (D)"]
    units = ["", "s", "°C", "N", "%", "N/mm²", ""]
    columns = [
        np.arange(len(time)),
        time,
        heat,
        1e3 * force,
        -100 * np.expm1(-strain),
        stress,
        strain,
    ]
    rows = [names, units, *([f"{value:.5f}" for value in row] for row in np.transpose(columns))]
    lines = [r" C:\Data\test 12.asc", *("".join(f"{c:>14}" for c in row) for row in rows)]
    path = lab.folder / "soaked_1150C_hit_950C.asc"
    path.write_text("\n".join(lines), encoding="latin-1")
    (curve,) = lab.load(path).curves
    assert (curve.temperature, curve.rate) == (950 + 273.15, 1.0)
    assert lab.error([curve]) < 0.02


def test_facts_above_the_table(lab):
    force, stroke = lab.force_and_stroke(*lab.curve(950, 1.0))
    above = [["Temperature: 950 °C"], ["Strain rate", 1, "1/s"], ["Height (mm)", 15], ["D0 = 1 cm"]]
    path = lab.csv([*above, ["Stroke (mm)", "Force (kN)"], *zip(stroke, force, strict=True)])
    assert lab.error(lab.load(path).curves) < 0.01


@pytest.mark.parametrize("named", [True, False])
def test_repeats_of_unequal_length(lab, named):
    first = [[900, 1, *point] for point in np.transpose(lab.curve(900, 1.0))]
    second = [[*row[:3], 1.02 * row[3]] for row in first[:30]]
    rows = [[*row, name] for name, part in (("a", second), ("b", first)) for row in part]
    loaded = lab.load(lab.table(rows, [*lab.header, "test_id" if named else "remark"]))
    assert [round(curve.strain[-1], 2) for curve in loaded.curves] == [0.23, 0.7]


@pytest.mark.parametrize(("name", "period"), [("id", 10_000), ("Sample", 70)])
def test_a_column_that_numbers_the_points_is_not_a_test_id(lab, name, period):
    rows = [[i % period, *row] for i, row in enumerate(lab.rows())]
    lab.check(lab.table(rows, [name, *lab.header]))


def test_close_conditions_that_were_meant_stay_apart(lab):
    meant = [(900, 1.0), (905, 1.2), (987.5, 0.037)]
    rows = [[*c, *point] for c in meant for point in np.transpose(lab.curve(*c))]
    curves = lab.load(lab.table(rows)).curves
    assert [(c.temperature, c.rate) for c in curves] == [(t + 273.15, r) for t, r in meant]


def test_the_same_data_twice_counts_once(lab):
    path, copy = lab.table(), lab.table(name="copy.csv", separator=";")
    loaded = lab.check([path, path, copy])
    assert [file["name"] for file in loaded.provenance["files"]] == ["curves.csv", "copy.csv"]
    assert str(lab.folder) not in str(loaded.provenance)
