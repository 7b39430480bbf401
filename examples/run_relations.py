"""Train the relation classifier.

    accelerate launch examples/run_relations.py [RECIPE.yaml] [--output_dir D] [--any_training_argument V]

Without a recipe it trains on a small model-labelled sample, as a demonstration.
"""

from pathlib import Path

from discourse_hf.cli.main import run_example

if __name__ == "__main__":
    run_example(Path(__file__), demonstration="demo_relations.yaml", real="gdtb.yaml")
