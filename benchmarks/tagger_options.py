"""Compare taggers with token dropout over several seeds: base and large, each alone and with auxiliary tasks.

    python benchmarks/tagger_options.py [--rows alone multitask large large_multitask] [--seeds 0 1 2]

A finished run is kept in runs/tagger_options/, and is not repeated.
"""

import tempfile
from pathlib import Path
from typing import Any

from final_scores import scores_on_test
from seeded_rows import EXAMPLE_RECIPES, RECIPES, RUNS, run_rows

from discourse_hf import MultitaskArguments, MultitaskTrainer, load_corpus, load_tagger
from discourse_hf.training.recipe_file import read_recipe
from discourse_hf.training.run import run_recipe

_EVERY_RUN = "--token_dropout 0.7 --resume_from_checkpoint true"
_ALONE = "--tasks.news_discourse_speech.weight 0 --tasks.webis_editorials.weight 0"
ROWS = {
    "alone": (RECIPES / "news_teacher.yaml", _ALONE),
    "multitask": (RECIPES / "news_teacher.yaml", ""),
    "large": (EXAMPLE_RECIPES / "news_large.yaml", ""),
    "large_multitask": (RECIPES / "news_large_multitask.yaml", ""),
}
AGAINST = {"alone": None, "multitask": "alone", "large": "alone", "large_multitask": "multitask"}


def trained(name: str, seed: int) -> Path:
    """Train one row with one seed, unless that is already done, and return the model's folder."""
    folder = RUNS / "tagger_options" / name / str(seed)
    if not (folder / "delta").exists():
        recipe, changes = ROWS[name]
        settings = f"{_EVERY_RUN} {changes} --seed {seed} --output_dir {folder}"
        run_recipe(read_recipe(recipe, settings.split()))
    return folder / "delta"


def scores_of(name: str, seed: int) -> dict[str, Any]:
    """Return the validation and test scores of one row with one seed."""
    model = load_tagger(trained(name, seed))
    with tempfile.TemporaryDirectory() as scratch:
        trainer = MultitaskTrainer(model, MultitaskArguments(output_dir=scratch, eval_strategy="no"))
        return {
            "validation": trainer.score(load_corpus("news_discourse")["validation"])["news_discourse"],
            "test": scores_on_test(trainer, model.config.task(None), by_document=True),
        }


if __name__ == "__main__":
    run_rows(RUNS / "tagger_options", AGAINST, scores_of, str(__doc__))
