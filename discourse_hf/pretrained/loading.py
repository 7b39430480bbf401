"""Opens a tagger in whichever form it is stored."""

import os
from pathlib import Path
from typing import Any

from ..models.modeling_tagger import DiscourseTagger
from .delta import DELTA_FILE, load_delta

BUNDLED_TAGGER = Path(__file__).parent / "tagger"
ENCODER_VARIABLE = "DISCOURSE_HF_ENCODER"


def load_tagger(model: str | os.PathLike[str] | None = None, **kwargs: Any) -> DiscourseTagger:
    """The bundled tagger, or the one in a folder (whole, or a run's `delta/`) or on the Hub.

    The bundled tagger needs FacebookAI/roberta-base: from the Hub, its cache, or the folder in
    `$DISCOURSE_HF_ENCODER`. `kwargs` go to `from_pretrained`.
    """
    source = BUNDLED_TAGGER if model is None else model
    if not Path(source, DELTA_FILE).is_file():
        if Path(source, "model", "config.json").is_file() and not Path(source, "config.json").exists():
            raise ValueError(f"{source} is the folder of a run. Its model is {Path(source, 'model')}.")
        tagger: DiscourseTagger = DiscourseTagger.from_pretrained(source, **kwargs)
        return tagger
    if kwargs.get("device_map") is not None:
        raise ValueError(f"{source} is merged on loading and takes no device_map. Pass device instead.")
    tagger = load_delta(
        Path(source), encoder=os.environ.get(ENCODER_VARIABLE) if Path(source) == BUNDLED_TAGGER else None
    )
    return tagger if kwargs.get("dtype") in (None, "auto") else tagger.to(kwargs["dtype"])


class TaggerLoader:
    """What `transformers.pipeline` loads a model with."""

    from_pretrained = staticmethod(load_tagger)
