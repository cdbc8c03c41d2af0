"""A Taylor-impact case file, checked and in mm, seconds, MPa and kelvin."""

import math
from dataclasses import dataclass
from typing import Any

from flowstress.fem_examples.common import shapes
from flowstress.fem_examples.common.case import (
    check_heat_counts_once,
    read_fraction,
    read_law,
    read_mesh_choice,
    read_solid_temperature,
)
from flowstress.fem_examples.common.workpiece import Workpiece
from flowstress.fem_examples.taylor.measured import read_measured
from flowstress.plugin import FlowstressError, Law
from flowstress.plugin.properties import USUAL_HEAT_FRACTION
from flowstress.plugin.settings import Setting

DEFAULT_DIVISIONS = {"axisymmetric": 8, "3d": 6}
# Cells start twice as long as wide, because the impact flattens them. A stubby bar gets shorter
# ones: the wall stops half a layer dead, so the count of layers sets the energy lost there.
_CELL_ASPECT, _LEAST_LAYERS_PER_DIVISION = 2.0, 5
_HEAT_PROPERTIES = {"isothermal": (), "adiabatic": ("specific_heat",)}
_TYPICAL_STRAIN = 0.2
LONGEST_RUN = 100
"""In multiples of the impact's expected duration."""


@dataclass(frozen=True)
class Wall:
    friction: float
    """Coulomb's coefficient."""
    held: bool
    """Whether the bar's face may only slide on the wall, and never leave it."""


@dataclass(frozen=True)
class TaylorCase:
    law: Law
    shape: shapes.Shape
    """It touches the wall at height 0."""
    speed: float
    temperature: float
    heat_fraction: float
    """Zero if isothermal."""
    wall: Wall
    round_trip: float
    """The time that an elastic wave takes along the bar and back."""
    expected_duration: float
    """A rough figure, which spaces the output."""
    end: float | None
    """None runs until the bar stops deforming."""
    measured: dict[str, Any]

    @property
    def workpiece(self) -> Workpiece:
        return Workpiece(self.shape, self.temperature)


def read_case(root: Setting) -> TaylorCase:
    root.table("kind", "material", "bar", "wall", "heat", "time", "mesh", "measured")
    bar = root["bar"].table("diameter", "length", "speed", "temperature")
    heat = root["heat"].table("mode", "fraction")
    mode = heat["mode"].choice(_HEAT_PROPERTIES)
    fraction = read_fraction(heat.get("fraction", USUAL_HEAT_FRACTION))
    law = read_law(root["material"], "density", *_HEAT_PROPERTIES[mode])
    radius, length = 0.5 * bar["diameter"].positive("mm"), bar["length"].positive("mm")
    speed = bar["speed"].positive("mm / s")
    temperature = read_solid_temperature(bar["temperature"], law)

    density = 1e-12 * float(law.properties["density"](temperature))
    sound = math.sqrt(law.properties["young"](temperature) / density)
    if speed > 0.5 * sound:
        raise bar["speed"].error(
            f"must be under {5e-4 * sound:.4g} m/s, half the speed of sound in the bar; "
            "a faster impact needs an equation of state"
        )
    if mode == "adiabatic" and fraction > 0.0:
        # The flow gathers in the foot, which is about a radius long.
        check_heat_counts_once(law, speed / min(radius, length), heat["mode"])
    # The flow stress stops the bar, unless it is so soft that all of it reaches the wall.
    stress = law.evaluate(_TYPICAL_STRAIN, speed / length, temperature).stress
    stopping = min(0.5 * density * length * speed / stress, 2.0 * length / speed)
    round_trip = 2.0 * length / sound
    return TaylorCase(
        law,
        _read_shape(root.get("mesh", {}), radius, length),
        speed,
        temperature,
        fraction if mode == "adiabatic" else 0.0,
        _read_wall(root.get("wall", {})),
        round_trip,
        round_trip + stopping,
        _read_end(root.get("time", {}), round_trip + stopping),
        read_measured(root.get("measured", {})),
    )


def _read_shape(mesh: Setting, radius: float, length: float) -> shapes.Shape:
    choice = read_mesh_choice(
        mesh.table("geometry", "size", "divisions"), radius, DEFAULT_DIVISIONS
    )
    layer = choice.size * min(_CELL_ASPECT, length / radius / _LEAST_LAYERS_PER_DIVISION)
    try:
        radii, heights = shapes.graded(radius, choice.size, 1.0), shapes.graded(length, layer, 1.0)
        return shapes.revolved(radii, heights, choice.geometry, mirrored=False)
    except FlowstressError as error:
        raise mesh.error(str(error)) from error


def _read_wall(table: Setting) -> Wall:
    table.table("friction", "contact")
    held = table.get("contact", "lift-off").choice(["lift-off", "held"]) == "held"
    friction = table.get("friction", "none")
    if isinstance(friction.value, dict):
        return Wall(read_fraction(friction.table("coulomb")["coulomb"]), held)
    if str(friction.value).strip().lower() != "none":
        raise friction.error('must be "none" or { coulomb = mu }')
    return Wall(0.0, held)


def _read_end(table: Setting, expected: float) -> float | None:
    if "end" not in table.table("end"):
        return None
    end = table["end"].positive("s")
    if end > LONGEST_RUN * expected:
        raise table["end"].error(
            f"the impact lasts about {1e6 * expected:.3g} µs, and a run may be at most "
            f"{LONGEST_RUN} times that; leave it out to run until the bar stops deforming"
        )
    return end
