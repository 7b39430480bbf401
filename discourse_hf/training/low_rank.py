"""Training through low-rank updates (LoRA) of the encoder's trainable layers."""

from typing import Any

import torch
from torch import Tensor, nn

from ..models.base import DiscourseModel
from ..pretrained.delta import Delta, encoder_digest
from .recipe import LowRank


def require_peft() -> Any:
    try:
        import peft
    except ImportError as error:
        raise ValueError("low_rank needs peft. Install it with: pip install peft") from error
    return peft


def add_low_rank(model: DiscourseModel, settings: LowRank) -> None:
    """Freeze the whole encoder, and give each linear map of its trainable layers a low-rank update."""
    peft = require_peft()
    targets = [
        name
        for name, module in model.encoder.named_modules()
        if isinstance(module, nn.Linear) and module.weight.requires_grad
    ]
    peft.inject_adapter_in_model(
        peft.LoraConfig(r=settings.rank, lora_alpha=settings.alpha, target_modules=targets), model.encoder
    )
    for name in targets:
        # Otherwise each bf16 input is copied to fp32, and back again by autocast.
        layer: Any = model.encoder.get_submodule(name)
        layer.cast_input_dtype_enabled = False


def merge_low_rank(model: DiscourseModel, encoder_name: str) -> Delta:
    """Turn the model back into an ordinary one, and return what distinguishes it from its base encoder.

    The delta is rounded to fp16 before it is merged, so the two give the same results.
    """
    layer_class = require_peft().tuners.lora.LoraLayer
    updates: dict[str, tuple[Tensor, Tensor]] = {}
    for name, layer in list(model.encoder.named_modules()):
        if isinstance(layer, layer_class):
            up, down = layer.lora_B["default"].weight * layer.scaling["default"], layer.lora_A["default"].weight
            updates[name] = (_stored(up), _stored(down))
            model.encoder.set_submodule(name, layer.base_layer)
    del model.encoder.peft_config
    own = {name: _stored(tensor) for name, tensor in model.state_dict().items() if not name.startswith("encoder.")}
    delta = Delta(encoder=encoder_name, encoder_digest=encoder_digest(model.encoder), updates=updates, weights=own)
    delta.apply(model)
    return delta


def _stored(tensor: Tensor) -> Tensor:
    return tensor.detach().to("cpu", torch.float16).contiguous()
