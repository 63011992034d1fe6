"""IDPK (Shalev-Shwartz, 2009) at each node of an offset tree.

The tree is laid out as a heap. Node n has the children 2n and 2n + 1, the inner nodes
are 1 to K - 1, and ``leaf`` gives each arm's place among K to 2K - 1. Node n takes its
right branch with probability clip(1/2 + <v_n, psi(x)>, 0, 1).
"""

from typing import Any, NamedTuple

import numpy as np

from ..jit import Array, compiled, implements, records
from ..numerics import copy, fill
from ..parts import part
from ..round import Round, Work
from ..rows import Row, add_to, dense, dot
from ..scalers import CENTRE, Scaler, observe, scale
from ..simd import SIMD_WIDTH, padded
from . import forward, update
from .kernels import VOVK, even, extend, normalise, place, similarities, solve

RADIUS = 10.0  # B, the bound on |v|
RATE = 0.3  # eta = RATE * B / sqrt(sum of g^2 k(x, x))
# A row becomes a landmark only if the others leave this share of it unexplained.
_NOVELTY = 1e-4


@part("idpk nodes")
class Nodes(NamedTuple):
    """Row n describes node n, with ``v = sum_i coef[n, i] * psi(point i)``."""

    coef: Array
    totals: Array  # |v|^2, the sum of g^2 k(x, x), and a shift of f that is 0 in the first tree


@part("idpk")
class IDPK(NamedTuple):
    """The exact form keeps every support vector, and its ``factor`` is empty.

    The bounded form projects each gradient on the span of its landmarks (Nystroem).
    """

    nodes: Nodes
    leaf: Array
    points: Array
    factor: Array
    scaler: Scaler  # only its centre is used
    state: Array
    capacity: int
    kernel: int

    @classmethod
    def new(cls, n_classes: int, scaler: Scaler, capacity: int, exact: bool, kernel: int) -> "IDPK":
        room, n_features = padded(capacity), len(scaler.centred)
        return cls(
            Nodes(np.zeros((n_classes, room)), records(n_classes, "norm", "squares", "shift")),
            n_classes + np.arange(n_classes),
            np.zeros((room // SIMD_WIDTH, even(n_features + 1), SIMD_WIDTH)),
            np.zeros((0 if exact else room, room)),
            scaler,
            records(1, "rounds", "n_points", "mean_cost"),
            capacity,
            kernel,
        )

    def scratch_size(self) -> int:
        return self.points.shape[1] + len(self.leaf) + 2 * padded(self.capacity)

    def until_upkeep(self) -> float:
        return self.scaler.until_upkeep()

    def upkeep(self, scratch: Any) -> "IDPK":
        self.scaler.upkeep(scratch)
        return self

    def save(self) -> dict[str, Any]:
        n, points = int(self.state["n_points"][0]), self.points.transpose(0, 2, 1)
        return self._asdict() | {
            "nodes": self.nodes._replace(coef=self.nodes.coef[:, :n]),
            "points": points[np.arange(n) // SIMD_WIDTH, np.arange(n) % SIMD_WIDTH],
            "factor": self.factor[:n, :n] if len(self.factor) else None,
        }

    @classmethod
    def load(cls, nodes: Nodes, points: Array, factor: Array | None, **state: Any) -> "IDPK":
        n, K, at = len(points), len(state["leaf"]), np.arange(len(points))
        new = cls.new(K, state["scaler"], state["capacity"], factor is None, state["kernel"])
        new.nodes.coef[:, :n], new.nodes.totals[:] = nodes
        new.points[at // SIMD_WIDTH, :, at % SIMD_WIDTH] = points
        if factor is not None:
            new.factor[:n, :n] = factor
        return new._replace(**state)

    def check_room(self, n_rounds: int) -> None:
        if not len(self.factor) and n_rounds > self.capacity - self.state["n_points"][0]:
            raise ValueError(
                f"The exact form of IDPK keeps at most {self.capacity} support vectors, and "
                f"has no room for {n_rounds} more rounds. Set n_components to bound its memory."
            )

    def with_classes(self, places: Array) -> "IDPK":
        """Return the tree with more arms. For each, the first leaf becomes a node.

        That node starts at f = 0, so it sends every row to the old leaf until it learns better.
        """
        nodes, leaf = self.nodes, self.leaf
        for position in places + np.arange(len(places)):
            n = len(leaf)
            leaf = np.insert(np.where(leaf == n, 2 * n, leaf), position, 2 * n + 1)
            nodes = Nodes(*(np.insert(array, n, 0, axis=0) for array in nodes))
            nodes.totals["shift"][n] = -0.5
        return self._replace(nodes=nodes, leaf=leaf)


@compiled
def _places(model: IDPK, work: Work) -> tuple[Array, Array, Array, Array]:
    """Return where the unit row, each node's f, the kernel values and spare room lie."""
    hidden, a = work.hidden, model.points.shape[1]
    b = a + len(model.leaf)
    width = padded(int(model.state[0].n_points))
    return hidden[:a], hidden[a:b], hidden[b : b + width], hidden[b + width : b + 2 * width]


@compiled
def _diagonal(model: IDPK) -> float:
    """Return k(x, x). `similarities` gives kernels divided by it."""
    return 2.0 if model.kernel == VOVK else 1.0


@compiled
def _chance_of(child: int, f: Array) -> float:
    right = min(max(f[child // 2], 0.0), 1.0)
    return right if child % 2 else 1 - right


@implements(forward, IDPK)
def _forward(model: IDPK, row: Row, work: Work) -> None:
    z, f, k, _ = _places(model, work)
    scale(model.scaler, row, work.features, work.single)  # also leaves the raw row in features
    centre = model.scaler.columns[CENTRE]
    fill(z, 0.0)
    for j in range(len(centre)):
        z[j] = work.features[j] - centre[j]
    z[len(z) - 1] = dot(z, dense(z)) == 0  # a row at the centre gets a direction of its own
    normalise(z)

    similarities(model.kernel, model.points, z, k)
    for node in range(1, len(f)):
        product = _diagonal(model) * dot(model.nodes.coef[node], dense(k))
        f[node] = 0.5 + model.nodes.totals[node].shift + product
    for arm in range(len(f)):
        node, work.proba[arm] = model.leaf[arm], 1.0
        while node > 1:
            work.proba[arm] *= _chance_of(node, f)
            node //= 2
    copy(work.proba, work.decision)
    copy(work.proba, work.upper)


@implements(update, IDPK)
def _update(model: IDPK, row: Row, work: Work, feedback: Round) -> None:
    z, f, k, direction = _places(model, work)
    state, cost = model.state[0], 1 - feedback.reward
    weight, was_good = abs(cost - state.mean_cost) * feedback.weight, cost < state.mean_cost
    slot, length = -2, 1.0
    child = model.leaf[feedback.arm]
    while child > 1 and weight > 0:
        node = child // 2
        if (child % 2 == 1) == was_good:  # the target is the right branch
            gradient = -weight if f[node] < 1 else 0.0
        else:
            gradient = weight if f[node] > 0 else 0.0
        if gradient != 0:
            if slot == -2:
                slot, length = _represent(model, z, k, direction)
            product = f[node] - 0.5 - model.nodes.totals[node].shift
            _descend(model, node, gradient, product, slot, direction, length)
        weight *= _chance_of(child, f)
        child = node

    state.rounds += 1
    state.mean_cost += (cost - state.mean_cost) / state.rounds
    observe(model.scaler, row, -1, work)


@compiled
def _represent(model: IDPK, z: Array, k: Array, direction: Array) -> tuple[int, float]:
    """Express psi(x) through the stored points, and give its squared length / k(x, x).

    Returns the slot of a new point, or -1 with the projection in ``direction``.
    """
    n = int(model.state[0].n_points)
    if len(model.factor):
        explained = solve(model.factor, n, k, direction)
        if n == model.capacity or 1 - explained < _NOVELTY:
            return -1, explained
        extend(model.factor, n, direction, 1 - explained)
    place(model.points, n, z)
    model.state[0].n_points += 1
    return n, 1.0


@compiled
def _descend(
    model: IDPK,
    node: int,
    gradient: float,
    product: float,
    slot: int,
    direction: Array,
    length: float,
) -> None:
    """``v -= eta * gradient * psi(x)``, projected on |v| <= B. ``product`` is <v, psi(x)>."""
    coef, totals = model.nodes.coef[node], model.nodes.totals[node]
    totals.squares += gradient**2 * _diagonal(model)
    move = -gradient * RATE * RADIUS / np.sqrt(totals.squares + 1e-300)
    if slot >= 0:
        coef[slot] = move
    else:
        add_to(coef, move, dense(direction))
    totals.norm += 2 * move * product + move**2 * length * _diagonal(model)
    if totals.norm > RADIUS**2:
        shrink = RADIUS / np.sqrt(totals.norm)
        for i in range(int(model.state[0].n_points)):
            coef[i] *= shrink
        totals.norm = RADIUS**2
