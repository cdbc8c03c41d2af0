"""The trained 3 → 128 → 128 → 64 → 1 SiLU network, evaluated without torch."""

import itertools
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from flowstress.training.models.model import STRAIN_SCALE, features

WIDTHS = (3, 128, 128, 64, 1)
_POINTS_PER_PASS = 512
# Products of smaller weights are subnormal in float32, which makes evaluation slow.
_NEGLIGIBLE_WEIGHT = 1e-12


def as_layers(parameters: Any) -> list[tuple[Any, Any]]:
    """Views, of one vector or tensor, of each layer's weights (outputs, inputs) and biases."""
    layers = []
    for inputs, outputs in itertools.pairwise(WIDTHS):
        weight, parameters = parameters[: outputs * inputs], parameters[outputs * inputs :]
        bias, parameters = parameters[:outputs], parameters[outputs:]
        layers.append((weight.reshape(outputs, inputs), bias))
    return layers


@dataclass(frozen=True)
class Network:
    """ln σ = layers((features − input_mean) / input_scale), with SiLU between the layers."""

    input_mean: np.ndarray
    input_scale: np.ndarray
    weights: list[np.ndarray]
    """For each layer, a matrix of shape (outputs, inputs)."""
    biases: list[np.ndarray]

    @classmethod
    def of(
        cls, parameters: np.ndarray, inputs: tuple[Any, Any], output: tuple[float, float]
    ) -> Self:
        """From parameters trained on z-scores. `inputs` and `output` are each (mean, scale)."""
        kept = np.where(np.abs(parameters) < _NEGLIGIBLE_WEIGHT, 0.0, parameters)
        weights, biases = map(list, zip(*as_layers(kept), strict=True))
        weights[-1] *= output[1]
        biases[-1][:] = biases[-1] * output[1] + output[0]
        return cls(*inputs, weights, biases)

    def log_stress(
        self, strain: np.ndarray, rate: np.ndarray, temperature: np.ndarray
    ) -> np.ndarray:
        inputs = (features(strain, rate, temperature) - self.input_mean) / self.input_scale
        passes = np.array_split(inputs.astype(np.float32), len(inputs) // _POINTS_PER_PASS + 1)
        return np.concatenate([self._forward(values) for values in passes], dtype=float)

    def _forward(self, values: np.ndarray) -> np.ndarray:
        for weight, bias in zip(self.weights[:-1], self.biases[:-1], strict=True):
            half = values @ (0.5 * weight.T)
            half += 0.5 * bias
            values = np.tanh(half)  # SiLU is x/2 (1 + tanh x/2), a form that cannot overflow.
            values += 1.0
            values *= half
        return values @ self.weights[-1][0] + self.biases[-1]

    def to_document(self) -> dict[str, Any]:
        return {
            "kind": "network",
            "strain_scale": STRAIN_SCALE,
            "input_mean": self.input_mean,
            "input_scale": self.input_scale,
            # By way of text, a float32 keeps the few digits that identify it.
            "weights": [weight.astype(str).astype(float) for weight in self.weights],
            "biases": [bias.astype(str).astype(float) for bias in self.biases],
        }

    @classmethod
    def from_document(cls, document: dict[str, Any]) -> "Network":
        return cls(
            np.array(document["input_mean"]),
            np.array(document["input_scale"]),
            [np.array(weight, dtype=np.float32) for weight in document["weights"]],
            [np.array(bias, dtype=np.float32) for bias in document["biases"]],
        )
