"""The multitask sentence tagger."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import torch
from torch import Tensor, nn
from transformers import AutoConfig, AutoModel
from transformers.utils import ModelOutput

from .base import DiscourseModel, load_encoder
from .configuration_tagger import DiscourseTaggerConfig
from .context import DocumentContext
from .encoders import LAYERS, EncoderLayers
from .losses import OBJECTIVES
from .prediction import Predictor
from .sentence_encoder import Windows, run_layers, weighted_mean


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

    def __init__(self, config: DiscourseTaggerConfig, encoder: nn.Module | None = None) -> None:
        super().__init__(config)
        if config.encoder_config is None or not config.tasks:
            raise ValueError(
                "a tagger needs an encoder and tasks. To start from a bare encoder, call "
                "DiscourseTagger.from_encoder('FacebookAI/roberta-base', tasks=[{'name': ..., 'labels': [...]}])."
            )
        if encoder is None:
            options = LAYERS[config.encoder_config.model_type].build_options
            encoder = AutoModel.from_config(config.encoder_config, dtype=torch.get_default_dtype(), **options)
        self.encoder = encoder
        self.context = DocumentContext(config)
        self.heads = nn.ModuleList(nn.Linear(self.context.output_size, len(task["labels"])) for task in config.tasks)
        self.activation_checkpointing = False
        self.post_init()
        self.freeze()
        self.train()

    @classmethod
    def from_encoder(cls, encoder: str | os.PathLike[str], *, tasks: Sequence[dict[str, Any]], **settings: Any) -> Self:
        """An untrained tagger on a pretrained encoder. `settings` are those of `DiscourseTaggerConfig`."""
        DiscourseTaggerConfig.check_keys(settings)
        config = DiscourseTaggerConfig(encoder_config=AutoConfig.from_pretrained(encoder), tasks=tasks, **settings)
        module, tokenizer = load_encoder(encoder, **LAYERS[config.encoder_config.model_type].build_options)
        config.encoder_config = module.config
        model = cls(config, module)
        model.tokenizer = tokenizer
        return model

    @property
    def encoder_layers(self) -> EncoderLayers:
        return LAYERS[self.config.encoder_config.model_type](self.encoder)

    def frozen_modules(self) -> list[nn.Module]:
        depth = self.config.frozen_layers
        return [] if depth is None else self.encoder_layers.below(depth)

    def freeze(self) -> None:
        for module in self.frozen_modules():
            module.requires_grad_(False)

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        if not self.config.frozen_dropout:
            for module in self.frozen_modules():
                module.eval()
        return self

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
        recompute = self.activation_checkpointing and self.training
        pieces = run_layers(self.encoder_layers, windows, states=states, start=start_layer, recompute=recompute)
        counts = sentence_counts.tolist()
        units = weighted_mean(pieces, piece_units, sum(counts) + len(counts), piece_lengths)
        # The layers above the encoder cost little, and a recurrence compounds rounding, so they stay out of autocast.
        with torch.autocast(units.device.type, enabled=False):
            embeddings = self.context(units.to(next(self.context.parameters()).dtype), counts, has_headline.tolist())
            logits = self.heads[self.config.task_index(task)](embeddings).float()
            objective = OBJECTIVES[self.config.task(task)["type"]]
            loss = None if labels is None else objective.loss(logits, labels, self.config.label_smoothing)
        return TaggerOutput(loss=loss, logits=logits, sentence_embeddings=embeddings)

    def predict(self, inputs: Any, *, task: str | None = None, embeddings: bool = False, **options: Any) -> Any:
        """Tag one document or many, as the `discourse-tagging` pipeline does."""
        return Predictor(self, **options)(inputs, task=task, embeddings=embeddings)


# Saving then copies this folder's files beside the weights, for those who load without the package.
DiscourseTaggerConfig.register_for_auto_class()
DiscourseTagger.register_for_auto_class("AutoModel")
