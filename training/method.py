"""What the one pipeline asks of a way to make a law, and what it gets back."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeVar

from flowstress.plugin import FlowstressError, Law
from flowstress.training.curves.curve import Curve
from flowstress.training.curves.loading import CurveSet
from flowstress.training.models.model import Model
from flowstress.training.models.prior.surface import Prior

if TYPE_CHECKING:
    from flowstress.training.dynamic import ClosedFormFit

Given = TypeVar("Given")
Made = TypeVar("Made")


@dataclass(frozen=True)
class Fit:
    law: Law
    curves: list[Curve]
    """The isothermal curves that the law should match."""
    notes: list[str]
    model: Model | None = None
    """The learned model that a spline law was compiled from."""
    closed_form: "ClosedFormFit | None" = None
    """The fit of a closed form, whether it is the law or its prior."""
    data: CurveSet | None = None


class Fitted(NamedTuple):
    fit: Fit
    sections: dict[str, Any]
    """Those that `fit.law` still lacks. The pipeline adds its own, and writes them all at once."""
    refits: list[Law | None]
    """None where a subset could not be fitted."""
    prior: Prior | None = None


class Method(Protocol):
    @property
    def groups(self) -> Sequence[str]:
        """The groups of curves to hold out."""

    @property
    def scored_from(self) -> float:
        """The plastic strain from which Hopkinson-bar curves count."""

    def with_temperatures(self, curves: Sequence[Curve]) -> list[Curve]:
        """Each curve with the temperature that its specimen had, if the method follows that."""

    def fit(self, curves: Sequence[Curve], subsets: Sequence[Sequence[Curve]]) -> Fitted:
        """The law of these curves, and for each subset one that knows of no other curve."""


def where_possible(
    make: Callable[[Given], Made | None], inputs: Iterable[Given | None]
) -> list[Made | None]:
    """None for each input that is refused or is None, so that no refit stops the fit."""
    made: list[Made | None] = []
    for given in inputs:
        try:
            made.append(None if given is None else make(given))
        except FlowstressError:
            made.append(None)
    return made
