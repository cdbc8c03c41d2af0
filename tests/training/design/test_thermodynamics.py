import numpy as np
import pytest
from scipy.constants import R
from scipy.optimize import brentq

from flowstress.plugin import FlowstressError
from flowstress.training.design import Database, mixture_estimates
from flowstress.training.design.alloys.composition import as_weights, atomic_fractions

# Invented ideal solutions: Ti transforms at 1150 K and melts at 1950 K, and V is stable as β.
IDEAL = """
ELEMENT VA VACUUM 0 0 0 !
ELEMENT TI HCP_A3 47.867 0 0 !
ELEMENT V BCC_A2 50.942 0 0 !
FUNCTION BASE 1 -25*T*LN(T); 6000 N !
PHASE LIQUID % 1 1 !
CONST LIQUID : TI,V : !
PHASE BCC_A2 % 2 1 3 !
CONST BCC_A2 : TI,V : VA : !
PHASE HCP_A3 % 2 1 0.5 !
CONST HCP_A3 : TI,V : VA : !
PARAMETER G(HCP_A3,TI:VA;0) 1 BASE-4600+4*T; 6000 N !
PARAMETER G(HCP_A3,V:VA;0) 1 BASE+8000; 6000 N !
PARAMETER G(BCC_A2,TI:VA;0) 1 BASE; 6000 N !
PARAMETER G(BCC_A2,V:VA;0) 1 BASE; 6000 N !
PARAMETER G(BCC_A2,TI,V:VA;0) 1 0; 6000 N !
PARAMETER G(LIQUID,TI;0) 1 BASE+15600-8*T; 6000 N !
PARAMETER G(LIQUID,V;0) 1 BASE+15600-8*T; 6000 N !
"""


def test_an_ideal_binary_has_its_closed_forms_and_what_it_lacks_is_named(tmp_path):
    (tmp_path / "ideal.tdb").write_text(IDEAL)
    found = Database(tmp_path / "ideal.tdb").calculate("Ti-5V-0.001O")
    titanium, _, vanadium = atomic_fractions(as_weights("Ti-5V"))[:3]

    def alpha_forming(t):
        return titanium * np.exp((4600 - 4 * t) / R / t) + vanadium * np.exp(-8000 / R / t) - 1

    assert found.transus == pytest.approx(brentq(alpha_forming, 500, 1150), abs=1.5)
    assert found.melting_temperature == pytest.approx(1950, abs=1.5)
    assert found.specific_heat == pytest.approx([25 / 0.04801] * len(found.temperatures), rel=1e-3)
    assert max(found.apparent_heat) > 10 * found.specific_heat[0]
    assert np.sum(list(found.fractions.values()), axis=0) == pytest.approx(1.0)
    assert found.lacking == ["the element O", "Ti-V (alpha, liquid)"]


def test_cost507_gives_its_known_transus_and_lacks_titanium_zirconium(shared):
    database = Database(shared("data/alloys/COST507.tdb"))
    found = database.calculate("Ti-6Al-4V")
    assert found.transus - 273.15 == pytest.approx(942, abs=1.5)
    assert found.lacking == []
    assert database.calculate("Ti-4Zr").lacking == ["Ti-Zr"]


def test_mixture_estimates_are_labelled_and_near_the_papers_values():
    found = mixture_estimates("Ti-3.3Al-2V-1Mo-4.4Zr-2.1Sn-0.4Fe-0.2Nb-0.04Si")
    ours = [found.melting_temperature, found.density, *found.specific_heat]
    assert ours == pytest.approx([1901.27, 4540, 521], rel=0.015)
    assert "estimate" in found.source and found.transus is None


@pytest.mark.parametrize(
    ("text", "message"),
    [("Al,V\n6,4\n!", "not a TDB file"), (IDEAL.replace("HCP_A3", "HEX"), "no phase HCP_A3")],
    ids=["table", "no alpha"],
)
def test_a_wrong_database_is_refused(tmp_path, text, message):
    (tmp_path / "wrong.tdb").write_text(text)
    with pytest.raises(FlowstressError, match=f"wrong.tdb: .*{message}"):
        Database(tmp_path / "wrong.tdb")
