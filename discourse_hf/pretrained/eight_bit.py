"""A whole model stored in a quarter of its size: each matrix as 8-bit levels with a scale for each row."""

from collections.abc import Mapping
from pathlib import Path

import torch
from torch import Tensor
from transformers.initialization import no_init_weights

from ..models.base import DiscourseModel
from ..models.encoder_loading import load_tokenizer
from .folders import read_tensors, restore_card, save_description, save_tensors

EIGHT_BIT_FILE = "eight_bit.safetensors"
_SCALE = ".row_scale"
# Smaller matrices, such as the heads, save little and are stored exactly.
_FEWEST_ROUNDED = 20_000


def quantised(weights: Mapping[str, Tensor]) -> dict[str, Tensor]:
    stored = {}
    for name, weight in weights.items():
        stored[name] = weight = weight.detach().cpu().contiguous()
        if weight.dim() == 2 and weight.numel() >= _FEWEST_ROUNDED:
            scale = weight.float().abs().amax(1, keepdim=True).clamp(min=1e-12) / 127
            stored |= {name: (weight / scale).round().to(torch.int8), name + _SCALE: scale}
    return stored


def restored(stored: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {
        name: tensor * stored[name + _SCALE] if name + _SCALE in stored else tensor
        for name, tensor in stored.items()
        if not name.endswith(_SCALE)
    }


def round_to_eight_bits(model: DiscourseModel) -> dict[str, Tensor]:
    """Give the model the rounded weights, so that it and its stored form agree, and return that form."""
    stored = quantised(model.state_dict())
    model.load_state_dict(restored(stored))
    return stored


def save_eight_bit(stored: dict[str, Tensor], folder: Path, model: DiscourseModel) -> None:
    save_description(model, folder)
    model.tokenizer.save_pretrained(folder)
    save_tensors(stored, folder / EIGHT_BIT_FILE)


def load_eight_bit(model_class: type[DiscourseModel], folder: Path) -> DiscourseModel:
    config = model_class.config_class.from_pretrained(folder)
    weights = restored(read_tensors(folder / EIGHT_BIT_FILE)[0])
    with no_init_weights():
        model = model_class(config)
    shapes = [{(name, tensor.shape) for name, tensor in side.items()} for side in (weights, model.state_dict())]
    if odd := sorted(shapes[0] ^ shapes[1]):
        raise ValueError(
            f"{folder / EIGHT_BIT_FILE} and config.json disagree about {odd[0][0]}. Take both from the same run."
        )
    model.load_state_dict(weights)
    model.tokenizer = load_tokenizer(folder, config.encoder_config)
    restore_card(model, folder)
    return model.eval()
