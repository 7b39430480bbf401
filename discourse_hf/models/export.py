"""A model as the fixed list of files that may be published."""

import json
import os
from pathlib import Path
from typing import Any

from torch import Tensor, nn

_PUBLISHED = (
    "config.json",
    "model.safetensors",
    "tokenizer.json",
    "tokenizer_config.json",
    "special_tokens_map.json",
    "sentencepiece.bpe.model",
    "vocab.*",
    "merges.txt",
    "*.py",
)


def export_model(model: Any, folder: Path) -> dict[str, Path]:
    """Save into the empty `folder`, and return the files by name. The card is not among them."""
    model.save_pretrained(folder, state_dict=merged_weights(model))
    for name in ("config.json", "tokenizer_config.json"):
        settings = json.loads((folder / name).read_text(encoding="utf-8"))
        (folder / name).write_text(json.dumps(_without_paths(settings), indent=2) + "\n", encoding="utf-8")
    return {path.name: path for pattern in _PUBLISHED for path in sorted(folder.glob(pattern))}


def merged_weights(model: nn.Module) -> dict[str, Tensor]:
    """The weights with any low-rank updates added in. The model is left as it is, so that it can train on."""
    weights = {name.replace(".base_layer.", "."): w for name, w in model.state_dict().items() if ".lora_" not in name}
    layer: Any
    for name, layer in model.named_modules():
        if hasattr(layer, "lora_A") and not layer.merged:
            for adapter in layer.active_adapters:
                weights[f"{name}.weight"] = weights[f"{name}.weight"] + layer.get_delta_weight(adapter).detach()
    return weights


def _without_paths(settings: dict[str, Any]) -> dict[str, Any]:
    """transformers notes where a model or a tokenizer was loaded from."""
    return {
        key: _without_paths(value) if key == "encoder_config" else value
        for key, value in settings.items()
        if not (key.endswith(("name_or_path", "_file", "_dir")) and isinstance(value, str) and os.path.exists(value))
    }
