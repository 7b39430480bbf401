"""Files of weights and tokenizers. What transformers would fill in at random is refused."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from transformers import AutoModel, AutoTokenizer
from transformers.utils import logging


def load_encoder(name: str | os.PathLike[str], **options: Any) -> tuple[Any, Any]:
    """A pretrained encoder in fp32, and its tokenizer."""
    verbosity = logging.get_verbosity()
    # The report of unused language-model weights is noise; missing weights are refused below.
    logging.set_verbosity_error()
    try:
        encoder, info = AutoModel.from_pretrained(name, dtype=torch.float32, output_loading_info=True, **options)
    except SafetensorError as error:
        raise damaged_weights(name, error) from error
    finally:
        logging.set_verbosity(verbosity)
    refuse_missing(info, name)
    if os.path.isdir(name):
        encoder.config.name_or_path = ""  # or the local path would be saved, and published, with the model
    return encoder, load_tokenizer(name, encoder.config)


def damaged_weights(source: Any, error: SafetensorError) -> ValueError:
    return ValueError(f"the weights in {source} are damaged ({error}). Copy or download them again.")


def stored_shapes(path: str) -> dict[str, list[int]]:
    try:
        with safe_open(path, "pt") as file:
            names = file.keys()
            return {name: file.get_slice(name).get_shape() for name in names}
    except SafetensorError as error:
        raise damaged_weights(path, error) from error


@contextmanager
def writing_weights(folder: Path) -> Iterator[None]:
    """safetensors has an error of its own for a full disk, and makes files that only their owner can read."""
    try:
        yield
    except SafetensorError as error:
        raise OSError(f"the weights could not be written to {folder} ({error}). Make room on its disk.") from error
    for path in folder.glob("*.safetensors") if (folder / "config.json").exists() else ():
        shutil.copymode(folder / "config.json", path)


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


def refuse_missing(info: dict[str, Any], source: Any) -> None:
    if any("lora_" in name for name in info["unexpected_keys"]):
        raise ValueError(
            f"{source} is a low-rank run's checkpoint, which only resumes. Finish the run and load its model/."
        )
    if missing := sorted(info["missing_keys"]):
        raise ValueError(
            f"{source} lacks {len(missing)} of the model's weights, such as {missing[0]}. "
            "Use the weights file that was saved with this config.json."
        )
