"""From a recipe's tasks to their splits."""

import logging
import random
from collections import Counter
from dataclasses import dataclass
from typing import Any, cast

from datasets import Dataset

from ..corpora.labelling.labels import label_name
from ..corpora.lengths import cut_to_lengths, document_lengths, match_lengths
from ..corpora.loading import Corpus, open_corpus
from ..corpora.schema import label_names
from ..models.pairs import subsense
from ..models.suggestions import check_choice
from ..models.task import Task
from .augment.copies import labelled_copies, unlabelled_copies
from .balance import class_weights
from .recipe import TaskRecipe

logger = logging.getLogger(__name__)

# Fixed, so that runs with different seeds see the same data and share the frozen-layer cache.
_DATA_SEED = 0
_VALIDATION_SHARE = 0.1
_LENGTH_RULES = {"cut": cut_to_lengths, "match": match_lengths}


@dataclass(frozen=True, kw_only=True)
class TaskData:
    """`originals` is the training split before any document of it is cut, copied or shortened."""

    recipe: TaskRecipe
    corpus: Corpus
    splits: dict[str, Any]
    originals: Dataset

    def head(self, settings: dict[str, Any]) -> Task:
        """The task's entry in the config of a model with these `settings`."""
        labels = label_names(self.splits["train"])
        side = self._side_outputs(settings) if self.corpus.task_type == "relation" else {}
        if self.recipe.class_balance:
            side["class_weights"] = class_weights(self.splits["train"], self.recipe.class_balance)
        if self.recipe.meanings:
            side["meanings"] = {label_name(label): str(text) for label, text in self.recipe.meanings.items()}
            for label in side["meanings"]:
                check_choice(f"label in the meanings of {self.recipe.name}", label, labels)
        recipe = self.recipe
        head = Task(
            name=recipe.name, labels=labels, type=self.corpus.task_type, corpus=recipe.corpus, options=recipe.options
        )
        return cast(Task, {**head, **side, **recipe.head_settings()})

    def _side_outputs(self, settings: dict[str, Any]) -> dict[str, Any]:
        """What a pair task predicts beside its label. In transfer, the removed connective is always among it."""
        train, side = self.splits["train"], dict[str, Any]()
        if self.recipe.transfer or settings.get("connective_weight"):
            counts = Counter(name.lower() for name in train["connective"] if name)
            side["connectives"] = sorted(name for name, count in counts.items() if count > 1)
        if self.recipe.transfer:
            side["connective_weight"] = 1.0
        if settings.get("hierarchy_weight"):
            side["subsenses"] = sorted({name for senses in train["senses"] for name in map(subsense, senses) if name})
        if side and not any(side.get(key) for key in ("connectives", "subsenses")):
            logger.warning("%s has no connectives or second-level senses to predict on the side", self.recipe.name)
        return side


def load_tasks(recipes: list[TaskRecipe], primary_splits: dict[str, Dataset] | None = None) -> list[TaskData]:
    """`primary_splits` take the place of the first task's own training and validation splits."""
    tasks: list[TaskData] = []
    primary: Any = None
    for recipe in recipes:
        corpus = open_corpus(recipe.corpus, recipe.data_dir, **recipe.options)
        splits = {str(name): dataset for name, dataset in corpus.splits.items()}
        if primary is None and primary_splits:
            splits |= primary_splits
        if "train" not in splits:
            raise ValueError(f"task {recipe.name!r} has no train split, only {', '.join(splits)}. Check its data_dir.")
        if "validation" not in splits and not recipe.is_unlabelled:
            splits |= hold_out(splits["train"], recipe.name)
        originals = splits["train"]
        if primary is None:
            primary = splits["train"]
        elif corpus.task_type != "relation" and recipe.lengths in _LENGTH_RULES:
            before, lengths = len(splits["train"]), document_lengths(primary)
            splits["train"] = _LENGTH_RULES[recipe.lengths](splits["train"], lengths, seed=_DATA_SEED)
            logger.warning(
                "%s: 'lengths: %s' turns %d training documents into %d",
                recipe.name,
                recipe.lengths,
                before,
                len(splits["train"]),
            )
        if recipe.is_unlabelled:
            splits = {"train": unlabelled_copies(splits["train"], recipe, len(primary))}
        elif recipe.augmented:
            splits["train"] = labelled_copies(splits["train"], recipe)
        if recipe.makes_excerpts:
            splits["train"] = Dataset.from_list(recipe.with_excerpts(splits["train"]), splits["train"].features)
        tasks.append(TaskData(recipe=recipe, corpus=corpus, splits=splits, originals=originals))
    return tasks


def owners_of(dataset: Dataset) -> list[str]:
    """Each row's document."""
    return list(dataset["doc_id" if "doc_id" in dataset.features else "id"])


def hold_out(dataset: Dataset, name: str) -> dict[str, Dataset]:
    """By document, so that two pairs that share a sentence stay on one side."""
    owners = owners_of(dataset)
    documents = list(dict.fromkeys(owners))
    if len(documents) < 2:
        raise ValueError(f"task {name!r} has one document. It needs at least two: one to train on and one to validate.")
    held = set(random.Random(_DATA_SEED).sample(documents, max(1, round(len(documents) * _VALIDATION_SHARE))))
    logger.warning("%s has no validation split: holding out %d of its %d documents", name, len(held), len(documents))
    return {
        split: dataset.select([i for i, owner in enumerate(owners) if (owner in held) == is_held], keep_in_memory=True)
        for split, is_held in (("train", False), ("validation", True))
    }
