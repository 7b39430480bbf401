"""Measure what each option beyond Dou et al. is worth on GDTB's validation split. The test split is not read.

python benchmarks/relation_options.py [--rows mask connective] [--seeds 0 1 2] [recipe overrides]
"""

import argparse
from pathlib import Path
from typing import Any

from results_file import kept, save_results, summary

from discourse_hf.training.recipe_file import read_recipe
from discourse_hf.training.trials import trial_of

RECIPE = Path(__file__).parent / "recipes" / "relation_options.yaml"
_TOGETHER = "--connective_weight 0.3 --hierarchy_weight 0.3 --tasks.gdtb.class_balance 0.5"
ROWS = {
    "mask": "",
    "connective": "--connective_weight 0.5",
    "hierarchy": "--hierarchy_weight 0.5",
    "class_balance": "--tasks.gdtb.class_balance 0.5",
    "reanchoring": "--vae readout --reanchoring true --anchor_scale 1 --kl_weight 0.01 --alpha 0.5 --beta 0.5",
    "discogem": "--tasks.discogem.weight 0.5",
    "together": _TOGETHER,
    "together_explicit": f"{_TOGETHER} --tasks.explicit.weight 0.5",
    "together_transfer": f"{_TOGETHER} --tasks.explicit.weight 1 --tasks.explicit.transfer true",
}


def scores_of(overrides: list[str]) -> dict[str, Any]:
    """Train the recipe with these overrides, and return its validation scores."""
    with trial_of(read_recipe(RECIPE, overrides)) as trial:
        return {"validation": {key: trial.scores[key] for key in ("accuracy", "macro_f1")}}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS))
    parser.add_argument("--seeds", nargs="+", default=["0", "1", "2"])
    parser.add_argument("--runs", type=Path, default=Path("runs", "relation_options"))
    args, overrides = parser.parse_known_args()
    args.runs.mkdir(parents=True, exist_ok=True)
    figures: dict[str, Any] = {"seeds": args.seeds}
    for row in args.rows:
        settings = [*ROWS[row].split(), *overrides]
        runs = [kept(args.runs / f"{row}-{seed}.json", scores_of, [*settings, "--seed", seed]) for seed in args.seeds]
        figures[row] = {"overrides": settings, **summary(runs, ("accuracy", "macro_f1"))}
    save_results("relation_options", figures)


if __name__ == "__main__":
    main()
