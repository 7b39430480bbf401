"""This module defines the codebook, which explains one head's labels to a coder, and reads it from a YAML file."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from ..models.errors import UserError
from ..models.suggestions import check_choice
from ..reading.cells import label_name
from ..reading.decoding import decode
from ..reading.yaml_files import UniqueKeys, naming

NONE_APPLIES = ("none", "no_label")


@dataclass(frozen=True, kw_only=True)
class Codebook:
    """One head's labels, with what a coder is told about them.

    `name` is the head's, and is empty for the first head of a sample. `rules` say what to do when two labels fit.
    """

    labels: tuple[str, ...]
    name: str = ""
    multilabel: bool = False
    meanings: Mapping[str, str] = field(default_factory=dict)
    examples: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    rules: tuple[str, ...] = ()

    def column(self, name: str) -> str:
        """Return the name of one of this head's columns in a sample."""
        return f"{self.name}.{name}" if self.name else name

    @property
    def none(self) -> str | None:
        """Return what a coder writes where no label of a multilabel head applies, or None for any other head."""
        return NONE_APPLIES[NONE_APPLIES[0] in self.labels] if self.multilabel else None


class _TextLoader(UniqueKeys, yaml.BaseLoader):
    """A loader that keeps every value as text, so that the labels `yes`, `no` and `1` are those words."""


def read_codebook(path: Path) -> Codebook:
    """Read a YAML codebook. Labels are spelt as training spells them, so that a model has its sample's labels."""
    if not path.is_file():
        raise UserError(f"the codebook {path} does not exist. Name a YAML file that lists the labels.")
    with naming(path):
        raw = _mapping(yaml.load(decode(path.read_bytes(), str(path)), _TextLoader), "labels", "rules", "multilabel")
        written = raw.get("labels")
        if isinstance(written, list) and all(isinstance(label, str) for label in written):
            written = dict.fromkeys(written, "")
        if not isinstance(written, dict) or not written:
            raise UserError("labels must give each label on a line of its own, as in 'claim: what the author asserts'.")
        entries = {label_name(label): _entry(label, entry) for label, entry in written.items()}
        if len(entries) < len(written) or not all(entries) or set("".join(entries)) & set("|;,"):
            raise UserError(
                "labels must differ in more than case and spacing, and hold none of | ; and ,. Rename them."
            )
        check_choice("value of multilabel", kind := str(raw.get("multilabel", "false")).lower(), ("true", "false"))
        if len(entries) < 2 and kind == "false":
            raise UserError("a coder needs two labels to choose from. Add one such as 'other'.")
        return Codebook(
            labels=tuple(entries),
            multilabel=kind == "true",
            meanings={label: meaning for label, (meaning, _) in entries.items()},
            examples={label: examples for label, (_, examples) in entries.items()},
            rules=_texts(raw.get("rules"), "rules"),
        )


def _entry(label: str, entry: object) -> tuple[str, tuple[str, ...]]:
    """Return a label's meaning and its examples."""
    parts = _mapping(entry, "meaning", "examples") if isinstance(entry, dict) else {"meaning": entry}
    meaning = " ".join(_texts(parts.get("meaning"), f"the meaning of {label}"))
    return meaning, _texts(parts.get("examples"), f"the examples of {label}")


def _mapping(raw: object, *keys: str) -> dict[str, object]:
    if not isinstance(raw, dict):
        raise UserError(f"a codebook is a mapping with the keys {', '.join(keys)}.")
    for key in raw:
        check_choice("key", key, keys)
    return raw


def _texts(raw: object, what: str) -> tuple[str, ...]:
    texts = raw if isinstance(raw, list) else [raw or ""]
    if not all(isinstance(text, str) for text in texts):
        raise UserError(f"{what} must be text, or a list of texts. Put quotes around one that holds a colon.")
    return tuple(filter(None, (str(text).strip() for text in texts)))
