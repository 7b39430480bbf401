"""Loading and saving: a model carries its tokenizer, and never comes back with random parts."""

import os
from typing import Any, Self

import torch
from safetensors import SafetensorError
from transformers import AutoModel, AutoTokenizer, PreTrainedModel
from transformers.utils import logging

_HUB_OPTIONS = ("cache_dir", "force_download", "local_files_only", "token", "revision", "subfolder")


class DiscourseModel(PreTrainedModel):
    base_model_prefix = "discourse"
    supports_activation_checkpointing = True
    # Otherwise the Trainer takes the loss to be scaled already, and multiplies gradients under accumulation.
    accepts_loss_kwargs = False
    _supports_sdpa = True

    tokenizer: Any = None

    def freeze(self) -> None:
        """Turn off the gradients of the frozen layers. Loading turns them all on again, so it calls this."""
        raise NotImplementedError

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
            cls._check_kind(source, hub_options)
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
    def _check_kind(cls, source: Any, hub_options: dict[str, Any]) -> None:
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
