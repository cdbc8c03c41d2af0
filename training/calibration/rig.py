"""The rig file: what is known of the testing machine, in the keys of a case file."""

from dataclasses import dataclass, field
from pathlib import Path

from flowstress.plugin.experiment import Experiment, Surroundings
from flowstress.plugin.files import PathLike
from flowstress.plugin.settings import Setting

_TRANSFER = "kW / m^2 / K"


@dataclass(frozen=True)
class Rig:
    surroundings: Surroundings = field(default_factory=Surroundings)
    transfer_is_given: bool = False
    friction: float | None = None
    compliance: float | None = None
    """In mm/kN."""
    heat_fraction: float | None = None
    divisions: int = Experiment.divisions


def read_rig(path: PathLike) -> Rig:
    """Every key is optional."""
    root = Setting.read(Path(path)).table("dies", "heat", "press", "mesh")
    dies = root.get("dies", {}).table("friction", "temperature", "heat_transfer")
    heat = root.get("heat", {}).table("mode", "fraction", "ambient", "convection", "emissivity")
    press = root.get("press", {}).table("compliance", "dwell")
    mesh, usual = root.get("mesh", {}).table("divisions"), Surroundings()
    surroundings = Surroundings(
        mode=heat.get("mode", usual.mode).choice(["coupled", "adiabatic", "isothermal"]),
        anvil_temperature=dies["temperature"].positive("K") if "temperature" in dies else None,
        anvil_transfer=_amount(dies, "heat_transfer", _TRANSFER, usual.anvil_transfer),
        ambient=heat["ambient"].positive("K") if "ambient" in heat else None,
        convection=_amount(heat, "convection", _TRANSFER, usual.convection),
        emissivity=_fraction(heat.get("emissivity", usual.emissivity)),
        dwell=_amount(press, "dwell", "s", usual.dwell),
    )
    return Rig(
        surroundings,
        "heat_transfer" in dies,
        _friction(dies["friction"]) if "friction" in dies else None,
        _amount(press, "compliance", "mm / kN", 0.0) if "compliance" in press else None,
        _fraction(heat["fraction"]) if "fraction" in heat else None,
        mesh.get("divisions", Rig.divisions).integer(4, 64),
    )


def _friction(setting: Setting) -> float:
    if isinstance(setting.value, dict):
        return _fraction(setting.table("shear")["shear"])
    if (word := str(setting.value).strip().lower()) not in ("none", "sticking"):
        raise setting.error('must be "none", "sticking" or { shear = m }')
    return float(word == "sticking")


def _amount(table: Setting, key: str, unit: str, usual: float) -> float:
    if key in table and table[key].number(unit) < 0.0:
        raise table[key].error("must not be negative")
    return table[key].number(unit) if key in table else usual


def _fraction(setting: Setting) -> float:
    if not 0.0 <= setting.number() <= 1.0:
        raise setting.error("must lie between 0 and 1")
    return setting.number()
