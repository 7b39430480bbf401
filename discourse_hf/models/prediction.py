"""Tags a stream of documents, in batches."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sized
from typing import Any

import torch
from torch import Tensor

from .articles import HEADLINE_KEYS, Article, Sentences, as_article, lacks_text
from .collator import stack_documents
from .decisions import describe_labels
from .losses import OBJECTIVES
from .precision import uses_bf16
from .sentence_encoder import chunk_tokens
from .splitting import Splitter, split_sentences
from .windows import EncodedDocument, encode_documents

logger = logging.getLogger(__name__)

# Runs the lower layers elsewhere: from a batch to the `states` and `start_layer` arguments of `forward`.
LowerLayers = Callable[[dict[str, Tensor]], dict[str, Any]]


class Predictor:
    """What the pipeline, `model.predict` and the command line share."""

    def __init__(
        self,
        model: Any,
        *,
        splitter: Splitter | None = None,
        precision: str = "auto",
        lower_layers: LowerLayers | None = None,
    ) -> None:
        self.model = model
        self.splitter = splitter or split_sentences
        self.bf16 = uses_bf16(precision, model.device)
        self.lower_layers = lower_layers

    def __call__(self, inputs: Any, *, task: str | None = None, embeddings: bool = False) -> Any:
        """One document gives its sentences; a list gives a list of those, and any other iterable an iterator."""
        self.model.config.task(task)
        if hasattr(inputs, "to_dict") and hasattr(inputs, "iloc") and inputs.ndim == 2:
            inputs = inputs.to_dict("records")
        if isinstance(inputs, Mapping) and (rows := _as_rows(inputs)) is not None:
            inputs = rows
        if not isinstance(inputs, Iterable) and isinstance(inputs, Sized) and hasattr(inputs, "__getitem__"):
            inputs = map(inputs.__getitem__, range(len(inputs)))  # a torch dataset, such as KeyDataset
        if isinstance(inputs, str | bytes | Mapping | Article) or not isinstance(inputs, Iterable):
            return next(self.stream([inputs], task=task, embeddings=embeddings))
        results = self.stream(inputs, task=task, embeddings=embeddings)
        return list(results) if isinstance(inputs, list | tuple) else results

    def stream(
        self, documents: Iterable[Any], *, task: str | None = None, embeddings: bool = False
    ) -> Iterator[Sentences]:
        for batch in self.batches(documents):
            yield from self.describe(
                [article for article, _ in batch], self.run([e for _, e in batch], task), task, embeddings
            )

    def batches(self, documents: Iterable[Any]) -> Iterator[list[tuple[Article, EncodedDocument]]]:
        batch, tokens = [], 0
        for number, document in enumerate(documents, 1):
            if lacks_text(document):
                logger.warning("document %d has no text, so its result has no sentences", number)
                document = ""
            try:
                article = as_article(document, self.splitter)
            except ValueError as error:
                raise ValueError(f"document {number}: {error}") from error
            (encoded,) = encode_documents([vars(article)], self.model.tokenizer, self.model.config)
            batch.append((article, encoded))
            tokens += len(encoded.input_ids)
            if tokens >= 4 * chunk_tokens(self.model.device):
                yield batch
                batch, tokens = [], 0
        if batch:
            yield batch

    @torch.no_grad()
    def run(self, documents: list[EncodedDocument], task: str | None) -> tuple[Tensor, Tensor]:
        """Each sentence's probabilities and embedding."""
        model, inputs = self.model, stack_documents(documents)
        output = model.infer(
            inputs | (self.lower_layers(inputs) if self.lower_layers else {}), task=task, bf16=self.bf16
        )
        return OBJECTIVES[model.config.task(task)["type"]].probabilities(output.logits), output.sentence_embeddings

    def describe(
        self, articles: list[Article], outputs: tuple[Tensor, Tensor], task: str | None, embeddings: bool
    ) -> Iterator[Sentences]:
        head = self.model.config.task(task)
        probabilities, vectors = iter(outputs[0].tolist()), iter(outputs[1])
        for article in articles:
            yield [
                {"text": text, "start": start, "end": end}
                | describe_labels(next(probabilities), head)
                | ({"embedding": next(vectors).tolist()} if embeddings else {})
                for text, (start, end) in zip(article.sentences, article.spans, strict=True)
            ]


def _as_rows(columns: Mapping[str, Any]) -> list[dict[str, Any]] | None:
    """The rows of a batch from `Dataset.map(batched=True)`; None for a mapping that is one document."""
    text, sentences = columns.get("text"), columns.get("sentences")
    if not (isinstance(text, list) or (isinstance(sentences, list) and sentences and isinstance(sentences[0], list))):
        return None
    present = {key: columns[key] for key in (*HEADLINE_KEYS, "text", "sentences") if columns.get(key) is not None}
    lengths = {
        len(values) if isinstance(values, Sized) and not isinstance(values, str) else -1 for values in present.values()
    }
    if len(lengths) > 1:
        raise ValueError(
            "in a batch, 'headline' and 'text' are lists of one length. Ready sentences go under 'sentences'."
        )
    return [dict(zip(present, values, strict=True)) for values in zip(*present.values(), strict=True)]
