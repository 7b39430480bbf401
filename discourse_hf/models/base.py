"""This module holds what all models share: an encoder with frozen lower layers, a tokenizer, and strict loading."""

import copy
import inspect
import logging
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import wraps
from typing import Any, ClassVar, Self, cast

import torch
from safetensors import SafetensorError
from torch import Tensor, nn
from transformers import AutoModel, PreTrainedConfig, PreTrainedModel, PreTrainedTokenizerBase
from transformers.utils import SAFE_WEIGHTS_NAME, ModelOutput
from transformers.utils.logging import set_tqdm_hook

from .attention import Rows
from .collator import Batch, EncodedWindows
from .configuration import LABEL_KEYS, DiscourseConfig
from .encoders import LAYERS, EncoderLayers, StockLayers, build_options, stock_states
from .errors import UserError
from .losses import task_loss
from .prediction import Predictor
from .rows import Row
from .sentence_encoder import OPENING_TOKENS, TokenDropout, Windows, run_layers
from .splitting import Splitter
from .standardiser import Standardiser
from .stored_files import (
    HubOptions,
    Source,
    damaged_weights,
    hub_options,
    load_tokenizer,
    refuse_missing,
    stored_file,
    stored_shapes,
)
from .task import Task
from .training_record import TrainingRecord

logger = logging.getLogger(__name__)


def transformers_forward(forward: Callable[..., ModelOutput]) -> Callable[..., ModelOutput]:
    """Give a `forward` the arguments `output_hidden_states` and `return_dict`, as every transformers model has."""
    names = list(inspect.signature(forward).parameters)[1:]

    @wraps(forward)
    def wrapped(self: "DiscourseModel", *args: Any, **kwargs: Any) -> ModelOutput | tuple[object, ...]:
        # Wrappers such as peft's name every argument of a stock model, with None for those not given.
        given = {name: value for name, value in (*zip(names, args, strict=False), *kwargs.items()) if value is not None}
        if "token_pieces" not in given:
            raise UserError(
                f"a {type(self).__name__} takes the batches of its collator, and not a tokenizer's: "
                f"model(**{self.collator_name}(model.tokenizer, model.config)(rows)). model.predict takes plain text."
            )
        as_dict = given.pop("return_dict", self.config.return_dict)
        with_states = given.pop("output_hidden_states", self.config.output_hidden_states)
        if self.training and torch.is_grad_enabled():
            self.training_record.note_training_step()
        output = forward(self, **given)
        if with_states:
            tokens = Rows.of_windows(given["window_lengths"].tolist(), self.device)
            layers = range(self.config.encoder_config.num_hidden_layers)
            output["hidden_states"] = stock_states(self.encoder, given["input_ids"], tokens, layers)
        return output if as_dict else output.to_tuple()

    return wrapped


class DiscourseModel(PreTrainedModel):
    """The base class of the three models: an encoder, the layers above it, and one head for each task."""

    base_model_prefix = "discourse"
    supports_activation_checkpointing = True
    # Otherwise the Trainer takes the loss to be scaled already, and multiplies gradients under accumulation.
    accepts_loss_kwargs = False
    _supports_sdpa = True
    # The layers are run one by one, past the hooks that would carry tensors between devices.
    _no_split_modules = ["DiscourseTagger", "RelationClassifier"]  # noqa: RUF012

    collator_name: ClassVar[str]
    predictor_class: ClassVar[type[Predictor[object]]]
    # This is how many tokens the opening of a piece spans in the middle layer. With 0 it is the first token alone.
    opening_tokens: ClassVar[int] = OPENING_TOKENS
    tokenizer: PreTrainedTokenizerBase = None
    # These are the names of the heads that have been added and not yet trained.
    new_heads: frozenset[str] = frozenset()

    def __init__(self, config: DiscourseConfig, encoder: PreTrainedModel | None = None) -> None:
        super().__init__(config)
        if config.encoder_config is None or not config.tasks:
            raise UserError(
                f"a model needs an encoder and labels. To start from a bare encoder, call {type(self).__name__}"
                ".from_pretrained('FacebookAI/roberta-base', id2label={0: ..., 1: ...})."
            )
        if encoder is None:
            options = build_options(config.encoder_config)
            encoder = AutoModel.from_config(config.encoder_config, dtype=torch.get_default_dtype(), **options)
        self.encoder: PreTrainedModel = encoder
        self.training_record = TrainingRecord(is_known=False, opening_digests=config.trained_on)
        self.build_layers()
        # The Sequential only serves as a list, because peft would refuse a ModuleList in modules_to_save.
        self.heads = nn.Sequential(*map(self.build_head, config.tasks))
        self.activation_checkpointing = False
        self.post_init()
        self.freeze()
        self.train()

    def build_layers(self) -> None:
        """Build the layers between the encoder and the heads."""
        raise NotImplementedError

    def build_head(self, task: Task) -> nn.Module:
        """Build an untrained head for a task."""
        raise NotImplementedError

    def start_layers(self) -> None:
        """Initialise the layers between the encoder and the heads. By default, transformers' initialisation is kept."""

    def start_head(self, head: nn.Module, task: Task) -> None:
        """Initialise a new head. By default, its random weights are kept."""

    def standardisers(self) -> list[Standardiser]:
        """Return the layers that standardise the encoder's vectors."""
        return [module for module in self.modules() if isinstance(module, Standardiser)]

    def starts_from_regression(self, *, is_new: bool, has_few_labels: bool) -> bool:
        """Say whether a new head is fitted to the features below it before the first step of training."""
        return False

    def head_features(self, inputs: Mapping[str, object], *, task: str, dtype: torch.dtype) -> Tensor:
        """Return what a head's linear map reads for a batch, as (rows, width)."""
        features: list[Tensor] = []
        hook = self.linear_map(task).register_forward_pre_hook(lambda _, arguments: features.append(arguments[0]))
        try:
            self.infer(inputs, task=task, dtype=dtype)
        finally:
            hook.remove()
        return features[0]

    def linear_map(self, task: str) -> nn.Linear:
        """Return the layer of a task's head that scores the labels."""
        raise NotImplementedError

    def head_loss(self, outputs: Tensor, labels: Tensor, counts: list[int], task: str) -> Tensor:
        """Return a task's loss for the outputs of its linear map. `counts` is each document's number of rows."""
        return task_loss(self.config.task(task), outputs, labels, self.config.label_smoothing)

    def calibrated(self, logits: Tensor, task: str | None) -> Tensor:
        """Correct a head's raw logits for its class weights, and divide them by its temperature."""
        head = self.config.task(task)
        if head.get("unweighting") and head.get("class_weights"):
            logits = logits - head["unweighting"] * logits.new_tensor(head["class_weights"]).log()
        return logits / head.get("temperature", 1)

    def encode(self, rows: Sequence[Row]) -> Sequence[EncodedWindows]:
        """Tokenise each row into windows."""
        raise NotImplementedError

    @staticmethod
    def stack(encoded: Sequence[EncodedWindows]) -> dict[str, Tensor]:
        """Join rows that this model's `encode` returned into the inputs of `forward`."""
        raise NotImplementedError

    def targets(self, row: Row, task: str | None) -> dict[str, Tensor]:
        """Return one row's part of the targets of `forward`, such as `labels`."""
        raise NotImplementedError

    def head(self, task: str | None) -> nn.Module:
        """Return a task's head. None means the primary task."""
        return self.heads.get_submodule(str(self.config.task_index(task)))

    def add_tasks(self, tasks: Sequence[Task]) -> None:
        """Add tasks to the model, ahead of the tasks that it already has.

        A task with a new name gets an untrained head. A task whose name the model already has keeps its trained head,
        and so must not have any new label.
        """
        old = {task["name"]: task for task in self.config.tasks}
        first = [
            self.config.continued_task(old.pop(task["name"]), task) if task["name"] in old else task
            for task in type(self.config)(tasks=tasks).tasks
        ]
        self._set_tasks([*first, *old.values()])

    def remove_tasks(self, names: Iterable[str]) -> None:
        """Remove these tasks and their heads."""
        self._set_tasks([task for task in self.config.tasks if task["name"] not in names])

    def _set_tasks(self, tasks: Sequence[Task]) -> None:
        """Replace the tasks. A task keeps its head if the model has one of the same name and outputs."""
        known, heads = {task["name"]: task for task in self.config.tasks}, []
        for task in tasks:
            if all(task.get(key) == known.get(task["name"], {}).get(key) for key in ("labels", "type", "head")):
                heads.append(self.head(task["name"]))
            else:
                heads.append(self.build_head(task).apply(self._init_weights).to(self.device, self.dtype))
                self.start_head(heads[-1], task)
                self.new_heads |= {task["name"]}
        self.config.tasks = list(tasks)
        self.new_heads &= set(self.config.task_names)
        self.heads = nn.Sequential(*heads).train(self.training)

    def get_input_embeddings(self) -> nn.Module:
        return self.encoder.get_input_embeddings()

    def set_input_embeddings(self, value: nn.Module) -> None:
        self.encoder.set_input_embeddings(value)

    def resize_token_embeddings(self, *args: Any, **kwargs: Any) -> nn.Embedding:
        """Add embeddings for the tokens that were added with `model.tokenizer.add_tokens`.

        The new embeddings all start alike, so this also makes the embedding layer trainable.
        """
        before = self.config.encoder_config.vocab_size
        if special := [
            t.content for at, t in self.tokenizer.added_tokens_decoder.items() if at >= before and t.special
        ]:
            raise UserError(
                f"{special[0]} was added as a special token, and those are never read from a text. Add it to a fresh "
                "model with model.tokenizer.add_tokens."
            )
        embeddings = self.encoder.resize_token_embeddings(*args, **kwargs)
        self.config.encoder_config.vocab_size = len(embeddings.weight)
        if len(embeddings.weight) > before:
            self.config.trainable_layers = sorted({0, *self.config.trained_layers})
            self.encoder_layers.stages()[0].requires_grad_(True)
        return embeddings

    @property
    def encoder_layers(self) -> EncoderLayers:
        """A wrapper that runs the encoder one layer at a time."""
        return LAYERS.get(self.config.encoder_config.model_type, StockLayers)(self.encoder)

    def frozen_modules(self) -> list[nn.Module]:
        """Return the parts of the encoder that the config does not train."""
        trained = self.config.trained_layers
        stages = self.encoder_layers.stages()
        # Layers that share their weights train together.
        training = [stages[number] for number in trained]
        return [stage for stage in stages if stage not in training]

    def freeze(self) -> None:
        """Turn off the gradients of the frozen layers and heads.

        This is also called after loading, since transformers turns all gradients on.
        """
        heads = [self.head(task["name"]) for task in self.config.tasks if task.get("frozen_head")]
        for module in (*self.frozen_modules(), *heads):
            module.requires_grad_(False)

    def train(self, mode: bool = True) -> Self:
        """Set the training mode. The frozen layers stay without dropout, unless `frozen_dropout` is set."""
        super().train(mode)
        if not self.config.frozen_dropout:
            for module in self.frozen_modules():
                module.eval()
        return self

    def run_encoder(self, windows: Windows, states: Tensor | None, start: int, stop: int | None = None) -> Tensor:
        """Run the encoder's layers from `start` to `stop`. `states` is the output of those below `start`."""
        return run_layers(
            self.encoder_layers,
            windows,
            states=states,
            start=start,
            stop=stop,
            middle=self.middle_layer,
            opening_tokens=self.opening_tokens,
            recompute=self.activation_checkpointing and self.training,
            dropout=self.token_dropout if self.training else None,
        )

    @property
    def token_dropout(self) -> TokenDropout | None:
        """The settings for dropping tokens in training, or None if the model drops none."""
        return None

    @property
    def middle_layer(self) -> int:
        """The layer whose output is read beside the last one's; 0 for none."""
        return int(getattr(self.config, "middle_layer", 0))

    @property
    def reads_lower_layers(self) -> bool:
        """Whether the encoder's result needs more of the lower layers than their last output."""
        return False

    @torch.no_grad()
    def infer(self, inputs: Mapping[str, object], *, task: str | None, dtype: torch.dtype) -> ModelOutput:
        """Run `forward` without dropout or gradients, on the model's device. An fp32 model computes in `dtype`."""
        moved = Batch(inputs, task=task, return_dict=True, output_hidden_states=False).to(self.device)
        was_training = self.training
        try:
            with torch.autocast(self.device.type, dtype, enabled=self.dtype == torch.float32 != dtype):
                return self.eval()(**moved)
        finally:
            self.train(was_training)

    def predict(
        self, inputs: object, *, splitter: Splitter | None = None, precision: str = "auto", **options: Any
    ) -> Any:  # noqa: ANN401
        """Label one input or many, as the model's pipeline does, and with the same options.

        One input gives one result, a list gives a list, and any other iterable gives an iterator. A result is a list of
        `Prediction` for a document, one `Prediction` for a pair, and a list of `ParsedRelation` from the parser.
        """
        return self.predictor_class(self, splitter=splitter, precision=precision)(inputs, **options)

    @property
    def is_gradient_checkpointing(self) -> bool:
        return self.activation_checkpointing

    def activation_checkpointing_enable(self, *args: Any, **kwargs: Any) -> None:
        self.activation_checkpointing = True

    def activation_checkpointing_disable(self) -> None:
        self.activation_checkpointing = False

    # The lowest supported version of transformers calls these two by their older names.
    gradient_checkpointing_enable = activation_checkpointing_enable
    gradient_checkpointing_disable = activation_checkpointing_disable

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: Source | None, *args: Any, **kwargs: Any) -> Self | Any:  # noqa: ANN401
        """Load a trained model and its tokenizer.

        Missing or mismatched weights are refused. Labels that differ from the stored ones get a new head. With
        `output_loading_info=True`, the result is a pair of the model and that information.
        """
        if "state_dict" in kwargs or pretrained_model_name_or_path is None:
            return super().from_pretrained(pretrained_model_name_or_path, *args, **kwargs)
        source, hub, config = pretrained_model_name_or_path, hub_options(kwargs), kwargs.pop("config", None)
        wants_info = kwargs.pop("output_loading_info", False)
        stored = cls.config_class.from_pretrained(source, **hub)
        if not isinstance(config, PreTrainedConfig):
            names = [name for name in kwargs if name in LABEL_KEYS or (hasattr(stored, name) and "dtype" not in name)]
            config = cls.config_class.from_pretrained(config or source, **hub, **{n: kwargs.pop(n) for n in names})
        config = copy.deepcopy(config)
        wanted, config.tasks = config.tasks, stored.tasks
        weights, tokenizer = cls.stored_parts(source, config, hub)
        if weights is not None:
            kwargs["state_dict"] = weights
            cls.check_shapes(config, {name: weight.shape for name, weight in weights.items()}, source)
        elif path := stored_file(source, SAFE_WEIGHTS_NAME, hub):
            cls.check_shapes(config, stored_shapes(path), source)
        # Weights that have been read already need no progress bar.
        bars = set_tqdm_hook(None if weights is None else lambda bar, items, options: bar(*items, disable=True))
        try:
            # A mismatch is let through here, to be refused below in plainer words.
            kwargs |= {"config": config, "output_loading_info": True, "ignore_mismatched_sizes": True}
            model, info = super().from_pretrained(source if weights is None else None, *args, **kwargs)
        except SafetensorError as error:
            raise damaged_weights(source, error) from error
        finally:
            set_tqdm_hook(bars)
        if getattr(model, "hf_device_map", None):
            raise UserError("the model's layers must lie on one device. Give device_map one, such as 'cuda:0'.")
        if getattr(model, "peft_config", None):
            raise UserError(f"{source} holds a peft adapter too. Load it with the package discourse_hf installed.")
        refuse_missing(info, source)
        if mismatched := sorted([*info["unexpected_keys"], *(name for name, *_ in info["mismatched_keys"])]):
            raise _mismatch_error(source, mismatched[0])
        model.tokenizer, model.name_or_path = tokenizer, str(source)
        if (record := TrainingRecord.read(os.path.join(source, str(hub.get("subfolder") or "")))) is not None:
            model.training_record = record
        model._set_tasks([_task_to_load(task, stored.tasks) for task in wanted])
        info["missing_keys"] = model.report_new_weights(source)
        model.freeze()
        return (model, info) if wants_info else model

    @classmethod
    def stored_parts(
        cls, source: Source, config: DiscourseConfig, hub: HubOptions
    ) -> tuple[dict[str, Tensor] | None, PreTrainedTokenizerBase]:
        """Return the stored weights and the tokenizer. The weights are None if transformers can read them itself."""
        # The encoder's config names the tokenizer's class, and spares the question about trusting remote code.
        return None, load_tokenizer(source, config.encoder_config, **hub)

    @classmethod
    def check_shapes(cls, config: DiscourseConfig, shapes: Mapping[str, Sequence[int]], source: Source) -> None:
        """Refuse stored weights whose shapes do not fit the config.

        The check allocates no weights, so an edited config.json cannot exhaust the memory.
        """
        with torch.device("meta"):
            wanted = cls(config).state_dict()
        if mismatched := sorted(
            name for name, shape in shapes.items() if name in wanted and wanted[name].shape != tuple(shape)
        ):
            raise _mismatch_error(source, mismatched[0])

    def report_new_weights(self, source: Source, *, every_layer: bool = False) -> set[str]:
        """Warn of the untrained weights as transformers does, and return their names."""
        heads = tuple(f"heads.{self.config.task_index(name)}." for name in self.new_heads)
        names = [n for n in self.state_dict() if n.startswith(heads) or (every_layer and not n.startswith("encoder."))]
        if names:
            logger.warning(
                "Some weights of %s are not from %s, and are newly initialized: %s. You should probably TRAIN this "
                "model before you use it.",
                *(type(self).__name__, source, ", ".join(names)),
            )
        return set(names)

    def save_pretrained(self, save_directory: str | os.PathLike[str], **kwargs: Any) -> None:
        """Save the weights, the config and the tokenizer."""
        if self.tokenizer is None:
            raise UserError("this model has no tokenizer to save with it. Set model.tokenizer first.")
        if kwargs.get("is_main_process", True) and not os.path.isfile(save_directory):
            self.tokenizer.save_pretrained(save_directory)
        super().save_pretrained(save_directory, **kwargs)


def _task_to_load(task: Task, stored: Sequence[Task]) -> Task:
    """Return the config entry for a task that was requested when a model is loaded.

    If the stored task of that name has the same labels and type, its settings fill in those that `task` lacks.
    Otherwise the head is new, and settings that only repeat the stored task's are dropped.
    """
    outputs = ("name", "labels", "type")
    known: Mapping[str, object] = next((other for other in stored if other["name"] == task["name"]), {})
    if all(task.get(key) == known.get(key) for key in outputs):
        return cast(Task, {**known, **task})
    return cast(Task, {key: value for key, value in task.items() if key in outputs or value != known.get(key)})


def _mismatch_error(source: Source, name: str) -> UserError:
    return UserError(
        f"the weights in {source} do not fit its config.json, as at {name}. Take both from the same model."
    )
