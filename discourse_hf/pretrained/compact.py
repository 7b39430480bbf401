"""The two compact forms of a stored model.

A delta is its difference from a base encoder: low-rank updates, and the layers above the encoder. The 8-bit form is the
whole model in a quarter of its size: each matrix as 8-bit levels with a scale for each row.
"""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor, nn
from transformers.initialization import no_init_weights

from ..models.base import DiscourseModel
from ..models.cards import CARD_FILE, read_card, write_card
from ..models.encoder_loading import load_encoder, load_tokenizer, writing_weights
from ..models.encoders import build_options

DELTA_FILE = "delta.safetensors"
ENCODER_VARIABLE = "DISCOURSE_HF_ENCODER"
_UP, _DOWN = ".low_rank_up", ".low_rank_down"
EIGHT_BIT_FILE = "eight_bit.safetensors"
_SCALE = ".row_scale"
# Smaller matrices, such as the heads, save little and are stored exactly.
_FEWEST_ROUNDED = 20_000


def weights_digest(weights: Iterable[tuple[str, Tensor]]) -> str:
    """The SHA-256 of the tensors' shapes and bytes, in the given order. Names are left out: libraries rename them."""
    return next(running_digests([(tensor for _, tensor in weights)]))


def running_digests(groups: Iterable[Iterable[Tensor]]) -> Iterator[str]:
    """After each group, the digest of all the tensors so far."""
    digest = hashlib.sha256()
    for group in groups:
        for tensor in group:
            digest.update(repr(tuple(tensor.shape)).encode())
            digest.update(tensor.detach().cpu().contiguous().flatten().view(torch.uint8).numpy().data)
        yield digest.hexdigest()


def save_description(model: DiscourseModel, folder: Path) -> None:
    """The card and config.json. Only the package opens these folders, so the config names no remote code."""
    folder.mkdir(parents=True, exist_ok=True)
    if model.card:
        write_card(model.card, folder)
    settings = json.loads(model.config.to_json_string())
    settings.pop("auto_map", None)
    (folder / "config.json").write_text(json.dumps(settings, indent=2) + "\n", encoding="utf-8")


def save_tensors(tensors: dict[str, Tensor], path: Path, metadata: dict[str, str] | None = None) -> None:
    with writing_weights(path.parent):
        save_file(tensors, path, metadata)


def restore_card(model: DiscourseModel, folder: Path) -> None:
    model.card = read_card(folder / CARD_FILE) if (folder / CARD_FILE).is_file() else None


def read_tensors(path: Path) -> tuple[dict[str, Tensor], dict[str, str]]:
    """A safetensors file's tensors and its metadata."""
    try:
        with safe_open(path, "pt") as file:
            names = file.keys()
            return {name: file.get_tensor(name) for name in names}, file.metadata()
    except SafetensorError as error:
        raise ValueError(f"{path} is damaged ({error}). Copy or install it again.") from error


def encoder_digest(encoder: nn.Module) -> str:
    return weights_digest(sorted(encoder.named_parameters(), key=lambda item: item[0]))


@dataclass(frozen=True, kw_only=True)
class Delta:
    """`updates` maps the name of a linear layer in the encoder to (B, A): its weight gains B @ A."""

    encoder: str
    encoder_digest: str
    updates: dict[str, tuple[Tensor, Tensor]]
    weights: dict[str, Tensor]

    @torch.no_grad()
    def apply(self, model: DiscourseModel) -> None:
        needed = {name for name in model.state_dict() if not name.startswith("encoder.")}
        if odd := sorted(needed ^ set(self.weights)):
            raise ValueError(f"{DELTA_FILE} and config.json disagree about {odd[0]}. Take both from the same run.")
        model.load_state_dict(self.weights, strict=False)
        for name, (up, down) in self.updates.items():
            weight = model.encoder.get_parameter(f"{name}.weight")
            weight.data = weight + (up.float() @ down.float()).to(weight.device)

    def on_top_of(self, earlier: "Delta") -> "Delta":
        """This delta was trained on the encoder with `earlier` merged in. The result holds both, so their ranks add."""
        updates = earlier.updates | self.updates
        for name in earlier.updates.keys() & self.updates.keys():
            (first_up, first_down), (up, down) = earlier.updates[name], self.updates[name]
            updates[name] = (torch.cat([first_up, up], dim=1), torch.cat([first_down, down]))
        return replace(earlier, updates=updates, weights=self.weights)

    def save(self, folder: Path, model: DiscourseModel) -> None:
        save_description(model, folder)
        tensors = dict(self.weights)
        for name, (up, down) in self.updates.items():
            tensors |= {name + _UP: up, name + _DOWN: down}
        save_tensors(
            tensors, folder / DELTA_FILE, metadata={"encoder": self.encoder, "encoder_digest": self.encoder_digest}
        )

    @classmethod
    def read(cls, path: Path) -> "Delta":
        tensors, metadata = read_tensors(path)
        layers = [name.removesuffix(_UP) for name in tensors if name.endswith(_UP)]
        updates = {name: (tensors.pop(name + _UP), tensors.pop(name + _DOWN)) for name in layers}
        return cls(
            encoder=metadata["encoder"], encoder_digest=metadata["encoder_digest"], updates=updates, weights=tensors
        )


def _base_encoder(delta: Delta, options: dict[str, Any]) -> tuple[Any, Any]:
    """From the local copy that the user has named, if that is this delta's encoder; else by the encoder's own name."""
    problems = []
    for source in filter(None, (os.environ.get(ENCODER_VARIABLE), delta.encoder)):
        try:
            module, tokenizer = load_encoder(source, **options)
        except (OSError, TypeError) as error:
            problems.append(f"{source} could not be loaded ({str(error).splitlines()[0]})")
            continue
        if (found := encoder_digest(module)) == delta.encoder_digest:
            return module, tokenizer
        problems.append(
            f"the weights of {source} (digest {found[:12]}) are not those that it was trained on "
            f"({delta.encoder_digest[:12]})"
        )
    raise OSError(
        f"this model needs {delta.encoder}, and {'; '.join(problems)}. Download it from the Hub, or set "
        f"{ENCODER_VARIABLE} to a folder with a copy of it. For tagging, --model small needs no download."
    )


def load_delta(model_class: type[DiscourseModel], folder: Path) -> DiscourseModel:
    """Merge the delta in `folder` into its base encoder."""
    config = model_class.config_class.from_pretrained(folder)
    delta = Delta.read(folder / DELTA_FILE)
    model_class.check_shapes(config, {name: weight.shape for name, weight in delta.weights.items()}, folder)
    module, tokenizer = _base_encoder(delta, build_options(config.encoder_config))
    model = model_class(config, module)
    model.tokenizer = tokenizer
    restore_card(model, folder)
    delta.apply(model)
    return model.eval()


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
