import numpy as np
import openpyxl
import pytest

from flowstress.plugin import FlowstressError
from flowstress.training.design import TableOptions
from flowstress.training.design.alloys.composition import alloy_name, as_weights
from flowstress.training.design.tables.dataset import assemble, group_alloys
from flowstress.training.design.tables.table import read_tables

CLEAN = (
    "Al,V,strain_rate,temperature_K,strength_MPa,ductility_percent\n"
    "6,4,3000,298.15,1500,20\n5.5,0,1000,373.15,1250,25\n"
)


@pytest.fixture
def read(tmp_path):
    def run(*texts, name="strength", **options):
        paths = [tmp_path / f"table{i}.csv" for i in range(len(texts))]
        for path, text in zip(paths, texts, strict=True):
            path.write_text(text, encoding="utf-8")
        reading = TableOptions(**options)
        return assemble(name, read_tables(paths, reading), reading)

    return run


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "Al,V,Strain rate,Temperature,Strength,Ductility\nwt%,wt%,1/s,°C,MPa,%\n"
        "6,4,3000,25,1500,20\n5.5,0,1000,100,1250,25\n",
        "Our tests\n\nAL (wt%);v (wt%);Strain rate (s⁻¹);T (°C);UTS [GPa];Fracture strain\n"
        "6;4;3000;25;1,5;0,2\n\n5,5;;1000;100;1,25;0,25\n",
        "Ti,w(Al)/%,Vanadium,n,rate,Temp (K),Yield strength (MPa),Peak stress (MPa),Elongation %\n"
        "bal.,6,4,3,3000,298.15,900,1500,20\n94.5,5.5,-,3,1000,373.15,800,1250,25\n",
        "Alloy,strain rate,temperature_C,strength (MPa),ductility (%)\n"
        "Ti-6Al-4V,3000,25,1500,20\nTi–5.5Al,1000,100,1250,25\n",
        "Alloy,O (wt%),Dynamic strain rate (1/s),Experimental temperature (°C),Rm strength (N/mm²),"
        "El (%)\nTi-6Al-4V,0,3000,25,1500,20\nTi-5.5Al,,1000,100,1250,25\n",
        "Alloy (at%),Al mass fraction (%),V,rate,T (K),strain rate sensitivity,UTS (MPa),El (%)\n"
        "Ti-10Al-4V,6,4,3000,298.15,0.02,1500,20\nB2,5.5,0,1000,373.15,0.03,1250,25\n"
        "Average,5.75,2,2000,335.65,0.025,1375,22.5\n",
    ],
)
def test_tables_as_users_save_them_read_alike(read, text):
    data, _ = read(text)
    assert [alloy_name(x) for x in data.weights] == ["Ti-6Al-4V", "Ti-5.5Al"]
    assert data.values == pytest.approx([1500, 1250])
    assert data.conditions["strain_rate"] == pytest.approx([3000, 1000])
    assert data.conditions["temperature_K"] == pytest.approx([298.15, 373.15])
    assert read(text, name="ductility")[0].values == pytest.approx([20, 25])


def test_atomic_percent_becomes_weight_percent(read):
    stated = read("Al (at%),strength_MPa\n50,900\n")[0]
    told = read("Al,strength_MPa\n50,900\n", composition="at%")[0]
    titled = read(",Composition (at.%),\nNo,Al,strength_MPa\n1,50,900\n")[0]
    assert [x.weights[0, 1] for x in (stated, told, titled)] == pytest.approx([36.05] * 3, abs=0.01)
    assert read("Tested at 5% strain\nAl,strength_MPa\n50,900\n")[0].weights[0, 1] == 50


def test_names_give_the_elements_that_have_no_column(read):
    data, findings = read("Alloy,O,Fe,UTS (MPa)\nTi-6Al-4V-0.3Fe,0.12,0.2,900\nTC11,0.1,0.1,990\n")
    assert [alloy_name(x) for x in data.weights] == ["Ti-6Al-4V-0.2Fe-0.12O"]
    assert [x.fault for x in findings] == ["no usable composition"]


def test_each_property_may_have_a_table_or_a_sheet_of_its_own(read, tmp_path):
    texts = "Al,rate,strength_MPa\n6,3000,1500\n", "V,ductility (%)\n4,20\n3,22\n"
    assert list(read(*texts)[0].conditions) == ["strain_rate"]
    assert read(*texts, name="ductility")[0].conditions == {}
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    for text in texts:
        sheet = book.create_sheet()
        for line in text.splitlines():
            sheet.append([int(x) if x.isdecimal() else x for x in line.split(",")])
    book.save(tmp_path / "both.xlsx")
    tables = read_tables([tmp_path / "both.xlsx"], TableOptions())
    assert assemble("ductility", tables, TableOptions())[0].values == pytest.approx([20, 22])


def test_columns_can_be_named(read):
    text = "Al,UTS (MPa),Rm (MPa),Grain size (um)\n6,900,950,12\n"
    data, _ = read(text, strength="rm (mpa)", conditions=["Grain size (um)"])
    assert data.values == [950]
    assert data.conditions == {"Grain size (um)": [12]}


def test_faults_are_reported_with_their_lines_and_what_was_done(read):
    good = "".join(f"{i},,1000,{1000 + i}\n" for i in range(1, 31))
    faulty = "1,,1000,1001\n2,,1000,1010\n3,,1000,\n4,,,1004\n5,3,1000,1005\n6.5,,1000,10060\n"
    text = f"Al,Zn,rate,strength_MPa\n{good}{faulty}7.5,,1000,1600\n"
    data, findings = read(text)
    assert {x.fault: (x.action, x.places[0].split()[-1], len(x.places)) for x in findings} == {
        "duplicate of an earlier row": ("left out", "32", 1),
        "repeat test with another result": ("kept", "33", 1),
        "no strength": ("left out", "34", 1),
        "no strain_rate": ("left out", "35", 1),
        "no usable composition": ("left out", "36", 1),
        "outlier by a factor of 5, taken for a slip": ("left out", "37", 1),
        "outlier": ("kept", "38", 1),
    }
    assert len(data.values) == 32
    assert 1600 not in read(text, drop_outliers=True)[0].values


def test_an_empty_cell_is_unknown_in_a_table_that_writes_its_zeros(read):
    data, findings = read("Al,V,O,strength_MPa\n6,0,,900\n0,4,0.1,800\n,4,0.1,950\n")
    assert list(data.values) == [900, 800]
    assert [x.fault for x in findings] == ["no usable composition"]


def test_heats_of_one_alloy_are_one_group():
    names = ["Ti-6Al-4V", "Ti-6.11Al-4.02V-0.1Fe", "Ti-6Al-2V"]
    first, heat, other = group_alloys(np.array([as_weights(x) for x in names]), 0.5)
    assert first == heat != other


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no header row"),
        ("a,b\n1,2\n", "no header row"),
        ("Al,strength_MPa\n", "line 1: no rows under the header"),
        ("Al,strength_MPa\n" + "6,900\n" * 5001, "5,000 rows"),
        ("Al,strength\n6,900\n", "line 1: 'strength' states no unit"),
        ("Al,temperature,strength_MPa\n6,20,900\n", "'temperature' states no unit"),
        ("Al,strain rate (mm/min),strength_MPa\n6,20,900\n", r"write strain rate \(1/s\)"),
        ("Al,strain rate (x1000/s),strength_MPa\n6,3,900\n", r"write strain rate \(1/s\)"),
        ("Al,x_Mo,strength_MPa\n6,0.02,900\n", "line 1: 'x_Mo' states no unit"),
        ("Al,strength_MPa,El (%)\n6,900,0.12\n", "below 1, as fractions are"),
        ("Al,UTS (MPa),flow stress (MPa)\n6,900,950\n", "choose one with --strength"),
        ("Al,strength_MPa\n6,900\nsix,900\n", "line 3: Al is 'six'"),
        ("Al,strength_MPa\n6,0\n", "line 2: 'strength_MPa' cannot be 0"),
        ("Al,V,strength_MPa\n60,50,900\n", "line 2: .* total 100% or more"),
        ("Ti,Al,strength_MPa\n0.94,0.06,900\n", "line 2: the elements do not total 100%"),
        ("Al (at%),V (wt%),strength_MPa\n6,4,900\n", "both in wt% and in at%"),
        ("Al,strength_MPa\n6,5,900\n", "line 2: more cells than headers"),
        ("Alloy,strength_MPa\nTC4,900\n", "line 2: 'TC4' is not a composition"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_table_is_refused_with_its_place_and_cause(read, text, message):
    with pytest.raises(FlowstressError, match=f"table0.csv.*{message}"):
        read(text)


@pytest.mark.parametrize(
    ("file", "name", "rows"),
    [("ti-hot-strength.csv", "strength", 664), ("ti-biomedical.csv", "ductility", 246)],
)
def test_every_row_of_the_real_tables_is_accounted_for(shared, file, name, rows):
    tables = read_tables([shared(f"data/alloys/{file}")], TableOptions())
    data, findings = assemble(name, tables, TableOptions())
    assert len(data.values) > rows / 3
    assert len(data.values) + sum(len(x.places) for x in findings if x.action != "kept") == rows
