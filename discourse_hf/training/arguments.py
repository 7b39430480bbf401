"""This module extends `TrainingArguments` with this package's defaults and its settings for several tasks."""

import math
import os
from dataclasses import asdict, dataclass, field, fields

import torch
from accelerate import PartialState
from transformers import TrainingArguments
from transformers.trainer_utils import HubStrategy, IntervalStrategy, SaveStrategy

from .._runtime.processes import process_count, use_all_cores
from ..models.errors import UserError
from ..models.precision import best_device, number_format
from ..models.suggestions import check_choice
from .augment.uda import TSA_SCHEDULES
from .defaults import Schedule
from .plan import Choices

SAMPLINGS = ("proportional", "even")
# These values stand in for unset arguments until a plan has decided them.
_PLACEHOLDERS = {**asdict(Schedule()), "eval_strategy": "epoch"}


@dataclass
class MultitaskArguments(TrainingArguments):
    """The `TrainingArguments` of this package, whose defaults follow the size of the corpus.

    ```python
    trainer = MultitaskTrainer(model, MultitaskArguments(output_dir="runs/mine", calibrate=True), train_dataset=rows)
    ```

    The fields here are new, or differ from transformers' own. Each has a description under `metadata["help"]`.
    """

    head_learning_rate: float | None = field(
        default=None,
        metadata={"help": "The learning rate of the layers above the encoder. Default: 5e-4, or 1.5e-3 for a parser."},
    )
    task_sampling: str = field(
        default="proportional",
        metadata={
            "help": "How the task of each batch is drawn. `proportional` draws the tasks in proportion to their "
            "weights. `even` draws them equally often and multiplies each loss by its task's weight, as the "
            "paper does. Default: `proportional`."
        },
    )
    early_stopping_patience: int | None = field(
        default=None,
        metadata={"help": "How many evaluations without a gain end the training. Default: no early stopping."},
    )
    transfer_epochs: float = field(
        default=1,
        metadata={"help": "The number of epochs on a recipe's transfer tasks, before the main training. Default: 1."},
    )
    heads_only: bool = field(
        default=False, metadata={"help": "Whether only the tasks' heads are trained. Default: false."}
    )
    calibrate: bool = field(
        default=False,
        metadata={
            "help": "Whether a temperature is fitted for each head on its validation split, after training. It "
            "changes the probabilities, and not the labels. Default: false, but true for a recipe that "
            "continues a calibrated head."
        },
    )
    tsa: str | None = field(
        default=None,
        metadata={
            "help": "The schedule of training signal annealing: `linear`, `log` or `exp`. A sentence of the primary "
            "task then counts only while its gold label's probability is below a threshold, which rises to 1. "
            "Default: none."
        },
    )
    uda_coefficient: float = field(default=1.0, metadata={"help": "The weight of UDA's consistency loss. Default: 1."})
    uda_temperature: float = field(
        default=0.8,
        metadata={"help": "The temperature of UDA's target distribution. A value below 1 sharpens it. Default: 0.8."},
    )
    uda_confidence: float = field(
        default=0.8,
        metadata={
            "help": "The probability that a sentence's likeliest class must exceed for the sentence to count in UDA. "
            "Default: 0.8."
        },
    )
    uda_suppression: float = field(
        default=1.0,
        metadata={
            "help": "Beta of the suppressed consistency loss. Below 1, sentences that are predicted to be of a rare "
            "class count for less. Default: 1, which turns suppression off."
        },
    )
    distil_class_balance: float = field(
        default=0.0,
        metadata={
            "help": "The `class_balance` of the teachers' soft labels. The sums of their probabilities serve as the "
            "class counts. Default: 0."
        },
    )
    distil_side_weight: float = field(
        default=0.3,
        metadata={
            "help": "The weight of each other head's loss on the teachers' soft labels, where the primary head's is "
            "1. Lower it if the teachers are weak on those heads. Default: 0.3."
        },
    )
    frozen_cache_gb: float = field(
        default=20.0,
        metadata={
            "help": "The size limit, in GB, of the cache that stores the output of the frozen layers. 0 turns the "
            "cache off. Default: 20."
        },
    )
    frozen_cache_dir: str | None = field(
        default=None, metadata={"help": "The folder of that cache. Default: `$HF_HOME/discourse_hf/frozen_layers`."}
    )
    keep_checkpoints: bool = field(
        default=False,
        metadata={"help": "Whether a recipe's checkpoints are kept when its run has finished. Default: false."},
    )
    use_cpu: bool = field(
        default=False, metadata={"help": "Whether to train on the CPU although there is a GPU. Default: false."}
    )
    weight_decay: float = field(default=0.05, metadata={"help": "The weight decay of AdamW. Default: 0.05."})
    warmup_steps: float = field(
        default=0.1,
        metadata={"help": "The number of warm-up steps, or below 1 their share of all steps. Default: 0.1."},
    )
    learning_rate: float | None = field(
        default=None, metadata={"help": "The learning rate of the encoder. Default: 1e-4."}
    )
    num_train_epochs: float | None = field(
        default=None,
        metadata={
            "help": "The number of passes over the primary task. Default: 6 for a tagger, or 4 to 6 on a small "
            "corpus. For a relation classifier it is 3, or up to 6 on a few hundred pairs. For a parser it is from 4 "
            "to 20, which gives about 1,000 steps."
        },
    )
    per_device_train_batch_size: int | None = field(
        default=None,
        metadata={
            "help": "The number of documents, pairs or passages in a batch. Default: for a tagger, as many documents "
            "as hold about 25 labelled sentences on a small corpus, and at least 2 documents on a large one. "
            "For a relation classifier it is 16 pairs. Both take more on a GPU if the corpus is large. For a "
            "parser it is 2 or 4 passages."
        },
    )
    eval_strategy: IntervalStrategy | str | None = field(
        default=None,
        metadata={
            "help": "When to evaluate: `epoch`, `steps` or `no`. Default: `epoch` if there is validation data, and "
            "otherwise `no`."
        },
    )
    save_strategy: SaveStrategy | str = field(
        default="epoch",
        metadata={"help": "When to save a checkpoint: `epoch`, `steps`, `best` or `no`. Default: `epoch`."},
    )
    save_total_limit: int | None = field(
        default=2, metadata={"help": "The largest number of checkpoints that are kept during training. Default: 2."}
    )
    logging_steps: float = field(
        default=50, metadata={"help": "The number of steps between two logs of the training loss. Default: 50."}
    )
    metric_for_best_model: str | None = field(
        default="primary_f1",
        metadata={
            "help": "The validation score that chooses the best epoch. `primary_f1` is the mean of the primary task's "
            "micro and macro F1, and `mean_f1` averages that over all tasks. `loss`, `accuracy`, `micro_f1`, "
            "`macro_f1` and `weighted_f1` are the primary task's; put `<task>_` in front for another task. A "
            "task with the label `error` also has `<task>_macro_f1_without_error`. Default: `primary_f1`."
        },
    )
    restore_callback_states_from_checkpoint: bool = field(
        default=True,
        metadata={
            "help": "Whether a resumed run restores its callbacks, such as the count for early stopping. Default: true."
        },
    )
    fp16: bool = field(
        default=False,
        metadata={
            "help": "Whether to train in fp16 mixed precision. Default: true only on an older GPU, such as a T4 or a "
            "V100, when `bf16` is unset."
        },
    )
    bf16: bool | None = field(
        default=None,
        metadata={
            "help": "Whether to train in bf16 mixed precision. False gives fp32. Default: true if the CPU or the GPU "
            "has bf16 instructions."
        },
    )
    load_best_model_at_end: bool | None = field(
        default=None,
        metadata={
            "help": "Whether the best epoch is kept in place of the last. Default: true if `save_strategy` is `best`, "
            "or if saves and evaluations coincide and the validation data has at least 10 documents and 300 "
            "labels."
        },
    )
    do_predict: bool = field(
        default=False,
        metadata={"help": "Whether a recipe also scores the test splits, once, at the end. Default: false."},
    )
    resume_from_checkpoint: str | None = field(
        default=None,
        metadata={
            "help": "The folder of a checkpoint from which a recipe continues, or true for the newest one in "
            "`output_dir`. Default: a new run."
        },
    )

    def __post_init__(self) -> None:
        self._unset = {name: value for name, value in _PLACEHOLDERS.items() if getattr(self, name) is None}
        for name, value in self._unset.items():
            setattr(self, name, value)
        self._check_values()
        # Without this, several CPU processes would each believe that they run alone.
        device = torch.device("cpu") if self.use_cpu else best_device()
        if device.type == "cpu" or (device.type == "mps" and process_count() > 1):
            self.use_cpu, device = True, torch.device("cpu")
            if process_count() > 1:  # on a CPU, transformers would join the processes without ddp_timeout
                PartialState(cpu=True, backend=self.ddp_backend, timeout=self.ddp_timeout_delta)
        if self.bf16 is None:
            dtype = torch.float16 if self.fp16 else number_format("auto", device)
            self.bf16, self.fp16 = dtype == torch.bfloat16, dtype == torch.float16
        if self.load_best_model_at_end is None:
            asks_for_best = self.asks_for_best_epoch
            saves_each_evaluation = self.eval_strategy != "no" and self.save_strategy in (self.eval_strategy, "best")
            self.load_best_model_at_end = saves_each_evaluation
            if saves_each_evaluation and not asks_for_best:
                self._unset["load_best_model_at_end"] = True
        try:
            super().__post_init__()
        except ValueError as error:
            raise UserError(f"the training arguments do not fit together: {error}") from error
        self._fit_to_unpadded_tasks()

    @classmethod
    def of(cls, given: TrainingArguments | None) -> "MultitaskArguments":
        """Convert plain `TrainingArguments`, keeping all their values. The additional settings get their defaults."""
        if given is None or isinstance(given, cls):
            return given or cls()
        arguments = object.__new__(cls)
        unset = {"head_learning_rate": _PLACEHOLDERS["head_learning_rate"]}
        defaults = {argument.name: argument.default for argument in fields(cls)}
        for name, value in (defaults | vars(given) | unset | {"_unset": unset}).items():
            object.__setattr__(arguments, name, value)
        arguments.use_cpu = given.device.type == "cpu"
        arguments._check_values()
        arguments._fit_to_unpadded_tasks()
        return arguments

    def _fit_to_unpadded_tasks(self) -> None:
        """Set the arguments that unpadded batches of one task need, and check that all processes are connected."""
        self.ddp_find_unused_parameters = True
        if self.use_cpu:
            use_all_cores()
            # A training in bf16 meets more shapes than the 1,024 whose compiled kernels oneDNN would keep.
            os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "4096")
        # One process drives one GPU: DataParallel would split the unpadded batch in the middle of a window.
        self._n_gpu = min(self.n_gpu, 1)
        if (launched := process_count()) > 1 and self.world_size != launched:
            raise UserError(f"{launched} processes were launched but have not joined up. Use accelerate launch.")

    def is_set(self, name: str) -> bool:
        """Say whether the user has set an argument, when this object was made or since."""
        return name not in self._unset or getattr(self, name) != self._unset[name]

    def fill_in(self, **values: object) -> None:
        """Give these values to the arguments that the user has not set."""
        for name, value in values.items():
            if not self.is_set(name):
                self._unset[name] = value
                setattr(self, name, value)

    @property
    def asks_for_best_epoch(self) -> bool:
        """Whether the user has asked to keep the best epoch, which then applies even with little validation data."""
        by_another_metric = self.metric_for_best_model not in (None, "primary_f1")
        by_name = self.load_best_model_at_end and self.is_set("load_best_model_at_end")
        return bool(by_another_metric or by_name or self.save_strategy == "best" or self.early_stopping_patience)

    def choices(self) -> Choices:
        """Return the settings that the user has chosen in these arguments. The plan decides the rest."""
        is_decided = self.is_set("load_best_model_at_end")
        return Choices(
            schedule={name: getattr(self, name) for name in asdict(Schedule()) if self.is_set(name)},
            chooses_epoch=bool(self.load_best_model_at_end) if is_decided else None,
        )

    @property
    def number_format(self) -> torch.dtype:
        """The number format that the encoder computes in, and that its frozen layers are cached in."""
        return torch.bfloat16 if self.bf16 else torch.float16 if self.fp16 else torch.float32

    @property
    def device(self) -> torch.device:
        """The device. A CPU has no number here, since `torch.load` cannot restore an optimiser to `cpu:0`."""
        device = super().device
        return torch.device("cpu") if device.type == "cpu" else device

    def _check_values(self) -> None:
        check_choice("task_sampling", self.task_sampling, SAMPLINGS)
        if self.tsa is not None:
            check_choice("tsa schedule", self.tsa, TSA_SCHEDULES)
        for name in ("uda_confidence", "uda_suppression", "distil_class_balance"):
            if not 0 <= getattr(self, name) <= 1:
                raise UserError(f"{name} is {getattr(self, name)}; it must be from 0 to 1.")
        rates = ("learning_rate", "head_learning_rate", "weight_decay", "uda_coefficient", "distil_side_weight")
        for name in (*rates, "frozen_cache_gb"):
            if not 0 <= getattr(self, name) < math.inf:
                raise UserError(f"{name} is {getattr(self, name)}; it must be 0 or more.")
        counts = ("per_device_train_batch_size", "per_device_eval_batch_size", "gradient_accumulation_steps")
        for name in (*counts, "num_train_epochs", "transfer_epochs", "early_stopping_patience", "uda_temperature"):
            if getattr(self, name) is not None and getattr(self, name) <= 0:
                raise UserError(f"{name} is {getattr(self, name)}; it must be more than 0.")
        if self.early_stopping_patience and self.eval_strategy == "no":
            raise UserError("early_stopping_patience needs evaluations. Set eval_strategy to 'epoch' or 'steps'.")
        if self.ddp_find_unused_parameters is False:
            raise UserError("ddp_find_unused_parameters cannot be false: each step leaves the other heads unused.")
        if self.hub_strategy not in (HubStrategy.EVERY_SAVE, HubStrategy.END):
            raise UserError(
                "hub_strategy must be every_save or end. The others would upload the optimiser's state, a pickle."
            )
