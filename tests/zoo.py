"""Small models that are awkward in one way each. Most are the plain network below, in disguise."""

import copy
import warnings

import numpy as np
import torch
from torch import nn
from torch.nn import functional as F
from torch.nn.utils import parametrizations


def plain(outputs=3):
    """For (2, 8, 12) images. Its weights are exact in half precision, so that a cast changes nothing."""
    torch.manual_seed(5)
    network = nn.Sequential(
        *(nn.Conv2d(2, 4, 3, padding=1), nn.ReLU(), nn.Conv2d(4, 6, 3, padding=1), nn.ReLU()),
        *(nn.AvgPool2d(4), nn.Flatten(), nn.Linear(36, outputs)),
    )
    for weight in network.parameters():
        weight.data = (3 * weight.data * 64).round() / 64
    return network.eval()


class Around(nn.Module):
    """`function(network, x)` as a module."""

    def __init__(self, function, network=None):
        super().__init__()
        self.function, self.network = function, plain() if network is None else network

    def forward(self, x):
        return self.function(self.network, x)


class Identity(torch.autograd.Function):
    """`forward` in the forward pass, and `factor` times the gradient in the backward one."""

    @staticmethod
    def forward(ctx, x, forward=torch.clone, factor=1):
        ctx.factor = factor
        return forward(x)

    @staticmethod
    def backward(ctx, gradient):
        return ctx.factor * gradient, None, None


def quietly(function, *arguments):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return function(*arguments)


def exported(network, shape):
    """For batches of any size."""
    return torch.export.export(network, (torch.ones(2, *shape),), dynamic_shapes=[{0: torch.export.Dim("samples")}])


def with_weight_norm(norm):
    network = plain()
    quietly(norm, network[0])
    return network


def discards_in_place_result(n, x):
    hidden = n[0](x)
    F.relu(hidden, inplace=True)
    return n[2:](hidden)


def asserts_and_branches(n, x):
    assert x.abs().max().item() < 1e6
    hidden = n[0](x)
    return n[2:](torch.where(hidden > 0, hidden, 0).relu())


def pooled_to_one():
    """The head's input is (N, 36, 1, 1), for `squeeze()`."""
    network = plain()
    return nn.Sequential(network[:6], nn.Unflatten(1, (36, 1, 1)), network[6])


def no_grad(function, x):
    with torch.no_grad():
        return function(x)


def made_in_inference_mode():
    with torch.inference_mode():
        return copy.deepcopy(plain())


# The same logits as `plain`, so every map and score must be the same too.
DISGUISED = {
    "training mode": lambda: nn.Sequential(plain(), nn.Dropout()).train(),
    "squeeze": lambda: Around(lambda n, x: n[2](n[:2](x).squeeze()), pooled_to_one()),
    "squeeze, then softmax": lambda: Around(lambda n, x: n[2](n[:2](x).squeeze()).softmax(1), pooled_to_one()),
    "softmax": lambda: nn.Sequential(plain(), nn.Softmax(1)),
    "log softmax": lambda: nn.Sequential(plain(), nn.LogSoftmax(1)),
    "logarithm of a softmax": lambda: Around(lambda n, x: (n(x).softmax(1) + 1e-9).log()),
    "exponential of a log softmax": lambda: Around(lambda n, x: n(x).log_softmax(1).exp()),
    "minus logsumexp": lambda: Around(lambda n, x: (z := n(x)) - z.logsumexp(1, keepdim=True)),
    "softmax in double, in a dict": lambda: Around(lambda n, x: {"p": n(x).softmax(1).double(), "note": "text"}),
    "trailing axes": lambda: Around(lambda n, x: n(x)[..., None, None]),
    "writes into its input": lambda: Around(lambda n, x: n(x.mul_(2) / 2)),
    "discards an in-place result": lambda: Around(discards_in_place_result),
    "functional activations": lambda: Around(lambda n, x: n[4:](n[2](F.relu(n[0](x))).relu_())),
    "asserts and branches": lambda: Around(asserts_and_branches),
    "own backward": lambda: Around(lambda n, x: n(Identity.apply(x))),
    "bfloat16": lambda: plain().bfloat16(),
    "float16": lambda: plain().half(),
    "float64": lambda: plain().double(),
    "weight norm": lambda: with_weight_norm(nn.utils.weight_norm),
    "parametrised": lambda: with_weight_norm(parametrizations.weight_norm),
    "data parallel": lambda: nn.DataParallel(plain()),
    "made in inference mode": made_in_inference_mode,
    "a method of a module": lambda: plain().forward,
    "a function": lambda: (lambda network: lambda x: network(x))(plain()),
    "a function in double": lambda: (lambda network: lambda x: network(x))(plain().double()),
    "exported": lambda: exported(plain(), (2, 8, 12)).module(),
    "exported with a softmax": lambda: exported(nn.Sequential(plain(), nn.Softmax(1)), (2, 8, 12)),
}

# Likewise, but with a gradient that would mislead.
CUT = {
    "detach": lambda: Around(lambda n, x: n(x.detach())),
    "half detached": lambda: Around(lambda n, x: (n(x) + n(x.detach())) / 2),
    "one channel detached": lambda: Around(lambda n, x: n(torch.cat([x[:, :1], x[:, 1:].data], 1))),
    "a backbone under no_grad": lambda: Around(lambda n, x: n[6](no_grad(n[:6], x))),
    "a branch under no_grad": lambda: Around(lambda n, x: 0.8 * n(x) + 0.2 * no_grad(n, x)),
    "through NumPy": lambda: Around(lambda n, x: n(torch.from_numpy(x.detach().numpy()))),
    "NumPy without detach": lambda: Around(lambda n, x: n(torch.from_numpy(x.numpy()))),
    "a branch through a list": lambda: Around(lambda n, x: (n(x) + n(x.new_tensor(x.tolist()))) / 2),
    "a reversed gradient": lambda: Around(lambda n, x: n(Identity.apply(x, torch.clone, -1))),
    "a gradient switched off": lambda: Around(lambda n, x: n(Identity.apply(x, torch.clone, 0))),
    "takes and gives arrays": lambda: (lambda n: lambda x: no_grad(n, torch.tensor(x.astype("f"))).numpy())(plain()),
}


class Counting(nn.Module):
    calls = 0

    def forward(self, x):
        self.calls += 1
        return x + self.calls * torch.arange(3)


def batch_norm_without_statistics():
    return nn.Sequential(plain()[:2], nn.BatchNorm2d(4, track_running_stats=False), plain()[2:])


# Each with a word of the message that must refuse it.
REFUSED = {
    "functional dropout": (lambda: Around(lambda n, x: n(F.dropout(x, 0.5))), "between calls"),
    "a rare dropout": (lambda: Around(lambda n, x: n[6](F.dropout(n[:6](x), 0.003))), "between calls"),
    "NumPy's noise": (lambda: Around(lambda n, x: n(x) * np.random.rand()), "between calls"),
    "state": (lambda: nn.Sequential(plain(), Counting()), "between calls"),
    "batch statistics": (batch_norm_without_statistics, "rest of its batch"),
    "scaled by the batch's largest": (lambda: Around(lambda n, x: n(x / x.max())), "rest of its batch"),
    "softmax over the batch": (lambda: Around(lambda n, x: n(x).softmax(0) - 2), "rest of its batch"),
    "time along the batch": (lambda: Around(lambda n, x: n(x).cumsum(0)), "rest of its batch"),
    "transposed": (lambda: Around(lambda n, x: n(x).T), "not \\(samples, outputs\\)"),
    "a map for each sample": (lambda: plain()[:4], "not \\(samples, outputs\\)"),
    "one number for the batch": (lambda: Around(lambda n, x: n(x).sum()), "not \\(samples, outputs\\)"),
    "classes": (lambda: Around(lambda n, x: n(x).argmax(1)), "whole numbers"),
    "nothing": (lambda: Around(lambda n, x: None), "returns NoneType"),
    "names": (lambda: lambda x: ["cat"] * len(x), "model"),
    "two inputs": (lambda: nn.Bilinear(3, 3, 2), "only argument"),
    "another size": (lambda: nn.Sequential(nn.Flatten(), nn.Linear(7, 2)), "fails on a batch of shape"),
    "a fixed batch": (lambda: Around(lambda n, x: n(x.view(64, 2, 8, 12))), "any size"),
    "always NaN": (lambda: Around(lambda n, x: n(x) * torch.nan), "NaN"),
    "hand-made sigmoids": (lambda: Around(lambda n, x: 1 / (1 + (-n(x)).exp())), "`task` to multilabel"),
    "a price": (lambda: Around(lambda n, x: 2e5 + n(x)[:, 0]), "`task` to regression"),
    "a class": (lambda: nn.Linear, "instance"),
    "weights": (lambda: plain().state_dict(), "give a torch module"),
}
