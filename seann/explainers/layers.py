"""Find the layer that Grad-CAM works on: one whose values lie over the input, and that the logits depend on."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.autograd.graph import GradientEdge, get_gradient_edge

from seann.basics.errors import InputError
from seann.basics.seeds import generator
from seann.basics.spelling import hint
from seann.explainers.layouts import ALIGNED, Layout, alignment, layouts_of, probes_for
from seann.models.predictor import Predictor
from seann.models.trace import steps_behind

_KEEPS_PLACES = re.compile(
    r"(torch::autograd::)?(AccumulateGrad|ToCopy|Clone|Convolution|\w*(Batch|Group)Norm|\w*Pool[23]D|(Add|Sub|Mul|Div|Cat)Back"
    r"|\w*[Ee]lu|Hard\w+|Silu|Mish|Sigmoid|Tanh|Softplus|Threshold)",
)
_ONLY_MOVES = re.compile(
    r"(torch::autograd::)?(AccumulateGrad|ToCopy|Clone|Transpose|Permute|View|Reshape|(Uns|S)queeze)"
)
_AT_ONCE = 24  # candidates whose values are held at a time


class Site(NamedTuple):
    """A tensor in the pass: a layer's `input` or `output`, at one of the times that it is called."""

    layer: str
    side: str
    call: int


class _Candidate(NamedTuple):
    site: Site
    live: dict[Layout, bool]  # each reading of its shape, and whether the logits depend on that grid
    node: Any  # its own in autograd's graph
    ends: tuple[Any, Any]  # the input's and the logits'

    def keeps_places(self) -> bool:
        """Whether no step so far can have moved a value to another place or axis, so that there is nothing to test."""
        return all(_KEEPS_PLACES.match(node.name()) for node in steps_behind(self.node))

    def is_trunk(self) -> bool:
        """Whether every path from the input to the logits passes it."""
        return self.ends[0] not in steps_behind(self.ends[1], without=self.node)


@contextmanager
def watching(network: nn.Module, names: Iterable[str], see: Callable[[Site, Tensor], None]) -> Iterator[None]:
    """Shows `see` the input and the output of each of these layers, during one pass."""
    calls: Counter[tuple[str, str]] = Counter()

    def show(name: str, side: str, *hook_arguments: Any) -> None:
        value = hook_arguments[-1]
        tensor = value[0] if isinstance(value, (tuple, list)) and value else value
        if isinstance(tensor, Tensor) and tensor.ndim in (3, 4, 5):
            see(Site(name, side, calls[name, side]), tensor)
        calls[name, side] += 1

    with ExitStack() as hooks:
        for name in names:
            layer = network.get_submodule(name)
            hooks.enter_context(layer.register_forward_pre_hook(partial(show, name, "input")))
            hooks.enter_context(layer.register_forward_hook(partial(show, name, "output")))
        yield


def find(model: Predictor, like: Tensor, name: str | None, side: str = "output") -> tuple[Site, Layout]:
    """That side of the layer `name` or, by default, the last grid that the logits depend on, before any pooling."""
    names = [key for key, _ in model.network.named_modules()]
    if name is not None and name not in names:
        raise InputError(f"the model has no layer {name!r} that can be reached; {hint(name, names[-30:])}")
    probes = probes_for(like)
    if name is None:
        candidates = _candidates(model, probes[:1], names, partial(_is_feature_map, model.network))
        candidates = candidates[(len(candidates) - 1) // 3 :]  # the first layers know edges, and nothing of classes
    else:
        candidates = _candidates(model, probes[:1], [name], lambda site, _: site.side == side)
    trunk_only = False
    for candidate, responses in _last_first(model, candidates, probes):
        site, as_captum_reads_it = candidate.site, next(iter(candidate.live))
        if trunk_only and not candidate.is_trunk():
            continue
        if candidate.keeps_places() and not as_captum_reads_it.channels_last:
            return site, as_captum_reads_it
        alignments = {layout: alignment(layout, responses()[site]) for layout in candidate.live}
        best = max(alignments, key=alignments.__getitem__)
        if alignments[best] > ALIGNED and candidate.live[best]:
            return site, best
        if name is not None and not as_captum_reads_it.of_tokens:
            return site, as_captum_reads_it  # the user's choice
        # Where the whole model's last grid is scrambled, a side branch before it would show only a part.
        is_usual_grid = not as_captum_reads_it.of_tokens or as_captum_reads_it.channels_last
        trunk_only |= is_usual_grid and candidate.live[best] and candidate.is_trunk()
    if name is not None:
        raise InputError(f"layer {name!r} does not have a grid of cells or tokens that the logits depend on")
    raise InputError(
        "no late layer of the model has a grid of cells or tokens that lies over the input. Name one in `layer`, "
        "or use Occlusion. The layers of a function or of an exported model can't be reached"
    )


def _last_first(
    model: Predictor, candidates: list[_Candidate], probes: Tensor
) -> Iterator[tuple[_Candidate, Callable[[], dict[Site, list[Tensor]]]]]:
    """Each with a function that gives its responses to the probes, from passes that it shares with its neighbours."""
    for stop in range(len(candidates), 0, -_AT_ONCE):
        batch = candidates[max(0, stop - _AT_ONCE) : stop]
        responses = cache(partial(_responses, model, [candidate.site for candidate in batch], probes))
        yield from ((candidate, responses) for candidate in reversed(batch))


def _is_feature_map(network: nn.Module, site: Site, edge: GradientEdge) -> bool:
    """A pool blurs the grid, and a projection of tokens may feed only one of the queries, keys and values."""
    projected = site.side == "output" and isinstance(network.get_submodule(site.layer), nn.Linear)
    is_input = all(_ONLY_MOVES.match(node.name()) for node in steps_behind(edge.node))
    return not (projected or is_input or any(kind in edge.node.name() for kind in ("Pool", "ToCopy")))


def _candidates(
    model: Predictor, probe: Tensor, names: list[str], suits: Callable[[Site, GradientEdge], bool]
) -> list[_Candidate]:
    """The sites that suit and that may be grids, in the order of the pass."""
    found: dict[Site, tuple[GradientEdge, list[Layout]]] = {}
    met: set[tuple[Any, int]] = set()

    def see(site: Site, tensor: Tensor) -> None:
        if not tensor.requires_grad:
            return
        edge = get_gradient_edge(tensor)  # stays with this value, if a later step overwrites the tensor
        is_new = (edge.node, edge.output_nr) not in met or len(names) == 1
        met.add((edge.node, edge.output_nr))
        layouts = list(layouts_of(tensor.shape, probe.shape[2:], model.findings.reading.fewest_rows))
        if is_new and layouts and suits(site, edge):
            found[site] = edge, layouts

    inputs = probe.clone().requires_grad_()
    with torch.enable_grad(), watching(model.network, names, see):
        logits = model.findings.reading.logits(model.network, inputs)
        total = (logits * logits.new_tensor(generator(0, "layers").standard_normal(logits.shape))).sum()
    ends = get_gradient_edge(inputs).node, logits.grad_fn
    if not found:
        return []
    slopes = torch.autograd.grad(total, [edge for edge, _ in found.values()], allow_unused=True)
    candidates = [
        _Candidate(site, {layout: layout.is_live(slope) for layout in layouts}, edge.node, ends)
        for (site, (edge, layouts)), slope in zip(found.items(), slopes, strict=True)
        if slope is not None
    ]
    return [candidate for candidate in candidates if any(candidate.live.values())]


def _responses(model: Predictor, sites: list[Site], probes: Tensor) -> dict[Site, list[Tensor]]:
    """Each site's tensor for each probe."""
    responses = defaultdict(list)

    def see(site: Site, tensor: Tensor) -> None:
        if site in sites:
            responses[site].append(tensor.clone())

    for probe in probes.split(1):
        with torch.no_grad(), watching(model.network, {site.layer for site in sites}, see):
            model.findings.reading.logits(model.network, probe)
    return responses
