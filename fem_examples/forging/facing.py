"""The dies as the billet's faceted surface meets them.

If each node alone kept out of a curved die, the facets between would cut into it or bridge it, by
a volume that comes and goes as they slide. The load would ripple with the work of that. So each
node takes the die's normal and gap as means over the facets about it, as in a mortar method. An
even pressure is then in balance however the nodes lie. A flat die is met just as it is.
"""

import numpy as np

from flowstress.fem_examples.common.body import Body
from flowstress.fem_examples.forging.dies import Dies, Nearest

CORNER_COSINE = 0.6
"""The walls of a hollow whose normals are further apart than this are not one curved face."""
# A facet counts in full up to the first of these gaps, in its own lengths, and not past the second.
_NEAR, _FAR = 0.25, 0.5
_GAUSS = 0.5 + 0.5 * np.sqrt(0.6) * np.array([-1.0, 0.0, 1.0]), np.array([5.0, 8.0, 5.0]) / 18.0


class Facing:
    """`averaged` is for a section. Its methods are collective."""

    def __init__(self, body: Body, dies: Dies, averaged: bool) -> None:
        self._body, self._dies, self._averaged = body, dies, averaged
        self._facets = body.surface_edges() if averaged else np.empty((0, 2), int)

    def nearest(self, positions: np.ndarray, height: float, nodes: np.ndarray) -> Nearest:
        """For these `nodes` of the surface, given the positions of all."""
        if not self._averaged:
            return self._dies.nearest(positions[nodes], height)
        body, count = self._body, len(positions)
        own = np.union1d(self._facets, nodes)
        gap, normal, lift = self._dies.nearest(positions[own], height)
        facets, chosen = np.searchsorted(own, self._facets), np.searchsorted(own, nodes)
        changes = self._changes(positions[own][facets], gap[facets], normal[facets], height)
        sums = np.column_stack(
            [
                body.accumulate(np.bincount(own[facets].ravel(), column.ravel(), count))[nodes]
                for column in np.moveaxis(changes, 2, 0)
            ]
        )
        means = sums[:, 1:] / sums[:, :1]
        normal = normal[chosen] + means[:, 1:]
        normal /= np.linalg.norm(normal, axis=1, keepdims=True)
        return Nearest(gap[chosen] + means[:, 0], normal, np.asarray(lift)[chosen])

    def _changes(
        self, ends: np.ndarray, gaps: np.ndarray, normals: np.ndarray, height: float
    ) -> np.ndarray:
        """For each end of each edge: its share of the area; and that times the change in its gap,
        and in its normal."""
        lengths = np.linalg.norm(ends[:, 1] - ends[:, 0], axis=1)
        thirds = (ends + ends.sum(axis=1, keepdims=True)).reshape(-1, 2) / 3.0
        areas = lengths[:, None] * self._body.shape.weight(thirds).reshape(-1, 2)
        cosines = np.sum(normals[:, 0] * normals[:, 1], axis=1)
        counts = ((_FAR - gaps.max(axis=1) / lengths) / (_FAR - _NEAR)).clip(0.0, 1.0)
        convex = np.sum(np.diff(normals, axis=1) * np.diff(ends, axis=1), axis=(1, 2)) > 0.0
        bent = (cosines > np.where(convex, -0.5, CORNER_COSINE)) & (cosines < 1.0 - 1e-10)
        bent &= counts > 0.0
        changes = np.zeros((len(ends), 2, 4))
        if bent.any():
            ends, gaps, normals = ends[bent], gaps[bent], normals[bent]
            shapes, weights = np.stack([1.0 - _GAUSS[0], _GAUSS[0]]), _GAUSS[1]
            samples = np.einsum("ak,nai->nki", shapes, ends).reshape(-1, 2)
            found = self._dies.nearest(samples, height)
            sag = found.gap.reshape(len(ends), -1) - gaps @ shapes
            changes[bent, :, 1] = 2.0 * (sag * weights) @ shapes.T
            feet = ends - gaps[:, :, None] * normals
            chord = (feet[:, 1] - feet[:, 0])[:, ::-1] * [1.0, -1.0]
            chord /= np.maximum(np.linalg.norm(chord, axis=1, keepdims=True), 1e-300)
            along = np.sum(chord * normals.sum(axis=1), axis=1, keepdims=True)
            # Ends that have one foot, at an edge of the die, have no chord.
            sound = (np.abs(along) > 1.0)[:, None]
            changes[bent, :, 2:] = sound * ((np.sign(along) * chord)[:, None] - normals)
            changes *= counts[:, None, None]
        changes[:, :, 0] = 1.0
        return changes * areas[:, :, None]
