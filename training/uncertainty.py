"""The law file's 90% band, from the spread of the prior."""

from typing import Any

import numpy as np

from flowstress.plugin import Law
from flowstress.training.compilation.hardening import FAR_STRAIN, Hardening
from flowstress.training.models.domain import from_unit_cube
from flowstress.training.models.prior.surface import Prior

LEVEL, _DEVIATIONS = 0.9, 1.645
_COUNTS = (10, 21, 21)
# No test bears on the continuation, so these are a judgement; see docs/fitting.md.
_SHARE, _GROWTH = 0.4, (0.15, 0.02, 0.2)
_FAR_COUNT = 12


def tabulate_band(law: Law, prior: Prior, hardening: Hardening | None = None) -> dict[str, Any]:
    """Wherever the law departs from the prior's mean, the band is wider by that much.

    If curves still harden, the table goes on to far strains, and spans Swift's law and Voce's.
    """
    lines = (np.linspace(0.0, 1.0, count)[:, None] for count in _COUNTS)
    strain, rate, temperature = (
        from_unit_cube(prior.domain, line)[k] for k, line in enumerate(lines)
    )
    points = np.reshape(np.meshgrid(strain, rate, temperature, indexing="ij"), (3, -1))
    departure = np.log(law.evaluate(*points).stress) - prior.log_stress(*points)
    widths = _DEVIATIONS * np.hypot(prior.deviation_at(*points), departure).reshape(_COUNTS)
    if hardening is not None and hardening.degrees.any():
        far = np.geomspace(strain[-1], max(FAR_STRAIN, 2.0 * strain[-1]), _FAR_COUNT + 1)
        change = np.log(law.evaluate(*np.ix_(far, rate, temperature)).stress)
        judged = _SHARE * np.abs(change - change[0])
        judged += _GROWTH[0] * np.log(far / far[0])[:, None, None]
        level = 1.0 - hardening.degree(rate, temperature)
        strain = np.append(strain, far[1:])
        widths = np.concatenate([widths, widths[-1] + level * judged[1:]])
        widths += hardening.doubt(strain, rate, temperature)
    return {
        "level": LEVEL,
        "strain": strain,
        "rate": rate,
        "temperature": temperature,
        "half_width": widths.ravel().round(4),
        "share": _SHARE,
        "growth": _GROWTH,
    }
