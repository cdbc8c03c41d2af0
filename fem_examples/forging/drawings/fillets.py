"""Corners rounded by arcs that are tangent to both their sides."""

import math
from dataclasses import replace

import numpy as np

from flowstress.fem_examples.forging.drawings.polyline import Polyline, facet_count, require_few
from flowstress.plugin.errors import FlowstressError

# Fillets meant to use up a side overrun it by up to this fraction, because a table's numbers are
# rounded. They shrink to fit.
_OVERRUN = 1e-3


def rounded(line: Polyline, radii: np.ndarray) -> Polyline:
    """`radii` has one for each point. A straight run has no corner to round, and nor has an open
    end, unless it is on the axis and meets its mirror image there.

    A fillet of radius r in a turn of θ takes r tan(θ/2) from each of its sides.
    """
    radii = _shared_by_repeats(line, radii)
    line = line.corners()
    radii, turns, steps = radii[line.sources], line.turns, line.steps
    lengths = np.hypot(*steps.T)
    arriving, leaving = (np.resize(steps / lengths[:, None], line.points.shape) for _ in range(2))
    arriving, halves, turns = np.roll(arriving, 1, axis=0), {}, turns.copy()
    for end in () if line.closed else (0, len(turns) - 1):
        own, image = (arriving, leaving) if end else (leaving, arriving)
        if line.points[end, 0] == 0.0 and own[end, 0] != 0.0 and radii[end] > 0.0:
            image[end] = own[end] * [1.0, -1.0]
            turns[end] = np.angle((leaving[end] @ [1, 1j]) / (arriving[end] @ [1, 1j]))
            halves[end] = (0.0, 0.5) if end else (0.5, 1.0)
    reaches = radii * np.tan(0.5 * np.abs(turns))
    used = (reaches + np.roll(reaches, -1))[: len(lengths)] / lengths
    if used.max() > 1.0 + _OVERRUN:
        side = int(np.argmax(used > 1.0 + _OVERRUN))
        raise _misfit(line, side, np.where(reaches > 0.0, radii, 0.0), used[side])
    used = used if line.closed else np.append(used, 0.0)
    shrinking = np.maximum(1.0, np.maximum(used, np.roll(used, 1)))
    radii, reaches = radii / shrinking, reaches / shrinking

    require_few(len(turns) + sum(map(facet_count, turns[reaches > 0.0])), line.path)
    pieces = [point[None] for point in line.points]
    for i in np.flatnonzero(reaches).tolist():
        along, onward = arriving[i], leaving[i]
        inward = math.copysign(1.0, turns[i]) * np.array([-along[1], along[0]])
        angles = (
            abs(turns[i]) * np.linspace(*halves.get(i, (0, 1)), facet_count(turns[i]) + 1)[:, None]
        )
        offsets = np.sin(angles) * along + 2.0 * np.sin(0.5 * angles) ** 2 * inward
        pieces[i] = line.points[i] - reaches[i] * along + radii[i] * offsets
        if i in halves:
            pieces[i][-1 if i else 0, 0] = 0.0
        if not (i and i in halves):
            pieces[i][-1] = line.points[i] + reaches[i] * onward
    sources = np.repeat(line.sources, [len(piece) for piece in pieces])
    return replace(line, points=np.vstack(pieces), sources=sources)


def _shared_by_repeats(line: Polyline, radii: np.ndarray) -> np.ndarray:
    """A point that stands twice, as the first of a closed section may, has its fillet at either."""
    kept = line.without_repeats().sources
    owners = kept[np.searchsorted(kept, line.sources) % len(kept)]
    shared = np.zeros_like(radii)
    np.maximum.at(shared, owners, radii)
    if len(rivals := np.flatnonzero((radii > 0.0) & (radii < shared[owners]))):
        twins = np.flatnonzero(owners == owners[rivals[0]])[:2]
        raise line.error(twins, "one point has two different fillets; keep one")
    return shared


def _misfit(line: Polyline, side: int, radii: np.ndarray, used: float) -> FlowstressError:
    ends = [side, (side + 1) % len(radii)]
    length = math.dist(*line.points[ends])
    given = radii[ends][radii[ends] > 0.0]
    # Rounded down, so that the advice fits.
    digits = 10.0 ** (np.floor(np.log10(given / used)) - 3)
    fitting = " and ".join(f"{r:.4g}" for r in np.floor(given / used / digits + 1e-6) * digits)
    sizes = " and ".join(f"{radius:g}" for radius in given)
    subject = f"fillets of {sizes} mm need" if len(given) > 1 else f"a fillet of {sizes} mm needs"
    return line.error(
        ends,
        f"{subject} {used * length:.5g} mm of the side between these points, which is "
        f"{length:.5g} mm long; use at most {fitting} mm, or lengthen the side",
    )
