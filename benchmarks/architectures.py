"""Compare the tagger's two architectures on two large corpora, with roberta-base as the encoder.

    python benchmarks/architectures.py [--corpora biorc800] [--rows windowed]

An epoch of the architecture for few labels costs over twice as much, so it gets half as many. An interrupted run
resumes, and a finished one is not repeated.
"""

import argparse
from typing import Any

from results_file import save_results, saved_results
from seeded_rows import RUNS
from transformers import AutoConfig

from discourse_hf import DiscourseTaggerConfig
from discourse_hf.training.recipe import parse_recipe
from discourse_hf.training.run import run_recipe
from discourse_hf.training.starts import ENGLISH_BASE

CORPORA = ("news_discourse", "biorc800")
EPOCHS = {"few_labels": 3, "windowed": 6}


def measure(row: str, corpus: str) -> dict[str, Any]:
    """Train one architecture on one corpus, and return its scores."""
    # The plan gives a large corpus the windowed architecture, so only the other one has to be named.
    for_few_labels = DiscourseTaggerConfig.starting_settings(AutoConfig.from_pretrained(ENGLISH_BASE), {})
    training = {"num_train_epochs": EPOCHS[row], "seed": 0, "do_predict": True, "resume_from_checkpoint": True}
    recipe = {
        "model": for_few_labels if row == "few_labels" else {},
        "tasks": [{"corpus": corpus}],
        "training": {**training, "output_dir": str(RUNS / "architectures" / f"{corpus}_{row}")},
    }
    metrics = run_recipe(parse_recipe(recipe, name=row))
    assert metrics is not None
    figures: dict[str, Any] = {"epochs": EPOCHS[row]}
    for split in ("validation", "test"):
        scores = metrics[split][corpus]
        figures[split] = {key: scores[key] for key in ("micro_f1", "macro_f1", "intervals")}
    return figures | {"validation by epoch": [entry["eval_primary_f1"] for entry in metrics["run"]["evaluations"]]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpora", nargs="+", choices=CORPORA, default=CORPORA)
    parser.add_argument("--rows", nargs="+", choices=EPOCHS, default=list(EPOCHS))
    args = parser.parse_args()
    for corpus in args.corpora:
        for row in args.rows:
            if (key := f"{row}, {corpus}") not in saved_results("architectures"):
                figures = measure(row, corpus)
                save_results("architectures", saved_results("architectures") | {key: figures})


if __name__ == "__main__":
    main()
