"""The laps of a forging, followed from mesh to mesh once they have been closed."""

import copy
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from flowstress.fem_examples.common.remeshing.simplices import Simplices
from flowstress.fem_examples.common.workpiece import Workpiece


class Seams:
    """Each runs from its root, where it first closed, to its mouth, where it last did.

    Both are kept as places in the undeformed shape of the present mesh.
    """

    def __init__(self, laps: Sequence[dict[str, Any]]) -> None:
        self._laps = copy.deepcopy(list(laps))

    @property
    def laps(self) -> tuple[dict[str, Any], ...]:
        """As a workpiece has them."""
        return tuple(copy.deepcopy(self._laps))

    def add(self, workpiece: Workpiece, folds: np.ndarray, reach: float, moment: dict) -> None:
        """A fold within `reach` of a seam's end is more of that lap."""
        ends = list(self._ends(workpiece))
        for fold, place in zip(folds, _undeformed(workpiece, folds).tolist(), strict=True):
            near = [i for i, pair in enumerate(ends) if _distance(pair, fold).min() <= reach]
            if not near:
                ends.append(np.array([fold, fold]))
                self._laps.append({**moment, "ends": [place, place]})
            elif _distance(fold, ends[near[0]][0]) > _distance(*ends[near[0]]):
                ends[near[0]][1], self._laps[near[0]]["ends"][1] = fold, place
        self._join(ends, reach)

    def _join(self, ends: list[np.ndarray], reach: float) -> None:
        """Laps that have grown to meet are one, between the two ends that lie furthest apart."""
        for first, second in itertools.combinations(range(len(ends)), 2):
            points = np.vstack([ends[first], ends[second]])
            apart = _distance(points[:, None], points)
            if apart[:2, 2:].min() <= reach:
                places = self._laps[first]["ends"] + self._laps.pop(second)["ends"]
                furthest = np.unravel_index(apart.argmax(), apart.shape)
                self._laps[first]["ends"] = [places[index] for index in furthest]
                return

    def move(self, old: Workpiece, new: Workpiece) -> None:
        places = _undeformed(new, self._ends(old).reshape(-1, 2)).reshape(-1, 2, 2)
        for lap, ends in zip(self._laps, places.tolist(), strict=True):
            lap["ends"] = ends

    def summary(self, workpiece: Workpiece) -> list[dict[str, Any]]:
        return [
            {
                "x_mm": float(root[0]),
                "z_mm": float(root[1]),
                "length_mm": float(_distance(root, mouth)),
                **{key: value for key, value in lap.items() if key != "ends"},
            }
            for lap, (root, mouth) in zip(self._laps, self._ends(workpiece), strict=True)
        ]

    def _ends(self, workpiece: Workpiece) -> np.ndarray:
        """Where they are now."""
        places = np.reshape([lap["ends"] for lap in self._laps], (-1, 2))
        return _mapped(workpiece, workpiece.shape.points, workpiece.positions, places).reshape(
            -1, 2, 2
        )


def _undeformed(workpiece: Workpiece, points: np.ndarray) -> np.ndarray:
    return _mapped(workpiece, workpiece.positions, workpiece.shape.points, points)


def _mapped(
    workpiece: Workpiece, source: np.ndarray, target: np.ndarray, points: np.ndarray
) -> np.ndarray:
    if not len(points):
        return points
    mesh = Simplices(workpiece.shape, source)
    return mesh.interpolate(target, mesh.locate(points))


def _distance(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.linalg.norm(first - second, axis=-1)
