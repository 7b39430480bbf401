"""From a recipe's tasks to their splits."""

import logging
from collections import Counter
from dataclasses import dataclass
from typing import Any, cast

from datasets import Dataset

from ..corpora.catalogue import Corpus, open_corpus
from ..corpora.lengths import cut_to_lengths, document_lengths, match_lengths
from ..corpora.schema import label_names, labels_of
from ..models.configuration import FORMAT_VERSION
from ..models.errors import UserError
from ..models.pairs import subsense
from ..models.suggestions import check_choice
from ..models.task import Task
from ..reading.cells import label_name
from .augment.copies import labelled_copies, unlabelled_copies
from .defaults import Size, weights_for_counts
from .recipe import TaskRecipe
from .splits import DATA_SEED, VALIDATION_SHARE, hold_out, owners_of

logger = logging.getLogger(__name__)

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
        if (exponent := self.recipe.class_balance) is not None:
            found = Counter(label for row in self.splits["train"] for label in labels_of(row))
            counts = [found[index] for index in range(len(labels))]
            side["class_weights"] = weights_for_counts(counts, exponent) if exponent else []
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


def load_tasks(
    recipes: list[TaskRecipe],
    primary_rows: Dataset | None = None,
    *,
    validation_share: float | None = None,
    format_version: int = FORMAT_VERSION,
) -> list[TaskData]:
    """`primary_rows` take the place of the first task's training and validation splits.

    A task without a validation split gives up a tenth of its documents. The first gives up `validation_share`, and by
    default none if a tenth is too few to choose by. A resumed run gives the `format_version` that it began under:
    version 1 always held documents out, by their ids, and cut the auxiliary ones.
    """
    tasks: list[TaskData] = []
    primary: Any = None
    for recipe in recipes:
        corpus = open_corpus(recipe.corpus, recipe.data_dir, **recipe.options)
        splits = {str(name): dataset for name, dataset in corpus.splits.items()}
        if primary is None and primary_rows is not None:
            splits["train"] = primary_rows
            splits.pop("validation", None)
        rule = recipe.lengths or ("cut" if format_version == 1 else "keep")
        if "train" not in splits:
            raise UserError(f"task {recipe.name!r} has no train split, only {', '.join(splits)}. Check its data_dir.")
        if "validation" not in splits and not recipe.is_unlabelled:
            share = (validation_share if primary is None else None) or VALIDATION_SHARE
            cut = hold_out(splits["train"], recipe.name, share, by_id=format_version == 1)
            if primary is not None or validation_share or format_version == 1 or _can_spare(cut):
                held, kept = (len(set(owners_of(cut[name]))) for name in ("validation", "train"))
                logger.warning(
                    "%s has no validation split: holding out %d of its %d documents", recipe.name, held, held + kept
                )
                splits |= cut
        originals = splits["train"]
        if primary is None:
            primary = splits["train"]
        elif corpus.task_type != "relation" and rule in _LENGTH_RULES:
            before, lengths = len(splits["train"]), document_lengths(primary)
            splits["train"] = _LENGTH_RULES[rule](splits["train"], lengths, seed=DATA_SEED)
            logger.warning(
                "%s: 'lengths: %s' turns %d training documents into %d",
                recipe.name,
                rule,
                before,
                len(splits["train"]),
            )
        if recipe.is_unlabelled:
            splits = {"train": unlabelled_copies(splits["train"], recipe, len(primary))}
        elif recipe.augmented:
            splits["train"] = labelled_copies(splits["train"], recipe)
        if recipe.makes_excerpts:
            rows = recipe.with_excerpts(splits["train"], label_names(splits["train"]))
            splits["train"] = Dataset.from_list(rows, splits["train"].features)
        tasks.append(TaskData(recipe=recipe, corpus=corpus, splits=splits, originals=originals))
    return tasks


def _can_spare(cut: dict[str, Dataset]) -> bool:
    is_pairs = "sentences" not in cut["train"].features
    return is_pairs or Size.of_rows(cut["validation"]).is_steady or not Size.of_rows(cut["train"]).is_small
