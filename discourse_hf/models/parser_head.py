"""This module turns the vectors of a batch's words into the parser's losses and its relations."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby, pairwise
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, embedding_bag

from .annotated_relations import BETWEEN, EXPLICIT, INSIDE, Relation
from .argument_spans import ArgumentReader, Contexts, best_arguments, gold_entries
from .configuration_parser import DiscourseParserConfig
from .connectives import Lexicon, ParserTask, Place
from .losses import IGNORE
from .sense_hierarchy import top_level
from .task import Task

_READER_BATCH = 16
# About one word in twenty starts a relation. Dividing the summed losses by that many makes them means by relation.
_WORDS_PER_RELATION = 20
# These weigh the losses. The relation between two sentences is uncertain, so its gradient is mostly noise.
_CONNECTIVE_WEIGHT, _ARGUMENT_WEIGHT, _INSIDE_WEIGHT, _BETWEEN_WEIGHT = 2.0, 0.5, 1.5, 0.25


class WordBatch:
    """The words of a batch, each with its sentence and its text. Words and sentences are counted through the batch."""

    def __init__(self, keys: Tensor, sentences: Tensor, is_lexical: Tensor, counts: Tensor) -> None:
        self.keys: list[int] = keys.tolist()
        self.is_lexical, self.lexical_flags = is_lexical, is_lexical.tolist()
        self.text_starts: list[int] = list(accumulate(counts.tolist(), initial=0))
        owners = zip(
            torch.arange(len(counts)).repeat_interleave(counts.cpu()).tolist(), sentences.tolist(), strict=True
        )
        self.lengths = [len(list(group)) for _, group in groupby(owners)]
        self.sentence_starts = list(accumulate(self.lengths, initial=0))
        self.sentences = [number for number, length in enumerate(self.lengths) for _ in range(length)]

    def text_of(self, word: int) -> int:
        """Return the index of the text that a word stands in."""
        return bisect_right(self.text_starts, word) - 1

    def context(self, relation: Relation, config: DiscourseParserConfig) -> range:
        """Return the words among which a relation's arguments are sought."""
        own = self.sentences[relation.start]
        first = max(own - config.context_sentences, 0) if relation.kind == EXPLICIT else own
        start = max(self.sentence_starts[first], self.text_starts[self.text_of(relation.start)])
        stop = min(self.sentence_starts[own + 1], relation.second_stop + config.context_words)
        return range(max(start, relation.start - config.context_words), stop)

    def opens_text(self, word: int) -> bool:
        """Tell whether a word stands in the first sentence of its text."""
        return self.sentence_starts[self.sentences[word]] == self.text_starts[self.text_of(word)]

    def sentence_ranges(self) -> list[range]:
        """Return each sentence from its first word to its last, without the punctuation at either end."""
        sentences = ([at for at in range(*ends) if self.lexical_flags[at]] for ends in pairwise(self.sentence_starts))
        return [range(words[0], words[-1] + 1) for words in sentences if words]

    def neighbours(self) -> Iterator[Relation]:
        """Yield a relation for each two neighbouring sentences of one text."""
        for first, second in pairwise(self.sentence_ranges()):
            if self.text_of(first.start) == self.text_of(second.start):
                place = Place.unbroken(second.start, second.start + 1)
                yield Relation(BETWEEN, *place, first.start, first.stop, second.start, second.stop)


class ParserHead(nn.Module):
    """One task's output layers, which score connectives, the starts of implicit relations, and senses."""

    def __init__(self, config: DiscourseParserConfig, task: Task) -> None:
        super().__init__()
        size = config.word_size

        def mlp(inputs: int, outputs: int) -> nn.Sequential:
            return nn.Sequential(
                nn.Linear(inputs, size), nn.GELU(), nn.Dropout(config.dropout), nn.Linear(size, outputs)
            )

        self.kinds = nn.Embedding(3, 2 * size)
        self.connectives = mlp(2 * size + 4, 1)
        self.implicit = mlp(2 * size, 1)
        self.senses = mlp(4 * size, len(task["labels"]))


class ScoredBatch:
    """A batch with a score for each candidate connective, and for each possible start of an implicit relation."""

    def __init__(
        self,
        config: DiscourseParserConfig,
        task: Task,
        head: ParserHead,
        reader: ArgumentReader,
        batch: WordBatch,
        words: Tensor,
    ) -> None:
        self.config, self.head, self.reader, self.batch, self.words = config, head, reader, batch, words
        self.senses, self.lexicon = task["labels"], Lexicon(cast(ParserTask, task)["lexicon"])
        self.candidates, listed = self.lexicon.candidates(batch.keys, batch.sentences, batch.lexical_flags)
        features = words.new_tensor(listed).view(-1, 4)
        scaled = features * features.new_tensor([0.25, 1, 1, 0.25])
        learnt = head.connectives(torch.cat([self._ends(self.candidates), scaled], 1))[:, 0]
        self.connective_logits = (features[:, 0] + learnt).float()

        self.neighbours = list(batch.neighbours())
        self.inner_words = [at for extent in batch.sentence_ranges() for at in extent[1:] if batch.lexical_flags[at]]
        self.inside_logits = self._implicit_logits(self.inner_words)
        self.between_logits = self._implicit_logits([relation.start for relation in self.neighbours])

    def _indices(self, values: Sequence[int]) -> Tensor:
        return torch.tensor(values, dtype=torch.long, device=self.words.device)

    def _ends(self, places: Sequence[Place]) -> Tensor:
        """Return the vectors of each place's first and last word, side by side."""
        ends = self._indices([index for place in places for index in (place.start, place.second_stop - 1)])
        return self.words.index_select(0, ends).view(-1, 2 * self.config.word_size)

    def _implicit_logits(self, starts: Sequence[int]) -> Tensor:
        """Score words as the first of a later argument, each together with the word before it."""
        return self.head.implicit(self._ends([Place.unbroken(at - 1, at + 1) for at in starts]))[:, 0].float()

    def _anchors(self, relations: Sequence[Relation]) -> Tensor:
        """Return a vector for each relation, from the words at its connective and from its kind."""
        kinds = self.head.kinds(self._indices([relation.kind for relation in relations]))
        return self._ends([relation.place for relation in relations]) + kinds

    def _read_arguments(self, relations: Sequence[Relation]) -> Iterator[tuple[list[Relation], Contexts, Tensor]]:
        """Yield groups of relations with contexts of similar length, and the reader's result for each group."""
        ranges = {relation: self.batch.context(relation, self.config) for relation in relations}
        ordered, sentences = sorted(relations, key=lambda r: len(ranges[r])), self._indices(self.batch.sentences)
        for start in range(0, len(ordered), _READER_BATCH):
            group = ordered[start : start + _READER_BATCH]
            contexts = Contexts.of(group, [ranges[relation] for relation in group], self.batch.is_lexical)
            yield group, contexts, self.reader(self.words, sentences, self._anchors(group), contexts)

    def _sense_logits(self, relations: Sequence[Relation]) -> Tensor:
        """Score the senses from the connective, its counts in the lexicon, and the mean vector of each argument."""
        extents = [extent for relation in relations for extent in relation.arguments]
        offsets = self._indices(list(accumulate(map(len, extents), initial=0))[:-1])
        means = embedding_bag(
            self._indices([at for extent in extents for at in extent]), self.words, offsets, mode="mean"
        )
        priors = [
            self.lexicon.sense_prior(relation.place, self.batch.keys, self.senses)
            if relation.kind == EXPLICIT
            else [0.0] * len(self.senses)
            for relation in relations
        ]
        learnt = self.head.senses(torch.cat([self._anchors(relations), means.view(-1, 2 * self.config.word_size)], 1))
        return learnt.float() + torch.tensor(priors, device=learnt.device).view(learnt.shape)

    def losses(self, gold: Sequence[Relation], labels: Tensor) -> dict[str, Tensor]:
        """Return the four losses. The arguments and the senses are learnt from the annotated relations."""
        places = {(relation.kind, relation.place) for relation in gold}

        def detection(logits: Tensor, kind: int, candidates: Sequence[Place]) -> Tensor:
            targets = logits.new_tensor([(kind, place) in places for place in candidates])
            return binary_cross_entropy_with_logits(logits, targets, reduction="sum")

        inside = detection(self.inside_logits, INSIDE, [Place.unbroken(at, at + 1) for at in self.inner_words])
        between = detection(self.between_logits, BETWEEN, [relation.place for relation in self.neighbours])
        arguments = inside.new_zeros(())
        for group, contexts, scores in self._read_arguments([r for r in gold if r.kind != BETWEEN]):
            arguments = arguments - scores.gather(2, gold_entries(group, contexts)[..., None]).sum()
        weights = inside.new_tensor([_BETWEEN_WEIGHT if relation.kind == BETWEEN else 1 for relation in gold])
        senses = sense_losses(self._sense_logits(gold), labels, self.senses, self.config.label_smoothing)
        losses = {
            "connective_loss": _CONNECTIVE_WEIGHT * detection(self.connective_logits, EXPLICIT, self.candidates),
            "implicit_loss": _INSIDE_WEIGHT * inside + _BETWEEN_WEIGHT * between,
            "argument_loss": _ARGUMENT_WEIGHT * arguments,
            "sense_loss": (weights * senses).sum(),
        }
        return {name: loss * _WORDS_PER_RELATION / len(self.words) for name, loss in losses.items()}

    def parse(self) -> dict[str, Tensor]:
        """Return the fields of `ParserOutput` that describe the relations, which are in the order of the text."""
        starts = {Relation(EXPLICIT, *place, 0, 0, 0, 0): score for place, score in self._connectives()}
        for word, score in zip(self.inner_words, self.inside_logits.sigmoid().tolist(), strict=True):
            if score >= self.config.implicit_threshold:
                starts[Relation(INSIDE, *Place.unbroken(word, word + 1), 0, 0, 0, 0)] = score
        found = dict(zip(self.neighbours, self.between_logits.sigmoid().tolist(), strict=True))
        for group, contexts, scores in self._read_arguments(list(starts)):
            lie_outside = (scores[:, 0, -1].exp() > 0.5).tolist()
            for start, pair, is_outside in zip(group, best_arguments(scores, contexts), lie_outside, strict=True):
                # A text that opens with "However" does not hold the first argument.
                if pair and not (is_outside and self.batch.opens_text(start.start)):
                    bounds = (bound for extent in pair for bound in (extent.start, extent.stop))
                    found[Relation(start.kind, *start.place, *bounds)] = starts[start]
        relations = sorted(found, key=lambda relation: (relation.start, -relation.kind))
        texts = [self.batch.text_of(relation.start) for relation in relations]
        rows = [r.moved(-self.batch.text_starts[text]) for r, text in zip(relations, texts, strict=True)]
        return {
            "logits": self._sense_logits(relations),
            "relations": self._indices([value for row in rows for value in row]).view(-1, len(Relation._fields)),
            "scores": self.connective_logits.new_tensor([found[relation] for relation in relations]),
            "relation_counts": self._indices(texts).bincount(minlength=len(self.batch.text_starts) - 1),
        }

    def _connectives(self) -> Iterator[tuple[Place, float]]:
        """Yield the candidates that reach the threshold. Of those that share a word, the likeliest wins."""
        scored = zip(self.candidates, self.connective_logits.sigmoid().tolist(), strict=True)
        accepted = [(place, score) for place, score in scored if score >= self.config.connective_threshold]
        taken: set[int] = set()
        for place, score in sorted(accepted, key=lambda candidate: -candidate[1]):
            if taken.isdisjoint(place.indices):
                taken |= place.indices
                yield place, score


def sense_losses(logits: Tensor, labels: Tensor, senses: Sequence[str], smoothing: float) -> Tensor:
    """Return each relation's loss: the mean of the cross-entropies of its full sense and of its top-level class.

    Where a relation has several senses, any of them is right. One without a sense has no loss.
    """
    classes = list(map(top_level, senses))
    same_class = logits.new_tensor([[first == second for second in classes] for first in classes])
    gold = labels.where(labels != IGNORE, 1).to(logits.dtype)
    log_probabilities = logits.log_softmax(1)
    levels = [log_probabilities.where(mask > 0, -torch.inf).logsumexp(1) for mask in (gold, gold @ same_class)]
    smoothed = (1 - smoothing) * (levels[0] + levels[1]) / 2 + smoothing * log_probabilities.mean(1)
    return -smoothed.where(labels[:, 0] != IGNORE, 0)
