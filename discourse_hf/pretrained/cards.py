"""This module reads and writes model cards. It keeps local paths out of them, and never replaces an edited one.

Each card that the package writes ends with a stamp, which holds a digest of its text. A card whose text no longer fits
its stamp has been edited.
"""

import hashlib
import logging
import os
import re
from collections.abc import Sequence
from pathlib import Path

from huggingface_hub.repocard import RepoCard

logger = logging.getLogger(__name__)

CARD_FILE, SPARE_CARD_FILE = "README.md", "README.generated.md"
# This stands for the model's folder or name in a generated card's snippet.
MODEL_PLACEHOLDER = '"MODEL"'
_STAMP = re.compile(r"<!-- discourse_hf: (generated|uploaded) (\w+) -->")
_FRONT_MATTER = re.compile(r"\A\s*---\n.*?\n---", re.DOTALL)


def public_name(source: str) -> str:
    """Return a name for a model that shows no local path.

    A name on the Hub stays as it is. A folder gives its own name, or for a run's `model/` the name of the run.
    """
    if not os.path.isdir(source):
        return source
    folder = Path(source).resolve()
    return folder.parent.name if folder.name in ("model", "delta", "eight_bit") else folder.name


def _body(card: str) -> str:
    """Return a card's text without its stamp."""
    return _STAMP.sub("", card.replace("\r\n", "\n").lstrip("\ufeff")).strip()


def _digest(card: str) -> str:
    return hashlib.sha256(_body(card).encode()).hexdigest()[:16]


def stamped(card: str, origin: str = "generated") -> str:
    """Return the card with a new stamp at its end."""
    return f"{_body(card)}\n\n<!-- discourse_hf: {origin} {_digest(card)} -->\n"


def origin_of(card: str) -> str | None:
    """Return the origin in a card's stamp, or None if the card has been edited since it was stamped.

    The origin is `generated`, or `uploaded` for a person's own card that the package has pushed.
    """
    return next((origin for origin, digest in _STAMP.findall(card) if digest == _digest(card)), None)


def with_metadata(card: str | None, *, tags: Sequence[str] | str | None = None, **values: object) -> str | None:
    """Return the card with more tags, and with the other `values` in its front matter."""
    if not (values := {key: value for key, value in values.items() if value}) and not tags:
        return card
    parsed = RepoCard(_body(card or "---\n{}\n---\n"))
    if tags:
        values["tags"] = list(
            dict.fromkeys([*parsed.data.get("tags", ()), *([tags] if isinstance(tags, str) else tags)])
        )
    if "license" in values:
        parsed.data.pop("license_name")
    for key, value in values.items():
        parsed.data[key] = value
    return stamped(str(parsed)) if card is None or origin_of(card) == "generated" else str(parsed)


def is_edited(path: Path) -> bool:
    """Return whether the file exists and is anything but an unchanged generated card."""
    return path.is_file() and origin_of(read_card(path)) != "generated"


def read_card(path: Path | str) -> str:
    """Return the text of a card."""
    return Path(path).read_text(encoding="utf-8", errors="replace")


def write_card(card: str, folder: Path) -> None:
    """Write a card into a folder. If the card there has been edited, write the new one beside it."""
    path = folder / CARD_FILE
    if is_edited(path):
        if _body(read_card(path)) == _body(card):
            return
        logger.warning("%s has been edited, so it is kept. The new card is %s beside it.", path, SPARE_CARD_FILE)
        path = folder / SPARE_CARD_FILE
    path.write_text(card, encoding="utf-8")


def card_to_upload(own: str, on_hub: str | None, repo_id: str) -> str | None:
    """Return the card to upload, or None if the one on the Hub must stay.

    It stays if it was edited there, or if a person wrote it and `own` is only generated.
    """
    generated = origin_of(own) == "generated"
    # A repository made on the website starts with a card that names only a licence.
    if on_hub is not None and _FRONT_MATTER.sub("", _body(on_hub)).strip():
        origin = origin_of(on_hub)
        if origin is None or (origin == "uploaded" and generated):
            if _body(on_hub) != _body(own):
                logger.warning("The card of %s has been edited, so it is kept. Delete it there to replace it.", repo_id)
            return None
    return stamped(own.replace(MODEL_PLACEHOLDER, f'"{repo_id}"')) if generated else stamped(own, "uploaded")
