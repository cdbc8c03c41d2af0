"""Steps of torch's Adam on the SiLU network, for both recipes.

At this size autograd and the handling of eight tensors cost as much as the arithmetic. So the
gradient is written out, and all the parameters lie in one vector.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch.nn.functional import linear, silu
from torch.optim.adam import adam  # The class Adam would import torch's compiler: 0.8 s a fit.

from flowstress.training.models.network import as_layers

# Added to each eigenvalue in whitening, so that directions with next to no signal stay quiet.
_DAMPING = 0.02


class Descent:
    """Lowers a weighted mean of errors, which count by their square up to `huber`, then linearly.

    With `whiten_on`, Adam works in coordinates in which each layer's inputs are uncorrelated at
    those points. Neighbouring units are much alike, and it otherwise learns slowly.
    """

    def __init__(
        self,
        start: np.ndarray,
        *,
        weight_decay: float = 0.0,
        huber: float = math.inf,
        whiten_on: torch.Tensor | None = None,
    ) -> None:
        self.parameters = torch.tensor(start)
        self._weight_decay, self._huber = weight_decay, huber
        self._gradient, self._mean, self._square = torch.zeros(3, len(start))
        self._count = torch.zeros(())
        self._layers, self._gradients = as_layers(self.parameters), as_layers(self._gradient)
        self._bases = (
            [] if whiten_on is None else list(map(_whitening, self._forward(whiten_on)[0]))
        )
        # Whitened, Adam moves a vector of its own, which each step adds to the parameters.
        self._moved = torch.zeros(len(start)) if self._bases else self.parameters
        self._moves = as_layers(self._moved)

    def step(
        self,
        inputs: torch.Tensor,
        targets: torch.Tensor,
        weights: torch.Tensor | float,
        rate: float,
    ) -> None:
        """One step on a batch, whose `targets` and `weights` are columns."""
        activations, sums = self._forward(inputs)
        error = (
            (sums[-1] - targets).clamp_(-self._huber, self._huber).mul_(weights * 2 / len(inputs))
        )
        for index, (weight_gradient, bias_gradient) in reversed(list(enumerate(self._gradients))):
            seen = activations[index] @ self._bases[index] if self._bases else activations[index]
            torch.mm(error.T, seen, out=weight_gradient)
            torch.sum(error, 0, out=bias_gradient)
            if index:
                error = error @ self._layers[index][0]
                error = torch.ops.aten.silu_backward.default(error, sums[index - 1])
        adam(
            [self._moved],
            [self._gradient],
            [self._mean],
            [self._square],
            [],
            [self._count],
            fused=True,
            amsgrad=False,
            beta1=0.9,
            beta2=0.999,
            lr=rate,
            weight_decay=self._weight_decay,
            eps=1e-8,
            maximize=False,
        )
        if self._bases:
            for layer, move, basis in zip(self._layers, self._moves, self._bases, strict=True):
                layer[0].addmm_(move[0], basis)
                layer[1].add_(move[1])
            self._moved.zero_()

    def loss(self, inputs: torch.Tensor, targets: torch.Tensor) -> float:
        outputs = self._forward(inputs)[1][-1]
        return 2.0 * float(torch.nn.functional.huber_loss(outputs, targets, delta=self._huber))

    def _forward(self, inputs: torch.Tensor) -> tuple[list[torch.Tensor], list[torch.Tensor]]:
        """What enters each layer, and its sums."""
        activations, sums = [inputs], [linear(inputs, *self._layers[0])]
        for layer in self._layers[1:]:
            activations.append(silu(sums[-1]))
            sums.append(linear(activations[-1], *layer))
        return activations, sums


def _whitening(values: torch.Tensor) -> torch.Tensor:
    """The damped inverse square root of the columns' second moments."""
    sizes, directions = torch.linalg.eigh(values.T @ values / len(values))
    return (directions / (sizes + _DAMPING).sqrt()) @ directions.T


@contextmanager
def training_mode() -> Iterator[None]:
    """One thread, which gives the same sums on any number of cores; no autograd; no subnormals.

    Weight decay drives unused weights to subnormal numbers, which slow a processor tenfold.
    """
    threads = torch.get_num_threads()
    flushing = float(torch.tensor(1e-30) * 1e-10) == 0.0  # torch has no getter for it
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    try:
        with torch.inference_mode():
            yield
    finally:
        torch.set_flush_denormal(flushing)
        torch.set_num_threads(threads)
