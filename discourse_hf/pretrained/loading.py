"""Opens a model in whichever form it is stored."""

import os
from pathlib import Path
from typing import Any

from ..models.base import DiscourseModel
from ..models.modeling_relation import RelationClassifier
from ..models.modeling_tagger import DiscourseTagger
from .compact import DELTA_FILE, EIGHT_BIT_FILE, load_delta, load_eight_bit

MODELS: dict[str, type[DiscourseModel]] = {"documents": DiscourseTagger, "pairs": RelationClassifier}
SMALL = "small"
SMALL_TAGGER = Path(__file__).parent / SMALL
NAMED_TAGGERS = (SMALL, "general")
BUNDLED_TAGGER = Path(__file__).parent / "tagger"
BUNDLED_RELATIONS = Path(__file__).parent / "relations"


def bundled_folder(model_class: type[DiscourseModel]) -> Path:
    return BUNDLED_TAGGER if model_class is DiscourseTagger else BUNDLED_RELATIONS


def located(model_class: type[DiscourseModel], source: str | os.PathLike[str] | None) -> str | os.PathLike[str]:
    """None means the default model, and `small` or `general` that bundled tagger unless a folder has the name."""
    if source is None:
        return bundled_folder(model_class)
    if source not in NAMED_TAGGERS or os.path.isdir(source):
        return source
    if model_class is not DiscourseTagger:
        raise ValueError(f"{source!r} is a tagger, and there is no {source} relation model. Use the bundled one.")
    return SMALL_TAGGER.with_name(str(source))


def load_model(model_class: type[DiscourseModel], source: str | os.PathLike[str] | None, **kwargs: Any) -> Any:
    source = located(model_class, source)
    folder = Path(source)
    if not any((folder / name).is_file() for name in (DELTA_FILE, EIGHT_BIT_FILE)):
        if (folder / "model" / "config.json").is_file() and not (folder / "config.json").exists():
            raise ValueError(f"{source} is the folder of a run. Its model is {folder / 'model'}.")
        return model_class.from_pretrained(source, **kwargs)
    if kwargs.get("device_map") is not None:
        raise ValueError(f"{source} is merged on loading and takes no device_map. Pass device instead.")
    model_class.check_kind(source, {})
    if (folder / EIGHT_BIT_FILE).is_file():
        model = load_eight_bit(model_class, folder)
    else:
        model = load_delta(model_class, folder)
    return model if kwargs.get("dtype") in (None, "auto") else model.to(kwargs["dtype"])


def load_any_model(folder: Path) -> DiscourseModel:
    """The model in a folder, whichever its kind."""
    found = DiscourseTagger.config_class.get_config_dict(folder)[0].get("model_type")
    kinds = {model.config_class.model_type: model for model in MODELS.values()}
    return load_model(kinds.get(found, DiscourseTagger), folder)


def load_tagger(model: str | os.PathLike[str] | None = None, **kwargs: Any) -> DiscourseTagger:
    """The default tagger, `"small"`, `"general"`, or the one in a folder (a run's `model/`, `delta/` or `eight_bit/`)
    or on the Hub.

    `"small"` and `"general"` need no download. The default needs FacebookAI/roberta-base: from the Hub, its cache, or
    the folder in `$DISCOURSE_HF_ENCODER`. `kwargs` go to `from_pretrained`.
    """
    return load_model(DiscourseTagger, model, **kwargs)


def load_relation_classifier(model: str | os.PathLike[str] | None = None, **kwargs: Any) -> RelationClassifier:
    """As `load_tagger`, for relation models."""
    return load_model(RelationClassifier, model, **kwargs)


# What `transformers.pipeline` loads each model with.
class TaggerLoader:
    from_pretrained = staticmethod(load_tagger)


class RelationLoader:
    from_pretrained = staticmethod(load_relation_classifier)
