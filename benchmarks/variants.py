"""Compare the variants of Spangher et al. on news_frozen.yaml, each with a baseline that is trained the same way.

    python benchmarks/variants.py [--rows crf tda] [--seeds 0 1 2]

The paraphrases and the searches must be in runs/; docs/results.md has their commands. A finished run is kept
in runs/variants/.
"""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from final_scores import scores_on_test
from news_text import news_articles
from results_file import save_results
from seeded_rows import EXAMPLE_RECIPES, RUNS, run_rows

from discourse_hf.results.run_files import SEARCH_FILE, read_result
from discourse_hf.training.batches import reusing_tokens
from discourse_hf.training.recipe import parse_recipe
from discourse_hf.training.recipe_file import read_raw_recipe
from discourse_hf.training.trials import trial_of

_NEWS, _OTHERS = "--tasks.news_discourse", ("webis_editorials", "gum_rst", "gum_temporal", "casie")
_ALONE = " ".join(f"--tasks.{task}.weight 0" for task in _OTHERS)
_CLUSTERS = (
    "[[main_event,consequence],[previous_event,current_context],"
    "[historical_event,anecdotal_event,evaluation,expectation]]"
)
# These rows use two encoders of six layers, since each pooling needs a cache of its own.
_SENTENCES = f"{_ALONE} --context sentence --encoder distilbert/distilroberta-base"
_MINILM = "--encoder sentence-transformers/all-MiniLM-L6-v2"
_SMALL = f"{_ALONE} {_MINILM}"
_SBERT = f"{_SMALL} --context sentence"
_COPIES, _ARTICLES = RUNS / "news_copies.jsonl", RUNS / "news_without_labels.jsonl"
_UNLABELLED = {"corpus": "articles", "data_dir": str(_ARTICLES), "weight": 0.7, "augmented": str(_COPIES)}


@dataclass(frozen=True)
class Row:
    """One row of the table: its recipe, the overrides for that, and the row that it is compared with."""

    settings: str = ""
    against: str | None = "baseline"
    uda: bool = False
    recipe: Path = EXAMPLE_RECIPES / "news_frozen.yaml"


ROWS = {
    "baseline": Row(_ALONE, against=None),
    **{loss: Row(f"{_ALONE} {_NEWS}.loss {loss}") for loss in ("dice", "squared_dice", "self_adjusting_dice")},
    "class_scale": Row(f"{_ALONE} {_NEWS}.class_balance 1"),
    "crf": Row(f"{_ALONE} {_NEWS}.head crf"),
    **{h: Row(f"{_ALONE} {_NEWS}.head {h} {_NEWS}.clusters {_CLUSTERS}") for h in ("hierarchy", "flat_hierarchy")},
    "multitask": Row(),
    "frozen_heads": Row(" ".join(f"--tasks.{task}.frozen_head true" for task in _OTHERS), against="multitask"),
    **{best: Row(recipe=RUNS / "grid" / f"{best}.yaml") for best in ("best_micro", "best_macro")},
    "small": Row(_SMALL, against=None),
    "small_twice_as_long": Row(f"{_SMALL} --num_train_epochs 8", against="small"),
    "tda": Row(f"{_SMALL} {_NEWS}.augmented {_COPIES}", against="small"),
    "uda": Row(_SMALL, against="small", uda=True),
    "uda_tsa": Row(f"{_SMALL} --tsa linear", against="small", uda=True),
    "small_multitask": Row(_MINILM, against="small"),
    "multitask_uda": Row(_MINILM, against="small_multitask", uda=True),
    **{
        f"searched_{measure}": Row(recipe=RUNS / "weights" / f"best_{measure}.yaml", against="small")
        for measure in ("micro", "macro")
    },
    "sentence_end": Row(f"{_SENTENCES} --pooling end", against=None),
    **{
        f"sentence_{pooling}": Row(f"{_SENTENCES} --pooling {pooling}", against="sentence_end")
        for pooling in ("start", "token_mean", "learned")
    },
    "sbert": Row(f"{_SBERT} --pooling token_mean", against="sentence_end"),
    "sbert_wk": Row(f"{_SBERT} --pooling sbert_wk", against="sbert"),
    "sbert_layer_5": Row(f"{_SBERT} --pooling token_mean --trainable_layers [5]", against="sbert"),
}


def write_unlabelled() -> None:
    """Write the training articles as unlabelled text, so that one set of paraphrases serves both TDA and UDA."""
    rows = ({key: row[key] for key in ("id", "headline", "sentences")} for row in news_articles("train"))
    _ARTICLES.write_text("".join(f"{json.dumps(row)}\n" for row in rows), encoding="utf-8")


def scores_of(name: str, seed: int) -> dict[str, Any]:
    """Train one row with one seed, and return its validation and test scores."""
    row = ROWS[name]
    raw = read_raw_recipe(row.recipe, [*row.settings.split(), "--seed", str(seed), "--disable_tqdm", "true"])
    if row.uda:
        write_unlabelled()
        raw["tasks"].append(_UNLABELLED)
    with trial_of(parse_recipe(raw, name=name)) as trial:
        task = trial.trainer.model.config.task("news_discourse")
        return {"validation": trial.scores, "test": scores_on_test(trial.trainer, task, by_document=True)}


@reusing_tokens()
def main() -> None:
    run_rows(RUNS / "variants", {name: row.against for name, row in ROWS.items()}, scores_of, str(__doc__))
    for name in ("weights", "grid", "augmentations"):
        if (path := RUNS / name / SEARCH_FILE).exists():
            save_results(f"search_{name}", read_result(path))


if __name__ == "__main__":
    main()
