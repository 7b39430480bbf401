"""What this package's speed is set against: sentence-transformers, and other ways to quantise."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest.mock import patch

import onnxruntime
import torch
from huggingface_hub import hf_hub_download
from onnxruntime.quantization import quantize_dynamic
from sentence_transformers import SentenceTransformer
from torch import Tensor, nn
from transformers import AutoTokenizer

from discourse_hf.inference import int8_graph
from discourse_hf.inference.int8 import Int8Layers, weight_limit

SMALL_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
_BATCH = 16

Encode = Callable[[list[dict[str, Any]]], Any]


def _sentences(rows: list[dict[str, Any]]) -> list[str]:
    return [sentence for row in rows for sentence in row["sentences"]]


def peer(encoder: str, dtype: torch.dtype) -> Encode:
    model = SentenceTransformer(encoder, device="cpu")
    if dtype == torch.qint8:
        model = torch.ao.quantization.quantize_dynamic(model, {nn.Linear}, dtype)
    else:
        model = model.to(dtype)
    return lambda rows: model.encode(_sentences(rows), batch_size=_BATCH)


def exported_peer() -> Encode:
    """The small encoder's published int8 export, on batches sorted by length as sentence-transformers sorts them. It
    stands in for that library's ONNX backend, which needs one more package."""
    session = onnxruntime.InferenceSession(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx"))
    tokenizer = AutoTokenizer.from_pretrained(SMALL_ENCODER)

    def encode(rows: list[dict[str, Any]]) -> None:
        texts = sorted(_sentences(rows), key=len)
        for start in range(0, len(texts), _BATCH):
            session.run(None, dict(tokenizer(texts[start : start + _BATCH], padding=True, return_tensors="np")))

    return encode


class _Int8Attention(int8_graph.GraphBuilder):
    """Attention's two products in int8 too. There is no fused kernel for that, so each matrix of scores is stored."""

    def attention(self, query: str, key: str, value: str, *, width: int, heads: int) -> str:
        def by_head(rows: str, order: list[int]) -> str:
            split = self._node("Reshape", rows, self._constant(torch.tensor([-1, heads, width // heads])))
            return self._node("Transpose", split, perm=order)

        scaled = self._node("Mul", query, self._constant(torch.tensor((width // heads) ** -0.5)))
        scores = self._int8_product(by_head(scaled, [1, 0, 2]), by_head(key, [1, 2, 0]))
        mixed = self._int8_product(self._node("Softmax", scores), by_head(value, [1, 0, 2]))
        shape = self._constant(torch.tensor([1, -1, width]))
        return self._node("Reshape", self._node("Transpose", mixed, perm=[1, 0, 2]), shape)

    def _int8_product(self, left: str, right: str) -> str:
        # Signed levels on the right take the fastest kernel.
        largest = self._node("ReduceMax", self._node("Abs", right), keepdims=0)
        scale = self._node("Div", largest, self._constant(torch.tensor(float(self.weight_limit))))
        levels = self._node("QuantizeLinear", right, scale, self._constant(torch.tensor(0, dtype=torch.int8)))
        return self._node("DynamicQuantizeMatMul", left, levels, scale, domain="com.microsoft")


def use_int8_attention(predictor: Any) -> None:
    with patch.object(int8_graph, "GraphBuilder", _Int8Attention):
        predictor.lower_layers = Int8Layers(predictor.model)


class _LowerLayers(nn.Module):
    def __init__(self, layers: nn.Module) -> None:
        super().__init__()
        self.layers: Any = layers

    def forward(self, states: Tensor) -> Tensor:
        for layer in self.layers:
            states = layer(states)
        return states


def use_stock_int8(predictor: Any) -> None:
    """Swap our graph for the same layers as torch exports them and `quantize_dynamic` quantises them."""
    ours, model = predictor.lower_layers, predictor.model
    example = torch.zeros(1, 9, model.config.encoder_config.hidden_size)
    lower = _LowerLayers(model.encoder_layers.layers[: ours.depth]).eval()
    with tempfile.TemporaryDirectory() as scratch:
        plain, quantised = Path(scratch, "plain.onnx"), Path(scratch, "int8.onnx")
        shapes = {"states": {1: "tokens"}}
        torch.onnx.export(lower, (example,), plain, input_names=["states"], dynamic_axes=shapes, dynamo=False)
        quantize_dynamic(plain, quantised, per_channel=True, reduce_range=weight_limit() < 127)
        ours.session = onnxruntime.InferenceSession(quantised, ours.session.get_session_options())
