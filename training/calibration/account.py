"""What a calibration found and what it assumed, for the user and for the law file."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from flowstress.plugin import Law
from flowstress.plugin.advice import option
from flowstress.plugin.units import ZERO_CELSIUS
from flowstress.training.calibration import heat_loss
from flowstress.training.calibration.result import Comparison
from flowstress.training.calibration.rig import Rig
from flowstress.training.calibration.rounds import Rounds
from flowstress.training.curves.notes import counted, some, spanned

# A miss beyond these is more than specimens, callipers and thermocouples scatter: a share of the
# force, a share of the width, and kelvin or a share of the rise.
_POOR_FORCE, _POOR_WIDTH, _POOR_RISE = 0.1, 0.02, (5.0, 0.25)


def friction_doubt(rounds: Rounds, strain: np.ndarray) -> np.ndarray:
    """How far ln σ would move at these strains, with the factor at the worse end of its range."""
    friction = rounds.friction
    changes = [
        [rounds.trends.force_change(m, strain, friction.factor, end) for m in rounds.recorded]
        for end in friction.range
    ]
    # Past yield the change passes through zero, where only the sharing of the strain hides it.
    return np.maximum.accumulate(np.abs(np.mean(changes, axis=1)).max(axis=0))


def widened_band(law: Law, rounds: Rounds) -> dict[str, Any]:
    """The law's band, with the doubt in the friction factor added."""
    band = law.document["uncertainty"]
    doubt = friction_doubt(rounds, np.array(band["strain"]))
    widths = np.reshape(band["half_width"], (len(doubt), -1))
    return band | {"half_width": np.hypot(widths, doubt[:, None]).round(4).ravel()}


def assumptions(rounds: Rounds, rig: Rig) -> list[str]:
    """What any user of the law must know."""
    return [
        f"It was calibrated through simulations of {counted(len(rounds.recorded), 'test')}, so it "
        "is the metal's own law, free of their friction and heat.",
        _friction(rounds),
        _heat(rounds, rig),
        *_thermocouples(rounds),
    ]


def warnings(rounds: Rounds, tests: Sequence[Comparison]) -> list[str]:
    """Where the simulations and the tests still disagree."""
    found = []
    if stopped := [test for test in tests if test.stopped]:
        found.append(
            f"Compared only as far as the simulation went: {some([t.label for t in stopped])}. "
            f"The first {stopped[0].stopped}."
        )
    checks = {
        f"force by more than {_POOR_FORCE:.0%}": lambda t: (t.force_error or 0.0) > _POOR_FORCE,
        "final diameter, so their friction is not that of the simulation": lambda t: (
            t.widths and abs(t.widths[1] / t.widths[0] - 1.0) > _POOR_WIDTH
        ),
        "thermocouple, so their heat flow is not the rig's": lambda t: (
            t.rises
            and np.abs(t.rises[1] - t.rises[0]).mean()
            > max(_POOR_RISE[0], _POOR_RISE[1] * np.abs(t.rises[0]).max())
        ),
    }
    for what, misses in checks.items():
        if labels := [test.label for test in tests if misses(test)]:
            found.append(f"These simulated tests miss the measured {what}: {some(labels)}.")
    return found


def record(rounds: Rounds, tests: Sequence[Comparison]) -> dict[str, Any]:
    """For the law file's provenance."""
    friction = rounds.friction
    return {
        "rounds": len(rounds.changes),
        "friction": {"factor": friction.factor, "range": friction.range, "source": friction.source},
        "anvil_transfer_kW_m2_K": rounds.transfer,
        "tests": [
            {"test": t.label, "friction": t.friction, "force_error": t.force_error} for t in tests
        ],
    }


def _friction(rounds: Rounds) -> str:
    friction = rounds.friction
    if friction.source == "given":
        return f"The friction factor was given as {spanned(list(friction.range), '.2g')}."
    strain = np.linspace(0.0, max(measured.strain[-1] for measured in rounds.recorded))
    doubt = (
        f"From {friction.range[0]:.2f} to {friction.range[1]:.2f} the stress would change by up to "
        f"{friction_doubt(rounds, strain).max():.1%}, which is in the band."
    )
    if friction.source == "assumed":
        return (
            f"The data cannot tell the friction factor, so {friction.factor:g} was ASSUMED. "
            f"{doubt} To settle it, list each specimen's final_height_mm and barrel_diameter_mm, "
            f"add a ring test, or give {option('friction')}."
        )
    found = f"The friction factor is {friction.factor:.2f}, from {friction.source}."
    if friction.range[1] == 1.0:
        found += " The ends all but stick, so the data cannot tell it from a higher one."
    return f"{found} {doubt}"


def _thermocouples(rounds: Rounds) -> Iterator[str]:
    curves = [(m, m.curve) for m in rounds.recorded if m.curve]
    starts = [
        f"{m.label} at {m.experiment.temperature - ZERO_CELSIUS:.0f} °C"
        for m, curve in curves
        if m.experiment.temperature != curve.temperature
    ]
    if starts:
        yield f"Started as their thermocouples show: {some(starts)}."
    used = heat_loss.with_thermocouples(rounds.recorded)
    unused = [
        m.label
        for index, (m, curve) in enumerate(curves)
        if curve.actual_temperature is not None
        and m.experiment.surroundings.mode == "coupled"
        and index not in used
    ]
    if unused:
        yield (
            "Thermocouples that stray too far or fall faster than a specimen can cool say nothing "
            f"of the heat loss. Passed over: {some(unused, 2)}."
        )


def _heat(rounds: Rounds, rig: Rig) -> str:
    modes = {measured.experiment.surroundings.mode for measured in rounds.recorded}
    if "coupled" not in modes:
        return f"The tests were taken as {' or '.join(sorted(modes))}."
    around = rig.surroundings
    anvils, ambient = (
        "the test's temperature" if value is None else f"{value - ZERO_CELSIUS:.5g} °C"
        for value in (around.anvil_temperature, around.ambient)
    )
    source = "as given" if rig.transfer_is_given else "assumed"
    if rounds.tuned_on:
        source = f"tuned on {counted(len(rounds.tuned_on), 'thermocouple')}"
    return (
        f"Heat went to anvils at {anvils} through {rounds.transfer:.3g} kW/m²/K ({source}), and "
        f"to surroundings at {ambient} with an emissivity of {around.emissivity:g}."
    )
