"""This module reads and writes the two compact formats of a stored model.

A delta holds a model's difference from its base encoder: the low-rank updates, and the layers above the encoder. The
8-bit format holds the whole model in a quarter of its size. It stores each matrix as 8-bit integers, with a scale for
each row.
"""

import hashlib
import json
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor, nn
from transformers import PreTrainedTokenizerBase

from ..models.base import DiscourseModel
from ..models.configuration import DiscourseConfig
from ..models.errors import UserError
from .bare_encoders import load_encoder
from .cards import write_card

DELTA_FILE = "delta.safetensors"
ENCODER_VARIABLE = "DISCOURSE_HF_ENCODER"
_UP, _DOWN = ".low_rank_up", ".low_rank_down"
EIGHT_BIT_FILE = "eight_bit.safetensors"
_SCALE = ".row_scale"
# Smaller matrices, such as the heads, save little and are stored exactly.
_FEWEST_ROUNDED = 20_000


def weights_digest(weights: Iterable[tuple[str, Tensor]]) -> str:
    """Return the SHA-256 of the tensors' shapes and bytes, in order. Names are left out: libraries rename them."""
    return next(running_digests([(tensor for _, tensor in weights)]))


def running_digests(groups: Iterable[Iterable[Tensor]]) -> Iterator[str]:
    """Yield, after each group, the digest of all the tensors so far."""
    digest = hashlib.sha256()
    for group in groups:
        for tensor in group:
            digest.update(repr(tuple(tensor.shape)).encode())
            digest.update(tensor.detach().cpu().contiguous().flatten().view(torch.uint8).numpy().data)
        yield digest.hexdigest()


def save_description(model: DiscourseModel, folder: Path) -> None:
    """Write the card, the training record and config.json.

    Only the package can open a compact format, so the config names no remote code.
    """
    folder.mkdir(parents=True, exist_ok=True)
    model.training_record.save(folder)
    if model.card:
        write_card(model.card, folder)
    settings = json.loads(model.config.to_json_string())
    settings.pop("auto_map", None)
    (folder / "config.json").write_text(json.dumps(settings, indent=2) + "\n", encoding="utf-8")


@contextmanager
def writing_weights(folder: Path) -> Iterator[None]:
    """Wrap a block that writes safetensors files into `folder`.

    A failed write, as on a full disk, becomes an `OSError`. Afterwards the files get the same permissions as
    config.json. safetensors does neither of these itself.
    """
    try:
        yield
    except SafetensorError as error:
        raise OSError(f"the weights could not be written to {folder} ({error}). Make room on its disk.") from error
    for path in folder.glob("*.safetensors") if (folder / "config.json").exists() else ():
        shutil.copymode(folder / "config.json", path)


def save_tensors(tensors: dict[str, Tensor], path: Path, metadata: dict[str, str] | None = None) -> None:
    """Write tensors to a safetensors file."""
    with writing_weights(path.parent):
        save_file(tensors, path, metadata)


def read_tensors(path: Path | str) -> tuple[dict[str, Tensor], dict[str, str]]:
    """Return a safetensors file's tensors and its metadata."""
    try:
        with safe_open(path, "pt") as file:
            names = file.keys()
            return {name: file.get_tensor(name) for name in names}, file.metadata()
    except SafetensorError as error:
        raise UserError(f"{path} is damaged ({error}). Copy or install it again.") from error


def encoder_digest(encoder: nn.Module) -> str:
    """Return the SHA-256 of an encoder's parameters, by which a delta recognises its base."""
    return weights_digest(sorted(encoder.named_parameters(), key=lambda item: item[0]))


@dataclass(frozen=True, kw_only=True)
class Delta:
    """A model's difference from its base encoder.

    Attributes:
        encoder: The name of the base encoder.
        encoder_digest: The digest of that encoder's weights.
        updates: The matrices (B, A) for each updated linear layer of the encoder. Its weight gains B @ A.
        weights: The weights of the layers above the encoder.
    """

    encoder: str
    encoder_digest: str
    updates: dict[str, tuple[Tensor, Tensor]]
    weights: dict[str, Tensor]

    def merged(self, encoder: nn.Module) -> dict[str, Tensor]:
        """Add this delta to the weights of the base `encoder`, and return the weights of the whole model."""
        weights = encoder.state_dict()
        for name, (up, down) in self.updates.items():
            # In fp32 the last bit would depend on the processor, and with it the digest that identifies the model.
            weights[f"{name}.weight"] = weights[f"{name}.weight"].cpu() + (up.double() @ down.double()).float()
        above = {name: weight.float() for name, weight in self.weights.items()}
        return {f"encoder.{name}": weight for name, weight in weights.items()} | above

    def with_base(self, config: DiscourseConfig) -> tuple[dict[str, Tensor], PreTrainedTokenizerBase]:
        """Load the base encoder, and return the whole model's weights and its tokenizer.

        The encoder comes from the local copy that the user has named, if that is this delta's, and else by its name.
        """
        problems = []
        for source in filter(None, (os.environ.get(ENCODER_VARIABLE), self.encoder)):
            try:
                encoder, tokenizer = load_encoder(source, config.encoder_config, config.kept_layers)
            except (OSError, TypeError) as error:
                problems.append(f"{source} could not be loaded ({str(error).splitlines()[0]})")
                continue
            if (found := encoder_digest(encoder)) == self.encoder_digest:
                return self.merged(encoder), tokenizer
            problems.append(
                f"the weights of {source} (digest {found[:12]}) are not those that it was trained on "
                f"({self.encoder_digest[:12]})"
            )
        raise OSError(
            f"this model needs {self.encoder}, and {'; '.join(problems)}. Download it from the Hub, or set "
            f"{ENCODER_VARIABLE} to a folder with a copy of it. For tagging, --model small needs no download."
        )

    def on_top_of(self, earlier: "Delta") -> "Delta":
        """Combine this delta with the `earlier` one that it was trained on top of. Their ranks add up."""
        updates = earlier.updates | self.updates
        for name in earlier.updates.keys() & self.updates.keys():
            (first_up, first_down), (up, down) = earlier.updates[name], self.updates[name]
            updates[name] = (torch.cat([first_up, up], dim=1), torch.cat([first_down, down]))
        return replace(earlier, updates=updates, weights=self.weights)

    def save(self, folder: Path, model: DiscourseModel) -> None:
        """Write the delta into a folder, with the model's card, config and training record."""
        save_description(model, folder)
        tensors = dict(self.weights)
        for name, (up, down) in self.updates.items():
            tensors |= {name + _UP: up, name + _DOWN: down}
        save_tensors(
            tensors, folder / DELTA_FILE, metadata={"encoder": self.encoder, "encoder_digest": self.encoder_digest}
        )

    @classmethod
    def read(cls, path: Path | str) -> "Delta":
        """Read a delta from its safetensors file."""
        tensors, metadata = read_tensors(path)
        layers = [name.removesuffix(_UP) for name in tensors if name.endswith(_UP)]
        updates = {name: (tensors.pop(name + _UP), tensors.pop(name + _DOWN)) for name in layers}
        return cls(
            encoder=metadata["encoder"], encoder_digest=metadata["encoder_digest"], updates=updates, weights=tensors
        )


def quantised(weights: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Return the weights with each large matrix as 8-bit integers and a scale for each row."""
    stored = {}
    for name, weight in weights.items():
        stored[name] = weight = weight.detach().cpu().contiguous()
        if weight.dim() == 2 and weight.numel() >= _FEWEST_ROUNDED:
            scale = weight.float().abs().amax(1, keepdim=True).clamp(min=1e-12) / 127
            stored |= {name: (weight / scale).round().to(torch.int8), name + _SCALE: scale}
    return stored


def restored(stored: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Turn the result of `quantised` back into floating-point weights."""
    return {
        name: tensor * stored[name + _SCALE] if name + _SCALE in stored else tensor
        for name, tensor in stored.items()
        if not name.endswith(_SCALE)
    }


def round_to_eight_bits(model: DiscourseModel) -> dict[str, Tensor]:
    """Round the model's weights in place, so that it agrees with its stored copy, and return the tensors to store."""
    stored = quantised(model.state_dict())
    model.load_state_dict(restored(stored))
    return stored


def save_eight_bit(stored: dict[str, Tensor], folder: Path, model: DiscourseModel) -> None:
    """Write the tensors from `round_to_eight_bits` into a folder, with the model's other files."""
    save_description(model, folder)
    model.tokenizer.save_pretrained(folder)
    save_tensors(stored, folder / EIGHT_BIT_FILE)
