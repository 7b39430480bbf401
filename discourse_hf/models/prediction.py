"""Tags a stream of documents, in batches."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Sized
from typing import Any

import torch
from torch import Tensor

from .collator import EncodedDocument, encode_documents, stack_documents
from .losses import OBJECTIVES
from .precision import number_format
from .sentence_encoder import chunk_tokens
from .splitting import HEADLINE_KEYS, Article, Sentences, Span, Splitter, as_article, lacks_text, split_sentences
from .task import describe_labels

logger = logging.getLogger(__name__)

# Runs the lower layers elsewhere: from a batch to the `states` and `start_layer` arguments of `forward`.
LowerLayers = Callable[[dict[str, Tensor]], dict[str, Any]]
Batch = list[tuple[Article, EncodedDocument]]
TaskChoice = str | Sequence[str] | None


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
        self.dtype = number_format(precision, model.device)
        self.lower_layers = lower_layers

    def __call__(self, inputs: Any, *, task: TaskChoice = None, embeddings: bool = False) -> Any:
        """One document gives its sentences; a list gives a list of those, and any other iterable an iterator."""
        self.model.config.chosen_tasks(task)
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
        self, documents: Iterable[Any], *, task: TaskChoice = None, embeddings: bool = False
    ) -> Iterator[Sentences]:
        for batch in self.batches(documents):
            yield from self.tag(batch, task, embeddings)

    def batches(self, documents: Iterable[Any]) -> Iterator[Batch]:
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
    def tag(self, batch: Batch, task: TaskChoice, embeddings: bool = False) -> list[Sentences]:
        """The first chosen head's result is the sentence's own, and any others' stand under `tasks`. Several threads
        may call this at once."""
        heads, inputs = self.model.config.chosen_tasks(task), stack_documents([encoded for _, encoded in batch])
        lower = self.lower_layers(inputs) if self.lower_layers else {}
        names = [head["name"] for head in heads]
        output = self.model.infer({**inputs, **lower, "tasks": names[1:]}, task=names[0], dtype=self.dtype)
        logits = {names[0]: output.logits, **(output.task_logits or {})}
        rows = (OBJECTIVES[head["type"]].probabilities(logits[head["name"]]).tolist() for head in heads)
        by_sentence = zip(output.sentence_embeddings, *rows, strict=True)

        def sentence(text: str, span: Span) -> dict[str, Any]:
            vector, *probabilities = next(by_sentence)
            first, *others = map(describe_labels, probabilities, heads)
            return (
                {"text": text, "start": span[0], "end": span[1], **first}
                | ({"tasks": dict(zip(names[1:], others, strict=True))} if others else {})
                | ({"embedding": vector.tolist()} if embeddings else {})
            )

        return [list(map(sentence, article.sentences, article.spans)) for article, _ in batch]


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
