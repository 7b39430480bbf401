"""What both models share: an encoder with frozen lower layers, a tokenizer, and strict loading."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, Self

import torch
from safetensors import SafetensorError
from torch import Tensor, nn
from transformers import AutoConfig, AutoModel, AutoTokenizer, PreTrainedModel
from transformers.utils import logging

from .configuration import DiscourseConfig
from .encoders import LAYERS, EncoderLayers
from .sentence_encoder import Windows, run_layers
from .windows import EncodedWindows

_HUB_OPTIONS = ("cache_dir", "force_download", "local_files_only", "token", "revision", "subfolder")


class DiscourseModel(PreTrainedModel):
    base_model_prefix = "discourse"
    supports_activation_checkpointing = True
    # Otherwise the Trainer takes the loss to be scaled already, and multiplies gradients under accumulation.
    accepts_loss_kwargs = False
    _supports_sdpa = True

    tokenizer: Any = None

    def __init__(self, config: DiscourseConfig, encoder: nn.Module | None = None) -> None:
        super().__init__(config)
        if config.encoder_config is None or not config.tasks:
            raise ValueError(
                f"a model needs an encoder and tasks. To start from a bare encoder, call {type(self).__name__}"
                ".from_encoder('FacebookAI/roberta-base', tasks=[{'name': ..., 'labels': [...]}])."
            )
        if encoder is None:
            options = LAYERS[config.encoder_config.model_type].build_options
            encoder = AutoModel.from_config(config.encoder_config, dtype=torch.get_default_dtype(), **options)
        self.encoder: Any = encoder
        self.build_layers()
        self.activation_checkpointing = False
        self.post_init()
        self.freeze()
        self.train()

    def build_layers(self) -> None:
        """Add what lies above the encoder, ending with `heads`."""
        raise NotImplementedError

    def encode(self, rows: Sequence[Any]) -> Sequence[EncodedWindows]:
        raise NotImplementedError

    def stack(self, encoded: Sequence[Any]) -> dict[str, Tensor]:
        """Encoded rows as the inputs of `forward`."""
        raise NotImplementedError

    def targets(self, row: Mapping[str, Any], task: str | None) -> dict[str, Tensor]:
        """One row's share of the targets of `forward`, `labels` among them."""
        raise NotImplementedError

    @classmethod
    def from_encoder(cls, encoder: str | os.PathLike[str], *, tasks: Sequence[dict[str, Any]], **settings: Any) -> Self:
        """An untrained model on a pretrained encoder. `settings` are those of its config class."""
        cls.config_class.check_keys(settings)
        config = cls.config_class(encoder_config=AutoConfig.from_pretrained(encoder), tasks=tasks, **settings)
        module, tokenizer = load_encoder(encoder, **LAYERS[config.encoder_config.model_type].build_options)
        config.encoder_config = module.config
        model = cls(config, module)
        model.tokenizer = tokenizer
        return model

    @property
    def encoder_layers(self) -> EncoderLayers:
        return LAYERS[self.config.encoder_config.model_type](self.encoder)

    def frozen_modules(self) -> list[nn.Module]:
        depth = self.config.frozen_layers
        return [] if depth is None else self.encoder_layers.below(depth)

    def freeze(self) -> None:
        """Loading turns every gradient on again, so it calls this too."""
        for module in self.frozen_modules():
            module.requires_grad_(False)

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        if not self.config.frozen_dropout:
            for module in self.frozen_modules():
                module.eval()
        return self

    def run_encoder(self, windows: Windows, states: Tensor | None, start_layer: int) -> Tensor:
        recompute = self.activation_checkpointing and self.training
        return run_layers(self.encoder_layers, windows, states=states, start=start_layer, recompute=recompute)

    @torch.no_grad()
    def infer(self, inputs: Mapping[str, Any], *, task: str | None, bf16: bool) -> Any:
        """`forward` without dropout or gradients, on the model's device."""
        moved = {name: value.to(self.device) if isinstance(value, Tensor) else value for name, value in inputs.items()}
        was_training = self.training
        try:
            with torch.autocast(self.device.type, torch.bfloat16, enabled=bf16 and self.dtype == torch.float32):
                return self.eval()(**moved, task=task)
        finally:
            self.train(was_training)

    def activation_checkpointing_enable(self, *args: Any, **kwargs: Any) -> None:
        self.activation_checkpointing = True

    def activation_checkpointing_disable(self) -> None:
        self.activation_checkpointing = False

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: Any, *args: Any, **kwargs: Any) -> Self | Any:
        source = pretrained_model_name_or_path
        wants_info = kwargs.pop("output_loading_info", False)
        hub_options = {key: kwargs[key] for key in _HUB_OPTIONS if key in kwargs}
        if kwargs.get("config") is None:
            cls.check_kind(source, hub_options)
        try:
            model, info = super().from_pretrained(source, *args, output_loading_info=True, **kwargs)
        except SafetensorError as error:
            raise ValueError(f"the weights in {source} are damaged ({error}). Copy or download them again.") from error
        _refuse_missing(info, source)
        # The encoder's config names the tokenizer's class, and spares the question about trusting remote code.
        model.tokenizer = load_tokenizer(source, model.config.encoder_config, **hub_options)
        model.freeze()
        return (model, info) if wants_info else model

    @classmethod
    def check_kind(cls, source: Any, hub_options: dict[str, Any]) -> None:
        found = cls.config_class.get_config_dict(source, **hub_options)[0].get("model_type")
        if found != cls.config_class.model_type:
            what = f"a {found} model" if found else "no config.json of a model"
            raise ValueError(
                f"{source} holds {what}, not a trained {cls.__name__}. Name a folder that training saved, or start "
                f"from a bare encoder with {cls.__name__}.from_encoder(...)."
            )

    def save_pretrained(self, save_directory: str | os.PathLike[str], *args: Any, **kwargs: Any) -> None:
        if self.tokenizer is None:
            raise ValueError("this model has no tokenizer to save with it. Set model.tokenizer first.")
        if kwargs.get("is_main_process", True) and not os.path.isfile(save_directory):
            self.tokenizer.save_pretrained(save_directory)
        super().save_pretrained(save_directory, *args, **kwargs)


def load_encoder(name: str | os.PathLike[str], **options: Any) -> tuple[Any, Any]:
    """A pretrained encoder in fp32, and its tokenizer."""
    verbosity = logging.get_verbosity()
    # The report of unused language-model weights is noise; missing weights are refused below.
    logging.set_verbosity_error()
    try:
        encoder, info = AutoModel.from_pretrained(name, dtype=torch.float32, output_loading_info=True, **options)
    finally:
        logging.set_verbosity(verbosity)
    _refuse_missing(info, name)
    if os.path.isdir(name):
        encoder.config.name_or_path = ""  # or the local path would be saved, and published, with the model
    return encoder, load_tokenizer(name, encoder.config)


def load_tokenizer(source: Any, encoder_config: Any, **hub_options: Any) -> Any:
    problem = f"{source} has no usable tokenizer files. Copy tokenizer.json and tokenizer_config.json into it."
    try:
        tokenizer = AutoTokenizer.from_pretrained(source, config=encoder_config, **hub_options)
    except (OSError, ValueError) as error:
        raise ValueError(problem) from error
    # Without its files, transformers returns a tokenizer that knows only the special tokens.
    if len(tokenizer) <= len(tokenizer.all_special_ids) or None in (tokenizer.cls_token_id, tokenizer.sep_token_id):
        raise ValueError(problem)
    return tokenizer


def _refuse_missing(info: dict[str, Any], source: Any) -> None:
    if any("lora_" in name for name in info["unexpected_keys"]):
        raise ValueError(
            f"{source} is a low-rank run's checkpoint, which only resumes. Finish the run and load its model/."
        )
    if missing := sorted(info["missing_keys"]):
        raise ValueError(
            f"{source} lacks {len(missing)} of the model's weights, such as {missing[0]}. "
            "Use the weights file that was saved with this config.json."
        )
