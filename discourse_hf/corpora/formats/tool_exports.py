"""One record of a doccano or a Label Studio export, as marks on its text."""

from typing import Any

from .marks import Mark


def doccano_marks(record: dict[str, Any], text: str, place: str, key: str | None) -> list[Mark]:
    """Spans as `[start, end, label]` or as objects; a bare label stands for the whole text."""
    names = [key] if key else ("label", "labels", "entities")
    entries: Any = next((record[name] for name in names if name in record), [])
    marks = []
    for entry in [entries] if isinstance(entries, str) else entries or []:
        if isinstance(entry, dict):
            entry = entry["start_offset"], entry["end_offset"], entry["label"]
        start, end, label = (0, len(text), entry) if isinstance(entry, str) else entry
        marks.append(Mark(str(label), [(int(start), int(end))], None, place))
    return marks


def label_studio_marks(record: dict[str, Any], text: str, place: str, key: str | None) -> list[list[Mark]]:
    """The marks of each annotation that was not cancelled, the ground truth first. JSON-MIN has one annotation."""
    if "annotations" in record:
        kept = [annotation for annotation in record["annotations"] if not annotation.get("was_cancelled")]
        results = [
            [item["value"] for item in annotation["result"] if "value" in item and key in (None, item.get("from_name"))]
            for annotation in sorted(kept, key=lambda annotation: not annotation.get("ground_truth"))
        ]
    else:
        value = record.get(key or "label") or []
        results = [value if isinstance(value, list) else [value if isinstance(value, dict) else {"choices": [value]}]]
    return [[mark for value in result for mark in _marks(value, text, place)] for result in results]


def _marks(value: dict[str, Any], text: str, place: str) -> list[Mark]:
    labels = value.get("labels") or value.get("choices") or []
    if labels and "start" in value:
        return [
            Mark(str(name), [(int(value["start"]), int(value["end"]))], value.get("text"), place) for name in labels
        ]
    return [Mark(str(name), [(0, len(text))], None, place) for name in labels]
