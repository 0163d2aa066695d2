"""The state of torch that all our work runs in, whatever the caller's is."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import torch

_BACKENDS: Any = torch.backends
_PRECISIONS = (
    *(_BACKENDS.cuda.matmul, _BACKENDS.cudnn.conv, _BACKENDS.cudnn.rnn),
    *(_BACKENDS.mkldnn.matmul, _BACKENDS.mkldnn.conv),
)


@contextmanager
def full_precision() -> Iterator[None]:
    """The same numbers on every run and, up to rounding, on every device: TF32 keeps only 10 bits.

    Inference mode and autocast are left too, since gradients and small differences are what we work with.
    """
    with ExitStack() as restore:
        # Torch has two sets of switches, and fails where they disagree. The older set writes to the newer.
        for backend in _PRECISIONS:
            restore.callback(setattr, backend, "fp32_precision", backend.fp32_precision)
        with suppress(RuntimeError):
            restore.callback(torch.set_float32_matmul_precision, torch.get_float32_matmul_precision())
            torch.set_float32_matmul_precision("highest")
        for switch, value in (("allow_tf32", False), ("deterministic", True), ("benchmark", False)):
            with suppress(RuntimeError):
                restore.callback(setattr, _BACKENDS.cudnn, switch, getattr(_BACKENDS.cudnn, switch))
                setattr(_BACKENDS.cudnn, switch, value)
        for backend in _PRECISIONS:
            backend.fp32_precision = "ieee"
        restore.enter_context(torch.inference_mode(False))
        for device in filter(torch.is_autocast_enabled, ("cpu", "cuda")):
            restore.enter_context(torch.autocast(device, enabled=False))
        yield


def is_large(inputs: torch.Tensor) -> bool:
    """Whether one row is costly, as a photo's is."""
    return inputs.shape[1:].numel() > 20_000


def working_device(device: torch.device) -> torch.device:
    """Where to keep inputs and maps for a model on `device`. Apple's GPUs have no float64, which our sums need."""
    return torch.device("cpu") if device.type == "mps" else device
