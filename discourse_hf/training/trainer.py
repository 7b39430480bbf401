"""The multitask `Trainer`."""

import json
import logging
import shutil
from collections import defaultdict
from collections.abc import Collection, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from accelerate.utils import gather_object
from torch import Tensor, nn
from torch.utils.data import DataLoader
from transformers import EarlyStoppingCallback
from transformers.trainer_utils import PredictionOutput, TrainOutput

from .._runtime.files import no_room
from ..evaluation.scoring import best_temperature, best_thresholds, score, score_with_intervals, tempered_thresholds
from ..models.base import DiscourseModel
from ..models.configuration import FORMAT_VERSION
from ..models.losses import OBJECTIVES
from ..models.modeling_tagger import DiscourseTagger
from ..models.suggestions import check_choice
from ..models.task import Task
from .arguments import MultitaskArguments
from .augment.consistency import Consistency, check_multiclass
from .augment.uda import tsa_threshold
from .batches import EpochCounter, TaskBatches, TaskSampler, check_weights, needs_no_head, task_loader
from .cache import FrozenLayerCache, cache_for
from .checkpoints import SCHEDULE_FILE, Checkpoint, list_checkpoints, run_record
from .defaults import RARE_BOOST, default_class_weights, pace, takes_class_weights
from .distil.loss import SoftLabelLoss
from .first_fit import fit_new_heads
from .hub_trainer import PublishingTrainer
from .reporting import check_best_metric, flat_metrics

logger = logging.getLogger(__name__)


class MultitaskTrainer(PublishingTrainer):
    """Trains one sampled task a batch (equation 1 of Spangher et al.).

    `train_dataset`, `eval_dataset` and `task_weights` (alpha, 1 by default) are keyed by the model's task names. The
    first training task is the primary one. A lone dataset stands for the model's first task. Other arguments are
    `Trainer`'s. With enough validation data, evaluations during training choose the epoch and the thresholds of
    multilabel heads. Training moves the layers that all heads share, so a trained head that is given no data here is
    left out of the model at the end, unless `keep_heads` names it.

    A training task under a name that the model lacks is trained by UDA, if its documents have `copies`, or by
    distillation, if its rows have `soft_labels`.
    """

    args: MultitaskArguments
    model: DiscourseModel
    optimizer: Any
    control: Any

    def __init__(
        self,
        model: DiscourseModel,
        args: MultitaskArguments | None = None,
        *,
        train_dataset: Any = None,
        eval_dataset: Any = None,
        task_weights: Mapping[str, float] | None = None,
        keep_heads: Collection[str] = (),
        **kwargs: Any,
    ) -> None:
        args = args or MultitaskArguments(eval_strategy="no" if eval_dataset is None else "epoch")
        if not isinstance(args, MultitaskArguments):
            raise TypeError(
                "args must be discourse_hf.MultitaskArguments, which takes all that TrainingArguments does."
            )
        for unused in ("data_collator", "compute_metrics", "compute_loss_func", "model_init"):
            if kwargs.get(unused) is not None:
                raise TypeError(f"MultitaskTrainer does not use {unused}. Remove it, or write your own loop.")
        train, validation = _by_task(train_dataset, model, training=True), _by_task(eval_dataset, model)
        for name in task_weights or {}:
            check_choice("task in task_weights", name, list(train))
        self.task_weights = {name: float((task_weights or {}).get(name, 1.0)) for name in train}
        if train:
            check_weights(self.task_weights)
        self.primary_task = next(iter(train), model.config.task_names[0])
        primary = model.config.task(self.primary_task)
        if args.tsa:
            check_multiclass(primary, "tsa")
        if args.calibrate and not validation:
            raise ValueError("calibrate needs validation data. Add some, or remove it.")
        if validation and args.eval_strategy != "no":
            check_best_metric(
                args.metric_for_best_model, [model.config.task(name) for name in validation], self.primary_task
            )
        train = {name: dataset for name, dataset in train.items() if self.task_weights[name]}
        if args.heads_only:
            model.requires_grad_(False)
            for name in set(train) & set(model.config.task_names):
                model.heads[model.config.task_index(name)].requires_grad_(True)
            model.freeze()
        self._train_batches, self._eval_batches = TaskBatches(model, train), TaskBatches(model, validation)
        self._kept_heads = {*keep_heads, *train, *validation}
        self._unbalanced = [
            task for task in model.config.tasks if task["name"] in train and "class_weights" not in task
        ]
        self.is_tagger = isinstance(model, DiscourseTagger)
        self.model, self.args = model, args
        self._settle(None)
        super().__init__(model, args, train_dataset=train or None, eval_dataset=validation or None, **kwargs)
        self.add_callback(EpochCounter)
        if args.early_stopping_patience:
            self.add_callback(EarlyStoppingCallback(args.early_stopping_patience))
        self._statistics: dict[str, list[Tensor]] = defaultdict(list)
        if self._train_batches.copies:
            self._consistency = Consistency(model, self.primary_task, self._train_batches.labels(primary["name"]), args)
        self._soft_losses = {
            name: SoftLabelLoss(model, self.primary_task, labels, args)
            for name, labels in self._train_batches.soft_labels.items()
        }
        # Each task's scores in the latest evaluation, with their per-class detail.
        self.latest_scores: dict[str, dict[str, Any]] = {}

    def train(self, resume_from_checkpoint: str | bool | None = None, *args: Any, **kwargs: Any) -> TrainOutput:
        """With `resume_from_checkpoint=True`, continue from the newest complete checkpoint, if there is one."""
        if self.train_dataset is None:
            raise ValueError("there is nothing to train on. Pass train_dataset={task name: dataset}.")
        checkpoint = self._checkpoint_to_resume(resume_from_checkpoint) if resume_from_checkpoint else None
        for task in self.model.config.tasks:
            if not self.args.heads_only or task["name"] in self.train_dataset:
                _set_temperature(task, None)  # it fitted the weights as they were
        cache = self._new_cache()
        for batches in (self._train_batches, self._eval_batches):
            batches.use_cache(cache, progress=not self.args.disable_tqdm)
        if isinstance(self.model, DiscourseTagger) and checkpoint is None:
            fit_new_heads(self.model, self._train_batches, torch.bfloat16 if self.args.bf16 else torch.float32)
        taught = [head for labels in self._train_batches.soft_labels.values() for head in labels[0]]
        self._kept_heads.update(taught)
        self.model.new_heads -= {*self.train_dataset, *taught}
        # Otherwise every process would draw the same dropout masks.
        torch.manual_seed(self.args.seed + self.args.process_index)
        try:
            output = super().train(checkpoint, *args, **kwargs)
        except OSError:
            self._remove_torn_checkpoints()
            raise
        best = self.state.best_model_checkpoint if self.args.load_best_model_at_end else None
        if best:
            self.model.config.tasks = json.loads(Path(best, "config.json").read_text(encoding="utf-8"))["tasks"]
        elif any(map(self._tunes_thresholds, self._eval_batches.documents)):
            self._tune_thresholds(self._probabilities(self._eval_batches))
        if self.args.calibrate:
            self._calibrate()
        self._account_for_idle_heads()
        self.renew_card(self.state.best_global_step if best else None)
        return output

    def get_train_dataloader(self) -> DataLoader[dict[str, Any]]:
        return task_loader(self._train_batches, self._sampler, workers=self.args.dataloader_num_workers)

    def compute_loss(
        self, model: nn.Module, inputs: dict[str, Any], return_outputs: bool = False, *_: Any, **__: Any
    ) -> Any:
        if "copies" in inputs:
            loss, outputs = self._consistency.loss(model, inputs)
        elif "soft_labels" in inputs:
            loss, outputs = self._soft_losses[inputs["task"]].loss(model, inputs)
        else:
            outputs = model(**inputs, **self._annealing(inputs["task"]))
            loss = outputs.loss
        loss = loss * self._sampler.loss_scale(inputs["task"])
        if not loss.isfinite():
            raise FloatingPointError(
                f"the loss of task {inputs['task']!r} became {loss.item()} at step {self.state.global_step + 1}. "
                "Lower learning_rate and head_learning_rate, or train in fp32 with --bf16 false."
            )
        for name, value in (outputs.get("statistics") or {}).items():
            self._statistics[name].append(value)
        return (loss, outputs) if return_outputs else loss

    def log(self, logs: dict[str, float], start_time: float | None = None) -> None:
        """A training log also gets the means of the model's own statistics, such as the VAE's KL."""
        if "loss" in logs:
            logs |= {name: torch.stack(values).float().mean().item() for name, values in self._statistics.items()}
            self._statistics.clear()
        super().log(logs, start_time)

    def create_optimizer(self, model: nn.Module | None = None) -> torch.optim.Optimizer:
        if self.optimizer is None:
            decaying = set(self.get_decay_parameter_names(self.model))
            groups: dict[tuple[float, float], list[nn.Parameter]] = {}
            for name, parameter in self.model.named_parameters():
                if parameter.requires_grad:
                    rate = self.args.learning_rate if name.startswith("encoder.") else self.args.head_learning_rate
                    groups.setdefault((rate, self.args.weight_decay if name in decaying else 0.0), []).append(parameter)
            build, options = self.optimizer_cls_and_kwargs or self.get_optimizer_cls_and_kwargs(self.args, self.model)
            listed = [{"params": group, "lr": rate, "weight_decay": decay} for (rate, decay), group in groups.items()]
            self.optimizer = build(listed, **options)
        return self.optimizer

    def evaluate(
        self, eval_dataset: Any = None, ignore_keys: Any = None, metric_key_prefix: str = "eval"
    ) -> dict[str, float]:
        """`eval_<task>_micro_f1` and the like; `eval_primary_f1` is the primary task's mean of micro and macro,
        and `eval_mean_f1` that mean over all tasks."""
        results = self._probabilities(self._batches_for(eval_dataset))
        if self.is_in_train and eval_dataset is None:
            self._tune_thresholds(results)
        self.latest_scores = self._scores(results)
        metrics = flat_metrics(self.latest_scores, self.primary_task, metric_key_prefix)
        self.log(dict(metrics))
        self.control = self.callback_handler.on_evaluate(self.args, self.state, self.control, metrics)
        return metrics

    def predict(self, test_dataset: Any, ignore_keys: Any = None, metric_key_prefix: str = "test") -> PredictionOutput:
        """Probabilities and gold labels by task, a row for each sentence, and the scores."""
        results = self._probabilities(self._batches_for(test_dataset))
        arrays: Any = [{task: pair[side].numpy() for task, pair in results.items()} for side in (0, 1)]
        return PredictionOutput(*arrays, flat_metrics(self._scores(results), self.primary_task, metric_key_prefix))

    def score(self, dataset: Any = None) -> dict[str, dict[str, Any]]:
        """Each task's scores with their per-class detail and 95% intervals; on the validation data by default."""
        batches = self._batches_for(dataset)
        return {
            name: score_with_intervals(*pair, self.model.config.task(name), batches.lengths(name))
            for name, pair in self._probabilities(batches).items()
        }

    def can_choose(self, task: str) -> bool:
        """Whether the task's validation data is enough to choose an epoch or a threshold by."""
        always = not self.is_tagger or self._format_version == 1
        return task in self._eval_batches.targets and (always or self._eval_batches.size(task).is_steady)

    def ask_heads(self, dataset: Any) -> dict[str, Tensor]:
        """Each head's probabilities for the rows of one dataset, which has the primary task's labels."""
        batches = self._batches_for({self.primary_task: dataset})
        return self._predicted(batches, self.primary_task, self.model.config.task_names)

    def drop_cache(self) -> None:
        """For when the frozen layers' weights have changed since training began."""
        for batches in (self._train_batches, self._eval_batches):
            batches.use_cache(None, progress=False)

    def _settle(self, checkpoint: Checkpoint | None) -> None:
        """Fill in what the user has left open: by the size of the data, or as the checkpoint's run began."""
        batches, begun = self._train_batches, checkpoint.class_weights() if checkpoint else {}
        # A run keeps the rules of the version that it began under, however often it is resumed.
        self._format_version = checkpoint.format_version if checkpoint else FORMAT_VERSION
        if self.is_tagger and self.primary_task in batches.targets:
            self.args.settle(**pace(batches.size(self.primary_task)) | (checkpoint.arguments() if checkpoint else {}))
        self.args.settle(load_best_model_at_end=self.can_choose(self.primary_task))
        for task in self._unbalanced:
            name = task["name"]
            if self.is_tagger and takes_class_weights(task) and batches.size(name).is_small:
                weights = default_class_weights(batches.labels(name), len(task["labels"]))
                task["class_weights"] = begun.get(name, weights)
                if task["type"] == "multiclass":
                    task["rare_boost"], self.model.config.format_version = RARE_BOOST, FORMAT_VERSION

    def _account_for_idle_heads(self) -> None:
        model = self.model
        idle = [name for name in model.config.task_names if name not in {*self._kept_heads, *model.new_heads}]
        moved = any(weight.requires_grad for name, weight in model.named_parameters() if not name.startswith("heads."))
        if idle and moved:
            model.remove_tasks(idle)
            logger.warning(
                "Left out of the model, since the layers below them have changed: the heads %s. To keep one, add its "
                "corpus as a task, or set heads_only.",
                ", ".join(idle),
            )
        elif idle:
            logger.warning("Not trained, and unchanged: the heads %s.", ", ".join(idle))
        self.origins["heads_left_out" if moved else "heads_unchanged"] = idle

    def _annealing(self, task: str) -> dict[str, float]:
        if not self.args.tsa or task != self.primary_task:
            return {}
        progress, classes = self.state.global_step / self.state.max_steps, len(self.model.config.task(task)["labels"])
        return {"tsa_threshold": tsa_threshold(self.args.tsa, progress, classes)}

    @cached_property
    def _sampler(self) -> TaskSampler:
        return TaskSampler(
            sizes={name: len(documents) for name, documents in self._train_batches.documents.items()},
            weights=self.task_weights,
            batch_size=self.args.train_batch_size,
            sampling=self.args.task_sampling,
            seed=self.args.seed if self.args.data_seed is None else self.args.data_seed,
            processes=self.args.world_size,
            rank=self.args.process_index,
        )

    @cached_property
    def _schedule(self) -> dict[str, Any]:
        return run_record(self._sampler, self._train_batches, self.model.config, self.args, self.origins)

    def _checkpoint_to_resume(self, wanted: str | bool) -> str | None:
        folder = Path(str(self.args.output_dir))
        if found := Checkpoint.find(folder, wanted):
            self._settle(found)
            self.__dict__.pop("_sampler", None)
            found.check(self._schedule, type(self.model.config))
            logger.warning("Resuming from %s", found.folder)
        else:
            logger.warning("%s holds no complete checkpoint, so training starts from the beginning.", folder)
        self.accelerator.wait_for_everyone()
        self._remove_torn_checkpoints()
        return str(found.folder) if found else None

    def _remove_torn_checkpoints(self) -> None:
        """One would count towards save_total_limit and push out a whole one."""
        for checkpoint in list_checkpoints(Path(str(self.args.output_dir))) if self.args.should_save else ():
            if not (checkpoint / "trainer_state.json").exists():
                shutil.rmtree(checkpoint)

    def _new_cache(self) -> FrozenLayerCache | None:
        return cache_for(self.model, self.args, bf16=self.accelerator.mixed_precision == "bf16")

    def _batches_for(self, dataset: Any) -> TaskBatches:
        if dataset is None:
            if self.eval_dataset is None:
                raise ValueError("there is nothing to evaluate. Pass eval_dataset={task name: dataset}.")
            return self._eval_batches
        batches = TaskBatches(self.model, _by_task(dataset, self.model))
        batches.use_cache(self._new_cache(), progress=not self.args.disable_tqdm)
        return batches

    def _probabilities(self, batches: TaskBatches) -> dict[str, tuple[Tensor, Tensor]]:
        """Each task's probabilities and targets."""
        return {
            task: (self._predicted(batches, task, [task])[task], batches.labels(task)) for task in batches.documents
        }

    @torch.no_grad()
    def _predicted(self, batches: TaskBatches, task: str, heads: list[str]) -> dict[str, Tensor]:
        """Each head's probabilities for a task's rows. The batches are dealt out whole, so no document counts twice."""
        self.model.eval()
        size, documents, mine = self.args.per_device_eval_batch_size, batches.documents[task], []
        probabilities = {head: OBJECTIVES[self.model.config.task(head)["type"]].probabilities for head in heads}
        for start in range(0, len(documents), size)[self.args.process_index :: self.args.world_size]:
            inputs = self._prepare_inputs(batches.inputs(documents[start : start + size]))
            with self.accelerator.autocast():
                logits = self.model(**inputs, task=heads[0], tasks=heads).task_logits
            mine.append((start, {head: probabilities[head](logits[head]).cpu().numpy() for head in heads}))
            self.control = self.callback_handler.on_prediction_step(self.args, self.state, self.control)
        parts = [part for _, part in sorted(gather_object(mine), key=lambda item: item[0])]
        return {head: torch.cat([torch.from_numpy(part[head]) for part in parts]) for head in heads}

    def _scores(self, results: dict[str, tuple[Tensor, Tensor]]) -> dict[str, dict[str, Any]]:
        return {task: score(*pair, self.model.config.task(task)) for task, pair in results.items()}

    def _tune_thresholds(self, results: dict[str, tuple[Tensor, Tensor]]) -> None:
        for name, pair in results.items():
            if self._tunes_thresholds(name):
                self.model.config.task(name)["thresholds"] = best_thresholds(*pair)

    def _tunes_thresholds(self, name: str) -> bool:
        return self.model.config.task(name)["type"] == "multilabel" and self.can_choose(name)

    def _calibrate(self) -> None:
        for name, pair in self._probabilities(self._eval_batches).items():
            task = self.model.config.task(name)
            _set_temperature(task, round(best_temperature(*pair, task["type"]), 4))

    def _save(self, output_dir: str | None = None, state_dict: dict[str, Any] | None = None) -> None:
        # Unlike Trainer's, this writes no training_args.bin: a pickle, which can hold the user's Hub token.
        if self.is_in_train:
            self.renew_card()
        if self.args.should_save:
            self.model.save_pretrained(output_dir or str(self.args.output_dir), state_dict=state_dict)

    def _save_optimizer_and_scheduler(self, output_dir: str) -> None:
        try:
            super()._save_optimizer_and_scheduler(output_dir)
        except RuntimeError as error:  # which is how torch.save reports a full disk
            raise no_room(Path(output_dir), error) from error

    def _save_rng_state(self, output_dir: str) -> None:
        super()._save_rng_state(output_dir)
        if self.args.should_save:
            version = {"format_version": self._format_version}
            Path(output_dir, SCHEDULE_FILE).write_text(json.dumps({**self._schedule, **version}), encoding="utf-8")
        # The main process next writes the file that marks the checkpoint complete, and deletes older ones.
        self.accelerator.wait_for_everyone()


def _set_temperature(task: Task, temperature: float | None) -> None:
    """A multilabel head's thresholds move with it, so that no label changes."""
    change = (temperature or 1) / task.pop("temperature", 1)
    if temperature:
        task["temperature"] = temperature
    if "thresholds" in task and change != 1:
        task["thresholds"] = tempered_thresholds(task["thresholds"], change)


def _by_task(dataset: Any, model: DiscourseModel, *, training: bool = False) -> dict[str, Any]:
    if dataset is None:
        return {}
    datasets = dict(dataset) if isinstance(dataset, Mapping) else {model.config.task_names[0]: dataset}
    for name, rows in datasets.items():
        if not (training and needs_no_head(rows)):
            model.config.task(name)
    return datasets
