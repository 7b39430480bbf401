"""One run of a search or of a cross-validation. It saves nothing, and keeps its best weights in memory."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from torch import Tensor
from transformers import EarlyStoppingCallback, TrainerCallback

from ...models.task import Task
from ..arguments import MultitaskArguments
from ..preparation import prepare
from ..recipe import Recipe
from ..trainer import MultitaskTrainer

# Told each evaluation's number and score; answers whether to give up.
ShouldStop = Callable[[int, float], bool]

_QUIET = {"save_strategy": "no", "load_best_model_at_end": False, "push_to_hub": False, "resume_from_checkpoint": None}


class Trial(TrainerCallback):
    """`scores` are the primary task's on validation, at the best evaluation by `metric_for_best_model`."""

    def __init__(self, trainer: MultitaskTrainer, should_stop: ShouldStop | None) -> None:
        self.trainer, self.should_stop = trainer, should_stop
        self.curve: list[float] = []
        self.scores: dict[str, Any] = {}
        self.pruned = False
        self._weights: dict[str, Tensor] = {}
        self._tasks: list[Task] = []

    def on_evaluate(self, args: Any, state: Any, control: Any, metrics: Any = None, **_: Any) -> None:
        value, model = metrics[f"eval_{args.metric_for_best_model.removeprefix('eval_')}"], self.trainer.model
        if value > max(self.curve, default=-1):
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
def trial_of(
    recipe: Recipe, should_stop: ShouldStop | None = None, *, primary_splits: dict[str, Any] | None = None
) -> Iterator[Trial]:
    """Trains, and gives the finished trial, whose trainer holds the best model."""
    with tempfile.TemporaryDirectory() as scratch:
        args = MultitaskArguments(**{**recipe.training, **_QUIET, "output_dir": scratch})
        if args.world_size > 1:
            raise ValueError(
                "a search or a cross-validation runs in one process. Start the command without a launcher."
            )
        if args.eval_strategy == "no" or not args.metric_for_best_model:
            raise ValueError(
                "trials and folds need validation scores. Leave eval_strategy and metric_for_best_model on."
            )
        run = prepare(recipe, args, validate_all=False, primary_splits=primary_splits)
        run.trainer.pop_callback(EarlyStoppingCallback)
        run.trainer.add_callback(trial := Trial(run.trainer, should_stop))
        run.train()
        if not trial.curve:
            run.trainer.evaluate()
        trial.restore_best()
        yield trial
