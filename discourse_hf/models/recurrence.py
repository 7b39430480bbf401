"""A BiLSTM over sequences of different lengths."""

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

# With less of the batch filled than this, padding costs more than the fused kernel saves.
_LEAST_FILLED = 0.25


def recur(lstm: nn.LSTM, values: Tensor, mask: Tensor) -> Tensor:
    """From (sequences, steps, width), padded on the right. Padding changes nothing, and comes out as zeros."""
    if values.device.type == "cpu" and mask.float().mean() >= _LEAST_FILLED:
        return recur_padded(lstm, values, mask)
    packed = pack_padded_sequence(values, mask.sum(1).cpu(), batch_first=True, enforce_sorted=False)
    return pad_packed_sequence(lstm(packed)[0], batch_first=True)[0]


def recur_padded(lstm: nn.LSTM, values: Tensor, mask: Tensor) -> Tensor:
    """A CPU has a fused kernel for padded batches only. The backward direction reads each sequence reversed in its
    place, so that padding comes last in both."""
    steps, rows = torch.arange(mask.shape[1]), torch.arange(len(mask))[:, None]
    mirrored = (mask.sum(1, keepdim=True) - 1 - steps).where(mask, steps)
    start = values.new_zeros(1, len(values), lstm.hidden_size)
    forward, backward = (
        torch.lstm(inputs, (start, start), weights, True, 1, 0.0, lstm.training, False, True)[0]
        for inputs, weights in zip((values, values[rows, mirrored]), lstm.all_weights, strict=True)
    )
    return torch.cat([forward, backward[rows, mirrored]], dim=-1) * mask[..., None]
