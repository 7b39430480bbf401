"""This module runs a BiLSTM over sequences of different lengths."""

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_sequence, pad_sequence, unpack_sequence

# With less of the batch filled than this, padding costs more than the fused kernel saves.
_LEAST_FILLED = 0.25


def recur(lstm: nn.LSTM, values: Tensor, mask: Tensor) -> Tensor:
    """Run the BiLSTM over (sequences, steps, width), padded on the right. Padding has no effect, and gives zeros."""
    lengths = mask.sum(1).tolist()
    if _is_worth_padding(lengths, values.device):
        return _recur_padded(lstm, values, mask)
    return pad_sequence(recur_each(lstm, list(values[mask].split(lengths))), batch_first=True)


def recur_each(lstm: nn.LSTM, sequences: list[Tensor]) -> list[Tensor]:
    """Run the BiLSTM over a list of sequences, each of which is (steps, width)."""
    if len(sequences) == 1:
        return [lstm(sequences[0])[0]]
    lengths = [len(sequence) for sequence in sequences]
    if not _is_worth_padding(lengths, sequences[0].device):
        return unpack_sequence(lstm(pack_sequence(sequences, enforce_sorted=False))[0])
    mask = torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]
    return list(_recur_padded(lstm, pad_sequence(sequences, batch_first=True), mask)[mask].split(lengths))


def _is_worth_padding(lengths: list[int], device: torch.device) -> bool:
    return device.type == "cpu" and sum(lengths) >= _LEAST_FILLED * len(lengths) * max(lengths)


def _recur_padded(lstm: nn.LSTM, values: Tensor, mask: Tensor) -> Tensor:
    """Run the BiLSTM through the CPU's fused kernel, which exists for padded batches only.

    The backward direction reads each sequence reversed in place, so that the padding comes last in both directions.
    """
    steps, rows = torch.arange(mask.shape[1]), torch.arange(len(mask))[:, None]
    mirrored = (mask.sum(1, keepdim=True) - 1 - steps).where(mask, steps)
    start = values.new_zeros(1, len(values), lstm.hidden_size)
    forward, backward = (
        torch.lstm(inputs, (start, start), tuple(weights), True, 1, 0.0, lstm.training, False, True)[0]
        for inputs, weights in zip((values, values[rows, mirrored]), lstm.all_weights, strict=True)
    )
    return torch.cat([forward, backward[rows, mirrored]], dim=-1).where(mask[..., None], 0)
