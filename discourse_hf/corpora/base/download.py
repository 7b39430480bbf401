"""Finds a corpus on this machine, or fetches it from its publisher."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

import datasets

from ...atomic import atomic_write
from ...reading.errors import CorpusError
from ...reading.sources import sha256_of

DATA_VARIABLE = "DISCOURSE_HF_DATA"


@dataclass(frozen=True)
class Download:
    file_name: str
    url: str
    sha256: str | None = None


def locate(
    folder: str, downloads: tuple[Download, ...], data_dir: str | os.PathLike[str] | None, *, wanted: str = ""
) -> Path:
    """`data_dir` if given, else `$DISCOURSE_HF_DATA/<folder>` if it exists, else a download."""
    if data_dir is not None:
        return Path(data_dir).expanduser()
    if root := os.environ.get(DATA_VARIABLE):
        if not Path(root).expanduser().is_dir():
            raise CorpusError(f"{DATA_VARIABLE} is {root!r}, which is not a folder. Correct it or unset it.")
        if (local := Path(root).expanduser() / folder).exists():
            return local
    if not downloads:
        raise CorpusError(
            f"{folder} cannot be downloaded. Get {wanted}, and give it as data_dir or in ${DATA_VARIABLE}/{folder}."
        )
    target = Path(datasets.config.HF_DATASETS_CACHE) / "discourse_hf" / folder
    for download in downloads:
        if not (target / download.file_name).exists():
            _fetch(download, target, folder)
    return target


def _fetch(download: Download, target: Path, folder: str) -> None:
    by_hand = f"Save it by hand as ${DATA_VARIABLE}/{folder}/{download.file_name}, or give its folder as data_dir."
    try:
        fetched = Path(datasets.DownloadManager().download(download.url))
    except Exception as error:  # each network library under `datasets` has its own exception classes
        raise CorpusError(f"could not download {download.url} ({type(error).__name__}). {by_hand}") from error
    if download.sha256 and (found := sha256_of(fetched)) != download.sha256:
        fetched.unlink()
        raise CorpusError(f"{download.url} has the checksum {found}, not {download.sha256}. {by_hand}")
    target.mkdir(parents=True, exist_ok=True)
    with atomic_write(target / download.file_name) as partial:
        shutil.copyfile(fetched, partial)
