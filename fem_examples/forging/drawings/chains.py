"""A drawing's curves, in any order and direction, joined end to end into one line."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from flowstress.fem_examples.common.drawn_error import DrawnError
from flowstress.fem_examples.forging.drawings.polyline import SAME_POINT, Polyline, size_of, spelled
from flowstress.plugin.errors import FlowstressError

JOINING = 1e-4
"""Of the drawing's size: ends this near are one point, as a gap too small to see on a screen."""

# A speck between two ends takes one round of pairing out of the way.
_PAIRING_ROUNDS = 4
_LOOSE = -1


class Piece(NamedTuple):
    points: np.ndarray
    """(x, z) in mm."""
    entity: int


class _Chain(NamedTuple):
    pieces: list[Piece]
    closed: bool

    @property
    def points(self) -> np.ndarray:
        return np.vstack([piece.points for piece in self.pieces])

    @property
    def loose_ends(self) -> list[np.ndarray]:
        return [] if self.closed else [self.pieces[0].points[0], self.pieces[-1].points[-1]]


def joined(path: Path, pieces: list[Piece], names: Sequence[str], close: bool) -> Polyline:
    """`names` are the entities'. A line on the axis counts only if the section needs it."""
    width = max(np.abs(piece.points[:, 0]).max() for piece in pieces)
    on_axis = [np.abs(piece.points[:, 0]).max() <= JOINING * width for piece in pieces]
    axis = [piece for piece, is_on in zip(pieces, on_axis, strict=True) if is_on]
    rest = [piece for piece, is_on in zip(pieces, on_axis, strict=True) if not is_on]
    size = size_of(np.vstack([piece.points for piece in rest])) if rest else 0.0
    rest, tolerance = _distinct(rest, SAME_POINT * size), JOINING * size
    chains = _chains(rest, tolerance)
    if not chains:
        raise FlowstressError(f"{path}: nothing is drawn but points or the axis; draw the section")
    ends = [end for chain in chains for end in chain.loose_ends if abs(end[0]) <= tolerance]
    if len(chains) > 1 and ends:  # A step in the face may lie on the axis.
        tree = KDTree(ends)
        axis = [piece for piece in axis if (tree.query(piece.points)[0] <= tolerance).all()]
    elif not (close and len(ends) == 1):  # So may a side of an outline that lacks another.
        axis = []
    if axis:
        chains = _chains(rest := rest + _distinct(axis, SAME_POINT * size), tolerance)
    if len(chains) > 1:
        raise _not_one(path, chains, rest, names, tolerance)
    return _polyline(path, chains[0], names, close)


def _distinct(pieces: list[Piece], tolerance: float) -> list[Piece]:
    """Without those of no length, or those that another entity has drawn already."""
    drawn_by: dict[tuple[tuple[float, ...], ...], int] = {}
    kept = []
    for piece in pieces:
        if size_of(piece.points) > tolerance:
            marks = np.array([piece.points[0], piece.points[-1], piece.points.mean(axis=0)])
            key = tuple(sorted(map(tuple, np.round(marks / tolerance).tolist())))
            if drawn_by.setdefault(key, piece.entity) == piece.entity:
                kept.append(piece)
    return kept


def _ends(pieces: list[Piece]) -> np.ndarray:
    """Piece i starts at end 2i and finishes at end 2i + 1."""
    return np.array([piece.points[[0, -1]] for piece in pieces]).reshape(-1, 2)


def _partners(ends: np.ndarray, tolerance: float) -> list[int]:
    """Two ends meet if each is the other's nearest, so pieces may be shorter than the tolerance."""
    partners = np.full(len(ends), _LOOSE)
    for _ in range(_PAIRING_ROUNDS):
        if len(loose := np.flatnonzero(partners == _LOOSE)) < 2:
            break
        own = np.arange(len(loose))
        distances, found = KDTree(ends[loose]).query(ends[loose], k=2)
        nearest = np.where(found[:, 0] == own, found[:, 1], found[:, 0])
        mutual = (nearest[nearest] == own) & (distances[:, 1] <= tolerance)
        partners[loose[mutual]] = loose[nearest[mutual]]
    return partners.tolist()


def _chains(pieces: list[Piece], tolerance: float) -> list[_Chain]:
    """Without specks that are smaller than the tolerance."""
    partners = _partners(_ends(pieces), tolerance)
    chains, used = [], set()
    for end in sorted(range(len(partners)), key=lambda end: partners[end] != _LOOSE):
        run = []
        while end != _LOOSE and end // 2 not in used:
            used.add(end // 2)
            points, entity = pieces[end // 2]
            run.append(Piece(points[::-1] if end % 2 else points, entity))
            end = partners[end ^ 1]
        if run:
            chains.append(_Chain(run, end != _LOOSE))
    return [chain for chain in chains if size_of(chain.points) > tolerance]


def _polyline(path: Path, chain: _Chain, names: Sequence[str], close: bool) -> Polyline:
    runs = [piece.points.copy() for piece in chain.pieces]
    for i in range(not chain.closed, len(runs)):
        before, after = runs[i - 1], runs[i]
        # The longer facet reaches across a gap, because that turns it least.
        if math.dist(*before[-2:]) < math.dist(*after[:2]):
            after[0] = before[-1]
        else:
            before[-1] = after[0]
    sources = np.repeat([piece.entity for piece in chain.pieces], [len(run) for run in runs])
    return Polyline(path, np.vstack(runs), sources, names.__getitem__, close or chain.closed)


def _not_one(
    path: Path, chains: list[_Chain], pieces: list[Piece], names: Sequence[str], tolerance: float
) -> DrawnError:
    lines = {
        f"{number}: from {names[chain.pieces[0].entity]}": chain.points
        for number, chain in enumerate(chains, start=1)
    }
    advice = "keep one unbroken line, and delete the rest or put it on a layer that is off"
    ends = _ends(pieces)
    distances, found = KDTree(ends).query(ends, k=3)
    if len(forks := np.flatnonzero(distances[:, 2] <= tolerance)):
        meeting = ", ".join(
            dict.fromkeys(names[pieces[end // 2].entity] for end in found[forks[0]])
        )
        cause = f"the line branches at {spelled(ends[forks[0]])} ({meeting})"
        return DrawnError(f"{path}: {cause}; {advice}", lines, ends[forks])
    cause = f"there are {len(chains)} separate lines"
    loose = np.array([end for chain in chains for end in chain.loose_ends]).reshape(-1, 2)
    # Each but the largest of the lines is a stray, unless a gap parts it from another.
    marks = [chain.points[0] for chain in sorted(chains, key=lambda c: size_of(c.points))[:-1]]
    if len(loose) > 2:
        # Of an end's three nearest, at most two are its own chain's.
        distances, found = KDTree(loose).query(loose, k=3)
        gaps = np.where(found // 2 == np.arange(len(loose))[:, None] // 2, np.inf, distances)
        marks = list(loose[np.argsort(gaps.min(axis=1), kind="stable")[:-2]])
        cause += f", with a least gap of {gaps.min():.3g} mm between ends at {spelled(marks[0])}"
        advice = f"make their ends meet, or {advice}"
    return DrawnError(f"{path}: {cause}; {advice}", lines, marks)
