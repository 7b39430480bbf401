"""This module builds an ONNX graph of a BERT-style encoder's layers, with 8-bit matrix products.

ONNX Runtime quantises each input with one scale for the whole matrix. These encoders have a few outlier dimensions and
a few outlier tokens, which would leave the rest only a handful of levels. So the graph rescales both first.
"""

from collections.abc import Sequence
from typing import Any

import torch
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor, nn

_RUNTIME = "com.microsoft"
_GELU_FLOOR = 0.17


class GraphBuilder:
    """A builder of the quantised graph.

    `samples` holds the input of each linear layer on a calibration text. `weight_limit` is 127, or 63 for 7 bits.
    """

    def __init__(self, samples: dict[nn.Module, Tensor], weight_limit: int) -> None:
        self.samples = samples
        self.weight_limit = weight_limit
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def build(self, layers: Sequence[Any], width: int, heads: int, middle: int = 0) -> bytes:
        """Return the serialised graph of `layers`, whose input is `states` (1, tokens, width).

        The graph outputs the states after the last layer. If `middle` names a lower layer, that layer's states are
        output first.
        """
        states, below = "states", []
        for index, layer in enumerate(layers):
            if 0 < middle == index:
                below.append(states)
            attention, output = layer.attention.self, layer.attention.output
            joined = self._smoothed_linear(states, attention.query, attention.key, attention.value)
            parts = [f"{joined}_{part}" for part in ("query", "key", "value")]
            self.nodes.append(helper.make_node("Split", [joined], parts, axis=-1))
            attended = self._node("MultiHeadAttention", *parts, domain=_RUNTIME, num_heads=heads)
            projected = self._quantised_product(
                attended, output.dense.weight.T, output.dense.bias, self.samples[output.dense]
            )
            states = self._add_and_norm(projected, states, output.LayerNorm)
            inner = self._node("Gelu", self._smoothed_linear(states, layer.intermediate.dense), domain=_RUNTIME)
            states = self._add_and_norm(
                self._per_token_linear(inner, layer.output.dense), states, layer.output.LayerNorm
            )
        inputs, outputs = [
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, "tokens", width]) for name in names]
            for names in (["states"], [*below, states])
        ]
        graph = helper.make_graph(self.nodes, "encoder", inputs, outputs, self.constants)
        versions = [helper.make_opsetid("", 17), helper.make_opsetid(_RUNTIME, 1)]
        return bytes(helper.make_model(graph, opset_imports=versions, ir_version=10).SerializeToString())

    def _smoothed_linear(self, value: str, *linears: nn.Linear) -> str:
        """Add a linear layer that moves half of each large dimension's size, in log terms, from input to weights."""
        weight, bias = (
            torch.cat([linear.weight for linear in linears]).T,
            torch.cat([linear.bias for linear in linears]),
        )
        sample = self.samples[linears[0]]
        size = sample.abs().amax(0)
        factor = (size / size.median()).clamp(min=1).sqrt()
        return self._quantised_product(
            self._node("Mul", value, self._constant(1 / factor)), weight * factor[:, None], bias, sample / factor
        )

    def _per_token_linear(self, value: str, linear: nn.Linear) -> str:
        """Add a linear layer that scales each token's GELU output to at most 1, and scales the product back."""
        size = self._node("Max", self._node("ReduceMax", value, axes=[-1]), self._constant(torch.tensor(_GELU_FLOOR)))
        weight, scale, correction = self._quantise(linear.weight.T, self.samples[linear])
        scaled = self._node("Mul", value, self._node("Reciprocal", size))
        product = self._node("DynamicQuantizeMatMul", scaled, weight, scale, domain=_RUNTIME)
        return self._node("Add", self._node("Mul", product, size), self._constant(linear.bias + correction))

    def _quantised_product(self, value: str, weight: Tensor, bias: Tensor, sample: Tensor) -> str:
        """Add a quantised matrix product, with its bias corrected for the mean rounding error."""
        levels, scale, correction = self._quantise(weight, sample)
        return self._node(
            "DynamicQuantizeMatMul", value, levels, scale, "", self._constant(bias + correction), domain=_RUNTIME
        )

    def _quantise(self, weight: Tensor, sample: Tensor) -> tuple[str, str, Tensor]:
        """Quantise a weight matrix.

        Return its integer levels, a scale for each output, and the mean rounding error of each output.
        """
        scale = weight.abs().amax(0).clamp(min=1e-12) / self.weight_limit
        levels = (weight / scale).round()
        return self._constant(levels.to(torch.int8)), self._constant(scale), sample.mean(0) @ (weight - levels * scale)

    def _add_and_norm(self, value: str, residual: str, norm: nn.LayerNorm) -> str:
        inputs = (self._node("Add", value, residual), self._constant(norm.weight), self._constant(norm.bias))
        return self._node("LayerNormalization", *inputs, epsilon=norm.eps)

    def _constant(self, tensor: Tensor) -> str:
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(tensor.detach().contiguous().numpy(), name))
        return name

    def _node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        name = f"node{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        return name
