"""Measure the whole `tag` command: its start-up on one article, a busy machine, or an archive (Linux).

    python benchmarks/tagging_command.py [--against OTHER_CHECKOUT] [--runs 3]
    python benchmarks/tagging_command.py --busy
    python benchmarks/tagging_command.py --archive articles.jsonl.gz

With --archive, a wheel is installed in a scratch folder, and tags that file offline with an empty model cache.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median
from typing import Any

from command_cost import COMMAND, cost_of
from news_text import news_articles, raw
from results_file import save_results

ROOT = Path(__file__).resolve().parent.parent
_NEIGHBOUR = """
import torch
model, rows = torch.nn.TransformerEncoderLayer(384, 12, 1536), torch.randn(128, 8, 384)
print(flush=True)
while True:
    model(rows).sum().backward()
"""


def start_up(checkout: Path, runs: int) -> dict[str, float]:
    """Return the median seconds that a checkout takes to tag one article. `--fast` finds its export in the cache."""
    environment = {**os.environ, "PYTHONPATH": str(checkout)}
    figures = {}
    for options in (["--model", "small"], ["--model", "small", "--fast"], [], ["--fast"]):
        command = (*COMMAND, "tag", ROOT / "examples/data/article.txt", *options)
        if "--fast" in options and checkout == ROOT:
            cost_of(*command, cwd=checkout, env=environment)
        seconds = [cost_of(*command, cwd=checkout, env=environment)["seconds"] for _ in range(runs)]
        figures[" ".join(["tag", *options])] = median(seconds)
    return figures


def start_ups(other: Path | None, runs: int) -> dict[str, object]:
    """Return the start-up of this checkout and of another, beside the time that transformers takes to import."""
    importing = cost_of(sys.executable, "-c", "from transformers import BertModel")["seconds"]
    figures: dict[str, object] = {"one article": start_up(ROOT, runs), "importing transformers' BERT alone": importing}
    if other:
        commit = subprocess.check_output(["git", "rev-parse", "--short", "HEAD"], cwd=other, text=True).strip()
        figures[f"one article at {commit}"] = start_up(other.resolve(), runs)
    return figures


def on_a_busy_machine(scratch: Path) -> dict[str, float]:
    """The neighbour trains a layer on every core, with torch's own settings."""
    (source := scratch / "in.jsonl").write_text(
        "".join(json.dumps(raw(row)) + "\n" for row in news_articles("test", 2))
    )
    command = (*COMMAND, "tag", source, "--model", "small")
    alone = cost_of(*command)["seconds"]
    with subprocess.Popen([sys.executable, "-c", _NEIGHBOUR], stdout=subprocess.PIPE) as neighbour:
        try:
            assert neighbour.stdout is not None
            neighbour.stdout.readline()
            shared = cost_of(*command)["seconds"]
        finally:
            neighbour.kill()
    return {"seconds alone": alone, "seconds beside a training": shared, "ratio": round(shared / alone, 2)}


def whole_archive(archive: Path, scratch: Path, options: list[str]) -> dict[str, Any]:
    site, output = scratch / "site", scratch / "roles.jsonl"
    subprocess.run([sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", scratch, ROOT], check=True)
    (wheel,) = scratch.glob("*.whl")
    subprocess.run([sys.executable, "-m", "pip", "install", "--no-deps", "--target", site, wheel], check=True)
    offline = {**os.environ, "PYTHONPATH": str(site), "HF_HUB_OFFLINE": "1", "HF_HOME": str(scratch / "empty")}
    arguments = ["tag", archive.resolve(), "--model", "small", *options, "--output", output]
    cost = cost_of(site / "bin/discourse-hf", *arguments, env=offline, cwd=scratch)
    with output.open("rb") as lines:
        counts = [len(json.loads(line)["sentences"]) for line in lines]
    sizes = {"articles": len(counts), "sentences": sum(counts), "wheel_megabytes": round(wheel.stat().st_size / 1e6, 1)}
    return {"options": options, **sizes, **cost}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--archive", type=Path)
    parser.add_argument("--against", type=Path, help="another checkout to compare the start-up with")
    parser.add_argument("--runs", type=int, default=3, help="how often each start-up is measured")
    parser.add_argument("--busy", action="store_true", help="tag beside a training")
    parser.add_argument("--fast", action="store_true", help="tag the archive in int8")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if args.busy:
            save_results("tagging_busy", on_a_busy_machine(Path(folder)))
        elif args.archive:
            save_results("tagging_archive", whole_archive(args.archive, Path(folder), ["--fast"] if args.fast else []))
        else:
            save_results("tagging_command", start_ups(args.against, args.runs))
