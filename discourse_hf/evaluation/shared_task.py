"""The DISRPT shared task's score, and predictions in the form that its scorer reads."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ..atomic import atomic_write
from ..corpora.published.disrpt import rels_rows
from ..reading.sources import SourceFile

_NO_LABEL = "_"


def score_shared_task(files: Sequence[SourceFile], predicted: Mapping[str, str], output: Path | None) -> dict[str, Any]:
    """`predicted` has the labels by pair id. Every row of the gold file counts, and one without a prediction, such as
    a row with masked text, is wrong. `output` gets the same rows with the predicted labels."""
    stems = {identifier.rpartition("/")[0] for identifier in predicted}
    rows = dict(row for file in files if file.path.stem in stems for row in rels_rows(file))
    answers = [{**row, "label": predicted.get(identifier, _NO_LABEL)} for identifier, row in rows.items()]
    if output:
        output.parent.mkdir(parents=True, exist_ok=True)
        lines = ["\t".join(cells) + "\n" for cells in ([*answers[0]], *([*row.values()] for row in answers))]
        with atomic_write(output) as partial:
            partial.write_text("".join(lines), encoding="utf-8", newline="")
    right = sum(predicted.get(identifier) == row["label"] for identifier, row in rows.items())
    return {"accuracy": right / len(rows), "rows": len(rows), "without_prediction": len(rows) - len(predicted)}
