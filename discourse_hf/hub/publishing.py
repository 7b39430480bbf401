"""This module publishes a folder on the Hub: a model of any kind, or an exported corpus."""

import json
import logging
from pathlib import Path

from ..corpora.catalogue import BUILDERS
from ..corpora.schema import SPLITS
from ..models.errors import UserError
from ..pretrained.cards import CARD_FILE, read_card
from ..pretrained.uploads import Repository
from .dataset_export import EXPORT_VERSION, MANIFEST_FILE

logger = logging.getLogger(__name__)


def push_folder(
    folder: Path, repo_id: str, *, private: bool | None, revision: str | None = None, commit_message: str | None = None
) -> str:
    """Upload a folder, and return the commit's address.

    If `private` is None, only a model or an open corpus becomes public.
    """
    if not folder.is_dir():
        raise UserError(f"{folder} is not a folder. Name a saved model or an exported corpus.")
    if (folder / MANIFEST_FILE).is_file():
        return _push_corpus(folder, repo_id, private=private, revision=revision, commit_message=commit_message)
    from ..pretrained.loading import load_any_model

    # Loading proves that the model is whole, and merges a delta.
    return str(
        load_any_model(folder).push_to_hub(repo_id, private=private, revision=revision, commit_message=commit_message)
    )


def _push_corpus(
    folder: Path, repo_id: str, *, private: bool | None, revision: str | None, commit_message: str | None
) -> str:
    """Upload an exported corpus. A licensed one may go only to a private repository."""
    try:
        manifest = json.loads((folder / MANIFEST_FILE).read_text(encoding="utf-8"))
        if manifest["format_version"] > EXPORT_VERSION:
            raise UserError("it was exported by a newer discourse_hf")
        name, licensed = manifest["corpus"], manifest["licensed"]
        names = [MANIFEST_FILE, *(f"data/{split}.parquet" for split in SPLITS if split in manifest["splits"])]
    except (ValueError, KeyError, TypeError) as error:
        raise UserError(f"{folder / MANIFEST_FILE} cannot be used ({error}). Export the corpus again.") from error
    if missing := [file for file in (*names, CARD_FILE) if not (folder / file).is_file()]:
        raise UserError(f"{folder} lacks {missing[0]}. Export the corpus again.")
    is_open = name in BUILDERS and BUILDERS[name].provenance.open
    if private is None and not is_open and not licensed:
        private = True
        logger.warning("%s is not known to be open, so it goes to a private repository. --public publishes it.", name)
    if licensed and not private:
        raise UserError(f"{name} is licensed, and may go only to a private repository. Add --private.")
    return Repository.open(repo_id, repo_type="dataset", private=private).upload(
        {file: folder / file for file in names},
        card=read_card(folder / CARD_FILE),
        commit_message=commit_message or f"Upload {name}",
        revision=revision,
    )
