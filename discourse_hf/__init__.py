"""This package analyses discourse on the Hugging Face stack.

Importing it registers its models and pipelines with transformers.
"""

from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

import wrapt

if TYPE_CHECKING:
    from .analysis.counting import shares
    from .analysis.sampling import sample
    from .corpora.catalogue import load_corpus
    from .evaluation.metric import DiscourseF1
    from .inference.batch_tagger import BatchTagger
    from .inference.language_model.language_model_tagger import LanguageModelTagger
    from .models.collator import DocumentCollator
    from .models.configuration_parser import DiscourseParserConfig
    from .models.configuration_relation import RelationClassifierConfig
    from .models.configuration_tagger import DiscourseTaggerConfig
    from .models.pairs import PairCollator
    from .models.parser_inputs import TextCollator
    from .pretrained.loading import DiscourseParser, DiscourseTagger, RelationClassifier, load_tagger
    from .reports.notebook import show
    from .results.frames import to_frame
    from .training.arguments import MultitaskArguments
    from .training.own_loop import prepare_for_training
    from .training.trainer import MultitaskTrainer

__version__ = "0.1.0"
__all__ = [
    "BatchTagger",
    "DiscourseF1",
    "DiscourseParser",
    "DiscourseParserConfig",
    "DiscourseTagger",
    "DiscourseTaggerConfig",
    "DocumentCollator",
    "LanguageModelTagger",
    "MultitaskArguments",
    "MultitaskTrainer",
    "PairCollator",
    "RelationClassifier",
    "RelationClassifierConfig",
    "TextCollator",
    "load_corpus",
    "load_tagger",
    "prepare_for_training",
    "sample",
    "shares",
    "show",
    "to_frame",
]

_MODULES = {
    "BatchTagger": "inference.batch_tagger",
    "DiscourseF1": "evaluation.metric",
    "DiscourseParser": "pretrained.loading",
    "DiscourseParserConfig": "models.configuration_parser",
    "DiscourseTagger": "pretrained.loading",
    "DiscourseTaggerConfig": "models.configuration_tagger",
    "DocumentCollator": "models.collator",
    "LanguageModelTagger": "inference.language_model.language_model_tagger",
    "MultitaskArguments": "training.arguments",
    "MultitaskTrainer": "training.trainer",
    "PairCollator": "models.pairs",
    "RelationClassifier": "pretrained.loading",
    "RelationClassifierConfig": "models.configuration_relation",
    "TextCollator": "models.parser_inputs",
    "load_corpus": "corpora.catalogue",
    "load_tagger": "pretrained.loading",
    "prepare_for_training": "training.own_loop",
    "sample": "analysis.sampling",
    "shares": "analysis.counting",
    "show": "reports.notebook",
    "to_frame": "results.frames",
}


def __getattr__(name: str) -> object:
    """Import a public name when it is first used, so that importing the package stays fast."""
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if _MODULES[name].startswith("models."):
        import_module("transformers")
    return getattr(import_module(f".{_MODULES[name]}", __name__), name)


@wrapt.when_imported("transformers")
def _register(_: ModuleType) -> None:
    """Register the models once transformers has been imported, by importing their classes.

    That takes seconds, and commands such as `--help` and `shares` need not wait for it.
    """
    try:
        import_module(".pretrained.loading", __name__)
    except ImportError as error:
        # One of their own modules is what imports transformers, so they are on their way.
        if not str(error.name).startswith(f"{__name__}."):
            raise
