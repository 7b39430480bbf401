"""Measures how many sentences a second `discourse-hf parse` reads, on GDTB's validation texts. Use an idle machine.

    python benchmarks/parser_speed.py [--runs 3] [OPTIONS OF THE COMMAND]

The time that a run on one short text takes is subtracted, so that start-up and the loading of the models do not count.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from statistics import median

from results_file import save_results

from discourse_hf import load_corpus
from discourse_hf.models.splitting import split_by_language


def seconds_to_parse(texts: Sequence[str], options: Sequence[str]) -> float:
    """Time the whole command, from JSON Lines to CSV."""
    with tempfile.TemporaryDirectory() as scratch:
        source, output = Path(scratch, "texts.jsonl"), Path(scratch, "relations.csv")
        source.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts), encoding="utf-8")
        command = [sys.executable, "-m", "discourse_hf", "parse", str(source), "--output", str(output), *options]
        started = time.perf_counter()
        subprocess.run(command, check=True)
        return time.perf_counter() - started


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    arguments.add_argument("--runs", type=int, default=3)
    given, options = arguments.parse_known_args()
    texts = list(load_corpus("gdtb_parses", split="validation")["text"])
    sentences = sum(len(split_by_language(text)) for text in texts)
    figures: dict[str, object] = {"sentences": sentences, "words": sum(len(text.split()) for text in texts)}
    for name, more in (("default", []), ("without the classifier", ["--classifier", "none"])):
        start_up, rates = [], []
        for _ in range(given.runs):
            start_up.append(seconds_to_parse(["The plant closed. Demand had fallen."], [*options, *more]))
            rates.append(sentences / (seconds_to_parse(texts, [*options, *more]) - start_up[-1]))
        figures[name] = {"sentences_a_second": median(rates), "runs": rates, "start_up_seconds": median(start_up)}
    save_results("parser_speed", figures)


if __name__ == "__main__":
    main()
