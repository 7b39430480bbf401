"""This module describes an exported model's heads, with all that a program needs to choose labels as we do."""

from ... import __version__
from ...models.configuration import DiscourseConfig
from ...models.task import Task, effective_thresholds, label_boosts
from .file_names import VERSION_KEY


def output_name(task: Task) -> str:
    """Return the name of the graph's output that holds a head's probabilities."""
    return f"probabilities/{task['name']}"


def senses_output_name(task: Task) -> str | None:
    """Return the name of the output that holds the probabilities of a head's finer senses, if it has any."""
    return f"senses/{task['name']}" if task.get("subsenses") else None


def describe_export(config: DiscourseConfig, precision: str) -> dict[str, object]:
    """Return the content of the labels file."""
    return {
        VERSION_KEY: __version__,
        "model_type": config.model_type,
        "precision": precision,
        "language": config.language,
        "heads": [_describe_head(task) for task in config.tasks],
    }


def _describe_head(task: Task) -> dict[str, object]:
    """Return one head's entry. A head's corpus and its options stay out, since they may name the user's files."""
    entry: dict[str, object] = {
        "name": task["name"],
        "type": task["type"],
        "output": output_name(task),
        "labels": task["labels"],
        "temperature": task.get("temperature", 1),
    }
    entry |= (
        {"thresholds": effective_thresholds(task)} if task["type"] == "multilabel" else {"boosts": label_boosts(task)}
    )
    if senses_output := senses_output_name(task):
        entry |= {"senses": task["subsenses"], "senses_output": senses_output}
    return entry
