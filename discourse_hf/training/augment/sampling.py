"""Sampling from a sequence-to-sequence model.

`generate` keeps every row of a batch until the last has ended, and sampled translations differ widely in length.
"""

from typing import Any

import torch
from torch import Tensor


def draw(logits: Tensor, temperature: float) -> Tensor:
    """A token for each row. `torch.multinomial` would spend a random number on every word of the vocabulary."""
    if not temperature:
        return logits.argmax(-1)
    sums = (logits / temperature).softmax(-1).cumsum(-1)
    return torch.searchsorted(sums, (1 - torch.rand_like(sums[:, -1:])) * sums[:, -1:])[:, 0]


@torch.no_grad()
def sample_outputs(
    model: Any, input_ids: Tensor, mask: Tensor, *, temperature: float, limit: int, first_token: int | None
) -> list[list[int]]:
    """Each row's tokens before its end token; none for a row that has not ended after `limit` of them."""
    settings = model.generation_config
    banned = [word[0] for word in settings.bad_words_ids or [] if len(word) == 1]
    states = model.get_encoder()(input_ids=input_ids, attention_mask=mask).last_hidden_state
    outputs: list[list[int]] = [[] for _ in input_ids]
    rows, cache = torch.arange(len(input_ids), device=input_ids.device), None
    tokens, ends = torch.full_like(rows, settings.decoder_start_token_id), rows.new_tensor(settings.eos_token_id)
    for step in range(limit):
        result = model(
            encoder_outputs=(states,),
            attention_mask=mask,
            decoder_input_ids=tokens[:, None],
            cache=cache,
            use_cache=True,
        )
        logits, cache = result.logits[:, -1].float(), result.cache
        logits[:, banned] = -torch.inf
        tokens = draw(logits, temperature) if step or first_token is None else torch.full_like(rows, first_token)
        going = (~torch.isin(tokens, ends)).nonzero()[:, 0]
        if len(going) < len(rows):
            rows, tokens, states, mask = rows[going], tokens[going], states[going], mask[going]
            cache.batch_select_indices(going)
        if not len(rows):
            break
        for row, token in zip(rows.tolist(), tokens.tolist(), strict=True):
            outputs[row].append(token)
    for row in rows.tolist():
        outputs[row].clear()
    return outputs
