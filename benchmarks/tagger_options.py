"""The bundled recipe over several seeds: alone, with its other tasks, and with the refitted head.

    python benchmarks/tagger_options.py [--rows multitask alone] [--seeds 0 1 2]

Each run's scores are kept in results/tagger_options/: delete its file there, and its folder in runs/, to repeat it.
"""

import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from final_scores import scores_on_test
from results_file import RESULTS
from seeded_rows import RECIPES, RUNS, run_rows

from discourse_hf import MultitaskArguments, MultitaskTrainer, load_corpus, load_tagger
from discourse_hf.training.recipe_file import read_recipe
from discourse_hf.training.run import run_recipe

_EVERY_RUN = "--refit_head false --resume_from_checkpoint true"
_ALONE = "--tasks.news_discourse_speech.weight 0 --tasks.webis_editorials.weight 0"
SETTINGS = {"alone": _ALONE, "multitask": ""}


@dataclass(frozen=True)
class Row:
    run: str
    against: str | None = None
    refits: bool = False


ROWS = {
    "alone": Row("alone"),
    "multitask": Row("multitask", against="alone"),
    "refitted": Row("multitask", against="multitask", refits=True),
}


def trained(run: str, seed: int) -> Path:
    folder = RUNS / "tagger_options" / run / str(seed)
    if not (folder / "delta").exists():
        settings = f"{_EVERY_RUN} {SETTINGS[run]} --seed {seed} --output_dir {folder}"
        run_recipe(read_recipe(RECIPES / "news_bundled.yaml", settings.split()))
    return folder / "delta"


def scores_of(name: str, seed: int) -> dict[str, Any]:
    row, validation = ROWS[name], load_corpus("news_discourse")["validation"]
    model = load_tagger(trained(row.run, seed))
    with tempfile.TemporaryDirectory() as scratch:
        trainer = MultitaskTrainer(model, MultitaskArguments(output_dir=scratch), eval_dataset=validation)
        if row.refits:
            trainer.refit_head()
        # Only a dataset that is passed goes through the frozen-layer cache.
        return {
            "validation": trainer.score(None if row.refits else validation)["news_discourse"],
            "test": scores_on_test(trainer, model.config.task(None), by_document=True),
        }


if __name__ == "__main__":
    run_rows(RESULTS / "tagger_options", {name: row.against for name, row in ROWS.items()}, scores_of, str(__doc__))
