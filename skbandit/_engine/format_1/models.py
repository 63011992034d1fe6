"""The scalers and models of format 1.

Its kernel model and its adaptive linear model are both the default model with some terms at zero.
"""

import math
from typing import Any

import numpy as np

from ..._core.jit import Array
from ..._core.models.banditron import Banditron
from ..._core.models.default import KERNEL, SOUGHT, Default
from ..._core.models.idpk import IDPK
from ..._core.models.kernels import LINEAR
from ..._core.models.layers import Layer
from ..._core.models.linear import Linear
from ..._core.models.local import BANDWIDTH, RIDGE, Local, is_on
from ..._core.models.neural import Neural
from ..._core.models.prototypes import Prototypes
from ..._core.models.scaled import Scaled
from ..._core.models.search import note_known
from ..._core.models.verdict import GENERAL
from ..._core.parts import from_plain, to_plain
from ..._core.scalers import CAP, CENTRE, FACTOR, PLACE, Scaler
from .tags import retag

State = dict[str, Any]
# What format 1 capped scaled values at in its kernel model, and multiplied graded estimates by.
_CAP, _GRADED_SHARPNESS = 4.0, 5.0
_RIDGE = 0.15  # the only one that format 1 had
# After so many rounds a sample is large enough to learn scales from.
_SETTLED = 1024


def convert_model(old: State, reader: State) -> Any:
    if old["model"]["part"] not in _CONVERTERS:
        return retag(old["model"], {}, {})
    n_features = reader["n_features" if "n_features" in reader else "width"]
    return to_plain(_CONVERTERS[old["model"]["part"]](old, n_features))


def _layer(old: State) -> Layer:
    dtype = np.float32 if old["squares"].size else np.float64
    weights, squares = old["weights"].astype(dtype), old["squares"].astype(dtype)
    return Layer.of(weights, squares, old["rate"], old["bias_input"])


def _fixed_scaler(
    old: State, n_features: int, centre: Any, factor: Array, cap: float, is_table: bool
) -> Scaler:
    """Return a scaler that keeps these scales until it notices that the columns have changed."""
    scaler = Scaler.new(len(factor), n_features, n_features * is_table, old["seed"])
    scaler.columns[CENTRE], scaler.columns[FACTOR], scaler.columns[CAP] = centre, factor, cap
    centred = np.flatnonzero(scaler.columns[CENTRE])
    scaler.columns[PLACE, centred] = 1 + np.arange(len(centred))
    scaler.centred[: len(centred)] = centred
    state, rounds = scaler.state, old["counters"]["rounds"][0]
    state["n_centred"], state["gain"], state["rounds"] = len(centred), 1.0, rounds
    # A young model is refitted soon, once the sample has as many rows as the model had learnt.
    state["due"] = 2 * rounds + 2 if rounds < _SETTLED else np.inf
    return scaler


def _scaler(old: State, n_features: int) -> Scaler:
    scaler = old["scaler"]
    if scaler["part"] == "Standardised":
        mean, _, factor = scaler["moments"]
        root = np.sqrt(max(scaler["seen"]["used"][0], 1.0))
        new = _fixed_scaler(old, n_features, mean, factor * root, np.inf, True)
        new.state["gain"] = 1 / root
        return new
    new = _fixed_scaler(old, n_features, 0.0, 1 / (1 + scaler["excess"]), np.inf, False)
    new.state["gain"], new.state["unit"] = scaler["seen"]["gain"], 1.0
    return new


def _default(old: State, scaler: Scaler, local: Local) -> Default:
    """A class that was ever pulled rightly counts as known from one row, and the rest are sought.

    No logit may change, so b starts at 0. A linear model's search gets a larger bonus instead, as
    far as classes are still to be found. A kernel's bonus for new ground is enough by itself.
    """
    model = Default.new(scaler, local, reach=0, watch_rewards=False, is_linear=True)
    is_found = old["ledger"]["sums"]["inside"] + old["ledger"]["sums"]["outside"] > 0
    unfound = float(1 - is_found.mean())
    bonus = 0.0 if is_on(local) else model.search.bonus + unfound * math.log(len(is_found))
    model.centroids.counts[:] = is_found
    for k in np.flatnonzero(is_found).tolist():
        note_known(model.search, k, np.inf if is_on(local) else 1.0)
    model.terms["weight"] *= unfound
    model.terms["weight"][SOUGHT] = 0.0
    if old["counters"]["graded"][0]:
        model.verdict["outcome"] = GENERAL
    return model._replace(search=model.search._replace(bonus=bonus))


def _linear(old: State, n_features: int) -> Any:
    layer = _layer(old["model"]["output"])
    if old["scaler"]["part"] == "Unscaled":
        return Linear(layer)
    weights, squares = layer.weights.values, layer.squares.values
    local = Local.new(len(weights), 0, 2, LINEAR, RIDGE, BANDWIDTH)
    model = _default(old, _scaler(old, n_features), local)
    if old["counters"]["graded"][0]:
        regressions = model.regressions
        regressions.intercepts[:], regressions.weights[:] = weights[:, 0], weights[:, 1:]
        regressions.precisions[:], regressions.state["b"] = squares[:, 1:], 0.0
    else:
        model.linear.weights.values[:], model.linear.squares.values[:] = weights, squares
    return model


def _banditron(old: State, n_features: int) -> Banditron:
    lead = from_plain(retag(old["model"]["lead"], {}, {"records.mean": "typical"}))
    return Banditron(_layer(old["model"]["output"]), lead)


def _neural(old: State, n_features: int) -> Any:
    model = Neural(_layer(old["model"]["hidden"]), _layer(old["model"]["output"]))
    return model if old["scaler"]["part"] == "Unscaled" else Scaled(_scaler(old, n_features), model)


def _ridge(old: State, n_features: int) -> Default:
    ridge = old["model"]
    kept, (centre, factor), state = ridge["prototypes"], ridge["metric"]["scaling"], ridge["state"]
    arm, i = np.nonzero(np.arange(kept["raw"].shape[1]) < kept["size"][:, None])
    prototypes = Prototypes.load(
        kept["raw"][arm, i] - centre, _unblocked(kept["points"])[arm, i], kept["size"],
        kept["raw"].shape[1], reward=kept["values"][arm, 1, i], count=kept["values"][arm, 2, i],
        ridge=_RIDGE, kernel=kept["kernel"],
    )  # fmt: skip
    projection = np.array(ridge["metric"]["projection"])
    local = Local.new(len(kept["size"]), 0, 2, LINEAR, RIDGE, BANDWIDTH)._replace(
        prototypes=prototypes,
        projection=projection,
        draft=np.zeros_like(projection),
        output=_layer(ridge["output"]),
    )
    scaler = _fixed_scaler(old, n_features, ridge["origin"] + centre, factor, _CAP, True)
    scaler.state["gain"] = 1 / np.sqrt(np.count_nonzero(factor) or 1)
    scaler.state["due"] = max(
        state["next_refresh"][0], min(2 * state["rounds"][0], 2 * _SETTLED + state["rounds"][0])
    )
    model = _default(old, scaler, local)
    model.terms["weight"][KERNEL], model.terms["squares"][KERNEL] = (
        state["sharpness"][0],
        state["squares"][0],
    )
    model.regressions.state["b"] = -_GRADED_SHARPNESS / 2
    model.regressions.state["c"] = _GRADED_SHARPNESS
    return model


def _idpk(old: State, n_features: int) -> IDPK:
    idpk, mean = old["model"], old["model"]["mean"]
    scaler = _fixed_scaler(old, len(mean), mean, np.zeros(len(mean)), _CAP, True)
    scaler.state["due"] = scaler.state["rounds"] + _SETTLED
    exact = not len(idpk["factor"])
    model = IDPK.new(len(idpk["leaf"]), scaler, idpk["capacity"], exact, idpk["kernel"])
    model.leaf[:], model.points[:], model.factor[:] = idpk["leaf"], idpk["points"], idpk["factor"]
    model.nodes.coef[:] = idpk["nodes"]["coef"]
    for name in ("norm", "squares"):
        model.nodes.totals[name] = idpk["nodes"]["totals"][name]
    model.state[0] = tuple(idpk["state"][name][0] for name in ("rounds", "size", "mean_cost"))
    return model


def _unblocked(points: Array) -> Array:
    """Return each arm's points as rows. Format 1 stored them in blocks."""
    return points.swapaxes(2, 3).reshape(len(points), -1, points.shape[2])


_CONVERTERS = {
    "Banditron": _banditron,
    "Linear": _linear,
    "Neural": _neural,
    "Ridge": _ridge,
    "IDPK": _idpk,
}
