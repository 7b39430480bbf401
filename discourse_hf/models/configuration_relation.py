"""The settings of a `RelationClassifier`."""

import math
from typing import Any

from .configuration import DiscourseConfig
from .errors import UserError
from .suggestions import check_choice


class RelationClassifierConfig(DiscourseConfig):
    """The settings of a relation classifier, each described in `docs/relations.md`.

    ```python
    config = RelationClassifierConfig(vae="tokens", reanchoring=True)
    ```

    The defaults are the paper's baseline, with its sizes. Those of the risk are the mildest under which the encoder
    learns from it.

    A task may also list the `connectives` and the second-level `subsenses` that it predicts on the side, and a
    calibrated one the `temperature` that divides its logits.
    """

    model_type = "discourse-relation"
    task_types = ("relation",)
    earlier_settings = {"anchor_scale": 1.0}  # noqa: RUF012

    def __init__(
        self,
        *,
        argument_tokens: int = 126,
        readout: str = "first",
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
        **kwargs: Any,
    ) -> None:
        self.argument_tokens = argument_tokens
        self.readout = readout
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
        super().__init__(**kwargs)

    @property
    def reads_tokens(self) -> bool:
        """Whether anything above the encoder needs more than the readout token's state."""
        return self.vae == "tokens" or self.interactive_attention

    def longest_window(self) -> tuple[str, int]:
        return "argument_tokens", 2 * self.argument_tokens + 4

    def check_settings(self) -> None:
        super().check_settings()
        check_choice("readout", self.readout, ("first", "mask"))
        check_choice("vae", self.vae, ("none", "readout", "tokens"))
        self.check_rates("vae_dropout")
        self.check_counts(argument_tokens=1, latent_size=1, lstm_size=1, filters=1, mlp_size=1)
        weights = ("alpha", "beta", "kl_weight", "connective_weight", "hierarchy_weight")
        for name in (*weights, "free_bits", "anchor_scale"):
            if not 0 <= getattr(self, name) < math.inf:
                raise UserError(f"{name} is {getattr(self, name)!r}; it must be 0 or more.")
        if self.reanchoring and self.vae == "none":
            raise UserError("reanchoring works through the VAE. Set vae to 'tokens' or 'readout'.")
        if self.interactive_attention and self.vae == "readout":
            raise UserError("interactive_attention reads every token behind the VAE. Set vae to 'tokens' or 'none'.")
