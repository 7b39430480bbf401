"""What a run keeps of its predictions, for `discourse-hf report`."""

from collections.abc import Iterator, Mapping
from typing import Any

from ..corpora.schema import named_rows
from .trainer import MultitaskTrainer


def collect_predictions(trainer: MultitaskTrainer, splits: Mapping[str, Any]) -> dict[str, Any]:
    """Every head's probabilities for each sentence or pair in these splits of the primary task."""
    heads = {
        task["name"]: {key: task[key] for key in ("labels", "type", "thresholds") if key in task}
        for task in trainer.model.config.tasks
    }
    items = {}
    for split, dataset in splits.items():
        by_head = {name: rows.double().round(decimals=6).tolist() for name, rows in trainer.ask_heads(dataset).items()}
        items[split] = [
            {**unit, "scores": {name: rows[at] for name, rows in by_head.items()}}
            for at, unit in enumerate(_units(dataset))
        ]
    return {"task": trainer.primary_task, "heads": heads, "splits": items}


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
