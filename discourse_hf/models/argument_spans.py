"""This module finds a relation's two arguments among the words around its connective.

Each argument is one range of words, whose score is that of its first word as a start, plus that of its last word as an
end, plus those of all its words as insides. The gaps follow by rule: the connective is no part of an argument, and
neither is the other argument where it is embedded, as in "The plan, although it was cheap, failed".
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import torch
from torch import Tensor, nn

from .annotated_relations import EXPLICIT, Relation
from .recurrence import recur

_IMPOSSIBLE = -1e4
# Distances from the connective are told apart up to these numbers of words, and in this many sentences.
_DISTANCE_STEPS = (-64, -32, -16, -8, -5, -4, -3, -2, -1, 0, 1, 2, 3, 4, 7, 15, 31, 63)
_FARTHEST_SENTENCE = 3
# The best pair of arguments is sought among this many of the likeliest ranges for each.
_SHORTLIST = 12


@dataclass(frozen=True)
class Contexts:
    """The words in which the arguments of some relations are sought.

    Each tensor is (relations, words), padded on the right.

    Attributes:
        indices: Each word's index in the batch.
        filled: Which places hold a word.
        in_connective: Which hold the connective, or the first word of an implicit relation's later argument.
        may_bound: Where an argument may start or end: at any word but punctuation and the connective.
    """

    indices: Tensor
    filled: Tensor
    in_connective: Tensor
    may_bound: Tensor

    @classmethod
    def of(cls, relations: Sequence[Relation], ranges: Sequence[range], is_lexical: Tensor) -> "Contexts":
        """Lay out each relation's range of words."""
        kind, start, stop, second_start, second_stop, first, end = torch.tensor(
            [
                [relation.kind, *relation.place, words.start, words.stop]
                for relation, words in zip(relations, ranges, strict=True)
            ],
            device=is_lexical.device,
        ).T[..., None]
        indices = first + torch.arange(max(map(len, ranges)), device=is_lexical.device)
        filled = indices < end
        marked = ((start <= indices) & (indices < stop)) | ((second_start <= indices) & (indices < second_stop))
        indices = indices.where(filled, 0)
        return cls(indices, filled, marked, filled & is_lexical[indices] & ~(marked & (kind == EXPLICIT)))


class ArgumentReader(nn.Module):
    """A BiLSTM that reads the context once for each relation, knowing where the connective stands."""

    def __init__(self, word_size: int, size: int, dropout: float) -> None:
        super().__init__()
        self.words = nn.Linear(word_size, 2 * size)
        self.anchor = nn.Linear(2 * word_size, 2 * size)
        self.distances = nn.Embedding(len(_DISTANCE_STEPS) + 1, size)
        self.sentences = nn.Embedding(_FARTHEST_SENTENCE + 1, size)
        self.marks = nn.Embedding(2, size)
        self.lstm = nn.LSTM(size, size, bidirectional=True)
        self.scores = nn.Sequential(nn.Dropout(dropout), nn.Linear(3 * size, size), nn.GELU(), nn.Linear(size, 6))
        self.absent = nn.Linear(2 * size, 2)

    def forward(self, words: Tensor, sentences: Tensor, anchors: Tensor, contexts: Contexts) -> Tensor:
        """Return the log-probability of each range as each argument, as (relations, 2, length * length + 1).

        The range from word `i` to word `j` of the context stands at `i * length + j`. The last entry is for an argument
        that lies outside the context. `anchors` is (relations, 2 * word_size), and `sentences` numbers each word's.
        """
        rows = torch.arange(len(anchors), device=anchors.device)
        position = contexts.in_connective.int().argmax(1)
        origin = contexts.indices[rows, position][:, None]
        own, gated = self.words(words[contexts.indices]).chunk(2, -1)
        shift, gate = self.anchor(anchors)[:, None].chunk(2, -1)
        inputs = own + shift + gated * gate.tanh() + self.marks(contexts.in_connective.long())
        inputs = inputs + self.distances(torch.bucketize(contexts.indices - origin, origin.new_tensor(_DISTANCE_STEPS)))
        inputs = inputs + self.sentences((sentences[origin] - sentences[contexts.indices]).clamp(0, _FARTHEST_SENTENCE))
        states = recur(self.lstm, inputs, contexts.filled)
        starts, ends, insides = self.scores(torch.cat([states, inputs], -1)).float().mT.chunk(3, 1)
        ranges = range_scores(starts, ends, insides / 4, contexts.may_bound[:, None])
        return torch.cat([ranges.flatten(2), self.absent(states[rows, position]).float()[..., None]], 2).log_softmax(2)


def range_scores(starts: Tensor, ends: Tensor, insides: Tensor, may_bound: Tensor) -> Tensor:
    """Combine three scores for each word (..., words) into a score for each range (..., first word, last word)."""
    through = insides.cumsum(-1)
    opening = (starts - through + insides).where(may_bound, _IMPOSSIBLE)
    closing = (ends + through).where(may_bound, _IMPOSSIBLE)
    backwards = starts.new_full((starts.shape[-1],) * 2, _IMPOSSIBLE).tril(-1)
    return opening[..., :, None] + closing[..., None, :] + backwards


def gold_entries(relations: Sequence[Relation], contexts: Contexts) -> Tensor:
    """Return the training target of each annotated argument, as (relations, 2).

    A target is the index of the argument's range in the output of `ArgumentReader`. An argument is cut to the part that
    lies in its context. If no part does, its target is the last index.
    """
    hulls = contexts.indices.new_tensor([[(words.start, words.stop) for words in r.arguments] for r in relations])
    indices, length = contexts.indices[:, None], contexts.indices.shape[1]
    within = (contexts.may_bound[:, None] & (hulls[..., :1] <= indices) & (indices < hulls[..., 1:])).int()
    first, last = within.argmax(2), length - 1 - within.flip(2).argmax(2)
    return (first * length + last).where(within.any(2).bool(), length * length)


def fit_together(first: range, second: range) -> bool:
    """Tell whether two ranges can be a relation's arguments: they lie apart, or one lies strictly inside the other."""
    earlier, later = sorted((first, second), key=lambda words: words.start)
    return earlier.stop <= later.start or (earlier.start < later.start and later.stop < earlier.stop)


def best_arguments(log_probabilities: Tensor, contexts: Contexts) -> list[tuple[range, range] | None]:
    """Return each relation's likeliest pair of ranges that fit together, or None where there is no such pair."""
    length = contexts.indices.shape[1]
    scores, entries = log_probabilities[..., :-1].topk(min(_SHORTLIST, length * length))
    chosen = []
    for offset, *shortlists in zip(contexts.indices[:, 0].tolist(), scores.tolist(), entries.tolist(), strict=True):
        first, second = (
            [
                (score, range(offset + entry // length, offset + entry % length + 1))
                for score, entry in zip(*shortlist, strict=True)
                if score > _IMPOSSIBLE / 2
            ]
            for shortlist in zip(*shortlists, strict=True)
        )
        pairs = {(a, b): x + y for (x, a), (y, b) in product(first, second) if fit_together(a, b)}
        chosen.append(max(pairs, key=pairs.__getitem__, default=None))
    return chosen
