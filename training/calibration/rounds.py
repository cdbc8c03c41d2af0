"""Simulate the tests, correct the law, friction and heat loss, and repeat until they settle."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from tqdm import tqdm

from flowstress.plugin import Box, FlowstressError, Law
from flowstress.plugin.advice import option
from flowstress.plugin.experiment import Experiment, ForwardModel, Response
from flowstress.plugin.units import ZERO_CELSIUS
from flowstress.training.calibration import heat_loss
from flowstress.training.calibration.correction import Correction
from flowstress.training.calibration.friction import Friction, FrictionTrends, first_friction
from flowstress.training.calibration.measurements import Measurement
from flowstress.training.calibration.mesh_bias import MeshBias, coarsened
from flowstress.training.calibration.result import Comparison, compare, mean_force_error
from flowstress.training.calibration.rig import Rig
from flowstress.training.calibration.sensitivity import Evidence, as_simulated, evidence_of
from flowstress.training.compilation.hardening import Choice, Hardening
from flowstress.training.compilation.spline import SCORING_TOLERANCE, compile_model
from flowstress.training.curves.curve import Curve
from flowstress.training.curves.notes import counted
from flowstress.training.method import Fit

MOST_ROUNDS = 6
# A step that changes ln F by less than this leaves an error far under a record's noise. Friction
# and heat transfer have settled within these, the last as a ratio.
_SETTLED, _SETTLED_FRICTION, _SETTLED_TRANSFER = 0.004, 0.02, 1.25
# The last round may still change ln F by this much, which is the scatter of the best tests.
_NEARLY_SETTLED = 0.01
# A first law is made again, at most so often, while its forces miss by this much more than a plain
# fit misses its curves.
_MOST_RESTARTS, _FAR_START = 2, 0.02
# The points of all the tests together, and the fewest and most of one: the step costs their cube.
_POINTS, _POINTS_PER_TEST = 500, (8, 24)
# A simulation must reach this many of its curve's points.
_LEAST_POINTS = 4
# The correction spans this much more than the tested rates and strains, as a specimen's dead zone
# and centre do, and this share more than the temperatures that were reached.
_SLOWER, _FASTER, _FURTHER, _WARMER = 100.0, 10.0, 2.5, 0.01


class Rounds:
    """The state of a calibration. `measurements` with a curve come first."""

    def __init__(
        self,
        measurements: Sequence[Measurement],
        model: ForwardModel,
        rig: Rig,
        tune_heat_loss: bool,
        progress: bool,
    ) -> None:
        self.measurements, self._model, self._progress = measurements, model, progress
        self.recorded = [measured for measured in measurements if measured.curve]
        self.friction = first_friction(measurements)
        self.transfer = rig.surroundings.anvil_transfer
        self.tuned_on = heat_loss.with_thermocouples(measurements) if tune_heat_loss else []
        self.changes: list[float] = []
        """The root mean square change of ln F that each round asked for."""
        self.settled = False
        self.responses: list[Response] = []
        self._friction_step, self._friction_share = 0.0, 1.0

    def run(
        self,
        plain: Fit,
        refit: Callable[[list[Curve]], Fit],
        allow_temperature_anomaly: bool,
        continuation: Choice,
    ) -> None:
        """Afterwards `correction` holds the law, and `evidence` and `responses` the last round.

        `plain` is the fit of the tests without a simulation, and `refit` fits isothermal curves.
        """
        first = plain.law
        self._bias = MeshBias(
            self.measurements, self.friction.of, lambda runs: self._simulate(first, runs, "Meshes")
        )
        self.trends = FrictionTrends(
            self.measurements, lambda runs: self._simulate(first, runs, "Friction")
        )
        start = self._started(plain, refit)
        law, hardening = start.law, Hardening.of(start.curves, continuation)
        self.correction = Correction(law, _domain(self.recorded, self.responses, law))
        for number in range(1, MOST_ROUNDS + 1):
            self.settled = self._round(law, number) and number > 1
            if self.settled or number == MOST_ROUNDS:
                return
            flow, _ = compile_model(
                self.correction,
                self.correction.domain,
                allow_temperature_anomaly,
                SCORING_TOLERANCE,
                hardening,
            )
            law = Law.create(first.name, flow).with_properties(**first.properties)
            self.responses = self.simulate_tests(law, f"Round {number + 1}")

    def simulate_tests(self, law: Law, title: str, coarse: bool = False) -> list[Response]:
        responses = self._simulate(law, self._experiments(coarse), title)
        for measured, response in zip(self.measurements, responses, strict=True):
            if measured.curve and len(measured.compared(response)) < _LEAST_POINTS:
                cause = response.stopped or "shows too little flow"
                raise FlowstressError(
                    f"the simulation of {measured.label} {cause}. Check its sizes and the "
                    f"{option('material')}, or say {option('exclude', measured.label)}"
                )
        pairs = zip(self.measurements, responses, strict=True)
        return [self._bias.removed(measured, response, coarse) for measured, response in pairs]

    def compared(self, responses: Sequence[Response]) -> list[Comparison]:
        thermocouples = heat_loss.with_thermocouples(self.measurements)
        return [
            compare(measured, responses[index], self.friction.of(measured), index in thermocouples)
            for index, measured in enumerate(self.measurements)
        ]

    def _started(self, fit: Fit, refit: Callable[[list[Curve]], Fit]) -> Fit:
        """The fit to be corrected, whose simulations are left in `responses`.

        A plain fit knows of no cold anvils. A correction would keep those of its errors that the
        forces cannot see, so a law that is far off is made again from what the simulations show.
        """
        near = fit.law.document["validation"]["fitted_error"] + _FAR_START
        self.responses = self.simulate_tests(fit.law, "Round 1", coarse=True)
        for _ in range(_MOST_RESTARTS):
            if mean_force_error(self.compared(self.responses)) < near:
                break
            try:
                fit = refit(as_simulated(fit.law, self.recorded, self.responses))
            except FlowstressError:  # These curves are too few, or too odd, to do better.
                break
            self.responses = self.simulate_tests(fit.law, "Round 1, afresh", coarse=True)
        return fit

    def _round(self, law: Law, number: int) -> bool:
        """Correct the law from its `responses`, and say whether that changed next to nothing."""
        title, friction, transfer = f"Round {number}", self.friction, self.transfer
        if self.tuned_on:
            experiments = self._experiments(coarse=number == 1)
            self.transfer = heat_loss.tuned_transfer(
                [(self.measurements[i], experiments[i], self.responses[i]) for i in self.tuned_on],
                lambda runs: self._simulate(law, runs, f"{title}, heat loss"),
            )
        self.friction = self._damped(self.trends.estimate(self.responses, friction))
        most = int(np.clip(_POINTS // len(self.recorded), *_POINTS_PER_TEST))
        self.evidence: list[Evidence] = []
        by_friction = 0.0
        for measured, response in zip(self.recorded, self.responses, strict=False):
            factors = friction.factor, self.friction.factor
            change = self.trends.force_change(measured, response.strain, *factors)
            by_friction = max(by_friction, np.abs(change).max())
            moved = replace(response, stress=response.stress * np.exp(change))
            self.evidence.append(evidence_of(law, measured, moved, most))
        self.changes.append(self.correction.update(self.evidence))
        # Where the ends all but stick, a large step of the factor changes next to nothing.
        little = abs(self._friction_step) < _SETTLED_FRICTION or by_friction < _SETTLED
        if number == MOST_ROUNDS:
            return max(self.changes[-1], by_friction) < _NEARLY_SETTLED
        return (
            self.changes[-1] < _SETTLED
            and little
            and transfer <= _SETTLED_TRANSFER * self.transfer <= _SETTLED_TRANSFER**2 * transfer
        )

    def _damped(self, found: Friction) -> Friction:
        """Friction and the law answer each other, so each turn of the factor halves its steps."""
        step = found.factor - self.friction.factor
        if step * self._friction_step < 0.0 and abs(step) > _SETTLED_FRICTION:
            self._friction_share *= 0.5
        self._friction_step = self._friction_share * step
        if found.source == "assumed":
            return found
        return replace(found, factor=self.friction.factor + self._friction_step)

    def _experiments(self, coarse: bool) -> list[Experiment]:
        experiments = [
            heat_loss.with_transfer(
                replace(m.experiment, friction=self.friction.of(m)), self.transfer
            )
            for m in self.measurements
        ]
        return list(map(coarsened, experiments)) if coarse else experiments

    def _simulate(self, law: Law, experiments: list[Experiment], title: str) -> list[Response]:
        quiet = not (self._progress and experiments)
        responses = self._model(law, experiments)
        with tqdm(
            responses, title, len(experiments), leave=False, unit="test", disable=quiet or None
        ) as bar:
            found = list(bar)
            if bar.disable and not quiet:  # There is no terminal, so a log gets a line instead.
                print(
                    f"{title}: simulated {counted(len(found), 'test')}.",
                    file=sys.stderr,
                    flush=True,
                )
        for experiment, response in zip(experiments, found, strict=True):
            if not len(response.strain):
                raise FlowstressError(
                    f"the simulation of a test at {experiment.temperature - ZERO_CELSIUS:.5g} °C "
                    f"{response.stopped or 'shows no flow'}. Check its sizes and the "
                    f"{option('material')}"
                )
        return found


def _domain(recorded: Sequence[Measurement], responses: Sequence[Response], law: Law) -> Box:
    paths = [measured.experiment for measured in recorded]
    rates = np.concatenate([np.diff(path.strain) / np.diff(path.time) for path in paths])
    reached = np.concatenate([response.work.temperature.ravel() for response in responses])
    hottest = (1.0 + _WARMER) * reached.max()
    if melting := law.document["flow"].get("melting_temperature"):  # Its ln σ has no value there.
        hottest = min(hottest, 0.5 * (reached.max() + melting))
    return Box(
        (0.0, _FURTHER * max(path.strain[-1] for path in paths)),
        (rates.min() / _SLOWER, rates.max() * _FASTER),
        ((1.0 - _WARMER) * reached.min(), hottest),
    )
