"""The rows of Table 1 in Dou et al., on GDTB, and the case study of their section 6.4.

    python benchmarks/relations.py [--rows baseline vae] [--seeds 0 1 2] [--against-rest CLASS] [recipe overrides]

A finished run is kept and an interrupted one resumed, so the table can be filled over several sittings.
"""

import argparse
import json
from pathlib import Path
from typing import Any

from results_file import kept, save_results, summary

from discourse_hf import RelationClassifier, load_corpus
from discourse_hf.corpora.schema import named_rows
from discourse_hf.evaluation.case_study import case_study
from discourse_hf.evaluation.corpus_score import score_corpus
from discourse_hf.training.recipe_file import read_recipe
from discourse_hf.training.run import run_recipe

RECIPE = Path(__file__).parent.parent / "examples" / "recipes" / "gdtb_all.yaml"
_NO_TRANSFER, _NO_ATTENTION = "--tasks.explicit.weight 0", "--interactive_attention false"
ROWS = {
    "baseline": f"{_NO_TRANSFER} {_NO_ATTENTION} --reanchoring false --vae none",
    "vae": f"{_NO_TRANSFER} {_NO_ATTENTION} --reanchoring false",
    "reanchoring": f"{_NO_TRANSFER} {_NO_ATTENTION}",
    "transfer": _NO_ATTENTION,
    "attention": _NO_TRANSFER,
    "all": "",
}


def scores_of(folder: Path, overrides: list[str]) -> dict[str, Any]:
    run_recipe(read_recipe(RECIPE, [*overrides, "--output_dir", str(folder), "--resume_from_checkpoint"]))
    model = RelationClassifier.from_pretrained(folder / "model")
    test = score_corpus(model, model.predict, "gdtb", data_dir=None, split="test", task=None, options={})
    validation = json.loads((folder / "metrics.json").read_text(encoding="utf-8"))["validation"]["gdtb"]
    return {"validation": validation, "test": test}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS))
    parser.add_argument("--seeds", nargs="+", default=["0"])
    parser.add_argument("--against-rest", help="one class against the others, in place of four-way")
    parser.add_argument("--runs", type=Path, default=Path("runs"), help="use another folder for other overrides")
    parser.add_argument("--similarity", type=float, default=0.9, help="the case study's cosine threshold")
    args, overrides = parser.parse_known_args()
    name, options = f"relations_{args.against_rest or 'four_way'}", {"against_rest": args.against_rest}
    if args.against_rest:
        overrides += ["--tasks.gdtb.options.against_rest", args.against_rest]
    figures: dict[str, Any] = {"overrides": overrides}
    for row in args.rows:
        runs = {}
        for seed in args.seeds:
            folder, settings = args.runs / name / f"{row}-{seed}", [*ROWS[row].split(), "--seed", seed, *overrides]
            runs[seed] = kept(folder / "scores.json", scores_of, folder, settings)
        figures[row] = {"summary": summary(list(runs.values()), ("accuracy", "macro_f1")), "seeds": runs}
    if {"vae", "reanchoring"} <= set(args.rows):
        plain, reanchored = (
            RelationClassifier.from_pretrained(args.runs / name / f"{row}-{args.seeds[0]}" / "model")
            for row in ("vae", "reanchoring")
        )
        figures["case_study"] = case_study(
            plain, reanchored, named_rows(load_corpus("gdtb", **options)["test"]), args.similarity
        )
    save_results(name, figures)


if __name__ == "__main__":
    main()
