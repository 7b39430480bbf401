"""Token dropout: in training, only a random share of the tokens goes through the trainable layers."""

from dataclasses import dataclass

import torch
from torch import Tensor

from .attention import Rows


@dataclass(frozen=True)
class TokenDropout:
    """The layer at index `layer` still attends over every token, but only the kept ones are its queries and go on."""

    layer: int
    rate: float

    def kept(self, tokens: Rows, token_pieces: Tensor) -> tuple[Tensor, Rows]:
        """A mask over the tokens, and the kept ones' rows. A window keeps its start token, and a piece one token."""
        draws = torch.rand(len(token_pieces), device=token_pieces.device)
        groups = token_pieces + 1
        highest = draws.new_zeros(int(groups.max()) + 1).scatter_reduce(0, groups, draws, "amax")
        mask = (draws >= self.rate) | (tokens.positions == 0) | ((draws == highest[groups]) & (token_pieces >= 0))
        counts = torch.stack([window.sum() for window in mask.split(tokens.counts)]).tolist()
        return mask, Rows(counts, tokens.positions[mask])
