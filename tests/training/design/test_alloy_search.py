import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from flowstress.plugin import FlowstressError
from flowstress.training.design import ModelOptions, SearchOptions
from flowstress.training.design.alloys.composition import as_weights, by_element
from flowstress.training.design.models.model import fit_model
from flowstress.training.design.searching.region import Neighbours, Region, design_conditions
from flowstress.training.design.searching.search import hypervolume, search
from flowstress.training.design.synthetic import MOST, true_front, true_properties

TESTED = [np.array([by_element({}), by_element(MOST)])]


def test_the_search_reaches_a_front_known_in_closed_form():
    # Al and Sn share an [Al]eq of 2, so the front is a straight line over a triangle of area 2 × 6
    # / 2, less the corner that Sn's bound of 4 cuts off. Zr only uses up the allowance.
    region = Region(TESTED, SearchOptions(al_equivalent=(0, 2), population=200))
    front = search(lambda weights: weights[:, [1, 7]], region, seed=1)
    assert 0.98 < hypervolume(front.properties, np.zeros(2)) / (6 - 2 / 3) <= 1.0
    assert front.stagnated


def test_alloys_designed_from_the_table_truly_reach_98_percent_of_the_front(synthetic):
    datasets = synthetic()
    models = [fit_model(data, ModelOptions(), []) for data in datasets]
    region = Region([data.weights for data in datasets], SearchOptions())

    def predicted(weights):
        return np.column_stack([x.predict(weights, {"strain_rate": 3000.0}) for x in models])

    found = true_properties(search(predicted, region, seed=55).weights, 3000.0)
    truth = true_front(region, 3000.0)
    corner = truth.min(axis=0)
    assert 0.98 < hypervolume(found, corner) / hypervolume(truth, corner) < 1.002


@given(
    total=st.floats(6.0, 30.0),
    mo=st.floats(1.5, 8.0),
    al=st.floats(3.0, 9.0),
    least_al=st.floats(0.0, 2.0),
    iron=st.floats(0.0, 3.0),
)
def test_every_alloy_meets_the_constraints_and_sums_to_100(total, mo, al, least_al, iron):
    options = SearchOptions(
        mo_equivalent=(0.5, mo),
        al_equivalent=(0.0, al),
        total_alloying=total,
        bounds={"al": (least_al, 6.0), "Si": (0.125, 0.125), "Cr": (0.0, 0.0)},
        mo_coefficients={"Fe": iron},
        population=30,
        generations=4,
    )
    weights = search(lambda x: true_properties(x, 3e3), Region(TESTED, options), seed=0).weights
    _, Al, V, Mo, Zr, Fe, Si, Sn, Nb, Cr = weights[:, :10].T
    assert weights.sum(axis=1) == pytest.approx(100.0, abs=1e-9)
    assert np.all(weights >= 0.0) and np.all(100.0 - weights[:, 0] <= total + 1e-8)
    assert np.all(
        np.abs(Mo + 0.67 * V + 0.28 * Nb + iron * Fe - (mo + 0.5) / 2) <= (mo - 0.5) / 2 + 1e-8
    )
    assert np.all(Al + Sn / 3 + Zr / 6 <= al + 1e-8)
    assert np.all((least_al - 1e-8 <= Al) & (Al <= 6.0))
    assert Si == pytest.approx(0.125) and not Cr.any() and not weights[:, 10:].any()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"mo_equivalent": (40, 50)}, "no composition"),
        ({"bounds": {"Ta": (0, 5)}}, "Ta is not in the tests"),
        ({"bounds": {"Xx": (0, 5)}}, "'Xx' is not one of"),
        ({"bounds": {"Al": (5, 2)}}, "upper bound of Al"),
        ({"total_alloying": 0.0}, "no element free"),
        ({"total_alloying": float("nan")}, "total_alloying"),
    ],
)
def test_impossible_limits_are_refused(options, message):
    with pytest.raises(FlowstressError, match=message):
        Region(TESTED, SearchOptions(**options))


def test_a_rate_must_lie_within_the_tests_of_both_properties(synthetic):
    strength, ductility = synthetic()
    datasets = [strength, ductility.take(ductility.conditions["strain_rate"] <= 2500)]
    assert design_conditions(datasets, SearchOptions()) == {"strain_rate": 2500.0}
    for options in ({"rate": 3000}, {"rate": 500}, {"rate": np.nan}, {"temperature": 300}):
        with pytest.raises(FlowstressError, match="outside the data"):
            design_conditions(datasets, SearchOptions(**options))


def test_distance_is_zero_at_a_tested_alloy_and_large_far_away(synthetic):
    data = synthetic()[0]
    neighbours, alloys = Neighbours([data]), np.array([data.weights[7], as_weights("Ti-20V")])
    at, far = neighbours.distance(alloys)
    assert at == 0.0 and far > 3.0
    assert np.array_equal(neighbours.nearest(alloys)[0], data.weights[7])
