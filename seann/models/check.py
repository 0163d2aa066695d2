"""Check a model on a few real rows, before the long work. The API and the pipeline both come through here."""

import copy
import json
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor, nn

from seann.basics.errors import InputError, cause_of
from seann.basics.seeds import global_seed
from seann.config.tasks import Returns, Task
from seann.features.space import FeatureSpace
from seann.models import gradients, outputs
from seann.models.numerics import is_large
from seann.models.outputs import Reading
from seann.models.trace import Trace
from seann.models.wrapping import Estimator

FOREIGN = "it computes outside torch, as a scikit-learn model does"
CODED = "its inputs are no numbers"


class Declared(NamedTuple):
    """What the user has said of the model. None leaves it to the check."""

    task: Task | None = None
    output: str | None = None
    returns: Returns | None = None


@dataclass(frozen=True)
class Findings:
    wrapping: str  # a key of `wrapping.wrappings`
    reading: Reading
    outputs: int  # the width of the logits
    gradient_fault: str | None  # why gradient methods would mislead
    plain_gradient: bool  # the model does nothing to autograd

    def as_json(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: str) -> Findings:
        fields = json.loads(text)
        return cls(**fields | {"reading": Reading(**fields["reading"])})

    def summary(self) -> dict[str, object]:
        """For people, and for run.json."""
        task, returns = self.reading.task, self.reading.returns
        return {
            "task": task,
            "outputs": self.outputs,
            "returns": "numbers" if task == "regression" else returns,
            "gradient_fault": self.gradient_fault,
        }


def examine(
    ways: Mapping[str, Callable[[], nn.Module]], inputs: Tensor, features: FeatureSpace, declared: Declared, budget: int
) -> tuple[nn.Module, Findings]:
    """The first of `ways` to call the model that works on `inputs` (N, ...), and what the check found."""
    with global_seed(0):  # leaves the caller's random state as it was
        wrapping, network = _connect(ways, inputs[:1], features, declared.output)
        reading = Reading(key=declared.output, fewest_rows=1 if _takes_lone_row(network, inputs, declared) else 2)
        budget = max(budget, reading.fewest_rows)
        rows = _choose_rows(network, inputs, features, reading, budget)
        reading = outputs.read(network, rows[-max(2, budget) :], reading, *_promises(network, rows, declared))

        def logits(rows: Tensor, network: nn.Module = network) -> Tensor:
            return torch.cat([reading.logits(network, part) for part in rows.split(budget)])

        def in_double() -> gradients.Logits:
            return partial(logits, network=copy.deepcopy(network).double())

        width = _require_fixed_function(logits, rows)
        trace = Trace()
        if reading.foreign:
            gradient = gradients.Gradient(FOREIGN)
        elif features.is_coded:
            gradient = gradients.Gradient(CODED)
        else:
            gradient = gradients.examine(logits, in_double, rows, trace)
        features.require_layout(trace.convolved)
    return network, Findings(wrapping, reading, width, gradient.fault, gradient.plain)


@torch.no_grad()
def _connect(
    ways: Mapping[str, Callable[[], nn.Module]], row: Tensor, features: FeatureSpace, key: str | None
) -> tuple[str, nn.Module]:
    errors, foreign = [], None
    for name, wrap in ways.items():
        if foreign and name != "frame":  # a function that computes outside torch may go by the columns' names
            continue
        network = wrap()
        try:
            answer = Reading(key=key, fewest_rows=2).call(network, row)
        except InputError:
            raise
        except Exception as error:
            errors.append(error)
            continue
        if isinstance(answer, Tensor):
            return name, network
        foreign = name, network
    if foreign:
        return foreign
    features.require_layout(())
    raise InputError(
        f"the model fails on a batch of shape {(2, *row.shape[1:])} ({cause_of(errors[0])}). "
        "The inputs' first axis must be the samples', and the model must take one batch of any size as its only "
        "argument; wrap it in a function if it needs more"
    ) from errors[0]


@torch.no_grad()
def _takes_lone_row(network: nn.Module, inputs: Tensor, declared: Declared) -> bool:
    """`squeeze()` takes a lone row's axis away, and a later layer may miss it."""
    expected = Reading(key=declared.output, fewest_rows=2).output(network, inputs[:1])
    try:
        return Reading(key=declared.output).output(network, inputs[:1]).shape == expected.shape
    except Exception:
        return False


@torch.no_grad()
def _choose_rows(network: nn.Module, inputs: Tensor, features: FeatureSpace, reading: Reading, budget: int) -> Tensor:
    """A few rows with finite outputs from all over `inputs`, then one that is partly removed."""
    wanted = 2 if is_large(inputs) or features.most_rows else 7
    for count in (wanted, 16):
        rows = inputs[torch.linspace(0, len(inputs) - 1, min(count, len(inputs))).long()]
        rows = torch.cat([rows, _partly_removed(rows[-1:], features)])
        finite = torch.cat([reading.output(network, part) for part in rows.split(budget)]).isfinite().all(1)
        if finite[:-1].any():
            return rows[finite][-wanted - 1 :]
    raise InputError(
        "the model's output holds NaN or infinity for every sample tried; check its weights and the inputs"
    )


def _partly_removed(row: Tensor, features: FeatureSpace) -> Tensor:
    if features.is_coded or features.background is not None:  # half a code or a category would be no input at all
        own = next(features.groups(row)).features
        return own.remove(row, torch.arange(own.n, device=row.device)[None] % 2 == 0)[:1]
    halved = row / 2  # so that scaling by the batch's largest value shows
    halved.view(-1)[::2] = 0
    return halved


def _promises(network: nn.Module, rows: Tensor, declared: Declared) -> tuple[Task | None, Returns | None]:
    """The task and the kind of output, as far as the user or the estimator itself has stated them."""
    if not isinstance(network, Estimator):
        return declared.task, declared.returns
    own = network.task(rows)
    if own is None and declared.task is None and network(rows).ndim == 1:
        raise InputError("the model only predicts one number a sample; set `task` to regression or classification")
    if own and declared.task and (own == "regression") != (declared.task == "regression"):
        raise InputError(f"the estimator does {own}, and `task` is {declared.task}")
    return own or declared.task, network.returns or declared.returns


@torch.no_grad()
def _require_fixed_function(logits: Callable[[Tensor], Tensor], rows: Tensor) -> int:
    """Refuse a model whose answer for a row depends on anything but that row. Returns the number of outputs."""
    state = torch.get_rng_state()
    together = logits(rows)
    draws = not torch.equal(state, torch.get_rng_state())  # then a small dropout may take several passes to show
    rounding = 200 * torch.finfo(torch.float32).eps * together.abs().max()
    spread = (together - together[0]).abs().max()
    for _ in range(20 if draws else 1):
        if not (gap := (logits(rows) - together).abs().max()) <= rounding + 1e-4 * spread:
            raise InputError(
                f"the model's output for the same input changes between calls, by {gap:.2g}, so a map would show "
                "noise. Turn its randomness off (`eval()`, and `training=self.training` in a functional dropout), "
                "and keep no state between calls"
            )
    for place in (0, len(rows) - 1):
        if not (gap := (logits(rows[place, None]) - together[place]).abs().max()) <= rounding + 1e-2 * spread:
            raise InputError(
                f"the model's output for a sample depends on the rest of its batch, by {gap:.2g}. Look for a batch "
                "norm in training mode, a mean or softmax over the first axis, or a layer without `batch_first`"
            )
    return together.shape[1]
