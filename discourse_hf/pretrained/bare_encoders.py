"""This module opens the encoder that a new model, or a delta, is built on."""

from collections.abc import Mapping
from typing import Any

import torch
from safetensors import SafetensorError
from transformers import (
    CONFIG_MAPPING,
    AutoConfig,
    AutoModel,
    PreTrainedConfig,
    PreTrainedModel,
    PreTrainedTokenizerBase,
)
from transformers.dynamic_module_utils import get_class_from_dynamic_module
from transformers.utils import logging

from ..models.encoders import build_options
from ..models.stored_files import HubOptions, Source, damaged_weights, hub_options, load_tokenizer, refuse_missing


def trust_encoder(settings: Mapping[str, Any], source: Source, hub: HubOptions) -> None:
    """Load and register an encoder's remote code, if it has any, so that a model can be built on it."""
    if "auto_map" in settings and settings["model_type"] not in CONFIG_MAPPING:
        config_class, model_class = (
            get_class_from_dynamic_module(settings["auto_map"][name], source, **hub)
            for name in ("AutoConfig", "AutoModel")
        )
        AutoConfig.register(settings["model_type"], config_class)
        AutoModel.register(config_class, model_class, exist_ok=True)


def cut_to_layers(config: PreTrainedConfig, count: int) -> None:
    """Make `config` describe only the encoder's lowest layers."""
    config.num_hidden_layers = count
    if getattr(config, "layer_types", None):
        config.layer_types = config.layer_types[:count]


def load_encoder(
    name: Source, config: PreTrainedConfig, /, kept_layers: int = 0, **options: object
) -> tuple[PreTrainedModel, PreTrainedTokenizerBase]:
    """Load an encoder and its tokenizer. The weights are fp32, unless `options` name a dtype.

    `config` is the encoder's config. With `kept_layers`, it must already have been cut to that many layers.
    """
    verbosity = logging.get_verbosity()
    # The report of unused language-model weights is noise; missing weights are refused below.
    logging.set_verbosity_error()
    try:
        options = {"dtype": torch.float32, **options, **build_options(config)}
        options |= {"config": config} if kept_layers else {}
        encoder, info = AutoModel.from_pretrained(name, output_loading_info=True, **options)
    except SafetensorError as error:
        raise damaged_weights(name, error) from error
    finally:
        logging.set_verbosity(verbosity)
    refuse_missing(info, name)
    return encoder, load_tokenizer(name, encoder.config, **hub_options(options))
