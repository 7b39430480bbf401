"""This module scores a trainer's model, and fits its thresholds and temperatures on validation data.

This replaces `Trainer`'s evaluation loop, which can take neither unpadded batches nor a mean over tasks.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, cast

import torch
from accelerate.utils import gather_object
from torch import Tensor
from tqdm.auto import tqdm
from transformers import EvalPrediction
from transformers.trainer_utils import denumpify_detensorize

from ..evaluation.score_types import Scores
from ..evaluation.scoring import (
    annotated,
    best_temperature,
    best_thresholds,
    gold_and_predicted,
    score,
    score_with_intervals,
    tempered_thresholds,
)
from ..models.collator import Batch
from ..models.losses import IGNORE, OBJECTIVES
from ..models.task import Task, label_boosts, set_effective_thresholds
from .batches import TaskBatches, TrainingBatch
from .reporting import flat_metrics

if TYPE_CHECKING:
    from .trainer import MultitaskTrainer


@dataclass(frozen=True, kw_only=True)
class Predicted:
    """The model's predictions for one task's rows.

    Attributes:
        logits: The logits of the task's own head, and of any other that was asked.
        labels: The gold labels, with -100 where there are none.
        lengths: The number of predictions for each document.
        loss: The mean loss, if any row has a label.
    """

    task: Task
    logits: dict[str, Tensor]
    labels: Tensor
    lengths: list[int]
    loss: float | None

    @property
    def probabilities(self) -> Tensor:
        return self.probabilities_of(self.task)

    def probabilities_of(self, head: Task) -> Tensor:
        """Return the probabilities of one of the heads that were asked."""
        return OBJECTIVES[head["type"]].probabilities(self.logits[head["name"]])

    def scores(self) -> Scores:
        """Return the scores of the task's own head, without intervals."""
        return score(self.probabilities, self.labels, self.task)

    def scores_with_intervals(self) -> Scores:
        """Return the scores of the task's own head, with their 95% intervals."""
        return score_with_intervals(self.probabilities, self.labels, self.task, self.lengths)


class Scorer:
    """The part of a trainer that predicts and scores. Every process must call each method."""

    def __init__(self, trainer: "MultitaskTrainer") -> None:
        self.trainer = trainer

    def predict(self, batches: TaskBatches, further_heads: Sequence[str] = ()) -> dict[str, Predicted]:
        """Predict every task's rows with its own head, and those of the primary task with `further_heads` too."""
        primary = self.trainer.primary_task
        return {
            task: self._predict_task(
                batches, task, list(dict.fromkeys([task, *(further_heads if task == primary else ())]))
            )
            for task in batches.documents
        }

    def own_batches(self, batches: TaskBatches, task: str) -> Iterator[list[int]]:
        """Put the model into evaluation mode, and yield the row indices of each batch that is this process's."""
        trainer, args = self.trainer, self.trainer.args
        trainer.model.eval()
        size, indices = args.per_device_eval_batch_size, range(len(batches.documents[task]))
        # Each batch goes to exactly one process, so no document counts twice.
        own_starts = indices[::size][args.process_index :: args.world_size]
        for start in tqdm(own_starts, desc=f"Scoring {task}", delay=2, leave=False, disable=not trainer.shows_progress):
            yield list(indices[start : start + size])
            trainer.control = trainer.callback_handler.on_prediction_step(args, trainer.state, trainer.control)

    @torch.no_grad()
    def _predict_task(self, batches: TaskBatches, task: str, heads: list[str]) -> Predicted:
        trainer, own_results = self.trainer, []
        for indices in self.own_batches(batches, task):
            inputs = cast(TrainingBatch, Batch(batches[task, indices], tasks=heads).to(trainer.args.device))
            labelled = len(annotated(inputs["labels"], inputs["labels"])[0])
            with trainer.accelerator.autocast():
                if labelled:
                    items = trainer.kind.labels_for_own_loss(inputs["labels"]).ne(IGNORE).sum()
                    loss, outputs = trainer.compute_loss(trainer.model, inputs, True, num_items_in_batch=items)
                else:
                    loss, outputs = 0.0, trainer.model(**inputs)
            logits = {head: outputs.task_logits[head].cpu().numpy() for head in heads}
            own_results.append((indices[0], logits, labelled, labelled * float(loss)))
        _, parts, counts, losses = zip(*sorted(gather_object(own_results), key=lambda result: result[0]), strict=True)
        return Predicted(
            task=trainer.model.config.task(task),
            logits={head: torch.cat([torch.from_numpy(part[head]) for part in parts]) for head in heads},
            labels=batches.labels(task),
            lengths=batches.lengths(task),
            loss=sum(losses) / sum(counts) if any(counts) else None,
        )

    def metrics(self, results: Mapping[str, Predicted], prefix: str) -> tuple[dict[str, Scores], dict[str, float]]:
        """Return the scores by task, and the flat metrics that are logged, with those of `compute_metrics`."""
        primary, users = self.trainer.primary_task, self.trainer.compute_metrics
        scores = {name: found.scores() for name, found in results.items() if found.loss is not None}
        with_loss = {
            name: {
                key: value for key, value in {**values, "loss": results[name].loss}.items() if isinstance(value, float)
            }
            for name, values in scores.items()
        }
        metrics = flat_metrics(with_loss, primary, prefix) if scores else {}
        functions = users if isinstance(users, Mapping) else {primary: users}
        for name in scores:
            if function := functions.get(name):
                start = f"{prefix}_" if name == primary else f"{prefix}_{name}_"
                values = denumpify_detensorize(function(self._eval_prediction(results[name])))
                metrics |= {start + key.removeprefix(f"{prefix}_"): value for key, value in values.items()}
        return scores, metrics

    def _eval_prediction(self, found: Predicted) -> EvalPrediction:
        """Return the annotated rows as in text classification, where the largest logit is the chosen label.

        Of a double sense, the one that was predicted counts as the gold label.
        """
        logits, labels = annotated(found.logits[found.task["name"]], found.labels)
        if found.task["type"] != "multilabel":
            labels = torch.from_numpy(gold_and_predicted(logits.softmax(-1), labels, found.task)[0].argmax(1))
            logits = logits + torch.tensor(label_boosts(found.task)).log()
        if self.trainer.preprocess_logits_for_metrics:
            logits = self.trainer.preprocess_logits_for_metrics(logits, labels)
        return EvalPrediction(logits.numpy(), labels.numpy())


def tune_thresholds(results: Iterable[Predicted]) -> None:
    """Give each of these multilabel heads the thresholds that are best on its results."""
    for found in results:
        set_effective_thresholds(found.task, best_thresholds(found.probabilities, found.labels))


def calibrate(results: Iterable[Predicted]) -> None:
    """Give each of these heads the temperature under which its gold labels are likeliest."""
    for found in results:
        set_temperature(found.task, round(best_temperature(found.probabilities, found.labels, found.task["type"]), 4))


def set_temperature(task: Task, temperature: float | None) -> None:
    """Set or remove a head's temperature. A multilabel head's thresholds move with it, so that no label changes."""
    change = (temperature or 1) / task.pop("temperature", 1)
    if temperature:
        task["temperature"] = temperature
    if "thresholds" in task and change != 1:
        task["thresholds"] = tempered_thresholds(task["thresholds"], change)
