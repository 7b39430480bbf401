"""This module makes a tokenizer that needs no options and no cleaning of its input to give the ids that we give."""

import json

from tokenizers import Regex, Tokenizer, normalizers
from transformers import PreTrainedTokenizerBase

# These are the characters at which Python's `str.split` splits.
_SPACES = r"[\s\x{1c}-\x{1f}\x{85}]+"


def standalone_tokenizer(tokenizer: PreTrainedTokenizerBase, *, prefix: str = "") -> Tokenizer:
    """Return a tokenizer that does by itself what `tokenise` does with this one and this prefix."""
    settings = json.loads(tokenizer.backend_tokenizer.to_str())
    # A literal "</s>" in a text is then ordinary text. The graph adds the special tokens itself.
    settings["added_tokens"] = [token for token in settings["added_tokens"] if not token["special"]]
    settings |= {"post_processor": None, "padding": None, "truncation": None}
    standalone = Tokenizer.from_str(json.dumps(settings))
    steps = [
        normalizers.Replace("\ufeff", ""),
        normalizers.Replace(Regex(_SPACES), " "),
        normalizers.Strip(),
        normalizers.NFC(),
        normalizers.Prepend(prefix) if prefix else None,
        standalone.normalizer,
    ]
    standalone.normalizer = normalizers.Sequence([step for step in steps if step is not None])
    return standalone
