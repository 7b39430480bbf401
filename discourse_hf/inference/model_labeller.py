"""This module adapts a tagger or a relation classifier to the runner, and divides the threads among workers.

A CPU's cores are shared among whole batches. Threads that split one matrix product wait for each other hundreds of
times a batch, and stand idle while Python splits sentences or writes. Threads that each take a batch never wait, so
they also keep their fair share of a busy machine.
"""

import hashlib
import json
import sys
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Generic, TypeVar, cast

import torch
from transformers import PreTrainedConfig

from ..models.pairs import PairPredictor, report_cuts
from ..models.prediction import DocumentPredictor, Predictor, Prepared
from ..models.sentence_encoder import chunk_tokens
from ..models.splitting import Splitter, split_by_language
from ..pretrained.cards import public_name
from ..pretrained.compact import weights_digest
from ..pretrained.loading import DiscourseTagger, PackagedModel, RelationClassifier
from ..reading.entries import Entry
from ..reading.pair_entries import PairEntry
from ..results.run_record import ModelRecord
from ..results.table import Layout, Results
from .runtime import load_for_predicting, make_predictor

Input = TypeVar("Input", Entry, PairEntry)

# More workers would queue for the interpreter's lock.
_MAX_WORKERS = 12
# With fewer items for each, most workers would have nothing to do.
_MIN_ITEMS_PER_WORKER = 12
_CHARACTERS_PER_TOKEN = 4
_CHUNKS_PER_BLOCK = 3
# The model's thread gives up the interpreter's lock at each kernel, and by default waits 5 ms to get it back.
_GPU_SWITCH_SECONDS = 5e-5
# These settings most often change a head's labels without changing its weights. A refusal to resume names them.
_NAMED_HEAD_SETTINGS = ("thresholds", "temperature", "rare_boost")


class ModelLabeller(ABC, Generic[Input]):
    """A loaded model that labels blocks of items. `options` are the command's settings that change its results."""

    def __init__(self, predictor: Predictor[object], layout: Layout, options: dict[str, object]) -> None:
        self.predictor = predictor
        self.layout = layout
        self.block_characters = _CHUNKS_PER_BLOCK * chunk_tokens(predictor.model.device) * _CHARACTERS_PER_TOKEN
        self._options = options

    @property
    def settings(self) -> dict[str, object]:
        """Return all of the settings that change the model's results."""
        number_format = str(self.predictor.dtype).removeprefix("torch.")
        return _model_settings(self.predictor.model, self.layout) | self._options | {"number_format": number_format}

    def job(self, items: Sequence[Input]) -> Callable[[], Sequence[Results]]:
        """Tokenise the items here, since threads cannot share a tokenizer, and return the job that labels them."""
        batches, tasks = self._batches(items), [head["name"] for head in self.layout.heads]
        return lambda: [cast(Results, result) for batch in batches for result in self.predictor.tag(batch, tasks)]

    @abstractmethod
    def _batches(self, items: Sequence[Input]) -> list[list[Prepared]]:
        """Return the items as tokenised batches."""


class SentenceLabeller(ModelLabeller[Entry]):
    """A tagger, which labels each sentence of an article."""

    @classmethod
    def open(
        cls,
        model: str | None,
        *,
        task: str | Sequence[str] | None = None,
        keep: Sequence[str] = (),
        fast: bool = False,
        precision: str = "auto",
        device: str | None = None,
        splitter: Splitter = split_by_language,
        language: str | None = None,
    ) -> "SentenceLabeller":
        """Load a tagger by its name or folder, with the options of `discourse-hf tag`."""
        tagger = load_for_predicting(
            DiscourseTagger, model, fast=fast, precision=precision, device=device, language=language
        )
        # The record is made before the weights are converted for this machine's processor.
        record = replace(
            model_record(tagger, model),
            marks_training_documents=bool(tagger.training_record),
            knows_training_documents=tagger.training_record.is_known,
        )
        layout = Layout(tagger.config.chosen_tasks(task), keep, record, tagger.config.language or "en")
        predictor = make_predictor(
            DocumentPredictor, tagger, fast=fast, precision=precision, splitter=splitter, digest=record.digest
        )
        return cls(predictor, layout, {"fast": fast, "precision": precision, "language": layout.language})

    def _batches(self, items: Sequence[Entry]) -> list[list[Prepared]]:
        return list(self.predictor.batches(item.article(self.predictor.splitter) for item in items))


class PairLabeller(ModelLabeller[PairEntry]):
    """A relation classifier, which labels each pair. `name` is what the user called the model."""

    def __init__(
        self,
        classifier: RelationClassifier,
        name: str | None,
        *,
        task: str | None,
        keep: Sequence[str],
        precision: str,
        fast: bool = False,
    ) -> None:
        layout = Layout([classifier.config.task(task)], keep, model_record(classifier, name))
        predictor = make_predictor(
            PairPredictor, classifier, fast=fast, precision=precision, digest=layout.model.digest
        )
        super().__init__(predictor, layout, {"fast": fast, "precision": precision})
        self._were_cut = Counter[bool]()

    def report_cuts(self) -> None:
        """Warn of the pairs that were too long for the model."""
        report_cuts(self._were_cut[True], self._were_cut.total(), self.predictor.model.config)

    def _batches(self, items: Sequence[PairEntry]) -> list[list[Prepared]]:
        batches = list(self.predictor.batches(map(vars, items)))
        self._were_cut.update(pair.was_cut for batch in batches for pair in batch)
        return batches


def model_record(model: PackagedModel, name: str | None) -> ModelRecord:
    """Return what an output records of a model that the user called `name`."""
    return ModelRecord(
        name=public_name(name or "default"),
        digest=model.weights_digest()[:16],
        origin="bundled" if model.is_bundled else "user",
    )


def _model_settings(model: PackagedModel, layout: Layout) -> dict[str, object]:
    """Return the settings that decide a model's results, apart from the weights' digest, which is in the layout."""
    heads = [{key: value for key, value in head.items() if key != "meanings"} for head in layout.heads]
    unrelated = {*PreTrainedConfig().to_dict(), "language"}
    return {
        # Earlier releases identified a model by its heads' weights, and their runs are compared by this digest.
        "model": weights_digest(model.heads.state_dict().items())[:16],
        "heads": {head["name"]: {key: head.get(key) for key in _NAMED_HEAD_SETTINGS} for head in layout.heads},
        "heads_digest": hashlib.sha256(json.dumps(heads, sort_keys=True).encode()).hexdigest()[:16],
        **{
            f"config.{key}": value
            for key, value in model.config.to_dict().items()
            if isinstance(value, int | float | str) and key not in unrelated and not key.endswith("version")
        },
    }


@contextmanager
def shared_cores(device: torch.device, items: int) -> Iterator[int]:
    """Yield the number of workers to use for this number of `items`.

    Inside the block, each torch operation uses one worker's share of the threads.
    """
    threads, interval = torch.get_num_threads(), sys.getswitchinterval()
    wanted = min(threads, _MAX_WORKERS, items // _MIN_ITEMS_PER_WORKER) if device.type == "cpu" else 1
    threads_per_worker = -(-threads // max(wanted, 1))
    torch.set_num_threads(threads_per_worker)
    sys.setswitchinterval(interval if device.type == "cpu" else _GPU_SWITCH_SECONDS)
    try:
        yield -(-threads // threads_per_worker)
    finally:
        torch.set_num_threads(threads)
        sys.setswitchinterval(interval)
