"""This module holds the multitask sentence tagger."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

from torch import Tensor, nn
from transformers.utils import ModelOutput

from .base import DiscourseModel, transformers_forward
from .collator import EncodedDocument, EncodedWindows, encode_documents, label_tensor, stack_documents
from .configuration_tagger import DiscourseTaggerConfig
from .document_context import DocumentContext
from .heads import HEADS, LinearHead
from .losses import without_confident
from .precision import full_precision
from .prediction import DocumentPredictor
from .rows import Row
from .sentence_encoder import TokenDropout, Windows, sbert_wk, weighted_mean
from .task import Task

_LARGEST_TOKEN_SCORE = 20.0


@dataclass
class TaggerOutput(ModelOutput):
    """The tagger's output, with one row for each sentence of the batch, in order.

    Headlines have no row. Split the rows by the batch's `sentence_counts` to get those of each document.

    Attributes:
        loss: The mean loss over the annotated sentences.
        logits: The logits of the chosen head, as (sentences, labels).
        sentence_embeddings: The vectors that the heads read, as (sentences, width).
        task_logits: The logits of each head that `tasks` names.
        hidden_states: The output of the embeddings and of each layer of the encoder. Each is (tokens, hidden), with a
            row for each of `input_ids`.
    """

    loss: Tensor | None = None
    logits: Tensor | None = None
    sentence_embeddings: Tensor | None = None
    task_logits: dict[str, Tensor] | None = None
    hidden_states: tuple[Tensor, ...] | None = None


class DiscourseTagger(DiscourseModel):
    """The tagger's network: a shared encoder, a BiLSTM over sentences, and one head for each task.

    It follows Spangher, May, Shiang and Deng (2021), "Multitask Semi-Supervised Learning for Class-Imbalanced Discourse
    Classification".
    """

    config_class = DiscourseTaggerConfig
    config: DiscourseTaggerConfig
    collator_name = "DocumentCollator"
    predictor_class = DocumentPredictor

    def build_layers(self) -> None:
        self.context = DocumentContext(self.config)
        learned = self.config.pooling == "learned"
        self.token_scores = nn.Linear(self.config.encoder_config.hidden_size, 1, bias=False) if learned else None

    def build_head(self, task: Task) -> nn.Module:
        return HEADS[task.get("head", "linear")](self.context.output_size, task)

    def starts_from_regression(self, *, is_new: bool, has_few_labels: bool) -> bool:
        return self.config.standardise or has_few_labels

    def head(self, task: str | None) -> LinearHead:
        return cast(LinearHead, super().head(task))

    def linear_map(self, task: str) -> nn.Linear:
        return self.head(task)

    def head_loss(self, outputs: Tensor, labels: Tensor, counts: list[int], task: str) -> Tensor:
        return self.head(task).loss(outputs, labels, counts, self.config.task(task), self.config.label_smoothing)

    @property
    def reads_lower_layers(self) -> bool:
        return self.config.pooling == "sbert_wk"

    @property
    def token_dropout(self) -> TokenDropout | None:
        rate = self.config.token_dropout
        return TokenDropout(self.config.frozen_layers or 0, rate) if rate else None

    def run_encoder(self, windows: Windows, states: Tensor | None, start: int, stop: int | None = None) -> Tensor:
        if self.reads_lower_layers and states is None:
            return sbert_wk(self.encoder_layers, windows)
        return super().run_encoder(windows, states, start, stop)

    def encode(self, rows: Sequence[Row]) -> list[EncodedDocument]:
        return encode_documents(rows, self.tokenizer, self.config)

    @staticmethod
    def stack(encoded: Sequence[EncodedWindows]) -> dict[str, Tensor]:
        return stack_documents(cast(Sequence[EncodedDocument], encoded))

    def targets(self, row: Row, task: str | None) -> dict[str, Tensor]:
        return {"labels": label_tensor(row, self.config.task(task))}

    @transformers_forward
    def forward(
        self,
        input_ids: Tensor,
        token_pieces: Tensor,
        window_lengths: Tensor,
        window_pieces: Tensor,
        piece_units: Tensor,
        piece_lengths: Tensor,
        sentence_counts: Tensor,
        has_headline: Tensor,
        task: str | None = None,
        labels: Tensor | None = None,
        states: Tensor | None = None,
        start_layer: int = 0,
        tsa_threshold: float | None = None,
        tasks: Sequence[str] = (),
    ) -> TaggerOutput:
        """Tag a batch made by `DocumentCollator`, with the head of `task` (by default the primary one).

        Nothing is padded. `EncodedWindows` and `EncodedDocument` describe the tensors.

        With `labels`, the loss is the mean over the annotated sentences. A sentence whose gold label has a probability
        of `tsa_threshold` or more is left out of it. `states`, if given, is the output of the first `start_layer`
        layers, which are then skipped. `tasks` names further heads to read from the same pass through the encoder.
        """
        windows = Windows(input_ids, token_pieces, window_lengths.tolist(), window_pieces.tolist())
        pieces = self.run_encoder(windows, states, start_layer)
        counts, head = sentence_counts.tolist(), self.head(task)
        # The layers above the encoder cost little, and a recurrence compounds rounding, so they stay out of autocast.
        with full_precision(pieces.device):
            embeddings = self.embed(pieces, piece_units, piece_lengths, counts, has_headline)
            outputs = head(embeddings).float()
            logits, loss = head.logits(outputs, counts), None
            if labels is not None:
                kept = labels if tsa_threshold is None else without_confident(logits, labels, tsa_threshold)
                loss = head.loss(outputs, kept, counts, self.config.task(task), self.config.label_smoothing)
            by_task = {name: self.task_logits(embeddings, counts, name) for name in tasks}
        return TaggerOutput(
            loss=loss,
            logits=self.calibrated(logits, task),
            sentence_embeddings=embeddings,
            task_logits=by_task or None,
        )

    def embed(
        self, pieces: Tensor, piece_units: Tensor, piece_lengths: Tensor, counts: list[int], has_headline: Tensor
    ) -> Tensor:
        """Map the encoder's vectors (pieces, width) to the sentences' embeddings, which the heads read."""
        weights = piece_lengths if self.token_scores is None else self._token_weights(pieces, self.token_scores)
        units = weighted_mean(pieces, piece_units, sum(counts) + len(counts), weights)
        embeddings: Tensor = self.context(units.to(self.head(None).weight.dtype), counts, has_headline)
        return embeddings

    def task_logits(self, embeddings: Tensor, counts: list[int], task: str) -> Tensor:
        """Return the calibrated logits of one head for the sentences' embeddings."""
        head = self.head(task)
        return self.calibrated(head.logits(head(embeddings).float(), counts), task)

    @staticmethod
    def _token_weights(tokens: Tensor, scorer: nn.Linear) -> Tensor:
        scores = scorer(tokens[:, -scorer.in_features :].to(scorer.weight.dtype))[:, 0].float()
        return scores.clamp(-_LARGEST_TOKEN_SCORE, _LARGEST_TOKEN_SCORE).exp()


# Saving then copies its code beside the weights, for those who load without the package.
DiscourseTaggerConfig.register_for_auto_class()
