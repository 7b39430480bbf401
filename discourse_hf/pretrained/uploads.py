"""This module chooses the files of a model that may be published, and uploads files to a repository on the Hub."""

import json
import os
import tempfile
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from huggingface_hub import CommitOperationAdd, HfApi
from huggingface_hub.errors import RemoteEntryNotFoundError
from torch import Tensor, nn

from ..models.base import DiscourseModel
from .cards import CARD_FILE, card_to_upload, read_card

if TYPE_CHECKING:
    from peft.tuners.lora import LoraLayer

Result = TypeVar("Result")

_PUBLISHED = (
    "config.json",
    "model.safetensors",
    "tokenizer.json",
    "tokenizer_config.json",
    "special_tokens_map.json",
    "sentencepiece.bpe.model",
    "vocab.*",
    "merges.txt",
    "*.py",
)
_PAUSES = (2, 10, 30)
_FIXES = {
    401: "Log in with `hf auth login`, or set HF_TOKEN.",
    403: "Use a token that may write to this repository, and check its owner's name.",
    404: "Check the name, and that the token may write there.",
    429: "The Hub is limiting requests; wait, and push again.",
}


def export_model(model: DiscourseModel, folder: Path) -> dict[str, Path]:
    """Save a model into an empty folder, and return the files to publish, by name.

    The card and the training record are not among them.
    """
    model.save_pretrained(folder, state_dict=merged_weights(model))
    for name in ("config.json", "tokenizer_config.json"):
        settings = json.loads((folder / name).read_text(encoding="utf-8"))
        (folder / name).write_text(json.dumps(_without_paths(settings), indent=2) + "\n", encoding="utf-8")
    return {path.name: path for pattern in _PUBLISHED for path in sorted(folder.glob(pattern))}


def merged_weights(model: nn.Module) -> dict[str, Tensor]:
    """Return the weights with any low-rank updates added in. The model is left as it is, and can train on."""
    weights = {name.replace(".base_layer.", "."): w for name, w in model.state_dict().items() if ".lora_" not in name}
    layer: LoraLayer
    for name, layer in model.named_modules():
        if hasattr(layer, "lora_A") and not layer.merged:
            for adapter in layer.active_adapters:
                weights[f"{name}.weight"] = weights[f"{name}.weight"] + layer.get_delta_weight(adapter).detach()
    return weights


def _without_paths(settings: dict[str, object]) -> dict[str, object]:
    """Remove the entries in which transformers notes where a model or a tokenizer was loaded from."""
    return {
        key: _without_paths(value) if key == "encoder_config" and isinstance(value, dict) else value
        for key, value in settings.items()
        if not (key.endswith(("name_or_path", "_file", "_dir")) and isinstance(value, str) and os.path.exists(value))
    }


class UploadError(OSError):
    """The error when the Hub refuses an upload, or cannot be reached."""


@dataclass(frozen=True, kw_only=True)
class Repository:
    """A repository on the Hub that the user may write to."""

    id: str
    type: str
    token: str | bool | None
    is_private: bool
    create_pr: bool = False

    @classmethod
    def open(
        cls,
        repo_id: str,
        *,
        repo_type: str = "model",
        private: bool | None = None,
        token: str | bool | None = None,
        create_pr: bool = False,
    ) -> "Repository":
        """Create the repository if it is missing, and check the right to write, which a pull request does not need.

        An existing repository's visibility is never changed, so one that differs from `private` is refused.
        """
        api = HfApi(token=token)

        def prepare() -> tuple[str, bool | None]:
            name = api.create_repo(repo_id, repo_type=repo_type, private=private, exist_ok=True).repo_id
            api.auth_check(name, repo_type=repo_type, write=not create_pr)
            return name, api.repo_info(name, repo_type=repo_type).private

        name, is_private = _with_retries(prepare, repo_id)
        if private and not is_private:
            raise UploadError(f"{name} exists and is public. Make it private on the Hub, or choose another name.")
        if private is False and is_private:
            raise UploadError(
                f"{name} exists and is private. Make it public on the Hub, or leave out --public (in Python, "
                "private=False) to push to it as it is."
            )
        return cls(id=name, type=repo_type, token=token, is_private=bool(is_private), create_pr=create_pr)

    def upload(
        self,
        files: Mapping[str, Path],
        *,
        card: str | None,
        commit_message: str,
        revision: str | None = None,
        commit_description: str | None = None,
    ) -> str:
        """Upload the files in one commit, so that a broken upload changes nothing, and return its address."""
        api = HfApi(token=self.token)

        def send() -> str:
            # A pull request goes to a branch that exists, and its author may have no right to make one.
            if revision and not (revision.startswith("refs/pr/") or self.create_pr):
                api.create_branch(self.id, repo_type=self.type, branch=revision, exist_ok=True)
            contents: dict[str, Path | bytes] = dict(files)
            if card and (text := card_to_upload(card, self._card(api, revision), self.id)):
                contents[CARD_FILE] = text.encode()
            operations = [CommitOperationAdd(name, content) for name, content in contents.items()]
            made = api.create_commit(
                self.id,
                operations,
                repo_type=self.type,
                commit_message=commit_message,
                commit_description=commit_description,
                revision=revision,
                create_pr=self.create_pr,
            )
            return str(made.pr_url or made.commit_url)

        return _with_retries(send, self.id)

    def _card(self, api: HfApi, revision: str | None) -> str | None:
        """Return the repository's card, or None if it has none."""
        with tempfile.TemporaryDirectory() as scratch:
            try:
                return read_card(
                    api.hf_hub_download(self.id, CARD_FILE, repo_type=self.type, revision=revision, cache_dir=scratch)
                )
            except RemoteEntryNotFoundError:
                return None


def _with_retries(action: Callable[[], Result], repo_id: str) -> Result:
    """Call the Hub, and try again after a rate limit, a server's error or a lost connection."""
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
