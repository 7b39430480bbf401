"""The card that a training run writes beside its model."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from huggingface_hub import ModelCard, ModelCardData
from huggingface_hub.repocard_data import EvalResult

from ..corpora.builder import Provenance
from ..corpora.meanings import MEANINGS
from ..models.configuration import DiscourseConfig

_TEMPLATE = Path(__file__).with_name("model_card.md.jinja")


def write_model_card(
    folder: Path, config: DiscourseConfig, sources: Sequence[Provenance], metrics: Mapping[str, Any], *, name: str
) -> None:
    """`sources` runs in step with the config's tasks; `metrics` is the content of metrics.json."""
    scores = {split: metrics[split] for split in ("validation", "test") if split in metrics}
    source_of = dict(zip(config.task_names, sources, strict=True))
    results = [
        EvalResult(
            task_type="text-classification",
            dataset_type=task,
            dataset_name=source_of[task].title,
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
        library_name="transformers",
        license="other",
        tags=["discourse_hf", config.model_type],
        eval_results=results,
    )
    card = ModelCard.from_template(
        data,
        template_path=str(_TEMPLATE),
        name=name,
        pairs=config.model_type == "discourse-relation",
        tasks=[{**task, "meanings": MEANINGS.get(task["corpus"], {})} for task in config.tasks],
        settings={key: getattr(config, key) for key in config.settings()},
        sources=list(dict.fromkeys(sources)),
        scores=scores,
        run=metrics["run"],
    )
    card.save(folder / "README.md")
