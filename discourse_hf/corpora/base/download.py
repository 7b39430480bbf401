"""This module finds a corpus on this machine, or fetches it from its publisher.

This stands apart from the builders because `datasets` replaces `Path` and `os.path` in a builder's module.
"""

import os
from dataclasses import dataclass
from pathlib import Path

import datasets
from filelock import FileLock
from huggingface_hub.file_download import http_get

from ...reading.errors import CorpusError
from ...reading.sources import sha256_of

DATA_VARIABLE = "DISCOURSE_HF_DATA"


@dataclass(frozen=True)
class Download:
    """One file to fetch from a publisher. `file_name` is its path under the corpus's folder."""

    file_name: str
    url: str
    sha256: str | None = None


def from_github(repository: str, commit: str, *paths: str) -> tuple[Download, ...]:
    """Return the downloads of these files of a repository at one commit, or of its whole archive if none is named."""
    if not paths:
        return (Download(f"{repository.split('/')[1]}.zip", f"https://github.com/{repository}/archive/{commit}.zip"),)
    address = f"https://raw.githubusercontent.com/{repository}/{commit}"
    return tuple(Download(path.rpartition("/")[2], f"{address}/{path}") for path in paths)


def locate(
    folder: str, downloads: tuple[Download, ...], data_dir: str | os.PathLike[str] | None, *, wanted: str = ""
) -> Path:
    """Return `data_dir` if it is given, else `$DISCOURSE_HF_DATA/<folder>` if it exists, else a download."""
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
    """Download one file under a lock, continuing a partial download, and verify its checksum if it has one."""
    by_hand = f"You can also save it as ${DATA_VARIABLE}/{folder}/{download.file_name}, or give data_dir."
    path = target / download.file_name
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    # The processes of one run all come here, and all but the first wait.
    with FileLock(path.with_name(f".{path.name}.lock")):
        if path.exists():
            return
        try:
            # `http_get` times out only if the server is silent. It retries, and resumes if the server allows that.
            with partial.open("ab") as stream:
                http_get(download.url, stream, resume_size=stream.tell(), displayed_filename=download.file_name)
        except Exception as error:  # the client lets its HTTP library's exceptions through
            if getattr(error, "response", None) is not None:  # a refusal, perhaps of the attempt to continue
                partial.unlink()
            raise CorpusError(
                f"could not download {download.url} ({type(error).__name__}). Try again to continue. {by_hand}"
            ) from error
        if download.sha256 and (found := sha256_of(partial)) != download.sha256:
            partial.unlink()
            raise CorpusError(f"{download.url} has the checksum {found}, not {download.sha256}. {by_hand}")
        partial.replace(path)
