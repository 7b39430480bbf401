"""SBERT-WK (Wang and Kuo 2020): a sentence's vector from all the upper layers' states, without any training."""

import torch
from torch import Tensor
from torch.nn.functional import cosine_similarity, normalize

from .attention import Rows
from .encoders import EncoderLayers
from .sentence_encoder import Windows, chunk_tokens, weighted_mean

_NEIGHBOURS = 2
_TINY = 1e-6


def unify(states: Tensor) -> Tensor:
    """From (tokens, layers, hidden) to (tokens, hidden). A layer counts for more the less its state is aligned with
    those of the neighbouring layers, and the more of it lies outside their span."""
    unit = normalize(states, dim=-1)
    # Apple's GPUs have no float64.
    exact_on = "cpu" if states.device.type == "mps" else states.device
    cosines, count = (unit @ unit.mT).to(exact_on).double(), states.shape[1]
    inverse_alignment, novelty = [], []
    for layer in range(count):
        near = [other for other in range(count) if 0 < abs(other - layer) <= _NEIGHBOURS]
        along, among = cosines[:, near, layer], cosines[:, near][:, :, near]
        inverse_alignment.append(1 / along.mean(-1).clamp(min=_TINY))
        inside = (along * torch.linalg.solve(among + _TINY * torch.eye(len(near)).to(among), along)).sum(-1)
        novelty.append((1 - inside).clamp(min=_TINY).sqrt())
    unaligned, novel = (normalize(torch.stack(kind, 1), p=1, dim=1) for kind in (inverse_alignment, novelty))
    return (states * ((unaligned + novel) / 2).float().to(states)[..., None]).sum(1)


def importance(states: Tensor) -> Tensor:
    """A token counts by the variance of the cosine between its states in successive layers."""
    return cosine_similarity(states[:, :-1], states[:, 1:], dim=-1).var(1, correction=0) + _TINY**2


def sbert_wk(encoder: EncoderLayers, windows: Windows) -> Tensor:
    """(pieces, hidden). The lowest third of the layers is left out, as in that paper."""
    depth, outputs = len(encoder.layers), []
    for chunk, _, _ in windows.chunks(chunk_tokens(windows.input_ids.device)):
        tokens = Rows.of_windows(chunk.lengths, chunk.input_ids.device)
        layers = [encoder.embed(chunk.input_ids, tokens)]
        for index in range(depth):
            layers.append(encoder.run(index, layers[-1], tokens, layers[-1], tokens))
        with torch.autocast(chunk.input_ids.device.type, enabled=False):
            states = torch.stack(layers[depth // 3 :], dim=1).float()
            outputs.append(
                weighted_mean(unify(states), chunk.token_pieces, sum(chunk.piece_counts), importance(states))
            )
    return torch.cat(outputs)
