"""A repository on the Hugging Face Hub, written to in single commits of listed files."""

import tempfile
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from huggingface_hub import CommitOperationAdd, HfApi
from huggingface_hub.errors import RemoteEntryNotFoundError

from .cards import CARD_FILE, card_to_upload, read_card

_PAUSES = (2, 10, 30)
_FIXES = {
    401: "Log in with `hf auth login`, or set HF_TOKEN.",
    403: "Use a token that may write to this repository, and check its owner's name.",
    404: "Check the name, and that the token may write there.",
    429: "The Hub is limiting requests; wait, and push again.",
}


class UploadError(OSError):
    """The Hub refused an upload, or could not be reached."""


@dataclass(frozen=True, kw_only=True)
class Repository:
    id: str
    type: str
    token: str | bool | None
    is_private: bool

    @classmethod
    def open(
        cls, repo_id: str, *, repo_type: str = "model", private: bool | None = None, token: str | bool | None = None
    ) -> "Repository":
        """Create it if it is missing, and check the right to write."""
        api = HfApi(token=token)

        def prepare() -> Any:
            name = api.create_repo(repo_id, repo_type=repo_type, private=private, exist_ok=True).repo_id
            api.auth_check(name, repo_type=repo_type, write=True)
            return name, api.repo_info(name, repo_type=repo_type).private

        name, is_private = _persistently(prepare, repo_id)
        if private and not is_private:
            raise UploadError(f"{name} exists and is public. Make it private on the Hub, or choose another name.")
        return cls(id=name, type=repo_type, token=token, is_private=bool(is_private))

    def upload(
        self,
        files: Mapping[str, Path],
        *,
        card: str | None,
        commit_message: str,
        revision: str | None = None,
        **commit: Any,
    ) -> str:
        """One commit, so that a broken upload changes nothing. Returns its address."""
        api = HfApi(token=self.token)

        def send() -> str:
            if revision and not revision.startswith("refs/pr/"):
                api.create_branch(self.id, repo_type=self.type, branch=revision, exist_ok=True)
            contents: dict[str, Path | bytes] = dict(files)
            if card and (text := card_to_upload(card, self._card(api, revision), self.id)):
                contents[CARD_FILE] = text.encode()
            operations = [CommitOperationAdd(name, content) for name, content in contents.items()]
            made = api.create_commit(
                self.id, operations, repo_type=self.type, commit_message=commit_message, revision=revision, **commit
            )
            return str(made.commit_url)

        return str(_persistently(send, self.id))

    def _card(self, api: HfApi, revision: str | None) -> str | None:
        with tempfile.TemporaryDirectory() as scratch:
            try:
                return read_card(
                    api.hf_hub_download(self.id, CARD_FILE, repo_type=self.type, revision=revision, cache_dir=scratch)
                )
            except RemoteEntryNotFoundError:
                return None


def _persistently(action: Callable[[], Any], repo_id: str) -> Any:
    """Tries again after a rate limit, a server's error or a lost connection."""
    pauses = list(_PAUSES)
    while True:
        try:
            return action()
        except Exception as error:  # the client lets its HTTP library's exceptions through, and wraps some in others
            causes = [error, *filter(None, [error.__cause__])]
            status = next((s for c in causes if (s := getattr(getattr(c, "response", None), "status_code", 0))), 0)
            # The Xet transfer has its own HTTP client, whose failures arrive as Python's errors.
            is_network = any(
                type(cause).__module__.startswith("httpx") or isinstance(cause, ConnectionError | TimeoutError)
                for cause in causes
            )
            if pauses and (status == 429 or status >= 500 or (is_network and not status)):
                time.sleep(pauses.pop(0))
                continue
            detail = next((m for c in causes if (m := getattr(c, "server_message", None))), None) or causes[-1]
            fix = _FIXES.get(status, "Check the connection, and push again." if is_network else "")
            what = f"the Hub answered {status}" if status else type(causes[-1]).__name__
            raise UploadError(f"could not push to {repo_id} ({what}: {detail}). {fix}".strip()) from error
