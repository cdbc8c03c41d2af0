"""What the curves say of ln σ at any rate and temperature: a backbone, and what it misses."""

from dataclasses import dataclass

import numpy as np

from flowstress.plugin import Law
from flowstress.training.models.conditions import ConditionTable
from flowstress.training.models.prior.backbone import Backbone, law_backbone, physical_backbone
from flowstress.training.models.prior.discrepancy import Discrepancy, Places
from flowstress.training.models.prior.settings import SETTINGS

# The scale of a curve's shape that may change with each unit of the backbone's ln σ.
_SHAPE_WITH_LEVEL = 0.1


@dataclass(frozen=True)
class Frame:
    """A backbone, as the coordinates in which the discrepancy is smooth."""

    backbone: Backbone
    mean_level: float
    mean_sensitivity: float

    @classmethod
    def of(cls, table: ConditionTable, law: Law | None = None) -> "Frame":
        """`law` replaces the usual backbone."""
        backbone = physical_backbone(table) if law is None else law_backbone(table, law)
        tested = table.rate, table.temperature
        return cls(backbone, backbone(*tested).mean(), backbone.sensitivity(*tested).mean())

    def places(
        self, rate: np.ndarray, temperature: np.ndarray
    ) -> tuple[np.ndarray, Places, Places]:
        """The level that the backbone's priors expect, as a column; and the places for the
        discrepancies of level and of shape."""
        backbone = self.backbone
        simple, jacobian = backbone(rate, temperature), backbone.jacobian(rate, temperature)
        sensitivity = backbone.sensitivity(rate, temperature) / self.mean_sensitivity
        noise = np.exp(-2.0 * SETTINGS["surface"]["weak_scatter"] * (simple - self.mean_level))
        level = Places(
            backbone.coldness(temperature), np.log(rate), simple, sensitivity, jacobian, noise
        )
        with_level = _SHAPE_WITH_LEVEL * (simple - self.mean_level)
        shape = level._replace(basis=np.column_stack([np.ones_like(simple), with_level]))
        return (simple - jacobian @ backbone.parameters)[:, None], level, shape


@dataclass(frozen=True)
class Belief:
    """A curve is split into its level and its shape, each with a discrepancy of its own."""

    frame: Frame
    level: Discrepancy
    shape: Discrepancy

    @classmethod
    def fit(cls, table: ConditionTable, law: Law | None = None) -> "Belief":
        frame = Frame.of(table, law)
        centre, for_level, for_shape = frame.places(table.rate, table.temperature)
        level, shape = table.level[:, None] - centre, table.log_stress - table.level[:, None]
        return cls(
            frame,
            Discrepancy.fit(for_level, level, np.ones(1), "level"),
            Discrepancy.fit(for_shape, shape, table.weights, "shape"),
        )

    def predict(self, rate: np.ndarray, temperature: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean, and the variance of a new test about it."""
        centre, for_level, for_shape = self.frame.places(rate, temperature)
        level, shape = self.level.predict(for_level), self.shape.predict(for_shape)
        return centre + level[0] + shape[0], level[1] + shape[1]
