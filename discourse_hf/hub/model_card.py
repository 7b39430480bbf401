"""This module writes the card of a trained model."""

import re
import unicodedata
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from huggingface_hub import ModelCard, ModelCardData
from huggingface_hub.repocard_data import EvalResult

from ..corpora.base.builder import Provenance, own_source
from ..corpora.catalogue import BUILDERS
from ..models.configuration import DiscourseConfig
from ..models.language_id import ANY_LANGUAGE
from ..pretrained.cards import stamped
from ..results.meanings import meanings_of
from .markdown import code_span, plain_text

_TEMPLATE = Path(__file__).with_name("model_card.md.jinja")
LOWEST_VERSIONS = {"torch": "2.11", "transformers": "5.15"}


def _source(task: Mapping[str, object]) -> Provenance:
    """Return where the corpus of a task, or of a run's unlabelled text, comes from."""
    options, corpus = task.get("options"), str(task.get("corpus"))
    if isinstance(options, Mapping) and (name := options.get("dataset")):
        return own_source(name, "")
    return BUILDERS[corpus].provenance if corpus in BUILDERS else own_source("own data", "")


def _text_sources(distillation: Mapping[str, Any]) -> Mapping[str, str]:
    """Return the credit and the terms of each source of the text that teachers labelled."""
    source = _source(distillation)
    return distillation["sources"] or {source.title: f"{source.credit}. {source.terms}"}


def _dataset_type(task: str) -> str:
    """Return a task's name in the shape of a repository's name, which the Hub demands of a card's dataset type."""
    letters = unicodedata.normalize("NFKD", task).encode("ascii", "ignore").decode()
    return re.sub(r"[^\w.-]+", "_", letters).strip("_") or "own_data"


def render_model_card(config: DiscourseConfig, metrics: Mapping[str, Any], *, name: str) -> str:
    """Return the text of a model's card. `metrics` is the content of a run's metrics.json."""
    scores = {split: metrics[split] for split in ("validation", "test") if metrics.get(split)}
    results = [
        EvalResult(
            task_type="token-classification" if config.model_type == "discourse-parser" else "text-classification",
            dataset_type=_dataset_type(task),
            dataset_name=_source(config.task(task)).title,
            dataset_split=split,
            metric_type="f1",
            metric_name=f"{average} F1",
            metric_value=round(values[f"{average}_f1"], 4),
        )
        for split, by_task in scores.items()
        for task, values in by_task.items()
        for average in ("micro", "macro")
    ]
    encoder = metrics["run"]["encoder"]
    data = ModelCardData(
        model_name=name,
        base_model=encoder if "/" in encoder else None,
        language="multilingual" if config.language == ANY_LANGUAGE else config.language,
        library_name="transformers",
        license="other",
        license_name="terms-of-the-training-data",
        tags=["discourse_hf", config.model_type],
        eval_results=results or None,
    )
    augmented = metrics["run"].get("augmented", {})
    unlabelled = [{"corpus": corpus} for task, corpus in augmented.items() if task not in config.task_names]
    distillation = metrics["run"].get("distillation")
    card = ModelCard.from_template(
        data,
        template_path=str(_TEMPLATE),
        name=name,
        lowest=LOWEST_VERSIONS,
        parser=config.model_type == "discourse-parser",
        pairs=config.model_type == "discourse-relation",
        tasks=[{**task, "meanings": meanings_of(task)} for task in config.tasks],
        settings={key: getattr(config, key) for key in config.settings()},
        sources=list(dict.fromkeys(map(_source, [*config.tasks, *unlabelled]))),
        distillation=distillation,
        unlabelled_text=_text_sources(distillation) if distillation else {},
        code=code_span,
        plain=plain_text,
        scores=scores,
        folds=metrics.get("cross_validation"),
        run=metrics["run"],
    )
    return stamped(str(card))
