"""This module provides the 8-bit stand-ins for an encoder's modules. They run only in the exported graph.

ONNX Runtime quantises each input with one scale for the whole matrix. These encoders have a few outlier dimensions and
a few outlier tokens, which would leave the rest only a handful of levels. So the stand-ins rescale those first.
"""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding, pad
from torch.onnx.ops import symbolic, symbolic_multi_out

from ...models.attention import Rows

_RUNTIME = "com.microsoft"
_LARGEST_LEVEL = 127
# No output of a GELU lies below minus this.
_GELU_FLOOR = 0.17
# This many of the 256 levels of a GELU's output are negative.
_GELU_ZERO = 12
# This much of a large dimension's size, in log terms, moves from the input to the weights.
_SMOOTHING = 0.7
_TINY = 1e-12


def stand_ins(encoder: nn.Module, samples: Mapping[nn.Linear, Tensor]) -> dict[nn.Module, nn.Module]:
    """Return a stand-in for a BERT-style encoder's word embeddings and for each of its linear layers.

    `samples` holds the input of each linear layer on a calibration text.
    """
    words = encoder.get_submodule("embeddings.word_embeddings")
    after_gelu = {layer.get_submodule("output.dense") for layer in encoder.get_submodule("encoder.layer").children()}
    linears: dict[nn.Module, nn.Module] = {
        linear: (PerTokenLinear if linear in after_gelu else SmoothedLinear)(linear, sample)
        for linear, sample in samples.items()
    }
    return {words: Int8Embedding(words.get_parameter("weight")), **linears}


def quantise_weights(weight: Tensor) -> tuple[Tensor, Tensor]:
    """Return the 8-bit levels of a matrix (inputs, outputs), and a scale for each output.

    Without VNNI, x86 adds the products of each two neighbouring inputs in 16 bits. The usual cure is 7-bit weights.
    It is enough, and loses less, to keep the sum of each two neighbouring levels within 128.
    """
    pair_sums = pad(weight, (0, 0, 0, len(weight) % 2)).unflatten(0, (-1, 2)).sum(1)
    largest = torch.maximum(weight.abs().amax(0), pair_sums.abs().amax(0))
    scale = largest.clamp(min=_TINY) / _LARGEST_LEVEL
    return (weight / scale).round().to(torch.int8), scale


class Int8Embedding(nn.Module):
    """A table of embeddings with 8-bit levels, and a scale for each row."""

    def __init__(self, weight: Tensor) -> None:
        super().__init__()
        scale = weight.abs().amax(1, keepdim=True).clamp(min=_TINY) / _LARGEST_LEVEL
        self.scale = nn.Buffer(scale)
        self.levels = nn.Buffer((weight / scale).round_().to(torch.int8))

    def forward(self, ids: Tensor) -> Tensor:
        return embedding(ids, self.levels).float() * embedding(ids, self.scale)


class Int8Linear(nn.Module):
    """A linear layer with 8-bit weights (inputs, outputs). Its bias cancels their mean rounding error on `sample`."""

    def __init__(self, weight: Tensor, bias: Tensor, sample: Tensor) -> None:
        super().__init__()
        levels, scale = quantise_weights(weight)
        self.levels = nn.Buffer(levels.contiguous())
        self.scale = nn.Buffer(scale)
        self.bias = nn.Buffer(bias + sample.mean(0) @ (weight - levels * scale))

    def product(self, rows: Tensor, scale: Tensor, zero: Tensor, bias: Tensor | None) -> Tensor:
        """Multiply quantised rows by the weights. `scale` and `zero` say what the rows' levels stand for."""
        return symbolic(
            f"{_RUNTIME}::MatMulIntegerToFloat",
            (rows, self.levels, scale, self.scale, zero, None, bias),
            dtype=torch.float32,
            shape=(rows.shape[0], len(self.scale)),
            version=1,
        )


class SmoothedLinear(Int8Linear):
    """A layer that centres each dimension of its input, and shrinks the large ones. Its weights make up for both.

    The shrinking is that of Xiao et al. (2023), "SmoothQuant".
    """

    def __init__(self, linear: nn.Linear, sample: Tensor) -> None:
        lowest, highest = sample.aminmax(dim=0)
        centre, spread = (lowest + highest) / 2, highest - lowest
        factor = (spread / spread.median().clamp(min=_TINY)).clamp(min=1) ** _SMOOTHING
        weight = linear.weight.T
        super().__init__(weight * factor[:, None], linear.bias + centre @ weight, (sample - centre) / factor)
        self.centre = nn.Buffer(centre)
        self.shrinking = nn.Buffer(1 / factor)

    def forward(self, rows: Tensor) -> Tensor:
        levels, scale, zero = symbolic_multi_out(
            "DynamicQuantizeLinear",
            ((rows - self.centre) * self.shrinking,),
            dtypes=(torch.uint8, torch.float32, torch.uint8),
            shapes=(rows.shape, (), ()),
        )
        return self.product(levels, scale, zero, self.bias)


class PerTokenLinear(Int8Linear):
    """A layer that quantises each token's GELU output with a scale of its own."""

    def __init__(self, linear: nn.Linear, sample: Tensor) -> None:
        super().__init__(linear.weight.T, linear.bias, sample)

    def forward(self, rows: Tensor) -> Tensor:
        scales = (rows.amax(1) / (255 - _GELU_ZERO)).clamp(min=_GELU_FLOOR / _GELU_ZERO)
        zero = torch.tensor(_GELU_ZERO, dtype=torch.uint8)
        levels = symbolic(
            "QuantizeLinear", (rows, scales, zero.expand_as(scales)), {"axis": 0}, dtype=torch.uint8, shape=rows.shape
        )
        return self.product(levels, torch.tensor(1.0), zero, None) * scales[:, None] + self.bias


def fused_attention(
    query: Tensor, key: Tensor, value: Tensor, queries: Rows, keys: Rows, reach: int | None = None
) -> Tensor:
    """Do what `attend` does for a single window, with ONNX Runtime's own operator."""
    inputs = [rows.flatten(1)[None] for rows in (query, key, value)]
    attended = symbolic(
        f"{_RUNTIME}::MultiHeadAttention",
        inputs,
        {"num_heads": query.shape[1]},
        dtype=torch.float32,
        shape=inputs[0].shape,
        version=1,
    )
    return attended.squeeze(0)
