"""One run of a search or of a cross-validation. It saves nothing, and keeps its best weights in memory."""

import math
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from torch import Tensor
from transformers import EarlyStoppingCallback, TrainerCallback

from ..models.errors import UserError
from ..models.task import Task
from .arguments import MultitaskArguments, asks_for_best
from .preparation import UNSAVED, prepare
from .recipe import Recipe
from .splits import VALIDATION_SHARE
from .trainer import MultitaskTrainer

# Told each evaluation's number and score; answers whether to give up.
ShouldStop = Callable[[int, float], bool]


class Trial(TrainerCallback):
    """`scores` are the primary task's on validation, at the evaluation that a run would keep: the best by
    `metric_for_best_model` if it `chooses`, else the last. `objective` is that metric there, or minus a loss."""

    def __init__(self, trainer: MultitaskTrainer, should_stop: ShouldStop | None, *, chooses: bool) -> None:
        self.trainer, self.should_stop, self.chooses = trainer, should_stop, chooses
        self.objective = -math.inf
        self.curve: list[float] = []
        self.scores: dict[str, Any] = {}
        self.pruned = False
        self._weights: dict[str, Tensor] = {}
        self._tasks: list[Task] = []

    def on_evaluate(self, args: Any, state: Any, control: Any, metrics: Any = None, **_: Any) -> None:
        value, model = metrics[f"eval_{args.metric_for_best_model.removeprefix('eval_')}"], self.trainer.model
        value = value if args.greater_is_better else -value
        if value > self.objective or not self.chooses:
            self.objective = value
            self.scores = self.trainer.latest_scores[self.trainer.primary_task]
            still = {name for name, weight in model.named_parameters() if not weight.requires_grad}
            self._weights = {name: value.clone() for name, value in model.state_dict().items() if name not in still}
            self._tasks = [task.copy() for task in model.config.tasks]
        self.curve.append(value)
        step, patience = len(self.curve) - 1, args.early_stopping_patience
        if self.should_stop and state.global_step < state.max_steps:
            self.pruned = self.should_stop(step, value)
        is_stale = bool(patience) and step - self.curve.index(max(self.curve)) >= patience
        control.should_training_stop |= self.pruned or is_stale

    def restore_best(self) -> None:
        self.trainer.model.load_state_dict(self._weights, strict=False)
        self.trainer.model.config.tasks = self._tasks


@contextmanager
def trial_of(recipe: Recipe, should_stop: ShouldStop | None = None, *, primary_rows: Any = None) -> Iterator[Trial]:
    """Trains, and gives the finished trial, whose trainer holds the model that a run would keep."""
    with tempfile.TemporaryDirectory() as scratch:
        args = MultitaskArguments(**{**recipe.training, **UNSAVED, "output_dir": scratch})
        if args.world_size > 1:
            raise UserError("a search or a cross-validation runs in one process. Start the command without a launcher.")
        if args.eval_strategy == "no" or not args.metric_for_best_model:
            raise UserError(
                "trials and folds need validation scores. Leave eval_strategy and metric_for_best_model on."
            )
        share = VALIDATION_SHARE if primary_rows is None else None
        run = prepare(recipe, args, validate_all=False, primary_rows=primary_rows, validation_share=share)
        run.trainer.pop_callback(EarlyStoppingCallback)
        chooses = asks_for_best(recipe.training) or run.trainer.can_choose(run.trainer.primary_task)
        run.trainer.add_callback(trial := Trial(run.trainer, should_stop, chooses=chooses))
        run.train()
        if primary_rows is None and not trial.curve:
            run.trainer.evaluate()
        if trial.curve:
            trial.restore_best()
        yield trial
