"""This module reads the weights and the tokenizer of a stored model, and refuses files that are incomplete."""

import os
from collections.abc import Collection, Mapping

from safetensors import SafetensorError, safe_open
from transformers import AutoTokenizer, PreTrainedConfig, PreTrainedTokenizerBase
from transformers.utils import cached_file

from .errors import UserError

# A model's source is a folder, or a name on the Hub.
Source = str | os.PathLike[str]
HubOptions = Mapping[str, object]

_HUB_OPTIONS = ("cache_dir", "force_download", "local_files_only", "proxies", "token", "revision", "subfolder")


def hub_options(arguments: Mapping[str, object]) -> HubOptions:
    """Return those arguments of `from_pretrained` that say where its files are."""
    return {key: arguments[key] for key in _HUB_OPTIONS if key in arguments}


def stored_file(source: Source, name: str, hub: HubOptions) -> str | None:
    """Return the path of a file in a folder or a repository, or None if it has no such file."""
    optional = {"_raise_exceptions_for_missing_entries": False, "_raise_exceptions_for_connection_errors": False}
    return cached_file(source, name, **hub, **optional)


def damaged_weights(source: Source, error: SafetensorError) -> UserError:
    """Return the error for a weights file that cannot be read."""
    return UserError(f"the weights in {source} are damaged ({error}). Copy or download them again.")


def stored_shapes(path: str) -> dict[str, list[int]]:
    """Return the shape of each tensor in a safetensors file, without reading the tensors."""
    try:
        with safe_open(path, "pt") as file:
            names = file.keys()
            return {name: file.get_slice(name).get_shape() for name in names}
    except SafetensorError as error:
        raise damaged_weights(path, error) from error


def load_tokenizer(source: Source, encoder_config: PreTrainedConfig, **hub: object) -> PreTrainedTokenizerBase:
    """Load a model's tokenizer, and refuse a source that lacks its files."""
    problem = f"{source} has no usable tokenizer files. Copy tokenizer.json and tokenizer_config.json into it."
    try:
        tokenizer = AutoTokenizer.from_pretrained(source, config=encoder_config, **hub)
    except (OSError, ValueError) as error:
        raise UserError(problem) from error
    # Without its files, transformers returns a tokenizer that knows only the special tokens.
    if len(tokenizer) <= len(tokenizer.all_special_ids) or None in (tokenizer.cls_token_id, tokenizer.sep_token_id):
        raise UserError(problem)
    return tokenizer


def refuse_missing(info: Mapping[str, Collection[str]], source: Source) -> None:
    """Refuse a model that lacks weights, by transformers' loading `info`. It would fill them in at random."""
    if any("lora_" in name for name in info["unexpected_keys"]):
        raise UserError(
            f"{source} is a low-rank run's checkpoint, which only resumes. Finish the run and load its model/."
        )
    if missing := sorted(info["missing_keys"]):
        raise UserError(
            f"{source} lacks {len(missing)} of the model's weights, such as {missing[0]}. "
            "Use the weights file that was saved with this config.json."
        )
