"""Halving chosen edges of a mesh. Its shape and its kind of cell stay, and no node hangs."""

import dataclasses
import itertools
from collections.abc import Callable

import numpy as np
import scipy

from flowstress.fem_examples.common.shapes import Shape, check_cell_count

_SHARE_OF_LONGEST = 0.7
# Where the allowed length turns a corner, halving an edge can make another as long, without end.
# So there are only this many passes for each halving that the longest edge needs, and a few more.
_PASSES_PER_HALVING, _SPARE_PASSES = 3, 8


def refine(shape: Shape, excess: Callable[[np.ndarray], np.ndarray]) -> Shape:
    """Halve edges until none is too long, but for any few that halving cannot mend.

    `excess` takes the ends (edges, 2, coordinates), and gives each length over that allowed.
    """
    dimension = shape.points.shape[1]
    simplices = shape.cells.shape[1] == dimension + 1
    if simplices:
        pairs = list(itertools.combinations(range(dimension + 1), 2))
    else:
        # A corner's number has a bit for each direction. Edges are listed a direction at a time.
        bits = [1 << direction for direction in range(dimension)]
        pairs = [(k, k | bit) for bit in bits for k in range(2**dimension) if not k & bit]
    passes, most_passes = 0, None
    while True:
        edges, numbers = _distinct_rows(np.sort(shape.cells[:, pairs]).reshape(-1, 2))
        lengths = excess(shape.points[edges])
        if lengths.max() <= 1.0 or passes == most_passes:
            return shape
        if most_passes is None:
            most_passes = _SPARE_PASSES + _PASSES_PER_HALVING * np.ceil(np.log2(lengths.max()))
        passes += 1
        # The longest go first, which keeps cells in shape and adds the fewest.
        chosen = lengths > max(1.0, _SHARE_OF_LONGEST * lengths.max())
        numbers = numbers.reshape(len(shape.cells), -1)
        if simplices:
            rising = edges[chosen][np.argsort(lengths[chosen], kind="stable")]
            points, cells = _split_simplices(shape, np.array(pairs), rising)
        else:
            points, cells = _split_boxes(shape, numbers, chosen)
        check_cell_count(len(cells))
        shape = dataclasses.replace(shape, points=points, cells=cells)


def _distinct_rows(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """As np.unique along axis 0 with the inverse, but several times as fast."""
    order = np.lexsort(rows.T)
    fresh = np.append(True, np.diff(rows[order], axis=0).any(axis=1))
    numbers = np.empty(len(rows), dtype=np.int64)
    numbers[order] = np.cumsum(fresh) - 1
    return rows[order[fresh]], numbers


def _split_simplices(
    shape: Shape, pairs: np.ndarray, edges: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """All cells halve their edges in one order, the last first, so shared faces split alike."""
    points = np.vstack([shape.points, shape.points[edges].mean(axis=1)])
    middles = scipy.sparse.csr_array(
        (np.arange(len(shape.points), len(points)), tuple(edges.T)), (len(points),) * 2
    )
    finished, cells = [], shape.cells
    while len(cells):
        middle = middles[tuple(np.sort(cells[:, pairs]).reshape(-1, 2).T)].reshape(len(cells), -1)
        whole = ~middle.any(axis=1)
        finished.append(cells[whole])
        cells, middle = cells[~whole], middle[~whole]
        halves = np.stack([cells, cells])
        for half, corner in zip(halves, pairs[middle.argmax(axis=1)].T, strict=True):
            half[np.arange(len(cells)), corner] = middle.max(axis=1)
        cells = halves.reshape(-1, cells.shape[1])
    return points, np.vstack(finished)


def _split_boxes(
    shape: Shape, edge_numbers: np.ndarray, chosen: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A cut runs on through the opposite edges of each cell, so it halves a whole sheet of them."""
    dimension, corners = shape.points.shape[1], shape.cells.shape[1]
    parallel = edge_numbers.reshape(-1, corners // 2)
    links = (np.repeat(parallel[:, 0], corners // 2), parallel.ravel())
    graph = scipy.sparse.coo_array((np.ones(parallel.size), links), (len(chosen),) * 2)
    sheets = scipy.sparse.csgraph.connected_components(graph, directed=False)[1]
    cut = np.isin(sheets, sheets[chosen])[parallel[:, 0]].reshape(-1, dimension)

    # Each new corner is the mean of some old ones: a list that doubles with each direction.
    parents, numbers = shape.cells[:, :, None], np.arange(corners)
    for direction in range(dimension):
        bit, halved = 1 << direction, cut[:, direction]
        lower = np.concatenate([parents[halved], parents[halved][:, numbers & ~bit]], axis=2)
        upper = np.concatenate([parents[halved], parents[halved][:, numbers | bit]], axis=2)
        parents = np.vstack([np.tile(parents[~halved], 2), lower, upper])
        cut = np.vstack([cut[~halved], cut[halved], cut[halved]])
    nodes, cells = _distinct_rows(np.sort(parents).reshape(-1, corners))
    return shape.points[nodes].mean(axis=1), cells.reshape(-1, corners)
