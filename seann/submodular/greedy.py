"""Greedy maximisation of a DSF under a limit on the set's size."""

from typing import NamedTuple

import numpy as np

from seann.submodular.dsf import DSF, Array, Indices
lazy from seann.submodular.pruned import pruned_greedy


class Selection(NamedTuple):
    ranking: Indices  # (B, k) features, as picked
    gains: Array  # (B, k) marginal gains; zero from where greedy stops


def greedy(dsf: DSF, k: int) -> Selection:
    """The first `k` picks for each function of the batch. Ties go to the lower index."""
    if dsf.weights[0].shape[2] == 1:
        return _by_sorting(dsf, k)
    if dsf.concave != "root":
        return greedy_by_trying(dsf, k, np.zeros(dsf.weights[0].shape[:2]))
    ranking = np.empty((len(dsf.weights[0]), k), np.intp)
    gains = np.zeros(ranking.shape)
    for b in range(len(ranking)):
        counts = (1, *dsf.copies[:-1])
        weights = tuple(
            np.ascontiguousarray(w[b] * c if c > 1 else w[b]) for w, c in zip(dsf.weights, counts, strict=True)
        )
        pruned_greedy(weights, tuple(bias[b, 0] for bias in dsf.biases), ranking[b], gains[b])
    return Selection(ranking, gains)


def greedy_by_trying(dsf: DSF, k: int, modular: Array) -> Selection:
    """For the DSF plus a `modular` function (B, n), which may be negative. Every feature is tried at every pick."""
    first, samples = dsf.weights[0], np.arange(len(modular))
    sums, left = np.zeros_like(first[:, :1]), modular.copy()
    ranking, gains = np.empty((len(first), k), np.intp), np.empty((len(first), k))
    for pick in range(k):
        rises = (dsf.activations(sums + first)[-1] - dsf.activations(sums)[-1])[..., 0] + left
        ranking[:, pick] = best = rises.argmax(1)
        gains[:, pick], left[samples, best] = rises[samples, best], -np.inf
        sums += first[samples, best][:, None]
    return Selection(ranking, gains)


def greedy_in_blocks(dsf: DSF, sizes: Indices) -> Selection:
    """Greedy up to `sizes[0]`, then all the picks up to each further size at once, by the slopes at the set so far.

    With one first-layer unit this is greedy exactly. With many, it costs about as much as the first block alone.
    """
    first = dsf.weights[0]
    if first.shape[2] == 1:
        return greedy(dsf, sizes[-1])
    samples = np.arange(len(first))[:, None]
    ranking, gains = greedy(dsf, sizes[0])
    sums = first[samples, ranking].sum(1, keepdims=True)
    for count in np.diff(sizes):
        pulls, _ = dsf.backward(dsf.activations(sums), np.ones((len(first), 1)), with_parameters=False)
        slopes = (first @ pulls.swapaxes(1, 2))[..., 0]
        slopes[samples, ranking] = -np.inf
        block = top(slopes, count)
        sums = sums + first[samples, block].sum(1, keepdims=True)
        ranking, gains = np.hstack([ranking, block]), np.hstack([gains, slopes[samples, block]])
    return Selection(ranking, gains)


def marginal_gains(dsf: DSF, priority: Indices) -> Array:
    """Each feature's gain when greedy picks it, (B, n). Ties go to the first in `priority` (B, n)."""
    ranking, gains = greedy(dsf.take(priority), priority.shape[1])
    result = np.empty_like(gains)
    np.put_along_axis(result, np.take_along_axis(priority, ranking, 1), gains, 1)
    return result


def top(values: Array, k: int) -> Indices:
    """The indices of each row's `k` largest values, largest first, ties to the lower index."""
    n = values.shape[1]
    if 4 * k > n:
        return np.argsort(-values, axis=1, kind="stable")[:, :k]
    cut = np.partition(values, n - k, axis=1)[:, n - k, None]
    chosen = values >= cut
    crowded = np.flatnonzero(chosen.sum(1) > k)
    tied = values[crowded] == cut[crowded]
    room = k - chosen[crowded].sum(1) + tied.sum(1)
    chosen[crowded] &= ~tied | (tied.cumsum(1) <= room[:, None])
    flat = np.flatnonzero(chosen).reshape(-1, k)
    return np.take_along_axis(flat, np.argsort(-values.ravel()[flat], axis=1, kind="stable"), 1) % n


def _by_sorting(dsf: DSF, k: int) -> Selection:
    # With one first-layer unit f(x) = phi(w.x + b) for a rising phi, so the best pick is the largest weight left.
    weights = dsf.weights[0][..., 0]
    ranking = top(weights, k)
    sums = np.zeros((len(weights), k + 1, 1))
    np.cumsum(np.take_along_axis(weights, ranking, 1), axis=1, out=sums[:, 1:, 0])
    return Selection(ranking, np.diff(dsf.activations(sums)[-1][..., 0], axis=1))
