"""Flow-stress laws and the stress updates that run them. Needs neither torch nor DOLFINx.

The DOLFINx material is in `flowstress.plugin.fem`.
"""

from flowstress.plugin.driver import drive_deformation, drive_uniaxial
from flowstress.plugin.errors import FlowstressError
from flowstress.plugin.johnson_cook import jc_p4, johnson_cook
from flowstress.plugin.law import Box, FlowStress, Law
from flowstress.plugin.properties import Property, load_properties
from flowstress.plugin.temperatures import TemperatureWarning
from flowstress.plugin.update import (
    Status,
    Update,
    initial_state,
    update_finite_strain,
    update_small_strain,
)

__all__ = [
    "Box",
    "FlowStress",
    "FlowstressError",
    "Law",
    "Property",
    "Status",
    "TemperatureWarning",
    "Update",
    "drive_deformation",
    "drive_uniaxial",
    "initial_state",
    "jc_p4",
    "johnson_cook",
    "load_properties",
    "update_finite_strain",
    "update_small_strain",
]
