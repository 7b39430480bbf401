"""This module carries out a recipe's `distil` section, which gives the soft labels that the student trains on."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import cast

import torch
from huggingface_hub.constants import HF_HOME
from torch import Tensor

from ...corpora.catalogue import BUILDERS, open_corpus
from ...corpora.in_memory import Row
from ...evaluation.run_types import DistillationRecord, TeacherRecord, TextCounts
from ...models.base import DiscourseModel
from ...models.errors import UserError
from ...models.task import Task, effective_thresholds
from ...pretrained.cards import public_name
from ..arguments import MultitaskArguments
from ..batches import soft_labels_of
from ..cache import cache_for
from ..data import TaskData
from ..kinds import KINDS
from ..recipe import DistilRecipe
from ..reporting import encoder_name
from .teacher import Teacher, label_rows
from .text import most_similar, without_overlap

logger = logging.getLogger(__name__)

# These keys define a head's labels. The others describe its training and its auxiliary outputs.
_HEAD_KEYS = ("name", "labels", "type", "thresholds", "corpus", "options", "meanings")


@dataclass(frozen=True, kw_only=True)
class SoftLabels:
    """The rows that teachers have labelled, with their weight among the tasks and the record for the model's card."""

    rows: Sequence[Row]
    weight: float
    record: DistillationRecord


def load_teachers(recipe: DistilRecipe, model_class: type[DiscourseModel]) -> dict[str, DiscourseModel]:
    """Load the recipe's teachers, by name."""
    return {name: model_class.from_pretrained(name, dtype=torch.float32) for name in recipe.teachers}


def further_heads(teachers: Mapping[str, DiscourseModel], heads: Sequence[Task]) -> list[Task]:
    """Return an untrained copy of each teacher's head that is not already among the student's `heads`."""
    found = {task["name"]: task for teacher in reversed(list(teachers.values())) for task in teacher.config.tasks}
    for head in heads:
        found.pop(head["name"], None)
    return list(map(_untrained_copy, found.values()))


def _untrained_copy(task: Task) -> Task:
    """Return the entry for a new head that has the labels of a teacher's head."""
    copy = cast(Task, {key: value for key, value in task.items() if key in _HEAD_KEYS})
    if task["type"] == "multilabel":
        # The copy has no class weights, which the teacher's thresholds allow for.
        copy["thresholds"] = effective_thresholds(task)
    return copy


def label_with_teachers(
    recipe: DistilRecipe,
    teachers: Mapping[str, DiscourseModel],
    student: DiscourseModel,
    tasks: Sequence[TaskData],
    args: MultitaskArguments,
) -> SoftLabels:
    """Choose the unlabelled text, and give each row the mean of the teachers' probabilities."""
    orders = _label_orders(teachers, student)
    rows, counts = _chosen_text(recipe, tasks)
    store = Path(recipe.labels_dir or Path(HF_HOME, "discourse_hf", "teacher_labels")).expanduser()
    device = "cpu" if recipe.fast else args.device
    labellers = {name: Teacher(model.to(device), store, fast=recipe.fast) for name, model in teachers.items()}
    cache = cache_for(student, args)
    if cache and [teacher for teacher in labellers.values() if teacher.share_cache(cache)]:
        student.to(args.device)
        cache.build(student.encode(rows), progress=not args.disable_tqdm)
    answers = [
        [{head: row[head][:, order] for head, order in orders[name].items()} for row in labels]
        for name, labels in zip(
            labellers, label_rows(list(labellers.values()), rows, progress=not args.disable_tqdm), strict=True
        )
    ]
    names: list[TeacherRecord] = [
        {"name": public_name(name), "encoder": encoder_name(teacher.model.config), "digest": teacher.folder.name}
        for name, teacher in labellers.items()
    ]
    taught: list[Row] = [{**row, "soft_labels": _mean(given)} for row, *given in zip(rows, *answers, strict=True)]
    if recipe.makes_excerpts:
        primary = student.config.task(None)
        taught = recipe.with_excerpts(taught, primary["labels"], primary["name"])
    # By default an epoch passes over the text once.
    weight = recipe.weight or tasks[0].recipe.weight * len(taught) / len(tasks[0].splits["train"])
    record: DistillationRecord = {
        "teachers": names,
        "heads": list(soft_labels_of(taught[0])),
        "weight": weight,
        "corpus": recipe.corpus,
        "sources": recipe.sources,
        **counts,
    }
    return SoftLabels(rows=taught, weight=weight, record=record)


def _mean(answers: Sequence[Mapping[str, Tensor]]) -> dict[str, Tensor]:
    """Return each head's mean over the teachers that have it."""
    heads = dict.fromkeys(head for answer in answers for head in answer)
    return {head: torch.stack([answer[head] for answer in answers if head in answer]).mean(0) for head in heads}


def _label_orders(teachers: Mapping[str, DiscourseModel], student: DiscourseModel) -> dict[str, dict[str, list[int]]]:
    """Return, by teacher and head, where each of the student's labels stands among the teacher's."""
    orders: dict[str, dict[str, list[int]]] = {name: {} for name in teachers}
    for name, teacher in teachers.items():
        if (primary := student.config.task_names[0]) not in teacher.config.task_names:
            raise UserError(
                f"the teacher {name} has no head for the first task, {primary!r}. Give that task the name of one of "
                f"its heads: {', '.join(teacher.config.task_names)}."
            )
        for theirs in teacher.config.tasks:
            ours = student.config.task(theirs["name"])
            if (ours["type"], set(ours["labels"])) != (theirs["type"], set(theirs["labels"])):
                raise UserError(
                    f"the head {ours['name']!r} of the teacher {name} is {theirs['type']} with the labels "
                    f"{', '.join(theirs['labels'])}; the student's is {ours['type']} with {', '.join(ours['labels'])}. "
                    "Use the corpus and the options that the teacher was trained on."
                )
            orders[name][ours["name"]] = [*map(theirs["labels"].index, ours["labels"])]
    return orders


def _chosen_text(recipe: DistilRecipe, tasks: Sequence[TaskData]) -> tuple[list[Row], TextCounts]:
    """Return the rows for the teachers to label, with counts of those that were found and left out."""
    splits = open_corpus(recipe.corpus, recipe.data_dir, **recipe.options).splits
    kind, schema = tasks[0].recipe.kind, BUILDERS[recipe.corpus].schema
    if "train" not in splits:
        raise UserError(f"the text in distil has no train split, only {', '.join(splits)}. Check its data_dir.")
    found = kind.unlabelled_rows(splits["train"].select_columns(list(KINDS[schema].text_columns)).to_list(), schema)
    held_out = (row for task in tasks for name, split in task.splits.items() if name != "train" for row in split)
    rows, unit = without_overlap(kind, found, held_out), f"{kind.row_name}s"
    overlapping = len(found) - len(rows)
    logger.warning(
        "distil: left out %d of %d %s, which overlap a validation or test split", overlapping, len(found), unit
    )
    if len(rows) <= recipe.skip:
        raise UserError(f"no {unit} are left for the teachers to label. Name other text under data_dir in distil.")
    if recipe.skip or (recipe.sample or len(rows)) < len(rows):
        rows = most_similar(kind, rows, tasks[0].originals, recipe.skip + (recipe.sample or len(rows)))[recipe.skip :]
    return rows, {"unit": unit, "found": len(found), "overlapping": overlapping, "labelled": len(rows)}
