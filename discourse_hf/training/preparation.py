"""From a recipe to a trainer that is ready to start."""

import gc
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from transformers import AutoConfig, set_seed
from transformers.trainer_utils import IntervalStrategy, TrainOutput

from .. import __version__
from ..corpora.lengths import document_lengths
from ..models.configuration import FORMAT_VERSION
from ..models.errors import UserError
from ..models.stored_files import load_tokenizer
from ..models.task import Task
from ..pretrained.cards import public_name
from ..pretrained.loading import PackagedModel
from .arguments import MultitaskArguments, asks_for_best
from .checkpoints import Checkpoint
from .data import TaskData, load_tasks
from .defaults import Size, large_corpus_form
from .distil.soft_labels import Lessons, further_heads, load_teachers, prepare_lessons
from .low_rank import add_low_rank, require_peft
from .recipe import TASK, Recipe
from .reporting import MEAN_F1, check_best_metric
from .splits import VALIDATION_SHARE
from .trainer import MultitaskTrainer

# The training arguments of a run that leaves nothing behind.
UNSAVED = {"save_strategy": "no", "load_best_model_at_end": False, "push_to_hub": False, "resume_from_checkpoint": None}


@dataclass(frozen=True, kw_only=True)
class PreparedRun:
    """`continued` names the heads that were trained before this run. With `start_is_gone`, the model that a resumed run
    began from has since been replaced, as a bundled one is by a new release."""

    recipe: Recipe
    trainer: MultitaskTrainer
    main: list[TaskData]
    transfer: list[TaskData]
    continued: list[str]
    start_is_gone: bool

    def split(self, name: str) -> dict[str, Any]:
        return _split(self.main, name)

    def train(self) -> TrainOutput:
        if self.transfer:
            self._transfer()
        return self.trainer.train(self.trainer.args.resume_from_checkpoint)

    def _transfer(self) -> None:
        """A run of its own before the main one, in transfer/. Resumed after its end, it only restores its weights."""
        args = self.trainer.args
        stage = {
            "output_dir": str(Path(str(args.output_dir), "transfer")),
            "num_train_epochs": args.transfer_epochs,
            "metric_for_best_model": "primary_f1",
            "early_stopping_patience": None,
            "load_best_model_at_end": False,
            "push_to_hub": False,
        }
        arguments = MultitaskArguments(**{**self.recipe.training, **stage})
        model = self.trainer.model
        _trainer(model, arguments, self.transfer, keep=model.config.task_names).train(bool(args.resume_from_checkpoint))
        # Until that trainer's DDP wrapper is collected, its hooks stay on the weights.
        gc.collect()


def prepare(
    recipe: Recipe,
    args: MultitaskArguments,
    *,
    validate_all: bool = True,
    primary_rows: Any = None,
    validation_share: float | None = None,
) -> PreparedRun:
    """Without `validate_all`, only the primary task and those that pick the best model are evaluated."""
    if recipe.low_rank:
        require_peft()
    checkpoint = Checkpoint.find(Path(str(args.output_dir)), args.resume_from_checkpoint)
    if recipe.distil or recipe.training.get("calibrate") or asks_for_best(recipe.training):
        validation_share = validation_share or VALIDATION_SHARE
    tasks = load_tasks(
        recipe.tasks,
        primary_rows,
        validation_share=validation_share,
        format_version=checkpoint.format_version if checkpoint else FORMAT_VERSION,
    )
    labelled = [task for task in tasks if not task.recipe.is_unlabelled]
    main = [task for task in tasks if not task.recipe.transfer]
    evaluated = [task.head({}) for task in labelled if not task.recipe.transfer]
    check_best_metric(args.metric_for_best_model, evaluated, evaluated[0]["name"])
    if args.do_predict and not _split(main, "test"):
        raise UserError("do_predict scores the test split, and no task has one. Remove do_predict.")
    deciding = str(args.metric_for_best_model).removeprefix("eval_")
    for task in () if validate_all or deciding == MEAN_F1 else main[1:]:
        if not deciding.startswith(f"{task.recipe.name}_"):
            task.splits.pop("validation", None)

    heads = [task.head(recipe.model) for task in labelled]
    teachers = load_teachers(recipe.distil, recipe.model_class) if recipe.distil else {}
    set_seed(args.seed)
    heads += further_heads(teachers, heads)
    model, trained, start_is_gone = _starting_model(recipe, heads, tasks[0].originals, checkpoint)
    if "validation" not in main[0].splits:
        args.eval_strategy, args.load_best_model_at_end, args.metric_for_best_model = IntervalStrategy.NO, False, None
    # Training voids a temperature, so a model that was calibrated is calibrated again unless the recipe says not to.
    calibrated = any("temperature" in trained.get(name, {}) for name in _split(main, "validation"))
    if calibrated and "calibrate" not in recipe.training:
        args.calibrate = True
    for teacher in teachers.values():
        model.config.trained_on = sorted({*model.config.trained_on, *teacher.config.trained_on})
    model.config.package_version = __version__
    if recipe.low_rank:
        add_low_rank(model, recipe.low_rank)
    transfer = [task for task in tasks if task.recipe.transfer]
    lessons = prepare_lessons(recipe.distil, teachers, model, tasks, args) if recipe.distil else None
    trainer = _trainer(model, args, main, lessons, keep=[task.recipe.name for task in transfer])
    trainer.origins.update(
        class_balance={task.name: task.class_balance for task in recipe.tasks if task.class_balance},
        augmented={task.name: task.corpus for task in recipe.tasks if task.augmented},
        start_from=recipe.start_from and public_name(recipe.start_from),
        low_rank=vars(recipe.low_rank) if recipe.low_rank else None,
        distillation=lessons.record if lessons else None,
    )
    return PreparedRun(
        recipe=recipe,
        trainer=trainer,
        main=main,
        transfer=transfer,
        continued=list(trained),
        start_is_gone=start_is_gone,
    )


def _open_settings(recipe: Recipe, primary: Any, checkpoint: Checkpoint | None) -> dict[str, Any]:
    """Those of a new model that the recipe may leave to the primary task's rows, or to the run that it resumes."""
    if checkpoint:
        return checkpoint.model_settings(recipe.model_class.config_class)
    if "sentences" not in primary.features or Size.of_rows(primary).is_small:
        return {}
    return large_corpus_form(AutoConfig.from_pretrained(recipe.encoder), document_lengths(primary))


def _starting_model(
    recipe: Recipe, heads: list[Task], primary: Any, checkpoint: Checkpoint | None
) -> tuple[PackagedModel, dict[str, Task], bool]:
    """The model, by name the entries of the heads that were trained before, and whether `start_from` has changed."""
    if recipe.start_from is None:
        chosen = _open_settings(recipe, primary, checkpoint) | recipe.model
        return recipe.model_class.from_encoder(recipe.encoder, tasks=heads, **chosen), {}, False
    model = recipe.model_class.from_pretrained(recipe.start_from, dtype=torch.float32)
    trained = {task["name"]: task.copy() for task in model.config.tasks}
    begun = _begun_elsewhere(recipe, model, checkpoint) if checkpoint else None
    return _continuing(begun or model, recipe, heads), trained, bool(begun)


def _continuing(model: PackagedModel, recipe: Recipe, heads: list[Task]) -> PackagedModel:
    settings = type(model.config)(encoder_config=model.config.encoder_config, **recipe.model)
    # Token dropout suits the run that chose it, and not, say, one that trains no layer.
    for key in {*recipe.model, "token_dropout"} & set(settings.settings()):
        setattr(model.config, key, getattr(settings, key))
    model.config.check_settings()
    model.config.check_encoder()
    model.add_tasks(heads)
    model.requires_grad_(True).freeze()
    return model.train()


def _begun_elsewhere(recipe: Recipe, start: PackagedModel, checkpoint: Checkpoint) -> PackagedModel | None:
    """The checkpoint's own model, if what its run left alone is not that of `start`."""
    config = start.config_class.from_pretrained(checkpoint.folder)
    model = recipe.model_class.from_pretrained(
        None, config=config, state_dict=checkpoint.weights(), dtype=torch.float32
    )
    model.freeze()
    own, weights = dict(model.encoder.named_parameters()), dict(start.encoder.named_parameters())
    if own.keys() == weights.keys() and all(
        torch.equal(weights[name], weight)
        for name, weight in own.items()
        if recipe.low_rank or not weight.requires_grad
    ):
        return None
    model.tokenizer = load_tokenizer(checkpoint.folder, config.encoder_config)
    return model


def _trainer(
    model: PackagedModel,
    args: MultitaskArguments,
    tasks: list[TaskData],
    lessons: Lessons | None = None,
    keep: Collection[str] = (),
) -> MultitaskTrainer:
    weights = {task.recipe.name: task.recipe.weight for task in tasks}
    train, validation = _split(tasks, "train"), _split(tasks, "validation")
    if lessons:
        train[TASK], weights[TASK] = lessons.rows, lessons.weight
    return MultitaskTrainer(
        model, args, train_dataset=train, eval_dataset=validation, task_weights=weights, keep_heads=keep
    )


def _split(tasks: list[TaskData], name: str) -> dict[str, Any]:
    return {task.recipe.name: task.splits[name] for task in tasks if name in task.splits}
