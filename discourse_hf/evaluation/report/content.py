"""Everything that a report says, as it is written to JSON."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .analyses import analyse
from .comparison import compare
from .files import PREDICTIONS_FILE, SEARCH_FILE, read_result
from .runs import Run


def short_names(paths: Sequence[Path]) -> list[str]:
    """As little of each path as tells them apart, since a report is passed around."""
    whole = [path.resolve() for path in paths]
    if twice := next((path for path in whole if whole.count(path) > 1), None):
        raise ValueError(f"{twice} is named twice. Name it once.")
    if len({path.name for path in whole}) == len(whole):
        return [path.name for path in whole]
    common = os.path.commonpath([path.parent for path in whole])
    return [path.relative_to(common).as_posix() for path in whole]


def gather(folders: Sequence[Path], split: str) -> dict[str, Any]:
    """Each run is compared with the first."""
    runs, searches = [], []
    for folder, name in zip(folders, short_names(folders), strict=True):
        if (folder / SEARCH_FILE).is_file():
            search = read_result(folder / SEARCH_FILE)
            searches.append({"name": name, **{key: value for key, value in search.items() if key != "recipe"}})
        elif (folder / PREDICTIONS_FILE).is_file():
            runs.append(Run.read(folder, name, split))
            runs[-1].check_same_data(runs[0])
        else:
            raise ValueError(
                f"{folder} holds neither {PREDICTIONS_FILE} nor {SEARCH_FILE}. Name the output_dir of a finished run "
                "or of a search."
            )
    return {
        "split": split,
        "task": runs[0].task if runs else None,
        "labels": runs[0].labels if runs else [],
        "runs": list(map(analyse, runs)),
        "comparisons": [compare(run, runs[0]) for run in runs[1:]],
        "searches": searches,
    }
