"""What the folders of the compact formats have in common."""

import json
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from ..models.base import DiscourseModel
from ..models.cards import CARD_FILE, read_card, write_card
from ..models.encoder_loading import writing_weights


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
