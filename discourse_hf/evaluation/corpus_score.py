"""Scores a saved model on one split of a corpus, also as the DISRPT shared task does."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from sklearn.metrics import accuracy_score, f1_score
from tqdm.auto import tqdm

from .._runtime.files import atomic_write
from ..corpora.catalogue import check_corpus, open_corpus
from ..corpora.lengths import document_lengths
from ..corpora.published.disrpt import rels_rows
from ..corpora.schema import label_names, named_rows
from ..models.errors import UserError
from ..models.pairs import subsense
from ..models.suggestions import unknown_name
from ..models.task import Task
from ..reading.sources import SourceFile
from .bootstrap import credited
from .scoring import score_with_intervals

_NO_LABEL = "_"
CHECKED = "checked"


def score_shared_task(files: Sequence[SourceFile], predicted: Mapping[str, str], output: Path | None) -> dict[str, Any]:
    """`predicted` has the labels by pair id. Every row of the gold file counts, and one without a prediction, such as
    a row with masked text, is wrong. `output` gets the same rows with the predicted labels."""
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
    model: Any,
    predict: Any,
    corpus: str,
    *,
    data_dir: Path | None,
    split: str | None,
    task: str | None,
    options: dict[str, Any],
    predictions: Path | None = None,
) -> dict[str, Any]:
    """`predict` is the model's `predict` or stands in for it. The corpus is read with the options that the head was
    trained with, unless `options` says otherwise. A checked sample is scored whole, by the head that has its labels.
    `predictions` is where to write a DISRPT corpus with the predicted labels."""
    if corpus != CHECKED:
        head = model.config.task(task or _head_for(corpus, model.config.tasks))
        options = (head.get("options", {}) if head.get("corpus") == corpus else {}) | options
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
    targets = torch.cat([model.targets(row, head["name"])["labels"] for row in rows])
    results = predict(tqdm(rows, desc="Scoring", delay=2), task=head["name"])
    items = list(results) if is_pairs else [sentence for result in results for sentence in result]
    probabilities = torch.tensor([list(item["scores"].values()) for item in items])
    scores = score_with_intervals(probabilities, targets, head, document_lengths(splits[split]))
    if is_shared_task:
        predicted = {row["id"]: item["label"] for row, item in zip(rows, items, strict=True)}
        scores["shared_task"] = score_shared_task(opened.files, predicted, predictions)
    elif head.get("subsenses"):
        scores |= sense_scores(rows, items)
    return {"corpus": corpus, "split": split, "task": head["name"], **scores}


def sense_scores(rows: Sequence[Mapping[str, Any]], results: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """Over the pairs that have a second-level sense. Either sense of a double one is right. Macro F1 is the mean over
    the senses that these pairs have."""
    gold, predicted = [], []
    for row, result in zip(rows, results, strict=True):
        if senses := [name for name in map(subsense, row["senses"]) if name]:
            gold.append(credited(result["sense"], senses))
            predicted.append(result["sense"] or "")
    if not gold:
        return {}
    macro = float(f1_score(gold, predicted, labels=sorted(set(gold)), average="macro"))
    return {"senses": {"pairs": len(gold), "accuracy": float(accuracy_score(gold, predicted)), "macro_f1": macro}}


def _head_with(labels: list[str], kind: str, config: Any, task: str | None) -> Task:
    """Of several that fit, the first of those with the fewest other labels."""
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
