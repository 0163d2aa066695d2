"""The deep submodular function."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Indices = NDArray[np.intp]
_CONCAVE: dict[str, Callable[[Array], Array]] = {"root": np.sqrt, "cap": lambda sums: np.minimum(sums, 1)}


@dataclass
class DSF:
    """A batch of B networks with non-negative parameters and a concave function after each hidden layer.

    Each stored unit of layer `l` stands for `copies[l]` equal units. From a constant start the units
    of a layer stay equal for ever, so one is stored; from a random start every count is one.
    """

    weights: list[Array]  # (B, inputs, units) for each layer
    biases: list[Array]  # (B, 1, units)
    copies: tuple[int, ...]
    concave: Literal["root", "cap"] = "root"  # the paper's square root, or min(sum, 1)

    @classmethod
    def start(
        cls, batch: int, n: int, widths: tuple[int, ...], init: float | tuple[float, float], seed: int = 0
    ) -> DSF:
        """`batch` equal networks over `n` features, from a constant or drawn from a range."""
        drawn = isinstance(init, tuple)
        low, high = init if isinstance(init, tuple) else (init, init)
        ones = (1,) * len(widths)
        rng = np.random.default_rng(seed)
        weights, biases = [], []
        for inputs, units in pairwise((n, *(widths if drawn else ones), 1)):
            weights.append(np.repeat(rng.uniform(low, high, (units, inputs)).T[None], batch, 0))
            biases.append(np.repeat(rng.uniform(low, high, (1, 1, units)), batch, 0))
        return cls(weights, biases, (*(ones if drawn else widths), 1))

    @classmethod
    def from_parameters(cls, parameters: list[Array], copies: tuple[int, ...]) -> DSF:
        return cls(parameters[: len(copies)], parameters[len(copies) :], copies)

    @property
    def parameters(self) -> list[Array]:
        return self.weights + self.biases

    def __call__(self, vectors: Array) -> Array:
        """(B, R, n) bit-vectors or real vectors -> (B, R) values."""
        return self.activations(vectors @ self.weights[0])[-1][..., 0]

    def activations(self, sums: Array) -> list[Array]:
        """Each layer's output, the value last, from the first layer's weighted sums (B, R, units)."""
        layers = []
        z = sums + self.biases[0]
        for weight, bias, copies in zip(self.weights[1:], self.biases[1:], self.copies, strict=False):
            layers.append(_CONCAVE[self.concave](z))
            z = _product(layers[-1], weight) * copies + bias
        return [*layers, z]

    def backward(self, layers: list[Array], slopes: Array, with_parameters: bool = True) -> tuple[Array, list[Array]]:
        """From d loss / d value (B, R): d loss / d sums, and the gradients of `parameters[1:]`.

        For square roots. Each gradient is that of one of the equal parameters that a stored one stands for.
        """
        delta = slopes[..., None]
        weights, biases = [], [delta.sum(1, keepdims=True)]
        for level in range(len(self.weights) - 1, 0, -1):
            below = layers[level - 1]
            if with_parameters:
                weights.append(below.swapaxes(1, 2) @ delta)
            pull = _product(delta, self.weights[level].swapaxes(1, 2)) * (self.copies[level] / 2)
            # The square root's slope at zero is infinite; we take zero.
            delta = np.divide(pull, below, out=np.zeros_like(pull), where=below > 0)
            biases.append(delta.sum(1, keepdims=True))
        return delta, weights[::-1] + biases[::-1]

    def take(self, order: Indices) -> DSF:
        """The same functions with their features in another order (B, n)."""
        first = self.weights[0][np.arange(len(order))[:, None], order]
        return replace(self, weights=[first, *self.weights[1:]])


def _product(left: Array, right: Array) -> Array:
    # NumPy's matmul is several times slower than a broadcast where the inner size is one.
    return left * right if right.shape[1] == 1 else left @ right
