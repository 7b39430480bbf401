"""From users' inputs to their results, in three stages: prepare each input, run a batch, and describe each output."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Sized
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor

from .collator import encode_documents
from .errors import UserError
from .language_id import language_of
from .losses import OBJECTIVES
from .precision import number_format
from .sentence_encoder import chunk_tokens
from .splitting import HEADLINE_KEYS, Article, Splitter, as_article, lacks_text, split_by_language, split_sentences
from .suggestions import check_choice
from .task import describe_labels

logger = logging.getLogger(__name__)

# Runs the lower layers elsewhere: from a batch to the `states` and `start_layer` arguments of `forward`.
LowerLayers = Callable[[dict[str, Tensor]], dict[str, Any]]
Stage = Callable[[Any], Any]
TaskChoice = str | Sequence[str] | None
_FUNCTIONS: dict[str, Stage] = {
    "none": torch.clone,
    "sigmoid": torch.sigmoid,
    "softmax": partial(torch.softmax, dim=-1),
}


@dataclass(frozen=True)
class Prepared:
    """An input as it was understood, and its tokens."""

    source: Any
    encoded: Any


class Predictor:
    """What the pipeline, `model.predict` and the command line share. An input is a document, and its result a list
    of sentences."""

    noun = "document"
    embeddings_key = "sentence_embeddings"

    def __init__(
        self,
        model: Any,
        *,
        splitter: Splitter | None = None,
        precision: str = "auto",
        lower_layers: LowerLayers | None = None,
    ) -> None:
        self.model = model
        self.splitter = splitter or (split_by_language if model.config.language else split_sentences)
        self.dtype = number_format(precision, model.device)
        self.lower_layers = lower_layers

    def __call__(self, inputs: Any, *, task: TaskChoice = None, **form: Any) -> Any:
        self.model.config.chosen_tasks(task)
        return self.through(inputs, self.prepare, partial(self.run, task=task), partial(self.describe, **form))

    def through(self, inputs: Any, prepare: Stage, run: Stage, describe: Stage) -> Any:
        """Run the three stages. One input gives its result, a list gives a list, and any other iterable an iterator."""
        if hasattr(inputs, "to_dict") and hasattr(inputs, "iloc") and inputs.ndim == 2:
            inputs = inputs.to_dict("records")
        if isinstance(inputs, Mapping) and (rows := self.rows_in(inputs)) is not None:
            inputs = rows
        if not isinstance(inputs, Iterable) and isinstance(inputs, Sized) and hasattr(inputs, "__getitem__"):
            inputs = map(inputs.__getitem__, range(len(inputs)))  # a torch dataset, such as KeyDataset
        is_one = isinstance(inputs, str | bytes | Mapping | Article) or not isinstance(inputs, Iterable)
        results = self.stream(self.batches([inputs] if is_one else inputs, prepare), run, describe)
        if is_one:
            (result,) = results
            return result
        return list(results) if isinstance(inputs, list | tuple) else results

    def rows_in(self, columns: Mapping[str, Any]) -> list[dict[str, Any]] | None:
        """Return the rows of a batch from `Dataset.map(batched=True)`, or None for a mapping that is one input."""
        text, sentences = columns.get("text"), columns.get("sentences")
        if isinstance(text, list) or (isinstance(sentences, list) and sentences and isinstance(sentences[0], list)):
            keys = (*HEADLINE_KEYS, "text", "sentences")
            return table_rows({key: columns[key] for key in keys if columns.get(key) is not None})
        return None

    def batches(self, items: Iterable[Any], prepare: Stage | None = None) -> Iterator[list[Prepared]]:
        batch, tokens = [], 0
        for number, item in enumerate(items, 1):
            if self.noun == "document" and lacks_text(item):
                logger.warning("document %d has no text, so its result has no sentences", number)
                item = ""
            try:
                batch.append((prepare or self.prepare)(item))
            except ValueError as error:
                raise UserError(f"{self.noun} {number}: {error}") from error
            tokens += len(batch[-1].encoded.input_ids)
            if tokens >= 4 * chunk_tokens(self.model.device):
                yield batch
                batch, tokens = [], 0
        if batch:
            yield batch

    def stream(self, batches: Iterable[list[Prepared]], run: Stage, describe: Stage) -> Iterator[Any]:
        for batch in batches:
            yield from map(describe, run(batch))

    def tag(self, batch: list[Prepared], task: TaskChoice) -> list[Any]:
        """Run a batch and describe its results. Several threads may call this at once."""
        return list(map(self.describe, self.run(batch, task)))

    def prepare(self, item: Any) -> Prepared:
        article = as_article(item, self.splitter)
        return Prepared(article, *encode_documents([vars(article)], self.model.tokenizer, self.model.config))

    def row_count(self, item: Prepared) -> int:
        return int(item.encoded.sentence_count)

    def run(self, batch: list[Prepared], task: TaskChoice = None) -> list[dict[str, Any]]:
        """Return for each input its `source`, the chosen `heads`, a tensor of `logits` for each, and `embeddings`."""
        heads, inputs = self.model.config.chosen_tasks(task), self.model.stack([item.encoded for item in batch])
        lower = self.lower_layers(inputs) if self.lower_layers else {}
        first, *others = (head["name"] for head in heads)
        output = self.model.infer({**inputs, **lower, "tasks": others}, task=first, dtype=self.dtype)
        counts = list(map(self.row_count, batch))
        logits = [rows.cpu().split(counts) for rows in (output.logits, *(output.task_logits or {}).values())]
        parts = {
            "source": [item.source for item in batch],
            "logits": list(zip(*logits, strict=True)),
            "embeddings": output[self.embeddings_key].split(counts),
        }
        if "sense_logits" in output:
            parts["sense_logits"] = output.sense_logits.cpu().split(counts)
        return [dict(zip(parts, values, strict=True), heads=heads) for values in zip(*parts.values(), strict=True)]

    def describe(self, output: dict[str, Any], **form: Any) -> Any:
        article = output["source"]
        mark: dict[str, Any] = {}
        if self.model.training_record.has_seen({"sentences": article.sentences}):
            mark["trained_on"] = True
        if (own := self.model.config.language) and (found := language_of(" ".join(article.sentences[:20]), own)) != own:
            mark["language"] = found
        places = [
            {"text": text, "start": start, "end": end, **mark}
            for text, (start, end) in zip(article.sentences, article.spans, strict=True)
        ]
        return self.described_rows(output, places, **form)

    def described_rows(
        self,
        output: dict[str, Any],
        places: list[dict[str, Any]],
        *,
        embeddings: bool = False,
        top_k: int | None = 0,
        function_to_apply: str | None = None,
    ) -> list[Any]:
        """Describe each row by the first head's result, with any other heads' results under `tasks`.

        With `top_k`, a row is a list with an entry for each of its best labels.
        """
        heads, by_head = output["heads"], []
        if top_k != 0 and len(heads) > 1:
            raise UserError("top_k ranks the labels of one head. Name one task, or leave top_k out.")
        for head, logits in zip(heads, output["logits"], strict=True):
            by_head.append(
                [describe_labels(row, head) for row in OBJECTIVES[head["type"]].probabilities(logits).tolist()]
            )
            if function_to_apply:
                check_choice("function_to_apply", function_to_apply.lower(), _FUNCTIONS)
                for result, row in zip(
                    by_head[-1], _FUNCTIONS[function_to_apply.lower()](logits).tolist(), strict=True
                ):
                    result["scores"] = dict(zip(head["labels"], row, strict=True))
                    result |= {"score": result["scores"][result["label"]]} if "label" in result else {}
        rows: list[Any] = []
        for at, (place, first, *others) in enumerate(zip(places, *by_head, strict=True)):
            more: dict[str, Any] = {}
            if others:
                more["tasks"] = {head["name"]: other for head, other in zip(heads[1:], others, strict=True)}
            if embeddings:
                more["embedding"] = output["embeddings"][at].tolist()
            if top_k == 0:
                rows.append(place | first | more)
            else:
                # The chosen label leads, though a head that leans towards rare classes may give another more.
                ranked = sorted(first["scores"].items(), key=lambda item: (item[0] != first.get("label"), -item[1]))
                ranked = ranked[:top_k]
                rows.append([place | {"label": label, "score": score} | more for label, score in ranked])
        return rows


def table_rows(columns: Mapping[str, Any]) -> list[dict[str, Any]]:
    lengths = {
        len(cells) if isinstance(cells, Sized) and not isinstance(cells, str) else -1 for cells in columns.values()
    }
    if len(lengths) > 1:
        raise UserError(
            f"in a batch, {' and '.join(map(repr, columns))} are lists of one length. A document's ready sentences go "
            "under 'sentences'."
        )
    return [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]
