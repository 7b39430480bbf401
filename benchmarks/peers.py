"""This module runs sentence-transformers, which this package's speed is compared with."""

from collections.abc import Callable
from typing import Any

import onnxruntime
import torch
from huggingface_hub import hf_hub_download
from sentence_transformers import SentenceTransformer
from torch import nn
from transformers import AutoTokenizer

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
