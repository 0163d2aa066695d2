"""Which features matter, and which stand in for each other, given a model's responses to some subsets.

A response is taken to be a constant, a weak effect of each feature, a few strong terms, and noise. A term is a set of
features that adds its height when any of them is present. Heights and weak effects are Gaussian, so they integrate
out, and what is left is a search over the terms' sets. A Markov chain does that.
"""

from dataclasses import dataclass, field
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from seann.submodular.dsf import Array

Sets = NDArray[np.bool_]  # (count, n)
TERMS = 6
# As shares of a strong term's variance: that of all weak effects together, and the noise's. The chain chooses.
_SPREADS = np.array(list(product((0.002, 0.03, 0.4, 6), (0.0003, 0.003, 0.03, 0.3))))
_CONSTANT = 100  # its variance


class Structure(NamedTuple):
    """One guess, with the numbers that fit it best."""

    terms: Sets
    heights: Array
    weak: Array  # (n,)
    constant: float
    merit: float  # the logarithm of its probability, up to a constant

    def __call__(self, subsets: Sets) -> Array:
        return self.constant + subsets @ self.weak + _hits(subsets, self.terms) @ self.heights


def _hits(subsets: Sets, terms: Sets) -> Array:
    """(subsets, terms): 1 where a subset has any of a term's features."""
    return np.minimum(subsets.astype(float) @ terms.T.astype(float), 1)


@dataclass
class Chain:
    n: int
    rng: np.random.Generator
    spread: int = 5  # a row of `_SPREADS`
    terms: Sets = field(init=False)

    def __post_init__(self) -> None:
        self.terms = np.zeros((TERMS, self.n), bool)

    def run(self, subsets: Sets, responses: Array, sweeps: int) -> list[Structure]:
        """One guess after each sweep. It goes on from where the last call left it."""
        self.subsets, self.responses = subsets, responses - responses.mean()
        centred = subsets - 0.5
        self.weak_kernel = centred @ centred.T / self.n
        found = []
        for _ in range(sweeps):
            for term in self.rng.permutation(TERMS):
                self._move(term)
            found.append(self._settle(float(responses.mean())))
        return found

    def uncertainty(self, candidates: Sets) -> Array:
        """(candidates, n) factors of the covariance that the weak effects leave in the candidates' responses."""
        centred, weak = self.subsets - 0.5, _SPREADS[self.spread, 0] / self.n
        inverse = np.linalg.inv(self._kernels(self.terms, _SPREADS[self.spread]))
        scale = self.responses @ inverse @ self.responses / len(centred)
        left = np.maximum(weak - weak**2 * np.einsum("ri,ri->i", centred, inverse @ centred), 0)
        return (candidates - 0.5) * np.sqrt(scale * left)

    def _kernels(self, terms: Sets, spreads: Array) -> Array:
        """The responses' covariance, for each of `spreads` (..., 2)."""
        hits, (weak, noise) = _hits(self.subsets, terms), np.moveaxis(spreads, -1, 0)[..., None, None]
        return _CONSTANT + hits @ hits.T + weak * self.weak_kernel + noise * np.eye(len(hits))

    def _move(self, term: int) -> None:
        """Draw a term anew among its neighbours, all of which are judged at once."""
        others = np.delete(self.terms, term, 0)
        inverse = np.linalg.inv(self._kernels(others, _SPREADS[self.spread]))
        options = self._neighbours(self.terms[term], others)
        hits = _hits(self.subsets, options)
        pulled = inverse @ hits
        precisions, pulls = 1 + np.einsum("rk,rk->k", hits, pulled), self.responses @ pulled
        misfits = self.responses @ inverse @ self.responses - pulls**2 / precisions
        sizes = options.sum(1)
        merits = self._evidence(np.log(precisions), misfits) + self._prior(sizes)
        merits[(sizes > 1) & (pulls <= 0)] = -np.inf  # a falling term of several features wouldn't be submodular
        self.terms[term] = options[self._draw(merits)]

    def _neighbours(self, own: Sets, others: Sets) -> Sets:
        """No term, the term itself, and it with one feature more, less or exchanged. Groups don't overlap."""
        single, members = np.eye(self.n, dtype=bool), np.flatnonzero(own)
        options = [np.zeros((1, self.n), bool), own ^ single]
        if len(members):
            options.append((own & ~single[self.rng.choice(members)]) | single)
        joined = np.vstack(options)
        grouped = others[others.sum(1) > 1].any(0)
        return joined[(joined.sum(1) < 2) | ~(joined & grouped).any(1)]

    def _evidence(self, log_determinants: Array, misfits: Array) -> Array:
        """With the responses' scale integrated out."""
        return -(log_determinants + (len(self.responses) - 1) * np.log(np.maximum(misfits, 1e-300))) / 2

    def _prior(self, sizes: NDArray[np.intp]) -> Array:
        """A term is unlikely, and each further member a little less so than the first."""
        return -np.log(2 * self.n) * (sizes > 0) - np.log(max(self.n / 2, 1)) * np.maximum(sizes - 1, 0)

    def _draw(self, merits: Array) -> int:
        return int(np.argmax(merits + self.rng.gumbel(size=len(merits))))

    def _settle(self, mean: float) -> Structure:
        """Draw the spreads anew, and solve for the numbers."""
        kernels = self._kernels(self.terms, _SPREADS)
        solved = np.linalg.solve(kernels, self.responses)
        merits = self._evidence(np.linalg.slogdet(kernels)[1], solved @ self.responses)
        self.spread = self._draw(merits)
        weights, sizes = solved[self.spread], self.terms.sum(1)
        heights = weights @ _hits(self.subsets, self.terms)
        weak = _SPREADS[self.spread, 0] / self.n * weights @ (self.subsets - 0.5)
        constant = mean + _CONSTANT * weights.sum() - weak.sum() / 2
        weak += heights[sizes == 1] @ self.terms[sizes == 1]
        groups = (sizes > 1) & (heights > 0)
        constant += heights[(sizes > 1) & ~groups] @ _hits(self.subsets, self.terms[(sizes > 1) & ~groups]).mean(0)
        merit = merits[self.spread] + self._prior(sizes).sum()
        return Structure(self.terms[groups], heights[groups], weak, constant, merit)
