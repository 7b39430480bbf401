"""The part of the trainer that saves a model, gives it its card and sends it to the Hub."""

import logging
import shutil
import tempfile
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

from accelerate.utils import gather_object
from transformers import Trainer
from transformers.trainer_utils import HubStrategy

from ..hub.model_card import render_model_card
from ..models.suggestions import check_choice
from ..pretrained.cards import CARD_FILE, is_edited, read_card, with_metadata, write_card
from ..pretrained.uploads import Repository, UploadError
from .arguments import MultitaskArguments
from .low_rank import is_wrapped, merged_copy, unwrapped
from .reporting import describe_run, logged_scores

logger = logging.getLogger(__name__)

# The arguments of Trainer.create_model_card, with their keys in a card. The card states the others' facts by itself.
_CARD_KEYS = {"tags": "tags", "license": "license", "language": "language", "finetuned_from": "base_model"}
_CARD_KEYS |= dict.fromkeys(("dataset", "dataset_tags", "datasets"), "datasets")
_ALREADY_STATED = ("model_name", "tasks", "dataset_args")


def _card_entries(arguments: dict[str, Any]) -> dict[str, Any]:
    for name in arguments:
        check_choice("card argument", name, [*_CARD_KEYS, *_ALREADY_STATED])
    return {_CARD_KEYS[name]: value for name, value in arguments.items() if name in _CARD_KEYS}


class PublishingTrainer(Trainer):
    """Replaces `Trainer`'s uploads, which send the whole output folder and never report a refusal."""

    args: MultitaskArguments
    model: Any
    hub_model_id: str | None

    @property
    def bare_model(self) -> Any:
        """The model, without peft's wrapper if it has one."""
        return unwrapped(self.model)

    def whole_model(self) -> Any:
        """The model as it is published: under peft, a copy with the adapter merged in."""
        if not is_wrapped(self.model):
            return self.model
        model = merged_copy(self.model)
        model.remove_tasks(self.origins.get("heads_left_out", ()))
        return model

    def save_model(self, output_dir: str | None = None, _internal_call: bool = False) -> None:
        """Unlike `Trainer`'s, this writes no training_args.bin: a pickle, which can hold the user's Hub token. Under
        peft a checkpoint has the adapter, and any other folder the merged model too."""
        folder = output_dir or str(self.args.output_dir)
        if self.is_in_train:
            self.renew_card()
        if self.args.should_save and is_wrapped(self.model):
            with tempfile.TemporaryDirectory() as scratch:
                self.model.save_pretrained(scratch)
                # Without peft's card, which is a blank form.
                shutil.copytree(scratch, folder, ignore=shutil.ignore_patterns(CARD_FILE), dirs_exist_ok=True)
        if self.args.should_save:
            saved = self.model.config if _internal_call and is_wrapped(self.model) else self.whole_model()
            saved.save_pretrained(folder)
        if self.args.push_to_hub and not _internal_call:
            self.push_to_hub(commit_message="Model save")

    @cached_property
    def origins(self) -> dict[str, Any]:
        """What the card should say of the model's data and teachers, beyond what the trainer can see."""
        return {}

    def run_name(self) -> str:
        return (self.args.hub_model_id or Path(str(self.args.output_dir)).resolve().name).split("/")[-1]

    def renew_card(self, step: int | None = None) -> None:
        """Describe the model, with the scores that were logged at `step` (by default the current one)."""
        scores = logged_scores(self.state.log_history, step or self.state.global_step, self.model.config.task_names)
        metrics = {"validation": scores, "run": describe_run(self)}
        self.bare_model.card = render_model_card(self.model.config, metrics, name=self.run_name())

    def create_model_card(self, **metadata: Any) -> None:
        """Write the card into `output_dir`. `tags`, `license`, `language` and `datasets` go into its metadata."""
        if self.model.card is None:
            self.renew_card()
        if self.args.should_save:
            write_card(str(with_metadata(self.model.card, **_card_entries(metadata))), Path(str(self.args.output_dir)))

    def init_hf_repo(self, token: str | None = None, private: bool | None = None) -> None:
        name = self.args.hub_model_id or self.run_name()
        self.hub_model_id = self._in_first_process(lambda: Repository.open(name, **self._access(token, private)).id)

    def push_to_hub(
        self,
        commit_message: str | None = "End of training",
        blocking: bool = True,
        token: str | None = None,
        revision: str | None = None,
        private: bool | None = None,
        **metadata: Any,
    ) -> str:
        """Upload the model to `hub_model_id`, and wait for that. Every process must call this. `metadata` is that of
        `create_model_card`."""
        entries = _card_entries(metadata)
        self.callback_handler.on_push_begin(self.args, self.state, self.control)
        options = {**self._access(token, private), "revision": revision or self.args.hub_revision}

        def push() -> str:
            folder, model = Path(str(self.args.output_dir)), self.whole_model()
            edited = next(filter(is_edited, (folder / "model" / CARD_FILE, folder / CARD_FILE)), None)
            card = model.card
            try:
                model.card = with_metadata(read_card(edited) if edited else card, **entries)
                name = self.args.hub_model_id or self.run_name()
                return str(model.push_to_hub(name, commit_message=commit_message, **options))
            finally:
                model.card = card

        return str(self._in_first_process(push))

    def _push_from_checkpoint(self, checkpoint_folder: str) -> None:
        # No public hook can keep Trainer's own from running.
        if self.args.hub_strategy == HubStrategy.END:
            return
        try:
            self.push_to_hub(f"Training in progress, step {self.state.global_step}")
        except UploadError as error:
            logger.warning("Training goes on without pushing %s: %s", Path(checkpoint_folder).name, error)

    def _access(self, token: str | None, private: bool | None) -> dict[str, Any]:
        return {
            "token": token or self.args.hub_token,
            "private": self.args.hub_private_repo if private is None else private,
        }

    def _in_first_process(self, action: Callable[[], Any]) -> Any:
        """Every process gets the result or the error, so that none is left waiting."""
        result = None
        if self.is_world_process_zero():
            try:
                result = action()
            except UploadError as error:
                result = UploadError(str(error))
        result = gather_object([result])[0]
        if isinstance(result, UploadError):
            raise result
        return result
