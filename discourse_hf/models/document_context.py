"""This module holds the tagger's document level: the embedding augmentations and the BiLSTM over sentences.

The augmentations are those of appendix E.1 of Spangher et al.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize, pad

from .configuration_tagger import DiscourseTaggerConfig
from .recurrence import recur_each
from .standardiser import Standardiser

SINUSOID_WIDTH = 64
_LEAD_LIMIT = 3.0
_BUMPS = 6
# These sizes set how much each part counts in a head's first fit, and how fast it is learnt afterwards.
_VECTOR_NORM, _PLACE_SIZE, _NEIGHBOUR_SIZE = 8.0, 3.6, 0.7
_NEIGHBOUR_REACH = 8


def sinusoidal_positions(count: int, width: int, device: torch.device) -> Tensor:
    """Return P^(s) of Vaswani et al., (count, width): sines in the even columns, and cosines in the odd ones."""
    rates = 10000 ** (-torch.arange(0, width, 2, device=device) / width)
    angles = torch.arange(count, device=device)[:, None] * rates
    return torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(1)


def relative_positions(count: int, device: torch.device) -> Tensor:
    """Return (count, 8): bell curves spread evenly over a document's sentences, and a flag for each end."""
    numbers = torch.arange(count, device=device)[:, None]
    distances = numbers / max(count - 1, 1) * (_BUMPS - 1) - torch.arange(_BUMPS, device=device)
    return torch.cat([(-distances.square() / 2).exp(), numbers == 0, numbers == count - 1], dim=1)


def neighbours(sentences: Tensor) -> Tensor:
    """Return the mean of the nearby sentences' vectors, under weights that fall with their distance."""
    count = sentences.shape[0]
    offsets = torch.arange(-_NEIGHBOUR_REACH, _NEIGHBOUR_REACH + 1, device=sentences.device)
    at = torch.arange(count, device=sentences.device)[:, None] + offsets
    weights = normalize((-offsets.abs() / 2).exp() * ((at >= 0) & (at < count) & (offsets != 0)), p=1)
    padded, result = pad(sentences, (0, 0, _NEIGHBOUR_REACH, _NEIGHBOUR_REACH)), torch.zeros_like(sentences)
    for shift, column in enumerate(weights.to(sentences.dtype).T):
        result = result.addcmul(column[:, None], padded[shift : shift + count])
    return result


def document_arithmetic(document: Tensor, units: Tensor) -> Tensor:
    """Return A, which is D * S joined with D - S."""
    return torch.cat([document * units, document - units], dim=-1)


def lead_product(units: Tensor, has_headline: Tensor) -> Tensor:
    """Multiply each vector by the mean of the headline's and the first sentence's, and clamp the huge dimensions."""
    lead = units[:2].mean(0).where(has_headline, units[:2][-1])
    return (units * lead).clamp(-_LEAD_LIMIT, _LEAD_LIMIT)


class DocumentContext(nn.Module):
    """The layers that give each sentence a vector which depends on the rest of its document."""

    def __init__(self, config: DiscourseTaggerConfig) -> None:
        super().__init__()
        hidden = config.vector_size
        self.augmentations = frozenset(config.augmentations)
        self.skip_connection = config.skip_connection
        self.standardiser = Standardiser(hidden, norm=_VECTOR_NORM) if config.standardise else None
        self.positions = None
        self.attention = None
        if "learned_position" in self.augmentations:
            self.positions = nn.Embedding(config.learned_positions, hidden)
        if self.augmentations & {"document", "document_arithmetic"}:
            size = config.lstm_size
            self.attention = nn.Sequential(nn.Linear(hidden, size), nn.Tanh(), nn.Linear(size, 1, bias=False))
        widths = {
            "headline": hidden,
            "document": hidden,
            "document_arithmetic": 2 * hidden,
            "lead": hidden,
            "sinusoidal_position": SINUSOID_WIDTH,
        }
        width = hidden + sum(widths.get(name, 0) for name in self.augmentations)
        places = _BUMPS + 2 if "relative_position" in self.augmentations else 0
        self.lstm = nn.LSTM(width + places, config.lstm_size, bidirectional=True)
        self.dropout = nn.Dropout(config.dropout)
        self.output_size = (
            2 * config.lstm_size + hidden * (self.skip_connection + ("neighbours" in self.augmentations)) + places
        )

    def forward(self, units: Tensor, sentence_counts: list[int], has_headline: Tensor) -> Tensor:
        """Map (units, hidden), with each document's headline before its sentences, to (sentences, output_size)."""
        if self.standardiser is not None:
            if self.standardiser.is_measuring:
                # Each document's first unit is its headline, which may be empty.
                self.standardiser.observe(torch.cat([own[1:] for own in units.split([n + 1 for n in sentence_counts])]))
            units = self.standardiser(units)
        documents = [self._add_positions(document) for document in units.split([n + 1 for n in sentence_counts])]
        inputs = [self.dropout(self._augment(*pair)) for pair in zip(documents, has_headline, strict=True)]
        # The relative positions get no dropout. They are only a few numbers, so it could erase a position altogether.
        places = list(map(self._relative_positions, documents))
        outputs = recur_each(self.lstm, [torch.cat(pair, dim=-1) for pair in zip(inputs, places, strict=True)])
        parts = [torch.cat([output[1:] for output in outputs])]
        if self.skip_connection:
            parts.append(torch.cat([document[1:] for document in documents]))
        if "neighbours" in self.augmentations:
            parts.append(torch.cat([neighbours(document[1:]) for document in documents]) * _NEIGHBOUR_SIZE)
        return torch.cat([self.dropout(torch.cat(parts, dim=-1)), torch.cat([rows[1:] for rows in places])], dim=-1)

    def _relative_positions(self, units: Tensor) -> Tensor:
        """Return each unit's relative position, or no columns if the model does not use it."""
        if "relative_position" not in self.augmentations:
            return units[:, :0]
        return pad(relative_positions(units.shape[0] - 1, units.device) * _PLACE_SIZE, (0, 0, 1, 0)).to(units.dtype)

    def _add_positions(self, units: Tensor) -> Tensor:
        """Add the learned position vectors, if the model has them."""
        if self.positions is None:
            return units
        indices = torch.arange(units.shape[0], device=units.device).clamp(max=self.positions.num_embeddings - 1)
        return units + self.positions(indices)

    def _augment(self, units: Tensor, has_headline: Tensor) -> Tensor:
        """Join each unit's vector with the augmentations that the BiLSTM reads."""
        parts = [units]
        if "headline" in self.augmentations:
            parts.append(units[0].where(has_headline, 0).expand_as(units))
        if self.attention is not None:
            document = (self.attention(units).softmax(0) * units).sum(0)
            if "document" in self.augmentations:
                parts.append(document.expand_as(units))
            if "document_arithmetic" in self.augmentations:
                parts.append(document_arithmetic(document, units))
        if "lead" in self.augmentations:
            parts.append(lead_product(units, has_headline))
        if "sinusoidal_position" in self.augmentations:
            parts.append(sinusoidal_positions(units.shape[0], SINUSOID_WIDTH, units.device).to(units.dtype))
        return torch.cat(parts, dim=-1)
