"""Corpora by name."""

import dataclasses
import logging
import os
from typing import Any

from datasets import DatasetDict

from .builder import CorpusBuilder, Provenance
from .conll16 import Conll16
from .discogem import DiscoGem
from .disrpt import Disrpt
from .download import locate
from .errors import CorpusError, unknown_name
from .gum import Gdtb, GumRst, GumTemporal
from .news_discourse import NewsDiscourse, NewsDiscourseSpeech
from .pair_table import PairTable
from .pdtb import Pdtb2, Pdtb3
from .table import Table
from .webis_editorials import WebisEditorials

logger = logging.getLogger(__name__)

BUILDERS: dict[str, type[CorpusBuilder]] = {
    "news_discourse": NewsDiscourse,
    "news_discourse_speech": NewsDiscourseSpeech,
    "webis_editorials": WebisEditorials,
    "gum_rst": GumRst,
    "gum_temporal": GumTemporal,
    "table": Table,
    "gdtb": Gdtb,
    "discogem": DiscoGem,
    "disrpt": Disrpt,
    "conll16": Conll16,
    "pdtb2": Pdtb2,
    "pdtb3": Pdtb3,
    "pair_table": PairTable,
}


@dataclasses.dataclass(frozen=True, kw_only=True)
class Corpus:
    splits: DatasetDict
    task_type: str
    provenance: Provenance
    skipped: dict[str, int]


def check_corpus(name: str, options: dict[str, Any]) -> Any:
    """Refuse an unknown corpus or option without touching any file, and return the parsed options."""
    if name not in BUILDERS:
        raise CorpusError(unknown_name("corpus", name, BUILDERS))
    options_class = BUILDERS[name].options_class
    valid = [field.name for field in dataclasses.fields(options_class)]
    for key in options:
        if key not in valid:
            raise CorpusError(unknown_name(f"{name} option", key, valid))
    return options_class(**options)


def open_corpus(name: str, data_dir: str | os.PathLike[str] | None = None, **options: Any) -> Corpus:
    parsed = check_corpus(name, options)
    source = BUILDERS[name].provenance
    wanted = BUILDERS[name].layout + (f" ({source.homepage})" if source.homepage else "")
    builder = BUILDERS[name](name, locate(source.folder, source.downloads, data_dir, wanted=wanted), parsed)
    builder.download_and_prepare()
    skipped = builder.skipped()
    for reason, count in skipped.items():
        logger.warning("%s: left out %d %s", name, count, reason)
    return Corpus(splits=builder.as_dataset(), task_type=builder.task_type, provenance=source, skipped=skipped)


def load_corpus(name: str, data_dir: str | os.PathLike[str] | None = None, **options: Any) -> DatasetDict:
    """Load a corpus into the documents schema or the pairs schema.

    `data_dir` is a folder or a zip archive. Without it the corpus is looked for under `$DISCOURSE_HF_DATA`, and
    then downloaded from its publisher.
    """
    return open_corpus(name, data_dir, **options).splits
