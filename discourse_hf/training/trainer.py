"""The multitask `Trainer`."""

import json
import logging
import shutil
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from accelerate.utils import extract_model_from_parallel
from torch import Tensor, nn
from torch.utils.data import DataLoader
from transformers import EarlyStoppingCallback, TrainingArguments, set_seed
from transformers.trainer_utils import IntervalStrategy, TrainOutput

from .._runtime.files import no_room
from ..models.configuration import FORMAT_VERSION
from ..models.errors import UserError
from ..models.language_id import ANY_LANGUAGE
from ..models.modeling_tagger import DiscourseTagger
from ..models.suggestions import check_choice
from ..reading.languages import main_language
from .arguments import MultitaskArguments
from .augment.uda import Consistency, check_multiclass, tsa_threshold
from .batches import EpochCounter, TaskBatches, TaskSampler, by_task, check_weights, task_loader
from .checkpoints import SCHEDULE_FILE, Checkpoint, list_checkpoints, run_record
from .defaults import RARE_BOOST, default_class_weights, pace
from .first_fit import fit_new_heads
from .low_rank import adopt_new_layers, is_wrapped
from .objectives import SoftLabelLoss
from .reporting import check_best_metric
from .scorer import ValidatingTrainer, set_temperature

logger = logging.getLogger(__name__)


class MultitaskTrainer(ValidatingTrainer):
    """Trains one sampled task a batch (equation 1 of Spangher et al.).

    ```python
    trainer = MultitaskTrainer(model, train_dataset={"role": documents}, eval_dataset={"role": others})
    trainer.train()
    ```

    `train_dataset`, `eval_dataset` and `task_weights` (alpha, 1 by default) are keyed by the model's task names. The
    first training task is the primary one. A lone dataset stands for the model's first task. Other arguments are
    `Trainer`'s. With enough validation data, evaluations during training choose the epoch and the thresholds of
    multilabel heads. Training moves the layers that all heads share, so a trained head that is given no data here is
    left out of the model at the end, unless `keep_heads` names it.

    A training task under a name that the model lacks is trained by UDA, if its documents have `copies`, or by
    distillation, if its rows have `soft_labels`.
    """

    optimizer: Any
    train_dataset: Any
    compute_loss_func: Any

    def __init__(
        self,
        model: Any = None,
        args: TrainingArguments | None = None,
        *,
        train_dataset: Any = None,
        eval_dataset: Any = None,
        task_weights: Mapping[str, float] | None = None,
        keep_heads: Collection[str] = (),
        model_init: Callable[..., Any] | None = None,
        **kwargs: Any,
    ) -> None:
        if (model is None) == (model_init is None):
            raise UserError("MultitaskTrainer takes either a model or model_init.")
        if kwargs.get("data_collator") is not None:
            raise TypeError("MultitaskTrainer makes its own batches, from text. Remove data_collator.")
        self.args, self.model_init = MultitaskArguments.of(args), model_init
        self.compute_metrics, self.compute_loss_func = kwargs.get("compute_metrics"), kwargs.get("compute_loss_func")
        model = self._new_model(None) if model is None else model
        train, validation = by_task(train_dataset, model.config, training=True), by_task(eval_dataset, model.config)
        for name in task_weights or {}:
            check_choice("task in task_weights", name, list(train))
        self.task_weights = {name: float((task_weights or {}).get(name, 1.0)) for name in train}
        self.primary_task = next(iter(train), model.config.task_names[0])
        self.train_dataset = {name: rows for name, rows in train.items() if self.task_weights[name]} or None
        self.eval_dataset, self._kept_heads = validation or None, set(keep_heads)
        self._check_arguments(model)
        self._adopt(model)
        super().__init__(model, self.args, train_dataset=self.train_dataset, eval_dataset=self.eval_dataset, **kwargs)
        self.model_init, self.latest_scores = model_init, {}
        self.add_callback(EpochCounter)
        if self.args.early_stopping_patience:
            self.add_callback(EarlyStoppingCallback(self.args.early_stopping_patience))

    def _new_model(self, trial: Any) -> Any:
        set_seed(self.args.seed)
        return self.call_model_init(trial)

    def _check_arguments(self, model: Any) -> None:
        args, evaluated = self.args, [model.config.task(name) for name in self.eval_dataset or ()]
        if self.task_weights:
            check_weights(self.task_weights)
        if args.tsa:
            check_multiclass(model.config.task(self.primary_task), "tsa")
        if args.calibrate and not evaluated:
            raise UserError("calibrate needs validation data. Add some, or remove it.")
        args.settle(eval_strategy=IntervalStrategy.EPOCH if evaluated else IntervalStrategy.NO)
        if evaluated and args.eval_strategy != "no" and not self.compute_metrics:
            check_best_metric(args.metric_for_best_model, evaluated, self.primary_task)

    def _adopt(self, given: Any) -> None:
        """Everything that depends on the model, which `model_init` makes anew for each training."""
        self.model = self.model_wrapped = given
        if hasattr(given, "_original_forward") != (self.args.number_format != torch.float32):
            # Accelerate prepares a model only once, so it would keep the precision of an earlier trainer.
            vars(extract_model_from_parallel(given, keep_fp32_wrapper=False)).pop("_is_accelerate_prepared", None)
        model, args, train = self.bare_model, self.args, self.train_dataset or {}
        trained = [task for task in model.config.tasks if task["name"] in train]
        model.config.return_dict = True
        model.config.label_smoothing = args.label_smoothing_factor or model.config.label_smoothing
        if is_wrapped(given):
            adopt_new_layers(given)
        if args.heads_only:
            model.requires_grad_(False)
            for task in trained:
                model.head(task["name"]).requires_grad_(True)
            model.freeze()
        for name in {task["name"] for task in trained if not task.get("frozen_head")} & model.new_heads:
            if not any(weight.requires_grad for weight in model.head(name).parameters()):
                raise UserError(f"the head {name!r} is untrained, and frozen. Call model.heads.requires_grad_(True).")
        self._train_batches, self._eval_batches = TaskBatches(model, train), TaskBatches(model, self.eval_dataset or {})
        self.is_tagger = isinstance(model, DiscourseTagger)
        # A loss of the user's own decides how the classes weigh.
        balances = self.is_tagger and not self.compute_loss_func
        self._unbalanced = [task for task in trained if balances and model.config.lacks_class_weights(task)]
        self._settle(None)
        self._statistics: dict[str, list[Tensor]] = defaultdict(list)
        if self._train_batches.copies:
            labels = self._train_batches.labels(self.primary_task)
            self._consistency = Consistency(model, self.primary_task, labels, args)
        self._soft_losses = {
            name: SoftLabelLoss(model, self.primary_task, labels, args)
            for name, labels in self._train_batches.soft_labels.items()
        }

    def _settle(self, checkpoint: Checkpoint | None) -> None:
        """Fill in what the user has left open: by the size of the data, or as the checkpoint's run began."""
        batches, config = self._train_batches, self.model.config
        begun = checkpoint.class_weights() if checkpoint else {}
        # A run keeps the rules of the version that it began under, however often it is resumed.
        self._format_version = checkpoint.format_version if checkpoint else FORMAT_VERSION
        if self.primary_task in batches.targets:
            chosen = pace(batches.size(self.primary_task), is_tagger=self.is_tagger, on_gpu=not self.args.use_cpu)
            self.args.settle(**chosen | (checkpoint.arguments() if checkpoint else {}))
        self.args.settle(load_best_model_at_end=self.can_choose(self.primary_task))
        # A peft adapter holds no config, so under peft nothing there may change how the model predicts.
        own_config = not is_wrapped(self.model)
        multilabel = [task["name"] for task in config.tasks if task["type"] == "multilabel"]
        self._tuned = [name for name in multilabel if own_config and self.can_choose(name)]
        for task in self._unbalanced:
            if batches.size(name := task["name"]).is_small:
                task["class_weights"] = begun.get(
                    name, default_class_weights(batches.labels(name), len(task["labels"]))
                )
                if task["type"] == "multiclass" and own_config:
                    task["rare_boost"], config.format_version = RARE_BOOST, FORMAT_VERSION
        for name in ("_sampler", "_schedule"):
            self.__dict__.pop(name, None)

    def can_choose(self, task: str) -> bool:
        """Whether the task's validation data is enough to choose an epoch or a threshold by."""
        always = not self.is_tagger or self._format_version == 1
        return task in self._eval_batches.targets and (always or self._eval_batches.size(task).is_steady)

    def train(
        self, resume_from_checkpoint: str | bool | None = None, trial: Any = None, *args: Any, **kwargs: Any
    ) -> TrainOutput:
        """With `resume_from_checkpoint=True`, continue from the newest complete checkpoint, if there is one."""
        if self.train_dataset is None:
            raise UserError("there is nothing to train on. Pass train_dataset={task name: dataset}.")
        if model_init := self.model_init:
            self._adopt(self._new_model(trial).to(self.args.device))
            self.optimizer = self.lr_scheduler = None
        checkpoint = self._checkpoint_to_resume(resume_from_checkpoint) if resume_from_checkpoint else None
        self._prepare_model(is_resumed=checkpoint is not None)
        # Otherwise every process would draw the same dropout masks.
        torch.manual_seed(self.args.seed + self.args.process_index)
        try:
            self.model_init = None  # or Trainer would replace the model that has just been prepared
            output = super().train(checkpoint, trial, *args, **kwargs)
        except OSError:
            self._remove_torn_checkpoints()
            raise
        finally:
            self.model_init = model_init
        best = self.state.best_model_checkpoint if self.args.load_best_model_at_end else None
        if best:
            self.model.config.tasks = json.loads(Path(best, "config.json").read_text(encoding="utf-8"))["tasks"]
        self._fit_to_validation(thresholds=bool(self._tuned and not best), temperatures=self.args.calibrate)
        self._account_for_idle_heads()
        self.renew_card(self.state.best_global_step if best else None)
        return output

    def _prepare_model(self, *, is_resumed: bool) -> None:
        model, batches = self.bare_model, self._train_batches
        for task in () if is_wrapped(self.model) else model.config.tasks:
            if not self.args.heads_only or task["name"] in self.train_dataset:
                set_temperature(task, None)  # it fitted the weights as they were
        cache = self._new_cache()
        for side in (batches, self._eval_batches):
            side.use_cache(cache, progress=not self.args.disable_tqdm)
        if self.is_tagger and not is_resumed:
            fit_new_heads(model, batches, self.args.number_format)
        taught = [head for labels in batches.soft_labels.values() for head in labels[0]]
        self._kept_heads.update(self.train_dataset, self.eval_dataset or (), taught)
        model.new_heads, model.is_new = model.new_heads - {*self.train_dataset, *taught}, False
        if model.config.language != ANY_LANGUAGE:
            model.config.language = main_language(batches.openings) or model.config.language
        model.config.trained_on = sorted({*model.config.trained_on, *batches.articles, *self._eval_batches.articles})

    def hyperparameter_search(
        self,
        hp_space: Any = None,
        compute_objective: Any = None,
        n_trials: int = 20,
        direction: Any = "minimize",
        *args: Any,
        **kwargs: Any,
    ) -> Any:
        """The default objective is `eval_loss`, or `eval_primary_f1` to maximize. `Trainer`'s would sum all scores."""
        key = "eval_primary_f1" if direction == "maximize" else "eval_loss"
        objective = compute_objective or (lambda metrics: metrics[key])
        return super().hyperparameter_search(hp_space, objective, n_trials, direction, *args, **kwargs)

    def get_train_dataloader(self) -> DataLoader[dict[str, Any]]:
        return task_loader(self._train_batches, self._sampler, workers=self.args.dataloader_num_workers)

    def compute_loss(
        self, model: nn.Module, inputs: dict[str, Any], return_outputs: bool = False, num_items_in_batch: Any = None
    ) -> Any:
        task = inputs["task"]
        if "copies" in inputs:
            loss, outputs = self._consistency.loss(model, inputs)
        elif "soft_labels" in inputs:
            loss, outputs = self._soft_losses[task].loss(model, inputs)
        else:
            outputs = model(**inputs, **(self._annealing(task) if model.training else {}))
            loss = outputs.loss
        if self.compute_loss_func:
            loss = self._users_loss(loss, outputs, inputs.get("labels"), num_items_in_batch, training=model.training)
        if model.training:
            if not loss.isfinite():
                raise FloatingPointError(
                    f"the loss of task {task!r} became {loss.item()} at step {self.state.global_step + 1}. "
                    "Lower learning_rate and head_learning_rate, or train in fp32 with --bf16 false."
                )
            for name, value in {f"{task}_loss": loss.detach(), **(outputs.get("statistics") or {})}.items():
                self._statistics[name].append(value)
            loss = loss * self._sampler.loss_scale(task)
        return (loss, outputs) if return_outputs else loss

    def _users_loss(self, own: Tensor, outputs: Any, labels: Tensor | None, items: Any, *, training: bool) -> Tensor:
        """`compute_loss_func` takes the place of the classification loss; a VAE's, UDA's and a teacher's stay. With
        such a function, `Trainer` leaves the mean over accumulated batches and processes to this method."""
        steps = self.current_gradient_accumulation_steps if training else 1
        if labels is None:
            return own / steps
        others = sum(loss for name, loss in (outputs.get("losses") or {}).items() if name != "classification")
        shared = training and items is not None and self.args.average_tokens_across_devices
        loss = self.compute_loss_func(outputs, labels if self.is_tagger else labels[:, 0], num_items_in_batch=items)
        return loss * (self.args.world_size if shared else 1) + others / steps

    def _annealing(self, task: str) -> dict[str, float]:
        if not self.args.tsa or task != self.primary_task:
            return {}
        progress, classes = self.state.global_step / self.state.max_steps, len(self.model.config.task(task)["labels"])
        return {"tsa_threshold": tsa_threshold(self.args.tsa, progress, classes)}

    def log(self, logs: dict[str, float], start_time: float | None = None) -> None:
        """A training log also gets each task's loss, and the model's own statistics, such as the VAE's KL."""
        if "loss" in logs:
            logs |= {name: torch.stack(values).float().mean().item() for name, values in self._statistics.items()}
            self._statistics.clear()
        super().log(logs, start_time)

    def create_optimizer(self, model: nn.Module | None = None) -> torch.optim.Optimizer:
        if self.optimizer is None:
            decaying = set(self.get_decay_parameter_names(self.bare_model))
            groups: dict[tuple[float, float], list[nn.Parameter]] = {}
            for name, parameter in self.bare_model.named_parameters():
                if parameter.requires_grad:
                    rate = self.args.learning_rate if name.startswith("encoder.") else self.args.head_learning_rate
                    groups.setdefault((rate, self.args.weight_decay if name in decaying else 0.0), []).append(parameter)
            build, options = self.optimizer_cls_and_kwargs or self.get_optimizer_cls_and_kwargs(self.args, self.model)
            listed = [{"params": group, "lr": rate, "weight_decay": decay} for (rate, decay), group in groups.items()]
            self.optimizer = build(listed, **options)
        return self.optimizer

    def drop_cache(self) -> None:
        """For when the frozen layers' weights have changed since training began."""
        for batches in (self._train_batches, self._eval_batches):
            batches.use_cache(None, progress=False)

    def _account_for_idle_heads(self) -> None:
        model = self.bare_model
        idle = [name for name in model.config.task_names if name not in {*self._kept_heads, *model.new_heads}]
        moved = any(weight.requires_grad for name, weight in model.named_parameters() if not name.startswith("heads."))
        if idle and moved:
            logger.warning(
                "Left out of the model, since the layers below them have changed: the heads %s. To keep one, add its "
                "corpus as a task, or set heads_only.",
                ", ".join(idle),
            )
            # An adapter must go on fitting its base model, so under peft only the merged model loses them.
            if not is_wrapped(self.model):
                model.remove_tasks(idle)
        elif idle:
            logger.warning("Not trained, and unchanged: the heads %s.", ", ".join(idle))
        self.origins["heads_left_out" if moved else "heads_unchanged"] = idle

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

    # Trainer has no public hook inside the saving of a checkpoint, which these two need.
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
