"""The processor time of `discourse-hf tag` in 1, 2 and 16 shards, and of the reading that every shard repeats (Linux).

    OMP_NUM_THREADS=1 python benchmarks/tagging_shards.py

The shards run one after another. User and system time are summed, which other work on the machine changes little.
"""

import json
import tempfile
import time
from collections.abc import Callable, Iterable
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import Any

from command_cost import COMMAND, cost_of
from news_text import news_articles, raw
from results_file import save_results

from discourse_hf.models.splitting import split_sentences
from discourse_hf.reading.articles import ReadOptions, read_entries
from discourse_hf.reading.inputs import find_inputs
from discourse_hf.reading.pair_entries import USUAL_ARGUMENTS, read_pairs
from discourse_hf.results.survey import Survey

TAGGED, READ = 256, 10_000


def write_archive(path: Path, count: int) -> Path:
    rows = islice(cycle(map(raw, news_articles("train"))), count)
    path.write_text("".join(json.dumps({"id": n, **row}) + "\n" for n, row in enumerate(rows)), encoding="utf-8")
    return path


def sharded(source: Path, output: Path, shards: int) -> float:
    command = (*COMMAND, "tag", source, "--model", "small", "--device", "cpu", "--output", output, "--shard")
    return round(sum(cost_of(*command, f"{number + 1}/{shards}")["cpu_seconds"] for number in range(shards)), 1)


def reading_seconds(read: Callable[[], Iterable[Any]]) -> float:
    """Both of a shard's passes: the survey, and the way to the last block."""
    start = time.process_time()
    survey = Survey(read, print)
    list(survey.items_of([range(len(survey) - 1, len(survey))]))
    return round(time.process_time() - start, 2)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        source, large = write_archive(folder / "few.jsonl", TAGGED), write_archive(folder / "many.jsonl", READ)
        totals = {shards: sharded(source, folder / f"{shards}.parquet", shards) for shards in (1, 2, 16)}
        outputs = {(folder / f"{shards}.parquet").read_bytes() for shards in totals}
        files = find_inputs([str(large)], scratch=folder)
        reading = {
            "articles": READ,
            "megabytes": round(large.stat().st_size / 1e6),
            "tag": reading_seconds(partial(read_entries, files, ReadOptions())),
            "relate": reading_seconds(partial(read_pairs, files, USUAL_ARGUMENTS, ReadOptions(), split_sentences)),
        }
    figures = {"articles": TAGGED, "cpu_seconds": totals, "outputs_are_equal": len(outputs) == 1}
    save_results("tagging_shards", {**figures, "reading_cpu_seconds": reading})


if __name__ == "__main__":
    main()
