"""A compression test to be simulated, and what the simulation gives. Units are mm, s, MPa and K.

This is all that passes between a calibration and its forward model, so neither imports the other.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from flowstress.plugin.law import Law
from flowstress.plugin.properties import USUAL_HEAT_FRACTION


@dataclass(frozen=True)
class Surroundings:
    """Transfer coefficients are in kW/m²/K. A temperature of None is that of the test."""

    mode: str = "coupled"
    """Or "adiabatic", or "isothermal"."""
    heat_fraction: float = USUAL_HEAT_FRACTION
    anvil_temperature: float | None = None
    anvil_transfer: float = 10.0
    ambient: float | None = None
    convection: float = 0.01
    emissivity: float = 0.6
    dwell: float = 0.0
    """The time between the anvils before they move."""


@dataclass(frozen=True)
class Experiment:
    """A cylinder, or a ring with a `bore`, between flat anvils."""

    height: float
    diameter: float
    bore: float
    temperature: float
    strain: np.ndarray
    """ln(first height / height) at some moments, rising from 0. The machine's give is not in it."""
    time: np.ndarray
    """Those moments, from 0."""
    friction: float = 0.0
    """The shear friction factor."""
    surroundings: Surroundings = Surroundings()
    divisions: int = 16
    """The cells across the radius."""

    @property
    def area(self) -> float:
        return 0.25 * np.pi * (self.diameter**2 - self.bore**2)


class Work(NamedTuple):
    """Where the plastic work was done: a row for each step, and a column for each cell."""

    share: np.ndarray
    """Of the step's work."""
    strain: np.ndarray
    rate: np.ndarray
    temperature: np.ndarray


@dataclass(frozen=True)
class Response:
    """One entry for each step in which the specimen flowed."""

    strain: np.ndarray
    """That of the height, as in `Experiment`."""
    stress: np.ndarray
    """The force over the area that the specimen would have if it did not barrel."""
    width: np.ndarray
    """At mid-height: a cylinder's diameter, or a ring's bore."""
    thermocouple: np.ndarray
    """The temperature of the outer surface at mid-height."""
    work: Work
    stopped: str | None = None
    """Why the simulation ended early, if it did."""


ForwardModel = Callable[[Law, Sequence[Experiment]], Iterable[Response]]
"""Gives the responses in the order of the experiments, each as soon as it can."""
