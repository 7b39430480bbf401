"""A linear-chain conditional random field, with marginals and partly labelled documents.

`transitions[i, j]` scores label j after label i. Its last row and column stand for the document's start and end.
"""

import torch
from torch import Tensor
from torch.nn.functional import one_hot
from torch.nn.utils.rnn import pad_sequence

from .losses import IGNORE

# Finite, so that gradients stay finite too.
_RULED_OUT = -1e4


def _messages(documents: list[Tensor], transitions: Tensor) -> list[Tensor]:
    """For each sentence and label, the log of the summed scores of all that can come before it."""
    padded = pad_sequence(documents)
    messages = [transitions[-1, :-1].expand_as(padded[0])]
    for emissions in padded[:-1]:
        messages.append(((messages[-1] + emissions)[:, :, None] + transitions[:-1, :-1]).logsumexp(1))
    return [rows[: len(document)] for rows, document in zip(torch.stack(messages, 1), documents, strict=True)]


def _documents(emissions: Tensor, counts: list[int]) -> list[Tensor]:
    # The messages grow with a document's length, and would use up the digits of fp32.
    return [document for document in emissions.log_softmax(-1).split(counts) if len(document)]


def log_marginals(emissions: Tensor, counts: list[int], transitions: Tensor) -> Tensor:
    """From (sentences, labels) to each label's log-probability over all labellings of its document."""
    if not (documents := _documents(emissions, counts)):
        return emissions
    before = _messages(documents, transitions)
    after = [rows.flip(0) for rows in _messages([document.flip(0) for document in documents], transitions.T)]
    return (torch.cat(before) + torch.cat(documents) + torch.cat(after)).log_softmax(-1)


def crf_loss(emissions: Tensor, labels: Tensor, counts: list[int], transitions: Tensor) -> Tensor:
    """Minus the log-probability of the labellings that agree with `labels`, for each annotated sentence."""
    if not (free := _documents(emissions, counts)):
        return emissions.sum()
    known = labels != IGNORE
    penalties = (_RULED_OUT * (1 - one_hot(labels.clamp(min=0), emissions.shape[-1]))).where(known[:, None], 0)
    agreeing = list((torch.cat(free) + penalties).split([len(document) for document in free]))
    both = [*free, *agreeing]
    last = [rows[-1] + document[-1] for rows, document in zip(_messages(both, transitions), both, strict=True)]
    everything, agreed = (torch.stack(last) + transitions[:-1, -1]).logsumexp(-1).chunk(2)
    return (everything - agreed).sum() / known.sum().clamp(min=1)
