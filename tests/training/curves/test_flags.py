"""Suspect curves are pointed out, sound ones are not, and the user can leave any out."""

import numpy as np
import pytest

from flowstress.plugin import FlowstressError


def scaled(rows, condition, factor):
    return [[*row[:3], row[3] * (factor if row[:2] == condition else 1.0)] for row in rows]


def flagged(loaded):
    return {(flag.kind, *(curve.test.label for curve in flag.curves)) for flag in loaded.flags}


def test_sound_curves_raise_no_flag(lab):
    loaded = lab.load(lab.table())
    assert loaded.flags == []
    assert len(loaded.notes) == 2


def test_a_curve_out_of_order(lab):
    loaded = lab.load(lab.table(scaled(lab.rows(), [1000, 1.0], 1.7)), keep="1000C,1/s")
    assert flagged(loaded) == {
        ("temperature order", "950 °C, 1 /s", "1000 °C, 1 /s"),
        ("rate order", "1000 °C, 1 /s", "1000 °C, 10 /s"),
    }


def test_a_curve_pasted_under_another_condition(lab):
    rows = lab.rows()
    rows += [[1150, 10.0, *row[2:]] for row in rows if row[:2] == [1000, 0.01]]
    assert ("duplicate", "1000 °C, 0.01 /s", "1150 °C, 10 /s") in flagged(lab.load(lab.table(rows)))


def test_a_bar_curves_early_ringing_raises_no_flag(lab):
    strain = np.linspace(0.0, 0.15, 300)
    wave = 1.0 + 0.15 * np.exp(-(((strain - 0.03) / 0.015) ** 2))
    curves = {20: 300.0 + 0.0 * strain, 100: 297.0 * wave}
    rows = [[t, 2000, *point] for t, s in curves.items() for point in zip(strain, s, strict=True)]
    assert lab.load(lab.table(rows), strain="plastic").flags == []


def test_repeats_that_disagree(lab):
    rows = lab.rows()
    rows += [[*row[:3], 1.15 * row[3]] for row in rows if row[:2] == [900, 10.0]]
    (flag,) = lab.load(lab.table(rows)).flags
    assert flag.text == "900 °C, 10 /s and its repeats, by 15%"


def test_a_test_that_ran_at_another_rate(lab):
    rows = [[*row, row[2] / (6.0 if row[:2] == [900, 10.0] else row[1])] for row in lab.rows()]
    (flag,) = lab.load(lab.table(rows, [*lab.header, "time_s"])).flags
    assert flag.text == "900 °C, 10 /s ran at 6 /s"


def test_a_missing_yield_region_is_noted(lab):
    rows = [row for row in lab.rows() if row[:2] != [900, 1.0] or row[2] > 0.1]
    assert any("not shown by 900 °C, 1 /s" in note for note in lab.load(lab.table(rows)).notes)


@pytest.mark.parametrize(
    ("text", "count"),
    [("1000C,1/s", 1), ("1000 °C, 1 /s", 1), ("1273.15K", 3), ("0.01/s", 5), ("T1000-1.0", 1)],
)
def test_exclusion(lab, text, count):
    rows = [[*row, f"t{row[0]}-{row[1]}"] for row in lab.rows()]
    loaded = lab.load(lab.table(rows, [*lab.header, "test_id"]), exclude=[text])
    assert len(loaded.curves) == 15 - count
    assert [entry["cause"] for entry in loaded.provenance["left_out"]] == ["excluded"] * count


@pytest.mark.parametrize("text", ["1000", "1000C,1", "700C", "1000C,5/s"])
def test_an_exclusion_that_matches_nothing_is_an_error(lab, text):
    with pytest.raises(FlowstressError, match="no such test"):
        lab.load(lab.table(), exclude=[text])
