"""The part of the trainer that scores a model, and fits its thresholds and temperatures on validation data."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import torch
from accelerate.utils import gather_object
from torch import Tensor
from transformers import EvalPrediction
from transformers.trainer_utils import PredictionOutput, denumpify_detensorize

from ..evaluation.scoring import (
    annotated,
    best_temperature,
    best_thresholds,
    label_sides,
    score,
    score_with_intervals,
    tempered_thresholds,
)
from ..models.collator import Batch
from ..models.errors import UserError
from ..models.losses import IGNORE, OBJECTIVES
from ..models.task import Task
from .batches import TaskBatches, by_task
from .cache import FrozenLayerCache, cache_for
from .publisher import PublishingTrainer
from .reporting import flat_metrics


@dataclass(frozen=True, kw_only=True)
class Predicted:
    """A task's rows: the logits of each head that was asked, the gold labels, and the mean loss where there are any."""

    task: Task
    logits: dict[str, Tensor]
    labels: Tensor
    loss: float | None

    @property
    def sides(self) -> tuple[Tensor, Tensor]:
        """The probabilities of the task's own head, and the gold labels."""
        return OBJECTIVES[self.task["type"]].probabilities(self.logits[self.task["name"]]), self.labels


class ValidatingTrainer(PublishingTrainer):
    """Replaces `Trainer`'s evaluation loop, which can take neither unpadded batches nor a mean over tasks."""

    control: Any
    primary_task: str
    # Each task's scores in the latest evaluation, with their per-class detail.
    latest_scores: dict[str, dict[str, Any]]
    _eval_batches: TaskBatches
    _tuned: list[str]

    def evaluate(
        self, eval_dataset: Any = None, ignore_keys: Any = None, metric_key_prefix: str = "eval"
    ) -> dict[str, float]:
        """`eval_loss`, `eval_accuracy` and `eval_micro_f1`, `eval_macro_f1` and `eval_weighted_f1` for the primary
        task, and `eval_<task>_loss` and so on for each. `eval_primary_f1` is the primary task's mean of micro and
        macro F1, and `eval_mean_f1` that mean over all tasks."""
        results = self._results(self._batches_for(eval_dataset))
        if self.is_in_train and eval_dataset is None:
            self._tune_thresholds(results)
        self.latest_scores, metrics = self._scores(results, metric_key_prefix)
        self.log(dict(metrics))
        self.control = self.callback_handler.on_evaluate(self.args, self.state, self.control, metrics)
        return metrics

    def predict(self, test_dataset: Any, ignore_keys: Any = None, metric_key_prefix: str = "test") -> PredictionOutput:
        """Probabilities and gold labels by task, a row for each sentence, and the scores where there are labels."""
        results = self._results(self._batches_for(test_dataset, needs_labels=False))
        arrays: Any = [{name: found.sides[side].numpy() for name, found in results.items()} for side in (0, 1)]
        metrics = self._scores(results, metric_key_prefix)[1]
        self.control = self.callback_handler.on_predict(self.args, self.state, self.control, metrics)
        return PredictionOutput(*arrays, metrics)

    def score(self, dataset: Any = None) -> dict[str, dict[str, Any]]:
        """Each task's scores with their per-class detail and 95% intervals; on the validation data by default."""
        return self.score_and_ask_heads(dataset)[0]

    def score_and_ask_heads(self, dataset: Any) -> tuple[dict[str, dict[str, Any]], dict[str, Tensor]]:
        """Those scores, and from the same pass each head's probabilities for the rows of the primary task."""
        config, batches, scores, asked = self.model.config, self._batches_for(dataset), {}, {}
        for task in batches.documents:
            found = self._predicted(batches, task, config.task_names if task == self.primary_task else [task])
            scores[task] = score_with_intervals(*found.sides, found.task, batches.lengths(task))
            if task == self.primary_task:
                asked = {h: OBJECTIVES[config.task(h)["type"]].probabilities(rows) for h, rows in found.logits.items()}
        return scores, asked

    def _new_cache(self) -> FrozenLayerCache | None:
        return cache_for(self.bare_model, self.args)

    def _batches_for(self, dataset: Any, *, needs_labels: bool = True) -> TaskBatches:
        if dataset is None:
            if self.eval_dataset is None:
                raise UserError("there is nothing to evaluate. Pass eval_dataset={task name: dataset}.")
            return self._eval_batches
        batches = TaskBatches(self.bare_model, by_task(dataset, self.model.config), needs_labels=needs_labels)
        batches.use_cache(self._new_cache(), progress=not self.args.disable_tqdm)
        return batches

    def _results(self, batches: TaskBatches) -> dict[str, Predicted]:
        return {task: self._predicted(batches, task, [task]) for task in batches.documents}

    @torch.no_grad()
    def _predicted(self, batches: TaskBatches, task: str, heads: list[str]) -> Predicted:
        """The batches are dealt out whole, so no document counts twice."""
        self.model.eval()
        size, indices, mine = self.args.per_device_eval_batch_size, range(len(batches.documents[task])), []
        for start in indices[::size][self.args.process_index :: self.args.world_size]:
            inputs = Batch(batches[task, list(indices[start : start + size])], tasks=heads).to(self.args.device)
            known = inputs["labels"].ne(IGNORE)
            rows = int((known if known.dim() == 1 else known[:, 0]).sum())
            with self.accelerator.autocast():
                if rows:
                    loss, outputs = self.compute_loss(self.model, inputs, True, num_items_in_batch=known.sum())
                else:
                    loss, outputs = 0.0, self.model(**inputs)
            logits = {head: outputs.task_logits[head].cpu().numpy() for head in heads}
            mine.append((start, logits, rows, rows * float(loss)))
            self.control = self.callback_handler.on_prediction_step(self.args, self.state, self.control)
        _, parts, counts, losses = zip(*sorted(gather_object(mine), key=lambda item: item[0]), strict=True)
        return Predicted(
            task=self.model.config.task(task),
            logits={head: torch.cat([torch.from_numpy(part[head]) for part in parts]) for head in heads},
            labels=batches.labels(task),
            loss=sum(losses) / sum(counts) if any(counts) else None,
        )

    def _scores(self, results: dict[str, Predicted], prefix: str) -> tuple[dict[str, Any], dict[str, float]]:
        """By task, and flat with the user's own."""
        scores = {name: score(*found.sides, found.task) for name, found in results.items() if found.loss is not None}
        with_loss = {name: values | {"loss": results[name].loss} for name, values in scores.items()}
        metrics = flat_metrics(with_loss, self.primary_task, prefix) if scores else {}
        own = self.compute_metrics if isinstance(self.compute_metrics, Mapping) else {}
        for name in scores:
            is_primary = name == self.primary_task
            if function := own.get(name) or (is_primary and not own and self.compute_metrics):
                start = f"{prefix}_" if is_primary else f"{prefix}_{name}_"
                values = denumpify_detensorize(function(self._eval_prediction(results[name])))
                metrics |= {start + key.removeprefix(f"{prefix}_"): value for key, value in values.items()}
        return scores, metrics

    def _eval_prediction(self, found: Predicted) -> EvalPrediction:
        """The annotated rows, as in text classification. A double sense is the one of the two that was predicted."""
        logits, labels = annotated(found.logits[found.task["name"]], found.labels)
        if found.task["type"] == "relation":
            labels = torch.from_numpy(label_sides(logits, labels, found.task)[0].argmax(1))
        if self.preprocess_logits_for_metrics:
            logits = self.preprocess_logits_for_metrics(logits, labels)
        return EvalPrediction(logits.numpy(), labels.numpy())

    def _tune_thresholds(self, results: dict[str, Predicted]) -> None:
        for name in self._tuned:
            results[name].task["thresholds"] = best_thresholds(*results[name].sides)

    def _fit_to_validation(self, *, thresholds: bool, temperatures: bool) -> None:
        results = self._results(self._eval_batches) if thresholds or temperatures else {}
        if thresholds:
            self._tune_thresholds(results)
        for found in results.values() if temperatures else ():
            set_temperature(found.task, round(best_temperature(*found.sides, found.task["type"]), 4))


def set_temperature(task: Task, temperature: float | None) -> None:
    """A multilabel head's thresholds move with it, so that no label changes."""
    change = (temperature or 1) / task.pop("temperature", 1)
    if temperature:
        task["temperature"] = temperature
    if "thresholds" in task and change != 1:
        task["thresholds"] = tempered_thresholds(task["thresholds"], change)
