"""Thirty editorials as a user's own corpus: alone, beside other corpora, from a trained model, and by SetFit's method.

    python benchmarks/own_corpus.py [--seeds 0 1 2] [--runs runs/own_corpus]

A finished run is kept, so the table can be filled over several sittings.
"""

import argparse
import csv
import random
from pathlib import Path
from typing import Any

from few_shot import few_shot_scores
from results_file import kept, save_results, summary

from discourse_hf import MultitaskArguments, MultitaskTrainer, load_corpus, load_tagger
from discourse_hf.corpora.schema import named_rows
from discourse_hf.training.recipe import parse_recipe
from discourse_hf.training.run import run_recipe

OPTIONS = {"task_type": "multilabel", "unmarked": "none"}
OTHERS = [
    {"corpus": "news_discourse", "weight": 0.4, "lengths": "keep"},
    {"corpus": "news_discourse_speech", "weight": 0.1, "lengths": "keep"},
]
TRAINING = {
    "num_train_epochs": 6,
    "per_device_train_batch_size": 1,
    "eval_strategy": "steps",
    "eval_steps": 1 / 3,
    "save_strategy": "best",
    "save_total_limit": 1,
}
# Whether each row starts from the trained model, and its other tasks.
ROWS: dict[str, tuple[bool, list[dict[str, Any]]]] = {
    "alone": (False, []),
    "together": (False, OTHERS),
    "from_trained": (True, []),
}


def write_table(path: Path) -> None:
    """24 editorials to train on and 6 to validate, all from the training split; and the whole test split."""
    splits = load_corpus("webis_editorials")
    own = random.Random(0).sample(named_rows(splits["train"]), 30)
    with path.open("w", encoding="utf-8", newline="") as stream:
        table = csv.writer(stream)
        table.writerow(["doc_id", "split", "headline", "sentence", "label"])
        for split, rows in {"train": own[:24], "validation": own[24:], "test": named_rows(splits["test"])}.items():
            for row in rows:
                for sentence, labels in zip(row["sentences"], row["labels"], strict=True):
                    table.writerow([row["id"], split, row["headline"], sentence, ";".join(labels)])


def train(folder: Path, tasks: list[dict[str, Any]], training: dict[str, Any], **others: Any) -> Any:
    """`others` are the recipe's other keys."""
    recipe = {**others, "tasks": tasks, "training": {**training, "output_dir": str(folder)}}
    return run_recipe(parse_recipe(recipe, name=folder.name), overwrite=True)


def row_scores(folder: Path, row: str, seed: int) -> dict[str, Any]:
    """The own task's scores, and those that the news head is left with."""
    from_trained, others = ROWS[row]
    own = {"corpus": "table", "name": "own", "data_dir": str(folder / "own.csv"), "weight": 0.5, "options": OPTIONS}
    run, start = folder / f"{row}-{seed}", str(folder / "trained" / "model") if from_trained else None
    validation = train(run, [own, *others], {**TRAINING, "seed": seed}, start_from=start)["validation"]["own"]
    model = load_tagger(run / "model")
    data = {"own": load_corpus("table", folder / "own.csv", **OPTIONS)["test"]}
    if "news_discourse" in model.config.task_names:
        data["news_discourse"] = load_corpus("news_discourse")["validation"]
    scores = MultitaskTrainer(model, MultitaskArguments(output_dir=str(run), eval_strategy="no")).score(data)
    return {"validation": validation, "test": scores["own"], "news_validation": scores.get("news_discourse")}


def main(folder: Path, seeds: list[int]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    write_table(folder / "own.csv")
    trained = kept(folder / "trained.json", train, folder / "trained", OTHERS, {"num_train_epochs": 2, "seed": 0})
    splits = load_corpus("table", folder / "own.csv", **OPTIONS)
    figures = {
        "seeds": seeds,
        "sentences": {split: sum(map(len, rows["sentences"])) for split, rows in splits.items()},
        "trained": summary([{"news_validation": trained["validation"]["news_discourse"]}]),
        "setfit": summary([kept(folder / f"setfit-{seed}.json", few_shot_scores, splits, seed) for seed in seeds]),
    }
    for row in ROWS:
        figures[row] = summary([kept(folder / f"{row}-{seed}.json", row_scores, folder, row, seed) for seed in seeds])
    save_results("own_corpus", figures)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--runs", type=Path, default=Path("runs/own_corpus"))
    arguments = parser.parse_args()
    main(arguments.runs, arguments.seeds)
