"""Time and peak memory of `discourse-hf sample` and `shares` on 2.5 million made-up sentences (Linux).

    python benchmarks/shares_speed.py [SENTENCES]

The archive has 25 sentences of about 150 characters an article, nine labels, five outlets and ten years. Its three
files take 2 GB in the temporary folder. With SENTENCES, the figures are printed and not saved.
"""

import json
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from command_cost import COMMAND, cost_of
from results_file import save_results

from discourse_hf import DiscourseTagger, to_frame
from discourse_hf.models.task import describe_labels
from discourse_hf.reading.entries import Entry
from discourse_hf.results.exports import CsvExport, JsonLinesExport
from discourse_hf.results.table import Layout

SENTENCES, LENGTH, BLOCK = 2_500_000, 25, 1000
TASK = json.loads(Path(DiscourseTagger.located(None), "config.json").read_text(encoding="utf-8"))["tasks"][0]
KEEP = ["date", "outlet"]


def made_up_articles() -> list[dict[str, Any]]:
    """One block, which the files repeat under new ids."""
    random, articles = np.random.default_rng(0), []
    words = ["council", "said", "the", "bridge", "“flood”", "on", "Monday,", "residents", "would", "of"]
    for number in range(BLOCK):
        sentences: list[dict[str, Any]] = [
            {"text": " ".join(random.choice(words, 25)) + ".", "start": 150 * place, "end": 150 * place + 149}
            | describe_labels(scores.round(4).tolist(), TASK)
            for place, scores in enumerate(random.dirichlet([0.3] * len(TASK["labels"]), LENGTH))
        ]
        details = {"date": str(np.datetime64("2015-01-01") + random.integers(3650)), "outlet": f"Outlet {number % 5}"}
        sentences[0]["text"] += " BLOCK"  # so that no article is a copy of another
        articles.append({"id": f"BLOCK-{number}", "headline": "Flood closes bridge", **details, "sentences": sentences})
    return articles


def write_archives(folder: Path, blocks: int) -> None:
    articles = made_up_articles()
    entries = [Entry(id=row["id"], headline=row["headline"], kept={key: row[key] for key in KEEP}) for row in articles]
    for name, writer in (
        ("roles.csv", CsvExport(Layout([TASK], KEEP))),
        ("roles.jsonl", JsonLinesExport(Layout([TASK], KEEP))),
    ):
        text = writer.block(
            writer.layout.table(zip(entries, (row["sentences"] for row in articles), strict=True))
        ).encode()
        with (folder / name).open("wb") as stream:
            stream.write((writer.file_mark + writer.header()).encode())
            stream.writelines(text.replace(b"BLOCK", b"b%d" % block) for block in range(blocks))
    frame = to_frame(articles)
    with pq.ParquetWriter(folder / "roles.parquet", pa.Table.from_pandas(frame).schema) as parquet:
        for block in range(blocks):
            own = {name: frame[name].str.replace("BLOCK", f"b{block}") for name in ("id", "text")}
            parquet.write_table(pa.Table.from_pandas(frame.assign(**own)))


def measure(folder: Path, command: str) -> dict[str, float]:
    return cost_of(*COMMAND, *command.split(), "--overwrite", cwd=folder)


def main() -> None:
    sentences, runs = int(sys.argv[1]) if sys.argv[1:] else SENTENCES, {}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_archives(folder, sentences // (LENGTH * BLOCK))
        for kind in ("parquet", "csv", "jsonl"):
            command = f"sample roles.{kind} --sentences 1000 --by outlet --show-guess -o check.xlsx"
            runs[command] = measure(folder, command)
            drawn = pd.read_excel(folder / "check.xlsx")
            drawn.assign(checked_label=drawn["model_label"].where(drawn["drawn"] == "yes")).to_excel(
                folder / "done.xlsx", index=False
            )
            for output in ("shares.csv", "shares.html") if kind == "parquet" else ("shares.csv",):
                command = f"shares roles.{kind} --by outlet,date:year --checked done.xlsx -o {output}"
                runs[command] = measure(folder, command)
    if sentences == SENTENCES:
        save_results("shares_speed", {"sentences": sentences, "articles": sentences // LENGTH, "runs": runs})
    else:
        print(json.dumps(runs, indent=2))


if __name__ == "__main__":
    main()
