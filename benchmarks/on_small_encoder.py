"""Train the bundled small or general tagger, and record its scores and its card. An interrupted run continues.

    python benchmarks/on_small_encoder.py small START --distil.data_dir YOUR_ARTICLES
    python benchmarks/on_small_encoder.py general START

Both are new models on the encoder of START, which is the eight_bit/ folder of a run of news_small_again.yaml. The one
that the bundled weights took is discourse_hf/pretrained/small at the commit 0f055b1.
"""

import json
import sys

from accuracy import scored
from results_file import save_results
from seeded_rows import RECIPES, RUNS

from discourse_hf import load_tagger
from discourse_hf.hub.model_card import render_model_card
from discourse_hf.pretrained.compact import save_description
from discourse_hf.training.recipe_file import read_recipe
from discourse_hf.training.run import run_recipe

STAGES = {"small": ["news_small_fast"], "general": ["general_first", "general"]}


def main(name: str, start: str, *options: str) -> None:
    earlier = load_tagger(start)
    for part in (earlier.encoder, earlier.tokenizer):
        part.save_pretrained(RUNS / "small_encoder")
    for stage in STAGES[name]:
        if not (RUNS / stage / "metrics.json").exists():
            run_recipe(read_recipe(RECIPES / f"{stage}.yaml", [*options, "--resume_from_checkpoint"]))
    run = RUNS / STAGES[name][-1]
    metrics = json.loads((run / "metrics.json").read_bytes())
    # The run knows only the folders that it started from.
    metrics["run"] |= {"encoder": earlier.config.encoder_config.name_or_path, "start_from": "news_small_again"}
    model = load_tagger(run / "eight_bit")
    if "test" not in metrics:
        metrics["test"] = scored(run)[1]["test"]
    model.config.encoder_config.name_or_path = metrics["run"]["encoder"]
    metrics["run"]["bundled"] = True
    model.card = render_model_card(model.config, metrics, name=name)
    save_description(model, run / "eight_bit")
    save_results(run.name, metrics)


if __name__ == "__main__":
    main(*sys.argv[1:])
