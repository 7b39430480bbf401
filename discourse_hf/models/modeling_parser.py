"""This module holds the shallow discourse parser, which finds connectives, arguments and senses in a text's words."""

import logging
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import torch
from torch import Tensor, nn
from transformers.utils import ModelOutput

from .annotated_relations import Relation, words_of
from .argument_spans import ArgumentReader
from .base import DiscourseModel, transformers_forward
from .collator import EncodedWindows
from .configuration_parser import NO_CLASSIFIER, DiscourseParserConfig
from .parser_head import ParserHead, ScoredBatch, WordBatch
from .parser_inputs import EncodedText, encode_words, parse_targets, stack_texts
from .parsing import ParsePredictor
from .recurrence import recur_each
from .rows import Row
from .sentence_encoder import Windows
from .task import Task

logger = logging.getLogger(__name__)

_CLASSIFIER = "_classifier"
_OPENING_CLASSIFIER = threading.Lock()
# Some encoders have a few dimensions that are far larger than the rest, and dropping those would drown the others.
_LARGEST_STATE = 3.0
_STARTING_IMPLICIT_ODDS = -4.0


@dataclass
class ParserOutput(ModelOutput):
    """The relations that the parser found in a batch.

    In training mode, a batch with targets gives only `loss` and `statistics`.

    Attributes:
        loss: The sum of the losses in `statistics`.
        logits: The senses' logits, as (relations, senses).
        relations: A row for each relation, with the fields of `Relation`. Words are counted within each text. Every
            two neighbouring sentences have a row, however low its score.
        scores: The probability that each relation exists.
        relation_counts: How many of the relations each text has.
        statistics: The losses of connectives, implicit relations, arguments and senses.
        hidden_states: The output of each layer of the encoder, as in `TaggerOutput`.
    """

    loss: Tensor | None = None
    logits: Tensor | None = None
    relations: Tensor | None = None
    scores: Tensor | None = None
    relation_counts: Tensor | None = None
    statistics: dict[str, Tensor] | None = None
    hidden_states: tuple[Tensor, ...] | None = None


class DiscourseParser(DiscourseModel):
    """The parser's network: an encoder, a BiLSTM over words, a reader of arguments, and a head for each task."""

    config_class = DiscourseParserConfig
    config: DiscourseParserConfig
    collator_name = "TextCollator"
    predictor_class = ParsePredictor
    _no_split_modules = ["DiscourseParser"]  # noqa: RUF012

    def build_layers(self) -> None:
        config = self.config
        self.dropout = nn.Dropout(config.dropout)
        self.projection = nn.Linear(config.encoder_config.hidden_size, config.word_size)
        self.edges = nn.Embedding(4, config.word_size)
        self.context = nn.LSTM(config.word_size, config.word_size // 2, bidirectional=True)
        self.reader = ArgumentReader(config.word_size, config.reader_size, config.dropout)

    def build_head(self, task: Task) -> nn.Module:
        return ParserHead(self.config, task)

    def start_layers(self) -> None:
        """Start with weights that keep the scale of their inputs. transformers' own are made for deep encoders."""
        for module in (self.projection, self.edges, *self.reader.modules()):
            if isinstance(module, nn.Linear):
                nn.init.xavier_normal_(module.weight)
            elif isinstance(module, nn.Embedding):
                nn.init.normal_(module.weight, std=0.3)

    def head(self, task: str | None) -> ParserHead:
        return cast(ParserHead, super().head(task))

    def start_head(self, head: nn.Module, task: Task) -> None:
        """Initialise a head so that it gives the lexicon's priors."""
        assert isinstance(head, ParserHead)
        for mlp in (head.connectives, head.implicit, head.senses):
            nn.init.xavier_normal_(mlp.get_parameter("0.weight"))
            nn.init.zeros_(mlp.get_parameter("3.weight"))
        nn.init.normal_(head.kinds.weight, std=0.3)
        nn.init.constant_(head.implicit.get_parameter("3.bias"), _STARTING_IMPLICIT_ODDS)

    def encode(self, rows: Sequence[Row]) -> list[EncodedText]:
        return [encode_words(words_of(row), self.tokenizer, self.config) for row in rows]

    @staticmethod
    def stack(encoded: Sequence[EncodedWindows]) -> dict[str, Tensor]:
        return stack_texts(cast(Sequence[EncodedText], encoded))

    def targets(self, row: Row, task: str | None) -> dict[str, Tensor]:
        return parse_targets(row, self.config.task(task))

    @property
    def classifier(self) -> DiscourseModel | None:
        """The relation classifier that labels the implicit relations. It is opened when it is first needed.

        Assign a loaded `RelationClassifier` to use that one, or None to let the parser label them itself.
        """
        with _OPENING_CLASSIFIER:
            if _CLASSIFIER not in self.__dict__:
                name = self.config.classifier
                self.__dict__[_CLASSIFIER] = None if name == NO_CLASSIFIER else self.open_classifier(name)
        classifier: DiscourseModel | None = self.__dict__[_CLASSIFIER]
        return classifier.to(self.device) if classifier and classifier.device != self.device else classifier

    @classifier.setter
    def classifier(self, classifier: DiscourseModel | None) -> None:
        self.__dict__[_CLASSIFIER] = classifier

    def __setattr__(self, name: str, value: object) -> None:
        if name == "classifier":
            # As a submodule, the classifier would be trained and saved with the parser.
            object.__setattr__(self, name, value)
        else:
            super().__setattr__(name, value)

    def open_classifier(self, name: str) -> DiscourseModel | None:
        """Return the relation classifier of this name. The code in a saved folder has no way to open one."""
        logger.warning(
            "The relation classifier %r needs the package discourse_hf, so the parser labels the implicit relations "
            "itself. To use a classifier that you have loaded, assign it to the parser's attribute `classifier`.",
            name,
        )
        return None

    @transformers_forward
    def forward(
        self,
        input_ids: Tensor,
        token_pieces: Tensor,
        window_lengths: Tensor,
        window_pieces: Tensor,
        word_keys: Tensor,
        word_sentences: Tensor,
        is_lexical: Tensor,
        word_counts: Tensor,
        task: str | None = None,
        relations: Tensor | None = None,
        labels: Tensor | None = None,
        relation_counts: Tensor | None = None,
        states: Tensor | None = None,
        start_layer: int = 0,
    ) -> ParserOutput:
        """Parse a batch made by `TextCollator`. The relations that are found never depend on the targets."""
        windows = Windows(input_ids, token_pieces, window_lengths.tolist(), window_pieces.tolist())
        pieces = self.run_encoder(windows, states, start_layer)
        batch = WordBatch(word_keys, word_sentences, is_lexical, word_counts)
        with torch.autocast(pieces.device.type, enabled=False):
            words = self._word_states(pieces, batch)
            scored = ScoredBatch(self.config, self.config.task(task), self.head(task), self.reader, batch, words)
            loss, statistics = None, None
            if labels is not None and relations is not None and relation_counts is not None:
                starts = relation_counts.new_tensor(batch.text_starts[:-1]).repeat_interleave(relation_counts).tolist()
                gold = [Relation(*row).moved(start) for row, start in zip(relations.tolist(), starts, strict=True)]
                losses = scored.losses(gold, labels)
                loss = torch.stack(list(losses.values())).sum()
                statistics = {name: part.detach() for name, part in losses.items()}
            found = {} if self.training and loss is not None else scored.parse()
        return ParserOutput(loss=loss, statistics=statistics, hidden_states=None, **found)

    def _word_states(self, pieces: Tensor, batch: WordBatch) -> Tensor:
        """Return a vector for each word, which also knows whether the word opens or closes its sentence."""
        starts = torch.tensor(batch.sentence_starts, device=pieces.device)
        edges = starts.new_zeros(len(pieces))
        edges[starts[:-1]] += 1
        edges[starts[1:] - 1] += 2
        bounded = pieces.to(self.projection.weight.dtype).clamp(-_LARGEST_STATE, _LARGEST_STATE)
        words = self.projection(self.dropout(bounded)) + self.edges(edges)
        return self.dropout(words + torch.cat(recur_each(self.context, list(words.split(batch.lengths)))))


DiscourseParserConfig.register_for_auto_class()
