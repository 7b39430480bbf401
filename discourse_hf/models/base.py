"""What both models share: an encoder with frozen lower layers, a tokenizer, and strict loading."""

import os
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import torch
from safetensors import SafetensorError
from torch import Tensor, nn
from transformers import AutoConfig, AutoModel, PreTrainedModel
from transformers.utils import SAFE_WEIGHTS_NAME, cached_file

from .cards import CARD_FILE, read_card, write_card
from .collator import EncodedWindows
from .configuration import DiscourseConfig
from .encoder_loading import (
    damaged_weights,
    load_encoder,
    load_tokenizer,
    refuse_missing,
    stored_shapes,
    writing_weights,
)
from .encoders import LAYERS, EncoderLayers, StockLayers, build_options
from .sentence_encoder import TokenDropout, Windows, run_layers
from .task import Task
from .uploads import Repository, export_model

_HUB_OPTIONS = ("cache_dir", "force_download", "local_files_only", "token", "revision", "subfolder")
_OPTIONAL = {"_raise_exceptions_for_missing_entries": False, "_raise_exceptions_for_connection_errors": False}


class DiscourseModel(PreTrainedModel):
    base_model_prefix = "discourse"
    supports_activation_checkpointing = True
    # Otherwise the Trainer takes the loss to be scaled already, and multiplies gradients under accumulation.
    accepts_loss_kwargs = False
    _supports_sdpa = True

    tokenizer: Any = None
    # The text of the model's README.md, which is saved and pushed with it.
    card: str | None = None
    heads: nn.ModuleList
    # The names of the heads that have been added and not yet trained.
    new_heads: frozenset[str] = frozenset()

    def __init__(self, config: DiscourseConfig, encoder: nn.Module | None = None) -> None:
        super().__init__(config)
        if config.encoder_config is None or not config.tasks:
            raise ValueError(
                f"a model needs an encoder and tasks. To start from a bare encoder, call {type(self).__name__}"
                ".from_encoder('FacebookAI/roberta-base', tasks=[{'name': ..., 'labels': [...]}])."
            )
        if encoder is None:
            options = build_options(config.encoder_config)
            encoder = AutoModel.from_config(config.encoder_config, dtype=torch.get_default_dtype(), **options)
        self.encoder: Any = encoder
        self.build_layers()
        self.heads = nn.ModuleList(map(self.build_head, config.tasks))
        self.activation_checkpointing = False
        self.post_init()
        self.freeze()
        self.train()

    def build_layers(self) -> None:
        """Add what lies between the encoder and the heads."""
        raise NotImplementedError

    def build_head(self, task: Task) -> nn.Module:
        raise NotImplementedError

    def start_head(self, head: Any, task: Task) -> None:
        """Give a new head better first weights than random ones, where there are any."""

    def encode(self, rows: Sequence[Any]) -> Sequence[EncodedWindows]:
        raise NotImplementedError

    def stack(self, encoded: Sequence[Any]) -> dict[str, Tensor]:
        """Encoded rows as the inputs of `forward`."""
        raise NotImplementedError

    def targets(self, row: Mapping[str, Any], task: str | None) -> dict[str, Tensor]:
        """One row's share of the targets of `forward`, `labels` among them."""
        raise NotImplementedError

    @classmethod
    def from_encoder(cls, encoder: str | os.PathLike[str], *, tasks: Sequence[Task], **settings: Any) -> Self:
        """An untrained model on a pretrained encoder. `settings` are those of its config class."""
        cls.config_class.check_keys(settings)
        encoder_config = AutoConfig.from_pretrained(encoder)
        settings = cls.config_class.starting_settings(encoder_config, settings)
        config = cls.config_class(encoder_config=encoder_config, tasks=tasks, **settings)
        module, tokenizer = load_encoder(encoder, **build_options(config.encoder_config))
        config.encoder_config = module.config
        model = cls(config, module)
        model.tokenizer = tokenizer
        for head, task in zip(model.heads, config.tasks, strict=True):
            model.start_head(head, task)
        model.new_heads = frozenset(config.task_names)
        return model

    def add_tasks(self, tasks: Sequence[Task]) -> None:
        """Put these tasks first, and keep the others after them. A new name gets an untrained head. A name that the
        model has keeps its head, so it can bring no new label."""
        old = {task["name"]: (task, head) for task, head in zip(self.config.tasks, self.heads, strict=True)}
        first = []
        for task in type(self.config)(tasks=tasks).tasks:
            if task["name"] in old:
                known, head = old.pop(task["name"])
                first.append((self.config.continued_task(known, task), head))
            else:
                head = self.build_head(task)
                head.apply(self._init_weights)
                self.start_head(head.to(self.device, self.dtype), task)
                first.append((task, head))
                self.new_heads |= {task["name"]}
        self.config.tasks = [task for task, _ in (*first, *old.values())]
        self.heads = nn.ModuleList(head for _, head in (*first, *old.values())).train(self.training)

    def remove_tasks(self, names: Sequence[str]) -> None:
        kept = [pair for pair in zip(self.config.tasks, self.heads, strict=True) if pair[0]["name"] not in names]
        self.config.tasks = [task for task, _ in kept]
        self.heads = nn.ModuleList(head for _, head in kept).train(self.training)

    @property
    def encoder_layers(self) -> EncoderLayers:
        return LAYERS.get(self.config.encoder_config.model_type, StockLayers)(self.encoder)

    def frozen_modules(self) -> list[nn.Module]:
        trained = self.config.trained_layers
        stages = self.encoder_layers.stages()
        # Layers that share their weights train together.
        training = [stages[number] for number in trained]
        return [stage for stage in stages if stage not in training]

    def freeze(self) -> None:
        """Loading turns every gradient on again, so it calls this too."""
        heads = [head for head, task in zip(self.heads, self.config.tasks, strict=True) if task.get("frozen_head")]
        for module in (*self.frozen_modules(), *heads):
            module.requires_grad_(False)

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        if not self.config.frozen_dropout:
            for module in self.frozen_modules():
                module.eval()
        return self

    def run_encoder(self, windows: Windows, states: Tensor | None, start: int, stop: int | None = None) -> Tensor:
        return run_layers(
            self.encoder_layers,
            windows,
            states=states,
            start=start,
            stop=stop,
            middle=self.middle_layer,
            recompute=self.activation_checkpointing and self.training,
            dropout=self.token_dropout if self.training else None,
        )

    @property
    def token_dropout(self) -> TokenDropout | None:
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
    def infer(self, inputs: Mapping[str, Any], *, task: str | None, dtype: torch.dtype) -> Any:
        """`forward` without dropout or gradients, on the model's device. An fp32 model computes in `dtype`."""
        moved = {name: value.to(self.device) if isinstance(value, Tensor) else value for name, value in inputs.items()}
        was_training = self.training
        try:
            with torch.autocast(self.device.type, dtype, enabled=self.dtype == torch.float32 != dtype):
                return self.eval()(**moved, task=task)
        finally:
            self.train(was_training)

    def activation_checkpointing_enable(self, *args: Any, **kwargs: Any) -> None:
        self.activation_checkpointing = True

    def activation_checkpointing_disable(self) -> None:
        self.activation_checkpointing = False

    # The names that the lowest supported transformers calls.
    gradient_checkpointing_enable = activation_checkpointing_enable
    gradient_checkpointing_disable = activation_checkpointing_disable

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: Any, *args: Any, **kwargs: Any) -> Self | Any:
        """A trained model with its tokenizer and card, from a folder or the Hub. Missing or odd weights are refused."""
        source = pretrained_model_name_or_path
        wants_info = kwargs.pop("output_loading_info", False)
        hub_options = {key: kwargs[key] for key in _HUB_OPTIONS if key in kwargs}
        if kwargs.get("config") is None:
            cls.check_kind(source, hub_options)
            if weights := cached_file(source, SAFE_WEIGHTS_NAME, **hub_options, **_OPTIONAL):
                cls.check_shapes(
                    cls.config_class.from_pretrained(source, **hub_options), stored_shapes(weights), source
                )
        try:
            # A mismatch is let through here, to be refused below in plainer words.
            kwargs |= {"output_loading_info": True, "ignore_mismatched_sizes": True}
            model, info = super().from_pretrained(source, *args, **kwargs)
        except SafetensorError as error:
            raise damaged_weights(source, error) from error
        refuse_missing(info, source)
        if odd := sorted([*info["unexpected_keys"], *(name for name, *_ in info["mismatched_keys"])]):
            raise _misfit(source, odd[0])
        # The encoder's config names the tokenizer's class, and spares the question about trusting remote code.
        model.tokenizer = load_tokenizer(source, model.config.encoder_config, **hub_options)
        card = cached_file(source, CARD_FILE, **hub_options, **_OPTIONAL)
        model.card = read_card(card) if card else None
        model.freeze()
        return (model, info) if wants_info else model

    @classmethod
    def check_shapes(cls, config: DiscourseConfig, shapes: Mapping[str, Sequence[int]], source: Any) -> None:
        """Before any memory is taken, which an edited config.json could ask for without bounds."""
        with torch.device("meta"):
            wanted = cls(config).state_dict()
        if odd := sorted(
            name for name, shape in shapes.items() if name in wanted and wanted[name].shape != tuple(shape)
        ):
            raise _misfit(source, odd[0])

    @classmethod
    def check_kind(cls, source: Any, hub_options: dict[str, Any]) -> None:
        found = cls.config_class.get_config_dict(source, **hub_options)[0].get("model_type")
        if found != cls.config_class.model_type:
            what = f"a {found} model" if found else "no config.json of a model"
            raise ValueError(
                f"{source} holds {what}, not a trained {cls.__name__}. Name a folder that training saved, or start "
                f"from a bare encoder with {cls.__name__}.from_encoder(...)."
            )

    def save_pretrained(
        self, save_directory: str | os.PathLike[str], *, push_to_hub: bool = False, **kwargs: Any
    ) -> None:
        """Write the weights as safetensors, with the config, the tokenizer, the card and the model's code."""
        if self.tokenizer is None:
            raise ValueError("this model has no tokenizer to save with it. Set model.tokenizer first.")
        if kwargs.get("is_main_process", True) and not os.path.isfile(save_directory):
            self.tokenizer.save_pretrained(save_directory)
            if self.card:
                write_card(self.card, Path(save_directory))
        names = ("repo_id", "commit_message", "private", "token", "create_pr")
        upload = {name: kwargs.pop(name) for name in names if name in kwargs}
        with writing_weights(Path(save_directory)):
            super().save_pretrained(save_directory, **kwargs)
        if push_to_hub and kwargs.get("is_main_process", True):
            self.push_to_hub(upload.pop("repo_id", Path(save_directory).name), **upload)

    def push_to_hub(
        self,
        repo_id: str,
        *,
        commit_message: str | None = None,
        commit_description: str | None = None,
        private: bool | None = None,
        token: str | bool | None = None,
        revision: str | None = None,
        create_pr: bool = False,
    ) -> str:
        """Upload the weights, config, tokenizer, code and card, and nothing else. Returns the commit's address."""
        repository = Repository.open(repo_id, private=private, token=token)
        with tempfile.TemporaryDirectory() as scratch:
            return repository.upload(
                export_model(self, Path(scratch)),
                card=self.card,
                commit_message=commit_message or f"Upload {type(self).__name__}",
                commit_description=commit_description,
                revision=revision,
                create_pr=create_pr,
            )


def _misfit(source: Any, name: str) -> ValueError:
    return ValueError(
        f"the weights in {source} do not fit its config.json, as at {name}. Take both from the same model."
    )
