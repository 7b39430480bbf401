"""A fingerprint of weights."""

import hashlib
from collections.abc import Iterable

import torch
from torch import Tensor


def weights_digest(weights: Iterable[tuple[str, Tensor]]) -> str:
    """The SHA-256 of the tensors' shapes and bytes, in the given order. Names are left out: libraries rename them."""
    digest = hashlib.sha256()
    for _, tensor in weights:
        digest.update(repr(tuple(tensor.shape)).encode())
        digest.update(tensor.detach().cpu().contiguous().flatten().view(torch.uint8).numpy().data)
    return digest.hexdigest()
