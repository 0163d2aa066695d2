"""A language model as a model of its sources: how likely is this answer, given these?"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from seann.basics.errors import InputError
from seann.plugins.loading import parameters_of

_LONGEST_ANSWER = 64  # tokens


class Asked(NamedTuple):
    context: str  # the sources that are kept
    whole_context: str
    question: str
    answer: str  # if it is empty, the one that the model gives with all sources


class Answering(nn.Module):
    def __init__(self, network: Any, tokenizer: Any) -> None:
        super().__init__()
        if not getattr(network, "can_generate", bool)():
            raise InputError("answers need a causal or an encoder-decoder language model")
        self.network, self.tokenizer = network, tokenizer
        self.is_causal = not network.config.is_encoder_decoder
        self.has_chat = bool(getattr(tokenizer, "chat_template", None))
        self._answers: dict[tuple[str, str], str] = {}

    def forward(self, asked: Sequence[Asked]) -> Tensor:
        """(N, 1): the log-odds of the whole answer."""
        logs = torch.stack([self._log_probability(own) for own in asked]).double().clamp(max=-1e-9)
        return (logs - torch.log(-torch.expm1(logs)))[:, None].float()

    def answer_to(self, asked: Asked) -> str:
        key = asked.whole_context, asked.question
        if not asked.answer and key not in self._answers:
            prompt = self._prompt(*key, room=_LONGEST_ANSWER)
            options = {"max_new_tokens": _LONGEST_ANSWER, "do_sample": False, "num_beams": 1}
            tokens = self.network.generate(prompt, attention_mask=torch.ones_like(prompt), **options)[0]
            text = self.tokenizer.decode(tokens[prompt.shape[1] * self.is_causal :], skip_special_tokens=True).strip()
            if not text:
                raise InputError(f"the model gives no answer to {asked.question[:60]!r}; give one as `answer`")
            # A model that is not tuned to chat goes on with questions of its own.
            self._answers[key] = text if self.has_chat else text.splitlines()[0]
        return asked.answer or self._answers[key]

    def _prompt(self, context: str, question: str, room: int) -> Tensor:
        text = f"Context: {context}\n\nQuestion: {question}"
        if self.has_chat:
            chat = [{"role": "user", "content": text}]
            text = self.tokenizer.apply_chat_template(chat, add_generation_prompt=True, tokenize=False)
        prompt = self._tokens(text + "\nAnswer:" * (not self.has_chat), with_special=not self.has_chat)
        limit = getattr(self.network.config, "max_position_embeddings", None)
        if limit and (needed := prompt.shape[1] + room * self.is_causal) > limit:
            raise InputError(f"the sources, question and answer take {needed:,} tokens, and the model reads {limit:,}")
        return prompt

    def _tokens(self, text: str, with_special: bool = False) -> Tensor:
        tokens = self.tokenizer(text, add_special_tokens=with_special, verbose=False)["input_ids"]
        return torch.tensor([tokens], dtype=torch.long, device=self.network.device)

    def _log_probability(self, asked: Asked) -> Tensor:
        answer = self._tokens(" " * (self.is_causal and not self.has_chat) + self.answer_to(asked))
        prompt, length = self._prompt(asked.context, asked.question, answer.shape[1]), answer.shape[1]
        if self.is_causal:
            can_skip = "logits_to_keep" in parameters_of(self.network.forward)
            tokens, options = torch.cat([prompt, answer[:, :-1]], 1), {"logits_to_keep": length} if can_skip else {}
            logits = self.network(tokens, use_cache=False, **options).logits[:, -length:]
        else:
            logits = self.network(prompt, labels=answer, use_cache=False).logits
        return logits.float().log_softmax(2).gather(2, answer[..., None]).sum()
