"""A recipe: the encoder, the model's settings, the tasks, the teachers and the training arguments of one run."""

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, cast

from ..corpora.catalogue import BUILDERS, check_corpus
from ..corpora.schema import UNLABELLED
from ..corpora.settings import checked, field_types
from ..models.errors import UserError
from ..models.losses import DICE_LOSSES
from ..models.suggestions import check_choice, unknown_name
from ..models.task import Task
from ..pretrained.loading import MODELS, PackagedModel
from ..reading.cells import label_name
from .arguments import MultitaskArguments
from .batches import check_weights
from .excerpts import Excerpts
from .kinds import KINDS, ModelKind

# The name under which the teachers' labels are one more training task.
TASK = "distillation"
_LENGTH_RULES = ("cut", "match", "keep")
# The settings that shape no weight and no input, and so can differ from those that a model was first trained with.
_RETRAINABLE = ("trainable_layers", "frozen_dropout", "token_dropout", "label_smoothing", "language")


@dataclass(frozen=True, kw_only=True)
class DistilRecipe(Excerpts):
    """The `distil` section of a recipe. `docs/distillation.md` describes its keys."""

    teachers: list[str] = field(default_factory=list)
    corpus: str = "articles"
    data_dir: str | None = None
    options: dict[str, Any] = field(default_factory=dict)
    sources: dict[str, str] = field(default_factory=dict)
    sample: int | None = None
    skip: int = 0
    weight: float | None = None
    fast: bool = False
    labels_dir: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_corpus(self.corpus, self.options)
        if not self.teachers or not all(isinstance(name, str) and name for name in self.teachers):
            raise UserError("distil needs the names of its teachers, as in teachers: [bundled, runs/large/model].")
        if self.skip < 0:
            raise UserError(f"skip in distil is {self.skip}; it must be 0 or more.")
        for name in ("sample", "weight"):
            if getattr(self, name) is not None and not 0 < getattr(self, name) < math.inf:
                raise UserError(f"{name} in distil is {getattr(self, name)}; it must be above 0.")


@dataclass(frozen=True, kw_only=True)
class TaskRecipe(Excerpts):
    """One entry under a recipe's `tasks`. `docs/recipes.md` describes its keys."""

    corpus: str
    name: str
    weight: float = 1.0
    data_dir: str | list[str] | None = None
    options: dict[str, Any] = field(default_factory=dict)
    lengths: str | None = None
    class_balance: float | None = None
    transfer: bool = False
    meanings: dict[str, str] = field(default_factory=dict)
    head: str = "linear"
    clusters: list[list[str]] = field(default_factory=list)
    loss: str = "cross_entropy"
    frozen_head: bool = False
    augmented: str | None = None
    copies: int | None = None
    ratio: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_corpus(self.corpus, self.options)
        if self.makes_excerpts and (self.is_unlabelled or not self.kind.has_documents):
            raise UserError(
                f"without_headline and openings are for labelled documents. Remove them from {self.name!r}."
            )
        self._check_augmentation()
        self.kind.check_aligned(class_balance=self.class_balance)
        check_choice("loss", self.loss, ("cross_entropy", *DICE_LOSSES))
        if self.lengths not in (None, *_LENGTH_RULES):
            raise UserError(unknown_name("value of lengths", self.lengths, _LENGTH_RULES))
        if not 0 <= (self.class_balance or 0) <= 1:
            raise UserError(f"class_balance of task {self.name!r} is {self.class_balance}; it must be from 0 to 1.")

    @property
    def kind(self) -> ModelKind:
        return KINDS[BUILDERS[self.corpus].schema]

    @property
    def is_unlabelled(self) -> bool:
        return BUILDERS[self.corpus].task_type == UNLABELLED

    def head_settings(self) -> dict[str, Any]:
        """Return the settings of the task's head that differ from the defaults."""
        clusters = [[*map(label_name, map(str, c))] if isinstance(c, list) else c for c in self.clusters]
        given = {"head": self.head, "clusters": clusters, "loss": self.loss, "frozen_head": self.frozen_head}
        return {key: value for key, value in given.items() if value and value != getattr(TaskRecipe, key, None)}

    def _check_augmentation(self) -> None:
        place = f"task {self.name!r}"
        if self.is_unlabelled and not self.augmented:
            raise UserError(
                f"{self.corpus} has no labels, so it is a task only with paraphrases. Make them with discourse-hf "
                "augment, and name the file under augmented."
            )
        if self.is_unlabelled and (self.head_settings() or self.class_balance or self.meanings or self.transfer):
            raise UserError(f"{place} has no labels and no head. Remove its keys about them.")
        if self.augmented and not self.kind.has_documents:
            raise UserError(f"{place} holds {self.kind.row_name}s, and augmented is for documents. Remove it.")
        if self.copies is not None and (self.copies < 1 or not self.augmented):
            raise UserError(f"copies of {place} is {self.copies}; it must be 1 or more, and needs augmented.")
        if self.ratio is not None and not (self.is_unlabelled and 0 < self.ratio < math.inf):
            raise UserError(f"ratio of {place} is {self.ratio}; it must be above 0, and is for unlabelled corpora.")


@dataclass(frozen=True, kw_only=True)
class LowRank:
    """The `low_rank` section of a recipe."""

    rank: int = 32
    alpha: float = 64

    def __post_init__(self) -> None:
        if self.rank < 1 or not self.alpha > 0:
            raise UserError(f"low_rank has rank {self.rank} and alpha {self.alpha}; both must be above 0.")


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """What the user wrote, validated. `tasks` leaves out those of weight 0, so that they cost nothing."""

    encoder: str | None
    start_from: str | None
    model_class: type[PackagedModel]
    model: dict[str, Any]
    low_rank: LowRank | None
    tasks: list[TaskRecipe]
    training: dict[str, Any]
    distil: DistilRecipe | None = None
    eight_bit: bool = False
    folds: int | None = None
    group_by: str | None = None
    hold_out_run: bool = True

    @property
    def kind(self) -> ModelKind:
        return self.tasks[0].kind


_SECTIONS = {
    "encoder": str,
    "start_from": str | None,
    "model": dict | None,
    "low_rank": dict | None,
    "eight_bit": bool,
    "folds": int | None,
    "group_by": str | None,
    "hold_out_run": bool,
    "tasks": list,
    "distil": dict | None,
    "training": dict | None,
}


def training_keys() -> dict[str, Any]:
    """Return the type of each key of a recipe's `training` section."""
    return {**field_types(MultitaskArguments), "resume_from_checkpoint": bool | str | None}


def parse_recipe(raw: object, *, name: str) -> Recipe:
    """Check everything that needs neither a corpus nor a model. `name` names the default output folder."""
    sections = checked(raw, _SECTIONS, "recipe")
    tasks = [_parse_task(task, number) for number, task in enumerate(sections.get("tasks") or [], 1)]
    if not tasks:
        raise UserError("the recipe has no tasks. Add, for example: tasks: [{corpus: news_discourse}]")
    if tasks[0].transfer or tasks[0].is_unlabelled:
        kind = "a transfer task" if tasks[0].transfer else "unlabelled"
        raise UserError(f"the first task, {tasks[0].name!r}, is the primary one, so it cannot be {kind}.")
    if len(corpora := {task.kind.unit_name: task.corpus for task in tasks}) > 1:
        mixed = " and ".join(f"{corpus} labels {unit}s" for unit, corpus in corpora.items())
        raise UserError(f"{mixed}. Use one kind.")
    tasks[0].kind.check_aligned(folds=sections.get("folds"), distil=sections.get("distil"))
    model_class = MODELS[tasks[0].kind.schema]
    model = checked(sections.get("model") or {}, model_class.config_class.settings(), "model")
    config = model_class.config_class(tasks=list(map(_provisional_head, tasks)), **model)
    check_weights({task.name: task.weight for task in tasks})
    low_rank = None
    if sections.get("low_rank") is not None:
        low_rank = LowRank(**checked(sections["low_rank"], field_types(LowRank), "low_rank"))
        layers = config.trainable_layers
        if layers in (0, "all", []) or (isinstance(layers, list) and 0 in layers):
            raise UserError("low_rank updates layers above the embeddings: set trainable_layers to 1 or more.")
        if sections.get("eight_bit"):
            raise UserError("low_rank and eight_bit are two ways to store a model in less room. Keep one.")
    if sections.get("start_from"):
        fixed = ["encoder"] if sections.get("encoder") else []
        if fixed := fixed + [key for key in model if key not in _RETRAINABLE]:
            raise UserError(
                f"start_from takes a trained model as it is, so {fixed[0]} cannot be set. Remove it. "
                f"Under model, only {', '.join(_RETRAINABLE)} can change."
            )
    if sections.get("group_by") and sections.get("folds") is None:
        raise UserError("group_by keeps a group of documents in one fold. Add --folds 5, or remove it.")
    training = checked(sections.get("training") or {}, training_keys(), "training")
    return Recipe(
        encoder=sections.get("encoder"),
        start_from=sections.get("start_from"),
        model_class=model_class,
        model=model,
        low_rank=low_rank,
        tasks=[task for task in tasks if task.weight],
        training={"output_dir": str(Path("runs", name)), **training},
        distil=None if sections.get("distil") is None else _parse_distil(sections["distil"], tasks),
        eight_bit=sections.get("eight_bit", False),
        folds=sections.get("folds"),
        group_by=sections.get("group_by"),
        hold_out_run=sections.get("hold_out_run", True),
    )


def _parse_distil(raw: object, tasks: list[TaskRecipe]) -> DistilRecipe:
    distil = DistilRecipe(**checked(raw, field_types(DistilRecipe), "distil"))
    if any(task.name == TASK for task in tasks):
        raise UserError(f"the teachers' labels train under the name {TASK!r}. Give your task another.")
    kind = tasks[0].kind
    if not kind.has_documents and (distil.fast or distil.makes_excerpts):
        raise UserError("fast, without_headline and openings in distil are for taggers. Remove them.")
    kind.check_unlabelled_schema(distil.corpus, BUILDERS[distil.corpus].schema)
    return distil


def _provisional_head(task: TaskRecipe) -> Task:
    """Return as much of the head's entry as can be checked before the corpus is read."""
    settings: dict[str, Any] = task.head_settings() | ({"class_weights": [1.0]} if task.class_balance else {})
    listed = [label for cluster in settings.get("clusters", []) if isinstance(cluster, list) for label in cluster]
    return cast(Task, {"name": task.name, "labels": list(dict.fromkeys(listed)) or ["?"], **settings})


def _parse_task(raw: object, number: int) -> TaskRecipe:
    values = checked(raw, field_types(TaskRecipe), f"task {number}")
    if "corpus" not in values:
        raise UserError(f"task {number} names no corpus. Add, for example: corpus: news_discourse")
    return TaskRecipe(**{"name": values["corpus"], **values})
