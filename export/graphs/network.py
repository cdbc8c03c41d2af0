"""The trained network: ln σ = layers((features − mean) / scale), with SiLU between the layers.

The features are ln(1 + p / strain_scale), ln ṗ and T; the paper's recipe has plain p for the first.
Derivatives come from one backward pass.
"""

from typing import Any, NamedTuple

import numpy as np

from flowstress.export.graphs.builder import Tensor
from flowstress.plugin import Box, FlowStress, FlowstressError, Law
from flowstress.plugin.advice import option


class Network(NamedTuple):
    """Each layer's weights have the shape (outputs, inputs)."""

    strain_scale: float | None
    mean: np.ndarray
    scale: np.ndarray
    weights: list[np.ndarray]
    biases: list[np.ndarray]
    domain: Box


def read_network(law: Law) -> Network:
    model: Any = law.document.get("model")
    kind = model.get("kind") if isinstance(model, dict) else None
    if kind not in ("network", "paper-network") or law.domain is None:
        raise FlowstressError(
            f"the law {law.name!r} holds no network; leave out {option('network')} to export "
            "the law itself"
        )
    try:
        network = Network(
            float(model["strain_scale"]) if kind == "network" else None,
            np.array(model["input_mean"], dtype=float).reshape(3),
            np.array(model["input_scale"], dtype=float).reshape(3),
            [np.array(weight, dtype=np.float32) for weight in model["weights"]],
            [np.array(bias, dtype=np.float32) for bias in model["biases"]],
            law.domain,
        )
        widths = [3, *(len(bias) for bias in network.biases[:-1]), 1]
        shapes = [weight.shape for weight in network.weights]
        if shapes != list(zip(widths[1:], widths[:-1], strict=True)):
            raise ValueError("its layers do not fit together")
    except (KeyError, TypeError, ValueError) as error:
        raise FlowstressError(f"the network of the law {law.name!r} is damaged: {error}") from error
    return network


def network_flow(network: Network, *inputs: Tensor) -> FlowStress:
    """Constant beyond the domain, where a network means nothing and ln 0 would be NaN."""
    domain = network.domain
    limits = (domain.strain, domain.rate, domain.temperature)
    strain, rate, temperature = (
        x.apply("Clip", *ends) for x, ends in zip(inputs, limits, strict=True)
    )
    first, strain_per_feature = strain, strain.graph.constant(1.0)
    if network.strain_scale is not None:
        strain_per_feature = strain + network.strain_scale
        first = (strain_per_feature / network.strain_scale).apply("Log")
    features = [first, rate.apply("Log"), temperature]
    values = (strain.graph.stack(features, axis=1) - network.mean) / network.scale

    slopes = []
    for weight, bias in zip(network.weights[:-1], network.biases[:-1], strict=True):
        sums = values @ weight.T + bias
        gate = sums.apply("Sigmoid")
        values = sums * gate
        slopes.append(gate + values - values * gate)
    stress = (values @ network.weights[-1].T + network.biases[-1]).take(0, axis=1).apply("Exp")

    gradient = strain.graph.constant(network.weights[-1])
    for weight, slope in zip(network.weights[-2::-1], slopes[::-1], strict=True):
        gradient = (gradient * slope) @ weight
    gradient /= network.scale
    by_feature = [stress * gradient.take(k, axis=1) for k in range(3)]
    derivatives = (by_feature[0] / strain_per_feature, by_feature[1] / rate, by_feature[2])
    return FlowStress(
        stress,
        *(
            ((x >= low) & (x <= high)).where(derivative, 0.0)
            for x, (low, high), derivative in zip(inputs, limits, derivatives, strict=True)
        ),
    )
