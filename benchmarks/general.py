"""Trains the bundled general tagger in two stages, and records its scores and its card. It continues where it stopped.

python benchmarks/general.py
"""

import json
from pathlib import Path

from results_file import save_results
from seeded_rows import RECIPES, RUNS

from discourse_hf import load_tagger
from discourse_hf.hub.model_card import render_model_card
from discourse_hf.pretrained.compact import save_description
from discourse_hf.training.recipe_file import read_recipe
from discourse_hf.training.run import run_recipe


def main() -> None:
    small = load_tagger("small")
    for part in (small.encoder, small.tokenizer):
        part.save_pretrained(RUNS / "small_encoder")
    for stage in ("general_first", "general"):
        if not (RUNS / stage / "metrics.json").exists():
            run_recipe(read_recipe(RECIPES / f"{stage}.yaml", ["--resume_from_checkpoint"]))
    folder = Path(RUNS, "general", "eight_bit")
    metrics = json.loads((folder.parent / "metrics.json").read_bytes())
    # The run knows only the folders that it started from.
    metrics["run"] |= {"encoder": small.config.encoder_config.name_or_path, "start_from": "small"}
    general = load_tagger(folder)
    general.config.encoder_config.name_or_path = metrics["run"]["encoder"]
    general.card = render_model_card(general.config, metrics, name="general")
    save_description(general, folder)
    save_results("general", metrics)


if __name__ == "__main__":
    main()
