"""A fingerprint of weights."""

import hashlib
from collections.abc import Iterable, Iterator

import torch
from torch import Tensor


def weights_digest(weights: Iterable[tuple[str, Tensor]]) -> str:
    """The SHA-256 of the tensors' shapes and bytes, in the given order. Names are left out: libraries rename them."""
    return next(running_digests([(tensor for _, tensor in weights)]))


def running_digests(groups: Iterable[Iterable[Tensor]]) -> Iterator[str]:
    """After each group, the digest of all the tensors so far."""
    digest = hashlib.sha256()
    for group in groups:
        for tensor in group:
            digest.update(repr(tuple(tensor.shape)).encode())
            digest.update(tensor.detach().cpu().contiguous().flatten().view(torch.uint8).numpy().data)
        yield digest.hexdigest()
