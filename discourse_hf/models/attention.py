"""Attention inside windows that lie end to end, without padding."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention
from torch.nn.utils.rnn import pad_sequence


@dataclass(frozen=True)
class Rows:
    """How the rows of a matrix fall into windows: the count in each, and each row's position in its window."""

    counts: list[int]
    positions: Tensor

    @classmethod
    def of_windows(cls, lengths: list[int], device: torch.device) -> "Rows":
        return cls(lengths, torch.cat([torch.arange(length) for length in lengths]).to(device))


def attend(query: Tensor, key: Tensor, value: Tensor, queries: Rows, keys: Rows, reach: int | None = None) -> Tensor:
    """Let each query (Q, heads, width) attend over the keys (K, heads, width) of its own window; gives (Q, hidden).

    `reach` limits attention to that distance, for ModernBERT's local layers.
    """
    # A CPU pays for every padded position; a GPU pays for every kernel launch.
    method = attend_in_turn if query.device.type == "cpu" else attend_padded
    return method(query, key, value, queries, keys, reach).flatten(1)


def attend_in_turn(query: Tensor, key: Tensor, value: Tensor, queries: Rows, keys: Rows, reach: int | None) -> Tensor:
    outputs = []
    for q, k, v, q_at, k_at in zip(*_split(query, key, value, queries, keys), strict=True):
        mask = None if reach is None else (q_at[:, None] - k_at).abs() <= reach
        q, k, v = (tensor.transpose(0, 1)[None] for tensor in (q, k, v))
        outputs.append(scaled_dot_product_attention(q, k, v, attn_mask=mask)[0].transpose(0, 1))
    return torch.cat(outputs)


def attend_padded(query: Tensor, key: Tensor, value: Tensor, queries: Rows, keys: Rows, reach: int | None) -> Tensor:
    q, k, v, q_at, k_at = (pad_sequence(list(parts), True) for parts in _split(query, key, value, queries, keys))
    mask = _filled(keys.counts, key.device)[:, None, :]
    if reach is not None:
        mask = mask & ((q_at[:, :, None] - k_at[:, None, :]).abs() <= reach)
    q, k, v = (tensor.transpose(1, 2) for tensor in (q, k, v))
    output = scaled_dot_product_attention(q, k, v, attn_mask=mask[:, None])
    return output.transpose(1, 2)[_filled(queries.counts, query.device)]


def _split(query: Tensor, key: Tensor, value: Tensor, queries: Rows, keys: Rows) -> list[tuple[Tensor, ...]]:
    return [
        query.split(queries.counts),
        key.split(keys.counts),
        value.split(keys.counts),
        queries.positions.split(queries.counts),
        keys.positions.split(keys.counts),
    ]


def _filled(counts: list[int], device: torch.device) -> Tensor:
    return torch.arange(max(counts), device=device) < torch.tensor(counts, device=device)[:, None]
