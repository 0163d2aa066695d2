"""A Hugging Face classifier as a model of a list of strings."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from seann.basics.errors import InputError
from seann.models.hub import most_tokens

_TOKENS_AT_ONCE = 1024


class TextClassifier(nn.Module):
    def __init__(self, network: Any, tokenizer: Any) -> None:
        super().__init__()
        if getattr(network, "can_generate", bool)():
            raise InputError("this is a language model, and no classifier; `seann.explain_answer` explains its answers")
        self.network, self.tokenizer, self.limit = network, tokenizer, most_tokens(tokenizer, network.config)

    def _tokens(self, texts: Sequence[str], **options: Any) -> Any:
        """Whole texts have been checked to fit. Without a word, the rest may come to a token more."""
        return self.tokenizer(list(texts), truncation=True, max_length=self.limit, **options)

    def forward(self, texts: Sequence[str]) -> Tensor:
        """Texts of like length pass together, padded on the right, where padding moves no token's place."""
        tokens = self._tokens(texts)
        lengths = torch.tensor([len(own) for own in tokens["input_ids"]])
        padding = self.tokenizer.pad_token_id
        can_pad = padding is not None and padding == self.network.config.pad_token_id
        size = max(1, _TOKENS_AT_ONCE // max(1, int(lengths.max()))) if can_pad else 1
        logits = torch.empty(len(texts), self.network.config.num_labels, device=self.network.device)
        order = lengths.argsort(stable=True)
        for places in (*order[lengths[order] == 0].split(1), *order[lengths[order] > 0].split(size)):
            if len(places) == 0:
                continue
            given = {name: [column[place] for place in places] for name, column in tokens.items()}
            if not lengths[places].any():  # an empty text, from a tokenizer that adds no token of its own
                given = {"input_ids": [[self.tokenizer.eos_token_id or 0]] * len(places)}
            padded = self.tokenizer.pad(given, padding=can_pad, padding_side="right", return_tensors="pt")
            logits[places] = self.network(**padded.to(logits.device)).logits.float()
        return logits

    def embedded(self, text: str) -> tuple[nn.Module, Tensor, list[tuple[int, int]]]:
        """The rest of the model, the text's embeddings (1, tokens, width), and each token's span: empty if special."""
        tokens = self._tokens([text], return_offsets_mapping=True, return_tensors="pt").to(self.network.device)
        embeddings = self.network.get_input_embeddings()(tokens["input_ids"])
        return _FromEmbeddings(self.network), embeddings, tokens["offset_mapping"][0].tolist()


class _FromEmbeddings(nn.Module):
    def __init__(self, network: Any) -> None:
        super().__init__()
        self.network = network

    def forward(self, embeddings: Tensor) -> Tensor:
        parts = [embeddings] if self.network.config.pad_token_id is not None else embeddings.split(1)
        return torch.cat([self.network(inputs_embeds=part).logits for part in parts])
