"""This module saves a trainer's model, writes its card and uploads it to the Hub.

This replaces `Trainer`'s uploads, which send the whole output folder and never report a refusal.
"""

import shutil
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict

from accelerate.utils import gather_object

from ..hub.model_card import render_model_card
from ..models.suggestions import check_choice
from ..pretrained.cards import CARD_FILE, is_edited, read_card, with_metadata, write_card
from ..pretrained.loading import PackagedModel
from ..pretrained.uploads import Repository, UploadError
from .low_rank import is_wrapped, merged_copy
from .reporting import describe_run, logged_scores

if TYPE_CHECKING:
    from .trainer import MultitaskTrainer

# This maps the arguments of Trainer.create_model_card to a card's keys. The card already states what the others say.
_CARD_KEYS = {"tags": "tags", "license": "license", "language": "language", "finetuned_from": "base_model"}
_CARD_KEYS |= dict.fromkeys(("dataset", "dataset_tags", "datasets"), "datasets")
_ALREADY_STATED = ("model_name", "tasks", "dataset_args")


class _Access(TypedDict):
    """The arguments that say how a repository on the Hub is opened."""

    token: str | None
    private: bool | None


class Publisher:
    """The part of a trainer that saves and uploads. Every process must call each method."""

    def __init__(self, trainer: "MultitaskTrainer") -> None:
        self.trainer = trainer

    @property
    def folder(self) -> Path:
        return Path(str(self.trainer.args.output_dir))

    @property
    def model_name(self) -> str:
        return str(self.trainer.args.hub_model_id or self.folder.resolve().name).split("/")[-1]

    def whole_model(self) -> PackagedModel:
        """Return the model as it is published. Under peft that is a copy with the adapter merged in."""
        if not is_wrapped(self.trainer.model):
            return self.trainer.bare_model
        model = merged_copy(self.trainer.model)
        model.remove_tasks(self.trainer.origins.get("heads_left_out", ()))
        return model

    def save(self, folder: str | Path, *, is_checkpoint: bool) -> None:
        """Write the model. Under peft a checkpoint has the adapter, and any other folder the merged model too."""
        model = self.trainer.model
        if not self.trainer.args.should_save:
            return
        if is_wrapped(model):
            with tempfile.TemporaryDirectory() as scratch:
                model.save_pretrained(scratch)
                # peft's card is left out, since it is a blank form.
                shutil.copytree(scratch, folder, ignore=shutil.ignore_patterns(CARD_FILE), dirs_exist_ok=True)
        saved = model.config if is_checkpoint and is_wrapped(model) else self.whole_model()
        saved.save_pretrained(folder)

    def renew_card(self, step: int | None = None) -> None:
        """Give the model a new card, with the scores that were logged at `step`, by default the current one."""
        state, model = self.trainer.state, self.trainer.bare_model
        scores = logged_scores(state.log_history, step or state.global_step, model.config.task_names)
        metrics = {"validation": scores, "run": describe_run(self.trainer)}
        model.card = render_model_card(model.config, metrics, name=self.model_name)

    def write_card(self, metadata: Mapping[str, object]) -> None:
        """Write the model's card into the output folder, with this metadata."""
        model = self.trainer.bare_model
        if model.card is None:
            self.renew_card()
        if self.trainer.args.should_save:
            write_card(str(with_metadata(model.card, **_card_entries(metadata))), self.folder)

    def open_repository(self, token: str | None, private: bool | None) -> str:
        """Create the model's repository on the Hub if it is missing, and return its full name."""
        return self._in_first_process(lambda: Repository.open(self._repository, **self._access(token, private)).id)

    def push(
        self,
        message: str | None,
        *,
        token: str | None = None,
        revision: str | None = None,
        private: bool | None = None,
        metadata: Mapping[str, object] | None = None,
    ) -> str:
        """Upload the model, with its card as the user has edited it, and return the commit's address."""
        entries = _card_entries(metadata or {})
        access, branch = self._access(token, private), revision or self.trainer.args.hub_revision

        def upload() -> str:
            model = self.whole_model()
            edited = next(filter(is_edited, (self.folder / "model" / CARD_FILE, self.folder / CARD_FILE)), None)
            card = model.card
            try:
                model.card = with_metadata(read_card(edited) if edited else card, **entries)
                return str(model.push_to_hub(self._repository, commit_message=message, revision=branch, **access))
            finally:
                model.card = card

        return self._in_first_process(upload)

    @property
    def _repository(self) -> str:
        return self.trainer.args.hub_model_id or self.model_name

    def _access(self, token: str | None, private: bool | None) -> _Access:
        args = self.trainer.args
        return {"token": token or args.hub_token, "private": args.hub_private_repo if private is None else private}

    def _in_first_process(self, action: Callable[[], str]) -> str:
        """Run the action in the main process. All processes get its result or its error, so none is left waiting."""
        result: str | UploadError = ""
        if self.trainer.is_world_process_zero():
            try:
                result = action()
            except UploadError as error:
                result = UploadError(str(error))
        result = gather_object([result])[0]
        if isinstance(result, UploadError):
            raise result
        return result


def _card_entries(arguments: Mapping[str, object]) -> dict[str, Any]:
    """Return the entries of a card's metadata for the arguments of `create_model_card`."""
    for name in arguments:
        check_choice("card argument", name, [*_CARD_KEYS, *_ALREADY_STATED])
    return {_CARD_KEYS[name]: value for name, value in arguments.items() if name in _CARD_KEYS}
