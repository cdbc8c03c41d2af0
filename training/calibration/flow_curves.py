"""The metal's own curves, as even specimens free of friction would have given them."""

from dataclasses import replace

import numpy as np

from flowstress.plugin.experiment import Response
from flowstress.plugin.heating import Heating
from flowstress.training.calibration.rounds import Rounds
from flowstress.training.curves.corrections.heating import with_own_heating
from flowstress.training.curves.curve import Curve

# A barrelled specimen's centre strains further than its height. A curve runs on to the strain
# below which this share of the last step's work was done, for the force bears on all of that.
_SHARE_OF_WORK = 0.75
# Each pass of heat and stress shrinks their disagreement by half or more.
_HEATING_PASSES = 10


def flow_curves(rounds: Rounds, heating: Heating | None) -> list[Curve]:
    """Each keeps its specimen's scatter, so that a fit can weigh it and put it in the band.

    They are isothermal, unless `heating` is given for a model that is fitted through it.
    """
    curves, correction = [], rounds.correction
    for measured, response, evidence, scatter in zip(
        rounds.recorded, rounds.responses, rounds.evidence, correction.scatter, strict=False
    ):
        assert measured.curve is not None
        first, last = measured.curve.strain[[0, -1]]
        reach = last * max(_reach(response), 1.0)
        strain = np.interp(measured.curve.strain, (first, last), (first, reach))
        own, rate = (
            np.interp(strain, evidence.strain, scatter),
            np.full_like(strain, measured.curve.rate),
        )
        curve = replace(
            measured.curve, strain=strain, history=None, corrections={}, uncorrected=None
        )
        temperature = np.full_like(strain, curve.temperature)
        for _ in range(_HEATING_PASSES if heating else 1):
            stress = np.exp(correction.log_stress(strain, rate, temperature) + own)
            curve = replace(curve, stress=stress, actual_temperature=None)
            if (
                heating
                and (heated := with_own_heating(curve, heating).actual_temperature) is not None
            ):
                temperature = 0.5 * (temperature + heated)
        curves.append(curve)
    return curves


def _reach(response: Response) -> float:
    """As a multiple of the height's strain."""
    share, strain = response.work.share[-1], response.work.strain[-1]
    reached = np.quantile(strain, _SHARE_OF_WORK, weights=share.clip(0.0), method="inverted_cdf")
    return float(reached / response.strain[-1])
