"""This module gathers what `make_plan` needs to know, from a recipe or from a model with its data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import cast

from transformers import AutoConfig

from ..models.configuration import UNPADDED_TYPES
from ..models.errors import UserError
from ..models.task import Task
from ..models.training_record import TrainingRecord
from ..pretrained.loading import PackagedModel
from .arguments import MultitaskArguments
from .checkpoints import CHECKPOINT_VERSION, Checkpoint
from .data import TaskCorpus
from .defaults import Size
from .earlier_runs import HOLD_OUT_RULES, options_as_begun, rows_as_begun
from .kinds import kind_of_model
from .low_rank import require_peft
from .model_setup import language_of_rows
from .plan import Plan, TaskFacts, has_own_loss, make_plan, resumed_plan
from .recipe import Recipe, TaskRecipe
from .reporting import check_best_metric
from .starts import Start

_BASE_WIDTH = 768


@dataclass(frozen=True, kw_only=True)
class PlannedRun:
    """A recipe with its corpora and its plan.

    Attributes:
        checkpoint: The checkpoint that the run resumes, if it does.
        knows_what_was_learnt: Whether the starting model and the teachers have whole records of their training texts.
    """

    recipe: Recipe
    plan: Plan
    corpora: list[TaskCorpus]
    checkpoint: Checkpoint | None
    knows_what_was_learnt: bool


def plan_recipe(recipe: Recipe, args: MultitaskArguments) -> PlannedRun:
    """Read a recipe's corpora, and make the plan of its run."""
    if recipe.low_rank:
        require_peft()
    folder, kind = Path(str(args.output_dir)), recipe.kind
    checkpoint = Checkpoint.find(folder, args.resume_from_checkpoint)
    if checkpoint is None and args.resume_from_checkpoint:
        checkpoint = Checkpoint.find(folder / "transfer", True)
    corpora = [_open_as_begun(task, checkpoint) for task in recipe.tasks]
    _check_against_corpora(args, corpora)

    record = _record_of_sources(recipe)
    corpora = [corpus.with_learnt_documents(kind, record).without_leaks(kind) for corpus in corpora]
    hold_out_rule = HOLD_OUT_RULES.get(checkpoint.format_version) if checkpoint else None
    facts = [corpus.facts(kind, hold_out_rule) for corpus in corpora if not corpus.recipe.is_unlabelled]
    choices = replace(
        args.choices(),
        start=_named_start(recipe),
        model_settings=recipe.model,
        needs_validation=bool(recipe.distil or args.calibrate or args.asks_for_best_epoch),
        hold_out_run=recipe.hold_out_run and recipe.folds is None,
    )
    language = None
    if choices.start is None:
        language = cast(str | None, recipe.model.get("language")) or language_of_rows(
            kind, [one.splits["train"] for one in corpora]
        )
    plan = make_plan(kind, choices, facts, language=language, on_gpu=not args.use_cpu)
    if checkpoint:
        plan = resumed_plan(checkpoint.plan(plan, facts), plan, choices, facts)
    return PlannedRun(
        recipe=recipe, plan=plan, corpora=corpora, checkpoint=checkpoint, knows_what_was_learnt=record.is_known
    )


def plan_for_model(
    model: PackagedModel,
    args: MultitaskArguments,
    train: Mapping[str, Size],
    validation: Mapping[str, Size],
    *,
    has_users_loss: bool,
    checkpoint: Checkpoint | None,
) -> Plan | None:
    """Make the plan for a trainer that was built in Python, or return None if it has no labelled training data."""
    if not train:
        return None
    heads = [model.config.task(name) for name in dict.fromkeys([*train, *validation])]
    facts = [
        TaskFacts(
            name=head["name"],
            is_multilabel=head["type"] == "multilabel",
            train=train.get(head["name"], Size(0, 0)),
            validation=validation.get(head["name"]),
            has_own_loss=has_users_loss or head["name"] not in train or has_own_loss(head),
        )
        for head in heads
    ]
    # The user has built the model, so the plan has neither a start nor an architecture to choose.
    choices = replace(args.choices(), start=Start(name="", is_trained=True))
    plan = make_plan(kind_of_model(model.config.model_type), choices, facts, on_gpu=not args.use_cpu)
    return resumed_plan(checkpoint.plan(plan, facts), plan, choices, facts) if checkpoint else plan


def _open_as_begun(task: TaskRecipe, checkpoint: Checkpoint | None) -> TaskCorpus:
    """Open a task's corpus. To resume an earlier release's run, read and sort it as that release did."""
    if checkpoint is None or checkpoint.format_version == CHECKPOINT_VERSION:
        return TaskCorpus.open(task)
    corpus = TaskCorpus.open(replace(task, options=options_as_begun(checkpoint, task.name, task.options)))
    splits = {name: rows_as_begun(rows) for name, rows in corpus.splits.items()}
    return replace(corpus, splits=splits, recorded_options=task.options)


def _check_against_corpora(args: MultitaskArguments, corpora: Sequence[TaskCorpus]) -> None:
    """Refuse training arguments that ask for a metric or a split that the corpora lack."""
    scored = [corpus for corpus in corpora if not (corpus.recipe.transfer or corpus.recipe.is_unlabelled)]
    heads = [Task(name=corpus.name, labels=corpus.labels) for corpus in scored]
    check_best_metric(args.metric_for_best_model, heads, heads[0]["name"])
    if args.do_predict and not any("test" in corpus.splits for corpus in scored):
        raise UserError("do_predict scores the test split, and no task has one. Remove do_predict.")


def _record_of_sources(recipe: Recipe) -> TrainingRecord:
    """Return the record of all that the starting model and the teachers have learnt."""
    record = TrainingRecord()
    for name in filter(None, [recipe.start_from, *(recipe.distil.teachers if recipe.distil else ())]):
        record.update(recipe.model_class.from_pretrained(name).training_record)
    return record


def _named_start(recipe: Recipe) -> Start | None:
    """Return the trained model or the encoder that the recipe names, or None if it names neither."""
    if recipe.start_from:
        return Start(name=recipe.start_from, is_trained=True)
    if recipe.encoder is None:
        return None
    try:
        config = AutoConfig.from_pretrained(recipe.encoder, trust_remote_code=False)
    except ValueError as error:
        raise UserError(f"the encoder {recipe.encoder} cannot be used: {error}") from error
    return Start(
        name=recipe.encoder, is_costly=config.model_type in UNPADDED_TYPES and config.hidden_size >= _BASE_WIDTH
    )
