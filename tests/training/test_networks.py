"""The default training and its compilation, on a synthetic law."""

import itertools

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from flowstress.plugin import Box, Law
from flowstress.training.compilation.spline import SCORING_TOLERANCE, TOLERANCE, compile_model
from flowstress.training.curves import curve
from flowstress.training.models.descent import Descent
from flowstress.training.models.domain import domain_of, sample, to_unit_cube
from flowstress.training.models.network import as_layers
from flowstress.training.models.paper_recipe.networks import initial_parameters
from flowstress.training.models.physicsinit import Lesson, train_many

TESTED = Box((0.0, 0.6), (0.01, 10.0), (1100.0, 1300.0))
DOMAIN = domain_of(TESTED)


def known(strain, rate, temperature):
    """ln σ of a sinh law with hardening, and a step like a transus."""
    zener = rate * np.exp(42e3 * (1.0 / temperature - 1.0 / 1200.0))
    step = 0.15 * np.tanh((temperature - 1220.0) / 30.0)
    return np.log(90.0 * np.arcsinh(zener**0.22)) + 0.1 * np.log(strain + 0.03) - step


def curves_of(factor=1.0):
    made, strain = [], np.linspace(0.0, 0.6, 48)
    for temperature, rate in itertools.product(np.linspace(1100, 1300, 5), [0.01, 0.1, 1.0, 10.0]):
        stress = factor * np.exp(known(strain, rate, temperature))
        test = curve.Test(temperature, rate, strain, stress)
        made.append(curve.Curve(test, strain, stress, strain, {}, None))
    return made


def sensitivity(log_stress, strain, rate, temperature):
    faster, slower = (log_stress(strain, rate * np.exp(k), temperature) for k in (0.1, -0.1))
    return (faster - slower) / 0.2


@pytest.fixture(scope="module")
def network():
    return train_many([Lesson(curves_of(), known, DOMAIN)], 0)[0]


def test_the_network_follows_its_prior_and_its_slopes_whatever_the_seed(network):
    (other,) = train_many([Lesson(curves_of(), known, DOMAIN)], 1)
    wide, inside = (sample(box, 2000, np.random.default_rng(5)) for box in (DOMAIN, TESTED))
    assert np.abs(network.log_stress(*wide) - known(*wide)).mean() < 0.005
    first, second, true = (
        sensitivity(law, *inside) for law in (network.log_stress, other.log_stress, known)
    )
    assert np.abs(first - true).mean() < 0.005
    assert 0.0 < np.abs(first - second).max() < 0.02


def test_a_network_is_the_same_alone_and_among_others(network):
    others = Lesson(curves_of(2.0)[4:], None, TESTED), Lesson(curves_of(0.5), known, TESTED)
    together = train_many([*others, Lesson(curves_of(), known, DOMAIN)], 0)
    points = sample(TESTED, 500, np.random.default_rng(0))
    assert np.array_equal(together[-1].log_stress(*points), network.log_stress(*points))
    direct = curve.as_points(others[0].curves).reshape(4, -1)
    assert np.abs(together[0].log_stress(*direct[:3]) - np.log(direct[3])).mean() < 0.01


def test_stage_two_moves_from_the_prior_towards_the_curves():
    made = curves_of(1.1)
    (tuned,) = train_many([Lesson(made, known, DOMAIN)], 0)
    points = curve.as_points(made)[:3].reshape(3, -1)
    assert 0.5 < np.mean(tuned.log_stress(*points) - known(*points)) / np.log(1.1) < 1.0


def test_whitened_steps_are_adams_on_the_whitened_weights():
    generator = np.random.default_rng(0)
    start = initial_parameters(generator)
    inputs, targets, weights = torch.tensor(generator.normal(size=(200, 5))).split([3, 1, 1], 1)
    ours = Descent(start, huber=0.5, whiten_on=inputs.float())
    layers, moves = as_layers(torch.tensor(start).double()), torch.zeros(len(start)).double()
    optimiser, bases = torch.optim.Adam([moves.requires_grad_()], 1e-3), {}
    for _ in range(5):
        reached = ours.loss(inputs.float(), targets.float())
        ours.step(inputs.float(), targets.float(), weights.abs().float(), 1e-3)
        values = inputs
        for index, (layer, move) in enumerate(zip(layers, as_layers(moves), strict=True)):
            if index not in bases:
                sizes, axes = torch.linalg.eigh(values.detach().T @ values.detach() / 200)
                bases[index] = axes @ torch.diag((sizes + 0.02) ** -0.5) @ axes.T
            sums = values @ (layer[0] + move[0] @ bases[index]).T + layer[1] + move[1]
            values = torch.nn.functional.silu(sums)
        losses = 2 * torch.nn.functional.huber_loss(sums, targets, reduction="none", delta=0.5)
        assert reached == pytest.approx(losses.mean().item(), rel=1e-4)
        optimiser.zero_grad()
        (losses * weights.abs()).mean().backward()
        optimiser.step()
    assert reached < 0.99 * Descent(start, huber=0.5).loss(inputs.float(), targets.float())


@pytest.mark.parametrize("tolerance", [TOLERANCE, SCORING_TOLERANCE])
def test_the_spline_is_within_its_tolerance_of_the_network(network, tolerance):
    flow, record = compile_model(network, DOMAIN, tolerance=tolerance)
    ranges = DOMAIN.strain, np.log(DOMAIN.rate), DOMAIN.temperature
    strain, log_rate, temperature = (
        np.random.default_rng(1).uniform(*zip(*ranges, strict=True), (20_000, 3)).T
    )
    points = strain, np.exp(log_rate), temperature
    stress = Law.create("synthetic", flow).evaluate(*points).stress
    assert np.abs(np.log(stress) - network.log_stress(*points)).max() < tolerance
    assert record["tolerance"] == tolerance


@settings(max_examples=25, derandomize=True, deadline=None)
@given(seed=st.integers(0, 2**32 - 1), first=st.integers(0, 5000))
def test_any_run_of_samples_fills_the_box_evenly(seed, first):
    points = sample(DOMAIN, first + 256, np.random.default_rng(seed))[:, first:]
    fractions = to_unit_cube(DOMAIN, *points)
    assert np.abs(fractions - 0.5).max() == pytest.approx(0.5)
    # Independent draws would put 32 ± 5 in an eighth of the box.
    assert np.abs(np.bincount((fractions > 0.5) @ [1, 2, 4]) - 32).max() <= 8
