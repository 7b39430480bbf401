"""This module exports a corpus as Parquet files with a dataset card, which `datasets.load_dataset(folder)` opens."""

import json
from pathlib import Path

from huggingface_hub import DatasetCard, DatasetCardData

from ..corpora.catalogue import Corpus, describe
from ..corpora.schema import without_folders
from ..models.errors import UserError
from ..pretrained.cards import CARD_FILE, stamped
from .markdown import code_span

MANIFEST_FILE = "discourse_hf.json"
EXPORT_VERSION = 1
_TEMPLATE = Path(__file__).with_name("dataset_card.md.jinja")


def export_corpus(corpus: Corpus, name: str, folder: Path) -> None:
    """Write a corpus into a new folder, with a card and a manifest. Local paths are removed from its ids."""
    if folder.exists() and any(folder.iterdir()):
        raise UserError(f"{folder} is not empty. Name a new folder.")
    (folder / "data").mkdir(parents=True)
    files = [{"split": str(split), "path": f"data/{split}.parquet"} for split in corpus.splits]
    columns = [name for name in ("id", "doc_id") if name in next(iter(corpus.splits.values())).features]
    ids = [name for rows in corpus.splits.values() for column in columns for name in rows[column]]
    short = dict(zip(ids, without_folders(ids), strict=True))
    for file, rows in zip(files, corpus.splits.values(), strict=True):
        renamed = rows.map(lambda row: {column: short[row[column]] for column in columns}, keep_in_memory=True)
        renamed.to_parquet(folder / file["path"])
    data = DatasetCardData(
        pretty_name=name,
        license="other",
        license_name="terms-of-the-source",
        tags=["discourse_hf"],
        configs=[{"config_name": "default", "data_files": files}],
    )
    card = DatasetCard.from_template(
        data, template_path=str(_TEMPLATE), name=name, source=corpus.provenance, counts=describe(corpus), code=code_span
    )
    (folder / CARD_FILE).write_text(stamped(str(card)), encoding="utf-8")
    # The manifest is written last, to mark a whole export. It is not in the card, where an edit could lift the licence.
    manifest = {
        "format_version": EXPORT_VERSION,
        "corpus": name,
        "licensed": corpus.provenance.licensed,
        "splits": [file["split"] for file in files],
    }
    (folder / MANIFEST_FILE).write_text(json.dumps(manifest, indent=2) + "\n", encoding="utf-8")
