"""This module turns users' inputs into results in three stages: prepare each input, run a batch, describe each output.

The pipelines, `model.predict` and the command line all go through a `Predictor`.
"""

import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Sized
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Generic, TypedDict, TypeVar, Unpack

import torch
from torch import Tensor

from .collator import EncodedWindows
from .errors import UserError
from .language_id import language_of
from .losses import OBJECTIVES
from .precision import number_format
from .result_types import Labels, Prediction
from .rows import Row
from .sentence_encoder import chunk_tokens
from .splitting import HEADLINE_KEYS, Article, Splitter, as_article, lacks_text, split_by_language, split_sentences
from .suggestions import check_choice
from .task import Task, describe_labels

if TYPE_CHECKING:
    from .base import DiscourseModel

logger = logging.getLogger(__name__)

# The result for one input, such as the predictions for a document's sentences.
Result = TypeVar("Result", covariant=True)
# Such a function runs the lower layers of a batch in another way. It returns `states` and `start_layer` for `forward`.
LowerLayers = Callable[[dict[str, Tensor]], Mapping[str, object]]
TaskChoice = str | Sequence[str] | None
# A document's language is judged by this many of its first sentences.
LANGUAGE_SENTENCES = 20
_FUNCTIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "none": torch.clone,
    "sigmoid": torch.sigmoid,
    "softmax": partial(torch.softmax, dim=-1),
}


@dataclass(frozen=True)
class Prepared:
    """One input that is ready for the model.

    Attributes:
        source: The input as it was understood: an `Article`, a pair, or the parser's `Text`.
        encoded: Its tokens.
        row_count: How many rows of logits it gets. A document gets one for each sentence.
        was_cut: Whether it is a pair with an argument that was too long for the model.
    """

    source: object
    encoded: EncodedWindows
    row_count: int = 1
    was_cut: bool = False


class Output(TypedDict, total=False):
    """The model's output for one input. `logits` has a (rows, labels) tensor for each of `heads`."""

    source: object
    heads: list[Task]
    logits: Sequence[Tensor]
    embeddings: Tensor
    sense_logits: Tensor


class ResultOptions(TypedDict, total=False):
    """The options that change what a result holds. `function_to_apply` is as in transformers' text classification."""

    embeddings: bool
    function_to_apply: str | None


Prepare = Callable[[object], Prepared]
Run = Callable[[list[Prepared]], Sequence[Output]]
Describe = Callable[[Output], object]


class Predictor(ABC, Generic[Result]):
    """The base class for running a model on users' inputs. Each kind of model has a subclass."""

    # This is what an error message calls an input.
    noun = "document"
    embeddings_key = "sentence_embeddings"

    def __init__(
        self,
        model: "DiscourseModel",
        *,
        splitter: Splitter | None = None,
        precision: str = "auto",
        lower_layers: LowerLayers | None = None,
    ) -> None:
        self.model = model
        self.splitter = splitter or (split_by_language if model.config.language else split_sentences)
        self.dtype = number_format(precision, model.device)
        self.lower_layers = lower_layers

    def __call__(self, inputs: object, *, task: TaskChoice = None, **options: Any) -> Any:  # noqa: ANN401
        """Return the results for one input or many. Their type depends on the inputs and on `top_k`."""
        self.model.config.chosen_tasks(task)
        return self.run_stages(inputs, self.prepare, partial(self.run, task=task), partial(self.finish, **options))

    @abstractmethod
    def prepare(self, item: object) -> Prepared:
        """Check and tokenise one input."""

    @abstractmethod
    def describe(self, output: Output, **options: Unpack[ResultOptions]) -> Result:
        """Turn the model's output for one input into its result."""

    @abstractmethod
    def rank(self, output: Output, top_k: int | None, **options: Unpack[ResultOptions]) -> object:
        """Describe the output, with a list of the `top_k` best labels in place of each prediction."""

    def finish(self, output: Output, *, top_k: int | None = 0, **options: Unpack[ResultOptions]) -> object:
        """Return the result in the form that the user asked for. `top_k=None` ranks all labels, and 0 ranks none."""
        if top_k == 0:
            return self.describe(output, **options)
        if len(output.get("heads", ())) > 1:
            raise UserError("top_k ranks the labels of one head. Name one task, or leave top_k out.")
        return self.rank(output, top_k, **options)

    def run_stages(self, inputs: object, prepare: Prepare, run: Run, describe: Describe) -> object:
        """Run the three stages. One input gives its result, a list gives a list, and any other iterable an iterator."""
        if hasattr(inputs, "to_dict") and hasattr(inputs, "iloc") and getattr(inputs, "ndim", None) == 2:
            inputs = inputs.to_dict("records")
        if isinstance(inputs, Mapping) and (rows := self.rows_in(inputs)) is not None:
            inputs = rows
        if not isinstance(inputs, Iterable) and isinstance(inputs, Sized) and hasattr(inputs, "__getitem__"):
            # This is a torch dataset, such as transformers' KeyDataset.
            inputs = map(inputs.__getitem__, range(len(inputs)))
        if isinstance(inputs, str | bytes | Mapping | Article) or not isinstance(inputs, Iterable):
            (result,) = self.stream(self.batches([inputs], prepare), run, describe)
            return result
        results = self.stream(self.batches(inputs, prepare), run, describe)
        return list(results) if isinstance(inputs, list | tuple) else results

    def rows_in(self, columns: Mapping[str, object]) -> list[Row] | None:
        """Return the rows of a batch from `Dataset.map(batched=True)`, or None for a mapping that is one input."""
        text, sentences = columns.get("text"), columns.get("sentences")
        if isinstance(text, list) or (isinstance(sentences, list) and sentences and isinstance(sentences[0], list)):
            keys = (*HEADLINE_KEYS, "text", "sentences")
            return table_rows({key: columns[key] for key in keys if columns.get(key) is not None})
        return None

    def batches(self, items: Iterable[object], prepare: Prepare | None = None) -> Iterator[list[Prepared]]:
        """Prepare the inputs, and yield them in batches that have enough tokens to keep the device busy."""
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

    def stream(self, batches: Iterable[list[Prepared]], run: Run, describe: Describe) -> Iterator[object]:
        """Run each batch, and yield the result for each of its inputs."""
        for batch in batches:
            yield from map(describe, run(batch))

    def tag(self, batch: list[Prepared], task: TaskChoice) -> list[Result]:
        """Run a batch and return its results. Several threads may call this at once."""
        return [self.describe(output) for output in self.run(batch, task)]

    def model_inputs(self, batch: list[Prepared]) -> dict[str, object]:
        """Return the arguments of `forward` for a batch, including the output of `self.lower_layers` if that is set."""
        inputs = self.model.stack([item.encoded for item in batch])
        return {**inputs, **(self.lower_layers(inputs) if self.lower_layers else {})}

    def run(self, batch: list[Prepared], task: TaskChoice = None) -> Sequence[Output]:
        """Run the model on a batch with the chosen heads, and return its output for each input."""
        heads = self.model.config.chosen_tasks(task)
        first, *others = (head["name"] for head in heads)
        whole = self.model.infer({**self.model_inputs(batch), "tasks": others}, task=first, dtype=self.dtype)
        counts = [item.row_count for item in batch]
        by_head = [rows.cpu().split(counts) for rows in (whole.logits, *(whole.task_logits or {}).values())]
        outputs = [
            Output(source=item.source, heads=heads, logits=tuple(logits), embeddings=embeddings)
            for item, embeddings, *logits in zip(batch, whole[self.embeddings_key].split(counts), *by_head, strict=True)
        ]
        if "sense_logits" in whole:
            for output, sense_logits in zip(outputs, whole.sense_logits.cpu().split(counts), strict=True):
                output["sense_logits"] = sense_logits
        return outputs


class DocumentPredictor(Predictor[list[Prediction]]):
    """The tagger's predictor. An input is a document, and its result has a prediction for each sentence."""

    def prepare(self, item: object) -> Prepared:
        article = as_article(item, self.splitter)
        (encoded,) = self.model.encode([vars(article)])
        return Prepared(article, encoded, row_count=len(article.sentences))

    def describe(self, output: Output, **options: Unpack[ResultOptions]) -> list[Prediction]:
        article, marks = as_article(output["source"], self.splitter), Prediction()
        if self.model.training_record.has_seen({"sentences": article.sentences}):
            marks["trained_on"] = True
        if expected := self.model.config.language:
            language = language_of(" ".join(article.sentences[:LANGUAGE_SENTENCES]), expected)
            if language != expected:
                marks["language"] = language
        sentences = zip(article.sentences, article.spans, describe_rows(output, **options), strict=True)
        return [
            {"text": text, "start": start, "end": end, **marks, **prediction}
            for text, (start, end), prediction in sentences
        ]

    def rank(self, output: Output, top_k: int | None, **options: Unpack[ResultOptions]) -> list[list[Prediction]]:
        return [ranked_labels(prediction, top_k) for prediction in self.describe(output, **options)]


def describe_rows(
    output: Output, *, embeddings: bool = False, function_to_apply: str | None = None
) -> list[Prediction]:
    """Return a prediction for each row of logits. It has the first head's labels, and the others' under `tasks`."""
    by_head = [
        _describe_logits(logits, head, function_to_apply)
        for head, logits in zip(output["heads"], output["logits"], strict=True)
    ]
    predictions = []
    for index, (first, *others) in enumerate(zip(*by_head, strict=True)):
        prediction = Prediction(**first)
        if others:
            prediction["tasks"] = {head["name"]: other for head, other in zip(output["heads"][1:], others, strict=True)}
        if embeddings:
            prediction["embedding"] = output["embeddings"][index].tolist()
        predictions.append(prediction)
    return predictions


def _describe_logits(logits: Tensor, head: Task, function_to_apply: str | None) -> list[Labels]:
    """Return one head's labels for each row. `function_to_apply` changes the scores, and never the chosen labels."""
    rows = [describe_labels(row, head) for row in OBJECTIVES[head["type"]].probabilities(logits).tolist()]
    if function_to_apply:
        check_choice("function_to_apply", function_to_apply.lower(), _FUNCTIONS)
        for row, scores in zip(rows, _FUNCTIONS[function_to_apply.lower()](logits).tolist(), strict=True):
            row["scores"] = dict(zip(head["labels"], scores, strict=True))
            if "label" in row:
                row["score"] = row["scores"][row["label"]]
    return rows


def ranked_labels(prediction: Prediction, top_k: int | None) -> list[Prediction]:
    """Return a copy of the prediction for each of its `top_k` best labels, with that `label` and its `score`."""
    common = prediction.copy()
    chosen, scores = common.pop("label", None), common.pop("scores")
    common.pop("labels", None)
    # The chosen label comes first, although a head that favours rare classes may give another a higher probability.
    ranking = sorted(scores, key=lambda label: (label != chosen, -scores[label]))
    return [{**common, "label": label, "score": scores[label]} for label in ranking[:top_k]]


def table_rows(columns: Mapping[str, Any]) -> list[Row]:
    """Turn a mapping of columns into rows, and refuse columns of different lengths."""
    lengths = {
        len(cells) if isinstance(cells, Sized) and not isinstance(cells, str) else -1 for cells in columns.values()
    }
    if len(lengths) > 1:
        raise UserError(
            f"in a batch, {' and '.join(map(repr, columns))} are lists of one length. A document's ready sentences go "
            "under 'sentences'."
        )
    return [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]
