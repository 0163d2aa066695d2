"""Exact greedy for a wide DSF, which scores only the candidates that a certified bound leaves in the race.

A candidate waits in a heap under the best upper bound known for it, and is refined when it reaches the top:

1. Its bound from an earlier step still holds, because the function is submodular.
2. Take the first layer exactly, and let t be the rise of its outputs, weighted by df/dh. In the next layer, let
   P = sum(df/dh * h). By Jensen's inequality the weighted rise of that layer is at most P (sqrt(1 + 2t/P) - 1),
   and so on up to the output. This costs no matrix product, and is tight when the units rise in proportion.
   It is taken first in single precision, with room for the rounding, and then in double.
3. Its exact gain. A candidate on top with its exact gain is the one that dense greedy picks.
"""

import heapq
import math
from typing import Any

import numpy as np

from seann.basics.compiling import compiled
from seann.submodular.dsf import Array, Indices

_compiled = compiled(nogil=True, fastmath={"reassoc", "contract"}, error_model="numpy")
_ROUNDING = 1e-13  # of the function's value: added to each bound, so that rounding cannot prune the winner
_SINGLE = 2.0**-24  # the relative error of one operation in single precision
_FLOOR = 1e-30  # keeps the slope of a unit at zero finite, and so large that nothing behind it is pruned


@_compiled
def _forward(weights: tuple[Array, ...], biases: tuple[Array, ...], z: Array, layers: Array) -> float:
    """Fill the rows of `layers` with each layer's outputs, and return the function's value."""
    for i in range(z.size):
        layers[0, i] = z[i]
    for level in range(1, len(weights)):
        weight, below, above = weights[level], layers[level - 1], layers[level]
        inputs, units = weight.shape
        for k in range(units):
            above[k] = biases[level][k]
        for i in range(inputs):
            h = below[i] = math.sqrt(below[i])
            for k in range(units):
                above[k] += h * weight[i, k]
    return layers[len(weights) - 1, 0]


@_compiled
def _backward(weights: tuple[Array, ...], layers: Array, slopes: Array, masses: Array) -> None:
    """Fill `slopes` with df/dh of each hidden layer, and `masses` with each one's P."""
    last = len(weights) - 1
    delta = np.ones(slopes.shape[1])
    for level in range(last - 1, -1, -1):
        weight = weights[level + 1]
        inputs, units = weight.shape
        for i in range(inputs):
            total = 0.0
            for k in range(units):
                total += weight[i, k] * delta[k]
            slopes[level, i] = total
        masses[level] = 0.0
        for i in range(inputs):
            h = max(layers[level, i], _FLOOR)
            masses[level] += slopes[level, i] * h
            delta[i] = slopes[level, i] / (2 * h)


@_compiled
def _rise(column: Any, z: Any, outputs: Any, slopes: Any) -> float:
    """t, in the precision of the arrays."""
    rise = z.dtype.type(0)
    for i in range(z.size):
        rise += slopes[i] * (np.sqrt(z[i] + column[i]) - outputs[i])
    return rise


@_compiled
def _bound(rise: float, masses: Array) -> float:
    for level in range(1, masses.size):
        if masses[level] > 0 and rise > 0:
            rise = 2 * rise / (math.sqrt(1 + 2 * rise / masses[level]) + 1)
    return rise


@_compiled
def pruned_greedy(weights: tuple[Array, ...], biases: tuple[Array, ...], ranking: Indices, gains: Array) -> None:
    """Fill `ranking` and `gains` (zeros on entry) for one function."""
    first = weights[0]
    n = len(first)
    widest = max([weight.shape[1] for weight in weights])
    layers, trial, best = np.zeros((3, len(weights), widest))
    slopes, masses = np.zeros_like(layers), np.zeros(len(weights) - 1)
    z = biases[0].copy()
    value = _forward(weights, biases, z, layers)
    heap = [(-np.inf, j) for j in range(n)]
    screened_at, bounded_at, picked = np.full(n, -1), np.full(n, -1), np.zeros(n, np.bool_)
    first32 = first.astype(np.float32)
    count = 0
    while count < ranking.size:
        _backward(weights, layers, slopes, masses)
        z32, outputs32, slopes32 = z.astype(np.float32), layers[0].astype(np.float32), slopes[0].astype(np.float32)
        can_screen = z.min() > 1e-12 and 1e-12 < masses[0] < 1e12  # well inside the range of single precision
        winner, reached, scored = -1, value, heap[:0]
        while heap and -heap[0][0] >= reached - value:
            stale, j = heap[0]
            if bounded_at[j] < count:
                if can_screen and screened_at[j] < count:
                    screened_at[j] = count
                    rise = float(_rise(first32[j], z32, outputs32, slopes32))
                    rise += _SINGLE * (4 * masses[0] + (z.size + 8) * abs(rise))  # the most that rounding can hide
                else:
                    bounded_at[j] = count
                    rise = _rise(first[j], z, layers[0], slopes[0])
                bound = _bound(rise, masses)
                heapq.heapreplace(heap, (max(stale, -bound - _ROUNDING * (value + bound)), j))
                continue
            heapq.heappop(heap)
            exact = _forward(weights, biases, z + first[j], trial)
            scored.append((value - exact - _ROUNDING * exact, j))
            if exact > reached or (exact == reached and j < winner):
                winner, reached, trial, best = j, exact, best, trial
        if winner < 0:
            break
        for entry in scored:
            if entry[1] != winner:
                heapq.heappush(heap, entry)
        ranking[count], gains[count], picked[winner] = winner, reached - value, True
        z += first[winner]
        value, layers, best = reached, best, layers
        count += 1
    for j in range(n):
        if count < ranking.size and not picked[j]:
            ranking[count] = j
            count += 1
