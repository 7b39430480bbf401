"""The weights and the tokenizer of a stored model. What transformers would fill in at random is refused."""

from collections.abc import Mapping
from typing import Any

from safetensors import SafetensorError, safe_open
from transformers import AutoTokenizer
from transformers.utils import cached_file

from .errors import UserError

_HUB_OPTIONS = ("cache_dir", "force_download", "local_files_only", "proxies", "token", "revision", "subfolder")


def hub_options(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Those arguments of `from_pretrained` that say where its files are."""
    return {key: arguments[key] for key in _HUB_OPTIONS if key in arguments}


def stored_file(source: Any, name: str, hub: Mapping[str, Any]) -> str | None:
    """The path of a file in a folder or a repository, if it has that file."""
    optional = {"_raise_exceptions_for_missing_entries": False, "_raise_exceptions_for_connection_errors": False}
    return cached_file(source, name, **hub, **optional)


def damaged_weights(source: Any, error: SafetensorError) -> UserError:
    return UserError(f"the weights in {source} are damaged ({error}). Copy or download them again.")


def stored_shapes(path: str) -> dict[str, list[int]]:
    try:
        with safe_open(path, "pt") as file:
            names = file.keys()
            return {name: file.get_slice(name).get_shape() for name in names}
    except SafetensorError as error:
        raise damaged_weights(path, error) from error


def load_tokenizer(source: Any, encoder_config: Any, **hub: Any) -> Any:
    problem = f"{source} has no usable tokenizer files. Copy tokenizer.json and tokenizer_config.json into it."
    try:
        tokenizer = AutoTokenizer.from_pretrained(source, config=encoder_config, **hub)
    except (OSError, ValueError) as error:
        raise UserError(problem) from error
    # Without its files, transformers returns a tokenizer that knows only the special tokens.
    if len(tokenizer) <= len(tokenizer.all_special_ids) or None in (tokenizer.cls_token_id, tokenizer.sep_token_id):
        raise UserError(problem)
    return tokenizer


def refuse_missing(info: dict[str, Any], source: Any) -> None:
    if any("lora_" in name for name in info["unexpected_keys"]):
        raise UserError(
            f"{source} is a low-rank run's checkpoint, which only resumes. Finish the run and load its model/."
        )
    if missing := sorted(info["missing_keys"]):
        raise UserError(
            f"{source} lacks {len(missing)} of the model's weights, such as {missing[0]}. "
            "Use the weights file that was saved with this config.json."
        )
