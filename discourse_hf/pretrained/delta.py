"""A model stored as its difference from a base encoder: low-rank updates, and the layers above the encoder."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from ..models.base import DiscourseModel
from ..models.digests import weights_digest
from ..models.encoder_loading import load_encoder
from ..models.stock_encoder import build_options
from .folders import read_tensors, restore_card, save_description, save_tensors

DELTA_FILE = "delta.safetensors"
ENCODER_VARIABLE = "DISCOURSE_HF_ENCODER"
_UP, _DOWN = ".low_rank_up", ".low_rank_down"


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
