"""Refusing a calibration whose simulations cannot be brought to agree with the tests."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from flowstress.plugin import FlowstressError
from flowstress.plugin.advice import option
from flowstress.plugin.files import PathLike
from flowstress.training.calibration.result import Comparison, mean_force_error
from flowstress.training.calibration.rounds import Rounds

# Scatter, and a form that is too stiff, leave the forces about as far off as they leave the curves
# of a plain fit. Past this many times that, and this share more, the simulation itself is wrong.
_TIMES_PLAIN, _MARGIN = 1.5, 0.03


@dataclass(frozen=True)
class Verdict:
    data: Path
    rig: PathLike | None
    plain_error: float
    """The fitted error of the first law, which no simulation has touched."""

    def require_settled(self, rounds: Rounds) -> None:
        if not rounds.settled:
            raise self._error(
                f"the calibration did not settle in {len(rounds.changes)} rounds, of which the "
                f"last changed the forces by {rounds.changes[-1]:.1%}",
                rounds.compared(rounds.responses),
            )

    def require_agreement(self, tests: Sequence[Comparison]) -> None:
        if mean_force_error(tests) > _TIMES_PLAIN * self.plain_error + _MARGIN:
            raise self._error("no law was found whose simulations match the tests", tests)

    def _error(self, fault: str, tests: Sequence[Comparison]) -> FlowstressError:
        worst = max(tests, key=lambda test: test.force_error or 0.0)
        side = "high" if np.mean(worst.simulated_force - worst.measured_force) > 0.0 else "low"
        advice = (
            f"Check the temperatures and the dwell in {self.rig}, or leave out {option('rig')}"
            if self.rig
            else f"If the anvils were colder than the specimens, say so in a {option('rig')} file"
        )
        return FlowstressError(
            f"{self.data}: {fault}. The simulated forces are {mean_force_error(tests):.1%} off, "
            f"where a plain fit is {self.plain_error:.1%} from its curves; the worst is "
            f"{worst.label}, {worst.force_error:.0%} too {side}. So the tests were not run as "
            f"they are simulated. {advice}; check the sizes and the {option('material')} too"
        )
