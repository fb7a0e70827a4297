"""The subproblem solver: the exact minimum of the saw-tooth under the points evaluated so far.

Each evaluation is a row of n numbers. A corner is a maximal vector u that is not strictly above any row, and
the corners are the saw-tooth's local minima. One is stored as n row numbers k, with u[i] = rows[k[i], i].
A new row kills the corners strictly above it, and their children replace them. The dead stay in the tree, as
a guide to the living, and a heap orders the living by their key: the height of the saw-tooth there.

Every function takes n, so that a caller that knows it gets its loops unrolled.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from gradless.compiling import Scalars, inline, scalars
from gradless.search.space import Vector

ALIVE = -1
FIRST_CHILD, CHILDREN = 0, 1  # the columns of `family`
NODE_ARRAYS = "sources", "family", "heap_keys", "heap_nodes", "pending"


class Corners(NamedTuple):
    scalars: Scalars
    rows: NDArray[np.float64]  # the first n make the root
    sources: NDArray[np.uint32]  # each node's n row numbers
    family: NDArray[np.int32]
    heap_keys: Vector
    heap_nodes: NDArray[np.uint32]
    pending: NDArray[np.uint32]  # the nodes that an insertion has still to visit

    @classmethod
    def empty(cls, n: int, *, rows: int, nodes: int, on_simplex: bool = False) -> Self:
        """Room for `rows` rows after the root's. The root is at infinity until its diagonal is written."""
        table = np.full((n + rows, n), -np.inf)
        np.fill_diagonal(table, np.inf)
        return cls(
            scalars(nodes=0, queued=0, heap=0, on_simplex=on_simplex),
            table,
            sources=np.zeros((nodes, n), np.uint32),
            family=np.zeros((nodes, 2), np.int32),
            heap_keys=np.zeros(nodes),
            heap_nodes=np.zeros(nodes, np.uint32),
            pending=np.zeros(nodes, np.uint32),
        )


@inline
def clear(tree: Corners, n: int) -> None:
    """Leave only the root."""
    for i in range(n):
        tree.sources[0, i] = i
    tree.family[0, FIRST_CHILD] = ALIVE
    tree.scalars.nodes, tree.scalars.queued, tree.scalars.heap = 1, 0, 0


@inline
def insert(tree: Corners, n: int, row: int, cut: float) -> bool:
    """Raise the saw-tooth by `tree.rows[row]`, dropping new corners whose key is not below `cut`.

    Returns False if the nodes ran out. The minimum is then still a lower bound, and with more room the same
    row can be inserted again.
    """
    tree.pending[0], waiting = 0, 1
    while waiting:
        waiting -= 1
        node = tree.pending[waiting]
        if not _is_above(tree, n, node, row):
            continue
        first = tree.family[node, FIRST_CHILD]
        if first != ALIVE:
            for child in range(first, first + tree.family[node, CHILDREN]):
                tree.pending[waiting] = child
                waiting += 1
        elif tree.scalars.nodes + n > len(tree.pending):
            return False
        else:
            _replace(tree, n, node, row, cut)
    return True


@inline
def insert_in_cube(tree: Corners, n: int, number: int, y: Vector, height: float, cut: float) -> bool:
    """Insert the cone of slope 1 whose tip is `height` above the point y of the unit cube."""
    row, total = tree.rows.shape[1] + number, 0.0
    for i in range(n - 1):
        tree.rows[row, i] = y[i] - height
        total += y[i]
    tree.rows[row, n - 1] = -total - height
    return insert(tree, n, row, cut)


@inline
def lowest(tree: Corners, n: int) -> tuple[Any, float]:
    """The living corner of least key, and that key; or -1 and infinity if all were cut."""
    # Corners join the heap only now, since after several insertions many of the new ones are dead already.
    for node in range(tree.scalars.queued, tree.scalars.nodes):
        if tree.family[node, FIRST_CHILD] == ALIVE:
            _push(tree, _key(tree, n, node), node)
    tree.scalars.queued = tree.scalars.nodes
    while tree.scalars.heap:
        if tree.family[tree.heap_nodes[0], FIRST_CHILD] == ALIVE:
            return np.int64(tree.heap_nodes[0]), tree.heap_keys[0]
        _pop(tree)
    return -1, np.inf


@inline
def coordinate(tree: Corners, node: int, key: float, i: int) -> float:
    """Coordinate i of the point, on the unit simplex or in the unit cube, where a corner has its key."""
    u = _entry(tree, node, i)
    return u * key if tree.scalars.on_simplex else min(max(u + key, 0.0), 1.0)


@inline
def _entry(tree: Corners, node: int, i: int) -> float:
    return tree.rows[tree.sources[node, i], i]


@inline
def _is_above(tree: Corners, n: int, node: int, row: int) -> bool:
    above = True
    for i in range(n):
        above &= _entry(tree, node, i) > tree.rows[row, i]
    return above


@inline
def _replace(tree: Corners, n: int, node: int, row: int, cut: float) -> None:
    numbers, first = tree.scalars, tree.scalars.nodes
    for j in range(n):
        # Strict to kill but not to keep, as if later rows were slightly larger. Strict here loses corners.
        is_corner = tree.rows[row, j] > -np.inf
        for i in range(n):
            is_corner &= (i == j) | (tree.rows[row, j] >= tree.rows[tree.sources[node, i], j])
        if is_corner:
            child = numbers.nodes
            for i in range(n):
                tree.sources[child, i] = row if i == j else tree.sources[node, i]
            if cut == np.inf or _key(tree, n, child) < cut:
                tree.family[child, FIRST_CHILD] = ALIVE
                numbers.nodes += 1
    tree.family[node, FIRST_CHILD], tree.family[node, CHILDREN] = first, numbers.nodes - first


@inline
def _key(tree: Corners, n: int, node: int) -> float:
    if tree.scalars.on_simplex:
        total = 0.0
        for i in range(n):
            total += _entry(tree, node, i)
        return 1.0 / total
    # The least t at which some y of the cube has y <= u[:d] + t and -sum(y) <= u[d] + t. The coordinates that
    # stay below 1 are those with the smallest u, so try each u as the largest of them, and none.
    d = n - 1
    rest = _entry(tree, node, d) + d
    key = -rest
    for j in range(d):
        largest, total, count = _entry(tree, node, j), rest, 1.0
        for i in range(d):
            u = _entry(tree, node, i)
            total += u - 1.0 if u <= largest else 0.0
            count += u <= largest
        key = max(key, -largest, -total / count)
    return key


@inline
def _precedes(key: float, node: int, other_key: float, other_node: int) -> bool:
    """Of equal keys the older comes first, so that a flat function is covered evenly."""
    return (key < other_key) | ((key == other_key) & (node < other_node))


@inline
def _push(tree: Corners, key: float, node: int) -> None:
    keys, nodes, place = tree.heap_keys, tree.heap_nodes, tree.scalars.heap
    tree.scalars.heap += 1
    while place:
        parent = (place - 1) >> 1
        if key >= keys[parent]:  # a new node is the youngest, and loses ties
            break
        keys[place], nodes[place], place = keys[parent], nodes[parent], parent
    keys[place], nodes[place] = key, node


@inline
def _pop(tree: Corners) -> None:
    tree.scalars.heap -= 1
    keys, nodes, size, place = tree.heap_keys, tree.heap_nodes, tree.scalars.heap, 0
    key, node = keys[size], nodes[size]
    while 2 * place + 1 < size:
        child = 2 * place + 1
        child += _precedes(keys[child + 1], nodes[child + 1], keys[child], nodes[child])
        if not _precedes(keys[child], nodes[child], key, node):
            break
        keys[place], nodes[place], place = keys[child], nodes[child], child
    keys[place], nodes[place] = key, node
