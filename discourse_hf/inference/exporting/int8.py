"""This module provides the 8-bit stand-ins for an encoder's modules. They run only in the exported graph.

These encoders have a few outlier dimensions and a few outlier tokens, which would leave the rest only a handful of
levels. So the stand-ins even out the dimensions of their inputs, and quantise each token with a scale of its own.
"""

import math
from collections.abc import Mapping

import torch
from scipy.linalg import hadamard
from torch import Tensor, nn
from torch.nn.functional import embedding
from torch.onnx.ops import symbolic

from ...models.attention import Rows

_RUNTIME = "com.microsoft"
_LARGEST_LEVEL = 127
# Weights are stored unsigned, around this level. With signed ones, x86 processors without VNNI overflow 16-bit sums.
_MIDDLE_LEVEL = 128
# No output of a GELU lies below minus this.
_GELU_FLOOR = 0.17
# This many of the 256 levels of a GELU's output are negative.
_GELU_ZERO = 12
# This much of a large dimension's size, in log terms, moves from the input to the weights.
_SMOOTHING = 0.7
# From this width on, an encoder is rotated in larger blocks. In a narrower one, those would cost much and gain little.
_WIDE = 768
_TINY = 1e-12


def stand_ins(encoder: nn.Module, samples: Mapping[nn.Linear, Tensor]) -> dict[nn.Module, nn.Module]:
    """Return a stand-in for a BERT-style encoder's word embeddings and for each of its linear layers.

    `samples` holds the input of each linear layer on a calibration text.
    """
    words = encoder.get_submodule("embeddings.word_embeddings")
    table = words.get_parameter("weight")
    state_block, gelu_block = (64, 16) if table.shape[1] >= _WIDE else (32, 1)
    found: dict[nn.Module, nn.Module] = {words: Int8Embedding(table)}
    for name, linear in encoder.named_modules():
        if not isinstance(linear, nn.Linear):
            continue
        if name.endswith("attention.output.dense"):
            found[linear] = SmoothedLinear(linear, samples[linear], block=1)
        elif name.endswith("output.dense"):
            found[linear] = AfterGeluLinear(linear, samples[linear], block=gelu_block)
        else:
            found[linear] = SmoothedLinear(linear, samples[linear], block=state_block)
    return found


def quantise_rows(matrix: Tensor) -> tuple[Tensor, Tensor]:
    """Return a matrix's levels from -127 to 127, as floats, and a column with each row's scale."""
    scale = matrix.abs().amax(1, keepdim=True).clamp(min=_TINY) / _LARGEST_LEVEL
    return (matrix / scale).round_(), scale


class Rotation(nn.Module):
    """A Hadamard transform of each block of dimensions, which spreads an outlier over its whole block.

    A product stays the same if both its inputs and its weights are rotated. Ashkboos et al. (2024), "QuaRot".
    """

    def __init__(self, width: int, block: int) -> None:
        super().__init__()
        self.block = math.gcd(width, block)
        self.matrix = nn.Buffer(torch.from_numpy(hadamard(self.block)).float() / self.block**0.5)

    def forward(self, rows: Tensor) -> Tensor:
        return rows if self.block == 1 else (rows.reshape(-1, self.block) @ self.matrix).reshape(-1, rows.shape[1])


class Int8Embedding(nn.Module):
    """A table of embeddings with 8-bit levels, and a scale for each row."""

    def __init__(self, weight: Tensor) -> None:
        super().__init__()
        levels, scale = quantise_rows(weight)
        self.levels = nn.Buffer(levels.to(torch.int8))
        self.scale = nn.Buffer(scale)

    def forward(self, ids: Tensor) -> Tensor:
        return embedding(ids, self.levels).float() * embedding(ids, self.scale)


class Int8Linear(nn.Module):
    """A linear layer with 8-bit weights, for rotated inputs. Its bias cancels the mean rounding error on `sample`."""

    def __init__(self, weight: Tensor, bias: Tensor, sample: Tensor, block: int) -> None:
        super().__init__()
        self.rotate = Rotation(weight.shape[1], block)
        rotated = self.rotate(weight)
        levels, scale = quantise_rows(rotated)
        self.levels = nn.Buffer((levels.T + _MIDDLE_LEVEL).to(torch.uint8).contiguous())
        self.scale = nn.Buffer(scale.flatten())
        self.middle = nn.Buffer(torch.tensor(_MIDDLE_LEVEL, dtype=torch.uint8))
        self.bias = nn.Buffer(bias + (rotated - levels * scale) @ self.rotate(sample).mean(0))

    def forward(self, rows: Tensor) -> Tensor:
        rows = self.rotate(rows)
        scales = torch.maximum(rows.amax(1), -rows.amin(1)).clamp(min=_TINY) / _LARGEST_LEVEL
        return self.product(rows, scales, _MIDDLE_LEVEL)

    def product(self, rows: Tensor, scales: Tensor, zero_level: int) -> Tensor:
        """Quantise each row with its scale, and return the layer's output for it."""
        zero = torch.tensor(zero_level, dtype=torch.uint8)
        levels = symbolic(
            "QuantizeLinear", (rows, scales, zero.expand_as(scales)), {"axis": 0}, dtype=torch.uint8, shape=rows.shape
        )
        sums = symbolic(
            f"{_RUNTIME}::MatMulIntegerToFloat",
            (levels, self.levels, torch.tensor(1.0), self.scale, zero, self.middle),
            dtype=torch.float32,
            shape=(rows.shape[0], len(self.scale)),
            version=1,
        )
        return sums * scales[:, None] + self.bias


class SmoothedLinear(Int8Linear):
    """A layer that first centres each dimension of its input, and shrinks the large ones.

    The shrinking is that of Xiao et al. (2023), "SmoothQuant".
    """

    def __init__(self, linear: nn.Linear, sample: Tensor, *, block: int) -> None:
        lowest, highest = sample.aminmax(dim=0)
        centre, spread = (lowest + highest) / 2, highest - lowest
        factor = (spread / spread.median().clamp(min=_TINY)).clamp(min=1) ** _SMOOTHING
        super().__init__(linear.weight * factor, linear(centre), (sample - centre) / factor, block)
        self.centre = nn.Buffer(centre)
        self.shrinking = nn.Buffer(1 / factor)

    def forward(self, rows: Tensor) -> Tensor:
        return super().forward((rows - self.centre) * self.shrinking)


class AfterGeluLinear(Int8Linear):
    """A layer that reads a GELU's output. Unless that is rotated, it needs only a few negative levels."""

    def __init__(self, linear: nn.Linear, sample: Tensor, *, block: int) -> None:
        super().__init__(linear.weight, linear.bias, sample, block)

    def forward(self, rows: Tensor) -> Tensor:
        if self.rotate.block > 1:
            return super().forward(rows)
        scales = (rows.amax(1) / (255 - _GELU_ZERO)).clamp(min=_GELU_FLOOR / _GELU_ZERO)
        return self.product(rows, scales, _GELU_ZERO)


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
