"""Train the multitask sentence tagger.

    accelerate launch examples/run_mt.py [RECIPE.yaml] [--output_dir D] [--any_training_argument V]

Without a recipe it trains on a small model-labelled sample, as a demonstration.
"""

import os
import sys
from pathlib import Path

from discourse_hf.cli.main import main

RECIPES = Path(__file__).parent / "recipes"


def run(arguments: list[str]) -> None:
    if arguments and (not arguments[0].startswith("--") or arguments[0] == "--help"):
        main(["train", *arguments])
    try:
        # Only the bare demonstration replaces its earlier run: with options, the folder may be someone's work.
        main(["train", str(RECIPES / "demo.yaml"), *(arguments or ["--overwrite"])])
    except SystemExit as end:
        if not end.code and os.environ.get("RANK", "0") == "0":
            print(
                "\nThat was a demonstration on a few model-labelled articles; its scores mean nothing.\n"
                "The real recipe:\n\n"
                f"    accelerate launch {os.path.relpath(__file__)} {os.path.relpath(RECIPES / 'news_multitask.yaml')}"
            )
        raise


if __name__ == "__main__":
    run(sys.argv[1:])
