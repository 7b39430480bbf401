"""This module standardises each dimension of an encoder's vectors."""

from typing import Any

import torch
from torch import Tensor, nn

# A new standardiser that nobody has fitted measures itself on the first training vectors, within these limits.
_FEWEST_VECTORS, _ENOUGH_VECTORS = 4, 256
_SMALLEST_DEVIATION = 1e-3
_SHARE_OF_THE_MEDIAN = 0.2


class Standardiser(nn.Module):
    """A layer that standardises each dimension, by a mean and a deviation measured at the start of training.

    With a `norm`, the standardised vectors are scaled to have about that length.
    """

    mean: Tensor
    deviation: Tensor

    def __init__(self, width: int, *, norm: float | None = None) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("deviation", torch.ones(width))
        self.scale = 1.0 if norm is None else norm / width**0.5
        # This holds the vectors seen so far, for as long as the measuring lasts.
        self._observed: list[Tensor] | None = None
        self._is_self_fitting = False

    @property
    def is_measuring(self) -> bool:
        return self._observed is not None

    def fit_in_training(self) -> None:
        """Estimate the mean and the deviation from the first training batches.

        A new model needs this when it is trained in a user's own loop.
        """
        self._observed, self._is_self_fitting = [], True

    def start_measuring(self) -> None:
        """Keep every vector that is observed from now until `finish_measuring`."""
        self._observed, self._is_self_fitting = [], False

    def finish_measuring(self) -> None:
        """Set the statistics from the vectors that were observed, and stop observing."""
        if self._observed:
            self.fit(torch.cat(self._observed))
        self._observed = None

    def observe(self, vectors: Tensor) -> None:
        """Keep these vectors, (rows, width), if the statistics are being measured."""
        if self._observed is None or (self._is_self_fitting and not self.training):
            return
        self._observed.append(vectors.detach().float().cpu())
        if self._is_self_fitting:
            # A batch that is run twice counts once.
            distinct = torch.cat(self._observed).unique(dim=0)
            if len(distinct) >= _FEWEST_VECTORS:
                self.fit(distinct)
            self._observed = [distinct] if len(distinct) < _ENOUGH_VECTORS else None

    def fit(self, vectors: Tensor) -> None:
        """Set the mean and the deviation from these vectors, (rows, width)."""
        deviation = vectors.std(0, correction=0)
        # Some encoders have dimensions that never vary, whose gradients would otherwise drown all others.
        smallest = max(_SHARE_OF_THE_MEDIAN * deviation.median().item(), _SMALLEST_DEVIATION)
        self.mean.copy_(vectors.mean(0))
        self.deviation.copy_(deviation.clamp(min=smallest))

    def _load_from_state_dict(self, state_dict: dict[str, Tensor], prefix: str, *args: Any, **kwargs: Any) -> None:
        # Statistics from a checkpoint or an adapter belong to its weights, and must not be measured anew.
        if f"{prefix}mean" in state_dict:
            self._observed = None
        super()._load_from_state_dict(state_dict, prefix, *args, **kwargs)

    def forward(self, vectors: Tensor) -> Tensor:
        # The buffer is copied, since a second pass may fit it again before the first one's gradients are computed.
        return (vectors - self.mean) / self.deviation.clone() * self.scale
