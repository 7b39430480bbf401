"""From a recipe's tasks to their splits."""

import logging
import random
from dataclasses import dataclass
from typing import Any

from datasets import Dataset

from ..corpora.lengths import cut_to_lengths, document_lengths, match_lengths
from ..corpora.loading import Corpus, open_corpus
from ..corpora.schema import label_names
from .recipe import TaskRecipe

logger = logging.getLogger(__name__)

# Fixed, so that runs with different seeds see the same data and share the frozen-layer cache.
_DATA_SEED = 0
_VALIDATION_SHARE = 0.1
_LENGTH_RULES = {"cut": cut_to_lengths, "match": match_lengths}


@dataclass(frozen=True, kw_only=True)
class TaskData:
    recipe: TaskRecipe
    corpus: Corpus
    splits: dict[str, Dataset]

    def head(self) -> dict[str, Any]:
        """The task's entry in the model's config."""
        labels = label_names(self.splits["train"])
        source = {"corpus": self.recipe.corpus, "options": self.recipe.options}
        return {"name": self.recipe.name, "labels": labels, "type": self.corpus.task_type, **source}


def load_tasks(recipes: list[TaskRecipe]) -> list[TaskData]:
    tasks: list[TaskData] = []
    for recipe in recipes:
        corpus = open_corpus(recipe.corpus, recipe.data_dir, **recipe.options)
        splits = {str(name): dataset for name, dataset in corpus.splits.items()}
        if "train" not in splits:
            raise ValueError(f"task {recipe.name!r} has no train split, only {', '.join(splits)}. Check its data_dir.")
        if "validation" not in splits:
            splits |= _hold_out(splits["train"], recipe.name)
        if tasks and recipe.lengths in _LENGTH_RULES:
            before, primary = len(splits["train"]), document_lengths(tasks[0].splits["train"])
            splits["train"] = _LENGTH_RULES[recipe.lengths](splits["train"], primary, seed=_DATA_SEED)
            logger.warning(
                "%s: 'lengths: %s' turns %d training documents into %d",
                recipe.name,
                recipe.lengths,
                before,
                len(splits["train"]),
            )
        tasks.append(TaskData(recipe=recipe, corpus=corpus, splits=splits))
    return tasks


def _hold_out(dataset: Dataset, name: str) -> dict[str, Dataset]:
    if len(dataset) < 2:
        raise ValueError(f"task {name!r} has one document. It needs at least two: one to train on and one to validate.")
    order = list(range(len(dataset)))
    random.Random(_DATA_SEED).shuffle(order)
    count = max(1, round(len(dataset) * _VALIDATION_SHARE))
    logger.warning("%s has no validation split: holding out %d of its %d documents", name, count, len(dataset))
    parts = {"validation": order[:count], "train": order[count:]}
    return {split: dataset.select(sorted(indices), keep_in_memory=True) for split, indices in parts.items()}
