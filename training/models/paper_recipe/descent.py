"""The paper's training: Adam with weight decay and a cosine schedule, on the mean squared error."""

import math

import numpy as np
import torch
from tqdm import trange

from flowstress.training.models.descent import Descent, training_mode
from flowstress.training.models.paper_recipe.settings import WEIGHT_DECAY, Stage


def descend(
    start: np.ndarray,
    inputs: np.ndarray,
    targets: np.ndarray,
    stage: Stage,
    generator: np.random.Generator,
    title: str | None = None,
) -> np.ndarray:
    """The parameters after a stage. Each epoch takes one permutation from `generator`."""
    with training_mode():
        descent = Descent(start, weight_decay=WEIGHT_DECAY)
        columns = [torch.tensor(part, dtype=torch.float32) for part in (inputs, targets[:, None])]
        for epoch in trange(stage.epochs, desc=title, leave=False, disable=None if title else True):
            rate = stage.learning_rate * math.cos(0.5 * math.pi * epoch / stage.epochs) ** 2
            order = torch.from_numpy(generator.permutation(len(inputs)))
            batches = (part.index_select(0, order).split(stage.batch) for part in columns)
            for batch, wanted in zip(*batches, strict=True):
                descent.step(batch, wanted, 1.0, rate)
        return descent.parameters.numpy()
