import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.constants import R

from flowstress.plugin import FlowstressError
from flowstress.training.design import descriptors
from flowstress.training.design.alloys import elements
from flowstress.training.design.alloys.composition import (
    alloy_name,
    as_weights,
    atomic_fractions,
    weights_from_atomic,
)

DESIGNED = "Ti-3.3Al-2V-1Mo-4.4Zr-2.1Sn-0.4Fe-0.2Nb-0.04Si"
ALLOYS = st.dictionaries(
    st.sampled_from(elements.SYMBOLS[1:]), st.integers(0, 5000).map(lambda x: x / 1000)
)


@pytest.mark.parametrize(
    ("name", "value", "digits"),
    [
        ("mo_equivalent", 3.56, 2),
        ("al_equivalent", 4.73, 2),
        ("size_difference", 2.38, 2),
        ("mixing_enthalpy", -7.87, 2),
        ("mixing_entropy", 4.525, 3),
        ("omega", 1.083, 3),
        ("valence_electrons", 3.985, 3),
    ],
)
def test_the_papers_alloy_has_its_check_values(name, value, digits):
    assert round(float(descriptors(DESIGNED)[name]), digits) == value


def test_an_equiatomic_binary_has_its_closed_forms():
    atomic = np.isin(elements.SYMBOLS, ["Ti", "Al"]) / 2
    values = descriptors(weights_from_atomic(atomic))
    assert values["mixing_enthalpy"] == pytest.approx(-30.0)
    assert values["mixing_entropy"] == pytest.approx(R * np.log(2))
    assert values["size_difference"] == pytest.approx(100 * 2 / 145)
    assert values["electronegativity_difference"] == pytest.approx(0.035)
    assert values["bulk_over_shear"] == pytest.approx((105.2 + 72.2) / (39.3 + 26.6))


def test_free_electron_energies_match_ashcroft_and_mermin():
    published = {"Cu": 7.00, "Nb": 5.32, "Fe": 11.1, "Mn": 10.9, "Al": 11.7, "Sn": 10.2}
    ours = dict(zip(elements.SYMBOLS, elements.FERMI_ENERGY, strict=True))
    assert {symbol: ours[symbol] for symbol in published} == pytest.approx(published, rel=0.015)


def test_oxygen_counts_in_the_aluminium_equivalent_but_not_in_the_moduli():
    pure, alloyed = descriptors("Ti"), descriptors("Ti-0.2O")
    assert alloyed["al_equivalent"] == pytest.approx(2.0)
    assert alloyed["shear_modulus"] == pytest.approx(pure["shear_modulus"])
    assert alloyed["size_difference"] > 1.0


@given(ALLOYS)
def test_any_alloy_has_17_finite_descriptors_alone_or_in_a_batch(additions):
    weights = as_weights(additions)
    alone, batch = descriptors(weights), descriptors(np.array([as_weights("Ti"), weights]))
    assert len(alone) == 17
    assert np.isfinite(list(alone.values())).all()
    assert {name: x[1] for name, x in batch.items()} == pytest.approx(alone, abs=1e-6)


@given(ALLOYS)
def test_names_and_atomic_fractions_give_the_alloy_back(additions):
    weights = as_weights(additions)
    assert as_weights(alloy_name(weights)) == pytest.approx(weights)
    assert weights_from_atomic(atomic_fractions(weights)) == pytest.approx(weights)


@pytest.mark.parametrize("name", ["Fe-6Al", "Ti-6Xx", "Ti-6Al-4Al", "Ti-60Al-50V", "Ti64"])
def test_a_wrong_name_is_refused(name):
    with pytest.raises(FlowstressError):
        as_weights(name)
