"""The reasons to stop a run whose steps converge, but whose result would be wrong."""

import numpy as np

from flowstress.fem_examples.common.body import Body
from flowstress.fem_examples.common.case import melting_point
from flowstress.fem_examples.common.loop import on_first_rank
from flowstress.fem_examples.forging.case import MOST_WORK_ERROR, ForgingCase
from flowstress.fem_examples.forging.laps import Laps
from flowstress.fem_examples.forging.readings import Readings
from flowstress.fem_examples.forging.step import Forging
from flowstress.plugin.units import ZERO_CELSIUS

_MOST_DISTORTED_SHARE = 0.02
# Kelvin. A law whose strength vanishes at melting heats ever more slowly, and never gets there.
_MELTING_MARGIN = 1.0
# At a sharp edge of a die the strain has no bound, and the finer the cells the hotter they get. So
# a forging goes on until this share of it has melted, and its summary says that some did.
_MOST_MOLTEN = 0.01
# The forge's rule: a bar over three diameters long buckles when it is upset. A slight squeeze
# leaves it straight. No real die is free of friction: such a case asks for even compression.
_MOST_SLENDERNESS, _SLIGHT_REDUCTION = 3.0, 0.05
# By the same rule, a hole up to this many times its diameter holds a bar straight.
_HOLDING_HOLE = 1.5
# A load below this share of that which makes the section flow is no more than rounding error.
_NO_LOAD = 1e-6


class Checks:
    """Each check gives its cause, or None. Every method is collective."""

    def __init__(self, case: ForgingCase) -> None:
        self._case = case
        self._laps = None if case.sizing else Laps(case.shape)
        self._slenderness = _free_slenderness(case)
        below_melting = melting_point(case.law) - _MELTING_MARGIN
        self._hottest_allowed = float(max(below_melting, case.workpiece.temperatures.max()))

    @property
    def full_load(self) -> float:
        """About that which would upset the whole billet as it first was, in kN."""
        mechanics = self._forging.mechanics
        volume = self._body.total(mechanics.material.volumes)
        return 1e-3 * mechanics.typical_stress * volume / self._case.height

    def watch(self, body: Body, forging: Forging, readings: Readings) -> None:
        """Before the first step on each mesh."""
        self._body, self._forging, self._readings = body, forging, readings

    def after_step(self, row: dict[str, float]) -> str | None:
        cause = self._molten(row) or self._buckled(row)
        # A new mesh is the answer to the others.
        return (
            cause
            if self._case.sizing
            else cause or self._distorted() or self._lapped() or self._rolled(row)
        )

    def at_the_end(self, rows: list[dict[str, float]]) -> str | None:
        if self._case.sizing and max(row["force_kN"] for row in rows) < _NO_LOAD * self.full_load:
            return "the billet has slid out from between the dies, and took no load"
        divisions, error = self._case.default_divisions, self.work_balance(rows)
        if divisions is None or abs(error) <= MOST_WORK_ERROR:
            return None
        return (
            f"the work absorbed is {error:+.1%} off the press's, so the default mesh is too coarse "
            f"to give this load; set divisions = {2 * divisions} under [mesh]"
        )

    def work_balance(self, rows: list[dict[str, float]]) -> float:
        """The work absorbed less the press's, over the most that the press had put in."""
        totals = self._forging.totals
        absorbed = sum(totals[f"{kind}_work"] for kind in ("plastic", "friction", "elastic"))
        most = 1e3 * max(row["press_work_J"] for row in rows)
        return float(absorbed - totals["press_work"]) / most if most > 0.0 else 0.0

    def reached_melting(self, rows: list[dict[str, float]]) -> bool:
        return max(row["max_temperature_K"] for row in rows) > self._hottest_allowed

    def worst_cell(self) -> str:
        return f"the most distorted cell is at {_place(self._readings.distortion()[1])}"

    def _molten(self, row: dict[str, float]) -> str | None:
        melting, threshold = melting_point(self._case.law), self._hottest_allowed
        if row["max_temperature_K"] <= threshold:
            return None
        if self._case.sizing:
            body, volumes = self._body, self._forging.mechanics.project.nodal_volumes
            molten = volumes * (self._forging.nodal["temperature"] > threshold)
            if body.total(molten[: body.owned]) <= _MOST_MOLTEN * body.total(volumes[: body.owned]):
                return None
        return (
            f"the billet has heated to its melting point, {melting - ZERO_CELSIUS:.5g} °C, where "
            "the law does not hold; start colder, or press less far or more slowly"
        )

    def _buckled(self, row: dict[str, float]) -> str | None:
        slender = round(self._slenderness, 2) > _MOST_SLENDERNESS and not self._case.guided
        if not (slender and self._case.friction.acts) or row["reduction"] <= _SLIGHT_REDUCTION:
            return None
        return (
            f"a billet {self._slenderness:.3g} diameters high would buckle, which the run cannot "
            f"show; keep it within {_MOST_SLENDERNESS:g}, or if something holds it straight, say "
            'support = "guided" under [billet]'
        )

    def _rolled(self, row: dict[str, float]) -> str | None:
        if not self._case.outruns_one_mesh(self._case.height - row["stroke_mm"]):
            return None
        return (
            "the sticking dies have taken up so much of the billet's side that this mesh would "
            'give too low a load; use kind = "forging", which remeshes an axisymmetric billet'
        )

    def _distorted(self) -> str | None:
        if (share := self._readings.distortion()[0]) <= _MOST_DISTORTED_SHARE:
            return None
        return (
            f"the mesh is too distorted to trust: {share:.1%} of the volume is in cells that are "
            f"nearly folded or sheared flat; {self.worst_cell()}"
        )

    def _lapped(self) -> str | None:
        laps = self._laps
        assert laps is not None
        whole = self._body.gather_nodes({"displacement": self._forging.mechanics.displacement})
        place = on_first_rank(self._body.comm, lambda: laps.find(**whole))
        if place is None:
            return None
        return (
            f"the surface has folded onto itself in a lap at {_place(place)}, which the run cannot "
            "follow; press less far, or use a stockier billet"
        )


def _free_slenderness(case: ForgingCase) -> float:
    """The billet's height in diameters, less what stands in a hole of a die."""
    positions = case.workpiece.positions
    radius, free = case.shape.radii(positions).max(), 1.0
    if case.sizing:
        levels = positions[:, -1].min() + case.height * (np.arange(200) + 0.5) / 200
        beside = np.column_stack([np.full(len(levels), _HOLDING_HOLE * radius), levels])
        free = float(np.mean(case.dies.nearest(beside, case.height).gap > 0.0))
    return free * case.height / (2.0 * radius)


def _place(point: np.ndarray) -> str:
    return f"({', '.join(f'{value:.4g}' for value in point)}) mm"
