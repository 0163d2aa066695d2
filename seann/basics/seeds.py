"""Random draws that depend on the run's seed and on one sample, and on nothing else."""

import random
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch


def sample_seeds(inputs: torch.Tensor, seed: int) -> list[int]:
    """One seed for each sample, from its values: neither its place in a batch nor its name matters."""
    rows = inputs.detach().cpu().contiguous().numpy()
    return [seed << 32 | zlib.crc32(row.tobytes()) for row in rows]


def generator(seed: int, purpose: str) -> np.random.Generator:
    """A stream of its own for each use of a seed."""
    return np.random.default_rng([seed, zlib.crc32(purpose.encode())])


@contextmanager
def global_seed(seed: int) -> Iterator[None]:
    """Seed the global generators, for code that takes none, and give the caller's state back after."""
    word = int(generator(seed, "global").integers(2**32))
    python_state, numpy_state = random.getstate(), np.random.get_state()
    devices = range(torch.cuda.device_count()) if torch.cuda.is_initialized() else []
    with torch.random.fork_rng(devices):
        random.seed(word)
        np.random.seed(word)
        torch.default_generator.manual_seed(word)
        if devices:
            torch.cuda.manual_seed_all(word)
        try:
            yield
        finally:
            random.setstate(python_state)
            np.random.set_state(numpy_state)
