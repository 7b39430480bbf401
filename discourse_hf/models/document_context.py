"""The document level: embedding augmentations (appendix E.1 of Spangher et al.) and the BiLSTM over sentences."""

import torch
from torch import Tensor, nn

from .configuration_tagger import DiscourseTaggerConfig
from .recurrence import recur_each

SINUSOID_WIDTH = 64
_LEAD_LIMIT = 3.0


def sinusoidal_positions(count: int, width: int, device: torch.device) -> Tensor:
    """P^(s) of Vaswani et al., (count, width): sines in the even columns, cosines in the odd ones."""
    rates = 10000 ** (-torch.arange(0, width, 2, device=device) / width)
    angles = torch.arange(count, device=device)[:, None] * rates
    return torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(1)


def document_arithmetic(document: Tensor, units: Tensor) -> Tensor:
    """A = D * S joined with D - S."""
    return torch.cat([document * units, document - units], dim=-1)


def lead_product(units: Tensor, has_headline: bool) -> Tensor:
    """Each vector times the mean of the headline's and the first sentence's; clamped, for the encoders' few huge
    dimensions."""
    lead = units[:2].mean(0) if has_headline else units[:2][-1]
    return (units * lead).clamp(-_LEAD_LIMIT, _LEAD_LIMIT)


class DocumentContext(nn.Module):
    """Gives each sentence a vector that knows the rest of its document."""

    def __init__(self, config: DiscourseTaggerConfig) -> None:
        super().__init__()
        hidden = config.encoder_config.hidden_size
        self.augmentations = frozenset(config.augmentations)
        self.skip_connection = config.skip_connection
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
        self.lstm = nn.LSTM(width, config.lstm_size, bidirectional=True)
        self.dropout = nn.Dropout(config.dropout)
        self.output_size = 2 * config.lstm_size + hidden * self.skip_connection

    def forward(self, units: Tensor, sentence_counts: list[int], has_headline: list[bool]) -> Tensor:
        """From (units, hidden), each document's headline before its sentences, to (sentences, output_size)."""
        documents = [self._positioned(document) for document in units.split([n + 1 for n in sentence_counts])]
        inputs = [self.dropout(self._augmented(*pair)) for pair in zip(documents, has_headline, strict=True)]
        outputs = recur_each(self.lstm, inputs)
        if self.skip_connection:
            outputs = [torch.cat(pair, dim=-1) for pair in zip(outputs, documents, strict=True)]
        return self.dropout(torch.cat([output[1:] for output in outputs]))

    def _positioned(self, units: Tensor) -> Tensor:
        if self.positions is None:
            return units
        indices = torch.arange(len(units), device=units.device).clamp(max=self.positions.num_embeddings - 1)
        return units + self.positions(indices)

    def _augmented(self, units: Tensor, has_headline: bool) -> Tensor:
        parts = [units]
        if "headline" in self.augmentations:
            parts.append(units[0].expand_as(units) if has_headline else torch.zeros_like(units))
        if self.attention is not None:
            document = (self.attention(units).softmax(0) * units).sum(0)
            if "document" in self.augmentations:
                parts.append(document.expand_as(units))
            if "document_arithmetic" in self.augmentations:
                parts.append(document_arithmetic(document, units))
        if "lead" in self.augmentations:
            parts.append(lead_product(units, has_headline))
        if "sinusoidal_position" in self.augmentations:
            parts.append(sinusoidal_positions(len(units), SINUSOID_WIDTH, units.device).to(units.dtype))
        return torch.cat(parts, dim=-1)
