"""This module runs a training that saves nothing: a trial of a search, a fold, or a hold-out run.

Such a training keeps its best weights in memory.
"""

import math
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace

from torch import Tensor
from transformers import EarlyStoppingCallback, TrainerCallback, TrainerControl, TrainerState

from ..evaluation.score_types import Scores
from ..models.errors import UserError
from ..models.task import Task
from .arguments import MultitaskArguments
from .planning import PlannedRun, plan_recipe
from .preparation import PreparedRun, prepare
from .recipe import Recipe
from .splits import VALIDATION_SHARE

# Such a function gets each evaluation's number and score, and returns whether to prune the trial.
ShouldStop = Callable[[int, float], bool]

# With these training arguments, a run leaves nothing behind.
_UNSAVED = {
    "save_strategy": "no",
    "load_best_model_at_end": False,
    "push_to_hub": False,
    "resume_from_checkpoint": None,
}


class Trial(TrainerCallback):
    """A callback that keeps the evaluation that the plan would choose: the best one, or else the last.

    Attributes:
        scores: The primary task's validation scores at that evaluation.
        objective: The value of `metric_for_best_model` there, or minus a loss.
        curve: That value at every evaluation.
    """

    def __init__(self, run: PreparedRun, should_stop: ShouldStop | None = None) -> None:
        self.run, self.trainer, self.should_stop = run, run.trainer, should_stop
        self.objective = -math.inf
        self.curve: list[float] = []
        self.scores: Scores = {}
        self.pruned = False
        self._weights: dict[str, Tensor] = {}
        self._tasks: list[Task] = []

    def train(self) -> None:
        """Train, and leave the trainer with the model that a saved run would keep."""
        self.trainer.pop_callback(EarlyStoppingCallback)
        self.trainer.add_callback(self)
        self.run.train()
        if self._weights:
            self.trainer.model.load_state_dict(self._weights, strict=False)
            self.trainer.model.config.tasks = self._tasks

    def on_evaluate(
        self,
        args: MultitaskArguments,
        state: TrainerState,
        control: TrainerControl,
        metrics: Mapping[str, float],
        **_: object,
    ) -> None:
        value = metrics[f"eval_{(args.metric_for_best_model or 'primary_f1').removeprefix('eval_')}"]
        value = -value if args.greater_is_better is False else value
        chooses_epoch = self.run.planned.plan.chooses_epoch
        if value > self.objective or not chooses_epoch:
            self.objective = value
            self.scores = self.trainer.latest_scores[self.trainer.primary_task]
            if chooses_epoch:
                self._keep_model()
        self.curve.append(value)
        number, patience = len(self.curve) - 1, args.early_stopping_patience
        if self.should_stop and state.global_step < state.max_steps:
            self.pruned = self.should_stop(number, value)
        is_stale = patience is not None and number - self.curve.index(max(self.curve)) >= patience
        control.should_training_stop |= self.pruned or is_stale

    def _keep_model(self) -> None:
        """Copy the trainable weights and the tasks, to restore them at the end."""
        model = self.trainer.model
        frozen = {name for name, weight in model.named_parameters() if not weight.requires_grad}
        self._weights = {name: value.clone() for name, value in model.state_dict().items() if name not in frozen}
        self._tasks = [task.copy() for task in model.config.tasks]


@contextmanager
def unsaved_run(planned: PlannedRun) -> Iterator[PreparedRun]:
    """Yield the model and trainer for a planned run, with a temporary output folder that is deleted afterwards."""
    with tempfile.TemporaryDirectory() as scratch:
        args = MultitaskArguments(**{**planned.recipe.training, **_UNSAVED, "output_dir": scratch, "report_to": "none"})
        yield prepare(replace(planned, checkpoint=None), args, validate_all=False)


def with_validation(planned: PlannedRun) -> PlannedRun:
    """Return the same plan, with a tenth of the primary task's documents held out if it has no validation split."""
    plan, primary = planned.plan, planned.corpora[0]
    if "validation" in primary.splits:
        return planned
    held_out = primary.draw_hold_out(plan.kind, VALIDATION_SHARE)
    if not held_out:
        raise UserError(f"task {primary.name!r} has no document to spare for validation. Add documents.")
    return replace(planned, plan=plan.with_task(primary.name, held_out=held_out))


@contextmanager
def trial_of(recipe: Recipe, should_stop: ShouldStop | None = None) -> Iterator[Trial]:
    """Train by the plan that `train` would make for the recipe, and yield the finished trial with its scores."""
    args = MultitaskArguments(**recipe.training)
    args.resume_from_checkpoint = None
    if args.world_size > 1:
        raise UserError("a search runs in one process. Start the command without a launcher.")
    if args.eval_strategy == "no" or not args.metric_for_best_model:
        raise UserError("trials need validation scores. Leave eval_strategy and metric_for_best_model on.")
    with unsaved_run(with_validation(plan_recipe(recipe, args))) as run:
        trial = Trial(run, should_stop)
        trial.train()
        if not trial.curve:
            run.trainer.evaluate()
        yield trial
