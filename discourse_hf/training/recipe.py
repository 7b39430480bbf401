"""A recipe: the encoder, the model's settings, the tasks and the training arguments of one run."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..corpora.errors import unknown_name
from ..corpora.loading import BUILDERS, check_corpus
from ..corpora.schema import UNLABELLED
from ..corpora.settings import checked, field_types
from ..models.base import DiscourseModel
from ..models.kinds import MODELS
from .arguments import MultitaskArguments
from .sampler import check_weights

_LENGTH_RULES = ("cut", "match", "keep")
BUNDLED = "bundled"
# The settings that shape no weight and no input, and so can differ from those that a model was first trained with.
_RETRAINABLE = ("trainable_layers", "frozen_dropout", "label_smoothing")


@dataclass(frozen=True, kw_only=True)
class TaskRecipe:
    corpus: str
    name: str
    weight: float = 1.0
    data_dir: str | None = None
    options: dict[str, Any] = field(default_factory=dict)
    lengths: str = "cut"
    class_balance: float = 0.0
    transfer: bool = False
    meanings: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        check_corpus(self.corpus, self.options)
        if BUILDERS[self.corpus].task_type == UNLABELLED:
            raise ValueError(f"{self.corpus} has no labels, so it cannot be a task.")
        if self.lengths not in _LENGTH_RULES:
            raise ValueError(unknown_name("value of lengths", self.lengths, _LENGTH_RULES))
        if not 0 <= self.class_balance <= 1:
            raise ValueError(f"class_balance of task {self.name!r} is {self.class_balance}; it must be from 0 to 1.")


@dataclass(frozen=True, kw_only=True)
class LowRank:
    rank: int = 32
    alpha: float = 64

    def __post_init__(self) -> None:
        if self.rank < 1 or not self.alpha > 0:
            raise ValueError(f"low_rank has rank {self.rank} and alpha {self.alpha}; both must be above 0.")


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """`tasks` leaves out those of weight 0, so that they cost nothing."""

    encoder: str
    start_from: str | None
    model_class: type[DiscourseModel]
    model: dict[str, Any]
    low_rank: LowRank | None
    tasks: list[TaskRecipe]
    training: dict[str, Any]


_SECTIONS = {
    "encoder": str,
    "start_from": str | None,
    "model": dict | None,
    "low_rank": dict | None,
    "tasks": list,
    "training": dict | None,
}


def training_keys() -> dict[str, Any]:
    return {**field_types(MultitaskArguments), "resume_from_checkpoint": bool | str | None}


def parse_recipe(raw: object, *, name: str) -> Recipe:
    """Check everything that needs neither a corpus nor a model. `name` names the default output folder."""
    sections = checked(raw, _SECTIONS, "recipe")
    tasks = [_parse_task(task, number) for number, task in enumerate(sections.get("tasks") or [], 1)]
    if not tasks:
        raise ValueError("the recipe has no tasks. Add, for example: tasks: [{corpus: news_discourse}]")
    if tasks[0].transfer:
        raise ValueError(f"the first task, {tasks[0].name!r}, is the primary one, so it cannot be a transfer task.")
    schemas = {BUILDERS[task.corpus].schema: task.corpus for task in tasks}
    if len(schemas) > 1:
        raise ValueError(f"{schemas['documents']} labels sentences and {schemas['pairs']} labels pairs. Use one kind.")
    model_class = MODELS[next(iter(schemas))]
    model = checked(sections.get("model") or {}, model_class.config_class.settings(), "model")
    config = model_class.config_class(tasks=[{"name": task.name, "labels": ["?"]} for task in tasks], **model)
    check_weights({task.name: task.weight for task in tasks})
    low_rank = None
    if sections.get("low_rank") is not None:
        low_rank = LowRank(**checked(sections["low_rank"], field_types(LowRank), "low_rank"))
        if config.trainable_layers in (0, "all"):
            raise ValueError("low_rank updates the top layers: set the model's trainable_layers to 1 or more.")
    if sections.get("start_from"):
        fixed = [key for key in ("encoder", "low_rank") if sections.get(key)]
        if fixed := fixed + [key for key in model if key not in _RETRAINABLE]:
            raise ValueError(
                f"start_from takes a trained model as it is, so {fixed[0]} cannot be set. Remove it. "
                f"Under model, only {', '.join(_RETRAINABLE)} can change."
            )
    training = checked(sections.get("training") or {}, training_keys(), "training")
    return Recipe(
        encoder=sections.get("encoder", "FacebookAI/roberta-base"),
        start_from=sections.get("start_from"),
        model_class=model_class,
        model=model,
        low_rank=low_rank,
        tasks=[task for task in tasks if task.weight],
        training={"output_dir": str(Path("runs", name)), **training},
    )


def _parse_task(raw: object, number: int) -> TaskRecipe:
    values = checked(raw, field_types(TaskRecipe), f"task {number}")
    if "corpus" not in values:
        raise ValueError(f"task {number} names no corpus. Add, for example: corpus: news_discourse")
    return TaskRecipe(**{"name": values["corpus"], **values})
