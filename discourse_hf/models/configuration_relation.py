"""The settings of a `RelationClassifier`."""

import math
from collections.abc import Mapping
from typing import Any

from transformers import PreTrainedConfig

from .configuration import DiscourseConfig, affordable_layers
from .errors import UserError
from .subsenses import SENSE_LEVELS
from .suggestions import check_choice

READOUTS = ("arguments", "mask", "first")
# Each of the four stretches of context has a separator, and one more stands between two sentences.
_CONTEXT_STRETCHES, _CONTEXT_SEPARATORS = 4, 5
# Whoever sets one of these is building the paper's model, which reads the first token.
_PAPER_SETTINGS = ("vae", "reanchoring", "interactive_attention")


class RelationClassifierConfig(DiscourseConfig):
    """The settings of a relation classifier, each described in `docs/relations.md`.

    ```python
    config = RelationClassifierConfig(vae="tokens", reanchoring=True)
    ```

    The defaults here are the paper's baseline, with its sizes. Those of the risk are the mildest under which the
    encoder learns from it. `from_encoder` starts from `starting_settings` instead.

    A task may also list the `connectives` and the `subsenses` that it predicts on the side, and a calibrated one the
    `temperature` that divides its logits.
    """

    model_type = "discourse-relation"
    task_types = ("relation",)
    earlier_settings = {"anchor_scale": 1.0, "sense_levels": 2}  # noqa: RUF012

    def __init__(
        self,
        *,
        argument_tokens: int = 126,
        context_tokens: int = 0,
        reads_direction: bool = False,
        readout: str = "first",
        middle_layer: int = 0,
        vae: str = "none",
        reanchoring: bool = False,
        interactive_attention: bool = False,
        latent_size: int = 384,
        lstm_size: int = 256,
        filters: int = 128,
        mlp_size: int = 256,
        alpha: float = 4.0,
        beta: float = 4.0,
        kl_weight: float = 0.1,
        free_bits: float = 0.1,
        anchor_scale: float = 0.03,
        vae_dropout: float = 0.0,
        connective_weight: float = 0.0,
        hierarchy_weight: float = 0.0,
        sense_levels: int = SENSE_LEVELS,
        **kwargs: Any,
    ) -> None:
        self.argument_tokens = argument_tokens
        self.context_tokens = context_tokens
        self.reads_direction = reads_direction
        self.readout = readout
        self.middle_layer = middle_layer
        self.vae = vae
        self.reanchoring = reanchoring
        self.interactive_attention = interactive_attention
        self.latent_size = latent_size
        self.lstm_size = lstm_size
        self.filters = filters
        self.mlp_size = mlp_size
        self.alpha = alpha
        self.beta = beta
        self.kl_weight = kl_weight
        self.free_bits = free_bits
        self.anchor_scale = anchor_scale
        self.vae_dropout = vae_dropout
        self.connective_weight = connective_weight
        self.hierarchy_weight = hierarchy_weight
        self.sense_levels = sense_levels
        super().__init__(**kwargs)

    @classmethod
    def starting_settings(cls, encoder_config: PreTrainedConfig, given: Mapping[str, Any]) -> dict[str, Any]:
        """Return the settings of the architecture that learns from few pairs, unless `given` asks for another."""
        is_the_papers = any(name in given for name in _PAPER_SETTINGS)
        if given.get("readout", "first" if is_the_papers else "arguments") != "arguments":
            return dict(given)
        defaults = {
            "readout": "arguments",
            # Layer 3 of 6, and 7 of 12. The top layers of a sentence encoder keep little but the topic.
            "middle_layer": 7 * getattr(encoder_config, "num_hidden_layers", 0) // 12,
            "mlp_size": 0,
            "dropout": 0.4,
            "trainable_layers": affordable_layers(encoder_config),
        }
        return defaults | dict(given)

    @property
    def reads_tokens(self) -> bool:
        """Whether anything above the encoder needs more than the readout token's state."""
        return self.vae == "tokens" or self.interactive_attention

    def longest_window(self) -> tuple[str, int]:
        length = 2 * self.argument_tokens + 4 + int(self.reads_direction)
        if not self.context_tokens:
            return "argument_tokens", length
        context = _CONTEXT_STRETCHES * self.context_tokens + _CONTEXT_SEPARATORS
        return "argument_tokens with context_tokens", length + context

    def check_settings(self) -> None:
        super().check_settings()
        check_choice("readout", self.readout, READOUTS)
        check_choice("vae", self.vae, ("none", "readout", "tokens"))
        self.check_rates("vae_dropout")
        self.check_counts(argument_tokens=1, latent_size=1, lstm_size=1, filters=1, mlp_size=0, middle_layer=0)
        self.check_counts(context_tokens=0)
        if self.sense_levels not in (2, SENSE_LEVELS):
            raise UserError(f"sense_levels is {self.sense_levels!r}; it must be 2 or {SENSE_LEVELS}.")
        weights = ("alpha", "beta", "kl_weight", "connective_weight", "hierarchy_weight")
        for name in (*weights, "free_bits", "anchor_scale"):
            if not 0 <= getattr(self, name) < math.inf:
                raise UserError(f"{name} is {getattr(self, name)!r}; it must be 0 or more.")
        if self.readout == "arguments" and (self.vae != "none" or self.interactive_attention):
            raise UserError("the VAE and interactive_attention need readout: first or readout: mask.")
        if self.readout != "arguments" and self.middle_layer:
            raise UserError("only readout: arguments reads a middle layer. Set middle_layer: 0.")
        if self.reanchoring and self.vae == "none":
            raise UserError("reanchoring works through the VAE. Set vae to 'tokens' or 'readout'.")
        if self.interactive_attention and self.vae == "readout":
            raise UserError("interactive_attention reads every token behind the VAE. Set vae to 'tokens' or 'none'.")
