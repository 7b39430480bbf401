"""`TrainingArguments` with this package's defaults and a few more settings."""

import math
import os
from dataclasses import asdict, dataclass, fields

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
# The values that stand in for unset arguments until a plan has decided them.
_PLACEHOLDERS = {**asdict(Schedule()), "eval_strategy": "epoch"}


@dataclass
class MultitaskArguments(TrainingArguments):
    """`TrainingArguments` with defaults that follow the corpus's size, and settings for several tasks.

    ```python
    trainer = MultitaskTrainer(model, MultitaskArguments(output_dir="runs/mine", calibrate=True), train_dataset=rows)
    ```

    `docs/recipes.md` describes the new settings. A batch size counts documents or pairs.
    """

    # None: by the plan.
    head_learning_rate: float | None = None
    task_sampling: str = "proportional"
    early_stopping_patience: int | None = None
    transfer_epochs: float = 1
    heads_only: bool = False
    calibrate: bool = False
    tsa: str | None = None
    uda_coefficient: float = 1.0
    uda_temperature: float = 0.8
    uda_confidence: float = 0.8
    uda_suppression: float = 1.0
    distil_class_balance: float = 0.0
    distil_side_weight: float = 0.3
    frozen_cache_gb: float = 20.0
    frozen_cache_dir: str | None = None
    keep_checkpoints: bool = False

    use_cpu: bool = False
    weight_decay: float = 0.05
    warmup_steps: float = 0.1
    # None: by the plan.
    learning_rate: float | None = None
    num_train_epochs: float | None = None
    per_device_train_batch_size: int | None = None
    # None: every epoch, if there is validation data.
    eval_strategy: IntervalStrategy | str | None = None
    save_strategy: SaveStrategy | str = "epoch"
    save_total_limit: int | None = 2
    logging_steps: float = 50
    metric_for_best_model: str | None = "primary_f1"
    restore_callback_states_from_checkpoint: bool = True
    fp16: bool = False
    # None: what the hardware is built for, which may be fp16.
    bf16: bool | None = None
    # None: whenever evaluations and saves fall together, and there is enough validation data to choose by.
    load_best_model_at_end: bool | None = None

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
        """Convert plain `TrainingArguments`. They keep every value, and get the defaults of the settings they lack."""
        if given is None or isinstance(given, cls):
            return given or cls()
        arguments = object.__new__(cls)
        unset = {"head_learning_rate": _PLACEHOLDERS["head_learning_rate"]}
        defaults = {field.name: field.default for field in fields(cls)}
        for name, value in (defaults | vars(given) | unset | {"_unset": unset}).items():
            object.__setattr__(arguments, name, value)
        arguments.use_cpu = given.device.type == "cpu"
        arguments._check_values()
        arguments._fit_to_unpadded_tasks()
        return arguments

    def _fit_to_unpadded_tasks(self) -> None:
        """Set what batches of one task without padding need, and check that launched processes have joined up."""
        self.ddp_find_unused_parameters = True
        if self.use_cpu:
            use_all_cores()
            # A training in bf16 meets more shapes than the 1,024 whose compiled kernels oneDNN would keep.
            os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "4096")
        # One process drives one GPU: DataParallel would split the unpadded batch in the middle of a window.
        self._n_gpu = min(self.n_gpu, 1)
        if (launched := process_count()) > 1 and self.world_size != launched:
            raise UserError(f"{launched} processes were launched but have not joined up. See docs/training.md.")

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
        """Whether the user wants the best epoch, however little validation data there is to find it by."""
        by_another_metric = self.metric_for_best_model not in (None, "primary_f1")
        by_name = self.load_best_model_at_end and self.is_set("load_best_model_at_end")
        return bool(by_another_metric or by_name or self.save_strategy == "best" or self.early_stopping_patience)

    def choices(self) -> Choices:
        """Return what these arguments decide, so that the plan can decide the rest."""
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
