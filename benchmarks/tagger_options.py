"""The bundled recipe over several seeds, beside single-task training and more costly encoders.

    python benchmarks/tagger_options.py [--rows bundled alone] [--seeds 0 1 2]

Only the final candidates are scored on the test split. A run takes up to hours, so its scores are kept in
results/tagger_options/: delete its file there to repeat it.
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

_MULTITASK = "--token_dropout 0.7"
_ALONE = f"{_MULTITASK} --tasks.news_discourse_speech.weight 0 --tasks.webis_editorials.weight 0"


@dataclass(frozen=True)
class Row:
    settings: str = ""
    against: str | None = "alone"
    is_final: bool = False


ROWS = {
    "alone": Row(_ALONE, against=None, is_final=True),
    "multitask": Row(_MULTITASK, is_final=True),
    "four_layers": Row(f"{_ALONE} --trainable_layers 4"),
}


def trained(name: str, seed: int) -> Path:
    folder = RUNS / "tagger_options" / name / str(seed)
    if not (folder / "delta").exists():
        settings = f"{ROWS[name].settings} --seed {seed} --output_dir {folder} --resume_from_checkpoint true"
        run_recipe(read_recipe(RECIPES / "news_bundled.yaml", settings.split()))
    return folder / "delta"


def scores_of(name: str, seed: int) -> dict[str, Any]:
    model = load_tagger(trained(name, seed))
    with tempfile.TemporaryDirectory() as scratch:
        trainer = MultitaskTrainer(model, MultitaskArguments(output_dir=scratch, eval_strategy="no"))
        scores = {"validation": trainer.score(load_corpus("news_discourse")["validation"])["news_discourse"]}
        if ROWS[name].is_final:
            scores["test"] = scores_on_test(trainer, model.config.task(None), by_document=True)
    return scores


if __name__ == "__main__":
    run_rows(RESULTS / "tagger_options", {name: row.against for name, row in ROWS.items()}, scores_of, str(__doc__))
