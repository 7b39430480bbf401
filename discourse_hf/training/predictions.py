"""What a run keeps of its predictions, for `discourse-hf report`."""

from collections.abc import Iterator
from typing import Any

from ..corpora.schema import named_rows
from .trainer import MultitaskTrainer


def described_heads(trainer: MultitaskTrainer) -> dict[str, Any]:
    heads = {
        task["name"]: {key: task[key] for key in ("labels", "type", "thresholds") if key in task}
        for task in trainer.model.config.tasks
    }
    return {"task": trainer.primary_task, "heads": heads}


def scored_units(trainer: MultitaskTrainer, dataset: Any) -> list[dict[str, Any]]:
    """Each sentence or pair in a split of the primary task, with every head's probabilities."""
    by_head = {name: rows.double().round(decimals=6).tolist() for name, rows in trainer.ask_heads(dataset).items()}
    return [
        {**unit, "scores": {name: rows[at] for name, rows in by_head.items()}}
        for at, unit in enumerate(_units(dataset))
    ]


def _units(dataset: Any) -> Iterator[dict[str, Any]]:
    for row in named_rows(dataset):
        if "sentences" in row:
            for text, gold in zip(row["sentences"], row["labels"], strict=True):
                yield {"document": row["id"], "text": text, "gold": gold}
        else:
            yield {
                "document": row["doc_id"] or row["id"],
                "text": f"{row['arg1']} | {row['arg2']}",
                "gold": row["labels"],
            }
