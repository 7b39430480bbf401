"""This module prints a run's plan, an estimate of its duration, and a line for each log and each evaluation."""

import logging
import sys
import time
from collections.abc import Iterator, Mapping
from typing import NoReturn

import torch
from tqdm.auto import tqdm
from transformers import TrainerCallback, TrainerControl, TrainerState, TrainingArguments

from .._runtime.terminal import printable
from ..models.base import DiscourseModel
from ..pretrained.cards import public_name
from .arguments import MultitaskArguments
from .batches import TaskBatches, TaskSampler
from .cache import cache_depth
from .defaults import Size
from .kinds import ModelKind
from .plan import Plan, TaskPlan

logger = logging.getLogger(__name__)

_TIMED_TOKENS, _LONG_PASS_SECONDS = 1000, 3
# A layer that trains also computes two gradients, each about as costly as its forward pass.
_COST_OF_GRADIENTS = 2.3
# These are AdamW's time for each weight on one core of a CPU, and the overhead of any step.
_SECONDS_FOR_A_WEIGHT, _SECONDS_FOR_A_STEP = 4e-9, 0.01


def describe_plan(plan: Plan) -> list[str]:
    """Return the plan in sentences, one line for each decision."""
    start, schedule = plan.start, plan.schedule
    lines = []
    if start.name:
        origin = f"{'the trained model' if start.is_trained else 'the encoder'} {public_name(start.name)}"
        lines.append(f"Start: {origin}, because {start.reason}." if start.reason else f"Start: {origin}.")
    if plan.model_settings:
        lines.append(f"Model: {', '.join(f'{name} {value}' for name, value in plan.model_settings.items())}.")
    lines += [f"Task {name}: {' '.join(_describe_task(plan.kind, task))}" for name, task in plan.tasks.items()]
    lines.append(
        f"Schedule: {_counted(schedule.num_train_epochs, 'epoch')} in batches of "
        f"{_counted(schedule.per_device_train_batch_size, plan.kind.row_name)}, at the learning rates "
        f"{schedule.learning_rate:g} for the encoder and {schedule.head_learning_rate:g} above it."
    )
    lines.append("Validation chooses the epoch." if plan.chooses_epoch else "The last epoch is kept.")
    if plan.hold_out_run:
        lines.append(
            "The model learns from every document and is saved. A hold-out run on four fifths of them then gives its "
            "scores; --hold_out_run false skips that."
        )
    return lines


def _describe_task(kind: ModelKind, task: TaskPlan) -> Iterator[str]:
    yield f"it trains on {_amount(kind, task.train)}."
    if task.validation:
        source = "has no validation split, so it holds out" if task.held_out else "is validated on"
        yield f"It {source} {_amount(kind, task.validation)}."
    if task.class_balance:
        yield f"Its class_balance is {task.class_balance:.2g}."
    if task.tunes_thresholds:
        yield "Validation tunes its thresholds."


def _amount(kind: ModelKind, size: Size) -> str:
    labels = _counted(size.labels, kind.unit_name)
    return labels if kind.unit_name == kind.row_name else f"{labels} in {_counted(size.documents, kind.row_name)}"


def _counted(number: float, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number:,g} {noun}s"


def announce_plan(plan: Plan) -> None:
    """Log the plan in sentences."""
    logger.warning("The plan of this run:\n%s", "\n".join(f"  {line}" for line in describe_plan(plan)))


def estimate_seconds(
    model: DiscourseModel, train: TaskBatches, validation: TaskBatches, sampler: TaskSampler, args: MultitaskArguments
) -> float:
    """Estimate how long training takes, from the time that this machine needs for a few rows."""
    layers = model.encoder_layers.stages()[1:]
    trained = [any(weight.requires_grad for weight in layer.parameters()) for layer in layers]
    with_gradients = (len(layers) - trained.index(True) if any(trained) else 0) / len(layers)
    cached = cache_depth(model) / len(layers) if args.frozen_cache_gb else 0

    epochs = args.num_train_epochs or 0
    if args.max_steps > 0:
        epochs = args.max_steps * args.gradient_accumulation_steps / len(sampler)
    passes = {name: count / sampler.batches_per_pass(name) for name, count in sampler.batch_counts().items()}
    trained_tokens = epochs * sum(train.tokens(name) * count for name, count in passes.items())
    validation_tokens = sum(map(validation.tokens, validation.documents))
    evaluations = 1 + (epochs if args.eval_strategy != "no" else 0)
    # The unit of work is one token's forward pass through the whole encoder.
    work = (
        cached * (sum(map(train.tokens, train.documents)) + validation_tokens)
        + (1 - cached + _COST_OF_GRADIENTS * with_gradients) * trained_tokens
        + (1 - cached) * evaluations * validation_tokens
    )
    weights = sum(weight.numel() for weight in model.parameters() if weight.requires_grad)
    step = _SECONDS_FOR_A_STEP + (weights * _SECONDS_FOR_A_WEIGHT if args.use_cpu else 0)
    return float(work * _seconds_for_a_token(model, train, args) / args.world_size + epochs * len(sampler) * step)


def _seconds_for_a_token(model: DiscourseModel, batches: TaskBatches, args: MultitaskArguments) -> float:
    """Time the whole model on a few of the primary task's rows, from those of median length downwards."""
    by_length = sorted(next(iter(batches.documents.values())), key=lambda document: len(document.input_ids))
    sample, tokens = [], 0
    for document in by_length[len(by_length) // 2 :: -1]:
        if tokens < _TIMED_TOKENS:
            sample.append(document)
            tokens += len(document.input_ids)
    durations: list[float] = []
    # The first pass also compiles kernels, which matters only if it is short.
    while len(durations) < 2 and sum(durations) < _LONG_PASS_SECONDS:
        started = time.perf_counter()
        model.infer(batches.stack(sample), task=None, dtype=args.number_format)
        if not args.use_cpu:
            torch.accelerator.synchronize()
        durations.append(time.perf_counter() - started)
    return min(durations) / max(tokens, 1)


def rough_duration(seconds: float) -> str:
    """Return a duration in words, such as "about 5 minutes"."""
    if seconds < 45:
        return "under a minute"
    if seconds < 5400:
        return f"about {_counted(round(seconds / 60), 'minute')}"
    return f"about {_counted(round(seconds / 3600, 1), 'hour')}"


class ProgressLines(TrainerCallback):
    """A callback that shows a bar and plain lines on standard error, in place of `Trainer`'s dictionaries."""

    def __init__(self) -> None:
        self.bar: tqdm[NoReturn] | None = None

    def on_train_begin(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: object
    ) -> None:
        is_hidden = args.disable_tqdm or not state.is_world_process_zero
        self.bar = tqdm(
            desc="Training", unit="step", total=state.max_steps, initial=state.global_step, disable=is_hidden
        )

    def on_step_end(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: object) -> None:
        if self.bar is not None:
            self.bar.update()

    def on_train_end(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: object) -> None:
        if self.bar is not None:
            self.bar.close()
        self.bar = None

    def on_log(
        self,
        args: TrainingArguments,
        state: TrainerState,
        control: TrainerControl,
        logs: Mapping[str, float],
        **_: object,
    ) -> None:
        if self.bar is not None and state.is_world_process_zero and (news := _describe_log(logs)):
            place = f"Step {state.global_step} of {state.max_steps}, epoch {state.epoch or 0:.1f}"
            tqdm.write(printable(f"{place}: {news}."), file=sys.stderr)


def _describe_log(logs: Mapping[str, float]) -> str | None:
    if "eval_micro_f1" in logs:
        return f"validation micro F1 {100 * logs['eval_micro_f1']:.1f}, macro F1 {100 * logs['eval_macro_f1']:.1f}"
    return f"training loss {logs['loss']:.3f}" if "loss" in logs else None
