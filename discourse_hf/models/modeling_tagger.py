"""The multitask sentence tagger."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from transformers.utils import ModelOutput

from .base import DiscourseModel
from .collator import label_tensor, stack_documents
from .configuration_tagger import DiscourseTaggerConfig
from .context import DocumentContext
from .losses import task_loss
from .prediction import Predictor
from .sentence_encoder import Windows, weighted_mean
from .windows import EncodedDocument, encode_documents


@dataclass
class TaggerOutput(ModelOutput):
    """One row for each sentence of the batch, in order; headlines have none. Split by `sentence_counts`.

    `logits` is (sentences, labels). `sentence_embeddings` is (sentences, width): what the heads read.
    """

    loss: Tensor | None = None
    logits: Tensor | None = None
    sentence_embeddings: Tensor | None = None


class DiscourseTagger(DiscourseModel):
    """A shared encoder, a BiLSTM over sentences and one linear head for each task.

    Spangher, May, Shiang and Deng (2021), "Multitask Semi-Supervised Learning for Class-Imbalanced Discourse
    Classification".
    """

    config_class = DiscourseTaggerConfig
    config: DiscourseTaggerConfig

    def build_layers(self) -> None:
        self.context = DocumentContext(self.config)

    def build_head(self, task: Mapping[str, Any]) -> nn.Module:
        return nn.Linear(self.context.output_size, len(task["labels"]))

    def encode(self, rows: Sequence[Any]) -> list[EncodedDocument]:
        return encode_documents(rows, self.tokenizer, self.config)

    def stack(self, encoded: Sequence[Any]) -> dict[str, Tensor]:
        return stack_documents(encoded)

    def targets(self, row: Mapping[str, Any], task: str | None) -> dict[str, Tensor]:
        return {"labels": label_tensor(row, self.config.task(task))}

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
    ) -> TaggerOutput:
        """Tag a batch made by `DocumentCollator`, with the head of `task` (by default the primary one).

        Nothing is padded; `docs/python.md` gives each tensor's shape. With `labels`, the loss is the mean over the
        annotated sentences. `states`, if given, is the output of the first `start_layer` layers, which are skipped.
        """
        windows = Windows(input_ids, token_pieces, window_lengths.tolist(), window_pieces.tolist())
        pieces = self.run_encoder(windows, states, start_layer)
        counts = sentence_counts.tolist()
        units = weighted_mean(pieces, piece_units, sum(counts) + len(counts), piece_lengths)
        # The layers above the encoder cost little, and a recurrence compounds rounding, so they stay out of autocast.
        with torch.autocast(units.device.type, enabled=False):
            embeddings = self.context(units.to(next(self.context.parameters()).dtype), counts, has_headline.tolist())
            logits = self.heads[self.config.task_index(task)](embeddings).float()
            smoothing = self.config.label_smoothing
            loss = None if labels is None else task_loss(self.config.task(task), logits, labels, smoothing)
        return TaggerOutput(loss=loss, logits=logits, sentence_embeddings=embeddings)

    def predict(self, inputs: Any, *, task: str | None = None, embeddings: bool = False, **options: Any) -> Any:
        """Tag one document or many, as the `discourse-tagging` pipeline does."""
        return Predictor(self, **options)(inputs, task=task, embeddings=embeddings)


# Saving then copies this folder's files beside the weights, for those who load without the package.
DiscourseTaggerConfig.register_for_auto_class()
DiscourseTagger.register_for_auto_class("AutoModel")
