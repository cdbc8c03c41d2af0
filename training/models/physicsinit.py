"""NN-PhysicsInit: Stage I learns a physical prior, and Stage II fine-tunes on the measurements.

Stage II goes on replaying Stage I's points. Without them the network forgets the prior wherever
there are no tests, which is where it is needed.
"""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from tqdm import tqdm

from flowstress.plugin import Box
from flowstress.training.curves.curve import Curve, as_points
from flowstress.training.models.descent import Descent, training_mode
from flowstress.training.models.domain import sample
from flowstress.training.models.model import LogStress, features
from flowstress.training.models.network import WIDTHS, Network


class Stage(NamedTuple):
    steps: int
    learning_rate: float
    batch: int
    """The points that a step takes from the prior, and from the curves."""
    whitened: bool


SYNTHETIC_POINTS = 15_000
STAGE_ONE = Stage(280, 1e-2, 128, whitened=True)
STAGE_TWO = Stage(140, 2e-3, 96, whitened=True)
# Whitening would take large steps where no test bears on them.
DIRECT = Stage(1200, 2e-2, 128, whitened=False)
# The weight of a replayed point against a measured one. Less would follow each specimen's scatter.
REPLAY_WEIGHT = 2.5
# Errors count by their square up to this size in ln σ, and by their size beyond it.
_HUBER = 0.06
_WARM_UP_STEPS, _CHECK_EVERY = 20, 20
_WHITENING_POINTS = 512
# The first layer's gain on z-scores: a unit bends over about a third of the domain. Sharper
# units follow scatter, and blunter ones miss a transus.
_SHARPNESS = 3.0
# With no prior, nothing corrects the bends beyond the tests, so they start gentle.
_DIRECT_SHARPNESS = 0.7
# Units start gentler along strain than along rate and temperature, or the curves would ripple.
_FACING = (0.2, 1.0, 1.0)


class Lesson(NamedTuple):
    """What one network learns. With no prior, there is no Stage I and no replay: NN-Direct."""

    curves: Sequence[Curve]
    prior: LogStress | None
    domain: Box


def train_many(lessons: Sequence[Lesson], seed: int, progress: bool = False) -> list[Network]:
    """A network of ln σ for each lesson. None depends on another's lesson."""
    shown = tqdm(lessons, "Training", leave=False, disable=None if progress else True)
    with training_mode():
        return [_train(lesson, np.random.default_rng(seed)) for lesson in shown]


def _train(lesson: Lesson, generator: np.random.Generator) -> Network:
    curves, prior, domain = lesson
    synthetic, measured = sample(domain, SYNTHETIC_POINTS, generator), as_points(curves)
    spread, log_stress = features(*synthetic), np.log(measured[3])
    mean, scale, level = spread.mean(axis=0), spread.std(axis=0), log_stress.mean()

    def table(conditions: np.ndarray, wanted: np.ndarray, weight: float) -> torch.Tensor:
        """A row for each point: three inputs, the target and the weight."""
        inputs = (features(*conditions) - mean) / scale
        columns = inputs, wanted - level, np.full_like(wanted, weight)
        return torch.tensor(np.column_stack(columns), dtype=torch.float32)

    tests = table(measured[:3].reshape(3, -1), log_stress.ravel(), 1.0)
    held_back = _validation_stretches(log_stress.shape, generator).ravel()
    shuffled = tests[generator.permutation(np.flatnonzero(~held_back))]
    if prior is None:
        start = _initial_parameters(_DIRECT_SHARPNESS, generator)
        parameters = _descend(start, [shuffled], DIRECT, tests[held_back])
    else:
        taught = table(synthetic, prior(*synthetic), REPLAY_WEIGHT)
        parameters = _descend(_initial_parameters(_SHARPNESS, generator), [taught], STAGE_ONE)
        parameters = _descend(parameters, [taught, shuffled], STAGE_TWO, tests[held_back])
    return Network.of(parameters, (mean, scale), (level, 1.0))


def _initial_parameters(sharpness: float, generator: np.random.Generator) -> np.ndarray:
    """Bends spread over the domain, orthogonal middle layers and a last layer of zeros.

    From the usual start, the network is almost linear and spends most of its steps on bending.
    """
    first = generator.normal(size=(WIDTHS[1], 3)) * _FACING
    first *= sharpness / np.linalg.norm(first, axis=1, keepdims=True)
    bends = np.sqrt(3.0) * generator.uniform(-1.0, 1.0, first.shape)  # The z-scores' range.
    parts = [first, -(first * bends).sum(axis=1)]
    for inputs, outputs in itertools.pairwise(WIDTHS[1:-1]):
        parts += [np.linalg.qr(generator.normal(size=(inputs, outputs))).Q.T, np.zeros(outputs)]
    return np.concatenate([*parts, np.zeros(WIDTHS[-2] + 1)], axis=None, dtype=np.float32)


def _validation_stretches(shape: tuple[int, ...], generator: np.random.Generator) -> np.ndarray:
    """An eighth of each curve, in one stretch: single points would only repeat their neighbours."""
    curves, points = shape
    starts = generator.integers(1, points - points // 8, (curves, 1))
    return (np.arange(points) >= starts) & (np.arange(points) < starts + points // 8)


def _descend(
    start: np.ndarray,
    tables: list[torch.Tensor],
    stage: Stage,
    held_back: torch.Tensor | None = None,
) -> np.ndarray:
    """The parameters after a stage; or, to stop early, those that did best on `held_back`."""
    whiten_on = tables[0][:_WHITENING_POINTS, :3] if stage.whitened else None
    descent = Descent(start, huber=_HUBER, whiten_on=whiten_on)
    rows = torch.arange(stage.steps * stage.batch).reshape(stage.steps, -1)
    batches = torch.cat([table[rows % len(table)] for table in tables], dim=1)
    best, least_loss = descent.parameters, np.inf
    for step, batch in enumerate(batches, 1):
        share = min(step / _WARM_UP_STEPS, 1.0 - (step - 1) / stage.steps)
        descent.step(batch[:, :3], batch[:, 3:4], batch[:, 4:], share * stage.learning_rate)
        # In the first half, the loss shows the size of the steps more than any overfitting.
        if held_back is None or 2 * step <= stage.steps or step % _CHECK_EVERY:
            continue
        if (loss := descent.loss(held_back[:, :3], held_back[:, 3:4])) < least_loss:
            best, least_loss = descent.parameters.clone(), loss
    return best.numpy()
