"""Reproduce the rows of Table 1 in Dou et al. on GDTB, and the case study of their section 6.4.

    python benchmarks/relations.py [--rows baseline vae] [--seeds 0 1 2]

A finished run is kept in runs/relations/, and is not repeated.
"""

from pathlib import Path
from typing import Any

from final_scores import scores_on_test
from results_file import save_results
from seeded_rows import RUNS, run_rows

from discourse_hf import RelationClassifier, load_corpus
from discourse_hf.corpora.schema import named_rows
from discourse_hf.evaluation.case_study import case_study
from discourse_hf.training.recipe_file import read_recipe
from discourse_hf.training.trials import Trial, trial_of

RECIPE = Path(__file__).parent / "recipes" / "reanchoring.yaml"
_PLAIN = "--tasks.explicit.weight 0 --interactive_attention false --bf16 false"
# A VAE on the first token alone is cheap enough to have the paper's size. Only attention needs one on every token.
REANCHORING = f"{_PLAIN} --vae readout --latent_size 384 --lstm_size 256 --filters 128"
ROWS = {
    "baseline": f"{_PLAIN} --reanchoring false --vae none",
    "vae": f"{REANCHORING} --reanchoring false",
    "reanchoring": REANCHORING,
    "all": "",
}
_STUDIED = {row: RUNS / "case_study" / row for row in ("vae", "reanchoring")}
_STUDIED_SEED = 2
_SIMILAR_GROUPS = 1000


def vae_statistics(trial: Trial) -> dict[str, float]:
    """Return the means of the VAE's statistics over the last steps of training."""
    last = [entry for entry in trial.trainer.state.log_history if "loss" in entry][-1]
    return {key: last[key] for key in ("risk", "risk_without_input", "sigma", "kl", "reconstruction") if key in last}


def scores_of(row: str, seed: int) -> dict[str, Any]:
    """Train one row with one seed, and return its scores and its VAE's statistics."""
    with trial_of(read_recipe(RECIPE, [*ROWS[row].split(), "--seed", str(seed)])) as trial:
        model = trial.trainer.model
        if row in _STUDIED and seed == _STUDIED_SEED:
            model.save_pretrained(_STUDIED[row])
        test = scores_on_test(trial.trainer, model.config.task("gdtb"), by_document=True)
        return {"validation": trial.scores, "test": test, "vae": vae_statistics(trial)}


def main() -> None:
    against = {row: None if row == "baseline" else "baseline" for row in ROWS}
    run_rows(RUNS / "relations", against, scores_of, str(__doc__))
    if all(folder.exists() for folder in _STUDIED.values()):
        plain, reanchored = map(RelationClassifier.from_pretrained, _STUDIED.values())
        rows = named_rows(load_corpus("gdtb")["test"])
        save_results("relations_case_study", case_study(plain, reanchored, rows, _SIMILAR_GROUPS))


if __name__ == "__main__":
    main()
