"""Scores a saved model on one split of a corpus, also as the DISRPT shared task does."""

import logging
from collections.abc import Callable, Mapping, Sequence
from itertools import compress
from pathlib import Path
from typing import Any

import torch
from datasets import DatasetDict
from sklearn.metrics import accuracy_score, f1_score
from tqdm.auto import tqdm

from .._runtime.files import atomic_write
from ..corpora.catalogue import BUILDERS, check_corpus, open_corpus
from ..corpora.published.disrpt import rels_rows
from ..corpora.schema import label_names, named_rows
from ..corpora.stored_options import options_of_head
from ..models.base import DiscourseModel
from ..models.configuration import DiscourseConfig
from ..models.copies import copies_among
from ..models.errors import UserError
from ..models.losses import IGNORE
from ..models.pairs import subsense
from ..models.suggestions import unknown_name
from ..models.task import Task
from ..models.training_record import TrainingRecord
from ..reading.sources import SourceFile
from .bootstrap import credited
from .scoring import score_with_intervals

logger = logging.getLogger(__name__)

_NO_LABEL = "_"
CHECKED = "checked"


def score_shared_task(files: Sequence[SourceFile], predicted: Mapping[str, str], output: Path | None) -> dict[str, Any]:
    """Return the shared task's accuracy for `predicted`, which has the labels by pair id.

    Every row of the gold file counts, and one without a prediction, such as a row with masked text, is wrong.
    `output` gets the same rows with the predicted labels.
    """
    stems = {identifier.rpartition("/")[0] for identifier in predicted}
    rows = dict(row for file in files if file.path.stem in stems for row in rels_rows(file))
    answers = [{**row, "label": predicted.get(identifier, _NO_LABEL)} for identifier, row in rows.items()]
    if output:
        output.parent.mkdir(parents=True, exist_ok=True)
        lines = ["\t".join(cells) + "\n" for cells in ([*answers[0]], *([*row.values()] for row in answers))]
        with atomic_write(output) as partial:
            partial.write_text("".join(lines), encoding="utf-8", newline="")
    right = sum(predicted.get(identifier) == row["label"] for identifier, row in rows.items())
    return {"accuracy": right / len(rows), "rows": len(rows), "without_prediction": len(rows) - len(predicted)}


def score_corpus(
    model: DiscourseModel,
    predict: Callable[..., Any],
    corpus: str,
    *,
    data_dir: Path | None,
    split: str | None,
    task: str | None,
    options: dict[str, Any],
    predictions: Path | None = None,
) -> dict[str, Any]:
    """Score a model on one split, without the documents or pairs that it has learnt; `left_out` counts those.

    `predict` is the model's `predict` or stands in for it. The corpus is read with the options that the head was
    trained with, unless `options` says otherwise. A checked sample is scored whole, by the head that has its labels.
    `predictions` is where to write a DISRPT corpus with the predicted labels.
    """
    if corpus != CHECKED:
        head = model.config.task(task or _head_for(corpus, model.config.tasks))
        options = (options_of_head(head) if head.get("corpus") == corpus else {}) | options
    is_shared_task = getattr(check_corpus(corpus, options), "shared_task", False)
    if predictions and not is_shared_task:
        raise UserError("--predictions writes a DISRPT file. It needs --corpus disrpt --option shared_task=true.")
    opened = open_corpus(corpus, data_dir, **options)
    if corpus == CHECKED:
        head = _head_with(label_names(opened.splits["train"]), opened.task_type, model.config, task)
    splits, split = opened.splits, split or ("train" if corpus == CHECKED else "test")
    if split not in splits:
        raise UserError(unknown_name(f"split of {corpus}", split, splits))
    rows, is_pairs = named_rows(splits[split]), head["type"] == "relation"
    targets = [model.targets(row, head["name"])["labels"] for row in rows]
    if options.get("keep_copies") and split != "train":
        # That option asks for the split as it was published, to compare with published scores.
        is_learnt = [False] * len(rows)
    else:
        is_learnt = _learnt_rows(model.training_record, head, corpus, splits, split)
    is_labelled = [bool(labels.ne(IGNORE).any()) for labels in targets]
    is_scored, left_out = [not learnt for learnt in is_learnt], sum(compress(is_learnt, is_labelled))
    if left_out and left_out == sum(is_labelled):
        raise UserError(
            f"the model has learnt from every labelled {'pair' if is_pairs else 'document'} here ({left_out:,}), so a "
            "score would say nothing about new text. Score it on other data, or cross-validate with `train --folds 5`."
        )

    # The shared task's own figure counts every row.
    asked = rows if is_shared_task else list(compress(rows, is_scored))
    results = list(predict(tqdm(asked, desc="Scoring", delay=2), task=head["name"]))
    scored = list(compress(results, is_scored)) if is_shared_task else results
    items = scored if is_pairs else [sentence for result in scored for sentence in result]
    probabilities = torch.tensor([list(item["scores"].values()) for item in items])
    targets = list(compress(targets, is_scored))
    scores = score_with_intervals(probabilities, torch.cat(targets), head, list(map(len, targets)))
    if is_shared_task:
        predicted = {row["id"]: result["label"] for row, result in zip(rows, results, strict=True)}
        scores["shared_task"] = score_shared_task(opened.files, predicted, predictions)
    elif head.get("subsenses"):
        scores |= sense_scores(asked, items)
    return {"corpus": corpus, "split": split, "task": head["name"], "left_out": left_out, **scores}


def _learnt_rows(record: TrainingRecord, head: Task, corpus: str, splits: DatasetDict, split: str) -> list[bool]:
    """Say for each row of the split whether it is a copy of a text that the model has learnt, or of a training row."""
    learnt = record.learnt_among(splits[split], is_validation_split=split == "validation")
    # A model from the Hub has no record, but its head names its corpus. A name such as `table` identifies no data.
    names_this_data = head.get("corpus") == corpus and bool(BUILDERS[corpus].provenance.downloads)
    if "train" in splits and (split != "train" or (names_this_data and not record.is_known)):
        copies = copies_among(splits[split], splits["train"])
        learnt = [recorded or copied for recorded, copied in zip(learnt, copies, strict=True)]
    if not (record.is_known or names_this_data or all(learnt)):
        logger.warning("This model has no full record of its training texts. Any that are here flatter its score.")
    return learnt


def sense_scores(rows: Sequence[Mapping[str, Any]], results: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """Score the second-level senses of the pairs that have one.

    Either sense of a double one is right. Macro F1 is the mean over the senses that these pairs have.
    """
    gold, predicted = [], []
    for row, result in zip(rows, results, strict=True):
        if senses := [name for name in map(subsense, row["senses"]) if name]:
            gold.append(credited(result["sense"], senses))
            predicted.append(result["sense"] or "")
    if not gold:
        return {}
    macro = float(f1_score(gold, predicted, labels=sorted(set(gold)), average="macro"))
    return {"senses": {"pairs": len(gold), "accuracy": float(accuracy_score(gold, predicted)), "macro_f1": macro}}


def _head_with(labels: list[str], kind: str, config: DiscourseConfig, task: str | None) -> Task:
    """Return the head that has these labels; of several, the first of those with the fewest other labels."""
    heads: list[Task] = [config.task(task)] if task else config.tasks
    fitting = [head for head in heads if head["type"] == kind and {*labels} <= {*head["labels"]}]
    if not fitting:
        listed = "; ".join(f"{head['name']} is {head['type']} with {', '.join(head['labels'])}" for head in heads)
        raise UserError(f"the sample is {kind} with {', '.join(labels)}, and {listed}. Choose another model or task.")
    return min(fitting, key=lambda head: len(head["labels"]))


def _head_for(corpus: str, tasks: list[Task]) -> str:
    fitting = [task["name"] for task in tasks if task.get("corpus", task["name"]) == corpus]
    if corpus in fitting:
        return corpus
    if len(fitting) != 1:
        names = ", ".join(task["name"] for task in tasks)
        raise UserError(f"the model has {len(fitting)} heads trained on {corpus}. Choose one with --task: {names}.")
    return str(fitting[0])
