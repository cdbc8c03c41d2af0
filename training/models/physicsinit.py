"""NN-PhysicsInit: Stage I learns a physical prior, and Stage II fine-tunes on the measurements.

Stage II goes on replaying some of Stage I's points. Without them the network forgets the prior
wherever there are no tests, which is where it is needed.
"""

import copy
import itertools
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.optim.adam import adam
from tqdm import trange

from flowstress.plugin import Box
from flowstress.training.curves.curve import Curve, as_points
from flowstress.training.models.domain import sample
from flowstress.training.models.model import LogStress, features
from flowstress.training.models.network import WIDTHS, Network

SYNTHETIC_POINTS = 15_000
BATCH = 128
STAGE_ONE_STEPS, STAGE_ONE_RATE = 1600, 3e-2
STAGE_TWO_STEPS, STAGE_TWO_RATE = 800, 6e-3
CHECK_EVERY, PATIENCE = 50, 4
# The weight of a replayed point against a measured one. Less would follow each specimen's scatter.
REPLAY_WEIGHT = 2.5
# Errors count by their square up to this size in ln σ, and by their size beyond it.
_HUBER = 0.06


class _Points(NamedTuple):
    inputs: torch.Tensor
    targets: torch.Tensor
    weights: torch.Tensor

    def take(self, rows: torch.Tensor) -> "_Points":
        return _Points(*(values[rows] for values in self))

    def loss(self, network: torch.nn.Module) -> torch.Tensor:
        outputs = network(self.inputs)[:, 0]
        errors = torch.nn.functional.smooth_l1_loss(
            outputs, self.targets, reduction="none", beta=_HUBER
        )
        return errors @ self.weights / len(errors)


@contextmanager
def _repeatable(seed: int) -> Iterator[None]:
    """One thread gives the same sums on any number of cores, and is as fast at this size."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            yield
    finally:
        torch.set_num_threads(threads)


class Lesson(NamedTuple):
    """What one network learns. With no prior, there is no Stage I and no replay: NN-Direct."""

    curves: Sequence[Curve]
    prior: LogStress | None
    domain: Box


def train_many(lessons: Sequence[Lesson], seed: int, progress: bool = False) -> list[Network]:
    """A network of ln σ for each lesson. None depends on another's lesson."""
    return [train(*lesson, seed, progress) for lesson in lessons]


def train(
    curves: Sequence[Curve], prior: LogStress | None, domain: Box, seed: int, progress: bool = False
) -> Network:
    """The network of ln σ. With no prior, there is no Stage I and no replay: NN-Direct."""
    generator = np.random.default_rng(seed)
    synthetic, measured = sample(domain, SYNTHETIC_POINTS, generator), as_points(curves)
    spread = features(*synthetic)
    mean, scale = spread.mean(axis=0), spread.std(axis=0)
    level = float(np.log(measured[3]).mean())

    def points(conditions: np.ndarray, log_stress: np.ndarray, weights: np.ndarray) -> _Points:
        arrays = (features(*conditions) - mean) / scale, log_stress - level, weights
        return _Points(*(torch.tensor(values, dtype=torch.float32) for values in arrays))

    with _repeatable(seed):
        layers = [torch.nn.Linear(*widths) for widths in itertools.pairwise(WIDTHS)]
        steps = [step for layer in layers for step in (layer, torch.nn.SiLU())]
        network = torch.nn.Sequential(*steps[:-1])
        held_back = torch.tensor(_validation_stretches(measured.shape[1:], generator))
        tests = points(measured[:3], np.log(measured[3]), np.ones_like(measured[3]))
        sources, schedule = [tests.take(~held_back)], (STAGE_TWO_STEPS, STAGE_TWO_RATE)
        if prior is None:
            schedule = (STAGE_ONE_STEPS + STAGE_TWO_STEPS, STAGE_ONE_RATE)
        else:
            taught = points(synthetic, prior(*synthetic), np.ones(SYNTHETIC_POINTS))
            _descend(
                network, [taught], STAGE_ONE_STEPS, STAGE_ONE_RATE, "Stage I" if progress else None
            )
            sources.append(taught._replace(weights=REPLAY_WEIGHT * taught.weights))
        stopping = _EarlyStopping(network, tests.take(held_back))
        _descend(network, sources, *schedule, "Stage II" if progress else None, stopping)
        network.load_state_dict(stopping.best_weights)

    matrices = [layer.weight.detach().numpy() for layer in layers]
    biases = [layer.bias.detach().numpy() for layer in layers]
    biases[-1] += level
    return Network(mean, scale, matrices, biases)


def _validation_stretches(shape: tuple[int, ...], generator: np.random.Generator) -> np.ndarray:
    """An eighth of each curve, in one stretch: single points would only repeat their neighbours."""
    curves, points = shape
    starts = generator.integers(1, points - points // 8, (curves, 1))
    return (np.arange(points) >= starts) & (np.arange(points) < starts + points // 8)


class _EarlyStopping:
    """Keeps the weights that do best on the points held back, and stops once none do better."""

    def __init__(self, network: torch.nn.Module, held_back: _Points) -> None:
        self._network, self._held_back = network, held_back
        self._best_error, self._checks_since = np.inf, 0
        self.best_weights = network.state_dict()

    def __call__(self) -> bool:
        with torch.no_grad():
            error = float(self._held_back.loss(self._network))
        self._checks_since += 1
        if error < self._best_error:
            self._best_error, self._checks_since = error, 0
            self.best_weights = copy.deepcopy(self._network.state_dict())
        return self._checks_since >= PATIENCE


def _descend(
    network: torch.nn.Module,
    sources: list[_Points],
    steps: int,
    rate: float,
    title: str | None,
    should_stop: Callable[[], bool] | None = None,
) -> None:
    """Adam with a cosine schedule, on batches with equally many points from each source."""
    drawn = [s.take(torch.randint(len(s.targets), (steps, BATCH))) for s in sources]
    batches = zip(*(torch.cat(parts, dim=1) for parts in zip(*drawn, strict=True)), strict=True)
    parameters: list[torch.Tensor] = list(network.parameters())
    # The functional form spares the optimiser class's import of torch's compiler: over a second.
    first, second = ([torch.zeros_like(p) for p in parameters] for _ in range(2))
    counts = [torch.zeros(()) for _ in parameters]
    settings: dict[str, Any] = {"beta1": 0.9, "beta2": 0.99, "eps": 1e-8, "weight_decay": 0.0}
    for step in trange(steps, desc=title, leave=False, disable=None if title else True):
        gradients = list(torch.autograd.grad(_Points(*next(batches)).loss(network), parameters))
        now = rate * min(1.0, (step + 1) / 50) * np.cos(0.5 * np.pi * step / steps) ** 2
        with torch.no_grad():
            adam(
                parameters,
                gradients,
                first,
                second,
                [],
                counts,
                fused=True,
                amsgrad=False,
                maximize=False,
                lr=float(now),
                **settings,
            )
        # In the first half, the error shows the size of the steps more than any overfitting.
        due = 2 * step >= steps and (step + 1) % CHECK_EVERY == 0
        if due and should_stop is not None and should_stop():
            break
