"""What the user says about lab files, where the files do not say it themselves."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from flowstress.plugin import FlowstressError
from flowstress.plugin.advice import option
from flowstress.plugin.files import PathLike
from flowstress.plugin.heating import USUAL_HEAT_FRACTION, Heating

_CHOICES = {
    "strain": ("total", "plastic"),
    "measures": ("true", "engineering", None),
    "loading": ("compression", "tension", None),
    "rates": ("stated", "measured", None),
    "drops": ("cracks", "flow", None),
    "area": ("stroke", "specimen", None),
    "heating": ("auto", "thermocouple", "computed", "none"),
}
_POSITIVE = (
    "height_mm",
    "diameter_mm",
    "final_height_mm",
    "barrel_diameter_mm",
    "adiabatic_rate",
)


@dataclass(frozen=True)
class DataOptions:
    """How to read and correct lab files. docs/lab-files.md has the rules and equations."""

    strain: str = "total"
    """"total", or "plastic" if the elastic part has been taken off already."""
    columns: Mapping[str, str | int] = field(default_factory=dict)
    """A quantity's header, or its column's number from 1, or "none" to ignore it."""
    units: Mapping[str, str] = field(default_factory=dict)
    """A quantity's unit, where its header gives none."""
    layout: PathLike | None = None
    """A file that says where the quantities stand, as `flowstress read` writes one."""
    encoding: str | None = None
    """That of text files, where it is detected wrongly."""
    measures: str | None = None
    """"true" or "engineering", where the headers do not say."""
    loading: str | None = None
    """"compression" or "tension"; compression, unless a header says otherwise."""
    select: str | None = None
    """The material to read, where the files hold several."""
    exclude: Sequence[str] = ()
    """Tests to leave out, by name or by condition, such as "1010C,1/s"."""
    keep: Sequence[str] = ()
    """Tests to keep though they contradict the others, named likewise, or "all"."""
    rates: str | None = None
    """"stated" or "measured", where the stated rates disagree with strain over time."""
    drops: str | None = None
    """"cracks" or "flow": what a sudden fall of the stress is, if the test goes on after it."""
    area: str | None = None
    """Whether the true stress has its area from the "stroke", or from the "specimen" itself."""

    height_mm: float | None = None
    diameter_mm: float | None = None
    final_height_mm: float | None = None
    barrel_diameter_mm: float | None = None
    friction: float | None = None
    """The shear friction factor. It overrides the files' factors and barrelling."""
    compliance_mm_per_kn: float | None = None
    """0 for a stroke that holds no give of the machine. By default the loading lines show it."""
    heating: str = "auto"
    """"thermocouple", "computed" or "none"; "auto" takes the first that the data allow."""
    heat_fraction: float = USUAL_HEAT_FRACTION
    """The share of plastic work that becomes heat."""
    adiabatic_rate: float | None = None
    """From this rate on a test loses no heat. By default each loses some to its anvils."""
    model_integrates_heating: bool = False
    """For a model that is fitted through the heating: the curves keep it, without a note."""

    def __post_init__(self) -> None:
        for name in ("exclude", "keep"):
            if isinstance(value := getattr(self, name), str):
                object.__setattr__(self, name, [value])
        for name, choices in _CHOICES.items():
            if (value := getattr(self, name)) not in choices:
                listed = " or ".join(f'"{choice}"' for choice in choices if choice)
                raise FlowstressError(f"{name} must be {listed}, not {value!r}")
        for name in _POSITIVE:
            if (value := getattr(self, name)) is not None and not 0.0 < value < math.inf:
                raise FlowstressError(f"{option(name)} must be above 0, not {value}")
        if not 0.0 <= (give := self.compliance_mm_per_kn or 0.0) < math.inf:
            raise FlowstressError(f"{option('compliance_mm_per_kn')} must be 0 or more, not {give}")
        if self.friction is not None and not 0.0 <= self.friction <= 1.0:
            raise FlowstressError(f"{option('friction')} must be from 0 to 1, not {self.friction}")
        Heating({}, self.heat_fraction)
        if self.model_integrates_heating and self.heating in ("thermocouple", "computed"):
            raise FlowstressError(
                f"{option('heating', self.heating)} would count the heating twice: this model "
                "allows for it while it is fitted"
            )
