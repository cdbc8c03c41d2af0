import pytest
from hypothesis import given
from hypothesis import strategies as st

from flowstress.plugin import Law, johnson_cook
from flowstress.plugin.caveats import caveats

KEYS = "files name flags text left_out test cause design warnings notes spline overridden held_out"
KEYS += " fitted_error held_out_error largest_change description credit assumptions"
SECTIONS = st.recursive(
    st.none() | st.text(max_size=5) | st.floats(-9, 9) | st.integers(-9, 9),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(KEYS.split()), inner),
)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("tc4", ["800 to 1010 °C, 0.001 to 10 /s", "on the slowest", "1010 °C, 1 /s", "friction"]),
        ("copper-johnson-cook", ["second-hand", "not state a tested range", "No error"]),
        ("ti64-jc-p4", ["Chen et al.", "held-out", "taken as adiabatic"]),
    ],
)
def test_the_built_in_laws(name, words):
    text = " ".join(caveats(Law.load(name)))
    assert [word for word in words if word not in text] == []


def test_synthetic_data_and_curves_left_out(tc4):
    left_out = [{"test": f"test {i}", "cause": "excluded"} for i in range(9)]
    lines = caveats(tc4.replace(provenance={"synthetic": True, "left_out": left_out}))
    assert "SYNTHETIC" in lines[0] and lines[-1].endswith("test 5; and 3 more (excluded).")


@given(SECTIONS, SECTIONS)
def test_sections_of_any_form_give_sentences(provenance, validation):
    law = johnson_cook(100, 50).replace(provenance=provenance, validation=validation)
    lines = caveats(law)
    assert len(lines) >= 2 and all(isinstance(line, str) for line in lines)
