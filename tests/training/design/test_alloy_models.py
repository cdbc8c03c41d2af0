from dataclasses import replace

import numpy as np
import pytest

from flowstress.training.design import ModelOptions
from flowstress.training.design.models import nesting
from flowstress.training.design.models.explaining import explain
from flowstress.training.design.models.intervals import calibrate, regime_edges, regime_of
from flowstress.training.design.models.model import fit_model
from flowstress.training.design.models.regressors import alloy_folds
from flowstress.training.design.models.scoring import paper_split
from flowstress.training.design.options import REGRESSORS
from flowstress.training.design.pipeline import _model_warnings
from flowstress.training.design.synthetic import PLANTED

QUICK = ModelOptions(regressors=["svr", "knn"], folds=2, most_key_features=2)
EDGES = [2000.0, 4000.0]


def test_selection_finds_the_planted_descriptors_and_intervals_cover_new_alloys(synthetic):
    for data, fresh in zip(synthetic(), synthetic(2000, seed=99), strict=True):
        model = fit_model(data, ModelOptions(), EDGES)
        assert set(model.choice.selection.key) == set(PLANTED[data.name])
        assert list(model.choice.regressors) == list(REGRESSORS)
        assert max(model.choice.regressors.values()) < 0.3
        low, high = model.interval(fresh.weights, fresh.conditions)
        assert 0.92 < np.mean((low <= fresh.values) & (fresh.values <= high)) < 0.99


def test_a_planted_descriptor_that_was_dropped_as_redundant_is_put_back(synthetic):
    selection = fit_model(synthetic(seed=11)[1], QUICK, EDGES).choice.selection
    assert "mixing_enthalpy" in selection.redundant
    assert set(selection.key) == set(PLANTED["ductility"])


def test_held_out_alloys_cannot_change_their_own_predictions(synthetic):
    data = synthetic(50)[0]
    _, held_out = alloy_folds(data.alloys, QUICK.folds, QUICK.seed)[0]
    spoiled = data.values.copy()
    spoiled[held_out] = 3 * spoiled[held_out][::-1]
    first, second = (
        nesting.model_property(x, QUICK, threads=1).scores["grouped"].folds
        for x in (data, replace(data, values=spoiled))
    )
    assert not set(data.alloys[held_out]) & set(np.delete(data.alloys, held_out))
    assert np.array_equal(first[0].predicted, second[0].predicted)
    assert np.array_equal(first[0].interval, second[0].interval)
    assert not np.array_equal(first[1].predicted, second[1].predicted)


def test_a_random_split_flatters_noise_that_held_out_alloys_expose(synthetic):
    data = synthetic(60)[1]
    data = data.take(np.repeat(np.arange(len(data.values)), 4))
    noise = np.random.default_rng(0).uniform(10, 30, data.alloys.max() + 1)[data.alloys]
    options = replace(QUICK, regressors=["decision-tree"])
    result = nesting.model_property(replace(data, values=noise, conditions={}), options, threads=1)
    assert result.scores["paper"].r2 > 0.9
    assert result.scores["grouped"].r2 < 0.1
    assert "no better than the mean" in next(_model_warnings(result))


def test_a_model_that_only_knows_the_rate_is_said_to(synthetic):
    data = synthetic(80)[1]
    scatter = np.random.default_rng(0).normal(size=len(data.values))
    data = replace(data, values=data.conditions["strain_rate"] / 100 + scatter)
    result = nesting.model_property(data, QUICK, threads=1)
    assert result.scores["grouped"].r2 > 0.8
    assert "only the test conditions" in next(_model_warnings(result))


def test_the_papers_recipe_has_its_split_and_its_forest_spread(synthetic):
    data = synthetic(100)[1]
    train, test = split = paper_split(data.values, 55)
    assert len(test) == np.ceil(0.2 * len(data.values))
    assert sorted([*train, *test]) == list(range(len(data.values)))
    model = fit_model(data, replace(QUICK, regressors=["random-forest"]), EDGES, split)
    inputs = model.scaling.inputs(model.choice.features, data.weights, data.conditions)
    trees = model.scaling.values([tree.predict(inputs) for tree in model.estimator.estimators_])
    expected = trees.mean(axis=0) + np.outer([-1.96, 1.96], trees.std(axis=0))
    assert model.interval(data.weights, data.conditions) == pytest.approx(expected)


def test_trees_that_agree_on_every_training_row_still_give_sane_intervals(synthetic):
    data, fresh = synthetic(60)[1], synthetic(60, seed=1)[1]
    data = replace(data, values=np.round(data.values, -1))
    model = fit_model(data, replace(QUICK, regressors=["extra-trees"]), EDGES)
    widths = np.ptp(model.interval(fresh.weights, fresh.conditions), axis=0)
    assert 1.0 < widths.min() < widths.max() < 3 * np.ptp(data.values)


def test_shap_values_add_up_to_the_prediction_and_repeat(synthetic):
    model = fit_model(synthetic(60)[1], replace(QUICK, features="both"), EDGES)
    first, second = explain(model), explain(model)
    rest = model.scaling.values(model.estimator.predict(first.inputs)) - first.shap_values.sum(1)
    assert np.ptp(rest) < 1e-8
    assert np.array_equal(first.shap_values, second.shap_values)


def test_each_regime_with_enough_alloys_gets_its_own_width():
    regimes = np.repeat([0, 1, 2], [4000, 4000, 5])
    ratios = np.abs(np.random.default_rng(0).normal(size=len(regimes))) * (1 + 2 * regimes)
    narrow, wide, pooled = calibrate(ratios, np.arange(len(regimes)), regimes, 3)
    assert [narrow, wide] == pytest.approx([1.96, 3 * 1.96], rel=0.04)
    assert narrow < pooled < wide


def test_regimes_are_the_papers_where_the_rates_reach_them():
    assert regime_edges(np.array([1000.0, 5000.0]), None) == EDGES
    assert regime_edges(np.array([0.01, 10.0]), None) == [0.1, 1.0]
    assert list(regime_of(EDGES, [1999, 2000, 4000, 4001])) == [0, 1, 1, 2]
