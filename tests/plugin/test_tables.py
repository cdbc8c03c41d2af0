"""Headers and cells mean what they say, whole."""

import pytest

from flowstress.plugin import FlowstressError
from flowstress.plugin.tables.headers import OTHER, Headers
from flowstress.plugin.tables.opening import read_sheets
from flowstress.plugin.tables.table import Header, Table

HEADERS = Headers()


@pytest.mark.parametrize(
    ("header", "quantity", "two_is"),
    [
        ("log strain rate", "strain_rate", 100.0),
        ("lg(ε̇ / s⁻¹)", "strain_rate", 100.0),
        ("ln_rate", "strain_rate", 7.389056),
        ("Strain rate (10³ s⁻¹)", "strain_rate", 2000.0),
        ("strain_rate_per_min", "strain_rate", 1 / 30),
        ("log strain", "strain", 2.0),
        ("Strain (‰)", "strain", 2e-3),
        ("Strain [µm/m]", "strain", 2e-6),
        ("Strain (×10^-3)", "strain", 2e-3),
        ("Strain 1 (%)", "strain", 0.02),
        ("Time (µsec)", "time", 2e-6),
        ("t / ms", "time", 2e-3),
        ("Fließspannung kf in N/mm²", "stress", 2.0),
        ("Stress (kg/mm2)", "stress", 19.6133),
        ("Stress (10^8 Pa)", "stress", 200.0),
        ("Load (lb)", "force", 8.896443),
        ("TEMP_DEG_C", "temperature", 275.15),
    ],
)
def test_a_header_gives_its_quantity_and_scale(header, quantity, two_is):
    column = HEADERS.read(header)
    assert (column.quantity, column.convert(2.0)) == (quantity, pytest.approx(two_is))


@pytest.mark.parametrize(
    "header",
    [
        "1000/T (1/K)",
        "T/Tm",
        "-log rate",
        "strain^2",
        "strain x 10^3",
        "Strain (×10³)",
        "Stress (mPa)",
        "Stress (bar)",
        "Shear stress (MPa)",
        "Engineering plastic strain",
        "Tensile compressive strain",
        "Heating rate (K/s)",
    ],
)
def test_a_header_that_is_understood_in_part_gives_no_numbers(header):
    column = HEADERS.read(header)
    assert column is None or column.quantity == OTHER or not column.has_unit


def test_each_qualifier_counts():
    column = HEADERS.read("Engineering tensile stress (MPa)")
    assert (column.measure, column.loading) == ("engineering", "tension")


def values(tmp_path, text, encoding="utf-8", given=None):
    (path := tmp_path / "table.txt").write_text(text, encoding=encoding)
    (sheet,) = read_sheets(path, HEADERS.count_known, given)
    return [list(x) for x in Table.under(Header.find(sheet, HEADERS)).values("strain", "stress")]


@pytest.mark.parametrize(
    "text",
    [
        'strain,stress_MPa\n0.1,950.5\n0.2,"1,050"\n',
        "strain;stress_MPa\n0,1;950,5\n0,2;1.050\n",
        "strain;stress_MPa\n0,1;950,5\n0,2;1 050,0\n",
        "strain;stress_MPa\n0.1;950.5\n0.2;1'050\n",
        "sep=;\nstrain;stress\n10%;950,5 MPa\n20%;1050 MPa\n",
        "strain,stress_MPa\n1.0D-01,9.505E+02\n'0.2,1050\nTotal,2000.5\n\nEnd of test 12\n",
        "True,True\nstrain,stress\n%,GPa\n10,0.9505\n20,1.05\n",
        '"strain" "stress (MPa)"\n"1" 0.1 950.5\n"2" 0.2 1050\n',
        "strain,stress_MPa\n1,0.1,950.5\n2,0.2,1050\n",
        "# strain stress_MPa\n0.1 950.5\n# paused for 2 s\n0.2 1050\n",
        "True strain\tTrue stress (MPa)\n0.1   950.5\n0.2   1050\n",
        "  Phi  /  Fließspannung kf\n  -  MPa\n 7  0.1  950.5\n 8  0.2  1050\n",
        "0,5 l oil\nStrain Stress_MPa\n0,1 950,5\n0,2 1050\n\x1a",
    ],
)
def test_a_table_as_it_is_saved(tmp_path, text):
    assert values(tmp_path, text) == [pytest.approx([0.1, 0.2]), pytest.approx([950.5, 1050.0])]


def test_an_encoding_that_is_not_detected_can_be_named(tmp_path):
    text = "Деформация;Напряжение (МПа)\n0,1;950\n0,2;960\n"
    with pytest.raises(FlowstressError, match="--encoding"):
        values(tmp_path, text, "cp1251")
    assert values(tmp_path, text, "cp1251", "cp1251")[1] == [950.0, 960.0]
    with pytest.raises(FlowstressError, match="unknown encoding"):
        values(tmp_path, text, "cp1251", "cyrilic")
