"""The paper's three networks: NN-Direct, NN-Arrhenius-Only and NN-PhysicsInit."""

import functools
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from flowstress.plugin import Box, FlowstressError
from flowstress.training.curves.curve import Curve
from flowstress.training.models.model import unwarp
from flowstress.training.models.network import WIDTHS, Network
from flowstress.training.models.paper_recipe.points import Points, sample_points, sampling_strains
from flowstress.training.models.paper_recipe.prior import calibrate_prior
from flowstress.training.models.paper_recipe.settings import TABLE_3, Settings, Stage

VARIANTS = ("physicsinit", "direct", "arrhenius-only")


def features(strain: np.ndarray, rate: np.ndarray, temperature: np.ndarray) -> np.ndarray:
    """The paper's T/1000 becomes T: the z-score that follows removes the factor."""
    return np.stack([strain, np.log(rate), temperature], axis=-1)


def initial_parameters(generator: np.random.Generator) -> np.ndarray:
    """As torch.nn.Linear draws them: uniform within ±1/√inputs."""
    layers = [
        generator.uniform(-1.0, 1.0, outputs * (inputs + 1)) / np.sqrt(inputs)
        for inputs, outputs in itertools.pairwise(WIDTHS)
    ]
    return np.concatenate(layers, dtype=np.float32)


class PaperNetwork(Network):
    """A network whose first feature is the plain strain, as in the paper, and not its warp."""

    def log_stress(
        self, strain: np.ndarray, rate: np.ndarray, temperature: np.ndarray
    ) -> np.ndarray:
        return super().log_stress(unwarp(strain), rate, temperature)

    def to_document(self) -> dict[str, Any]:
        """Under a kind of its own, so that no reader warps its strain."""
        document = {**super().to_document(), "kind": "paper-network"}
        del document["strain_scale"]
        return document


def train_paper(
    curves: Sequence[Curve],
    domain: Box,
    seed: int,
    *,
    variant: str = "physicsinit",
    settings: str = "temperature",
    progress: bool = False,
) -> PaperNetwork:
    """Train one of VARIANTS with a column of Table 3. The synthetic set fills `domain`."""
    if settings not in TABLE_3:
        raise FlowstressError(f"settings must be one of {', '.join(TABLE_3)}, not {settings!r}")
    points = sample_points(curves, sampling_strains(curves))
    return Restart(points, domain, seed, TABLE_3[settings], progress).train(variant)


class Restart:
    """The networks of one seed. NN-Arrhenius-Only is Stage I, which is trained only once."""

    def __init__(
        self, points: Points, domain: Box, seed: int, settings: Settings, progress: bool = False
    ) -> None:
        self.settings = settings
        self._points, self._seed, self._progress = points, seed, progress
        low, high = features(*np.array([domain.strain, domain.rate, domain.temperature]))
        self._synthetic = self._generator(0).uniform(low, high, (settings.synthetic_points, 3))
        self._measured = features(points.strain, points.rate, points.temperature)
        pooled = np.concatenate([self._synthetic, self._measured])
        self._mean = pooled.mean(axis=0)
        self._scale = np.where(np.ptp(pooled, axis=0) > 0.0, pooled.std(axis=0), 1.0)
        self._log_stress = np.log(points.stress)
        self._level, self._spread = self._log_stress.mean(), max(self._log_stress.std(), 1e-3)

    def train(self, variant: str) -> PaperNetwork:
        measured = self._measured, self._log_stress
        if variant == "direct":
            parameters = self._descend(None, *measured, self.settings.direct, "NN-Direct")
        elif variant == "arrhenius-only":
            parameters = self._stage_one
        elif variant == "physicsinit":
            stage = self.settings.stage_two
            parameters = self._descend(self._stage_one, *measured, stage, "Stage II")
        else:
            raise FlowstressError(f"variant must be one of {', '.join(VARIANTS)}, not {variant!r}")
        return PaperNetwork.of(parameters, (self._mean, self._scale), (self._level, self._spread))

    @functools.cached_property
    def _stage_one(self) -> np.ndarray:
        strain, log_rate, temperature = self._synthetic.T
        prior = calibrate_prior(self._points).log_stress(strain, np.exp(log_rate), temperature)
        return self._descend(None, self._synthetic, prior, self.settings.stage_one, "Stage I")

    def _descend(
        self,
        start: np.ndarray | None,
        inputs: np.ndarray,
        log_stress: np.ndarray,
        stage: Stage,
        title: str,
    ) -> np.ndarray:
        from flowstress.training.models.paper_recipe.descent import descend  # Imports torch.

        return descend(
            initial_parameters(self._generator(1)) if start is None else start,
            (inputs - self._mean) / self._scale,
            (log_stress - self._level) / self._spread,
            stage,
            self._generator(2),
            title if self._progress else None,
        )

    def _generator(self, purpose: int) -> np.random.Generator:
        """A stream for each purpose, so that a network does not depend on those trained before."""
        return np.random.default_rng([self._seed, purpose])
