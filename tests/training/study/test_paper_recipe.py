import dataclasses
import itertools

import numpy as np
import pytest
import torch

from flowstress.plugin import FlowstressError, Law
from flowstress.training.compilation.spline import compile_model
from flowstress.training.curves import curve
from flowstress.training.curves.loading import DataOptions, load_curves
from flowstress.training.models.domain import domain_of
from flowstress.training.models.paper_recipe import descent, train_paper
from flowstress.training.models.paper_recipe.networks import Restart, initial_parameters
from flowstress.training.models.paper_recipe.points import sample_points, sampling_strains
from flowstress.training.models.paper_recipe.prior import calibrate_prior
from flowstress.training.models.paper_recipe.settings import TABLE_3, Stage


def points_of(curves):
    return sample_points(curves, sampling_strains(curves))


def test_the_steps_are_those_of_pytorch():
    generator = np.random.default_rng(0)
    start, inputs = initial_parameters(generator), generator.normal(size=(150, 3))
    targets = np.sin(inputs).sum(axis=1)
    ours = descent.descend(start, inputs, targets, Stage(12, 64, 1e-3), np.random.default_rng(1))

    layers = [torch.nn.Linear(*widths) for widths in itertools.pairwise((3, 128, 128, 64, 1))]
    network = torch.nn.Sequential(*[m for layer in layers for m in (layer, torch.nn.SiLU())][:-1])
    torch.nn.utils.vector_to_parameters(torch.tensor(start).double(), network.parameters())
    optimiser = torch.optim.Adam(network.parameters(), 1e-3, weight_decay=1e-5)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, 12)
    x, y, generator = torch.tensor(inputs), torch.tensor(targets), np.random.default_rng(1)
    for _ in range(12):
        for batch in torch.tensor(generator.permutation(150)).split(64):
            optimiser.zero_grad()
            torch.nn.functional.mse_loss(network(x[batch])[:, 0], y[batch]).backward()
            optimiser.step()
        schedule.step()
    theirs = torch.nn.utils.parameters_to_vector(network.parameters()).detach().numpy()
    assert np.abs(theirs - start).mean() > 5e-3
    assert ours == pytest.approx(theirs, abs=1e-5)


@pytest.mark.parametrize("flushing", [False, True])
def test_the_processor_is_left_as_it_was_found(flushing):
    generator, threads = np.random.default_rng(0), torch.get_num_threads()
    if not torch.set_flush_denormal(flushing):
        pytest.skip("this processor cannot flush subnormals")
    try:
        start = initial_parameters(generator)
        descent.descend(start, np.ones((2, 3)), np.ones(2), Stage(1, 2, 1e-3), generator)
        assert (np.float32(1e-30) * np.float32(1e-10) == 0.0) == flushing
        assert torch.get_num_threads() == threads
    finally:
        torch.set_flush_denormal(False)


def test_sampling_averages_repeats_and_stops_where_a_curve_ends(curves, known_stress):
    first, second, *_ = made = curves(end=lambda celsius, rate: 0.32 if rate == 0.1 else 0.7)
    points = points_of([*made, dataclasses.replace(first, stress=2.0 * first.stress)])
    repeated, short = (points.at(c.temperature, c.rate) for c in (first, second))
    strains = 0.05 * np.arange(1, 13)
    assert points.strain[repeated] == pytest.approx(strains)
    assert points.stress[repeated] == pytest.approx(1.5 * known_stress(strains, 0.01, 900), 1e-3)
    assert points.strain[short] == pytest.approx(strains[:6])


def test_short_curves_are_sampled_in_twelve_smaller_steps(curves):
    strains = sampling_strains(curves(end=lambda celsius, rate: 0.24))
    assert strains == pytest.approx(0.02 * np.arange(1, 13))


def test_the_prior_recovers_a_known_law(curves):
    points = points_of(curves())
    prior = calibrate_prior(points)
    # The paper's α = β / n₁ is an approximation, so even exact curves leave a small error.
    assert np.abs(prior.log_stress(*points[:3]) - np.log(points.stress)).mean() < 0.02
    assert prior.constants(np.array(0.3)).activation_energy == pytest.approx(350e3, rel=0.02)
    assert prior.constants(np.array(3.0)) == prior.constants(np.array(0.6))


def test_the_prior_passes_over_a_strain_that_is_out_of_order(curves):
    points = points_of(curves())
    inverted = np.where(points.strain == 0.6, 1e4 / points.stress, points.stress)
    assert calibrate_prior(points._replace(stress=inverted)).strains[-1] == 0.55


def test_the_prior_has_the_authors_constants(shared):
    loaded = load_curves(shared("data/hot/tc4.xlsx"), {}, DataOptions()).curves
    prior = calibrate_prior(points_of([c for c in loaded if c.temperature < 1280]))
    assert prior.constants(np.array(0.3)) == pytest.approx((0.0138, 3.00, 568e3, 54.4), rel=0.02)


def test_stage_two_learns_what_the_prior_misses(curves):
    made = curves(factor=lambda celsius, rate: 1.25 if celsius in (950, 1000) else 1.0)
    points = points_of(made)
    settings = TABLE_3["rate"]._replace(stage_two=Stage(150, 64, 3e-3))
    restart = Restart(points, curve.tested_box(made), 0, settings)
    tuned, copied = (
        restart.train(variant).log_stress(*points[:3])
        for variant in ("physicsinit", "arrhenius-only")
    )
    prior, measured = calibrate_prior(points).log_stress(*points[:3]), np.log(points.stress)
    assert np.abs(copied - prior).mean() < 0.02
    assert np.abs(tuned - measured).mean() < 0.3 * np.abs(copied - measured).mean()


def test_a_network_depends_on_its_seed_and_not_on_the_order_of_training(curves):
    made = curves()
    box, points = curve.tested_box(made), points_of(made)
    restart = Restart(points, box, 3, TABLE_3["temperature"])
    restart.train("direct"), restart.train("arrhenius-only")
    stress = restart.train("physicsinit").log_stress(*points[:3])
    assert np.array_equal(train_paper(made, box, 3).log_stress(*points[:3]), stress)
    assert not np.array_equal(train_paper(made, box, 4).log_stress(*points[:3]), stress)


def test_the_network_compiles_and_its_document_takes_plain_strain(curves):
    made = curves()
    domain, points = domain_of(curve.tested_box(made)), points_of(made)
    network = train_paper(made, domain, 0)
    law = Law.create("synthetic", compile_model(network, domain)[0], model=network.to_document())
    saved = law.document["model"]
    values = np.column_stack([points.strain, np.log(points.rate), points.temperature])
    values = (values - saved["input_mean"]) / saved["input_scale"]
    for weights, biases in zip(saved["weights"], saved["biases"], strict=True):
        sums = values @ np.transpose(weights) + biases
        values = sums / (1.0 + np.exp(-sums))
    assert law.evaluate(*points[:3]).stress == pytest.approx(np.exp(sums[:, 0]), rel=2e-3)


@pytest.mark.parametrize(
    ("grid", "options", "message"),
    [
        ({}, {"variant": "best"}, "variant must be one of"),
        ({}, {"settings": "strain"}, "settings must be one of"),
        ({"rates": [1.0]}, {}, "two rates at one temperature"),
        ({"factor": lambda celsius, rate: 1.01 ** (celsius - 900)}, {}, "cannot be calibrated"),
    ],
)
def test_what_cannot_be_trained_is_named(curves, grid, options, message):
    made = curves(**grid)
    with pytest.raises(FlowstressError, match=message):
        train_paper(made, curve.tested_box(made), 0, **options)
