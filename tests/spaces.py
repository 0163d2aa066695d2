"""A model, inputs and features of every kind: those that are built in, and two that use the rest of the interface."""

from typing import NamedTuple

import torch
from torch import nn

from seann.features.choice import space_for
from seann.features.columns import Columns
from seann.features.space import FeatureSpace, Group
from seann.models.architectures import cnn
from seann.models.heads import resize
from seann.models.predictor import Predictor

VOCABULARY = ["", "the", "film", "was", "good", "bad", "not", "very", "long"]


class Words(FeatureSpace):
    """Texts of different lengths, which the model takes as strings. Removing a word closes the gap."""

    is_coded = small_rows = True

    def __init__(self, count):
        self.shape = (count,)

    @staticmethod
    def encode(texts):
        codes = [torch.tensor([VOCABULARY.index(word) for word in text.split()]) for text in texts]
        return nn.utils.rnn.pad_sequence(codes, batch_first=True).float()

    def names(self, inputs):
        return [[VOCABULARY[int(code)] for code in row if int(code)] for row in inputs]

    def decode(self, inputs):
        return [" ".join(words) for words in self.names(inputs)]

    def groups(self, inputs):
        lengths = inputs.count_nonzero(1)
        for length in lengths.unique().tolist():
            yield Group((lengths == length).nonzero()[:, 0], Words(length))

    def remove(self, inputs, gone, fills=None):
        return inputs.where(~nn.functional.pad(gone, (0, inputs.shape[1] - self.n)), 0).flatten(0, -2)


def sentiment(texts):
    """It sees a gap that has closed: "not very good" without "very" is "not good"."""
    weights = {"good": 2, "bad": -2, "not good": -3, "film": 0.3, "long": -0.5, "the": 0.1, "very": 0.2, "was": -0.15}
    totals = torch.tensor([sum(weight * text.count(part) for part, weight in weights.items()) for text in texts])
    return torch.stack([-totals, totals], 1).float()


class Case(NamedTuple):
    model: object
    inputs: torch.Tensor
    features: FeatureSpace
    task: str = "classification"

    def predictor(self, rows=None):
        predictor = Predictor.of(self.model, self.task, rows, features=self.features)
        predictor.accept(self.inputs)
        return predictor


def _on_a_grid(shape, **settings):
    inputs, network = torch.rand(4, *shape), cnn(shape, widths=(6, 6))
    resize(network[-1], 3)
    network(torch.randn(16, *shape))  # gives the batch norms something to keep
    return Case(network, inputs, space_for(inputs, **settings))


def _table(outputs, task, features):
    return Case(nn.Sequential(nn.Linear(6, 16), nn.ReLU(), nn.Linear(16, outputs)), torch.randn(4, 6), features, task)


def _words():
    inputs = Words.encode(
        ["the film was not very good", "good long film was", "the bad film was long", "very bad the film"]
    )
    return Case(sentiment, inputs, Words(inputs.shape[1]))


CASES = {
    "image": lambda: _on_a_grid((2, 8, 12), grid=(4, 5)),
    "bands": lambda: _on_a_grid((5, 8, 12), grid=(3, 2), separate_channels=True),
    "signal": lambda: _on_a_grid((3, 26), grid=7),
    "volume": lambda: _on_a_grid((1, 6, 8, 7), grid=(2, 3, 3)),
    "table": lambda: _table(1, "classification", Columns(6, [0, 1, 1, 1, 2, 3])),
    "regression": lambda: _table(1, "regression", Columns(6, [0, 1, 1, 1, 2, 3])),
    "background": lambda: _table(3, "classification", Columns(6, background=torch.randn(3, 6))),
    "words": _words,
}
