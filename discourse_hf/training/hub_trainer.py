"""The part of the trainer that gives a model its card and sends it to the Hub."""

import logging
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

from accelerate.utils import gather_object
from transformers import Trainer
from transformers.trainer_utils import HubStrategy

from ..hub.model_card import render_model_card
from ..models.cards import CARD_FILE, is_edited, read_card, write_card
from ..models.uploads import Repository, UploadError
from .reporting import describe_run, logged_scores

logger = logging.getLogger(__name__)


class PublishingTrainer(Trainer):
    """Replaces `Trainer`'s uploads, which send the whole output folder and never report a refusal."""

    hub_model_id: str | None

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
        self.model.card = render_model_card(self.model.config, metrics, name=self.run_name())

    def create_model_card(self, *args: Any, **kwargs: Any) -> None:
        if self.model.card is None:
            self.renew_card()
        if self.args.should_save:
            write_card(self.model.card, Path(str(self.args.output_dir)))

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
    ) -> str:
        """Upload the model to `hub_model_id`, and wait for that. Every process must call this."""
        self.callback_handler.on_push_begin(self.args, self.state, self.control)
        options = {**self._access(token, private), "revision": revision or self.args.hub_revision}

        def push() -> str:
            folder, card = Path(str(self.args.output_dir)), self.model.card
            edited = next(filter(is_edited, (folder / "model" / CARD_FILE, folder / CARD_FILE)), None)
            try:
                self.model.card = read_card(edited) if edited else card
                name = self.args.hub_model_id or self.run_name()
                return str(self.model.push_to_hub(name, commit_message=commit_message, **options))
            finally:
                self.model.card = card

        return str(self._in_first_process(push))

    def _push_from_checkpoint(self, checkpoint_folder: str) -> None:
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
