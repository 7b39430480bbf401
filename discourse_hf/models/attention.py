"""This module computes attention inside windows that lie end to end, without padding."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import pad, scaled_dot_product_attention

from .precision import has_amx

# oneDNN compiles a kernel for each shape of a bf16 product, so lengths are rounded up to a multiple of this.
_LENGTH_STEP = 32
# Beyond this many keys, a whole matrix of scores takes too much memory.
_MOST_KEYS = 1024
# torch prefers cuDNN's kernel on recent GPUs. It is left out, since it plans anew for the shape of nearly every batch.
_KERNELS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH, SDPBackend.OVERRIDEABLE]


@dataclass(frozen=True)
class Padding:
    """The indices that arrange rows as a padded batch, and back.

    Attributes:
        sources: The row in each place, as (windows, longest).
        filled: Which places hold a real row, as (windows, longest).
        places: Each row's index among the flattened places, as (rows,).
    """

    sources: Tensor
    filled: Tensor
    places: Tensor


@dataclass(frozen=True)
class Rows:
    """The division of a matrix's rows into windows: the count in each window, and each row's position in its own."""

    counts: list[int]
    positions: Tensor

    @classmethod
    def of_windows(cls, lengths: list[int], device: torch.device) -> "Rows":
        """Return the rows of whole windows with these lengths."""
        return cls(lengths, torch.cat([torch.arange(length) for length in lengths]).to(device))

    def with_filler(self, values: Tensor) -> tuple[Tensor, "Rows"]:
        """Append a window of zeros to `values`, so that the number of rows is a multiple of `_LENGTH_STEP`."""
        filler = _LENGTH_STEP - len(values) % _LENGTH_STEP
        return pad(values, (0, 0, 0, filler)), Rows([*self.counts, filler], pad(self.positions, (0, filler)))

    @cached_property
    def padding(self) -> Padding:
        """Build the padding on the host, once for all layers: indexing by a mask would wait for the GPU."""
        counts, steps = torch.tensor(self.counts)[:, None], torch.arange(max(self.counts))
        filled = steps < counts
        sources = (counts.cumsum(0) - counts + steps).where(filled, 0)
        return Padding(
            *(part.to(self.positions.device) for part in (sources, filled, filled.flatten().nonzero()[:, 0]))
        )


def pads_windows(device: torch.device) -> bool:
    """Return whether attention runs on one padded batch of windows, which it does on any device but a CPU.

    Padding wastes a CPU's time. A GPU loses more by launching a kernel for each window.
    """
    return device.type != "cpu"


def attend(query: Tensor, key: Tensor, value: Tensor, queries: Rows, keys: Rows, reach: int | None = None) -> Tensor:
    """Let each query attend over the keys of its own window, and return (Q, hidden).

    `query` is (Q, heads, width) and `key` is (K, heads, width). `reach` limits attention to that distance, for
    ModernBERT's local layers.
    """
    method = attend_padded if pads_windows(query.device) else attend_in_turn
    return method(query, key, value, queries, keys, reach).flatten(1)


def attend_in_turn(query: Tensor, key: Tensor, value: Tensor, queries: Rows, keys: Rows, reach: int | None) -> Tensor:
    """Attend inside one window after another, which needs no padding and suits a CPU."""
    outputs, fused_is_faster = [], has_amx(query.device) and not query.requires_grad
    for q, k, v, q_at, k_at in zip(*_split(query, key, value, queries, keys), strict=True):
        mask = None if reach is None else (q_at[:, None] - k_at).abs() <= reach
        q, k, v = (tensor.transpose(0, 1) for tensor in (q, k, v))
        if v.dtype == torch.bfloat16 and mask is None and len(k_at) <= _MOST_KEYS and not fused_is_faster:
            output = attend_by_products(q, k, v)
        else:
            output = scaled_dot_product_attention(q[None], k[None], v[None], attn_mask=mask)[0]
        outputs.append(output.transpose(0, 1))
    return torch.cat(outputs)


def attend_by_products(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    """Attend inside one window, given as (heads, rows, width).

    Without AMX, torch's fused attention may not use the bf16 instructions, and is then half as fast as this.
    """
    # What all keys share does not change the weights, and would use up the few digits of the scores.
    centred = key - key.detach().mean(1, keepdim=True)
    q, k, v = (pad(rows.to(value.dtype), (0, 0, 0, -rows.shape[1] % _LENGTH_STEP)) for rows in (query, centred, value))
    bias = k.new_zeros(k.shape[1])
    bias[key.shape[1] :] = -torch.inf
    weights = torch.baddbmm(bias, q, k.mT, alpha=q.shape[-1] ** -0.5).softmax(-1)
    return (weights @ v)[:, : query.shape[1]]


def attend_padded(query: Tensor, key: Tensor, value: Tensor, queries: Rows, keys: Rows, reach: int | None) -> Tensor:
    """Attend inside all windows at once, as one padded batch, which suits a GPU."""
    query_rows, key_rows = queries.padding.sources, keys.padding.sources
    mask = keys.padding.filled[:, None, :]
    if reach is not None:
        mask = mask & (
            (queries.positions[query_rows][:, :, None] - keys.positions[key_rows][:, None, :]).abs() <= reach
        )
    q, k, v = (rows.transpose(1, 2) for rows in (query[query_rows], key[key_rows], value[key_rows]))
    with sdpa_kernel(_KERNELS):
        output = scaled_dot_product_attention(q, k, v, attn_mask=mask[:, None])
    return output.transpose(1, 2).flatten(0, 1)[queries.padding.places]


def _split(query: Tensor, key: Tensor, value: Tensor, queries: Rows, keys: Rows) -> list[tuple[Tensor, ...]]:
    return [
        query.split(queries.counts),
        key.split(keys.counts),
        value.split(keys.counts),
        queries.positions.split(queries.counts),
        keys.positions.split(keys.counts),
    ]
