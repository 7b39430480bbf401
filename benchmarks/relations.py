"""The rows of Table 1 in Dou et al., on GDTB, and the case study of their section 6.4.

    python benchmarks/relations.py [--rows baseline vae] [--seeds 0 1 2] [--against-rest CLASS] [recipe overrides]

A finished run is kept, so the table can be filled over several sittings.
"""

import argparse
from pathlib import Path
from typing import Any

from final_scores import scores_on_test
from results_file import kept, save_results, summary

from discourse_hf import RelationClassifier, load_corpus
from discourse_hf.corpora.schema import named_rows
from discourse_hf.evaluation.case_study import case_study
from discourse_hf.training.recipe_file import read_recipe
from discourse_hf.training.search.trial import trial_of

RECIPE = Path(__file__).parent.parent / "examples" / "recipes" / "gdtb_all.yaml"
_NO_TRANSFER, _NO_ATTENTION = "--tasks.explicit.weight 0", "--interactive_attention false"
# A VAE on the first token alone is cheap enough to have the paper's size. Only attention needs one on every token.
_FIRST_TOKEN = f"{_NO_ATTENTION} --vae readout --latent_size 384 --lstm_size 256 --filters 128"
ROWS = {
    "baseline": f"{_NO_TRANSFER} {_NO_ATTENTION} --reanchoring false --vae none",
    "vae": f"{_NO_TRANSFER} {_FIRST_TOKEN} --reanchoring false",
    "reanchoring": f"{_NO_TRANSFER} {_FIRST_TOKEN}",
    "transfer": _FIRST_TOKEN,
    "attention": _NO_TRANSFER,
    "all": "",
}
_REPEATED = ("baseline", "reanchoring")
_SIMILAR_GROUPS = 1000


def scores_of(folder: Path, overrides: list[str], keep_model: bool) -> dict[str, Any]:
    folder.mkdir(parents=True, exist_ok=True)
    with trial_of(read_recipe(RECIPE, overrides)) as trial:
        model = trial.trainer.model
        if keep_model:
            model.save_pretrained(folder / "model")
        return {"validation": trial.scores, "test": scores_on_test(trial.trainer, model.config.task("gdtb"))}


def study(folders: list[Path]) -> dict[str, int]:
    plain, reanchored = map(RelationClassifier.from_pretrained, folders)
    return case_study(plain, reanchored, named_rows(load_corpus("gdtb")["test"]), _SIMILAR_GROUPS)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS))
    parser.add_argument("--seeds", nargs="+", default=["0"], help="all for baseline and reanchoring; else the first")
    parser.add_argument("--against-rest", help="one class against the others, in place of four-way")
    parser.add_argument("--runs", type=Path, default=Path("runs"), help="use another folder for other overrides")
    args, overrides = parser.parse_known_args()
    name = f"relations_{args.against_rest or 'four_way'}"
    studied = () if args.against_rest else ("vae", "reanchoring")
    if args.against_rest:
        overrides += ["--tasks.gdtb.options.against_rest", args.against_rest]
    figures: dict[str, Any] = {"overrides": overrides}
    for row in args.rows:
        runs: dict[str, Any] = {}
        for seed in args.seeds[: None if row in _REPEATED else 1]:
            folder, settings = args.runs / name / f"{row}-{seed}", [*ROWS[row].split(), "--seed", seed, *overrides]
            runs[seed] = kept(folder / "scores.json", scores_of, folder, settings, row in studied and not runs)
        figures[row] = {"summary": summary(list(runs.values()), ("accuracy", "macro_f1")), "seeds": runs}
    if studied and set(studied) <= set(args.rows):
        models = [args.runs / name / f"{row}-{args.seeds[0]}" / "model" for row in studied]
        figures["case_study"] = kept(args.runs / name / "case_study.json", study, models)
    save_results(name, figures)


if __name__ == "__main__":
    main()
