"""What a quick mesh gets wrong, taken from one test of each shape on a mesh twice as fine.

The error is much the same in every test of a shape: about 0.5% of the force late in the stroke,
and as much barrelling as 0.05 in the friction factor gives.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from flowstress.plugin.experiment import Experiment, Response
from flowstress.training.calibration.measurements import Measurement, typical_of_shapes

# The first round and the trends with friction need no finer a mesh than this.
_COARSE_DIVISIONS = 10
# The error is averaged over this strain, as its ripple moves with the friction and the law.
_SMOOTHING = 0.05


def coarsened(experiment: Experiment) -> Experiment:
    return replace(experiment, divisions=min(experiment.divisions, _COARSE_DIVISIONS))


class MeshBias:
    def __init__(
        self,
        measurements: Sequence[Measurement],
        friction: Callable[[Measurement], float],
        simulate: Callable[[list[Experiment]], list[Response]],
    ) -> None:
        typical = typical_of_shapes(measurements)
        experiments = []
        for measured in typical.values():
            usual = replace(measured.experiment, friction=friction(measured))
            experiments += [coarsened(usual), replace(usual, divisions=2 * usual.divisions), usual]
        runs = iter(simulate(experiments))
        self._runs = {shape: (next(runs), next(runs), next(runs)) for shape in typical}

    def removed(self, measured: Measurement, response: Response, coarse: bool) -> Response:
        """The response of the usual or the `coarse` mesh, as the fine mesh would give it."""
        rough, fine, usual = self._runs[measured.shape]
        quick = rough if coarse else usual
        shared = quick.strain <= fine.strain[-1] + 1e-6
        strain = quick.strain[shared]
        nearest = np.subtract.outer(response.strain.clip(max=strain[-1]), strain) / _SMOOTHING
        weights = np.exp(-0.5 * nearest**2)
        weights /= weights.sum(axis=1, keepdims=True)
        ratios = {
            name: np.interp(strain, fine.strain, getattr(fine, name)) / getattr(quick, name)[shared]
            for name in ("stress", "width")
        }
        return replace(
            response,
            stress=response.stress * (weights @ ratios["stress"]),
            width=response.width * (weights @ ratios["width"]),
        )
