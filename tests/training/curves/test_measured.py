"""The public measured files."""

import numpy as np
import pytest

from flowstress.plugin import FlowstressError, load_properties
from flowstress.training.curves.curve import as_points

UNITS = {"units": {"temperature": "C", "stress": "MPa"}}
PLASTIC = {"strain": "plastic"}


@pytest.fixture(scope="module")
def tc4_curves(shared_lab, shared):
    return shared_lab.load(shared("data/hot/tc4.xlsx"))


@pytest.mark.parametrize(
    ("name", "options", "count"),
    [
        ("hot/steel-3cr2mo.csv", PLASTIC, 30),
        ("hot/steel-bst.csv", {}, 30),
        ("hot/ti64-babu-wide.csv", PLASTIC, 46),
        ("hot/ti64-digitised.csv", {}, 29),
        ("raw/steel-bst-no-units.csv", UNITS, 30),
        ("raw/ti-10-2-3-faulty.csv", {}, 38),
        ("raw/gleeble-aluminium", {}, 10),
        ("raw/dil805", {"heating": "none"}, 2),
        ("impact/copper-lanl.csv", PLASTIC, 6),
        ("impact/ti64-casem2018.csv", PLASTIC, 22),
        ("impact/ti64-chen2015.csv", PLASTIC, 30),
    ],
)
def test_curves_follow_their_records(lab, shared, name, options, count):
    loaded = lab.load(shared(f"data/{name}"), **options)
    assert len(loaded.curves) == count
    assert len(loaded.notes) <= 8
    for curve in loaded.curves:
        strain, stress = curve.test.strain, curve.test.stress
        flowing = (strain > 0.05) & (strain < curve.strain[-1]) & (stress > 0.3 * stress.max())
        assert np.mean(np.abs(curve.stress_at(strain[flowing]) / stress[flowing] - 1.0)) < 0.02
        assert curve.strain[-1] > 0.84 * strain[stress > 0.5 * stress.max()].max()
        assert curve.stress[-1] > 0.9 * curve.stress[-3]


def test_a_recorded_chill_is_taken_out_though_there_is_one_test_temperature(lab, shared):
    """The faster specimen cools by 29 K midway, and its stress rises in a hump there."""
    curve, strain = lab.load(shared("data/raw/dil805")).curves[1], np.linspace(0.15, 0.65, 20)
    assert np.ptp(curve.stress_at(strain)) < 0.6 * np.ptp(curve.uncorrected.stress_at(strain))


def test_annealed_copper_is_not_taken_for_a_soft_machine(lab, shared):
    path, strain = shared("data/impact/copper-lanl.csv"), np.linspace(0.05, 0.2, 16)
    for total, plastic in zip(lab.load(path).curves, lab.load(path, **PLASTIC).curves, strict=True):
        assert np.abs(total.stress_at(strain) / plastic.stress_at(strain) - 1.0).mean() < 0.03


def test_a_title_row_changes_nothing(lab, shared, tc4_curves):
    titled = lab.load(shared("data/raw/tc4-titled.xlsx"))
    assert np.array_equal(as_points(titled.curves), as_points(tc4_curves.curves))
    assert [flag.text[:13] for flag in titled.flags] == ["1010 °C, 1 /s"]


def test_the_differently_processed_copy_agrees_from_first_yield(lab, shared, tc4_curves):
    path = shared("data/raw/tc4-long-chinese-headers.xlsx")
    with pytest.raises(FlowstressError, match="'温度' gives no unit"):
        lab.load(path)
    for curve, original in zip(lab.load(path, **UNITS).curves, tc4_curves.curves, strict=True):
        error = np.abs(curve.stress / original.stress_at(curve.strain) - 1.0)
        assert error.mean() < 0.02
        assert error.max() < 0.1


def test_force_and_jaw_give_the_gleebles_own_stress(lab, shared):
    folder = shared("data/raw/gleeble-aluminium")
    options = {"columns": {"stress": "none", "strain": "none"}, "units": {"length": "mm"}}
    ours, theirs = (as_points(lab.load(folder, **o).curves)[3] for o in (options, {}))
    assert ours[:, 12:36] == pytest.approx(theirs[:, 12:36], rel=0.01)
    # Past a strain of 0.55 the two drift apart in two of the ten tests, to 1.4% at their ends.
    assert ours[:, 36:] == pytest.approx(theirs[:, 36:], rel=0.02)
    # Below a strain of 0.08 the load rings, and a slight shift of the origin shows.
    assert ours[:, :12] == pytest.approx(theirs[:, :12], rel=0.08)


def test_the_faults_in_the_faulty_file_are_found(lab, shared):
    path = shared("data/raw/ti-10-2-3-faulty.csv")
    left_out = [test.label for test, _ in lab.load(path).left_out]
    assert left_out == ["775 °C, 0.01 /s", "775 °C, 0.1 /s"]
    flags = lab.load(path, keep="775C").flags
    assert [flag.text for flag in flags if flag.kind == "duplicate"] == [
        "775 °C, 0.1 /s and 775 °C, 1 /s",
        "775 °C, 0.001 /s and 775 °C, 0.01 /s",
    ]
    assert sum(flag.text.startswith("850 °C") and "825 °C" in flag.text for flag in flags) == 5


@pytest.mark.parametrize("material", [False, True])
@pytest.mark.parametrize(
    ("name", "preset"),
    [
        ("hot/al-2024.csv", "aluminium"),
        ("hot/al-2219.csv", "aluminium"),
        ("hot/steel-crno.csv", "steel"),
        ("hot/ti64-babu-wide.csv", "titanium"),
        ("hot/ti64-table.csv", "titanium"),
        ("impact/steel-304l-tension.csv", "steel"),
        ("impact/steel-rate-upturn.csv", "steel"),
        ("impact/ti64-nemat-nasser2001.csv", "titanium"),
        ("raw/gleeble-aluminium", "aluminium"),
        ("simulated/steel-compression", "steel"),
    ],
)
def test_real_features_pass_every_check(lab, shared, name, preset, material):
    loaded = lab.load(shared(f"data/{name}"), load_properties(preset) if material else {})
    assert loaded.left_out == loaded.later_hits == []
    assert not any("give" in c.corrections or c.test.stretches for c in loaded.curves)
