"""What the benchmarks share."""

import time
from collections.abc import Callable
from typing import Any, NamedTuple


class Row(NamedTuple):
    work: str
    size: str
    baseline: float  # seconds
    ours: float
    note: str = ""


def seconds(function: Callable[..., Any], *arguments: Any, **keywords: Any) -> float:
    """Processor time, which on one thread is the time on one core. A GPU is waited for."""
    import torch  # here, so that a process that only reads a table stays without it

    started = time.process_time()
    function(*arguments, **keywords)
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.process_time() - started
