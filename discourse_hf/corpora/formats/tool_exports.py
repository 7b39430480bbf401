"""One record of a doccano or a Label Studio export, as marks on its text."""

from typing import Any

from .marks import Mark

# For each of Label Studio's controls, the values that one annotation gives it.
Controls = dict[str, list[dict[str, Any]]]


def doccano_marks(record: dict[str, Any], place: str, key: str | None) -> list[Mark]:
    """Spans as `[start, end, label]` or as objects. A bare label stands for the whole text, and has no span."""
    names = [key] if key else ("label", "labels", "entities")
    entries: Any = next((record[name] for name in names if name in record), [])
    marks = []
    for entry in [entries] if isinstance(entries, str) else entries or []:
        if isinstance(entry, str):
            marks.append(Mark(entry, [], None, place))
            continue
        start, end, label = (
            (entry["start_offset"], entry["end_offset"], entry["label"]) if isinstance(entry, dict) else entry
        )
        marks.append(
            Mark(str(label), [(int(start), int(end))], entry.get("text") if isinstance(entry, dict) else None, place)
        )
    return marks


def label_studio_annotations(record: dict[str, Any], key: str | None) -> list[Controls]:
    """Each annotation that was not cancelled, the ground truth first. A record of JSON-MIN is one annotation."""
    listed = next((record[name] for name in ("annotations", "completions") if name in record), None)
    if listed is None:
        return [_minimal_controls(record, key)]
    annotations = []
    kept = [annotation for annotation in listed if not (annotation.get("was_cancelled") or annotation.get("skipped"))]
    for annotation in sorted(kept, key=lambda annotation: not annotation.get("ground_truth")):
        controls: Controls = {}
        for item in annotation["result"]:
            if _labels(item.get("value", {})):
                controls.setdefault(item.get("from_name", "label"), []).append(item["value"])
        annotations.append(controls)
    return annotations


def _minimal_controls(record: dict[str, Any], key: str | None) -> Controls:
    """Controls stand among the task's data. Spans show by their shape, and a bare choice only by its name."""
    controls: Controls = {}
    for name, value in record.items():
        if name == (key or "label") and value and not isinstance(value, list | dict):
            value = {"choices": [value]}
        values = value if isinstance(value, list) else [value]
        if found := [item for item in values if isinstance(item, dict) and isinstance(_labels(item), list)]:
            controls[name] = found
    return controls


def _labels(value: dict[str, Any]) -> Any:
    return value.get("labels") or value.get("choices") or None


def label_studio_marks(values: list[dict[str, Any]], place: str) -> list[Mark]:
    """A choice for the whole text has no span."""
    return [
        Mark(
            str(name), [(int(value["start"]), int(value["end"]))] if "start" in value else [], value.get("text"), place
        )
        for value in values
        for name in _labels(value)
    ]
